// The page as a static site: the core runs in a worker, on files that never leave the browser.

import { App } from "../page/app.js";
import { h } from "../page/dom.js";
import { blank, counted } from "../page/parts.js";
import { banner } from "../page/states.js";
import { run } from "./core.js";
import { sampleFile } from "./sample.js";
import { WhatIf } from "./what-if.js";

/** @import { Failure } from "../page/states.js" */

const DUMP = "kubectl get services,endpointslices,pods -A -o json > cluster.json";

/** @type {{ files: File[], objects: number } | undefined} */
let source;
/** The files that are being read. @type {File[] | undefined} */
let reading;
/** Why the last files could not be. */
let unreadable = "";

const refresh = () => void app.refresh();
let whatIf = new WhatIf(refresh);

/** @param {File[]} files */
const nameOf = (files) => (files.length === 1 ? files[0]?.name : counted(files.length, "file"));

/** @param {File[]} files */
async function open(files) {
  if (reading || files.length === 0) return;
  reading = files;
  unreadable = "";
  refresh();
  try {
    const objects = Number(await run({ files }));
    // The view's Service or pod belongs to the files before.
    if (source && source.files !== files) location.hash = "#/";
    source = { files, objects };
    whatIf = new WhatIf(refresh);
    // Only the sample can be brought back by a reload or a link.
    const query = files[0] === sampleFile ? "?sample" : "";
    history.replaceState(history.state, "", location.pathname + query + location.hash);
  } catch (failure) {
    unreadable = /** @type {Failure} */ (failure).message;
  }
  reading = undefined;
  refresh();
}

function choose() {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.onchange = () => open([...(input.files ?? [])]);
  input.click();
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  void open([...event.dataTransfer.files]);
});
addEventListener("paste", (event) => {
  const { clipboardData } = event;
  // A phone can paste only into a field, so until there is something to search, the search box takes a file too.
  if ((source && event.target instanceof HTMLInputElement) || !clipboardData) return;
  event.preventDefault();
  const text = clipboardData.getData("text");
  void open(clipboardData.files.length || !text ? [...clipboardData.files] : [new File([text], "pasted text")]);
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
        h("p", {}, "Drop or paste a cluster's dump or manifests, in JSON or YAML. Nothing leaves this browser."),
        h(
          "div.wrap",
          {},
          h("button.primary", { onclick: () => open([sampleFile]) }, "Try a sample cluster"),
          h("button", { onclick: choose }, "Open files"),
        ),
        h("pre", {}, DUMP),
      ),
    ),
  ];
}

function toolbar() {
  if (!source) return null;
  const { files, objects } = source;
  return [
    problem(),
    h(
      "section.toolbar",
      { "aria-label": "Files and clock" },
      h(
        "div.wrap",
        {},
        h("b", {}, nameOf(files)),
        h("span.muted", {}, counted(objects, "object"), whatIf.edits > 0 && `, ${counted(whatIf.edits, "edit")}`),
        h("button", { onclick: choose }, "Open files"),
        whatIf.now > 0 && h("button", { onclick: () => open(files) }, "Start over"),
      ),
      whatIf.timeTools(),
    ),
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

if (location.search === "?sample") void open([sampleFile]);
else refresh();
