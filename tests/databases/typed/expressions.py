"""Fills the vocabulary's templates with operands of the right kinds."""

import re
from collections.abc import Callable
from dataclasses import replace
from random import Random

from typed.terms import NUMBERS, Scope, Term
from typed.vocabulary import Form, vocabulary

CHOICE = re.compile(r"\[\[(.*?)\]\]")
HOLE = re.compile(r"\{([A-Za-z]+)([*!#+=]?)\}")
CALL = re.compile(r"\w+\([^()]*(\([^()]*\)[^()]*)*\)|CASE .* END|[\w.]+|\w* ?'[^']*'")
COMPARISONS = ("=", "=", "<>", "<", "<=", ">", ">=")
# Beyond integers, booleans and times: the kinds whose computed values are identical if equal.
PLAIN_KINDS = {
    "postgres": ("float", "text"),
    "duckdb": ("dec", "float", "text"),
    "sqlite": ("text",),
    "mysql": ("float",),
}


class Expressions:
    def __init__(
        self, engine: str, random: Random, subquery: Callable[[str, Scope], Term | None]
    ) -> None:
        self.engine = engine
        self.random = random
        self.subquery = subquery
        self.forms = vocabulary(engine)
        self.kinds = ["int"] * 5 + ["dec"] * 4 + ["text"] * 4 + ["float"] * 2
        self.kinds += ["date", "time", "bool"]
        self.rare_kinds = ["span"] if self.forms["span"] else []

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def kind(self) -> str:
        return self.random.choice(self.kinds + self.rare_kinds * self.chance(0.5))

    def literal(self, kind: str, small: bool = False) -> Term:
        forms = [
            form for form in self.forms[f"{kind} literal"] if not small or "^" not in form.marks
        ]
        term = self.fill(self.random.choice(forms), kind, Scope(), 0)
        return replace(term, stored=True, plain=True)

    def leaf(self, kind: str, scope: Scope, fits: Callable[[Term], bool], small: bool) -> Term:
        columns = [
            column
            for column in scope.columns
            if column.kind == kind and not column.guarded and fits(column)
            if column.small or not small
        ]
        if columns and self.chance(0.85):
            return self.random.choice(columns)
        return self.literal(kind, small)

    def term(self, kind: str, scope: Scope, depth: int, small: bool = False) -> Term:
        if depth <= 0 or not self.forms[kind] or (kind != "bool" and self.chance(0.3)):
            return self.leaf(kind, scope, lambda _: True, small)
        if scope.nesting and self.chance(0.12 if kind == "bool" else 0.03):
            term = self.subquery(kind, scope)
            if term and not term.guarded and (term.small or not small):
                return term
        if self.chance(0.05):
            scope = Scope()
        generic = self.chance(0.06 if kind == "bool" else 0.25)
        forms = self.forms["any" if generic else kind]
        form = self.random.choice([form for form in forms if not small or "^" not in form.marks])
        return self.fill(form, kind, scope, depth - 1, small)

    def varying(self, kind: str, scope: Scope, depth: int) -> Term:
        """A term that reads a column: a constant key would be taken for a position."""
        term = self.term(kind, scope, depth)
        return self.random.choice(scope.columns) if term.constant else term

    def condition(self, scope: Scope) -> str:
        parts = [self.conjunct(scope) for _ in range(self.random.choice((1, 1, 1, 2, 2, 3)))]
        joint = " OR " if self.chance(0.2) else " AND "
        return joint.join(parts)

    def conjunct(self, scope: Scope) -> str:
        if self.chance(0.65):
            term = self.term("bool", scope, self.random.choice((1, 2, 2, 3)))
            return term.sql if self.chance(0.5) else term.enclosed().sql
        # Several tests of one column are what a simplifier merges into ranges.
        column = self.random.choice(scope.columns)

        def test() -> str:
            mixed = column.kind in NUMBERS and self.chance(0.5)
            bound = self.literal(self.random.choice(NUMBERS) if mixed else column.kind)
            return f"{column.sql} {self.random.choice(COMPARISONS)} {bound.sql}"

        if self.chance(0.6):
            return test()
        return f"({test()} {self.random.choice(('AND', 'OR'))} {test()})"

    def operand(self, kind: str, mode: str, scope: Scope, depth: int, small: bool) -> Term:
        if mode == "#":
            return self.literal(kind, small)
        if mode == "!":
            return self.leaf(kind, scope, lambda column: column.stored, small=True)
        term = self.term(kind, scope, depth, small or mode in ("", "+"))
        if mode == "+" and not term.exact:
            decimal = kind != "float" and self.engine != "sqlite"
            term = self.leaf(kind, scope, lambda c: c.exact or (decimal and c.stored), False)
            return term if term.exact or not term.constant else Term("1", kind, constant=True)
        if mode == "=" and (term.constant or not term.plain):
            term = self.leaf(kind, scope, lambda column: column.plain, small)
        return term

    def fill(self, form: Form, kind: str, scope: Scope, depth: int, small: bool = False) -> Term:
        template = CHOICE.sub(lambda match: self.random.choice(match[1].split(";")), form.template)
        shared = self.kind()
        operands: list[Term] = []
        # Whether the result may be of another kind than was asked for.
        mixed = regrouped = False

        def hole(match: re.Match[str]) -> str:
            nonlocal mixed, regrouped
            name, mode = match.groups()
            if name == "same":
                return operands[-1].enclosed().sql
            wanted = {"T": kind, "X": shared}.get(name, name)
            if name == "num":
                wanted = self.random.choice(("int", "int", "dec", "dec", "float"))
            narrower = wanted in NUMBERS[1:] and name in ("T", "X") and self.chance(0.35)
            if narrower:
                wanted = self.random.choice(NUMBERS[: NUMBERS.index(wanted)])
                mixed = True
            # A large integer may stand for a decimal, but must not reach a float's arithmetic.
            limited = kind != "bool" and (small or (narrower and kind == "float"))
            term = self.operand(wanted, mode, scope, depth, limited)
            operands.append(term)
            before, after = template[: match.start()], template[match.end() :]
            if before.endswith(("(", ", ", "WHEN ", "THEN ", "ELSE ")) and after.startswith(
                (")", ",", " AS ", " THEN", " WHEN", " ELSE", " END")
            ):
                return term.sql
            if not term.atomic and term.small and self.chance(0.25):
                regrouped = True
                return term.sql
            return term.enclosed().sql

        sql = HOLE.sub(hole, template)
        plain = kind in ("int", "bool", "date", "time") or (
            kind in PLAIN_KINDS[self.engine] and not mixed
        )
        relevant = [] if kind == "bool" else operands
        return Term(
            sql,
            kind,
            atomic=bool(CALL.fullmatch(template)),
            plain=plain
            and not regrouped
            and "?" not in form.marks
            and all(term.plain for term in relevant if term.kind == kind),
            exact="~" not in form.marks and not regrouped and all(t.exact for t in relevant),
            small="^" not in form.marks and all(term.small for term in relevant),
            constant=all(term.constant for term in operands),
        )

    def aggregate(self, kind: str, scope: Scope, final: bool = False) -> Term:
        """`final` allows one whose last digits vary, as nothing will be computed from it."""
        scope = Scope(scope.columns)
        forms = [form for form in self.forms[f"{kind} aggregate"] if final or "&" not in form.marks]
        if not forms or self.chance(0.6 if kind == "text" else 0.2):
            if kind == "bool" and self.engine == "postgres":
                return self.aggregate(kind, scope, final)
            argument = self.term(kind, scope, self.random.choice((0, 0, 1)))
            call = f"{self.random.choice(('MIN', 'MAX'))}({argument.sql})"
            return replace(argument.named(call), stored=False).chosen()
        form = self.random.choice(forms)
        term = self.fill(form, kind, scope, self.random.choice((0, 0, 1)))
        filtered = self.engine != "mysql" and self.chance(0.12)
        suffix = f" FILTER (WHERE {self.conjunct(scope)})" if filtered else ""
        varies = "&" in form.marks
        return replace(term.named(term.sql + suffix), guarded=varies, blurred=varies)

    def window(self, scope: Scope) -> Term:
        scope = replace(scope, nesting=0)
        partition = f"PARTITION BY {self.varying(self.kind(), scope, 0).sql} " * self.chance(0.6)
        order = f"ORDER BY {self.varying(self.kind(), scope, 1).sql}{self.direction()}"
        if self.chance(0.25):
            call = self.random.choice(("RANK()", "DENSE_RANK()"))
            return Term(f"{call} OVER ({partition}{order})", "int")
        total = bool(scope.key) and self.chance(0.6)
        if total:
            order += "".join(f", {column}" for column in scope.key)
            if self.chance(0.5):
                value = self.term(self.kind(), scope, 1)
                call = self.random.choice(("LAG({})", "LEAD({}, 2)", "FIRST_VALUE({})", "", ""))
                if not call:
                    value, call = Term("", "int"), self.random.choice(("ROW_NUMBER()", "NTILE(3)"))
                sql = f"{call.format(value.sql)} OVER ({partition}{order})"
                return replace(value.named(sql), stored=False)
        frames = ["", " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]
        frames += [" GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW"] * (self.engine != "mysql")
        if total:
            frames = [" ROWS 1 PRECEDING", " ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING"]
        rest = (order + self.random.choice(frames)) * (total or self.chance(0.6))
        call_term = self.aggregate(self.random.choice(NUMBERS), scope)
        return call_term.named(f"{call_term.sql} OVER ({(partition + rest).strip()})")

    def direction(self) -> str:
        nulls = self.engine != "mysql" and self.chance(0.2)
        suffix = self.random.choice((" NULLS FIRST", " NULLS LAST")) * nulls
        return self.random.choice(("", "", " DESC")) + suffix
