// What the program hands to the page. Nothing here knows of the simulator.

interface Content {
  notes: string[];
  sections: Section[];
}

/** Its blocks are all of one type. */
interface Section {
  title: string;
  note: string;
  folded: boolean;
  blocks: Block[];
}

type Block = BarsBlock | LinesBlock | StackBlock | TableBlock | TextBlock | MapBlock;
type Unit = 'count' | 'percent' | 'seconds' | 'jobs';

interface BarsBlock {
  type: 'bars';
  title: string;
  note: string;
  /** The value of a bar of full length. */
  full: number;
  rows: {name: string, series: number, value: number, text: string}[];
}

interface LinesBlock {
  type: 'lines';
  title: string;
  note: string;
  x: {unit: Unit, log: boolean, min: number, max: number};
  y: Unit;
  /** Line `i` has the colour of series `i`. */
  lines: {name: string, points: [number, number][]}[];
}

/** Each part has a percentage for each name. */
interface StackBlock {
  type: 'stack';
  names: string[];
  parts: {name: string, note: string, values: number[]}[];
}

interface TableBlock {
  type: 'table';
  columns: string[][];
}

interface TextBlock {
  type: 'text';
  title: string;
  lines: string[];
  /** To be copied as it is. It may be empty. */
  code: string;
}

interface MapBlock {
  type: 'map';
  /** A name is empty where there was no room for it. */
  nodes: {names: string[], gpus: number[], models: string[]};
  /** Where each frame stands. */
  moments: number[];
  unit: Unit;
  /** Packed frames, each a byte a GPU: the tenths of it that are taken. */
  views: {name: string, frames: string}[];
}

// Debian packages Chart.js without its types, and TypeScript 4.8 predates compression streams.
declare class Chart {
  static defaults: any;
  constructor(canvas: HTMLCanvasElement, config: object);
  destroy(): void;
}

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: 'deflate');
}
