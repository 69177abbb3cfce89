"""The tables that the queries read, in each engine's DDL, and rows for them."""

from dataclasses import dataclass, replace
from random import Random

from typed.terms import Term

ENGINES = ("postgres", "duckdb", "sqlite", "mysql")

INTEGERS = "-7;-2;-1;0;1;1;2;2;3;7;12"
BIG = "-5000000000;-1;0;1;2;7;2147483648;5000000000;9007199254740993"
QUARTERS = "-2.50;-0.75;0.00;0.25;0.50;1.00;1.50;2.00;2.50;7.00;9.75"
FRACTIONS = "-1.0005;0.0001;0.1;0.2543;0.3333;1;1.5;2.567;7"
WIDE = "-0.5;0.000000000000000001;0.254321;1;1.5;100.000000000000000001;12345678901234567.25"
LOWER = "'';'a';'ab';'abc';'apple';'b';'bob'"
WORDS = LOWER + ";'A';'Ab';'ab ';' a';'Apple';'BOB';'a_b';'a%b';'axb';'it''s'"
BLIND = "'a';'A';'ab';'AB';'Ab';'bob';'Bob';'BOB';'c'"
DATES = "'2023-02-28';'2023-12-31';'2024-01-01';'2024-01-31';'2024-02-29';'2024-03-31'"
TIMES = (
    "'2023-12-31 23:59:59';'2024-01-01 00:00:00';'2024-01-31 00:00:00';'2024-01-31 10:20:30';"
    "'2024-01-31 10:20:30.654321';'2024-02-29 12:00:00.5';'2024-03-31 01:30:00'"
)
SPANS = "'1 day';'24 hours';'1 month';'30 days';'90 minutes';'-2 days'"


@dataclass(frozen=True)
class Column:
    term: Term
    declaration: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    constraints: tuple[str, ...] = ()

    def definition(self) -> str:
        parts = [f"{column.term.sql} {column.declaration}" for column in self.columns]
        return f"CREATE TABLE {self.name} ({', '.join([*parts, *self.constraints])});"


