// The summary with which the page opens: groups of cards on different items.
import { describeChange, describeFinding, describeRule, describeSides } from "./cards.js";
import { describeRanking, getKind, isSegmented, tables } from "./data.js";
import { createElement, createNote, getElement } from "./dom.js";
import { filterBySubject } from "./filters.js";
import { formatCount } from "./format.js";
import { getState } from "./state.js";

/** @typedef {{ title: string, note: string, maxCount: number, includes: (row: Row) => boolean }} Group */

/**
 * @param {Table} table
 * @returns {Group[]}
 */
export function listGroups(table) {
  const isOfKind = (/** @type {string} */ kind) => (/** @type {Row} */ row) => getKind(row) === kind;
  if (table.kind === "findings") {
    return [
      {
        title: "Bought together",
        note: "Complements: more often than chance and basket size explain.",
        maxCount: 6,
        includes: isOfKind("complement"),
      },
      {
        title: "Bought as a set",
        note: "Bundles: more often than any of their parts explains.",
        maxCount: 3,
        includes: isOfKind("bundle"),
      },
      {
        title: "Seldom bought together",
        note: "Substitutes: one may be bought instead of the other.",
        maxCount: 3,
        includes: isOfKind("substitute"),
      },
    ];
  }
  if (table.kind === "changes") {
    const [first, second] = describeSides(table);
    return [
      {
        title: "Grew",
        note: `Pairs that are more strongly tied in ${second} than in ${first}.`,
        maxCount: 6,
        includes: (row) => row.values.RATIO > 1,
      },
      {
        title: "Faded",
        note: `Pairs that are less strongly tied in ${second}.`,
        maxCount: 6,
        includes: (row) => row.values.RATIO <= 1,
      },
    ];
  }
  const check = table.isCheckedOnItself ? " They were checked only on the baskets that they came from." : "";
  const note = `Not tested against chance: rare items and large baskets also raise lift.${check}`;
  return [{ title: `Rules with the ${describeRanking(table)}`, note, maxCount: 9, includes: () => true }];
}

/**
 * @param {Row} row
 * @param {Table} table
 */
export function createCard(row, table) {
  const describe = { findings: describeFinding, changes: describeChange, rules: describeRule }[table.kind];
  return createElement("li", { class: "panel" }, ...describe(row, table));
}

/**
 * Leaves out variations on the same items. Each segment in turn offers its next row, so that none takes every card.
 * @param {Row[]} rows
 * @param {number} maxCount
 */
function selectDistinct(rows, maxCount) {
  const [counts, coveredItems, selected] = [new Map(), new Set(), /** @type {Row[]} */ ([])];
  const ranked = rows.map((row) => ({
    row,
    rank: counts.set(row.segment, (counts.get(row.segment) ?? 0) + 1).get(row.segment),
  }));
  if (isSegmented) ranked.sort((a, b) => a.rank - b.rank);
  // Every row of a search has the product, so a row needs only one new item.
  const maxCoveredFraction = getState("search").trim() ? 1 : 0.5;
  for (const { row, rank } of ranked) {
    if (selected.length === maxCount) break;
    const isCovered =
      row.items.filter((item) => coveredItems.has(item)).length >= maxCoveredFraction * row.items.length;
    // Where every segment can have a card, each gets its best.
    if (isCovered && (rank > 1 || counts.size > maxCount)) continue;
    for (const item of row.items) coveredItems.add(item);
    selected.push(row);
  }
  return selected.sort((a, b) => a.index - b.index);
}

/** @param {Table} table */
function describeAbsence({ kind, rows, stored }) {
  const subject = [getState("search").trim() && `“${getState("search").trim()}”`, getState("segment")]
    .filter(Boolean)
    .join(" in ");
  if (rows.length) return `None of the ${kind} is about ${subject}.`;
  if (stored) return `None of the ${formatCount(stored, kind.slice(0, -1))} passes the report’s filters.`;
  if (kind === "changes") return "No association changed by more than chance explains.";
  return "No association beyond chance was found. With few baskets for each product, try categories.";
}

export function showFindings() {
  const [table] = tables;
  const rows = filterBySubject(table.rows);
  const sections = listGroups(table).flatMap(({ title, note, maxCount, includes }) => {
    const cards = selectDistinct(rows.filter(includes), maxCount).map((row) => createCard(row, table));
    const heading = createElement("h2", {}, getState("segment") ? `${title} in ${getState("segment")}` : title);
    return cards.length
      ? [createElement("section", {}, heading, createNote(note), createElement("ol", { class: "cards" }, ...cards))]
      : [];
  });
  const isExplained = sections.length || (table.kind === "rules" && !table.rows.length);
  const hint = tables.length > 1 && tables[1].rows.length ? " The rules below are not tested against chance." : "";
  getElement("summary").replaceChildren(
    ...(isExplained ? sections : [createElement("p", { class: "notice" }, describeAbsence(table) + hint)]),
  );
}
