/* exported groupNodes, layOut */

/**
 * @typedef {{name: string, model: string, gpus: number, first: number}} MapNode
 *     `first` is where its GPUs begin in a frame.
 * @typedef {{label: string, gpus: number, nodes: MapNode[]}} NodeGroup
 * @typedef {{node: MapNode, x: number, y: number, width: number, height: number,
 *     columns: number}} Tile
 * @typedef {{cell: number, gap: number, height: number, tiles: Tile[],
 *     labels: {text: string, y: number}[]}} Layout In the canvas's own pixels.
 */

/** Beyond this many, labels would crowd out the nodes. */
const MOST_GROUPS = 12;
const LARGEST_CELL = 26;
const LABEL_HEIGHT = 22;

/**
 * @param {MapNode[]} nodes
 * @param {(node: MapNode) => string} modelOf
 */
function groupBy(nodes, modelOf) {
  /** @type {Map<string, NodeGroup>} */
  const groups = new Map();
  for (const node of nodes) {
    const label = `${node.gpus} ${modelOf(node) || 'GPU'}${node.gpus > 1 ? 's' : ''}`;
    const group = groups.get(label) || {label, gpus: node.gpus, nodes: []};
    groups.set(label, group);
    group.nodes.push(node);
  }
  return [...groups.values()].sort((a, b) => b.gpus - a.gpus);
}

/**
 * Like nodes together, so that each group is an even grid. Nodes without a GPU are left out.
 * @param {MapBlock['nodes']} nodes
 */
function groupNodes({names, gpus, models}) {
  let next = 0;
  const nodes = gpus.map((count, index) => {
    next += count;
    return {name: names[index] || `Node ${index + 1}`, model: models[index], gpus: count,
      first: next - count};
  }).filter((node) => node.gpus > 0);
  const byModel = groupBy(nodes, ({model}) => model && `${model} GPU`);
  return byModel.length <= MOST_GROUPS ? byModel : groupBy(nodes, () => '');
}

/**
 * The size of a group's tiles, and how many go in a row.
 * @param {NodeGroup} group
 * @param {number} width
 * @param {number} cell
 */
function gridFor({gpus, nodes}, width, cell) {
  const columns = Math.ceil(gpus / Math.max(Math.floor(Math.sqrt(gpus)), 1));
  const margin = cell < 2 ? 0 : Math.ceil(0.4 * cell);
  const across = columns * cell + margin;
  const down = Math.ceil(gpus / columns) * cell + margin;
  const perRow = Math.max(Math.floor((width + margin) / across), 1);
  return {columns, margin, across, down, perRow, height: Math.ceil(nodes.length / perRow) * down};
}

/**
 * With the largest cells that keep the nodes within a square, or as near as single pixels come.
 * @param {NodeGroup[]} groups
 * @param {number} width
 * @param {number} ratio Of the canvas's pixels to those of CSS.
 * @returns {Layout}
 */
function layOut(groups, width, ratio) {
  const tallest = Math.min(width, 420 * ratio);
  /** @param {number} size */
  const heightAt = (size) =>
    groups.reduce((sum, group) => sum + gridFor(group, width, size).height, 0);
  let cell = Math.round(LARGEST_CELL * ratio);
  while (cell > 1 && heightAt(cell) > tallest) --cell;

  /** @type {Layout} */
  const layout = {cell, gap: cell < 5 ? 0 : Math.round(ratio), height: 0, tiles: [], labels: []};
  for (const group of groups) {
    const {columns, margin, across, down, perRow, height} = gridFor(group, width, cell);
    const count = group.nodes.length;
    const top = layout.height + Math.round(LABEL_HEIGHT * ratio);
    const text = `${formatValue('count', count)} node${count > 1 ? 's' : ''} with ${group.label}`;
    layout.labels.push({text, y: top - 5 * ratio});
    group.nodes.forEach((node, index) => layout.tiles.push({node, columns,
      x: index % perRow * across, y: top + Math.floor(index / perRow) * down,
      width: across - margin, height: down - margin}));
    layout.height = top + height;
  }
  return layout;
}
