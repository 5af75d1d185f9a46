// The tree table, the figures in the header, and the details shown on hover.

const PAGE_OF_ROWS = 300;
const table = { sortedBy: null, downwards: true, limit: PAGE_OF_ROWS, selected: null, matching: null };

const timeColumn = (heading, key) => ({ heading, value: row => row[key], show: duration });
const amountColumn = kind => ({ heading: kind, value: row => row[kind + '_invocations'] || undefined, show: amount });
const prefix = onGpu ? 'gpu' : 'cpu';
const columns = [
  { heading: 'scope', className: 'scope', value: row => row.name, show: (_, row) => scopeCell(row) },
  { heading: 'count', value: row => row.count, show: count => count.toLocaleString('en') },
  {
    ...timeColumn(prefix.toUpperCase() + ' total', prefix + '_total_ns'),
    show: (total, row) => (row.derived_span_ns === undefined ? '' : '~') + duration(total),
  },
  timeColumn('self', 'self_ns'),
  { heading: 'share', value: row => row.share, show: shareCell },
  timeColumn('median', prefix + '_median_ns'),
  timeColumn('p95', prefix + '_p95_ns'),
  timeColumn('span', 'derived_span_ns'),
  { heading: 'throughput', value: row => row.bytes_per_second, show: rate => byteCount(rate) + '/s' },
  { heading: 'items/s', value: row => row.items_per_second, show: amount },
  ...['vertex', 'fragment', 'compute'].map(amountColumn),
  ...(onGpu ? [timeColumn('CPU', 'cpu_total_ns')] : []),
  timeColumn('wall median', 'wall_median_ns'),
  {
    heading: 'no time',
    className: 'untimed',
    value: row => Object.values(row.untimed).reduce((sum, count) => sum + count, 0) || undefined,
    show: (_, row) => Object.entries(row.untimed).map(([why, count]) => `${count} ${why}`).join(', '),
  },
].filter(column => rows.some(row => column.value(row) !== undefined));

function swatch(color) {
  const made = element('span', 'swatch');
  made.style.background = color;
  return made;
}

function scopeCell(row) {
  const fold = element('button', 'fold', row.folded ? '▸' : '▾');
  fold.disabled = !row.children.length;
  fold.ariaExpanded = !row.folded;
  fold.ariaLabel = row.folded ? 'Expand' : 'Collapse';
  fold.style.marginLeft = Math.min(row.depth, 24) * 16 + 'px';
  fold.onclick = event => {
    event.stopPropagation();
    row.folded = !row.folded;
    showTable();
    row.line?.querySelector('button').focus();
  };
  return element('span', '', fold, swatch(row.swatch), label(row.name));
}

function shareCell(share, row) {
  const bar = element('span', 'bar');
  bar.style.setProperty('--share', share * 100 + '%');
  bar.style.setProperty('--fill', row.swatch);
  return element('span', '', (share * 100).toFixed(1) + '%', bar);
}

function inOrder(siblings) {
  const value = table.sortedBy?.value;
  if (!value) return siblings;
  const upwards = (a, b) => (a.localeCompare ? a.localeCompare(b, 'en', { numeric: true }) : a - b);
  return siblings.toSorted((a, b) => upwards(value(a) ?? -1, value(b) ?? -1) * (table.downwards ? -1 : 1));
}

/** Keeps the rows for which `matches` holds, and their ancestors; `null` keeps all. */
function filterTable(matches) {
  table.matching = matches && new Map();
  for (const row of matches ? rows.toReversed() : []) {
    if (matches(row)) table.matching.set(row, true);
    if (table.matching.has(row) && row.parent) table.matching.set(row.parent, false);
  }
  showTable();
}

function showTable() {
  byId('headings').replaceChildren(...columns.map(headingCell));
  const lines = [];
  const pending = inOrder(roots).toReversed();
  while (pending.length && lines.length < table.limit) {
    const row = pending.pop();
    if (table.matching && !table.matching.has(row)) continue;
    lines.push(tableLine(row));
    if (!row.folded) inOrder(row.children).toReversed().forEach(child => pending.push(child));
  }
  byId('rows').replaceChildren(...lines);
  byId('more').hidden = !pending.length;
  byId('more').textContent = 'Show more rows';
}

