// Draws the timeline. The work for one picture depends on its pixels, not on the number of scopes.

const canvas = byId('timeline');
const overview = byId('overview');
const viewport = byId('viewport');
const [GUTTER, AXIS, LEVEL, MARKERS, PADDING] = [164, 24, 21, 10, 6];
const FONT = '12px system-ui, sans-serif';

const view = { start: whole.start, end: whole.end };
const state = { hovered: null, highlighted: null, theme: {}, overviewImage: null };

const stacked = lanes.toSorted((a, b) => a.side - b.side || a.first - b.first);
let totalHeight = AXIS;
for (const lane of stacked) {
  lane.top = totalHeight;
  lane.levelsTop = lane.top + PADDING + (lane.markers.length ? MARKERS : 0);
  totalHeight = lane.bottom = lane.levelsTop + Math.max(lane.levels.length * LEVEL, 30) + PADDING;
}
byId('extent').style.height = totalHeight + 'px';
viewport.style.height = Math.min(totalHeight, Math.max(innerHeight * 0.56, 240)) + 'px';

let plotWidth = 1;
const xOf = time => GUTTER + (time - view.start) / (view.end - view.start) * plotWidth;
const timeAt = x => view.start + (x - GUTTER) / plotWidth * (view.end - view.start);

function setView(start, length) {
  const full = whole.end - whole.start;
  length = Math.min(Math.max(length, 20), full);
  // The margins shrink with the view, so that zooming in at either end never shows only margin.
  const inset = (whole.origin - whole.start) * (1 - length / full);
  view.start = Math.min(Math.max(start, whole.start + inset), whole.end - inset - length);
  view.end = view.start + length;
  redraw();
}

function zoom(factor, around = (view.start + view.end) / 2) {
  const length = view.end - view.start;
  factor = Math.max(factor, 20 / length);
  setView(around - (around - view.start) * factor, length * factor);
}

function reveal(scope, side = fields[scope + GPU + LANE] >= 0 ? GPU : CPU) {
  if (fields[scope + side + LANE] < 0) return;
  const length = Math.max(fields[scope + side + LENGTH], 20);
  setView(fields[scope + side + START] - length * 0.1, length * 1.2);
  const { y } = boxOf(scope, side);
  if (y < AXIS || y + LEVEL > viewport.clientHeight) viewport.scrollTop += y - viewport.clientHeight / 2;
}

/** Dims every scope for which `wanted` does not hold; `null` dims none. */
function highlight(wanted) {
  state.highlighted = wanted && new Map(lanes.map(lane => [lane, lane.levels.map(level => level.filter(wanted))]));
  redraw();
}

function boxOf(scope, side) {
  const lane = lanes[fields[scope + side + LANE]];
  const start = fields[scope + side + START];
  const y = lane.levelsTop + levelOf[side][scope / STRIDE] * LEVEL - viewport.scrollTop;
  return { left: xOf(start), right: xOf(start + fields[scope + side + LENGTH]), y };
}

/** The scope or marker at a point of the canvas, give or take two pixels. */
function hit(x, y) {
  const down = y + viewport.scrollTop;
  const lane = stacked[firstWhere(stacked, lane => lane.bottom > down)];
  if (!lane || x < GUTTER || y < AXIS) return null;
  if (down < lane.levelsTop) {
    const marker = lane.markers[firstWhere(lane.markers, marker => marker.at >= timeAt(x - 5))];
    return marker?.at <= timeAt(x + 5) ? { marker } : null;
  }
  const level = lane.levels[Math.floor((down - lane.levelsTop) / LEVEL)] ?? [];
  const start = scope => fields[scope + lane.side + START];
  for (const reach of [0, 2]) {
    const scope = level[firstWhere(level, s => start(s) + fields[s + lane.side + LENGTH] >= timeAt(x - reach))];
    if (start(scope) <= timeAt(x + reach)) return { scope, side: lane.side };
  }
  return null;
}

/** Calls `visit(scope, left, right)` for what shows of a level; at most once for each pixel. */
function eachVisible(level, side, range, width, visit) {
  const scale = width / (range.end - range.start);
  const end = scope => (fields[scope + side + START] + fields[scope + side + LENGTH] - range.start) * scale;
  for (let from = 0, at = 0; (at = firstWhere(level, scope => end(scope) > from, at)) < level.length; at++) {
    const left = Math.max((fields[level[at] + side + START] - range.start) * scale, from);
    if (left > width) break;
    from = Math.min(Math.max(end(level[at]), left + 1), width + 1);
    visit(level[at], left, from);
  }
}

