#!/usr/bin/env python3
"""Checks on DuckDB the plans that `hepegg compare FOLDER --json` found for a workload.

Each plan that is cheaper than Hep's must give the rows of its query; compare_rows.py checks Hep's.
With --tpch, both are also timed with DuckDB's optimizer off. A difference gives exit status 1.
"""

import argparse
import json
import math
import subprocess
import sys
import threading
import time
from pathlib import Path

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


def to_sql(binary: str, schema: str, plans: list[str]) -> dict[str, dict[str, str]]:
    """hepegg's answer for each plan's text."""
    cases = [{"name": "", "schema": schema, "plan": plan, "program": "#"} for plan in plans]
    done = subprocess.run(
        [binary, "batch", "-", "--to=sql", "--dialect=duckdb"],
        input="\n".join(map(json.dumps, cases)),
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    answers = [json.loads(line) for line in done.stdout.split("\n") if line]
    return dict(zip(plans, answers, strict=True))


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path)
    parser.add_argument("found", type=Path, help="the lines that `compare --json` printed")
    parser.add_argument("--bin", default="target/release/hepegg", help="the hepegg command")
    parser.add_argument("--tpch", type=float, metavar="SCALE", help="use tpchgen-cli's data")
    parser.add_argument("--tries", type=int, default=12, help="the most databases for a query")
    parser.add_argument("--limit", type=float, default=10, help="seconds for one timed run")
    args = parser.parse_args()

    schema, originals = (args.workload / "schema.sql").read_text(), read_queries(args.workload)
    lines = [json.loads(line) for line in args.found.read_text().split("\n") if line]
    failures = [f"{line['name']}: {line['error']}" for line in lines if "error" in line]
    cheaper = {
        (line["name"], line[search]["plan"]): (search, line["hep"]["plan"])
        for line in lines
        for search in reversed(SEARCHES)
        if search in line and line[search]["ratio"] > 1
    }
    plans = {plan for _, plan in cheaper} | {hep for _, hep in cheaper.values() if args.tpch}
    answers = to_sql(args.bin, schema, sorted(plans))

    engine, tables = DuckDb(), read_schema(schema)
    bench = Bench(engine, engine)
    for table in tables:
        engine.run(table.definition())
    on_empty = {name: engine.run(originals[name]) for name, _ in cheaper}
    if args.tpch:
        load_tpch(bench, tables, args.tpch)
    agreeing, telling = 0, 0
    for (name, plan), (search, _) in cheaper.items():
        try:
            if "error" in answers[plan]:
                raise DifferenceError(answers[plan]["error"])
            query = Query(name, originals[name], answers[plan]["plan"])
            if args.tpch:
                expected = engine.run(query.original)
                compare(bench, query, expected)
                telling += not same(expected, on_empty[name])
            else:
                telling += check_generated(bench, tables, query, on_empty[name], args.tries)
            agreeing += 1
        except (DifferenceError, *ERRORS) as error:
            failures.append(f"{name} by {search}: {error}")
    print(
        *failures,
        f"{args.workload.name}: {agreeing} of {len(cheaper)} cheaper plans give the same rows;"
        f" {telling} give rows other than on empty tables",
        sep="\n",
        flush=True,
    )

    if args.tpch and not failures:
        engine.run("PRAGMA disable_optimizer")
        print("query  search      hep, ms  found, ms")
        for (name, plan), (search, hep) in cheaper.items():
            if search == "saturation":
                old, new = (seconds(engine, answers[p]["plan"], args.limit) for p in (hep, plan))
                print(f"{name:6} {search:10} {old * 1e3:8.1f} {new * 1e3:10.1f}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
