// A running program, whose state stays on the device. Its calls must not overlap.

/** @import { Device } from "./device.js" */
/** @import { Page, Routine, Rows, Setting } from "./page.js" */
/** @import { Span } from "./plan.js" */
import { clip, copy, totalLength } from "./queue.js";
import { Runner } from "./runner.js";
import { toLiteral, toValues, wordsIn } from "./scalars.js";

/** The most words that a fill sends to the device. It copies the rest from those. */
const PATTERN_WORDS = 1 << 16;

/** @typedef {{ step: number, setting: Setting, words: Uint32Array<ArrayBuffer> }} Edit A setting changed after a step. */

export class Simulation {
  /** The last step that ran: 0 after `init`. */
  step = 0;
  /** @type {Edit[]} The settings that the run started with, unless the page was made with them. */
  startedWith = [];
  /** @type {Edit[]} The settings whose defaults follow from others, as they were at the start. */
  derived = [];
  /** @type {Edit[]} The settings changed since. */
  edits = [];
  /** @type {Map<Routine, Runner>} */
  #runners = new Map();
  #abort = new AbortController();

  /**
   * @param {Page} page
   * @param {Device} device
   */
  constructor(page, { queue, failed }) {
    this.page = page;
    this.queue = queue;
    this.native = failed.length === 0;
    const { buffers, state_buffers, state } = page.step.native;
    this.buffers = buffers.slice(0, state_buffers).map((words) => queue.storage(words));
    this.planes = state;
  }

