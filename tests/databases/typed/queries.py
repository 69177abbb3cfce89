"""Puts expressions into queries, most of them in shapes that the standard program changes."""

from dataclasses import dataclass, replace
from random import Random

from typed.expressions import COMPARISONS, Expressions
from typed.tables import tables
from typed.terms import NUMBERS, Scope, Term


@dataclass(frozen=True)
class Query:
    sql: str
    columns: tuple[Term, ...]
    ordered: bool = False


class Queries:
    """The engine may still reject a query: an operand without parentheses can change its type."""

    def __init__(self, engine: str, random: Random) -> None:
        self.engine = engine
        self.random = random
        self.tables = tables(engine)
        self.make = Expressions(engine, random, self.subquery)
        self.chance = self.make.chance
        self.aliases = 0
        self.common: list[tuple[str, Query]] = []

    def next(self) -> Query:
        self.aliases, self.common = 0, []
        if self.chance(0.12):
            self.common.append(("w1", self.query(0)))
        query = self.query(self.random.choice((1, 1, 1, 2)), top=True)
        prefix = "".join(f"WITH {name} AS ({body.sql}) " for name, body in self.common)
        return replace(query, sql=prefix + query.sql)

    def query(self, depth: int, top: bool = False) -> Query:
        ordered = self.chance(0.25 if top else 0.08)
        if self.chance(0.12 if top else 0.2):
            query, scope = self.set_operation(max(depth - 1, 0)), None
        else:
            query, scope = self.select(depth, None, final=top and not ordered)
        if not ordered:
            return query
        # All the columns follow the leading key, so rows that tie are equal.
        count = len(query.columns)
        keys = [str(position) for position in self.random.sample(range(1, count + 1), count)]
        if scope and self.chance(0.4):
            keys.insert(0, self.make.varying(self.make.kind(), Scope(scope.columns), 1).sql)
        sql = f"{query.sql} ORDER BY {', '.join(key + self.make.direction() for key in keys)}"
        if not top or self.chance(0.6):
            sql += f" LIMIT {self.random.choice((0, 1, 2, 3, 3, 5, 5, 8))}"
            sql += f" OFFSET {self.random.randint(0, 2)}" * self.chance(0.3)
        return Query(sql, tuple(column.chosen() for column in query.columns), ordered=True)

    def set_operation(self, depth: int) -> Query:
        kinds = [self.make.kind() for _ in range(self.random.randint(1, 3))]
        operators = ["UNION ALL"] * 5 + ["UNION"] * 3 + ["INTERSECT", "EXCEPT"]
        operators += ["INTERSECT ALL", "EXCEPT ALL"] * (
            self.engine != "sqlite" and self.chance(0.5)
        )
        first, _ = self.select(depth, kinds)
        sql, columns, choosing = first.sql, first.columns, False
        for _ in range(self.random.choice((1, 1, 1, 2))):
            others = [
                self.random.choice(NUMBERS) if kind in NUMBERS and self.chance(0.35) else kind
                for kind in kinds
            ]
            branch, _ = self.select(0, others)
            operator = self.random.choice(operators)
            sql += f" {operator} {branch.sql}"
            columns = tuple(map(self.united, columns, branch.columns))
            choosing |= operator != "UNION ALL"
        return Query(sql, tuple(column.chosen() if choosing else column for column in columns))

    def united(self, left: Term, right: Term) -> Term:
        same = left.kind == right.kind
        scaled = left.kind == "dec" and self.engine in ("postgres", "sqlite")
        cased = left.kind == "text" and self.engine == "mysql"
        return Term(
            left.sql,
            left.kind if same else max(left.kind, right.kind, key=NUMBERS.index),
            plain=left.plain and right.plain and same and not scaled and not cased,
            exact=left.exact and right.exact,
            small=left.small and right.small,
            guarded=left.guarded or right.guarded,
            blurred=left.blurred or right.blurred,
        )

    def select(
        self, depth: int, kinds: list[str] | None, final: bool = False
    ) -> tuple[Query, Scope | None]:
        """Also gives the scope in which ORDER BY may compute a key, if it may."""
        source, scope = self.sources(depth)
        scope = replace(scope, nesting=int(depth > 0))
        sql = f" FROM {source}"
        if self.chance(0.8 if depth else 0.35):
            sql += f" WHERE {self.make.condition(scope)}"
        distinct = self.chance(0.12)
        if self.chance(0.27):
            clauses, items = self.grouping(scope, kinds, final and not distinct)
            sql, sortable = sql + clauses, False
        else:
            items, sortable = self.items(scope, kinds), not distinct
            if kinds is None and self.chance(0.12):
                items.append(self.make.window(scope))
        names = [f"c{number}" for number in range(1, len(items) + 1)]
        listed = ", ".join(f"{item.sql} AS {name}" for item, name in zip(items, names, strict=True))
        columns = tuple(
            (item.chosen() if distinct else item).named(name)
            for item, name in zip(items, names, strict=True)
        )
        query = Query(f"SELECT {'DISTINCT ' * distinct}{listed}{sql}", columns)
        return query, scope if sortable else None

    def items(self, scope: Scope, kinds: list[str] | None) -> list[Term]:
        if kinds:
            return [self.make.term(kind, scope, self.random.choice((0, 0, 1))) for kind in kinds]
        items = []
        for _ in range(self.random.randint(1, 4)):
            column = self.random.choice(scope.columns)
            if self.chance(0.45):
                items.append(column)
            else:
                kind = column.kind if self.chance(0.6) else self.make.kind()
                items.append(self.make.term(kind, scope, self.random.choice((1, 1, 2))))
        return items

    def grouping(
        self, scope: Scope, kinds: list[str] | None, final: bool
    ) -> tuple[str, list[Term]]:
        """The clauses from GROUP BY on, and the select list."""
        inner = Scope(scope.columns)
        rolled = self.engine != "sqlite" and self.chance(0.12)
        keys = [
            self.random.choice(scope.columns)
            if rolled or self.chance(0.7)
            else self.make.varying(self.make.kind(), inner, 1).enclosed()
            for _ in range(self.random.choice((0, 1, 1, 1, 2, 2)))
        ]
        listed = ", ".join(key.sql for key in keys)
        if rolled and self.engine == "mysql":
            listed += " WITH ROLLUP"
        elif rolled:
            listed = self.random.choice(
                ("ROLLUP ({})", "CUBE ({})", "GROUPING SETS ({}, ())")
            ).format(listed)
        sql = f" GROUP BY {listed}" if keys else ""
        keys = [replace(key.chosen(), stored=False) for key in keys]
        wanted = kinds or [self.make.kind() for _ in range(self.random.randint(1, 2))]
        calls = [self.make.aggregate(kind, inner) for kind in wanted]
        grouped = Scope((*keys, *calls))
        if keys and self.chance(0.45):
            # MySQL's HAVING sees only columns that are grouped as they are.
            visible = [key for key in keys if self.engine != "mysql" or "(" not in key.sql]
            tested = Scope(tuple(visible)) if visible and self.chance(0.5) else None
            sql += f" HAVING {self.make.condition(tested or Scope((*visible, *calls)))}"
        if kinds:
            return sql, calls
        items = [key for key in keys if self.chance(0.85)] + calls
        if self.chance(0.3):
            items.append(self.make.term(self.random.choice(calls).kind, grouped, 1))
        if final and self.chance(0.4):
            items.append(self.make.aggregate(self.random.choice(NUMBERS[1:]), inner, final=True))
        return sql, items

    def sources(self, depth: int) -> tuple[str, Scope]:
        count = self.random.choice((1, 1, 2, 2, 2, 3) if depth else (1, 1, 1, 1, 1, 2))
        sql, scope = self.source(depth, 0.85 if count == 1 else 0.3)
        for number in range(1, count):
            other, right = self.source(depth, 0.25)
            key = scope.key + right.key if scope.key and right.key else ()
            both = Scope(scope.columns + right.columns, key)
            joins = ["JOIN"] * 4 + ["LEFT JOIN"] * 3 + ["RIGHT JOIN", "CROSS JOIN"]
            joins += ["FULL JOIN"] * (self.engine != "mysql") + [","] * (number == count - 1)
            join = self.random.choice(joins)
            sql += f", {other}" if join == "," else f" {join} {other}"
            if join not in (",", "CROSS JOIN"):
                sql += f" ON {self.link(scope, right)}"
                if self.chance(0.35):
                    sql += f" AND ({self.make.conjunct(self.random.choice((scope, right, both)))})"
            scope = both
        return sql, scope

    def link(self, left: Scope, right: Scope) -> str:
        """A comparison of a column of each side."""
        named = {column.sql.partition(".")[2]: column.sql for column in left.columns}
        for column in right.columns:
            partner = {"id": "owner_id", "owner_id": "id"}.get(column.sql.partition(".")[2])
            if partner in named and self.chance(0.6):
                return f"{named[partner]} = {column.sql}"
        usable = [column for column in right.columns if not column.guarded]
        for column in self.random.sample(usable, len(usable)):
            kinds = NUMBERS if column.kind in NUMBERS and self.chance(0.4) else (column.kind,)
            partners = [c for c in left.columns if c.kind in kinds and not c.guarded]
            if partners:
                operator = "=" if self.chance(0.8) else self.random.choice(COMPARISONS)
                return f"{self.random.choice(partners).sql} {operator} {column.sql}"
        return "1 = 1"

    def source(self, depth: int, derived: float) -> tuple[str, Scope]:
        self.aliases += 1
        alias = f"t{self.aliases}"
        key: tuple[str, ...] = ()
        if self.common and self.chance(0.6):
            sql, query = self.random.choice(self.common)
            columns = query.columns
        elif depth and self.chance(derived):
            query = self.query(depth - 1)
            sql, columns = f"({query.sql})", query.columns
        else:
            table = self.random.choice(self.tables)
            sql, key = table.name, table.key
            columns = tuple(column.term for column in table.columns)
        scope = Scope(
            tuple(column.named(f"{alias}.{column.sql}") for column in columns),
            tuple(f"{alias}.{name}" for name in key),
        )
        return f"{sql} AS {alias}", scope

    def subquery(self, kind: str, outer: Scope) -> Term | None:
        source, inner = self.source(0, 0)
        tests = [self.link(outer, inner)] * self.chance(0.7)
        if self.chance(0.5):
            both = Scope(inner.columns + outer.columns)
            tests.append(f"({self.make.conjunct(both if self.chance(0.3) else inner)})")
        rest = f"FROM {source}" + f" WHERE {' AND '.join(tests)}" * bool(tests)
        if kind != "bool":
            if self.chance(0.75):
                call = self.make.aggregate(kind, inner)
                return call.named(f"(SELECT {call.sql} {rest})")
            value = self.make.term(kind, inner, 1)
            sql = f"(SELECT {value.sql} {rest} ORDER BY 1{self.make.direction()} LIMIT 1)"
            return replace(value.named(sql), stored=False).chosen()
        if self.chance(0.4):
            return Term(f"{'NOT ' * self.chance(0.4)}EXISTS (SELECT 1 {rest})", kind, atomic=False)
        compared = self.make.kind()
        mixed = compared in NUMBERS and self.chance(0.4)
        left = self.make.term(compared, replace(outer, nesting=0), 1).enclosed()
        right = self.make.term(self.random.choice(NUMBERS) if mixed else compared, inner, 1)
        operators = ["IN", "IN", "NOT IN"] + ["> ALL", "<= ANY"] * (self.engine != "sqlite")
        sql = f"{left.sql} {self.random.choice(operators)} (SELECT {right.sql} {rest})"
        return Term(sql, kind, atomic=False)
