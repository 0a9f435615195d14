// What the slowest requests spent their time on, and the remedies that were simulated.
import { card, el, shares, swatch } from "dom.js";
import { count, counted, percent, span } from "format.js";

const LATENCIES = { ttft: "TTFT", tpot: "TPOT", e2e_latency: "End to end" };
const CAUSE_COLORS = {
  front_end: "grey",
  host: "grey",
  router: "yellow",
  queue: "orange",
  kv_wait: "red",
  tier_load: "cyan",
  own_prefill: "purple",
  others_prefill: "pink",
  transfer: "green",
  preemption: "yellow",
  fault: "red",
  own_decode: "blue",
};
const MOST_WORKERS = 3;
const MOST_REMEDIES = 3;

function whenAndWhere({ requests, arrived, workers }) {
  const name = ({ pool, worker, slowdown }) =>
    `${pool === "aggregated" ? "" : `${pool} `}worker ${worker}${slowdown ? ` (slowed ${slowdown}× by a fault)` : ""}`;
  const busiest = workers.slice(0, MOST_WORKERS).map((one) => `${count(one.requests)} on ${name(one)}`);
  const when = arrived.to_ms > arrived.from_ms
    ? `between ${span(arrived.from_ms)} and ${span(arrived.to_ms)}`
    : `at ${span(arrived.from_ms)}`;
  return `Of ${counted(requests, "request")}, ${count(arrived.requests)} arrived ${when}` +
    (busiest.length > 0 ? `; ${busiest.join(", ")}.` : ".");
}

function causes(latency, tail, isFocus) {
  const parts = tail.causes.map((cause) => ({ ...cause, amount: cause.share, color: CAUSE_COLORS[cause.cause] ?? "grey" }));
  return el(".tail",
    el("p", el("strong", LATENCIES[latency]), el("span.faint", ` averages ${span(tail.mean_ms)} in its slowest 1%`)),
    shares(parts),
    el(".legend", parts.filter(({ share }) => share >= 0.005).map(({ label, color, mean_ms: ms, share }) =>
      el("span", { title: span(ms) }, swatch(color), `${label} `, el("span.faint", percent(share))))),
    isFocus && el("p.note", whenAndWhere(tail)));
}

/** What a remedy costs: GPUs, and its effect on the other of the two token latencies. */
function sideEffects(remedy, { latency, baseline }) {
  const other = latency === "ttft" ? "tpot" : "ttft";
  const [before, after] = [baseline, remedy].map((run) => run[`p99_${other}_ms`]);
  const extra = remedy.extra_gpus;
  const gpus = Number.isInteger(extra) ? counted(Math.abs(extra), "GPU") : `${Math.abs(extra)} GPUs`;
  return el("span.note",
    extra ? `${gpus} ${extra > 0 ? "more" : "fewer"}` : "The same GPUs",
    after != null && ["; ", el(after > 1.1 * before ? "span.alert" : "span", `p99 ${LATENCIES[other]} ${span(before)} → ${span(after)}`)],
    remedy.rejected_requests > baseline.rejected_requests && el("span.alert", `; rejects ${count(remedy.rejected_requests)}`));
}

function remedies(explanation) {
  const { latency, baseline, remedies: helping, no_help: useless, cannot_run: failed = [] } = explanation;
  if (helping.length + useless.length + failed.length === 0) return null;
  const key = `p99_${latency}_ms`;
  const lines = helping.map((remedy) => el(".remedy",
    el("span", el("span", remedy.change), el("br"), sideEffects(remedy, explanation)),
    el("strong", `${span(remedy[key])} `, remedy.improvement > 0 && el("span.good", `−${percent(remedy.improvement)}`)),
    el("span", el("code.copy", remedy.flags))));
  const others = [
    lines.slice(MOST_REMEDIES),
    useless.map((remedy) => el("p.note", `No help: ${remedy.change}`)),
    failed.map(({ change, error }) => el("p.note", `Cannot run: ${change}: ${error}`)),
  ].flat();
  return card(helping.length > 0 ? "What would help" : "Nothing that was tried helps",
    `Each was simulated on the same traffic. p99 ${LATENCIES[latency]} is now ${span(baseline[key])}.`,
    lines.slice(0, MOST_REMEDIES),
    others.length > 0 && el("details", { open: helping.length > 0 ? null : "" },
      el("summary.note", `Also tried: ${others.length}`), others));
}

export function diagnosis(explanation) {
  const { verdict, latency: focus, tails } = explanation;
  const latencies = [focus, ...Object.keys(LATENCIES).filter((latency) => latency !== focus && tails[latency])];
  return el(".pair",
    card(verdict, null, latencies.map((latency) => causes(latency, tails[latency], latency === focus))),
    remedies(explanation));
}
