// Numbers and names as people read them. Times are nanoseconds.

const SECOND = 1e9;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

/**
 * Three significant digits, in the largest of the units, a thousand apart, that leaves at least 1.
 * @type {(value: number, units: string[]) => string}
 */
function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  if (value >= 99.95 || (unit === 0 && Number.isInteger(value))) return value.toFixed(0) + units[unit];
  return value.toFixed(value < 9.995 ? 2 : 1) + units[unit];
}

/** @type {(nanos: number) => string} */
function duration(nanos) {
  const seconds = Math.round(nanos / SECOND);
  if (seconds < 100) return scaled(Math.round(nanos), [' ns', ' µs', ' ms', ' s']);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  return `${counted(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

/**
 * A point in time, with the digits that tell it from one `step` later. `latest` chooses the unit.
 * @type {(nanos: number, step: number, latest?: number) => string}
 */
function instant(nanos, step, latest = nanos) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(latest, 1)) / 3), 3);
  const size = 1000 ** unit;
  const decimals = Math.min(Math.max(Math.ceil(Math.log10(size / step) - 1e-9), 0), 3 * unit);
  const digits = (nanos / size).toFixed(decimals);
  if (latest < 100 * SECOND) return `${digits} ${['ns', 'µs', 'ms', 's'][unit]}`;
  const seconds = parseInt(digits);
  const clock = [Math.floor(seconds / 60) % 60, seconds % 60].map(part => String(part).padStart(2, '0'));
  return `${Math.floor(seconds / 3600)}:${clock.join(':')}${digits.replace(/^\d+/, '')}`;
}

/** @type {(bytes: number) => string} */
const byteCount = bytes => scaled(bytes, [' B', ' kB', ' MB', ' GB', ' TB', ' PB', ' EB']);

/** @type {(count: number) => string} */
const amount = count => scaled(count, ['', 'k', 'M', 'G', 'T', 'P', 'E']);

/** @type {(fraction: number) => string} */
const percent = fraction => (fraction * 100).toFixed(1) + '%';

const withCommas = new Intl.NumberFormat('en');

/** @type {(count: number, noun?: string) => string} */
function counted(count, noun) {
  const digits = withCommas.format(count);
  return noun ? `${digits} ${noun}${count === 1 ? '' : 's'}` : digits;
}

/**
 * Users' text without the characters that would hide, reorder or pile up over what stands beside it.
 * @type {(text: string) => string}
 */
const printable = text => text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, '\ufffd').replace(/(\p{M}{4})\p{M}+/gu, '$1');

/** @type {(name: string, limit?: number) => string} */
function label(name, limit = 300) {
  if (!name.trim()) return '(unnamed)';
  return printable(name.length > limit ? name.slice(0, limit) + '…' : name);
}

/**
 * Puts `worker 2` before `worker 10`.
 * @type {(a: string, b: string) => number}
 */
const compareNames = new Intl.Collator('en', { numeric: true }).compare;
