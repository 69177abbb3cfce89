"""Statistics and true row counts from a DuckDB database. It needs the `duckdb` package."""

import csv
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from ._native import SubPlan
from .errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Database: TypeAlias = "DuckDBPyConnection | str | os.PathLike[str]"

_FIELDS = ["table", "column", "rows", "distinct", "nulls", "min", "max", "width", "value", "count"]
_OWN_TABLES = "FROM duckdb_tables() WHERE database_name = current_database() ORDER BY table_oid"
_ORDERED_TYPES = ("NUMERIC", "STRING", "BOOLEAN", "DATETIME")
# In a column with too many values to list, a common one has this many times the average count.
_COMMON_FACTOR = 1.5
_LONGEST_VALUE = 100
_INFINITE = {"nan", "-nan", "inf", "-inf", "infinity", "-infinity"}


@contextmanager
def connect(database: Database) -> Iterator["DuckDBPyConnection"]:
    """A file is opened for reading, and closed afterwards. A connection stays open."""
    if not isinstance(database, str | os.PathLike):
        yield database
        return
    import duckdb

    with duckdb.connect(os.fspath(database), read_only=True) as connection:
        yield connection


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_text(text: str) -> str:
    """Keeps a spreadsheet from taking text for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def table_definitions(connection: "DuckDBPyConnection") -> str:
    return "\n".join(sql for (sql,) in connection.execute(f"SELECT sql {_OWN_TABLES}").fetchall())


def gather_statistics(database: Database, *, common: int = 25) -> str:
    """Exact statistics of every table of a connection or file, as the CSV that `--stats` takes.

    Each column gets its distinct values, NULLs, minimum and maximum, and up to `common` of its most
    common values. Text also gets its average bytes.
    """
    text = io.StringIO()
    writer = csv.DictWriter(text, _FIELDS, lineterminator="\n")
    writer.writeheader()
    with connect(database) as connection:
        tables = connection.execute(f"SELECT table_oid, schema_name, table_name {_OWN_TABLES}")
        for oid, schema, table in sorted(tables.fetchall(), key=lambda row: row[1:]):
            name = table if schema == "main" else f"{schema}.{table}"
            lines = _describe(connection, oid, f"{quoted(schema)}.{quoted(table)}", common)
            writer.writerows({"table": name} | line for line in lines)
    return text.getvalue()


def _describe(
    connection: "DuckDBPyConnection", oid: int, table: str, common: int
) -> Iterator[dict[str, object]]:
    [(rows,)] = connection.execute(f"SELECT count(*) FROM {table}").fetchall()
    yield {"rows": rows}
    columns = connection.execute(
        """SELECT column_name, (SELECT any_value(type_category) FROM duckdb_types()
             WHERE internal AND type_oid = data_type_id AND logical_type <> 'INTERVAL')
           FROM duckdb_columns() WHERE table_oid = ? ORDER BY column_index""",
        [oid],
    )
    for name, category in columns.fetchall():
        column = quoted(name)
        length = f"strlen({column})" if category == "STRING" else "0"
        [(distinct, values, width, *ends)] = connection.execute(
            f"""SELECT count(DISTINCT {column}), count({column}), avg({length}),
                       min({column})::VARCHAR, max({column})::VARCHAR FROM {table}"""
        ).fetchall()
        line = {"column": name, "distinct": distinct, "nulls": rows - values}
        is_finite = category == "STRING" or _INFINITE.isdisjoint(ends)
        if category not in _ORDERED_TYPES or not values or not is_finite:
            yield line
            continue
        if category == "STRING":
            line["width"] = round(width, 1)
        spell = as_text if category == "STRING" else str
        yield line | {
            "min": spell(ends[0][:_LONGEST_VALUE]),
            "max": spell(ends[1][:_LONGEST_VALUE]),
        }
        if distinct == values:
            continue
        least = 0 if distinct <= common else _COMMON_FACTOR * values / distinct
        frequent = connection.execute(
            f"""SELECT {column}::VARCHAR, count(*) FROM {table} WHERE {column} IS NOT NULL
                GROUP BY {column} HAVING count(*) > ? ORDER BY 2 DESC, 1 LIMIT ?""",
            [least, common],
        )
        for value, count in frequent.fetchall():
            if value.strip() and len(value) <= _LONGEST_VALUE:
                yield {"column": name, "value": spell(value), "count": count}


def true_cardinality(
    connection: "DuckDBPyConnection", *, most: float = 1e8
) -> Callable[[SubPlan], float | None]:
    """A cardinality function that counts each sub-plan's rows on DuckDB.

    The estimate stands where it is over `most`, or the sub-plan reads the row of an outer query.
    """

    @cache
    def count(sql: str) -> float:
        return float(connection.execute(f"SELECT count(*) FROM ({sql})").fetchall()[0][0])

    def cardinality(plan: SubPlan) -> float | None:
        try:
            return count(plan.to_sql("duckdb")) if plan.rows <= most else None
        except InputError:
            return None

    return cardinality
