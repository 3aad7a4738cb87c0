// The dialog that says what sells with one product. It ignores the filters, so each product starts fresh.
import { codes, createItemLinks, getSegmentName, isSegmented, names, tables } from "./data.js";
import { createElement, createNote, getElement } from "./dom.js";
import { listClearedFilters } from "./filters.js";
import { createCard, listGroups } from "./findings.js";
import { formatCount, formatLift, formatPercent } from "./format.js";
import { getState, setState } from "./state.js";

const MAX_LISTED_CARDS = 4;
const MAX_LISTED_RULES = 8;

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("item"));

/** @param {number} item */
export const openItem = (item) => setState({ item: names[item] }, true);

/** @param {Row} row */
function createRuleEntry(row) {
  const { COUNT, CONF, LIFT } = row.values;
  const facts = [
    formatCount(COUNT, "basket"),
    formatPercent(CONF),
    `${formatLift(LIFT)}× usual`,
    ...(isSegmented ? [getSegmentName(row)] : []),
  ];
  const sides = createElement("span", {}, ...createItemLinks(row.lhs), " → ", ...createItemLinks(row.rhs));
  return createElement("li", {}, sides, createElement("span", { class: "note" }, facts.join(" · ")));
}

/**
 * @param {Table} table
 * @param {number} item
 * @returns {[title: string, className: string, entries: HTMLElement[]][]}
 */
function listSections(table, item) {
  const rows = table.rows.filter((row) => row.items.includes(item));
  if (table.kind !== "rules") {
    return listGroups(table).map(({ title, includes }) => {
      const group = rows.filter(includes);
      const cards = group.slice(0, MAX_LISTED_CARDS).map((row) => createCard(row, table));
      return [cards.length < group.length ? `${title}: ${cards.length} of ${group.length}` : title, "cards", cards];
    });
  }
  // Short rules come first, as they say most about the item itself, then those with most baskets beyond the usual rate.
  const computeExcess = (/** @type {Row} */ { values }) => values.COUNT * (1 - 1 / values.LIFT);
  rows.sort((a, b) => a.items.length - b.items.length || computeExcess(b) - computeExcess(a));
  const listRules = (/** @type {"lhs" | "rhs"} */ side) =>
    rows
      .filter((row) => row[side].includes(item) && row.values.LIFT > 1)
      .slice(0, MAX_LISTED_RULES)
      .map(createRuleEntry);
  return [
    ["What it leads to most", "rules", listRules("lhs")],
    ["What leads to it most", "rules", listRules("rhs")],
  ];
}

/** Opens, replaces or closes the dialog as the state says. Closing returns the focus to where it was. */
export function showItem() {
  const item = names.indexOf(getState("item"));
  if (item < 0) return dialog.close();
  // A category's code is its path, and a shared label ends with its code.
  const code = codes[item] === null || names[item].includes(codes[item].split(" < ")[0]) ? [] : [codes[item]];
  getElement("item-name").replaceChildren(
    names[item],
    ...code.flatMap((text) => [" ", createElement("span", { class: "note" }, text)]),
  );
  const sections = tables.flatMap((table) => listSections(table, item)).filter(([, , entries]) => entries.length);
  const isUntested = tables.length > 1 && !tables[0].rows.some((row) => row.items.includes(item));
  getElement("item-lists").replaceChildren(
    ...(isUntested && sections.length
      ? [createNote("No finding has this product, so these rules may be chance.")]
      : []),
    ...(sections.length ? [] : [createNote("Nothing sells with it more often than usual.")]),
    ...sections.flatMap(([title, className, entries]) => [
      createElement("h3", {}, title),
      createElement("ol", { class: className }, ...entries),
    ]),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  getElement("item-close").focus();
}

export function setUpItem() {
  dialog.onclose = () => !dialog.open && getState("item") && setState({ item: "" });
  getElement("item-close").onclick = () => setState({ item: "" });
  dialog.onclick = ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) setState({ item: "" });
  };
  getElement("item-rows").onclick = () => {
    const item = names.indexOf(getState("item"));
    const table = tables.find(({ rows }) => rows.some((row) => row.items.includes(item)));
    setState({ ...listClearedFilters(), search: names[item], item: "", show: table?.kind ?? "" }, true);
    getElement("table-panel").scrollIntoView();
    getElement("next").focus();
  };
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("[data-item]");
    if (!link) return;
    event.preventDefault();
    openItem(Number(link.getAttribute("data-item")));
  });
}
