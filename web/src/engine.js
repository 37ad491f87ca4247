// The package's public class. Each method is one request to the core in the WebAssembly module.

import { Binding } from "./binding.js";
import { chunksOf, piecesOf } from "./chunks.js";
import { HeadcountError, badRequest, describe } from "./error.js";
import { contentOf, namedFiles } from "./folder.js";
import { Follower } from "./follow.js";
import { loadModule } from "./module.js";

/** @import { Answer, Change, Failure, Format, Input, Op, SelectorForm } from "../generated/api.js" */
/** @import { Data, DataStream } from "./chunks.js" */
/** @import { FolderEntry } from "./folder.js" */
/** @import { FollowOptions } from "./follow.js" */
/** @import { ModuleSource } from "./module.js" */

const encoder = new TextEncoder();

/** One view of a cluster, from files, events or a live API server. Answers are the CLI's JSON. */
export class Engine {
  /** @type {Binding | undefined} */
  #binding;
  /** @type {Input<"configure">} */
  #settings = {};
  /** @type {Follower | undefined} */
  #follower;

  /**
   * Makes an empty engine. The first call loads the WebAssembly module, from `module` if that is given.
   * @param {Input<"configure"> & { module?: ModuleSource | Promise<ModuleSource> }} [options]
   * @returns {Promise<Engine>}
   */
  static async create({ module, ...settings } = {}) {
    await loadModule(module);
    const engine = new Engine();
    engine.#binding = new Binding();
    engine.configure(settings);
    return engine;
  }

