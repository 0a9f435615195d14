// The Figures tab: every number of each run's summary, and the configuration that repeats it.
import { card, el, fill, menu, searchBox } from "dom.js";
import { table } from "table.js";

const exact = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const format = (value) => {
  if (value == null) return "–";
  return Number.isInteger(value) ? value.toLocaleString("en-US") : exact.format(value);
};

export function figures({ runs }) {
  const keys = [...new Set(runs.flatMap(({ summary }) =>
    Object.keys(summary).filter((key) => typeof summary[key] === "number")))].sort();
  const list = table({
    noun: "figure",
    pageSize: 20,
    columns: [
      { title: "Key", value: (key) => key },
      ...runs.map(({ name, summary }) => ({ title: name || "Value", value: (key) => summary[key], format })),
    ],
  });
  list.show(keys);
  const yaml = el("pre", runs[0].configuration);
  const pick = (run) => fill(yaml, run.configuration);
  return el(runs.length > 3 ? ".stack" : ".pair",
    card("Summary", "Under the names that the JSON results use",
      el(".controls", searchBox("Search figures", (matches) => list.show(keys.filter(matches)))),
      list.node),
    card("Configuration", "Save it to a file; servecast predict -c FILE repeats the run",
      runs.length > 1 && el(".controls", menu("Run", runs.map((run) => [run, run.name]), runs[0], pick)),
      yaml));
}
