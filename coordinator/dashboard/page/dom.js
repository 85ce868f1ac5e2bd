// Building and updating elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const HANDLERS = /** @type {const} */ (["onclick", "onsubmit"]);

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The content policy allows styles only through the object model.
  if (name === "style" && element instanceof HTMLElement) element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  return children
    .flat()
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(String(child))));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] False and undefined ones are left out.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value !== undefined) setAttribute(element, name, value === true ? "" : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Each node's identity: its `data-key`, or else its place among those of its kind.
 * @param {Node[]} nodes
 */
function byIdentity(nodes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return new Map(
    nodes.map((node) => {
      const kind = `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? "") : ""}`;
      const count = (counts.get(kind) ?? 0) + 1;
      counts.set(kind, count);
      return [`${count} ${kind}`, node];
    }),
  );
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function imitate(node, model) {
  if (!(node instanceof HTMLElement && model instanceof HTMLElement)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // What is unfolded is the reader's choice.
    if (name === "open" || node.getAttribute(name) === value) continue;
    if (value === null) node.removeAttribute(name);
    else setAttribute(node, name, value);
  }
  for (const name of HANDLERS) Object.assign(node, { [name]: model[name] });
  update(node, [...model.childNodes]);
}

/**
 * Makes the element's children like these, keeping those that it has, so that the focus, a
 * selection and typed text survive. One with a `data-key` never turns into another.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function update(parent, ...children) {
  const present = byIdentity([...parent.childNodes]);
  const wanted = byIdentity(nodesOf(children));
  for (const [identity, node] of present) if (!wanted.has(identity)) parent.removeChild(node);
  let next = parent.firstChild;
  for (const [identity, model] of wanted) {
    const node = present.get(identity) ?? model;
    if (node !== model) imitate(node, model);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Text with what is between backticks set as code.
 * @param {string} text
 * @param {(code: string) => Child} [set] Another way to set it.
 * @returns {Child[]}
 */
export function prose(text, set = (code) => h("code", {}, code)) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? set(part) : part));
}

/**
 * Calls `draw` before the next frame, once however often it is asked.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      draw();
    });
  };
}
