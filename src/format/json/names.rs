//! The names of Calcite's Java constants.

use std::borrow::Cow;

use crate::plan::{AggFunc, Direction, Exclusion, Func, Nulls, SubQueryKind, UnknownAs};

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
pub(super) type Identity = (Cow<'static, str>, &'static str);

/// Most kinds that are not listed are the operator's name.
fn identity(
    kind: Option<&'static str>,
    name: Option<&'static str>,
    syntax: &'static str,
) -> Identity {
    let kind = kind.or(name).unwrap_or("OTHER_FUNCTION");
    (if kind.contains(' ') { kind.replace(' ', "_").into() } else { kind.into() }, syntax)
}

pub(super) fn function(func: Func) -> Identity {
    use Func::*;
    let (kind, syntax) = match func {
        And | Or | IsDistinctFrom | IsNotDistinctFrom => (None, "BINARY"),
        Eq => (Some("EQUALS"), "BINARY"),
        Ne => (Some("NOT_EQUALS"), "BINARY"),
        Lt => (Some("LESS_THAN"), "BINARY"),
        Le => (Some("LESS_THAN_OR_EQUAL"), "BINARY"),
        Gt => (Some("GREATER_THAN"), "BINARY"),
        Ge => (Some("GREATER_THAN_OR_EQUAL"), "BINARY"),
        Add => (Some("PLUS"), "BINARY"),
        Subtract => (Some("MINUS"), "BINARY"),
        Multiply => (Some("TIMES"), "BINARY"),
        Divide | IntegerDivide => (Some("DIVIDE"), "BINARY"),
        Concat | MemberOf => (Some("OTHER"), "BINARY"),
        _ if (SubMultisetOf..=MultisetExcept).contains(&func) => (Some("OTHER"), "BINARY"),
        _ if (IsJsonValue..=IsNotJsonScalar).contains(&func) => (Some("OTHER"), "POSTFIX"),
        _ if let Some((_, all)) = func.quantifier() => {
            (Some(if all { "ALL" } else { "SOME" }), "BINARY")
        }
        FormatJson => (Some("JSON_VALUE_EXPRESSION"), "POSTFIX"),
        Not => (None, "PREFIX"),
        Negate => (Some("MINUS_PREFIX"), "PREFIX"),
        UnaryPlus => (Some("PLUS_PREFIX"), "PREFIX"),
        IsNull | IsNotNull | IsTrue | IsNotTrue | IsFalse | IsNotFalse => (None, "POSTFIX"),
        IsEmpty | IsNotEmpty | IsASet | IsNotASet => (Some("OTHER"), "POSTFIX"),
        Like | RLike | Case | Cast | SafeCast | Row | Item => (None, "SPECIAL"),
        ILike => (Some("LIKE"), "SPECIAL"),
        Similar => (Some("SIMILAR"), "SPECIAL"),
        Reinterpret => (Some("REINTERPRET"), "SPECIAL"),
        DatetimeAdd => (Some("PLUS"), "SPECIAL"),
        DatetimeSubtract => (Some("MINUS"), "SPECIAL"),
        Array => (Some("ARRAY_VALUE_CONSTRUCTOR"), "SPECIAL"),
        Map => (Some("MAP_VALUE_CONSTRUCTOR"), "SPECIAL"),
        Search | CastNotNull | ValueToMeasure | MeasureToValue | MeasureAt | SamePartition => {
            (None, "INTERNAL")
        }
        ThrowUnless | Slice => (Some("OTHER"), "INTERNAL"),
        Coalesce | NullIf | If | Nvl | Nvl2 | Greatest | Least | Mod | Ceil | Floor | BitAnd
        | BitOr | BitXor | BitNot | Trim | Ltrim | Rtrim | Reverse | CharLength | Position
        | StartsWith | EndsWith | Extract | DateTrunc | AddMonths | ArrayConcat | ArrayRepeat
        | ArrayContains | ArrayLength | ArraySize | ArrayDistinct | ArrayReverse | ArrayMin
        | ArrayMax | ArrayToString => (None, "FUNCTION"),
        Substr => (Some("SUBSTR_BIG_QUERY"), "FUNCTION"),
        TimestampAdd => (Some("TIMESTAMP_ADD"), "FUNCTION"),
        TimestampDiff => (Some("TIMESTAMP_DIFF"), "FUNCTION"),
        Pi => (Some("OTHER_FUNCTION"), "FUNCTION_ID_CONSTANT"),
        _ if func.is_bare() => (Some("OTHER_FUNCTION"), "FUNCTION_ID"),
        _ => (Some("OTHER_FUNCTION"), "FUNCTION"),
    };
    identity(kind, func.stock_name(), syntax)
}

pub(super) fn aggregate(func: AggFunc) -> Identity {
    let (kind, syntax) = match func.kind() {
        AggFunc::Count | AggFunc::RegrCount => (Some("COUNT"), "FUNCTION_STAR"),
        AggFunc::ArrayAgg | AggFunc::ArrayConcatAgg => (None, "ORDERED_FUNCTION"),
        AggFunc::Sum0 => (Some("SUM0"), "FUNCTION"),
        _ => (None, "FUNCTION"),
    };
    identity(kind, func.kind().stock_name(), syntax)
}

pub(super) fn sub_query(kind: SubQueryKind) -> Identity {
    let (kind, syntax) = match kind {
        SubQueryKind::Exists => ("EXISTS", "PREFIX"),
        SubQueryKind::Unique => ("UNIQUE", "PREFIX"),
        SubQueryKind::Scalar => ("SCALAR_QUERY", "INTERNAL"),
        SubQueryKind::In => ("IN", "BINARY"),
        SubQueryKind::Some(_) => ("SOME", "BINARY"),
        SubQueryKind::All(_) => ("ALL", "BINARY"),
        SubQueryKind::Array => ("ARRAY_QUERY_CONSTRUCTOR", "SPECIAL"),
        SubQueryKind::Multiset => ("MULTISET_QUERY_CONSTRUCTOR", "SPECIAL"),
        SubQueryKind::Map => ("MAP_QUERY_CONSTRUCTOR", "SPECIAL"),
    };
    (kind.into(), syntax)
}
