// What a reader can do with a page, and what the page tells them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { LivePage, program, shell } from "./support.js";

const COUNTER = `
  host struct { integer stride = 1; integer rows = 3; } settings;
  struct item { integer n; };
  table<item> items(rows = settings.rows);
  struct { integer total = 100; } tally;
  void main() { items.n += settings.stride; tally.total += settings.stride; }`;

test("a page runs by itself, pauses, steps, runs on and resets", async (t) => {
  const page = await LivePage.open(t, program(COUNTER), { reducedMotion: "no-preference" });
  await page.tab.getByText(/^step \d\d/).waitFor();
  await page.press("Pause");
  await page.settled();
  const paused = await page.step();
  await page.tab.waitForTimeout(200);
  await page.assertSameAsCpu(paused);
  await page.press("Step");
  await page.settled();
  assert.equal(await page.value("total"), String(100 + paused + 1));
  await page.runTo(paused + 3000);
  await page.assertSameAsCpu(paused + 3000);
  await page.reset();
  await page.assertSameAsCpu(0);
  assert.equal(await page.value("total"), "100");
});

test("a setting applies from the next step, and one that sizes a table has no control", async (t) => {
  const page = await LivePage.open(t, [...program(COUNTER), "--set", "settings.rows=5"]);
  await page.runTo(4);
  await page.set("settings.stride", "10");
  await page.runTo(6);
  assert.equal(await page.value("total"), "124");
  assert.equal(await page.control("settings.rows").count(), 0);
  assert.match(await page.tab.getByText("Fixed when").innerText(), /settings.rows = 5/);
});

test("after a reset, initial values follow the controls as they follow --set", async (t) => {
  const text = `
    host struct { float start = 1.0; float other = 2.0; } s;
    host struct { float twice = 2.0 * s.start; float given = s.start; float changed = s.start; } t;
    struct item { float x = t.twice; host float y = t.changed; };
    table<item> listed(capacity = 9) = { { x = s.other }, {}, { y = t.given } };
    lattice<item, 2> grid(size = { 3, 2 });
    void main() { insert(listed, item { y = 7.0 }); grid.x += neighbour(grid.y, 1, 0); }`;
  const page = await LivePage.open(t, [...program(text), "--set", "t.given=0.25", "--set", "listed.y[1]=9"]);
  await page.set("s.start", "3.5");
  await page.set("t.changed", "-1");
  await page.reset();
  assert.equal(await page.control("t.twice").inputValue(), "7.0");
  await page.runTo(2);
  await page.assertSameAsCpu(2, "--set", "s.start=3.5", "--set", "t.changed=-1");
});

test("loaded data is in the page, and comes back at a reset", async (t) => {
  const text = `
    host struct { float gain = 2.0; float lacking = 5.0; } s;
    struct item { float x; long id; float y = s.lacking; };
    table<item> items(capacity = 8);
    void main() { items.x = items.x * s.gain + items.y; erase(items) where items.x > 100.0; }`;
  const [file] = program("x,id\n0.1,-9007199254740993\n50,2\n0.3,2\n", "items.csv");
  const page = await LivePage.open(t, [...program(text), "--load", `items=${file}`]);
  await page.runTo(2);
  await page.set("s.gain", "0.5");
  await page.reset();
  await page.runTo(3);
  await page.assertSameAsCpu(3, "--set", "s.gain=0.5");
  assert.equal(await page.control("s.lacking").count(), 0);
});

test("controls read every type as --set does, and refuse what does not fit", async (t) => {
  const literals = {
    "s.whole": "-2147483648",
    "s.wide": "-9007199254740993",
    "s.word": "0xffffffff",
    // Just past a tie between two floats, on which the nearest double lies.
    "s.real": "1.00000005960464477539062500001",
    "s.pair.x": "1e-45",
    "s.pair.y": "-0.0",
    "s.list[1]": "0.1",
    "s.exact": "0.1",
  };
  const text = `host struct { bool on; integer whole; long wide; bits word; float real; vector<float, 2> pair;
                              array<half, 2> list; double exact; } s;`;
  const page = await LivePage.open(t, program(text));
  await page.control("s.on").check();
  for (const [name, literal] of Object.entries(literals)) await page.set(name, literal);
  assert.equal(await page.control("s.real").inputValue(), "1.0000001");
  for (const [name, literal, advice] of [
    ["s.whole", "2147483648", /whole number from -2147483648 to 2147483647/],
    ["s.word", "1.5", /whole number/],
    ["s.real", "", /Write a number/],
    ["s.list[1]", "65520", /too large for a half/],
  ]) {
    await page.set(String(name), String(literal));
    assert.equal(await page.control(String(name)).locator("..").getByText(advice).count(), 1);
  }
  await page.settled();
  const options = Object.entries(literals).flatMap(([name, literal]) => ["--set", `${name}=${literal}`]);
  await page.assertSameAsCpu(0, "--set", "s.on=true", ...options);
});

const DIVIDER = `
  host struct { integer zero = 40; integer first = 1; } s;
  struct { integer q; } r;
  void init() { r.q = 1 / s.first; }
  void main() { r.q = 100 / (lusine.step() - s.zero); }`;

/**
 * Asserts that the page shows a fault, and that the commands it gives explain the same one.
 * @param {LivePage} page
 * @param {string} when
 */
