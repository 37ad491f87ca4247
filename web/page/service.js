// One Service: its counts, its findings, its map and its recent history.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { drawWires, map } from "./map.js";
import * as parts from "./parts.js";
import { countParameter } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { MapFinding, ServiceMap } from "./types.js" */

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
    h("div.pair", {}, findings(answer.findings), chart(answer)),
    registries(answer),
    map(answer, route),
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

/** @param {ServiceMap} answer */
function registries({ registries = [] }) {
  const entries = registries.map(({ name, state, message }) => {
    const look = state === "written" ? "ok" : state === "pending" ? "held" : "down";
    return [name, [h("span.badge", { "data-state": look }, parts.mark(look), state), " ", message]];
  });
  return entries.length > 0 && panel("Registries", null, parts.facts(Object.fromEntries(entries)));
}

/** @param {MapFinding[]} all */
function findings(all) {
  const none = h("p.badge", { "data-state": "ok" }, parts.mark("ok"), "No findings about its backends");
  return panel("Findings", null, all.length ? h("ul.findings", {}, all.map(finding)) : none);
}

/** @param {MapFinding} shortened */
function finding({ finding, podCount }) {
  const { severity, code, message, fix, pods } = finding;
  const [advice, command] = /^(.*?: )(kubectl .*)$/s.exec(fix)?.slice(1) ?? [fix];
  const named = pods.slice(0, NAMED_PODS).map((name) => h("a", { href: parts.podUrl(finding, name) }, name));
  const more = podCount > named.length && h("span.muted", {}, `and ${number(podCount - named.length)} more`);
  return h(
    "li",
    { "data-state": severity },
    h("div.wrap", {}, parts.badge(severity), h("code.muted", {}, code)),
    h("p.message", {}, message),
    h("p.fix", {}, h("b", {}, "Fix"), " ", advice, command && h("code", {}, command)),
    h("p.wrap.mono", {}, named, more),
  );
}
