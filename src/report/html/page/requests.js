// The requests of a timeline: their fields, their stages and one's details.
import { el, shares, swatch, terms } from "dom.js";
import { count, instant, percent, span } from "format.js";

// As timeline.cpp writes them.
const FIELDS = [
  "arrival", "admitted", "held", "decodeAdmitted", "firstToken", "lastToken", "end", "worker",
  "prefillWorker", "input", "output", "reused", "fromHost", "preemptions", "number", "status", "id",
  "conversation", "play", "policyClass", "metadata",
];

export const STAGES = [
  { label: "Waiting", color: "orange" },
  { label: "Prefill", color: "purple" },
  { label: "Hand-off", color: "green" },
  { label: "Decode", color: "blue" },
];

export function requestsOf(phase) {
  const runEnd = phase.bins * phase.bin_ms;
  const plays = new Map();
  return phase.timeline.map((values) => {
    const request = {};
    FIELDS.forEach((field, place) => (request[field] = values[place]));
    const { arrival, firstToken, lastToken, output, worker, prefillWorker } = request;
    request.name = request.id || `#${request.number}`;
    // The ids of plays are long, and those of their conversations may repeat them.
    const { play, conversation } = request;
    if (play && !plays.has(play)) plays.set(play, plays.size + 1);
    request.thread = play ? `${plays.get(play)} · ${conversation.replace(`${play}:conversation:`, "")}` : conversation;
    request.until = request.end ?? runEnd;
    request.ttft = firstToken == null ? null : firstToken - arrival;
    request.e2e = lastToken == null ? null : lastToken - arrival;
    request.tpot = output > 1 && lastToken != null ? (lastToken - firstToken) / (output - 1) : null;
    request.workers = [
      prefillWorker != null && `prefill ${prefillWorker}`,
      worker != null && `${prefillWorker == null ? "worker" : "decode"} ${worker}`,
    ].filter(Boolean);
    request.words = [
      request.name, request.conversation, request.play, request.policyClass, request.status, request.metadata,
      ...request.workers.map((name) => name.replace(" ", ":")),
      request.preemptions > 0 ? "preempted" : "",
    ].join(" ").toLowerCase();
    return request;
  });
}

/** When each of `STAGES` began, and then the last one's end. One that was skipped has no length. */
export function edgesOf({ arrival, admitted, held, decodeAdmitted, firstToken, until }) {
  const prefilled = held ?? firstToken ?? until;
  return [arrival, admitted ?? until, prefilled, held == null ? prefilled : decodeAdmitted ?? until, until];
}

export function details(request) {
  const edges = edgesOf(request);
  const stages = STAGES.map((stage, place) => ({ ...stage, amount: edges[place + 1] - edges[place] }))
    .filter(({ amount }) => amount > 0);
  const fromHost = request.fromHost > 0 ? `, ${count(request.fromHost)} of them from the host` : "";
  return [
    el("h3", `Request ${request.name}`),
    shares(stages),
    terms([
      ...stages.map(({ label, color, amount }) => [[swatch(color), label], span(amount)]),
      ["Outcome", request.status],
      ["Arrived", instant(request.arrival)],
      ["TTFT", span(request.ttft)],
      ["TPOT", span(request.tpot)],
      ["End to end", span(request.e2e)],
      ["Tokens", `${count(request.input)} in, ${count(request.output)} out`],
      ["Reused", `${count(request.reused)} (${percent(request.reused / request.input)})${fromHost}`],
      ["Pre-emptions", request.preemptions],
      ["Ran on", request.workers.join(", ")],
      ["Conversation", request.conversation],
      ["Play", request.play],
      ["Class", request.policyClass],
    ]),
    request.metadata && el("pre", request.metadata),
  ];
}
