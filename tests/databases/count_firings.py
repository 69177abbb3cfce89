#!/usr/bin/env python3
"""Counts the standard program's firings on workloads, in each dialect.

A workload is a folder with `schema.sql` and `queries/*.sql`. The exit status is 1 if an engine's
dialect has under 90% of the firings that `standard` has.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from typed.tables import ENGINES


def count(binary: str, workload: Path, dialect: str) -> tuple[int, list[str]]:
    """The firings, and the queries that are refused or left as they are."""
    schema = (workload / "schema.sql").read_text()
    lines = [
        json.dumps({"name": query.stem, "schema": schema, "plan": query.read_text()})
        for query in sorted((workload / "queries").glob("*.sql"))
    ]
    command = [binary, "batch", "-", "--to=sql", f"--dialect={dialect}"]
    done = subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True, check=False
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    untouched = [it["name"] for it in answers if "error" in it or "left as it is" in str(it)]
    return sum(len(answer.get("firings", [])) for answer in answers), untouched


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, nargs="+")
    parser.add_argument("--bin", default="target/release/hepegg", help="the hepegg command")
    args = parser.parse_args()
    shares = []
    for workload in args.workloads:
        standard, _ = count(args.bin, workload, "standard")
        for engine in ENGINES:
            firings, untouched = count(args.bin, workload, engine)
            shares.append(firings / standard)
            print(
                f"{workload.name}, {engine}: {firings} of {standard}, {shares[-1]:.1%}", *untouched
            )
    return 0 if min(shares) >= 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())
