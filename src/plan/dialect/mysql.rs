//! The facts that MySQL 8 and MariaDB share, under their default SQL modes.

use super::facts::{Facts, Gives, WrittenType};
use crate::plan::{Type, TypeKind, TypeKind::*};

/// The digits that a quotient has beyond those of its dividend, by default.
const QUOTIENT_DIGITS: i32 = 4;

pub(super) const FACTS: Facts = Facts {
    name: "mysql",
    title: "MySQL's SQL",
    declared,
    decimal_digits: (65, 30),
    sum: |ty| match ty.kind {
        Double => Some(ty),
        kind => kind.is_exact().then(|| Type::decimal(65, ty.digits().1)),
    },
    average: |ty| quotient(ty, Type::BIGINT).unwrap_or(Type::UNKNOWN),
    operator,
    overloaded,
    // Its default collations ignore letter case and accents, and some ignore spaces at the end.
    text_is_exact: false,
    text_is_ordered: false,
    truth_is_number: true,
    precedence: &[
        "or",
        "xor",
        "and",
        "not",
        "= <=> <> < <= > >= is",
        "between in like ilike regexp rlike member",
        "|",
        "&",
        "<< >>",
        "+ -",
        "* / // % mod",
        "^",
        "sign",
        "collate",
        "other",
    ],
    scalars: SCALARS,
    aggregates: &[
        (Gives::Kind(BigInt), "count"),
        (Gives::Text, "group_concat"),
        (
            Gives::Unknown,
            "sum avg min max any_value bit_and bit_or bit_xor std stddev stddev_pop stddev_samp
             variance var_pop var_samp json_arrayagg json_objectagg",
        ),
    ],
    sets: &[],
};

/// An unsigned integer is of the next wider kind.
const KINDS: &[(TypeKind, &str)] = &[
    (TinyInt, "tinyint int1 boolean bool"),
    (SmallInt, "smallint int2 tinyint_unsigned"),
    (Integer, "integer int int4 mediumint smallint_unsigned mediumint_unsigned"),
    (BigInt, "bigint int8 signed signed_integer signed_int int_unsigned integer_unsigned"),
    (BigInt, "bigint_unsigned serial"),
    (Decimal, "decimal numeric dec fixed decimal_unsigned"),
    (Real, "float"),
    (Double, "double double_precision real"),
    (Varchar, "varchar character_varying char character text tinytext mediumtext longtext"),
    (Date, "date"),
    (Timestamp, "datetime timestamp"),
];

fn declared(written: &WrittenType) -> Option<Type> {
    let ty = Type::new(written.kind(KINDS)?);
    Some(match (ty.kind, written.precision) {
        (Decimal, _) => written.decimal(Type::decimal(10, 0))?,
        // With digits they are rounded, and compared to that many.
        (Real | Double, Some(_)) => return None,
        (Varchar, Some(length)) => ty.with_precision(length),
        (Timestamp, digits) => ty.with_precision(digits.unwrap_or(0)),
        _ => ty,
    })
}

fn quotient(a: Type, b: Type) -> Option<Type> {
    if !a.kind.is_exact() || !b.kind.is_exact() {
        return (a.kind.is_numeric() && b.kind.is_numeric()).then_some(Type::DOUBLE);
    }
    let scale = a.digits().1 + QUOTIENT_DIGITS;
    (scale <= FACTS.decimal_digits.1).then(|| Type::decimal(65, scale))
}

fn operator(name: &str, a: Type, b: Type) -> Option<Type> {
    let both = |test: fn(TypeKind) -> bool| test(a.kind) && test(b.kind);
    Some(match (name, a.kind, b.kind) {
        ("/", ..) => quotient(a, b)?,
        ("DIV", ..) => Type::BIGINT,
        ("%", ..) if both(TypeKind::is_integer) => Type::BIGINT,
        ("%", ..) if both(TypeKind::is_exact) => Type::decimal(65, a.digits().1.max(b.digits().1)),
        ("+" | "-" | "*" | "%", ..) if both(TypeKind::is_numeric) && !both(TypeKind::is_exact) => {
            Type::DOUBLE
        }
        ("+" | "-", Date, IntervalYear | IntervalMonth | IntervalDay) => a,
        ("+" | "-", Date, IntervalHour | IntervalMinute) => Type::new(Timestamp).with_precision(0),
        ("+" | "-", Timestamp, span) if span.is_interval() && span != IntervalSecond => a,
        _ => return None,
    })
}

fn overloaded(name: &str, args: &[Type]) -> Option<Type> {
    match (name, args) {
        ("mod", &[a, b]) => operator("%", a, b),
        ("date_add" | "date_sub" | "adddate" | "subdate", &[a, b]) if b.kind.is_interval() => {
            operator("+", a, b)
        }
        ("abs" | "ceil" | "ceiling" | "floor" | "round", &[only]) if only.kind.is_integer() => {
            Some(Type::BIGINT)
        }
        ("abs", &[only]) if matches!(only.kind, Decimal | Double) => Some(only),
        ("round", &[only]) if only.kind == Decimal => Some(Type::decimal(65, 0)),
        _ => None,
    }
}

const SCALARS: &[(Gives, &str)] = &[
    (
        Gives::ByArguments,
        "abs ceil ceiling floor round truncate mod date_add date_sub adddate subdate",
    ),
    (
        Gives::Text,
        "lower upper lcase ucase substr substring mid left right trim ltrim rtrim lpad rpad insert
         replace repeat reverse space substring_index concat concat_ws format elt hex bin oct conv
         md5 sha1 sha sha2 quote soundex regexp_replace regexp_substr date_format time_format
         dayname monthname to_base64",
    ),
    (
        Gives::Kind(BigInt),
        "length char_length character_length octet_length bit_length instr locate position ascii
         ord sign strcmp field find_in_set isnull bit_count extract year quarter month week day
         hour minute second microsecond dayofmonth dayofweek dayofyear weekday weekofyear yearweek
         datediff timestampdiff to_days period_diff json_length json_depth json_valid json_contains
         json_contains_path regexp_instr regexp_like",
    ),
    (
        Gives::Kind(Double),
        "sqrt exp ln log log2 log10 pow power degrees radians sin cos tan cot asin acos atan atan2",
    ),
    (Gives::Kind(Date), "current_date curdate utc_date date last_day makedate from_days"),
    (
        Gives::Unknown,
        "coalesce ifnull nullif if greatest least interval pi crc32 char unhex from_base64 convert
         now current_timestamp localtime localtimestamp current_time curtime utc_time utc_timestamp
         time timestamp timestampadd addtime subtime timediff maketime sec_to_time time_to_sec
         str_to_date from_unixtime unix_timestamp convert_tz period_add inet_aton inet_ntoa
         json_extract json_unquote json_quote json_value json_object json_array json_keys json_type
         json_search json_set json_insert json_replace json_remove json_merge_patch json_overlaps
         row database schema user current_user version",
    ),
];
