// The Requests tab: a search, the timeline, a table, and the details of one request.
import { phasesOf } from "dashboard.js";
import { card, choices, el, fill, menu, searchBox } from "dom.js";
import { count, instant, percent, span } from "format.js";
import { gantt } from "gantt.js";
import { discard } from "plot.js";
import { details, requestsOf } from "requests.js";
import { table } from "table.js";

const COLUMNS = [
  { title: "Request", value: (request) => request.name },
  { title: "Conversation", value: (request) => request.thread },
  { title: "Ran on", value: (request) => request.workers.join(", ") },
  { title: "Outcome", value: (request) => request.status, tone: ({ status }) => (status === "completed" ? "" : "alert") },
  { title: "Arrived", value: (request) => request.arrival, format: instant },
  { title: "In", value: (request) => request.input, format: count },
  { title: "Out", value: (request) => request.output, format: count },
  { title: "Reused", value: (request) => request.reused / request.input, format: percent },
  { title: "TTFT", value: (request) => request.ttft, format: span },
  { title: "TPOT", value: (request) => request.tpot, format: span },
  { title: "End to end", value: (request) => request.e2e, format: span },
];

const thinningNote = (phase) => phase.timeline.length < phase.requests && el("p.callout",
  `This tab holds ${count(phase.timeline.length)} of ${count(phase.requests)} requests: the slowest by TTFT and `,
  "end to end, some of those that did not complete, and conversations from all over the run. The charts ",
  "count every request, and --capture-per-request saves them all.");

function phaseView(phase, pickers) {
  const requests = requestsOf(phase);
  const hasConversations = new Set(requests.map((request) => request.play || request.conversation)).size < requests.length;
  const slowest = requests.reduce((most, request) => (request.ttft > most.ttft ? request : most));
  const state = { by: hasConversations ? "conversation" : "worker", found: requests, selected: slowest };
  const bars = el("section.card");
  const side = el("aside.card.details", details(slowest),
    slowest.ttft > 0 && el("p.note", "This one waited longest for its first token."));
  const select = (request) => fill(side, details((state.selected = request)));
  const draw = (changes) => gantt(bars, Object.assign(state, changes), select);
  const reveal = (request) => {
    select(request).scrollIntoView({ block: "nearest" });
    draw();
  };
  const list = table({ columns: COLUMNS, noun: "request", select: reveal });
  const search = (matches) => {
    draw({ found: requests.filter((request) => matches(request.words)) });
    list.show(state.found);
  };
  search(() => true);
  return [
    el(".controls",
      pickers,
      searchBox("Search ids, metadata, outcomes, worker:0, preempted", search),
      choices("Group by", [["conversation", "By conversation"], ["worker", "By worker"]], state.by, (by) => draw({ by }))),
    thinningNote(phase),
    el(".with-side", bars, side),
    card(null, null, list.node),
  ];
}

export function timeline(report) {
  const runs = report.runs.filter((run) => run.phases.length > 0);
  const view = el(".stack");
  const show = (run, phase) => {
    discard(view);
    fill(view, phaseView(phase, [
      runs.length > 1 && menu("Run", runs.map((one) => [one, one.name]), run, (other) => show(other, other.phases[0])),
      choices("Phase", phasesOf([run]), phase.name, (name) => show(run, run.phases.find((one) => one.name === name))),
    ]));
  };
  show(runs[0], runs[0].phases[0]);
  return view;
}
