// The command's own answer, which arrives as the blocks that the terminal prints.
import { el, terms } from "dom.js";

/** Splits a list wherever `continues(previous, next)` does not hold. */
function runsOf(blocks, continues) {
  const runs = [];
  for (const block of blocks) {
    const run = runs.at(-1);
    if (run && continues(run.at(-1), block)) run.push(block);
    else runs.push([block]);
  }
  return runs;
}

function rowsTable(rows) {
  const columns = Math.max(...rows.map((row) => row.cells.length));
  const hasRemarks = rows.some((row) => row.remark);
  return el(".scroll", el("table", rows.map((row, place) =>
    el(`tr.${row.style}${place > 0 && !row.label ? ".continued" : ""}`,
      el("th.text", row.label),
      Array.from({ length: columns }, (_, column) => el("td", row.cells[column])),
      hasRemarks && el(row.remark.length > 22 ? "td.remark" : "td.text.faint", row.remark)))));
}

const LAYOUTS = {
  headline: (blocks) => blocks.map(({ text, style }) => el(style === "strong" ? "h3" : `p.${style}`, text)),
  entry: (blocks) => terms(blocks.map(({ label, text }) => [label, text])),
  row: rowsTable,
};

/** Its parts: the `verdict` with any warnings, and a card for each of the other paragraphs. */
export function layOut(report) {
  const firstOther = report.answer.findIndex((block) => block.type !== "headline");
  const rest = [...report.answer];
  const [first, ...others] = rest.splice(0, firstOther < 0 ? rest.length : firstOther);
  const isWarning = (block) => block.type === "entry" && block.style === "alert";
  const warnings = [
    ...rest.filter(isWarning),
    ...report.omissions.map((text, place) => ({ label: place ? "" : "Left out", text })),
  ];
  const parted = runsOf(rest.filter((block) => !isWarning(block)), (a, b) => a.type !== "gap" && b.type !== "gap")
    .filter(([block]) => block.type !== "gap");
  // A line or two is too little for a card of its own.
  const paragraphs = runsOf(parted, (previous) => previous.length <= 2).map((run) => run.flat());
  return {
    verdict: [
      el(".verdict",
        el(`h1.${first.style}.${first.text.length > 110 ? "long" : ""}`, first.text),
        others.map(({ text, style }) => el(`p.${style}`, text))),
      warnings.length > 0 && el(".callout", LAYOUTS.entry(warnings)),
    ],
    cards: paragraphs.map((blocks) =>
      el("section.card", runsOf(blocks, (a, b) => a.type === b.type).map((run) => LAYOUTS[run[0].type](run)))),
  };
}
