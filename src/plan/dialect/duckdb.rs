//! DuckDB's facts, from version 1.4.

use super::facts::{Facts, Gives, WrittenType};
use super::typing::{HUGE_INTEGER, TEXT};
use crate::plan::{Type, TypeKind, TypeKind::*};

pub(super) const FACTS: Facts = Facts {
    name: "duckdb",
    title: "DuckDB's SQL",
    declared,
    decimal_digits: (38, 38),
    sum: |ty| match ty.kind {
        Decimal => Some(ty.with_precision(38)),
        kind if kind.is_integer() => Some(HUGE_INTEGER),
        kind => (kind == Double).then_some(ty),
    },
    average: |_| Type::DOUBLE,
    operator,
    overloaded,
    text_is_exact: true,
    text_is_ordered: true,
    truth_is_number: false,
    precedence: &[
        "or",
        "and",
        "not",
        "is isnull notnull",
        "= == <> < <= > >=",
        "between in like ilike similar glob",
        "other",
        "+ -",
        "* / // %",
        "^ **",
        "at",
        "collate",
        "sign",
    ],
    scalars: SCALARS,
    aggregates: AGGREGATES,
    sets: &[(&[], "unnest range generate_series generate_subscripts regexp_split_to_table")],
};

const KINDS: &[(TypeKind, &str)] = &[
    (Boolean, "boolean bool logical"),
    (TinyInt, "tinyint int1"),
    (SmallInt, "smallint int2 int16 short"),
    (Integer, "integer int int4 int32 signed"),
    (BigInt, "bigint int8 int64 long hugeint int128"),
    (Decimal, "decimal numeric dec"),
    (Real, "real float4 float"),
    (Double, "double double_precision float8"),
    (Varchar, "varchar text string char character character_varying bpchar nvarchar"),
    (Date, "date"),
    (Timestamp, "timestamp datetime timestamp_without_time_zone"),
];

/// A string's length is not enforced.
fn declared(written: &WrittenType) -> Option<Type> {
    let ty = Type::new(written.kind(KINDS)?);
    Some(match (ty.kind, written.precision) {
        (BigInt, _) if written.is("hugeint int128") => HUGE_INTEGER,
        (Decimal, _) => written.decimal(Type::decimal(18, 3))?,
        (Real, Some(25..)) => Type::DOUBLE,
        (Timestamp, None | Some(4..=6)) => ty.with_precision(6),
        (Timestamp, _) => return None,
        _ => ty,
    })
}

fn operator(name: &str, a: Type, b: Type) -> Option<Type> {
    let both = |test: fn(TypeKind) -> bool| test(a.kind) && test(b.kind);
    let is_real = both(|kind| kind != Double) && (a.kind == Real || b.kind == Real);
    Some(match (name, a.kind, b.kind) {
        ("||", ..) if a.kind.is_character() || b.kind.is_character() => TEXT,
        ("^" | "**", ..) if both(TypeKind::is_numeric) => Type::DOUBLE,
        ("+" | "-" | "*" | "/" | "//" | "%", ..) if both(TypeKind::is_numeric) && is_real => {
            Type::new(Real)
        }
        ("//" | "%" | "&" | "|" | "<<" | ">>", ..) if both(TypeKind::is_integer) => {
            if a.digits() < b.digits() { b } else { a }
        }
        ("/" | "//", ..) if both(TypeKind::is_numeric) => Type::DOUBLE,
        ("+" | "-" | "*" | "%", Double, other) | ("+" | "-" | "*" | "%", other, Double)
            if other.is_numeric() =>
        {
            Type::DOUBLE
        }
        ("+" | "-", Date, Integer) => a,
        ("+", Integer, Date) => b,
        ("-", Date, Date) => Type::BIGINT,
        ("+" | "-", Date | Timestamp, span) if span.is_interval() => {
            Type::new(Timestamp).with_precision(6)
        }
        _ => return None,
    })
}

fn overloaded(name: &str, args: &[Type]) -> Option<Type> {
    let first = *args.first().filter(|first| first.kind.is_numeric())?;
    match (name, args) {
        ("abs", _) => Some(first),
        _ if first.kind.is_approximate() => Some(first),
        (_, [_]) if first.kind == Decimal => Some(first.with_scale(0)),
        _ => None,
    }
}

