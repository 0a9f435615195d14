// Builds elements. Strings only ever become text nodes, so no data is read as markup.

/** `el("p.note", {title}, "text", child)`. Children may nest in lists; false and null vanish. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) node[name] = value;
      else if (value != null) node.setAttribute(name, value);
    }
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const card = (title, note, ...content) =>
  el("section.card", title && el("h3", title), note && el("p.note", note), content);

/** Of `[term, description]` pairs; one without a description is left out. */
export const terms = (pairs) =>
  el("dl", pairs.filter(([, text]) => text).map(([term, text]) => [el("dt", term), el("dd", text)]));

export const swatch = (color) => el("span.swatch", { style: `background: var(--${color})` });

/** One bar, split among `{color, amount, label}`. */
export const shares = (parts) =>
  el(".shares", parts.map(({ color, amount, label }) =>
    el("span", { title: label, style: `flex: ${amount * 1e6} 0 0; background: var(--${color})` })));

/** Of `{label, value, note}`. */
export const tiles = (figures) =>
  el(".tiles", figures.map(({ label, value, note }) =>
    el(".card", el("span.note", label), el("strong", value), el("span.note", note))));

/** Buttons for `[value, label]` options, of which one is pressed. One option is no choice. */
export function choices(label, options, chosen, choose) {
  if (options.length < 2) return null;
  const buttons = options.map(([value, text]) => {
    const onclick = ({ target }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === target);
      choose(value);
    };
    return el("button", { type: "button", "aria-pressed": value === chosen, onclick }, text);
  });
  return el(".choices", { role: "group", "aria-label": label }, buttons);
}

/** The same for many or long options. */
export function menu(label, options, chosen, choose) {
  const onchange = ({ target }) => choose(options[target.selectedIndex][0]);
  return el("select", { "aria-label": label, onchange }, options.map(([value, text]) =>
    el("option", { selected: value === chosen ? "" : null }, text)));
}

/** Calls `search` with a test of lower-case text for all the words typed, once typing pauses. */
export function searchBox(placeholder, search) {
  let timer;
  const oninput = ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    clearTimeout(timer);
    timer = setTimeout(() => search((text) => words.every((word) => text.includes(word))), 150);
  };
  return el("input", { type: "search", placeholder, "aria-label": placeholder, oninput });
}

export function pager(text, page, pages, turn) {
  const button = (label, to) => pages > 1 && el("button.button", {
    type: "button",
    disabled: to < 0 || to >= pages ? "" : null,
    onclick: () => turn(to),
  }, label);
  return el(".controls", el("span.note", text), button("Previous", page - 1), button("Next", page + 1));
}
