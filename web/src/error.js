// The one kind of error that the package throws.

/** @import { ErrorCode, Failure } from "../generated/api.js" */

/** What every method of an engine throws. */
export class HeadcountError extends Error {
  /**
   * @param {Omit<Failure, "code"> & { code: ErrorCode | "crashed" }} failure
   * @param {{ cause?: unknown }} [options]
   */
  constructor({ code, message, position }, options) {
    super(message, options);
    this.name = "HeadcountError";
    /** The kind of failure. After `crashed` the engine is unusable; after any other it is as it was. */
    this.code = code;
    /** For a bad selector, how many characters come before the fault. */
    this.position = position;
  }
}

/**
 * @param {string} message
 * @param {unknown} [cause]
 */
export function badRequest(message, cause) {
  return new HeadcountError({ code: "bad-request", message }, cause === undefined ? {} : { cause });
}

/**
 * The message of anything thrown. Node's `fetch` keeps the useful part in `cause`.
 * @param {unknown} error
 * @returns {string}
 */
export function describe(error) {
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message;
}
