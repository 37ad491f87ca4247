// One Service: its counts, its findings, its map and its recent history.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { findings } from "./findings.js";
import { drawWires, map } from "./map.js";
import * as parts from "./parts.js";
import { countParameter } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { ServiceMap } from "./types.js" */

const { number, panel } = parts;

/** How many backends of each group are fetched at first. */
const MEMBERS = 120;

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
    h("div.pair", {}, findings(answer.findings, "No findings about its backends"), chart(answer)),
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
