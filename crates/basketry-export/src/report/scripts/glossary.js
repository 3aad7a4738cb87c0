// The label, number format and definition of each measure.
import { formatDecimal, formatTwoDecimals, formatPercent, formatInteger } from "./format.js";

/** The names of the codes of the measure `KIND`. */
export const KINDS = ["complement", "substitute", "bundle"];

/** @type {Record<string, [label: string, format: Measure["format"], definition: string]>} */
const DESCRIPTIONS = {
  COUNT: ["Baskets", formatInteger, "The baskets that hold every item of the rule."],
  SUPPORT: ["Support", formatPercent, "Those baskets, as a share of all."],
  CONF: ["Confidence", formatPercent, "Of the baskets with the “if” items, the share that also have the “then” items."],
  EXP_CONF: ["Usual rate", formatPercent, "The share of all baskets that have the “then” items."],
  LIFT: ["Lift", formatDecimal, "Confidence over the usual rate. At 1 the items are unrelated."],
  LEVERAGE: ["Leverage", formatDecimal, "The share of baskets gained over chance. At 0 the items are unrelated."],
  CONVICTION: ["Conviction", formatDecimal, "How many times as often the rule would fail if the items were unrelated."],
  LTC: ["Long tail", formatDecimal, "High where popular items lead to rare ones."],
  JACCARD: ["Jaccard", formatDecimal, "Of the baskets with either side, the share with both."],
  COSINE: ["Cosine", formatDecimal, "The geometric mean of the confidences in both directions, from 0 to 1."],
  KULCZYNSKI: ["Kulczynski", formatDecimal, "The mean of the confidences in both directions, from 0 to 1."],
  IMBALANCE: ["Imbalance", formatDecimal, "How much more common one side is than the other, from 0 to 1."],
  PHI: ["Phi", formatDecimal, "The correlation of the two sides, from −1 to 1."],
  CHI2: ["Chi-squared", formatDecimal, "The evidence that the sides are related, either way."],
  ODDS_RATIO: ["Odds ratio", formatDecimal, "The odds of the “then” items with the “if” items, against without them."],
  ZHANG: ["Zhang", formatDecimal, "From −1, where the sides never meet, to 1. At 0 they are unrelated."],
  CERTAINTY: ["Certainty", formatDecimal, "How far confidence goes from the usual rate towards 100%, up to 1."],
  ADDED_VALUE: ["Added value", formatDecimal, "Confidence less the usual rate, as a fraction."],
  P_VALUE: ["P-value", formatDecimal, "The chance of this many baskets or more if the sides were unrelated."],
  LIFT_LOW: ["Cautious lift", formatDecimal, "The lower end of lift’s exact 95% interval."],
  CHECK_COUNT: [
    "Check baskets",
    formatInteger,
    "The baskets that hold the rule in the check data, on which it was tried.",
  ],
  CHECK_SUPPORT: ["Check support", formatPercent, "Support in the check data."],
  CHECK_CONF: ["Check confidence", formatPercent, "Confidence in the check data."],
  CHECK_LIFT: ["Check lift", formatDecimal, "Lift in the check data."],
  ADJ_LIFT: [
    "Adjusted lift",
    formatDecimal,
    "Baskets over those to expect from basket sizes, since large baskets hold everything. After a check, in its data.",
  ],
  KIND: [
    "Kind",
    (code) => KINDS[code],
    "Complements are bought together, substitutes seldom together, and bundles as a set that no part explains.",
  ],
  EXPECTED: ["Expected", formatDecimal, "The baskets to expect by chance, given basket sizes and each item’s sales."],
  ADJ_LIFT_LOW: [
    "Cautious adjusted lift",
    formatDecimal,
    "The lower end of the 95% interval of baskets over expected.",
  ],
  ADJ_P_VALUE: ["Adjusted p-value", formatDecimal, "The chance of such a finding, corrected for all that were tested."],
  SCORE: ["Score", formatDecimal, "The weight of evidence, with a customer’s repeat purchases discounted."],
  USERS: ["Customers", formatInteger, "The customers whose baskets hold every item."],
  REVENUE: ["Revenue", formatTwoDecimals, "The value of these items in the baskets that hold them all."],
  EXCESS_REVENUE: [
    "Excess revenue",
    formatTwoDecimals,
    "The part of that revenue beyond expectation. It is no forecast of what a promotion would earn.",
  ],
  VALUE: [
    "Revenue when checked",
    formatTwoDecimals,
    "In the check data, the value of the “then” items in the baskets that hold the rule.",
  ],
  COUNT_A: ["Baskets in A", formatInteger, "The baskets of A that hold both items."],
  COUNT_B: ["Baskets in B", formatInteger, "The same in B."],
  EXPECTED_A: ["Expected in A", formatDecimal, "The baskets of A to expect by chance."],
  EXPECTED_B: ["Expected in B", formatDecimal, "The same in B."],
  ADJ_LIFT_A: ["Times expected in A", formatDecimal, "The baskets of A over those expected."],
  ADJ_LIFT_B: ["Times expected in B", formatDecimal, "The same in B."],
  RATIO: ["Change", formatDecimal, "How many times as strong the association is in B as in A."],
  MISSED: [
    "Missed baskets",
    formatInteger,
    "In the check data, the baskets with the “if” items but not all the “then” items.",
  ],
};

/**
 * @param {string} name
 * @returns {Measure}
 */
export function createMeasure(name) {
  const defaultLabel = name[0] + name.slice(1).toLowerCase().replace("_", " ");
  const [label, format, definition] = DESCRIPTIONS[name] ?? [defaultLabel, formatDecimal];
  return { name, label, format, definition };
}
