// The table, as a tree or a flat list. Only the lines near the scroll position are in the document,
// so any row can be reached at once, however many there are.

/** @type {HTMLElement} */
const scroller = byId('scroller');
const ROW_HEIGHT = matchMedia('(pointer: coarse)').matches ? 32 : 25;
const HEADING_HEIGHT = 30;
/** Lines come and go in blocks of this many, an even number for the sake of the stripes. */
const BLOCK = 20;

const table = {
  /** @type {Column | null} */
  sortedBy: null,
  downwards: true,
  flat: false,
  /** @type {Set<Row> | null} The rows with a match while there is a search. */
  matching: null,
  /** @type {Row | undefined} */
  selected: undefined,
  /** @type {Row | undefined} The row that has the focus, or would get it. */
  cursor: undefined,
  /** @type {Row[]} */
  lines: [],
  /** @type {Map<Row, HTMLElement>} The lines that are in the document. */
  built: new Map(),
  nameWidth: 0,
};
const figureWidths = columns.slice(1).map(columnWidth);
/** An estimate, with indentation and a badge: measuring every name would take too long. */
const widestName = rows.reduce(
  (most, row) => Math.max(most, row.name.length * 7.5 + row.depth * 16 + (row.gpu_count ? 0 : 50) + (row.origins ? 80 : 0)), 0);

/** @type {() => boolean} */
const isFlat = () => table.flat || Boolean(table.sortedBy?.flattens);

/** @type {(list: Row[]) => Row[]} */
function inOrder(list) {
  const value = table.sortedBy?.value;
  if (!value || list.length < 2) return list;
  const sign = table.downwards ? -1 : 1;
  if (table.sortedBy === nameColumn) return list.toSorted((a, b) => sign * compareNames(a.name, b.name));
  // Rows without a value come last in both directions.
  const keys = list.map(row => sign * (value(row) ?? sign * Number.MAX_VALUE));
  return [...keys.keys()].sort((a, b) => keys[a] - keys[b]).map(at => list[at]);
}

/** @type {() => Row[]} */
function listLines() {
  const wanted = table.matching && new Set(table.matching).add(table.selected);
  if (isFlat()) return inOrder(wanted ? rows.filter(row => wanted.has(row)) : rows);
  // Iterating a set also visits what is added meanwhile, so this reaches the roots.
  for (const row of wanted ?? []) wanted.add(row?.parent);
  const lines = [];
  for (const pending = inOrder(roots).toReversed(); pending.length;) {
    const row = pending.pop();
    if (wanted && !wanted.has(row)) continue;
    lines.push(row);
    if (!row.folded) inOrder(row.children).toReversed().forEach(child => pending.push(child));
  }
  return lines;
}

/** @type {(row: Row) => number} */
const indentOf = row => Math.min(row.depth * (table.nameWidth < 260 ? 8 : 16), table.nameWidth * 0.4);

/**
 * What says, beside a row's name, why its GPU times are missing, or else where it came from.
 * @type {(row: Row) => HTMLElement | null}
 */
function badgeOf(row) {
  const untimed = untimedCount(row);
  if (untimed > 0) {
    const text = row.gpu_count ? `${counted(untimed)} untimed` : 'no time';
    return Object.assign(element('span', 'badge', text), { title: untimedReasons(row) });
  }
  if (row.origins) {
    const title = row.origins.map(origin => data.sources[data.origins.indexOf(origin)]).join('; ');
    return Object.assign(element('span', 'badge host', row.origins.join(', ')), { title });
  }
  if (!onGpu || row.gpu_count) return null;
  return Object.assign(element('span', 'badge host', 'host'), { title: 'It only runs on the CPU' });
}

/**
 * The nearest names above a row, from the outermost down.
 * @type {(row: Row | undefined) => string[]}
 */
function namesAbove(row) {
  const names = [];
  let up = row?.parent;
  for (; up && names.length < 8; up = up.parent) names.unshift(fitted(up.name, 220, FONT));
  return up ? ['…', ...names] : names;
}

