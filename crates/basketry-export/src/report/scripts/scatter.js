// Support against confidence, coloured by lift. Selecting in it sets those two ranges.
import { createAxis } from "./axis.js";
import { getItemNames } from "./data.js";
import { createElement, createSvgElement, getElement } from "./dom.js";
import { formatRange, getExtent } from "./filters.js";
import { formatCount, formatPercent, formatLift } from "./format.js";
import { setState } from "./state.js";

const MARGIN = { left: 60, right: 14, top: 44, bottom: 52 };
/** In pixels. One dot stands for all the rules in a square of this size. */
const DOT_SIZE = 9;

/** @typedef {ReturnType<typeof createAxis>} Axis */

/**
 * Returns the rules of each square, the highest lift first. The square with the highest is last, so it is drawn on top.
 * @param {Row[]} rules
 * @param {Axis[]} axes
 */
function binRules(rules, [x, y]) {
  const getSquare = (/** @type {Row} */ { values }) =>
    Math.round(x.toPixel(values.SUPPORT) / DOT_SIZE) * 1000 + Math.round(y.toPixel(values.CONF) / DOT_SIZE);
  return [
    ...Map.groupBy(
      rules.toSorted((a, b) => b.values.LIFT - a.values.LIFT),
      getSquare,
    ).values(),
  ].reverse();
}

/** @param {Row[]} rules */
function describeDot([{ lhs, rhs, values }, ...others]) {
  const sides = [lhs, rhs].map((items) => getItemNames(items).join(" + ")).join(" → ");
  const facts = [formatCount(values.COUNT, "basket"), formatPercent(values.CONF), `lift ${formatLift(values.LIFT)}`];
  if (others.length) facts.push(`${formatCount(others.length, "more rule")} here`);
  return [createElement("strong", {}, sides), facts.join(" · ")];
}

/**
 * Returns the legend, and the colour of a lift.
 * @param {Row[]} rules
 */
function createColorScale(rules) {
  const colors = getComputedStyle(document.body).getPropertyValue("--lift").trim().split(" ");
  const extent = getExtent(rules, "lift");
  const axis = createAxis(extent, [0, colors.length - 1], true);
  const getColor = (/** @type {number} */ lift) => {
    const position = axis.toPixel(lift);
    const index = Math.min(Math.floor(position), colors.length - 2);
    return `color-mix(in srgb, ${colors[index]}, ${colors[index + 1]} ${(100 * (position - index)).toFixed()}%)`;
  };
  const bar = createElement("span", { style: `background: linear-gradient(to right, ${colors})` });
  return {
    legend: createElement("p", { class: "legend note" }, `Lift ${formatLift(extent[0])}`, bar, formatLift(extent[1])),
    getColor,
  };
}

/**
 * @param {Axis[]} axes
 * @param {number[]} size
 * @param {string} supportLabel
 */
function drawAxes([x, y], [width, height], supportLabel) {
  const [left, bottom] = [MARGIN.left - DOT_SIZE, height - MARGIN.bottom + DOT_SIZE];
  const drawTick = (
    /** @type {number} */ tick,
    /** @type {string} */ d,
    /** @type {Record<string, string | number>} */ label,
  ) => [createSvgElement("path", { d }), createSvgElement("text", label, `${tick}%`)];
  return [
    ...x.ticks.flatMap((tick) =>
      drawTick(tick, `M${x.toPixel(tick)} ${bottom}V${MARGIN.top - DOT_SIZE}`, { x: x.toPixel(tick), y: bottom + 12 }),
    ),
    ...y.ticks.flatMap((tick) =>
      drawTick(tick, `M${left} ${y.toPixel(tick)}H${width}`, { x: left - 16, y: y.toPixel(tick) }),
    ),
    createSvgElement("text", { x: (left + width) / 2, y: height - 10 }, supportLabel),
    createSvgElement("text", { transform: `translate(7 ${height / 2}) rotate(-90)` }, "Confidence"),
  ];
}

