// Requests as bars on a time axis, in a band for each conversation or worker.
import { el, fill, pager } from "dom.js";
import { count, counted, span } from "format.js";
import { axisFor, clipped, color, discard, plain, plot, redraw } from "plot.js";
import { STAGES, edgesOf } from "requests.js";

const HEIGHT = 460;
const MOST_BANDS = 24;
const MOST_LANES = 230;
const collator = new Intl.Collator("en", { numeric: true });

/** A prefill or a decode worker has only its part of a request, and the hand-off. */
function partOf(request, worker) {
  const edges = edgesOf(request);
  if (worker?.startsWith("prefill")) return edges.map((edge) => Math.min(edge, edges[3]));
  return worker?.startsWith("decode") ? edges.map((edge) => Math.max(edge, edges[2])) : edges;
}

/** Gives each request the first lane that is free when it starts. */
function packed(name, requests, by) {
  const freeFrom = [];
  const parts = requests.map((request) => ({ request, edges: partOf(request, by === "worker" ? name : null) }));
  const bars = parts.sort((a, b) => a.edges[0] - b.edges[0]).map(({ request, edges }) => {
    let lane = freeFrom.findIndex((time) => time <= edges[0]);
    if (lane < 0) lane = freeFrom.length;
    freeFrom[lane] = edges.at(-1);
    return { request, edges, lane };
  });
  return { name, bars, lanes: freeFrom.length };
}

function pagesOf(requests, by) {
  const groups = new Map();
  for (const request of requests) {
    const names = by === "worker" ? request.workers : [request.thread];
    for (const name of names.length > 0 ? names : ["no worker"]) {
      if (!groups.has(name)) groups.set(name, []);
      groups.get(name).push(request);
    }
  }
  const names = [...groups.keys()];
  if (by === "worker") names.sort((a, b) => a.startsWith("decode") - b.startsWith("decode") || collator.compare(a, b));
  else if (requests[0]?.play) names.sort((a, b) => parseInt(a) - parseInt(b));
  const pages = [];
  for (const band of names.map((name) => packed(name, groups.get(name), by))) {
    const last = pages.at(-1);
    if (!last || last.bands.length === MOST_BANDS || last.lanes + band.lanes > MOST_LANES) pages.push({ bands: [], lanes: 0 });
    const page = pages.at(-1);
    page.bands.push({ ...band, top: page.lanes });
    page.lanes += band.lanes;
  }
  return { pages, bands: names.length };
}

/** One trace a stage, as a broken line: thousands of separate bars would be slow. */
function stageTraces(bars, scale, width) {
  return STAGES.map((stage, place) => {
    const [x, y] = [[], []];
    for (const { edges, row } of bars) {
      if (edges[place + 1] <= edges[place]) continue;
      x.push(scale(edges[place]), scale(edges[place + 1]), null);
      y.push(row, row, null);
    }
    return { x, y, name: stage.label, mode: "lines", hoverinfo: "skip", line: { color: color(stage.color), width, simplify: false } };
  }).reverse();
}

/** A tick for each bar that is narrower than a pixel until the chart is zoomed. */
function tickTrace(bars, scale, height) {
  const pixel = bars.reduce((last, { edges }) => Math.max(last, edges.at(-1)), 0) / 600;
  const thin = bars.filter(({ edges }) => edges.at(-1) - edges[0] < pixel);
  return {
    x: thin.map(({ edges }) => scale(edges.at(-1))),
    y: thin.map(({ row }) => row),
    mode: "markers", hoverinfo: "skip", showlegend: false,
    marker: { symbol: "line-ns", size: 0.7 * height, line: { width: 1, color: color(STAGES.at(-1).color) } },
  };
}

