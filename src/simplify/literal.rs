//! Making literals of a wanted type, as Calcite's `RexBuilder.makeLiteral`.

use bigdecimal::ToPrimitive;
use jiff::civil::Time;

use crate::eval;
use crate::plan::{BigDecimal, Expr, Func, Graph, TEXT, Type, TypeKind, Value};

/// A literal of the type that SQL gives it: `'ab'` is CHAR(2) and `1.5` is DECIMAL(2, 1).
pub(crate) fn natural_literal(graph: &mut Graph, value: Value) -> Expr {
    let sized = |kind, size: usize| Type::new(kind).with_precision(size as i32);
    let fraction = |time: Time| {
        let nanoseconds = time.subsec_nanosecond();
        (0..9).take_while(|digits| nanoseconds % 10_i32.pow(9 - digits) != 0).count()
    };
    let ty = match &value {
        Value::Null => Type::new(TypeKind::Null).with_nullable(true),
        Value::Bool(_) => Type::BOOLEAN,
        Value::Exact(number) => match number.fractional_digit_count() as i32 {
            ..=0 if number.to_i32().is_some() => Type::INTEGER,
            ..=0 => Type::BIGINT,
            scale => Type::decimal((number.digits() as i32).max(scale + 1), scale),
        },
        Value::Double(_) => Type::DOUBLE,
        Value::String(_) if graph.dialect().is_engine() => TEXT,
        Value::String(text) => sized(TypeKind::Char, length(text)),
        Value::Binary(bytes) => sized(TypeKind::Binary, bytes.len()),
        Value::Date(_) => Type::new(TypeKind::Date),
        Value::Time(time) => sized(TypeKind::Time, fraction(*time)),
        Value::Timestamp(timestamp) => sized(TypeKind::Timestamp, fraction(timestamp.time())),
        Value::Symbol(_) => Type::new(TypeKind::Symbol),
        _ => Type::UNKNOWN.with_nullable(false),
    };
    graph.literal(value, ty)
}

/// `value` as a literal for type `ty`. A literal is NOT NULL and a string is a CHAR of its own
/// length, unless `allow_cast` lets a cast give it exactly `ty`.
pub fn literal(graph: &mut Graph, value: Value, ty: Type, allow_cast: bool) -> Expr {
    let width = usize::try_from(precision(ty)).unwrap_or(0);
    let value = match (value, ty.kind) {
        (Value::String(text), TypeKind::Char) if length(&text) < width => {
            Value::String(format!("{text}{}", " ".repeat(width - length(&text))).into())
        }
        (Value::Binary(bytes), TypeKind::Binary) if bytes.len() < width => {
            Value::Binary(bytes.iter().copied().chain(std::iter::repeat(0)).take(width).collect())
        }
        (value, _) => value,
    };
    unpadded_literal(graph, value, ty, allow_cast)
}

/// As [`literal`], but a short string stays short.
pub(super) fn unpadded_literal(
    graph: &mut Graph,
    value: Value,
    ty: Type,
    allow_cast: bool,
) -> Expr {
    let own_size = |kind, size: usize| {
        let mut own = ty.with_nullable(false).with_precision(size as i32);
        own.kind = kind;
        own
    };
    let mut literal = match &value {
        Value::Null => return graph.null(ty),
        // An engine pads no string, and needs no cast to tell that one may be NULL.
        Value::String(_) if graph.dialect().is_engine() => return typed_literal(graph, value, ty),
        Value::String(text) if ty.kind.is_character() => {
            let own = own_size(TypeKind::Char, length(text));
            graph.literal(value, own)
        }
        Value::Binary(bytes) if ty.kind.is_binary() => {
            let own = own_size(TypeKind::Binary, bytes.len());
            graph.literal(value, own)
        }
        _ if ty.kind == TypeKind::Any || ty.kind.is_unknown() => {
            return natural_literal(graph, value);
        }
        _ => typed_literal(graph, value, ty),
    };
    if allow_cast && matches!(ty.kind, TypeKind::Varchar | TypeKind::Varbinary) {
        literal = cast_literal(graph, literal, ty.with_nullable(false));
    }
    if allow_cast && ty.nullable { graph.typed_call(Func::Cast, ty, [literal]) } else { literal }
}

