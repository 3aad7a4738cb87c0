// The filter controls, and the predicates that they define.
import { getKind, getSegmentName, isSegmented, segments, tables } from "./data.js";
import { getElement } from "./dom.js";
import { formatDecimal, formatPercent } from "./format.js";
import { KINDS } from "./glossary.js";
import { createSearchPredicate } from "./search.js";
import { getState, setState } from "./state.js";

/** @type {RangeKey[]} */
const RANGE_KEYS = ["support", "conf", "lift"];
/** Each is a control's ID and a key of the state. */
const FILTER_KEYS = ["search", "segment", ...RANGE_KEYS.flatMap((key) => [`${key}-min`, `${key}-max`])];

const filledTables = tables.filter((table) => table.rows.length);

/** Returns the table that the explorer shows, if any has rows: the chosen one, or the first that the search finds. */
export function getShownTable() {
  const kind = KINDS.includes(getState("show")) ? "findings" : getState("show");
  const chosen = filledTables.find((table) => table.kind === kind);
  return chosen ?? filledTables.find(({ rows }) => rows.some(createSearchPredicate())) ?? filledTables[0];
}

/**
 * Rounds `value` as the table does.
 * @param {RangeKey} key
 * @param {number} value
 */
const roundAsDisplayed = (key, value) =>
  parseFloat((key === "lift" ? formatDecimal : formatPercent)(value).replaceAll(",", ""));

/**
 * @param {Row[]} rows
 * @param {RangeKey} key
 */
export function getExtent(rows, key) {
  const name = key.toUpperCase();
  let [low, high] = [Infinity, -Infinity];
  for (const { values } of rows) {
    low = Math.min(low, values[name]);
    high = Math.max(high, values[name]);
  }
  return [low, high];
}

/**
 * Returns the state for a range of percentages, in three significant digits that are rounded outwards.
 * @param {RangeKey} key
 * @param {number[]} bounds
 */
export function formatRange(key, bounds) {
  const formatBound = (/** @type {number} */ bound, /** @type {(value: number) => number} */ round) => {
    const value = Math.min(Math.max(bound, 0), 100);
    const unit = 10 ** (Math.floor(Math.log10(value || 1)) - 2);
    return `${Number((round(value / unit) * unit).toPrecision(3))}`;
  };
  return {
    [`${key}-min`]: formatBound(Math.min(...bounds), Math.floor),
    [`${key}-max`]: formatBound(Math.max(...bounds), Math.ceil),
  };
}

export const listClearedFilters = () => Object.fromEntries([...FILTER_KEYS, "page"].map((key) => [key, ""]));

export function setUpControls() {
  for (const { kind, rows } of filledTables) {
    const kinds = kind === "findings" ? KINDS.filter((name) => rows.some((row) => getKind(row) === name)) : [];
    getElement("show").append(
      new Option(`All ${kind}`, kind),
      ...kinds.map((name) => new Option(`Only ${name}s`, name)),
    );
  }
  getElement("show-control").hidden = getElement("show").childElementCount < 2;
  getElement("segment-control").hidden = !isSegmented;
  getElement("segment").append(
    ...segments
      .map(({ name }) => name ?? "")
      .sort()
      .map((name) => new Option(name)),
  );
  for (const fieldset of document.querySelectorAll("fieldset")) fieldset.hidden = getShownTable().kind === "changes";
  getElement("controls").hidden = getShownTable().kind === "changes" && !isSegmented;
  getElement("controls").onsubmit = (event) => event.preventDefault();
  getElement("controls").oninput = ({ target }) => {
    const { id, value } = /** @type {HTMLInputElement} */ (target);
    setState({ [id]: value, page: "", ...(id === "show" && { sort: "" }) });
  };
  getElement("reset").onclick = () => setState(listClearedFilters(), true);
}

/** @param {Table} table */
export function showControls(table) {
  for (const key of FILTER_KEYS) if (getElement(key).value !== getState(key)) getElement(key).value = getState(key);
  getElement("show").value = getState("show") || table.kind;
  for (const key of table.kind === "changes" ? [] : RANGE_KEYS) {
    const bounds = getExtent(table.rows, key).map((value) => `${roundAsDisplayed(key, value)}`);
    [getElement(`${key}-min`).placeholder, getElement(`${key}-max`).placeholder] = bounds;
  }
}

/** Describes the active filters, for the printed page, which has no controls. */
export function describeFilters() {
  const ranges = RANGE_KEYS.map((key) => {
    const [low, high, name] = [getState(`${key}-min`), getState(`${key}-max`), key === "conf" ? "confidence" : key];
    return (low || high) && `${name}${low && ` from ${low}`}${high && ` up to ${high}`}${key === "lift" ? "" : "%"}`;
  });
  const [search, kind] = [getState("search").trim(), KINDS.find((name) => name === getState("show"))];
  return [kind && `${kind}s`, search && `“${search}”`, getState("segment"), ...ranges].filter(Boolean);
}

/**
 * A rule shown as 68.3% passes a bound of 68.3, whichever way it was rounded.
 * @param {RangeKey} key
 * @returns {(row: Row) => boolean}
 */
export function createRangePredicate(key) {
  const [low, high, name] = [parseFloat(getState(`${key}-min`)), parseFloat(getState(`${key}-max`)), key.toUpperCase()];
  // An empty input is NaN, which compares false.
  const isInRange = (/** @type {number} */ value, tolerance = 1) =>
    !(value * tolerance < low || value / tolerance > high);
  // Rounding is slow, and changes a value by less than 10%.
  return ({ values }) =>
    isInRange(values[name]) || (isInRange(values[name], 1.1) && isInRange(roundAsDisplayed(key, values[name])));
}

/**
 * Returns the rows that match the search and the segment.
 * @param {Row[]} rows
 */
export function filterBySubject(rows) {
  const [isFound, segment] = [createSearchPredicate(), getState("segment")];
  return rows.filter((row) => isFound(row) && (!segment || getSegmentName(row) === segment));
}

/**
 * Returns the rows that pass every control except support and confidence.
 * @param {Row[]} rows
 */
export function filterRows(rows) {
  const [kind, isLiftInRange] = [KINDS.find((name) => name === getState("show")), createRangePredicate("lift")];
  return filterBySubject(rows).filter((row) => isLiftInRange(row) && (!kind || getKind(row) === kind));
}
