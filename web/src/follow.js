// Does the requests that the core's list and watch state machine asks for. Every decision is the core's.

import { piecesOf } from "./chunks.js";
import { HeadcountError, describe } from "./error.js";

/** @import { Fault, Http, Need, Output } from "../generated/api.js" */
/** @import { Engine } from "./engine.js" */

/**
 * @typedef {object} FollowOptions
 * @property {Need} [need] What to list and watch. The default is Pods, Services and EndpointSlices.
 * @property {boolean} [once] Whether to list only.
 * @property {boolean} [json] Whether to ask for JSON instead of protobuf.
 * @property {boolean} [retry] Whether to keep trying when the first lists fail. Later failures are always retried.
 * @property {(output: Output) => void} [onUpdate] Called when the view, a published value or a watch's health changes.
 * @property {AbortSignal} [signal] Stops following.
 * @property {(url: string, init: RequestInit) => Promise<Response>} [fetch] Replaces `fetch`, to add credentials, say.
 * @property {() => number} [now] The clock, in milliseconds. The default counts from 1970 and is never set back.
 */

/** `setTimeout` takes a longer delay for none. */
const LONGEST_DELAY = 2 ** 31 - 1;

export class Follower {
  #engine;
  #server;
  #options;
  #now;
  /** @type {Map<number, AbortController>} */
  #requests = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #pollIsDue = false;
  #stopped = false;
  /** @type {Output | undefined} */
  #last;
  /** @type {{ resolve: () => void, reject: (error: unknown) => void } | undefined} */
  #waiting;
  #onAbort = () => this.stop(this.#options.signal?.reason);

  /**
   * @param {Engine} engine
   * @param {string | URL} server
   * @param {FollowOptions} options
   */
  constructor(engine, server, options) {
    this.#engine = engine;
    this.#server = String(server).replace(/\/+$/, "");
    this.#options = options;
    this.#now = () => Math.floor(options.now?.() ?? performance.timeOrigin + performance.now());
  }

  /** @returns {Promise<void>} Settles with the first lists. */
  start() {
    const { need, once, json, signal } = this.#options;
    signal?.throwIfAborted();
    this.#engine.call({ op: "follow", need, once, json });
    signal?.addEventListener("abort", this.#onAbort);
    this.#pollSoon();
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
    });
  }

  /** @param {unknown} [reason] What a caller who still waits for the first lists is told. */
  stop(reason) {
    if (this.#stopped) return;
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#options.signal?.removeEventListener("abort", this.#onAbort);
    const message = "following was stopped";
    this.#waiting?.reject(reason ?? new HeadcountError({ code: "unavailable", message }));
    for (const request of this.#requests.values()) request.abort();
    // From now on the answers say that they are stale.
    for (const stream of this.#requests.keys()) this.#end(stream, { cause: "unreachable", message });
  }

  /** Inputs that arrive together share one poll. */
  #pollSoon() {
    if (this.#pollIsDue || this.#stopped) return;
    this.#pollIsDue = true;
    this.#pollIn(0);
  }

  /** @param {number} delay */
  #pollIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#poll(), Math.min(delay, LONGEST_DELAY));
  }

  #poll() {
    this.#pollIsDue = false;
    const output = this.#engine.poll(this.#now());
    if (output.next !== null) this.#pollIn(Math.max(0, output.next - this.#now()));
    for (const request of output.http) {
      if (request.type === "get") {
        void this.#get(request);
      } else {
        this.#requests.get(request.stream)?.abort();
        this.#requests.delete(request.stream);
      }
    }
    const { synced, fault } = output;
    if (synced) {
      this.#waiting?.resolve();
      this.#waiting = undefined;
      if (this.#options.once) this.stop();
    } else if (fault && fault.cause !== "expired" && !this.#options.retry) {
      this.stop(new HeadcountError({ code: "unavailable", message: fault.message }));
    }
    const isNews = hasNews(output, this.#last);
    this.#last = output;
    // Last, so that a callback that throws cannot end the loop.
    if (isNews) this.#options.onUpdate?.(output);
  }

  /** @param {Extract<Http, { type: "get" }>} request */
  async #get({ stream, path, accept }) {
    const request = new AbortController();
    const { signal } = request;
    this.#requests.set(stream, request);
    try {
      // Chromium makes requests for one URL wait for each other, unless they bypass its cache.
      const init = /** @type {const} */ ({ headers: { accept }, signal, cache: "no-store" });
      const { status, headers, body } = await (this.#options.fetch ?? fetch)(this.#server + path, init);
      signal.throwIfAborted();
      const contentType = headers.get("content-type") ?? "";
      const retryAfter = headers.get("retry-after") ?? "";
      if (/^\d{1,9}$/.test(retryAfter)) {
        this.#engine.call({ op: "transport", stream, retryAfterMs: Number(retryAfter) * 1000 });
      }
      this.#engine.call({ op: "responded", now: this.#now(), stream, status, contentType });
      this.#pollSoon();
      for await (const piece of piecesOf(body ?? [])) {
        signal.throwIfAborted();
        this.#engine.feed(stream, piece, this.#now());
        this.#pollSoon();
      }
      if (!signal.aborted) this.#end(stream, null);
    } catch (error) {
      const message = `cannot reach ${this.#server || "the page's server"}: ${describe(error)}`;
      if (!signal.aborted) this.#end(stream, { cause: "unreachable", message });
    }
  }

  /**
   * @param {number} stream
   * @param {Fault | null} fault
   */
  #end(stream, fault) {
    this.#requests.delete(stream);
    this.#engine.call({ op: "ended", now: this.#now(), stream, fault });
    this.#pollSoon();
  }
}

/**
 * @param {Output} output
 * @param {Output | undefined} last
 */
function hasNews({ changes, notices, recording, pulse, synced, fault }, last) {
  if (changes.length + notices.length + recording.length > 0) return true;
  return fault?.message !== last?.fault?.message || (synced && (!last?.synced || pulse !== last.pulse));
}
