// The entry for Node, whose `fetch` reads no files.

import { readFile } from "node:fs/promises";

import { setDefaultModule } from "./module.js";

setDefaultModule(() => readFile(new URL("../generated/headcount.wasm", import.meta.url)));

export * from "./slim.js";
