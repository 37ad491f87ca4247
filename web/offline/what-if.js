// The controls that edit the loaded cluster and move its clock. What follows from an edit is the core's to say.

import { h, onValue } from "../page/dom.js";
import { duration } from "../page/parts.js";
import { run } from "./core.js";

/** @import { Content } from "../page/dom.js" */
/** @import { Failure } from "../page/states.js" */
/** @import { Edit, Labels, PodDetail, ServiceMap } from "../page/types.js" */

/** Each edit takes this long, so that the minimum interval does not hold back its effect. */
const EDIT_MS = 1000;

/** @param {Labels} labels */
const written = (labels) => Object.entries(labels).map((pair) => pair.join("=")).join(",");

export class WhatIf {
  /** The clock, which stands still unless it is moved. */
  now = 0;
  edits = 0;
  #window = "60s";
  /** The edit that the core has just refused. @type {{ op: Edit["op"], at: string, message: string } | undefined} */
  #refused;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {number} ms */
  async #wait(ms) {
    this.now += ms;
    await run({ op: "poll", now: this.now });
    this.#changed();
  }

  /** @param {Edit} edit */
  async #suppose(edit) {
    try {
      await run({ ...edit, at: this.now + EDIT_MS });
    } catch (failure) {
      this.#refused = { op: edit.op, at: location.hash, message: /** @type {Failure} */ (failure).message };
      return this.#changed();
    }
    this.#refused = undefined;
    this.edits += 1;
    if (edit.op === "suppose-window") this.#window = edit.window;
    await this.#wait(EDIT_MS);
  }

  /**
   * @param {string} label
   * @param {string} value
   * @param {(value: string) => Edit} edit
   */
  #field(label, value, edit) {
    const input = h("input.mono", { value, autocomplete: "off", autocapitalize: "none", spellcheck: "false" });
    return h(
      "form.field",
      { onsubmit: onValue((typed) => this.#suppose(edit(typed))) },
      h("label", {}, label, input),
      h("button", { "aria-label": `Apply the ${label.toLowerCase()}` }, "Apply"),
    );
  }

  /** @param {Edit["op"]} op */
  #problem(op) {
    const refused = this.#refused;
    return refused?.op === op && refused.at === location.hash && h("pre.problem", { role: "alert" }, refused.message);
  }

  /**
   * @param {Edit["op"]} op
   * @param {Content[]} controls
   */
  #panel(op, ...controls) {
    return h("section.what-if", { "aria-label": "What if" }, h("h2", {}, "What if"), controls, this.#problem(op));
  }

  timeTools() {
    const step = (/** @type {number} */ ms) => h("button", { onclick: () => this.#wait(ms) }, `+${duration(ms)}`);
    return [
      h(
        "div.wrap.time",
        {},
        this.#field("Window", this.#window, (window) => ({ op: "suppose-window", window })),
        h("div.wrap", {}, h("span.clock", {}, "Clock ", h("b", {}, duration(this.now))), step(10_000), step(60_000)),
      ),
      this.#problem("suppose-window"),
    ];
  }

  /** @param {ServiceMap} map */
  serviceTools({ service: { namespace, name, selector, hold } }) {
    return this.#panel(
      "suppose-service",
      this.#field("Selector", written(selector), (selector) => ({ op: "suppose-service", namespace, name, selector })),
      hold && h("button", { onclick: () => this.#wait(hold.until - this.now) }, "Skip to the release"),
    );
  }

  /** @param {PodDetail} pod */
  podTools({ namespace, name, labels, ready, phase }) {
    const toggle = () => this.#suppose({ op: "suppose-pod", namespace, name, ready: !ready });
    return this.#panel(
      "suppose-pod",
      this.#field("Labels", written(labels), (labels) => ({ op: "suppose-pod", namespace, name, labels })),
      phase === "Running" && h("button", { onclick: toggle }, ready ? "Mark not ready" : "Mark ready"),
    );
  }
}
