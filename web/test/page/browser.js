// `node browser.js PROGRAM` is one page in real Chromium or Firefox, for tests/src/browser.rs. Each line of input is
// `[method, ...arguments]`, for a method of Playwright's Page or one of those below. Each gets a line of output.

import { readFileSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

/** Firefox calls home in many ways. With no name resolved and no proxy, it reaches only the addresses that tests give it. */
const QUIET = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "dom.push.connection.enabled": false,
  "dom.ipc.processPrelaunch.enabled": false,
};

const program = process.argv[2];
const isFirefox = basename(program) === "firefox";
const browser = await (isFirefox
  ? firefox.launch({
      // This channel speaks WebDriver BiDi, which a stock Firefox understands. Playwright 1.65 sends what 157 lacks.
      channel: "moz-firefox",
      executablePath: fileURLToPath(new URL("../../../tests/tools/firefox.sh", import.meta.url)),
      env: { ...process.env, FIREFOX: program },
      firefoxUserPrefs: QUIET,
      timeout: 0,
    })
  : chromium.launch({ executablePath: program, timeout: 0 }));
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(120_000);

const requests = [];
const errors = [];
page.context().on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
page.on("pageerror", (error) => errors.push(error.stack ?? String(error)));
page.on("console", (message) => /Content.Security.Policy|Trusted/.test(message.text()) && errors.push(message.text()));

/** Firefox's driver cannot answer a dialog with a folder. This answers with its files, named as the dialog would name them. */
async function chooseEach(chooser, folder) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  const names = paths.map((path) => join(basename(folder), path));
  await chooser.element().evaluate((input, names) => {
    input.webkitdirectory = false;
    input.oninput = () => names.forEach((value, at) => Object.defineProperty(input.files[at], "webkitRelativePath", { value }));
  }, names);
  await chooser.setFiles(paths.map((path) => join(folder, path)));
}

/** A step through the page's own history. Playwright's `goBack` does not hear of one in Firefox. */
const traverse = (steps) =>
  page.evaluate((steps) => {
    history.go(steps);
    return new Promise((resolve) => addEventListener("popstate", () => resolve(null), { once: true }));
  }, steps);

const methods = {
  ...(isFirefox && { goBack: () => traverse(-1), goForward: () => traverse(1) }),
  requests: () => requests,
  texts: (selector) => page.locator(selector).allInnerTexts(),
  key: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  insert: (text) => page.keyboard.insertText(text),
  drop: (path) =>
    page.evaluate(
      ([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      },
      [basename(path), readFileSync(path, "utf8")],
    ),
  /** A script cannot make a transfer that holds a folder, so Chromium itself drops this one. In Firefox it is chosen. */
  async dropFolder(path) {
    if (isFirefox) return methods.choose("text=Open a folder", path);
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
      await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data });
    }
  },
  /** Through the browser's clipboard, into whatever has the focus. */
  async paste(text) {
    await page.evaluate((text) => {
      const copy = (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      };
      addEventListener("copy", copy, { once: true });
    }, text);
    await page.keyboard.press("Control+c");
    await page.keyboard.press("Control+v");
  },
  /** Firefox cannot be told the system's theme, so it gets the page's own switch. */
  emulateMedia: (media) =>
    isFirefox
      ? page.evaluate((theme) => void (document.documentElement.dataset.theme = theme), media.colorScheme)
      : page.emulateMedia(media),
  async choose(button, path) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.click(button)]);
    await (isFirefox && statSync(path).isDirectory() ? chooseEach(chooser, path) : chooser.setFiles(path));
  },
  async axe() {
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
    return violations.map(({ id, impact, nodes }) => `${id} (${impact}): ${nodes[0].html} ${nodes[0].failureSummary}`);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...rest] = JSON.parse(line);
  try {
    const value = await (methods[method] ? methods[method](...rest) : page[method](...rest));
    const isData = method in methods || method === "evaluate";
    console.log(JSON.stringify({ value: isData ? value : null, errors }));
  } catch (error) {
    console.log(JSON.stringify({ errors: [...errors, String(error)] }));
  }
}
await browser.close();
