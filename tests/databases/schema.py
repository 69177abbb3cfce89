"""A workload's tables, as DuckDB reads them from its schema."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

import duckdb

Value = None | bool | int | float | Decimal | str | date | datetime
Row = tuple[Value, ...]
Data = dict[str, list[Row]]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nullable: bool
    length: int | None


@dataclass(frozen=True)
class ForeignKey:
    columns: list[str]
    table: str
    referenced: list[str]


@dataclass
class Table:
    name: str
    columns: list[Column] = field(default_factory=list)
    keys: list[list[str]] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)

    def definition(self) -> str:
        """CREATE TABLE without constraints, so that tables can be loaded in any order."""
        columns = ", ".join(f"{quoted(column.name)} {column.type}" for column in self.columns)
        return f"CREATE TABLE {quoted(self.name)} ({columns})"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_schema(text: str) -> list[Table]:
    """The tables in the order declared, in which a referenced table comes first."""
    text = re.sub(r"\)\s*WITH\s*\([^)]*\)\s*;", ");", text, flags=re.IGNORECASE)
    with duckdb.connect() as database:
        database.execute(text)
        columns = database.execute(
            "SELECT table_name, column_name, data_type, is_nullable FROM duckdb_columns()"
            " WHERE NOT internal ORDER BY table_oid, column_index"
        ).fetchall()
        constraints = database.execute(
            "SELECT table_name, constraint_type, constraint_column_names, referenced_table,"
            " referenced_column_names FROM duckdb_constraints()"
        ).fetchall()
    tables: dict[str, Table] = {}
    for table, name, kind, nullable in columns:
        # DuckDB forgets the length of a string, and whether it is padded.
        declared = re.search(
            rf"TABLE\s+{re.escape(table)}\b.*?\b{re.escape(name)}\s+(\w*CHAR\s*\((\d+)\))?",
            text,
            flags=re.IGNORECASE | re.DOTALL,
        )
        if declared and declared[1]:
            column = Column(name, declared[1].upper(), nullable, int(declared[2]))
        else:
            portable = re.sub("_M?S$", "", kind).replace("DOUBLE", "DOUBLE PRECISION")
            column = Column(name, portable, nullable, None)
        tables.setdefault(table, Table(table)).columns.append(column)
    for table, kind, names, other, referenced in constraints:
        if kind == "FOREIGN KEY":
            tables[table].foreign_keys.append(ForeignKey(names, other, referenced))
        elif kind in ("PRIMARY KEY", "UNIQUE"):
            tables[table].keys.append(names)
    return list(tables.values())
