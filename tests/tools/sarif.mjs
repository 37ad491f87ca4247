// `node sarif.mjs < LOG` holds a log to the JSON schema of SARIF 2.1.0, and prints each violation.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const load = createRequire(new URL("../../web/", import.meta.url));
const Ajv = load("ajv");

const ajv = new Ajv({ schemaId: "id", allErrors: true, format: "full" });
ajv.addMetaSchema(load("ajv/lib/refs/json-schema-draft-04.json"));
const schema = load("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");

if (!ajv.validate(schema, JSON.parse(readFileSync(0, "utf8")))) {
  console.error(ajv.errorsText(ajv.errors, { separator: "\n" }));
  process.exitCode = 1;
}
