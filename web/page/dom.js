// Describes elements, and brings the document in line with a description.
//
// A string only ever becomes a text node or an attribute's value, so nothing from a cluster can turn into markup.
// Elements are kept from one description to the next, and with them focus, selections and half-typed input.

/**
 * Attributes, `on...` handlers, `style` as CSS properties, and a `key` that tells an element from its siblings.
 * @typedef {Record<string, unknown> & { key?: string, style?: Record<string, string | number> }} Props
 * @typedef {{ tag: string, props: Props, children: (Shape | string)[] }} Shape
 * @typedef {Shape | string | number | false | null | undefined} Leaf
 * @typedef {Leaf | Many} Content
 * @typedef {Content[]} Many
 */

/** These would turn the text after them around, so they are shown as escapes. */
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** @type {WeakMap<Node, Shape>} */
const shapes = new WeakMap();

/**
 * Describes an element.
 * @param {string} selector A tag and its classes, as in `a.name`.
 * @param {Props} [props]
 * @param {Many} content
 * @returns {Shape}
 */
export function h(selector, props = {}, ...content) {
  const [tag = "div", ...classes] = selector.split(".");
  return { tag, props: classes.length ? { ...props, class: classes.join(" ") } : props, children: flatten(content) };
}

/**
 * @param {Content} content
 * @returns {(Shape | string)[]}
 */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  if (typeof content === "number") return [String(content)];
  if (typeof content === "string") content = content.replace(REORDERING, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
  return content ? [content] : [];
}

/**
 * Makes `content` the children of `parent`.
 * @param {Element} parent
 * @param {Content} content
 */
export function render(parent, content) {
  const focused = document.activeElement;
  patchChildren(parent, flatten(content));
  // Moving an element, as when a row changes its rank, takes the focus from it.
  if (focused !== document.activeElement && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/** @param {Shape | string | undefined} shape */
const identity = (shape) => (typeof shape === "object" ? `${shape.tag} ${shape.props.key ?? shape.props.class}` : "");

/**
 * @param {Element} parent
 * @param {(Shape | string)[]} children
 */
function patchChildren(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const id = identity(shapes.get(node));
    const alike = spare.get(id);
    if (alike) alike.push(node);
    else spare.set(id, [node]);
  }
  const nodes = children.map((child) => patch(spare.get(identity(child))?.pop() ?? create(parent, child), child));
  for (const unused of spare.values()) {
    for (const node of unused) node.remove();
  }
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Element} parent
 * @param {Shape | string} shape
 */
function create(parent, shape) {
  if (typeof shape === "string") return document.createTextNode(shape);
  const namespace = shape.tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  return document.createElementNS(namespace, shape.tag);
}

/**
 * @param {ChildNode} node
 * @param {Shape | string} shape
 */
function patch(node, shape) {
  if (typeof shape === "string") {
    if (node.nodeValue !== shape) node.nodeValue = shape;
    return node;
  }
  const element = /** @type {HTMLElement} */ (node);
  const before = shapes.get(node)?.props ?? {};
  for (const name in { ...before, ...shape.props }) {
    const value = shape.props[name];
    if (name === "key" || value === before[name]) continue;
    if (name === "style") {
      // The Content-Security-Policy forbids the `style` attribute, and allows this.
      for (const [key, to] of Object.entries(shape.props.style ?? {})) element.style.setProperty(key, `${to}`);
    } else if (name.startsWith("on")) Reflect.set(element, name, value);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  shapes.set(node, shape);
  patchChildren(element, shape.children);
  return node;
}

/**
 * A handler for a form with one field.
 * @param {(value: string) => void} take
 * @returns {(event: SubmitEvent) => void}
 */
export function onValue(take) {
  return (event) => {
    event.preventDefault();
    take(/** @type {HTMLFormElement} */ (event.currentTarget).querySelector("input")?.value ?? "");
  };
}