const SCALARS: &[(Gives, &str)] = &[
    (Gives::ByArguments, "abs ceil ceiling floor round trunc"),
    (
        Gives::Text,
        "lower upper lcase ucase substr substring left right trim ltrim rtrim lpad rpad overlay
         replace translate repeat reverse split_part concat concat_ws format printf chr md5 sha1
         sha256 hex bin to_hex to_base base64 regexp_replace regexp_escape strip_accents
         nfc_normalize strftime dayname monthname typeof url_encode url_decode bar",
    ),
    (Gives::Kind(TinyInt), "sign"),
    (Gives::Kind(Integer), "ascii ord unicode list_position list_indexof array_position"),
    (
        Gives::Kind(BigInt),
        "length len char_length character_length strlen octet_length bit_length array_length instr
         position strpos levenshtein damerau_levenshtein hamming year quarter month week day hour
         minute second millisecond microsecond century decade millennium dayofmonth dayofweek
         dayofyear isodow isoyear weekday weekofyear yearweek date_diff datediff date_sub datesub
         epoch_us epoch_ns",
    ),
    (
        Gives::Kind(Double),
        "pi sqrt cbrt exp ln log log2 log10 pow power degrees radians sin cos tan cot asin acos
         atan atan2 sinh cosh tanh asinh acosh atanh gamma lgamma even epoch julian jaccard
         jaro_similarity jaro_winkler_similarity",
    ),
    (
        Gives::Kind(Boolean),
        "contains starts_with ends_with prefix suffix regexp_matches regexp_full_match isfinite
         isinf isnan signbit list_contains list_has list_has_all list_has_any array_contains
         array_has map_contains json_contains json_valid like_escape ilike_escape",
    ),
    (Gives::Kind(Date), "current_date today last_day make_date"),
    (Gives::Kind(Timestamp), "make_timestamp"),
    (
        Gives::Unknown,
        "coalesce ifnull nullif if greatest least extract date_part datepart date_trunc datetrunc
         date_add date time_bucket timezone age now current_timestamp current_time localtime
         localtimestamp get_current_timestamp transaction_timestamp to_timestamp strptime
         try_strptime make_time epoch_ms to_years to_months to_weeks to_days to_hours to_minutes
         to_seconds to_milliseconds mod fmod fdiv add subtract multiply divide xor gcd lcm bit_count
         factorial round_even nextafter hash regexp_extract regexp_extract_all string_split
         str_split split string_to_array regexp_split_to_array array_to_string cardinality row
         struct_pack struct_extract map map_keys map_values map_extract element_at list_value
         list_pack list_extract list_element list_slice array_slice list_concat list_append
         list_prepend array_append list_distinct list_unique list_sort list_reverse_sort
         list_transform list_filter list_reduce list_aggregate list_sum list_min list_max flatten
         json json_extract json_extract_string json_extract_path json_extract_path_text json_type
         json_keys json_value json_exists json_array json_object json_array_length to_json encode
         decode unhex from_hex current_user current_schema current_database version",
    ),
];

const AGGREGATES: &[(Gives, &str)] = &[
    (Gives::Kind(Varchar), "string_agg group_concat listagg"),
    (Gives::Kind(Boolean), "bool_and bool_or"),
    (Gives::Kind(BigInt), "count count_star approx_count_distinct"),
    (
        Gives::Kind(Double),
        "stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp
         regr_avgx regr_avgy regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy product
         kurtosis kurtosis_pop skewness sem entropy favg fsum kahan_sum sumkahan",
    ),
    (
        Gives::Unknown,
        "sum avg mean min max any_value arbitrary first last list array_agg arg_max arg_min argmax
         argmin arg_max_null arg_min_null arg_max_nulls_last arg_min_nulls_last max_by min_by
         bit_and bit_or bit_xor bitstring_agg count_if countif regr_count median mad mode quantile
         quantile_cont quantile_disc percentile_cont percentile_disc approx_quantile approx_top_k
         reservoir_quantile histogram histogram_exact json_group_array json_group_object geomean
         geometric_mean weighted_avg wavg",
    ),
];
