// Maps a range of values to a range of pixels.

const MAX_TICK_COUNT = 7;

/**
 * @param {number[]} extent the lowest and the highest value
 * @param {number[]} pixels where those go
 * @param {boolean} isLogarithmic
 */
export function createAxis(extent, [start, end], isLogarithmic) {
  const [low, high] = extent[1] > extent[0] ? extent : [extent[0] * 0.9, extent[0] * 1.1];
  const [scale, unscale] = isLogarithmic ? [Math.log, Math.exp] : [Number, Number];
  const slope = (end - start) / (scale(high) - scale(low));
  const roundNumbers = Array.from({ length: 13 }, (_, index) =>
    [1, 2, 5].map((it) => Number(`${it}e${index - 10}`)),
  ).flat();
  const step = roundNumbers.find((it) => (high - low) / it < MAX_TICK_COUNT) ?? high;
  const multiples = Array.from({ length: MAX_TICK_COUNT }, (_, index) => (Math.ceil(low / step) + index) * step);
  const ticks = isLogarithmic ? roundNumbers.filter((_, index) => high < 300 * low || index % 3 === 0) : multiples;
  return {
    ticks: ticks.map((tick) => Number(tick.toPrecision(8))).filter((tick) => tick >= low && tick <= high),
    toPixel: (/** @type {number} */ value) => start + slope * (scale(value) - scale(low)),
    toValue: (/** @type {number} */ pixel) => unscale(scale(low) + (pixel - start) / slope),
  };
}
