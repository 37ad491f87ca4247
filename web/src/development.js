// The entry for development servers. Vite 7's moves this code into its cache, `deps`, and leaves the relative URL as it
// is. From there only the package's name leads to the module, which other servers would take for a path.

import { setDefaultModule } from "./module.js";

setDefaultModule(() => {
  const relative = new URL("../generated/headcount.wasm", import.meta.url);
  const isStranded = import.meta.url.startsWith(relative.href.replace("generated/headcount.wasm", "deps/"));
  return isStranded ? new URL("@headcount/core/headcount.wasm", import.meta.url) : relative;
});

export * from "./slim.js";
