#!/usr/bin/env python3
"""Times `hepegg convert` on very large plans, and on input past each limit. It needs Linux."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

SCHEMA = "CREATE TABLE t (a INTEGER NOT NULL, b INTEGER NOT NULL, c INTEGER)"
SCAN = "LogicalTableScan(table=[[t]])\n"
JSON_SCAN: dict[str, object] = {"relOp": "LogicalTableScan", "table": ["t"], "inputs": []}
INTEGER = {"type": "INTEGER", "nullable": False}
MIB = 1 << 20

# What a refusal may take.
MAX_BYTES, MAX_SECONDS = 10**9, 10


def json_plan(operators: list[dict[str, object]]) -> str:
    numbered = enumerate([JSON_SCAN, *operators])
    return json.dumps({"rels": [{"id": str(id), **operator} for id, operator in numbered]})


def json_filter(bound: int) -> dict[str, object]:
    operands = [{"input": 0}, {"literal": bound, "type": INTEGER}]
    greater = {"name": ">", "kind": "GREATER_THAN", "syntax": "BINARY"}
    return {"relOp": "LogicalFilter", "condition": {"op": greater, "operands": operands}}


def doubling(depth: int, operator: dict[str, object]) -> str:
    return json_plan([{**operator, "inputs": [str(id), str(id)]} for id in range(depth)])


def text_filter(condition: str) -> str:
    return f"LogicalFilter(condition=[{condition}])\n  {SCAN}"


def joined(separator: str, pattern: str, count: int) -> str:
    """The pattern so many times, with another number for `#` each time."""
    return separator.join(pattern.replace("#", str(2 * i)) for i in range(count))


def with_chain(depth: int, body: str) -> str:
    """WITH queries of which each reads the one before, for `#`."""
    steps = (f"w{i + 1} AS ({body.replace('#', f'w{i}')})" for i in range(depth))
    return f"WITH w0 AS (TABLE t), {', '.join(steps)} TABLE w{depth}"


def doubling_sum(depth: int) -> str:
    """A Calc of which each step adds the one before to itself."""
    steps = ", ".join(f"expr#{i + 1}=[+($t{i}, $t{i})]" for i in range(2, depth + 2))
    return f"LogicalCalc(expr#0..2=[{{inputs}}], {steps}, x=[$t{depth + 2}])\n  {SCAN}"


BRANCH = f"  LogicalProject(x=[+($0, #)])\n    LogicalFilter(condition=[>($1, #)])\n      {SCAN}"

# A shape, its full size, the form that it is made in, and the forms that it has.
SHAPES: list[tuple[str, int, str, str, Callable[[int], str]]] = [
    ("UNION ALL", 100_000, "text", "text json sql",
     lambda n: "LogicalUnion(all=[true])\n" + joined("", BRANCH, n)),
    ("chain", 100_000, "json", "json sql", lambda n: json_plan([json_filter(i) for i in range(n)])),
    ("projection", 10_000, "sql", "text json sql",
     lambda n: f"SELECT {joined(', ', 'a + # AS x#', n)} FROM t"),
    ("IN list", 100_000, "sql", "text json sql",
     lambda n: f"SELECT a FROM t WHERE b IN ({joined(', ', '#', n)})"),
    ("Sarg", 100_000, "text", "text json sql",
     lambda n: text_filter(f"SEARCH($0, Sarg[{joined(', ', '#', n)}])")),
]  # fmt: skip

UNION: dict[str, object] = {"relOp": "LogicalUnion", "all": True}
TRUE = {"literal": True, "type": {"type": "BOOLEAN", "nullable": False}}
JOIN: dict[str, object] = {"relOp": "LogicalJoin", "joinType": "inner", "condition": TRUE}
TWICE = "SELECT * FROM # WHERE EXISTS (TABLE #)"

# What is too much, the form asked for, and the input.
EXCESSES: list[tuple[str, str, Callable[[], str]]] = [
    ("file", "text", lambda: " " * (257 * MIB)),
    ("text: brackets", "text", lambda: text_filter("NOT(" * 2_000_000)),
    ("text: sub-queries", "text", lambda: "LogicalFilter(condition=[EXISTS({\n" * 1_000_000),
    ("text: parts", "text", lambda: text_filter("f(" + "1," * (127 * MIB))),
    ("text: columns", "text", lambda: f"LogicalProject({'a=[1], ' * 3_900_000}b=[1])\n  {SCAN}"),
    ("text: digits", "text", lambda: text_filter("9" * (250 * MIB))),
    ("JSON: brackets", "text", lambda: '{"rels": ' + "[" * (255 * MIB)),
    ("JSON: parts", "text", lambda: '{"rels": [' + "1," * (127 * MIB)),
    ("JSON: columns", "text", lambda: doubling(40, JOIN)),
    ("JSON: joins", "json",
     lambda: json_plan([{**JOIN, "inputs": [str(i), "0"]} for i in range(100_000)])),
    ("SQL: brackets", "text", lambda: "SELECT " + "(" * 3_000_000),
    ("SQL: prefixes", "text", lambda: "SELECT " + "NOT " * 400_000 + "TRUE"),
    ("SQL: sub-queries", "text", lambda: "SELECT * FROM (" * 9999 + "TABLE t" + ")" * 9999),
    ("SQL: chain", "text", lambda: "SELECT 1" + " + a" * 1_900_000),
    ("SQL: words", "text", lambda: "SELECT " + "a, " * (85 * MIB)),
    ("SQL: columns", "text", lambda: "SELECT " + "a, " * 1_900_000 + "a FROM t"),
    ("SQL: stars", "text", lambda: with_chain(40, "SELECT * FROM # x, # y")),
    ("SQL: joins", "json", lambda: f"SELECT 1 FROM {joined(', ', 't t#', 100_000)}"),
    ("SQL: grouping sets", "text",
     lambda: f"SELECT 1 FROM t GROUP BY CUBE({joined(', ', 'a + #', 60)})"),
    ("SQL: written out", "json",
     lambda: with_chain(40, "SELECT * FROM # x WHERE EXISTS (SELECT 1 FROM # y WHERE x.a = y.a)")),
    ("diamonds as text", "text", lambda: doubling(40, UNION)),
    ("diamonds as SQL", "sql", lambda: doubling(40, UNION)),
    ("diamonds of sub-queries as text", "text", lambda: with_chain(40, TWICE)),
    ("diamonds of sub-queries as SQL", "sql", lambda: with_chain(40, TWICE)),
    ("doubling sum as SQL", "sql", lambda: doubling_sum(40)),
    ("repeated long name as text", "text", lambda: with_chain(
        14, f"SELECT a AS {'x' * 99_999}, a FROM # UNION SELECT a, a FROM #")),
    ("chain as text", "text", lambda: json_plan([json_filter(i) for i in range(100_000)])),
]  # fmt: skip


@dataclass
class Run:
    status: int
    seconds: float
    megabytes: float
    message: str

    def __str__(self) -> str:
        return f"{self.seconds:5.2f} s {self.megabytes:4.0f} MB {self.message:.110}"


def convert(command: str, plan: Path, form: str, result: Path, cap: int) -> Run:
    """Runs the command with at most `cap` bytes of address space. Times are processor times."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_STACK, (2 * MIB, 2 * MIB))

    args = [command, "convert", str(plan), "--schema", f"{plan.parent}/schema.sql", "--to", form]
    with result.open("w") as out, tempfile.TemporaryFile("w+") as err:
        child = subprocess.Popen(args, stdout=out, stderr=err, preexec_fn=limit)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        err.seek(0)
        message = err.readline().strip().replace(f"{plan.parent}/", "")
    return Run(child.returncode, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, message)


