// Finds products by name or code, and suggests them while the reader types.
import { codes, names, tables } from "./data.js";
import { createElement, getElement } from "./dom.js";
import { getState, setState } from "./state.js";

const MAX_SUGGESTION_COUNT = 8;

const foldText = (/** @type {string} */ text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase();

/** @type {{ name: string, code: string | null }[] | undefined} */
let foldedItems;

/**
 * Returns, for each item, whether every word is in its name or is its code.
 * @param {string} text
 */
function matchItems(text) {
  foldedItems ??= names.map((name, item) => ({ name: foldText(name), code: codes[item] && foldText(codes[item]) }));
  const words = foldText(text)
    .split(/[\s,]+/)
    .filter(Boolean);
  return foldedItems.map(({ name, code }) => words.every((word) => name.includes(word) || code === word));
}

/**
 * Commas separate products, each of which a row must have. A whole name means that product alone.
 * @returns {(row: Row) => boolean}
 */
export function createSearchPredicate() {
  const exactItem = names.indexOf(getState("search"));
  if (exactItem >= 0) return ({ items }) => items.includes(exactItem);
  const masks = getState("search")
    .split(",")
    .filter((term) => term.trim())
    .map(matchItems);
  return ({ items }) => masks.every((mask) => items.some((item) => mask[item]));
}

/**
 * Returns the matching items, the best sellers first.
 * @param {string} text
 */
function listSuggestions(text) {
  const [mask, counts] = [matchItems(text), new Map()];
  for (const { items, values } of tables.flatMap((table) => table.rows)) {
    for (const item of items) if (mask[item]) counts.set(item, Math.max(counts.get(item) ?? 0, values.COUNT ?? 0));
  }
  const isExact = (/** @type {number} */ item) => Number(foldText(names[item]) === foldText(text.trim()));
  return [...counts.keys()].sort((a, b) => isExact(b) - isExact(a) || counts.get(b) - counts.get(a));
}

/** @param {(item: number) => void} onItem */
export function setUpSearch(onItem) {
  const [input, list] = [getElement("search"), getElement("suggestions")];
  let [items, activeIndex] = [/** @type {number[]} */ ([]), -1];
  const showSuggestions = (/** @type {number[]} */ newItems, index = -1) => {
    [items, activeIndex] = [newItems, index];
    const createOption = (/** @type {number} */ item, /** @type {number} */ rank) => {
      const attributes = { id: `suggestion-${rank}`, role: "option", "aria-selected": `${rank === index}` };
      return Object.assign(createElement("li", attributes, names[item]), { onclick: () => chooseItem(item) });
    };
    list.replaceChildren(...items.map(createOption));
    list.hidden = items.length === 0;
    input.setAttribute("aria-expanded", `${!list.hidden}`);
    input.setAttribute("aria-activedescendant", index < 0 ? "" : `suggestion-${index}`);
  };
  const chooseItem = (/** @type {number} */ item) => {
    showSuggestions([]);
    setState({ search: "", page: "" });
    onItem(item);
  };
  input.oninput = () => {
    showSuggestions(input.value.trim() ? listSuggestions(input.value).slice(0, MAX_SUGGESTION_COUNT) : []);
    setState({ search: input.value, page: "" });
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: activeIndex < 0 ? 0 : -1 }[event.key];
    if (!items.length || (step === undefined && !["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (step !== undefined) showSuggestions(items, (activeIndex + step + items.length) % items.length);
    else if (event.key === "Enter" && (activeIndex >= 0 || items.length === 1))
      chooseItem(items[Math.max(activeIndex, 0)]);
    else showSuggestions([]);
  };
  // The input keeps the focus while a suggestion is pressed.
  list.onmousedown = (event) => event.preventDefault();
  input.onblur = () => showSuggestions([]);
}
