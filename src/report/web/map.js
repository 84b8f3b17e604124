/* exported mapView */

/** A frame counts what is taken of each GPU in tenths. */
const FULL = 10;

/**
 * @param {MapNode} node
 * @param {Uint8Array} frame
 */
function gpusOf({first, gpus}, frame) {
  return frame.subarray(first, first + gpus);
}

/**
 * @param {MapNode} node
 * @param {Uint8Array} frame
 */
function describeNode(node, frame) {
  const gpus = gpusOf(node, frame);
  const free = gpus.filter((taken) => taken === 0).length;
  const shared = gpus.filter((taken) => taken > 0 && taken < FULL).length;
  return `${node.name}${node.model && ` (${node.model})`}: ${free} of ${node.gpus} free` +
      (shared > 0 ? `, ${shared} partly used` : '');
}

/**
 * Returns how many nodes are wholly free, and how many whole GPUs are free on the others.
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 * @param {Uint8Array} frame
 */
function paintNodes(context, {tiles, cell, gap}, frame) {
  const [used, left, free] = ['--gpu-used', '--gpu-left', '--gpu-free'].map(color);
  const side = cell - gap;
  const counts = {freeNodes: 0, leftOver: 0};
  // Setting a style costs far more than a rectangle, so each colour gets one pass.
  /** @type {[number, number, number, number][][]} */
  const [usedRects, leftRects, freeRects] = [[], [], []];
  for (const {node, x, y, width, height, columns} of tiles) {
    const gpus = gpusOf(node, frame);
    const isFree = gpus.every((taken) => taken === 0);
    if (isFree) ++counts.freeNodes;
    // On a large cluster nearly all nodes are a plain block of one colour.
    const isBlock = gap === 0 && node.gpus % columns === 0;
    if (isBlock && (isFree || gpus.every((taken) => taken === FULL))) {
      (isFree ? freeRects : usedRects).push([x, y, width, height]);
      continue;
    }
    gpus.forEach((taken, gpu) => {
      const cellX = x + gpu % columns * cell;
      const cellY = y + Math.floor(gpu / columns) * cell;
      const spare = side * (FULL - taken) / FULL;
      if (taken < FULL) (isFree ? freeRects : leftRects).push([cellX, cellY, side, spare]);
      if (taken > 0) usedRects.push([cellX, cellY + spare, side, side - spare]);
      if (taken === 0 && !isFree) ++counts.leftOver;
    });
  }
  [usedRects, leftRects, freeRects].forEach((rects, pass) => {
    context.fillStyle = [used, left, free][pass];
    for (const rect of rects) context.fillRect(...rect);
  });
  return counts;
}

/**
 * The tile that an arrow key leads to.
 * @param {Tile[]} tiles
 * @param {number} from
 * @param {string} key
 */
function stepFrom(tiles, from, key) {
  if (key === 'ArrowLeft') return Math.max(from - 1, 0);
  if (key === 'ArrowRight') return Math.min(from + 1, tiles.length - 1);
  const way = key === 'ArrowUp' ? -1 : 1;
  const {x, y} = tiles[from];
  let to = from;
  while (tiles[to + way] && tiles[to].y === y) to += way;
  const isNearer = (/** @type {Tile | undefined} */ next) =>
    next && next.y === tiles[to].y && Math.abs(next.x - x) < Math.abs(tiles[to].x - x);
  while (isNearer(tiles[to + way])) to += way;
  return to;
}

/** One picture of the cluster. The pointer or the arrow keys choose a node to be told of. */
class MapPanel {
  /**
   * @param {string} name
   * @param {NodeGroup[]} groups
   */
  constructor(name, groups) {
    this.groups = groups;
    this.frame = new Uint8Array();
    this.layout = layOut([], 0, 1);
    /** An index of `layout.tiles`, or -1. */
    this.chosen = -1;
    /** The picture without the mark on the chosen node. */
    this.picture = element('canvas', {});
    this.canvas = element('canvas', {tabindex: '0', role: 'application',
      'aria-label': `Nodes under ${name}. The arrow keys move between them.`});
    this.counts = element('p', {class: 'counts'});
    this.readout = element('p', {class: 'readout', 'aria-live': 'polite'});
    this.view = element('div', {class: 'card'}, element('h3', {}, name), this.counts, this.canvas,
      this.readout);

    this.canvas.addEventListener('pointermove', (event) => this.point(event));
    this.canvas.addEventListener('pointerdown', (event) => this.point(event));
    this.canvas.addEventListener('focus', () => this.choose(Math.max(this.chosen, 0)));
    this.canvas.addEventListener('blur', () => this.choose(-1));
    this.canvas.addEventListener('pointerleave', () => {
      if (document.activeElement !== this.canvas) this.choose(-1);
    });
    this.canvas.addEventListener('keydown', (event) => {
      if (!event.key.startsWith('Arrow') || this.chosen < 0) return;
      event.preventDefault();
      this.choose(stepFrom(this.layout.tiles, this.chosen, event.key));
    });
  }

