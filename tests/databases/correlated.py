#!/usr/bin/env python3
"""Decorrelates generated queries, and has `hepegg check` look for a database that refutes a result.

With --driver, Calcite's results are checked too, and compared with hepegg's.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

Line = dict[str, Any]

SCHEMA = """
CREATE TABLE p (k INTEGER NOT NULL PRIMARY KEY, a INTEGER, b INTEGER NOT NULL);
CREATE TABLE q (k INTEGER NOT NULL PRIMARY KEY, a INTEGER, b INTEGER);
CREATE TABLE r (k INTEGER NOT NULL, a INTEGER, b INTEGER);
CREATE TABLE s (k INTEGER, a INTEGER, b INTEGER);
"""
PROGRAMS = {"decorrelate": "calcite-standard", "top_down": "calcite-standard-top-down"}
FAULTS = ("refuted", "adds an error", "malformed")
COMPARISONS = ["=", "=", "=", "=", "<", ">", "<>", "<=", "IS NOT DISTINCT FROM"]


class Generator:
    """A scope is the columns that are in reach: the query's own, and those of queries around it."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.aliases = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def alias(self) -> tuple[str, list[str]]:
        self.aliases += 1
        name = f"t{self.aliases}"
        return name, [f"{name}.{column}" for column in "kab"]

    def value(self, columns: list[str]) -> str:
        column = self.random.choice(columns)
        if self.chance(0.85):
            return column
        other = self.random.choice(columns)
        return self.random.choice(
            [f"{column} + 1", f"COALESCE({column}, 0)", f"{column} - {other}"]
        )

    def comparison(self, own: list[str], other: list[str]) -> str:
        right = self.value(other) if other else str(self.random.randint(0, 2))
        return f"{self.value(own)} {self.random.choice(COMPARISONS)} {right}"

    def condition(self, own: list[str], outer: list[str], depth: int) -> str:
        terms = [self.comparison(own, outer)] if outer else []
        if self.chance(0.3):
            terms.append(self.comparison(own, outer if self.chance(0.6) else []))
        if depth > 0 and self.chance(0.4 if outer else 1):
            terms.append(self.predicate(own, own + outer, depth - 1))
        return (" OR " if self.chance(0.15) else " AND ").join(terms) or "TRUE"

    def predicate(self, own: list[str], outer: list[str], depth: int) -> str:
        value, negation = self.value(own), "NOT " * self.chance(0.35)
        order = self.random.choice(["=", "<", ">=", "<>"])
        match self.random.randrange(7):
            case 0 | 1:
                return f"{negation}EXISTS ({self.query(outer, depth, 1)})"
            case 2:
                return f"{value} {negation}IN ({self.query(outer, depth, 1)})"
            case 3:
                quantifier = self.random.choice(["SOME", "ALL"])
                return f"{value} {order} {quantifier} ({self.query(outer, depth, 1)})"
            case 4:
                return f"{self.scalar(outer, depth)} IS {negation}NULL"
            case _:
                return f"{value} {order} {self.scalar(outer, depth)}"

    def scalar(self, outer: list[str], depth: int) -> str:
        shape = self.random.choice(["total", "total", "total", "first", "plain"])
        return f"({self.select(outer, depth, 1, shape)})"

    def table(self, outer: list[str], depth: int) -> tuple[str, list[str]]:
        name, columns = self.alias()
        if outer and depth >= 0 and self.chance(0.2):
            return f"({self.query(outer, depth - 1, 3)}) AS {name} (k, a, b)", columns
        return f"{self.random.choice('pqrs')} AS {name}", columns

    def source(self, outer: list[str], depth: int) -> tuple[str, list[str]]:
        left, own = self.table(outer, depth)
        if not self.chance(0.22):
            return left, own
        right, more = self.table(outer, depth)
        on = self.comparison(own, more)
        if outer and self.chance(0.3):
            on += f" AND {self.comparison(own + more, outer)}"
        kind = self.random.choice(["INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
        return f"{left} {kind} JOIN {right} ON {on}", own + more

    def aggregate(self, own: list[str]) -> str:
        function = self.random.choice(["COUNT", "COUNT", "SUM", "MIN", "MAX", "MAX"])
        call = "COUNT(*)" if self.chance(0.2) else f"{function}({self.value(own)})"
        return self.random.choice([call] * 5 + [f"COALESCE({call}, 1)", f"{call} + 1"])

    def select(self, outer: list[str], depth: int, width: int, shape: str) -> str:
        source, own = self.source(outer, depth)
        rest = f"FROM {source} WHERE {self.condition(own, outer, depth)}"
        items = [self.value(own + outer if self.chance(0.2) else own) for _ in range(width)]
        if shape in ("total", "grouped"):
            items = [self.aggregate(own) for _ in range(width)]
            if shape == "grouped":
                key = self.random.choice(own)
                items[0] = key if self.chance(0.5) else items[0]
                rest += f" GROUP BY ROLLUP ({key})" if self.chance(0.15) else f" GROUP BY {key}"
            if self.chance(0.2):
                rest += f" HAVING {self.comparison([self.aggregate(own)], outer)}"
        elif shape == "window":
            items[0] = f"SUM({self.value(own)}) OVER (PARTITION BY {self.random.choice(own)})"
        elif shape in ("first", "limited"):
            # An order by every column leaves LIMIT no choice.
            orders = ["", "", " DESC", " DESC NULLS LAST", " NULLS FIRST"]
            keys = ", ".join(f"{at + 1}{self.random.choice(orders)}" for at in range(width))
            limits = ["1"] if shape == "first" else ["1", "2", "1 OFFSET 1"]
            rest += f" ORDER BY {keys} LIMIT {self.random.choice(limits)}"
        elif depth > 0 and self.chance(0.12):
            items[-1] = self.scalar(own + outer, depth - 1)
        named = ", ".join(f"{item} AS c{at}" for at, item in enumerate(items))
        return f"SELECT {'DISTINCT ' * (shape == 'distinct')}{named} {rest}"

    def query(self, outer: list[str], depth: int, width: int) -> str:
        if self.chance(0.08):
            operation = self.random.choice(["UNION ALL", "UNION", "EXCEPT", "INTERSECT"])
            left, right = (self.query(outer, depth - 1, width) for _ in range(2))
            return f"({left}) {operation} ({right})"
        shapes = ["plain"] * 5 + ["total", "total", "grouped", "limited", "distinct", "window"]
        return self.select(outer, depth, width, self.random.choice(shapes))

    def statement(self) -> str:
        source, own = self.source([], 0)
        depth, first = self.random.choice([0, 0, 1, 1, 1, 2]), self.random.choice(own)
        match self.random.randrange(8):
            case 0 | 1:
                return f"SELECT {first}, {self.scalar(own, depth)} FROM {source}"
            case 2:
                return f"SELECT {first}, {self.predicate(own, own, depth)} FROM {source}"
            case 3:
                name, more = self.alias()
                lateral = f"LATERAL ({self.query(own, depth, 3)}) AS {name} (k, a, b)"
                join = self.random.choice(["CROSS JOIN {}", "LEFT JOIN {} ON TRUE"])
                return f"SELECT {first}, {', '.join(more[:2])} FROM {source} {join.format(lateral)}"
            case 4:
                where = self.predicate(own, own, depth)
                return f"SELECT {first}, COUNT(*) FROM {source} WHERE {where} GROUP BY {first}"
            case _:
                return f"SELECT {first} FROM {source} WHERE {self.condition(own, [], depth + 1)}"


def ask(command: list[str], lines: list[Line]) -> dict[str, Line]:
    text = "".join(json.dumps({"schema": SCHEMA, **line}) + "\n" for line in lines)
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=False)
    answers = {answer["name"]: answer for answer in map(json.loads, done.stdout.splitlines())}
    if len(answers) != len(lines):
        sys.exit(f"{command[0]} answered {len(answers)} of {len(lines)} lines")
    return answers


class Trial:
    """One program on all the queries."""

    def __init__(self, args: argparse.Namespace, queries: dict[str, str], program: str) -> None:
        self.args, self.queries = args, queries
        # The driver has no `include`.
        program = expand_includes(expand_includes(f"include {program}"))
        self.stage = program[: program.index("\ndecorrelate")]
        self.requests = [{"name": n, "plan": q, "program": program} for n, q in queries.items()]
        self.ours = ask([args.bin, "batch", "-", "--to", "json"], self.requests)
        self.verdicts = self.check({n: a["plan"] for n, a in self.ours.items() if "plan" in a})

    def compare(self, originals: dict[str, str], plans: dict[str, str]) -> dict[str, Line]:
        pairs = [{"name": n, "original": o, "rewritten": plans[n]} for n, o in originals.items()]
        options = ["--pairs", "-", "--json", "--method=test", f"--budget={self.args.budget}"]
        return ask([self.args.bin, "check", *options], pairs)

    def check(self, plans: dict[str, str]) -> dict[str, str]:
        """An error is laid to the passes only if the plan that they were given does not have it."""
        answers = self.compare({name: self.queries[name] for name in plans}, plans)
        verdicts = {name: answer.get("verdict", "malformed") for name, answer in answers.items()}
        failing = [name for name, answer in answers.items() if answer.get("kind") == "error"]
        requests = [{"name": n, "plan": self.queries[n], "program": self.stage} for n in failing]
        staged = ask([self.args.bin, "batch", "-", "--to", "json"], requests)
        for name, answer in self.compare({n: a["plan"] for n, a in staged.items()}, plans).items():
            if answer.get("verdict") == "tested":
                verdicts[name] = "the sub-query rules add an error"
            elif answer.get("kind") == "error":
                verdicts[name] = "adds an error"
        return verdicts

    def faults(self) -> list[str]:
        found = [(n, a["error"]) for n, a in self.ours.items() if "error" in a]
        found += [(n, v) for n, v in self.verdicts.items() if v in FAULTS]
        return [f"{name}: {fault}\n  {self.queries[name]}" for name, fault in found]

    def correlated(self) -> int:
        return sum("Correlate" in answer.get("plan", "") for answer in self.ours.values())

    def against_calcite(self) -> Counter[str]:
        """Calcite's plan is checked only where it is not hepegg's, which already has a verdict."""
        requests = [{**line, "json": True} for line in self.requests]
        theirs = ask(["java", "-jar", self.args.driver], requests)
        texts = ask([self.args.bin, "batch", "-"], self.requests)
        others = {n: a for n, a in theirs.items() if a.get("plan", "") != texts[n].get("plan")}
        verdicts = self.check({n: a["plan_json"] for n, a in others.items() if "plan_json" in a})
        counts = Counter({"identical": len(theirs) - len(others)})
        for name, answer in others.items():
            outcome = verdicts.get(name, "refuses" if answer.get("kind") == "request" else "throws")
            if outcome in ("tested", "unsupported"):
                on_purpose = "departures" in texts[name]
                outcome = f"not refuted, {'a' if on_purpose else 'no'} correction named"
                if self.args.show:
                    print(f"{name}: {texts[name].get('departures')}\n  {self.queries[name]}")
            counts[outcome] += 1
        return counts


def expand_includes(program: str) -> str:
    folder = Path(__file__).resolve().parents[2] / "rulesets" / "programs"
    return re.sub(r"include (\S+)", lambda it: (folder / f"{it[1]}.hep").read_text(), program)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/hepegg")
    parser.add_argument("--driver", help="the Calcite driver's jar")
    parser.add_argument("--first", type=int, default=0, help="the first query's seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--budget", type=int, default=100, help="databases for each result")
    parser.add_argument("--only", choices=PROGRAMS, help="one of the two decorrelators")
    parser.add_argument("--show", action="store_true", help="list what differs and is not refuted")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    queries = {str(seed): Generator(seed).statement() for seed in seeds}
    faults = []
    for name in [args.only] if args.only else PROGRAMS:
        trial = Trial(args, queries, PROGRAMS[name])
        verdicts = dict(Counter(trial.verdicts.values()))
        print(f"{name}: hepegg {verdicts}; {trial.correlated()} keep a correlate", flush=True)
        if args.driver:
            print(f"{name}: Calcite {dict(trial.against_calcite())}", flush=True)
        faults += [f"{name} {fault}" for fault in trial.faults()]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
