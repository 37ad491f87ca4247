// Loads the WebAssembly module, once for all engines.

import init from "./binding.js";
import { HeadcountError, describe } from "./error.js";

/**
 * A URL, a response, bytes or a `WebAssembly.Module`, for which Node's types have no name.
 * @typedef {string | URL | Response | ArrayBuffer | ArrayBufferView | object} ModuleSource
 */

/** @type {() => ModuleSource | Promise<ModuleSource>} */
let defaultModule = () => {
  throw new Error("the slim entry has none of its own; call Engine.create({ module })");
};

/** @type {Promise<void> | undefined} */
let loading;

/** @param {typeof defaultModule} locate */
export function setDefaultModule(locate) {
  defaultModule = locate;
}

/** @param {ModuleSource | Promise<ModuleSource>} [source] */
export function loadModule(source) {
  loading ??= instantiate(source).catch((cause) => {
    loading = undefined;
    const message = `cannot load the WebAssembly module of @headcount/core: ${describe(cause)}`;
    throw new HeadcountError({ code: "unavailable", message }, { cause });
  });
  return loading;
}

/** @param {ModuleSource | Promise<ModuleSource>} [source] */
async function instantiate(source) {
  await init({ module_or_path: await (source ?? defaultModule()) });
}
