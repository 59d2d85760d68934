// Every conformance program that compiles, in the browser, whose WGSL front end is stricter than wgpu's.
// src/conform/case.rs describes the comments that are read here.

import assert from "node:assert/strict";
import { cpSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LivePage, folder, program, root, setUpOf } from "./support.js";

const conformance = join(root, "tests/conformance");
const files = readdirSync(conformance, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".lus"));

// Each case is saved over a copy of its file, beside the files that it imports.
cpSync(conformance, folder, { recursive: true });

for (const file of files) {
  const cases = readFileSync(join(conformance, file), "utf8").split(/^(?=\/\/\/\/ )/m);
  for (const text of cases.filter((text) => /\/\/ (expect|fault):/.test(text))) {
    test(`${file} ${/^\/\/\/\/ (.*)/.exec(text)?.[1] ?? ""}`, async (t) => {
      const steps = Number([...text.matchAll(/\/\/ steps: (\d+)/g)].at(-1)?.[1] ?? 1);
      const page = await LivePage.open(t, [...program(text, file), ...setUpOf(text)]);
      if (steps > 0) await page.runTo(steps);
      await page.settled();
      if (text.includes("// fault:")) assert.match(await page.notice(), new RegExp(`faulted in .*step ${steps}\\n`));
      else await page.assertSameAsCpu(steps);
    });
  }
}
