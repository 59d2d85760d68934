// A page gives the right bits on an awkward or failing device, or says why it cannot.

import assert from "node:assert/strict";
import { test } from "node:test";
import { LivePage, program } from "./support.js";

const DECAY = `
  struct item { float x = 1.0; };
  table<item> items(rows = 300);
  struct { float total; } r;
  void init() { items.x = float(row(items) + 1) / 7.0; }
  void main() { items.x = items.x * 0.001 + items.x * 0.0003; r.total = sum(items.x); }`;

test("without WebGPU, a page says so and gives a command", async (t) => {
  const prepare = () => Reflect.deleteProperty(Navigator.prototype, "gpu");
  const page = await LivePage.open(t, program(DECAY), { prepare });
  assert.match(await page.notice(), /needs WebGPU[^]*does not have it[^]*lusine-interp program.lus/);
});

test("without an adapter, a page says so", async (t) => {
  const prepare = () => (GPU.prototype.requestAdapter = async () => null);
  const page = await LivePage.open(t, program(DECAY), { prepare });
  assert.match(await page.notice(), /needs WebGPU[^]*no graphics adapter/);
});

test("rows that sink to subnormals are replayed in integer code", async (t) => {
  const page = await LivePage.open(t, program(DECAY));
  assert.doesNotMatch(await page.tab.locator("header").innerText(), /failed the self-test/);
  await page.runTo(15);
  await page.assertSameAsCpu(15);
});

test("a device that rounds wrongly fails the self-test, and still gives the right bits", async (t) => {
  const prepare = () => {
    const create = GPUDevice.prototype.createShaderModule;
    const wrong = "fn native_add(a: u32, b: u32) -> u32 { return sound_add(a, b) | 1u; }\nfn sound_add(";
    GPUDevice.prototype.createShaderModule = function (/** @type {GPUShaderModuleDescriptor} */ { code }) {
      return create.call(this, { code: code.replace("fn native_add(", wrong) });
    };
  };
  const page = await LivePage.open(t, program(DECAY), { prepare });
  assert.match(await page.tab.locator("header").innerText(), /failed the self-test \(rounding/);
  await page.runTo(3);
  await page.assertSameAsCpu(3);
});

test("long loops are suspended and resumed, also in a replay and in a procedure's loops", async (t) => {
  const text = `
    struct item { float x = 1.0; bits h; };
    table<item> items(rows = 70);
    struct { integer turns; } r;
    float shrunk(float x, integer turns) { var y = x; for (i in 0..turns) { y = y * 0.995 + 0.0; } return y; }
    void main() {
      items.x = shrunk(1.0, 300 * row(items));
      for (i in 0..40) { items.h = lusine.random.pcg(items.h[(row(items) + i) % 70] + bits(row(items))); }
      while (r.turns < 3 * lusine.step()) { r.turns += 1; items.h += items.h[r.turns]; }
    }`;
  const page = await LivePage.open(t, program(text));
  await page.runTo(3);
  await page.assertSameAsCpu(3);
});

test("a table too large for one binding works", async (t) => {
  const text = `
    struct item { bits n = 3; };
    table<item> items(rows = 33554500);
    struct { bits total; bits last; } r;
    void main() { r.last = items.n[33554499 - lusine.step()]; items.n[33554497] = 5; r.total = sum(items.n); }`;
  const page = await LivePage.open(t, program(text));
  await page.runTo(2);
  assert.deepEqual([await page.value("total"), await page.value("last")], [String(3 * 33554500 + 2), "5"]);
});

test("a driver that cuts loops short is caught", async (t) => {
  const prepare = () => {
    const create = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (/** @type {GPUShaderModuleDescriptor} */ { code }) {
      // Past the cap, such a driver lets each loop run once.
      return create.call(this, { code: code.replace("if x > 3u {", "if x > 3u || params.step == 3u {") });
    };
  };
  const page = await LivePage.open(t, program(DECAY), { prepare });
  await page.runTo(5);
  assert.match(await page.notice(), /GPU failed[^]*caps a shader's loops, and step 3/);
});

test("a dropped submission is caught", async (t) => {
  const page = await LivePage.open(t, program(DECAY));
  await page.runTo(2);
  await page.tab.evaluate(() => {
    const submit = GPUQueue.prototype.submit;
    GPUQueue.prototype.submit = () => void (GPUQueue.prototype.submit = submit);
  });
  await page.runTo(5);
  assert.match(await page.notice(), /GPU failed[^]*dropped a submission/);
  assert.ok(await page.tab.getByRole("button", { name: "Reset" }).isDisabled());
});

test("a lost device is reported", async (t) => {
  const page = await LivePage.open(t, program(DECAY));
  await page.tab.evaluate(() => {
    const create = GPUDevice.prototype.createCommandEncoder;
    GPUDevice.prototype.createCommandEncoder = function () {
      this.destroy();
      return create.call(this);
    };
  });
  await page.runTo(5);
  assert.match(await page.notice(), /GPU failed[^]*lost/);
});
