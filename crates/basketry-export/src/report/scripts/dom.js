// Builds elements. Users' text only ever becomes text nodes.

/** @param {string} id */
export const getElement = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} text */
export const createNote = (text) => createElement("p", { class: "note" }, text);

/** Resolves once the browser has painted what the page now holds. */
export const waitForPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

/**
 * @template {Element} T
 * @param {T} node
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function fillElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  node.append(...children);
  return node;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export const createElement = (tag, attributes, ...children) =>
  fillElement(document.createElement(tag), attributes, children);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export const createSvgElement = (tag, attributes, ...children) =>
  fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
