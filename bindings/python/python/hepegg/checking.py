"""Whether two plans agree, and whether a rule is right."""

import json
from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import _display, _native
from ._text import Text
from .errors import InputError
from .plan import Plan, as_plan
from .program import ProgramLike, as_program
from .schema import Schema, as_schema

Method: TypeAlias = Literal["test", "bound", "proof"]


@dataclass(frozen=True)
class Report:
    """What a check found. It prints as the command's report."""

    verdict: Literal["refuted", "tested", "bounded", "proved", "unsupported"]
    witness: str | None
    """If refuted, the INSERT statements of a database on which the two differ."""
    script: str | None
    """If refuted, SQL that shows the difference."""
    databases: int
    notes: list[str]
    text: str
    rule: str | None
    fired: int | None
    """For a rule, the number of plans that it fired on."""

    def __bool__(self) -> bool:
        raise TypeError("a Report is neither true nor false; compare its `verdict`")

    def __str__(self) -> str:
        return f"{self.rule}: {self.text}" if self.rule else self.text

    def _repr_html_(self) -> str:
        return _display.block(str(self))


def check(
    original: Plan | Text,
    rewritten: Plan | Text,
    *,
    schema: Schema | Text | None = None,
    method: Method | None = None,
    databases: int | None = None,
    bound: int = 2,
    seed: int = 0,
) -> Report:
    """Looks for a proof that `rewritten` gives what `original` allows, or a database where not.

    With z3 on the PATH, it also covers every database of up to `bound` rows in each table.
    """
    if schema is None:
        schema = next((it.schema for it in (original, rewritten) if isinstance(it, Plan)), None)
        shared = as_schema(schema)
        plans = [it if isinstance(it, Plan) else Plan(it, shared) for it in (original, rewritten)]
    else:
        shared = as_schema(schema)
        plans = [as_plan(it, shared) for it in (original, rewritten)]
    options = {"seed": seed, "method": method, "databases": databases, "bound": bound}
    report = _native.check(plans[0]._native, plans[1]._native, shared._native, options)
    return Report(**json.loads(report))


def validate(
    rules: ProgramLike,
    *,
    schema: Schema | Text | None = None,
    method: Method | None = None,
    firings: int | None = None,
    databases: int | None = None,
    seed: int = 0,
) -> list[Report]:
    """Fires each rule on generated plans, and checks the firings. A text rule may be proved."""
    program, catalog = as_program(rules), as_schema(schema)._native
    if not program.rules:
        raise InputError("there are no rules to validate")
    options = {"seed": seed, "method": method, "databases": databases, "bound": 2}
    return [
        Report(**json.loads(_native.validate(program._native, index, catalog, firings, options)))
        for index in range(len(program.rules))
    ]
