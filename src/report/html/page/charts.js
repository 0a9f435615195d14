// The kinds of chart that show runs. Each takes `runs`, a list of `{name, color, phase}`: one is
// drawn in full, and several are overlaid.
import { card, el } from "dom.js";
import { largest } from "format.js";
import { PALETTE, axisFor, axisForAll, clipped, color, plain, plot, redraw, rule } from "plot.js";

const DASHES = ["solid", "dot", "dash", "dashdot"];

/** Those of a report's runs that have the phase. */
export const runsIn = (report, name) =>
  report.runs
    .filter((run) => run.phases.length > 0)
    .map((run, place) => ({ ...run, color: PALETTE[place], phase: run.phases.find((phase) => phase.name === name) }))
    .filter((run) => run.phase);

/** The time axis of the charts inside `view`: zooming one zooms them all. */
export class Clock {
  constructor(runs, view) {
    const end = largest(runs.map(({ phase }) => phase.bins * phase.bin_ms));
    const { scale, axis } = axisFor("ms", [end]);
    const autorangeoptions = { minallowed: 0, maxallowed: scale(end) };
    const cutoff = runs[0].phase.cutoff_ms;
    let range = null;
    this.times = (phase) => Array.from({ length: phase.bins }, (_, bin) => scale((bin + 0.5) * phase.bin_ms));
    this.axis = () => ({ ...axis, showgrid: false, range: range && [...range], autorange: !range, autorangeoptions });
    this.shapes = () => (cutoff ? [rule("x", scale(cutoff), "cutoff")] : []);
    this.zoom = (to) => {
      range = to;
      redraw(view);
    };
  }
}

function linesOf(chart, { phase }, runs, options) {
  const isEverAboveZero = ({ key }) => runs.some((run) => largest(run.phase.lines[key] ?? []) > 0);
  return chart.lines(options, phase)
    .filter((line) => phase.lines[line.key]?.some((value) => value != null))
    .filter((line) => !line.unlessZero || isEverAboveZero(line))
    .map((line) => ({ ...line, phase, values: phase.lines[line.key].map(chart.transform ?? ((value) => value)) }));
}

function overlaid(chart, runs, options) {
  return runs.flatMap((run) => {
    const leads = linesOf(chart, run, runs, options).filter((line) => line.lead);
    const name = clipped(run.name, 28);
    return leads.map((line, place) => ({
      ...line,
      label: leads.length > 1 ? `${name}: ${line.label}` : name,
      color: run.color,
      dash: DASHES[place % DASHES.length],
    }));
  });
}

function saysNothing(chart, lines) {
  const always = (line, level) => line.values.every((value) => value == null || value === level);
  if (chart.unlessFlat) return lines.every((line) => always(line, largest(line.values)));
  return chart.unlessAlways ? lines.every((line) => always(line, chart.unlessAlways)) : lines.length === 0;
}

/** Null if the runs have nothing to show in it. */
export function timeChart(chart, runs, clock, options) {
  const isOverlay = runs.length > 1;
  const lines = isOverlay ? overlaid(chart, runs, options) : linesOf(chart, runs[0], runs, options);
  if (saysNothing(chart, lines)) return null;
  const { scale, axis } = axisForAll(chart.unit, lines.map((line) => line.values));
  const isStacked = chart.stacked && !isOverlay;
  const hasSeveral = chart.lines(options, runs[0].phase).length > 1;
  const describe = () => ({
    traces: lines.map((line) => ({
      x: clock.times(line.phase),
      y: line.values.map(scale),
      name: plain(line.label),
      // A point between two gaps has no line to show it.
      mode: "lines+markers",
      marker: { size: line.values.map((_, bin, all) => (all[bin - 1] == null && all[bin + 1] == null ? 5 : 0)), line: { width: 0 }, opacity: 1 },
      line: { color: color(line.color), width: isStacked ? 0 : 1.8, dash: line.dash },
      ...(isStacked && { mode: "lines", stackgroup: "all", fillcolor: `${color(line.color)}c0` }),
    })),
    layout: {
      xaxis: clock.axis(),
      yaxis: { ...axis, fixedrange: true },
      shapes: clock.shapes(),
      hovermode: "x unified",
      showlegend: isOverlay || hasSeveral,
    },
  });
  const { title, note } = { ...chart, ...(isOverlay && chart.overlaid) };
  const worded = (text) => (typeof text === "function" ? text(options) : text);
  return card(worded(title), worded(note), plot(describe, { onzoom: clock.zoom }));
}