def tables(engine: str) -> list[Table]:
    """A referenced table comes first."""

    def column(name: str, kind: str, types: str, values: str, **facts: bool) -> list[Column]:
        """`types` has one declaration, or one for each engine; an empty one leaves it out."""
        each = types.split(";")
        declaration = each[ENGINES.index(engine) % len(each)]
        term = replace(Term(name, kind, stored=True), **facts)  # type: ignore[arg-type]
        return [Column(term, declaration, tuple(values.split(";")))] if declaration else []

    cased = engine != "mysql"
    special = ";'NaN';'Infinity'" if engine in ("postgres", "duckdb") else ""
    identifier = column("id", "int", "INTEGER NOT NULL", "1;2;3;4;5;6;7;8;9")
    number = column("i", "int", "INTEGER", INTEGERS)
    price = column("p", "dec", "DECIMAL(8,2)", QUARTERS)
    word = column("s", "text", "VARCHAR(20)", WORDS, plain=cased)
    day = column("dt", "date", "DATE", DATES)
    flag = column("f", "bool", "BOOLEAN", "TRUE;FALSE")
    blind = column(
        "ci",
        "text",
        "TEXT COLLATE blind;VARCHAR COLLATE NOCASE;TEXT COLLATE NOCASE;"
        "VARCHAR(9) COLLATE utf8mb4_general_ci",
        BLIND,
        plain=False,
        # PostgreSQL fails on LIKE, and on a mix of collations, only when a row gets there.
        guarded=engine == "postgres",
    )
    owner = [
        *identifier,
        *column("u", "int", "INTEGER UNIQUE", "-1;0;1;2;3;7"),
        *column("code", "text", "VARCHAR(8) UNIQUE", LOWER),
        *column("n", "int", "SMALLINT NOT NULL", INTEGERS),
        *column("q", "dec", "DECIMAL(10,4)", FRACTIONS, exact=False),
        *column("k", "text", "CHAR(5)", "'a';'ab';'ab ';'AB';'apple';''", plain=False),
        *column("r", "float", "REAL;REAL;REAL;FLOAT", "-1.5;0;0.1;0.5;1;2.5;7", exact=False),
        *column("ts", "time", "TIMESTAMP;TIMESTAMP;DATETIME;DATETIME(6)", TIMES),
        *(number + price + word + day + flag + blind),
    ]
    item = [
        *identifier,
        *column("owner_id", "int", "INTEGER", ""),
        *column("j", "int", "INTEGER NOT NULL", INTEGERS),
        *column("b", "int", "BIGINT", BIG, exact=False, small=False),
        *column("w", "dec", "DECIMAL(38,18)", WIDE, exact=False, small=False),
        *column("x", "dec", "NUMERIC", FRACTIONS + ";1.50", exact=False, plain=False),
        *column("d", "float", "DOUBLE PRECISION NOT NULL", QUARTERS),
        *column("t", "text", "TEXT NOT NULL", WORDS, plain=cased),
        *column("digits", "digits", "VARCHAR(4)", "'1';'01';'2';'7';'10';'-3'"),
        *column("ts", "time", "TIMESTAMP(0);TIMESTAMP;TIMESTAMP;DATETIME", TIMES),
        *column("span", "span", "INTERVAL;INTERVAL;;", SPANS, plain=False),
        *(number + price + word + day + flag),
    ]
    log = [
        *column("y", "int", "SMALLINT;TINYINT;TINYINT;TINYINT", "-2;-1;0;1;2"),
        *column("m", "int", ";UINTEGER;;INTEGER UNSIGNED", "0;1;2;7;4000000000", small=False),
        *column("e", "float", "DOUBLE PRECISION", QUARTERS + special, small=not special),
        *column(
            "v",
            "text",
            'TEXT COLLATE "en-x-icu";VARCHAR(2);TEXT COLLATE RTRIM;VARCHAR(9) COLLATE utf8mb4_bin',
            WORDS,
            plain=engine in ("postgres", "duckdb"),
        ),
        *(number + price + word + day + flag + blind),
    ]
    pair = [
        *column("i", "int", "INTEGER NOT NULL", "1;2;3"),
        *column("j", "int", "INTEGER NOT NULL", "0;1;2;7"),
        *column("p", "dec", "DECIMAL(5,2) NOT NULL CHECK (p >= 0)", "0;0.25;1;1.5;9.75"),
        *column("s", "text", "VARCHAR(20) NOT NULL", LOWER),
    ]
    reference = "FOREIGN KEY (owner_id) REFERENCES owner (id)"
    return [
        Table("owner", tuple(owner), ("id",), ("PRIMARY KEY (id)",)),
        Table("item", tuple(item), ("id",), ("PRIMARY KEY (id)", reference)),
        Table("entry", tuple(log), ()),
        Table("pair", tuple(pair), ("i", "j"), ("PRIMARY KEY (i, j)",)),
    ]


def schema(engine: str) -> list[str]:
    blind = "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"  # noqa: E501
    return [blind] * (engine == "postgres") + [table.definition() for table in tables(engine)]


def inserts(engine: str, random: Random) -> list[str]:
    """Statements that fill the empty tables: with NULLs, duplicates and unmatched rows."""
    statements = []
    owners: list[str] = []
    for table in tables(engine):
        names = [column.term.sql for column in table.columns]
        unique = [table.key] if table.key else []
        unique += [(c.term.sql,) for c in table.columns if "UNIQUE" in c.declaration]
        rows: list[dict[str, str]] = []
        for _ in range(random.randint(8, 14) if unique else random.randint(5, 7)):
            row = {}
            for name, column in zip(names, table.columns, strict=True):
                nulls = 0.5 if "UNIQUE" in column.declaration else 0.2
                null = "NOT NULL" not in column.declaration and random.random() < nulls
                values = owners if name == "owner_id" else column.values
                row[name] = "NULL" if null else random.choice(values)
            if not any(
                all(row[name] == other[name] != "NULL" for name in key)
                for key in unique
                for other in rows
            ):
                rows.append(row)
        if not unique:
            rows += rows[:2]
        if table.name == "owner":
            owners = [row["id"] for row in rows]
        text = ", ".join(f"({', '.join(row.values())})" for row in rows)
        statements.append(f"INSERT INTO {table.name} VALUES {text};")
    return statements
