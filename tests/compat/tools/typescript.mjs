// Prints what an npm package's types offer, one fact on each line: typescript.mjs FOLDER
//
// An added field, method, optional argument or member of a union only adds lines. Any other change takes one away.

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { parseSync } from "../../../web/node_modules/vite/dist/node/index.js";

/** @typedef {{ type: string, start: number, end: number } & Record<string, any>} Node */

const folder = process.argv[2];
/** @type {Set<string>} */
const facts = new Set();
/** @type {Map<string, string[]>} The fields that each named type requires. */
const requirements = new Map();
/** @type {Map<string, Set<string>>} The types that each named type mentions, and under "" those that callers pass. */
const mentions = new Map();

/** @typedef {{ source: string, path: string, holder: string }} Place `holder` is the type's name, or "" in an input. */

/** @type {(place: Place, node: Node) => string} */
const spell = (place, node) => place.source.slice(node.start, node.end).replace(/\s+/g, " ");
/** @type {(place: Place, step: string) => Place} */
const inside = (place, step) => ({ ...place, path: place.path + step });
/** @type {(member: Node) => string} */
const nameOf = (member) => member.key.name ?? member.key.value;

/**
 * @param {Place} place
 * @param {Node} node
 */
function describeType(place, node) {
  switch (node.type) {
    case "TSTypeAnnotation":
    case "TSParenthesizedType":
      return describeType(place, node.typeAnnotation);
    case "TSArrayType":
      return describeType(inside(place, "[]"), node.elementType);
    case "TSIntersectionType":
      for (const part of node.types) describeType(place, part);
      return;
    case "TSUnionType":
      return describeUnion(place, node.types);
    case "TSTypeLiteral":
      return describeMembers(place, node.members);
  }
  const [argument] = node.typeArguments?.params ?? [];
  if (node.typeName?.name === "Partial") {
    const members = argument.members?.map((/** @type {Node} */ member) => ({ ...member, optional: true }));
    if (members) return describeMembers(place, members);
  } else if (node.typeName?.name === "Array") {
    return describeType(inside(place, "[]"), argument);
  } else if (node.typeName) {
    mentions.set(place.holder, (mentions.get(place.holder) ?? new Set()).add(node.typeName.name));
  }
  facts.add(`${place.path}: ${spell(place, node)}`);
}

/**
 * A union may gain a string or a shape. It may not gain `null` or another type, which its readers do not expect.
 * @param {Place} place
 * @param {Node[]} members
 */
function describeUnion(place, members) {
  const others = [];
  for (const member of members) {
    if (member.type === "TSLiteralType") {
      facts.add(`${place.path} may be ${spell(place, member)}`);
    } else if (member.type === "TSTypeLiteral") {
      /** @type {Node[]} */
      const fields = member.members;
      const tag = fields.find((field) => field.typeAnnotation.typeAnnotation.type === "TSLiteralType");
      const label = tag ? spell(place, tag.typeAnnotation.typeAnnotation) : nameOf(fields[0]);
      describeMembers(inside(place, `(${label})`), fields);
    } else {
      others.push(spell(place, member));
    }
  }
  if (others.length > 0) facts.add(`${place.path}: ${others.join(" | ")}`);
}

/**
 * @param {Place} place
 * @param {Node[]} members
 */
function describeMembers(place, members) {
  const required = [];
  for (const member of members) {
    if (member.key.type === "PrivateIdentifier") continue;
    const name = nameOf(member);
    const field = inside(place, `.${member.static ? "static " : ""}${name}${member.optional ? "?" : ""}`);
    if (place.holder === "Operations" && name === "input") field.holder = "";
    if (member.value?.params) describeFunction(field, member.value);
    else describeType(field, member.typeAnnotation);
    if (!member.optional) required.push(name);
  }
  const fact = `${place.path} requires only {${required.sort().join(", ")}}`;
  requirements.set(place.holder, [...(requirements.get(place.holder) ?? []), fact]);
}

/**
 * @param {Place} place
 * @param {Node} node
 */
function describeFunction(place, node) {
  /** @type {Node[]} */
  const parameters = node.params;
  facts.add(`${place.path}() needs ${parameters.filter((parameter) => !parameter.optional).length} arguments`);
  for (const [index, parameter] of parameters.entries()) {
    describeType({ ...inside(place, `(${index})`), holder: "" }, parameter.typeAnnotation);
  }
  if (node.returnType) describeType(inside(place, "()"), node.returnType);
}

/**
 * @param {string} file
 * @returns {{ source: string, statements: Node[] }}
 */
function parse(file) {
  const source = readFileSync(join(folder, file), "utf8").replace(/\/\*\*.*?\*\//gs, "");
  const { program, errors } = parseSync(file, source);
  if (errors.length > 0) throw new Error(`${file}: ${errors[0].message}`);
  return { source, statements: program.body };
}

/**
 * Describes what a file exports, and follows it to the files that it exports from.
 * @param {string} file
 * @param {string} [only] The one name that is wanted of it.
 */
function describeExports(file, only) {
  const { source, statements } = parse(file);
  for (const statement of statements) {
    if (!statement.type.startsWith("Export")) continue;
    if (statement.source) {
      const other = join(dirname(file), statement.source.value.replace(/\.js$/, ".d.ts"));
      if (statement.type === "ExportAllDeclaration") describeExports(other, only);
      for (const { exported } of statement.specifiers ?? []) {
        if (!only || only === exported.name) describeExports(other, exported.name);
      }
    }
    const declaration = statement.declaration;
    if (!declaration || (only && only !== declaration.id?.name)) continue;
    const place = { source, path: declaration.id.name, holder: declaration.id.name };
    if (declaration.type === "TSTypeAliasDeclaration") describeType(place, declaration.typeAnnotation);
    else if (declaration.body) describeMembers(place, declaration.body.body);
    else describeFunction(place, declaration);
  }
}

const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
for (const entry of Object.keys(manifest.exports)) facts.add(`${manifest.name} has the entry ${entry}`);
describeExports(manifest.types);

// An answer may gain any field. What callers pass may gain only an optional one.
const inputs = new Set([""]);
for (const holder of inputs) {
  for (const fact of requirements.get(holder) ?? []) facts.add(fact);
  for (const name of mentions.get(holder) ?? []) inputs.add(name);
}
console.log([...facts].join("\n"));
