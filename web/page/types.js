// The names under which the page knows the core's requests and answers. It has no code, and is not served.

/** @import { Input } from "../generated/api.js" */
/** @import * as api from "../generated/api.js" */

/**
 * @typedef {({ op: "overview" } & Input<"overview">)
 *   | ({ op: "service-map" } & Input<"service-map">)
 *   | ({ op: "trace" } & Input<"trace">)
 *   | ({ op: "impact" } & Input<"impact">)
 *   | ({ op: "why-pod" } & Input<"why-pod">)} Question
 * @typedef {({ op: "suppose-service" } & Input<"suppose-service">)
 *   | ({ op: "suppose-pod" } & Input<"suppose-pod">)
 *   | ({ op: "suppose-window" } & Input<"suppose-window">)} Edit
 * @typedef {api.Answer<"overview">} Overview
 * @typedef {api.Answer<"service-map">} ServiceMap
 * @typedef {api.Answer<"pod">} PodDetail
 * @typedef {api.Answer<"status">} Status
 * @typedef {api.Answer<"trace">} Trace
 * @typedef {api.Answer<"impact">} Impact
 * @typedef {NonNullable<Trace["path"]>[number]} Hop
 * @typedef {ServiceMap["dependents"][number]} Dependent
 * @typedef {Pick<Overview, "predicted" | "stale" | "staleForMs" | "omitted" | "unserved" | "unreadNamespaces">} Caveats
 * @typedef {Overview["items"][number]} RatedService
 * @typedef {Overview["pods"][number]} PodItem
 * @typedef {NonNullable<Overview["owners"]>[number]} IpOwner
 * @typedef {PodItem["labels"]} Labels
 * @typedef {ServiceMap["groups"][number]} Group
 * @typedef {Group["members"][number]} Member
 * @typedef {ServiceMap["findings"][number]} MapFinding
 */

export {};
