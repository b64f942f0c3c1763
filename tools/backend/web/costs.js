// SPDX-License-Identifier: GPL-2.0 OR MIT
// The cost matrix as a heat map.
import {$, chain, el, hash, holds, note, patch, plural, visible} from './common.js';

/** @typedef {[row: number, column: number]} Cell */

const NO_LINK = 255, NO_LINK_COLOUR = [128, 128, 128];
// Blue to red, which stays apart from grey for the colour-blind too.
const RAMP = [[44, 103, 182], [145, 205, 233], [255, 240, 165], [250, 150, 80], [190, 20, 35]];
const MAX_SIDE = 900, MAX_CELL = 64, MAX_MARGIN = 160, FONT_PX = 12, GAP = 6;
const STEPS = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1]};
const canvas = $('#plot canvas'), context = canvas.getContext('2d');

// What is drawn. The chosen pair is kept by name, since a refresh may move its cell.
let names = [], costOf, margin, cell, chosen = [];

/** @type {() => string} */
export const source = () => 'costs';

/** @type {(share: number) => number[]} */
function colour(share) {
  const at = share * (RAMP.length - 1), stop = Math.min(Math.floor(at), RAMP.length - 2);
  return RAMP[stop].map((low, i) => low + (RAMP[stop + 1][i] - low) * (at - stop));
}

/** @type {(highest: number) => OffscreenCanvas} */
function pixels(highest) {
  const count = names.length, image = new ImageData(count, count);
  const words = new Uint32Array(image.data.buffer);
  const palette = new Uint32Array(new Uint8ClampedArray(Array.from({length: 256}, (_, cost) =>
    [...cost === NO_LINK ? NO_LINK_COLOUR : colour(cost / highest), 255]).flat()).buffer);
  for (let row = 0; row < count; row++)
    for (let column = 0; column < row; column++)
      words[row * count + column] = words[column * count + row] = palette[costOf(row, column)];
  const small = new OffscreenCanvas(count, count);
  small.getContext('2d').putImageData(image, 0, 0);
  return small;
}

/** @type {(name: string) => string} */
function shortened(name) {
  const letters = [...visible(name)];
  while (letters.length > 2 && context.measureText(letters.join('')).width > margin - GAP)
    letters.splice(-2, 2, '…');
  return letters.join('');
}

/** @type {(highest: number) => void} */
function paint(highest) {
  const count = names.length, room = Math.min($('#map').clientWidth, MAX_SIDE);
  const font = context.font = `${FONT_PX}px system-ui, sans-serif`;
  margin = count * FONT_PX > room ? 0 : Math.ceil(Math.min(MAX_MARGIN, room / 3,
    GAP + 1 + Math.max(...names.map(name => context.measureText(visible(name)).width))));
  if (count * FONT_PX > room - margin) margin = 0;
  cell = Math.min(MAX_CELL, (room - margin) / count);
  const side = margin + cell * count;
  canvas.width = canvas.height = Math.round(side * devicePixelRatio);
  canvas.style.width = canvas.style.height = `${side}px`;
  context.scale(devicePixelRatio, devicePixelRatio);
  // Without smoothing, cells smaller than a pixel would be left out.
  context.imageSmoothingEnabled = cell * devicePixelRatio < 1;
  context.drawImage(pixels(highest), margin, margin, side - margin, side - margin);
  if (!margin) return;
  Object.assign(context, {font, textBaseline: 'middle', fillStyle: getComputedStyle(canvas).color});
  const labels = names.map(shortened), middle = i => margin + (i + 0.5) * cell;
  context.textAlign = 'right';
  labels.forEach((label, i) => context.fillText(label, margin - GAP, middle(i)));
  context.textAlign = 'left';
  context.rotate(-Math.PI / 2);
  labels.forEach((label, i) => context.fillText(label, GAP - margin, middle(i)));
}

/** @type {() => Cell} */
const chosenCell = () => [names.indexOf(chosen[0]), names.indexOf(chosen[1])];

/** @type {(cell: Cell) => void} */
function choose([row, column]) {
  chosen = [names[row], names[column]];
  $('#cursor').hidden = chosen.includes(undefined);
  if ($('#cursor').hidden)
    return patch($('#readout'), 'Point or use the arrow keys. Click or Enter opens the routes.');
  const cost = row !== column && costOf(row, column);
  patch($('#readout'), [el('b', {}, cost === false ? 'same relay' :
    cost === NO_LINK ? 'no link' : `${cost} ms`), ' ', chain(chosen)]);
  Object.assign($('#cursor').style, {top: `${margin + row * cell}px`,
    left: `${margin + column * cell}px`, width: `${cell}px`, height: `${cell}px`});
}

/** @type {(event: MouseEvent) => void} */
function point(event) {
  const {top, left} = canvas.getBoundingClientRect();
  choose([event.clientY - top, event.clientX - left].map(at => Math.floor((at - margin) / cell)));
}

/** @type {() => void} */
function openRoutes() {
  const [from, to] = chosen;
  if (from && to && from !== to) location.hash = hash('routes', {from, to});
}

/** @type {(params: import('./common.js').Params, fleet: object, matrix?: object) => Node} */
export function draw({filter = ''}, fleet, matrix) {
  const words = filter.trim().split(/\s+/), all = matrix?.relays ?? [];
  const kept = [...all.keys()].filter(i => words.some(word => holds(all[i], word)));
  $('#map').hidden = kept.length < 2;
  if ($('#map').hidden)
    return note(`A map needs two relays, and ${filter ? 'the filter leaves' : 'the fleet has'} ` +
      `${kept.length}.`);
  const bytes = atob(matrix.costs);
  names = kept.map(i => all[i]);
  costOf = (row, column) => row < column ? costOf(column, row) :
    bytes.charCodeAt(kept[row] * (kept[row] - 1) / 2 + kept[column]);
  let highest = 1, links = 0;
  for (let row = 0; row < kept.length; row++) {
    for (let column = 0; column < row; column++) {
      const cost = costOf(row, column);
      if (cost === NO_LINK) continue;
      highest = Math.max(highest, cost);
      links++;
    }
  }
  // Rounded, so that the colours do not shift with every refresh.
  highest = Math.ceil(highest / 20) * 20;
  patch($('#highest'), `${highest} ms`);
  paint(highest);
  choose(chosenCell());
  return el('p', {}, `${plural(kept.length, 'relay')}, with ${plural(links, 'link')} among ` +
    `${plural(kept.length * (kept.length - 1) / 2, 'pair')}.`, !margin && ' Zoom in to see names.');
}

$('#ramp').style.background = `linear-gradient(to right, ${RAMP.map(rgb => `rgb(${rgb})`)})`;
$('#no-link').style.background = `rgb(${NO_LINK_COLOUR})`;
canvas.addEventListener('mousemove', point);
canvas.addEventListener('click', event => {
  point(event);
  openRoutes();
});
canvas.addEventListener('keydown', event => {
  if (event.key === 'Enter') openRoutes();
  const step = STEPS[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  choose(chosenCell().map((at, i) => Math.max(0, Math.min(names.length - 1, at + step[i]))));
  $('#cursor').scrollIntoView({block: 'nearest'});
});
