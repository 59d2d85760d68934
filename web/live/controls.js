// The buttons that drive a run, and a control for each setting.

/* global element */
/** @import { Setting } from "./page.js" */
/** @import { Player } from "./player.js" */
import { MAX_STEP } from "./player.js";
import { fromLiteral, toLiteral } from "./scalars.js";

const PACES = { "10 steps a second": 10, "60 steps a second": 60, "600 steps a second": 600, "Full speed": Infinity };

export class Toolbar {
  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.run = button("Run", () => (player.status === "running" ? player.pause() : player.run()));
    this.run.className = "primary";
    this.step = button("Step", () => player.step());
    this.reset = button("Reset", () => player.reset());
    this.counter = element("output");
    this.counter.ariaLive = "off";
    const pause = element("label", "", "Pause at step", pauseField(player));
    const parts = [this.run, this.step, this.reset, paceChooser(player), pause, this.counter];
    this.node = element("div", "toolbar", ...parts);
  }

  update() {
    const { status, rate, simulation } = this.player;
    this.run.textContent = status === "running" ? "Pause" : "Run";
    this.run.disabled = this.step.disabled = status !== "running" && status !== "paused";
    this.reset.disabled = status === "failed";
    const speed = status === "running" && rate > 0 ? `, ${Number(rate.toPrecision(2))} a second` : "";
    const texts = { starting: "starting…", faulted: "stopped by a fault", failed: "stopped" };
    this.counter.value =
      status === "running" || status === "paused" ? `step ${simulation.step}${speed}` : texts[status];
  }
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
function button(text, onclick) {
  return Object.assign(element("button", "", text), { onclick });
}

/** @param {Player} player */
function paceChooser(player) {
  const options = Object.entries(PACES).map(([text, pace]) => new Option(text, String(pace)));
  const select = Object.assign(element("select", "", ...options), { ariaLabel: "Speed", value: String(player.pace) });
  select.onchange = () => (player.pace = Number(select.value));
  return select;
}

/** @param {Player} player */
function pauseField(player) {
  const input = Object.assign(element("input"), { type: "number", min: "1", max: String(MAX_STEP) });
  input.oninput = () => (player.pauseAt = input.value && input.validity.valid ? input.valueAsNumber : MAX_STEP);
  return input;
}

export class SettingsCard {
  /**
   * @param {Setting[]} settings
   * @param {Player} player
   */
  constructor(settings, player) {
    this.settings = settings;
    this.controls = settings.map((setting) => (setting.fixed ? null : new Control(setting, player)));
    this.fixed = element("span");
    const fields = this.controls.flatMap((control) => (control ? [control.node] : []));
    const advice =
      fields.length > 0 ? "A change applies from the next step. Reset starts again with these values. " : "";
    this.node = element("div", "settings", element("div", "fields", ...fields), element("p", "", advice, this.fixed));
    this.node.hidden = settings.length === 0;
  }

  /** @param {string[]} literals One for each setting. */
  show(literals) {
    this.controls.forEach((control, index) => control?.show(literals[index]));
    const fixed = this.settings.flatMap(({ name, fixed }, index) => (fixed ? [`${name} = ${literals[index]}`] : []));
    this.fixed.textContent = `Fixed when the page was made: ${fixed.join(", ")}.`;
    this.fixed.hidden = fixed.length === 0;
  }
}

class Control {
  /**
   * @param {Setting} setting
   * @param {Player} player
   */
  constructor(setting, player) {
    const type = setting.scalar === "bool" ? "checkbox" : "text";
    this.input = Object.assign(element("input"), {
      type,
      name: setting.name,
      title: setting.scalar,
      spellcheck: false,
    });
    this.problem = Object.assign(element("span", "problem"), { role: "alert" });
    this.node = element("label", "", setting.name, this.input, this.problem);
    this.input.onchange = () => {
      try {
        const words = fromLiteral(setting.scalar, type === "text" ? this.input.value : String(this.input.checked));
        if (setting.is_seed && words[1] >= 2 ** 31) throw new RangeError("a seed is 0 or more");
        this.show(toLiteral(setting.scalar, words));
        player.set(setting, words);
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        [this.input.ariaInvalid, this.problem.textContent] = ["true", error.message];
      }
    };
  }

  /** @param {string} literal */
  show(literal) {
    Object.assign(this.input, { value: literal, checked: literal === "true", ariaInvalid: "false" });
    this.problem.textContent = "";
  }
}
