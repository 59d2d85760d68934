// Runs a plan in batches, by the rules in src/gpu/plan.rs. It mirrors src/gpu/run.rs.

/** @import { Dispatch, Plan, RepeatIf, Repeat, Transfer } from "./plan.js" */
/** @import { Queue } from "./queue.js" */
import { DROPPED_WORK, DeviceFailure, PARAMS_STRIDE, copy } from "./queue.js";

const SUBMISSION_COST = 2 ** 35;
const STATUS_WORDS = 4;
const FLAG = { RESUMING: 1, REPLAY_FOLLOWS: 2, RECOVERING: 4 };
const HALT = { CAPPED: 1, FAULT: 2, SUSPENDED: 8, SUSPECT: 16 };

/** The most dispatches in a batch, and the most submissions' worth of them. */
const BATCH_DISPATCHES = 1024;
const BATCH_SUBMISSIONS = 16;

/**
 * @typedef {object} Cursor A place in a run.
 * @property {number} step
 * @property {number} phase
 * @property {number} command
 * @property {Readonly<Record<number, number>>} loops The turns that each loop under way has had, by its `Repeat`.
 * @property {"start" | "resume" | "replay" | "resume replay"} entry Where to take up a dispatch.
 */

/** @typedef {{ cursor: Cursor, dispatch: Dispatch, shader: number, flags: number }} Issued One dispatch of a batch. */

/** A check failed. The state is left part of the way through the step. */
export class Fault extends Error {
  /** @param {number} step */
  constructor(step) {
    super(`a check failed in step ${step}`);
    this.step = step;
  }
}

/** A plan with its buffers and pipelines. */
export class Runner {
  /** @type {Map<number, GPUComputePipeline>} A replay has none until it is first needed. */
  #pipelines = new Map();
  /** @type {Map<Dispatch, GPUBindGroup>} */
  #groups = new Map();
  /** How many dispatches the next batch may hold. All those after a halt are wasted. */
  #batchLimit = 64;

  /**
   * @param {Queue} queue
   * @param {Plan} plan
   * @param {GPUBuffer[]} state
   */
  constructor(queue, plan, state) {
    this.queue = queue;
    this.plan = plan;
    this.buffers = [...state, ...plan.buffers.slice(plan.state_buffers).map((words) => queue.storage(words))];
    this.params = queue.params(BATCH_DISPATCHES + 1);
  }

