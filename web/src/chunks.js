// Cuts input into small pieces. The module's memory never shrinks, so it must not be handed a whole dump.

import { badRequest } from "./error.js";

/** @typedef {string | ArrayBuffer | ArrayBufferView} Data */
/** @typedef {Blob | Response | ReadableStream<Data> | AsyncIterable<Data> | Iterable<Data>} DataStream */

/** Large enough that few objects straddle two chunks, since those are parsed twice. */
const CHUNK_BYTES = 1 << 19;

const encoder = new TextEncoder();
/** @type {Uint8Array | undefined} */
let scratch;

/**
 * The data's bytes. Each chunk is valid until the next is asked for.
 * @param {Data} data
 * @returns {Generator<Uint8Array, void, void>}
 */
export function* chunksOf(data) {
  if (typeof data === "string") {
    scratch ??= new Uint8Array(CHUNK_BYTES);
    for (let at = 0; at < data.length; ) {
      // Half a surrogate pair at the slice's end never fits, so it is left for the next one.
      const { read, written } = encoder.encodeInto(data.slice(at, at + CHUNK_BYTES), scratch);
      yield scratch.subarray(0, written);
      at += read;
    }
    return;
  }
  const bytes = bytesOf(data);
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

/** @param {ArrayBuffer | ArrayBufferView} data */
function bytesOf(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  // `instanceof` would miss a buffer from another frame or from a test runner's context.
  if (Object.prototype.toString.call(data) === "[object ArrayBuffer]") return new Uint8Array(data);
  throw badRequest("expected text or bytes; give an object to JSON.stringify, and a file or stream to loadStream");
}

/**
 * The pieces of a stream, as they arrive.
 * @param {DataStream} source
 * @returns {AsyncGenerator<Data, void, void>}
 */
export async function* piecesOf(source) {
  if (typeof source !== "object" || source === null || ArrayBuffer.isView(source)) {
    throw badRequest("expected a file, a response or a stream; give text and bytes to load");
  }
  if ("getReader" in source) {
    // Not every browser can iterate over a stream.
    const reader = source.getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      // A stream that broke has already thrown its error above.
      reader.cancel().catch(() => {});
    }
  } else if ("stream" in source) {
    yield* piecesOf(source.stream());
  } else if ("status" in source) {
    if (!source.ok) throw new Error(`the server answered ${source.status}`);
    yield* piecesOf(source.body ?? []);
  } else if ("then" in source) {
    throw badRequest("this is a promise; await it first");
  } else {
    yield* source;
  }
}
