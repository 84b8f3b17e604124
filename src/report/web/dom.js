/* exported element, card, legend, unpack */

/**
 * Strings become text nodes, so nothing that a user wrote is ever read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {{title: string, note: string}} heading
 * @param {...Node} children
 */
function card({title, note}, ...children) {
  return element('div', {class: 'card'}, element('h3', {}, title), element('p', {}, note),
    ...children);
}

/**
 * @param {{name: string, color: string, shape?: string, note?: string}[]} entries
 *     A colour names a CSS variable, and a shape a CSS class.
 */
function legend(entries) {
  return element('ul', {class: 'legend'}, ...entries.map(({name, color, shape, note}) =>
    element('li', {}, element('i', {class: shape || 'patch', style: `color: var(${color})`}), name,
      element('span', {}, note ? `: ${note}` : ''))));
}

/** @param {string} packed Deflated, then in base64. */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const body = /** @type {ReadableStream} */ (new Response(bytes).body);
  return new Response(body.pipeThrough(new DecompressionStream('deflate')));
}
