// Plays the steps of the conformance suite on the npm package, in Node or in a browser.

/**
 * @typedef {{ call: object } | { feed: { now: number, stream: number, base64: string } }} Step
 * @param {{ call(request: object): unknown, feed(stream: number, bytes: Uint8Array, now: number): void }} engine
 * @param {Step[]} steps
 * @returns {string} A line for each step, as the plugin module would answer it.
 */
export function play(engine, steps) {
  /** @param {Step} step */
  function answer(step) {
    try {
      if ("call" in step) return { ok: engine.call(step.call) };
      const bytes = Uint8Array.from(atob(step.feed.base64), (character) => character.charCodeAt(0));
      engine.feed(step.feed.stream, bytes, step.feed.now);
      return { ok: null };
    } catch (error) {
      if (!(error instanceof Error && "code" in error && "position" in error)) throw error;
      return { error: { code: error.code, message: error.message, position: error.position } };
    }
  }
  return steps.map((step) => JSON.stringify(answer(step)) + "\n").join("");
}
