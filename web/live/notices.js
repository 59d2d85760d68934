// What the page says when the program cannot run, or cannot go on.

/* global element */
/** @import { Page } from "./page.js" */
/** @import { Simulation } from "./simulation.js" */
import { commandLine, commandsTo } from "./commands.js";
import { NoWebGpu } from "./device.js";
import { Fault } from "./runner.js";

/**
 * @param {unknown} error
 * @param {Page} page
 * @param {Simulation} [simulation]
 */
export function noticeOf(error, page, simulation) {
  if (error instanceof Fault && simulation) {
    return notice(
      error.step === 0 ? "The program faulted in init, step 0" : `The program faulted in step ${error.step}`,
      "The same fault comes on any machine. To see its line, its row and its values, run:",
      commandsTo(simulation, error.step),
    );
  }
  const elsewhere = "The program also runs without a browser, with the same results:";
  if (error instanceof NoWebGpu) {
    return notice("This page needs WebGPU, which is missing here", `${error.message} ${elsewhere}`, commandLine(page));
  }
  const cause = (error instanceof Error ? error.message : String(error)).replace(/\.$/, "");
  const advice = `Nothing from after that is shown. Load the page again to start afresh. ${elsewhere}`;
  return notice("The GPU failed", `The cause: ${cause}. ${advice}`, commandLine(page));
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} commands
 */
function notice(title, text, commands) {
  const parts = [element("h2", "", title), element("p", "", text), element("pre", "commands", commands)];
  return Object.assign(element("section", "card fault", ...parts), { role: "alert" });
}