/**
 * @param {number[]} support
 * @param {number[]} conf
 */
const selectRanges = (support, conf) =>
  setState({ ...formatRange("support", support), ...formatRange("conf", conf), page: "" }, true);

/**
 * On a touch screen a drag scrolls the page instead.
 * @param {SVGElement} svg
 * @param {Axis[]} axes
 */
function listenToDrags(svg, [x, y]) {
  const box = svg.appendChild(createSvgElement("polygon", {}));
  let start = /** @type {number[] | null} */ (null);
  const locate = (/** @type {PointerEvent} */ { clientX, clientY }) => [
    clientX - svg.getBoundingClientRect().x,
    clientY - svg.getBoundingClientRect().y,
  ];
  svg.onpointerdown = (event) => (start = event.pointerType === "touch" || event.button ? null : locate(event)) ?? true;
  svg.onpointermove = (event) => {
    const end = locate(event);
    if (!start || !event.buttons || Math.hypot(end[0] - start[0], end[1] - start[1]) < DOT_SIZE) return;
    svg.setPointerCapture(event.pointerId);
    box.setAttribute("points", `${start} ${start[0]},${end[1]} ${end} ${end[0]},${start[1]}`);
  };
  svg.onpointerup = (event) => {
    const end = locate(event);
    if (start && box.hasAttribute("points"))
      selectRanges([start[0], end[0]].map(x.toValue), [start[1], end[1]].map(y.toValue));
    box.removeAttribute("points");
    start = null;
  };
}

/**
 * @param {Row[]} candidates the rules that pass the other controls
 * @param {Set<Row>} selected
 */
export function showScatter(candidates, selected) {
  const { clientWidth: width, clientHeight: height } = getElement("scatter");
  const [supports, { legend, getColor }] = [getExtent(candidates, "support"), createColorScale(candidates)];
  const isLogarithmic = supports[1] > 8 * supports[0];
  const axes = [
    createAxis(supports, [MARGIN.left, width - MARGIN.right], isLogarithmic),
    createAxis(getExtent(candidates, "conf"), [height - MARGIN.bottom, MARGIN.top], false),
  ];
  const tooltip = createElement("p", { class: "tooltip panel", hidden: "" });
  const drawDot = (/** @type {Row[]} */ [{ values }], r = 3) =>
    createSvgElement("circle", { cx: axes[0].toPixel(values.SUPPORT), cy: axes[1].toPixel(values.CONF), r });
  const drawSelectedDot = (/** @type {Row[]} */ rules) => {
    const dot = drawDot(rules, DOT_SIZE / 2);
    dot.classList.add("point");
    dot.style.fill = getColor(rules[0].values.LIFT);
    dot.onclick = () => selectRanges(getExtent(rules, "support"), getExtent(rules, "conf"));
    dot.onpointerleave = () => (tooltip.hidden = true);
    dot.onpointerenter = () => {
      const y = Number(dot.getAttribute("cy"));
      tooltip.style.inset = y < height / 2 ? `${y + DOT_SIZE}px 0 auto` : `auto 0 ${height - y + DOT_SIZE}px`;
      tooltip.replaceChildren(...describeDot(rules));
      tooltip.hidden = false;
    };
    return dot;
  };
  const svg = createSvgElement(
    "svg",
    { viewBox: `0 0 ${width} ${height}` },
    ...drawAxes(axes, [width, height], isLogarithmic ? "Support (log scale)" : "Support"),
    ...binRules(
      candidates.filter((rule) => !selected.has(rule)),
      axes,
    ).map((rules) => drawDot(rules)),
    ...binRules(
      candidates.filter((rule) => selected.has(rule)),
      axes,
    ).map(drawSelectedDot),
  );
  listenToDrags(svg, axes);
  getElement("scatter").replaceChildren(svg, legend, tooltip);
}
