// A daemon's HTTP API, and the token that it may want.

import { h, onValue } from "./dom.js";
import { storage } from "./header.js";
import { blank } from "./parts.js";
import { Failure } from "./states.js";

const TOKEN = "headcount.token";
/** A daemon that has gone silent must not go on looking live. */
const TIMEOUT_MS = 5000;

let token = storage("sessionStorage")?.getItem(TOKEN) ?? "";

/** @param {string} path What follows `api/v1/`. */
export async function get(path) {
  let response, body;
  try {
    /** @type {HeadersInit} */
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    response = await fetch(`api/v1/${path}`, { headers, signal, cache: "no-store" });
    body = await response.json();
  } catch {
    // No answer, or one that is not the daemon's, such as a proxy's error page.
  }
  if (response?.ok && body) return body;
  if (response?.status === 401) throw new Failure("unauthorized", "");
  if (body?.error?.code) throw new Failure(body.error.code, body.error.message);
  const what = response && !response.ok ? `answers with HTTP ${response.status}` : "does not answer";
  throw new Failure("disconnected", `the daemon at ${location.host} ${what}`);
}

/** @param {() => unknown} retry */
export function tokenForm(retry) {
  const unlock = onValue((value) => {
    token = value.trim();
    storage("sessionStorage")?.setItem(TOKEN, token);
    retry();
  });
  // Anything else could not be sent in a header.
  const input = h("input", { type: "password", required: "", pattern: "[ -~]+", autocomplete: "off" });
  return blank(
    "h1",
    "This daemon wants a token",
    h("p", {}, "It is in the file that ", h("code", {}, "--token-file"), " names. Only this tab keeps it."),
    h("form.field", { onsubmit: unlock }, h("label", {}, "Token", input), h("button.primary", {}, "Unlock")),
    token && h("p.problem", { role: "alert" }, "The daemon refused that token."),
  );
}
