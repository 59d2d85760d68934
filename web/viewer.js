// Draws a program's panels. The report and the live page share it.
//
//   const viewer = new Viewer(parent, widgets);   // once: builds the panels at the end of `parent`
//   viewer.update(index, content);                // again and again: what `widgets[index]` holds now
//
// `widgets` is `panels::describe` as JSON. An update is drawn before the caller next yields to the browser, so
// the arrays given (typed or plain) must stay as they are until that widget's next update. Also here: `pageData()`,
// the data given to `panels::html::page`; `element(tag, className, ...children)`, for which a string is always text;
// and `formatNumber(number, scalar)`. viewer.css has classes for the rest of a page.

/* global SeriesView, BarsView, PointsView */
/* exported Viewer, pageData */
"use strict";

/**
 * @typedef {object} Quantity
 * @property {string} name As the program spells it.
 * @property {"bool" | "integer" | "long" | "bits" | "float" | "half" | "double"} scalar
 * @property {number} components How many scalars a value has.
 *
 * @typedef {object} Widget
 * @property {"value" | "series" | "bars" | "points" | "image"} kind
 * @property {string} panel
 * @property {string} label
 * @property {Quantity} quantity
 * @property {Quantity | null} against
 * @property {string} [chart] Of a series.
 * @property {number} [steps] Of a series.
 * @property {[number, number]} [extent] Of an image.
 *
 * @typedef {ArrayLike<number | null>} Numbers Null, NaN and the infinities leave a gap.
 *
 * @typedef {{values: ArrayLike<number | bigint | string>}} Values
 *   For a value: one entry a component. A `bool` is 0 or 1, and a string is shown as it is.
 * @typedef {{x: Numbers, y: Numbers, note?: string}} Pairs
 *   For a series: all the samples to show, oldest first, with the step or `against` as `x`.
 *   For bars: `y`, with the row or `against` as `x`. For points: the points, however many.
 * @typedef {{counts: ArrayLike<number>, side: number, bounds: number[][], note?: string}} Density
 *   For points, already counted in side x side bins, bottom line first. `bounds` is [[left, right], [bottom, top]].
 * @typedef {{planes: ArrayLike<number>[], extent?: [number, number]}} Cells
 *   For an image: one array a component, top line first. Give `extent` if they are fewer than the lattice's cells.
 * @typedef {{png: string, range: number[] | null, note?: string}} Drawn For an image: a `data:` address.
 * @typedef {{problem: string}} Problem For any widget: why it cannot be shown.
 * @typedef {Values | Pairs | Density | Cells | Drawn | Problem} Content
 */

class Viewer {
  /** @param {HTMLElement} parent @param {Widget[]} widgets */
  constructor(parent, widgets) {
    /** @type {Map<Widget, {node: HTMLElement, show: (content: any) => void}>} */
    this.views = new Map();
    this.widgets = widgets;
    const panels = groupBy(widgets, (widget) => widget.panel).map((members) => this.panel(members));
    parent.append(element("div", "panels", ...panels));
  }

  /** @param {number} index @param {Content} content */
  update(index, content) {
    const view = this.views.get(this.widgets[index]);
    if (!view) throw new RangeError(`there is no widget ${index}`);
    view.node.querySelector(".problem")?.remove();
    if ("problem" in content) view.node.append(element("pre", "problem", content.problem));
    else view.show(content);
  }

  /** @param {Widget[]} widgets */
  panel(widgets) {
    const [values, figures] = [element("dl", "values"), element("div", "figures")];
    const keyOf = (/** @type {Widget} */ widget) => (widget.kind === "series" ? widget.chart : widget);
    for (const members of groupBy(widgets, keyOf)) {
      const [first] = members;
      const View = { value: ValueView, series: SeriesView, bars: BarsView, points: PointsView, image: ImageView };
      const view = new View[first.kind](members);
      (first.kind === "value" ? values : figures).append(view.node);
      members.forEach((widget, place) => {
        this.views.set(widget, { node: view.node, show: (content) => view.show(content, place) });
      });
    }
    const parts = [element("h2", "", widgets[0].panel), values, figures].filter((part) => part.textContent);
    const panel = element("section", "card panel", ...parts);
    panel.dataset.figures = String(Math.min(figures.children.length, 2));
    return panel;
  }
}

