// Draws the timeline and its overview. The work for one picture depends on its pixels, not on the
// number of scopes.

/** @typedef {CanvasRenderingContext2D} Context */

/** @type {HTMLCanvasElement} */
const overview = byId('overview');
const overviewImage = element('canvas');
let overviewKey = '';

/**
 * The scopes that keep their colour while the others are dimmed, found for a level as it is drawn.
 * @type {{wanted: (scope: Scope) => boolean, inLevel: Map<Scope[], Scope[]>} | null}
 */
let highlighted = null;

/** @type {(wanted: ((scope: Scope) => boolean) | null) => void} */
function highlight(wanted) {
  highlighted = wanted && { wanted, inLevel: new Map() };
  redraw();
}

/** @type {(level: Scope[]) => Scope[]} */
function highlightedIn(level) {
  const { wanted, inLevel } = highlighted;
  if (!inLevel.has(level)) inLevel.set(level, level.filter(wanted));
  return inLevel.get(level);
}

/**
 * Visits what shows of a level; at most once for each pixel.
 * @type {(level: Scope[], side: Side, range: Span, visit: (scope: Scope, left: number, right: number) => void) => void}
 */
function eachVisible(level, side, range, visit) {
  const scale = plotWidth / (range.end - range.start);
  let from = 0;
  /** @type {(scope: Scope) => boolean} */
  const endsLater = scope => (endOf(scope, side) - range.start) * scale > from;
  for (let at = firstWhere(level, endsLater); at < level.length; at = firstWhere(level, endsLater, at + 1)) {
    const left = Math.max((startOf(level[at], side) - range.start) * scale, from);
    if (left > plotWidth) break;
    from = clamp((endOf(level[at], side) - range.start) * scale, left + 1, plotWidth + 1);
    visit(level[at], GUTTER + left, GUTTER + from);
  }
}

/** @type {(context: Context, level: Scope[], side: Side, y: number, dimmed: boolean) => void} */
function drawLevel(context, level, side, y, dimmed) {
  const opacity = dimmed ? '48' : '';
  // Slivers of one colour that touch are drawn as one rectangle.
  let slivers = null;
  /** @type {() => void} */
  const finishSlivers = () => {
    context.fillStyle = slivers.paint.fill + opacity;
    context.fillRect(slivers.left, y, slivers.right - slivers.left, LEVEL - 1);
  };
  eachVisible(level, side, view, (scope, left, right) => {
    const paint = paintOf(scope);
    const width = right - left;
    if (width < 5) {
      const touches = slivers?.paint === paint && left - slivers.right < 0.5;
      if (slivers && !touches) finishSlivers();
      slivers = { paint, left: touches ? slivers.left : left, right };
      return;
    }
    context.fillStyle = paint.fill + opacity;
    context.beginPath();
    context.roundRect(left, y, width - 1, LEVEL - 1, Math.min(width / 6, 3));
    context.fill();
    if (width < 30) return;
    const ink = dimmed ? theme.text : paint.ink;
    const name = fitted(nameOf(scope), width - 9, FONT);
    context.fillStyle = ink;
    context.fillText(name, left + 5, y + LEVEL / 2);
    const time = (side === GPU ? markOf(scope) : '') + duration(timeOf(scope, side));
    const nameWidth = textWidth(name, FONT);
    if (name && nameWidth + textWidth(time, FONT) + 20 < width) {
      context.fillStyle = ink + 'c0';
      context.fillText(time, left + nameWidth + 13, y + LEVEL / 2);
    }
  });
  if (slivers) finishSlivers();
}

/** @type {(context: Context, level: Scope[], y: number) => void} */
function drawMarkers(context, level, y) {
  const shown = [];
  eachVisible(level, CPU, view, (scope, x) => {
    if (!shown.length || x - shown.at(-1).x >= 3) shown.push({ scope, x });
  });
  context.fillStyle = theme.muted;
  shown.forEach(({ scope, x }, nth) => {
    context.fill(new Path2D(`M${x} ${y + 5}l4 9h-8z`));
    const room = (shown[nth + 1]?.x ?? GUTTER + plotWidth) - x - 14;
    if (room > 24) context.fillText(fitted(nameOf(scope), room, FONT), x + 7, y + LEVEL / 2);
  });
}

