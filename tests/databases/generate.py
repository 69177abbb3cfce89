"""Small databases that keep a schema's keys and draw on one query's constants."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from schema import Column, Data, Row, Table, Value

STRING = r"'(?:[^']|'')*'"
NUMBER = r"-?\d+(?:\.\d+)?(?:\s*[-+]\s*\d+)*"
CONSTANT = rf"(?:CAST\s*\(|DATE|\(|\s)*(?:{STRING}|{NUMBER})(?:\s+AS\s+DATE\s*\))?\)?"
TEST = re.compile(
    r"(?:(\w+)\.)?(\w+)(?:,\s*1,\s*\d+\))?\s*(NOT\s+)?"
    rf"(?:(<>|!=|<=|>=|=|<|>|LIKE\b)({CONSTANT})|(BETWEEN)({CONSTANT}\s+AND{CONSTANT})"
    rf"|(IN)\s*\(((?:{CONSTANT}\s*,)*{CONSTANT})|(IS\s+(?:NOT\s+)?NULL))",
    re.IGNORECASE,
)
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Test:
    """A comparison of a column with constants, as it is spelt in a query."""

    operator: str
    negated: bool
    constants: tuple[str, ...]

    def values(self, column: Column) -> list[Value]:
        """The constants as values of the column; none if they are of another type."""
        try:
            return [parse(constant, column) for constant in self.constants]
        except (ValueError, ArithmeticError):
            return []

    def passes(self, value: Any, column: Column) -> bool:
        if self.operator.startswith("IS"):
            return (value is None) != ("NOT" in self.operator)
        constants = self.values(column)
        if value is None or not constants:
            return False
        if self.operator == "LIKE":
            pattern = re.escape(self.constants[0]).replace("%", ".*").replace("_", ".")
            holds = re.fullmatch(pattern, str(value)) is not None
        elif self.operator == "BETWEEN":
            holds = constants[0] <= value <= constants[1]
        elif self.operator == "IN":
            holds = value in constants
        else:
            holds = COMPARISONS[self.operator](value, constants[0])
        return holds != self.negated


def parse(constant: str, column: Column) -> Value:
    if "CHAR" in column.type:
        return constant
    if column.type == "DATE":
        return date(*map(int, constant.split("-", 2)))
    if column.type == "TIMESTAMP":
        return datetime.fromisoformat(constant)
    number = sum(Decimal(term) for term in re.findall(r"[-+]?[^-+]+", constant.replace(" ", "")))
    if "INT" in column.type:
        return int(number)
    if column.type.startswith(("DECIMAL", "DOUBLE")):
        return round(Decimal(number), 2)
    raise ValueError(column.type)


def find_tests(query: str) -> dict[str, dict[str, list[Test]]]:
    """The query's tests, by column name and then by the alias before it."""
    tests: dict[str, dict[str, list[Test]]] = defaultdict(lambda: defaultdict(list))
    for match in TEST.finditer(query):
        alias, column, negated = match.group(1, 2, 3)
        name, *operands = (group for group in match.groups()[3:] if group)
        constants = tuple(
            constant[1:-1].replace("''", "'") if constant.startswith("'") else constant
            for constant in re.findall(f"{STRING}|{NUMBER}", "".join(operands))
        )
        test = Test(name.upper(), bool(negated), constants)
        tests[column.lower()][(alias or "").lower()].append(test)
    return tests


def candidates(column: Column, tests: list[Test]) -> list[Value]:
    """The constants, and values just beside them."""
    found: list[Value] = []
    patterns = [t.constants[0] for t in tests if t.operator == "LIKE" and not t.negated]
    for value in (value for test in tests for value in test.values(column)):
        if isinstance(value, str):
            spellings = [value, value + "x", *(value + other for other in patterns)]
            found += [text.replace("%", "")[: column.length].rstrip() for text in spellings]
        elif isinstance(value, date):
            found += [value + timedelta(days) for days in (-1, 0, 1)]
        elif isinstance(value, int | Decimal):
            found += [value - 1, value, value + 1]
    return found