/** Unseen points along each bar, for the pointer to find. */
function pointerTrace(bars, scale) {
  const shares = bars.length > 2000 ? [0, 1] : [0, 0.25, 0.5, 0.75, 1];
  const trace = { x: [], y: [], text: [], requests: [], mode: "none", hoverinfo: "text", showlegend: false };
  for (const { request, edges, row } of bars) {
    const text = `${plain(clipped(request.name, 60))}, ${request.status}<br>TTFT ${span(request.ttft)}, end to end ${span(request.e2e)}`;
    for (const share of shares) {
      trace.x.push(scale(edges[0] + share * (edges.at(-1) - edges[0])));
      trace.y.push(row);
      trace.text.push(text);
      trace.requests.push(request);
    }
  }
  return trace;
}

function chart({ bands, lanes }, selected, select) {
  const gap = Math.max(0.4, lanes / 80);
  const rows = lanes + gap * bands.length;
  const rowHeight = Math.min(HEIGHT / rows, 18);
  const barHeight = Math.max(1, 0.75 * rowHeight);
  const topOf = (band, place) => band.top + gap * (place + 0.5);
  const bars = bands.flatMap((band, place) => band.bars.map((bar) => ({ ...bar, row: topOf(band, place) + bar.lane + 0.5 })));
  const { scale, axis } = axisFor("ms", bars.map(({ request }) => request.until));
  const { requests, ...pointer } = pointerTrace(bars, scale);
  const unserved = bars.filter(({ request }) => request.status !== "completed");
  const marked = () => bars.filter(({ request }) => request === selected);
  const describe = () => ({
    traces: [
      ...stageTraces(bars, scale, barHeight),
      tickTrace(bars, scale, barHeight),
      {
        x: unserved.map(({ edges }) => scale(edges.at(-1))),
        y: unserved.map(({ row }) => row),
        name: "Not completed", mode: "markers", hoverinfo: "skip", legendrank: 1,
        marker: { symbol: "x", size: 7, color: color("red") },
      },
      {
        x: marked().map(({ edges }) => scale(edges[0])),
        y: marked().map(({ row }) => row),
        name: "Selected", mode: "markers", hoverinfo: "skip", legendrank: 0, cliponaxis: false,
        marker: { symbol: "triangle-right", size: 12, color: color("text"), line: { width: 1, color: color("card") } },
      },
      pointer,
    ],
    layout: {
      xaxis: { ...axis, rangemode: "nonnegative" },
      yaxis: {
        range: [rows, 0], autorangeoptions: { minallowed: 0, maxallowed: rows }, fixedrange: true, showgrid: false,
        tickvals: bands.map((band, place) => topOf(band, place) + band.lanes / 2),
        ticktext: bands.map((band) => plain(clipped(band.name, 30))),
      },
      shapes: bands.map((band, place) => ({
        type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, line: { width: 0 },
        y0: topOf(band, place) - gap / 2, y1: topOf(band, place) + band.lanes + gap / 2,
        fillcolor: `${color("inset")}${place % 2 ? "00" : "a0"}`,
      })),
      legend: { traceorder: "reversed" },
      uirevision: 1,
      hovermode: "closest",
      hoverdistance: 80,
      showlegend: true,
    },
  });
  const onclick = ({ pointIndex }) => {
    select((selected = requests[pointIndex]));
    redraw(node.parentNode);
  };
  const node = plot(describe, { height: Math.round(rows * rowHeight) + 70, onclick });
  return node;
}

/** Fills `node`, a page of bands at a time, from that of `selected`. `by` is `conversation` or `worker`. */
export function gantt(node, { found, by, selected }, select) {
  const { pages, bands } = pagesOf(found, by);
  const turn = (page) => {
    discard(node);
    if (bands === 0) return fill(node, el("p.faint", "No request matches."));
    const shown = pages.length > 1 ? `${count(pages[page].bands.length)} of ` : "";
    const text = `${shown}${counted(bands, by)}. Drag to zoom, double-click to go back, click a bar for its details.`;
    return fill(node, chart(pages[page], selected, select), pager(text, page, pages.length, turn));
  };
  const hasSelected = (page) => page.bands.some((band) => band.bars.some((bar) => bar.request === selected));
  turn(Math.max(pages.findIndex(hasSelected), 0));
}
