// The page as a static site: the core runs in a worker, on files that never leave the browser.

import { App } from "../page/app.js";
import { h } from "../page/dom.js";
import { blank, counted } from "../page/parts.js";
import { banner } from "../page/states.js";
import { run } from "./core.js";
import { fromDrop, fromFiles, isDocument } from "./picked.js";
import { sampleFile } from "./sample.js";
import { WhatIf } from "./what-if.js";

/** @import { Failure } from "../page/states.js" */
/** @import { Job } from "./core.js" */
/** @import { Picked } from "./picked.js" */

/** @typedef {{ objects: number, leftOut: string[], warnings: string[] }} Read */

const DUMP = "kubectl get services,endpointslices,pods -A -o json > cluster.json";

/** @type {(Read & { picked: Picked }) | undefined} */
let source;
/** The files that are being read. @type {Picked | undefined} */
let reading;
/** Why the last files could not be. */
let unreadable = "";
/** Whether the core has come, and so whether the page still needs its server. */
let readiness = "Loading…";

const refresh = () => void app.refresh();
let whatIf = new WhatIf(refresh);

/** @param {Picked} picked */
const nameOf = ({ folder, files }) => folder ?? (files.length === 1 ? files[0]?.[0] : counted(files.length, "file"));

/** @param {Iterable<File>} files */
const openFiles = (files) => open(fromFiles(files));

/** @param {string} text */
const openText = (text) => openFiles([new File([text], "pasted text")]);

/**
 * @param {Picked} picked
 * @param {Job} job What reads it.
 */
async function open(picked, job = picked) {
  if (reading || picked.files.length === 0) return;
  reading = picked;
  unreadable = "";
  refresh();
  try {
    const read = /** @type {Read} */ (await run(job));
    // The view's Service or pod belongs to the files before.
    if (source && source.picked !== picked) location.hash = "#/";
    source = { picked, ...read };
    whatIf = new WhatIf(refresh);
    // Only the sample can be brought back by a reload or a link.
    const query = picked.files[0]?.[1] === sampleFile ? "?sample" : "";
    history.replaceState(history.state, "", location.pathname + query + location.hash);
  } catch (failure) {
    unreadable = /** @type {Failure} */ (failure).message;
  }
  reading = undefined;
  refresh();
}

/** It is not in the document, so only this keeps it alive while its dialog is open. @type {HTMLInputElement} */
let picker;

/** @param {boolean} webkitdirectory Whether to ask for a folder. */
function choose(webkitdirectory) {
  picker = Object.assign(document.createElement("input"), { type: "file", multiple: true, webkitdirectory });
  picker.onchange = ({ target }) => openFiles(/** @type {HTMLInputElement} */ (target).files ?? []);
  picker.click();
}

const choosers = () => [
  h("button", { onclick: () => choose(false) }, "Open files"),
  h("button", { onclick: () => choose(true) }, "Open a folder"),
];

/**
 * Opens a document that is on its way into a field. A search goes into the URL and the history, and manifests hold secrets.
 * @param {Event} event
 * @param {string} text
 */
function divert(event, text) {
  if (!isDocument(text)) return;
  event.preventDefault();
  void openText(text);
}

// A phone's keyboard inserts its clipboard with no paste event.
addEventListener("beforeinput", (event) => divert(event, event.data ?? ""));
// Some insertions cannot be prevented. They are taken out again before the field hears of them.
addEventListener(
  "input",
  (event) => {
    const { data, target } = /** @type {InputEvent} */ (event);
    if (!data || !isDocument(data) || !(target instanceof HTMLInputElement)) return;
    event.stopPropagation();
    target.value = "";
    void openText(data);
  },
  { capture: true },
);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return divert(event, event.dataTransfer?.getData("text") ?? "");
  event.preventDefault();
  fromDrop(event.dataTransfer).then(open, (/** @type {Error} */ error) => {
    unreadable = `cannot read the folder: ${error.message}`;
    refresh();
  });
});
addEventListener("paste", (event) => {
  const { clipboardData } = event;
  if (!clipboardData) return;
  const text = clipboardData.getData("text");
  // A phone can paste only into a field, so until there is something to search, the search box takes any text as a file.
  if (source && event.target instanceof HTMLInputElement && !clipboardData.files.length) return divert(event, text);
  event.preventDefault();
  void (clipboardData.files.length || !text ? openFiles(clipboardData.files) : openText(text));
});

function problem() {
  return unreadable && h("div", { role: "alert" }, banner("error", "That could not be read.", unreadable));
}

function gate() {
  if (reading) return blank("h1", `Reading ${nameOf(reading)}…`);
  if (source) return null;
  return [
    problem(),
    h(
      "div.landing",
      {},
      blank(
        "h1",
        "Who stands behind your Services?",
        h("p", {}, "Drop or paste a cluster's dump, manifests or their folder, in JSON or YAML. Nothing leaves this browser."),
        h(
          "div.wrap",
          {},
          h("button.primary", { onclick: () => openFiles([sampleFile]) }, "Try a sample cluster"),
          choosers(),
        ),
        h("pre", {}, DUMP),
        h("small.muted.readiness", { role: "status" }, readiness),
      ),
    ),
  ];
}

/**
 * @param {`details.${string}`} tag
 * @param {string} title
 * @param {string[]} lines
 */
const notices = (tag, title, lines) =>
  lines.length > 0 && h(tag, {}, h("summary", {}, title), h("ul", {}, lines.map((line) => h("li", {}, line))));

function toolbar() {
  if (!source) return null;
  const { picked, objects, leftOut, warnings } = source;
  return [
    problem(),
    h(
      "section.toolbar",
      { "aria-label": "Files and clock" },
      h(
        "div.wrap",
        {},
        h("b", {}, nameOf(picked)),
        h("span.muted", {}, counted(objects, "object"), whatIf.edits > 0 && `, ${counted(whatIf.edits, "edit")}`),
        choosers(),
        whatIf.now > 0 && h("button", { onclick: () => open(picked, { op: "start-over" }) }, "Start over"),
      ),
      whatIf.timeTools(),
    ),
    notices("details.left-out", "Some of the input was left out", leftOut),
    notices("details.left-out.warnings", `${counted(warnings.length, "warning")} about the input`, warnings),
  ];
}

const app = new App({
  live: false,
  ask: async (question) => (source && !reading ? run(question) : undefined),
  gate,
  toolbar,
  serviceTools: (map) => whatIf.serviceTools(map),
  podTools: (pod) => whatIf.podTools(pod),
});

run({ op: "load-module" })
  .then(
    () => (readiness = "Loaded: this tab works without a network."),
    (/** @type {Failure} */ { message }) => (readiness = `Not loaded: ${message}`),
  )
  .then(refresh);

if (location.search === "?sample") void openFiles([sampleFile]);
else refresh();
