// The bar above every view: the one search box, the state of the connection and the theme.

import { h } from "./dom.js";
import { mark } from "./parts.js";
import { searchUrl } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { State } from "./parts.js" */
/** @import { Route } from "./route.js" */

const THEME = "headcount.theme";
/** A manifest, or the data of a Secret. Labels that were copied from one are a search. */
const MANIFEST = /\bapiVersion\W*:|\b(data|stringData)["']?:[\s{"']+[\w.-]+["']?:/;

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});

/**
 * A browser that is set to keep no site data throws at the mere mention of its storage.
 * @param {"localStorage" | "sessionStorage"} kind
 */
export function storage(kind) {
  try {
    return window[kind];
  } catch {
    return undefined;
  }
}

export function restoreTheme() {
  document.documentElement.dataset.theme = storage("localStorage")?.getItem(THEME) ?? "";
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Switching back to the system's theme follows the system again.
  root.dataset.theme = theme === system ? "" : theme;
  storage("localStorage")?.setItem(THEME, root.dataset.theme);
}

/**
 * Takes a manifest out of the box again. A search goes into the URL, the history and a request, and manifests hold secrets.
 * @param {HTMLInputElement} box
 * @param {Route} route
 */
function admit(box, route) {
  box.setCustomValidity("");
  if (!MANIFEST.test(box.value)) return true;
  box.value = route.query.get("q") ?? "";
  box.setCustomValidity("That looks like a manifest, so it was not searched for. To check it, run: headcount check -f FILE");
  box.reportValidity();
  return false;
}

/**
 * @param {Route} route
 * @param {[State, string]} connection
 * @param {(url: string) => void} search
 * @param {() => void} enterResults
 */
export function header(route, connection, search, enterResults) {
  const box = h("input", {
    id: "search",
    type: "search",
    value: route.query.get("q") ?? "",
    placeholder: "Name, selector, IP or URL",
    "aria-label": "Search by name, label selector, IP or URL",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    oninput: (/** @type {Event} */ event) => {
      const input = /** @type {HTMLInputElement} */ (event.target);
      if (admit(input, route)) search(searchUrl(input.value));
    },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      enterResults();
    },
  });
  return bar("#/", [box, h("kbd", { "aria-hidden": "true" }, "/")], connection);
}

/**
 * @param {string} home Where the name leads.
 * @param {Content} search
 * @param {[State, string]} connection
 */
export function bar(home, search, [state, words]) {
  return h(
    "header",
    {},
    h("a.brand", { href: home }, h("img", { src: "page/icon.svg", alt: "" }), "Headcount"),
    h("div.search", { role: "search" }, search),
    h("span.badge.connection", { role: "status", "data-state": state }, mark(state), words),
    h("button.theme", { "aria-label": "Switch between light and dark", onclick: switchTheme }),
  );
}
