// Number formatting.

const createFormatter = (/** @type {Intl.NumberFormatOptions} */ options) =>
  new Intl.NumberFormat("en", options).format;

export const formatInteger = createFormatter({ maximumFractionDigits: 0 });
export const formatTwoDecimals = createFormatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const formatTwoDigits = createFormatter({ minimumSignificantDigits: 2, maximumSignificantDigits: 2 });
const formatOneDecimal = createFormatter({ minimumFractionDigits: 1, maximumFractionDigits: 1 });

/** @param {number} value */
export function formatDecimal(value) {
  const magnitude = Math.abs(value);
  if (magnitude > 0 && magnitude < 1e-4) return value.toExponential(1);
  if (magnitude > 0 && magnitude < 0.1) return formatTwoDigits(value);
  return magnitude >= 1000 ? formatInteger(value) : formatTwoDecimals(value);
}

/** @param {number} value */
export const formatPercent = (value) => `${value > 0 && value < 1 ? formatTwoDigits(value) : formatOneDecimal(value)}%`;

/**
 * Uses fewer decimals as the lift grows.
 * @param {number} value
 */
export function formatLift(value) {
  return (value >= 20 ? formatInteger : value >= 1.5 ? formatOneDecimal : formatTwoDecimals)(value);
}

/** @param {number} count */
export const formatExpected = (count) => (count >= 10 ? formatInteger(count) : formatTwoDigits(count));

/**
 * @param {number} count
 * @param {string} noun
 */
export const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
