// `node browse.mjs CHROMIUM FOLDER [FILE]` serves a folder on loopback, opens its index.html in Chromium, gives the
// file to the page's <input>, and prints what then appears in its <pre>.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { extname, join } from "node:path";

const [executablePath, folder, file] = process.argv.slice(2);
const { chromium } = createRequire(new URL("../../web/", import.meta.url))("playwright-core");

/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };

const server = createServer(async (request, response) => {
  const path = join(folder, new URL(request.url ?? "/", "http://127.0.0.1").pathname);
  const body = await readFile(path).catch(() => null);
  response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(body);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(null)));
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const read = async () => {
    await page.goto(`http://127.0.0.1:${port}/index.html`);
    if (file) await page.setInputFiles("input:enabled", file);
    return page.textContent("pre:not(:empty)");
  };
  process.stdout.write(await Promise.race([new Promise((_, reject) => page.on("pageerror", reject)), read()]));
} finally {
  await browser.close();
  server.close();
}
