/* exported barsView, tableView, textView */

/**
 * Spaces that line digits up in a terminal must be as wide as digits here.
 * @param {string} text
 */
function aligned(text) {
  return text.replace(/ (?= |$)/g, '\u2007');
}

/** @param {BarsBlock} block */
function barsView(block) {
  // A bar with nothing beside it would say nothing.
  if (block.rows.length === 1) {
    return card(block, element('div', {class: 'figure'}, block.rows[0].text));
  }
  const cells = block.rows.flatMap(({name, series, value, text}) => {
    const width = block.full > 0 ? 100 * value / block.full : 0;
    const style = `width: ${width}%; background: var(${seriesColor(series)})`;
    return [element('span', {}, name), element('div', {class: 'bar', style}),
      element('span', {class: 'value'}, aligned(text))];
  });
  return card(block, element('div', {class: 'rows'}, ...cells));
}

/** @param {TableBlock} block */
function tableView({columns}) {
  const [[title, ...names], ...others] = columns;
  const headings = columns.map(([heading]) => element('th', {scope: 'col'}, heading));
  const rows = names.map((name, row) => element('tr', {}, element('th', {scope: 'row'}, name),
    ...others.map((column) => element('td', {}, aligned(column[row + 1])))));
  // It scrolls sideways on a narrow screen, so the keyboard must be able to reach it.
  return element('div', {class: 'card', tabindex: '0', role: 'group', 'aria-label': title},
    element('table', {}, element('thead', {}, element('tr', {}, ...headings)),
      element('tbody', {}, ...rows)));
}

/** @param {TextBlock} block */
function textView({title, lines, code}) {
  return element('div', {class: 'card'}, element('h3', {}, title),
    ...lines.map((line) => element('p', {}, line)),
    code && element('pre', {tabindex: '0'}, code));
}
