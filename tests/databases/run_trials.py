#!/usr/bin/env python3
"""Runs generated queries on a real engine, before and after hepegg, and compares the rows.

The exit status is 1 if a query differs or `check` refutes its optimized form; or if, under any
program, 5% or more are refused, under half change plan, or under 90% get a verdict.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from random import Random

from command import ask
from engines import ERRORS, Engine, start
from schema import Row
from typed.queries import Queries, Query
from typed.results import difference
from typed.tables import ENGINES, inserts, schema, tables

QUERIES_FOR_EACH_DATABASE = 250
LONGEST_QUERY = 1200
MOST_REJECTIONS = 1000


@dataclass(frozen=True)
class Case:
    query: Query
    rows: tuple[str, ...]
    expected: list[Row]


@dataclass
class Trial:
    """One query under one program."""

    case: Case
    program: str
    optimized: str | None = None
    fired: bool = False
    verdict: str | None = None
    # What went wrong, under differ, refused, refuted or undecided.
    findings: dict[str, str] = field(default_factory=dict)


def fill(engine: Engine, name: str, rows: Iterable[str]) -> None:
    for table in reversed(tables(name)):
        engine.run(f"DELETE FROM {table.name}")
    for statement in rows:
        engine.run(statement)


def generate(engine: Engine, args: argparse.Namespace) -> Iterator[Case]:
    """Distinct queries that the engine runs. Most of those that give no row are replaced too."""
    random = Random(args.seed)
    queries = Queries(args.engine, random)
    seen: set[str] = set()
    rejected: list[str] = []
    for first in range(0, args.count, QUERIES_FOR_EACH_DATABASE):
        rows = tuple(inserts(args.engine, random))
        fill(engine, args.engine, rows)
        while len(seen) < min(args.count, first + QUERIES_FOR_EACH_DATABASE):
            query = queries.next()
            if len(query.sql) > LONGEST_QUERY or query.sql in seen:
                continue
            try:
                expected = engine.run(query.sql)
            except ERRORS as error:
                rejected.append(f"{query.sql}\n{error}")
                if len(rejected) == MOST_REJECTIONS:
                    sys.exit(f"the engine has answered nothing since:\n{rejected[0]}")
                continue
            rejected.clear()
            if expected or random.random() < 0.1:
                seen.add(query.sql)
                yield Case(query, rows, expected)


def optimize(args: argparse.Namespace, programs: dict[str, str], trials: list[Trial]) -> None:
    ddl = "\n".join(schema(args.engine))
    lines = [
        {"schema": ddl, "plan": trial.case.query.sql, "program": programs[trial.program]}
        for trial in trials
    ]
    answers = ask(args.bin, args.engine, ["batch", "-", "--to=sql", "--jobs=1"], lines)
    for trial, answer in zip(trials, answers, strict=True):
        if "error" in answer:
            crashed = answer["error"] == "internal error"
            trial.findings["differ" if crashed else "refused"] = answer["error"]
        else:
            trial.optimized, trial.fired = answer["plan"], bool(answer["firings"])


def compare(engine: Engine, name: str, trials: list[Trial]) -> None:
    in_order = sorted(trials, key=lambda trial: trial.case.rows)
    for rows, group in groupby(in_order, key=lambda trial: trial.case.rows):
        fill(engine, name, rows)
        known: dict[tuple[str, str], str | None] = {}
        for trial in group:
            if trial.optimized is None:
                continue
            query, expected = trial.case.query, trial.case.expected
            pair = query.sql, trial.optimized
            if pair not in known:
                try:
                    known[pair] = difference(query, expected, engine.run(trial.optimized))
                except ERRORS as error:
                    known[pair] = f"the engine fails: {error}"
            if reason := known[pair]:
                trial.findings["differ"] = reason


def check(args: argparse.Namespace, trials: list[Trial]) -> None:
    pairs = list(dict.fromkeys((t.case.query.sql, t.optimized) for t in trials if t.optimized))
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as ddl:
        ddl.write("\n".join(schema(args.engine)))
        ddl.flush()
        words = ["check", "--pairs=-", "--json", f"--schema={ddl.name}"]
        words += [f"--budget={args.budget}"]
        words += [f"--bound={args.bound}" if args.bound else "--method=test"]
        answers = []
        # The file of pairs is read whole, and has a limit.
        for first in range(0, len(pairs), 4000):
            lines = [{"original": a, "rewritten": b} for a, b in pairs[first : first + 4000]]
            answers += ask(args.bin, args.engine, words, lines)
    by_pair = dict(zip(pairs, answers, strict=True))
    for trial in trials:
        answer = by_pair.get((trial.case.query.sql, trial.optimized or ""))
        if answer is None:
            trial.verdict = "none"
        elif "error" in answer or answer["verdict"] == "unsupported":
            trial.verdict = "none"
            trial.findings["undecided"] = answer.get("error") or answer["reason"]
        else:
            trial.verdict = answer["verdict"]
            if trial.verdict == "refuted":
                trial.findings["refuted"] = f"{answer['reason']}\n{answer['witness']}"


def show(trials: list[Trial], most: int) -> None:
    """The shortest examples of each finding: of refusals, one for each of the commonest causes."""
    for finding in ("undecided", "refused", "refuted", "differ"):
        found = sorted(
            {t.case.query.sql: t for t in reversed(trials) if finding in t.findings}.values(),
            key=lambda trial: len(trial.case.query.sql),
        )
        examples = [(trial, 1) for trial in found[:most]]
        if finding in ("undecided", "refused"):
            causes = [re.sub(r"\d+", "", t.findings[finding].split("\n")[0]) for t in found]
            commonest = Counter(causes).most_common(most)
            examples = [(found[causes.index(cause)], count) for cause, count in commonest]
        for trial, count in examples:
            print(f"== {finding} under {trial.program}" + f", {count} alike" * (count > 1))
            print(trial.case.query.sql)
            if trial.optimized and finding != "undecided":
                print("->", " ".join(trial.optimized.split("\n")))
            print(trial.findings[finding].strip()[:600], end="\n\n")


def summarize(title: str, trials: list[Trial]) -> bool:
    """Prints the figures, and says whether they meet the targets."""
    counts = Counter(finding for trial in trials for finding in trial.findings)
    refused = counts["refused"] / len(trials)
    changed = sum(trial.fired for trial in trials) / len(trials)
    verdicts = [trial.verdict != "none" for trial in trials if trial.verdict]
    decided = sum(verdicts) / max(len(verdicts), 1)
    checked = f"{decided:.1%} of {len(verdicts)} have a verdict, {counts['refuted']} refuted"
    print(
        f"{title}: of {len(trials)}, {counts['differ']} differ, {refused:.1%} are refused,"
        f" {changed:.1%} change plan; {checked if verdicts else 'no verdict was asked for'}"
    )
    wrong = counts["differ"] or counts["refuted"]
    return not wrong and refused < 0.05 and changed >= 0.5 and (decided >= 0.9 or not verdicts)


def save(path: Path, name: str, programs: dict[str, str], trials: list[Trial]) -> None:
    with path.open("w") as file:
        for number, trial in enumerate(trials):
            line = {
                "name": f"{'-'.join(trial.findings) or 'right'}-{number}",
                "engine": name,
                "schema": "\n".join(schema(name)),
                "rows": "\n".join(trial.case.rows),
                "query": trial.case.query.sql,
                "program": programs[trial.program],
                "optimized": trial.optimized,
                "findings": trial.findings,
            }
            print(json.dumps(line), file=file)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=ENGINES)
    add("--bin", default="target/release/hepegg", help="the hepegg command")
    add("--count", type=int, default=500, help="how many queries")
    add("--seed", type=int, default=0)
    add("--program", type=Path, nargs="+", default=[], help="further programs")
    add("--check", type=int, metavar="N", help="ask `check` about only the first N queries")
    add("--budget", type=int, default=20, help="the databases that `check` generates for a pair")
    add("--bound", type=int, default=0, help="rows for the solver; with 0, `check` only tests")
    add("--show", type=int, default=3, help="how many examples of each finding to print")
    add("--save", type=Path, metavar="FILE", help="write the trials with findings as JSON lines")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    files = [Path(__file__).with_name("typed") / "folding.hep", *args.program]
    programs = {"standard": "include standard"} | {file.name: file.read_text() for file in files}
    with start(args.engine) as engine:
        for statement in schema(args.engine):
            engine.run(statement)
        cases = list(generate(engine, args))
        by_program = {name: [Trial(case, name) for case in cases] for name in programs}
        trials = [trial for group in by_program.values() for trial in group]
        optimize(args, programs, trials)
        compare(engine, args.engine, trials)
    check(args, [trial for group in by_program.values() for trial in group[: args.check]])
    show(trials, args.show)
    if args.save:
        save(args.save, args.engine, programs, [trial for trial in trials if trial.findings])
    met = [summarize(f"{args.engine}, {name}", group) for name, group in by_program.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
