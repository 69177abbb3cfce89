"""Applying rules one at a time."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _display, _native
from ._text import Text
from .cost import Cost, CostLike, as_cost
from .errors import InputError
from .plan import Plan, as_plan
from .program import Program, ProgramLike, as_program
from .schema import Schema


class Match(NamedTuple):
    """A rule, and the place of the topmost operator that it changes, such as `root.0.1`."""

    rule: str
    at: str
    alternative: int = 0
    """Which of the rule's results. Few rules offer several."""


@dataclass(frozen=True)
class Operator:
    """An operator at its place, with its estimates. `cost` includes all that is beneath it."""

    at: str
    kind: str
    text: str
    rows: float
    cost: float
    own_cost: float
    keys: list[list[int]]
    names: list[str]
    types: list[str]

    @property
    def depth(self) -> int:
        return self.at.count(".")


class _Walk:
    """What the states that come from one start share."""

    def __init__(self, plan: Plan, program: Program, cost: Cost) -> None:
        self.plan, self.program, self.cost = plan, program, cost
        self.rules = [name for name, _, _ in program._native.rules()]
        self.native = _native.Stepper(plan._native, program._native, cost._for(plan))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Walk, (self.plan, self.program, self.cost)


class State:
    """A plan on which `rules` can be applied one match at a time.

    A state never changes: `apply` gives another. So to branch or undo, use an earlier one again.
    States from one start are equal if their plans are, and share memory until all are dropped.
    """

    __slots__ = ("_match", "_number", "_parent", "_walk")

    def __init__(
        self,
        query: Plan | Text,
        rules: ProgramLike = "standard",
        *,
        schema: Schema | Text | None = None,
        cost: CostLike = None,
    ) -> None:
        program = as_program(rules)
        self._walk = _Walk(as_plan(query, schema, program), program, as_cost(cost))
        self._number = 0
        self._parent: State | None = None
        self._match: Match | None = None

    def matches(self) -> list[Match]:
        """Every way in which a rule changes the plan, by place and then by rule."""
        rules = self._walk.rules
        found = self._walk.native.matches(self._number)
        return [Match(rules[rule], at, alternative) for rule, at, alternative in found]

    def apply(self, match: Match | str, at: str | None = None) -> "State":
        """The state after a match. A rule's name means its match `at` a place, or its first."""
        if isinstance(match, str):
            places = [at] if at else [it.at for it in self.matches() if it.rule == match]
            if not places and match in self._walk.rules:
                raise InputError(f"{match} changes nothing in this plan")
            match = Match(match, places[0] if places else "root")
        state = State.__new__(State)
        state._number = self._walk.native.apply(self._number, *match)
        state._walk, state._parent, state._match = self._walk, self, match
        return state

    def undo(self) -> "State":
        """The state before the last step."""
        if self._parent is None:
            raise InputError("there is no step to undo")
        return self._parent

    @property
    def steps(self) -> list[Match]:
        """The matches that led here."""
        steps, state = [], self
        while state._parent is not None and state._match is not None:
            steps.append(state._match)
            state = state._parent
        return steps[::-1]

    @property
    def cost(self) -> float:
        return self._walk.native.cost(self._number)

    @property
    def plan(self) -> Plan:
        """A copy of the plan, in time that grows with all the states that were reached."""
        return self.plan_at("root")

    def plan_at(self, at: str) -> Plan:
        """A copy of the plan under the operator at a place."""
        return self._walk.plan._derive(Plan, self._walk.native.plan(self._number, at))

    def to_sql(self, dialect: str | None = None) -> str:
        """The plan as one query, without copying it."""
        return self._walk.native.to_sql(self._number, dialect)

    def operators(self) -> list[Operator]:
        """Every operator, in the order of plan text."""
        return [Operator(**it) for it in json.loads(self._walk.native.operators(self._number))]

    @property
    def warnings(self) -> list[str]:
        """What the reader had to say, and why any match was left out."""
        return self._walk.native.warnings(self._number)

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self._walk, self.steps)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        return other._walk is self._walk and other._number == self._number

    def __hash__(self) -> int:
        return self._number

    def __str__(self) -> str:
        return self._walk.native.to_text(self._number)

    def __repr__(self) -> str:
        return self._walk.native.explain(self._number)

    def _repr_html_(self) -> str:
        def row(it: Operator) -> list[str | float]:
            keys = " ".join(f"({', '.join(it.names[column] for column in key)})" for key in it.keys)
            return ["  " * it.depth + it.text, it.rows, it.cost, keys, it.at]

        return _display.table(
            ["operator", "rows", "cost", "keys", "at"], map(row, self.operators())
        )


def _replay(walk: _Walk, steps: list[Match]) -> State:
    state = State.__new__(State)
    state._walk, state._number, state._parent, state._match = walk, 0, None, None
    for step in steps:
        state = state.apply(step)
    return state


def explain(
    query: Plan | Text, *, schema: Schema | Text | None = None, cost: CostLike = None
) -> str:
    """Plan text with each operator's estimated rows, cost and keys."""
    return repr(State(query, "", schema=schema, cost=cost))
