// What recommendations and capacities share: latency limits, and the figures of one run.
import { dollars, rounded, span } from "format.js";

/** Table columns for rows that have `slo_reached_ms` and `metrics`. */
export function metricColumns(slo, rows) {
  const limited = slo.map(({ name, bound_ms: bound }, place) => ({
    title: name,
    value: (row) => row.slo_reached_ms?.[place],
    format: span,
    tone: (row) => (row.slo_reached_ms?.[place] > bound ? "alert" : ""),
    bound,
    unit: "ms",
  }));
  const others = [
    ["p99 TTFT", "p99_ttft_ms", span, "ms"],
    ["p99 TPOT", "p99_tpot_ms", span, "ms"],
    ["Output tokens/s", "output_throughput_tok_s", rounded],
    ["$/hour", "dollars_per_hour", dollars, "dollars"],
    ["$/M tokens", "dollars_per_million_tokens", dollars, "dollars"],
  ].map(([title, key, format, unit]) => ({ title, value: (row) => row.metrics?.[key], format, unit }));
  return [...limited, ...others.filter(({ title }) => !slo.some(({ name }) => name === title))]
    .filter(({ value }) => rows.some((row) => value(row) != null));
}
