#!/usr/bin/env python3
"""DuckDB's nanoseconds a row for single operators, which give the `statistics` cost its weights.

The table is synthetic, the optimizer is off, and each time is the least of five runs on one thread.
"""

import tempfile
import time
from pathlib import Path

import duckdb

ROWS = 400_000
TABLES = f"""
    CREATE TABLE t AS SELECT i::INT k, (hash(i) % 1000)::INT a, (hash(i + 1) % 100000)::INT b,
        (hash(i + 2) % 100000)::INT c, (hash(i + 3) % 10000 / 100)::DECIMAL(9, 2) d,
        (hash(i + 4) % {ROWS})::INT e, 'word ' || hash(i) % 50 word, md5(i::VARCHAR) long
        FROM range({ROWS}) r(i);
    CREATE TABLE s AS SELECT i::INT x FROM range(1000) r(i);
    CREATE TABLE few AS SELECT i::INT x FROM range(10) r(i);
    CHECKPOINT; PRAGMA disable_optimizer"""
QUERIES = {
    "read one number": "SELECT a FROM t",
    "read five": "SELECT a, b, c, d, e FROM t",
    "compare a number": "SELECT a FROM t WHERE a < 500",
    "compare with five words": "SELECT word FROM t WHERE word IN ('a', 'b', 'c', 'd', 'word 1')",
    "read long text": "SELECT long FROM t",
    "match a pattern in it": "SELECT long FROM t WHERE long LIKE '%ab%'",
    "probe": "SELECT a FROM t JOIN few ON a = x",
    "probe and pair": "SELECT a, x FROM t JOIN s ON a = x",
    "build on one number": "SELECT e FROM few JOIN t ON e = x",
    "build on five": "SELECT a, b, c, d, e FROM few JOIN t ON e = x",
    "sum": "SELECT sum(d) FROM t",
    "sum in few groups": "SELECT a, sum(d) FROM t GROUP BY a",
    "four sums": "SELECT a, sum(b), sum(c), sum(d), sum(e) FROM t GROUP BY a",
    "sum in many groups": "SELECT e, sum(d) FROM t GROUP BY e",
    "sort one number": "SELECT e FROM t ORDER BY e",
    "sort five": "SELECT a, b, c, d, e FROM t ORDER BY e",
    "window": "SELECT rank() OVER (PARTITION BY a ORDER BY e) FROM t",
}


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(Path(folder, "t.duckdb"), config={"threads": 1}) as connection,
    ):
        connection.execute(TABLES)
        for name, query in QUERIES.items():
            connection.execute(f"PREPARE timed AS SELECT count(*) FROM ({query})")
            times = []
            for _ in range(5):
                start = time.process_time()
                connection.execute("EXECUTE timed").fetchall()
                times.append(time.process_time() - start)
            print(f"{name:26}{min(times) * 1e9 / ROWS:7.1f}")


if __name__ == "__main__":
    main()
