"""Plans."""

import warnings
from contextlib import suppress
from typing import Any, TypeVar

from . import _display, _native
from ._text import Source, Text, load
from .errors import InputError
from .program import Program, ProgramLike, as_program
from .schema import Schema, as_schema

P = TypeVar("P", bound="Plan")


class Plan:
    """A SQL query, Calcite's plan text or Calcite's plan JSON; the content tells which.

    It prints as plan text, and never changes. `program` is needed only for the operators that it
    declares.
    """

    def __init__(
        self, query: Text, schema: Schema | Text | None = None, program: ProgramLike | None = None
    ) -> None:
        programs = () if program is None else (as_program(program),)
        self._read(load(query, "query"), as_schema(schema), programs, 0)
        for warning in self.warnings:
            warnings.warn(warning, stacklevel=2)

    def _read(
        self, source: Source, schema: Schema, programs: tuple[Program, ...], sort_columns: int
    ) -> None:
        self.schema = schema
        self._source: Source | None = source
        self._programs = programs
        natives = [program._native for program in programs]
        self._native = _native.Plan(source, schema._native, natives, sort_columns)
        if not schema._ddl.text and self._native.has_tables():
            self.schema = Schema(_native.Catalog.sample(), dialect=schema._dialect)

    def _derive(self, kind: type[P], native: _native.Plan) -> P:
        plan = kind.__new__(kind)
        plan.schema, plan._programs = self.schema, self._programs
        plan._native, plan._source = native, None
        return plan

    def _portable(self) -> Source:
        if self._source:
            return self._source
        # Without tables, and for declared operators, there is only text, which says all there is.
        with suppress(InputError):
            if self.schema._ddl.text:
                return Source("<plan>", self.to_json())
        return Source("<plan>", self.to_text())

    def _suited(self, programs: tuple[Program, ...]) -> "Plan":
        """The plan with the settings of the first program, and the operators that any declares."""
        own = [program._native.declarations() for program in self._programs or [Program("")]]
        wanted = [program._native.declarations() for program in programs]
        if not wanted or (wanted[0] == own[0] and set(wanted) <= set(own)):
            return self
        plan, programs = Plan.__new__(Plan), programs + self._programs
        plan._read(self._portable(), self.schema, programs, self._native.sort_columns())
        return plan

    @property
    def warnings(self) -> list[str]:
        """What its reader, or the search that found it, had to say."""
        return self._native.warnings()

    def to_text(self) -> str:
        """The plan as Calcite's `RelOptUtil.toString` prints it."""
        return self._native.to_text()

    def to_json(self) -> str:
        """Calcite's plan JSON, which keeps every type."""
        return self._native.to_json()

    def to_sql(self, dialect: str | None = None, *, nested: bool = False) -> str:
        """One query, by default in the schema's dialect.

        If `nested`, each operator is a derived table, so that an engine whose optimizer is off runs
        the plan as it stands.
        """
        return self._native.to_sql(dialect, nested)

    def __getstate__(self) -> tuple[Any, ...]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public, self._portable(), self.schema, self._programs, self._native.sort_columns()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        vars(self).update(state[0])
        self._read(*state[1:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self.to_text() == other.to_text()

    def __hash__(self) -> int:
        return hash(self.to_text())

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return _display.block(self.to_text())


def as_plan(query: Plan | Text, schema: Schema | Text | None, *programs: Program) -> Plan:
    if not isinstance(query, Plan):
        query = Plan(query, schema, programs[0] if programs else None)
    elif schema is not None and schema is not query.schema:
        raise InputError(
            "a Plan has its own schema", "leave `schema` out, or give the query's text"
        )
    return query._suited(programs)
