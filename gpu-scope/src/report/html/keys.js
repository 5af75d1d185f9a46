// Keys, and the buttons that do the same. page.html lists the keys for the reader.

/** @type {Record<string, () => void>} */
const pageKeys = {
  w: () => zoom(1 / 1.6),
  s: () => zoom(1.6),
  '+': () => pageKeys.w(),
  '-': () => pageKeys.s(),
  0: () => setView(whole.start, Infinity),
  a: () => pan(-plotWidth / 8),
  d: () => pan(plotWidth / 8),
  ArrowLeft: () => pageKeys.a(),
  ArrowRight: () => pageKeys.d(),
  ',': () => goToRun(chosenRun - 1),
  '.': () => goToRun(chosenRun + 1),
  '/': () => byId('search').select(),
  t: () => setFlat(!isFlat()),
  '?': () => byId('keys').focus(),
  f: () => jumpTo(picked?.side),
  j: () => jumpTo(picked?.side === GPU ? CPU : GPU),
  '[': () => stepInRow(-1),
  ']': () => stepInRow(1),
  m: () => goToSlowest(table.selected),
  c: copySource,
  Escape: () => pick(null),
};

/** @type {Record<string, () => void>} */
const timelineKeys = {
  Enter: () => (pickIsShown() ? goTo(picked) : stepTo(firstPlaceInView())),
  ArrowLeft: () => (pickIsShown() ? stepTo(placeBeside(picked, -1)) : pageKeys.a()),
  ArrowRight: () => (pickIsShown() ? stepTo(placeBeside(picked, 1)) : pageKeys.d()),
  ArrowUp: () => stepTo(pickIsShown() ? placeAcross(picked, -1) : firstPlaceInView()),
  ArrowDown: () => stepTo(pickIsShown() ? placeAcross(picked, 1) : firstPlaceInView()),
};

/** @type {() => boolean} */
const pickIsShown = () => picked !== null && has(picked.scope, picked.side);

/**
 * The keys of a list or a chart, for a function that moves by so many places and stops at the ends.
 * @type {(move: (step: number) => void, back: string, forth: string, page: number) => Record<string, () => void>}
 */
const steppingKeys = (move, back, forth, page) => ({
  [back]: () => move(-1),
  [forth]: () => move(1),
  PageUp: () => move(-page),
  PageDown: () => move(page),
  Home: () => move(-Infinity),
  End: () => move(Infinity),
});

/** @type {(row: Row) => void} */
function focusRow(row) {
  pickRow(row);
  table.built.get(row).focus({ preventScroll: true });
  scrollPageToRow();
}

/**
 * The keys while a row has the focus.
 * @type {(row: Row) => Record<string, () => void>}
 */
function rowKeys(row) {
  const canFold = !isFlat() && row.children.length > 0;
  const { lines } = table;
  /** @type {(step: number) => void} */
  const move = step => focusRow(lines[clamp(lines.indexOf(row) + step, 0, lines.length - 1)]);
  return {
    ...steppingKeys(move, 'ArrowUp', 'ArrowDown', Math.floor(scroller.clientHeight / ROW_HEIGHT) - 2),
    ArrowLeft: () => {
      if (scroller.scrollLeft > 0) scroller.scrollLeft -= 80;
      else if (canFold && !row.folded) setFolded(row, true);
      else if (!isFlat() && row.parent) focusRow(row.parent);
    },
    ArrowRight: () => {
      if (canFold && row.folded) setFolded(row, false);
      else scroller.scrollLeft += 80;
    },
    ' ': () => focusRow(row),
    Enter: () => goToSlowest(row),
  };
}

/** @type {(event: KeyboardEvent) => void} */
function keyInTable(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  // The scroller holds the focus for a row that has left the document.
  const row = target === scroller ? table.cursor : rows[target.dataset.row];
  if (row) {
    table.cursor = row;
    actOnKey(event, rowKeys(row));
  }
  // Arrows on a heading scroll the table, and must not also pan the timeline.
  if (event.key.startsWith('Arrow')) event.stopPropagation();
}

/** @type {(event: KeyboardEvent) => void} */
function keyInSearch(event) {
  event.stopPropagation();
  actOnKey(event, {
    Enter: () => stepInMatches(event.shiftKey ? -1 : 1),
    Escape: () => {
      byId('search').value = '';
      runSearch();
      canvas.focus({ preventScroll: true });
    },
  });
}

/** @type {() => void} */
function listenToKeys() {
  addEventListener('keydown', event => actOnKey(event, pageKeys));
  if (stacked.length) canvas.onkeydown = event => actOnKey(event, timelineKeys);
  byId('statistics').onkeydown = keyInTable;
  byId('search').onkeydown = keyInSearch;
  const tenth = Math.ceil(runs.list.length / 10);
  const runKeys = steppingKeys(step => goToRun(chosenRun + step), 'ArrowLeft', 'ArrowRight', tenth);
  runsChart.onkeydown = event => actOnKey(event, { ...runKeys, Enter: () => goToRun(chosenRun) });
  const binKeys = steppingKeys(stepInHistogram, 'ArrowLeft', 'ArrowRight', 5);
  byId('histogram').onkeydown = event => actOnKey(event, binKeys);
}

/** @type {() => void} */
function listenToButtons() {
  const actions = {
    'previous-match': () => stepInMatches(-1),
    'next-match': () => stepInMatches(1),
    'zoom-out': pageKeys.s,
    'zoom-in': pageKeys.w,
    fit: pageKeys[0],
    help: pageKeys['?'],
    'slowest-run': () => goToRun(slowestRunIn(0, runs.list.length)),
    unpick: pageKeys.Escape,
    'to-recording': () => jumpTo(CPU),
    'to-execution': () => jumpTo(GPU),
    copy: pageKeys.c,
    'previous-peer': pageKeys['['],
    'next-peer': pageKeys[']'],
    'slowest-peer': pageKeys.m,
    'to-notes': () => byId('notes').focus(),
    'as-tree': () => setFlat(false),
    'as-flat': () => setFlat(true),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  byId('search').oninput = runSearch;
}
