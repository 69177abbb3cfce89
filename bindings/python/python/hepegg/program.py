"""Hep programs, and the rules in them."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from . import _display, _native
from ._text import Source, Text, load

# One word is a name, unless it is a whole instruction or a file.
_PROGRAM_NAME = re.compile(r"(?!(decorrelate|trim)$)[a-z][a-z-]*")
_RULE_NAME = re.compile(r"[A-Z][\w.]*(?<!\.hep)(?<!\.txt)")


class Rule(NamedTuple):
    name: str
    operands: str
    doc: str


def stock_rules() -> list[Rule]:
    """Calcite's rules, by name."""
    return [Rule(*rule) for rule in _native.stock_rules()]


def _beside(name: str, includer: str) -> Source | None:
    path = Path(includer).parent / name
    return load(path, "program") if path.is_file() else None


_built_in = lru_cache(maxsize=None)(_native.Program.built_in)


class Program:
    """A program's text or file, a built-in program's name, or the names of rules to run together.

    The text may define rules of its own with `rewrite`.
    """

    def __init__(self, program: Text | Iterable[str] = "standard") -> None:
        if not isinstance(program, str | os.PathLike):
            names = " ".join(program)
            program = f"rules {names}" if names else ""
        if isinstance(program, str) and _PROGRAM_NAME.fullmatch(program):
            self._native = _built_in(program)
            return
        if isinstance(program, str) and _RULE_NAME.fullmatch(program):
            program = f"rule {program}"
        self._native = _native.Program(load(program, "program"), _beside)

    @staticmethod
    def built_in_names() -> list[str]:
        return _native.built_in_programs()

    @property
    def rules(self) -> list[Rule]:
        """The rules that it names, registers or defines."""
        return [Rule(*rule) for rule in self._native.rules()]

    def without(self, *rules: str) -> "Program":
        """The program as if it neither named nor registered these rules."""
        program = Program.__new__(Program)
        program._native = self._native
        for rule in rules:
            program._native = program._native.without(rule)
        return program

    def __str__(self) -> str:
        """Its text, with each `include` replaced by what it names."""
        return self._native.text()

    def __getstate__(self) -> Source:
        return Source("<program>", str(self))

    def __setstate__(self, source: Source) -> None:
        self._native = _native.Program(source, _beside)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return f"<Program of {len(self.rules)} rules>"

    def _repr_html_(self) -> str:
        return _display.block(str(self))


ProgramLike: TypeAlias = Program | Text | Iterable[str]


def as_program(program: ProgramLike) -> Program:
    return program if isinstance(program, Program) else Program(program)
