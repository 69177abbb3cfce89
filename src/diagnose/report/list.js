// The list of firings: which are listed, in what order, and by how much each changed the cost.

/** @typedef {{rule: string, order: string}} Listing */
/** @typedef {{cost: number, step: number}} Latest The last cost that is known by some step, and whose it is. */

/**
 * @param {(number | null)[]} costs
 * @returns {Latest[]}
 */
function latestCosts(costs) {
  let latest = { cost: 0, step: 0 };
  return costs.map((cost, step) => (latest = cost === null ? latest : { cost, step }));
}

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
 * What a firing did to the cost, in words. Those before it that were not costed count with it.
 * @param {Latest[]} costs
 * @param {number} firing
 * @returns {string}
 */
function changeOfCost(costs, firing) {
  const [{ cost: before, step: since }, { cost: after, step }] = [costs[firing - 1], costs[firing]];
  const change = before === after ? "same cost" : `cost ${absoluteChange(before, after)} (${relativeChange(before, after)})`;
  return step < firing ? "not costed" : change + (since < firing - 1 ? ` over the last ${firing - since} firings` : "");
}

/**
 * The steps to list. The input is listed only with all the others, in their own order.
 * @param {Step[]} steps
 * @param {Latest[]} costs
 * @param {Listing} listing
 * @returns {number[]}
 */
function listedSteps(steps, costs, { rule, order }) {
  const numbers = steps.flatMap((step, index) => (!rule || step.rule === rule ? [index + 1] : []));
  const scaled = costs.map(({ cost }) => (order === "ratio" ? Math.log1p(cost) : cost));
  /** @type {(step: number) => number} */
  const size = (step) => Math.abs(scaled[step] - scaled[step - 1]);
  return order ? numbers.sort((a, b) => size(b) - size(a)) : rule ? numbers : [0, ...numbers];
}

/**
 * @param {Step[]} steps
 * @param {Latest[]} costs
 * @param {Listing} listing
 * @param {number} number
 * @returns {HTMLElement}
 */
function stepItem(steps, costs, { rule, order }, number) {
  const [step, previous] = [steps[number - 1], steps[number - 2]];
  const [before, after] = [costs[Math.max(number - 1, 0)].cost, costs[number].cost];
  const change = (order === "change" ? absoluteChange : relativeChange)(before, after);
  const item = element(
    "li",
    step && !rule && !order && step.instruction !== previous?.instruction ? "opens" : "",
    element("span", "number", step ? String(number) : ""),
    element("span", "rule", step?.rule ?? "input"),
    element("span", `change ${after < before ? "cheaper" : "dearer"}`, change),
  );
  item.dataset.step = String(number);
  item.title = step ? `${step.rule}: ${changeOfCost(costs, number)}` : "";
  return item;
}
