// Shows the state in every view.
import { describeSides } from "./cards.js";
import { downloadCsv } from "./csv.js";
import { describeRanking, getKind, isSegmented, segments, source, tables } from "./data.js";
import { createElement, getElement, waitForPaint } from "./dom.js";
import {
  createRangePredicate,
  describeFilters,
  filterRows,
  getShownTable,
  setUpControls,
  showControls,
} from "./filters.js";
import { showFindings } from "./findings.js";
import { formatCount, formatInteger } from "./format.js";
import { openItem, setUpItem, showItem } from "./item.js";
import { showNetwork } from "./network.js";
import { showScatter } from "./scatter.js";
import { setUpSearch } from "./search.js";
import { getState, listenToState, setState } from "./state.js";
import { fitTable, showTable, sortRows } from "./table.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** By view: the state that it shows. A view that is not drawn again keeps its focus and its place. */
const shownStates = new Map();

/**
 * Returns true if the view must be drawn again.
 * @param {string} view
 * @param {unknown[]} inputs
 */
function hasChanged(view, ...inputs) {
  const previous = shownStates.get(view);
  return previous !== shownStates.set(view, JSON.stringify(inputs)).get(view);
}

function showTheme() {
  const isDark = (getState("theme") || (prefersDark.matches ? "dark" : "light")) === "dark";
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  getElement("theme").textContent = isDark ? "Light theme" : "Dark theme";
  getElement("theme").onclick = () => setState({ theme: isDark ? "light" : "dark" });
}

/**
 * @param {Table} table
 * @param {Row[]} selected
 */
function showStatus(table, selected) {
  const [filters, total] = [describeFilters(), formatCount(table.rows.length, table.kind.slice(0, -1))];
  getElement("status").textContent = filters.length
    ? `${formatInteger(selected.length)} of ${total}: ${filters.join(", ")}`
    : total;
  getElement("download").disabled = getElement("table-panel").hidden = selected.length === 0;
  getElement("download").onclick = () => downloadCsv(table, selected);
  getElement("no-match").hidden = selected.length > 0;
  getElement("truncated").hidden = table.passed === table.rows.length;
  const choice = table.kind === "changes" ? "" : "each product’s best short ones, the leaders of each column, and ";
  getElement("truncated").textContent =
    `This page holds only ${formatInteger(table.rows.length)} of the ${formatInteger(table.passed)} ${table.kind}: ` +
    `${choice}those with the ${describeRanking(table)}. A report made with a higher --top holds more.`;
}

/** @param {Table} table */
function showExplorer(table) {
  const [isSupportInRange, isConfInRange] = [createRangePredicate("support"), createRangePredicate("conf")];
  const candidates = filterRows(sortRows(table));
  const selected = candidates.filter((row) => isSupportInRange(row) && isConfInRange(row));
  const selection = [table.kind, describeFilters(), getState("sort")];
  showControls(table);
  showStatus(table, selected);
  if (hasChanged("table", selection, getState("page"))) showTable(table, selected);

  // The scatter's scales are logarithmic, and a link in the network means "bought together".
  const plotted = candidates.filter((row) => row.values.COUNT > 0);
  getElement("charts").hidden = !selected.some((row) => row.values.COUNT > 0);
  if (getElement("charts").hidden) return;
  const width = getElement("network").clientWidth;
  if (hasChanged("network", selection, width)) showNetwork(selected.filter((row) => getKind(row) !== "substitute"));
  if (hasChanged("scatter", selection, width, getComputedStyle(document.body).color))
    showScatter(plotted, new Set(selected));
}

function showState() {
  showTheme();
  if (hasChanged("findings", getState("search"), getState("segment"))) showFindings();
  if (!getElement("explore").hidden) showExplorer(getShownTable());
  if (hasChanged("item", getState("item"))) showItem();
}

function showHeading() {
  const [table] = tables;
  const basketCount = segments.reduce((sum, segment) => sum + segment.baskets, 0);
  const sides =
    table.kind === "changes" && table.sources.length > 1 && `A: ${table.sources[0]} · B: ${table.sources[1]}`;
  const counts = [
    basketCount && formatCount(basketCount, "basket"),
    isSegmented && formatCount(segments.length, "segment"),
  ];
  document.title = `${source} · Basketry report`;
  if (table.kind === "changes") getElement("title").textContent = "What changed";
  getElement("about").textContent = [sides || source, ...counts].filter(Boolean).join(" · ");
  for (const { kind, settings } of tables) {
    const comparison = kind === "changes" && !sides ? [`A is ${describeSides(table)[0]}, B the row’s own`] : [];
    const text = [...comparison, ...settings].join(" · ") || "no settings were recorded";
    getElement("settings").append(createElement("p", {}, `The ${kind}: ${text}.`));
  }
  const rules = tables.find(({ kind, rows }) => kind === "rules" && !rows.length);
  if (rules) getElement("empty").hidden = getElement(rules.stored ? "empty-filtered" : "empty-mined").hidden = false;
  getElement("search-bar").hidden = !getShownTable();
}

async function startPage() {
  showHeading();
  setUpSearch(openItem);
  setUpItem();
  listenToState(showState);
  prefersDark.onchange = showState;
  getElement("search").value = getState("search");
  showState();
  if (!getShownTable()) return;

  await waitForPaint();
  getElement("explore").hidden = false;
  setUpControls();
  showState();
  const fitViews = () => {
    fitTable();
    showState();
  };
  addEventListener("resize", fitViews);
  matchMedia("print").onchange = fitViews;
}

startPage().then(() => document.querySelector("main")?.removeAttribute("aria-busy"));
