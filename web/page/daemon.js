// The page as the daemon serves it: each question is a GET of its HTTP API.

import { App } from "./app.js";
import { get, tokenForm } from "./http.js";
import { objectPath, withQuery } from "./route.js";

/** @import { Question } from "./types.js" */

/** @param {Question} question */
function pathOf(question) {
  switch (question.op) {
    case "overview":
      return withQuery("overview", { ...question, op: undefined });
    case "service-map":
      return withQuery(`${objectPath("services", question)}/map`, { groupBy: question.groupBy, limit: question.limit });
    case "trace":
      return withQuery("why", { target: question.target });
    case "impact":
      return withQuery("impact", { target: question.targets?.join() });
    case "why-pod":
      return `${objectPath("pods", question)}/why`;
  }
}

/** @type {App} */
const app = new App({
  live: true,
  ask: (question) => get(pathOf(question)),
  status: () => get("status"),
  gate: (failure) => failure?.code === "unauthorized" && tokenForm(() => app.refresh()),
});
void app.refresh();
