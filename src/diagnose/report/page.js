// The report's views and keys. Step 0 is the input, and step n the plan after firing n.

/**
 * @typedef {object} Step
 * @property {string} rule
 * @property {string | null} instruction
 * @property {number | number[]} at The topmost operator matched, or the way to it.
 * @property {number} before The top of the whole plan before.
 * @property {number} after
 * @property {Move[]} moves
 */

/**
 * @typedef {{name: string, doc: string, attempts: number, firings: number, noOps: number}} Rule
 * @typedef {{operators: Operator[], cost: number, cheaper: boolean, stop: string, steps: string[]}} Search
 * @typedef {object} Run
 * @property {string} title
 * @property {string[]} pieces
 * @property {number[][]} texts Each text of an operator, as the numbers of its pieces.
 * @property {Operator[]} operators
 * @property {number} input
 * @property {Step[]} steps
 * @property {(number | null)[]} costs By step. A large run has them only for some, the first and the last too.
 * @property {Rule[]} rules
 * @property {string | null} error
 * @property {number | null} turn How many firings come before the turn of a loop.
 * @property {boolean} stopped Whether the run was cut short on request.
 * @property {string[]} warnings
 * @property {[name: string, value: string][]} settings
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
const costs = latestCosts(run.costs);
const isWhole = run.error === null && !run.stopped;
const ruleChoice = /** @type {HTMLSelectElement} */ (part("#rule-filter"));
const orderChoice = /** @type {HTMLSelectElement} */ (part("#order"));
let [current, view] = [0, VIEWS[0]];
/** @type {number[]} */
let listed = [];

/** Puts what is shown into the page's address. */
function remember() {
  const state = { step: String(current), rule: ruleChoice.value, order: orderChoice.value, view };
  const given = Object.entries(state).filter(([, value]) => value && value !== VIEWS[0]);
  const address = `#${new URLSearchParams(given)}`;
  part("#link").setAttribute("href", address);
  history.replaceState(null, "", address);
}

/** Shows what the page's address says, as far as this run has it. */
function recall() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const [choice, name] of /** @type {const} */ ([[ruleChoice, "rule"], [orderChoice, "order"]])) {
    choice.value = state.get(name) ?? "";
    choice.selectedIndex = Math.max(choice.selectedIndex, 0);
  }
  listSteps();
  current = Math.min(Math.max(Math.trunc(Number(state.get("step") ?? listed[0])) || 0, 0), last);
  showView(VIEWS.find((name) => name === state.get("view")) ?? VIEWS[0]);
}

function listSteps() {
  const listing = { rule: ruleChoice.value, order: orderChoice.value };
  listed = listedSteps(run.steps, costs, listing);
  part("#steps").replaceChildren();
  listed.forEach((number) => part("#steps").append(stepItem(run.steps, costs, listing, number)));
}

/** Lists the steps anew, and goes to the first. */
function relist() {
  listSteps();
  current = listed[0] === 0 ? current : listed[0];
  showView("firings");
}

/**
 * @param {string} panel
 * @param {string} heading
 * @param {number | null} cost
 * @returns {HTMLElement} The place for its tree.
 */
function headed(panel, heading, cost) {
  part(`${panel} h3`).textContent = cost === null ? heading : `${heading} · cost ${figure(cost)}`;
  return part(`${panel} .tree`);
}

/** @param {number} wanted */
function showStep(wanted) {
  current = Math.min(Math.max(wanted, 0), last);
  const [list, item] = [part("#steps"), part("#steps").children[listed.indexOf(current)]];
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  item?.setAttribute("aria-current", "step");
  if (item) {
    // Only the list is to scroll, not a narrow page around it.
    const [outer, inner] = [list, item].map((it) => it.getBoundingClientRect());
    list.scrollTop += Math.min(inner.top - outer.top, 0) + Math.max(inner.bottom - outer.bottom, 0);
  }
  remember();
  drawChart(part("#chart"), costs.map(({ cost }) => cost), current, run.search?.cheaper ? run.search.cost : undefined);
  part("#before").hidden = current === 0;
  if (current > 0) {
    showFiring(run.steps[current - 1]);
    return;
  }
  part("#step-rule").textContent = "The input";
  part("#step-facts").textContent = "";
  part("#step-doc").textContent = last > 0 ? "Press → for the first firing." : "No rule fired.";
  const { operators, roots } = plans([0, run.input]);
  drawTree(headed("#after", "Input", run.costs[0]), operators, roots[0], [], marking(() => ""));
}

