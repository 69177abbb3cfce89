#!/usr/bin/env python3
"""Checks that each query of a workload, and the SQL that hepegg makes of it, give the same rows.

A workload is a folder with schema.sql, and either queries/*.sql or one queries.sql in which a line
`-- name: NAME` starts each query. The exit status is 1 if a query differs or fails, or if fewer
than half give a result other than their result on empty tables.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import duckdb

from engines import ERRORS, DuckDb, Engine, load, start
from generate import Generator
from schema import Row, Table, Value, quoted, read_schema

# Dialects differ in the digits that they keep of a quotient or an average.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Query:
    name: str
    original: str
    optimized: str


@dataclass(frozen=True)
class Bench:
    """Where the original runs, and where the optimized SQL does; mostly the same database."""

    reference: Engine
    subject: Engine

    def engines(self) -> list[Engine]:
        return (
            [self.reference] if self.reference is self.subject else [self.reference, self.subject]
        )


class DifferenceError(Exception):
    pass


def read_queries(workload: Path) -> dict[str, str]:
    if not (workload / "queries.sql").exists():
        return {path.stem: path.read_text() for path in sorted(workload.glob("queries/*.sql"))}
    parts = re.split(
        r"^-- name: (.*)\n", (workload / "queries.sql").read_text(), flags=re.MULTILINE
    )
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def optimize(args: argparse.Namespace, schema: str) -> list[tuple[str, dict[str, str]]]:
    """Each query under each program, with hepegg's answer."""
    cases = [
        {
            "name": f"{name} under {program.name}" if program else name,
            "schema": schema,
            "plan": query,
            "program": program and program.read_text(),
        }
        for name, query in read_queries(args.workload).items()
        for program in args.program or [None]
        if fnmatch(name, args.only)
    ]
    lines = map(json.dumps, cases)
    source = "postgres" if args.engine == "postgres" else "duckdb"
    command = [
        args.bin,
        "batch",
        "-",
        "--to=sql",
        f"--dialect={args.engine}",
        f"--input-dialect={source}",
    ]
    done = subprocess.run(
        command, input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=False
    )
    answers = [json.loads(line) for line in done.stdout.split("\n") if line]
    return [(case["plan"], answer) for case, answer in zip(cases, answers, strict=True)]


def comparable(value: Value) -> tuple[int, float, str]:
    """Drivers give one value as different Python types, and PostgreSQL pads CHAR."""
    if value is None:
        return 0, 0.0, ""
    if isinstance(value, bool | int | float | Decimal):
        # Where SQL fails on a division by zero, DuckDB gives NULL, infinity or NaN.
        return (1, float(value), "") if math.isfinite(value) else (0, 0.0, "")
    return 2, 0.0, str(value).removesuffix(" 00:00:00")


def same(expected: list[Row], actual: list[Row], ordered: bool = False) -> bool:
    def cells(rows: list[Row]) -> list[tuple[int, float, str]]:
        converted = [[comparable(value) for value in row] for row in rows]
        if not ordered:
            converted.sort(
                key=lambda row: [(kind, float(f"{n:.6g}"), s.rstrip()) for kind, n, s in row]
            )
        return [cell for row in converted for cell in row]

    return [len(row) for row in expected] == [len(row) for row in actual] and all(
        (a[0], a[2].rstrip()) == (b[0], b[2].rstrip())
        and math.isclose(a[1], b[1], rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        for a, b in zip(cells(expected), cells(actual), strict=True)
    )


@cache
def order_columns(query: str) -> list[int]:
    """The result's columns that lead its ORDER BY, as far as they are named or numbered there."""
    [(text,)] = duckdb.execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()
    node = json.loads(text)["statements"][0]["node"]
    keys = [
        key["expression"] for modifier in node["modifiers"] for key in modifier.get("orders", [])
    ]
    while node.get("children"):
        node = node["children"][0]
    items = node.get("select_list", [])
    if any(item["class"] == "STAR" for item in items):
        items = []
    names = [[item["alias"]] if item["alias"] else item.get("column_names") for item in items]
    columns = []
    for key in keys:
        if key["class"] == "CONSTANT":
            columns.append(int(key["literal"]["text"]) - 1)
        elif key["class"] == "COLUMN_REF" and key["column_names"] in names:
            columns.append(names.index(key["column_names"]))
        else:
            break
    return columns


def compare(bench: Bench, query: Query, expected: list[Row]) -> None:
    actual = bench.subject.run(query.optimized)
    if not same(expected, actual):
        missing = [row for row in expected if not any(same([row], [other]) for other in actual)]
        extra = [row for row in actual if not any(same([row], [other]) for other in expected)]
        raise DifferenceError(
            f"{len(actual)} rows for {len(expected)}; missing {missing[:2]}, extra {extra[:2]}"
        )
    columns = order_columns(query.original)
    keys = [
        [tuple(row[column] for column in columns) for row in rows] for rows in (expected, actual)
    ]
    if not same(keys[0], keys[1], ordered=True):
        raise DifferenceError("the rows are in another order")


def check_generated(
    bench: Bench, tables: list[Table], query: Query, empty: list[Row], tries: int
) -> bool:
    """Compares on databases until one gives a result other than `empty`. Says whether one did."""
    generator = Generator(tables, query.original)
    for seed in range(tries):
        data = generator.database(seed)
        for engine in bench.engines():
            load(engine, generator.tables, data)
        try:
            expected = bench.reference.run(query.original)
        except ERRORS:
            # These rows make it divide by zero, or give a scalar sub-query several rows.
            continue
        compare(bench, query, expected)
        if not same(expected, empty):
            return True
    return False


def load_tpch(bench: Bench, tables: list[Table], scale: float) -> None:
    program = shutil.which("tpchgen-cli") or Path(sys.executable).with_name("tpchgen-cli")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [program, "csv", f"--scale-factor={scale}", f"--output-dir={folder}"],
            check=True,
            capture_output=True,
        )
        for engine in bench.engines():
            for table in tables:
                engine.copy(table, Path(folder, f"{table.name}.csv"))
                if not isinstance(engine, DuckDb):
                    indexed = table.keys + [key.columns for key in table.foreign_keys]
                    for number, columns in enumerate(indexed):
                        index = quoted(f"{table.name}_{number}")
                        keys = ", ".join(map(quoted, columns))
                        engine.run(f"CREATE INDEX {index} ON {quoted(table.name)} ({keys})")
            engine.run("ANALYZE")