function headingCell(column, nth) {
  const cell = element('th', column.className, element('button', '', column.heading));
  if (column === table.sortedBy) cell.ariaSort = table.downwards ? 'descending' : 'ascending';
  // Three clicks go through both directions and back to the order of recording.
  cell.onclick = () => {
    const firstDirection = nth > 0;
    if (column !== table.sortedBy) Object.assign(table, { sortedBy: column, downwards: firstDirection });
    else if (table.downwards === firstDirection) table.downwards = !firstDirection;
    else table.sortedBy = null;
    showTable();
    byId('headings').children[nth].firstChild.focus();
  };
  return cell;
}

function tableLine(row) {
  const cells = columns.map(column => {
    const value = column.value(row);
    return element('td', column.className, value === undefined ? '' : column.show(value, row));
  });
  row.line = element('tr', table.matching?.get(row) === false ? 'context' : '', ...cells);
  row.line.classList.toggle('selected', row === table.selected);
  row.line.dataset.row = row.index;
  return row.line;
}

function showHeader() {
  document.title = `${label(data.title)} · gpu-scope`;
  byId('title').textContent = label(data.title);
  byId('device').textContent = [summary.adapter, summary.driver, summary.api].filter(Boolean).map(label).join(' · ');
  const figure = (name, value, show, note) => value !== undefined && byId('figures').append(
    element('div', '', element('dt', '', name), element('dd', '', show(value), note ? element('small', '', note) : '')));
  const count = number => number.toLocaleString('en');
  const { gpu_busy_ns: busy, gpu_idle_ns: idle } = summary;
  figure('Scopes', summary.scopes, count, summary.skipped && `after ${count(summary.skipped)} of warm-up`);
  figure('Frames', summary.frames || undefined, count);
  figure('GPU busy', busy, duration, busy && (busy / (busy + idle) * 100).toFixed(1) + '%');
  figure('GPU idle', idle, duration);
  figure('Delay to execution', summary.delay_median_ns, duration, 'median');
  figure('Clock error', summary.clock_error_ns, duration, summary.clock);
  byId('notes').append(...data.notes.map(note => element('li', '', note)));
}

function detailsOf({ scope, marker }) {
  if (marker) return [element('strong', '', label(marker.name)), element('p', '', `Marker at ${duration(marker.at - whole.origin)}`)];
  const field = offset => fields[scope + offset];
  const [row, timing, busy] = [rows[field(ROW)], data.timings[field(TIMING)], field(BUSY)];
  const list = element('dl');
  const add = (name, value, className) => list.append(element('dt', '', name), element('dd', className, value));
  const rate = (offset, show) => show(field(offset)) + (busy > 0 ? ` at ${show(field(offset) * 1e9 / busy)}/s` : '');
  if (field(GPU + LANE) >= 0) add('GPU', `${duration(busy)}, ${timing}`);
  else if (timing !== 'unknown') add('GPU', `no time: ${data.reasons[field(TIMING)]}`, 'untimed');
  if (timing === 'derived') add('Span', duration(field(GPU + LENGTH)));
  if (field(CPU + LANE) >= 0) add('CPU', duration(field(CPU + LENGTH)));
  if (field(WALL) >= 0) add('Wall clock', `${duration(field(WALL))} (not a GPU time)`);
  if (field(BYTES) >= 0) add('Bytes', rate(BYTES, byteCount));
  if (field(ITEMS) >= 0) add('Items', rate(ITEMS, amount));
  const [median, p95] = [row[prefix + '_median_ns'], row[prefix + '_p95_ns']];
  if (row.count > 1 && median !== undefined) add(`All ${row.count}`, `median ${duration(median)}, p95 ${duration(p95)}`);
  if (texts[field(CATEGORY)]) add('Category', label(texts[field(CATEGORY)]));
  if (texts[field(FILE)]) add('Source', `${label(texts[field(FILE)])}:${field(LINE)}`);
  const path = [];
  for (let up = row.parent; up && path.length < 12; up = up.parent) path.unshift(label(up.name));
  const name = element('strong', '', swatch(paintOf(scope).fill), label(texts[field(NAME)]));
  return [element('p', '', path.join(' › ')), name, list];
}
