// SPDX-License-Identifier: GPL-2.0 OR MIT
// Signing in, polling, and the choice of view. The API is in Documentation/openapi/backend.yaml.
import {$, clock, el, hash, note, patch} from './common.js';
import * as costs from './costs.js';
import * as player from './player.js';
import * as relays from './relays.js';
import * as routes from './routes.js';

const REFRESH_MS = 2000, PATIENCE_MS = 8000;
const SECRET_KEY = 'xrelay-secret';
// A view's source() names what it needs beside the fleet, and its draw() returns its content.
const VIEWS = {relays, costs, routes, player};

let fleet, answer = {}, updatedAt, timer, latestRound = 0;

/** @type {() => {name: string, params: import('./common.js').Params, source?: string}} */
function place() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)(.*)/);
  const name = Object.hasOwn(VIEWS, asked) ? asked : 'relays';
  const params = Object.fromEntries(new URLSearchParams(query));
  return {name, params, source: fleet && VIEWS[name].source?.(params, fleet)};
}

/** @type {(path: string) => Promise<object>} */
async function get(path) {
  // A header holds bytes, and the backend compares them with UTF-8.
  const secret = String.fromCharCode(...new TextEncoder().encode(sessionStorage[SECRET_KEY]));
  const response = await fetch(`api/v1/${path}`,
    {headers: {Authorization: `Bearer ${secret}`}, signal: AbortSignal.timeout(PATIENCE_MS)});
  if (response.ok) return response.json();
  const {error = `HTTP ${response.status}`} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), {status: response.status});
}

/** @type {(signedIn: boolean) => void} */
function admit(signedIn) {
  for (const element of document.querySelectorAll('.private')) element.hidden = !signedIn;
  $('#sign-in').hidden = signedIn;
  if (!signedIn) $('#secret').focus();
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
  patch($('#warnings'), relays.warnings(fleet).map(text => el('p', {}, text)));
  patch($(`#${name} .output`), source && !data ? note(error ?? 'Loading…') : content);
  for (const select of $(`#${name}`).querySelectorAll('select'))
    if (select !== document.activeElement) select.value = params[select.name] ?? '';
}

/** @type {(failure?: Error) => void} */
function showContact(failure) {
  document.body.classList.toggle('stale', Boolean(failure));
  patch($('#updated'), updatedAt && `Updated ${clock(updatedAt)}`);
  patch($('#unreachable'), failure && [
    failure.status ? `The backend fails: ${failure.message}.` : 'The backend is unreachable.',
    fleet && ` What you see is stale, from ${clock(updatedAt)}.`, ' Trying again.']);
}

/** @type {() => Promise<void>} */
async function refresh() {
  const round = ++latestRound;
  clearTimeout(timer);
  if (document.hidden || !sessionStorage[SECRET_KEY]) return;
  let failure, source;
  try {
    const fresh = await get('relays');
    if (round !== latestRound) return;
    relays.watchDrops(fleet = fresh);
    ({source} = place());
    const data = source && await get(source);
    if (round !== latestRound) return;
    answer = {source, data};
  } catch (error) {
    if (round !== latestRound) return;
    if (source && [400, 404].includes(error.status))
      answer = {source, error: `The backend says: ${error.message}.`};
    else
      failure = error;
  }
  if ([401, 403].includes(failure?.status)) {
    sessionStorage.removeItem(SECRET_KEY);
    patch($('#refusal'), `The backend refused the secret: ${failure.message}`);
    showContact();
    admit(false);
    return;
  }
  if (!failure) updatedAt = Date.now();
  timer = setTimeout(refresh, REFRESH_MS);
  showContact(failure);
  admit(true);
  draw();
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
$('#sign-in').addEventListener('submit', event => {
  event.preventDefault();
  sessionStorage[SECRET_KEY] = $('#secret').value;
  event.target.reset();
  patch($('#refusal'), []);
  refresh();
});
$('#sign-out').addEventListener('click', () => {
  sessionStorage.removeItem(SECRET_KEY);
  // It leaves none of the fleet's data in the page.
  location.reload();
});
addEventListener('hashchange', followHash);
addEventListener('resize', draw);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);
document.addEventListener('visibilitychange', refresh);

admit(Boolean(sessionStorage[SECRET_KEY]));
followHash();
