// Reads from the device what each widget draws, in the form that the viewer takes.

/** @import { LiveWidget, Source } from "./page.js" */
/** @import { Simulation } from "./simulation.js" */
import { Fault } from "./runner.js";
import { toValues, wordsIn } from "./scalars.js";

/** The most pixels along a side of a picture, and the most bars. More cells or rows are thinned evenly. */
const MOST_PIXELS = 1024;
const MOST_BARS = 4096;

/** @typedef {ReturnType<typeof toValues>[]} Components */

/**
 * What each of the page's widgets holds now.
 * @param {Simulation} simulation
 * @returns {Promise<Content[]>}
 */
export async function readWidgets(simulation) {
  const { widgets } = simulation.page;
  const planes = await readState(simulation);
  const contents = [];
  for (const widget of widgets) {
    try {
      const quantities = [];
      for (const [place, source] of widget.sources.entries()) {
        const words = planes.get(source) ?? (await compute(simulation, source));
        quantities.push(componentsOf(place > 0 && widget.against ? widget.against : widget.quantity, words));
      }
      contents.push(contentOf(widget, quantities, simulation.step));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      contents.push({ problem: `${widget.quantity.name} faults when it is worked out after step ${error.step}` });
    }
  }
  return contents;
}

/**
 * The planes of all the sources that are state, in one read. Samples come oldest first.
 * @param {Simulation} simulation
 */
async function readState(simulation) {
  const sources = simulation.page.widgets.flatMap((widget) => widget.sources).filter((source) => "planes" in source);
  const parts = sources.flatMap((source) =>
    source.planes.map((plane) => ({ plane, rows: source.kind === "stored" ? source.rows : { fixed: source.slots } })),
  );
  const planes = await simulation.read(parts);
  /** @type {Map<Source, Uint32Array[]>} */
  const found = new Map();
  for (const source of sources) {
    const own = planes.splice(0, source.planes.length);
    found.set(source, source.kind === "stored" ? own : own.map((ring) => inOrder(ring, simulation.step)));
  }
  return found;
}

/**
 * @param {Uint32Array} ring
 * @param {number} step
 */
function inOrder(ring, step) {
  const length = Math.min(step, ring.length);
  return Uint32Array.from({ length }, (_, index) => ring[(step - length + 1 + index) % ring.length]);
}

/**
 * @param {Simulation} simulation
 * @param {Source} source
 */
async function compute(simulation, source) {
  if (source.kind === "computed") return simulation.evaluate(source.routine);
  return source.kind === "constant" ? source.words.map((word) => Uint32Array.of(word)) : [];
}

/**
 * @param {Quantity} quantity
 * @param {Uint32Array[]} planes
 */
function componentsOf({ scalar, components }, planes) {
  const words = wordsIn(scalar);
  return Array.from({ length: components }, (_, index) =>
    toValues(scalar, planes.slice(index * words, (index + 1) * words)),
  );
}

/**
 * @param {LiveWidget} widget
 * @param {Components[]} quantities
 * @param {number} step
 * @returns {Content}
 */
function contentOf({ kind, extent = [1, 1] }, [quantity, against], step) {
  if (kind === "value") return { values: quantity.map((values) => values[0]) };
  const planes = quantity.map(asNumbers);
  if (kind === "points") return { x: planes[0], y: planes[1] };
  if (kind === "image") return thinnedCells(planes, extent);
  const [y, x] = [planes[0], against && asNumbers(against[0])];
  if (kind === "series") return { x: x ?? Array.from(y, (_, index) => step - y.length + 1 + index), y };
  const stride = Math.ceil(y.length / MOST_BARS) || 1;
  const rows = Array.from({ length: Math.ceil(y.length / stride) }, (_, index) => index * stride);
  const note = stride > 1 ? `one row in ${stride}` : "";
  return { x: x ? rows.map((row) => x[row]) : rows, y: rows.map((row) => y[row]), note };
}

/** @param {Components[number]} values */
function asNumbers(values) {
  return values instanceof BigInt64Array ? Float64Array.from(values, Number) : values;
}

/**
 * @param {ArrayLike<number>[]} planes
 * @param {[number, number]} extent
 * @returns {Cells}
 */
function thinnedCells(planes, [width, height]) {
  const [across, down] = [width, height].map((length) => Math.ceil(length / MOST_PIXELS));
  if (across * down === 1) return { planes };
  const [columns, lines] = [Math.ceil(width / across), Math.ceil(height / down)];
  const cell = (/** @type {number} */ pixel) => Math.floor(pixel / columns) * down * width + (pixel % columns) * across;
  const thinned = planes.map((plane) => new Float64Array(columns * lines).map((_, pixel) => plane[cell(pixel)]));
  return { planes: thinned, extent: [columns, lines] };
}
