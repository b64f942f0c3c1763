// SPDX-License-Identifier: GPL-2.0 OR MIT
// The admin's page: the rooms and their members, and what can be done to them.
import {$, duration, el, foreign, hash, note, number, pageLinks, patch, plural, sum, table}
  from './common.js';
import {ask, refresh, start} from './session.js';

/** @typedef {import('./common.js').Content} Content */
/** @typedef {{packets: number, bytes: number}} Traffic */
/**
 * @typedef {Traffic & {id: number, role: string, address: ?string, port: ?number,
 *   silent_seconds: ?number, key: string, rate?: Traffic, revealed?: boolean}} Member
 * @typedef {Traffic & {name: string, protocol: string, port: ?number, age_seconds: number,
 *   idle_seconds: number, members: Member[]}} Room
 */

const TYPING_MS = 250, SHORTEST_SAMPLE_MS = 1000, LONGEST_SAMPLE_MS = 30000, NAME_SIZE = 16;
const PROTOCOLS = {edgegap: 'Edgegap', promul: 'Promul'};
const TRAFFIC = ['Packets/s', 'kbit/s', 'Packets', 'Data'];
const ROOM_FIGURES = ['Members', 'Age', 'Silent for', ...TRAFFIC];
const MEMBER_FIGURES = ['Silent for', ...TRAFFIC];

/** @type {{rooms: Room[], total: number, page: number, search: string}|undefined} */
let listing;
/** By room's name and member's id: what is remembered from one poll to the next. */
let known = new Map(), serial = 0, typing;
const opened = new Set();

/** @type {() => {search: string, page: number}} */
function place() {
  const params = new URLSearchParams(location.hash.replace(/^[^?]*/, ''));
  return {search: params.get('search')?.trim() ?? '',
    page: Math.max(1, Math.min(1e6, parseInt(params.get('page')) || 1))};
}

/** @type {(rooms: Room[]) => void} */
function remember(rooms) {
  const now = performance.now(), before = known;
  known = new Map();
  for (const room of rooms) {
    for (const member of room.members) {
      const {id, packets, bytes} = member, name = `${room.name} ${id}`;
      // An id may be a token, so the markup has another key.
      let {key = String(++serial), revealed, rate, sample} = before.get(name) ?? {};
      const elapsed = sample && packets >= sample.packets ? now - sample.at : Infinity;
      if (elapsed >= SHORTEST_SAMPLE_MS) {
        rate = elapsed > LONGEST_SAMPLE_MS ? undefined : {
          packets: (packets - sample.packets) * 1000 / elapsed,
          bytes: (bytes - sample.bytes) * 1000 / elapsed};
        sample = {packets, bytes, at: now};
      }
      known.set(name, Object.assign(member, {key, revealed, rate, sample}));
    }
  }
}

/** @type {(get: import('./session.js').Get) => Promise<void>} */
async function load(get) {
  const {search, page} = place();
  // The daemon cannot take a long search or a zero byte. No name holds this stand-in either.
  const sent = search.slice(0, NAME_SIZE).replaceAll('\0', '?');
  const list = page => get(`api/v1/rooms?${new URLSearchParams({search: sent, page})}`);
  await get('sign-in');
  let found = await list(page);
  if (page > found.pages) found = await list(found.pages);
  remember(found.rooms);
  listing = {...found, search};
}

/** @type {(bytes: number) => string} */
function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(bytes / 1000 ** power)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/**
 * Rates are summed by member, since a room's totals fall when one leaves.
 * @type {(totals: Traffic, members: Member[]) => string[]}
 */
function traffic({packets, bytes}, members) {
  const rates = members.map(member => member.rate).filter(Boolean);
  const show = of => rates.length || !members.length ? number(sum(rates.map(of))) : '–';
  return [show(rate => rate.packets), show(rate => rate.bytes * 8 / 1000), number(packets),
    size(bytes)];
}

