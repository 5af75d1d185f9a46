// The panel: the picked scope's details, or with none picked, the rows that took the most time.

/** @type {(heading: string, key: string, limit: number) => void} */
function listLargest(heading, key, limit) {
  const times = rows.map(row => row[key] ?? 0);
  const largest = [...times.keys()].filter(at => times[at] > 0).sort((a, b) => times[b] - times[a]).slice(0, limit);
  if (largest.length) byId('largest').append(element('h2', '', heading));
  for (const at of largest) {
    const row = rows[at];
    const name = element('span', '', fitted(row.name, 215, BODY_FONT));
    if (row.parent) name.append(element('span', 'within', 'in ' + namesAbove(row).at(-1)));
    const button = element('button', '', name, element('span', '', key === 'self_ns' ? bounded(times[at], row) : duration(times[at])));
    button.append(shareBar(times[at] / times[largest[0]], row.swatch));
    button.title = [...namesAbove(row), label(row.name)].join(' › ');
    button.onclick = () => {
      pickRow(row);
      byId('unpick').focus();
    };
    byId('largest').append(button);
  }
}

/** @type {() => void} */
function showLargest() {
  if (onGpu) listLargest('Largest GPU self times', 'self_ns', 4);
  listLargest('Largest CPU self times', 'cpu_self_ns', onGpu ? 3 : 8);
}

/** @type {(scope: Scope) => string} */
function whereabouts(scope) {
  const row = rowOf(scope);
  const parts = row?.parent ? ['in ' + namesAbove(row).join(' › ')] : [];
  const isSlowest = row?.count > 1 && scope === histogram.bins.at(-1)?.[0];
  if (isSlowest) parts.push(`the slowest of ${counted(row.count)}`);
  return parts.join(' · ');
}

/** @type {(place: Place | null) => void} */
function showPanel(place) {
  const hadFocus = byId('panel').contains(document.activeElement);
  byId('picked').hidden = !place;
  byId('unpicked').hidden = Boolean(place);
  if (!place) {
    if (hadFocus) canvas.focus({ preventScroll: true });
    return;
  }
  const { scope, side } = place;
  const row = rowOf(scope);
  const name = label(nameOf(scope), 4096);
  byId('picked-name').replaceChildren(swatch(paintOf(scope).fill), name);
  byId('picked-name').classList.toggle('long', name.length > 60);
  byId('picked-path').textContent = whereabouts(scope);
  byId('picked-facts').replaceChildren(...factsOf(scope));

  byId('jumps').hidden = !has(scope, CPU) || !has(scope, GPU);
  byId('to-recording').ariaPressed = side === CPU;
  byId('to-execution').ariaPressed = side === GPU;

  const folders = sourceOf(scope).slice(-1000).split(/(?<=[/\\])/);
  byId('source').replaceChildren(...folders.flatMap(folder => [folder, element('wbr')]));
  byId('source-line').hidden = !sourceOf(scope);
  byId('copy').textContent = 'Copy';

  byId('peers').hidden = !(row?.count > 1);
  if (row?.count > 1) {
    byId('position').textContent = `${counted((scope - row.firstScope) / STRIDE + 1)} of ${counted(row.count)}`;
    markInHistogram(scope);
  }
  byId('spoken').textContent = `${label(name)}, ${has(scope, side) ? duration(timeOf(scope, side)) : 'no time'}`;
}

/** @type {() => Promise<void>} */
async function copySource() {
  const source = picked && sourceOf(picked.scope);
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source);
    byId('copy').textContent = 'Copied';
  } catch {
    // A page that is served over plain HTTP has no `navigator.clipboard`.
    getSelection().selectAllChildren(byId('source'));
    byId('copy').textContent = document.execCommand('copy') ? 'Copied' : 'Selected';
  }
}
