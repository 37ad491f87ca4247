// One pod: why it is not counted, its Services, what selects it, its owners and its addresses.

import { h } from "./dom.js";
import { attributed, findingList } from "./findings.js";
import * as parts from "./parts.js";

/** @import { PodDetail } from "./types.js" */

const { panel, searchLink } = parts;

/** @type {import("./app.js").View<PodDetail>} */
export const pod = {
  question: ({ namespace, name }) => ({ op: "why-pod", namespace, name }),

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
      reasons(pod),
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
function reasons({ findings = [], services }) {
  const title = "Why it is not counted";
  const fix = (/** @type {string} */ advice) => h("p.fix", {}, h("b", {}, "Fix"), " ", advice);
  if (findings.length > 0) {
    return panel(title, null, findingList(findings.map((finding) => attributed({ ...finding, pods: [] }))));
  }
  if (services.length === 0) {
    const advice = "If it should take traffic, give it the labels in its Service's selector, or make a Service for it.";
    return panel(title, null, h("p", {}, "Its labels match the selector of no Service in view."), fix(advice));
  }
  if (services.every(({ ready }) => ready)) return null;
  const advice = "If it lasts, open the Service below, whose findings cover its slices and ports.";
  return panel(title, null, h("p", {}, "No finding is about this pod. The slices may be catching up with it."), fix(advice));
}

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