def write(path: Path, make: Callable[[], str]) -> None:
    """Makes the text in another process, since a child's peak memory starts from its parent's."""
    if (child := os.fork()) == 0:
        path.write_text(make())
        os._exit(0)
    os.waitpid(child, 0)


def growth(command: str, folder: Path, only: str) -> bool:
    """Writes each shape in each of its forms, and reads those back, at a tenth and at full size."""
    passed = True
    for name, size, made_in, forms, make in (shape for shape in SHAPES if only in shape[0]):
        steps = [(made_in, form) for form in forms.split()]
        steps += [(form, "json") for form in forms.split() if form != made_in]
        for count in (size // 10, size):
            write(folder / f"{count}.{made_in}", partial(make, count))
        for source, form in steps:
            suffix = form if source == made_in != form else "out"
            small, large = (
                convert(command, folder / f"{n}.{source}", form, folder / f"{n}.{suffix}", 4 << 30)
                for n in (size // 10, size)
            )
            passed &= small.status == large.status == 0
            ratios = large.seconds / small.seconds, large.megabytes / small.megabytes
            print(f"{name:10} {source:>4} to {form:4}", large, *(f"x{r:4.1f}" for r in ratios))
    return passed


def refusals(command: str, folder: Path, only: str) -> bool:
    passed = True
    for name, form, make in (excess for excess in EXCESSES if only in excess[0]):
        write(folder / "plan", make)
        run = convert(command, folder / "plan", form, folder / "out", MAX_BYTES)
        is_refused = run.status == 2 and run.seconds < MAX_SECONDS
        passed &= is_refused
        verdict = "" if is_refused else f"FAILED with status {run.status}"
        print(f"{name:32}", run, verdict)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/hepegg", help="the command")
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "schema.sql").write_text(SCHEMA)
        passed = [part(args.bin, folder, args.only) for part in (growth, refusals)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
