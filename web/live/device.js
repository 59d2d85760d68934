// Opens the browser's GPU and gives it the self-test. It mirrors src/gpu/device.rs and src/gpu/self_test.rs.

/** @import { SelfTest } from "./plan.js" */
import { Queue } from "./queue.js";

/** The browser offers no GPU to compute with. */
export class NoWebGpu extends Error {}

/**
 * @typedef {object} Device An open adapter that has taken the self-test.
 * @property {Queue} queue
 * @property {string} name
 * @property {boolean} software Whether it runs on the CPU.
 * @property {string[]} failed The probes that failed. Native floats may be used only if there are none.
 */

/**
 * @param {SelfTest} test
 * @returns {Promise<Device>}
 */
export async function openDevice(test) {
  if (!isSecureContext) throw new NoWebGpu("Browsers offer it only to pages from a file, localhost or https.");
  if (!navigator.gpu) throw new NoWebGpu("This browser does not have it, or has it turned off.");
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new NoWebGpu("This browser has it, but offers no graphics adapter on this machine.");
  const queue = new Queue(await adapter.requestDevice());
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  return {
    queue,
    name: description || `${vendor} ${architecture}`.trim() || "an unnamed adapter",
    software: isFallbackAdapter,
    failed: await queue.guarded(() => failedProbes(queue, test)),
  };
}

/**
 * The loop cap is left unread, as a page's plans suspend their loops as if there were one.
 * @param {Queue} queue
 * @param {SelfTest} test
 */
async function failedProbes(queue, test) {
  const work = queue.storage(test.words.length);
  queue.write(work, 0, Uint32Array.from(test.words));
  const encoder = queue.encoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(await queue.pipeline(test.source, 1));
  pass.setBindGroup(0, queue.group(queue.params(1), [work]), [0]);
  pass.dispatchWorkgroups(test.workgroups);
  pass.end();
  const words = await queue.readAfter(encoder, [work], [{ buffer: 0, start: 0, length: test.words.length }]);
  const failed = test.probes.filter(({ word, expected }) =>
    expected.some((answer, index) => words[index * test.case_words + word] !== answer),
  );
  return [...new Set(failed.map((probe) => probe.name))];
}
