// The small pieces that views share: numbers, durations, links, marks and labels.

import { h } from "./dom.js";
import { objectPath, searchUrl } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { Dependent, Labels, MapFinding, PodItem, RatedService } from "./types.js" */

/** What each health of a Service and each state of a backend is called. Every one also has a shape of its own. */
export const WORDS = {
  down: "Down",
  degraded: "Degraded",
  idle: "Idle",
  ok: "Healthy",
  held: "Held",
  ready: "Ready",
  "not-ready": "Not ready",
  terminating: "Terminating",
  "no-port": "No port",
  unlisted: "Not listed",
  error: "Error",
  warning: "Warning",
  info: "Note",
};

/** @typedef {keyof typeof WORDS} State */

const numbers = new Intl.NumberFormat("en");

/** @param {number} count */
export const number = (count) => numbers.format(count);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * A length of time in its two largest units, rounded up so that a countdown never shows zero early.
 * @param {number} ms
 */
export function duration(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  const parts = hours ? [`${hours}h`, `${minutes}m`] : [`${minutes}m`, `${seconds % 60}s`];
  return parts.filter((part) => !part.startsWith("0")).join(" ") || "0s";
}

const NAME_END = 12;

/** @param {State} state */
export const mark = (state) => h("i.mark", { "data-state": state, "aria-hidden": "true" });

/** @param {State} state */
export const badge = (state) => h("span.badge", { "data-state": state }, mark(state), WORDS[state]);

/**
 * @param {"services" | "pods"} view
 * @param {{ namespace: string, name: string }} object
 */
export function objectLink(view, object) {
  const { namespace, name } = object;
  const props = { href: `#/${objectPath(view, object)}`, title: `${namespace}/${name}`, "aria-label": `${namespace}/${name}` };
  // Long names are cut in the middle, since they tend to differ at the end.
  const cut = name.length > 2 * NAME_END ? name.length - NAME_END : name.length;
  const start = name.slice(0, cut);
  const end = name.slice(cut);
  return h("a.name", props, h("span.muted", {}, `${namespace}/`), h("span.start", {}, start), h("span", {}, end));
}

/**
 * The view of a pod that a finding names.
 * @param {MapFinding["finding"]} finding
 * @param {string} name
 */
export const podUrl = ({ namespace, podNamespace }, name) =>
  `#/${objectPath("pods", { namespace: podNamespace ?? namespace, name })}`;

/**
 * A link to all that a search finds.
 * @param {string} text
 * @param {string} [search]
 */
export const searchLink = (text, search = text) => h("a", { href: searchUrl(search) }, text);

/**
 * An object of any kind: a link to a Service's view, or to where another object leads.
 * @param {{ kind: string, namespace: string, name: string }} object
 */
export function kindLink(object) {
  const { kind, namespace, name } = object;
  const fullName = namespace ? `${namespace}/${name}` : name;
  const href = kind === "Service" ? `#/${objectPath("services", object)}` : searchUrl(`${kind}/${fullName}`);
  return h("span", {}, h("span.muted", {}, `${kind} `), h("a", { href }, fullName));
}

/**
 * Dependents come once for each port. This puts those of one object together.
 * @param {Dependent[]} dependents
 */
export function byObject(dependents) {
  /** @type {Map<string, [Dependent, ...Dependent[]]>} */
  const objects = new Map();
  for (const dependent of dependents) {
    const key = JSON.stringify([dependent.kind, dependent.namespace, dependent.name]);
    if (!objects.get(key)?.push(dependent)) objects.set(key, [dependent]);
  }
  return [...objects.values()];
}

/** @param {string[]} addresses */
export const addressLinks = (addresses) => h("span.wrap.mono", {}, addresses.map((address) => searchLink(address)));

/**
 * Labels, each a link to all that has it.
 * @param {Labels} labels
 * @param {string[]} [differing] The keys to highlight, which come first.
 */
export function labelLinks(labels, differing = []) {
  const link = (/** @type {[string, string | undefined]} */ [key, value = ""]) => {
    const text = `${key}=${value}`;
    return h("a.label", { href: searchUrl(text) }, differing.includes(key) ? h("mark", {}, text) : text);
  };
  const rank = (/** @type {string} */ key) => Number(!differing.includes(key));
  return h("span.wrap", {}, Object.entries(labels).sort(([a], [b]) => rank(a) - rank(b)).map(link));
}

/**
 * @param {PodItem} pod
 * @returns {State}
 */
export const podState = (pod) => (pod.terminating ? "terminating" : pod.ready ? "ready" : "not-ready");

/**
 * What a Service's published value does next, if it waits to change.
 * @param {RatedService} service
 * @param {number} now
 */
export function release({ hold }, now) {
  // While a watch is lost, published values stand still past their time.
  return hold && `${number(hold.next)} ${hold.until > now ? `in ${duration(hold.until - now)}` : "once live"}`;
}

/**
 * A Service's or a pod's name, under the way back.
 * @param {string} kind
 * @param {{ namespace: string, name: string }} object
 * @param {State} state
 */
export function heading(kind, { namespace, name }, state) {
  return titled([searchLink(namespace, `${namespace}/`), h("span", {}, kind)], name, badge(state));
}

/**
 * A view's title, under the way back.
 * @param {Content} trail
 * @param {string} title
 * @param {Content} [aside]
 */
export function titled(trail, title, aside) {
  return h(
    "div.heading",
    {},
    h("nav.trail", { "aria-label": "Breadcrumb" }, searchLink("All Services", ""), trail),
    h("div.wrap", {}, h("h1", { tabindex: -1 }, title), aside),
  );
}

/**
 * @param {string} title
 * @param {Content} aside What stands beside the title.
 * @param {Content[]} content
 */
export function panel(title, aside, ...content) {
  const head = h("div.panel-head", {}, h("h2", {}, title), aside);
  return h("section.panel", { key: title, "aria-label": title }, head, content);
}

/**
 * Terms and their values, without those that have none.
 * @param {Record<string, Content>} entries
 */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value);
  return h("dl.facts", {}, given.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));
}

/**
 * What fills the page, or a panel, when there is nothing else to show.
 * @param {"h1" | "h2"} level
 * @param {Content} title
 * @param {Content[]} content
 */
export const blank = (level, title, ...content) => h("div.blank", {}, h(level, { tabindex: -1 }, title), content);
