// The command lines that repeat a page's run, so that `lusine-interp` can explain a fault.

/** @import { Page } from "./page.js" */
/** @import { Edit, Simulation } from "./simulation.js" */
import { toLiteral } from "./scalars.js";

const CHECKPOINT = "page-run.npz";

/**
 * The commands that run up to `last`. A setting changed on the way needs a checkpoint, and one more command.
 * @param {Simulation} simulation
 * @param {number} last
 */
export function commandsTo({ page, startedWith, derived, edits: allEdits }, last) {
  // A setting that no step reads changes nothing once a run has begun, and a resumed run may refuse it.
  const edits = allEdits.filter(({ setting }) => page.read_after_start.includes(setting.plane));
  const stops = [...new Set(edits.map((edit) => edit.step).filter((step) => step < last)), last];
  const commands = stops.map((stop, index) => {
    const from = stops[index - 1] ?? 0;
    // A resumed run would work out the derived settings again, which a change on the page does not.
    const since = index === 0 ? [] : [...derived, ...edits.filter((edit) => edit.step <= from)];
    const settings = [...startedWith, ...since];
    return commandLine(page, [
      ...settings.flatMap(setOption),
      ...(index > 0 ? ["--resume", CHECKPOINT] : []),
      ...["--steps", String(stop - from)],
      ...(index < stops.length - 1 ? ["--checkpoint", CHECKPOINT, "--overwrite"] : []),
    ]);
  });
  return commands.join("\n");
}

/**
 * The command that runs the page's program as it was set up.
 * @param {Page} page
 * @param {string[]} options
 */
export function commandLine(page, options = []) {
  return ["lusine-interp", ...page.arguments, ...options].map(quoted).join(" ");
}

/** @param {Edit} edit */
function setOption({ setting, words }) {
  const literal = toLiteral(setting.scalar, words);
  return setting.is_seed ? ["--seed", literal] : ["--set", `${setting.name}=${literal}`];
}

/**
 * A word as a POSIX shell needs it.
 * @param {string} word
 */
function quoted(word) {
  return /^[\w./=+,:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
