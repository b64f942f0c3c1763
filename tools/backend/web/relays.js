// SPDX-License-Identifier: GPL-2.0 OR MIT
// The fleet's summary, and the table of relays.
import {$, duration, el, figure, foreign, hash, holds, note, number, paginate, patch, sum, table}
  from './common.js';

/** @typedef {import('./common.js').Content} Content */
/** @typedef {import('./common.js').Params} Params */

const TOP_DROPS = 2, RISING_MS = 30000;
const STATUSES = new Map([['online', 'good'], ['shutting down', 'warn'], ['offline', 'bad']]);
const collator = new Intl.Collator([], {numeric: true});

/** By relay's name: its drops at the last look, and when each reason last rose. */
let watched = new Map(), watchedAt = 0;

/** @type {(relay: object, reason: string) => boolean} */
const isRising = (relay, reason) => watchedAt - watched.get(relay.name).roseAt[reason] < RISING_MS;

// Heading, value to sort by, and whether it is a figure. Figures sort highest first.
const COLUMNS = {
  name: ['Relay', relay => relay.name],
  status: ['Status', relay => -[...STATUSES.keys()].indexOf(relay.status)],
  version: ['Version', relay => relay.version],
  sessions: ['Sessions', relay => relay.sessions, true],
  packets: ['Packets/s', relay => relay.packets_per_second, true],
  in: ['In kbit/s', relay => relay.received_kbps, true],
  out: ['Out kbit/s', relay => relay.sent_kbps, true],
  drops: ['Dropped', relay => sum(Object.values(relay.drops)), true],
  rising: ['Drop reasons',
    relay => -Object.keys(relay.drops).filter(reason => isRising(relay, reason)).length],
};

/** @type {(fleet: object) => void} */
export function watchDrops(fleet) {
  const now = Date.now(), before = now - watchedAt < RISING_MS ? watched : new Map();
  watched = new Map(fleet.relays.map(({name, drops, silent_seconds}) => {
    const {drops: old, roseAt = {}} = before.get(name) ?? {};
    for (const reason in drops)
      if (old && drops[reason] > (old[reason] ?? 0)) roseAt[reason] = now;
    // A restarted backend knows no totals until it hears a relay, and their return is no rise.
    return [name, {drops: silent_seconds !== null && drops, roseAt}];
  }));
  watchedAt = now;
}

/** @type {(fleet: object) => string[]} */
export const warnings = ({ready, redis, relays}) => [
  !ready && 'The backend is not ready: it has just started, and may not know every link yet.',
  redis === 'lost' && 'Redis is lost: this backend shares nothing with the others.',
  !relays.length && 'There are no relays: add some to the file that RELAY_DATA_FILE names.',
  relays.length && !relays.some(relay => relay.dest && relay.status === 'online') &&
    'No dest relay is online, so no route can reach a game server.',
].filter(Boolean);

/** @type {(relay: object, params: Params) => Content} */
function dropReasons(relay, params) {
  const open = params.open === relay.name;
  const reasons = Object.entries(relay.drops)
    .map(([reason, count]) => ({reason, count, rising: isRising(relay, reason)}))
    .sort((a, b) => b.rising - a.rising || b.count - a.count);
  return [
    el('ul', {}, reasons.slice(0, open ? Infinity : TOP_DROPS).map(({reason, count, rising}) =>
      el('li', {'data-key': reason}, `${reason.toLowerCase().replaceAll('_', ' ')}: `,
        number(count), rising && el('b', {class: 'bad'}, ' ▲\u00a0rising')))),
    reasons.length > TOP_DROPS &&
      el('a', {href: hash('relays', {...params, open: open ? '' : relay.name})},
        open ? 'Show fewer' : `Show all ${reasons.length}`)];
}

/** @type {(seconds: number|null) => string} */
const silence = seconds => seconds === null ? 'never heard' : `silent for ${duration(seconds)}`;

/** @type {(relay: object, params: Params) => Element} */
const row = (relay, params) => el('tr', {'data-key': relay.name},
  el('th', {scope: 'row'},
    el('a', {href: hash('routes', {from: relay.name})}, foreign(relay.name)),
    el('small', {}, relay.address, relay.dest && ' · dest')),
  el('td', {class: 'status tight'},
    el('span', {class: STATUSES.get(relay.status)}, `● ${relay.status}`),
    (relay.status === 'offline' || relay.silent_seconds > 5) &&
      el('small', {}, silence(relay.silent_seconds))),
  el('td', {class: 'version'}, foreign(relay.version)),
  Object.values(COLUMNS).map(([, value, isFigure]) => isFigure && figure(number(value(relay)))),
  el('td', {class: 'drops'}, dropReasons(relay, params)));

/** @type {(relays: object[]) => Content} */
function summary(relays) {
  const tile = (name, value, tone) =>
    el('div', {class: 'note'},
      el('dt', {}, name), el('dd', {class: value > 0 && tone}, number(value)));
  return [
    [...STATUSES].map(([status, tone]) =>
      tile(status, relays.filter(relay => relay.status === status).length, tone)),
    tile('sessions on relays', sum(relays.map(relay => relay.sessions))),
    tile('packets/s received', sum(relays.map(relay => relay.packets_per_second)))];
}

/** @type {(params: Params, fleet: object) => Content} */
export function draw(params, {relays}) {
  patch($('#summary'), summary(relays));
  const sort = Object.hasOwn(COLUMNS, params.sort) ? params.sort : 'name';
  const [, value, isFigure = false] = COLUMNS[sort];
  const descending = isFigure !== Boolean(params.reverse);
  const found = relays
    .filter(relay => !params.filter || [relay.name, relay.address, relay.status, relay.version,
      Object.keys(relay.drops).join('\n').replaceAll('_', ' ')]
      .some(text => holds(text, params.filter)))
    .map(relay => [value(relay), relay])
    .sort(([a], [b]) =>
      (descending ? -1 : 1) * (typeof a === 'string' ? collator.compare(a, b) : a - b));
  if (!found.length) return relays.length > 0 && note('No relay matches the filter.');
  const [shown, pages] = paginate(found, 'relays', params);
  const head = Object.entries(COLUMNS).map(([key, [text, , right]]) => el('th',
    {class: right && 'figure',
      'aria-sort': key === sort && (descending ? 'descending' : 'ascending')},
    el('a', {href: hash('relays',
      {...params, page: '', sort: key, reverse: key === sort && !params.reverse && '1'})}, text)));
  return [pages, table('Relays', el('tr', {}, head), shown.map(([, relay]) => row(relay, params))),
    el('p', {class: 'muted'}, 'Drops are totals since a relay started. ' +
      `A reason is rising if this page saw it grow in the last ${RISING_MS / 1000} s.`)];
}
