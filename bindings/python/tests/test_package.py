"""The package as it is installed."""

import pickle
import re
import runpy
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import hepegg
import hepegg.gym

ROOT = Path(__file__).parents[3]
SHOP = hepegg.Schema(ROOT / "examples/shop.sql", "table,rows\ncustomers,100\norders,10000")
QUERY = "SELECT name FROM customers c, orders o WHERE c.id = customer AND quantity > 10"
PLAN = hepegg.Plan(QUERY, SHOP)
JOINS = "rule FILTER_INTO_JOIN\nregister JOIN_COMMUTE JOIN_ASSOCIATE"


def command(*arguments: str) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "hepegg", *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_optimize_gives_what_the_command_does() -> None:
    ran = command("optimize", "-q", QUERY, "-s", str(ROOT / "examples/shop.sql"))
    outcome = hepegg.optimize(QUERY, schema=ROOT / "examples/shop.sql")
    assert (ran.returncode, ran.stdout) == (0, str(outcome))
    assert outcome.firings[0] == "FILTER_INTO_JOIN"
    assert [it.rule for it in hepegg.trace(PLAN).firings] == outcome.firings
    assert hepegg.trace(PLAN).firings[-1].plan == str(outcome)
    assert command("optimize", "-q", "SELECT x").returncode == 2


def test_a_program_is_a_name_a_list_a_text_or_a_file(tmp_path: Path) -> None:
    (tmp_path / "outer.hep").write_text("\ufeffinclude inner.hep\r\n", encoding="utf-8")
    (tmp_path / "inner.hep").write_text("rule FILTER_INTO_JOIN")
    file = tmp_path / "outer.hep"
    for program in (
        "FILTER_INTO_JOIN",
        ["FILTER_INTO_JOIN"],
        "rule FILTER_INTO_JOIN",
        file,
        str(file),
    ):
        assert hepegg.optimize(PLAN, program).firings == ["FILTER_INTO_JOIN"]
    assert hepegg.optimize(PLAN, "trim") != PLAN
    assert hepegg.optimize(PLAN, hepegg.Program(file).without("FILTER_INTO_JOIN")) == PLAN


def test_errors_have_their_message_and_place() -> None:
    with pytest.raises(hepegg.InputError) as caught:
        hepegg.optimize("SELECT\n  'é', enam FROM emp")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.message, error.place) == ("unknown column `enam`", ("<query>", 2, 8, "enam"))
    assert str(error) == "<query>:2:8: unknown column `enam`; did you mean `ename`?"
    with pytest.raises(hepegg.EndlessError):
        hepegg.optimize(PLAN, "JOIN_COMMUTE")
    assert isinstance(hepegg.trace(PLAN, "JOIN_COMMUTE").error, hepegg.EndlessError)
    with pytest.raises(hepegg.InputError, match="did you mean `standard`"):
        hepegg.Program("standrad")


def test_states_branch_and_undo() -> None:
    start = hepegg.State(PLAN, JOINS)
    assert start.matches() == [("FILTER_INTO_JOIN", "root.0", 0), ("JOIN_COMMUTE", "root.0.0", 0)]
    pushed, swapped = map(start.apply, start.matches())
    assert pushed.cost < start.cost and pushed != swapped
    assert pushed == start.apply("FILTER_INTO_JOIN", "root.0") and pushed.undo() == start
    assert pushed.plan == hepegg.optimize(PLAN, JOINS)
    assert pushed.to_sql("mysql") == pushed.plan.to_sql("mysql") and not pushed.warnings
    scan = pushed.operators()[-1]
    assert (scan.rows, scan.keys, scan.types[3]) == (10000, [[0]], "DATE NOT NULL")
    assert str(pushed.plan_at(scan.at)) == scan.text + "\n"
    with pytest.raises(hepegg.InputError, match="changes nothing"):
        pushed.apply("FILTER_INTO_JOIN")


def test_text_rules_step_and_are_validated() -> None:
    rules = "rewrite DROP: (filter ?c ?x) => ?x\nrewrite KEEP: (filter true ?x) => ?x"
    dropped = hepegg.State(PLAN, rules).apply("DROP").plan
    report = hepegg.check(QUERY, dropped)
    assert report.verdict == "refuted" and "INSERT INTO orders" in (report.witness or "")
    verdicts = {it.rule: it.verdict for it in hepegg.validate(rules, method="test", firings=10)}
    assert verdicts == {"DROP": "refuted", "KEEP": "tested"}


