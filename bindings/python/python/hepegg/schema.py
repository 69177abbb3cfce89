"""Tables, with their statistics."""

import os
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from . import _native, database
from ._text import Source, Text, load


@lru_cache(maxsize=16)
def _catalog(ddl: Source, dialect: str | None, statistics: tuple[Source, ...]) -> _native.Catalog:
    return _native.Catalog(ddl, dialect, statistics)


class Schema:
    """`CREATE TABLE` and `CREATE FUNCTION` statements, and CSV statistics for the tables.

    Without statements, queries read the sample tables emp, dept and salgrade. `dialect` says whose
    SQL the statements and all queries are: standard, postgres, duckdb, mysql or sqlite.
    """

    def __init__(
        self,
        ddl: Text | Source = "",
        statistics: Text | Iterable[Text | Source] = (),
        *,
        dialect: str | None = None,
    ) -> None:
        files = [statistics] if isinstance(statistics, str | os.PathLike) else statistics
        self._statistics = tuple(load(text, "statistics") for text in files)
        self._ddl = load(ddl, "schema")
        if self._statistics and not self._ddl.text:
            self._ddl = Source("<sample schema>", _native.Catalog.sample())
        self._dialect = dialect
        self._native = _catalog(self._ddl, dialect, self._statistics)
        for warning in self._native.warnings():
            warnings.warn(warning, stacklevel=2)

    @classmethod
    def from_duckdb(cls, source: "database.Database") -> "Schema":
        """The tables of a DuckDB connection or file, with statistics gathered from their rows."""
        with database.connect(source) as connection:
            ddl = database.table_definitions(connection)
            return cls(ddl, database.gather_statistics(connection), dialect="duckdb")

    @property
    def tables(self) -> dict[str, list[str]]:
        """The names of each table's columns."""
        return dict(self._native.tables())

    @property
    def has_statistics(self) -> bool:
        return bool(self._statistics)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._ddl, self._dialect, self._statistics

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._ddl, self._dialect, self._statistics = state
        self._native = _catalog(*state)

    def __repr__(self) -> str:
        return f"<Schema of {', '.join(self.tables) or 'the sample tables'}>"


def as_schema(schema: Schema | Text | None) -> Schema:
    return schema if isinstance(schema, Schema) else Schema(schema or "")
