// The embedded tables, and the measures that derive from their counts.
import { getElement, createElement } from "./dom.js";
import { createMeasure, KINDS } from "./glossary.js";

/** @type {Embedded} */
const [heading, embeddedTables] = JSON.parse(getElement("data").textContent);
export const { source, names, codes, segments } = heading;
export const isSegmented = segments.some((segment) => segment.name !== null);

/**
 * @param {EmbeddedTable} table
 * @param {number} index
 * @returns {Row}
 */
function createRow(table, index) {
  const [lhs, rhs, segment] = [table.lhs[index], table.rhs[index], table.segment[index]];
  /** @type {Row["values"]} */
  const values = {};
  // JSON has no infinity, so it is a string.
  for (const [name, column] of table.columns) if (column[index] !== null) values[name] = Number(column[index]);
  if (table.kind !== "changes") {
    const [{ COUNT, LHS_COUNT, RHS_COUNT }, { baskets }] = [values, segments[segment]];
    values.SUPPORT = (100 * COUNT) / baskets;
    values.CONF = (100 * COUNT) / LHS_COUNT;
    values.EXP_CONF = (100 * RHS_COUNT) / baskets;
    values.LIFT = (COUNT * baskets) / (LHS_COUNT * RHS_COUNT);
  }
  return { index, lhs, rhs, items: [...lhs, ...rhs], segment, values };
}

/** @type {Table[]} */
export const tables = embeddedTables.map((table) => {
  const stored = table.columns.map(([name]) => name);
  const columns =
    table.kind === "changes" ? stored : ["COUNT", "SUPPORT", "CONF", "EXP_CONF", "LIFT", ...stored.slice(3)];
  const rows = table.lhs.map((_, index) => createRow(table, index));
  const isCheckedOnItself = rows.every(({ values }) => "COUNT" in values && values.CHECK_COUNT === values.COUNT);
  return { ...table, rows, measures: columns.map(createMeasure), isCheckedOnItself };
});

/** @param {Row} row */
export const getKind = (row) => KINDS[row.values.KIND];

/** @param {Table} table */
export function describeRanking({ order }) {
  const label = order.name === "COUNT" ? "basket count" : createMeasure(order.name).label.toLowerCase();
  return `${order.ascending ? "lowest" : "highest"} ${label}`;
}

/** @param {number[]} items */
export const getItemNames = (items) => items.map((item) => names[item]);

/** @param {Row} row */
export const getSegmentName = (row) => segments[row.segment].name ?? "";

/**
 * Returns a link for each item, with `separator` between them and `lastSeparator` before the last.
 * @param {number[]} items
 */
export function createItemLinks(items, separator = " ", lastSeparator = separator) {
  return items.flatMap((item, index) => [
    index === 0 ? "" : index === items.length - 1 ? lastSeparator : separator,
    createElement(
      "a",
      { href: `#/item=${encodeURIComponent(names[item])}`, class: "item", "data-item": `${item}` },
      names[item],
    ),
  ]);
}
