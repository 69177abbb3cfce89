// The cost of the plan after each firing.

/** The space around the line, in pixels. */
const MARGIN = { left: 70, right: 8, top: 8, bottom: 8 };

/**
 * A cost in a few characters.
 * @param {number} cost
 * @returns {string}
 */
function figure(cost) {
  const notation = cost < 1e7 ? "standard" : "scientific";
  const digits = cost < 1e3 || cost >= 1e7 ? 2 : 0;
  return cost.toLocaleString("en", { notation, maximumFractionDigits: digits });
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 * @returns {SVGElement}
 */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.textContent = text;
  return made;
}

/**
 * Draws the costs on a logarithmic scale, with a cursor at `current` and a line at `target`.
 * @param {Element} svg
 * @param {number[]} costs
 * @param {number} current
 * @param {number | undefined} target
 */
function drawChart(svg, costs, current, target) {
  const [right, bottom] = [svg.clientWidth - MARGIN.right, svg.clientHeight - MARGIN.bottom];
  const least = costs.reduce((a, b) => Math.min(a, b), target ?? Infinity);
  const most = costs.reduce((a, b) => Math.max(a, b));
  const range = Math.log1p(most) - Math.log1p(least);
  /** @type {(step: number) => number} */
  const x = (step) => MARGIN.left + ((right - MARGIN.left) * step) / costs.length;
  /** @type {(cost: number) => number} */
  const y = (cost) => {
    const share = range > 0 ? (Math.log1p(cost) - Math.log1p(least)) / range : 0.5;
    return bottom - (bottom - MARGIN.top) * share;
  };
  const stairs = costs.map((cost, step) => `V${y(cost)}H${x(step + 1)}`).join("");
  const line = `M${x(0)},${y(costs[0])}${stairs}`;
  /** @type {(cost: number) => SVGElement} */
  const label = (cost) =>
    shape("text", { x: MARGIN.left - 8, y: y(cost) + 4, "text-anchor": "end" }, figure(cost));
  const cursor = x(current + 0.5);
  svg.replaceChildren(
    shape("path", { class: "area", d: `${line}V${svg.clientHeight}H${x(0)}Z` }),
    shape("path", { class: "cost", d: line }),
    shape("path", { class: "search", d: target === undefined ? "" : `M${x(0)},${y(target)}H${right}` }),
    shape("path", { class: "cursor", d: `M${cursor},0V${svg.clientHeight}` }),
    label(most),
    label(least),
  );
}

/**
 * The step under a click on the chart.
 * @param {Element} svg
 * @param {MouseEvent} event
 * @param {number} count The number of costs drawn.
 * @returns {number}
 */
function stepAt(svg, event, count) {
  const width = svg.clientWidth - MARGIN.left - MARGIN.right;
  return Math.floor(((event.clientX - svg.getBoundingClientRect().left - MARGIN.left) / width) * count);
}
