// The live count against the published one, with a held change drawn ahead to its release.

import { h } from "./dom.js";
import { duration, mark, number, panel, release } from "./parts.js";

/** @import { ServiceMap } from "./types.js" */

/** The most past that is shown, in windows, so that a hold stays wide enough to read. */
const WINDOWS = 5;
const SHORTEST_PAST_MS = 30_000;
/** Where a release is drawn, in percent of the width. However far off it is, the past keeps `LEAST_PAST` of that. */
const RELEASE = 90;
const LEAST_PAST = 55;
/** Up to this count, every whole number has a grid line. */
const FEW = 4;

/** @param {ServiceMap} answer */
export function chart({ service, history, windowMs, now }) {
  const title = "Ready and published";
  const { hold, published, ready } = service;
  const first = history[0];
  if (!first || published === undefined || windowMs === undefined) {
    return panel(title, null, h("p.muted", {}, "This Service is not published, so it has no history."));
  }
  const past = Math.max(SHORTEST_PAST_MS, Math.min(now - first.at, WINDOWS * Math.max(windowMs, SHORTEST_PAST_MS)));
  const start = now - past;
  const wait = Math.max(0, (hold?.until ?? now) - now);
  const present = Math.max(LEAST_PAST, (RELEASE * past) / (past + wait));
  const samples = history.filter((_, index) => (history[index + 1]?.at ?? Infinity) > start);
  const top = Math.max(1, ready, ...samples.flatMap((sample) => [sample.ready, sample.published]));
  // Files have a first value and no past, so it is drawn from the left edge.
  const x = (/** @type {number} */ at) => (at === 0 ? 0 : (present * Math.max(0, at - start)) / past);
  const y = (/** @type {number} */ count) => 100 - (100 * count) / top;
  const steps = (/** @type {"ready" | "published"} */ series) => {
    const corners = samples.map((sample) => `${x(sample.at)} ${y(sample[series])}`);
    const ends = [...samples.slice(1).map(({ at }) => x(at)), present];
    return `M${corners.map((corner, index) => `${corner}H${ends[index]}`).join("L")}V${y(service[series] ?? 0)}`;
  };
  const ticks = top <= FEW ? [...Array(top + 1).keys()] : [0, Math.round(top / 2), top];
  const lines = [
    h("path.grid", { d: `${ticks.map((count) => `M0 ${y(count)}H100`).join("")}M${present} 0V100` }),
    h("path.gap", { d: `${steps("published")}V100H${x(first.at)}Z` }),
    h("path.area", { d: `${steps("ready")}V100H${x(first.at)}Z` }),
    h("path.line-published", { d: steps("published") }),
    h("path.line-held", { d: `M${present} ${y(published)}H${RELEASE}V${y(hold?.next ?? published)}H100` }),
    h("path.line-ready", { d: steps("ready") }),
  ];
  const tick = (/** @type {number} */ count) => h("span.y", { style: { top: `${y(count)}%` } }, number(count));
  const summary = `${number(ready)} ready and ${number(published)} published`;
  const key = (/** @type {string} */ series, /** @type {string} */ words) => h("span", {}, h(`i.key-${series}`), words);
  return panel(
    title,
    h("div.wrap.legend", {}, key("ready", "ready"), key("published", "published"), key("held", "to come")),
    h(
      "div.chart",
      { role: "img", "aria-label": `A chart of the last ${duration(past)}, ending at ${summary}` },
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines),
      ticks.map(tick),
      h("span.x.start", {}, `${duration(past)} ago`),
      h("span.x", { style: { left: `${present}%` } }, "now"),
      RELEASE - present > 18 && h("span.x", { style: { left: `${RELEASE}%` } }, `in ${duration(wait)}`),
    ),
    hold
      ? h(
          "p.badge.hold",
          { "data-state": "held" },
          mark("held"),
          `Held at ${number(published)}. ${hold.next < published ? "Falls" : "Rises"} to ${release(service, now)}.`,
        )
      : h("p.muted", {}, `Nothing is held. The window for a fall is ${duration(windowMs)}.`),
  );
}
