// WebGPU's objects, and words going to and from buffers. It mirrors src/gpu/transfer.rs.

/** @import { Span, Transfer } from "./plan.js" */

/** The bytes from one dispatch's parameters to the next, and the bytes that they take. */
export const PARAMS_STRIDE = 256;
const PARAMS_BYTES = 32;

/** The most words that pass through a staging buffer at once. */
const CHUNK = 1 << 22;

export const DROPPED_WORK = "its driver dropped a submission without saying so, perhaps after a timeout";

/** The device can no longer be trusted. */
export class DeviceFailure extends Error {}

/** A device and its queue. */
export class Queue {
  /** @type {string | undefined} Why the device can no longer be used. */
  #lost;
  #receipts = 1;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.receiptSource = this.storage(1);
    device.lost.then(({ reason, message }) => (this.#lost ??= `it was lost (${reason}) ${message}`));
    device.onuncapturederror = ({ error }) => (this.#lost ??= error.message);
  }

  /**
   * Does `work`, and throws instead any error that WebGPU raised meanwhile, as that is the cause.
   * @template T
   * @param {() => Promise<T>} work
   * @returns {Promise<T>}
   */
  async guarded(work) {
    /** @type {GPUErrorFilter[]} */
    const filters = ["validation", "internal", "out-of-memory"];
    filters.forEach((filter) => this.device.pushErrorScope(filter));
    const result = work();
    await Promise.allSettled([result]);
    const [memory, internal, validation] = await Promise.all(filters.map(() => this.device.popErrorScope()));
    const cause = memory ? "it is out of memory" : (this.#lost ?? (internal ?? validation)?.message);
    if (cause) throw new DeviceFailure(cause.trim());
    return result;
  }

  /**
   * A storage buffer of zeros.
   * @param {number} words
   */
  storage(words) {
    return this.#buffer(4 * Math.max(words, 1), GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC);
  }

  /**
   * Room for the parameters of some dispatches.
   * @param {number} dispatches
   */
  params(dispatches) {
    return this.#buffer(dispatches * PARAMS_STRIDE, GPUBufferUsage.UNIFORM);
  }

  /**
   * @param {number} size
   * @param {number} usage
   */
  #buffer(size, usage) {
    return this.device.createBuffer({ size, usage: usage | GPUBufferUsage.COPY_DST });
  }

  /**
   * The layout of the parameters and some storage buffers.
   * @param {number} storageBuffers
   */
  #layout(storageBuffers) {
    /** @type {GPUBufferBindingLayout[]} */
    const buffers = [{ type: "uniform", hasDynamicOffset: true }, ...Array(storageBuffers).fill({ type: "storage" })];
    const entries = buffers.map((buffer, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer }));
    return this.device.createBindGroupLayout({ entries });
  }

  /**
   * @param {GPUBuffer} params
   * @param {GPUBuffer[]} storage
   */
  group(params, storage) {
    const resources = [{ buffer: params, size: PARAMS_BYTES }, ...storage.map((buffer) => ({ buffer }))];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    return this.device.createBindGroup({ layout: this.#layout(storage.length), entries });
  }

  /**
   * @param {string} code
   * @param {number} storageBuffers
   */
  pipeline(code, storageBuffers) {
    return this.device.createComputePipelineAsync({
      layout: this.device.createPipelineLayout({ bindGroupLayouts: [this.#layout(storageBuffers)] }),
      compute: { module: this.device.createShaderModule({ code }), entryPoint: "main" },
    });
  }

  encoder() {
    return this.device.createCommandEncoder();
  }

  /** @param {GPUCommandEncoder} encoder */
  submit(encoder) {
    this.device.queue.submit([encoder.finish()]);
  }

  /**
   * Writes words ahead of the next submission.
   * @param {GPUBuffer} buffer
   * @param {number} start
   * @param {Uint32Array<ArrayBuffer>} words
   */
  write(buffer, start, words) {
    this.device.queue.writeBuffer(buffer, 4 * start, words);
  }

  /**
   * Submits commands, and makes sure that they ran.
   * @param {GPUCommandEncoder} encoder
   */
  async confirm(encoder) {
    await this.readAfter(encoder, [], []);
  }

  /**
   * The words of some spans, one after another.
   * @param {GPUBuffer[]} buffers
   * @param {Span[]} spans
   */
  async read(buffers, spans) {
    const words = new Uint32Array(totalLength(spans));
    for (let first = 0; first < words.length; first += CHUNK) {
      words.set(await this.readAfter(this.encoder(), buffers, clip(spans, first, first + CHUNK)), first);
    }
    return words;
  }

  /**
   * Submits commands, and then reads a few spans. A receipt copied last shows that all of it ran.
   * @param {GPUCommandEncoder} encoder
   * @param {GPUBuffer[]} buffers
   * @param {Span[]} spans
   */
  async readAfter(encoder, buffers, spans) {
    const total = totalLength(spans);
    const staging = this.#buffer(4 * (total + 1), GPUBufferUsage.MAP_READ);
    const receipt = (this.#receipts = (this.#receipts + 2) >>> 0);
    this.write(this.receiptSource, 0, Uint32Array.of(receipt));
    let end = 0;
    for (const { buffer, start, length } of spans) {
      encoder.copyBufferToBuffer(buffers[buffer], 4 * start, staging, 4 * end, 4 * length);
      end += length;
    }
    encoder.copyBufferToBuffer(this.receiptSource, 0, staging, 4 * end, 4);
    this.submit(encoder);
    await staging.mapAsync(GPUMapMode.READ).catch((error) => Promise.reject(new DeviceFailure(error.message)));
    const words = new Uint32Array(staging.getMappedRange().slice(0));
    staging.destroy();
    if (words[total] !== receipt) throw new DeviceFailure(DROPPED_WORK);
    return words.subarray(0, total);
  }
}

/**
 * @param {GPUCommandEncoder} encoder
 * @param {GPUBuffer[]} buffers
 * @param {Transfer[]} transfers
 */
export function copy(encoder, buffers, transfers) {
  for (const { from, to } of transfers) {
    encoder.copyBufferToBuffer(buffers[from.buffer], 4 * from.start, buffers[to.buffer], 4 * to.start, 4 * from.length);
  }
}

/** @param {Span[]} spans */
export function totalLength(spans) {
  return spans.reduce((total, span) => total + span.length, 0);
}

/**
 * The words from `first` up to `end` of some spans laid end to end.
 * @param {Span[]} spans
 * @param {number} first
 * @param {number} end
 * @returns {Span[]}
 */
export function clip(spans, first, end) {
  let passed = 0;
  return spans.flatMap(({ buffer, start, length }) => {
    const [from, to] = [Math.max(first - passed, 0), Math.min(end - passed, length)];
    passed += length;
    return from < to ? [{ buffer, start: start + from, length: to - from }] : [];
  });
}
