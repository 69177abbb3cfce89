"""Statistics from DuckDB, and the study."""

import csv
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import hepegg
from hepegg.study.engine import Engine
from hepegg.study.results import Candidate, Result
from hepegg.study.tables import rank_correlation

SCHEMA = (Path(__file__).parents[3] / "examples/shop.sql").read_text()
ROWS = """
    INSERT INTO customers SELECT i, 'c' || i, if(i < 90, '=Ghent', NULL) FROM range(100) r(i);
    INSERT INTO orders SELECT i, i % 100, i % 10, DATE '2020-01-01' + i::INT FROM range(1000) r(i)
"""


@pytest.fixture
def shop() -> duckdb.DuckDBPyConnection:
    return duckdb.connect().execute(SCHEMA + ROWS)


def test_gathered_statistics_give_the_true_rows(shop: duckdb.DuckDBPyConnection) -> None:
    shop.execute("CREATE TABLE odd AS SELECT [1] l, INTERVAL 1 DAY i, NULL::INT n, 'nan'::REAL f")
    schema = hepegg.Schema.from_duckdb(shop)
    for rows in ("customers WHERE city = '=Ghent'", "orders WHERE placed < DATE '2020-02-01'"):
        estimate = hepegg.State(f"SELECT * FROM {rows}", schema=schema).operators()[0].rows
        assert [(round(estimate),)] == shop.execute(f"SELECT count(*) FROM {rows}").fetchall()

    query = "SELECT * FROM orders WHERE customer = quantity"
    cost = hepegg.Cost(cardinality=hepegg.true_cardinality(shop))
    assert hepegg.State(query, schema=schema).operators()[0].rows == 10
    assert hepegg.State(query, schema=schema, cost=cost).operators()[0].rows == 100


def test_ties_share_a_rank() -> None:
    assert rank_correlation([(1, 10), (2, 30), (3, 1000)]) == pytest.approx(1)
    assert rank_correlation([(1, 1), (2, 2), (2, 3), (4, 0)]) == pytest.approx(-0.31623, abs=1e-5)


def test_other_rows_and_stopped_runs_are_problems(
    shop: duckdb.DuckDBPyConnection, tmp_path: Path
) -> None:
    queries = {
        "same": "SELECT 1",
        "wrong": "SELECT 2",
        "slow": "SELECT max(i) FROM range(1e13::BIGINT) r(i)",
    }
    plans = {name: Candidate(1, "", "SELECT 1", sql) for name, sql in queries.items()}
    result = Result("q", "SELECT 1", "", {}, plans, "", 0, {}, {})
    Engine(shop, "", tmp_path / "times", 1, 0.3).measure(result)
    assert [it[:12] for it in result.problems] == ["wrong: other", "slow: stoppe"]


def test_one_command_writes_the_study(shop: duckdb.DuckDBPyConnection, tmp_path: Path) -> None:
    (tmp_path / "queries").mkdir()
    (tmp_path / "schema.sql").write_text(SCHEMA)
    (tmp_path / "queries/bad.sql").write_text("SELECT nothing FROM orders")
    (tmp_path / "queries/=late.sql").write_text(
        """SELECT name, sum(quantity) FROM orders o, customers c
           WHERE c.id = customer AND placed > DATE '2022-09-20' GROUP BY name; -- the last week"""
    )
    shop.execute(f"COPY customers TO '{tmp_path}/customers.csv'")
    shop.execute(f"COPY orders TO '{tmp_path}/orders.parquet'")
    line = [sys.executable, "-m", "hepegg.study", ".", "--data=.", "--out=out", "--max-matches=40"]
    line.append("--baseline=standard")
    ran = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 1, ran.stderr
    assert "All plans give the query's rows on 1, of which 1 have rows" in ran.stdout
    assert "| bad | queries/bad.sql:1:8: unknown column" in ran.stdout
    assert (tmp_path / "out/summary.md").read_text() == ran.stdout
    plans = list(csv.DictReader((tmp_path / "out/plans.csv").read_text().splitlines()))
    assert plans[0]["query"] == "'=late" and float(plans[-1]["cost"]) < float(plans[0]["cost"])
    assert all(float(plan["seconds_off"]) > 0 for plan in plans)
    assert len(list(tmp_path.glob("out/*.svg"))) == 3
