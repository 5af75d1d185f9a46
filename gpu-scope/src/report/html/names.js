// Shortens names so that they can still be told apart. Generated names, such as those of C++
// kernels, often differ only in one word in the middle, so that word is what has to stay.

const SHORT_NAME = 12;
const MOST_FORKS = 4;
/** The fewest characters that show a difference with the start of its word and an ellipsis. */
const SHORTEST_PIECE = 7;

/** @type {(a: string, b: string) => number} */
function commonLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/**
 * Where the word or number around a position begins, if that is near.
 * @type {(name: string, at: number) => number}
 */
function wordStart(name, at) {
  const before = name.slice(Math.max(at - 4, 0), at);
  return at - before.match(/[\p{L}\p{N}]*$/u)[0].length;
}

const sortedNames = [...new Set([...texts, ...rows.map(row => row.name), ...lanes.map(lane => lane.name)])]
  .filter(name => name.length > SHORT_NAME)
  .sort();
/** @type {Map<string, number[]>} */
const knownForks = new Map();

/**
 * The last few positions at which the name parts from other names, in order.
 * @type {(name: string) => number[]}
 */
function forksOf(name) {
  if (knownForks.has(name)) return knownForks.get(name);
  const forks = [];
  // The names that share `prefix` stand together. The two beside them share the most of the rest.
  for (let prefix = name; forks.length < MOST_FORKS;) {
    const first = firstWhere(sortedNames, other => other >= prefix);
    const past = firstWhere(sortedNames, other => !other.startsWith(prefix), first);
    const beside = [sortedNames[first - 1], sortedNames[past]];
    if (prefix === name && past - first > 1) beside.push(name);
    const fork = wordStart(name, Math.max(...beside.map(other => commonLength(name, other ?? ''))));
    if (fork < SHORT_NAME / 2 || fork >= forks[0]) break;
    forks.unshift(fork);
    prefix = name.slice(0, fork);
  }
  knownForks.set(name, forks);
  return forks;
}

/**
 * The forks that need a piece of their own. Each piece shortens the start, which may then lose another.
 * @type {(name: string, length: number) => number[]}
 */
function forksToShow(name, length) {
  const most = Math.floor(length / SHORTEST_PIECE) - 1;
  let needed = [];
  for (let pieces = 0; pieces <= most; pieces++) {
    needed = forksOf(name).filter(fork => fork > length / (pieces + 1) - SHORTEST_PIECE);
    if (needed.length <= pieces) return needed;
  }
  return most > 0 ? needed.slice(-most) : [];
}

/**
 * About `length` characters of the name: its start, and a piece from each fork that this leaves out.
 * @type {(name: string, length: number) => string}
 */
function shortened(name, length) {
  const forks = forksToShow(name, length);
  const each = Math.floor(length / (forks.length + 1));
  let text = name.slice(0, length - forks.length * each - 1);
  let end = text.length;
  for (const fork of forks) {
    const start = Math.max(Math.min(fork, name.length - each + 1), end);
    text += (start > end ? '…' : '') + name.slice(start, start + each - 1);
    end = start + each - 1;
  }
  // A cut can fall between the halves of a character.
  return printable(end < name.length ? text + '…' : text).replace(/\p{Cs}/gu, '');
}

/**
 * As much of the name as fits in `room` pixels; nothing if that is too little to read.
 * @type {(name: string, room: number, font: string) => string}
 */
function fitted(name, room, font) {
  let text = label(name, 1000);
  let length = text.length;
  for (let width = textWidth(text, font); width > room; width = textWidth(text, font)) {
    length = Math.min(Math.floor(length * room / width), length - 1);
    if (length < 3) return '';
    text = shortened(name, length);
  }
  return text;
}
