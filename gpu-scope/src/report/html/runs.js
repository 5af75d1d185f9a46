// The chart of frame times. A trace without frame marks gets one of its runs instead: the scopes of
// the outermost row that repeats. Inside each bar is the part that the picked row took.

/**
 * @typedef {object} Runs
 * @property {string} noun
 * @property {string} title
 * @property {(Span & {time: number, scope?: Scope})[]} list Earliest first.
 * @property {Row} [row] What is drawn inside the bars while no row is picked.
 */

/** @type {HTMLCanvasElement} */
const runsChart = byId('runs-chart');
const runsImage = element('canvas');
let runsImageKey = '';
let chosenRun = -1;

/** @type {(row: Row) => number} */
const longerTotal = row => Math.max(row.gpu_total_ns ?? 0, row.cpu_total_ns ?? 0);

/**
 * Of the rows that repeat inside none that does, the one with the most of this time.
 * @type {(total: (row: Row) => number) => Row | undefined}
 */
function mainRepeatingRow(total) {
  let main;
  for (const pending = [...roots]; pending.length;) {
    const row = pending.pop();
    if (row.count === 1) row.children.forEach(child => pending.push(child));
    else if (!main || total(row) >= total(main)) main = row;
  }
  return main;
}

/** @type {() => Runs} */
function framesOfTrace() {
  // A mark ends a frame. The first one has no mark before it, and begins with the trace.
  const ends = frameMarks.slice(frameMarks.length - summary.frames);
  const before = frameMarks[frameMarks.length - ends.length - 1] ?? extent.start;
  const list = ends.map((end, nth) => ({ start: ends[nth - 1] ?? before, end }))
    .filter(({ end }) => end > extent.start)
    .map(span => ({ ...span, time: span.end - span.start }));
  const row = mainRepeatingRow(row => (onGpu ? row.gpu_total_ns ?? 0 : longerTotal(row)));
  return { noun: 'frame', title: 'Frame times', list, row };
}

/**
 * The largest set of rows near the top whose names differ only in numbers, such as `frame 1`.
 * @type {() => Row[]}
 */
function numberedRows() {
  const outermost = roots.length === 1 && roots[0].count === 1 ? roots[0].children : roots;
  const sets = new Map();
  for (const row of outermost.filter(row => row.count === 1 && row.without_numbers)) {
    const name = row.without_numbers;
    if (!sets.has(name)) sets.set(name, []);
    sets.get(name).push(row);
  }
  return [...sets.values()].reduce((a, b) => (b.length > a.length ? b : a), []);
}

/** @type {() => Runs} */
function runsOfTrace() {
  const row = mainRepeatingRow(longerTotal);
  const numbered = numberedRows();
  const numberedTime = numbered.reduce((sum, row) => sum + longerTotal(row), 0);
  const useNumbered = numbered.length > 2 && (!row || numberedTime > longerTotal(row));
  const source = useNumbered ? numbered : [row].filter(Boolean);
  // The side that takes longer sets the pace.
  const lead = source.reduce((sum, row) => sum + (row.gpu_total_ns ?? 0) - (row.cpu_total_ns ?? 0), 0);
  const side = lead > 0 ? GPU : CPU;
  const list = source.flatMap(scopesOf)
    .filter(scope => has(scope, side))
    .map(scope => ({ scope, start: startOf(scope, side), end: endOf(scope, side), time: timeOf(scope, side) }))
    .sort((a, b) => a.start - b.start);
  const name = useNumbered ? numbered[0].without_numbers : row?.name ?? '';
  const caveat = side === GPU && source.some(row => row.gpu_is_lower_bound) ? ', a lower bound' : '';
  const title = `${sideName(side)} time of each “${fitted(name, 120, FONT)}”${caveat}`;
  return { noun: 'run', title, list, row: useNumbered ? undefined : row };
}

const markedFrames = framesOfTrace();
const runs = markedFrames.list.length > 1 ? markedFrames : runsOfTrace();
const runOfScope = new Map(runs.list.map((run, at) => [run.scope, at]));
const runTimes = Float64Array.from(runs.list, run => run.time).sort();
const medianRun = (runTimes[(runTimes.length - 1) >> 1] + runTimes[runTimes.length >> 1]) / 2;
// One stall must not flatten all the other bars, so it is cut off, and marked.
const tallestRun = Math.min(runTimes.at(-1), Math.max(3 * medianRun, 1.5 * runTimes.at(-1 - runTimes.length / 20))) || 1;

