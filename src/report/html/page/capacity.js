// A capacity: latency and throughput against load.
import { layOut } from "answer.js";
import { card, el } from "dom.js";
import { rounded } from "format.js";
import { metricColumns } from "limits.js";
import { axisForAll, color, plain, plot, rule } from "plot.js";
import { table } from "table.js";

function curve({ points, capacity, load_unit: loadUnit }, column) {
  const values = points.map(column.value);
  const { scale, axis } = axisForAll(column.unit, values.map((value) => [value]));
  const describe = () => ({
    traces: [{
      x: points.map((point) => point.load),
      y: values.map(scale),
      text: points.map((point, place) => `${rounded(point.load)} ${plain(loadUnit)}: ${column.format(values[place])}`),
      hoverinfo: "text",
      mode: "lines+markers",
      line: { color: color("grey"), width: 1.5 },
      marker: { size: 8, color: points.map((point) => color(point.holds ? "blue" : "red")) },
    }],
    layout: {
      xaxis: { title: `Load (${plain(loadUnit)})`, rangemode: "tozero" },
      yaxis: axis,
      shapes: [capacity != null && rule("x", capacity, "capacity "), column.bound && rule("y", scale(column.bound), "limit", "alert")].filter(Boolean),
    },
  });
  return card(column.title, "Red loads do not hold", plot(describe, { height: 280 }));
}

export function capacityOverview(report) {
  const { verdict, cards } = layOut(report);
  const { points, slo, load_unit: loadUnit } = report.study;
  const columns = metricColumns(slo, points);
  const list = table({
    noun: "load",
    pageSize: 40,
    columns: [
      { title: `Load (${loadUnit})`, value: (point) => point.load, format: rounded },
      ...columns,
      { title: "Outcome", value: (point) => (point.holds ? "holds" : point.reason), tone: (point) => (point.holds ? "good" : "alert") },
    ],
  });
  list.show(points);
  const curves = columns.filter((column) => column.unit !== "dollars").map((column) => curve(report.study, column));
  return [verdict, el(".grid", curves), el(".pair", cards), card("Every load that was run", null, list.node)];
}
