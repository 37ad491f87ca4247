// Holds the WebAssembly core, so that a large file does not freeze the page.

import { Engine, HeadcountError } from "../src/index.js";

/** @import { Job } from "./core.js" */

/** @type {Engine | undefined} */
let engine;

/**
 * Reads files into a fresh engine. If one is unreadable, the old engine stays.
 * @param {File[]} files
 */
async function load(files) {
  const fresh = await Engine.create({ debounce: {} });
  let objects = 0;
  try {
    for (const file of files) objects += (await fresh.loadStream(file)).objects;
    const message = `there is no Service, pod or workload in ${files.map((file) => file.name).join(", ")}`;
    if (objects === 0) throw new HeadcountError({ code: "bad-input", message });
  } catch (error) {
    fresh.free();
    throw error;
  }
  engine?.free();
  engine = fresh;
  engine.poll(0);
  return objects;
}

addEventListener("message", async (/** @type {MessageEvent<Job>} */ { data: job, ports: [reply] }) => {
  try {
    reply?.postMessage({ ok: "files" in job ? await load(job.files) : engine?.call(job) });
  } catch (error) {
    const { code, message } = error instanceof HeadcountError ? error : { code: "crashed", message: String(error) };
    reply?.postMessage({ error: { code, message } });
  }
});
