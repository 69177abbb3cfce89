// The HTML report in headless Chromium. HEPEGG names the command; SCREENSHOTS, a folder for pictures.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const hepegg = resolve(process.env.HEPEGG ?? "../../target/debug/hepegg");
const folder = mkdtempSync(join(tmpdir(), "hepegg-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * Opens the report of a query, and lists what goes wrong on the page and what it asks the network for.
 * @param {string} query
 * @param {string} program
 * @param {string[]} options
 */
async function open(query, program, ...options) {
  writeFileSync(join(folder, "query.sql"), query);
  writeFileSync(join(folder, "my.hep"), program);
  const args = ["report", "query.sql", "-p", "my.hep", "-o", "report.html", ...options];
  const { status, stderr } = spawnSync(hepegg, args, { cwd: folder, encoding: "utf8" });
  assert.ok(status === 0 || status === 1, stderr);
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || faults.push(request.url()));
  await page.goto(pathToFileURL(join(folder, "report.html")).href);
  /** @type {(...keys: string[]) => Promise<string | null>} */
  const press = async (...keys) => {
    for (const key of keys) {
      await page.keyboard.press(key);
    }
    return page.textContent("#step h2");
  };
  /** @type {(name: string) => Promise<unknown>} */
  const picture = async (name) =>
    process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  return { page, faults, press, picture };
}

test("the keys step through the firings, and the change is marked", async () => {
  const query = `SELECT dname, sum(sal) AS total
    FROM (SELECT ename, sal, deptno FROM emp WHERE job = 'CLERK') AS e, salgrade, dept
    WHERE e.deptno = dept.deptno AND sal BETWEEN losal AND hisal AND loc = 'Ghent' AND sal > 1000
    GROUP BY dname`;
  const program = "include standard\nregister JOIN_COMMUTE JOIN_ASSOCIATE";
  const { page, faults, press, picture } = await open(query, program);
  assert.match(await press(), /The input/);
  assert.match(await press("ArrowRight"), /FILTER_INTO_JOIN firing 1 of/);
  assert.match(await page.textContent("#before .removed"), /^LogicalFilter/);
  assert.match(await page.textContent("#after .added"), /^LogicalJoin/);
  assert.match(await press("n"), /FILTER_INTO_JOIN firing 2 of/);
  await picture("firing");
  assert.match(await press("ArrowLeft", "ArrowLeft", "ArrowLeft"), /The input/);
  assert.match(await press("End", "ArrowRight"), /firing (\d+) of \1/);
  await page.click("#steps li:nth-child(4)");
  assert.match(await press(), /firing 3 of/);

  await press("2");
  assert.match(await page.innerText("#verdict"), /times as much/);
  assert.ok((await page.locator("#by-hep .operator, #by-search .operator").count()) > 10);
  await picture("saturation");
  await press("3");
  assert.match(await page.innerText("#totals"), /FILTER_INTO_JOIN/);
  await picture("rules");
  assert.deepEqual(faults, []);
});

test("a column's name stays text", async () => {
  const query = `SELECT sal + 1 AS "</script><b>" FROM (SELECT sal FROM emp) WHERE sal > 1`;
  const { page, faults, press } = await open(query, "include standard");
  await press("End");
  assert.match(await page.innerText("#after .tree"), /<\/script><b>=\[/);
  await press("2");
  assert.equal(await page.locator("b").count(), 0);
  assert.deepEqual(faults, []);
});

test("at 1,000 firings a step draws only what is near the change", async () => {
  // A union of 1,000 filters, deep in a plan.
  const line = (depth, text) => `${" ".repeat(depth)}Logical${text}\n`;
  const branch = (_, n) => line(51, `Filter(condition=[>($0, ${n})])`) + line(52, "Values(tuples=[[{ 1 }]])");
  const above = Array.from({ length: 50 }, (_, depth) => line(depth, "Sort(sort0=[$0], dir0=[ASC])"));
  const plan = [...above, line(50, "Union(all=[true])"), ...Array.from({ length: 1000 }, branch)].join("");
  const { page, faults, press, picture } = await open(plan, "rule FILTER_TO_CALC", "--no-search");
  for (const [keys, number] of [[["ArrowRight"], 1], [["End"], 1000], [["PageUp"], 990]]) {
    assert.match(await press(...keys), new RegExp(`firing ${number} of 1000`));
    assert.ok((await page.locator(".operator").count()) < 500);
    const [tree, change] = await Promise.all(["#after .tree", "#after .added"].map((part) => page.locator(part).boundingBox()));
    assert.ok(change.y >= tree.y && change.y < tree.y + tree.height, "the change is in view");
    assert.ok(change.x >= tree.x && change.x < tree.x + tree.width / 2, "the change is in view");
  }
  await page.click("#chart");
  assert.match(await press(), /firing 4\d\d of 1000/);
  await picture("long");
  assert.deepEqual(faults, []);
});

test("a deep plan is built anew for each step, in both directions, and costed at some", async () => {
  const branch = (_, n) => `SELECT * FROM emp WHERE sal > ${n}`;
  const query = Array.from({ length: 600 }, branch).join(" UNION ALL ");
  const { page, faults, press } = await open(query, "rule FILTER_TO_CALC", "--no-search");
  const { costs } = JSON.parse(await page.textContent("#data"));
  assert.match(await page.innerText("#chart-caption"), /^Cost after \d{3} of the firings/);
  const [skipped, next] = [costs.indexOf(null), costs.findIndex((cost, n) => cost !== null && costs[n - 1] === null)];
  const trees = [];
  for (const [step, facts] of [[skipped, /not costed/], [600, /cost/], [next, /over the last \d+ firings/], [skipped, /not costed/]]) {
    await page.goto(page.url().replace(/#.*/, `#step=${step}`));
    await page.waitForSelector(`#step-facts >> text=firing ${step} of`);
    assert.match(await press(), facts);
    assert.match(await press(), /1 operator out, 1 in/);
    const [, bound] = (await page.innerText("#before .removed")).match(/>\(\$\d, (\d+)/);
    assert.match(await page.innerText("#after .added"), new RegExp(`^LogicalCalc.*=\\[${bound}\\b`));
    trees.push(await page.innerText("#firings .plans"));
  }
  assert.equal(trees[3], trees[0]);
  assert.deepEqual(faults, []);
});

test("a loop is reported, with its first turn", async () => {
  const { page, faults, press, picture } = await open("SELECT 1 FROM emp, dept", "rule JOIN_COMMUTE");
  assert.match(await page.innerText("#error"), /suspected loop/);
  assert.match(await press("End"), /part of the loop/);
  const counts = await page.locator("#totals td:nth-child(3)").allTextContents();
  assert.match(await page.innerText("#summary"), new RegExp(`^the first ${counts[0]} firing`));
  await picture("loop");
  assert.deepEqual(faults, []);
});

const JOINS = `SELECT dname, sum(sal) FROM (SELECT * FROM emp WHERE job = 'CLERK') AS e, salgrade, dept
  WHERE e.deptno = dept.deptno AND sal BETWEEN losal AND hisal AND loc = 'Ghent' GROUP BY dname`;

test("the firings are filtered by rule, and ordered by their change of cost", async () => {
  const { page, faults, press } = await open(JOINS, "include standard", "--no-search");
  const { steps, costs } = JSON.parse(await page.textContent("#data"));
  const numbers = () => page.locator("#steps .number").allTextContents().then((all) => all.map(Number));
  const pushes = steps.flatMap(({ rule }, index) => (rule === "FILTER_INTO_JOIN" ? [index + 1] : []));
  assert.ok(pushes.length >= 2);
  await page.selectOption("#rule-filter", "FILTER_INTO_JOIN");
  assert.deepEqual(await numbers(), pushes);
  assert.match(await press("ArrowRight"), new RegExp(`FILTER_INTO_JOIN firing ${pushes[1]} of`));

  await page.selectOption("#rule-filter", "");
  assert.match(await page.innerText("#steps li:nth-child(2) .change"), /^[−÷]\d/);
  await page.selectOption("#order", "change");
  const sizes = (await numbers()).map((step) => Math.abs(costs[step] - costs[step - 1]));
  assert.deepEqual(sizes, sizes.toSorted((a, b) => b - a));
  assert.ok(sizes[0] > sizes.at(-1));
  assert.match(await press(), new RegExp(`firing ${(await numbers())[0]} of .* operators? out, .* cost [−+]`));
  assert.deepEqual(faults, []);
});

test("each step has an address", async () => {
  const { page, faults, press } = await open(JOINS, "include standard", "--no-search");
  await press("ArrowRight", "ArrowRight", "ArrowRight");
  assert.match(page.url(), /#step=3$/);
  const other = await browser.newPage();
  await other.goto(page.url());
  assert.equal(await other.textContent("#step h2"), await press());

  await press("3");
  await page.click("#totals >> text=PROJECT_MERGE");
  await page.waitForURL(/step=\d+&rule=PROJECT_MERGE$/);
  assert.match(await press(), /^PROJECT_MERGE/);
  await page.goto(page.url().replace(/#.*/, "#step=x&rule=%3Cb%3E&view=none"));
  await page.waitForURL(/#step=0$/);
  assert.deepEqual(faults, []);
});

test("a run that is cut short or inexact says so, with its settings", async () => {
  const program = "extern MyJavaRule\ninclude standard";
  const { page, faults, press } = await open(JOINS, program, "--stop-after", "2");
  assert.match(await page.innerText("#warnings"), /stopped after 2 firings.*\n.*inexact.*MyJavaRule/);
  assert.match(await page.innerText("#summary"), /^the first 2 firings/);
  await press("2");
  assert.match(await page.innerText("#by-hep h3"), /^Unfinished/);
  await press("3");
  assert.match(await page.innerText("#settings"), /--stop-after 2[^]*calcite[^]*FILTER_INTO_JOIN/);
  assert.deepEqual(faults, []);
  const whole = await open(JOINS, "include standard", "--stop-after", "500", "--no-search");
  assert.ok(await whole.page.isHidden("#warnings"));
});

test("what did not change is folded, and the change fits a small window", async () => {
  const terms = Array.from({ length: 40 }, (_, n) => `ename NOT LIKE 'name ${n}%'`).join(" AND ");
  const query = `SELECT 1 FROM (SELECT * FROM (${JOINS.replace("dname, sum(sal)", "dname AS ename")})
    WHERE ${terms}) WHERE ename LIKE 'new%'`;
  const { page, faults, press, picture } = await open(query, "rule PROJECT_REMOVE\nrule FILTER_MERGE", "--no-search");
  assert.match(await press("End"), /^FILTER_MERGE/);
  const isWhole = (box) => box.scrollHeight <= box.clientHeight + 1 && box.scrollWidth <= box.clientWidth + 1;
  assert.ok((await page.locator("#after .operator").count()) <= 3);
  assert.match(await page.innerText("#after .added"), /… [\d,]+ characters/);
  assert.match(await page.innerText("#after mark"), /LIKE\(\$0, 'new%'\), $/);
  for (const [width, height] of [[1280, 600], [600, 800], [600, 600]]) {
    await page.setViewportSize({ width, height });
    await picture(`window-${width}-${height}`);
    const change = await page.locator("#before .removed").first().boundingBox();
    assert.ok(change.y + change.height <= height && change.x + change.width <= width, `${width} by ${height}`);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth));
  }
  await page.click("#after .added button");
  assert.match(await page.innerText("#after .added"), /'name 39%'/);
  assert.ok(await page.locator("#after .added").evaluate(isWhole));
  await page.click("#after >> text=unchanged operators");
  assert.match(await page.innerText("#after .tree"), /salgrade/);
  assert.deepEqual(faults, []);
});
