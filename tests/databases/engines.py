"""The databases that queries are run on."""

import getpass
import itertools
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from csv import reader
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Protocol

import duckdb
import psycopg
import pymysql
from pymysql.constants import CLIENT

from schema import Data, Row, Table, Value, quoted

ERRORS = (duckdb.Error, psycopg.Error, pymysql.Error, sqlite3.Error)


class Engine(Protocol):
    def run(self, sql: str) -> list[Row]: ...

    def copy(self, table: Table, csv: Path) -> None:
        """Loads a file that has a heading."""

    def restart(self, script: str) -> None:
        """Drops everything, and runs the statements of `script`."""


class DuckDb:
    def __init__(self) -> None:
        # One thread adds floats, and breaks ties, in the same order every time.
        self.connection = duckdb.connect(config={"threads": 1, "memory_limit": "1GB"})

    def run(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def copy(self, table: Table, csv: Path) -> None:
        self.run(f"COPY {quoted(table.name)} FROM {literal(str(csv))} (HEADER)")

    def restart(self, script: str) -> None:
        self.connection.close()
        self.connection = DuckDb().connection
        self.connection.execute(script + ";SELECT 1")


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

    def restart(self, script: str) -> None:
        self.connection = sqlite3.connect(":memory:")
        self.connection.executescript("PRAGMA foreign_keys = ON;" + script)


class Postgres:
    def __init__(self, folder: str) -> None:
        self.connection = psycopg.connect(
            host=folder, user="postgres", autocommit=True, prepare_threshold=None
        )

    def run(self, sql: str) -> list[Row]:
        cursor = self.connection.execute(sql.encode())
        return cursor.fetchall() if cursor.description else []

    def copy(self, table: Table, csv: Path) -> None:
        statement = f"COPY {quoted(table.name)} FROM STDIN (FORMAT CSV, HEADER)"
        with self.connection.cursor().copy(statement.encode()) as copy:
            copy.write(csv.read_bytes())

    def restart(self, script: str) -> None:
        own = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
        for (name,) in self.run(f"SELECT nspname FROM pg_namespace WHERE {own}"):
            self.run(f"DROP SCHEMA {quoted(str(name))} CASCADE")
        self.run("RESET ALL; CREATE SCHEMA public")
        self.run(script)


@contextmanager
def postgres() -> Iterator[Postgres]:
    """A server of its own on a socket in its folder, which is stopped and removed afterwards."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if initdb is None:
        raise SystemExit("PostgreSQL is not installed: apt-get install postgresql")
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
        options = f"-h '' -k {folder} -c fsync=off -c jit=off -c statement_timeout=60s"
        call("pg_ctl", "--wait", "--log=log", "-o", options, "start")
        try:
            yield Postgres(folder)
        finally:
            call("pg_ctl", "--mode=immediate", "stop")


class MySql:
    def __init__(self, socket: Path) -> None:
        self.connection = pymysql.connect(
            unix_socket=str(socket),
            user="root",
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
        )
        self.restart("")

    def run(self, sql: str) -> list[Row]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            rows = list(cursor.fetchall())
            # A later statement's error only shows when its result is asked for.
            while cursor.nextset():
                pass
            return rows

    def restart(self, script: str) -> None:
        self.run("SET FOREIGN_KEY_CHECKS = 0")
        for (name,) in self.run("SHOW DATABASES WHERE `Database` NOT LIKE '%schema'"):
            self.run(f"DROP DATABASE `{name}`")
        self.run(f"SET FOREIGN_KEY_CHECKS = 1; CREATE DATABASE trial; USE trial; {script}".strip())

    def copy(self, table: Table, csv: Path) -> None:
        marks = ", ".join(["%s"] * len(table.columns))
        with csv.open(newline="") as file, self.connection.cursor() as cursor:
            rows = list(reader(file))[1:]
            cursor.executemany(f"INSERT INTO `{table.name}` VALUES ({marks})", rows)


@contextmanager
def mysql() -> Iterator[MySql]:
    """A MariaDB server of its own on a socket in its folder, stopped and removed afterwards."""
    program = shutil.which("mariadbd") or shutil.which("/usr/sbin/mariadbd")
    if program is None:
        raise SystemExit("MariaDB is not installed: apt-get install mariadb-server")
    with tempfile.TemporaryDirectory() as folder:
        socket, log = Path(folder, "socket"), Path(folder, "log")
        # Without accounts it needs no system tables, and so no installation step.
        command = [program, "--no-defaults", f"--datadir={folder}", f"--socket={socket}"]
        command += ["--skip-networking", "--skip-grant-tables", f"--user={getpass.getuser()}"]
        command += ["--character-set-server=utf8mb4", "--max-statement-time=60"]
        command += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        with log.open("w") as output, subprocess.Popen(command, stderr=output) as server:
            try:
                while "ready for connections" not in log.read_text():
                    if server.poll() is not None:
                        raise SystemExit(f"MariaDB did not start:\n{log.read_text()}")
                    time.sleep(0.1)
                yield MySql(socket)
            finally:
                server.kill()


def start(name: str) -> AbstractContextManager[Engine]:
    """An empty database of the engine that hepegg's dialect of this name is for."""
    if name in ("postgres", "mysql"):
        return postgres() if name == "postgres" else mysql()
    return nullcontext(DuckDb() if name == "duckdb" else Sqlite())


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
