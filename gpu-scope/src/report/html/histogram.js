// The histogram of the picked row's times. Each bar leads to the scopes in it.

const BINS = 28;

const histogram = {
  /** @type {Scope[][]} Each holds its slowest scope first. */
  bins: [],
  current: -1,
};

/** @type {(row: Row) => void} */
function showHistogram(row) {
  const side = sideOfRow(row);
  const timed = scopesOf(row).filter(scope => has(scope, side)).sort((a, b) => timeOf(b, side) - timeOf(a, side));
  for (const id of ['histogram', 'histogram-axis', 'spread']) byId(id).hidden = timed.length < 2;
  histogram.bins = [];
  if (timed.length < 2) return;

  const least = timeOf(timed.at(-1), side);
  const most = timeOf(timed[0], side);
  // On a linear scale, one outlier would put all the rest into the first bar.
  const isLog = most > 10 * Math.max(least, 1);
  const scale = isLog ? Math.log1p : Number;
  const range = scale(most) - scale(least);
  histogram.bins = Array.from({ length: BINS }, () => []);
  for (const scope of timed) {
    const along = range > 0 ? (scale(timeOf(scope, side)) - scale(least)) / range : 0.5;
    histogram.bins[Math.min(Math.floor(along * BINS), BINS - 1)].push(scope);
  }

  const fullest = Math.max(...histogram.bins.map(bin => bin.length));
  byId('histogram').style.setProperty('--fill', row.swatch);
  byId('histogram').ariaValueMax = BINS;
  byId('histogram').replaceChildren(...histogram.bins.map(bin => {
    const bar = element('div');
    // A single outlier among thousands still has to show.
    bar.style.setProperty('--height', bin.length ? `max(${bin.length / fullest * 100}%, 3px)` : '0px');
    if (bin.length) {
      const ends = [bin.at(-1), bin[0]].map(scope => duration(timeOf(scope, side)));
      bar.title = `${counted(bin.length, 'scope')}, ${ends.join(' to ')}`;
    }
    return bar;
  }));
  const axis = [duration(least), `${sideName(side)} time${isLog ? ', log scale' : ''}`, duration(most)];
  byId('histogram-axis').replaceChildren(...axis.map(text => element('span', '', text)));
  const figures = ['median', 'p95', 'max'].map(name => `${name} ${bounded(figureOf(row, side, name), row)}`);
  byId('spread').textContent = figures.join(' · ');
}

/** @type {(scope: Scope) => void} */
function markInHistogram(scope) {
  histogram.current = histogram.bins.findIndex(bin => bin.includes(scope));
  const bars = [...byId('histogram').children];
  bars.forEach((bar, at) => bar.classList.toggle('current', at === histogram.current));
  byId('histogram').ariaValueNow = Math.max(histogram.current, 0) + 1;
  byId('histogram').ariaValueText = bars[histogram.current]?.title ?? 'no time';
}

/**
 * Goes to the slowest scope of a bar, or to its next one if the picked scope is in it.
 * @type {(at: number) => void}
 */
function goToBin(at) {
  const bin = histogram.bins[at];
  goTo(placeOf(bin[(bin.indexOf(picked.scope) + 1) % bin.length], picked.side));
}

/** @type {() => number[]} */
const filledBins = () => [...histogram.bins.keys()].filter(at => histogram.bins[at].length);

/** @type {(step: number) => void} */
function stepInHistogram(step) {
  const filled = filledBins();
  const next = filled[clamp(filled.indexOf(histogram.current) + step, 0, filled.length - 1)];
  if (next !== histogram.current) goToBin(next);
}

/**
 * Goes to the nearest bar that is not empty.
 * @type {(along: number) => void}
 */
function pickInHistogram(along) {
  const wanted = along * BINS - 0.5;
  goToBin(filledBins().reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a)));
}
