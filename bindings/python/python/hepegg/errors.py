"""The exceptions that hepegg raises."""

from typing import NamedTuple


class Place(NamedTuple):
    """A stretch of some text. Lines and columns count from 1."""

    source: str
    line: int
    column: int
    text: str

    def __str__(self) -> str:
        return f"{self.source}:{self.line}:{self.column}"


class Error(Exception):
    """A message, with its place and a hint where there are any."""

    def __init__(
        self, message: str, help: str | None = None, place: tuple[str, int, int, str] | None = None
    ) -> None:
        super().__init__(message, help, place)
        self.message = message
        self.help = help
        self.place = Place(*place) if place else None

    def __str__(self) -> str:
        place = f"{self.place}: " if self.place else ""
        return place + self.message + (f"; {self.help}" if self.help else "")


class InputError(Error, ValueError):
    """A plan, schema or program cannot be read, or is past a limit."""


class RuleError(Error):
    """A rule broke the planner's contract, for instance by changing the row type."""


class EndlessError(Error):
    """A program loops, or used up its firing budget."""
