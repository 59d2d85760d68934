// Prints how long some examples' pages take to start, and how fast they then run. It judges no time.

import { test } from "node:test";
import { LivePage } from "./support.js";

const RUN_MILLISECONDS = 2000;

for (const name of ["ising", "ink", "uniform", "tracer", "gas", "epidemic"]) {
  test(name, async (t) => {
    const page = await LivePage.open(t, ["--example", name]);
    const sinceOpening = () => page.tab.evaluate(() => performance.now());
    await page.runTo(1);
    const started = await sinceOpening();
    await page.press("Run");
    await page.tab.waitForTimeout(RUN_MILLISECONDS);
    await page.press("Pause");
    await page.settled();
    const rate = ((await page.step()) - 1) / (((await sinceOpening()) - started) / 1000);
    t.diagnostic(`${(started / 1000).toFixed(1)} s to the end of step 1, then ${rate.toPrecision(2)} steps a second`);
  });
}
