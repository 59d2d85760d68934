// Makes pages with the real binary, opens them from files in Chromium, and compares them with the CPU.

/** @import { Page as Tab, BrowserContextOptions } from "playwright-core" */
/** @import { TestContext } from "node:test" */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const root = resolve(import.meta.dirname, "../..");
export const folder = mkdtempSync(join(tmpdir(), "lusine-page-"));

const binary = resolve(root, process.env.LUSINE_INTERP ?? "target/release/lusine-interp");
export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--enable-unsafe-webgpu", "--disable-quic"],
  chromiumSandbox: process.getuid?.() !== 0,
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * Runs the binary.
 * @param {string[]} words
 */
export function lusine(...words) {
  return spawnSync(binary, words, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 30 });
}

/**
 * Runs commands that a page shows, in a shell, as a reader would.
 * @param {string} commands
 */
export function shell(commands) {
  const script = `set -e\nlusine-interp() { "$LUSINE_INTERP" "$@"; }\n${commands}`;
  const env = { ...process.env, LUSINE_INTERP: binary };
  return spawnSync("bash", ["-c", script], { cwd: folder, encoding: "utf8", env });
}

/** @param {string[]} words */
function output(...words) {
  const { status, stdout, stderr, error } = lusine(...words);
  assert.equal(status, 0, stderr ?? error?.message);
  return stdout;
}

/**
 * Saves a program, and gives the arguments that name it.
 * @param {string} text
 */
export function program(text, name = "program.lus") {
  writeFileSync(join(folder, name), text);
  return [name];
}

/**
 * The options that a program's comments ask for in a test.
 * @param {string} text
 */
export function setUpOf(text) {
  const comments = [...text.matchAll(/\/\/ (set|size|seed|max-turns): (.*)/g)];
  return comments.flatMap(([, option, value]) => [`--${option}`, value.trim()]);
}

/** A live page in a tab. It starts paused, as it does for a reader who prefers reduced motion. */
export class LivePage {
  /**
   * The test fails if the page raises an error, or asks for anything but its own file.
   * @param {TestContext} test
   * @param {string[]} source The program and its set-up.
   * @param {BrowserContextOptions & { prepare?: () => void }} options `prepare` runs in the tab before the page does.
   */
  static async open(test, source, { prepare = () => {}, ...options } = {}) {
    output("page", ...source, "-o", "page.html");
    const address = pathToFileURL(join(folder, "page.html")).href;
    const tab = await browser.newPage({ reducedMotion: "reduce", offline: true, ...options });
    /** @type {string[]} */
    const complaints = [];
    tab.on("pageerror", (error) => complaints.push(error.message));
    tab.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    tab.on("request", (request) => request.url() !== address && complaints.push(request.url()));
    test.after(async () => {
      await tab.close();
      assert.deepEqual(complaints, []);
    });
    tab.setDefaultTimeout(300_000);
    await tab.addInitScript(prepare);
    await tab.goto(address);
    await tab.locator("main[data-status]:not([data-status=starting])").waitFor();
    return new LivePage(tab, source);
  }

  /**
   * @param {Tab} tab
   * @param {string[]} source
   */
  constructor(tab, source) {
    this.tab = tab;
    this.source = source;
  }

  /** Waits until it neither runs nor has work waiting, and gives its status. */
  settled() {
    return this.tab.locator("main[aria-busy=false]:not([data-status=running])").getAttribute("data-status");
  }

  /** @param {string} name */
  press(name) {
    return this.tab.getByRole("button", { name, exact: true }).click();
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  async set(name, text) {
    await this.control(name).fill(text);
    await this.control(name).press("Enter");
  }

  /** @param {string} name */
  control(name) {
    return this.tab.locator(`input[name="${name}"]`);
  }

  async reset() {
    await this.press("Reset");
    await this.settled();
  }

  /** @param {number} step */
  async runTo(step) {
    assert.equal(await this.settled(), "paused", await this.notice());
    await this.tab.getByLabel("Speed").selectOption("Full speed");
    await this.tab.getByLabel("Pause at step").fill(String(step));
    await this.press("Run");
    await this.settled();
  }

  async step() {
    return Number((await this.tab.locator("output").innerText()).match(/step (\d+)/)?.[1]);
  }

  /** What it says has gone wrong. */
  async notice() {
    return (await this.tab.locator(".fault:visible").allInnerTexts()).join("\n");
  }

  /**
   * The text of a value widget.
   * @param {string} label
   */
  value(label) {
    return this.tab.getByText(label, { exact: true }).locator("xpath=self::dt/following-sibling::dd").innerText();
  }

  /**
   * Asserts that every scalar of the state has the bits that the CPU gives it with these further options.
   * @param {number} steps
   * @param {string[]} options
   */
  async assertSameAsCpu(steps, ...options) {
    assert.equal(await this.notice(), "");
    assert.equal(await this.step(), steps);
    const state = await this.tab.evaluate(async () => {
      /** @type {Record<string, Uint32Array>} */
      const columns = await Reflect.get(window, "lusine").state();
      return Object.entries(columns).map(([name, values]) => {
        const words = new Uint32Array(values.buffer, values.byteOffset, values.byteLength / 4);
        return { name, type: values.constructor.name, words: words.join() };
      });
    });
    const names = [...output("emit", ...this.source).matchAll(/^\/\/ state\d+: (\S+)$/gm)].map((match) => match[1]);
    assert.deepEqual(
      state.map(({ name }) => name),
      [...new Set(names)],
    );
    const tableOf = (/** @type {{ name: string }} */ { name }) => name.split(/[.[]/)[0];
    const tables = [...new Set(state.map(tableOf))];
    const prints = tables.flatMap((table) => ["--print", table]);
    const lines = output(...this.source, ...options, "--steps", String(steps), ...prints).split("\n");
    tables.forEach((table, index) => {
      const scalars = lines[index].replace(/"[^"]*":/g, "").match(/[^[\]{},"]+/g) ?? [];
      const columns = state.filter((column) => tableOf(column) === table);
      columns.forEach(({ name, type, words }, column) => {
        const texts = scalars.filter((_, place) => place % columns.length === column);
        assert.ok(words === wordsOf(texts, type).join(), `${name} differs from the CPU's`);
      });
    });
  }
}

/**
 * The words of scalars as `--print` spells them.
 * @param {string[]} texts
 * @param {string} type The typed array that holds such values.
 */
function wordsOf(texts, type) {
  if (type === "BigInt64Array") return new Uint32Array(BigInt64Array.from(texts, BigInt).buffer);
  /** @type {Record<string, number>} */
  const named = { true: 1, false: 0, nan: NaN, inf: Infinity, "-inf": -Infinity };
  const numbers = texts.map((text) => named[text] ?? Number(text));
  const Values = { Float32Array, Float64Array }[type] ?? Uint32Array;
  return new Uint32Array(new Values(numbers).buffer);
}