function drawLevel(context, level, side, y, dimmed) {
  // Slivers of one colour that touch are drawn as one rectangle.
  let run = null;
  const finishRun = () => {
    context.fillStyle = run.paint.fill + opacity;
    context.fillRect(GUTTER + run.left, y, run.right - run.left, LEVEL - 1);
  };
  const opacity = dimmed ? '38' : '';
  eachVisible(level, side, view, plotWidth, (scope, left, right) => {
    const [x, width, paint] = [GUTTER + left, right - left, paintOf(scope)];
    if (width < 5) {
      const touches = run?.paint === paint && left - run.right < 0.5;
      if (run && !touches) finishRun();
      run = { paint, left: touches ? run.left : left, right };
      return;
    }
    context.fillStyle = paint.fill + opacity;
    context.beginPath();
    context.roundRect(x, y, width - 1, LEVEL - 1, 3);
    context.fill();
    if (width < 26) return;
    const derived = side === GPU && data.timings[fields[scope + TIMING]] === 'derived';
    const name = label(texts[fields[scope + NAME]]);
    const time = (derived ? '~' : '') + duration(fields[scope + (side === GPU ? BUSY : CPU + LENGTH)]);
    const ink = dimmed ? state.theme.muted : paint.ink;
    context.fillStyle = ink;
    const nameWidth = drawText(context, name, x + 5, y + LEVEL / 2, width - 9);
    if (nameWidth + context.measureText(time).width + 22 < width) {
      context.fillStyle = ink + 'c0';
      context.fillText(time, x + nameWidth + 13, y + LEVEL / 2);
    }
  });
  if (run) finishRun();
}

/** Shortens the text to fit, and returns the width of all of it. */
function drawText(context, text, x, y, room) {
  const { width } = context.measureText(text);
  if (width > room) {
    const characters = [...text];
    let keep = Math.floor(characters.length * room / width);
    do text = characters.slice(0, keep).join('') + '…';
    while (context.measureText(text).width > room && --keep > 0);
    if (keep < 2) return width;
  }
  context.fillText(text, x, y);
  return width;
}

function eachVisibleMark(marks, spacing, visit) {
  for (let from = view.start, at = 0; (at = firstWhere(marks, mark => mark.at >= from, at)) < marks.length; at++) {
    if (marks[at].at > view.end) break;
    visit(xOf(marks[at].at));
    from = timeAt(xOf(marks[at].at) + spacing);
  }
}

function drawLane(context, lane, height) {
  const { theme } = state;
  const [top, levelsTop] = [lane.top, lane.levelsTop].map(y => y - viewport.scrollTop);
  context.fillStyle = theme.line;
  context.fillRect(0, top, GUTTER + plotWidth, 1);
  const captionTop = Math.min(Math.max(top, AXIS), lane.bottom - viewport.scrollTop - 42);
  context.fillStyle = lane.side === GPU ? theme.accent : theme.muted;
  context.font = '600 10px system-ui, sans-serif';
  context.fillText(lane.side === GPU ? 'GPU' : 'CPU', 12, captionTop + 14);
  context.font = FONT;
  context.fillStyle = theme.text;
  drawText(context, lane.name, 12, captionTop + 29, GUTTER - 20);

  context.fillStyle = theme.muted;
  eachVisibleMark(lane.markers, 3, x => context.fill(new Path2D(`M${x - 4} ${levelsTop - 10}h8l-4 8z`)));
  const first = Math.max(Math.floor(-levelsTop / LEVEL), 0);
  for (let depth = first; depth < lane.levels.length && levelsTop + depth * LEVEL < height; depth++) {
    drawLevel(context, lane.levels[depth], lane.side, levelsTop + depth * LEVEL, state.highlighted);
    if (state.highlighted) drawLevel(context, state.highlighted.get(lane)[depth], lane.side, levelsTop + depth * LEVEL);
  }
}

function ticks() {
  const least = Math.max((view.end - view.start) / plotWidth * 120, 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find(factor => factor * decade >= least);
  const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]
    .find(([size]) => size <= Math.max(view.end - whole.origin, 1));
  const decimals = Math.max(Math.ceil(Math.log10(size / step) - 1e-9), 0);
  const first = Math.max(Math.ceil((view.start - whole.origin) / step), 0);
  return Array.from({ length: Math.ceil(plotWidth / 120) + 1 }, (_, nth) => (first + nth) * step)
    .map(time => ({ x: Math.round(xOf(time + whole.origin)), text: `${(time / size).toFixed(decimals)} ${unit}` }));
}

