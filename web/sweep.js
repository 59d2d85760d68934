// The report of a sweep: for each recorded value, a chart with a band for each setting.

/* global Axes, uPlot, element, pageData, brief, finiteRange, nearest, padded, position, themeColour */

/**
 * @typedef {object} Band
 * @property {string} label
 * @property {number | null} step Where a column is drawn, the step at which it is.
 * @property {(number | null)[][]} places Each is x, and then for each chart the mean, the deviation and three quantiles.
 * @property {number} stride One in this many places is kept.
 *
 * @typedef {object} SweepReport
 * @property {string} title
 * @property {number} runs
 * @property {number} seeds
 * @property {number} faulted
 * @property {string[]} faults The messages of the first few.
 * @property {string[][]} facts
 * @property {string[]} notes
 * @property {string} x
 * @property {string[]} charts
 * @property {Band[]} bands
 *
 * @typedef {{x: Numbers, mean: Numbers, low: Numbers, median: Numbers, high: Numbers}} Curves
 */

/** @type {SweepReport} */
const sweep = pageData();
const page = document.body.appendChild(element("main"));
const notes = [
  `${sweep.runs} runs, with ${sweep.seeds === 1 ? "one seed" : `${sweep.seeds} seeds`} for each setting.`,
  "A band goes from the 5% point to the 95% point. The solid line is the median, and the dashed one is the mean.",
  ...sweep.notes,
];
page.append(element("header", "", element("h1", "", sweep.title), element("p", "subtitle", notes.join(" "))));
if (sweep.faulted > 0) {
  const heading = element("h2", "", `${sweep.faulted} of ${sweep.runs} runs faulted, and are left out`);
  page.append(element("section", "card fault", heading, element("pre", "", sweep.faults.join("\n\n"))));
}
sweep.bands.forEach((band) => band.places.sort((one, other) => (one[0] ?? 0) - (other[0] ?? 0)));
page.append(element("section", "card", element("div", "figures", ...sweep.charts.map(chart))));
const facts = sweep.facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
page.append(element("section", "card", element("h2", "", "Made by"), element("dl", "facts", ...facts)));

/** @param {string} name @param {number} index */
function chart(name, index) {
  const all = sweep.bands.map(({ places }) => {
    const statistic = (/** @type {number} */ offset) => places.map((place) => place[1 + 5 * index + offset]);
    const [mean, low, median, high] = [0, 2, 3, 4].map(statistic);
    return { x: places.map((place) => place[0]), mean, low, median, high };
  });
  const axes = new Axes(name, sweep.x, (plot) => all.forEach((curves, place) => paint(plot, curves, place)));
  const readings = all.map(() => element("b"));
  const read = (/** @type {number | null} */ x) =>
    all.forEach((curves, place) => {
      const at = x === null ? curves.x.length - 1 : nearest(curves.x, x);
      const [low, median, high] = [curves.low, curves.median, curves.high].map((curve) => brief(curve[at] ?? null));
      readings[place].textContent = `${median} (${low} to ${high})`;
      axes.note.textContent = `${sweep.x} ${brief(curves.x[at] ?? null)}`;
    });
  const keys = sweep.bands.map(({ label, step }, place) => {
    const text = [label, step === null ? "" : `step ${step}`].filter(Boolean).join(", ");
    return element("li", "", element("i", `series-${place % 6}`), text, readings[place]);
  });
  axes.node.append(element("ul", "legend", ...keys));
  axes.onHover(read);
  const heights = finiteRange(all.flatMap((curves) => [curves.low, curves.high, curves.mean]));
  axes.show([padded(finiteRange(all.map((curves) => curves.x)), 0.02), padded(heights, 0.08)]);
  read(null);
  return axes.node;
}

/** @param {uPlot} plot @param {Curves} curves @param {number} place */
function paint(plot, curves, place) {
  const { ctx } = plot;
  const points = (/** @type {Numbers} */ curve) => {
    const found = Array.from(curve, (y, at) => position(plot, curves.x[at], y)).filter((point) => point !== null);
    // A band with one place is given some width.
    return found.length === 1 ? [-8, 8].map((side) => [found[0][0] + side * uPlot.pxRatio, found[0][1]]) : found;
  };
  const path = (/** @type {number[][]} */ corners) => {
    const line = new Path2D();
    corners.forEach(([x, y]) => line.lineTo(x, y));
    return line;
  };
  const colour = themeColour(`series-${place % 6}`);
  Object.assign(ctx, { fillStyle: colour, strokeStyle: colour, lineJoin: "round", globalAlpha: 0.2 });
  ctx.fill(path([...points(curves.low), ...points(curves.high).reverse()]));
  Object.assign(ctx, { globalAlpha: 1, lineWidth: uPlot.pxRatio });
  ctx.setLineDash([4 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
  ctx.stroke(path(points(curves.mean)));
  ctx.setLineDash([]);
  ctx.lineWidth = 2 * uPlot.pxRatio;
  ctx.stroke(path(points(curves.median)));
}
