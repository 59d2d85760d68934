// Draws a program's panels. The report and the live page share it.
//
//   const viewer = new Viewer(parent, widgets);   // once: builds the panels at the end of `parent`
//   viewer.update(index, content);                // again and again: what `widgets[index]` holds now
//
// `widgets` is `panels::describe` as JSON. An update is drawn before the caller next yields to the browser, so
// the arrays given (typed or plain) must stay as they are until that widget's next update. Also here: `pageData()`,
// the data given to `panels::html::page`; `element(tag, className, ...children)`, for which a string is always text;
// and `formatNumber(number, scalar)`. viewer.css has classes for the rest of a page.

/* global uPlot */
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

/** Axes in a figure. They follow the figure's width and the colour scheme. */
class Axes {
  /** @param {string} title @param {string} xName @param {(plot: uPlot) => void} paint Draws between the axes. */
  constructor(title, xName, paint, square = false) {
    this.note = element("span", "note");
    this.box = element("div", square ? "plot square" : "plot");
    this.box.setAttribute("role", "img");
    this.box.setAttribute("aria-label", title);
    const caption = element("figcaption", "", element("span", "", title), this.note);
    this.node = element("figure", "", caption, this.box, element("div", "axis-name", xName));
    /** @type {number[][]} */
    this.bounds = [unitRange(), unitRange()];
    /** @param {uPlot} plot */
    const draw = (plot) => {
      const { ctx, bbox } = plot;
      ctx.save();
      ctx.beginPath();
      ctx.rect(bbox.left - 4, bbox.top - 4, bbox.width + 8, bbox.height + 8);
      ctx.clip();
      paint(plot);
      ctx.restore();
    };
    /** @type {uPlot.Options} */
    const options = {
      width: 300,
      height: 200,
      padding: [10, 18, 0, 0],
      legend: { show: false },
      cursor: { y: false, x: !square, points: { show: false }, drag: { x: false, y: false } },
      scales: { x: { time: false, range: () => this.range(0) }, y: { range: () => this.range(1) } },
      axes: [
        { ...axisStyle(), size: 26, space: 75 },
        { ...axisStyle(), size: (_, labels) => 14 + 7 * Math.max(3, ...(labels ?? []).map((text) => text.length)) },
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [draw], setCursor: [] },
    };
    this.plot = new uPlot(options, [unitRange(), unitRange()], this.box);
    new ResizeObserver(() => {
      if (this.box.clientWidth) this.plot.setSize({ width: this.box.clientWidth, height: this.box.clientHeight });
    }).observe(this.box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.show(this.bounds));
  }

  /** @param {number} axis @returns {[number, number]} */
  range(axis) {
    return [this.bounds[axis][0], this.bounds[axis][1]];
  }

  /** Draws again, over these ranges of x and y. @param {number[][]} bounds */
  show(bounds) {
    this.bounds = bounds;
    this.plot.setData([bounds[0], bounds[1]]);
  }

  /** Calls `listener` with the x under the pointer, or null when it leaves. @param {(x: number | null) => void} listener */
  onHover(listener) {
    this.plot.hooks.setCursor?.push((plot) => {
      const left = plot.cursor.left ?? -1;
      listener(left < 0 ? null : plot.posToVal(left, "x"));
    });
  }
}

