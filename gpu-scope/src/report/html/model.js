// The trace that data.rs wrote, indexed for drawing. Times are nanoseconds from its start.

/**
 * @typedef {number} Scope An offset into `fields`. Markers, host events and loose work are scopes with no row.
 * @typedef {number} Side `CPU` or `GPU`.
 * @typedef {{scope: Scope, side: Side}} Place A scope's recording, or its execution.
 * @typedef {{start: number, end: number}} Span
 * @typedef {Record<string, any>} Row A row of `summary --json`, with its place in the tree.
 * @typedef {object} Lane
 * @property {string} name
 * @property {Side} side
 * @property {number} first The first lane of the same thread or queue.
 * @property {Scope[][]} levels Its lines on screen, each sorted and disjoint.
 * @property {number} top
 * @property {number} levelsTop
 * @property {number} bottom
 */

const data = JSON.parse(byId('data').textContent);
const { summary, texts } = data;
/** @type {Row[]} */
const rows = summary.rows;
const onGpu = summary.gpu_busy_ns !== undefined;

// The fields of a scope, in order; -1 is "none". `CPU` and `GPU` each begin a lane, a start and a length.
const [
  ROW, PARENT, COLOR, TIMING, NAME, CATEGORY, FILE, LINE, CPU, , , GPU, , , BUSY, WALL, BYTES, ITEMS,
  COMMANDS, ORIGIN, IS_LOWER_BOUND, STRIDE,
] = Array(22).keys();
const [LANE, START, LENGTH] = Array(3).keys();
// What stands for the row of a marker, and of loose work. That of a host event is -2.
const MARKER = -1;
const LOOSE_WORK = -3;
// The command counts, in their order in `data.commands`: each with its key, its heading and its word for one.
const COUNTS = [
  ['draws', 'draws', 'draw'],
  ['dispatches', 'dispatches', 'dispatch'],
  ['copies', 'copies', 'copy'],
  ['copied_bytes', 'copied', ''],
  ['barriers', 'barriers', 'barrier'],
  ['pipeline_binds', 'binds', 'bind'],
];
const fields = new Float64Array(data.scopes);
data.scopes = null;

/** @type {(scope: Scope, side: Side) => boolean} */
const has = (scope, side) => fields[scope + side + LANE] >= 0;
/** @type {(scope: Scope, side: Side) => Lane} */
const laneOf = (scope, side) => lanes[fields[scope + side + LANE]];
/** @type {(scope: Scope, side: Side) => number} */
const startOf = (scope, side) => fields[scope + side + START];
/** @type {(scope: Scope, side: Side) => number} */
const endOf = (scope, side) => fields[scope + side + START] + fields[scope + side + LENGTH];
/** @type {(scope: Scope, side: Side) => number} */
const timeOf = (scope, side) => fields[scope + (side === GPU ? BUSY : CPU + LENGTH)];
/** @type {(scope: Scope) => number} */
const beganAt = scope => startOf(scope, has(scope, CPU) ? CPU : GPU);
/** @type {(scope: Scope) => string} */
const nameOf = scope => texts[fields[scope + NAME]];
/** @type {(scope: Scope) => Row | undefined} */
const rowOf = scope => rows[fields[scope + ROW]];
/**
 * Negative for a root.
 * @type {(scope: Scope) => Scope}
 */
const parentOf = scope => fields[scope + PARENT] * STRIDE;
/** @type {(scope: Scope) => string} */
const timingOf = scope => data.timings[fields[scope + TIMING]];
/** @type {(scope: Scope) => boolean} */
const isMarker = scope => fields[scope + ROW] === MARKER;
/**
 * What stands before a GPU time that is a lower bound, or else derived.
 * @type {(scope: Scope) => string}
 */
function markOf(scope) {
  if (fields[scope + IS_LOWER_BOUND]) return '≥';
  return timingOf(scope) === 'derived' ? '~' : '';
}
/**
 * Whether the scope was never meant to have a GPU time.
 * @type {(scope: Scope) => boolean}
 */
const isHostOnly = scope => has(scope, CPU) && ['nothing-timed', 'unknown'].includes(timingOf(scope));
/** @type {(side: Side) => string} */
const sideName = side => (side === GPU ? 'GPU' : 'CPU');

/**
 * The side that a row's times are about.
 * @type {(row: Row) => Side}
 */
const sideOfRow = row => (row.gpu_count ? GPU : CPU);

/** @type {(row: Row, side: Side, figure: string) => number | undefined} */
const figureOf = (row, side, figure) => row[`${side === GPU ? 'gpu' : 'cpu'}_${figure}_ns`];

/**
 * The scope on the wanted side, or on the only one that it has.
 * @type {(scope: Scope, wanted?: Side) => Place}
 */
