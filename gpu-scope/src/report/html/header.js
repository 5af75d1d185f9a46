// What the page says about the trace as a whole.

/** @type {(name: string, value: number | undefined, show: (value: number) => string, aside?: string) => void} */
function addFigure(name, value, show, aside) {
  if (value === undefined) return;
  const figure = element('dd', '', show(value), aside ? element('small', '', aside) : '');
  byId('figures').append(element('div', '', element('dt', '', name), figure));
}

/** @type {() => void} */
function showHeader() {
  document.title = `${label(data.title)} · gpu-scope`;
  byId('title').textContent = label(data.title);
  const device = [summary.adapter, summary.driver, summary.api].filter(Boolean);
  byId('device').textContent = device.map(part => label(part)).join(' · ');

  const { gpu_busy_ns: busy, gpu_idle_ns: idle } = summary;
  addFigure('Scopes', summary.scopes, counted, summary.skipped && `after ${counted(summary.skipped)} of warm-up`);
  addFigure('Frames', summary.frames || undefined, counted);
  addFigure('GPU busy', busy, duration, busy && percent(busy / (busy + idle)));
  addFigure('GPU idle', idle, duration);
  addFigure('Delay to execution', summary.delay_median_ns, duration, 'median');
  addFigure('Clock error', summary.clock_error_ns, duration, summary.clock);
  for (const caveat of data.caveats) byId('notes').append(element('li', '', printable(caveat)));
}

/** @type {() => void} */
function showThatItIsEmpty() {
  const [heading, advice] = byId('empty').children;
  byId('empty').hidden = false;
  if (summary.skipped) {
    heading.textContent = 'Nothing is left after the warm-up';
    advice.textContent = `All ${counted(summary.skipped, 'scope')} were skipped. Skip fewer runs, or record more.`;
    return;
  }
  heading.textContent = stacked.length || frameMarks.length ? 'This trace has no scopes' : 'This trace is empty';
  advice.textContent = 'No scope was recorded. Check that a profiler was installed, that GPU_SCOPE was not off, ' +
    'and that the profiler was flushed before the trace was saved.';
}
