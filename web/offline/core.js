// The page's end of the worker.

import { Failure } from "../page/states.js";

/** @import { Edit, Question } from "../page/types.js" */
/** @import { Picked } from "./picked.js" */

/** @typedef {{ op: "load-module" } | { op: "start-over" } | { op: "poll", now: number }} Order */
/** @typedef {Picked | Order | Question | (Edit & { at: number })} Job */

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });

/** @type {Failure | undefined} */
let broken;
/** @type {Set<(failure: Failure) => void>} */
const waiting = new Set();

worker.addEventListener("error", () => {
  broken = new Failure("crashed", "the core did not start in this browser; reload the page");
  for (const reject of waiting) reject(broken);
});

/**
 * @param {Job} job
 * @returns {Promise<unknown>} Rejects with a `Failure`.
 */
export function run(job) {
  return new Promise((resolve, reject) => {
    if (broken) return reject(broken);
    const { port1, port2 } = new MessageChannel();
    waiting.add(reject);
    port1.onmessage = ({ data }) => {
      port1.close();
      waiting.delete(reject);
      if (data.error) reject(new Failure(data.error.code, data.error.message));
      else resolve(data.ok);
    };
    worker.postMessage(job, [port2]);
  });
}
