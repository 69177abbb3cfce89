//! PostgreSQL's facts, from version 15.

use super::facts::{Facts, Gives, WrittenType, is_among};
use super::typing::{NUMBER, TEXT};
use crate::plan::{Type, TypeKind, TypeKind::*};

pub(super) const FACTS: Facts = Facts {
    name: "postgres",
    title: "PostgreSQL's SQL",
    declared,
    decimal_digits: (1000, 1000),
    sum: |ty| match ty.kind {
        BigInt => Some(Type::decimal(38, 0)),
        Decimal => Some(ty.scale().map_or(NUMBER, |scale| Type::decimal(1000, scale))),
        Double => Some(ty),
        // The rounding of a sum of REAL shows its order.
        kind => kind.is_integer().then_some(Type::BIGINT),
    },
    average: |ty| if ty.kind.is_exact() { NUMBER } else { Type::DOUBLE },
    operator,
    overloaded,
    text_is_exact: true,
    // The database's own collation orders it.
    text_is_ordered: false,
    truth_is_number: false,
    precedence: &[
        "or",
        "and",
        "not",
        "is isnull notnull",
        "= <> < <= > >=",
        "between in like ilike similar",
        "other",
        "+ -",
        "* / %",
        "^",
        "at",
        "collate",
        "sign",
    ],
    scalars: SCALARS,
    aggregates: AGGREGATES,
    sets: SETS,
};

const KINDS: &[(TypeKind, &str)] = &[
    (Boolean, "boolean bool"),
    (SmallInt, "smallint int2 smallserial serial2"),
    (Integer, "integer int int4 serial serial4"),
    (BigInt, "bigint int8 bigserial serial8"),
    (Decimal, "numeric decimal dec"),
    (Real, "real float4"),
    (Double, "double_precision double float8 float"),
    (Varchar, "text varchar character_varying char_varying"),
    (Char, "char character bpchar nchar"),
    (Date, "date"),
    (Timestamp, "timestamp timestamp_without_time_zone"),
];

fn declared(written: &WrittenType) -> Option<Type> {
    let ty = Type::new(written.kind(KINDS)?);
    Some(match (ty.kind, written.precision) {
        (Decimal, _) => written.decimal(NUMBER)?,
        (Double, Some(..=24)) => Type::new(Real),
        (Char, None) if !written.is("bpchar") => ty.with_precision(1),
        (Char | Varchar, Some(length)) => ty.with_precision(length),
        (Timestamp, digits) => ty.with_precision(digits.unwrap_or(6).min(6)),
        _ => ty,
    })
}

fn operator(name: &str, a: Type, b: Type) -> Option<Type> {
    let both = |test: fn(TypeKind) -> bool| test(a.kind) && test(b.kind);
    Some(match (name, a.kind, b.kind) {
        ("||", ..) if a.kind.is_character() || b.kind.is_character() => TEXT,
        ("&" | "|" | "#", ..) if both(TypeKind::is_integer) => Type::new(a.kind.max(b.kind)),
        ("<<" | ">>", ..) if both(TypeKind::is_integer) => a,
        ("^", Decimal, other) | ("^", other, Decimal) if other.is_exact() => NUMBER,
        ("^", ..) if both(TypeKind::is_numeric) => Type::DOUBLE,
        ("+" | "-" | "*" | "/" | "%", ..) if both(TypeKind::is_numeric) => match a.kind.max(b.kind)
        {
            Decimal => NUMBER,
            Real if a.kind != b.kind => Type::DOUBLE,
            kind => Type::new(kind),
        },
        ("+" | "-", Date, Integer | SmallInt) => a,
        ("+", Integer | SmallInt, Date) => b,
        ("-", Date, Date) => Type::INTEGER,
        ("+" | "-", Date | Timestamp, span) if span.is_interval() => {
            Type::new(Timestamp).with_precision(6)
        }
        _ => return None,
    })
}

fn overloaded(name: &str, args: &[Type]) -> Option<Type> {
    let last = args.last()?.kind;
    let is_number = args.iter().all(|arg| arg.kind.is_numeric());
    let is_decimal =
        args.iter().all(|arg| arg.kind.is_exact()) && args.iter().any(|arg| arg.kind == Decimal);
    Some(match (name, args) {
        ("abs", &[only]) if is_number => only,
        // It also measures paths.
        ("length", _) => last.is_character().then_some(Type::INTEGER)?,
        ("round" | "trunc" | "log", [_, _]) if is_number => NUMBER,
        ("mod", &[a, b]) => operator("%", a, b)?,
        ("date_trunc", [_, _]) if last == Timestamp => Type::new(Timestamp).with_precision(6),
        ("stddev" | "stddev_pop" | "stddev_samp" | "variance" | "var_pop" | "var_samp", _) => {
            is_number.then(|| (FACTS.average)(args[0]))?
        }
        _ if is_number && !is_among(name, "date_trunc abs mod") => {
            if is_decimal {
                NUMBER
            } else {
                Type::DOUBLE
            }
        }
        _ => return None,
    })
}

