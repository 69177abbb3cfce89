#!/usr/bin/env python3
"""Prints generated databases and queries, with the rows that a real engine gives, as JSON lines.

A line with `schema` and `tables` holds for the lines with `query` and `rows` after it.
"""

import argparse
import json
from datetime import date, datetime
from decimal import Decimal

from engines import start
from run_trials import generate
from typed.tables import ENGINES, schema, tables


def tagged(value: object) -> dict[str, str]:
    """A value that JSON has no form for."""
    kinds = {Decimal: "exact", date: "date", datetime: "timestamp"}
    return {kinds.get(type(value), "other"): str(value)}


def show(**line: object) -> None:
    def plain(part: object) -> object:
        if isinstance(part, list | tuple):
            return [plain(item) for item in part]
        return {"float": repr(part)} if isinstance(part, float) else part

    print(json.dumps({name: plain(part) for name, part in line.items()}, default=tagged))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("--count", type=int, default=500, help="how many queries")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with start(args.engine) as engine:
        for statement in schema(args.engine):
            engine.run(statement)
        if args.engine == "mysql":
            # Through this index, MariaDB 10.11 finds the row 1 for `i = 1.005`.
            engine.run("ALTER TABLE pair DROP PRIMARY KEY")
        rows = None
        for case in generate(engine, args):
            if case.rows != rows:
                rows = case.rows
                held = [engine.run(f"SELECT * FROM {table.name}") for table in tables(args.engine)]
                show(schema="\n".join(schema(args.engine)), tables=held)
            show(query=case.query.sql, rows=case.expected)


if __name__ == "__main__":
    main()
