// Every Service, broken ones first. Only the rows near the screen are fetched and drawn.

import { h } from "./dom.js";
import * as parts from "./parts.js";
import { countParameter, impactUrl, varied } from "./route.js";
import { isUrl, mayLead, searchOf, targetOf, trace } from "./trace.js";

/** @import { Content } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @import { IpOwner, Overview, PodItem, RatedService } from "./types.js" */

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
/** @type {Record<string, string>} */
const LOSSES = {
  node: "Node",
  zone: "zone",
  deploy: "Deployment",
  statefulset: "StatefulSet",
  sts: "StatefulSet",
  daemonset: "DaemonSet",
  ds: "DaemonSet",
};
const ROLES = {
  pod: "pod IP",
  "host-network": "Node IP (hostNetwork)",
  cluster: "cluster IP",
  external: "external IP",
  "load-balancer": "load balancer IP",
  endpoint: "endpoint",
};
/** Rows are fetched in steps of this many, and as many lie ready beyond each edge of the screen. */
const STEP = 30;
/** No row is lower than this many pixels. */
const LOWEST_ROW = 36;
/** Up to this many backends, the meter has a pip for each. */
const MOST_PIPS = 16;
const PODS = 10;
/** So many characters of a label fit into the narrowest row. */
const LONGEST_LABEL = 24;

/** @type {import("./app.js").View<Overview>} */
export const overview = {
  question(route) {
    const list = /** @type {HTMLElement | null} */ (document.querySelector(".services"));
    const box = list?.getBoundingClientRect();
    const first = box?.height ? (-box.top / box.height) * Number(list?.dataset.rows) : 0;
    return {
      op: "overview",
      search: searchOf(route),
      only: FILTERS.find((filter) => filter === route.query.get("only")),
      offset: Math.max(0, Math.floor(first / STEP) - 1) * STEP,
      limit: Math.ceil(innerHeight / LOWEST_ROW) + 3 * STEP,
      podLimit: countParameter(route, "pods", PODS),
    };
  },

  next(answer, route) {
    const isEmpty = countAll(answer) === 0 && answer.podsMatched === 0;
    // A request to a Node or a load balancer goes on through the Ingresses and routes.
    const isEdge = isUrl(route) && answer.owners?.every(({ role }) => role !== "pod" && role !== "cluster");
    return (isEmpty || isEdge) && mayLead(route) && trace;
  },

  show(answer, route) {
    const { searchedBy, podsMatched } = answer;
    const search = searchedBy && [` ${SEARCHES[searchedBy]} `, h("code", {}, targetOf(route))];
    const all = countAll(answer);
    if (all === 0 && podsMatched === 0) {
      const hint = search
        ? "Search by part of a name, by a label selector such as app=web, by a whole IP address, or by a URL."
        : "There is no Service in what was read.";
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
        index === 0 && whatIf(answer, route),
      ),
      index === 0 && otherOwners(answer),
      content,
    ]);
  },
};

/** @param {Overview} answer */
const countAll = ({ tally }) => tally.down + tally.degraded + tally.idle + tally.ok;

/**
 * The way to the impact of losing what was searched for, or any one Node or zone.
 * @param {Overview} answer
 * @param {Route} route
 */
function whatIf({ searchedBy }, route) {
  const search = targetOf(route);
  const word = /^(node|zone|deploy|statefulset|sts|daemonset|ds)[\w.]*\//i.exec(search)?.[1]?.toLowerCase();
  const kind = searchedBy === "object" && word && LOSSES[word];
  if (kind) return h("a.button", { href: impactUrl(search) }, `What if this ${kind} went?`);
  return !search && h("a", { href: impactUrl("") }, "What if a Node or zone went?");
}

/** @param {IpOwner} owner */
function ownership({ live, role }) {
  const state = live ? "ok" : "idle";
  const words = live ? `Has it now, as ${ROLES[role]}` : "Former IP of a finished pod";
  return h("span.badge.owner", { "data-state": state }, mark(state), words);
}

/**
 * The owners of an address that are not among the pods.
 * @param {Overview} answer
 */
function otherOwners({ owners = [] }) {
  const line = (/** @type {IpOwner} */ owner) => h("p.wrap", {}, parts.kindLink(owner), ownership(owner));
  return owners.filter(({ kind }) => kind !== "Pod").map(line);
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
    h("span.reason", { title: service.reason }, shortened(service.reason)),
  ];
  const rows = items.map((item, index) => row(`${item.namespace}/${item.name}`, offset + index, cells(item)));
  const props = { role: "rowgroup", "data-rows": matched, style: { "--rows": matched, "--above": offset } };
  return table("Services", matched, ["State", "Service", "Ready", "Published", "Why"], h("div.services", props, rows));
}

/**
 * Cuts the two labels of a near miss down to where they differ.
 * @param {string} [reason]
 */
function shortened(reason = "") {
  const [, wanted, found] = /^wants (\S+), pods have (\S+)$/.exec(reason) ?? [];
  if (!wanted || !found) return reason;
  const first = [...wanted].findIndex((letter, index) => letter !== found[index]);
  const middle = first < 0 ? wanted.length : first;
  const start = Math.max(0, Math.min(middle - LONGEST_LABEL / 2, Math.max(wanted.length, found.length) - LONGEST_LABEL));
  const end = start + LONGEST_LABEL;
  const cut = (/** @type {string} */ label) => `${start ? "…" : ""}${label.slice(start, end)}${label.length > end ? "…" : ""}`;
  return [h("span", {}, `wants ${cut(wanted)},`), " ", h("span", {}, `pods have ${cut(found)}`)];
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
function pods({ pods, podsMatched, owners = [] }, route) {
  const ownershipOf = (/** @type {PodItem} */ pod) =>
    owners.filter((it) => it.kind === "Pod" && it.namespace === pod.namespace && it.name === pod.name).map(ownership);
  const cells = (/** @type {PodItem} */ pod) => [
    badge(parts.podState(pod)),
    parts.objectLink("pods", pod),
    pod.phase,
    pod.node && parts.searchLink(pod.node, `Node/${pod.node}`),
    h("div.addresses", {}, parts.addressLinks(pod.ips), ownershipOf(pod)),
  ];
  const rows = pods.map((pod, index) => row(`${pod.namespace}/${pod.name}`, index, cells(pod)));
  return [
    table("Pods", podsMatched, ["State", "Pod", "Phase", "Node", "Addresses"], rows),
    podsMatched > pods.length && h("a.button.more", { href: varied(route, { pods: pods.length + 100 }) }, "More pods"),
  ];
}