/** @type {(row: Row) => HTMLElement} */
function nameCell(row) {
  const flat = isFlat();
  const fold = element('span', 'fold');
  if (!flat && row.children.length) fold.textContent = row.folded ? '▸' : '▾';
  fold.ariaHidden = 'true';
  const indent = flat ? -12 : indentOf(row);
  fold.style.marginLeft = indent + 'px';
  const badge = badgeOf(row);
  const room = table.nameWidth - indent - 52 - (badge ? textWidth(badge.textContent, FONT) + 12 : 0);
  const name = element('span', 'name', fitted(row.name, Math.max(room, 40), BODY_FONT));
  const content = element('div', '', fold, swatch(row.swatch), name);
  if (badge) content.append(badge);
  // The nearest parent comes first, since the end is what gets cut.
  if (flat && row.parent) content.append(element('span', 'within', 'in ' + namesAbove(row).reverse().join(' ‹ ')));
  return Object.assign(element('td', 'scope', content), { title: label(row.name, 1000) });
}

/** @type {(row: Row, at: number) => HTMLElement} */
function tableLine(row, at) {
  const line = element('tr', at % 2 ? 'odd' : '', nameCell(row));
  for (const column of columns.slice(1)) {
    const value = column.value(row);
    const cell = element('td', column.className, value === undefined ? '' : column.show(value, row));
    if (column === shareColumn && value !== undefined) cell.append(shareBar(value, row.swatch));
    line.append(cell);
  }
  line.classList.toggle('context', table.matching?.has(row) === false);
  line.dataset.row = row.index;
  line.ariaRowIndex = at + 2;
  line.ariaLevel = isFlat() ? 1 : row.depth + 1;
  if (!isFlat() && row.children.length) line.ariaExpanded = !row.folded;
  return line;
}

/**
 * Puts the lines around the scroll position into the document, and keeps those that are there.
 * @type {() => void}
 */
function showLines() {
  const body = byId('rows');
  const top = Math.min(Math.floor(scroller.scrollTop / ROW_HEIGHT), table.lines.length);
  const first = Math.max(Math.floor(top / BLOCK) - 1, 0) * BLOCK;
  const wanted = table.lines.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 3 * BLOCK);
  const hadFocus = body.contains(document.activeElement) || document.activeElement === scroller;
  const built = new Map(wanted.map((row, nth) => [row, table.built.get(row) ?? tableLine(row, first + nth)]));
  table.built = built;
  const kept = new Set(built.values());
  [...body.children].filter(line => !kept.has(line)).forEach(line => line.remove());
  [...kept].forEach((line, nth) => {
    if (body.children[nth] !== line) body.insertBefore(line, body.children[nth] ?? null);
  });
  byId('table-extent').style.paddingTop = first * ROW_HEIGHT + 'px';

  const entry = built.has(table.cursor) ? table.cursor : table.lines[top];
  for (const [row, line] of built) {
    line.tabIndex = row === entry ? 0 : -1;
    line.ariaSelected = String(row === table.selected);
    line.classList.toggle('selected', row === table.selected);
  }
  if (hadFocus) (built.get(table.cursor) ?? scroller).focus({ preventScroll: true });
}

/**
 * Gives the names the width that the figures leave, within bounds that keep both readable.
 * @type {() => void}
 */
function sizeColumns() {
  const available = scroller.clientWidth;
  const hasBars = matchMedia('(min-width: 600px)').matches;
  const widths = figureWidths.map((width, at) => width + (hasBars && columns[at + 1] === shareColumn ? 64 : 0));
  const figures = widths.reduce((sum, width) => sum + width, 0);
  const needed = widestName + 70;
  const least = Math.min(needed, available * (hasBars ? 0.33 : 0.52));
  // Past what names need, spare width goes to the figures, so that the two stay near each other.
  const spare = Math.max(available - figures - Math.max(needed, available * 0.36), 0);
  table.nameWidth = Math.floor(Math.max(available - figures - spare, least));
  [table.nameWidth, ...widths.map(width => width + spare / widths.length)].forEach((width, at) => {
    byId('headings').children[at].style.width = width + 'px';
  });
  byId('table').style.width = table.nameWidth + figures + spare + 'px';
  scroller.style.scrollPaddingLeft = table.nameWidth + 'px';
  table.built.clear();
  showLines();
}

