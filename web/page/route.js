// The URL of every view. It lives in the fragment, so the page works from any folder of any server.

/**
 * @typedef {object} Route
 * @property {"services" | "pods" | "impact" | ""} view Empty for the overview.
 * @property {string} namespace
 * @property {string} name
 * @property {URLSearchParams} query
 */

/** @returns {Route} */
export function currentRoute() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  const [, view, namespace = "", name = ""] = path.split("/").map(decode);
  const isObject = (view === "services" || view === "pods") && name !== "";
  const parameters = new URLSearchParams(query.join("?"));
  if (isObject) return { view, namespace, name, query: parameters };
  return { view: view === "impact" ? view : "", namespace: "", name: "", query: parameters };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/**
 * The path of a Service or a pod, which is the same in the page's URLs and in the daemon's.
 * @param {string} view
 * @param {{ namespace?: string | null, name: string }} object
 */
export function objectPath(view, { namespace, name }) {
  return `${view}/${encodeURIComponent(namespace ?? "")}/${encodeURIComponent(name)}`;
}

/**
 * A path with those of the parameters that have a value.
 * @param {string} path
 * @param {Record<string, unknown>} parameters
 */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}` : path;
}

/**
 * The present view, with other parameters.
 * @param {Route} route
 * @param {Record<string, unknown>} changes
 */
export function varied(route, changes) {
  const path = route.name ? objectPath(route.view, route) : route.view;
  return withQuery(`#/${path}`, { ...Object.fromEntries(route.query), ...changes });
}

/** @param {string} q */
export const searchUrl = (q) => withQuery("#/", { q });

/** @param {string} target What is lost. Without it, each Node and zone is tried. */
export const impactUrl = (target) => withQuery("#/impact", { target });

/**
 * A parameter that holds a count.
 * @param {Route} route
 * @param {string} name
 * @param {number} usual
 */
export function countParameter(route, name, usual) {
  const text = route.query.get(name) ?? "";
  return /^[1-9]\d{0,6}$/.test(text) ? Number(text) : usual;
}
