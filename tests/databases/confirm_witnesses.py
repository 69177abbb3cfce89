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

from engines import ERRORS, Engine, start
from typed.tables import ENGINES

TITLES = re.compile(r"^-- The (?:original|rewritten plan):$", re.MULTILINE)
COMMENTS = re.compile(r"^--.*", re.MULTILINE)
FIRST_INSERT = re.compile(r"^(?:INSERT|WITH|BEGIN)\b", re.MULTILINE)
SAME = "the results are the same"


def frozen(value: object) -> object:
    """A row or a value that can be counted: with its arrays as tuples, and NaN equal to itself."""
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    return repr(value) if isinstance(value, dict) or value != value else value


def doubt(engine: Engine, parts: list[str], ordered: bool) -> str | None:
    """Why the queries do not differ on the database that the first part makes, if they do not."""
    setup, original, rewritten = parts
    try:
        engine.restart(setup)
    except ERRORS as error:
        return f"it does not load: {error}"
    try:
        expected = engine.run(COMMENTS.sub("", original))
    except ERRORS as error:
        return f"the original fails: {error}"
    try:
        actual = engine.run(COMMENTS.sub("", rewritten))
    except ERRORS as error:
        # Only a failure that the rows cause counts, and not a query that the engine refuses.
        engine.restart(FIRST_INSERT.split(setup)[0])
        try:
            engine.run(COMMENTS.sub("", rewritten))
        except ERRORS:
            return f"the rewritten query fails without rows too: {error}"
        return None
    before, after = list(map(frozen, expected)), list(map(frozen, actual))
    same = before == after if ordered else Counter(before) == Counter(after)
    return SAME if same else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=ENGINES, default="duckdb")
    name = parser.parse_args().engine
    reports = [report for report in map(json.loads, sys.stdin) if report.get("script")]
    confirmed = 0
    with start(name) as engine:
        for report in reports:
            reason = doubt(engine, TITLES.split(report["script"]), report["kind"] == "order")
            confirmed += reason is None
            if reason:
                print(f"{report.get('name', 'the pair')}: {reason.splitlines()[0]}")
    print(f"{confirmed} of {len(reports)} witnesses confirmed")
    sys.exit(confirmed < len(reports))


if __name__ == "__main__":
    main()
