// Mouse, pen and touch.

/**
 * How many pixels a pointer may miss by.
 * @type {(event: MouseEvent) => number}
 */
const reachOf = event => (/** @type {PointerEvent} */ (event).pointerType === 'touch' ? 10 : 2);

/** @type {(event: MouseEvent) => void} */
function hover(event) {
  hideTooltip();
  hovered = hit(event.offsetX, event.offsetY, 2);
  if (!hovered) return;
  showTooltip(event, scopeTooltip(hovered.scope));
  redraw();
}

/** @type {(event: WheelEvent) => void} */
function turnWheel(event) {
  // Over the strip on the left, the wheel scrolls through the lanes.
  if (event.offsetX < GUTTER) return;
  event.preventDefault();
  const [x, y] = [event.deltaX, event.deltaY].map(delta => delta * (event.deltaMode ? 30 : 1));
  if (event.shiftKey || Math.abs(x) > Math.abs(y)) pan(x || y);
  else zoom(Math.exp(clamp(y * (event.ctrlKey ? 0.01 : 0.0025), -1, 1)), timeAt(event.offsetX));
  hover(event);
}

/** @type {Map<number, {x: number, y: number}>} The pointers that are down on the timeline. */
const pressed = new Map();
let dragged = 0;

/** @type {(event: PointerEvent) => void} */
function press(event) {
  if (event.button !== 0) return;
  // With a second finger down, it is no longer a tap.
  dragged = pressed.size ? Infinity : 0;
  pressed.set(event.pointerId, { x: event.offsetX, y: event.clientY });
  canvas.setPointerCapture(event.pointerId);
}

/**
 * One pointer pans, and two zoom so that what is under each stays there.
 * @type {(event: PointerEvent) => void}
 */
function movePointer(event) {
  const from = pressed.get(event.pointerId);
  if (!from) {
    if (event.pointerType !== 'touch') hover(event);
    return;
  }
  const to = { x: event.offsetX, y: event.clientY };
  const other = [...pressed.values()].find(point => point !== from);
  pressed.set(event.pointerId, to);
  dragged += Math.hypot(to.x - from.x, to.y - from.y);
  if (other) {
    zoom(Math.max(Math.abs(from.x - other.x), 20) / Math.max(Math.abs(to.x - other.x), 20), timeAt(other.x));
    return;
  }
  // The browser itself scrolls for a finger.
  if (event.pointerType !== 'touch') viewport.scrollTop += from.y - to.y;
  pan(from.x - to.x);
}

/**
 * A click or a tap picks, and a second one fits.
 * @type {(event: MouseEvent) => void}
 */
function clickTimeline(event) {
  if (dragged > reachOf(event) + 2) return;
  if (event.detail > 1 && picked) {
    fit(picked);
    return;
  }
  pick(hit(event.offsetX, event.offsetY, reachOf(event)));
  if (picked) scrollPageToPicked();
}

/** @type {(event: PointerEvent) => void} */
function dragOverview(event) {
  if (!event.buttons) return;
  overview.setPointerCapture(event.pointerId);
  const middle = whole.start + (event.offsetX - GUTTER) / plotWidth * (whole.end - whole.start);
  setView(middle - (view.end - view.start) / 2, view.end - view.start);
}

/** @type {(event: MouseEvent) => void} */
function clickRow(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const row = rows[target.closest('tr')?.dataset.row];
  if (!row) return;
  table.cursor = row;
  if (target.matches('.fold:not(:empty)')) {
    setFolded(row, !row.folded);
  } else if (event.detail > 1) {
    goToSlowest(row);
  } else {
    pickRow(row);
    scrollPageToRow();
  }
}

/** @type {() => void} */
function listenToPointers() {
  canvas.addEventListener('wheel', turnWheel, { passive: false });
  canvas.onpointerdown = press;
  canvas.onpointermove = movePointer;
  canvas.onpointerup = event => pressed.delete(event.pointerId);
  canvas.onpointercancel = event => pressed.delete(event.pointerId);
  canvas.onpointerleave = hideTooltip;
  canvas.onclick = clickTimeline;
  // The browser must not take a pinch for scrolling.
  canvas.addEventListener('touchmove', event => {
    if (event.touches.length > 1 && event.cancelable) event.preventDefault();
  }, { passive: false });

  overview.onpointerdown = dragOverview;
  overview.onpointermove = dragOverview;
  runsChart.onclick = event => goToRun(runAt(event.offsetX, reachOf(event) + 1));
  runsChart.onpointermove = event => {
    if (event.pointerType !== 'touch') showTooltip(event, runTooltip(runAt(event.offsetX, 3)));
  };
  runsChart.onpointerleave = hideTooltip;
  byId('histogram').onclick = event => {
    const { left, width } = byId('histogram').getBoundingClientRect();
    pickInHistogram((event.clientX - left) / width);
  };
  byId('rows').onclick = clickRow;
}
