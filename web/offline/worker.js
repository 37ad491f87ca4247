// Holds the WebAssembly core, so that a large file does not freeze the page.

import { Engine, HeadcountError } from "../src/index.js";

/** @import { Job } from "./core.js" */
/** @import { Picked } from "./picked.js" */

/** @type {Engine | undefined} */
let engine;

/**
 * Reads files into a fresh engine. If one is unreadable, the old engine stays.
 * @param {Picked} picked
 */
async function load({ folder, files }) {
  const fresh = await Engine.create({ debounce: {} });
  const only = !folder && files.length === 1 && files[0]?.[1];
  let read;
  try {
    const { objects } = await (only ? fresh.loadStream(only) : fresh.loadFolder(files, { name: folder }));
    read = { objects, leftOut: fresh.call({ op: "left-out" }) };
    if (objects === 0) {
      const nothing = `there is no Service, pod or workload in ${folder ?? files.map(([path]) => path).join(", ")}`;
      throw new HeadcountError({ code: "bad-input", message: [nothing, ...read.leftOut].join(". Left out: ") });
    }
  } catch (error) {
    fresh.free();
    throw error;
  }
  engine?.free();
  engine = fresh;
  engine.poll(0);
  return read;
}

addEventListener("message", async (/** @type {MessageEvent<Job>} */ { data: job, ports: [reply] }) => {
  try {
    reply?.postMessage({ ok: "files" in job ? await load(job) : engine?.call(job) });
  } catch (error) {
    const { code, message } = error instanceof HeadcountError ? error : { code: "crashed", message: String(error) };
    reply?.postMessage({ error: { code, message } });
  }
});
