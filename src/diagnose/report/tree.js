// Drawing a plan as a tree. Users' text only ever becomes text nodes.

/** @typedef {[text: string, inputs: number[]]} Operator */

/** How many operators are drawn before the rest is folded. */
const ROOM = 120;
/** How many operators are drawn above a change, and how many inputs on each side of the way to it. */
const CONTEXT = { above: 40, beside: 8 };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(string | Node)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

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
 * Draws the plan under `root`, and scrolls to the end of `path`.
 * @param {Element} into
 * @param {Operator[]} operators
 * @param {number} root
 * @param {number[]} path
 * @param {(number: number) => string} mark The class of an operator at or beneath the end of the path.
 */
function drawTree(into, operators, root, path, mark) {
  let room = ROOM;

  /** @type {(number: number, className: string, inputs: HTMLElement[]) => HTMLElement} */
  const item = (number, className, inputs) => {
    const [text] = operators[number];
    const split = (text + "(").indexOf("(");
    const name = element("strong", "", text.slice(0, split));
    const box = element("div", `operator ${className}`, name, text.slice(split));
    return element("li", "", box, element("ul", "", ...inputs));
  };

  /** @type {(numbers: number[], isMarked: boolean) => HTMLElement[]} */
  const items = (numbers, isMarked) => {
    const drawn = [];
    for (const [index, number] of numbers.entries()) {
      if (room-- <= 0) {
        return [...drawn, more(numbers.slice(index), isMarked)];
      }
      drawn.push(item(number, isMarked ? mark(number) : "", items(operators[number][1], isMarked)));
    }
    return drawn;
  };

  /** @type {(numbers: number[], isMarked: boolean) => HTMLElement} */
  const more = (numbers, isMarked) =>
    folded(`… ${numbers.length} more ${numbers.length === 1 ? "input" : "inputs"}`, () => {
      room = ROOM;
      return items(numbers, isMarked);
    });

  // The change is drawn first, so that it has the room, and then what is above it.
  const way = along(operators, root, path);
  const [changed] = items(way.slice(-1), true);
  let top = changed;
  const highest = Math.max(0, path.length - CONTEXT.above);
  for (let depth = path.length - 1; depth >= highest; depth--) {
    const [inputs, position] = [operators[way[depth]][1], path[depth]];
    const near = Math.max(0, position - CONTEXT.beside);
    const left = items(inputs.slice(near, position), false);
    const far = near > 0 ? [more(inputs.slice(0, near), false)] : [];
    top = item(way[depth], "", [...far, ...left, top, ...items(inputs.slice(position + 1), false)]);
  }
  const above = highest > 0 ? [element("p", "", `… beneath ${highest} more operators`)] : [];
  into.replaceChildren(...above, element("ul", "", top));

  const offset = changed.getBoundingClientRect().top - into.getBoundingClientRect().top;
  const isInView = offset >= 0 && offset < into.clientHeight / 2;
  into.scrollTop += isInView ? 0 : offset - into.clientHeight / 4;
  const indent = changed.getBoundingClientRect().left - into.getBoundingClientRect().left;
  into.scrollLeft += indent - into.clientWidth / 5;
}
