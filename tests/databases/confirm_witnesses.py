"""Runs the witnesses of `hepegg check` on a real database.

    hepegg check --pairs FILE --json --dialect postgres | confirm_witnesses.py --engine postgres

A witness is confirmed if the original runs, and the rewritten query fails or gives another result.
One that rests on a choice or a random number need not show. The exit status is 1 if any did not.
"""

import argparse
import json
import re
import sys
from collections import Counter
from contextlib import nullcontext

from engines import ERRORS, DuckDb, Engine, postgres

TITLES = re.compile(r"^-- The (?:original|rewritten plan):$", re.MULTILINE)


def frozen(value: object) -> object:
    """A row or a value, with its arrays as tuples."""
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def doubt(engine: Engine, script: str, ordered: bool) -> str | None:
    """Why the script does not show a difference, if it does not."""
    setup, original, rewritten = TITLES.split(script)
    engine.run("DROP SCHEMA IF EXISTS witness CASCADE")
    engine.run("CREATE SCHEMA witness; SET search_path = 'witness'")
    try:
        engine.run(setup + "SELECT 1")
        expected = engine.run(original)
    except ERRORS as error:
        return f"the original fails: {error}"
    try:
        actual = engine.run(rewritten)
    except ERRORS as error:
        # Only a failure that the rows cause counts, and not a query that the engine refuses.
        for table in reversed(re.findall(r'^CREATE TABLE ("(?:[^"]|"")*")', setup, re.MULTILINE)):
            engine.run(f"DELETE FROM {table}")
        try:
            engine.run(rewritten)
        except ERRORS:
            return f"the rewritten query fails without rows too: {error}"
        return None
    before, after = map(frozen, expected), map(frozen, actual)
    same = expected == actual if ordered else Counter(before) == Counter(after)
    return "the results are the same" if same else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["duckdb", "postgres"], default="duckdb")
    is_postgres = parser.parse_args().engine == "postgres"
    reports = [report for report in map(json.loads, sys.stdin) if report.get("script")]
    confirmed = 0
    with postgres() if is_postgres else nullcontext(DuckDb()) as engine:
        for report in reports:
            reason = doubt(engine, report["script"], report["kind"] == "order")
            confirmed += reason is None
            if reason:
                print(f"{report.get('name', 'the pair')}: {reason.splitlines()[0]}")
    print(f"{confirmed} of {len(reports)} witnesses confirmed")
    sys.exit(confirmed < len(reports))


if __name__ == "__main__":
    main()
