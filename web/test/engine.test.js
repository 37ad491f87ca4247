import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { Engine, HeadcountError } from "@headcount/core";

import init from "../src/binding.js";

const corpus = (name) => readFileSync(new URL(`../../tests/corpus/${name}`, import.meta.url), "utf8");
const faults = corpus("faults.json");
const refusal = (code, message = /./) => ({ name: "HeadcountError", code, message });
const memorySize = async () => (await init()).memory.buffer.byteLength;

async function loaded(settings) {
  const engine = await Engine.create(settings);
  engine.load(faults);
  return engine;
}

test("memory is flat over 100,000 calls, refused ones and freed engines among them", async () => {
  const engine = await loaded();
  const pod = engine.pods().items[0].name;
  async function calls(count) {
    for (let round = 0; round < count / 5; round++) {
      engine.services({ limit: 1 });
      engine.matches(`app=web-${round}`, { app: "web" });
      engine.writeStatus(pod, { metadata: { labels: { round: `${round}` } } });
      assert.throws(() => engine.ip("nonsense"));
      (await Engine.create()).free();
    }
    globalThis.gc();
    return { module: await memorySize(), heap: process.memoryUsage().heapUsed };
  }
  const [before, after] = [await calls(5_000), await calls(100_000)];
  assert.equal(after.module, before.module);
  assert.ok(after.heap - before.heap < 2_000_000, `the heap grew by ${after.heap - before.heap} bytes`);
});

test("a dump passes through the module's memory in chunks", async () => {
  const engine = await Engine.create();
  const padding = "x".repeat(100_000);
  const pod = (number) => ({ apiVersion: "v1", kind: "Pod", metadata: { name: `p${number}`, annotations: { padding } } });
  const before = await memorySize();
  assert.equal(engine.load(JSON.stringify(Array.from({ length: 500 }, (_, number) => pod(number)))).objects, 500);
  assert.ok((await memorySize()) - before < 5_000_000);
});

test("text, bytes, files, responses and streams load alike", async () => {
  const expected = (await loaded()).services();
  const bytes = new TextEncoder().encode(faults);
  const pieces = [bytes.subarray(0, 1001), new DataView(bytes.buffer, 1001)];
  for (const data of [bytes, bytes.buffer, Buffer.from(`\ufeff${faults}`, "utf16le")]) {
    const engine = await Engine.create();
    engine.load(data);
    assert.deepEqual(engine.services(), expected);
  }
  for (const source of [new File([bytes], "dump.json"), new Response(bytes), new Blob([bytes]).stream(), pieces]) {
    const engine = await Engine.create();
    await engine.loadStream(source);
    assert.deepEqual(engine.services(), expected);
  }
});

test("a character that straddles two chunks stays whole", async () => {
  const [head, tail] = ['{"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "p", "labels": {"a": "', '"}}}'];
  for (let before = 0; before < 6; before++) {
    const engine = await Engine.create();
    engine.load(`${" ".repeat(2 ** 19 - head.length - before)}${head}🦀é${tail}`);
    assert.equal(engine.pod("p").labels.a, "🦀é");
  }
});

test("bad input gets an error with a code, and changes nothing", async () => {
  const engine = await loaded();
  const before = [engine.services(), engine.status()];
  const service = '{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "new"}}';
  const cycle = { op: "apply" };
  cycle.object = cycle;
  async function* broken() {
    yield service;
    throw new Error("the disk is gone");
  }
  // More than may be open at once, so that a stream left open would show.
  for (let round = 0; round < 70; round++) {
    assert.throws(() => engine.load(`[${service}, {`, { name: "cut.json" }), refusal("bad-input", /^cut.json:1/));
    assert.throws(() => engine.load({}), refusal("bad-request"));
    await assert.rejects(engine.loadStream(broken()), refusal("bad-input", /the disk is gone/));
  }
  await assert.rejects(engine.loadStream(new Response("", { status: 404 })), refusal("bad-input", /404/));
  await assert.rejects(engine.loadStream(service), refusal("bad-request"));
  for (const request of [undefined, null, 7, { op: "nonsense" }, { op: "pods", limit: -1 }, { op: "poll", now: 1n }, cycle]) {
    assert.throws(() => engine.call(request), refusal("bad-request"));
  }
  assert.throws(() => engine.service("shop/bug"), refusal("not-found", /did you mean shop\/big/));
  assert.throws(() => engine.service(), HeadcountError);
  for (const request of [{ op: "targets" }, { op: "configure", debounce: {}, registries: [{}] }]) {
    assert.throws(() => engine.call(request), refusal("bad-request", /the plugin module/));
  }
  assert.throws(() => engine.configure({ window: 5 }), refusal("bad-request", /window/));
  assert.throws(() => engine.pods({ labelSelector: "app in web" }), { ...refusal("bad-selector"), position: 7 });
  assert.deepEqual([engine.services(), engine.status()], before);
});

test("selectors match what a real API server matched", async () => {
  const engine = await Engine.create();
  const { labels, ...rest } = JSON.parse(corpus("selectors.json"));
  for (const { selector, matches } of Object.values(rest).flat()) {
    if (matches === null) {
      assert.throws(() => engine.parseSelector(selector), refusal("bad-selector"), selector);
    } else {
      const canonical = engine.parseSelector(selector);
      assert.deepEqual(Object.keys(labels).filter((pod) => engine.matches(canonical, labels[pod])).sort(), matches);
    }
  }
});

