"""Timing plans on DuckDB."""

import hashlib
import json
import math
import threading
import time
from dataclasses import astuple
from decimal import Decimal
from pathlib import Path

import duckdb

from .. import InputError, Schema
from ..database import quoted
from .results import Result, Run

# One thread makes processor time the whole time. A query that would spill is stopped instead.
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "memory_limit": "4GB",
    "temp_directory": "",
}
# No more runs are made of a query that has had this many seconds.
_ENOUGH = 1.5


def open_database(data: Path, schema: Path, scratch: Path) -> duckdb.DuckDBPyConnection:
    """`data` is a DuckDB file, or a folder with a CSV or Parquet file for each table."""
    if data.is_dir():
        folder, data = data, scratch / "data.duckdb"
        with duckdb.connect(data) as connection:
            # Without their constraints, tables load in any order and build no index.
            connection.execute("ATTACH ':memory:' AS declared; USE declared")
            connection.execute(schema.read_text(encoding="utf-8-sig"))
            connection.execute("USE data")
            for table in Schema(schema, dialect="duckdb").tables:
                files = [folder / f"{table}.{extension}" for extension in ("parquet", "csv")]
                file = next((file for file in files if file.is_file()), None)
                if file is None:
                    raise InputError(f"{folder} has no {table}.csv or {table}.parquet")
                name, path = quoted(table), str(file).replace("'", "''")
                connection.execute(f"CREATE TABLE {name} AS FROM declared.{name}")
                connection.execute(f"COPY {name} FROM '{path}'")
    return duckdb.connect(data, read_only=True, config=_CONFIG)


def _digest(rows: list[tuple[object, ...]]) -> str:
    """Of the rows in any order. Sums in another order differ in their last digits."""

    def cell(value: object) -> str:
        is_number = isinstance(value, float | Decimal)
        return f"{float(str(value)) + 0.0:.6g}" if is_number else repr(value)

    lines = sorted(",".join(map(cell, row)) for row in rows)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


class Engine:
    """Runs are kept in the file `memory`, for the same `data`, DuckDB and settings."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        data: str,
        memory: Path,
        runs: int,
        limit: float,
    ) -> None:
        self.connection, self.memory, self.runs, self.limit = connection, memory, runs, limit
        self.setting = hashlib.sha256(repr((data, duckdb.__version__, runs, limit)).encode())
        self.known: dict[str, Run] = {}
        for line in memory.read_text().splitlines() if memory.exists() else []:
            # A study that was killed may have left half a line.
            if line.endswith("]"):
                key, *run = json.loads(line)
                self.known[key] = Run(*run)

    def measure(self, result: Result) -> None:
        """Times every plan, and notes those that fail or give other rows than the query."""
        result.original = self.run(result.query, optimizes=True)
        for stage, plan in result.plans.items():
            plan.off = self.run(plan.nested_sql, optimizes=False)
            plan.on = self.run(plan.sql, optimizes=True)
            digests = {plan.off.digest, plan.on.digest}
            if None in digests or result.original.digest is None:
                result.problems.append(f"{stage}: stopped at the limit, so its rows are unchecked")
            elif digests != {result.original.digest}:
                result.problems.append(f"{stage}: other rows than the query's")

    def run(self, sql: str, optimizes: bool) -> Run:
        hasher = self.setting.copy()
        hasher.update(f"{optimizes} {sql}".encode())
        key = hasher.hexdigest()
        if key not in self.known:
            self.known[key] = self._time(sql, optimizes)
            with self.memory.open("a") as file:
                print("\n" + json.dumps([key, *astuple(self.known[key])]), end="", file=file)
        return self.known[key]

    def _time(self, sql: str, optimizes: bool) -> Run:
        """Planning is left out, and so is turning the rows into Python's."""
        execute, least, total = self.connection.execute, math.inf, 0.0
        execute(f"PRAGMA {'enable' if optimizes else 'disable'}_optimizer")
        # With room for the whole result, none of the work waits for the fetch.
        execute("SET streaming_buffer_size = '2GB'")
        execute(f"PREPARE timed AS\n{sql}")
        for _ in range(self.runs):
            timer = threading.Timer(self.limit, self.connection.interrupt)
            timer.start()
            try:
                start = time.process_time()
                execute("EXECUTE timed")
                seconds = time.process_time() - start
                rows = self.connection.fetchall()
            except (duckdb.InterruptException, duckdb.OutOfMemoryException):
                return Run(self.limit, None)
            finally:
                timer.cancel()
            least, total = min(least, seconds), total + seconds
            if total > _ENOUGH:
                break
        return Run(max(least, 1e-6), _digest(rows), len(rows))
