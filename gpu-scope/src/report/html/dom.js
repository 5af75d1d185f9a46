// Elements and canvases. Users' text only ever goes into text nodes, attributes and `fillText`.

const FONT = '12px system-ui, sans-serif';
const BOLD_FONT = '600 ' + FONT;
const BODY_FONT = '13px system-ui, sans-serif';

/**
 * The style sheet's colours, for the canvases.
 * @type {Record<string, string>}
 */
const theme = {};

/** @type {(id: string) => any} */
const byId = id => document.getElementById(id);

/** @type {(tag: string, className?: string, ...children: (Node | string)[]) => any} */
function element(tag, className = '', ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @type {(color: string) => HTMLElement} */
function swatch(color) {
  const made = element('span', 'swatch');
  made.style.background = color;
  return made;
}

/** @type {(fraction: number, color: string) => HTMLElement} */
function shareBar(fraction, color) {
  const bar = element('span', 'bar');
  bar.style.setProperty('--share', fraction * 100 + '%');
  bar.style.setProperty('--fill', color);
  return bar;
}

const ruler = element('canvas').getContext('2d');
let rulerFont = '';

/** @type {(text: string, font: string) => number} */
function textWidth(text, font) {
  // Setting a font parses it, which costs more than the measuring.
  if (font !== rulerFont) ruler.font = rulerFont = font;
  return ruler.measureText(text).width;
}

/**
 * An empty canvas of this size in CSS pixels, at the screen's resolution.
 * @type {(target: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D}
 */
function clearedContext(target, width, height) {
  const across = Math.max(Math.round(width * devicePixelRatio), 1);
  const down = Math.max(Math.round(height * devicePixelRatio), 1);
  if (target.width !== across) target.width = across;
  if (target.height !== down) target.height = down;
  const context = target.getContext('2d');
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = FONT;
  context.textBaseline = 'middle';
  return context;
}

/** @type {(dark: boolean) => void} */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  const style = getComputedStyle(document.documentElement);
  for (const name of ['card', 'band', 'line', 'faint', 'text', 'muted', 'accent', 'tint', 'warning']) {
    theme[name] = style.getPropertyValue('--' + name).trim();
  }
}

/**
 * Runs the action for the event's key, if there is one, and lets nothing else have that key.
 * @type {(event: KeyboardEvent, actions: Record<string, () => void>) => void}
 */
function actOnKey(event, actions) {
  // AltGr, which some layouts need for brackets, also reads as Ctrl and Alt.
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
  const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || isShortcut || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}
