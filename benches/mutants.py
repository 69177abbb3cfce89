#!/usr/bin/env python3
"""Send mutated queries through one `hepegg batch` with 2 GB of address space, under each program.

Every line must be answered: with a plan, with a loop, or with the reader's refusal of the query.
A workload is a folder with schema.sql and queries/*.sql. Times are processor times, on Linux.
"""

import argparse
import json
import os
import random
import re
import resource
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
ADDRESS_SPACE = 2_000_000_000
# A line that has had this much processor time is taken never to be answered.
PATIENCE = 60

TOKEN = re.compile(r"'[^']*'|\"[^\"]*\"|\d+\.\d+|[\w.]+|<>|!=|<=|>=|\|\||\S")
KIN = [
    ["=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM"],
    ["AND", "OR", "AND NOT"],
    ["+", "-"],
    ["SUM", "MIN", "MAX", "AVG", "COUNT", "STDDEV_POP"],
    ["UNION", "INTERSECT", "EXCEPT"],
    ["LEFT", "RIGHT", "FULL", "INNER"],
    ["IN", "NOT IN", "= SOME", "> ALL"],
    ["EXISTS", "NOT EXISTS"],
    ["SELECT", "SELECT DISTINCT"],
    ["WHERE", "WHERE FALSE AND", "WHERE RAND() < 0.5 AND", "WHERE EXISTS (SELECT 1) OR"],
]
NUMBERS = ["0", "1", "2147483647", "0.5", "1e308", "NULL", "(SELECT 1)", "(1 / 0)", "(1 + 1)"]
VALUES = ["COALESCE({0}, {0})", "NULLIF({0}, {0})", "CASE WHEN {0} IS NULL THEN NULL ELSE {0} END"]
TABLES = [
    "SELECT * FROM {t} UNION ALL SELECT * FROM {t} WHERE {c} IS NULL",
    "SELECT * FROM {t} EXCEPT SELECT * FROM {t} WHERE {n} = 7",
    "SELECT DISTINCT * FROM {t}",
    "SELECT * FROM {t} ORDER BY {c} LIMIT 3",
    "SELECT * FROM {t} WHERE {n} IN (1, 2, 3) OR {n} > 9",
    "SELECT m.* FROM {t} m JOIN (SELECT 10 AS k) v ON m.{n} = v.k",
    "SELECT m.* FROM {t} m JOIN (VALUES (1), (2)) v (k) ON m.{n} = v.k",
    "SELECT m.* FROM {t} m LEFT JOIN {t} o ON m.{n} = o.{n} + 1 AND o.{c} IS NOT NULL",
    "SELECT m.* FROM {t} m JOIN {t} o ON m.{n} IN (SELECT {n} FROM {t} WHERE {c} = o.{c})",
    "SELECT * FROM {t} m WHERE {n} NOT IN (SELECT {n} FROM {t} WHERE {c} = m.{c})",
    "SELECT m.* FROM {t} m, LATERAL (SELECT MAX({n}) AS k FROM {t} WHERE {c} = m.{c}) v",
    "SELECT * FROM {t} QUALIFY ROW_NUMBER() OVER (PARTITION BY {n} ORDER BY {c}) = 1",
]
QUERIES = [
    "SELECT * FROM ({0}) m LIMIT 0",
    "SELECT COUNT(*) FROM ({0}) m",
    "({0}) UNION ({0})",
    "WITH m AS ({0}) SELECT 1 FROM m a LEFT JOIN m b ON TRUE",
    "SELECT EXISTS ({0})",
]


class Table(NamedTuple):
    columns: list[str]
    numbers: list[str]


class Workload(NamedTuple):
    schema: str
    tables: dict[str, Table]
    queries: list[list[str]]


def read_workload(folder: Path) -> Workload:
    schema = (folder / "schema.sql").read_text()
    tables = {}
    for name, body in re.findall(r"(?is)CREATE TABLE\s+(\w+)\s*\((.*?);", schema):
        typed = re.findall(r"(?i)(\w+)\s+(int|bigint|decimal|varchar|char|text|date)", body)
        numbers = [column for column, kind in typed if kind.lower().endswith("int")]
        tables[name.lower()] = Table([column for column, _ in typed], numbers)
    texts = (re.sub("--.*", "", path.read_text()) for path in sorted(folder.glob("queries/*.sql")))
    return Workload(schema, tables, [TOKEN.findall(text.strip().rstrip(";")) for text in texts])


