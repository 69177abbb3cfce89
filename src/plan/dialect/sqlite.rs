//! SQLite's facts, from version 3.39.
//!
//! A value has one of SQLite's storage classes, and a column's values are taken to have its
//! affinity. BIGINT stands for an integer, DOUBLE for a real, and a DECIMAL without digits for a
//! number that may be either. Dates are text under a numeric affinity, and are not modelled.

use super::facts::{Facts, Gives, WrittenType};
use super::typing::{NUMBER, TEXT};
use crate::plan::{Type, TypeKind::*};

pub(super) const FACTS: Facts = Facts {
    name: "sqlite",
    title: "SQLite's SQL",
    declared,
    decimal_digits: (1000, 1000),
    sum: Some,
    average: |_| Type::DOUBLE,
    operator,
    overloaded,
    text_is_exact: true,
    text_is_ordered: true,
    truth_is_number: true,
    precedence: &[
        "or",
        "and",
        "not",
        "= == <> is isnull notnull between in like ilike glob match regexp",
        "< <= > >=",
        "& | << >>",
        "+ -",
        "* / %",
        "other",
        "collate",
        "sign",
    ],
    scalars: SCALARS,
    aggregates: &[
        (Gives::Kind(BigInt), "count"),
        (Gives::Kind(Double), "avg total"),
        (Gives::Kind(Varchar), "group_concat string_agg"),
        (Gives::Unknown, "sum min max json_group_array json_group_object"),
    ],
    sets: &[(JSON_ROW, "json_each json_tree"), (&[("value", Gives::Unknown)], "generate_series")],
};

/// The rules of affinity, in SQLite's order.
fn declared(written: &WrittenType) -> Option<Type> {
    let has = |parts: &[&str]| parts.iter().any(|part| written.name.contains(part));
    if has(&["int"]) || written.is("boolean bool") {
        Some(Type::BIGINT)
    } else if has(&["char", "clob", "text"]) {
        Some(TEXT)
    } else if has(&["real", "floa", "doub"]) && !has(&["blob"]) {
        Some(Type::DOUBLE)
    } else {
        written.is("numeric decimal dec number").then_some(NUMBER)
    }
}

fn operator(name: &str, a: Type, b: Type) -> Option<Type> {
    Some(match (name, a.kind, b.kind) {
        ("||", ..) => TEXT,
        ("&" | "|" | "<<" | ">>", ..) | ("/" | "%", BigInt, BigInt) => Type::BIGINT,
        ("+" | "-" | "*" | "/" | "%", Double, _) | ("+" | "-" | "*" | "/" | "%", _, Double) => {
            Type::DOUBLE
        }
        ("+" | "-" | "*" | "/" | "%", ..) => NUMBER,
        _ => return None,
    })
}

fn overloaded(_: &str, args: &[Type]) -> Option<Type> {
    args.first().copied().filter(|first| first.kind.is_numeric())
}

const SCALARS: &[(Gives, &str)] = &[
    (Gives::ByArguments, "abs ceil ceiling floor trunc"),
    (Gives::Text, "substr substring replace"),
    (
        Gives::Kind(Varchar),
        "lower upper trim ltrim rtrim char hex quote printf format concat concat_ws soundex typeof
         date time datetime strftime timediff current_date current_time current_timestamp json_type
         sqlite_version",
    ),
    (Gives::Kind(BigInt), "length octet_length instr unicode sign json_array_length json_valid"),
    (
        Gives::Kind(Double),
        "round julianday pi sqrt exp ln log log2 log10 pow power mod degrees radians sin cos tan
         asin acos atan atan2 sinh cosh tanh asinh acosh atanh",
    ),
    (
        Gives::Unknown,
        "coalesce ifnull nullif iif if like glob likely unlikely likelihood unixepoch unhex zeroblob
         json json_array json_object json_extract json_insert json_replace json_set json_remove
         json_patch json_quote",
    ),
];

const JSON_ROW: &[(&str, Gives)] = &[
    ("key", Gives::Unknown),
    ("value", Gives::Unknown),
    ("type", Gives::Unknown),
    ("atom", Gives::Unknown),
    ("id", Gives::Unknown),
    ("parent", Gives::Unknown),
    ("fullkey", Gives::Unknown),
    ("path", Gives::Unknown),
];
