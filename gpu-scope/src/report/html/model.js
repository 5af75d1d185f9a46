// The trace, indexed for drawing. Times are nanoseconds. Users' text only ever goes to
// `textContent` and `fillText`.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const { summary, texts } = data;
const rows = summary.rows;
const onGpu = summary.gpu_busy_ns !== undefined;

// A scope is an offset into `data.scopes`, where these fields follow each other; -1 is "none".
const [ROW, COLOR, TIMING, NAME, CATEGORY, FILE, LINE, CPU, , , GPU, , , BUSY, WALL, BYTES, ITEMS, STRIDE] =
  Array(18).keys();
// After CPU or GPU.
const [LANE, START, LENGTH] = [0, 1, 2];
const fields = Float64Array.from(data.scopes);
data.scopes = null;

function element(tag, className = '', ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  return (unit === 0 && Number.isInteger(value) ? value : value.toPrecision(3)) + units[unit];
}
const duration = nanos => scaled(Math.round(nanos), [' ns', ' µs', ' ms', ' s']);
const byteCount = bytes => scaled(bytes, [' B', ' kB', ' MB', ' GB', ' TB', ' PB']);
const amount = count => scaled(count, ['', 'k', 'M', 'G', 'T', 'P']);
const label = name => (name.length > 300 ? name.slice(0, 300) + '…' : name || '(unnamed)')
  .replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, '\ufffd');

const paints = new Map();
function paintOf(scope) {
  const rgb = fields[scope + COLOR];
  if (!paints.has(rgb)) {
    const linear = shift => ((rgb >> shift & 255) / 255) ** 2.2;
    const light = 0.2126 * linear(16) + 0.7152 * linear(8) + 0.0722 * linear(0) > 0.19;
    paints.set(rgb, { fill: '#' + rgb.toString(16).padStart(6, '0'), ink: light ? '#101218' : '#ffffff' });
  }
  return paints.get(rgb);
}

const roots = [];
{
  const open = [];
  rows.forEach((row, index) => {
    Object.assign(row, { index, parent: open[row.depth - 1], children: [] });
    (row.parent?.children ?? roots).push(row);
    open[row.depth] = row;
  });
}

// A lane's `levels` are its lines on screen: each a list of scopes, sorted and disjoint.
const lanes = data.lanes.map(([name, gpu, first]) =>
  ({ name: label(name), side: gpu ? GPU : CPU, first, scopes: [], levels: [], markers: [] }));
const levelOf = { [CPU]: new Int32Array(fields.length / STRIDE), [GPU]: new Int32Array(fields.length / STRIDE) };
const frames = [];
const whole = { start: Infinity, end: -Infinity };
{
  const include = (start, end) => {
    whole.start = Math.min(whole.start, start);
    whole.end = Math.max(whole.end, end);
  };
  for (let scope = 0; scope < fields.length; scope += STRIDE) {
    lanes[fields[scope + CPU + LANE]]?.scopes.push(scope);
    lanes[fields[scope + GPU + LANE]]?.scopes.push(scope);
  }
  for (const lane of lanes) {
    const [start, length] = [lane.side + START, lane.side + LENGTH];
    lane.scopes.sort((a, b) => fields[a + start] - fields[b + start] || fields[b + length] - fields[a + length]);
    const ends = [];
    for (const scope of lane.scopes) {
      while (ends.at(-1) <= fields[scope + start]) ends.pop();
      levelOf[lane.side][scope / STRIDE] = ends.length;
      (lane.levels[ends.length] ??= []).push(scope);
      ends.push(fields[scope + start] + fields[scope + length]);
      include(fields[scope + start], ends.at(-1));
    }
  }
  if (whole.start > whole.end) include(0, 1000);
  for (const [lane, at, name] of data.marks.sort((a, b) => a[1] - b[1])) {
    (lanes[lane]?.markers ?? frames).push({ at, name: texts[name] });
    if (lane >= 0 && !summary.skipped) include(at, at);
  }
  const margin = Math.max((whole.end - whole.start) * 0.005, 10);
  Object.assign(whole, { origin: whole.start, start: whole.start - margin, end: whole.end + margin });
}

/** The first position from `low` on for which `isPast` holds; it holds for all later ones. */
function firstWhere(list, isPast, low = 0) {
  for (let high = list.length; low < high;) {
    const middle = (low + high) >> 1;
    if (isPast(list[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