def test_everything_pickles() -> None:
    declared = hepegg.Program("operator a 0\noperator f 1\nrewrite CUT: (f ?x) => ?x\nrule CUT")
    ordered = hepegg.optimize("SELECT ename FROM emp ORDER BY sal")
    comparison = hepegg.compare(PLAN, JOINS, curve=True, max_matches=40)
    for value in (
        PLAN,
        declared,
        hepegg.optimize("f\n  a", declared),
        comparison,
        hepegg.trace(PLAN),
    ):
        assert pickle.loads(pickle.dumps(value)) == value
    assert pickle.loads(pickle.dumps(ordered)).to_sql() == ordered.to_sql()
    assert pickle.loads(pickle.dumps(comparison)).hep.firings == ["FILTER_INTO_JOIN"]
    state = hepegg.State(PLAN, JOINS).apply("FILTER_INTO_JOIN").apply("JOIN_COMMUTE")
    copy = pickle.loads(pickle.dumps(state))
    assert (repr(copy), repr(copy.undo())) == (repr(state), repr(state.undo()))


def test_notebooks_show_text_as_text() -> None:
    query = "SELECT ename FROM emp WHERE job <> '<img src=x>'"
    shown = hepegg.Plan(query), hepegg.State(query), hepegg.compare(query), hepegg.trace(query)
    for value in (
        *shown,
        hepegg.check(query, "SELECT ename FROM emp WHERE sal > 1 AND job <> '<img src=x>'"),
    ):
        html = value._repr_html_()
        assert "img src=x" in html and "<img" not in html


def test_a_cost_function_decides_the_search() -> None:
    def dear_left_rows(plan: hepegg.SubPlan) -> float:
        return plan.input_rows[0] if plan.kind == "LogicalJoin" else 0

    assert hepegg.compare(PLAN, JOINS).ratio > 1
    found = hepegg.compare(PLAN, JOINS, cost=dear_left_rows, ablate=True)
    assert (found.cost, found.ratio, found.without["JOIN_COMMUTE"]) == (100, 1, 100)


def test_cardinalities_come_from_a_function_or_a_mapping() -> None:
    def two(plan: hepegg.SubPlan) -> float | None:
        return 2 if plan.tables == ["orders"] and "WHERE" in plan.to_sql() else None

    for cardinality in (two, {"SELECT * FROM orders WHERE 10 < quantity": 2}):
        state = hepegg.State(PLAN, JOINS, cost=hepegg.Cost(cardinality=cardinality))
        assert state.apply("FILTER_INTO_JOIN").operators()[0].rows == 2


def test_a_functions_exception_comes_through_and_leaves_no_trace() -> None:
    kept: list[hepegg.SubPlan] = []

    def fails_once(plan: hepegg.SubPlan) -> float:
        kept.append(plan)
        return 1 if len(kept) > 1 else 1 / 0

    state = hepegg.State(PLAN, cost=fails_once)
    with pytest.raises(ZeroDivisionError):
        _ = state.cost
    assert state.cost == 5
    with pytest.raises(RuntimeError, match="lasts only"):
        kept[0].to_sql()
    circular: hepegg.State = hepegg.State(PLAN, cost=lambda _: circular.cost)
    with pytest.raises(RuntimeError, match="inside its own"):
        _ = circular.cost


def test_python_runs_while_hepegg_works() -> None:
    options = {"seed": 0, "method": "test", "databases": 3000, "bound": 0}
    plans = PLAN._native, hepegg.optimize(PLAN)._native
    worker = threading.Thread(target=hepegg._native.check, args=(*plans, SHOP._native, options))
    turns = 0
    worker.start()
    while worker.is_alive():
        turns += 1
        time.sleep(0)
    assert turns > 20


def test_the_environment_follows_gymnasium() -> None:
    env = gymnasium.make("hepegg/Rewrite-v0", queries=[PLAN, PLAN], rules=JOINS, max_operators=8)
    check_env(env.unwrapped)
    observation, before = env.reset(seed=0)
    stop, push, _ = observation["action_mask"].nonzero()[0]
    _, reward, is_over, _, after = env.step(push)
    assert reward > 0 and after["cost"] < before["cost"] and not is_over
    assert env.step(stop)[1:3] == (0, True)


def test_the_examples_search_beats_hep(capsys: pytest.CaptureFixture[str]) -> None:
    runpy.run_path(str(ROOT / "bindings/python/examples/beam_search.py"), run_name="__main__")
    hep, found = re.findall(r"\d+", capsys.readouterr().out.splitlines()[0].replace(",", ""))
    assert int(found) < int(hep)


def test_the_stubs_describe_the_module(tmp_path: Path) -> None:
    line = [sys.executable, "-m", "mypy.stubtest", "hepegg._native"]
    ran = subprocess.run(line, capture_output=True, text=True, check=False, cwd=tmp_path)
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("page", ["python", "stepping", "costs"])
def test_the_manuals_examples_run(page: str) -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"notes/{page}.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
