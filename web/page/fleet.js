// The page of `headcount steer`: each Service's split, and which clusters are silent.

import { h, render } from "./dom.js";
import { bar, restoreTheme } from "./header.js";
import { get, tokenForm } from "./http.js";
import { blank, counted, duration, mark, number, panel } from "./parts.js";
import { Failure, banner, connection } from "./states.js";

/** @import { Answer } from "../generated/api.js" */
/** @import { State } from "./parts.js" */
/**
 * @typedef {NonNullable<Answer<"fleet">>} Fleet
 * @typedef {Fleet["items"][number]} Service
 * @typedef {Service["clusters"][number]} Cluster
 */

const INTERVAL_MS = 1000;
/** More Services than this are reached by the search box. */
const MOST_SHOWN = 60;
/** @type {Record<Cluster["state"], State>} */
const TONES = { live: "ok", stale: "degraded", silent: "down" };

/** @type {{ fleet: Fleet, at: number } | undefined} */
let last;
/** @type {Failure | undefined} */
let failure;
let search = "";

/** @param {Pick<Cluster, "owner" | "state">} cluster */
function owner({ owner, state }) {
  const words = state === "live" ? owner : `${owner} (${state})`;
  return h("span.badge", { key: owner, "data-state": TONES[state] }, mark(TONES[state]), words);
}

/** @param {Cluster} cluster */
function row(cluster) {
  const percent = 100 * cluster.share;
  const share = percent > 0 && percent < 1 ? "<1%" : `${Math.round(percent)}%`;
  const isDrained = cluster.published > 0 && cluster.weight === 0 && cluster.state !== "silent";
  return h(
    "tr",
    { key: cluster.owner },
    h("th", { scope: "row", title: cluster.addresses.join(", ") }, owner(cluster)),
    h("td", {}, number(cluster.published)),
    h("td", {}, isDrained ? "drained" : number(cluster.weight)),
    h("td", {}, h("div.share", {}, h("i", { style: { "--share": `${percent}%` } }), h("span", {}, share))),
  );
}

/** @param {Service} service */
function split({ namespace, name, total, clusters }) {
  const heads = ["Cluster", "Count", "Weight", "Share"].map((text) => h("th", { scope: "col" }, text));
  const isServed = clusters.some((cluster) => cluster.weight > 0);
  return panel(
    `${namespace}/${name}`,
    isServed ? h("span.muted", {}, counted(total, "backend")) : h("span.problem", {}, "No cluster takes traffic"),
    h("table.split", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, clusters.map(row))),
  );
}

/** @param {{ fleet: Fleet, at: number }} answer */
function view({ fleet, at }) {
  const { owners, items, unreadable = [], stale, staleForMs = 0 } = fleet;
  const found = items.filter(({ namespace, name }) => `${namespace}/${name}`.includes(search));
  const skipped = unreadable.slice(0, 3).map(({ key, reason }) => `${key}: ${reason}`);
  const age = duration(Date.now() - at + staleForMs);
  return [
    failure && banner("down", "Disconnected.", `These are the weights of ${age} ago.`),
    !failure && stale && banner("degraded", `Stale for ${age}.`, "The fleet's etcd is lost. The last weights stand."),
    skipped.length > 0 && banner("degraded", `${counted(unreadable.length, "record")} skipped.`, skipped.join("\n")),
    h("h1", {}, `${counted(items.length, "Service")} in ${counted(owners.length, "cluster")}`),
    h("div.wrap.owners", {}, owners.map(owner)),
    h("div.splits", {}, found.slice(0, MOST_SHOWN).map(split)),
    found.length > MOST_SHOWN && h("p.muted", {}, `Search to see the other ${number(found.length - MOST_SHOWN)}.`),
    found.length === 0 && h("p.muted", {}, items.length ? "No Service has such a name." : "No cluster has published yet."),
  ];
}

function content() {
  if (failure?.code === "unauthorized") return tokenForm(refresh);
  if (last) return view(last);
  return blank("h1", failure ? "No answer yet" : "Connecting", h("p", {}, failure?.message));
}

function draw() {
  const box = h("input", {
    id: "search",
    type: "search",
    placeholder: "Service",
    "aria-label": "Search by name",
    oninput: (/** @type {Event} */ event) => {
      search = /** @type {HTMLInputElement} */ (event.target).value.trim().toLowerCase();
      draw();
    },
  });
  render(document.body, [bar("#", box, connection(true, last?.fleet, failure)), h("main", {}, content())]);
}

async function refresh() {
  try {
    last = { fleet: await get("fleet"), at: Date.now() };
    failure = undefined;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    failure = error;
  }
  draw();
}

restoreTheme();
draw();
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
}
