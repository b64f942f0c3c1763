// SPDX-License-Identifier: GPL-2.0 OR MIT
// The best routes between two relays.
import {$, chain, el, figure, foreign, note, option, patch, table} from './common.js';

/** @typedef {import('./common.js').Content} Content */
/** @typedef {import('./common.js').Params} Params */

/** @type {(params: Params, fleet: object) => Content} What keeps the pair from being looked up. */
function obstacle({from, to}, {relays}) {
  const unknown = [from, to].find(name => name && !relays.some(relay => relay.name === name));
  if (unknown) return ['The fleet has no relay named ', foreign(unknown), '.'];
  return (!from || !to || from === to) && 'Choose two different relays.';
}

/** @type {(params: Params, fleet: object) => string|undefined} */
export const source = ({from, to}, fleet) =>
  obstacle({from, to}, fleet) ? undefined : `routes?${new URLSearchParams({from, to})}`;

/** @type {(route: object) => Content} */
function saving({relays, saves_ms}) {
  if (relays.length === 2) return 'direct link';
  if (saves_ms === null) return '–';
  return el('b', {class: saves_ms > 0 && 'good'}, `${saves_ms} ms`);
}

/** @type {(answer: object) => string} */
function verdict({optimized, routes: [best]}) {
  if (!optimized) return 'This pair is not optimised, since neither is a dest relay.';
  if (!best) return 'No route joins these relays.';
  if (best.saves_ms === null) return `The best route takes ${best.cost_ms} ms.`;
  return best.saves_ms > 0 ? `The best route saves ${best.saves_ms} ms.` : 'No route is faster.';
}

/** @type {(params: Params, fleet: object, answer?: object) => Content} */
export function draw(params, fleet, answer) {
  for (const select of $('#routes').querySelectorAll('select'))
    patch(select, [option('', 'Choose a relay'),
      fleet.relays.map(({name, dest}) => option(name, dest ? `${name} (dest)` : name))]);
  if (!answer) return note(obstacle(params, fleet));
  const {direct_ms, routes} = answer;
  return [
    note(direct_ms === null ? 'There is no direct link. ' :
      `The direct link takes ${direct_ms} ms. `, verdict(answer)),
    routes.length > 0 && table('Routes',
      el('tr', {}, el('th', {}, 'Route'),
        ['Round trip', 'Saves', 'Price'].map(text => el('th', {class: 'figure'}, text))),
      routes.map(route => el('tr', {'data-key': route.relays.join('\n')},
        el('td', {}, chain(route.relays)), figure(`${route.cost_ms} ms`), figure(saving(route)),
        figure(route.price))))];
}
