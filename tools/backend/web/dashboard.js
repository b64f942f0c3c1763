// SPDX-License-Identifier: GPL-2.0 OR MIT
// The choice of view. The API is in Documentation/openapi/backend.yaml.
import {$, hash, note, patch} from './common.js';
import * as costs from './costs.js';
import * as player from './player.js';
import * as relays from './relays.js';
import * as routes from './routes.js';
import {refresh, start} from './session.js';

// A view's source() names what it needs beside the fleet, and its draw() returns its content.
const VIEWS = {relays, costs, routes, player};

let fleet, answer = {};

/** @type {() => {name: string, params: import('./common.js').Params, source?: string}} */
function place() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)(.*)/);
  const name = Object.hasOwn(VIEWS, asked) ? asked : 'relays';
  const params = Object.fromEntries(new URLSearchParams(query));
  return {name, params, source: fleet && VIEWS[name].source?.(params, fleet)};
}

/** @type {() => void} */
function draw() {
  const {name, params, source} = place();
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · xrelay`;
  for (const view of Object.keys(VIEWS)) {
    $(`#${view}`).hidden = view !== name;
    $(`header [href="#${view}"]`).ariaCurrent = view === name ? 'page' : null;
  }
  if (!fleet || $('main').hidden) return;
  const {data, error} = answer.source === source ? answer : {};
  const content = VIEWS[name].draw(params, fleet, data);
  patch($('#warnings'), relays.warnings(fleet).map(text => note(text)));
  patch($(`#${name} .output`), source && !data ? note(error ?? 'Loading…') : content);
  for (const select of $(`#${name}`).querySelectorAll('select'))
    if (select !== document.activeElement) select.value = params[select.name] ?? '';
}

/** @type {(get: import('./session.js').Get) => Promise<void>} */
async function load(get) {
  relays.watchDrops(fleet = await get('api/v1/relays'));
  const {source} = place();
  try {
    answer = {source, data: source && await get(`api/v1/${source}`)};
  } catch (error) {
    if (![400, 404].includes(error.status)) throw error;
    answer = {source, error: `The backend says: ${error.message}.`};
  }
}

/** @type {() => void} */
function show() {
  draw();
  if (!fleet || place().source !== answer.source) refresh();
}

/** @type {() => void} */
function followHash() {
  const {name, params} = place();
  for (const field of $(`#${name}`).querySelectorAll('[name]'))
    field.value = params[field.name] ?? '';
  show();
}

// A label waits for Enter instead, since every part of it would be looked up.
for (const field of document.querySelectorAll('select, [name=filter]')) {
  field.addEventListener(field.options ? 'change' : 'input', () => {
    const {name, params} = place();
    history.replaceState(null, '', hash(name, {...params, page: '', [field.name]: field.value}));
    show();
  });
}
$('main').addEventListener('submit', event => {
  event.preventDefault();
  const {label} = event.target.elements;
  if (label) location.hash = hash('player', {label: label.value});
});
addEventListener('hashchange', followHash);
addEventListener('resize', draw);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);

start({server: 'backend', load, draw});
followHash();
