/* exported color, seriesColor, paintWithTheme, startTheme */

const SERIES_COLORS = 9;

// A canvas cannot follow CSS, so each is painted again.
/** @type {(() => void)[]} */
const painters = [];

/** @param {string} variable */
function color(variable) {
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

/** @param {number} series */
function seriesColor(series) {
  return `--series-${series % SERIES_COLORS}`;
}

/** @param {() => void} paint Called once the page is laid out, and on each change of theme. */
function paintWithTheme(paint) {
  painters.push(paint);
}

/** Follows the system, and the switch. Returns what paints all canvases. */
function startTheme() {
  const toggle = /** @type {HTMLElement} */ (document.getElementById('theme'));
  const system = matchMedia('(prefers-color-scheme: dark)');
  const paintAll = () => painters.forEach((paint) => paint());
  /** @param {boolean} dark */
  const choose = (dark) => {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    toggle.setAttribute('aria-checked', String(dark));
    paintAll();
  };
  system.addEventListener('change', () => choose(system.matches));
  toggle.addEventListener('click', () => choose(toggle.getAttribute('aria-checked') !== 'true'));
  choose(system.matches);
  return paintAll;
}
