// The entry that names no `.wasm` file: the caller gives `Engine.create` the module.

export { Engine } from "./engine.js";
export { HeadcountError } from "./error.js";
