// Search by name. The current match is the picked scope.

const search = {
  /** @type {((scope: Scope) => boolean) | null} */
  wanted: null,
  /** @type {Scope[]} Earliest first. */
  found: [],
  at: -1,
};

/** @type {() => void} */
function runSearch() {
  const query = byId('search').value.trim().toLowerCase();
  const inText = texts.map(text => text.toLowerCase().includes(query));
  // With merged numbers, a row's name is not that of its scopes, and either may be searched for.
  const inRow = rows.map(row => row.name.toLowerCase().includes(query));
  /** @type {(scope: Scope) => number} */
  const start = scope => startOf(scope, has(scope, GPU) ? GPU : CPU);
  search.wanted = query ? scope => inText[fields[scope + NAME]] || inRow[fields[scope + ROW]] === true : null;
  search.found = query ? scopesWhere(search.wanted).sort((a, b) => start(a) - start(b)) : [];
  search.at = -1;
  // Clearing the search keeps the match that it led to.
  pick(query ? null : picked);
  if (query) highlight(search.wanted);
  else highlightRow(table.selected);
  filterTable(query ? new Set(search.found.map(rowOf).filter(Boolean)) : null);
  selectRow(table.selected);
}

/** @type {() => void} */
function showMatchCount() {
  const count = search.found.length;
  const at = picked ? search.found.indexOf(picked.scope) : -1;
  if (at >= 0) search.at = at;
  let text = at < 0 ? `${counted(count)} found` : `${counted(at + 1)} of ${counted(count)}`;
  if (count === 0) text = search.wanted ? 'No match' : '';
  byId('matches').textContent = text;
  byId('previous-match').hidden = count === 0;
  byId('next-match').hidden = count === 0;
}

/**
 * Goes to the next (1) or the previous (-1) match.
 * @type {(step: number) => void}
 */
function stepInMatches(step) {
  const count = search.found.length;
  if (count === 0) return;
  const from = step < 0 ? Math.max(search.at, 0) : search.at;
  goTo(placeOf(search.found[(from + step + count) % count]));
}
