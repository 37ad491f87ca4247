// Draws the way from what depends on a Service through its ports to its pods, with the near misses set apart.

import { h, render } from "./dom.js";
import * as parts from "./parts.js";
import { objectPath, searchUrl, varied } from "./route.js";

/** @import { Route } from "./route.js" */
/** @import { Dependent, Group, MapFinding, Member, ServiceMap } from "./types.js" */

const { WORDS, counted, mark, number } = parts;

/** A Service with up to this many backends shows every name. A larger one names only those in trouble. */
const SMALL_SERVICE = 18;
const NAMED_PER_GROUP = 9;

/**
 * The lines of the map that was shown last, between the ids of its boxes.
 * @type {{ from: string, to: string, live: boolean }[]}
 */
let wires = [];

/**
 * @param {ServiceMap} answer
 * @param {Route} route
 */
export function map(answer, route) {
  const { groups, hosts } = answer;
  const nearMisses = answer.findings.filter((finding) => finding.nearMiss);
  const dependents = parts.byObject(answer.dependents);
  wires = [...dependents.map((ports, index) => lead(answer, ports, index)), ...connect(answer)];
  const choice = (/** @type {string} */ title, /** @type {string | null} */ by) =>
    h("a", { href: varied(route, { by }), "aria-current": route.query.get("by") === by }, title);
  const isSmall = groups.reduce((sum, group) => sum + group.total, 0) <= SMALL_SERVICE;
  const pods = [
    groups.map((group, index) => groupBox(group, index, isSmall, answer, route)),
    hosts.length > 0 && h("div.box", { id: "hosts" }, h("h3", {}, "Host names, never counted"), h("p.mono", {}, hosts.join(" "))),
    groups.length === 0 && answer.service.type !== "ExternalName" && h("div.box.missing", { id: "group-0" }, "No backends"),
    nearMisses.length > 0 && h("div.apart", {}, nearMisses.map(nearMissBox)),
  ];
  return parts.panel(
    "Map",
    h("nav.choice", { "aria-label": "Group pods" }, choice("By workload", null), choice("By zone", "zone")),
    h(
      "div.map",
      { "data-led": dependents.length > 0 },
      h("svg.wires", { "aria-hidden": "true" }),
      dependents.length > 0 &&
        h(
          "div.column.dependents",
          {},
          dependents.map(dependentBox),
          answer.moreDependents > 0 && h("p.muted", {}, `and ${number(answer.moreDependents)} more`),
        ),
      h("div.column", {}, serviceBox(answer)),
      h("div.column", {}, portBoxes(answer)),
      h("div.column", {}, pods),
    ),
  );
}

/**
 * The line from a dependent, which is live if each of its ports has a backend and no error is about it.
 * @param {ServiceMap} answer
 * @param {[Dependent, ...Dependent[]]} ports
 * @param {number} index
 */
function lead({ service, findings }, ports, index) {
  const [{ kind, namespace, name }] = ports;
  const isBroken = findings.some(
    ({ finding: { object, severity } }) =>
      severity === "error" && object?.kind === kind && object.namespace === namespace && object.name === name,
  );
  const isServed = (/** @type {Dependent} */ { port }) =>
    port === null ? service.ready > 0 : service.ports.some((it) => it.port === port && it.ready > 0);
  const live = !isBroken && (service.type === "ExternalName" || ports.every(isServed));
  return { from: `dependent-${index}`, to: "service", live };
}

/**
 * @param {[Dependent, ...Dependent[]]} ports
 * @param {number} index
 */
function dependentBox(ports, index) {
  const numbers = ports.flatMap(({ port }) => port ?? []);
  return h(
    "div.box",
    { id: `dependent-${index}` },
    h("h3", {}, parts.kindLink(ports[0])),
    numbers.length > 0 && h("p.mono", {}, `→ ${numbers.join(", ")}`),
  );
}

/** @param {ServiceMap} answer */
function connect({ service, groups }) {
  if (service.type === "ExternalName") return [{ from: "service", to: "hosts", live: true }];
  const toGroups = (/** @type {string} */ from, /** @type {number | undefined} */ port) =>
    (groups.length ? groups : [{ states: [], ports: [] }]).map(({ states, ports }, index) => {
      const live = port === undefined ? states.some(({ state }) => state === "ready") : Boolean(ports[port]);
      return { from, to: `group-${index}`, live };
    });
  if (service.ports.length === 0) return toGroups("service", undefined);
  return service.ports.flatMap(({ ready }, port) => [
    { from: "service", to: `port-${port}`, live: ready > 0 },
    ...toGroups(`port-${port}`, port),
  ]);
}