/**
 * @param {(number: number) => string} mark
 * @param {string[]} [others] The texts of the operators that differ on the other side of a firing.
 * @returns {Marking}
 */
function marking(mark, others) {
  return { mark, others: (others ?? []).map((text) => new Set(terms(text).map(bare))), folds: others !== undefined };
}

/** @param {Step} step */
function showFiring({ rule, instruction, before, after }) {
  const path = pathOf(current);
  const { operators, roots } = plans([current - 1, before], [current, after]);
  const facts = [`firing ${current} of ${last}`, `at ${["root", ...path].slice(0, 12).join(".")}`];
  facts[1] += path.length >= 12 ? "…" : "";
  facts.push(...(instruction ? [`by ${instruction}`] : []));
  facts.push(...(run.turn !== null && current > run.turn ? ["part of the loop"] : []));
  part("#step-rule").textContent = rule;
  const doc = run.rules.find(({ name }) => name === rule)?.doc ?? "";
  part("#step-doc").textContent = doc.split(/(?<=\.)\s/)[0];
  const [olds, news] = roots.map((root) => within(operators, along(operators, root, path)[path.length]));
  /** @type {(own: Set<number>, other: Set<number>) => string[]} */
  const lacking = (own, other) => [...own].filter((it) => !other.has(it)).map((it) => textOf(operators[it]));
  const [removed, added] = [lacking(olds, news), lacking(news, olds)];
  facts.push(`${counted(removed.length, "operator")} out, ${added.length} in`, changeOfCost(costs, current));
  part("#step-facts").textContent = facts.join(" · ");
  const left = headed("#before", "Before", run.costs[current - 1]);
  const right = headed("#after", "After", run.costs[current]);
  drawTree(left, operators, roots[0], path, marking((it) => (news.has(it) ? "" : "removed"), added));
  drawTree(right, operators, roots[1], path, marking((it) => (olds.has(it) ? "" : "added"), removed));
}

function showSearch() {
  const [{ search }, { cost }] = [run, costs[last]];
  const { operators, roots: [root] } = plans([last, run.steps[last - 1]?.after ?? run.input]);
  part("#by-search").hidden = !search?.cheaper;
  part("#verdict").textContent = !search
    ? `Saturation was not run${isWhole ? "" : ", since Hep has no result to compare with"}`
    : search.cheaper
      ? `Hep's plan costs ${figure(cost / search.cost)} times as much as one that the same rules reach`
      : "Saturation found no cheaper plan";
  const steps = search?.steps.length ? ` From the input: ${search.steps.join(" → ")}` : "";
  part("#derivation").textContent = search ? `Why the search stopped: ${search.stop}.${steps}` : "";
  // The two plans are numbered apart, so their operators are compared by text.
  const ours = new Set([...within(operators, root)].map((number) => operators[number][0]));
  const theirs = search?.cheaper ? new Set(search.operators.map(([text]) => text)) : ours;
  const heading = isWhole ? "Hep" : `Unfinished, after ${counted(last, "firing")}`;
  const oursAlone = marking((number) => (theirs.has(operators[number][0]) ? "" : "removed"));
  drawTree(headed("#by-hep", heading, cost), operators, root, [], oursAlone);
  if (search?.cheaper) {
    const theirsAlone = marking((number) => (ours.has(search.operators[number][0]) ? "" : "added"));
    drawTree(headed("#by-search", "Saturation", search.cost), search.operators, 0, [], theirsAlone);
  }
}

