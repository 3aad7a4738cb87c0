// Describes one finding, rule or change in plain words.
import { createItemLinks, getKind, getSegmentName, isSegmented } from "./data.js";
import { createElement, createNote } from "./dom.js";
import { formatCount, formatExpected, formatInteger, formatLift, formatPercent } from "./format.js";

const createStrong = (/** @type {string} */ text) => createElement("strong", {}, text);

/**
 * @param {Row} row
 * @param {(Node | string)[]} sentence
 * @param {(string | false)[]} facts
 */
function createPairCard(row, sentence, facts) {
  const note = [isSegmented && getSegmentName(row), ...facts].filter(Boolean).join(" · ");
  const items = createElement("p", { class: "items" }, ...createItemLinks(row.items, " + "));
  return [items, createElement("p", { class: "sentence" }, ...sentence), ...(note ? [createNote(note)] : [])];
}

/**
 * @param {Row} row
 * @param {Table} table
 */
export function describeFinding(row, { isCheckedOnItself }) {
  const { COUNT, EXPECTED, USERS, REVENUE, EXCESS_REVENUE, CHECK_COUNT } = row.values;
  const isSubstitute = getKind(row) === "substitute";
  const observed = `Together in ${isSubstitute && COUNT ? "only " : ""}${formatCount(COUNT, "basket")}`;
  const expected = ` against ${formatExpected(EXPECTED)} expected`;
  const sentence = isSubstitute
    ? [createStrong(observed), `,${expected}.`]
    : [`${observed},${expected}: `, createStrong(`${formatLift(COUNT / EXPECTED)} times`), "."];
  return createPairCard(row, sentence, [
    USERS > 0 && formatCount(USERS, "customer"),
    !isSubstitute &&
      REVENUE > 0 &&
      `revenue ${formatInteger(REVENUE)}, of which ${formatInteger(EXCESS_REVENUE)} beyond expectation`,
    CHECK_COUNT >= 0 && !isCheckedOnItself && `${formatCount(CHECK_COUNT, "basket")} when checked`,
  ]);
}

/**
 * Returns what A and B of a comparison are.
 * @param {Table} table
 */
export const describeSides = ({ sources }) =>
  sources.length < 2 ? ["the other segments", "this segment"] : sources[0] === sources[1] ? ["A", "B"] : sources;

/**
 * @param {Row} row
 * @param {Table} table
 */
export function describeChange(row, table) {
  const [{ COUNT_A, COUNT_B, EXPECTED_A, EXPECTED_B, ADJ_LIFT_A, ADJ_LIFT_B }, [first, second]] = [
    row.values,
    describeSides(table),
  ];
  const sentence = [
    "Together ",
    createStrong(`${formatLift(ADJ_LIFT_B)} times`),
    ` as often as expected in ${second}, against ${formatLift(ADJ_LIFT_A)} in ${first}.`,
  ];
  const counts = `${formatCount(COUNT_B, "basket")} (${formatExpected(EXPECTED_B)} expected), against ${formatInteger(COUNT_A)} (${formatExpected(EXPECTED_A)})`;
  return createPairCard(row, sentence, [counts]);
}

/**
 * A high confidence means nothing without a lift above 1, so the lift has the last word.
 * @param {number} lift
 */
function describeLift(lift) {
  if (lift >= 1.1) return [createStrong(`${formatLift(lift)} times`), " the usual rate."];
  return [
    createStrong(lift > 0.9 ? "about the usual rate" : "less than the usual rate"),
    ` (${formatLift(lift)} times).`,
  ];
}

/**
 * @param {string} label
 * @param {number | undefined} percent
 */
function createRateBar(label, percent, kind = "") {
  if (percent === undefined) return [];
  const bar = createElement("span", { class: `rate ${kind}`, style: `--percent: ${percent}%` });
  return [createElement("span", {}, label), bar, createElement("span", {}, formatPercent(percent))];
}

/**
 * @param {Row} row
 * @param {Table} table
 */
export function describeRule(row, { order, measures, isCheckedOnItself }) {
  const { COUNT, LHS_COUNT, CONF, CHECK_CONF, EXP_CONF, LIFT } = row.values;
  const sentence = createElement(
    "p",
    { class: "sentence" },
    `${isSegmented ? `In ${getSegmentName(row)}, of` : "Of"} ${formatCount(LHS_COUNT, "basket")} with `,
    ...createItemLinks(row.lhs, ", ", " and "),
    `, ${COUNT === LHS_COUNT && COUNT > 1 ? "all" : formatInteger(COUNT)} also had `,
    ...createItemLinks(row.rhs, ", ", " and "),
    ": ",
    ...describeLift(LIFT),
  );
  const noted = measures.slice(5).filter(({ name }) => [order.name, "ADJ_LIFT"].includes(name) && name in row.values);
  const bars = [
    ...createRateBar("These baskets", CONF),
    ...createRateBar("When checked", isCheckedOnItself ? undefined : CHECK_CONF),
    ...createRateBar(isSegmented ? "Whole segment" : "All baskets", EXP_CONF, "expected"),
  ];
  const notes = noted.map(({ name, label, format }) => createNote(`${label}: ${format(row.values[name])}`));
  return [sentence, ...notes, createElement("div", { class: "rates" }, ...bars)];
}
