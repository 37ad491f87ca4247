// Only type-checked, in a project that has installed the tarball.

import { Engine, HeadcountError } from "@headcount/core";
import type { Change, Finding, ServiceItem } from "@headcount/core";
import { Engine as Slim } from "@headcount/core/slim";

const engine: Engine = await Engine.create({ debounce: { windowMs: 5_000 } });
await Slim.create({ module: new Uint8Array() });
await engine.loadStream(new File([], "dump.json"));
(await engine.loadFolder([["app.yaml", ""]], { exclude: ["tests"] })).leftOut satisfies string[];
(await engine.follow("/", { onUpdate: ({ changes }) => changes satisfies Change[] })).stop();

engine.services().items satisfies ServiceItem[];
engine.services({ namespace: "shop" }).predicted satisfies boolean | undefined;
engine.why("shop/web").findings satisfies Finding[];
engine.call({ op: "pod", name: "web-0" }).labels satisfies Record<string, string>;
engine.matches({ matchLabels: { app: "web" } }, { app: "web" }) satisfies boolean;

export const isMissing = (error: unknown) => error instanceof HeadcountError && error.code === "not-found";

// @ts-expect-error: a count is a number
engine.services().items[0].ready satisfies string;
// @ts-expect-error: there is no such request
engine.call({ op: "nonsense" });
// @ts-expect-error: a pod needs its name
engine.call({ op: "pod" });
// @ts-expect-error: there is no such field
engine.pods({ selector: "app=web" });
