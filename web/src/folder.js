// The forms in which `loadFolder` takes files.

import { piecesOf } from "./chunks.js";
import { badRequest } from "./error.js";

/** @import { Data, DataStream } from "./chunks.js" */

/**
 * A file may be read twice or never, so a stream comes from a function.
 * @typedef {Data | Blob | (() => Data | DataStream | Promise<Data | DataStream>)} Content
 */
/** @typedef {File | readonly [path: string, content: Content]} FolderEntry */

/**
 * @param {Iterable<FolderEntry>} entries
 * @returns {(readonly [string, Content])[]}
 */
export function namedFiles(entries) {
  const refusal = () => badRequest("expected a list of files or of [path, content]; give an object to Object.entries");
  if (typeof entries !== "object" || !(Symbol.iterator in Object(entries))) throw refusal();
  return Array.from(entries, (entry) => {
    if (entry instanceof File) return [entry.webkitRelativePath || entry.name, entry];
    if (!Array.isArray(entry) || typeof entry[0] !== "string") throw refusal();
    return [entry[0].replaceAll("\\", "/").replace(/^(\.\/)+/, ""), entry[1]];
  });
}

/**
 * @param {Content} content
 * @returns {AsyncGenerator<Data, void, void>}
 */
export async function* contentOf(content) {
  const source = typeof content === "function" ? await content() : content;
  if (typeof source === "string" || ArrayBuffer.isView(source) || "byteLength" in source) yield source;
  else yield* piecesOf(source);
}
