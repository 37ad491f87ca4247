// `node count.mjs cluster.json` prints each Service's ready backends. Given the URL of `kubectl proxy` instead, it
// follows that cluster and prints each change of a steadied count.

import { createReadStream } from "node:fs";

import { Engine } from "@headcount/core";

const source = process.argv[2];

if (/^https?:/.test(source)) {
  const engine = await Engine.create({ debounce: { windowMs: 5_000 } });
  await engine.follow(source, {
    onUpdate({ changes }) {
      for (const { namespace, name, published } of changes) console.log(`${namespace}/${name}: ${published ?? "gone"}`);
    },
  });
} else {
  const engine = await Engine.create();
  await engine.loadStream(createReadStream(source), { name: source });
  for (const { namespace, name, ready } of engine.services().items) console.log(`${namespace}/${name}: ${ready} ready`);
}