async function assertFault(page, when) {
  assert.match(await page.notice(), new RegExp(`faulted in ${when}\\n`));
  assert.ok(await page.tab.getByRole("button", { name: "Step" }).isDisabled());
  const { status, stderr } = shell(await page.tab.locator(".fault pre").innerText());
  assert.equal(status, 1, stderr);
  assert.match(stderr, new RegExp(`zero.*\\(in ${when}\\)`));
}

test("a fault shows its step and a command that explains it, and a reset clears it", async (t) => {
  const page = await LivePage.open(t, program(DIVIDER, "it's a program.lus"));
  await page.runTo(100);
  await assertFault(page, "step 40");
  await page.set("s.first", "0");
  await page.reset();
  await assertFault(page, "init, step 0");
  await page.set("s.first", "1");
  await page.set("s.zero", "500");
  await page.reset();
  await page.runTo(100);
  await page.assertSameAsCpu(100, "--set", "s.zero=500");
});

test("the commands for a fault repeat the changes made on the way", async (t) => {
  const page = await LivePage.open(t, program(DIVIDER));
  await page.runTo(30);
  await page.set("s.zero", "20");
  await page.runTo(50);
  await page.set("s.zero", "55");
  await page.runTo(100);
  await assertFault(page, "step 55");
});

test("a reset ends a step that would never end", async (t) => {
  const text = "struct { bits n; } r; void main() { while (r.n != 1) { r.n += 2; } }";
  const page = await LivePage.open(t, program(text));
  await page.press("Step");
  await page.reset();
  await page.assertSameAsCpu(0);
});

test("every kind of widget is drawn from the state as it is now", async (t) => {
  const text = `
    struct dot { vector<float, 2> at; long n; };
    table<dot> dots(capacity = 50);
    struct cell { float heat; };
    lattice<cell, 2> plate(size = { 2, 1 });
    void main() {
      insert(dots, dot { at = vector<float, 2>(float(lusine.step()), 1.0), n = long(lusine.step()) });
      plate.heat += float(row(plate));
    }
    output table<lusine.widget> panels = {
      lusine.value { label = "computed", quantity = sum(dots.n) + 9007199254740992 },
      lusine.value { label = "constant", quantity = 1.5 },
      lusine.value { label = "faulty", quantity = 1 / (count(dots) - 7) },
      lusine.series { label = "squares", quantity = count(dots) * count(dots), against = 2 * lusine.step(), steps = 3 },
      lusine.bars { label = "bars", quantity = 2 * dots.n, against = dots.at.x },
      lusine.points { label = "points", quantity = dots.at },
      lusine.image { label = "image", quantity = plate.heat },
    };`;
  const page = await LivePage.open(t, program(text));
  await page.runTo(5);
  assert.equal(await page.value("computed"), "9007199254741007");
  assert.equal(await page.value("constant"), "1.5");
  assert.equal(await page.tab.locator(".legend b").innerText(), "25");
  assert.equal(await page.tab.getByText("5 points").count(), 1);
  assert.deepEqual(await page.tab.locator(".colour-bar span").allInnerTexts(), ["0", "5"]);
  await page.tab.getByRole("img", { name: "bars" }).hover();
  assert.equal(await page.tab.getByText("6 at 3").count(), 1);
  await page.runTo(7);
  assert.match(await page.tab.locator(".panel .problem").innerText(), /faults .* after step 7/);
  await page.runTo(8);
  assert.equal(await page.value("faulty"), "1");
});

test("a program's text stays text", async (t) => {
  const hostile = "</script></title><img src=x onerror=window.broken=1><!--&amp;${window.broken=1}";
  const text = `// ${hostile}
    struct { integer n; } r;
    void main() { assert(r.n > 0, "${hostile}"); }
    output table<lusine.widget> panels = {
      lusine.value { panel = "${hostile}", label = "${hostile}", quantity = r.n },
      lusine.series { panel = "${hostile}", chart = "${hostile}", label = "${hostile}", quantity = r.n },
    };`;
  const name = "<img src=x onerror=window.broken=1>&amp;.lus";
  const page = await LivePage.open(t, program(text, name));
  await page.runTo(1);
  assert.equal(await page.tab.title(), name);
  assert.equal(await page.tab.getByText(hostile, { exact: true }).count(), 4);
  assert.equal(await page.tab.locator("pre.source").textContent(), `${text}\n`);
  assert.ok((await page.notice()).includes(`'${name}'`));
  assert.deepEqual(await page.tab.evaluate(() => [document.images.length, "broken" in window]), [0, false]);
});

test("a page fits a phone", async (t) => {
  const page = await LivePage.open(t, program(DIVIDER), { viewport: { width: 360, height: 700 } });
  await page.runTo(100);
  assert.equal(await page.tab.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("a fault's commands leave out a change to a setting that only init reads", async (t) => {
  const page = await LivePage.open(t, program(DIVIDER));
  await page.runTo(3);
  await page.set("s.first", "2");
  await page.set("s.zero", "20");
  await page.runTo(100);
  await assertFault(page, "step 20");
});

test("a fault's commands keep a derived setting as the page had it", async (t) => {
  const text = `
    host struct { integer early = 10; } s;
    host struct { integer late = 2 * s.early; } d;
    struct { integer n; } r;
    void main() { r.n = s.early / (d.late - lusine.step()); }`;
  const page = await LivePage.open(t, program(text));
  await page.runTo(3);
  await page.set("s.early", "30");
  await page.runTo(100);
  await assertFault(page, "step 20");
});
