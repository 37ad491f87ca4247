// `node --expose-gc ingest.mjs ENTRY DUMP parse|engine` reads a dump with JSON.parse or with the npm package, and
// prints the seconds, the resident memory that the result takes, and how many objects there were.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [entry, dump, reader] = process.argv.slice(2);
const { Engine } = await import(pathToFileURL(entry).href);
const text = readFileSync(dump, "utf8");

async function settledMemory() {
  globalThis.gc?.();
  // The collector gives pages back on another thread.
  await new Promise((resolve) => setTimeout(resolve, 500));
  return process.memoryUsage.rss();
}

const before = await settledMemory();
const start = performance.now();
const result = reader === "parse" ? JSON.parse(text) : await Engine.create();
const objects = reader === "parse" ? result.items.length : result.load(text).objects;
// Counting is put off until the first question.
if (reader !== "parse") result.services({ limit: 1 });
const seconds = (performance.now() - start) / 1000;
const mib = ((await settledMemory()) - before) / 2 ** 20;

// Naming the text and the result here keeps them alive while memory is measured.
console.log(JSON.stringify({ seconds, mib, objects, characters: text.length, kept: typeof result }));
