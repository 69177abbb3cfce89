#!/usr/bin/env python3
"""Runs the three searches on a workload, says how they do against Hep, and checks them on DuckDB.

Each search's plan must give the rows of its query. With --tpch, saturation's cheaper plans are
also timed beside Hep's, with DuckDB's optimizer off. A difference gives exit status 1.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import duckdb

from compare_rows import (
    Bench,
    DifferenceError,
    Query,
    check_generated,
    compare,
    load_tpch,
    read_queries,
    same,
)
from engines import ERRORS, DuckDb
from schema import read_schema

SEARCHES = ["saturation", "staged", "volcano"]
RUNS = 3
# Times that differ by less than this factor count as the same.
NOISE = 1.1

# What `hepegg compare --json` prints for one query.
Line = dict[str, Any]


def search(args: argparse.Namespace) -> list[Line]:
    command = [args.bin, "compare", args.workload / "queries", "--search=all", "--json"]
    command += [f"--schema={args.workload / 'schema.sql'}", f"--program={args.program}"]
    command += [f"--stats={path}" for path in sorted(args.workload.glob("*.csv"))]
    command += ["--input-dialect=duckdb", "--to=sql", "--dialect=duckdb"]
    command += [f"--max-matches={args.max_matches}"] if args.max_matches else []
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def print_gains(lines: list[Line]) -> None:
    print("search      cheaper  by 10%  by 2x  saturated   median  geometric mean")
    for name in SEARCHES:
        ratios = [line[name]["ratio"] for line in lines]
        cheaper, tenth, half = (sum(ratio > bar for ratio in ratios) for bar in (1, 1.1, 2))
        saturated = sum(line[name]["stop"] == "saturated" for line in lines)
        print(
            f"{name:10} {cheaper:8} {tenth:7} {half:6} {saturated:10}"
            f" {statistics.median(ratios):8.3g} {statistics.geometric_mean(ratios):15.3g}",
            flush=True,
        )


def check_rows(args: argparse.Namespace, engine: DuckDb, lines: list[Line]) -> bool:
    """Leaves TPC-H's data in the database."""
    bench, originals = Bench(engine, engine), read_queries(args.workload)
    tables = read_schema((args.workload / "schema.sql").read_text())
    for table in tables:
        engine.run(table.definition())
    on_empty = {name: engine.run(query) for name, query in originals.items()}
    if args.tpch:
        load_tpch(bench, tables, args.tpch)
    plans = {
        Query(line["name"], originals[line["name"]], line[name]["plan"]): name
        for line in lines
        for name in reversed(SEARCHES)
    }
    agreeing, telling = 0, 0
    for query, name in plans.items():
        try:
            if args.tpch:
                expected = engine.run(query.original)
                compare(bench, query, expected)
                telling += not same(expected, on_empty[query.name])
            else:
                telling += check_generated(bench, tables, query, on_empty[query.name], args.tries)
            agreeing += 1
        except (DifferenceError, *ERRORS) as error:
            print(f"{query.name} by {name}: {error}", flush=True)
    print(
        f"{agreeing} of {len(plans)} distinct plans give the same rows;"
        f" {telling} give rows other than on empty tables",
        flush=True,
    )
    return agreeing == len(plans) and 2 * telling >= len(plans)


def seconds(engine: DuckDb, sql: str, limit: float) -> float:
    """The least processor time of a few runs, or infinity if one is not done within the limit."""
    times = []
    for _ in range(RUNS):
        timer, start = threading.Timer(limit, engine.connection.interrupt), time.process_time()
        timer.start()
        try:
            engine.run(sql)
        except (duckdb.InterruptException, duckdb.OutOfMemoryException):
            return math.inf
        finally:
            timer.cancel()
        times.append(time.process_time() - start)
    return min(times)


def print_times(engine: DuckDb, lines: list[Line], limit: float) -> None:
    engine.run("PRAGMA disable_optimizer")
    print("query  hep/cost    hep, ms  found, ms")
    for line in lines:
        if (ratio := line["saturation"]["ratio"]) > 1:
            old, new = (seconds(engine, line[key]["plan"], limit) for key in ("hep", "saturation"))
            verdict = "faster" if old > new * NOISE else "slower" if new > old * NOISE else ""
            print(
                f"{line['name']:6} {ratio:8.3g} {old * 1e3:10.1f} {new * 1e3:10.1f}  {verdict}",
                flush=True,
            )


def main() -> int:
    explore = Path(__file__).parents[2] / "examples/explore.hep"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path, help="with schema.sql, statistics and queries/")
    parser.add_argument("--bin", default="target/release/hepegg", help="the hepegg command")
    parser.add_argument("--program", default=explore, help="by default examples/explore.hep")
    parser.add_argument("--max-matches", type=int, help="another budget than the default")
    parser.add_argument("--tpch", type=float, metavar="SCALE", help="use tpchgen-cli's data")
    parser.add_argument("--tries", type=int, default=12, help="the most databases for a query")
    parser.add_argument("--limit", type=float, default=10, help="seconds for one timed run")
    args = parser.parse_args()

    answers, engine = search(args), DuckDb()
    lines = [line for line in answers if "error" not in line]
    print(f"{args.workload.name}: {len(lines)} of {len(answers)} queries are compared")
    if not lines:
        return 1
    print_gains(lines)
    agrees = check_rows(args, engine, lines)
    if args.tpch and agrees:
        print_times(engine, lines, args.limit)
    return 0 if agrees and len(lines) == len(answers) else 1


if __name__ == "__main__":
    sys.exit(main())
