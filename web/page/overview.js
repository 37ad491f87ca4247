// Every Service, broken ones first. Only the rows near the screen are fetched and drawn.

import { h } from "./dom.js";
import * as parts from "./parts.js";
import { countParameter, impactUrl, varied } from "./route.js";
import { mayLead, trace } from "./trace.js";

/** @import { Content } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @import { Overview, PodItem, RatedService } from "./types.js" */

const { WORDS, badge, counted, mark, number } = parts;

const FILTERS = /** @type {const} */ (["down", "degraded", "held", "idle", "ok"]);
const HINTS = {
  down: "no ready backend",
  degraded: "serving, with a fault",
  held: "a change is waiting",
  idle: "empty on purpose",
  ok: "nothing to fix",
};
const SEARCHES = { name: "named like", selector: "matching", ip: "for the address", object: "related to" };
/** Rows are fetched in steps of this many, and as many lie ready beyond each edge of the screen. */
const STEP = 30;
/** No row is lower than this many pixels. */
const LOWEST_ROW = 36;
/** Up to this many backends, the meter has a pip for each. */
const MOST_PIPS = 16;
const PODS = 10;

/** @type {import("./app.js").View<Overview>} */
export const overview = {
  question(route) {
    const list = /** @type {HTMLElement | null} */ (document.querySelector(".services"));
    const box = list?.getBoundingClientRect();
    const first = box?.height ? (-box.top / box.height) * Number(list?.dataset.rows) : 0;
    return {
      op: "overview",
      search: route.query.get("q") ?? "",
      only: FILTERS.find((filter) => filter === route.query.get("only")),
      offset: Math.max(0, Math.floor(first / STEP) - 1) * STEP,
      limit: Math.ceil(innerHeight / LOWEST_ROW) + 3 * STEP,
      podLimit: countParameter(route, "pods", PODS),
    };
  },

  next: (answer, route) => countAll(answer) === 0 && answer.podsMatched === 0 && mayLead(route) && trace,

  show(answer, route) {
    const { searchedBy, podsMatched } = answer;
    const search = searchedBy && [` ${SEARCHES[searchedBy]} `, h("code", {}, route.query.get("q"))];
    const all = countAll(answer);
    if (all === 0 && podsMatched === 0) {
      const hint = search
        ? "Search by part of a name, by a label selector such as app=web, by a whole IP address, or by a URL."
        : "The view is complete, and there is no Service in it.";
      return parts.blank("h1", search ? ["Nothing", search] : "No Services", h("p", {}, hint));
    }
    const sections = [
      { count: all, noun: "Service", content: [tiles(answer, route), services(answer)] },
      { count: podsMatched, noun: "pod", content: pods(answer, route) },
    ].filter(({ count }) => count > 0);
    // Whose address it is comes before who sends traffic there.
    if (searchedBy === "ip") sections.reverse();
    return sections.map(({ count, noun, content }, index) => [
      h(
        "div.panel-head",
        {},
        h(index ? "h2.count" : "h1.count", { tabindex: -1 }, counted(count, noun), search),
        index === 0 && whatIf(route),
      ),
      content,
    ]);
  },
};

/** @param {Overview} answer */
const countAll = ({ tally }) => tally.down + tally.degraded + tally.idle + tally.ok;

/**
 * The way to the impact of losing what was searched for, or any one Node or zone.
 * @param {Route} route
 */
function whatIf(route) {
  const search = route.query.get("q")?.trim() ?? "";
  const kind = /^(Node|Zone|Deployment|StatefulSet|DaemonSet)\//.exec(search)?.[1];
  if (kind) return h("a.button", { href: impactUrl(search) }, `What if this ${kind === "Zone" ? "zone" : kind} went?`);
  return !search && h("a", { href: impactUrl("") }, "What if a Node or zone went?");
}

/**
 * @param {Overview} answer
 * @param {Route} route
 */
function tiles({ tally }, route) {
  const tile = (/** @type {typeof FILTERS[number]} */ filter) => {
    const chosen = route.query.get("only") === filter;
    const href = varied(route, { only: !chosen && filter });
    return h(
      "a.tile",
      { href, "data-state": filter, "data-zero": tally[filter] === 0, "aria-current": chosen },
      h("b", {}, number(tally[filter])),
      h("span.badge", {}, mark(filter), WORDS[filter]),
      h("small", {}, HINTS[filter]),
    );
  };
  return h("nav.tiles", { "aria-label": "Show only" }, FILTERS.map(tile));
}

/**
 * @param {string} key
 * @param {number} index
 * @param {Content[]} cells
 */
function row(key, index, cells) {
  const props = { key, role: "row", "aria-rowindex": index + 2 };
  return h("div.row", props, cells.map((cell) => h("div", { role: "cell" }, cell)));
}

/**
 * @param {string} name
 * @param {number} rows
 * @param {string[]} columns
 * @param {Content} body
 */
function table(name, rows, columns, body) {
  const head = h("div.row.head", { role: "row" }, columns.map((title) => h("div", { role: "columnheader" }, title)));
  return h("div.table", { key: name, role: "table", "aria-label": name, "aria-rowcount": rows + 1 }, head, body);
}

/** @param {Overview} answer */
function services({ items, matched, offset, now }) {
  if (matched === 0) return parts.blank("h2", "None right now");
  const cells = (/** @type {RatedService} */ service) => [
    badge(service.health),
    parts.objectLink("services", service),
    [h("span.ratio", {}, h("b", {}, number(service.ready)), ` of ${number(service.total)}`), meter(service)],
    [
      h("b.published", {}, service.published === undefined ? "–" : number(service.published)),
      service.hold && h("span.badge", { "data-state": "held" }, mark("held"), parts.release(service, now)),
    ],
    h("span.reason", { title: service.reason }, service.reason),
  ];
  const rows = items.map((item, index) => row(`${item.namespace}/${item.name}`, offset + index, cells(item)));
  const props = { role: "rowgroup", "data-rows": matched, style: { "--rows": matched, "--above": offset } };
  return table("Services", matched, ["State", "Service", "Ready", "Published", "Why"], h("div.services", props, rows));
}

/** @param {RatedService} service */
function meter({ ready, total }) {
  const style = { "--share": ready / total, "--pips": total };
  return total > 0 && h("span.meter", { "aria-hidden": "true", "data-pips": total <= MOST_PIPS, style });
}

/**
 * @param {Overview} answer
 * @param {Route} route
 */
function pods({ pods, podsMatched }, route) {
  const cells = (/** @type {PodItem} */ pod) => [
    badge(parts.podState(pod)),
    parts.objectLink("pods", pod),
    pod.phase,
    pod.node && parts.searchLink(pod.node, `Node/${pod.node}`),
    parts.addressLinks(pod.ips),
  ];
  const rows = pods.map((pod, index) => row(`${pod.namespace}/${pod.name}`, index, cells(pod)));
  return [
    table("Pods", podsMatched, ["State", "Pod", "Phase", "Node", "Addresses"], rows),
    podsMatched > pods.length && h("a.button.more", { href: varied(route, { pods: pods.length + 100 }) }, "More pods"),
  ];
}
