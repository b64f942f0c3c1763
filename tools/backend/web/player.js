// SPDX-License-Identifier: GPL-2.0 OR MIT
// One player's match, slice by slice.
import {$, chain, clock, el, figure, foreign, note, number, option, paginate, patch, plural, table}
  from './common.js';

/** @typedef {import('./common.js').Content} Content */
/** @typedef {import('./common.js').Params} Params */

// As in Documentation/openapi/backend.yaml; a selftest compares them.
export const REASONS = {
  measuring: 'The client has measured no relay yet',
  steady: 'The route is still good',
  direct_is_good: 'No route is worth leaving the direct path',
  faster: 'The route is at least 10 ms faster than direct',
  direct_loses: 'The direct path loses packets, or is dead',
  relays_only: 'The session insists on relays',
  better_route: 'Another route is over 10 ms better',
  direct_is_faster: 'The direct path has proved faster',
  route_failed: "The client's route stopped working",
  route_loses: 'The route loses over 5% more than direct',
  relay_draining: 'A relay of the route is shutting down',
  relay_offline: 'A relay of the route is offline, or removed',
  link_lost: 'A link of the route is no longer usable',
  new_address: "The client's address has changed",
  no_alternative: 'The route should be left, but nothing is better',
  no_server_report: 'The server has not reported for a minute',
  no_route: 'No route joins the relays that the two ends reach',
};
const PATHS = ['direct', 'relayed'];
const HEIGHT = 240, TOP = 20, BOTTOM = HEIGHT - 24, LEFT = 64, RIGHT_MARGIN = 8;
const day = new Intl.DateTimeFormat([], {month: 'short', day: 'numeric'}).format;

/** @type {(params: Params) => string|undefined} */
export const source = ({label}) => label ? `history?${new URLSearchParams({label})}` : undefined;

/**
 * Slices by session, each marked if it switched. A label's sessions may overlap in time.
 * @type {(slices: object[]) => Map<string, object[]>}
 */
function bySession(slices) {
  const sessions = Map.groupBy(slices, slice => slice.session_id);
  for (const own of sessions.values()) {
    own.forEach((slice, i) => {
      slice.switched = slice.update === 'route' ||
        slice.update === 'direct' && own[i - 1]?.route.length > 0;
    });
  }
  return sessions;
}

/** @type {(slices: object[]) => Content} */
function chart(slices) {
  const width = $('#player').clientWidth, right = width - RIGHT_MARGIN;
  const start = slices[0].time_ms, span = slices.at(-1).time_ms - start;
  const highest = 20 * Math.ceil(
    Math.max(1, ...slices.flatMap(slice => PATHS.map(path => slice[path]?.rtt_ms ?? 0))) / 20);
  const x = time => (LEFT + (span ? (time - start) / span : 0.5) * (right - LEFT)).toFixed(1);
  const y = rtt => (BOTTOM - rtt / highest * (BOTTOM - TOP)).toFixed(1);
  const spot = (slice, path) => `${x(slice.time_ms)} ${y(slice[path].rtt_ms)}`;
  const trace = step => [...bySession(slices).values()].flatMap(own => own.map(step)).join('');
  const line = path => trace((slice, i, own) =>
    slice[path] && `${own[i - 1]?.[path] ? 'L' : 'M'}${spot(slice, path)}`);
  // A measurement without a neighbour makes no line.
  const dots = path => trace((slice, i, own) =>
    slice[path] && !own[i - 1]?.[path] && !own[i + 1]?.[path] ? `M${spot(slice, path)}h0` : '');
  const switches = slices.filter(slice => slice.switched).map(slice => x(slice.time_ms));
  const stamp = time => day(start) === day(start + span) ? clock(time) :
    `${day(time)} ${clock(time)}`;
  return [
    el('p', {class: 'key'}, el('span', {class: 'direct'}, '╍╍ direct round trip'),
      el('span', {class: 'relayed'}, '━━ relayed round trip'), el('span', {}, '▼ switch')),
    el('svg', {width, height: HEIGHT, role: 'img', 'aria-label': 'Round trips, as in the table'},
      [0, 1, 2, 3, 4].map(step => step * highest / 4).map(rtt => [
        el('path', {class: 'grid', d: `M${LEFT} ${y(rtt)}H${right}`}),
        el('text', {x: LEFT - 8, y: y(rtt), dy: 4, 'text-anchor': 'end'}, `${rtt} ms`)]),
      ['start', width > 600 && 'middle', 'end'].map((anchor, i) => anchor && el('text',
        {x: LEFT + i / 2 * (right - LEFT), y: HEIGHT - 4, 'text-anchor': anchor},
        stamp(start + i / 2 * span))),
      el('path', {class: 'grid', d: switches.map(at => `M${at} ${TOP - 8}V${BOTTOM}`).join('')}),
      el('path', {class: 'switch', d: switches.map(at => `M${at} ${TOP - 6}l-5 -9h10z`).join('')}),
      PATHS.map(path => [el('path', {class: `line ${path}`, d: line(path)}),
        el('path', {class: `dots ${path}`, d: dots(path)})]))];
}

