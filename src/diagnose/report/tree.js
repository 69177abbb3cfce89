// Drawing a plan as a tree.

/**
 * How the operators at and beneath a change are drawn.
 * @typedef {object} Marking
 * @property {(number: number) => string} mark The class of an operator that differs, or else "".
 * @property {Set<string>[]} others The terms of each operator that differs on the other side.
 * @property {boolean} folds Whether the inputs of an operator that does not differ are folded.
 */

/** How many operators are drawn before the rest is folded. */
const ROOM = 120;
/** How many operators are drawn above a change, at first and for each click. */
const ABOVE = { first: 1, more: 20 };
/** How many inputs are drawn on each side of the way to a change. */
const BESIDE = 1;

/**
 * The numbers of the operators in the plan under `root`.
 * @param {Operator[]} operators
 * @param {number} root
 * @returns {Set<number>}
 */
function within(operators, root) {
  const found = new Set([root]);
  for (const number of found) {
    operators[number][1].forEach((input) => found.add(input));
  }
  return found;
}

/**
 * The operators along `path`, from `root` to the one that it leads to.
 * @param {Operator[]} operators
 * @param {number} root
 * @param {number[]} path
 * @returns {number[]}
 */
function along(operators, root, path) {
  const way = [root];
  for (const position of path) {
    const last = way[way.length - 1];
    way.push(operators[last][1][position] ?? last);
  }
  return way;
}

/**
 * An item that is replaced by what `unfold` gives when it is clicked.
 * @param {string} label
 * @param {() => HTMLElement[]} unfold
 * @returns {HTMLElement}
 */
function folded(label, unfold) {
  const button = element("button", "", label);
  const item = element("li", "", button);
  button.addEventListener("click", () => item.replaceWith(...unfold()));
  return item;
}

/**
 * Draws the end of `path` in the plan under `root`, with up to `above` operators above it.
 * @param {Element} into
 * @param {Operator[]} operators
 * @param {number} root
 * @param {number[]} path
 * @param {Marking} marking
 * @param {number} [above]
 */
function drawTree(into, operators, root, path, marking, above = ABOVE.first) {
  let room = ROOM;
  /** @type {(folds: boolean) => Marking} */
  const unmarked = (folds) => ({ mark: () => "", others: [], folds });

  /** @type {(number: number, how: Marking, inputs: HTMLElement[]) => HTMLElement} */
  const item = (number, { mark, others }, inputs) => {
    const [text, className] = [textOf(operators[number]), mark(number)];
    const split = (text + "(").indexOf("(");
    const rest = className ? compared(text.slice(split), others) : shortened(text.slice(split));
    const box = element("div", `operator ${className}`, element("strong", "", text.slice(0, split)), ...rest);
    return element("li", "", box, element("ul", "", ...inputs));
  };

  /** @type {(numbers: number[], how: Marking) => HTMLElement[]} */
  const items = (numbers, how) => {
    const drawn = [];
    for (const [index, number] of numbers.entries()) {
      if (room-- <= 0) {
        return [...drawn, ...more(numbers.slice(index), how)];
      }
      const inputs = operators[number][1];
      const isFolded = how.folds && !how.mark(number) && inputs.length > 0;
      const label = () => `… ${counted(within(operators, number).size - 1, "unchanged operator")}`;
      drawn.push(item(number, how, isFolded ? [later(label(), inputs, unmarked(false))] : items(inputs, how)));
    }
    return drawn;
  };

  /** @type {(label: string, numbers: number[], how: Marking) => HTMLElement} */
  const later = (label, numbers, how) =>
    folded(label, () => {
      room = ROOM;
      return items(numbers, how);
    });

  /** @type {(numbers: number[], how: Marking) => HTMLElement[]} */
  const more = (numbers, how) =>
    numbers.length > 0 ? [later(`… ${counted(numbers.length, "more input")}`, numbers, how)] : [];

  // The change is drawn first, so that it has the room, and then what is above it.
  const way = along(operators, root, path);
  const [changed] = items(way.slice(-1), marking);
  let top = changed;
  const [highest, context] = [Math.max(0, path.length - above), unmarked(true)];
  for (let depth = path.length - 1; depth >= highest; depth--) {
    const [inputs, position] = [operators[way[depth]][1], path[depth]];
    // What stands before the change would push it out of view.
    const before = more(inputs.slice(0, position), context);
    const after = inputs.slice(position + 1);
    const rest = [...items(after.slice(0, BESIDE), context), ...more(after.slice(BESIDE), context)];
    top = item(way[depth], context, [...before, top, ...rest]);
  }
  const upward = element("button", "above", `… ${counted(highest, "operator")} above`);
  upward.addEventListener("click", () => drawTree(into, operators, root, path, marking, above + ABOVE.more));
  into.replaceChildren(...(highest > 0 ? [upward] : []), element("ul", "", top));
  into.scrollTo(0, 0);
  const offset = changed.getBoundingClientRect().top - into.getBoundingClientRect().top;
  if (above === ABOVE.first && offset > into.clientHeight / 2) {
    into.scrollTop = offset - 8;
  }
}
