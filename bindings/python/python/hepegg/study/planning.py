"""Each query's plans: the cheapest of Hep's, and those of searches that may do more and more."""

import time
from dataclasses import dataclass
from pathlib import Path

from .. import Comparison, Error, Plan, Program, Schema, State, compare, optimize
from .results import Candidate, Result

PROGRAMS = Path(__file__).with_name("programs")
BASELINES = [PROGRAMS / f"{name}.hep" for name in ("heuristic", "bushy", "hypergraph", "written")]

_JOIN_RULES = "register JOIN_COMMUTE JOIN_ASSOCIATE"
_ORDERS_JOINS = ("JOIN_COMMUTE", "JOIN_ASSOCIATE", "JoinPushThrough", "MULTI_JOIN", "HYPER_GRAPH")


def _candidate(plan: Plan, cost: float) -> Candidate:
    return Candidate(cost, str(plan), plan.to_sql("duckdb"), plan.to_sql("duckdb", nested=True))


@dataclass(frozen=True)
class Planner:
    schema: Schema
    baselines: dict[str, Program]
    program: Program | None
    max_matches: int | None
    ablate: bool

    def plan(self, path: Path) -> Result:
        query, costs, failures = Plan(path, self.schema), {}, []
        for name, program in self.baselines.items():
            try:
                plan = optimize(query, program)
                # A plan whose joins were left without an order may have no SQL.
                plan.to_sql("duckdb")
                costs[name] = State(plan, "", cost="statistics").cost
            except Error as error:
                failures.append(error)
        if not costs:
            raise failures[0]
        best = min(costs, key=costs.__getitem__)
        baseline = self.baselines[best]
        everything = self.program or Program(f"{baseline}\n{_JOIN_RULES}")
        names = [rule.name for rule in everything.rules]
        others = everything.without(*(it for it in names if any(o in it for o in _ORDERS_JOINS)))

        def search(program: Program, staged: bool = False, trials: bool = False) -> Comparison:
            return compare(
                query,
                program,
                baseline=baseline,
                cost="statistics",
                search="staged" if staged else "saturation",
                max_matches=self.max_matches,
                curve=trials,
                ablate=trials and self.ablate,
            )

        start = time.process_time()
        found = search(everything)
        seconds = time.process_time() - start
        staged, reordered = search(others, staged=True), search(others)
        trials = search(everything, trials=True)
        plans = {
            "baseline": _candidate(found.hep, found.hep_cost),
            "staged": _candidate(staged.plan, staged.cost),
            "reordered": _candidate(reordered.plan, reordered.cost),
            "search": _candidate(found.plan, found.cost),
        }
        text = path.read_text(encoding="utf-8-sig")
        figures = found.stop, seconds, trials.curve, trials.without
        return Result(path.stem, text, best, costs, plans, *figures)