/** @returns {uPlot.Axis} */
function axisStyle() {
  return {
    stroke: () => themeColour("muted"),
    font: "12px system-ui, sans-serif",
    grid: { stroke: () => themeColour("grid"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => {
      const largest = Math.max(...ticks.map(Math.abs));
      const isPlain = largest >= 1e-4 && largest < 1e9;
      return ticks.map((tick) => Number(tick.toPrecision(12))).map((tick) => (isPlain || !tick ? String(tick) : tick.toExponential()));
    },
  };
}

class SeriesView {
  /** @param {Widget[]} widgets */
  constructor(widgets) {
    /** @type {Pairs[]} */
    this.lines = widgets.map(() => ({ x: [], y: [] }));
    this.widgets = widgets;
    this.readings = widgets.map(() => element("b"));
    this.xName = [...new Set(widgets.map((widget) => widget.against?.name ?? "step"))].join(", ");
    this.axes = new Axes(widgets[0].chart ?? "", this.xName, (plot) => this.paint(plot));
    this.axes.onHover((x) => this.read(x));
    const key = (/** @type {Widget} */ widget, /** @type {number} */ place) =>
      element("li", "", element("i", `series-${place % 6}`), widget.label, this.readings[place]);
    this.node = this.axes.node;
    this.node.append(element("ul", "legend", ...widgets.map(key)));
  }

  /** @param {Pairs} content @param {number} place */
  show(content, place) {
    this.lines[place] = content;
    const [x, y] = [finiteRange(this.lines.map((line) => line.x)), finiteRange(this.lines.map((line) => line.y))];
    this.axes.show([padded(x, 0), padded(y, 0.08)]);
    this.read(null);
  }

  /** Puts in the legend the samples nearest to `x`, or else the latest. @param {number | null} x */
  read(x) {
    this.axes.note.textContent = "";
    this.lines.forEach((line, place) => {
      const index = x === null ? line.y.length - 1 : nearest(line.x, x);
      if (x !== null && index >= 0) this.axes.note.textContent = `${this.xName} ${brief(line.x[index])}`;
      this.readings[place].textContent = index < 0 ? "" : brief(line.y[index]);
    });
  }

  /** @param {uPlot} plot */
  paint(plot) {
    const { ctx } = plot;
    Object.assign(ctx, { lineWidth: 1.75 * uPlot.pxRatio, lineJoin: "round", lineCap: "round" });
    for (let place = this.lines.length - 1; place >= 0; place--) {
      const { x, y } = this.lines[place];
      const [path, start] = [new Path2D(), sweepStart(x)];
      let joined = false;
      for (let count = 0; count < y.length; count++) {
        const at = position(plot, x[(start + count) % y.length], y[(start + count) % y.length]);
        if (at && !joined) path.moveTo(at[0] - 0.01, at[1]);
        if (at) path.lineTo(at[0], at[1]);
        if (at && y.length === 1) path.arc(at[0], at[1], ctx.lineWidth / 2, 0, 2 * Math.PI);
        joined = at !== null;
      }
      ctx.strokeStyle = themeColour(`series-${place % 6}`);
      ctx.stroke(path);
    }
  }
}

/** Where a line starts: at the oldest sample, unless x only rises but for one jump back. @param {Numbers} x */
function sweepStart(x) {
  const numbers = Array.from(x, Number);
  const falls = numbers.flatMap((number, index) => (number < (numbers.at(index - 1) ?? number) ? [index] : []));
  return falls.length === 1 ? falls[0] : 0;
}

class BarsView {
  /** @param {Widget[]} widgets */
  constructor([{ label, against }]) {
    /** @type {Pairs} */
    this.bars = { x: [], y: [] };
    this.pitch = 1;
    this.axes = new Axes(label, against?.name ?? "row", (plot) => this.paint(plot));
    this.axes.onHover((x) => {
      const index = x === null ? -1 : nearest(this.bars.x, x);
      const reading = () => `${brief(this.bars.y[index])} at ${brief(this.bars.x[index])}`;
      this.axes.note.textContent = index < 0 ? (this.bars.note ?? "") : reading();
    });
    this.node = this.axes.node;
  }

  /** @param {Pairs} content */
  show(content) {
    this.bars = content;
    const places = Float64Array.from(content.x, (x) => x ?? NaN).filter(Number.isFinite).sort();
    const gaps = places.map((place, index) => place - places[index - 1]).filter((gap) => gap > 0);
    this.pitch = finiteRange([gaps])?.[0] ?? 1;
    const [[left, right], [low, high]] = [finiteRange([places]) ?? unitRange(), padded(finiteRange([content.y, [0]]), 0)];
    this.axes.note.textContent = content.note ?? "";
    this.axes.show([padded([left - this.pitch / 2, right + this.pitch / 2], 0), [low * 1.05, high * 1.05]]);
  }

  /** @param {uPlot} plot */
  paint(plot) {
    const room = plot.valToPos(this.axes.bounds[0][0] + this.pitch, "x", true) - plot.bbox.left;
    const [width, base] = [room > 4 ? room * 0.82 : Math.ceil(room + 0.01), plot.valToPos(0, "y", true)];
    plot.ctx.fillStyle = themeColour("series-0");
    for (let index = 0; index < this.bars.y.length; index++) {
      const at = position(plot, this.bars.x[index], this.bars.y[index]);
      if (at) plot.ctx.fillRect(at[0] - width / 2, at[1], width, base - at[1]);
    }
  }
}

class PointsView {
  /** @param {Widget[]} widgets */
  constructor([{ label }]) {
    /** @type {Pairs | HTMLCanvasElement} */
    this.shown = { x: [], y: [] };
    this.axes = new Axes(label, "", (plot) => this.paint(plot), true);
    this.node = this.axes.node;
  }

  /** Up to 5,000 points are dots, and more are a density. @param {Pairs | Density} content */
  show(content) {
    const points = "x" in content && content.x.length > 5000 ? density(content) : content;
    this.axes.note.textContent = content.note ?? ("x" in content ? `${content.x.length} points` : "");
    if ("x" in points) {
      this.shown = points;
      return this.axes.show([padded(finiteRange([points.x]), 0.03), padded(finiteRange([points.y]), 0.03)]);
    }
    const { counts, side } = points;
    const most = finiteRange([counts])?.[1] ?? 1;
    this.shown = paintCells(element("canvas"), [side, side], (cell) => {
      const count = counts[(side - 1 - Math.floor(cell / side)) * side + (cell % side)];
      return mapped(Math.sqrt(count / (most || 1)));
    });
    return this.axes.show(points.bounds);
  }

  /** @param {uPlot} plot */
  paint(plot) {
    const { ctx, bbox } = plot;
    if (!("x" in this.shown)) return ctx.drawImage(this.shown, bbox.left, bbox.top, bbox.width, bbox.height);
    const { x, y } = this.shown;
    Object.assign(ctx, { fillStyle: themeColour("series-0"), globalAlpha: x.length > 300 ? 0.55 : 0.85 });
    for (let index = 0; index < x.length; index++) {
      const at = position(plot, x[index], y[index]);
      ctx.beginPath();
      if (at) ctx.arc(at[0], at[1], (x.length > 300 ? 1.7 : 3) * uPlot.pxRatio, 0, 2 * Math.PI);
      ctx.fill();
    }
    return undefined;
  }
}

/** @param {Pairs} points @returns {Density} */
function density({ x, y }) {
  const side = Math.min(192, Math.max(48, Math.round(Math.sqrt(x.length) / 3)));
  const [counts, bounds] = [new Uint32Array(side * side), [padded(finiteRange([x]), 0), padded(finiteRange([y]), 0)]];
  const bin = (/** @type {number | null} */ number, /** @type {number[]} */ range) =>
    Number.isFinite(number) ? Math.min(side - 1, Math.floor(fraction(Number(number), range) * side)) : NaN;
  for (let index = 0; index < x.length; index++) {
    const cell = bin(y[index], bounds[1]) * side + bin(x[index], bounds[0]);
    if (cell >= 0) counts[cell]++;
  }
  return { counts, side, bounds };
}

class ImageView {
  /** @param {Widget[]} widgets */
  constructor([{ label, quantity, extent = [1, 1] }]) {
    this.extent = extent;
    this.scale = ["integer", "long", "bits"].includes(quantity.scalar) ? 1 : 255;
    this.canvas = element("canvas", "picture");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", label);
    this.canvas.style.setProperty("--shape", String(Math.min(16, Math.max(1 / 8, extent[0] / extent[1]))));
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

/** Where a point is on the canvas, if it is finite. @param {uPlot} plot @param {number | null} x @param {number | null} y */
function position(plot, x, y) {
  if (x === null || y === null || !Number.isFinite(x) || !Number.isFinite(y)) return null;
  return [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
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

/** A range with a margin, which is wide enough to put ticks on. @param {number[] | null} range @param {number} share */
function padded(range, share) {
  const [low, high] = range ?? unitRange();
  const size = Math.max(Math.abs(low), Math.abs(high));
  const margin = high - low > size * 1e-10 ? (high - low) * share : size / 10 || 1;
  return [low - margin, high + margin];
}

function unitRange() {
  return [0, 1];
}

/** The index of the number nearest to `target`, or -1. @param {Numbers} numbers @param {number} target */
function nearest(numbers, target) {
  let [best, least] = [-1, Infinity];
  for (let index = 0; index < numbers.length; index++) {
    const distance = Math.abs((numbers[index] ?? NaN) - target);
    if (distance <= least) [best, least] = [index, distance];
  }
  return best;
}

/** A number to six digits, or whole. @param {number | null} number */
function brief(number) {
  if (number === null || !Number.isFinite(number)) return "not finite";
  return String(Number.isSafeInteger(number) ? number : Number(number.toPrecision(6)));
}

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @template Item @param {Item[]} items @param {(item: Item) => unknown} keyOf @returns {Item[][]} */
function groupBy(items, keyOf) {
  const groups = new Map(items.map((item) => [keyOf(item), /** @type {Item[]} */ ([])]));
  items.forEach((item) => groups.get(keyOf(item))?.push(item));
  return [...groups.values()];
}
