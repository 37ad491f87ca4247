// Runs the page on either back end: asks what the URL's view needs, shows the answer, and asks again.

import { h, render } from "./dom.js";
import { header, restoreTheme } from "./header.js";
import { impact } from "./impact.js";
import { overview } from "./overview.js";
import { pod } from "./pod.js";
import { currentRoute } from "./route.js";
import { service } from "./service.js";
import { Failure, banners, caveatsOf, connection, coverage, failureView } from "./states.js";
import { isUrl } from "./trace.js";

/** @import { Content } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @import { Caveats, PodDetail, Question, ServiceMap, Status } from "./types.js" */

/**
 * @typedef {object} Backend
 * @property {boolean} live Whether answers change by themselves.
 * @property {(question: Question) => Promise<unknown>} ask Rejects with a `Failure`. Behind a gate it may give nothing.
 * @property {() => Promise<Status>} [status] What a daemon reads and covers, which a refusal does not tell.
 * @property {(failure: Failure | undefined) => Content} gate What the user must get past before there is a view.
 * @property {() => Content} [toolbar]
 * @property {(map: ServiceMap) => Content} [serviceTools]
 * @property {(pod: PodDetail) => Content} [podTools]
 */

/**
 * @template Answer
 * @typedef {object} View
 * @property {(route: Route) => Question} question It may depend on how far the page is scrolled.
 * @property {(answer: Answer, route: Route, backend: Backend) => Content} show
 * @property {(answer: Answer, route: Route) => unknown} [next] The view to try where this one has found nothing.
 * @property {() => void} [measure] Draws what depends on the layout.
 */

const REFRESH_MS = 1000;

/** @param {Route} route */
function viewOf(route) {
  const views = { "": overview, services: service, pods: pod, impact };
  return /** @type {View<Caveats>} */ (views[route.view]);
}

/** @param {Route} route */
const placeOf = ({ view, namespace, name }) => (view ? `${view}/${namespace}/${name}` : "");

/** A followed link or a pressed button may be gone, and the keyboard should go on from the top of the view. */
function keepFocus() {
  if (document.activeElement === document.body) document.querySelector("h1")?.focus({ preventScroll: true });
}

function focusFirstRow() {
  /** @type {HTMLElement | null} */ (document.querySelector(".row a, .hops a"))?.focus();
}

export class App {
  #backend;
  #route = currentRoute();
  /** @type {{ view: View<Caveats>, answer: Caveats, route: Route, at: number } | undefined} */
  #shown;
  /** @type {Failure | undefined} */
  #failure;
  /** @type {Status | undefined} */
  #status;
  /** The last question, as JSON. */
  #asked = "";
  #asking = false;
  #askAgain = false;
  /** Whether the keyboard goes on to the results when they have come. */
  #entering = false;
  #timer = 0;
  /** How far each entry of the history was scrolled, by its random state. @type {Map<unknown, number>} */
  #scrolls = new Map();
  /** The state of the route's entry. `history.state` moves on before we hear of it. @type {unknown} */
  #entry = Math.random();
  /** Where to scroll once the new view is there. @type {number | undefined} */
  #arrival;

