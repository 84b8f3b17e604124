/** @param {Block} block */
function blockView(block) {
  switch (block.type) {
    case 'bars': return barsView(block);
    case 'lines': return linesView(block);
    case 'stack': return stackView(block);
    case 'table': return tableView(block);
    case 'text': return textView(block);
    default: return mapView(block);
  }
}

/** @param {Section} section */
async function sectionView({title, note, folded, blocks}) {
  const heading = element('h2', {}, title);
  const body = [element('p', {}, note), element('div', {class: `cards ${blocks[0].type}`},
    ...await Promise.all(blocks.map(blockView)))];
  if (!folded) return element('section', {}, heading, ...body);
  return element('section', {}, element('details', {}, element('summary', {}, heading), ...body));
}

async function showPage() {
  const paintAll = startTheme();
  const finding = /** @type {HTMLElement} */ (document.querySelector('h1'));
  // No line may end between a number and its unit.
  finding.textContent = finding.innerText.replace(/(\d) /g, '$1\u00a0');
  const main = /** @type {HTMLElement} */ (document.querySelector('main'));
  const packed = /** @type {HTMLScriptElement} */ (document.getElementById('content')).text;
  /** @type {Content} */
  const {notes, sections} = await unpack(packed).json();
  main.append(...notes.map((note) => element('p', {}, note)),
    ...await Promise.all(sections.map(sectionView)));
  paintAll();
  main.setAttribute('aria-busy', 'false');
}

showPage();
