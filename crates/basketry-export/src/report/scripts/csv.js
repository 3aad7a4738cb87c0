// The selection as a CSV file, with the column names of its Parquet file.
import { getItemNames, getKind, isSegmented, getSegmentName } from "./data.js";
import { createElement } from "./dom.js";

/**
 * A leading apostrophe keeps a spreadsheet from running the text as a formula.
 * @param {string} text
 */
const quoteCell = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

/**
 * @param {Table} table
 * @param {Row[]} selected
 */
export function downloadCsv({ kind, measures }, selected) {
  const listCells = (/** @type {Row} */ row) => {
    const sides = [getItemNames(row.lhs), getItemNames(row.rhs)];
    const texts = sides.map((side) => side.join(" & "));
    return [
      ...[...(isSegmented ? [getSegmentName(row)] : []), ...(kind === "changes" ? texts : [texts.join(" ==> ")])].map(
        quoteCell,
      ),
      ...measures.map(({ name }) => (name === "KIND" ? getKind(row) : row.values[name])),
      ...sides.map((side) => quoteCell(JSON.stringify(side))),
    ];
  };
  const subjects = [...(isSegmented ? ["SEGMENT"] : []), ...(kind === "changes" ? ["ITEM1", "ITEM2"] : ["RULE"])];
  const header = [...subjects, ...measures.map(({ name }) => name), "LHS", "RHS"];
  const lines = [header.map(quoteCell), ...selected.map(listCells)].map((cells) => `${cells.join(",")}\r\n`);
  // Excel reads UTF-8 only after a byte-order mark.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  createElement("a", { href, download: `${kind}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