  /** @param {Uint8Array} frame */
  show(frame) {
    this.frame = frame;
    const width = Math.max(Math.round(this.canvas.clientWidth * devicePixelRatio), 1);
    if (width !== this.picture.width || this.layout.tiles.length === 0) {
      this.layout = layOut(this.groups, width, devicePixelRatio);
    }
    for (const canvas of [this.picture, this.canvas]) {
      Object.assign(canvas, {width, height: Math.max(this.layout.height, 1)});
    }
    const context = /** @type {CanvasRenderingContext2D} */ (this.picture.getContext('2d'));
    const {freeNodes, leftOver} = paintNodes(context, this.layout, frame);
    context.font = `${11 * devicePixelRatio}px ${getComputedStyle(document.body).fontFamily}`;
    context.fillStyle = color('--muted');
    for (const {text, y} of this.layout.labels) context.fillText(text, 0, y);
    this.counts.textContent = `Wholly free nodes: ${formatValue('count', freeNodes)}\n` +
        `Free GPUs on the others: ${formatValue('count', leftOver)}`;
    this.choose(this.chosen);
  }

  /** @param {PointerEvent} event */
  point({offsetX, offsetY}) {
    const [pointX, pointY] = [offsetX * devicePixelRatio, offsetY * devicePixelRatio];
    const index = this.layout.tiles.findIndex(({x, y, width, height}) =>
      pointX >= x && pointX < x + width && pointY >= y && pointY < y + height);
    if (index >= 0) this.choose(index);
  }

  /** @param {number} index */
  choose(index) {
    const tile = this.layout.tiles[index];
    this.chosen = tile ? index : -1;
    this.readout.textContent = tile ? describeNode(tile.node, this.frame) : '';
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    context.drawImage(this.picture, 0, 0);
    if (!tile) return;
    context.strokeStyle = color('--ink');
    context.lineWidth = 2 * devicePixelRatio;
    context.strokeRect(tile.x, tile.y, tile.width - this.layout.gap, tile.height - this.layout.gap);
  }
}

/** @param {MapBlock} block */
async function mapView({nodes, moments, unit, views}) {
  const groups = groupNodes(nodes);
  const panels = views.map(({name}) => new MapPanel(name, groups));
  const films = await Promise.all(views.map(({frames}) => unpack(frames).arrayBuffer()));
  const last = moments.length - 1;
  // A fill is judged by its end, and a replay is at its most typical in the middle.
  const slider = element('input', {type: 'range', min: '0', max: String(last),
    value: String(unit === 'jobs' ? last : Math.floor(last / 2)), 'aria-label': 'Moment shown'});
  const moment = element('output', {});
  const paint = () => {
    const index = slider.valueAsNumber;
    moment.textContent = formatMoment(unit, moments[index]);
    slider.setAttribute('aria-valuetext', moment.textContent);
    films.forEach((film, view) => {
      const size = film.byteLength / moments.length;
      panels[view].show(new Uint8Array(film, index * size, size));
    });
  };
  slider.addEventListener('input', paint);
  addEventListener('resize', paint);
  paintWithTheme(paint);
  return element('div', {},
    legend([{name: 'in use', color: '--gpu-used'},
      {name: 'free, on a node that is partly in use', color: '--gpu-left'},
      {name: 'wholly free node', color: '--gpu-free'}]),
    last > 0 ? element('div', {class: 'slider'}, slider, moment) : '',
    element('div', {class: 'cards gpus'}, ...panels.map(({view}) => view)));
}
