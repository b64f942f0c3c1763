// SPDX-License-Identifier: GPL-2.0 OR MIT
// What the pages share. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node|string|number|false|null|undefined|Content[]} Content */
/** @typedef {Record<string, string>} Params The state in the URL's hash. */

// As in the room daemon's API.
const PAGE_ROWS = 100;
const SVG_TAGS = new Set(['svg', 'path', 'text']);

/** @type {(selector: string) => HTMLElement} */
export const $ = selector => document.querySelector(selector);

/** @type {(value: number) => string} */
export const number = new Intl.NumberFormat('en', {maximumFractionDigits: 1}).format;

/** @type {(count: number, one: string, many?: string) => string} */
export const plural = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

/** @type {(time: number) => string} */
export const clock = new Intl.DateTimeFormat([], {timeStyle: 'medium', hourCycle: 'h23'}).format;

/** @type {(seconds: number) => string} */
export function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${seconds / 60 | 0} min` : `${seconds / 3600 | 0} h`;
}

/** @type {(values: number[]) => number} */
export const sum = values => values.reduce((total, value) => total + value, 0);

/** @type {(view: string, params: Params) => string} */
export function hash(view, params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#${view}${query && '?'}${query}`;
}

/** @type {(content: Content) => (Node|string)[]} */
const flatten = content => [content].flat(Infinity).filter(child => child || child === 0);

/** @type {(tag: string, attributes?: object, ...children: Content[]) => Element} */
export function el(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag) ?
    document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (value || value === 0) element.setAttribute(name, value);
  element.append(...flatten(children));
  return element;
}

/**
 * Spells out direction marks, with which one name could pose as another.
 * @type {(text: string) => string}
 */
export const visible = text => text.replace(/\p{Bidi_Control}/gu,
  mark => `[U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}]`);

/** @type {(text: string, part: string) => boolean} */
export const holds = (text, part) =>
  visible(text).toLowerCase().includes(visible(part).toLowerCase());

/** @type {(text: string) => Element} */
export const foreign = text => el('bdi', {}, visible(text));

/** @type {(names: string[]) => Content} */
export const chain = names => names.map((name, i) => [i > 0 && ' → ', foreign(name)]);

/** @type {(...content: Content[]) => Element} */
export const note = (...content) => el('p', {class: 'note'}, content);

/** @type {(text: Content) => Element} */
export const figure = text => el('td', {class: 'figure'}, text);

/** @type {(value: string, text: string) => Element} */
export const option = (value, text) => Object.assign(el('option', {}, visible(text)), {value});

/** @type {(node: Node) => string} */
const keyOf = node => node.dataset?.key ?? node.nodeName;

/** @type {(node: Node, model: Node) => void} */
function update(node, model) {
  if (node.isEqualNode(model)) return;
  if (node instanceof Text) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames())
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const {name, value} of model.attributes)
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patch(node, [...model.childNodes]);
}

/**
 * Changes only what differs, so that focus, selection and scroll survive a refresh.
 * Children are matched by data-key, or else by tag and order.
 * @type {(parent: Element, content: Content) => void}
 */
export function patch(parent, content) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const nodes = flatten(content).map(child => {
    const model = child instanceof Node ? child : new Text(child);
    const node = spare.get(keyOf(model))?.shift();
    if (node) update(node, model);
    return node ?? model;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // A node that is moved loses focus and selection, so the others move around it.
    const held = node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
    while (held && next !== node) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(name: string, head: Content, rows: Content) => Element} */
export const table = (name, head, rows) =>
  el('div', {class: 'scroller', tabindex: 0, role: 'region', 'aria-label': name},
    el('table', {}, el('thead', {}, head), el('tbody', {}, rows)));

/** @type {(page: number, total: number, view: string, params: Params) => Content} */
export function pageLinks(page, total, view, params) {
  const last = Math.ceil(total / PAGE_ROWS), end = Math.min(total, page * PAGE_ROWS);
  const link = (text, to) => el('a',
    {href: hash(view, {...params, page: to}), 'aria-disabled': to === page && 'true'}, text);
  return last > 1 && el('nav', {class: 'pages', 'aria-label': 'Pages'},
    link('First', 1), link('Previous', Math.max(1, page - 1)),
    `${number((page - 1) * PAGE_ROWS + 1)}–${number(end)} of ${number(total)}`,
    link('Next', Math.min(last, page + 1)), link('Last', last));
}

/**
 * The items of the page that the hash names, and links to the other pages.
 * @type {<T>(items: T[], view: string, params: Params) => [T[], Content]}
 */
export function paginate(items, view, params) {
  const last = Math.ceil(items.length / PAGE_ROWS);
  const page = Math.max(1, Math.min(last, parseInt(params.page) || 1));
  return [items.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS),
    pageLinks(page, items.length, view, params)];
}
