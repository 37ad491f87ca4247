// What if a Node, a zone or a workload went: the Services that lose backends, and what goes down with them.

import { h, onValue } from "./dom.js";
import * as parts from "./parts.js";
import { countParameter, impactUrl, varied } from "./route.js";

/** @import { Route } from "./route.js" */
/** @import { Impact } from "./types.js" */

const { counted, number } = parts;

/** How many Services are drawn at first. */
const SHOWN = 100;
/** How many of a Service's dependents, or of the Services in doubt, are named. */
const NAMED = 8;

/** @param {Route} route */
const targetsOf = (route) => (route.query.get("target") ?? "").split(/[\s,]+/).filter(Boolean);

/** @type {import("./app.js").View<Impact>} */
export const impact = {
  question: (route) => ({ op: "impact", targets: targetsOf(route) }),

  show(answer, route) {
    const { items, checked } = answer;
    const targets = targetsOf(route);
    const emptied = items.filter((item) => item.emptied).length;
    const shown = countParameter(route, "services", SHOWN);
    const title = `What if ${targets.length ? targets.join(" and ") : "one Node or zone"} went?`;
    const ask = onValue((value) => (location.hash = impactUrl(value)));
    const input = h("input", { key: targets.join(), value: targets.join(", "), placeholder: "node/NAME, zone/NAME" });
    return [
      parts.titled(h("span", {}, "Impact"), title),
      h("form.field", { onsubmit: ask }, h("label", {}, "What is lost", input), h("button", {}, "Ask")),
      parts.panel(
        `${number(emptied)} of ${counted(checked, "Service")} would be emptied`,
        null,
        doubts(answer).map((text) => text && h("p.remark", {}, h("b", {}, "Note"), " ", text)),
        items.length > 0 && h("ul.losses", {}, items.slice(0, shown).map(loss)),
        items.length > shown && h("a.button.more", { href: varied(route, { services: shown + SHOWN }) }, "More Services"),
      ),
    ];
  },
};

/**
 * What the verdict does not cover.
 * @param {Impact} answer
 */
function doubts({ namespaces, narrowed, unplaced }) {
  const names = unplaced.slice(0, NAMED).join(", ") + andMore(unplaced);
  return [
    namespaces.length > 0 && `Only these namespaces were examined: ${namespaces.join(", ")}.`,
    narrowed && "The Services that a selector leaves out were not examined.",
    unplaced.length > 0 && `These rest on backends whose Node or zone is not known, and may be emptied: ${names}.`,
  ];
}

/** @param {unknown[]} all */
const andMore = (all) => (all.length > NAMED ? ` and ${number(all.length - NAMED)} more` : "");

/** @param {Impact["items"][number]} item */
function loss(item) {
  const { namespace, name, ready, remaining, emptied, emptiedBy } = item;
  const state = emptied ? "down" : "degraded";
  const ports = item.ports.filter((port) => port.emptied).map(({ port, protocol }) => `${port}/${protocol}`);
  const dependents = parts.byObject(item.dependents).map(([first]) => first);
  return h(
    "li.box",
    { key: `${namespace}/${name}`, "data-state": state },
    h(
      "h3",
      {},
      parts.kindLink({ kind: "Service", namespace, name }),
      h("span.badge", { "data-state": state }, parts.mark(state), `${number(remaining)} of ${number(ready)} left`),
    ),
    emptied &&
      parts.facts({
        "Emptied ports": ports.join(", "),
        "Emptied by": emptiedBy.length > 0 && h("span.wrap", {}, emptiedBy.map((it) => h("a", { href: impactUrl(it) }, it))),
        "Down with it":
          dependents.length > 0 && h("span.wrap", {}, dependents.slice(0, NAMED).map(parts.kindLink), andMore(dependents)),
      }),
  );
}
