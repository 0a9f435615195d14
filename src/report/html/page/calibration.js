// A calibration's measured runs, with predictions drawn over them.
import { layOut } from "answer.js";
import { card, el } from "dom.js";
import { count, rounded, span } from "format.js";
import { color, plain, plot } from "plot.js";
import { table } from "table.js";

const METRICS = [
  { key: "ttft_ms", title: "Time to first token", short: "TTFT" },
  { key: "tpot_ms", title: "Time per output token", short: "TPOT" },
];
const MEASURED = { key: "measured", name: "Measured", tone: "orange", symbol: "circle", size: 8 };
const BEFORE = { key: "before", name: "Uncalibrated", tone: "grey", symbol: "x-thin-open", size: 8 };
const FITTED = { key: "fitted", name: "Calibrated", tone: "blue", symbol: "circle-open", size: 13 };
const LEFT_OUT = { key: "left_out", name: "Calibrated without it", tone: "green", symbol: "diamond-open", size: 10 };
const THIS_RUN = { key: "fitted", name: "This prediction", tone: "purple", symbol: "star", size: 15 };

function logAxis(values, rest) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const range = [Math.log10(least / 1.3), Math.log10(most * 1.3)];
  return { type: "log", range, tickformat: ",~r", ...(most > 8 * least && { dtick: most > 100 * least ? 1 : "D2" }), ...rest };
}

/** The runs that have a value in `series`, placed along `x`. */
function markers(series, runs, metric, x) {
  const shown = runs.filter((run) => run[series.key][metric.key]);
  const y = shown.map((run) => run[series.key][metric.key]);
  return {
    name: series.name, mode: "markers", x: shown.map(x), y, hoverinfo: "text+name",
    text: shown.map((run, place) => `${plain(run.name)}: ${span(y[place])}`),
    marker: { color: color(series.tone), symbol: series.symbol, size: series.size, line: { color: color(series.tone), width: 1.5 } },
  };
}

function byLoad(metric, runs, prediction) {
  const describe = () => {
    const load = (run) => run.in_flight;
    const traces = [BEFORE, FITTED, MEASURED].map((series) => markers(series, runs, metric, load));
    if (prediction) traces.push(markers(THIS_RUN, [prediction], metric, load));
    const xaxis = logAxis(traces.flatMap((trace) => trace.x), { title: "Requests in flight per worker" });
    return { traces, layout: { xaxis, yaxis: logAxis(traces.flatMap((trace) => trace.y), { title: "ms" }) } };
  };
  return card(metric.title, "Measured and predicted, by load", plot(describe, { height: 320 }));
}

function againstMeasured(metric, runs) {
  const describe = () => {
    const traces = [BEFORE, LEFT_OUT, FITTED].map((series) => markers(series, runs, metric, (run) => run.measured[metric.key]));
    const values = traces.flatMap((trace) => [...trace.x, ...trace.y]);
    const ends = [Math.min(...values) / 2, Math.max(...values) * 2];
    const exact = { x: ends, y: ends, mode: "lines", line: { color: color("orange"), width: 1 }, hoverinfo: "skip", showlegend: false };
    const axis = (title) => logAxis(values, { title });
    return { traces: [exact, ...traces], layout: { xaxis: axis("Measured (ms)"), yaxis: axis("Predicted (ms)") } };
  };
  return card(metric.title, "On the line, a prediction equals its measurement", plot(describe, { height: 320 }));
}

function runTable(runs) {
  const columns = [
    { title: "Run", value: (run) => run.name },
    { title: "In", value: (run) => run.input_tokens, format: count },
    { title: "Out", value: (run) => run.output_tokens, format: count },
    { title: "In flight", value: (run) => run.in_flight, format: rounded },
    ...METRICS.flatMap((metric) => [MEASURED, BEFORE, FITTED].map((series) =>
      ({ title: `${metric.short}, ${series.name.toLowerCase()}`, value: (run) => run[series.key][metric.key], format: span }))),
  ];
  const list = table({ columns, noun: "run" });
  list.show(runs);
  return card("The measured runs", null, list.node);
}

export function overlay({ measured: { calibration: { runs }, prediction } }) {
  const known = METRICS.map((metric) => [metric, runs.filter((run) => run.measured[metric.key])])
    .filter(([, some]) => some.length > 0);
  return [
    el(".pair", known.map(([metric, some]) => byLoad(metric, some, prediction))),
    el(".pair", known.map(([metric, some]) => againstMeasured(metric, some))),
    runTable(runs),
  ];
}

export function calibrationOverview(report) {
  const { verdict, cards } = layOut(report);
  return [verdict, overlay(report), el(".pair", cards)];
}
