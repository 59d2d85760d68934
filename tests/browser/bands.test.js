// The report of a sweep.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { browser, folder, lusine, program } from "./support.js";

test("a sweep's report has a band for each setting, and tells of faults", async (t) => {
  const text = `host struct { integer n; } p; struct { long v; } r;
    void main() { r.v = long(p.n * lusine.step()) + 0 / (lusine.seed() - 7) + lusine.seed(); }`;
  const plan = ["--seeds", "0,7,10,20", "--vary", "p.n=1,100", "--steps", "3", "--every", "1"];
  assert.equal(lusine("sweep", ...program(text), ...plan, "--report", "bands.html").status, 1);

  const tab = await browser.newPage({ offline: true });
  t.after(() => tab.close());
  /** @type {Error[]} */
  const errors = [];
  tab.on("pageerror", (error) => errors.push(error));
  await tab.goto(pathToFileURL(join(folder, "bands.html")).href);
  assert.deepEqual(await tab.locator(".legend b").allTextContents(), ["13 (4 to 22)", "310 (301 to 319)"]);
  assert.match(
    (await tab.locator(".fault").textContent()) ?? "",
    /2 of 8 runs faulted[^]*run 1, with p.n=1 and seed 7/,
  );
  assert.deepEqual(errors, []);
});
