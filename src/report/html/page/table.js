// A table that sorts by any column and shows a page at a time.
import { el, fill, pager } from "dom.js";
import { count, counted } from "format.js";

function ordered(rows, { column, sign }) {
  if (!column) return rows;
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = column.format ? (a, b) => a - b : collator.compare;
  return rows
    .map((row) => [column.value(row), row])
    .sort(([a], [b]) => (a == null) - (b == null) || sign * compare(a, b))
    .map(([, row]) => row);
}

/**
 * A column is `{title, value(row)}`, with `format` if it holds numbers and maybe `tone(row)`.
 * Gives its `node`, and `show(rows)` to replace what it lists.
 */
export function table({ columns, noun, pageSize = 15, select }) {
  const node = el(".stack");
  const state = { rows: [], column: null, sign: 1, selected: null };
  let sorted = [];

  function heading(column) {
    const isSorted = column === state.column;
    const firstSign = column.format ? -1 : 1;
    const onclick = () => update({ column, sign: isSorted ? -state.sign : firstSign });
    const order = state.sign > 0 ? "ascending" : "descending";
    return el(column.format ? "th" : "th.text", { "aria-sort": isSorted ? order : null },
      el("button", { type: "button", onclick }, column.title));
  }

  function line(row) {
    const choose = ({ currentTarget }) => {
      state.selected = row;
      for (const other of currentTarget.parentNode.children) other.setAttribute("aria-selected", other === currentTarget);
      select(row);
    };
    const behaviour = select && {
      tabindex: 0,
      "aria-selected": row === state.selected,
      onclick: choose,
      onkeydown: (event) => { if (event.key === "Enter") choose(event); },
    };
    return el("tr", behaviour, columns.map(({ value, format, tone }) =>
      el(`td.${format ? "" : "text"}.${tone?.(row) ?? ""}`, { title: format ? null : value(row) },
        format ? format(value(row)) : value(row))));
  }

  function turn(page) {
    const first = page * pageSize;
    const shown = sorted.slice(first, first + pageSize);
    const range = sorted.length > pageSize ? `${count(first + 1)} to ${count(first + shown.length)} of ` : "";
    fill(node,
      el(".scroll", el("table", el("thead", el("tr", columns.map(heading))), el("tbody", shown.map(line)))),
      pager(range + counted(sorted.length, noun), page, Math.ceil(sorted.length / pageSize), turn));
  }

  function update(changes) {
    sorted = ordered(Object.assign(state, changes).rows, state);
    turn(0);
  }

  return { node, show: (rows) => update({ rows }) };
}
