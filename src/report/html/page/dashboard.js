// The Charts tab.
import { SECTIONS } from "chart_list.js";
import { Clock, chartGrid, distributionChart, runsIn, timeChart, workerCharts } from "charts.js";
import { choices, el, fill } from "dom.js";
import { span } from "format.js";
import { discard } from "plot.js";

const PHASE_LABELS = { profile: "Measured", warmup: "Warm-up" };

/** As options for `choices`. */
export const phasesOf = (runs) =>
  Object.entries(PHASE_LABELS).filter(([name]) => runs.some((run) => run.phases.some((phase) => phase.name === name)));

export function dashboard(report) {
  const phases = phasesOf(report.runs);
  const options = { phase: phases[0][0], percentile: "p99", cumulative: false };
  const view = el(".stack");
  const note = el("span.note");

  function draw() {
    const runs = runsIn(report, options.phase);
    const clock = new Clock(runs, view);
    const step = runs.length > 1 ? "" : `Each point covers ${span(runs[0].phase.bin_ms)}. `;
    fill(note, `${step}Drag across a chart to zoom them all; double-click to go back.`);
    discard(view);
    fill(view, SECTIONS.map(({ title, charts, byWorker }) => {
      const grid = chartGrid([
        charts.map((chart) => timeChart(chart, runs, clock, options)),
        charts.filter((chart) => chart.measure).map((chart) => distributionChart(chart, runs)),
        byWorker && runs.length === 1 && workerCharts(runs[0], clock),
      ]);
      return grid && [el("h2", title), grid];
    }));
  }

  const control = (label, name, values) => choices(label, values, options[name], (value) => {
    options[name] = value;
    draw();
  });
  draw();
  return [
    el(".controls",
      control("Phase", "phase", phases),
      control("Percentiles over", "cumulative", [[false, "Recent"], [true, "Cumulative"]]),
      report.runs.length > 1 && control("Percentile", "percentile", ["p50", "p90", "p99"].map((name) => [name, name])),
      note),
    view,
  ];
}