function placeOf(scope, wanted = GPU) {
  if (has(scope, wanted)) return { scope, side: wanted };
  return { scope, side: has(scope, GPU) ? GPU : CPU };
}

/**
 * Earliest first.
 * @type {(row: Row) => Scope[]}
 */
const scopesOf = row => Array.from({ length: row.count }, (_, nth) => row.firstScope + nth * STRIDE);

/** @type {(row: Row, side?: Side) => Scope} */
function slowestOf(row, side = sideOfRow(row)) {
  const timed = scopesOf(row).filter(scope => has(scope, side));
  return timed.reduce((a, b) => (timeOf(b, side) > timeOf(a, side) ? b : a), timed[0] ?? row.firstScope);
}

/** @type {(wanted: (scope: Scope) => boolean) => Scope[]} */
function scopesWhere(wanted) {
  const found = [];
  for (let scope = 0; scope < fields.length; scope += STRIDE) {
    if (wanted(scope)) found.push(scope);
  }
  return found;
}

/** @type {Map<number, {fill: string, ink: string}>} */
const paints = new Map();

/** @type {(scope: Scope) => {fill: string, ink: string}} */
function paintOf(scope) {
  const rgb = fields[scope + COLOR];
  if (!paints.has(rgb)) {
    const [red, green, blue] = [16, 8, 0].map(shift => ((rgb >> shift & 255) / 255) ** 2.2);
    const isLight = 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.19;
    paints.set(rgb, { fill: '#' + rgb.toString(16).padStart(6, '0'), ink: isLight ? '#101218' : '#ffffff' });
  }
  return paints.get(rgb);
}

/**
 * The first position from `low` on for which `isPast` holds; it holds for all later ones.
 * @type {<T>(list: T[], isPast: (item: T) => boolean, low?: number) => number}
 */
function firstWhere(list, isPast, low = 0) {
  for (let high = list.length; low < high;) {
    const middle = (low + high) >> 1;
    if (isPast(list[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * Links the rows into a tree, and returns its roots.
 * @type {() => Row[]}
 */
function linkRows() {
  const tops = [];
  const open = [];
  let firstScope = 0;
  rows.forEach((row, index) => {
    Object.assign(row, { index, firstScope, parent: open[row.depth - 1], children: [] });
    (row.parent?.children ?? tops).push(row);
    open[row.depth] = row;
    firstScope += row.count * STRIDE;
  });
  return tops;
}

/**
 * Adds levels to the lane on which these scopes nest.
 * @type {(lane: Lane, scopes: Scope[]) => void}
 */
function addLevels(lane, scopes) {
  const { side } = lane;
  scopes.sort((a, b) => startOf(a, side) - startOf(b, side) || endOf(b, side) - endOf(a, side));
  const base = lane.levels.length;
  const ends = [];
  for (const scope of scopes) {
    while (ends.at(-1) <= startOf(scope, side)) ends.pop();
    levelOf[side][scope / STRIDE] = base + ends.length;
    (lane.levels[base + ends.length] ??= []).push(scope);
    ends.push(endOf(scope, side));
  }
}

/**
 * Fills the lanes with their scopes, and under those their loose work, host events and markers.
 * Returns the time that they span.
 * @type {() => Span}
 */
function fillLanes() {
  const span = { start: Infinity, end: -Infinity };
  const held = lanes.map(() => ({ scopes: [], work: [], events: [], markers: [] }));
  for (let scope = 0; scope < fields.length; scope += STRIDE) {
    let kind = 'scopes';
    if (fields[scope + ROW] === LOOSE_WORK) kind = 'work';
    else if (!rowOf(scope)) kind = isMarker(scope) ? 'markers' : 'events';
    for (const side of [CPU, GPU]) {
      if (!has(scope, side)) continue;
      held[fields[scope + side + LANE]][kind].push(scope);
      // Markers and events of a skipped warm-up would bring its time back into view.
      if (kind === 'scopes' || kind === 'work' || !summary.skipped) span.start = Math.min(span.start, startOf(scope, side));
      span.end = Math.max(span.end, endOf(scope, side));
    }
  }
  lanes.forEach((lane, at) => Object.values(held[at]).forEach(scopes => addLevels(lane, scopes)));
  span.end = Math.max(span.end, frameMarks.at(-1) ?? -Infinity);
  return span.start <= span.end ? span : { start: 0, end: 1000 };
}

const roots = linkRows();
/** @type {Lane[]} */
const lanes = data.lanes.map(([name, gpu, first]) => ({ name, side: gpu ? GPU : CPU, first, levels: [] }));
const levelOf = { [CPU]: new Int32Array(fields.length / STRIDE), [GPU]: new Int32Array(fields.length / STRIDE) };
/** @type {number[]} */
const frameMarks = data.frames;
const extent = fillLanes();
