/* exported linesView, stackView */

const STROKES = [
  {shape: 'solid', dash: []}, {shape: 'dashed', dash: [6, 3]}, {shape: 'dotted', dash: [2, 2]}];

/**
 * Past the first three, lines differ by more than colour.
 * @param {number} series
 */
function strokeOf(series) {
  return STROKES[Math.floor(series / 3) % STROKES.length];
}

/**
 * @param {string} label
 * @param {() => object} configure Called for each theme.
 */
function chartView(label, configure) {
  const canvas = element('canvas', {role: 'img', 'aria-label': label});
  /** @type {Chart | undefined} */
  let chart;
  paintWithTheme(() => {
    const {defaults} = Chart;
    Object.assign(defaults, {animation: false, maintainAspectRatio: false, locale: 'en',
      color: color('--muted'), borderColor: color('--rule')});
    defaults.font.family = getComputedStyle(document.body).fontFamily;
    defaults.plugins.legend.display = false;
    if (chart) chart.destroy();
    chart = new Chart(canvas, configure());
  });
  return element('div', {class: 'chart'}, canvas);
}

/** @param {Unit} unit */
function ticksIn(unit) {
  return {callback: (/** @type {number} */ value) => formatValue(unit, value), maxRotation: 0,
    maxTicksLimit: 7, precision: unit === 'percent' ? undefined : 0, includeBounds: false};
}

/** @param {LinesBlock['x']} axis */
function horizontalScale(axis) {
  const {unit, log, min, max} = axis;
  /** @param {{maxWidth: number, ticks: {value: number}[]}} scale */
  const afterBuildTicks = (scale) => {
    if (unit !== 'seconds') return;
    scale.ticks = timeTicks(axis, scale.maxWidth).map((value) => ({value}));
  };
  return {type: log ? 'logarithmic' : 'linear', min, max, afterBuildTicks,
    ticks: ticksIn(unit), grid: {drawOnChartArea: false}};
}

/** @param {LinesBlock} block */
function linesView(block) {
  const callbacks = {
    /** @param {{parsed: {x: number}}[]} items */
    title: ([{parsed}]) => formatMoment(block.x.unit, parsed.x),
    /** @param {{dataset: {label: string}, parsed: {y: number}}} item */
    label: ({dataset, parsed}) => `${dataset.label}: ${formatValue(block.y, parsed.y)}`,
  };
  const datasets = () => block.lines.map(({name, points}, series) => ({
    label: name,
    data: points.map(([x, y]) => ({x, y})),
    borderColor: color(seriesColor(series)),
    backgroundColor: color(seriesColor(series)),
    borderDash: strokeOf(series).dash,
    borderWidth: block.x.log ? 2 : 1.5,
    borderJoinStyle: 'round',
    pointRadius: 0,
  }));
  const chart = chartView(`${block.title}. ${block.note}`, () => ({
    type: 'line',
    data: {datasets: datasets()},
    options: {
      interaction: {mode: 'nearest', axis: 'x', intersect: false},
      plugins: {tooltip: {callbacks}},
      scales: {
        x: horizontalScale(block.x),
        y: {beginAtZero: true, ticks: ticksIn(block.y), grid: {drawBorder: false}},
      },
    },
  }));
  const entries = block.lines.map(({name}, series) =>
    ({name, color: seriesColor(series), shape: strokeOf(series).shape}));
  return card(block, chart, legend(entries));
}

/** @param {StackBlock} block */
function stackView({names, parts}) {
  const entries = parts.map((part, index) => ({...part, color: `--part-${index}`}))
    .filter(({values}) => values.some((value) => value >= 0.005));
  /** @param {{dataset: {label: string}, parsed: {x: number}}} item */
  const label = ({dataset, parsed}) => `${dataset.label}: ${formatValue('percent', parsed.x)}`;
  const chart = chartView(entries.map(({name}) => name).join(', '), () => ({
    type: 'bar',
    data: {
      labels: names,
      datasets: entries.map((part) => ({label: part.name, data: part.values,
        backgroundColor: color(part.color), borderColor: color('--card'),
        borderWidth: {right: 1}})),
    },
    options: {
      indexAxis: 'y',
      interaction: {mode: 'index', axis: 'y', intersect: false},
      plugins: {tooltip: {callbacks: {label}}},
      scales: {
        x: {stacked: true, min: 0, ticks: ticksIn('percent'), grid: {drawBorder: false}},
        y: {stacked: true, ticks: {color: color('--ink')}, grid: {display: false}},
      },
    },
  }));
  chart.style.height = `${3 + 2.25 * names.length}rem`;
  return element('div', {class: 'card'}, chart, legend(entries));
}
