// What the Charts tab shows. A line names a series of the data; one that the run lacks is left
// out, and so is a chart that is left with none. Comparisons draw only the `lead` lines,
// under the `overlaid` heading.

const PERCENTILE_COLORS = { p50: "blue", p90: "purple", p99: "orange" };

function percentiles(measure, title, unit, more) {
  const lines = ({ percentile, cumulative }) =>
    Object.entries(PERCENTILE_COLORS).map(([name, color]) => ({
      key: `${measure}${cumulative ? ".cumulative" : ""}.${name}`,
      label: name,
      color,
      lead: name === percentile,
    }));
  const note = ({ cumulative }) =>
    cumulative ? "All requests so far, by arrival" : "By arrival, over at least the last 50 requests";
  const overlaid = { title: ({ percentile }) => `${title}, ${percentile}` };
  return { title, note, overlaid, unit, lines, measure, ...more };
}

/** Repeats lines for the prefill pool, if there is one. The data calls an aggregated pool decode. */
const perPool = (...lines) => (_, phase) => {
  const pools = "prefill.running" in phase.lines ? ["prefill", "decode"] : ["decode"];
  return pools.flatMap((pool) => lines.map(({ key, label, colors, ...rest }) => ({
    key: `${pool}.${key}`,
    label: pools.length > 1 ? `${pool} ${label}` : label,
    color: colors[pool === "prefill" ? 1 : 0],
    ...rest,
  })));
};

const fixed = (...lines) => () => lines;
const BLUES = ["blue", "green"];
const ORANGES = ["orange", "yellow"];

export const TTFT = percentiles("ttft", "Time to first token", "ms");
export const TPOT = percentiles("tpot", "Time per output token", "ms");

export const QUEUES = {
  title: "Requests running and waiting",
  note: "On all workers",
  overlaid: { title: "Requests waiting" },
  lines: perPool(
    { key: "running", label: "running", colors: BLUES },
    { key: "waiting", label: "waiting", colors: ORANGES, lead: true },
    { key: "at_router", label: "at the router", colors: ["red", "pink"], lead: true, unlessZero: true }),
};

export const KV_CACHE = {
  title: "KV cache on the GPUs",
  note: "Share of capacity; resident adds what is only cached",
  overlaid: { title: "KV cache in use", note: "Share of capacity" },
  unit: "share",
  lines: perPool(
    { key: "kv_active", label: "in use", colors: BLUES, lead: true },
    { key: "kv_resident", label: "resident", colors: BLUES, dash: "dot" }),
};

const LATENCY = [TTFT, TPOT, percentiles("e2e", "End-to-end latency", "ms")];

const LOAD = [
  QUEUES,
  {
    title: "Requests in flight",
    note: "Sent and not yet ended",
    lines: fixed({ key: "in_flight", label: "in flight", color: "blue", lead: true }),
  },
  {
    title: "Arrivals and outcomes",
    note: "Requests a second",
    overlaid: { title: "Requests completed" },
    lines: fixed(
      { key: "arrived", label: "arrived", color: "grey" },
      { key: "completed", label: "completed", color: "blue", lead: true },
      { key: "rejected", label: "rejected", color: "red", lead: true },
      { key: "canceled", label: "canceled", color: "yellow" },
      { key: "failed", label: "failed", color: "pink" }),
  },
  {
    title: "Pre-emptions",
    note: "Pre-emptions a second",
    lines: perPool({ key: "preemptions", label: "pre-emptions", colors: ["red", "pink"], lead: true, unlessZero: true }),
  },
  {
    title: "Workers",
    note: "As they start, drain and fail",
    unlessFlat: true,
    lines: perPool(
      { key: "workers_active", label: "active", colors: BLUES, lead: true },
      { key: "workers_starting", label: "starting", colors: ORANGES, unlessZero: true },
      { key: "workers_draining", label: "draining", colors: ["purple", "pink"], unlessZero: true },
      { key: "workers_down", label: "down", colors: ["red", "yellow"], unlessZero: true }),
  },
  {
    title: "Agent lifecycle",
    note: "Events a second",
    overlaid: { title: "Plays ended" },
    lines: fixed(
      { key: "lifecycle.dispatch", label: "sent", color: "grey" },
      { key: "lifecycle.causal_terminal", label: "answered", color: "blue" },
      { key: "lifecycle.quiescent", label: "released", color: "cyan", dash: "dot" },
      { key: "lifecycle.skipped", label: "skipped", color: "red" },
      { key: "lifecycle.play_quiescent", label: "play ended", color: "green", lead: true }),
  },
];

