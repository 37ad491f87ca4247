// Says how far the page can be trusted: syncing, stale, disconnected, refused, or only predicted.

import { h } from "./dom.js";
import { blank, duration, mark, searchLink } from "./parts.js";

/** @import { Content } from "./dom.js" */
/** @import { State } from "./parts.js" */
/** @import { Caveats } from "./types.js" */

/** A request that got no answer. The code is one of the core's, `disconnected` or `unauthorized`. */
export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  /** Whether the fault lies with the back end and may pass, so that the last answer is still the best there is. */
  get passes() {
    return ["disconnected", "not-synced", "unavailable"].includes(this.code);
  }
}

/**
 * The few words in the header.
 * @param {boolean} live
 * @param {Caveats | undefined} answer
 * @param {Failure | undefined} failure
 * @returns {[State, string]}
 */
export function connection(live, answer, failure) {
  if (!live) return ["idle", "Offline"];
  if (failure?.code === "unauthorized") return ["idle", "Locked"];
  if (failure?.code === "not-synced") return ["held", "Syncing"];
  if (failure?.passes) return ["down", "Disconnected"];
  if (!answer && !failure) return ["idle", "Connecting"];
  return answer?.stale ? ["degraded", "Stale"] : ["ok", "Live"];
}

/**
 * @param {State} state
 * @param {string} title
 * @param {Content} text
 */
export function banner(state, title, text) {
  return h("div.banner", { "data-state": state }, mark(state), h("p", {}, h("strong", {}, title), " ", text));
}

/**
 * What stands above an answer.
 * @param {Caveats} answer
 * @param {number} age How long ago it came.
 * @param {Failure | undefined} failure Why no newer one has.
 */
export function banners(answer, age, failure) {
  const { stale, staleForMs = 0, predicted, unserved = [], unreadNamespaces = [] } = answer;
  const omitted = (answer.omitted ?? []).filter((kind) => !unserved.includes(kind));
  const title = failure?.code === "not-synced" ? "The daemon is syncing." : "Disconnected.";
  const lost = "The daemon has lost a watch of the cluster, or is listing again. These counts may be out of date.";
  const assumed = "The input has no EndpointSlice, so these are the counts that the controller would arrive at.";
  return [
    failure && banner("down", title, `This is the view of ${duration(age + staleForMs)} ago. ${sentence(failure)}`),
    !failure && stale && banner("degraded", `Stale for ${duration(staleForMs)}.`, lost),
    predicted && banner("info", "Predicted.", assumed),
    omitted.length > 0 && banner("info", "Partial.", `The daemon does not read these kinds: ${omitted.join(", ")}.`),
    unreadNamespaces.length > 0 &&
      banner("degraded", "Partial.", `The daemon cannot read these namespaces: ${unreadNamespaces.join(", ")}.`),
  ];
}

/** @param {Failure} failure */
function sentence({ message }) {
  return message.charAt(0).toUpperCase() + message.slice(1) + (/[.?]$/.test(message) ? "" : ".");
}

/** @type {Record<string, string>} */
const TITLES = {
  "not-synced": "Syncing with the cluster",
  disconnected: "Disconnected",
  "not-found": "Not found",
  "bad-request": "That cannot be asked",
  "bad-selector": "That is not a selector yet",
};

/**
 * What stands in for an answer.
 * @param {Failure} failure
 */
export function failureView(failure) {
  return blank(
    "h1",
    TITLES[failure.code] ?? "No answer",
    failure.code === "bad-selector" ? h("pre", {}, failure.message) : h("p", {}, sentence(failure)),
    h("p", {}, failure.passes ? "This page carries on by itself." : searchLink("Show all Services", "")),
  );
}