/// A literal of type `ty`, nullable only if it is NULL. Digits that `ty` lacks are cut off.
pub(super) fn typed_literal(graph: &mut Graph, value: Value, ty: Type) -> Expr {
    let truncate = |time: Time| {
        let unit = 10_i32.pow(9 - precision(ty).clamp(0, 9) as u32);
        let nanoseconds = time.subsec_nanosecond() / unit * unit;
        jiff::civil::time(time.hour(), time.minute(), time.second(), nanoseconds)
    };
    let value = match value {
        Value::Null => return graph.null(ty),
        Value::Exact(_) if ty.has_free_scale() => value,
        Value::Exact(number) if ty.kind.is_exact() => {
            let scale = i64::from(ty.scale().unwrap_or(0));
            Value::Exact(number.with_scale(scale).with_scale(scale.max(0)))
        }
        Value::Exact(number) if ty.kind.is_approximate() => {
            number.to_f64().map_or(Value::Exact(number), Value::Double)
        }
        Value::Exact(number) if ty.kind.is_interval() => Value::Interval(number),
        Value::Time(time) => Value::Time(truncate(time)),
        Value::Timestamp(at) => Value::Timestamp(at.date().to_datetime(truncate(at.time()))),
        value => value,
    };
    graph.literal(value, ty.with_nullable(false))
}

/// The literal with type `ty` if it fits, and else its cast.
pub(super) fn cast_literal(graph: &mut Graph, literal: Expr, ty: Type) -> Expr {
    retyped(graph, literal, ty).unwrap_or_else(|| graph.typed_call(Func::Cast, ty, [literal]))
}

/// The literal with type `ty`, if that needs no conversion.
pub(super) fn retyped(graph: &mut Graph, literal: Expr, ty: Type) -> Option<Expr> {
    let value = graph.as_literal(literal)?;
    let holds = |size: usize, is_fixed: bool| match usize::try_from(precision(ty)) {
        Ok(limit) => size == limit || (size < limit && !is_fixed),
        Err(_) => !is_fixed,
    };
    let fits = match value {
        Value::Null => true,
        Value::Exact(number) if ty.kind.is_interval() => {
            let scaled = Value::Interval(number * BigDecimal::from(eval::first_unit(ty.kind)));
            return Some(typed_literal(graph, scaled, ty));
        }
        Value::Exact(number) => represents(ty, number),
        Value::Double(_) => ty.kind.is_approximate() || ty.has_free_scale(),
        Value::String(text) => {
            ty.kind.is_character() && holds(length(text), ty.kind == TypeKind::Char)
        }
        Value::Binary(bytes) => {
            ty.kind.is_binary() && holds(bytes.len(), ty.kind == TypeKind::Binary)
        }
        // An engine rounds a fraction of a second where Calcite cuts it off.
        _ if graph.dialect().is_engine() && ty.precision() < graph.ty(literal).precision() => false,
        _ => ty.kind == graph.ty(literal).kind,
    };
    let value = fits.then(|| value.clone())?;
    Some(typed_literal(graph, value, ty))
}

fn represents(ty: Type, number: &BigDecimal) -> bool {
    match ty.kind {
        _ if ty.has_free_scale() => true,
        TypeKind::Decimal => {
            let (number, scale) = (number.normalized(), i64::from(ty.scale().unwrap_or(0)));
            let own_scale = number.fractional_digit_count();
            own_scale.max(0) <= scale
                && number.digits() as i64 - own_scale <= i64::from(precision(ty)) - scale
        }
        _ if !number.is_integer() => false,
        TypeKind::TinyInt => number.to_i8().is_some(),
        TypeKind::SmallInt => number.to_i16().is_some(),
        TypeKind::Integer => number.to_i32().is_some(),
        TypeKind::BigInt => number.to_i64().is_some(),
        _ => false,
    }
}

/// Zero, FALSE, the empty string or the epoch, as `ty` requires.
pub(crate) fn zero(graph: &mut Graph, ty: Type) -> Expr {
    use TypeKind::*;
    let epoch = jiff::civil::date(1970, 1, 1);
    let value = match ty.kind {
        Boolean => Value::Bool(false),
        Char | Varchar => Value::String("".into()),
        Binary | Varbinary => Value::Binary([].into()),
        Date => Value::Date(epoch),
        Time | TimeLocalZone | TimeZone => Value::Time(jiff::civil::Time::midnight()),
        Timestamp => Value::Timestamp(epoch.into()),
        TimestampLocalZone | TimestampZone => Value::Timestamp(jiff::civil::date(1, 1, 1).into()),
        _ => Value::from(0),
    };
    literal(graph, value, ty, false)
}

/// The precision of `ty`, or -1 for a string of no stated length.
pub(super) fn precision(ty: Type) -> i32 {
    let is_unbounded = matches!(ty.kind, TypeKind::Varchar | TypeKind::Varbinary);
    if is_unbounded && ty.precision().is_none() { -1 } else { ty.digits().0 }
}

/// The length that Calcite gives a string.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}
