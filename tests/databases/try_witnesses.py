#!/usr/bin/env python3
"""Asks `hepegg check` about pairs of queries, and loads each witness on a real engine.

The pairs are those of witnesses.txt, and generated queries against a slightly changed copy. Both
the printed script and the INSERTs on the pair's own schema must load, and must show the difference
unless that rests on a choice. The exit status is 1 if one does not, or if a verdict is unexpected.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from command import ask
from confirm_witnesses import SAME, TITLES, doubt
from engines import ERRORS, Engine, start
from typed.queries import Queries
from typed.tables import ENGINES, schema

MISTAKES = [
    (" LEFT JOIN ", " JOIN "),
    (" JOIN ", " LEFT JOIN "),
    ("DISTINCT ", ""),
    (" UNION ALL ", " UNION "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" = ", " <> "),
    (") AND (", ") OR ("),
    ("MIN(", "MAX("),
    (" IS NULL", " IS NOT NULL"),
]


@dataclass(frozen=True)
class Pair:
    name: str
    schema: str
    original: str
    rewritten: str
    # One of refuted, agrees and undecided; or None if any verdict will do.
    expected: str | None


def written(engine: str) -> Iterator[Pair]:
    text = Path(__file__).with_name("witnesses.txt").read_text()
    for block in text.split("\n== ")[1:]:
        heading, *lines = block.strip().split("\n")
        engines, name = heading.split(": ", 1)
        ddl = "\n".join(line for line in lines if " | " not in line)
        for line in lines:
            if " | " in line and (engine in engines.split() or engines == "all"):
                verdict, original, rewritten = line.split(" | ")
                yield Pair(name, ddl, original, rewritten, verdict)


def generated(engine: Engine, args: argparse.Namespace) -> Iterator[Pair]:
    random, ddl = Random(args.seed), "\n".join(schema(args.engine))
    queries, count = Queries(args.engine, random), 0
    engine.restart(ddl)
    while count < args.generated:
        query, (old, new) = queries.next(), random.choice(MISTAKES)
        changed = query.sql.replace(old, new, 1)
        if changed == query.sql or len(changed) > 400 or any(c.blurred for c in query.columns):
            continue
        try:
            engine.run(query.sql)
            engine.run(changed)
        except ERRORS:
            continue
        count += 1
        yield Pair(f"generated {count}", ddl, query.sql, changed, None)


def fault(engine: Engine, pair: Pair, answer: dict[str, Any]) -> str | None:
    verdict = answer.get("verdict", "error")
    verdict = {"refuted": verdict, "error": verdict, "unsupported": "undecided"}.get(
        verdict, "agrees"
    )
    if pair.expected not in (None, verdict):
        return f"{verdict}, not {pair.expected}: {answer.get('reason') or answer.get('error')}"
    if verdict != "refuted":
        return None
    own = [f"{pair.schema}\n{answer['witness']}", pair.original, pair.rewritten]
    for title, parts in (("the script", TITLES.split(answer["script"])), ("the INSERTs", own)):
        reason = doubt(engine, parts, answer["kind"] == "order")
        if reason and (reason != SAME or " may " not in answer["reason"]):
            return f"{title}: {reason}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=ENGINES)
    add("--bin", default="target/release/hepegg", help="the hepegg command")
    add("--generated", type=int, default=0, metavar="N", help="how many pairs to generate")
    add("--seed", type=int, default=0)
    add("--budget", type=int, default=400, help="the databases that `check` generates for a pair")
    add("--bound", type=int, default=0, help="the rows up to which `check` asks the solver")
    args = parser.parse_args()
    faults = witnesses = 0
    with start(args.engine) as engine:
        pairs = [*written(args.engine), *generated(engine, args)]
        words = ["check", "--pairs=-", "--json", f"--budget={args.budget}"]
        words += [f"--bound={args.bound}" if args.bound else "--method=test"]
        lines = [
            {key: vars(pair)[key] for key in ("schema", "original", "rewritten")} for pair in pairs
        ]
        for pair, answer in zip(pairs, ask(args.bin, args.engine, words, lines), strict=True):
            witnesses += answer.get("verdict") == "refuted"
            if reason := fault(engine, pair, answer):
                faults += 1
                print(f"== {pair.name}: {reason}\n{pair.original}\n{pair.rewritten}")
                print(answer.get("witness") or "")
    print(f"{args.engine}: {len(pairs)} pairs, {witnesses} witnesses, {faults} faults")
    return int(faults > 0 or witnesses == 0)


if __name__ == "__main__":
    sys.exit(main())
