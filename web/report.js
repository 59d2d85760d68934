// The report of one run: its panels, what ended it, its settings and its program.

/* global Viewer, element, pageData */

/**
 * @typedef {object} RunReport
 * @property {string} title
 * @property {number | null} step The last that ran, or null if `init` did not.
 * @property {string | null} failure
 * @property {string[][]} facts
 * @property {string[][]} settings
 * @property {string[][]} sources Each file's name and text.
 * @property {Widget[]} widgets
 * @property {Content[]} contents
 */

/** @type {RunReport} */
const report = pageData();
const main = document.body.appendChild(element("main"));
main.append(element("header", "", element("h1", "", report.title), element("p", "subtitle", summary())));
if (report.failure !== null) {
  main.append(element("section", "card fault", element("h2", "", "The run stopped"), element("pre", "", report.failure)));
}
if (report.widgets.length > 0) {
  const viewer = new Viewer(main, report.widgets);
  report.contents.forEach((content, index) => viewer.update(index, content));
}
const lists = [list("Settings", report.settings), list("Made by", report.facts)].flat();
main.append(element("div", "panels", ...lists), ...report.sources.map(listing));

function summary() {
  if (report.step === null) return "The run did not start.";
  const checks = report.widgets.flatMap(({ kind, quantity }, index) => {
    const content = report.contents[index];
    const isCheck = kind === "value" && quantity.scalar === "bool" && quantity.components === 1;
    return isCheck && "values" in content ? [content.values[0] === "true"] : [];
  });
  const backend = report.facts.find(([name]) => name === "backend")?.[1];
  const held = checks.length > 0 ? ` · ${checks.filter(Boolean).length} of ${checks.length} checks true` : "";
  return `After ${report.step === 0 ? "init" : `step ${report.step}`} on ${backend}${held}`;
}

/** A card of names and values, unless there are none. @param {string} title @param {string[][]} entries */
function list(title, entries) {
  const items = entries.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  return items.length ? [element("section", "card panel", element("h2", "", title), element("dl", "facts", ...items))] : [];
}

/** @param {string[]} source @param {number} index */
function listing([name, text], index) {
  const code = element("pre", "source");
  for (const line of text.trimEnd().split(/\r\n|\r|\n/)) {
    code.append(element("span", line.trimStart().startsWith("//") ? "comment" : "", `${line}\n`));
  }
  return element("details", "card", element("summary", "", `${index === 0 ? "Program" : "Import"}: ${name}`), code);
}
