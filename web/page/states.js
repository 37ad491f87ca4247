// Says how far the page can be trusted: syncing, stale, disconnected, refused, partial, or only predicted.

import { h } from "./dom.js";
import { blank, duration, mark, searchLink } from "./parts.js";

/** @import { Content } from "./dom.js" */
/** @import { State } from "./parts.js" */
/** @import { Route } from "./route.js" */
/** @import { Caveats, Status } from "./types.js" */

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

/** @param {Status | undefined} status */
const readsFiles = (status) => status?.synced && status.watches.length === 0;

/**
 * What an answer would have said of itself, for a refusal.
 * @param {Status | undefined} status
 * @returns {Caveats | undefined}
 */
export function caveatsOf(status) {
  if (!status) return undefined;
  const staleForMs = status.watches.reduce((longest, watch) => Math.max(longest, watch.staleForMs ?? 0), 0);
  return { stale: status.stale, staleForMs, unreadNamespaces: status.unreadNamespaces };
}

/**
 * The few words in the header.
 * @param {boolean} live
 * @param {Caveats | undefined} answer
 * @param {Failure | undefined} failure
 * @param {Status} [status]
 * @returns {[State, string]}
 */
export function connection(live, answer, failure, status) {
  if (!live) return ["idle", "Offline"];
  if (failure?.code === "unauthorized") return ["idle", "Locked"];
  if (failure?.code === "not-synced") return ["held", "Syncing"];
  if (failure?.passes) return ["down", "Disconnected"];
  if (!answer && !failure) return ["idle", "Connecting"];
  if (readsFiles(status)) return ["info", "File"];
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
 * @param {number} [age] How long ago it came.
 * @param {Failure} [failure] Why no newer one has.
 */
export function banners(answer, age = 0, failure) {
  const { stale, staleForMs = 0, predicted, unserved = [], unreadNamespaces = [] } = answer;
  const omitted = (answer.omitted ?? []).filter((kind) => !unserved.includes(kind));
  const title = failure?.code === "not-synced" ? "The daemon is syncing." : "Disconnected.";
  const lost = "The daemon has lost a watch of the cluster, or is listing again. What it knows may be out of date.";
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

/** So many namespaces are named. */
const NAMED_NAMESPACES = 12;

/**
 * Says so if a daemon shows anything but the whole of a cluster.
 * @param {Status | undefined} status
 */
export function coverage(status) {
  const { namespaces = [], namespaceSelector, serviceSelector } = status ?? {};
  const code = (/** @type {string} */ text) => h("code", {}, text);
  const named = namespaces.slice(0, NAMED_NAMESPACES).map((name, index) => [index ? ", " : " ", code(name)]);
  const more = namespaces.length - named.length;
  const within = (named.length > 0 || namespaceSelector) && [
    named.length === 1 ? "the namespace" : "the namespaces",
    named,
    more > 0 && h("span", { title: namespaces.slice(named.length).join(", ") }, ` and ${more} more`),
    namespaceSelector && [named.length ? ", if labelled " : " labelled ", code(namespaceSelector)],
  ];
  const services = serviceSelector && ["Services labelled ", code(serviceSelector), within && " in "];
  return [
    readsFiles(status) && banner("info", "From a file.", "The daemon read it when it started, and follows no cluster."),
    (within || services) && banner("info", "Covers only", [services, within, "."]),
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
 * @param {Route} route
 * @param {Status} [status]
 */
export function failureView(failure, { namespace }, status) {
  // In a URL, `-` is any namespace.
  const isElsewhere = namespace !== "" && namespace !== "-" && status?.namespaces?.includes(namespace) === false;
  const all = h("p", {}, searchLink("Show all Services", ""));
  if (isElsewhere && !failure.passes) {
    const text = ["This daemon does not cover the namespace ", h("code", {}, namespace), ", so it cannot tell what is there."];
    return blank("h1", "Not covered", h("p", {}, text), all);
  }
  const isUnsure = failure.code === "not-found" && status?.stale;
  return blank(
    "h1",
    isUnsure ? "Not in the last known view" : (TITLES[failure.code] ?? "No answer"),
    failure.code === "bad-selector" ? h("pre", {}, failure.message) : h("p", {}, sentence(failure)),
    failure.passes ? h("p", {}, "This page carries on by itself.") : all,
  );
}
