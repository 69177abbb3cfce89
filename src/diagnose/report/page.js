// The report's views and keys. Step 0 is the input, and step n the plan after firing n.

/**
 * @typedef {{rule: string, instruction: string | null, path: number[], before: number, after: number}} Step
 * @typedef {{name: string, doc: string, attempts: number, firings: number, noOps: number}} Rule
 * @typedef {{operators: Operator[], cost: number, cheaper: boolean, stop: string, steps: string[]}} Search
 * @typedef {object} Run
 * @property {string} title
 * @property {Operator[]} operators
 * @property {number} input
 * @property {Step[]} steps
 * @property {number[]} costs
 * @property {Rule[]} rules
 * @property {string | null} error
 * @property {number | null} turn How many firings come before the turn of a loop.
 * @property {Search | null} search
 */

const VIEWS = ["firings", "search", "rules"];

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
function part(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @type {Run} */
const run = JSON.parse(part("#data").textContent ?? "");
const last = run.steps.length;
let current = 0;

/**
 * @param {string} panel
 * @param {string} heading
 * @param {number} cost
 * @returns {HTMLElement} The place for its tree.
 */
function headed(panel, heading, cost) {
  part(`${panel} h3`).textContent = `${heading} · cost ${figure(cost)}`;
  return part(`${panel} .tree`);
}

/** @param {number} wanted */
function showStep(wanted) {
  const items = part("#steps").children;
  items[current].removeAttribute("aria-current");
  current = Math.min(Math.max(wanted, 0), last);
  items[current].setAttribute("aria-current", "step");
  items[current].scrollIntoView({ block: "nearest" });
  drawChart(part("#chart"), run.costs, current, run.search?.cheaper ? run.search.cost : undefined);
  part("#before").hidden = current === 0;
  if (current > 0) {
    showFiring(run.steps[current - 1]);
    return;
  }
  part("#step-rule").textContent = "The input";
  part("#step-facts").textContent = "";
  part("#step-doc").textContent = last > 0 ? "Press → for the first firing." : "No rule fired.";
  drawTree(headed("#after", "Input", run.costs[0]), run.operators, run.input, [], () => "");
}

/** @param {Step} step */
function showFiring({ rule, instruction, path, before, after }) {
  const facts = [`firing ${current} of ${last}`, `at ${["root", ...path].slice(0, 12).join(".")}`];
  facts[1] += path.length >= 12 ? "…" : "";
  facts.push(...(instruction ? [`by ${instruction}`] : []));
  facts.push(...(run.turn !== null && current > run.turn ? ["part of the loop"] : []));
  part("#step-rule").textContent = rule;
  part("#step-facts").textContent = facts.join(" · ");
  const doc = run.rules.find(({ name }) => name === rule)?.doc ?? "";
  part("#step-doc").textContent = doc.split(/(?<=\.)\s/)[0];
  const [olds, news] = [before, after].map((root) =>
    within(run.operators, along(run.operators, root, path)[path.length]),
  );
  const left = headed("#before", "Before", run.costs[current - 1]);
  drawTree(left, run.operators, before, path, (number) => (news.has(number) ? "" : "removed"));
  const right = headed("#after", "After", run.costs[current]);
  drawTree(right, run.operators, after, path, (number) => (olds.has(number) ? "" : "added"));
}

function showSearch() {
  const { search, operators } = run;
  const [root, cost] = [run.steps[last - 1]?.after ?? run.input, run.costs[last]];
  part("#by-search").hidden = !search?.cheaper;
  part("#verdict").textContent = !search
    ? "Saturation was not run"
    : search.cheaper
      ? `Hep's plan costs ${figure(cost / search.cost)} times as much as one that the same rules reach`
      : "Saturation found no cheaper plan";
  const steps = search?.steps.length ? ` From the input: ${search.steps.join(" → ")}` : "";
  part("#derivation").textContent = search ? `Why the search stopped: ${search.stop}.${steps}` : "";
  // The two plans are numbered apart, so their operators are compared by text.
  const ours = new Set([...within(operators, root)].map((number) => operators[number][0]));
  const theirs = search?.cheaper ? new Set(search.operators.map(([text]) => text)) : ours;
  drawTree(headed("#by-hep", "Hep", cost), operators, root, [], (number) =>
    theirs.has(operators[number][0]) ? "" : "removed",
  );
  if (search?.cheaper) {
    drawTree(headed("#by-search", "Saturation", search.cost), search.operators, 0, [], (number) =>
      ours.has(search.operators[number][0]) ? "" : "added",
    );
  }
}

/** @param {string} shown */
function showView(shown) {
  for (const view of VIEWS) {
    part(`#${view}`).hidden = view !== shown;
    part(`#show-${view}`).setAttribute("aria-pressed", String(view === shown));
  }
  if (shown === "firings") {
    showStep(current);
  } else if (shown === "search") {
    showSearch();
  }
}

/**
 * The nearest other firing of the current rule, or else the current one.
 * @param {1 | -1} direction
 * @returns {number}
 */
function sameRule(direction) {
  const rule = run.steps[current - 1]?.rule;
  for (let step = current + direction; step >= 1 && step <= last; step += direction) {
    if (run.steps[step - 1].rule === rule) {
      return step;
    }
  }
  return current;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  /** @type {Record<string, number | undefined>} */
  const targets = {
    ArrowRight: current + 1,
    ArrowDown: current + 1,
    ArrowLeft: current - 1,
    ArrowUp: current - 1,
    PageDown: current + 10,
    PageUp: current - 10,
    Home: 0,
    End: last,
    n: sameRule(1),
    p: sameRule(-1),
  };
  const [target, view] = [targets[event.key], VIEWS[Number(event.key) - 1]];
  if (event.ctrlKey || event.metaKey || event.altKey) {
    return;
  } else if (view) {
    showView(view);
  } else if (target !== undefined && !part("#firings").hidden) {
    event.preventDefault();
    showStep(target);
  }
}

/**
 * @param {number} number
 * @returns {HTMLElement}
 */
function stepItem(number) {
  const [step, previous] = [run.steps[number - 1], run.steps[number - 2]];
  const change = Math.sign(run.costs[number] - (run.costs[number - 1] ?? run.costs[number]));
  const item = element(
    "li",
    step && step.instruction !== previous?.instruction ? "opens" : "",
    element("span", "number", step ? String(number) : ""),
    element("span", "rule", step?.rule ?? "input"),
    element("span", change < 0 ? "cheaper" : "dearer", ["▼", "", "▲"][change + 1] ?? ""),
  );
  item.title = step?.rule ?? "";
  item.addEventListener("click", () => showStep(number));
  return item;
}

function start() {
  document.title = `${run.title} · hepegg`;
  part("#title").textContent = run.title;
  const costs = `cost ${figure(run.costs[0])} → ${figure(run.costs[last])}`;
  const search = run.search?.cheaper ? ` · saturation ${figure(run.search.cost)}` : "";
  part("#summary").textContent = `${last} ${last === 1 ? "firing" : "firings"} · ${costs}${search}`;
  part("#error").hidden = run.error === null;
  part("#error").textContent = run.error;
  part("#chart-caption").textContent =
    "Cost by step, on a logarithmic scale" + (search && "; the dashed line is saturation's");
  run.costs.forEach((_, number) => part("#steps").append(stepItem(number)));
  for (const { name, attempts, firings, noOps, doc } of run.rules) {
    const cells = [name, attempts, firings, noOps, doc].map((cell) => element("td", "", String(cell)));
    part("#totals").append(element("tr", "", ...cells));
  }
  VIEWS.forEach((view) => part(`#show-${view}`).addEventListener("click", () => showView(view)));
  part("#chart").addEventListener("click", (event) => showStep(stepAt(part("#chart"), event, last + 1)));
  document.addEventListener("keydown", onKey);
  window.addEventListener("resize", () => part("#firings").hidden || showStep(current));
  showView("firings");
}

start();
