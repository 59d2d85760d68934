// Runs, pauses, steps and resets a simulation, one task at a time, and keeps the page up to date.

/** @import { Setting } from "./page.js" */
/** @import { Simulation } from "./simulation.js" */
import { Fault } from "./runner.js";
import { readWidgets } from "./widgets.js";

/** The last step that a run may take. */
export const MAX_STEP = 2 ** 31 - 1;

/** About how long the steps between two looks at the controls take, in milliseconds. */
const TURN_TIME = 50;

/** While it runs, the steps get at least this many times as long as drawing does. */
const STEPS_OVER_DRAWING = 2;

/**
 * @typedef {"starting" | "paused" | "running" | "faulted" | "failed"} Status
 *
 * @typedef {object} Screen What a player tells.
 * @property {() => void} changed Its status or its step has changed.
 * @property {(contents: Content[]) => void} draw
 * @property {(literals: string[]) => void} showSettings
 * @property {(error: unknown) => void} stopped
 */

export class Player {
  /** @type {Status} */
  status = "starting";
  /** How many tasks are under way or waiting. */
  pending = 0;
  /** The steps a second that it aims for, and those that it has lately taken. */
  pace = 60;
  rate = 0;
  /** The step at which a run pauses. */
  pauseAt = MAX_STEP;
  /** @type {Promise<unknown>} */
  #tasks = Promise.resolve();
  /** The most steps in a turn. */
  #turnSteps = 1;
  #nextDrawing = 0;
  #looping = false;

  /**
   * @param {Simulation} simulation
   * @param {Screen} screen
   */
  constructor(simulation, screen) {
    this.simulation = simulation;
    this.screen = screen;
  }

  /** Starts again. A run carries on running. */
  reset(thenRun = this.status === "running") {
    this.simulation.interrupt();
    this.#become("starting");
    return this.#enqueue(async () => {
      this.#become("starting");
      this.#turnSteps = 1;
      await this.simulation.compile();
      await this.simulation.reset();
      this.screen.showSettings(await this.simulation.settings());
      await this.#draw();
      this.#become("paused");
      if (thenRun) this.run();
    });
  }

  run() {
    if (this.status !== "paused") return;
    this.#become("running");
    if (!this.#looping) this.#loop();
  }

  pause() {
    if (this.status !== "running") return;
    this.#become("paused");
    this.#whileSound(() => this.#draw());
  }

  step() {
    this.pause();
    this.#whileSound(async () => {
      if (this.simulation.step < MAX_STEP) await this.simulation.advance(1);
      await this.#draw();
    });
  }

  /**
   * @param {Setting} setting
   * @param {Uint32Array<ArrayBuffer>} words
   */
  set(setting, words) {
    this.#enqueue(async () => this.simulation.set(setting, words));
    this.#whileSound(() => this.#draw());
  }

  /** All the state, once the tasks before have ended. */
  state() {
    const state = this.#tasks.then(() => {
      if (!this.#isSound()) throw new Error("the run has stopped part of the way through a step");
      return this.simulation.state();
    });
    this.#tasks = Promise.allSettled([state]);
    return state;
  }

  async #loop() {
    this.#looping = true;
    let [before, owed] = [performance.now(), 1];
    let mark = { time: before, step: this.simulation.step };
    while (this.status === "running") {
      const now = performance.now();
      const due = this.pace < Infinity ? owed + ((now - before) / 1000) * this.pace : Infinity;
      const count = Math.min(Math.floor(due), this.#turnSteps);
      [before, owed] = [now, Math.min(due - count, 1)];
      if (count > 0) await this.#whileSound(() => this.#turn(count));
      if (now - mark.time > 500 && this.simulation.step !== mark.step) {
        this.rate = Math.max(0, ((this.simulation.step - mark.step) * 1000) / (performance.now() - mark.time));
        mark = { time: performance.now(), step: this.simulation.step };
      }
      if (this.pace < Infinity) await new Promise(requestAnimationFrame);
    }
    [this.#looping, this.rate] = [false, 0];
  }

  /** @param {number} wanted */
  async #turn(wanted) {
    if (this.status !== "running") return;
    const last = this.pauseAt > this.simulation.step ? this.pauseAt : MAX_STEP;
    const [count, started] = [Math.min(wanted, last - this.simulation.step), performance.now()];
    await this.simulation.advance(count);
    const fitting = Math.floor((count * TURN_TIME) / (performance.now() - started + 1));
    this.#turnSteps = Math.max(1, Math.min(fitting, 2 * count + 2));
    if (this.simulation.step === last) this.pause();
    else if (performance.now() >= this.#nextDrawing) await this.#draw();
  }

  async #draw() {
    const started = performance.now();
    this.screen.draw(await readWidgets(this.simulation));
    const ended = performance.now();
    this.#nextDrawing = ended + Math.min(STEPS_OVER_DRAWING * (ended - started), 1000);
  }

  /** Whether the state is that of a whole step. */
  #isSound() {
    return this.status === "paused" || this.status === "running";
  }

  /** @param {() => Promise<void>} task */
  #whileSound(task) {
    return this.#enqueue(async () => (this.#isSound() ? task() : undefined));
  }

  /** @param {() => Promise<void>} task */
  #enqueue(task) {
    this.pending += 1;
    this.screen.changed();
    const done = this.#tasks.then(task).catch((error) => this.#stop(error));
    this.#tasks = done.then(() => {
      this.pending -= 1;
      this.screen.changed();
    });
    return this.#tasks;
  }

  /** @param {unknown} error */
  #stop(error) {
    const interrupted = error instanceof DOMException && error.name === "AbortError";
    if (interrupted) return this.#become("starting");
    this.#become(error instanceof Fault ? "faulted" : "failed");
    return this.screen.stopped(error);
  }

  /** @param {Status} status */
  #become(status) {
    if (this.status !== "failed") this.status = status;
    this.screen.changed();
  }
}