/** @type {(member: Member) => string} */
function endpoint({address, port}) {
  if (!port) return address ?? 'any address';
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

/** @type {(action: string, attributes: object, text: Content) => Element} */
const button = (action, attributes, text) => el('button', {'data-do': action, ...attributes}, text);

/** @type {(texts: string[], figures: string[]) => Element} */
const head = (texts, figures) => el('tr', {}, texts.map(text => el('th', {}, text)),
  figures.map(text => el('th', {class: 'figure'}, text)), el('td'));

/** @type {(labels: string[], values: Content[]) => Element[]} */
const figures = (labels, values) =>
  values.map((value, i) => el('td', {class: 'figure', 'data-label': labels[i]}, value));

/** @type {(room: Room) => string} */
const idLabel = room => room.protocol === 'edgegap' ? 'User token' : 'Id';

/** @type {(room: Room, member: Member) => Element} */
const memberRow = (room, member) => el('tr', {'data-key': member.key},
  el('th', {scope: 'row'}, el('code', {}, endpoint(member))),
  el('td', {'data-label': 'Role'}, member.role),
  el('td', {class: 'wide', 'data-label': idLabel(room)},
    room.protocol !== 'edgegap' ? member.id : [
      button('reveal', {class: 'plain'}, member.revealed ? 'Hide' : 'Show'), ' ',
      member.revealed && el('code', {}, member.id)]),
  figures(MEMBER_FIGURES, [
    member.silent_seconds === null ? 'never heard' : duration(member.silent_seconds),
    ...traffic(member, [member])]),
  el('td', {class: 'tight'},
    button('kick', {class: 'danger', 'aria-label': `Kick ${endpoint(member)}`}, 'Kick')));

/** @type {(room: Room) => Content} */
function roomRows(room) {
  const {name, members} = room, open = opened.has(name);
  const heard = members.filter(member => member.role !== 'invited').length;
  return [
    el('tr', {'data-key': name, 'data-room': name, class: 'room'},
      el('th', {scope: 'row'},
        button('toggle', {class: 'plain', 'aria-expanded': String(open)}, el('code', {}, name))),
      el('td', {'data-label': 'Protocol'}, PROTOCOLS[room.protocol],
        room.port && el('small', {}, `port ${room.port}`)),
      figures(ROOM_FIGURES, [
        [heard, heard < members.length && el('small', {}, `+${members.length - heard} invited`)],
        duration(room.age_seconds), duration(room.idle_seconds), ...traffic(room, members)]),
      el('td', {class: 'tight'},
        button('close', {class: 'danger', 'aria-label': `Close room ${name}`}, 'Close room'))),
    open && el('tr', {'data-key': `${name} members`, 'data-room': name, class: 'members'},
      el('td', {colspan: ROOM_FIGURES.length + 3}, !members.length ? 'Nobody is in this room.' :
        table(`Members of ${name}`, head(['Address', 'Role', idLabel(room)], MEMBER_FIGURES),
          members.map(member => memberRow(room, member)))))];
}

/** @type {() => void} */
function draw() {
  if (!listing) return patch($('#list'), note('Loading…'));
  const {rooms, total, page, search} = listing;
  const matching = search && [' with “', foreign(search), '” in the name'];
  patch($('#list'), !total ? note('There are no rooms', matching, '.') : [
    el('p', {}, plural(total, 'room'), matching, ', oldest first. Choose one to see its members.'),
    pageLinks(page, total, 'rooms', {search}),
    table('Rooms', head(['Room', 'Protocol'], ROOM_FIGURES), rooms.map(roomRows)),
    el('p', {class: 'muted'}, 'Traffic is what the present members have sent to the relay. ' +
      'A rate shows – until it is measured. An invited member has not been heard yet.')]);
}

/**
 * Asks first. A refusal stays in the dialog, so that what was typed can be mended.
 * @type {(verb: string, question: string, details: Content, act: () => Promise<Content>,
 *   focusAfter: () => HTMLElement|null) => void}
 */
function offer(verb, question, details, act, focusAfter) {
  const dialog = $('dialog'), confirm = $('#confirm');
  $('#details').replaceChildren(el('div', {}, details));
  patch($('#question'), question);
  patch($('#fault'), []);
  patch(confirm, verb);
  confirm.className = verb === 'Create' ? '' : 'danger';
  confirm.ariaDisabled = null;
  const submit = $('dialog form').onsubmit = async event => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = 'true';
    let outcome, fault;
    try {
      outcome = await act();
    } catch (error) {
      fault = error.status ? `The daemon says: ${error.message}.` :
        'The daemon did not answer. Check the list before you try again.';
    }
    // Meanwhile the dialog may have been left, or opened for something else.
    const mine = dialog.open && $('dialog form').onsubmit === submit;
    if (mine) confirm.ariaDisabled = null;
    if (mine && fault) patch($('#fault'), fault);
    else patch($('#outcome'), el('div', {class: fault ? 'note bad' : 'note'}, fault ?? outcome));
    if (mine && !fault) {
      dialog.close();
      (focusAfter() ?? $('#list')).focus({preventScroll: true});
    }
    refresh();
  };
  dialog.showModal();
}

