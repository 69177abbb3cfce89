//! The names of Calcite's Java constants.

use crate::plan::{AggFunc, Direction, Exclusion, Func, Nulls, SubQueryKind, Syntax, UnknownAs};

pub(super) const DIRECTIONS: &[(Direction, &str)] =
    &[(Direction::Ascending, "ASCENDING"), (Direction::Descending, "DESCENDING")];

pub(super) const NULLS: &[(Nulls, &str)] =
    &[(Nulls::First, "FIRST"), (Nulls::Last, "LAST"), (Nulls::Unspecified, "UNSPECIFIED")];

pub(super) const NULL_AS: &[(UnknownAs, &str)] =
    &[(UnknownAs::Unknown, "UNKNOWN"), (UnknownAs::True, "TRUE"), (UnknownAs::False, "FALSE")];

pub(super) const EXCLUSIONS: &[(Exclusion, &str)] = &[
    (Exclusion::NoOthers, "NO_OTHER"),
    (Exclusion::CurrentRow, "CURRENT_ROW"),
    (Exclusion::Ties, "TIES"),
    (Exclusion::Group, "GROUP"),
];

/// The flags whose Java enum Calcite's own reader does not find by the constant's name: each as plan
/// text prints it, with its constant and its enum in `org.apache.calcite.sql`.
pub(super) const FLAGS: &[[&str; 3]] = &[
    ["ON EMPTY", "EMPTY", "SqlJsonEmptyOrError"],
    ["ON ERROR", "ERROR", "SqlJsonEmptyOrError"],
    ["TRUE", "TRUE", "SqlJsonExistsErrorBehavior"],
    ["FALSE", "FALSE", "SqlJsonExistsErrorBehavior"],
    ["UNKNOWN", "UNKNOWN", "SqlJsonExistsErrorBehavior"],
    ["SqlJsonQueryEmptyOrErrorBehavior[NULL]", "NULL", QUERY_BEHAVIOR],
    ["SqlJsonQueryEmptyOrErrorBehavior[ERROR]", "ERROR", QUERY_BEHAVIOR],
    ["SqlJsonQueryEmptyOrErrorBehavior[EMPTY_ARRAY]", "EMPTY_ARRAY", QUERY_BEHAVIOR],
    ["SqlJsonQueryEmptyOrErrorBehavior[EMPTY_OBJECT]", "EMPTY_OBJECT", QUERY_BEHAVIOR],
];
const QUERY_BEHAVIOR: &str = "SqlJsonQueryEmptyOrErrorBehavior";

/// By the name in plan text.
pub(super) const DISTRIBUTIONS: &[(&str, &str)] = &[
    ("single", "SINGLETON"),
    ("hash", "HASH_DISTRIBUTED"),
    ("range", "RANGE_DISTRIBUTED"),
    ("random", "RANDOM_DISTRIBUTED"),
    ("rr", "ROUND_ROBIN_DISTRIBUTED"),
    ("broadcast", "BROADCAST_DISTRIBUTED"),
    ("any", "ANY"),
];

/// Whether each end of a range is included, excluded or absent.
pub(super) type RangeShape = (Option<bool>, Option<bool>);

pub(super) const RANGES: &[(RangeShape, &str)] = &[
    ((None, None), "all"),
    ((Some(true), None), "atLeast"),
    ((Some(false), None), "greaterThan"),
    ((None, Some(true)), "atMost"),
    ((None, Some(false)), "lessThan"),
    ((Some(true), Some(true)), "closed"),
    ((Some(true), Some(false)), "closedOpen"),
    ((Some(false), Some(true)), "openClosed"),
    ((Some(false), Some(false)), "open"),
    ((Some(true), Some(true)), "singleton"),
];

pub(super) fn name_of<T: PartialEq>(constant: T, all: &[(T, &'static str)]) -> &'static str {
    all.iter().find(|(known, _)| *known == constant).map_or("", |(_, name)| name)
}

/// An operator's `SqlKind` and `SqlSyntax`.
pub(super) type Identity = (&'static str, &'static str);

fn identity((syntax, kind): (Syntax, &'static str)) -> Identity {
    let syntax = match syntax {
        Syntax::Function => "FUNCTION",
        Syntax::Star => "FUNCTION_STAR",
        Syntax::Ordered => "ORDERED_FUNCTION",
        Syntax::Bare => "FUNCTION_ID",
        Syntax::Constant => "FUNCTION_ID_CONSTANT",
        Syntax::Binary => "BINARY",
        Syntax::Prefix => "PREFIX",
        Syntax::Postfix => "POSTFIX",
        Syntax::Special => "SPECIAL",
        Syntax::Internal => "INTERNAL",
    };
    (kind, syntax)
}

const OTHER: &str = "OTHER_FUNCTION";

pub(super) fn function(func: Func) -> Identity {
    identity(func.identity().unwrap_or((Syntax::Function, OTHER)))
}

pub(super) fn aggregate(func: AggFunc) -> Identity {
    let by_name = (Syntax::Function, func.kind().stock_name().unwrap_or(OTHER));
    identity(func.kind().identity().unwrap_or(by_name))
}

pub(super) fn sub_query(kind: SubQueryKind) -> Identity {
    match kind {
        SubQueryKind::Exists => ("EXISTS", "PREFIX"),
        SubQueryKind::Unique => ("UNIQUE", "PREFIX"),
        SubQueryKind::Scalar => ("SCALAR_QUERY", "INTERNAL"),
        SubQueryKind::In => ("IN", "BINARY"),
        SubQueryKind::Some(_) => ("SOME", "BINARY"),
        SubQueryKind::All(_) => ("ALL", "BINARY"),
        SubQueryKind::Array => ("ARRAY_QUERY_CONSTRUCTOR", "SPECIAL"),
        SubQueryKind::Multiset => ("MULTISET_QUERY_CONSTRUCTOR", "SPECIAL"),
        SubQueryKind::Map => ("MAP_QUERY_CONSTRUCTOR", "SPECIAL"),
    }
}