def check_workload(args: argparse.Namespace, bench: Bench) -> bool:
    schema = (args.workload / "schema.sql").read_text()
    cases = optimize(args, schema)
    tables = read_schema(schema)
    for engine in bench.engines():
        for table in tables:
            engine.run(table.definition())
    failures: dict[str, str] = {}
    on_empty: dict[Query, list[Row]] = {}
    for original, answer in cases:
        try:
            if "error" in answer:
                raise DifferenceError(answer["error"])
            query = Query(answer["name"], original, answer["plan"])
            empty = bench.reference.run(query.original)
            compare(bench, query, empty)
            on_empty[query] = empty
        except (DifferenceError, *ERRORS) as error:
            failures[answer["name"]] = str(error)
    if args.tpch:
        load_tpch(bench, tables, args.tpch)
    telling = 0
    for query, empty in on_empty.items():
        try:
            if args.tpch:
                expected = bench.reference.run(query.original)
                compare(bench, query, expected)
                telling += not same(expected, empty)
            else:
                telling += check_generated(bench, tables, query, empty, args.tries)
        except (DifferenceError, *ERRORS) as error:
            failures[query.name] = str(error)
    for name, reason in sorted(failures.items()):
        print(f"{name}: {reason}")
    print(
        f"{args.workload.name} on {args.engine}: {len(cases) - len(failures)} of {len(cases)}"
        f" give the same rows; {telling} give rows other than on empty tables"
    )
    return bool(cases) and not failures and 2 * telling >= len(cases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--bin", default="target/release/hepegg", help="the hepegg command")
    parser.add_argument(
        "--program", type=Path, nargs="+", help="programs to use instead of the standard one"
    )
    parser.add_argument(
        "--engine",
        choices=["duckdb", "mysql", "postgres", "sqlite"],
        default="duckdb",
        help="for MySQL and SQLite, which cannot read most originals, they run on DuckDB",
    )
    parser.add_argument("--tpch", type=float, metavar="SCALE", help="use tpchgen-cli's data")
    parser.add_argument("--tries", type=int, default=12, help="the most databases for a query")
    parser.add_argument("--only", default="*", metavar="GLOB", help="the names of the queries")
    args = parser.parse_args()
    with start(args.engine) as subject:
        if args.engine == "mysql":
            # The tables are made with quoted names, and DuckDB's text tells letter case apart.
            subject.run("SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES')")
            subject.run("ALTER DATABASE trial COLLATE utf8mb4_nopad_bin")
            subject.run("SET NAMES utf8mb4 COLLATE utf8mb4_nopad_bin")
        bench = Bench(DuckDb() if args.engine in ("mysql", "sqlite") else subject, subject)
        return 0 if check_workload(args, bench) else 1


if __name__ == "__main__":
    sys.exit(main())
