// The API server here is a stand-in, to fail on demand. tests/tests/wasm/npm_package.rs follows a real one.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Engine } from "@headcount/core";

const KINDS = { pods: "PodList", services: "ServiceList", endpointslices: "EndpointSliceList" };
const headers = { "content-type": "application/json" };

/** Lists one Service, and keeps watches open until they are aborted. */
function server() {
  const watches = new Set();
  async function fetch(url, { signal }) {
    const { pathname, searchParams } = new URL(url);
    const kind = KINDS[pathname.split("/").at(-1)];
    if (!searchParams.has("watch")) {
      const items = kind === "ServiceList" ? [{ metadata: { namespace: "shop", name: "web" } }] : [];
      return new Response(JSON.stringify({ kind, metadata: { resourceVersion: "1" }, items }), { headers });
    }
    function start(watch) {
      watches.add(watch);
      signal.onabort = () => watches.delete(watch) && watch.error(signal.reason);
    }
    return new Response(new ReadableStream({ start }), { headers });
  }
  return { fetch, watches };
}

test("stopping ends every watch, and the answers say that they are stale", async () => {
  const [engine, { fetch, watches }] = [await Engine.create(), server()];
  const following = await engine.follow("http://127.0.0.1/", { fetch });
  assert.equal(engine.services().stale, undefined);
  assert.equal(watches.size, 3);
  following.stop();
  assert.equal(watches.size, 0);
  assert.equal(engine.service("web").stale, true);
});

test("a signal, configuring and freeing all stop it too", async () => {
  for (const stop of [(_, controller) => controller.abort(), (engine) => engine.configure(), (engine) => engine.free()]) {
    const [engine, { fetch, watches }, controller] = [await Engine.create(), server(), new AbortController()];
    await engine.follow("http://127.0.0.1", { fetch, signal: controller.signal });
    stop(engine, controller);
    assert.equal(watches.size, 0);
  }
});

test("listing once watches nothing", async () => {
  const [engine, { fetch, watches }] = [await Engine.create(), server()];
  await engine.follow("http://127.0.0.1", { fetch, once: true });
  assert.equal(watches.size, 0);
  assert.deepEqual(Object.keys(engine.services()), ["items"]);
});

test("a failure of the first lists rejects, and is never an empty cluster", async () => {
  const engine = await Engine.create();
  const forbidden = async () => new Response("{}", { status: 403, headers });
  await assert.rejects(engine.follow("http://127.0.0.1", { fetch: forbidden }), { code: "unavailable", message: /cannot list/ });
  assert.throws(() => engine.services(), { code: "not-synced" });
});

test("with retry, the first lists are tried until they work", async () => {
  const [engine, working, faults] = [await Engine.create(), server(), []];
  const fetch = (...request) => (faults.length > 0 ? working.fetch(...request) : Promise.reject(new Error("no route")));
  const onUpdate = ({ fault }) => fault && faults.push(fault.message);
  (await engine.follow("http://127.0.0.1", { fetch, onUpdate, retry: true })).stop();
  assert.match(faults[0], /cannot reach http:\/\/127.0.0.1: no route/);
  assert.equal(engine.services().items.length, 1);
});
