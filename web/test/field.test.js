import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Engine } from "@headcount/core";

const corpus = fileURLToPath(new URL("../../tests/corpus/", import.meta.url));
const cases = JSON.parse(readFileSync(join(corpus, "field.expected.json"), "utf8"));
const rank = (severity) => ["info", "warning", "error"].indexOf(severity);

async function load(engine, path) {
  if (statSync(path).isFile()) return engine.load(readFileSync(path, "utf8"));
  const names = readdirSync(path, { recursive: true }).filter((name) => statSync(join(path, name)).isFile());
  return engine.loadFolder(names.map((name) => [name, readFileSync(join(path, name))]));
}

for (const { input, flags, finds = [], least, most = "error", checked, says = [], never = [] } of cases) {
  test(`the field case ${input}`, async () => {
    const engine = await Engine.create();
    await load(engine, join(corpus, "field", input));
    const answer = engine.check({ namespace: flags?.[1] });
    const text = JSON.stringify(answer);
    for (const code of finds) {
      assert.ok(answer.findings.some((it) => it.code === code && rank(it.severity) >= rank(least)), text);
    }
    assert.ok(answer.findings.every((it) => rank(it.severity) <= rank(most)), text);
    assert.equal(answer.checked, checked ?? answer.checked);
    assert.ok(says.every((word) => text.includes(word)) && !never.some((word) => text.includes(word)), text);
    assert.equal(Object.keys(answer.coverage.servicesLeftOut).length > 0, Boolean(flags));
  });
}
