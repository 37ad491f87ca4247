// One pod: its Services, what selects it, its owners and its addresses.

import { h } from "./dom.js";
import * as parts from "./parts.js";

/** @import { PodDetail } from "./types.js" */

const { panel, searchLink } = parts;

/** @type {import("./app.js").View<PodDetail>} */
export const pod = {
  question: ({ namespace, name }) => ({ op: "pod", namespace, name }),

  show(pod, _route, backend) {
    const about = parts.facts({
      Phase: pod.assumed ? "Assumed to run: it comes from a manifest" : pod.phase,
      Addresses: pod.ips.length ? parts.addressLinks(pod.ips) : "None",
      Node: pod.node ? searchLink(pod.node, `Node/${pod.node}`) : "None",
      Labels: Object.keys(pod.labels).length ? parts.labelLinks(pod.labels) : "None",
    });
    return [
      parts.heading("Pod", pod, parts.podState(pod)),
      backend.podTools?.(pod),
      h(
        "div.pair",
        {},
        panel("Services", null, memberships(pod)),
        panel("Details", null, about),
        panel("Selected by", null, references(pod, pod.selectedBy, "Nothing that Headcount sees selects this pod.")),
        panel("Owners", null, references(pod, pod.owners, "This pod has no owner.")),
      ),
    ];
  },
};

/** @param {PodDetail} pod */
function memberships(pod) {
  const item = (/** @type {PodDetail["services"][number]} */ { namespace, name, selected, listed, ready }) => {
    const state = ready ? "ready" : listed ? "not-ready" : "unlisted";
    const how = selected ? (listed ? "selected and listed" : "selected, and in no slice") : "listed, and not selected";
    return h(
      "li",
      {},
      parts.objectLink("services", { namespace: namespace ?? pod.namespace, name }),
      h("span.muted", {}, how),
      h("span.badge", { "data-state": state }, parts.mark(state), ready ? "Counted" : "Not counted"),
    );
  };
  if (pod.services.length === 0) return h("p.muted", {}, "No Service selects or lists this pod.");
  return h("ul.relations", {}, pod.services.map(item));
}

/**
 * @param {PodDetail} pod
 * @param {PodDetail["owners"]} objects
 * @param {string} none
 */
function references({ namespace }, objects, none) {
  const item = (/** @type {PodDetail["owners"][number]} */ { kind, name }) => {
    const link =
      kind === "Service"
        ? parts.objectLink("services", { namespace, name })
        : searchLink(name, `${kind}/${namespace}/${name}`);
    return h("li", {}, link, h("span.muted", {}, kind));
  };
  return objects.length ? h("ul.relations", {}, objects.map(item)) : h("p.muted", {}, none);
}