/** @type {(name: string, facts: [string, string|number][]) => Content} */
const created = (name, facts) => [
  el('h2', {}, 'The room is ready'),
  el('dl', {}, facts.map(([term, value]) =>
    [el('dt', {}, term), el('dd', {}, el('code', {}, value))])),
  el('a', {href: hash('rooms', {search: name})}, 'Find it in the list'),
  button('dismiss', {}, 'Dismiss')];

/** @type {() => Promise<Content>} */
async function createPromul() {
  const {joinCode, relayAddress, relayPort} = await ask('session/create', 'PUT');
  return created(joinCode,
    [['Join code', joinCode], ['Address', relayAddress], ['Port', relayPort]]);
}

/** @type {() => Promise<Content>} */
async function createEdgegap() {
  const users = $('#users').value.split(/[\s,]+/).filter(Boolean).map(ip => ({ip}));
  const {session_id, authorization_token, session_users, relay: {host, ports}} =
    await ask('v1/relays/sessions', 'POST', {users});
  return created(session_id, [
    ['Session id', session_id], ['Session token', authorization_token], ['Address', host],
    ['Server port (host)', ports.server.port], ['Client port (players)', ports.client.port],
    ...session_users.map(user => [`User token for ${user.ip_address}`, user.authorization_token])]);
}

/** @type {Record<string, (room: Room, member: Member) => void>} */
const ACTIONS = {
  toggle: room => opened.delete(room.name) || opened.add(room.name),
  reveal: (room, member) => member.revealed = !member.revealed,
  dismiss() {
    patch($('#outcome'), []);
    $('#search').focus();
  },
  kick: (room, member) => offer('Kick', `Kick ${endpoint(member)}?`,
    [`This ${member.role === 'invited' ? 'invited member' : member.role} leaves ${room.name}`,
      room.protocol === 'edgegap' ? ', and its token stops working.' :
        ', but can come back with the join code while the room is open.',
      member.role === 'host' && ' The players lose their host.'],
    async () => {
      await ask('api/v1/kick', 'POST', {room: room.name, member: member.id});
      return `Kicked ${endpoint(member)} from ${room.name}.`;
    }, () => $(`[data-room="${CSS.escape(room.name)}"] button`)),
  close: ({name, members}) => offer('Close room', `Close ${name}?`,
    [members.length > 0 && `This cuts off ${plural(members.length, 'member')}. `,
      'The room cannot be opened again.'],
    async () => {
      await ask(`api/v1/rooms/${encodeURIComponent(name)}`, 'DELETE');
      return `Closed ${name}.`;
    }, () => null),
};

/** @type {() => void} */
function followHash() {
  $('#search').value = place().search;
  refresh();
}

$('main').addEventListener('click', ({target}) => {
  const {do: action} = target.closest('[data-do]')?.dataset ?? {};
  if (!action) return;
  const name = target.closest('[data-room]')?.dataset.room;
  const room = listing?.rooms.find(room => room.name === name);
  ACTIONS[action](room, room?.members.find(({key}) => key === target.closest('tr').dataset.key));
  draw();
});
$('#new-promul').addEventListener('click', () => offer('Create', 'New Promul room',
  'Anyone with its join code can enter.', createPromul, () => $('#outcome a')));
$('#new-edgegap').addEventListener('click', () => offer('Create', 'New Edgegap room',
  el('label', {}, "Each user's public IP address, one a line, the host's first",
    el('textarea', {id: 'users', required: true, spellcheck: 'false', autocapitalize: 'off'})),
  createEdgegap, () => $('#outcome a')));
$('#cancel').addEventListener('click', () => $('dialog').close());
$('#search').addEventListener('input', () => {
  // Each list makes the daemon read every room, and browsers ration changes to the history.
  clearTimeout(typing);
  typing = setTimeout(() => {
    history.replaceState(null, '', hash('rooms', {search: $('#search').value}));
    refresh();
  }, TYPING_MS);
});
addEventListener('hashchange', followHash);

start({server: 'daemon', load, draw});
draw();
followHash();
