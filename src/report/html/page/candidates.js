// A recommendation: its candidates against two figures, their front, and their table.
import { layOut } from "answer.js";
import { card, el, fill, menu, searchBox, terms } from "dom.js";
import { count, rounded } from "format.js";
import { metricColumns } from "limits.js";
import { axisForAll, color, discard, plain, plot, rule } from "plot.js";
import { table } from "table.js";

/** Best first. */
function candidatesOf({ candidates, views }) {
  const ranks = new Map([...views.top_n, ...views.pareto_front].map((id, place) => [id, place + 1]));
  return candidates
    .map((candidate) => ({ ...candidate, rank: ranks.get(candidate.candidate_id), isFeasible: candidate.status === "feasible" }))
    .sort((a, b) => (a.rank ?? 1e9) - (b.rank ?? 1e9));
}

/** What an axis can show. `sign` is 1 where more is better. */
function measuresOf(study, candidates) {
  const perUser = ({ objectives, metrics }) => objectives?.throughput_per_user ?? metrics?.mean_output_token_throughput_per_user;
  const perGpu = ({ objectives, metrics, used_gpus: gpus }) =>
    objectives?.throughput_per_gpu ?? (metrics?.output_throughput_tok_s == null ? null : metrics.output_throughput_tok_s / gpus);
  return [
    { title: "Tokens/s per user", value: perUser, format: rounded, sign: 1 },
    { title: "Tokens/s per GPU", value: perGpu, format: rounded, sign: 1 },
    { title: "GPUs", value: (candidate) => candidate.used_gpus, format: count, sign: -1 },
    ...metricColumns(study.slo ?? [], candidates).map((column) => ({ ...column, sign: column.unit ? -1 : 1 })),
  ];
}

/** The feasible candidates that no other beats on both measures, along the first. */
function front(candidates, x, y) {
  const kept = [];
  const better = (measure, a, b) => measure.sign * (measure.value(b) - measure.value(a));
  for (const next of candidates.filter((one) => one.isFeasible).sort((a, b) => better(x, a, b) || better(y, a, b)))
    if (kept.length === 0 || better(y, next, kept.at(-1)) < 0) kept.push(next);
  return kept;
}

const MODE_COLORS = { aggregated: "blue", disaggregated: "green", afd: "purple" };

function scatter(all, [x, y], hasWinner, select) {
  const candidates = all.filter((one) => x.value(one) != null && y.value(one) != null);
  const [across, up] = [x, y].map((measure) => axisForAll(measure.unit, candidates.map((one) => [measure.value(one)])));
  const trace = (name, members, style) => ({
    name,
    x: members.map((one) => across.scale(x.value(one))),
    y: members.map((one) => up.scale(y.value(one))),
    customdata: members.map((one) => all.indexOf(one)),
    text: members.map((one) => `${plain(one.layout)}<br>${x.title}: ${x.format(x.value(one))}<br>${y.title}: ${y.format(y.value(one))}`),
    hoverinfo: "text",
    mode: "markers",
    ...style,
  });
  const describe = () => ({
    traces: [
      trace("ruled out", candidates.filter((one) => !one.isFeasible), { marker: { symbol: "x-thin", size: 7, line: { width: 1.5, color: color("grey") } } }),
      trace("Pareto front", front(candidates, x, y), { mode: "lines", hoverinfo: "skip", line: { color: color("orange"), width: 2 } }),
      ...Object.entries(MODE_COLORS).map(([mode, tone]) =>
        trace(mode, candidates.filter((one) => one.isFeasible && one.mode === mode), { marker: { size: 9, opacity: 0.85, color: color(tone) } })),
      trace("recommended", candidates.filter((one) => hasWinner && one.rank === 1), { marker: { symbol: "circle-open", size: 19, color: color("orange"), line: { width: 2.5 } } }),
    ].filter((one) => one.x.length > 0),
    layout: {
      xaxis: { ...across.axis, title: x.title, rangemode: "tozero" },
      yaxis: { ...up.axis, title: y.title },
      shapes: [x.bound && rule("x", across.scale(x.bound), "limit ", "alert"), y.bound && rule("y", up.scale(y.bound), "limit", "alert")].filter(Boolean),
      hovermode: "closest",
      showlegend: true,
    },
  });
  return plot(describe, { height: 380, onclick: ({ customdata }) => select(all[customdata]) });
}

function details(candidate, measures) {
  return [
    el("h3", candidate.layout ?? candidate.candidate_id),
    candidate.reason && el("p.alert", candidate.reason),
    terms([
      ["Rank", candidate.rank && `${candidate.rank}${candidate.close && candidate.rank > 1 ? ", too close to the best to call" : ""}`],
      ...measures.map(({ title, value, format }) => [title, value(candidate) != null && format(value(candidate))]),
    ]),
    candidate.configuration && el("details", el("summary.faint", "Configuration, for servecast predict -c"),
      el("pre", JSON.stringify(candidate.configuration, null, 1))),
  ];
}

export function recommendationOverview(report) {
  const { verdict, cards } = layOut(report);
  const candidates = candidatesOf(report.study);
  if (!candidates.some((one) => one.metrics?.output_throughput_tok_s != null)) return [verdict, el(".pair", cards)];
  const measures = measuresOf(report.study, candidates);
  // A search for the smallest fleet trades GPUs against its first limit.
  const limit = report.study.target.startsWith("min_") && measures.find((measure) => measure.bound);
  const axes = limit ? [measures[2], limit] : measures.slice(0, 2);
  const side = el("aside.card.details", details(candidates[0], measures));
  const chart = el("div");
  const draw = () => {
    discard(chart);
    fill(chart, scatter(candidates, axes, report.study.target !== "pareto", (one) => fill(side, details(one, measures))));
  };
  const picker = (label, axis) => menu(label, measures.map((one) => [one, one.title]), axes[axis], (measure) => {
    axes[axis] = measure;
    draw();
  });
  draw();
  const controls = el(".controls", picker("Vertical axis", 1), el("span.faint", "against"), picker("Horizontal axis", 0),
    el("span.note", "Each point is a full run; click one for its details."));
  return [verdict, el(".with-side", card(null, null, controls, chart), side), el(".pair", cards)];
}

export function candidateTable({ study }) {
  const candidates = candidatesOf(study);
  const measures = measuresOf(study, candidates);
  const side = el("aside.card.details", el("p.faint", "Click a candidate for its details."));
  const list = table({
    noun: "candidate",
    pageSize: 20,
    select: (candidate) => fill(side, details(candidate, measures)).scrollIntoView({ block: "nearest" }),
    columns: [
      { title: "Layout", value: (one) => one.layout },
      { title: "Outcome", value: (one) => (one.rank ? `rank ${one.rank}` : one.status), tone: (one) => (one.isFeasible ? "" : "faint") },
      ...measures,
    ],
  });
  const search = (matches) => list.show(candidates.filter((one) =>
    matches([one.layout, one.mode, one.status, one.reason, one.candidate_id].join(" ").toLowerCase())));
  search(() => true);
  return [el(".controls", searchBox("Search layouts, outcomes and reasons", search)), card(null, null, list.node), side];
}
