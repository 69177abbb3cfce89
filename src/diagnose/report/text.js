// An operator's text, with what a firing left alone folded. Users' text only ever becomes text nodes.

/** A run of unchanged text longer than this is folded, but for its first few characters. */
const FOLD = { over: 160, kept: 48 };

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
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * An operator's attributes and the terms of its conditions, each with the comma after it.
 * @param {string} text
 * @returns {string[]}
 */
function terms(text) {
  const found = [];
  let [start, depth] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/'[^']*'|[()[\]]|, /g)) {
    depth += Number("([".includes(token)) - Number(")]".includes(token));
    if (token === ", " && depth <= 3) {
      found.push(text.slice(start, index + 2));
      start = index + 2;
    }
  }
  return [...found, text.slice(start)];
}

/**
 * A term without what stands around it because it comes first or last.
 * @param {string} term
 * @returns {string}
 */
function bare(term) {
  let end = term.length;
  while (end > 0 && ")], ".includes(term[end - 1])) {
    end--;
  }
  return term.slice(0, end).replace(/^[\w$]*\(?condition=\[(AND\(|OR\()?|^[\w$]*\((?=[\w$]+=\[)/, "");
}

/**
 * @param {string} text
 * @returns {(string | HTMLElement)[]}
 */
function shortened(text) {
  if (text.length <= FOLD.over) {
    return [text];
  }
  const rest = text.slice(FOLD.kept);
  const button = element("button", "", `… ${counted(rest.length, "character")}`);
  button.addEventListener("click", () => button.replaceWith(rest));
  return [text.slice(0, FOLD.kept), button];
}

/**
 * A long text with its new terms marked, and its runs of old ones folded.
 * @param {string} text
 * @param {Set<string>[]} others The terms of the operators that it may have come from, or become.
 * @returns {(string | HTMLElement)[]}
 */
function compared(text, others) {
  if (text.length <= FOLD.over) {
    return [text];
  }
  const own = terms(text).map(bare);
  /** @type {(other: Set<string>) => number} */
  const likeness = (other) => own.filter((term) => other.has(term)).length;
  const known = others.reduce((a, b) => (likeness(b) > likeness(a) ? b : a), new Set());
  /** @type {{isKnown: boolean, text: string}[]} */
  const runs = [];
  for (const term of terms(text)) {
    const [isKnown, run] = [known.has(bare(term)), runs.at(-1)];
    if (run?.isKnown === isKnown) {
      run.text += term;
    } else {
      runs.push({ isKnown, text: term });
    }
  }
  return runs.flatMap((run) =>
    run.isKnown ? shortened(run.text) : runs.length > 1 ? element("mark", "", run.text) : run.text,
  );
}
