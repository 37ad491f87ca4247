// Holds the WebAssembly core, so that a large file does not freeze the page.

import { Engine, HeadcountError } from "../src/index.js";

/** @import { Job } from "./core.js" */
/** @import { Picked } from "./picked.js" */

/** @typedef {{ folder?: string, files: [string, () => Promise<Blob>][] }} Kept */

/** @type {Engine | undefined} */
let engine;
/** What the engine was made from. @type {Kept} */
let opened = { files: [] };

/**
 * A `File` only points to the disk, and fails once that has changed. So each is copied when the core first wants it.
 * @param {Picked} picked
 * @returns {Kept}
 */
function keep({ folder, files }) {
  /** @param {File} file */
  const copier = (file) => {
    /** @type {Promise<Blob> | undefined} */
    let copy;
    return () =>
      (copy ??= new Response(file.stream()).blob().catch(() => {
        const message = `cannot read ${file.name}: it has changed, is not readable, or is too large for this browser`;
        throw new HeadcountError({ code: "bad-input", message });
      }));
  };
  return { folder, files: files.map(([path, file]) => [path, copier(file)]) };
}

/**
 * Reads files into a fresh engine. If one is unreadable, the old engine stays.
 * @param {Kept} kept
 */
async function load(kept) {
  const { folder, files } = kept;
  const fresh = await Engine.create({ debounce: {} });
  const only = !folder && files.length === 1 && files[0];
  let read;
  try {
    const { objects } = only
      ? await fresh.loadStream(await only[1](), { name: only[0] })
      : await fresh.loadFolder(files, { name: folder });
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
  opened = kept;
  return { ...read, warnings: engine.poll(0).notices.map(({ message }) => message) };
}

/** @param {Job} job */
async function carryOut(job) {
  if ("files" in job) return load(keep(job));
  if (job.op === "start-over") return load(opened);
  if (job.op === "load-module") return (await Engine.create()).free();
  return engine?.call(job);
}

addEventListener("message", async (/** @type {MessageEvent<Job>} */ { data: job, ports: [reply] }) => {
  try {
    reply?.postMessage({ ok: await carryOut(job) });
  } catch (error) {
    const { code, message } = error instanceof HeadcountError ? error : { code: "crashed", message: String(error) };
    reply?.postMessage({ error: { code, message } });
  }
});
