// Building the plans of one step. The data has each operator once, and the inputs that each firing moved.

/** @typedef {[text: number, inputs: number[]]} Operator */
/** @typedef {[operator: number, position: number, before: number, after: number]} Move */

/** How many steps' moves the run's operators have had. */
let replayed = 0;

/**
 * @param {Operator} operator
 * @returns {string}
 */
function textOf([text]) {
  return run.texts[text].map((piece) => run.pieces[piece]).join("");
}

/**
 * Gives the run's operators the inputs that they have after so many steps.
 * @param {number} steps
 */
function replayTo(steps) {
  for (; replayed < steps; replayed++) {
    run.steps[replayed].moves.forEach(([operator, position, , after]) => (run.operators[operator][1][position] = after));
  }
  for (; replayed > steps; replayed--) {
    const moves = [...run.steps[replayed - 1].moves].reverse();
    moves.forEach(([operator, position, before]) => (run.operators[operator][1][position] = before));
  }
}

/**
 * Copies of plans, in one table in which equal sub-plans have one number.
 * @param {...[steps: number, root: number]} wanted Each plan's top, and how many steps come before it.
 * @returns {{operators: Operator[], roots: number[]}}
 */
function plans(...wanted) {
  /** @type {Operator[]} */
  const operators = [];
  /** @type {Map<string, number>} */
  const known = new Map();
  const roots = wanted.map(([steps, root]) => {
    replayTo(steps);
    const copies = new Int32Array(run.operators.length).fill(-1);
    // A plan may be deeper than the stack.
    for (const pending = [root]; pending.length > 0; ) {
      const number = pending[pending.length - 1];
      const [text, inputs] = run.operators[number];
      const missing = inputs.filter((input) => copies[input] < 0);
      missing.forEach((input) => pending.push(input));
      if (missing.length === 0) {
        /** @type {Operator} */
        const copy = [text, inputs.map((input) => copies[input])];
        copies[number] = known.get(String(copy)) ?? operators.push(copy) - 1;
        known.set(String(copy), copies[number]);
        pending.pop();
      }
    }
    return copies[root];
  });
  return { operators, roots };
}

/**
 * The shortest way to the topmost operator that a firing matched.
 * @param {number} firing
 * @returns {number[]}
 */
function pathOf(firing) {
  const { at, before } = run.steps[firing - 1];
  if (Array.isArray(at)) {
    return at;
  }
  replayTo(firing - 1);
  /** @type {Map<number, [parent: number, position: number] | null>} */
  const reached = new Map([[before, null]]);
  for (const parent of reached.keys()) {
    run.operators[parent][1].forEach((input, position) => reached.has(input) || reached.set(input, [parent, position]));
  }
  const path = [];
  for (let link = reached.get(at); link; link = reached.get(link[0])) {
    path.push(link[1]);
  }
  return path.reverse();
}