/** @param {string} shown */
function showView(shown) {
  view = shown;
  for (const name of VIEWS) {
    part(`#${name}`).hidden = name !== shown;
    part(`#show-${name}`).setAttribute("aria-pressed", String(name === shown));
  }
  remember();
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

/**
 * The step so many places on in the list. From one that is not listed, the next listed one is first.
 * @param {number} places
 * @returns {number}
 */
function moved(places) {
  const found = listed.indexOf(current);
  const earlier = orderChoice.value ? 0 : listed.filter((step) => step < current).length;
  const place = found >= 0 ? found + places : earlier + places - Number(places > 0);
  return listed[Math.min(Math.max(place, 0), listed.length - 1)] ?? current;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  /** @type {Record<string, number | undefined>} */
  const targets = {
    ArrowRight: moved(1),
    ArrowDown: moved(1),
    ArrowLeft: moved(-1),
    ArrowUp: moved(-1),
    PageDown: moved(10),
    PageUp: moved(-10),
    Home: moved(-Infinity),
    End: moved(Infinity),
    n: sameRule(1),
    p: sameRule(-1),
  };
  const [target, chosen] = [targets[event.key], VIEWS[Number(event.key) - 1]];
  const isChoosing = event.target instanceof HTMLSelectElement;
  if (event.ctrlKey || event.metaKey || event.altKey || (isChoosing && !["ArrowLeft", "ArrowRight"].includes(event.key))) {
    return;
  } else if (chosen) {
    showView(chosen);
  } else if (target !== undefined && !part("#firings").hidden) {
    event.preventDefault();
    showStep(target);
  }
}

function showHeader() {
  document.title = `${run.title} · hepegg`;
  part("#title").textContent = run.title;
  const firings = `${isWhole ? "" : "the first "}${counted(last, "firing")}`;
  const change = `cost ${figure(costs[0].cost)} → ${figure(costs[last].cost)}`;
  const search = run.search?.cheaper ? ` · saturation ${figure(run.search.cost)}` : "";
  part("#summary").textContent = `${firings} · ${change}${search}`;
  const turn = run.turn === null ? "" : ". The firings are shown and counted up to the end of its first turn.";
  part("#error").hidden = run.error === null;
  part("#error").textContent = run.error + turn;
  const stop = `The run was stopped after ${counted(last, "firing")}, so the last plan is not Hep's result.`;
  const warnings = [...(run.stopped ? [stop] : []), ...run.warnings];
  part("#warnings").hidden = warnings.length === 0;
  part("#warnings").append(...warnings.map((warning) => element("li", "", ...shortened(warning))));
  part("#settings").append(...run.settings.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
  const costed = run.costs.filter((cost) => cost !== null).length - 1;
  const which = costed < last ? `after ${costed.toLocaleString("en")} of the firings` : "by step";
  part("#chart-caption").textContent =
    `Cost ${which}, on a logarithmic scale` + (search && "; the dashed line is saturation's");
}

function showRules() {
  for (const { name, attempts, firings, noOps, doc } of run.rules) {
    const label = element(firings > 0 ? "a" : "span", "", name);
    if (firings > 0) {
      label.setAttribute("href", `#${new URLSearchParams({ rule: name })}`);
      ruleChoice.append(new Option(`${name} (${firings})`, name));
    }
    const cells = [label, String(attempts), String(firings), String(noOps), doc];
    part("#totals").append(element("tr", "", ...cells.map((cell) => element("td", "", cell))));
  }
}

function start() {
  showHeader();
  showRules();
  orderChoice.disabled = last === 0;
  VIEWS.forEach((name) => part(`#show-${name}`).addEventListener("click", () => showView(name)));
  [ruleChoice, orderChoice].forEach((choice) => choice.addEventListener("change", relist));
  part("#steps").addEventListener("click", ({ target }) => {
    showStep(Number(/** @type {HTMLElement} */ (target).closest("li")?.dataset.step ?? current));
  });
  part("#chart").addEventListener("click", (event) => showStep(stepAt(part("#chart"), event, last + 1)));
  document.addEventListener("keydown", onKey);
  window.addEventListener("resize", () => part("#firings").hidden || showStep(current));
  window.addEventListener("hashchange", recall);
  recall();
}

start();
