// The picked scope, which the timeline, the charts, the table and the panel all follow.

/** @type {Place | null} */
let picked = null;

/** @type {(place: Place | null) => void} */
function pick(place) {
  const before = picked && rowOf(picked.scope);
  const row = place && rowOf(place.scope);
  picked = place;
  if (row !== before) {
    if (row) showHistogram(row);
    showPartOfRuns(row);
    // A search keeps its own matches lit.
    if (!search.wanted) highlightRow(row);
    byId('panel').scrollTop = 0;
  }
  chooseRun(place ? runOf(place.scope) : -1);
  hideTooltip();
  showPanel(place);
  selectRow(row);
  showMatchCount();
  redraw();
}

/** @type {(row: Row | undefined) => void} */
const highlightRow = row => highlight(row ? scope => fields[scope + ROW] === row.index : null);

/**
 * Picks a row by its slowest scope, and leaves the view where it is.
 * @type {(row: Row) => void}
 */
function pickRow(row) {
  const isPicked = picked && rowOf(picked.scope) === row;
  pick(isPicked ? picked : placeOf(slowestOf(row)));
}

/**
 * Picks a scope and zooms to it.
 * @type {(place: Place) => void}
 */
function goTo(place) {
  pick(place);
  fit(place);
  scrollPageToBoth();
}

/**
 * Picks a scope and moves to it at the same zoom.
 * @type {(place: Place) => void}
 */
function stepTo(place) {
  pick(place);
  bringIntoView(place);
  scrollPageToPicked();
}

/**
 * How much of the window's height is free. In a narrow one, the panel lies over the page.
 * @type {() => number}
 */
function uncoveredHeight() {
  const panel = byId('panel');
  return picked && getComputedStyle(panel).position === 'fixed' ? panel.getBoundingClientRect().top : innerHeight;
}

/**
 * Shows the picked scope's row too, if that takes nothing of the timeline off the screen.
 * @type {() => void}
 */
function scrollPageToBoth() {
  const overhang = table.built.get(table.selected)?.getBoundingClientRect().bottom - uncoveredHeight();
  const spare = byId('time').getBoundingClientRect().top;
  if (overhang > 0 && overhang <= spare) scrollBy(0, Math.min(overhang + 8, spare));
  scrollPageToPicked();
}

/** @type {() => void} */
function scrollPageToPicked() {
  if (!has(picked.scope, picked.side)) return;
  const y = viewport.getBoundingClientRect().top + boxOf(picked).y;
  const overhang = y + LEVEL - uncoveredHeight();
  if (y < 0) scrollBy(0, Math.max(byId('time').getBoundingClientRect().top - 8, overhang + LEVEL));
  else if (overhang > 0) scrollBy(0, overhang + LEVEL);
}

/** @type {() => void} */
function scrollPageToRow() {
  const { top, bottom } = table.built.get(table.cursor).getBoundingClientRect();
  const overhang = bottom - uncoveredHeight();
  if (top < 0) scrollBy(0, top - HEADING_HEIGHT);
  else if (overhang > 0) scrollBy(0, overhang + 8);
}

/** @type {(side: Side) => void} */
function jumpTo(side) {
  if (picked) goTo(placeOf(picked.scope, side));
}

/**
 * Goes to the next (1) or the previous (-1) scope of the picked row.
 * @type {(step: number) => void}
 */
function stepInRow(step) {
  const row = picked && rowOf(picked.scope);
  if (!row) return;
  const nth = ((picked.scope - row.firstScope) / STRIDE + step + row.count) % row.count;
  goTo(placeOf(row.firstScope + nth * STRIDE, picked.side));
}

/** @type {(row: Row | undefined) => void} */
function goToSlowest(row) {
  if (row) goTo(placeOf(slowestOf(row)));
}