/** Outlines the scope where it was recorded and where it ran, and joins the two. */
function drawHovered(context, scope) {
  const boxes = [CPU, GPU].filter(side => fields[scope + side + LANE] >= 0).map(side => boxOf(scope, side));
  const near = x => Math.min(Math.max(x, -4000), plotWidth + 4000);
  context.save();
  context.clip(new Path2D(`M${GUTTER} 0h${plotWidth}V9999H${GUTTER}z`));
  context.strokeStyle = state.theme.text;
  context.lineWidth = 1.5;
  context.beginPath();
  for (const { left, right, y } of boxes) {
    context.roundRect(near(left), y, Math.max(near(right) - near(left) - 1, 1), LEVEL - 1, 3);
  }
  if (boxes.length === 2) {
    const [fromX, fromY, toX, toY] = [near(boxes[0].left), boxes[0].y + LEVEL - 1, near(boxes[1].left), boxes[1].y];
    context.moveTo(fromX, fromY);
    context.bezierCurveTo(fromX, (fromY + toY) / 2, toX, (fromY + toY) / 2, toX, toY);
  }
  context.stroke();
  context.restore();
}

function clearedContext(target, width, height) {
  const size = [width, height].map(length => Math.max(Math.round(length * devicePixelRatio), 1));
  if (target.width !== size[0] || target.height !== size[1]) [target.width, target.height] = size;
  const context = target.getContext('2d');
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = FONT;
  context.textBaseline = 'middle';
  return context;
}

function drawOverview() {
  const [width, height] = [overview.clientWidth, overview.clientHeight];
  if (state.overviewImage?.plotWidth !== plotWidth) {
    state.overviewImage = Object.assign(element('canvas'), { plotWidth });
    const context = clearedContext(state.overviewImage, width, height);
    for (const lane of lanes.filter(lane => lane.side === (onGpu ? GPU : CPU))) {
      lane.levels.slice(0, 5).forEach((level, depth) => eachVisible(level, lane.side, whole, plotWidth, (scope, left, right) => {
        context.fillStyle = paintOf(scope).fill;
        context.fillRect(GUTTER + left, 2 + depth * 4, right - left, 4);
      }));
    }
  }
  const context = clearedContext(overview, width, height);
  context.drawImage(state.overviewImage, 0, 0, width, height);
  const [left, right] = [view.start, view.end].map(time => GUTTER + (time - whole.start) / (whole.end - whole.start) * plotWidth);
  context.fillStyle = state.theme.band + 'a8';
  context.fillRect(GUTTER, 0, left - GUTTER, height);
  context.fillRect(right, 0, width, height);
  context.strokeStyle = state.theme.accent;
  context.strokeRect(left - 0.5, 0.5, Math.max(right - left, 2), height - 1);
  context.fillStyle = state.theme.muted;
  context.fillText('Whole trace', 12, height / 2 + 1);
}

function draw() {
  const { theme } = state;
  const [width, height] = [viewport.clientWidth, Math.min(viewport.clientHeight, totalHeight)];
  plotWidth = Math.max(width - GUTTER, 1);
  canvas.style.height = height + 'px';
  const context = clearedContext(canvas, width, height);
  const marks = ticks();
  context.fillStyle = theme.line;
  context.fillRect(GUTTER - 1, 0, 1, height);
  for (const { x } of marks) context.fillRect(x, 0, 1, height);
  context.fillStyle = theme.accent + '70';
  eachVisibleMark(frames, 8, x => context.fillRect(Math.round(x), 0, 1, height));

  let at = firstWhere(stacked, lane => lane.bottom > viewport.scrollTop);
  for (; stacked[at]?.top < viewport.scrollTop + height; at++) drawLane(context, stacked[at], height);
  if (state.hovered?.scope !== undefined) drawHovered(context, state.hovered.scope);

  context.fillStyle = theme.card;
  context.fillRect(0, 0, width, AXIS);
  context.fillStyle = theme.muted;
  for (const { x, text } of marks) {
    context.fillRect(x, AXIS - 5, 1, 5);
    context.fillText(text, x + 4, AXIS / 2 + 1);
  }
  drawOverview();
  byId('range').textContent = duration(view.end - view.start);
}

let drawIsDue = false;
function redraw() {
  if (drawIsDue) return;
  drawIsDue = true;
  requestAnimationFrame(() => {
    drawIsDue = false;
    draw();
  });
}