/** Draws the lines, now that the boxes have their places. A line that carries no traffic is dashed. */
export function drawWires() {
  const canvas = document.querySelector(".wires");
  if (!canvas) return;
  const origin = canvas.getBoundingClientRect();
  const anchor = (/** @type {string} */ id, /** @type {"left" | "right"} */ side) => {
    const box = (document.getElementById(id) ?? canvas).getBoundingClientRect();
    const title = parseFloat(getComputedStyle(canvas).fontSize) * 1.5;
    return { x: box[side] - origin.left, y: box.top + title - origin.top };
  };
  const paths = wires.map(({ from, to, live }) => {
    const a = anchor(from, "right");
    const b = anchor(to, "left");
    const middle = (a.x + b.x) / 2;
    return h("path", { d: `M${a.x} ${a.y}C${middle} ${a.y} ${middle} ${b.y} ${b.x} ${b.y}`, "data-live": live });
  });
  render(canvas, paths);
}

/** @param {ServiceMap} answer */
function serviceBox({ service, findings, externalAddresses }) {
  const differing = findings.flatMap(({ finding }) => finding.wanted?.key ?? []);
  const selects = Object.keys(service.selector).length > 0;
  return h(
    "div.box",
    { id: "service" },
    h("h3", {}, service.name),
    h("p.muted", {}, service.type, service.headless && ", headless"),
    parts.addressLinks([...service.clusterIPs, ...externalAddresses]),
    selects ? parts.labelLinks(service.selector, differing) : h("p.muted", {}, "No selector"),
  );
}

/** @param {ServiceMap} answer */
function portBoxes({ service, targetPorts }) {
  return service.ports.map(({ name, port, protocol, ready }, index) =>
    h(
      "div.box",
      { id: `port-${index}` },
      h("h3", {}, name || "Port", h("span.muted", {}, `${number(ready)} ready`)),
      h("p.mono", {}, `${port}/${protocol} → ${targetPorts[index]}`),
    ),
  );
}

/**
 * @param {Group} group
 * @param {number} index
 * @param {boolean} isSmall
 * @param {ServiceMap} answer
 * @param {Route} route
 */
function groupBox({ kind, name, members, states, total }, index, isSmall, { service }, route) {
  const search = kind === "Zone" ? `Zone/${name}` : `${kind}/${service.namespace}/${name}`;
  const title = name
    ? h("span", {}, h("span.muted", {}, `${kind} `), parts.searchLink(name, search))
    : h("span", {}, { Zone: "Zone unknown", Other: "All others" }[kind] ?? "No workload");
  const summary = states.map(({ state, count }) =>
    h("span.badge", { "data-state": state }, mark(state), `${number(count)} ${WORDS[state].toLowerCase()}`),
  );
  const inTrouble = members.filter((member) => member.state !== "ready").length;
  const named = isSmall ? members.length : Math.min(inTrouble, NAMED_PER_GROUP);
  const more = varied(route, { pods: members.length * 10 });
  return h(
    "div.box",
    { key: `${kind}/${name}`, id: `group-${index}` },
    h("h3", {}, title, h("span.wrap", {}, summary)),
    named > 0 && h("div.wrap", {}, members.slice(0, named).map(chip)),
    named < members.length && h("div.dots", { onkeydown: walk }, members.slice(named).map(dot)),
    total > members.length && h("a", { href: more }, `Show more of the other ${number(total - members.length)}`),
  );
}

/** @param {Member} member */
function describe({ pod, address, state }) {
  const name = pod?.name ?? address ?? "unnamed";
  const href = pod ? `#/${objectPath("pods", pod)}` : searchUrl(address ?? "");
  return { name, props: { key: name, href, "data-state": state, title: `${name}: ${WORDS[state].toLowerCase()}` } };
}

/** @param {Member} member */
function chip(member) {
  const { name, props } = describe(member);
  return h("a.chip", { ...props, "aria-label": props.title }, mark(member.state), name);
}

/**
 * @param {Member} member
 * @param {number} index
 */
function dot(member, index) {
  // A group is one stop for the Tab key, and the arrows go on from there.
  return h("a.mark", { ...describe(member).props, tabindex: index > 0 && -1 });
}

/** @param {KeyboardEvent} event */
function walk(event) {
  const from = /** @type {HTMLElement} */ (event.target);
  const to = { ArrowLeft: from.previousElementSibling, ArrowRight: from.nextElementSibling }[event.key];
  if (to instanceof HTMLElement) to.focus();
}

/** @param {MapFinding} miss */
function nearMissBox({ finding, podCount, nearMiss = {} }) {
  const { wanted, found, podNamespace } = finding;
  const link = (/** @type {string} */ name) =>
    h("a.chip", { href: parts.podUrl(finding, name) }, mark("unlisted"), name);
  return h(
    "div.box.missing",
    {},
    h("h3", {}, "Near miss", h("span.muted", {}, `${counted(podCount, "pod")}, not selected`)),
    parts.facts({
      Wanted: wanted && parts.labelLinks({ [wanted.key]: wanted.value }),
      Namespace: podNamespace && h("mark", {}, podNamespace),
      Labels: parts.labelLinks(nearMiss, found && [found.key]),
    }),
    h("div.wrap", {}, finding.pods.map(link)),
  );
}