/**
 * The frame in which a scope's recording began, or the run that it is inside; else -1.
 * @type {(scope: Scope) => number}
 */
function runOf(scope) {
  if (runs.noun === 'frame') {
    const at = firstWhere(runs.list, frame => frame.end > beganAt(scope));
    return runs.list[at]?.start <= beganAt(scope) ? at : -1;
  }
  for (let up = scope; up >= 0; up = parentOf(up)) {
    if (runOfScope.has(up)) return runOfScope.get(up);
  }
  return -1;
}

/**
 * By name, a scope can be inside another of its own row, whose time already includes it.
 * @type {(scope: Scope) => boolean}
 */
function isInsideItsRow(scope) {
  let up = parentOf(scope);
  while (up >= 0 && fields[up + ROW] !== fields[scope + ROW]) up = parentOf(up);
  return up >= 0;
}

/**
 * A row's total time in each run; `null` if it has none in any.
 * @type {(row: Row | undefined) => {row: Row, times: Float64Array} | null}
 */
function partOfRuns(row) {
  if (!row) return null;
  const side = sideOfRow(row);
  const times = new Float64Array(runs.list.length);
  for (const scope of scopesOf(row)) {
    const at = has(scope, side) ? runOf(scope) : -1;
    // A scope around many frames is no part of the one that it began in.
    const outlasts = runs.noun === 'frame' && endOf(scope, CPU) > runs.list[at + 1]?.end;
    if (at >= 0 && !outlasts && !(data.by_name && isInsideItsRow(scope))) times[at] += timeOf(scope, side);
  }
  return times.some(time => time > 0) ? { row, times } : null;
}

const usualPart = partOfRuns(runs.row);
let runPart = usualPart;

/** @type {(row: Row | undefined) => void} */
function showPartOfRuns(row) {
  runPart = partOfRuns(row) ?? usualPart;
  byId('runs-legend').replaceChildren();
  const fillsTheBars = runPart?.times.every((time, at) => time === runs.list[at].time);
  if (!runPart || fillsTheBars) return;
  const { swatch: color, name } = runPart.row;
  byId('runs-legend').append(swatch(color), `${sideName(sideOfRow(runPart.row))} time in “${fitted(name, 200, FONT)}”`);
}

/** @type {(first: number, past: number) => number} */
function slowestRunIn(first, past) {
  let slowest = first;
  for (let at = first + 1; at < past; at++) {
    if (runs.list[at].time > runs.list[slowest].time) slowest = at;
  }
  return slowest;
}

/**
 * The run at a point of the chart. Where bars are too thin to aim at, the slowest within reach.
 * @type {(x: number, reach: number) => number}
 */
function runAt(x, reach) {
  const each = runPitch();
  if (each > reach) reach = 0;
  const [first, last] = [x - reach, x + reach].map(at => clamp(Math.floor((at - 10) / each), 0, runs.list.length - 1));
  return slowestRunIn(first, last + 1);
}

/**
 * The pixels from one run to the next. The chart has a margin of 10 on each side.
 * @type {() => number}
 */
const runPitch = () => Math.max(runsChart.clientWidth - 20, 1) / runs.list.length;

/** @type {(at: number) => string} */
const describeRun = at => `${runs.noun} ${counted(at + 1)} of ${counted(runs.list.length)}: ${duration(runs.list[at].time)}`;

/**
 * A frame, and the GPU work that was recorded in it unless that ran much later.
 * @type {(frame: Span) => Span}
 */
function withExecution({ start, end }) {
  const latest = end + 3 * (end - start);
  const recorded = scopesWhere(scope => has(scope, GPU) && beganAt(scope) >= start && beganAt(scope) < end);
  const ends = recorded.map(scope => endOf(scope, GPU)).filter(time => time < latest);
  return { start, end: ends.reduce((a, b) => Math.max(a, b), end) };
}

