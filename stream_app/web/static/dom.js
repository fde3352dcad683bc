// Building the page. Strings only ever become text nodes, so users' text cannot become markup.

/** `el("div.card.wide", {title: "..."}, child, ...)`. Properties are optional, and null or false children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = {}, data = {}, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.dataset, data);
    for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  }
  element.append(...children.flat(2).filter((child) => child != null && child !== false));
  return element;
}

/** Make the children look like these by changing them in place, which keeps the focus. A `key` names a row that may move. */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  patch(parent, el("div", ...children));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function patch(parent, model) {
  const old = [...parent.childNodes], keyed = new Map(old.map((node) => [node.key, node]));
  const nodes = [...model.childNodes].map((node, index) => {
    const same = node.key == null ? old[index] : keyed.get(node.key);
    return same?.nodeName === node.nodeName && same.key === node.key ? copy(node, same) : node;
  });
  const kept = new Set(nodes);
  for (const node of old) if (!kept.has(node)) node.remove();
  nodes.forEach((node, index) => parent.childNodes[index] === node || parent.insertBefore(node, parent.childNodes[index] ?? null));
}

function copy(from, to) {
  if (from instanceof Text) return to.data === from.data ? to : from;
  for (const name of to.getAttributeNames()) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  to.onclick = from.onclick;
  patch(to, from);
  return to;
}

export const card = (span, title, note, ...body) =>
  el(`section.card.span-${span}`, el("div.title", el("h2", title), note && el("small", note)), ...body);

export const heading = (title, ...rest) => el("div.heading.span-12", el("div", el("h1", { tabIndex: -1 }, title), rest[0]), rest.slice(1));

export const empty = (title, ...detail) => el("div.empty", el("strong", title), el("span", ...detail));

export const problem = (error) => el("p.problem", { role: "alert" }, `${error.message}.`);

export const field = (label, input) => el("label.field", label, input);

/** It stays focusable when it can do nothing, or the last press of "Next" would drop the focus. */
export const button = (label, onclick, isEnabled = true) =>
  el("button", { type: "button", ariaDisabled: `${!isEnabled}`, onclick: isEnabled ? onclick : null }, label);

export const meter = (share, colour) =>
  el("span.meter", el("i", { style: { width: `${100 * share}%`, ...(colour && { background: colour }) } }));

export const barRow = (label, share, value, colour) =>
  el("div.bar", el("span", label), meter(share, colour), el("b", value));

/** If it `stacks`, each row becomes a block of labelled values where there is no room for columns. */
export const table = (columns, rows, { keys = [], stacks = true } = {}) =>
  el(stacks ? "div.stacking" : "div", el("table",
    el("thead", el("tr", columns.map((name) => el("th", name)))),
    el("tbody", rows.map((cells, row) =>
      el("tr", { key: keys[row] }, cells.map((cell, column) => el("td", { data: { label: columns[column] } }, cell)))))));

export const userHash = (id) => `#/users/${encodeURIComponent(id)}`;
export const userLink = (id) => el("a.id", { href: userHash(id), title: id }, id);
