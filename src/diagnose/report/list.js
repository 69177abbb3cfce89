// The list of firings: which are listed, in what order, and by how much each changed the cost.

/** @typedef {{rule: string, order: string}} Listing */

/**
 * @param {number} before
 * @param {number} after
 * @returns {string}
 */
function relativeChange(before, after) {
  const [ratio, sign] = [after / before, after < before ? "−" : "+"];
  const percent = Math.abs(ratio - 1) * 100;
  if (before === after) {
    return "";
  } else if (!(ratio > 0 && Number.isFinite(ratio))) {
    return absoluteChange(before, after);
  } else if (ratio >= 10 || ratio <= 0.1) {
    return `${ratio > 1 ? "×" : "÷"}${figure(Math.round(Math.max(ratio, 1 / ratio)))}`;
  }
  return `${sign}${percent < 0.1 ? "<0.1" : percent.toFixed(percent < 10 ? 1 : 0)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 * @returns {string}
 */
function absoluteChange(before, after) {
  return before === after ? "" : `${after < before ? "−" : "+"}${figure(Math.abs(after - before))}`;
}

/**
 * The steps to list. The input is listed only with all the others, in their own order.
 * @param {Run} run
 * @param {Listing} listing
 * @returns {number[]}
 */
function listedSteps({ steps, costs }, { rule, order }) {
  const numbers = steps.flatMap((step, index) => (!rule || step.rule === rule ? [index + 1] : []));
  const scaled = order === "ratio" ? costs.map(Math.log1p) : costs;
  /** @type {(step: number) => number} */
  const size = (step) => Math.abs(scaled[step] - scaled[step - 1]);
  return order ? numbers.sort((a, b) => size(b) - size(a)) : rule ? numbers : [0, ...numbers];
}

/**
 * @param {Run} run
 * @param {Listing} listing
 * @param {number} number
 * @returns {HTMLElement}
 */
function stepItem({ steps, costs }, { rule, order }, number) {
  const [step, previous] = [steps[number - 1], steps[number - 2]];
  const [before, after] = [costs[number - 1] ?? costs[number], costs[number]];
  const change = (order === "change" ? absoluteChange : relativeChange)(before, after);
  const item = element(
    "li",
    step && !rule && !order && step.instruction !== previous?.instruction ? "opens" : "",
    element("span", "number", step ? String(number) : ""),
    element("span", "rule", step?.rule ?? "input"),
    element("span", `change ${after < before ? "cheaper" : "dearer"}`, change),
  );
  item.dataset.step = String(number);
  item.title = step ? `${step.rule}: cost ${figure(before)} → ${figure(after)}` : "";
  return item;
}
