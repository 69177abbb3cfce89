"""Answers queries with DuckDB, for the test that compares it with hepegg's evaluator.

Each line of standard input is {"setup", "query"}. Each answer is {"rows"}, with every value as
text or null, or {"error"}. The setup is undone after its query.
"""

import json
import sys

import duckdb


def answer(connection: duckdb.DuckDBPyConnection, setup: str, query: str) -> dict[str, object]:
    """The rows of `query`, on the tables that `setup` makes."""
    try:
        rows = connection.execute(f"BEGIN; {setup} {query}").fetchall()
    except duckdb.Error as error:
        return {"error": str(error)}
    finally:
        connection.close()
    return {"rows": [[None if v is None else str(v) for v in row] for row in rows]}


def main() -> None:
    """Answers each line before it reads the next."""
    database = duckdb.connect(config={"threads": 1})
    for line in sys.stdin:
        request = json.loads(line)
        result = answer(database.cursor(), request["setup"], request["query"])
        print(json.dumps(result), flush=True)
        # An internal error leaves the database unusable.
        if "INTERNAL" in str(result.get("error")):
            database = duckdb.connect(config={"threads": 1})


if __name__ == "__main__":
    main()