  /**
   * Carries out any request. The other methods are short for it.
   * @template {Op} O
   * @param {{ op: O } & Input<O>} request
   * @returns {Answer<O>}
   */
  call(request) {
    let json;
    try {
      json = encoder.encode(JSON.stringify(request));
    } catch (cause) {
      throw badRequest(`the request cannot be written as JSON: ${describe(cause)}`, cause);
    }
    return /** @type {Answer<O>} */ (this.#enter((binding) => binding.call(json)));
  }

  /**
   * Takes the next part of a file from `open`, or of a response that `poll` asked for.
   * @param {number} stream
   * @param {Data} data
   * @param {number} [now] The time in milliseconds. Files need none.
   */
  feed(stream, data, now = 0) {
    if (!Number.isInteger(stream) || !Number.isFinite(now)) throw badRequest("feed takes (stream, data, now)");
    for (const chunk of chunksOf(data)) this.#enter((binding) => binding.feed(now, stream, chunk));
  }

  /**
   * Empties the engine, stops following, and takes these settings.
   * @param {Input<"configure">} [settings]
   */
  configure(settings = {}) {
    this.call({ ...settings, op: "configure", seed: settings?.seed ?? Math.floor(Math.random() * 2 ** 32) });
    this.#settings = settings;
    this.#follower?.stop();
    this.#follower = undefined;
  }

  /**
   * Adds the objects of a JSON or YAML file: all of them, or none if it is malformed.
   * @param {Data} data
   * @param {{ name?: string }} [options] The file's name, for errors and findings.
   * @returns {Answer<"load">}
   */
  load(data, options) {
    return this.#read(data, options?.name, "objects");
  }

  /**
   * The same for a `File`, a `Response` or a stream, which is never held whole.
   * @param {DataStream} source
   * @param {{ name?: string }} [options] The default name is a `File`'s own.
   * @returns {Promise<Answer<"load">>}
   */
  async loadStream(source, options) {
    const name = options?.name ?? (source instanceof File ? source.name : undefined);
    return this.#pour(this.call({ op: "open", name }), piecesOf(source), name);
  }

  /**
   * Adds the files of a folder as `-f FOLDER` does: charts' templates and foreign files are left out, and
   * kustomizations are followed. After an error, the files before the malformed one stay.
   * @param {Iterable<FolderEntry>} entries Each a `File`, or a path within the folder and its content.
   * @param {{ name?: string, exclude?: string[] }} [options] The folder's name, and globs to leave out.
   * @returns {Promise<Answer<"load"> & { leftOut: string[] }>} `leftOut` covers all that the engine has read.
   */
  async loadFolder(entries, options) {
    const files = namedFiles(entries);
    this.call({ ...options, op: "open-folder", files: files.map(([path]) => path) });
    const total = { objects: 0, skipped: 0 };
    for (let next; (next = this.call({ op: "next-file" })); ) {
      const [path, content] = files[next.index] ?? ["", ""];
      const { objects, skipped } = await this.#pour(next.stream, contentOf(content), path);
      total.objects += objects;
      total.skipped += skipped;
    }
    return { ...total, leftOut: this.call({ op: "left-out" }) };
  }

  /**
   * Empties the engine, and plays what `headcount run --record` wrote until no hold remains. It needs `debounce`.
   * @param {Data} recording
   * @param {{ name?: string }} [options]
   * @returns {Change[]} Every change of a published value.
   */
  replay(recording, options) {
    if (!this.#settings?.debounce) throw badRequest("nothing is published without Engine.create({ debounce: {} })");
    this.configure(this.#settings);
    this.#read(recording, options?.name, "recording");
    return this.poll(0).changes;
  }

  /**
   * Empties the engine, then lists and watches an API server, such as the address of `kubectl proxy`.
   * @param {string | URL} server
   * @param {FollowOptions} [options]
   * @returns {Promise<{ stop: () => void }>} Resolves when the first lists are complete.
   */
  async follow(server, options = {}) {
    this.configure(this.#settings);
    const follower = new Follower(this, server, options);
    this.#follower = follower;
    await follower.start();
    return { stop: () => follower.stop() };
  }

  /**
   * Applies one watch event, at the time `at` if it has one.
   * @param {Input<"apply">} event
   */
  apply(event) {
    this.call({ ...event, at: event?.at && Math.floor(event.at), op: "apply" });
  }

  /**
   * Writes a pod's status as `/status` does, in this view only.
   * @param {string} name `NAME` or `NAMESPACE/NAME`.
   * @param {Input<"write-status">["pod"]} pod A Pod, or `{ status }`.
   * @param {{ at?: number }} [options]
   * @returns {Answer<"write-status">}
   */
  writeStatus(name, pod, options) {
    return this.call({ ...options, ...named(name), pod, op: "write-status" });
  }

  /**
   * Moves the clock to `now`. The answer has the published values that changed, and when to poll `next`.
   * @param {number} now Milliseconds on any clock.
   * @returns {Answer<"poll">}
   */
  poll(now) {
    if (!Number.isFinite(now)) throw badRequest("poll takes the time in milliseconds");
    return this.call({ op: "poll", now: Math.floor(now) });
  }

  /**
   * Lists Services with their counts.
   * @param {Input<"services">} [query]
   * @returns {Answer<"services">}
   */
  services(query) {
    return this.call({ ...fields(query), op: "services" });
  }

  /**
   * One Service with its backends.
   * @param {string} name `NAME` or `NAMESPACE/NAME`.
   * @returns {Answer<"service">}
   */
  service(name) {
    return this.call({ ...named(name), op: "service" });
  }

  /**
   * Lists pods.
   * @param {Input<"pods">} [query]
   * @returns {Answer<"pods">}
   */
  pods(query) {
    return this.call({ ...fields(query), op: "pods" });
  }

  /**
   * One pod with its Services, its owners and all that selects it.
   * @param {string} name `NAME` or `NAMESPACE/NAME`.
   * @returns {Answer<"pod">}
   */
  pod(name) {
    return this.call({ ...named(name), op: "pod" });
  }

  /**
   * The objects that have an address.
   * @param {string} address
   * @returns {Answer<"ip">}
   */
  ip(address) {
    return this.call({ op: "ip", address });
  }

  /**
   * Why a Service lacks backends.
   * @param {string} name `NAME` or `NAMESPACE/NAME`.
   * @returns {Answer<"why">}
   */
  why(name) {
    return this.call({ ...named(name), op: "why" });
  }

  /**
   * Where a URL, a host or an object leads, and what is wrong on the way.
   * @param {string} target A URL, `HOST` or `KIND/NAME`.
   * @param {Omit<Input<"trace">, "target">} [query]
   * @returns {Answer<"trace">}
   */
  trace(target, query) {
    return this.call({ ...query, op: "trace", target });
  }

  /**
   * The findings of every Service.
   * @param {Input<"check">} [query]
   * @returns {Answer<"check">}
   */
  check(query) {
    return this.call({ ...fields(query), op: "check" });
  }

  /**
   * A `check` whose `ignore` also takes `NAMESPACE/NAME:CODE`.
   * @param {Input<"audit">} [query]
   * @returns {Answer<"audit">}
   */
  audit(query) {
    return this.call({ ...fields(query), op: "audit" });
  }

  /**
   * Services, their backends and the backends' workloads, as nodes and edges.
   * @param {Input<"graph">} [query]
   * @returns {Answer<"graph">}
   */
  graph(query) {
    return this.call({ ...fields(query), op: "graph" });
  }

  /**
   * Which Services the loss of Nodes, zones or workloads would empty, and what goes down with them.
   * @param {Input<"impact">} [query]
   * @returns {Answer<"impact">}
   */
  impact(query) {
    return this.call({ ...fields(query), op: "impact" });
  }

  /**
   * Takes news of the fleet's etcd, and gives each Service's total and shares. Null until a list is complete.
   * @param {Input<"fleet">} [news]
   * @returns {Answer<"fleet">}
   */
  fleet(news) {
    return this.call({ ...fields(news), op: "fleet" });
  }

  /**
   * Whether Services have the backends that are waited for. It does not block.
   * @param {Input<"wait">} query
   * @returns {Answer<"wait">}
   */
  wait(query) {
    return this.call({ ...fields(query), op: "wait" });
  }

  /**
   * What has changed in the list of Services since `revision`. Without one, the whole list.
   * @param {Input<"watch-services">} [query]
   * @returns {Answer<"watch-services">}
   */
  watchServices(query) {
    return this.call({ ...fields(query), op: "watch-services" });
  }

  /**
   * What has changed in a list of pods since `revision`. Without one, the whole list.
   * @param {Input<"watch-pods">} [query]
   * @returns {Answer<"watch-pods">}
   */
  watchPods(query) {
    return this.call({ ...fields(query), op: "watch-pods" });
  }

  /**
   * What the engine holds, and how its lists and watches stand.
   * @returns {Answer<"status">}
   */
  status() {
    return this.call({ op: "status" });
  }

  /**
   * Checks a label selector as Kubernetes does.
   * @param {SelectorForm | null | undefined} selector
   * @returns {string | null} Its canonical string. The nil selector has none.
   */
  parseSelector(selector) {
    return this.call({ op: "parse-selector", selector });
  }

  /**
   * Whether labels meet a selector. The empty selector matches everything, and the nil one nothing.
   * @param {SelectorForm | null | undefined} selector
   * @param {Record<string, string> | null | undefined} labels
   * @returns {boolean}
   */
  matches(selector, labels) {
    return this.call({ op: "matches", selector, labels: labels instanceof Map ? Object.fromEntries(labels) : labels });
  }

  /** Stops following and releases the engine's memory now, where the garbage collector would do it later. */
  free() {
    this.#follower?.stop();
    try {
      this.#binding?.free();
    } catch {
      // After a crash its memory is out of reach.
    }
    this.#binding = undefined;
  }

  /**
   * Feeds an open file to its end.
   * @param {number} stream
   * @param {AsyncIterable<Data>} pieces
   * @param {string | undefined} name
   */
  async #pour(stream, pieces, name) {
    try {
      for await (const piece of pieces) this.feed(stream, piece);
    } catch (cause) {
      this.call({ op: "discard", stream });
      if (cause instanceof HeadcountError) throw cause;
      const message = `cannot read ${name ?? "the input"}: ${describe(cause)}`;
      throw new HeadcountError({ code: "bad-input", message }, { cause });
    }
    return this.call({ op: "finish", stream });
  }

  /**
   * @param {Data} data
   * @param {string | undefined} name
   * @param {Format} format
   */
  #read(data, name, format) {
    const stream = this.call({ op: "open", name, format });
    try {
      this.feed(stream, data);
    } catch (error) {
      this.call({ op: "discard", stream });
      throw error;
    }
    return this.call({ op: "finish", stream });
  }

  /**
   * @template T
   * @param {(binding: Binding) => T} work
   */
  #enter(work) {
    if (!this.#binding) throw badRequest("this engine was freed or never started; get one from Engine.create()");
    try {
      return work(this.#binding);
    } catch (cause) {
      // Only the core's errors have a code, so anything else is a trap.
      if ("code" in Object(cause)) throw new HeadcountError(/** @type {Failure} */ (cause));
      const message = `the WebAssembly module stopped, most likely for lack of memory: ${describe(cause)}`;
      throw new HeadcountError({ code: "crashed", message }, { cause });
    }
  }
}

/**
 * @param {string} text `NAME` or `NAMESPACE/NAME`.
 * @returns {{ namespace?: string, name: string }}
 */
function named(text) {
  if (typeof text !== "string") throw badRequest("a name is a string: NAME or NAMESPACE/NAME");
  const slash = text.indexOf("/");
  return slash < 0 ? { name: text } : { namespace: text.slice(0, slash), name: text.slice(slash + 1) };
}

/**
 * @template T
 * @param {T} query
 */
function fields(query) {
  if (typeof query === "string") throw badRequest(`a query is an object, such as { namespace: "${query}" }`);
  return query;
}
