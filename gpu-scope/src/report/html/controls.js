// Pointer, keyboard and search.

const search = { wanted: null, found: [], at: -1 };

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  const style = getComputedStyle(document.documentElement);
  for (const name of ['card', 'band', 'line', 'text', 'muted', 'accent']) {
    state.theme[name] = style.getPropertyValue('--' + name).trim();
  }
  redraw();
}

function hover(event) {
  const details = byId('details');
  state.hovered = event && hit(event.offsetX, event.offsetY);
  details.hidden = !state.hovered;
  redraw();
  if (!state.hovered) return;
  details.replaceChildren(...detailsOf(state.hovered));
  const beside = (at, size, room) => (at + 16 + size < room ? at + 16 : Math.max(at - 16 - size, 0));
  const x = beside(event.clientX, details.offsetWidth, document.documentElement.clientWidth);
  details.style.translate = `${x}px ${beside(event.clientY, details.offsetHeight, innerHeight)}px`;
}

function scopesWhere(wanted) {
  const found = [];
  for (let scope = 0; scope < fields.length; scope += STRIDE) if (wanted(scope)) found.push(scope);
  return found;
}

function select(row) {
  table.selected?.line?.classList.remove('selected');
  table.selected = row;
  row?.line?.classList.add('selected');
  highlight(row ? scope => fields[scope + ROW] === row.index : search.wanted);
}

function runSearch() {
  const query = byId('search').value.trim().toLowerCase();
  const matching = texts.map(text => text.toLowerCase().includes(query));
  const start = scope => fields[scope + (fields[scope + GPU + LANE] >= 0 ? GPU : CPU) + START];
  search.wanted = query ? scope => matching[fields[scope + NAME]] : null;
  search.found = query ? scopesWhere(search.wanted).sort((a, b) => start(a) - start(b)) : [];
  search.at = -1;
  const count = search.found.length;
  const found = count ? `${count.toLocaleString('en')} found · Enter steps through` : 'No match';
  byId('matches').textContent = query && found;
  const foundRows = new Set(search.found.map(scope => fields[scope + ROW]));
  filterTable(query ? row => foundRows.has(row.index) : null);
  select(null);
}

byId('search').oninput = runSearch;
byId('search').onkeydown = event => {
  const count = search.found.length;
  if (event.key !== 'Enter' || !count) return;
  search.at = (event.shiftKey ? Math.max(search.at, 0) + count - 1 : search.at + 1) % count;
  byId('matches').textContent = `${search.at + 1} of ${count.toLocaleString('en')}`;
  reveal(search.found[search.at]);
};

const pan = pixels => setView(timeAt(GUTTER + pixels), view.end - view.start);

canvas.addEventListener('wheel', event => {
  // Over the names, the wheel scrolls through the lanes.
  if (event.offsetX < GUTTER) return;
  event.preventDefault();
  const [x, y] = [event.deltaX, event.deltaY].map(delta => delta * (event.deltaMode ? 30 : 1));
  if (event.shiftKey || Math.abs(x) > Math.abs(y)) pan(x || y);
  else zoom(Math.exp(Math.min(Math.max(y * (event.ctrlKey ? 0.01 : 0.0025), -1), 1)), timeAt(event.offsetX));
  hover(event);
}, { passive: false });

let drag = null;
canvas.onpointerdown = event => {
  if (event.button !== 0) return;
  drag = { x: event.clientX, y: event.clientY, distance: 0 };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = event => {
  if (!drag) return hover(event);
  const [x, y] = [drag.x - event.clientX, drag.y - event.clientY];
  drag = { x: event.clientX, y: event.clientY, distance: drag.distance + Math.hypot(x, y) };
  viewport.scrollTop += y;
  pan(x);
  hover(null);
};
canvas.onpointerup = event => {
  hover(event);
  const row = rows[fields[state.hovered?.scope + ROW]];
  if (drag?.distance < 4) select(row === table.selected ? null : row);
  drag = null;
};
canvas.onpointercancel = () => { drag = null; };
canvas.onpointerleave = () => hover(null);
canvas.ondblclick = () => {
  if (state.hovered?.scope !== undefined) reveal(state.hovered.scope, state.hovered.side);
  select(null);
};

overview.onpointerdown = overview.onpointermove = event => {
  if (!event.buttons) return;
  overview.setPointerCapture(event.pointerId);
  const middle = whole.start + (event.offsetX - GUTTER) / plotWidth * (whole.end - whole.start);
  setView(middle - (view.end - view.start) / 2, view.end - view.start);
};

const rowOf = event => rows[event.target.closest('tr')?.dataset.row];
byId('rows').onclick = event => select(rowOf(event) === table.selected && event.detail < 2 ? null : rowOf(event));
byId('rows').ondblclick = event => {
  const row = rowOf(event);
  if (!row || event.target.closest('button')) return;
  const time = scope => fields[scope + (row.gpu_count ? BUSY : CPU + LENGTH)];
  reveal(scopesWhere(scope => fields[scope + ROW] === row.index).reduce((a, b) => (time(b) > time(a) ? b : a)));
  scrollTo({ top: 0, behavior: 'smooth' });
};
byId('more').onclick = () => {
  table.limit *= 3;
  showTable();
};

const actions = {
  w: () => zoom(1 / 1.6),
  s: () => zoom(1.6),
  a: () => pan(-plotWidth / 8),
  d: () => pan(plotWidth / 8),
  0: () => setView(whole.start, Infinity),
  '/': () => byId('search').select(),
  escape: () => select(null),
};
Object.assign(actions, { '+': actions.w, '-': actions.s, arrowleft: actions.a, arrowright: actions.d });
[byId('zoom-in').onclick, byId('zoom-out').onclick, byId('fit').onclick] = [actions.w, actions.s, actions[0]];
addEventListener('keydown', event => {
  const action = actions[event.key.toLowerCase()];
  if (!action || event.target === byId('search') || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
  hover(null);
});

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId('theme').onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');
viewport.onscroll = redraw;
new ResizeObserver(redraw).observe(viewport);

setTheme(prefersDark.matches);
showHeader();
showTable();
draw();