  /** @param {Backend} backend */
  constructor(backend) {
    this.#backend = backend;
    restoreTheme();
    history.scrollRestoration = "manual";
    history.replaceState(this.#entry, "");
    addEventListener("hashchange", () => this.#navigate());
    addEventListener("scroll", () => this.#follow());
    addEventListener("resize", () => {
      viewOf(this.#route).measure?.();
      this.#follow();
    });
    document.addEventListener("visibilitychange", () => this.#refreshIfVisible());
  }

  /** Asks again, and shows the answer. One question is under way at a time, so fast typing builds no queue. */
  async refresh() {
    this.#askAgain = true;
    if (this.#asking) return;
    this.#asking = true;
    clearTimeout(this.#timer);
    try {
      if (!this.#shown) this.#draw();
      while (this.#askAgain) {
        this.#askAgain = false;
        await this.#ask();
      }
      if (this.#entering) focusFirstRow();
      this.#entering = false;
    } finally {
      this.#asking = false;
      if (this.#backend.live) this.#timer = window.setTimeout(() => this.#refreshIfVisible(), REFRESH_MS);
    }
  }

  #refreshIfVisible() {
    if (!document.hidden) void this.refresh();
  }

  async #ask() {
    const route = this.#route;
    this.#asked = JSON.stringify(viewOf(route).question(route));
    const status = this.#backend.status?.().catch(() => this.#status);
    const { view, answer } = await this.#answer(viewOf(route), route);
    this.#status = await status;
    const hasLeft = placeOf(route) !== placeOf(this.#route);
    if (hasLeft && !(answer instanceof Failure && answer.passes)) return;
    this.#failure = answer instanceof Failure ? answer : undefined;
    if (answer && !(answer instanceof Failure)) this.#shown = { view, answer, route, at: Date.now() };
    else if (!this.#failure?.passes || this.#shown?.route !== route) this.#shown = undefined;
    this.#draw();
    if (this.#arrival === undefined || hasLeft) return;
    scrollTo(0, this.#arrival);
    this.#arrival = undefined;
    keepFocus();
  }

  /**
   * @param {View<Caveats>} view
   * @param {Route} route
   * @returns {Promise<{ view: View<Caveats>, answer: Caveats | Failure | undefined }>}
   */
  async #answer(view, route) {
    const asked = this.#backend.ask(view.question(route)).catch((/** @type {Failure} */ failure) => failure);
    const answer = /** @type {Caveats | Failure | undefined} */ (await asked);
    const next = answer && !(answer instanceof Failure) && view.next?.(answer, route);
    const second = next ? await this.#answer(/** @type {View<Caveats>} */ (next), route) : undefined;
    // A word need not be a host, but what is wrong with a URL is worth saying.
    return second && (isUrl(route) || !(second.answer instanceof Failure)) ? second : { view, answer };
  }

  /** Goes to the first result of what has been typed, once it is there. */
  async #enterResults() {
    if (this.#shown?.route === this.#route && scrollY === 0) return focusFirstRow();
    this.#arrival = 0;
    this.#entering = true;
    scrollTo(0, 0);
    await this.refresh();
  }

  #navigate() {
    const before = this.#route;
    this.#route = currentRoute();
    const stays = placeOf(before) === placeOf(this.#route) && before.query.get("q") === this.#route.query.get("q");
    if (history.state === null) history.replaceState(Math.random(), "");
    this.#entry = history.state;
    this.#arrival = this.#scrolls.get(this.#entry) ?? (stays ? scrollY : 0);
    this.#scrolls.set(this.#entry, this.#arrival);
    const box = /** @type {HTMLInputElement} */ (document.getElementById("search"));
    const search = this.#route.query.get("q") ?? "";
    if (box.value !== search) box.value = search;
    void this.refresh();
  }

  /** Fetches the rows that scrolling has brought near. */
  #follow() {
    if (this.#arrival !== undefined) return;
    this.#scrolls.set(this.#entry, scrollY);
    if (JSON.stringify(viewOf(this.#route).question(this.#route)) !== this.#asked) void this.refresh();
  }

  /**
   * A search is one step in the history, however many keys it takes.
   * @param {string} url
   */
  #search(url) {
    if (this.#route.query.has("q")) history.replaceState(Math.random(), "", url);
    else history.pushState(Math.random(), "", url);
    this.#navigate();
  }

  #draw() {
    const backend = this.#backend;
    const route = this.#route;
    const shown = this.#shown;
    const failure = this.#failure;
    const status = this.#status;
    const caveats = shown?.answer ?? (failure && !failure.passes ? caveatsOf(status) : undefined);
    const view = shown && [
      banners(shown.answer, Date.now() - shown.at, failure),
      coverage(status),
      h(
        "div.view",
        { key: placeOf(shown.route), "data-outdated": Boolean(failure) },
        shown.view.show(shown.answer, shown.route, backend),
      ),
    ];
    const refusal = failure && [caveats && [banners(caveats), coverage(status)], failureView(failure, route, status)];
    const main = backend.gate(failure) || [backend.toolbar?.(), view ?? refusal];
    document.title = route.name ? `${route.namespace}/${route.name} · Headcount` : "Headcount";
    const state = connection(backend.live, caveats, failure, status);
    const hadFocus = document.activeElement !== document.body;
    const bar = header(route, state, (url) => this.#search(url), () => void this.#enterResults());
    render(document.body, [bar, h("main", {}, main)]);
    if (hadFocus) keepFocus();
    viewOf(route).measure?.();
  }
}
