// The entry for browsers and bundlers, which find the module by this URL.

import { setDefaultModule } from "./module.js";

setDefaultModule(() => new URL("../generated/headcount.wasm", import.meta.url));

export * from "./slim.js";
