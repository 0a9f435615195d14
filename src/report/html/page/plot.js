// Plotly, in the page's colours. A chart is drawn when it first comes into view.
import { el } from "dom.js";
import { largest, timeUnit } from "format.js";

export const PALETTE = ["blue", "orange", "green", "purple", "red", "cyan", "yellow", "pink"];

const library = (async () => {
  const packed = await fetch(`data:;base64,${document.getElementById("plotly").textContent}`);
  const source = await new Response(packed.body.pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(el("script", source));
  return window.Plotly;
})();

export const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Plotly reads tags, entities and `%{...}` in labels, so all that is not ours goes through this. */
export const plain = (text) => String(text).replace(/[&<>%]/g, (letter) => `&#${letter.charCodeAt(0)};`);
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, 3)}…${text.slice(4 - most)}` : text);

/** How to show `values` of a unit on an axis: `scale` them, and give Plotly `axis`. */
export function axisFor(unit, values) {
  let [factor, suffix] = [1, ""];
  if (unit === "ms") {
    const chosen = timeUnit(largest(values) / 2);
    [factor, suffix] = [1 / chosen.ms, ` ${chosen.name}`];
  } else if (unit === "share") {
    [factor, suffix] = [100, "%"];
  }
  return {
    scale: (value) => (value == null ? null : value * factor),
    axis: { ticksuffix: suffix, tickprefix: unit === "dollars" ? "$" : "", hoverformat: ",.3~r" },
  };
}

/** The same for several lists of latencies: logarithmic if one would flatten another. */
export function axisForAll(unit, lists) {
  const peaks = lists.map(largest).filter((peak) => peak > 0);
  if (unit !== "ms" || largest(peaks) <= 20 * Math.min(...peaks)) return axisFor(unit, peaks);
  const { scale, axis } = axisFor(unit, [Math.min(largest(peaks), 60_000)]);
  return { scale, axis: { ...axis, type: "log", dtick: 1, tickformat: ",~r" } };
}

function themed({ xaxis, yaxis, legend, ...layout }) {
  const axis = { gridcolor: color("grid"), linecolor: color("line"), zeroline: false, ticklabelstandoff: 3, automargin: true };
  const titled = ({ title, ...rest } = {}) => ({ ...rest, title: { text: title, standoff: 8 } });
  return {
    font: { family: color("sans"), size: 11.5, color: color("faint") },
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    margin: { l: 8, r: 18, t: 6, b: 8, pad: 4 },
    legend: { orientation: "h", xref: "container", x: 0, yref: "container", y: 1, yanchor: "top", traceorder: "normal", ...legend },
    hoverlabel: { bgcolor: color("card"), bordercolor: color("line"), font: { color: color("text") }, namelength: -1 },
    xaxis: { ...axis, ...titled(xaxis) },
    yaxis: { ...axis, rangemode: "tozero", ...titled(yaxis) },
    ...layout,
  };
}

const painters = new WeakMap();
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    watcher.unobserve(target);
    painters.get(target)();
  }
}, { rootMargin: "200px" });

/** `describe` gives `{traces, layout}`, and is asked again after a `redraw`. */
export function plot(describe, { height = 220, onclick, onzoom } = {}) {
  const node = el(".plot", { style: `height: ${height}px` });
  painters.set(node, async () => {
    const Plotly = await library;
    if (node.offsetWidth === 0) return watcher.observe(node);
    const { traces, layout } = describe();
    const isNew = !node.data;
    const size = { width: node.offsetWidth, height };
    await Plotly.react(node, traces, themed({ ...layout, ...size }),
      { displayModeBar: false, showTips: false, doubleClick: "autosize" });
    if (!isNew) return;
    if (onclick) node.on("plotly_click", ({ points }) => onclick(points[0]));
    if (onzoom) node.on("plotly_relayout", () => onzoom(node.layout.xaxis.autorange ? null : [...node.layout.xaxis.range]));
  });
  watcher.observe(node);
  return node;
}

export function redraw(within = document) {
  for (const node of within.querySelectorAll(".plot")) watcher.observe(node);
}

/** Call it before charts leave the page. */
export function discard(within) {
  for (const node of within.querySelectorAll(".plot")) {
    watcher.unobserve(node);
    if (node.data) window.Plotly.purge(node);
  }
}

/** A dashed line across a chart, at a value of the axis `x` or `y`. */
export function rule(axis, at, text, tone = "faint") {
  const across = axis === "x" ? "y" : "x";
  return {
    type: "line",
    [`${axis}0`]: at, [`${axis}1`]: at,
    [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1,
    line: { color: color(tone), width: 1, dash: "dash" },
    label: {
      text, font: { size: 11, color: color(tone) }, textangle: 0,
      ...(axis === "x" ? { textposition: "end", xanchor: "right", yanchor: "top" } : { textposition: "start", yanchor: "bottom" }),
    },
  };
}