/** A measure against its percentile, on an axis that gives the tail room. */
export function distributionChart({ measure, title, unit }, runs) {
  const shown = runs.filter(({ phase }) => phase.quantiles[measure]);
  if (shown.length === 0) return null;
  const { scale, axis } = axisForAll(unit, shown.map(({ phase }) => phase.quantiles[measure]));
  const place = (percent) => -Math.log10(1 - percent / 100);
  const ticks = [0, 50, 90, 99, 99.9];
  const describe = () => ({
    traces: shown.map(({ name, color: tone, phase: { quantiles } }) => {
      const percents = quantiles.percent.slice(0, -1);
      return {
        x: percents.map(place),
        y: quantiles[measure].slice(0, -1).map(scale),
        text: percents.map((percent) => `p${percent}`),
        name: plain(clipped(name, 28)),
        mode: "lines",
        line: { color: color(tone), width: 2 },
        hovertemplate: `%{text}: %{y}${runs.length > 1 ? "" : "<extra></extra>"}`,
      };
    }),
    layout: {
      xaxis: { range: [0, place(99.91)], ticklabeloverflow: "allow", tickvals: ticks.map(place), ticktext: ticks.map((tick) => (tick ? `p${tick}` : "min")), fixedrange: true },
      yaxis: { ...axis, fixedrange: true },
      showlegend: runs.length > 1,
    },
  });
  return card(`${title}, by percentile`, "All completed requests", plot(describe));
}

const WORKER_GAUGES = [
  { key: "waiting", title: "Waiting", tone: "orange" },
  { key: "running", title: "Running", tone: "blue" },
  { key: "kv_active", title: "KV cache in use", tone: "green", unit: "share" },
];

/** For each pool of several workers, maps of their load over time. */
export function workerCharts({ phase }, clock) {
  const pools = "prefill.running" in phase.lines ? ["prefill", "decode"] : ["decode"];
  return pools.flatMap((pool) => WORKER_GAUGES.map(({ key, title, tone, unit }) => {
    const pattern = new RegExp(`^${pool}\\.(\\d+)\\.${key}$`);
    const workers = Object.keys(phase.lines).flatMap((name) => name.match(pattern)?.[1] ?? []).sort((a, b) => a - b);
    if (workers.length < 2) return null;
    const rows = workers.map((worker) => phase.lines[`${pool}.${worker}.${key}`]);
    const { scale, axis } = axisFor(unit, []);
    const describe = () => ({
      traces: [{
        type: "heatmap",
        x: clock.times(phase),
        y: workers,
        z: rows.map((row) => row.map(scale)),
        zmin: 0,
        zmax: scale(largest(rows.flat())) || 1,
        ygap: workers.length <= 16 ? 2 : 0,
        colorscale: [[0, color("inset")], [1, color(tone)]],
        colorbar: { thickness: 8, outlinewidth: 0, ticksuffix: axis.ticksuffix, xpad: 4, ypad: 0 },
        hovertemplate: `worker %{y} at %{x}: %{z:,.3~r}${axis.ticksuffix}<extra></extra>`,
      }],
      layout: { xaxis: clock.axis(), yaxis: { type: "category", autorange: "reversed", fixedrange: true, showgrid: false } },
    });
    const all = largest(phase.lines[`${pool}.workers_active`]);
    const note = all > workers.length ? `The first ${workers.length} of ${Math.round(all)} workers` : "A row for each worker";
    return card(`${title}, by ${pools.length > 1 ? `${pool} ` : ""}worker`, note, plot(describe, { onzoom: clock.zoom }));
  }));
}

/** Lays charts out, or gives null if there are none. */
export function chartGrid(charts) {
  const grid = el(".grid", charts);
  return grid.childElementCount > 0 ? grid : null;
}
