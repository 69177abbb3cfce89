"""An expression, with the facts that keep a query to one right answer and free of errors."""

from dataclasses import dataclass, replace

NUMBERS = ("int", "dec", "float")


@dataclass(frozen=True)
class Term:
    sql: str
    kind: str
    # It needs no parentheses as an operand.
    atomic: bool = True
    # Values that compare equal are identical: not so for 'a' and 'A', or for 1 and 1.0.
    plain: bool = True
    # It is exact in binary, so that a sum does not depend on the order of the rows.
    exact: bool = True
    # Arithmetic and casts cannot fail on it.
    small: bool = True
    # It is a table's column or a literal, so its affinity and its digits are certain.
    stored: bool = False
    constant: bool = False
    # It may only be returned, grouped, sorted and compared with a literal.
    guarded: bool = False
    # The engine chose it among equal values, or its last digits depend on the order of the rows.
    blurred: bool = False

    def named(self, sql: str) -> "Term":
        return replace(self, sql=sql, atomic=True, constant=False)

    def enclosed(self) -> "Term":
        return self if self.atomic else replace(self, sql=f"({self.sql})", atomic=True)

    def chosen(self) -> "Term":
        """The term after the engine has kept one of several equal values."""
        return self if self.plain else replace(self, guarded=True, blurred=True)


@dataclass(frozen=True)
class Scope:
    """What an expression may read."""

    columns: tuple[Term, ...] = ()
    # Columns that tell all rows apart, if any are known.
    key: tuple[str, ...] = ()
    # How many levels of sub-queries may still be nested.
    nesting: int = 0
