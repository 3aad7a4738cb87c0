// The sortable table, a page at a time.
import { createItemLinks, getItemNames, getSegmentName, isSegmented } from "./data.js";
import { getElement, createElement } from "./dom.js";
import { formatInteger } from "./format.js";
import { getState, setState } from "./state.js";

const PAGE_SIZE = 25;
/** Of a finding's many measures, the CSV file alone has these. */
const MINOR_MEASURES = ["SUPPORT", "EXP_CONF", "LIFT", "ADJ_LIFT_LOW", "ADJ_P_VALUE"];

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} label
 * @property {string} [definition]
 * @property {"text" | "side" | "number"} kind
 * @property {(row: Row) => string | number | undefined} getKey
 * @property {(row: Row) => (Node | string)[]} createCell
 */

/**
 * @param {"lhs" | "rhs"} side
 * @param {string} label
 * @returns {Column}
 */
const createSideColumn = (side, label) => ({
  name: side,
  label,
  kind: "side",
  getKey: (row) => getItemNames(row[side]).join("\0").toLowerCase(),
  createCell: (row) => createItemLinks(row[side]),
});

/**
 * @param {Measure} measure
 * @returns {Column}
 */
const createMeasureColumn = ({ name, label, definition, format }) => ({
  name,
  label,
  definition,
  kind: "number",
  getKey: ({ values }) => values[name],
  createCell: ({ values }) => [name in values ? format(values[name]) : "–"],
});

/**
 * @param {Table} table
 * @returns {Column[]}
 */
function listColumns({ kind, measures, order }) {
  /** @type {Column} */
  const segment = {
    name: "segment",
    label: "Segment",
    kind: "text",
    getKey: getSegmentName,
    createCell: (row) => [getSegmentName(row)],
  };
  const [first, second] = kind === "changes" ? ["Product", "With"] : ["If a basket has", "Then also"];
  const shown = measures.filter(
    ({ name }) => kind === "rules" || name === order.name || !MINOR_MEASURES.includes(name),
  );
  return [
    ...(isSegmented ? [segment] : []),
    createSideColumn("lhs", first),
    createSideColumn("rhs", second),
    ...shown.map(createMeasureColumn),
  ];
}

/** @param {Table} table */
function getOrder({ order }) {
  const [name, direction] = getState("sort").split(":");
  return name ? { name, ascending: direction === "asc" } : order;
}

/**
 * Missing values go last, whichever the direction.
 * @param {Table} table
 */
export function sortRows(table) {
  const { name, ascending } = getOrder(table);
  const column = listColumns(table).find((it) => it.name === name);
  if (!column || !getState("sort")) return table.rows;
  const keys = table.rows.map(column.getKey);
  return table.rows.toSorted((first, second) => {
    const [a, b] = [keys[first.index], keys[second.index]];
    if (a === b) return 0;
    if (a === undefined || b === undefined) return a === undefined ? 1 : -1;
    return a < b === ascending ? -1 : 1;
  });
}

/**
 * The headings are replaced only with their table, so that the one that was pressed keeps the focus.
 * @param {Table} table
 * @param {Column[]} columns
 */
function showHeadings(table, columns) {
  const row = getElement("columns");
  if (row.dataset.kind !== table.kind) {
    row.dataset.kind = table.kind;
    row.replaceChildren(
      ...columns.map(({ kind, label }) =>
        createElement("th", { class: kind, scope: "col" }, createElement("button", {}, label)),
      ),
    );
    const terms = columns.flatMap(({ label, definition }) =>
      definition ? [createElement("dt", {}, label), createElement("dd", {}, definition)] : [],
    );
    getElement("glossary").replaceChildren(...terms);
    getElement("terms-segment").hidden = !isSegmented;
  }
  const order = getOrder(table);
  row.querySelectorAll("th").forEach((heading, index) => {
    const { name, kind } = columns[index];
    heading.ariaSort = name !== order.name ? null : order.ascending ? "ascending" : "descending";
    const ascending = name === order.name ? !order.ascending : kind !== "number";
    heading.onclick = () => setState({ sort: `${name}:${ascending ? "asc" : "desc"}`, page: "" }, true);
  });
}

/**
 * @param {Table} table
 * @param {Row[]} selected
 */
export function showTable(table, selected) {
  const [columns, lastPage] = [listColumns(table), Math.max(Math.ceil(selected.length / PAGE_SIZE), 1)];
  const page = Math.min(Math.max(parseInt(getState("page")) || 1, 1), lastPage);
  const [start, end] = [(page - 1) * PAGE_SIZE, Math.min(page * PAGE_SIZE, selected.length)];
  const createRow = (/** @type {Row} */ row) =>
    createElement(
      "tr",
      {},
      ...columns.map(({ label, kind, createCell }) =>
        createElement("td", { class: kind, "data-label": label }, ...createCell(row)),
      ),
    );
  showHeadings(table, columns);
  getElement("rows").replaceChildren(...selected.slice(start, end).map(createRow));
  getElement("page").textContent =
    `${formatInteger(start + 1)} to ${formatInteger(end)} of ${formatInteger(selected.length)}`;
  getElement("more").hidden = page === lastPage;
  for (const [id, target] of Object.entries({ previous: page - 1, next: page + 1, more: page + 1 })) {
    // A disabled button would lose the focus.
    const isEnabled = target >= 1 && target <= lastPage;
    getElement(id).ariaDisabled = `${!isEnabled}`;
    getElement(id).onclick = () => {
      if (isEnabled) setState({ page: `${target}` }, true);
      getElement("table-panel").scrollIntoView();
      getElement(id === "more" ? "next" : id).focus({ preventScroll: true });
    };
  }
  fitTable();
}

/** Stacks each row's cells if the columns do not fit side by side. */
export function fitTable() {
  const table = getElement("table");
  table.classList.remove("stacked");
  table.classList.toggle("stacked", table.offsetWidth > getElement("pager").offsetWidth + 1);
}
