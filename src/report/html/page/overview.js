// The first tab of a prediction and of a comparison.
import { layOut } from "answer.js";
import { KV_CACHE, QUEUES, TPOT, TTFT } from "chart_list.js";
import { Clock, distributionChart, runsIn, timeChart } from "charts.js";
import { diagnosis } from "diagnosis.js";
import { card, el, fill, tiles } from "dom.js";
import { count, percent, rounded, span } from "format.js";
import { PALETTE, axisFor, clipped, color, plain, plot } from "plot.js";

const OPTIONS = { percentile: "p99", cumulative: false };

function keyFigures(summary) {
  const latency = (label, name) =>
    ({ label: `p99 ${label}`, value: span(summary[`p99_${name}_ms`]), note: `median ${span(summary[`median_${name}_ms`])}` });
  return tiles([
    summary.num_ttft_samples > 0 && latency("TTFT", "ttft"),
    summary.num_tpot_samples > 0 && latency("TPOT", "tpot"),
    summary.num_ttft_samples > 0 && latency("end to end", "e2e_latency"),
    { label: "Output tokens/s", value: rounded(summary.output_throughput_tok_s), note: `${rounded(summary.request_throughput_rps)} requests/s` },
    { label: "Cache reuse", value: percent(summary.first_admission_prefix_cache_reused_ratio), note: "of prompt tokens" },
    { label: "Completed", value: count(summary.completed_requests), note: `of ${count(summary.num_requests)}, in ${span(summary.duration_ms)}` },
  ].filter(Boolean));
}

/** The first three of `charts` that have something to show. */
function glance(runs, charts) {
  if (runs.length === 0) return null;
  const view = el(".grid");
  const clock = new Clock(runs, view);
  return fill(view, charts.map((draw) => draw(clock)).filter(Boolean).slice(0, 3));
}

export function predictionOverview(report) {
  const { verdict, cards } = layOut(report);
  const { summary } = report.runs[0];
  const runs = runsIn(report, "profile");
  return [
    verdict,
    summary.completed_requests > 0 && keyFigures(summary),
    report.study && diagnosis(report.study),
    glance(runs, [TTFT, QUEUES, KV_CACHE, TPOT].map((chart) => (clock) => timeChart(chart, runs, clock, OPTIONS))),
    el(".pair", cards),
  ];
}

const COMPARED = [
  { title: "p99 time to first token", key: "p99_ttft_ms", unit: "ms", format: span },
  { title: "p99 time per output token", key: "p99_tpot_ms", unit: "ms", format: span },
  { title: "Output tokens a second", key: "output_throughput_tok_s", format: rounded },
];

function barChart({ title, key, unit, format }, runs) {
  const values = runs.map((run) => run.summary[key]);
  const { scale } = axisFor(unit, values);
  const charted = runs.filter((run) => run.phases.length > 0);
  const describe = () => ({
    traces: [{
      type: "bar", orientation: "h", width: 0.62, textposition: "outside", cliponaxis: false, hoverinfo: "skip",
      x: values.map(scale),
      text: values.map(format),
      textfont: { color: color("text"), size: 12.5 },
      marker: { color: runs.map((run) => color(PALETTE[charted.indexOf(run)] ?? "grey")), cornerradius: 3 },
    }],
    layout: {
      margin: { l: 8, r: 56, t: 0, b: 0, pad: 6 },
      xaxis: { visible: false, fixedrange: true },
      yaxis: { autorange: "reversed", fixedrange: true, showgrid: false, tickvals: [...runs.keys()], ticktext: runs.map((run) => plain(clipped(run.name, 24))) },
    },
  });
  return card(title, null, plot(describe, { height: 10 + 28 * runs.length }));
}

export function comparisonOverview(report) {
  const { verdict, cards } = layOut(report);
  const runs = runsIn(report, "profile");
  return [
    verdict,
    el(".grid", COMPARED.map((figure) => barChart(figure, report.runs))),
    glance(runs, [
      () => distributionChart(TTFT, runs),
      () => distributionChart(TPOT, runs),
      (clock) => timeChart(TTFT, runs, clock, OPTIONS),
    ]),
    el(".pair", cards),
  ];
}
