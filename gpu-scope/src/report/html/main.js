// Puts the page together.

/** @type {() => void} */
function followTheme() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  /** @type {(dark: boolean) => void} */
  const switchTo = dark => {
    setTheme(dark);
    redraw();
  };
  prefersDark.onchange = () => switchTo(prefersDark.matches);
  byId('theme').onclick = () => switchTo(document.documentElement.dataset.theme !== 'dark');
}

/** @type {() => void} */
function followSizes() {
  byId('extent').style.height = totalHeight + 'px';
  viewport.style.height = Math.min(totalHeight, Math.max(innerHeight * 0.38, 220)) + 'px';
  viewport.onscroll = () => {
    hideTooltip();
    redraw();
  };
  new ResizeObserver(redraw).observe(viewport);
  /** @type {() => void} */
  const leaveRoom = () => scroller.style.setProperty('--above', byId('time').offsetHeight + 'px');
  leaveRoom();
  // Changing a size within the observer's own turn would be reported as a loop.
  new ResizeObserver(() => requestAnimationFrame(leaveRoom)).observe(byId('time'));
  addEventListener('scroll', hideTooltip);
  if (!rows.length) return;
  scroller.onscroll = showLines;
  let width = 0;
  new ResizeObserver(() => {
    if (scroller.clientWidth !== width) requestAnimationFrame(sizeColumns);
    width = scroller.clientWidth;
  }).observe(scroller);
}

/** @type {() => void} */
function start() {
  setTheme(matchMedia('(prefers-color-scheme: dark)').matches);
  showHeader();
  showFootnotes();
  if (!rows.length) showThatItIsEmpty();
  byId('statistics').hidden = !rows.length;
  byId('views').hidden = Boolean(data.by_name);
  if (!rows.length && (!stacked.length || summary.skipped)) {
    byId('main').hidden = true;
    byId('keys').hidden = true;
    return;
  }
  followTheme();
  showWallTime();
  showRuns();
  showLargest();
  followSizes();
  if (rows.length) buildTable();
  if (rows.length && data.by_name) setFlat(true);
  listenToPointers();
  listenToKeys();
  listenToButtons();
  draw();
}

start();
