// `node extism-host.mjs headcount-extism.wasm cluster.json` prints each Service's ready backends. It needs
// `npm install @extism/extism`.

import { readFile } from "node:fs/promises";

import createPlugin from "@extism/extism";

const [module, path] = process.argv.slice(2);
const plugin = await createPlugin({ wasm: [{ path: module }] });

/** @param {{ op: string } & Record<string, unknown>} request */
async function call(request) {
  const answer = (await plugin.call("headcount_call", JSON.stringify(request))).json();
  if (answer.error) throw new Error(answer.error.message);
  return answer.ok;
}

await call({ op: "load", name: path, text: await readFile(path, "utf8") });
const { items } = await call({ op: "services" });
for (const { namespace, name, ready } of items) console.log(`${namespace}/${name}: ${ready} ready`);
