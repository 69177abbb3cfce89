from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, final

from .errors import Error

_Named: TypeAlias = tuple[str, str]
_Rule: TypeAlias = tuple[str, str, str]
_Function: TypeAlias = Callable[[SubPlan], float | None]

__all__ = [
    "VERSION",
    "Catalog",
    "Cost",
    "Plan",
    "Program",
    "Stepper",
    "SubPlan",
    "built_in_programs",
    "check",
    "command",
    "compare",
    "optimize",
    "stock_rules",
    "trace",
    "validate",
]

VERSION: str

@final
class SubPlan:
    """The operator that a cost or cardinality function is asked about, during that call."""

    @property
    def kind(self) -> str:
        """Its class, such as `LogicalJoin`."""
    @property
    def rows(self) -> float:
        """The estimate of its rows."""
    @property
    def input_rows(self) -> list[float]: ...
    @property
    def own_cost(self) -> float | None:
        """For a cost function, the built-in cost of the operator without its inputs."""
    @property
    def text(self) -> str:
        """Its line of plan text."""
    @property
    def types(self) -> list[str]: ...
    @property
    def tables(self) -> list[str]:
        """The tables that are scanned beneath it."""
    def to_text(self) -> str: ...
    def to_sql(self, dialect: str | None = None) -> str: ...

@final
class Catalog:
    def __new__(cls, text: _Named, whose: str | None, stats: Sequence[_Named]) -> Catalog: ...
    def warnings(self) -> list[str]: ...
    def tables(self) -> list[tuple[str, list[str]]]: ...
    @staticmethod
    def sample() -> str: ...

@final
class Program:
    def __new__(cls, text: _Named, beside: Callable[[str, str], _Named | None]) -> Program: ...
    @staticmethod
    def built_in(name: str) -> Program: ...
    def text(self) -> str: ...
    def rules(self) -> list[_Rule]: ...
    def declarations(self) -> str: ...
    def without(self, name: str) -> Program: ...

@final
class Plan:
    def __new__(
        cls, text: _Named, catalog: Catalog, programs: Sequence[Program], sort_columns: int
    ) -> Plan: ...
    def to_text(self) -> str: ...
    def to_json(self) -> str: ...
    def to_sql(self, dialect: str | None, nested: bool) -> str: ...
    def warnings(self) -> list[str]: ...
    def has_tables(self) -> bool: ...
    def sort_columns(self) -> int: ...

@final
class Cost:
    def __new__(
        cls,
        is_calcites: bool,
        own_cost: _Function | None,
        cardinality: _Function | None,
        known: _Named | None,
        catalog: Catalog,
        programs: Sequence[Program],
    ) -> Cost: ...

@final
class Stepper:
    def __new__(cls, plan: Plan, program: Program, cost: Cost) -> Stepper: ...
    def matches(self, state: int) -> list[tuple[int, str, int]]: ...
    def apply(self, state: int, rule: str, at: str, alternative: int) -> int: ...
    def cost(self, state: int) -> float: ...
    def operators(self, state: int) -> str: ...
    def explain(self, state: int) -> str: ...
    def to_text(self, state: int) -> str: ...
    def plan(self, state: int, at: str) -> Plan: ...
    def to_sql(self, state: int, dialect: str | None) -> str: ...
    def warnings(self, state: int) -> list[str]: ...

def command(arguments: Sequence[str]) -> int: ...
def built_in_programs() -> list[str]: ...
def stock_rules() -> list[_Rule]: ...
def optimize(plan: Plan, program: Program, budget: int | None) -> tuple[Plan, str]: ...
def trace(
    plan: Plan, program: Program, cost: Cost, budget: int | None
) -> tuple[str, str, Error | None]: ...
def compare(
    plan: Plan,
    program: Program,
    baseline: Program | None,
    cost: Cost,
    options: Mapping[str, object],
) -> list[tuple[Plan, str]]: ...
def check(
    original: Plan, rewritten: Plan, catalog: Catalog, options: Mapping[str, object]
) -> str: ...
def validate(
    program: Program,
    index: int,
    catalog: Catalog,
    firings: int | None,
    options: Mapping[str, object],
) -> str: ...