/** @type {(context: Context, lane: Lane, height: number) => void} */
function drawLane(context, lane, height) {
  const top = lane.top - viewport.scrollTop;
  const levelsTop = lane.levelsTop - viewport.scrollTop;
  context.fillStyle = theme.line;
  context.fillRect(GUTTER, top, plotWidth, 1);
  const first = Math.max(Math.floor(-levelsTop / LEVEL), 0);
  for (let depth = first; depth < lane.levels.length && levelsTop + depth * LEVEL < height; depth++) {
    const level = lane.levels[depth];
    const y = levelsTop + depth * LEVEL;
    if (isMarker(level[0])) {
      drawMarkers(context, level, y);
      continue;
    }
    drawLevel(context, level, lane.side, y, highlighted !== null);
    if (highlighted) drawLevel(context, highlightedIn(level), lane.side, y, false);
  }
}

/**
 * A lane's side and name, which stay at the top for as long as the lane is in view.
 * @type {(context: Context, lane: Lane) => void}
 */
function drawCaption(context, lane) {
  const top = lane.top - viewport.scrollTop;
  const y = Math.min(Math.max(top, AXIS), lane.bottom - viewport.scrollTop - CAPTION);
  context.fillStyle = lane.side === GPU ? theme.tint : theme.band;
  context.fillRect(0, top + 1, GUTTER, lane.bottom - lane.top - 1);
  context.fillStyle = lane.side === GPU ? theme.accent : theme.muted;
  context.font = '600 10px system-ui, sans-serif';
  context.fillText(sideName(lane.side), 5, y + 11);
  context.font = FONT;
  drawChip(context, fitted(lane.name, plotWidth - 16, FONT), GUTTER + 1, y + 1, theme.text);
}

/** @type {(context: Context, text: string, x: number, y: number, ink: string) => void} */
function drawChip(context, text, x, y, ink) {
  context.fillStyle = theme.card;
  context.fillRect(x, y, textWidth(text, FONT) + 10, CAPTION - 3);
  context.fillStyle = ink;
  context.fillText(text, x + 5, y + CAPTION / 2);
}

/**
 * The least round time that is at least this long.
 * @type {(least: number) => number}
 */
function roundStep(least) {
  if (least > 10 * SECOND && least <= HOUR) {
    return [15, 30, 60, 120, 300, 600, 900, 1800, 3600].find(seconds => seconds * SECOND >= least) * SECOND;
  }
  const unit = least > HOUR ? HOUR : 1;
  const decade = unit * 10 ** Math.floor(Math.log10(least / unit));
  return decade * ([1, 2, 5].find(factor => factor * decade >= least) ?? 10);
}

/** @type {() => {x: number, text: string}[]} */
function ticks() {
  const perPixel = (view.end - view.start) / plotWidth;
  const latest = view.end - extent.start;
  const spacing = textWidth(instant(latest, perPixel * 60), FONT) + 26;
  const step = roundStep(Math.max(perPixel * spacing, 1));
  const first = Math.max(Math.ceil((view.start - extent.start) / step), 0);
  return Array.from({ length: Math.ceil(plotWidth / spacing) + 1 }, (_, nth) => (first + nth) * step)
    .map(time => ({ x: Math.round(xOf(time + extent.start)), text: instant(time, step, latest) }));
}

/** @type {(context: Context, height: number) => void} */
function drawFrames(context, height) {
  const frame = runs.list[chosenRun];
  if (frame && runs.noun === 'frame') {
    const left = clamp(xOf(frame.start), GUTTER, GUTTER + plotWidth);
    context.fillStyle = theme.accent + '14';
    context.fillRect(left, 0, clamp(xOf(frame.end), GUTTER, GUTTER + plotWidth) - left, height);
  }
  const first = firstWhere(frameMarks, at => at >= view.start);
  const past = firstWhere(frameMarks, at => at > view.end);
  // Lines for only some of the frames would pass for all of them.
  if (past - first > plotWidth / 8) return;
  context.fillStyle = theme.accent + '70';
  for (const at of frameMarks.slice(first, past)) context.fillRect(Math.round(xOf(at)), 0, 1, height);
}

/**
 * Outlines a scope where it was recorded and where it ran, and joins the two.
 * @type {(context: Context, place: Place, weight: number) => void}
 */
