// SPDX-License-Identifier: GPL-2.0 OR MIT
// Signing in, polling, and marking what is stale. What has the class "private" needs a sign-in.
import {$, clock, el, patch} from './common.js';

/** @typedef {(path: string) => Promise<object>} Get */
/**
 * @typedef {object} Page
 * @property {string} server What messages call the daemon.
 * @property {(get: Get) => Promise<void>} load Its get() throws once a later load has begun.
 * @property {() => void} draw
 */

const REFRESH_MS = 2000, LONGEST_PAUSE_MS = 16000, PATIENCE_MS = 8000;
const SECRET_KEY = 'xrelay-secret';

/** @type {Page} */
let page;
let updatedAt, timer, latestRound = 0, pause = REFRESH_MS;

/**
 * The Error of a refusal has the server's words, and a status.
 * @type {(path: string, method?: string, body?: object) => Promise<object|undefined>}
 */
export async function ask(path, method = 'GET', body = undefined) {
  // A header holds bytes, and the daemon compares them with UTF-8.
  const secret = String.fromCharCode(...new TextEncoder().encode(sessionStorage[SECRET_KEY]));
  const response = await fetch(path, {
    method, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS),
    headers: {Authorization: `Bearer ${secret}`, ...body && {'Content-Type': 'application/json'}}});
  if (response.ok) return response.status === 204 ? undefined : response.json();
  // Our format, Edgegap's and Promul's.
  const {error, message, title} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? message ?? title ?? `HTTP ${response.status}`),
    {status: response.status});
}

/** @type {(signedIn: boolean) => void} */
function admit(signedIn) {
  for (const element of document.querySelectorAll('.private')) element.hidden = !signedIn;
  $('#sign-in').hidden = signedIn;
  if (signedIn) return;
  // It would keep the keyboard from the form.
  $('dialog[open]')?.close();
  $('#secret').focus();
}

/** @type {(failure?: Error) => void} */
function showContact(failure) {
  document.body.classList.toggle('stale', Boolean(failure));
  patch($('#updated'), updatedAt && `Updated ${clock(updatedAt)}`);
  patch($('#unreachable'), failure && [
    `The ${page.server} `, failure.status ? `fails: ${failure.message}.` : 'is unreachable.',
    updatedAt && ` What you see is stale, from ${clock(updatedAt)}.`, ' Trying again.']);
}

/** @type {() => Promise<void>} */
export async function refresh() {
  const round = ++latestRound;
  clearTimeout(timer);
  if (document.hidden || !sessionStorage[SECRET_KEY]) return;
  const failure = await page.load(path => ask(path).finally(() => {
    if (round !== latestRound) throw new Error('overtaken');
  })).catch(error => error);
  if (round !== latestRound) return;
  if ([401, 403].includes(failure?.status)) {
    sessionStorage.removeItem(SECRET_KEY);
    patch($('#refusal'), `The ${page.server} refused the secret: ${failure.message}`);
    showContact();
    admit(false);
    return;
  }
  const limited = failure?.status === 429;
  if (!failure) updatedAt = Date.now();
  pause = limited ? Math.min(2 * pause, LONGEST_PAUSE_MS) : REFRESH_MS;
  timer = setTimeout(refresh, pause);
  // A rate limit is no news, until it has lasted so long that the figures mislead.
  if (!limited || pause === LONGEST_PAUSE_MS) showContact(failure);
  admit(true);
  page.draw();
}

/** @type {(given: Page) => void} Polling begins with the first refresh(). */
export function start(given) {
  page = given;
  $('header').append(el('span', {id: 'updated', class: 'private muted'}),
    el('button', {id: 'sign-out', class: 'private'}, 'Sign out'));
  $('header').after(el('p', {id: 'unreachable', role: 'alert'}),
    el('form', {id: 'sign-in'},
      el('h2', {}, 'Sign in'),
      el('label', {}, 'Admin secret', el('input',
        {id: 'secret', type: 'password', autocomplete: 'current-password', required: true})),
      el('button', {}, 'Sign in'),
      el('p', {id: 'refusal', class: 'bad', role: 'alert'}),
      el('p', {class: 'muted'},
        `This is the ${page.server}'s XRELAY_ADMIN_SECRET. Only this tab keeps it.`)));
  $('#sign-in').addEventListener('submit', event => {
    event.preventDefault();
    sessionStorage[SECRET_KEY] = $('#secret').value;
    event.target.reset();
    patch($('#refusal'), []);
    refresh();
  });
  $('#sign-out').addEventListener('click', () => {
    sessionStorage.removeItem(SECRET_KEY);
    // It leaves none of the daemon's data in the page.
    location.reload();
  });
  document.addEventListener('visibilitychange', refresh);
  admit(Boolean(sessionStorage[SECRET_KEY]));
}
