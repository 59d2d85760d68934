// The viewer's figures that have axes: series, bars and points.

/* global uPlot, element, brief, finiteRange, fraction, mapped, paintCells */
/* exported SeriesView, BarsView, PointsView */
"use strict";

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
    Object.assign(ctx, { lineJoin: "round", lineCap: "round" });
    for (let place = this.lines.length - 1; place >= 0; place--) {
      const { x, y } = this.lines[place];
      const [path, start] = [new Path2D(), sweepStart(x)];
      // The first line lies on top and is thinner, so that one just beneath it still shows.
      ctx.lineWidth = (place === 0 ? 1.5 : 2.75) * uPlot.pxRatio;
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

  /** Up to 20,000 points are dots, and more are a density. @param {Pairs | Density} content */
  show(content) {
    const points = "x" in content && content.x.length > 20000 ? density(content) : content;
    this.axes.note.textContent = content.note ?? ("x" in content ? `${content.x.length} points` : "");
    if ("x" in points) {
      this.shown = points;
      return this.axes.show([padded(finiteRange([points.x]), 0.03), padded(finiteRange([points.y]), 0.03)]);
    }
    const { counts, side } = points;
    const most = finiteRange([counts])?.[1] ?? 1;
    this.axes.note.append(`${this.axes.note.textContent ? ", " : ""}up to ${most} a bin`);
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
    const radius = Math.min(3, Math.max(0.8, plot.width / 4 / Math.sqrt(x.length))) * uPlot.pxRatio;
    for (let index = 0; index < x.length; index++) {
      const at = position(plot, x[index], y[index]);
      ctx.beginPath();
      if (at) ctx.arc(at[0], at[1], radius, 0, 2 * Math.PI);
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

/** Where a point is on the canvas, if it is finite. @param {uPlot} plot @param {number | null} x @param {number | null} y */
function position(plot, x, y) {
  if (x === null || y === null || !Number.isFinite(x) || !Number.isFinite(y)) return null;
  return [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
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

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
