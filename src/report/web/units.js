/* exported formatValue, formatMoment, timeTicks */

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
/** @type {[number, string][]} */
const TIME_UNITS = [[DAY, 'd'], [HOUR, 'h'], [MINUTE, 'min'], [1, 's']];

/** @param {number} value */
function formatNumber(value) {
  return value.toLocaleString('en', {maximumFractionDigits: 2});
}

/**
 * @param {Unit} unit
 * @param {number} value
 */
function formatValue(unit, value) {
  if (unit === 'percent') return `${formatNumber(value)}%`;
  if (unit === 'jobs') return `${formatNumber(Math.floor(value))} jobs`;
  if (unit === 'count' || value === 0) return formatNumber(value);
  const [size, name] = TIME_UNITS.find(([seconds]) => seconds <= value) || [1, 's'];
  return `${formatNumber(value / size)} ${name}`;
}

/**
 * Finer than `formatValue`, so that neighbouring moments differ: "after 3 d 4 h".
 * @param {Unit} unit
 * @param {number} value
 */
function formatMoment(unit, value) {
  if (value === 0) return 'at the start';
  const major = TIME_UNITS.findIndex(([seconds]) => seconds <= value);
  if (unit !== 'seconds' || value < MINUTE) return `after ${formatValue(unit, value)}`;
  const [[size, name], [minorSize, minorName]] = TIME_UNITS.slice(major);
  const minor = Math.floor(value % size / minorSize);
  return `after ${Math.floor(value / size)} ${name} ${minor} ${minorName}`;
}

/**
 * Round times for an axis; powers of ten seconds mean little to anyone.
 * @param {LinesBlock['x']} axis
 * @param {number} width
 */
function timeTicks({log, max}, width) {
  if (log) return [1, MINUTE, HOUR, DAY, 7 * DAY, 60 * DAY].filter((time) => time <= max);
  const steps = [1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR,
    12 * HOUR];
  const most = Math.min(width / 75, 7) || 1;
  let step = steps.find((candidate) => max / candidate <= most) || DAY;
  for (let turn = 0; max / step > most; ++turn) step *= [2, 2.5, 2][turn % 3];
  return Array.from({length: Math.floor(max / step) + 1}, (_, index) => index * step);
}