  /** Starts again, as if the latest value of each setting had been given to `--set`, and runs `init`. */
  async reset() {
    const latest = new Map([...this.startedWith, ...this.edits].map((edit) => [edit.setting, { ...edit, step: 0 }]));
    [this.step, this.startedWith, this.edits] = [0, [...latest.values()], []];
    this.#abort = new AbortController();
    await this.queue.guarded(() => this.#load());
    const applySettings = () => this.startedWith.forEach(({ setting, words }) => this.#writeSetting(setting, words));
    applySettings();
    for (const follower of latest.size > 0 ? this.page.followers : []) {
      await this.#run(follower, 0, 1);
      applySettings();
    }
    const derived = this.page.settings.filter((setting) => setting.is_derived);
    const words = await this.#readSettings(derived);
    this.derived = derived.map((setting, index) => ({ step: 0, setting, words: words[index] }));
    await this.#run(this.page.init, 0, 1);
  }

  /** Compiles `init` and a step, side by side, unless that has been done. */
  compile() {
    return this.queue.guarded(() => Promise.all([this.#runner(this.page.init), this.#runner(this.page.step)]));
  }

  /** @param {number} count */
  async advance(count) {
    await this.#run(this.page.step, this.step + 1, this.step + 1 + count);
    this.step += count;
  }

  /** Ends what is under way, however long it would take. Only {@link reset} may follow. */
  interrupt() {
    this.#abort.abort();
  }

  /**
   * Changes a setting from the next step on.
   * @param {Setting} setting
   * @param {Uint32Array<ArrayBuffer>} words
   */
  set(setting, words) {
    this.edits.push({ step: this.step, setting, words });
    this.#writeSetting(setting, words);
  }

  /** The literal that each of the page's settings now holds. */
  async settings() {
    const words = await this.#readSettings(this.page.settings);
    return this.page.settings.map(({ scalar }, index) => toLiteral(scalar, words[index]));
  }

  /** @param {Setting[]} settings */
  async #readSettings(settings) {
    if (settings.length === 0) return [];
    const planesOf = (/** @type {Setting} */ { plane, scalar }) => [plane, plane + 1].slice(0, wordsIn(scalar));
    const parts = settings.flatMap(planesOf).map((plane) => ({ plane, rows: { fixed: 1 } }));
    const words = (await this.read(parts)).map(([word]) => word);
    return settings.map(({ scalar }) => Uint32Array.from(words.splice(0, wordsIn(scalar))));
  }

  /** Every scalar of every record, table and lattice, by name, with a value for each row. */
  async state() {
    /** @type {Record<string, ReturnType<typeof toValues>>} */
    const state = Object.create(null);
    for (const { rows, columns, first_plane } of this.page.tables) {
      let next = first_plane;
      const numbers = columns.flatMap(([, scalar]) => Array.from({ length: wordsIn(scalar) }, () => next++));
      const planes = await this.read(numbers.map((plane) => ({ plane, rows })));
      for (const [name, scalar] of columns) state[name] = toValues(scalar, planes.splice(0, wordsIn(scalar)));
    }
    return state;
  }

  /**
   * The first rows of some state planes.
   * @param {{ plane: number, rows: Rows }[]} parts
   */
  async read(parts) {
    const counted = parts.flatMap(({ rows }) => ("in_plane" in rows ? [this.planes[rows.in_plane]] : []));
    const counts = (await this.#readLists(this.buffers, counted)).values();
    const countOf = (/** @type {Rows} */ rows) => ("fixed" in rows ? rows.fixed : (counts.next().value?.[0] ?? 0));
    const lists = parts.map(({ plane, rows }) => clip(this.planes[plane], 0, countOf(rows)));
    return this.#readLists(this.buffers, lists);
  }

  /**
   * The planes of an expression's value, with as many rows as it now has.
   * @param {Routine} routine
   */
  async evaluate(routine) {
    const { buffers, plan } = await this.#run(routine, this.step, this.step + 1);
    const [[rows], ...planes] = await this.#readLists(buffers, plan.outputs);
    return planes.map((plane) => plane.subarray(0, rows));
  }

  /**
   * @param {Routine} routine
   * @param {number} first
   * @param {number} end
   */
  #run(routine, first, end) {
    return this.queue.guarded(async () => {
      const runner = await this.#runner(routine);
      await runner.run(first, end, this.#abort.signal);
      return runner;
    });
  }

  /** @param {Routine} routine */
  async #runner(routine) {
    const plan = this.native ? routine.native : (routine.soft ?? routine.native);
    const runner = this.#runners.get(routine) ?? (await new Runner(this.queue, plan, this.buffers).prepare());
    this.#runners.set(routine, runner);
    return runner;
  }

  /**
   * @param {GPUBuffer[]} buffers
   * @param {Span[][]} lists
   */
  async #readLists(buffers, lists) {
    if (lists.length === 0) return [];
    const words = await this.queue.guarded(() => this.queue.read(buffers, lists.flat()));
    let end = 0;
    return lists.map((spans) => words.subarray(end, (end += totalLength(spans))));
  }

  /** Writes the state that comes before `init`. */
  async #load() {
    const encoder = this.queue.encoder();
    /** @type {GPUBuffer[]} */
    const patterns = [];
    this.page.start.forEach(({ head, rest }, plane) => {
      const words = new Uint32Array(Uint8Array.from(atob(head), (byte) => byte.charCodeAt(0)).buffer);
      this.#write(plane, words);
      for (const span of clip(this.planes[plane], words.length, Infinity)) {
        patterns.push(this.#fill(encoder, span, rest));
      }
    });
    await this.queue.confirm(encoder);
    patterns.forEach((pattern) => pattern.destroy());
  }

  /**
   * Gives a buffer that must outlive the encoder's commands.
   * @param {GPUCommandEncoder} encoder
   * @param {Span} span
   * @param {number} word
   */
  #fill(encoder, { buffer, start, length }, word) {
    const words = new Uint32Array(Math.min(length, PATTERN_WORDS)).fill(word);
    const pattern = this.queue.storage(words.length);
    this.queue.write(pattern, 0, words);
    for (let first = 0; first < length; first += words.length) {
      const from = { buffer: 0, start: 0, length: Math.min(length - first, words.length) };
      copy(encoder, [pattern, this.buffers[buffer]], [{ from, to: { ...from, buffer: 1, start: start + first } }]);
    }
    return pattern;
  }

  /**
   * @param {Setting} setting
   * @param {Uint32Array<ArrayBuffer>} words
   */
  #writeSetting({ plane }, words) {
    words.forEach((word, index) => this.#write(plane + index, Uint32Array.of(word)));
  }

  /**
   * Writes a plane's first rows.
   * @param {number} plane
   * @param {Uint32Array<ArrayBuffer>} words
   */
  #write(plane, words) {
    let end = 0;
    for (const { buffer, start, length } of clip(this.planes[plane], 0, words.length)) {
      this.queue.write(this.buffers[buffer], start, words.subarray(end, (end += length)));
    }
  }
}
