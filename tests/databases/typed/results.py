"""Compares two results of one query."""

import math
from datetime import date
from decimal import Decimal

from schema import Row
from typed.queries import Query

Cell = tuple[int, int | float | Decimal | str]


def cell(value: object, blurred: bool) -> Cell:
    """Numbers compare by value, and a date with its midnight."""
    if value is None:
        return 0, 0
    if isinstance(value, int | float | Decimal):
        return (1, value) if value == value else (2, "NaN")
    text = f"{value} 00:00:00" if type(value) is date else str(value)
    return 3, text.lower().rstrip() if blurred else text


def equal(left: Cell, right: Cell, blurred: bool) -> bool:
    (_, a), (_, b) = left, right
    if left == right or left[0] != right[0] or isinstance(a, str) or isinstance(b, str):
        return left == right
    if float not in (type(a), type(b)) or (abs(float(a)) >= 2**53 and type(a) is not type(b)):
        return False
    return math.isclose(a, b, rel_tol=1e-9 if blurred else 1e-12, abs_tol=1e-7 * blurred)


def difference(query: Query, expected: list[Row], actual: list[Row]) -> str | None:
    blurred = [column.blurred for column in query.columns]
    if any(len(row) != len(blurred) for row in actual):
        return f"{len(actual[0])} columns for {len(blurred)}"
    before, after = ([list(map(cell, row, blurred)) for row in rows] for rows in (expected, actual))
    if before == after:
        return None

    def same(left: list[Cell], right: list[Cell]) -> bool:
        return all(map(equal, left, right, blurred))

    missing, extra = [], sorted(after)
    for row in sorted(before):
        match = next((index for index, other in enumerate(extra) if same(row, other)), None)
        if match is None:
            missing.append(row)
        else:
            del extra[match]
    if missing or extra:
        lost, gained = (
            [tuple(value if tag else None for tag, value in row) for row in rows[:2]]
            for rows in (missing, extra)
        )
        return f"{len(actual)} rows for {len(expected)}; missing {lost}, extra {gained}"
    if query.ordered and not all(map(same, before, after)):
        return "the rows are in another order"
    return None