def mutated(workload: Workload, rng: random.Random) -> str:
    """One of the queries with up to four changes, most of which keep it valid."""
    tokens = list(rng.choice(workload.queries))
    columns = {column.lower() for table in workload.tables.values() for column in table.columns}

    def change(fits: Callable[[int], bool], make: Callable[[int], str]) -> None:
        if places := [at for at in range(len(tokens)) if fits(at)]:
            at = rng.choice(places)
            tokens[at] = make(at)

    def word(at: int) -> str:
        return tokens[at].upper() if 0 <= at < len(tokens) else ""

    def kin(at: int) -> list[str]:
        is_fixed = word(at + 2) == "*" or word(at - 2) == "BETWEEN"
        return next((words for words in KIN if word(at) in words and not is_fixed), [])

    def is_table(at: int) -> bool:
        table = workload.tables.get(word(at).lower())
        return bool(table and table.numbers) and word(at - 1) in ("FROM", "JOIN", ",")

    def derived(at: int) -> str:
        name, table = tokens[at], workload.tables[tokens[at].lower()]
        text = rng.choice(TABLES)
        text = text.format(t=name, c=rng.choice(table.columns), n=rng.choice(table.numbers))
        ends = "|,|\\)|WHERE|GROUP|ORDER|ON|JOIN|LEFT|RIGHT|FULL|INNER|UNION|INTERSECT|EXCEPT"
        return f"({text}) {name}" if re.fullmatch(ends, word(at + 1)) else f"({text})"

    def is_compared_column(at: int) -> bool:
        return word(at).lower().split(".")[-1] in columns and word(at + 1) in KIN[0]

    changes: list[tuple[Callable[[int], bool], Callable[[int], str]]] = [
        (lambda at: bool(kin(at)), lambda at: rng.choice(kin(at))),
        (is_table, derived),
        (lambda at: word(at).isdigit() and word(at - 1) in KIN[0], lambda _: rng.choice(NUMBERS)),
        (is_compared_column, lambda at: rng.choice(VALUES).format(tokens[at])),
        (lambda _: True, lambda _: rng.choice(["", rng.choice(tokens)])),
    ]
    for fits, make in rng.choices(changes, weights=[24, 21, 9, 6, 1], k=rng.randint(1, 4)):
        change(fits, make)
    query = " ".join(tokens)
    return rng.choice(QUERIES).format(query) if rng.random() < 0.15 else query


class Line(NamedTuple):
    program: str
    schema: str
    query: str


def outcome(answer: dict[str, str]) -> str:
    error = answer.get("error", "")
    if "plan" in answer:
        return "plan"
    if re.search(r"(certain|suspected) loop: ", error):
        return "loop"
    if error.startswith("plan:"):
        return "unsupported" if "not supported" in error else "invalid"
    return "FAULT"


def processor_time(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def send(lines: list[Line], pipe: IO[str]) -> None:
    try:
        with pipe:
            for program, schema, query in lines:
                case = {"schema": schema, "plan": query, "program": f"include {program}"}
                print(json.dumps(case), file=pipe)
    except BrokenPipeError:
        pass  # The missing answers tell.


def answers(binary: str, lines: list[Line]) -> Iterator[tuple[dict[str, str], float]]:
    """Each answer with its time, for as long as the process lasts."""
    with subprocess.Popen(
        [binary, "batch", "-", "--jobs", "1"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as batch:
        resource.prlimit(batch.pid, resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        threading.Thread(target=send, args=(lines, batch.stdin), daemon=True).start()
        before = 0.0
        while batch.stdout:
            limit = (int(before) + PATIENCE, resource.RLIM_INFINITY)
            resource.prlimit(batch.pid, resource.RLIMIT_CPU, limit)
            if not (text := batch.stdout.readline()):
                return
            now = processor_time(batch.pid)
            yield json.loads(text), now - before
            before = now


def main() -> None:
    built_in = sorted(path.stem for path in ROOT.glob("rulesets/programs/*.hep"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", type=Path, default=[ROOT / "benches/workload"])
    parser.add_argument("--bin", default=str(ROOT / "target/release/hepegg"))
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programs", nargs="+", default=built_in)
    args = parser.parse_args()

    rng, workloads = random.Random(args.seed), [read_workload(it) for it in args.workloads]
    # In order of workload, so that each schema is read once.
    sources = [workloads[n * len(workloads) // args.queries] for n in range(args.queries)]
    queries = [(workload.schema, mutated(workload, rng)) for workload in sources]
    lines = [Line(program, *query) for program in args.programs for query in queries]

    counts: Counter[str] = Counter()
    slowest: dict[str, float] = {}
    answered, faults = 0, 0
    for (answer, seconds), line in zip(answers(args.bin, lines), lines, strict=False):
        kind = outcome(answer)
        counts[kind] += 1
        slowest[kind] = max(slowest.get(kind, 0), seconds)
        answered, faults = answered + 1, faults + (kind == "FAULT")
        if kind == "FAULT" or seconds > 1:
            what = answer.get("error", "a plan")
            print(f"{line.program}, {seconds:.1f} s: {what}\n  {line.query}", file=sys.stderr)
        if answered % args.queries == 0:
            parts = (f"{counts[it]} {it} (at most {slowest[it]:.2f} s)" for it in sorted(counts))
            print(f"{line.program}: {', '.join(parts)}", flush=True)
            # Mutants that are mostly refused would show little.
            faults += counts["plan"] + counts["loop"] < args.queries / 2
            counts, slowest = Counter(), {}
    if answered < len(lines):
        sys.exit(f"no answer under {lines[answered].program} to: {lines[answered].query}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"{answered} lines answered in at most {peak} MB, with {faults} faults")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