test("the nil selector matches nothing, and the empty one everything", async () => {
  const engine = await Engine.create();
  assert.deepEqual([null, undefined, "", {}].map((selector) => engine.matches(selector, {})), [false, false, true, true]);
  assert.deepEqual([null, {}].map((selector) => engine.parseSelector(selector)), [null, ""]);
  const selector = { matchLabels: { app: "web" }, matchExpressions: [{ key: "tier", operator: "DoesNotExist" }] };
  assert.equal(engine.parseSelector(selector), "app=web,!tier");
  assert.throws(() => engine.parseSelector({ matchExpressions: [{ key: "a", operator: "In" }] }), refusal("bad-selector"));
  assert.throws(() => engine.matches({ app: "web" }, {}), refusal("bad-request", /matchLabels/));
});

test("a fall waits for the window on the caller's clock, live or replayed", async () => {
  const metadata = { name: "web", labels: { "kubernetes.io/service-name": "web" } };
  const slice = (...hosts) => ({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata,
    addressType: "IPv4",
    endpoints: hosts.map((host) => ({ addresses: [`192.0.2.${host}`] })),
  });
  const events = [
    { at: 0, type: "ADDED", object: { apiVersion: "v1", kind: "Service", metadata } },
    { at: 0, type: "ADDED", object: slice(1, 2, 3) },
    { at: 2_000, type: "MODIFIED", object: slice(1) },
  ];
  const published = (changes) => changes.map(({ at, published }) => [at, published]);
  const engine = await Engine.create({ debounce: { windowMs: 5_000 } });
  events.forEach((event) => engine.apply({ ...event, at: event.at + 0.5 }));
  assert.equal(engine.poll(6_999.5).next, 7_000);
  assert.equal(engine.service("web").published, 3);
  assert.deepEqual(published(engine.poll(7_000).changes), [[7_000, 1]]);

  assert.deepEqual(published(engine.replay(events.map((event) => JSON.stringify(event)).join("\n"))), [[0, 3], [7_000, 1]]);
});

test("engines are apart, and a freed one says so", async () => {
  const [full, empty] = [await loaded(), await Engine.create()];
  assert.deepEqual(empty.services().items, []);
  empty.free();
  empty.free();
  assert.throws(() => empty.services(), refusal("bad-request", /freed/));
  assert.equal(full.service("shop/big").ready, 105);
});

test("the slim entry takes the caller's module, also after a failed attempt", () => {
  const script = `
    import { readFileSync } from "node:fs";
    import { Engine } from "@headcount/core/slim";
    await Engine.create().catch((error) => console.log(error.code));
    const module = readFileSync(new URL(import.meta.resolve("@headcount/core/headcount.wasm")));
    console.log((await Engine.create({ module })).matches("a", { a: "" }));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "--eval", script], { encoding: "utf8" });
  assert.equal(output, "unavailable\ntrue\n");
});

test("a folder takes its files in any form, opens only those it needs, and names what it leaves out", async () => {
  const engine = await Engine.create();
  const service = (name) => `apiVersion: v1\nkind: Service\nmetadata: {name: ${name}}`;
  const never = () => assert.fail("this file is not needed");
  /** @type {import("@headcount/core").FolderEntry[]} */
  const files = [
    new File([service("a")], "a.yaml"),
    ["./b.yaml", new TextEncoder().encode(service("b"))],
    ["base\\c.yaml", async () => new Blob([service("c")]).stream()],
    ["base/kustomization.yaml", "namespace: shop\nresources: [c.yaml]"],
    ["chart/Chart.yaml", never],
    ["drafts/d.yaml", never],
  ];
  const { objects, leftOut } = await engine.loadFolder(files, { name: "k8s", exclude: ["drafts"] });
  assert.equal(objects, 3);
  assert.deepEqual(leftOut.map((line) => line.split(":")[0]), ["k8s/chart/templates", "k8s/drafts"]);
  const names = engine.services().items.map(({ namespace, name }) => `${namespace}/${name}`);
  assert.deepEqual(names, ["default/a", "default/b", "shop/c"]);
  await assert.rejects(engine.loadFolder([["e.yaml", service("[")]]), refusal("bad-input", /^e\.yaml:3/));
  await assert.rejects(engine.loadFolder([["f.yaml", never]]), refusal("bad-input", /cannot read f\.yaml/));
  await assert.rejects(engine.loadFolder(/** @type {never} */ ({ "g.yaml": "" })), refusal("bad-request"));
});

test("a fleet's shares follow the counts, and leave a silent cluster after the grace", async () => {
  const engine = await Engine.create();
  const cluster = (owner, count) => [
    { put: [`heartbeats/${owner}`, JSON.stringify({ version: 1 })] },
    { put: [`services/${owner}/shop/web`, JSON.stringify({ version: 1, count })] },
  ];
  const shares = (news) => engine.fleet(news).items[0].clusters.map(({ share }) => share);
  assert.equal(engine.fleet({ grace: "10s", events: ["list-started", ...cluster("a", 30), ...cluster("b", 10)] }), null);
  assert.deepEqual(shares({ events: ["list-completed", { deleted: "heartbeats/a" }] }), [0.75, 0.25]);
  assert.deepEqual(shares({ now: 10_000 }), [0, 1]);
});

test("the module is at most 600 KiB gzipped", () => {
  const { length } = gzipSync(readFileSync(new URL("../generated/headcount.wasm", import.meta.url)), { level: 9 });
  assert.ok(length <= 600 * 1024, `it has ${length} bytes`);
});
