// Where a URL, a host or an object leads: each hop, and then what is wrong on the way.

import { h } from "./dom.js";
import { attributed, findings } from "./findings.js";
import * as parts from "./parts.js";

/** @import { Route } from "./route.js" */
/** @import { Hop, Trace } from "./types.js" */

/** @type {Record<string, string>} */
const ASPECTS = {
  endpoints: "the cluster's endpoints",
  routes: "Ingresses and routes",
  "network-policies": "NetworkPolicies",
  "local-traffic": "Nodes without a local backend",
  traffic: "real traffic",
};

/**
 * What was typed, without a user and a password, which must reach no log.
 * @param {Route} route
 */
const typed = (route) => (route.query.get("q") ?? "").replace(/^(\s*[a-z][a-z\d+]*:\/\/)?[^/?#]*@/i, "$1");

/** @param {Route} route */
export const targetOf = (route) => typed(route).trim();

/**
 * Whether the search can only be a URL. Its query would pass for a selector.
 * @param {Route} route
 */
export const isUrl = (route) => /^([a-z][a-z\d+]*:\/\/|[\w.:-]+\/[^=\s]*\?)/i.test(targetOf(route));

/**
 * What to search the Services and pods for. Of a URL, only the host can name one.
 * @param {Route} route
 */
export const searchOf = (route) =>
  isUrl(route) ? targetOf(route).replace(/^(?:[^/]*\/\/)?([^/?#]*).*/, "http://$1") : typed(route);

/**
 * Whether it could be a host or `KIND/NAME`, and is no part of an address.
 * @param {Route} route
 */
export const mayLead = (route) => isUrl(route) || /^(?=.*[a-z])\S+[./]\S+$/i.test(targetOf(route));

/** @type {import("./app.js").View<Trace>} */
export const trace = {
  question: (route) => ({ op: "trace", target: targetOf(route) }),

  show(answer, route) {
    const { checked, service, notes = [], nearMisses = [] } = answer;
    const path = answer.path ?? (service ? [{ ...service, kind: "Service", depth: 0, detail: "" }] : []);
    const all = answer.findings.map(attributed);
    const remark = (/** @type {string} */ label) => (/** @type {string} */ text) =>
      h("p.remark", {}, h("b", {}, label), " ", text);
    return [
      parts.titled(h("span", {}, "Path"), targetOf(route)),
      parts.panel(
        "Path",
        null,
        path.length ? h("ol.hops", {}, path.map(hop)) : h("p", {}, "No Ingress or route that was read takes this request."),
        nearMisses.map(remark("Near miss")),
        notes.map(remark("Note")),
      ),
      (all.length > 0 || checked > 0) && findings(all, "No findings on the way", reach(answer)),
    ];
  },
};

/** @param {Hop} step */
function hop(step) {
  const { depth, detail, ready } = step;
  const state = ready === undefined ? undefined : ready > 0 ? "ready" : "down";
  return h(
    "li.box",
    { "aria-level": depth + 1, "data-state": state, style: { "--depth": depth } },
    h("h3", {}, parts.kindLink(step), state && parts.badge(state)),
    detail && h("p.muted", {}, detail),
  );
}

/** @param {Trace} answer */
function reach({ coverage: { examined, unexamined } }) {
  const words = (/** @type {string[]} */ aspects) => aspects.map((it) => ASPECTS[it] ?? it.replace("-", " ")).join(", ");
  return h("p.muted", {}, `Checked: ${words(examined)}. Not checked: ${words(unexamined)}.`);
}
