// Places a small graph's nodes on a grid, one to a cell, so that labels never overlap.

/** @typedef {{ x: number, y: number }} Point */

const CELL = { width: 108, height: 62 };
const ITERATION_COUNT = 12_000;

/**
 * The centres of the cells that fit, in staggered rows.
 * @param {number} width
 * @param {number} height
 * @returns {Point[]}
 */
export function createGridCells(width, height) {
  const [columnCount, rowCount] = [Math.max(2, Math.floor(width / CELL.width)), Math.floor(height / CELL.height)];
  return Array.from({ length: rowCount }, (_, row) =>
    Array.from({ length: columnCount - (row % 2) }, (_, column) => ({
      x: ((column + 0.5 + (row % 2) / 2) * width) / columnCount,
      y: ((row + 0.2) * height) / rowCount,
    })),
  ).flat();
}

/**
 * Simulated annealing: linked nodes attract, others repel, and all are pulled to the center.
 * The seed is fixed, so the same graph always looks the same.
 * @param {boolean[][]} isAdjacent
 * @param {Point[]} cells
 * @returns {Point[]} each node's cell
 */
export function placeNodes(isAdjacent, cells) {
  const positions = [...cells];
  const computeMean = (/** @type {"x" | "y"} */ axis) =>
    cells.reduce((sum, cell) => sum + cell[axis], 0) / cells.length;
  const center = { x: computeMean("x"), y: computeMean("y") };
  const computeSquaredDistance = (/** @type {Point} */ a, /** @type {Point} */ b) =>
    ((a.x - b.x) ** 2 + (a.y - b.y) ** 2) / 1e4;

  /** @param {number} node past the last node, an empty cell */
  function computeCost(node) {
    if (node >= isAdjacent.length) return 0;
    let sum = 0.05 * computeSquaredDistance(positions[node], center);
    for (let other = 0; other < isAdjacent.length; other++) {
      if (other === node) continue;
      const distance = computeSquaredDistance(positions[node], positions[other]);
      sum += isAdjacent[node][other] ? distance : 0.3 / distance;
    }
    return sum;
  }

  let seed = 1;
  const nextRandom = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (let step = 0; step < ITERATION_COUNT && isAdjacent.length; step++) {
    const [a, b] = [Math.floor(nextRandom() * isAdjacent.length), Math.floor(nextRandom() * positions.length)];
    const swap = () => ([positions[a], positions[b]] = [positions[b], positions[a]]);
    const previousCost = computeCost(a) + computeCost(b);
    swap();
    const temperature = 3 * (1 - step / ITERATION_COUNT) ** 2;
    if (nextRandom() > Math.exp((previousCost - computeCost(a) - computeCost(b)) / temperature)) swap();
  }
  return positions.slice(0, isAdjacent.length);
}