/** @type {() => void} */
function showTable() {
  table.lines = listLines();
  table.built.clear();
  columns.forEach((column, at) => {
    const direction = table.downwards ? 'descending' : 'ascending';
    byId('headings').children[at].ariaSort = column === table.sortedBy ? direction : null;
  });
  byId('as-tree').ariaPressed = !isFlat();
  byId('as-flat').ariaPressed = isFlat();
  byId('table').ariaRowCount = table.lines.length + 1;
  const part = table.lines.length < rows.length ? `${counted(table.lines.length)} of ` : '';
  byId('row-count').textContent = part + counted(rows.length, 'row');
  byId('table-extent').style.height = HEADING_HEIGHT + table.lines.length * ROW_HEIGHT + 'px';
  showLines();
}

/**
 * Three times go through both directions and back to the order of recording.
 * @type {(column: Column) => void}
 */
function sortBy(column) {
  const firstDirection = column !== nameColumn;
  if (column !== table.sortedBy) {
    table.sortedBy = column;
    table.downwards = firstDirection;
  } else if (table.downwards === firstDirection) {
    table.downwards = !firstDirection;
  } else {
    table.sortedBy = null;
  }
  scroller.scrollTop = 0;
  showTable();
}

/** @type {(flat: boolean) => void} */
function setFlat(flat) {
  table.flat = flat;
  if (flat && !table.sortedBy) {
    table.sortedBy = selfColumn;
    table.downwards = true;
  }
  if (!flat && table.sortedBy?.flattens) table.sortedBy = null;
  // In a narrow window, the column that gives the order can be out of view.
  const heading = byId('headings').children[columns.indexOf(table.sortedBy)];
  scroller.scrollTo(heading ? heading.offsetLeft + heading.offsetWidth - scroller.clientWidth : 0, 0);
  showTable();
}

/** @type {(row: Row, folded: boolean) => void} */
function setFolded(row, folded) {
  row.folded = folded;
  showTable();
}

/** @type {(shown: Iterable<Row>) => void} */
function unfoldAbove(shown) {
  const above = new Set([...shown].map(row => row.parent));
  for (const row of above) {
    if (!row) continue;
    row.folded = false;
    above.add(row.parent);
  }
}

/**
 * Keeps these rows, and their ancestors; `null` keeps all.
 * @type {(matching: Set<Row> | null) => void}
 */
function filterTable(matching) {
  table.matching = matching;
  unfoldAbove(matching ?? []);
  scroller.scrollTop = 0;
  showTable();
}

/**
 * Marks a row and scrolls to it, whatever hid it.
 * @type {(row: Row | undefined) => void}
 */
function selectRow(row) {
  table.selected = row;
  if (row) {
    table.cursor = row;
    if (!table.lines.includes(row)) {
      unfoldAbove([row]);
      showTable();
    }
    const top = table.lines.indexOf(row) * ROW_HEIGHT;
    // The lower part of the table is often off the screen.
    const onScreen = uncoveredHeight() - scroller.getBoundingClientRect().top;
    const height = onScreen > 4 * ROW_HEIGHT ? Math.min(onScreen, scroller.clientHeight) : scroller.clientHeight;
    const spare = height - HEADING_HEIGHT - ROW_HEIGHT;
    const nearest = clamp(scroller.scrollTop, top - spare, top);
    const isFar = Math.abs(nearest - scroller.scrollTop) > 2 * ROW_HEIGHT;
    scroller.scrollTop = isFar ? top - spare / 3 : nearest;
  }
  showLines();
}

/** @type {() => void} */
function buildTable() {
  scroller.style.setProperty('--row', ROW_HEIGHT + 'px');
  // Scrolling for the last few rows is more trouble than they are worth.
  if (rows.length <= 20) scroller.style.setProperty('--short-table', HEADING_HEIGHT + 21 * ROW_HEIGHT + 'px');
  for (const column of columns) {
    const cell = element('th', column.className, element('button', '', column.heading));
    cell.title = column.meaning;
    cell.onclick = () => sortBy(column);
    byId('headings').append(cell);
  }
  sizeColumns();
  showTable();
}