const SCALARS: &[(Gives, &str)] = &[
    (
        Gives::ByArguments,
        "abs ceil ceiling floor round trunc sign sqrt exp ln log log10 power pow mod date_trunc
         length",
    ),
    (
        Gives::Text,
        "lower upper initcap substr substring left right trim btrim ltrim rtrim lpad rpad overlay
         replace translate repeat reverse split_part concat concat_ws format chr md5 to_hex to_char
         regexp_replace regexp_substr quote_ident quote_literal quote_nullable normalize unistr
         to_ascii",
    ),
    (
        Gives::Kind(Varchar),
        "encode convert_from array_to_string json_typeof jsonb_typeof jsonb_pretty host abbrev
         json_extract_path_text jsonb_extract_path_text current_setting version array_dims",
    ),
    (
        Gives::Kind(Integer),
        "char_length character_length octet_length bit_length position strpos ascii array_length
         array_lower array_upper array_ndims array_position cardinality json_array_length
         jsonb_array_length num_nulls num_nonnulls regexp_count regexp_instr width_bucket scale
         min_scale get_byte get_bit masklen",
    ),
    (
        Gives::Kind(Double),
        "pi cbrt degrees radians sin cos tan cot asin acos atan atan2 sinh cosh tanh asinh acosh
         atanh sind cosd tand date_part",
    ),
    (Gives::Kind(Decimal), "extract div factorial to_number trim_scale"),
    (
        Gives::Kind(Boolean),
        "starts_with regexp_like isfinite isempty lower_inc upper_inc lower_inf upper_inf
         jsonb_exists jsonb_exists_any jsonb_exists_all jsonb_path_exists jsonb_path_match",
    ),
    (Gives::Kind(Date), "current_date to_date make_date date"),
    (Gives::Kind(Timestamp), "localtimestamp make_timestamp"),
    (
        Gives::Opaque("timestamptz"),
        "now current_timestamp transaction_timestamp statement_timestamp to_timestamp
         make_timestamptz",
    ),
    (Gives::Opaque("interval"), "age make_interval justify_days justify_hours justify_interval"),
    (
        Gives::Opaque("json"),
        "to_json row_to_json array_to_json json_build_object json_build_array json_object
         json_extract_path json_strip_nulls",
    ),
    (
        Gives::Opaque("jsonb"),
        "to_jsonb jsonb_build_object jsonb_build_array jsonb_object jsonb_extract_path jsonb_set
         jsonb_insert jsonb_strip_nulls jsonb_path_query_first jsonb_path_query_array",
    ),
    (Gives::Opaque("text[]"), "string_to_array regexp_split_to_array regexp_match"),
    (Gives::Opaque("bytea"), "decode convert_to sha224 sha256 sha384 sha512"),
    (
        Gives::Unknown,
        "coalesce nullif greatest least gcd lcm row array_append array_prepend array_cat
         array_remove array_replace array_positions array_fill trim_array current_time localtime
         make_time timezone date_bin current_user session_user current_role user current_schema
         current_catalog current_database pg_typeof bit_count to_tsvector to_tsquery
         plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd ts_headline
         setweight int4range int8range numrange daterange tsrange tstzrange enum_first enum_last
         enum_range network netmask broadcast point box text",
    ),
];

const AGGREGATES: &[(Gives, &str)] = &[
    (Gives::ByArguments, "stddev stddev_pop stddev_samp variance var_pop var_samp"),
    (Gives::Text, "string_agg"),
    (Gives::Kind(Boolean), "bool_and bool_or every"),
    (Gives::Kind(BigInt), "count regr_count"),
    (
        Gives::Kind(Double),
        "corr covar_pop covar_samp regr_avgx regr_avgy regr_intercept regr_r2 regr_slope regr_sxx
         regr_sxy regr_syy",
    ),
    (Gives::Opaque("json"), "json_agg json_object_agg"),
    (Gives::Opaque("jsonb"), "jsonb_agg jsonb_object_agg"),
    (
        Gives::Unknown,
        "sum avg min max any_value array_agg bit_and bit_or bit_xor mode percentile_cont
         percentile_disc range_agg range_intersect_agg xmlagg json_arrayagg json_objectagg",
    ),
];

const KEY: (&str, Gives) = ("key", Gives::Kind(Varchar));

const SETS: &[(&[(&str, Gives)], &str)] = &[
    (&[KEY, ("value", Gives::Opaque("json"))], "json_each"),
    (&[KEY, ("value", Gives::Opaque("jsonb"))], "jsonb_each"),
    (&[KEY, ("value", Gives::Kind(Varchar))], "json_each_text jsonb_each_text"),
    (&[("value", Gives::Opaque("json"))], "json_array_elements"),
    (&[("value", Gives::Opaque("jsonb"))], "jsonb_array_elements"),
    (&[("value", Gives::Kind(Varchar))], "json_array_elements_text jsonb_array_elements_text"),
    (
        &[],
        "unnest generate_series generate_subscripts json_object_keys jsonb_object_keys
         jsonb_path_query regexp_matches regexp_split_to_table string_to_table json_to_recordset
         jsonb_to_recordset json_populate_recordset jsonb_populate_recordset",
    ),
];
