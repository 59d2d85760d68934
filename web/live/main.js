// Builds the live page, and starts its program.

/* global Viewer, element, pageData */
/** @import { Device } from "./device.js" */
/** @import { Page } from "./page.js" */
import { SettingsCard, Toolbar } from "./controls.js";
import { openDevice } from "./device.js";
import { noticeOf } from "./notices.js";
import { Player } from "./player.js";
import { Simulation } from "./simulation.js";

/** @param {Page} page */
async function main(page) {
  const subtitle = element("p", "subtitle", `A Lusine program, compiled by lusine-interp ${page.version}`);
  const [header, source] = [element("header", "", element("h1", "", page.title), subtitle), sourceCard(page.source)];
  const column = element("main", "", header, source);
  document.body.append(column);
  try {
    const device = await openDevice(page.self_test);
    subtitle.append(`, running on ${describe(device)}`);
    const simulation = await device.queue.guarded(async () => new Simulation(page, device));
    const player = addPlayer(column, simulation);
    column.append(source);
    Object.assign(window, { lusine: { state: () => player.state() } });
    await player.reset(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  } catch (error) {
    header.after(noticeOf(error, page));
    Object.assign(column, { ariaBusy: "false" }).dataset.status = "failed";
  }
}

/**
 * Adds the controls and the panels.
 * @param {HTMLElement} column
 * @param {Simulation} simulation
 */
function addPlayer(column, simulation) {
  const { page } = simulation;
  const notices = element("div");
  /** @type {Player} */
  const player = new Player(simulation, {
    changed() {
      toolbar.update();
      notices.hidden = player.status !== "faulted" && player.status !== "failed";
      column.dataset.status = player.status;
      column.ariaBusy = String(player.pending > 0);
    },
    draw: (contents) => contents.forEach((content, index) => viewer.update(index, content)),
    showSettings: (literals) => settings.show(literals),
    stopped: (error) => notices.replaceChildren(noticeOf(error, page, simulation)),
  });
  const [toolbar, settings] = [new Toolbar(player), new SettingsCard(page.settings, player)];
  column.append(element("section", "card", toolbar.node, settings.node), notices);
  const viewer = new Viewer(column, page.widgets);
  return player;
}

/** @param {Device} device */
function describe({ name, software, failed }) {
  const kind = software ? ", a software adapter, which runs on the CPU" : "";
  const soft = `It failed the self-test (${failed.join(", ")}), so floats are computed in slower integer code.`;
  return `${name}${kind}. ${failed.length > 0 ? soft : ""}`;
}

/** @param {string} text */
function sourceCard(text) {
  const listing = element("pre", "source");
  for (const line of text.trimEnd().split(/\r\n?|\n/)) listing.append(element("span", "", `${line}\n`));
  return element("details", "card", element("summary", "", "The program"), listing);
}

await main(pageData());
