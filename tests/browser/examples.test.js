// Whole programs reach the CPU's exact bits in the browser, after a setting is changed through its control.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { LivePage, root, setUpOf } from "./support.js";

const STEPS = 12;

for (const file of readdirSync(join(root, "programs")).filter((name) => name.endsWith(".lus"))) {
  const text = readFileSync(join(root, "programs", file), "utf8");
  test(`the example ${file}`, async (t) => {
    const page = await LivePage.open(t, ["--example", basename(file, ".lus"), ...setUpOf(text)]);
    const changes = [];
    if (/integer seed/.test(text)) {
      await page.set("settings.seed", "12345");
      changes.push("--set", "settings.seed=12345");
    } else if (/random\.\w+\("/.test(text)) {
      await page.set("seed", "9007199254740993");
      changes.push("--seed", "9007199254740993");
    }
    await page.reset();
    await page.runTo(STEPS);
    await page.assertSameAsCpu(STEPS, ...changes);
    assert.deepEqual(await page.tab.locator(".problem:visible").allInnerTexts(), []);
  });
}

const outside = process.env.LUSINE_OUTSIDE;

test("uniform.lus, written elsewhere", { skip: !outside && "LUSINE_OUTSIDE does not name its folder" }, async (t) => {
  const page = await LivePage.open(t, [join(outside ?? "", "uniform.lus"), "--size", "lamps=64x4"]);
  await page.runTo(100);
  await page.assertSameAsCpu(100);
  await page.set("settings.seed", "7");
  await page.reset();
  await page.runTo(450);
  await page.assertSameAsCpu(450, "--set", "settings.seed=7");
  assert.equal(await page.value("uniforms drawn"), "7200");
  assert.equal(await page.tab.locator(".check[data-holds=true]").count(), 5);
});
