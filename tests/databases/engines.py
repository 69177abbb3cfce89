"""The databases that queries are run on."""

import getpass
import itertools
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from csv import reader
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Protocol

import duckdb
import psycopg

from schema import Data, Row, Table, Value, quoted

ERRORS = (duckdb.Error, psycopg.Error, sqlite3.Error)


class Engine(Protocol):
    def run(self, sql: str) -> list[Row]: ...

    def copy(self, table: Table, csv: Path) -> None:
        """Loads a file that has a heading."""


class DuckDb:
    def __init__(self) -> None:
        # One thread adds floats, and breaks ties, in the same order every time.
        self.connection = duckdb.connect(config={"threads": 1, "memory_limit": "1GB"})

    def run(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def copy(self, table: Table, csv: Path) -> None:
        self.run(f"COPY {quoted(table.name)} FROM {literal(str(csv))} (HEADER)")


class Sqlite:
    def __init__(self) -> None:
        self.connection = sqlite3.connect(":memory:")

    def run(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def copy(self, table: Table, csv: Path) -> None:
        marks = ", ".join("?" * len(table.columns))
        with csv.open(newline="") as file:
            rows = itertools.islice(reader(file), 1, None)
            self.connection.executemany(f"INSERT INTO {quoted(table.name)} VALUES ({marks})", rows)


class Postgres:
    def __init__(self, port: int) -> None:
        self.connection = psycopg.connect(
            host="127.0.0.1", port=port, user="postgres", autocommit=True
        )

    def run(self, sql: str) -> list[Row]:
        cursor = self.connection.execute(sql.encode())
        return cursor.fetchall() if cursor.description else []

    def copy(self, table: Table, csv: Path) -> None:
        statement = f"COPY {quoted(table.name)} FROM STDIN (FORMAT CSV, HEADER)"
        with self.connection.cursor().copy(statement.encode()) as copy:
            copy.write(csv.read_bytes())


@contextmanager
def postgres() -> Iterator[Postgres]:
    """A server of its own on loopback, which is stopped and removed afterwards."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if initdb is None:
        raise SystemExit("PostgreSQL is not installed: apt-get install postgresql")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        # The server refuses to run as root.
        user = "postgres" if getpass.getuser() == "root" else None
        if user:
            shutil.chown(folder, user)

        def call(program: str, *args: str) -> None:
            command = [str(Path(initdb).with_name(program)), "-D", "data", *args]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call(
            "initdb",
            "--auth=trust",
            "--username=postgres",
            "--locale=C",
            "--encoding=UTF8",
            "--no-sync",
        )
        options = (
            f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c jit=off -c statement_timeout=60s"
        )
        call("pg_ctl", "--wait", "--log=log", "-o", options, "start")
        try:
            yield Postgres(port)
        finally:
            call("pg_ctl", "--mode=immediate", "stop")


def literal(value: Value) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str | date):
        return "'" + str(value).replace("'", "''") + "'"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def load(engine: Engine, tables: list[Table], data: Data) -> None:
    """Replaces the rows of the tables."""
    for table in tables:
        names = ", ".join(quoted(column.name) for column in table.columns)
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in data[table.name])
        engine.run(f"DELETE FROM {quoted(table.name)}")
        engine.run(f"INSERT INTO {quoted(table.name)} ({names}) VALUES {values}")