function drawOutline(context, { scope, side: chosen }, weight) {
  // A canvas drops paths that reach millions of pixels out.
  /** @type {(x: number) => number} */
  const near = x => clamp(x, -4000, plotWidth + 4000);
  const sides = [GPU, CPU].filter(side => has(scope, side));
  const boxes = sides.map(side => boxOf({ scope, side }));
  context.strokeStyle = theme.text;
  boxes.forEach(({ left, right, y }, nth) => {
    const width = near(right) - near(left) - 1;
    const widening = Math.max((isMarker(scope) ? 12 : 4) - width, 0);
    context.lineWidth = sides[nth] === chosen ? weight : 1;
    context.beginPath();
    context.roundRect(near(left) - widening / 2, y, width + widening, LEVEL - 1, 3);
    context.stroke();
  });
  if (boxes.length < 2) return;
  const [ran, recorded] = boxes;
  const middle = (ran.y + LEVEL + recorded.y) / 2;
  context.lineWidth = 1;
  context.beginPath();
  context.moveTo(near(recorded.left), recorded.y);
  context.bezierCurveTo(near(recorded.left), middle, near(ran.left), middle, near(ran.left), ran.y + LEVEL - 1);
  context.stroke();
}

/** @type {() => void} */
function drawTimeline() {
  const width = viewport.clientWidth;
  const height = viewport.clientHeight;
  canvas.style.height = height + 'px';
  const context = clearedContext(canvas, width, height);
  if (!stacked.length) {
    drawChip(context, 'No scope has a time, on the CPU or on the GPU.', 5, 10, theme.muted);
    return;
  }
  const marks = ticks();
  context.fillStyle = theme.line;
  for (const { x } of marks) context.fillRect(x, 0, 1, height);
  drawFrames(context, height);

  const first = firstWhere(stacked, lane => lane.bottom > viewport.scrollTop + AXIS);
  const past = firstWhere(stacked, lane => lane.top + CAPTION > viewport.scrollTop + height);
  const shown = stacked.slice(first, past);
  for (const lane of shown) drawLane(context, lane, height);
  if (hovered) drawOutline(context, hovered, 1.5);
  if (picked) drawOutline(context, picked, 2.5);
  context.clearRect(0, 0, GUTTER, height);
  for (const lane of shown) drawCaption(context, lane);
  if (past < stacked.length) {
    const text = `↓ ${counted(stacked.length - past, 'more track')}`;
    drawChip(context, text, width - textWidth(text, FONT) - 22, height - CAPTION + 3, theme.accent);
  }

  context.fillStyle = theme.card;
  context.fillRect(0, 0, width, AXIS);
  context.fillStyle = theme.muted;
  for (const { x, text } of marks) {
    context.fillRect(x, AXIS - 5, 1, 5);
    if (x + 4 + textWidth(text, FONT) < width) context.fillText(text, x + 4, AXIS / 2 + 1);
  }
}

/** @type {() => void} */
function drawOverview() {
  const width = overview.clientWidth;
  const height = overview.offsetHeight;
  const key = [width, plotWidth, devicePixelRatio].join();
  if (overviewKey !== key) {
    overviewKey = key;
    const context = clearedContext(overviewImage, width, height);
    const shown = stacked.filter(lane => lane.side === stacked[0].side);
    const depths = shown.reduce((most, lane) => clamp(lane.levels.length, most, 5), 2);
    const each = Math.floor((height - 4) / depths);
    for (const lane of shown) {
      lane.levels.slice(0, 5).forEach((level, depth) => eachVisible(level, lane.side, whole, (scope, left, right) => {
        context.fillStyle = paintOf(scope).fill;
        context.fillRect(left, 2 + depth * each, right - left, each);
      }));
    }
  }
  const context = clearedContext(overview, width, height);
  context.drawImage(overviewImage, 0, 0, width, height);
  const scale = plotWidth / (whole.end - whole.start);
  const left = GUTTER + (view.start - whole.start) * scale;
  const right = GUTTER + (view.end - whole.start) * scale;
  context.fillStyle = theme.band + 'a8';
  context.fillRect(GUTTER, 0, left - GUTTER, height);
  context.fillRect(right, 0, width, height);
  context.strokeStyle = theme.accent;
  context.strokeRect(left - 0.5, 0.5, Math.max(right - left, 2), height - 1);
  context.fillStyle = theme.muted;
  context.font = '600 10px system-ui, sans-serif';
  context.fillText('ALL', 5, height / 2 + 1);
}

/** @type {() => void} */
function draw() {
  plotWidth = Math.max(viewport.clientWidth - GUTTER, 1);
  drawTimeline();
  drawOverview();
  drawRuns();
  byId('range').textContent = stacked.length ? duration(view.end - view.start) : '';
}

let drawIsDue = false;

/** @type {() => void} */
function redraw() {
  if (drawIsDue) return;
  drawIsDue = true;
  requestAnimationFrame(() => {
    drawIsDue = false;
    draw();
  });
}