const CACHES = [
  KV_CACHE,
  {
    title: "Host cache",
    note: "Share of capacity; used includes reservations",
    overlaid: { note: "Share of capacity that is resident" },
    unit: "share",
    lines: (options, phase) => [
      ...perPool(
        { key: "host_resident", label: "resident", colors: BLUES, lead: true },
        { key: "host_used", label: "used", colors: BLUES, dash: "dot" })(options, phase),
      { key: "shared.host_resident", label: "shared, resident", color: "purple", lead: true },
      { key: "shared.host_used", label: "shared, used", color: "purple", dash: "dot" },
    ],
  },
  {
    title: "Prefix reuse",
    note: "Share of prompt tokens, at first admission",
    unit: "share",
    lines: fixed({ key: "reuse", label: "reused", color: "green", lead: true }),
  },
  {
    title: "Where prompt tokens came from",
    note: "Tokens a second, at first admission",
    overlaid: { title: "Prompt tokens computed" },
    stacked: true,
    lines: fixed(
      { key: "source.gpu", label: "GPU cache", color: "green", unlessZero: true },
      { key: "source.host", label: "host cache", color: "cyan", unlessZero: true },
      { key: "source.storage", label: "storage", color: "purple", unlessZero: true },
      { key: "source.computed", label: "computed", color: "orange", lead: true }),
  },
  {
    title: "Cache lookups",
    note: "Share of tokens matched, retries included",
    unit: "share",
    lines: (options, phase) => [
      ...perPool(
        { key: "lookup_hits", label: "lookups", colors: BLUES, lead: true },
        { key: "pass_hits", label: "passes", colors: ORANGES, lead: true })(options, phase),
      { key: "router_hit_rate", label: "router's estimate", color: "purple", dash: "dot" },
    ],
  },
  {
    title: "Input footprint",
    note: "Tokens of each conversation's longest prompt in flight",
    lines: fixed({ key: "footprint", label: "footprint", color: "blue", lead: true }),
  },
];

const THROUGHPUT = [
  {
    title: "Output throughput",
    note: "Tokens a second",
    lines: (_, phase) => [
      { key: "completed_output", label: "counted at completion", color: "grey", lead: !phase.lines.delivered },
      { key: "delivered", label: "delivered", color: "blue", lead: true },
    ],
  },
  {
    title: "Input throughput",
    note: "Tokens a second; what is reused is not prefilled",
    lines: (_, phase) => [
      { key: "completed_input", label: "counted at completion", color: "grey", lead: !phase.lines.prefilled },
      { key: "prefilled", label: "prefilled", color: "orange", lead: true },
    ],
  },
  percentiles("tpot", "Interactivity", "", {
    note: "Tokens a second for a user at each percentile of TPOT",
    measure: null,
    transform: (ms) => (ms > 0 ? 1000 / ms : null),
  }),
  {
    title: "Accept length",
    note: "Tokens a decode step, with speculation",
    unlessAlways: 1,
    lines: fixed({ key: "accept_length", label: "accept length", color: "purple", lead: true }),
  },
];

export const SECTIONS = [
  { title: "Latency", charts: LATENCY },
  { title: "Load", charts: LOAD },
  { title: "Each worker", charts: [], byWorker: true },
  { title: "Caches", charts: CACHES },
  { title: "Throughput", charts: THROUGHPUT },
  {
    title: "Traffic",
    charts: [percentiles("input", "Input length", ""), percentiles("output", "Output length", "")],
  },
];