  /** Makes the bind groups and the pipelines. */
  async prepare() {
    /** @type {Map<number, Dispatch>} */
    const users = new Map();
    for (const command of this.plan.phases.flatMap((phase) => phase.commands)) {
      if (command.kind !== "dispatch") continue;
      const bound = [this.plan.work, ...command.buffers].map((index) => this.buffers[index]);
      this.#groups.set(command, this.queue.group(this.params, bound));
      users.set(command.shader, command);
    }
    await Promise.all([...users].map(([shader, dispatch]) => this.#compile(shader, dispatch)));
    return this;
  }

  /**
   * @param {number} shader
   * @param {Dispatch} dispatch
   */
  async #compile(shader, dispatch) {
    this.#pipelines.set(shader, await this.queue.pipeline(this.plan.shaders[shader], dispatch.buffers.length + 1));
  }

  /**
   * Runs the steps from `first` up to `end`, or throws a {@link Fault}. An abort ends it between batches.
   * @param {number} first
   * @param {number} end
   * @param {AbortSignal} signal
   */
  async run(first, end, signal) {
    if (this.plan.phases[0].commands.length === 0) return;
    let cursor = startOfStep(first, 0);
    while (cursor.step < end) {
      if (signal.aborted) await this.#abandon(signal.reason);
      const { batch, question } = this.#gather(cursor, end);
      const { halted, reasons, answer } = await this.#execute(batch, question);
      if (halted !== 0) {
        cursor = await this.#recover(batch[halted - 1], reasons);
        continue;
      }
      this.#batchLimit = Math.min(this.#batchLimit * 2, BATCH_DISPATCHES);
      if (question) cursor.command = answer !== 0 ? question.start : cursor.command + 1;
    }
    if (cursor.phase === 1) await this.#goHome(this.plan.phases[0].homeward);
  }

  /**
   * Moves the cursor over a batch. If that ends at a `RepeatIf`, also gives it.
   * @param {Cursor} cursor
   * @param {number} endStep
   * @returns {{ batch: Issued[], question?: RepeatIf }}
   */
  #gather(cursor, endStep) {
    const batch = [];
    let cost = 0;
    while (cursor.step < endStep) {
      const command = this.plan.phases[cursor.phase].commands.at(cursor.command);
      if (!command) {
        Object.assign(cursor, startOfStep(cursor.step + 1, (cursor.phase + 1) % this.plan.phases.length));
      } else if (command.kind === "repeat_if") {
        return { batch, question: command };
      } else if (command.kind === "repeat") {
        endTurn(cursor, command);
      } else {
        if (batch.length >= this.#batchLimit || cost >= BATCH_SUBMISSIONS * SUBMISSION_COST) break;
        batch.push(...this.#issue(command, { ...cursor }));
        cost += command.cost;
        cursor.command += 1;
        cursor.entry = "start";
      }
    }
    return { batch };
  }

  /**
   * @param {Dispatch} dispatch
   * @param {Cursor} cursor
   * @returns {Generator<Issued>}
   */
  *#issue(dispatch, cursor) {
    const replay = dispatch.replay !== null && this.#pipelines.has(dispatch.replay) ? dispatch.replay : null;
    const follows = replay === null ? 0 : FLAG.REPLAY_FOLLOWS;
    const flags = {
      start: { first: follows, replay: 0 },
      resume: { first: follows | FLAG.RESUMING, replay: FLAG.RECOVERING },
      replay: { first: null, replay: FLAG.RECOVERING },
      "resume replay": { first: null, replay: FLAG.RESUMING },
    }[cursor.entry];
    if (flags.first !== null) yield { cursor, dispatch, shader: dispatch.shader, flags: flags.first };
    if (replay !== null) yield { cursor, dispatch, shader: replay, flags: flags.replay };
  }

  /**
   * Runs a batch, and reads the status and any loop's flag.
   * @param {Issued[]} batch
   * @param {RepeatIf} [question]
   */
  async #execute(batch, question) {
    const params = new Uint32Array((batch.length * PARAMS_STRIDE) / 4);
    batch.forEach(({ cursor, dispatch, flags }, index) => {
      params.set([0, index + 1, cursor.step, flags, dispatch.first_row, dispatch.end_row], (index * PARAMS_STRIDE) / 4);
    });
    this.queue.write(this.params, 0, params);
    this.queue.write(this.buffers[this.plan.work], 0, new Uint32Array(STATUS_WORDS));
    const spans = [{ buffer: this.plan.work, start: 0, length: STATUS_WORDS }, ...(question ? [question.flag] : [])];
    const words = await this.queue.readAfter(this.#submitAllButLast(batch), this.buffers, spans);
    const [dispatches, halted, reasons] = words;
    if (dispatches !== batch.length) throw new DeviceFailure(DROPPED_WORK);
    if (halted > batch.length) throw new DeviceFailure("its memory was corrupted");
    return { halted, reasons, answer: words[STATUS_WORDS] };
  }

  /**
   * Encodes a batch as submissions that are each far shorter than any watchdog allows.
   * @param {Issued[]} batch
   */
  #submitAllButLast(batch) {
    let [encoder, cost] = [this.queue.encoder(), 0];
    /** @type {GPUComputePassEncoder | undefined} */
    let pass;
    const endPass = () => {
      pass?.end();
      pass = undefined;
    };
    const transfer = (/** @type {Transfer[]} */ transfers) => {
      if (transfers.length > 0) endPass();
      copy(encoder, this.buffers, transfers);
    };
    batch.forEach(({ dispatch, shader }, index) => {
      if (cost > 0 && cost + dispatch.cost > SUBMISSION_COST) {
        endPass();
        this.queue.submit(encoder);
        [encoder, cost] = [this.queue.encoder(), 0];
      }
      cost += dispatch.cost;
      transfer(dispatch.before);
      pass ??= encoder.beginComputePass();
      pass.setPipeline(/** @type {GPUComputePipeline} */ (this.#pipelines.get(shader)));
      pass.setBindGroup(0, this.#groups.get(dispatch), [index * PARAMS_STRIDE]);
      pass.dispatchWorkgroups(dispatch.workgroups);
      transfer(dispatch.after);
    });
    endPass();
    return encoder;
  }

  /**
   * Acts on the reasons for which a dispatch halted, and gives the place from which to carry on.
   * A page's plans have no `Stop`.
   * @param {Issued} halted
   * @param {number} reasons
   * @returns {Promise<Cursor>}
   */
  async #recover({ cursor, dispatch, shader }, reasons) {
    if (reasons & HALT.CAPPED) {
      throw new DeviceFailure(`its driver caps a shader's loops, and step ${cursor.step} needs more turns`);
    }
    if (reasons & HALT.FAULT) await this.#abandon(new Fault(cursor.step));
    if (reasons & HALT.SUSPECT && dispatch.replay !== null) await this.#compile(dispatch.replay, dispatch);
    this.#batchLimit = 1;
    if (!(reasons & HALT.SUSPENDED)) return { ...cursor, entry: "replay" };
    return { ...cursor, entry: shader === dispatch.shader ? "resume" : "resume replay" };
  }

  /**
   * Zeroes the work buffer, so that the plan can run again, and throws.
   * @param {Error} cause
   */
  async #abandon(cause) {
    const encoder = this.queue.encoder();
    encoder.clearBuffer(this.buffers[this.plan.work]);
    await this.queue.confirm(encoder);
    throw cause;
  }

  /** @param {Transfer[]} transfers */
  async #goHome(transfers) {
    const encoder = this.queue.encoder();
    copy(encoder, this.buffers, transfers);
    await this.queue.confirm(encoder);
  }
}

/**
 * @param {number} step
 * @param {number} phase
 * @returns {Cursor}
 */
function startOfStep(step, phase) {
  return { step, phase, command: 0, loops: {}, entry: "start" };
}

/**
 * Ends a turn of the loop whose `Repeat` the cursor is at.
 * @param {Cursor} cursor
 * @param {Repeat} repeat
 */
function endTurn(cursor, { start, turns }) {
  const taken = (cursor.loops[cursor.command] ?? 0) + 1;
  cursor.loops = { ...cursor.loops, [cursor.command]: taken < turns ? taken : 0 };
  cursor.command = taken < turns ? start : cursor.command + 1;
}