def narrowed(table: Table, words: set[str]) -> Table:
    """A wide table without the nullable columns that the query does not name, which stay NULL."""
    if len(table.columns) <= 8:
        return table
    keys = [key for key in table.foreign_keys if any(c.lower() in words for c in key.columns)]
    kept = {name for names in table.keys + [key.columns for key in keys] for name in names}
    columns = [
        c for c in table.columns if not c.nullable or c.name in kept or c.name.lower() in words
    ]
    names = {column.name for column in columns}
    keys = [key for key in table.foreign_keys if names.issuperset(key.columns)]
    return Table(table.name, columns, table.keys, keys)


class Generator:
    """Makes databases for one query. A table with a simple key has the keys 1 to `size`."""

    def __init__(self, tables: list[Table], query: str) -> None:
        words = set(re.findall(r"\w+", query.lower()))
        self.tables = [narrowed(table, words) for table in tables if table.name.lower() in words]
        self.tests = find_tests(query)
        self.choices: dict[tuple[Column, str], tuple[list[Value], list[Value]]] = {}
        self.random = Random()
        self.size = 0

    def database(self, seed: int) -> Data:
        self.random.seed(seed)
        self.size = self.random.choice([2, 3, 4, 6, 10])
        data: Data = {}
        for table in self.tables:
            data[table.name] = self.rows(table, data)
        return data

    def rows(self, table: Table, data: Data) -> list[Row]:
        names = [column.name for column in table.columns]
        tested = (alias for name in names for alias in self.tests.get(name.lower(), {}))
        aliases = sorted(set(tested)) or [""]
        self.random.shuffle(aliases)
        has_simple_key = any(len(key) == 1 for key in table.keys)
        refers = any(
            re.search("_?(id|key|sk)$", name) and [name] not in table.keys for name in names
        )
        count = self.size * (self.random.choice([1, 4, 8]) if refers or not has_simple_key else 1)
        rows: list[dict[str, Value]] = []
        for number in range(1, count + 1):
            alias = aliases[number % len(aliases)]
            row = {column.name: self.value(column, alias) for column in table.columns}
            self.set_keys(table, row, number, data)
            if not any(all(row[c] == old[c] for c in key) for key in table.keys for old in rows):
                rows.append(row)
        return [tuple(row.values()) for row in rows]

    def set_keys(self, table: Table, row: dict[str, Value], number: int, data: Data) -> None:
        for column in table.columns:
            if [column.name] in table.keys and "INT" in column.type:
                row[column.name] = number
        for key in table.foreign_keys:
            if key.table not in data or any(row[name] is None for name in key.columns):
                continue
            other = next(other for other in self.tables if other.name == key.table)
            # Early rows are preferred, so that the references of different tables meet.
            pool = data[key.table][: self.size if len(key.columns) == 1 else None]
            target = dict(
                zip((c.name for c in other.columns), self.random.choice(pool), strict=True)
            )
            row.update(zip(key.columns, (target[name] for name in key.referenced), strict=True))

    def value(self, column: Column, alias: str) -> Value:
        """Mostly a value that passes the most of the alias's tests of the column."""
        tests = self.tests.get(column.name.lower(), {}).get(alias, [])
        if (column, alias) not in self.choices:
            near = candidates(column, tests)
            pool = [*near, *([None] if column.nullable else []), self.plain(column)]
            scores = [sum(test.passes(value, column) for test in tests) for value in pool]
            best = [v for v, score in zip(pool, scores, strict=True) if score == max(scores) > 0]
            self.choices[column, alias] = best, near
        best, near = self.choices[column, alias]
        draw = self.random.random()
        if draw < 0.04 and column.nullable:
            return None
        if draw > 0.25 and best:
            return self.random.choice(best)
        return self.random.choice(near) if draw > 0.08 and near else self.plain(column)

    def plain(self, column: Column) -> Value:
        small = self.random.randint(1, self.size)
        if "INT" in column.type:
            return small
        if "CHAR" in column.type:
            return "abAcdefghi"[small - 1]
        if column.type == "DATE":
            return date(2000, 1, 29) + timedelta(small)
        if column.type == "TIMESTAMP":
            return datetime(2000, 1, 29, 6) + timedelta(hours=13 * small)
        if column.type == "BOOLEAN":
            return small % 2 == 0
        if column.type.startswith(("DECIMAL", "DOUBLE")):
            return Decimal(self.random.randint(1, self.random.choice([500, 20000]))) / 100
        return None
