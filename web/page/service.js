// One Service: its counts, its findings, its map and its recent history.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { drawWires, map } from "./map.js";
import * as parts from "./parts.js";
import { countParameter, objectPath } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { Finding, ServiceMap } from "./types.js" */

const { number, panel } = parts;

/** How many backends of each group are fetched at first. */
const MEMBERS = 120;
/** How many of a finding's pods are named. */
const NAMED_PODS = 6;

/** @type {import("./app.js").View<ServiceMap>} */
export const service = {
  question: (route) => ({
    op: "service-map",
    namespace: route.namespace,
    name: route.name,
    groupBy: route.query.get("by") === "zone" ? "zone" : "workload",
    limit: countParameter(route, "pods", MEMBERS),
  }),

  show: (answer, route, backend) => [
    h("div.top", {}, parts.heading("Service", answer.service, answer.service.health), figures(answer)),
    backend.serviceTools?.(answer),
    map(answer, route),
    h("div.pair", {}, findings(answer.findings), chart(answer)),
  ],

  measure: drawWires,
};

/** @param {ServiceMap} answer */
function figures({ service, now }) {
  /** @type {[string, Content][]} */
  const all = [
    ["Ready", [number(service.ready), h("small", {}, ` of ${number(service.total)}`)]],
    ["Serving", number(service.serving)],
    ["Terminating", number(service.terminating)],
    [
      "Published",
      [
        service.published === undefined ? "–" : number(service.published),
        service.hold && h("span.badge", { "data-state": "held" }, parts.mark("held"), parts.release(service, now)),
      ],
    ],
  ];
  return h("dl.figures", {}, all.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))));
}

/** @param {Finding[]} all */
function findings(all) {
  const none = h("p.badge", { "data-state": "ok" }, parts.mark("ok"), "Nothing to fix");
  return panel("Findings", null, all.length ? h("ul.findings", {}, all.map(finding)) : none);
}

/** @param {Finding} finding */
function finding({ namespace, severity, code, message, fix, pods }) {
  const link = (/** @type {string} */ pod) => {
    // A pod of another namespace is named with it.
    const [name = "", its = namespace] = pod.split("/").reverse();
    return h("a", { href: `#/${objectPath("pods", { namespace: its, name })}` }, pod);
  };
  const more = pods.length > NAMED_PODS && h("span.muted", {}, "and more");
  return h(
    "li",
    { "data-state": severity },
    h("div.wrap", {}, parts.badge(severity), h("code.muted", {}, code)),
    h("p.message", {}, message),
    fix && h("p.fix", {}, h("b", {}, "Fix"), " ", fix),
    pods.length > 0 && h("p.wrap.mono", {}, pods.slice(0, NAMED_PODS).map(link), more),
  );
}