/** The data that the page was made with. @param {string} id @returns {any} */
function pageData(id = "page-data") {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** A scalar in the fewest digits that tell it from others of its type. @param {number | bigint} number */
function formatNumber(number, scalar = "float") {
  if (scalar === "bool") return number ? "true" : "false";
  if (typeof number === "bigint" || !["float", "half", "double"].includes(scalar)) return String(number);
  if (!Number.isFinite(number)) return Number.isNaN(number) ? "nan" : number > 0 ? "inf" : "-inf";
  let shortest = number;
  for (let digits = 9; digits > 0 && scalar !== "double"; digits--) {
    const rounded = Number(number.toPrecision(digits));
    if (Math.fround(rounded) === number) shortest = rounded;
  }
  const text = Object.is(number, -0) ? "-0" : String(shortest);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

class ValueView {
  /** @param {Widget[]} widgets */
  constructor([{ label, quantity }]) {
    this.scalar = quantity.scalar;
    this.isCheck = quantity.scalar === "bool" && quantity.components === 1;
    this.text = element("dd", "", "…");
    const className = this.isCheck ? "check" : quantity.components > 1 ? "value list" : "value";
    this.node = element("div", className, element("dt", "", label), this.text);
  }

  /** @param {Values} content */
  show({ values }) {
    const texts = Array.from(values, (value) => (typeof value === "string" ? value : formatNumber(value, this.scalar)));
    this.text.textContent = texts.length === 1 ? texts[0] : `[${texts.join(", ")}]`;
    if (this.isCheck) this.node.dataset.holds = texts[0];
  }
}

class ImageView {
  /** @param {Widget[]} widgets */
  constructor([{ label, quantity, extent }]) {
    this.extent = extent ??= [1, 1];
    this.scale = ["integer", "long", "bits"].includes(quantity.scalar) ? 1 : 255;
    this.canvas = element("canvas", "picture");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", label);
    this.canvas.style.setProperty("--shape", String(Math.min(16, Math.max(1 / 8, extent[0] / extent[1]))));
    this.canvas.style.setProperty("--height", `${Math.min(400, Math.max(144, 8 * extent[1]))}px`);
    this.note = element("span", "note", extent.join(" × "));
    this.ends = [element("span"), element("span")];
    this.node = element("figure", "", element("figcaption", "", element("span", "", label), this.note), this.canvas);
    if (quantity.components > 1) return;
    const ramp = paintCells(element("canvas"), [256, 1], (level) => mapped(level / 255));
    this.node.append(element("div", "colour-bar", this.ends[0], ramp, this.ends[1]));
  }

  /** @param {Cells | Drawn} content */
  show(content) {
    const range = "png" in content ? this.showDrawn(content) : this.showCells(content);
    this.ends.forEach((end, place) => (end.textContent = range ? brief(range[place]) : ""));
  }

  /** @param {Drawn} content */
  showDrawn({ png, range, note }) {
    const image = Object.assign(new Image(), { src: png });
    image.onload = () => sized(this.canvas, [image.width, image.height]).getContext("2d")?.drawImage(image, 0, 0);
    if (note) this.note.textContent = note;
    return range;
  }

  /** @param {Cells} content */
  showCells({ planes, extent = this.extent }) {
    const range = planes.length === 1 ? finiteRange(planes) : null;
    const [[red, green, blue, opacity], { scale }, ends] = [planes, this, range ?? [0, 0]];
    paintCells(this.canvas, extent, (cell) => {
      if (!green) return mapped(fraction(red[cell], ends));
      const pixel = [red[cell] * scale, green[cell] * scale, blue[cell] * scale, opacity ? opacity[cell] * scale : 255];
      return pixel.some(Number.isNaN) ? mapped(NaN) : pixel;
    });
    return range;
  }
}

/** @type {number[][]} */
const COLOUR_MAP = pageData("colour-map");

/** The colour that lies this far, from 0 to 1, along the colour map. NaN is magenta. @param {number} along */
function mapped(along) {
  return COLOUR_MAP[Math.round(Math.min(1, Math.max(0, along)) * 255)] ?? [255, 0, 255, 255];
}

/** @param {HTMLCanvasElement} canvas @param {number[]} extent */
function sized(canvas, [width, height]) {
  // Small lattices keep square cells; large ones are smoothed as they shrink.
  canvas.classList.toggle("coarse", Math.max(width, height) <= 256);
  return Object.assign(canvas, { width, height });
}

/** @param {HTMLCanvasElement} canvas @param {number[]} extent @param {(cell: number) => number[]} colourOf */
function paintCells(canvas, [width, height], colourOf) {
  const image = new ImageData(width, height);
  for (let cell = 0; cell < width * height; cell++) {
    const colour = colourOf(cell);
    for (let channel = 0; channel < 4; channel++) image.data[4 * cell + channel] = colour[channel];
  }
  sized(canvas, [width, height]).getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @param {number} number @param {number[]} range */
function fraction(number, [low, high]) {
  return number === low && low === high ? 0.5 : (number / 2 - low / 2) / (high / 2 - low / 2);
}

/** The least and the greatest finite number. @param {Numbers[]} arrays @returns {number[] | null} */
function finiteRange(arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const numbers of arrays) {
    for (let index = 0; index < numbers.length; index++) {
      const number = numbers[index] ?? NaN;
      if (number < low && number > -Infinity) low = number;
      if (number > high && number < Infinity) high = number;
    }
  }
  return low <= high ? [low, high] : null;
}

/** A number to six digits, or whole. @param {number | null} number */
function brief(number) {
  if (number === null || !Number.isFinite(number)) return "not finite";
  return String(Number.isSafeInteger(number) ? number : Number(number.toPrecision(6)));
}

/** @template Item @param {Item[]} items @param {(item: Item) => unknown} keyOf @returns {Item[][]} */
function groupBy(items, keyOf) {
  const groups = new Map(items.map((item) => [keyOf(item), /** @type {Item[]} */ ([])]));
  items.forEach((item) => groups.get(keyOf(item))?.push(item));
  return [...groups.values()];
}