/** @type {(at: number) => void} */
function goToRun(at) {
  if (runs.list.length < 2) return;
  at = clamp(at, 0, runs.list.length - 1);
  const run = runs.list[at];
  // The picked row stays picked, and its scope in this run takes over.
  const row = picked && rowOf(picked.scope);
  const scope = (row ? scopesOf(row).find(scope => runOf(scope) === at) : undefined) ?? run.scope;
  if (picked && scope !== undefined) pick(placeOf(scope, picked.side));
  chooseRun(at);
  fitSpan(runs.noun === 'frame' ? withExecution(run) : run);
}

/** @type {(at: number) => void} */
function chooseRun(at) {
  if (runs.list.length < 2) return;
  chosenRun = at;
  runsChart.ariaValueNow = String(Math.max(at, 0) + 1);
  runsChart.ariaValueText = describeRun(Math.max(at, 0));
  const figures = at < 0 ? `${counted(runs.list.length, runs.noun)}, median ${duration(medianRun)}` : describeRun(at);
  byId('runs-title').replaceChildren(element('b', '', runs.title), ` · ${figures}`);
  redraw();
}

/** @type {() => void} */
function showRuns() {
  if (runs.list.length < 2) return;
  byId('runs').hidden = false;
  runsChart.ariaValueMax = String(runs.list.length);
  byId('slowest-run').textContent = `slowest: ${duration(runTimes.at(-1))}`;
  showPartOfRuns(undefined);
  chooseRun(-1);
}

/**
 * Where runs share a pixel, its bar is that of the slowest.
 * @type {(context: Context, height: number) => void}
 */
function drawRunBars(context, height) {
  const count = runs.list.length;
  const pitch = runPitch();
  const bars = Math.min(count, Math.ceil(count * pitch));
  const step = count * pitch / bars;
  const gap = step > 4 ? Math.max(step / 6, 1) : 0;
  /** @type {(time: number) => number} */
  const rise = time => clamp(time / tallestRun * (height - 8), time > 0 ? 1 : 0, height - 8);
  for (let bar = 0; bar < bars; bar++) {
    const first = Math.floor(bar * count / bars);
    const past = Math.floor((bar + 1) * count / bars);
    const { time } = runs.list[slowestRunIn(first, past)];
    const part = runPart?.times.subarray(first, past).reduce((a, b) => Math.max(a, b)) ?? 0;
    const x = Math.round(10 + bar * step + gap / 2);
    const across = Math.max(Math.round(10 + (bar + 1) * step - gap / 2) - x, 1);
    context.fillStyle = theme.faint;
    context.fillRect(x, height, across, -rise(time));
    if (part > 0) {
      context.fillStyle = runPart.row.swatch;
      context.fillRect(x, height, across, -rise(part));
    }
    // Work that overlaps the next frame can take longer than its own, and would hide that one's bar.
    if (part > time) {
      context.fillStyle = theme.text + 'a0';
      context.fillRect(x, height - rise(time), across, 1);
    }
    if (Math.max(time, part) > tallestRun) {
      context.fillStyle = theme.warning;
      context.fill(new Path2D(`M${x + across / 2} 1l4 6h-8z`));
    }
  }
  context.fillStyle = theme.text + '40';
  context.fillRect(10, Math.round(height - rise(medianRun)), count * pitch, 1);
}

/** @type {() => void} */
function drawRuns() {
  if (runs.list.length < 2) return;
  const width = runsChart.clientWidth;
  const height = runsChart.clientHeight;
  const key = [width, devicePixelRatio, theme.faint, runPart?.row.index].join();
  if (runsImageKey !== key) {
    runsImageKey = key;
    drawRunBars(clearedContext(runsImage, width, height), height - 6);
  }
  const context = clearedContext(runsChart, width, height);
  context.drawImage(runsImage, 0, 0, width, height);
  const pitch = runPitch();
  const first = firstWhere(runs.list, run => run.end > view.start);
  const past = firstWhere(runs.list, run => run.start >= view.end);
  context.fillStyle = theme.accent;
  if (past > first && past - first < runs.list.length) {
    context.fillRect(10 + first * pitch, height - 4, Math.max((past - first) * pitch, 2), 2);
  }
  if (chosenRun < 0) return;
  context.strokeStyle = theme.text;
  context.strokeRect(Math.round(10 + chosenRun * pitch) - 1.5, 0.5, Math.max(Math.round(pitch), 2) + 2, height - 6);
}
