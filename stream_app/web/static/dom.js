// Building the page. Strings only ever become text nodes, so users' text cannot become markup.

/** `el("div.card.wide", {title: "..."}, child, ...)`. Properties are optional, and null children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(element, properties);
    for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  }
  element.append(...children.flat().filter((child) => child != null));
  return element;
}

/** Replace the children, unless they would look the same: that keeps a selection or a hover. */
export function fill(parent, ...children) {
  const next = el("div", ...children);
  if (next.innerHTML !== parent.innerHTML) parent.replaceChildren(...next.childNodes);
}

export const card = (span, title, note, ...body) =>
  el(`section.card.span-${span}`, el("h2", title, note && el("small", note)), ...body);

export const empty = (title, ...detail) => el("div.empty", el("strong", title), el("span", ...detail));

export const meter = (share, colour) =>
  el("span.meter", el("i", { style: { width: `${100 * share}%`, ...(colour && { background: colour }) } }));

export const barRow = (label, share, value, colour) =>
  el("div.bar", el("span.clip", { title: label }, label), meter(share, colour), el("b", value));

export const table = (columns, rows) =>
  el(
    "table",
    el("thead", el("tr", columns.map((name) => el("th", name)))),
    el("tbody", rows.map((cells) => el("tr", cells.map((cell) => el("td", cell))))),
  );

export const userHash = (id) => `#/users/${encodeURIComponent(id)}`;
export const userLink = (id) => el("a", { href: userHash(id), title: id }, id);

const PALETTE = ["#3ddbc0", "#6ea8fe", "#ffc266", "#f78fb3", "#b197fc", "#8ce99a", "#ff9f7a", "#66d9e8",
  "#e9e36b", "#e599f7", "#91a7ff", "#ff8787", "#c0eb75", "#d8b58f", "#adb5bd"];

export const intentColour = (intents, name) => PALETTE[intents.findIndex((each) => each.name === name)] ?? "#7f8ea3";

export const intentChip = (intents, name) =>
  name ? el("span.chip", { title: name, style: { "--colour": intentColour(intents, name) } }, name) : el("span.muted", "–");
