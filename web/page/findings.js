// Findings and their fixes.

import { h } from "./dom.js";
import * as parts from "./parts.js";

/** @import { Content } from "./dom.js" */
/** @import { MapFinding } from "./types.js" */

/** How many of a finding's pods are named. */
const NAMED_PODS = 6;

/**
 * @param {MapFinding[]} all
 * @param {string} allClear What to say if there are none.
 * @param {Content} [reach] What was checked.
 */
export function findings(all, allClear, reach) {
  const none = h("p.badge", { "data-state": "ok" }, parts.mark("ok"), allClear);
  return parts.panel("Findings", null, all.length ? findingList(all) : none, reach);
}

/**
 * A whole finding, for a view of several Services, where each must say whose it is.
 * @param {MapFinding["finding"]} finding
 * @returns {MapFinding}
 */
export function attributed(finding) {
  const object = finding.object ?? { kind: "Service", namespace: finding.namespace, name: finding.service };
  return { finding: { ...finding, object }, podCount: finding.pods.length };
}

/** @param {MapFinding[]} all */
export const findingList = (all) => h("ul.findings", {}, all.map(item));

/** @param {MapFinding} shortened */
function item({ finding, podCount }) {
  const { severity, code, message, fix, pods, object } = finding;
  const [advice, command] = /^(.*?: )(kubectl .*)$/s.exec(fix)?.slice(1) ?? [fix];
  const named = pods.slice(0, NAMED_PODS).map((name) => h("a", { href: parts.podUrl(finding, name) }, name));
  const more = podCount > named.length && h("span.muted", {}, `and ${parts.number(podCount - named.length)} more`);
  return h(
    "li",
    { "data-state": severity },
    h("div.wrap", {}, parts.badge(severity), h("code.muted", {}, code), object && parts.kindLink(object)),
    h("p.message", {}, message),
    h("p.fix", {}, h("b", {}, "Fix"), " ", advice, command && h("code", {}, command)),
    h("p.wrap.mono", {}, named, more),
  );
}
