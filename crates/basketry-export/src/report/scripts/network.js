// The item graph: an edge links an antecedent item to a consequent item of a leading row. Each node is a link.
import { createItemLinks, names } from "./data.js";
import { createElement, createSvgElement, getElement } from "./dom.js";
import { createGridCells, placeNodes } from "./placement.js";

// Empty cells separate the clusters, and a degree limit keeps each cluster legible.
const MAX_FILL_FRACTION = 0.75;
const MAX_DEGREE = 3;
const LINK_WIDTH = { min: 1.25, max: 4 };

/** @typedef {{ from: number, to: number, lift: number }} Link */

/**
 * Links the antecedent and consequent items of the rules in rank order, up to `maxNodeCount` items.
 * @param {Row[]} selected
 * @param {number} maxNodeCount
 */
function selectLinks(selected, maxNodeCount) {
  /** @type {Map<number, Set<number>>} */
  const adjacency = new Map();
  /** @type {Link[]} */
  const links = [];
  for (const { lhs, rhs, values } of selected) {
    for (const from of lhs) {
      for (const to of rhs) {
        const [fromNeighbors, toNeighbors] = [adjacency.get(from), adjacency.get(to)];
        if (fromNeighbors?.has(to) || adjacency.size + Number(!fromNeighbors) + Number(!toNeighbors) > maxNodeCount)
          continue;
        const [minDegree, maxDegree] = [fromNeighbors?.size ?? 0, toNeighbors?.size ?? 0].sort((a, b) => a - b);
        if (minDegree > 0 && maxDegree >= MAX_DEGREE) continue;
        adjacency.set(from, (fromNeighbors ?? new Set()).add(to)).set(to, (toNeighbors ?? new Set()).add(from));
        links.push({ from, to, lift: values.LIFT });
      }
    }
  }
  return { adjacency, links };
}

/** @param {Row[]} selected */
export function showNetwork(selected) {
  const { clientWidth: width, clientHeight: height } = getElement("network");
  const cells = createGridCells(width, height);
  const { adjacency, links } = selectLinks(selected, Math.floor(cells.length * MAX_FILL_FRACTION));
  const items = [...adjacency.keys()];
  const positions = placeNodes(
    [...adjacency.values()].map((set) => items.map((item) => set.has(item))),
    cells,
  );

  const logLifts = links.map(({ lift }) => Math.log(lift));
  const [low, spread] = [Math.min(...logLifts), Math.max(...logLifts) - Math.min(...logLifts)];
  const svg = createSvgElement("svg", {
    viewBox: `0 0 ${width} ${height}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  links.forEach(({ from, to }, index) => {
    const [a, b] = [from, to].map((item) => positions[items.indexOf(item)]).sort((first, second) => first.x - second.x);
    // A link curves up, away from the labels, so that it does not seem to end at an item that it only passes.
    const control = `${(a.x + b.x) / 2 + (b.y - a.y) / 5} ${(a.y + b.y) / 2 - (b.x - a.x) / 5}`;
    const lineWidth =
      LINK_WIDTH.min + (LINK_WIDTH.max - LINK_WIDTH.min) * (spread ? (logLifts[index] - low) / spread : 0.5);
    svg.append(
      createSvgElement("path", { d: `M${a.x} ${a.y}Q${control} ${b.x} ${b.y}`, "stroke-width": `${lineWidth}` }),
    );
  });
  const nodes = items.map((item, index) => {
    const link = /** @type {HTMLElement} */ (createItemLinks([item])[1]);
    Object.assign(link, { className: "node", title: names[item] });
    Object.assign(link.style, {
      left: `${(100 * positions[index].x) / width}%`,
      top: `${(100 * positions[index].y) / height}%`,
    });
    link.replaceChildren(createElement("span", {}, createElement("span", {}, names[item])));
    return link;
  });
  getElement("network").replaceChildren(
    svg,
    ...(nodes.length ? nodes : ["These rows have no items that are bought together."]),
  );
}
