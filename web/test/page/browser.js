// One page in real Chromium, for tests/src/browser.rs. Each line of input is `[method, ...arguments]`, for a method of
// Playwright's Page or one of those below. Each gets a line of output.

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2], timeout: 0 });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(120_000);

const requests = [];
const errors = [];
page.context().on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
page.on("pageerror", (error) => errors.push(error.stack ?? String(error)));
page.on("console", (message) => /Content.Security.Policy|Trusted/.test(message.text()) && errors.push(message.text()));

const methods = {
  requests: () => requests,
  texts: (selector) => page.locator(selector).allInnerTexts(),
  key: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  drop: (path) =>
    page.evaluate(
      ([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      },
      [basename(path), readFileSync(path, "utf8")],
    ),
  /** A script cannot make a transfer that holds a folder, so the browser itself drops this one. */
  async dropFolder(path) {
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
      await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data });
    }
  },
  paste: (text) =>
    page.evaluate((text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, text),
  async choose(button, path) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.click(button)]);
    await chooser.setFiles(path);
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
