//! A column's least, greatest and common values, as a CSV file has them.

use crate::plan::{TypeKind, Value};

/// The value that `text` is in a column of this kind. A time zone is ignored.
pub(super) fn read_value(text: &str, kind: TypeKind) -> Option<Value> {
    match kind {
        TypeKind::Boolean => match &*text.to_ascii_lowercase() {
            "true" | "t" | "1" => Some(Value::Bool(true)),
            "false" | "f" | "0" => Some(Value::Bool(false)),
            _ => None,
        },
        _ if kind.is_numeric() => {
            text.parse().ok().filter(|it: &f64| it.is_finite()).map(Value::Double)
        }
        _ if kind.is_time() => text.parse().ok().map(Value::Time),
        _ if kind.is_datetime() => text.trim_end_matches('Z').parse().ok().map(Value::Timestamp),
        // The mark keeps a spreadsheet from taking text for a formula.
        _ => {
            let unmarked =
                text.strip_prefix('\'').filter(|it| it.starts_with(['=', '+', '-', '@']));
            Some(Value::String(unmarked.unwrap_or(text).into()))
        }
    }
}