/** @type {(slice: object) => Element} */
const row = slice => el('tr',
  {'data-key': `${slice.session_id} ${slice.time_ms}`, class: slice.switched && 'switched'},
  el('td', {class: 'tight'}, clock(slice.time_ms), el('small', {}, day(slice.time_ms))),
  el('td', {}, el('code', {}, slice.session_id)),
  PATHS.map(path => [['rtt_ms', ' ms'], ['jitter_ms', ' ms'], ['loss_percent', '%']].map(
    ([field, unit]) => figure(slice[path] ? slice[path][field].toFixed(1) + unit : '–'))),
  el('td', {class: 'route'}, slice.route.length ? chain(slice.route) : 'direct',
    slice.foreseen_ms !== null && el('small', {}, `${number(slice.foreseen_ms)} ms foreseen`)),
  el('td', {class: 'why'}, slice.switched && el('b', {}, 'Switched. '),
    REASONS[slice.reason] ?? slice.reason));

/** @type {() => Content} */
const head = () => [
  el('tr', {}, el('td', {colspan: 2}),
    ['Direct, measured before', 'Relayed, measured before'].map(text =>
      el('th', {colspan: 3, class: 'group'}, text)),
    el('th', {colspan: 2, class: 'group'}, 'Then decided')),
  el('tr', {}, el('th', {}, 'Time'), el('th', {}, 'Session'),
    PATHS.map(() => ['Round trip', 'Jitter', 'Loss'].map(text =>
      el('th', {class: 'figure'}, text))),
    el('th', {}, 'Route from then on'), el('th', {}, 'Why'))];

/** @type {(params: Params, fleet: object, history?: object) => Content} */
export function draw(params, fleet, history) {
  const sessions = bySession(history?.slices ?? []);
  patch($('[name=session]'), [option('', 'All sessions'), [...sessions].map(([id, [first]]) =>
    option(id, `${id}, ${day(first.time_ms)} ${clock(first.time_ms)}`))]);
  if (!history) return note("Enter the label that the matchmaker gave the player's session.");
  const slices = params.session ? sessions.get(params.session) : history.slices;
  if (!slices?.length)
    return note('There are no slices for ', foreign(params.label),
      `. The ${params.session ? 'session' : 'label'} is unknown, or its slices are too old.`);
  const switches = slices.filter(slice => slice.switched);
  const [shown, pages] = paginate(params.rows ? switches : slices, 'player', params);
  return [
    el('h2', {}, foreign(params.label), el('small', {},
      `${plural(slices.length, 'slice')}, ${plural(switches.length, 'switch', 'switches')}`)),
    chart(slices),
    el('p', {class: 'muted'}, 'Each row gives what the client had measured, then what the ' +
      "backend decided. A new route's figures come in the session's next slice. " +
      'A dash is a path that was dead or unused.'),
    pages, table('Slices', head(), shown.map(row))];
}
