"""Running Hep, tracing it, and searching for what it missed."""

import json
import math
from dataclasses import dataclass, field
from typing import Literal

from . import _display, _native
from ._text import Text
from .cost import CostLike, as_cost
from .errors import Error
from .plan import Plan, as_plan
from .program import ProgramLike, as_program
from .schema import Schema


class Outcome(Plan):
    """The plan that Hep ended with."""

    firings: list[str]
    """The rule of each firing, in order."""
    departures: list[str]
    """Where the run departed from Calcite on purpose."""
    exact: bool
    """False if the program has rules that exist only in Java."""


def _outcome(given: Plan, native: _native.Plan, summary: str) -> Outcome:
    outcome = given._derive(Outcome, native)
    vars(outcome).update(json.loads(summary))
    return outcome


def optimize(
    query: Plan | Text,
    program: ProgramLike = "standard",
    *,
    schema: Schema | Text | None = None,
    budget: int | None = None,
) -> Outcome:
    """The plan that Calcite's HepPlanner would give. It raises `EndlessError` if the program loops,
    or with a `budget` if it fires more often than that."""
    program = as_program(program)
    plan = as_plan(query, schema, program)
    return _outcome(plan, *_native.optimize(plan._native, program._native, budget))


@dataclass(frozen=True)
class Firing:
    """One firing. `matched` and `result` are what changed, and `plan` the whole after it."""

    rule: str
    at: str
    instruction: str | None
    matched: str
    result: str
    plan: str
    cost: float


@dataclass(frozen=True)
class Trace:
    """A run, firing by firing. `html` is a page on which to step through it."""

    firings: list[Firing]
    error: Error | None
    html: str = field(repr=False)

    def __str__(self) -> str:
        lines = [f"{number}. {it.rule} at {it.at}" for number, it in enumerate(self.firings, 1)]
        return "\n".join(lines + ([f"error: {self.error}"] if self.error else []))

    def _repr_html_(self) -> str:
        return _display.frame(self.html)


def trace(
    query: Plan | Text,
    program: ProgramLike = "standard",
    *,
    schema: Schema | Text | None = None,
    cost: CostLike = None,
    budget: int | None = None,
) -> Trace:
    """Records a run. One that fails is traced as far as it went, and has its `error`."""
    program = as_program(program)
    plan = as_plan(query, schema, program)
    model = as_cost(cost)._for(plan)
    firings, page, error = _native.trace(plan._native, program._native, model, budget)
    return Trace([Firing(**firing) for firing in json.loads(firings)], error, page)


@dataclass(frozen=True)
class Comparison:
    """Hep's plan beside the cheapest that a search found, which is never costlier."""

    hep: Outcome
    hep_cost: float
    plan: Plan
    cost: float
    stop: str
    nodes: int
    matches: int
    steps: list[str]
    """The rules that lead from the input to the plan."""
    curve: dict[int, float]
    """With `curve`, the cost under each budget of matches."""
    without: dict[str, float]
    """With `ablate`, the cost without each rule."""

    @property
    def ratio(self) -> float:
        """Hep's cost over the search's."""
        if self.cost == self.hep_cost:
            return 1.0
        return self.hep_cost / self.cost if self.cost else math.inf

    def _headings(self) -> list[str]:
        found = f"search: cost {self.cost:,.0f} ({self.stop} after {self.matches} matches)"
        return [f"hep: cost {self.hep_cost:,.0f}", found]

    def __str__(self) -> str:
        hep, found = self._headings()
        return f"{hep}\n{self.hep}\n{found}\n{self.plan}"

    def _repr_html_(self) -> str:
        plans = _display.table(self._headings(), [[str(self.hep), str(self.plan)]])
        trials = [
            ("matches", {str(k): v for k, v in self.curve.items()}),
            ("without", self.without),
        ]
        tables = (_display.table([name, "cost"], costs.items()) for name, costs in trials if costs)
        return plans + "".join(tables)


def compare(
    query: Plan | Text,
    program: ProgramLike = "standard",
    *,
    schema: Schema | Text | None = None,
    baseline: ProgramLike | None = None,
    cost: CostLike = None,
    search: Literal["saturation", "staged", "volcano"] = "saturation",
    start: Literal["hep", "input"] = "hep",
    max_matches: int | None = None,
    max_nodes: int | None = None,
    max_iterations: int | None = None,
    curve: bool = False,
    ablate: bool = False,
) -> Comparison:
    """Runs Hep with `baseline`, or else `program`, and searches with the rules of `program`."""
    program = as_program(program)
    other = None if baseline is None else as_program(baseline)
    plan = as_plan(query, schema, other or program, program)
    options = {
        "search": search,
        "start": start,
        "max_matches": max_matches,
        "max_nodes": max_nodes,
        "max_iterations": max_iterations,
        "curve": curve,
        "ablate": ablate,
    }
    model, for_hep = as_cost(cost)._for(plan), other._native if other else None
    hep, (found, text) = _native.compare(plan._native, program._native, for_hep, model, options)
    figures = json.loads(text)
    figures["curve"] = dict(figures["curve"])
    return Comparison(hep=_outcome(plan, *hep), plan=plan._derive(Plan, found), **figures)
