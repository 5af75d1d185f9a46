// Which part of the trace the timeline shows, and where things are on its canvas.

/** @type {HTMLCanvasElement} */
const canvas = byId('timeline');
/** @type {HTMLElement} */
const viewport = byId('viewport');

// Sizes in pixels: the strip that says CPU or GPU, the time axis, a lane's name, and a line of scopes.
const GUTTER = 34;
const AXIS = 22;
const CAPTION = 19;
const LEVEL = 21;
const SHORTEST_VIEW = 20;

const margin = Math.max((extent.end - extent.start) * 0.005, 10);
const whole = { start: extent.start - margin, end: extent.end + margin };
const view = { ...whole };
let plotWidth = 1;

/**
 * Queues come first, so that no number of threads pushes them out of view. Then comes the main thread.
 * @type {(a: Lane, b: Lane) => number}
 */
function compareLanes(a, b) {
  const [one, other] = [a, b].map(lane => lanes[lane.first].name);
  const mainFirst = Number(other === 'main') - Number(one === 'main');
  return b.side - a.side || mainFirst || compareNames(one, other) || a.first - b.first;
}

const stacked = lanes.filter(lane => lane.levels.length).sort(compareLanes);
let totalHeight = AXIS;
for (const lane of stacked) {
  lane.top = totalHeight;
  lane.levelsTop = lane.top + CAPTION;
  lane.bottom = lane.levelsTop + lane.levels.length * LEVEL + 3;
  totalHeight = lane.bottom;
}

/** @type {(time: number) => number} */
const xOf = time => GUTTER + (time - view.start) / (view.end - view.start) * plotWidth;
/** @type {(x: number) => number} */
const timeAt = x => view.start + (x - GUTTER) / plotWidth * (view.end - view.start);

/** @type {(start: number, length: number) => void} */
function setView(start, length) {
  const full = whole.end - whole.start;
  length = clamp(length, SHORTEST_VIEW, full);
  // The margins shrink with the view, so that zooming in at either end never shows only margin.
  const inset = margin * (1 - length / full);
  view.start = clamp(start, whole.start + inset, whole.end - inset - length);
  view.end = view.start + length;
  hideTooltip();
  redraw();
}

/** @type {(factor: number, around?: number) => void} */
function zoom(factor, around = zoomCenter()) {
  const length = view.end - view.start;
  factor = Math.max(factor, SHORTEST_VIEW / length);
  setView(around - (around - view.start) * factor, length * factor);
}

/**
 * The picked scope if it is in view, so that zooming by key does not lose it.
 * @type {() => number}
 */
function zoomCenter() {
  const middle = picked && (startOf(picked.scope, picked.side) + endOf(picked.scope, picked.side)) / 2;
  return picked && middle > view.start && middle < view.end ? middle : (view.start + view.end) / 2;
}

/** @type {(pixels: number) => void} */
const pan = pixels => setView(timeAt(GUTTER + pixels), view.end - view.start);

/** @type {(span: Span) => void} */
function fitSpan({ start, end }) {
  const length = Math.max(end - start, SHORTEST_VIEW);
  setView(start - length * 0.1, length * 1.2);
}

/**
 * Zooms to a scope.
 * @type {(place: Place) => void}
 */
function fit(place) {
  const { scope, side } = place;
  if (!has(scope, side)) return;
  if (!isMarker(scope)) fitSpan({ start: startOf(scope, side), end: endOf(scope, side) });
  bringIntoView(place);
}

/**
 * Moves to a scope, and keeps the zoom.
 * @type {(place: Place) => void}
 */
function bringIntoView(place) {
  const { scope, side } = place;
  if (!has(scope, side)) return;
  const start = startOf(scope, side);
  const length = view.end - view.start;
  const spare = length - (endOf(scope, side) - start);
  const isCut = start < view.start || endOf(scope, side) > view.end;
  const isOutside = start > view.end || endOf(scope, side) < view.start;
  if (isOutside || (isCut && spare > 0)) setView(start - Math.max(spare / 2, length * 0.05), length);
  const { y } = boxOf(place);
  if (y < AXIS + CAPTION || y + LEVEL > viewport.clientHeight) viewport.scrollTop += y - viewport.clientHeight / 2;
}

/** @type {(place: Place) => {left: number, right: number, y: number}} */
function boxOf({ scope, side }) {
  const y = laneOf(scope, side).levelsTop + levelOf[side][scope / STRIDE] * LEVEL - viewport.scrollTop;
  return { left: xOf(startOf(scope, side)), right: xOf(endOf(scope, side)), y };
}

/**
 * The scope of a level that is nearest to a time, and how far from it that is.
 * @type {(level: Scope[], side: Side, time: number) => {scope: Scope, distance: number}}
 */
function nearestIn(level, side, time) {
  const at = firstWhere(level, scope => endOf(scope, side) >= time);
  const before = at > 0 ? time - endOf(level[at - 1], side) : Infinity;
  const after = at < level.length ? Math.max(startOf(level[at], side) - time, 0) : Infinity;
  return { scope: level[before < after ? at - 1 : at], distance: Math.min(before, after) };
}

/**
 * The scope at a point of the canvas, give or take `reach` pixels.
 * @type {(x: number, y: number, reach: number) => Place | null}
 */
function hit(x, y, reach) {
  const down = y + viewport.scrollTop;
  const lane = stacked[firstWhere(stacked, lane => lane.bottom > down)];
  const level = lane?.levels[Math.floor((down - lane.levelsTop) / LEVEL)];
  if (!level || x < GUTTER || y < AXIS) return null;
  const { scope, distance } = nearestIn(level, lane.side, timeAt(x));
  const pixels = distance / (view.end - view.start) * plotWidth;
  return pixels <= reach + (isMarker(scope) ? 4 : 0) ? { scope, side: lane.side } : null;
}

/**
 * The scope `step` places along the same level.
 * @type {(place: Place, step: number) => Place}
 */
function placeBeside({ scope, side }, step) {
  const level = laneOf(scope, side).levels[levelOf[side][scope / STRIDE]];
  const at = level.indexOf(scope);
  return { scope: level[clamp(at + step, 0, level.length - 1)], side };
}

/**
 * The nearest scope one level down (1) or up (-1), which may be in the next lane.
 * @type {(place: Place, step: number) => Place}
 */
function placeAcross(place, step) {
  const { scope, side } = place;
  let lane = laneOf(scope, side);
  let level = lane.levels[levelOf[side][scope / STRIDE] + step];
  if (!level) {
    lane = stacked[stacked.indexOf(lane) + step];
    if (!lane) return place;
    level = lane.levels.at(step > 0 ? 0 : -1);
  }
  // Half a nanosecond in, so that a neighbour that ends just there is further away.
  const time = Math.max(startOf(scope, side), view.start) + 0.5;
  const next = level[firstWhere(level, other => endOf(other, lane.side) > time)];
  const overlaps = startOf(next, lane.side) < endOf(scope, side);
  return { scope: overlaps ? next : nearestIn(level, lane.side, time).scope, side: lane.side };
}

/**
 * Where the keyboard starts: at the top left of what is in view.
 * @type {() => Place}
 */
function firstPlaceInView() {
  const lane = stacked.find(lane => lane.levelsTop >= viewport.scrollTop + AXIS) ?? stacked.at(-1);
  const level = lane.levels[0];
  const scope = level[firstWhere(level, scope => endOf(scope, lane.side) > view.start)] ?? level.at(-1);
  return { scope, side: lane.side };
}
