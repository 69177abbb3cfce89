//! Literals in plan text, and the types that it leaves out.

use std::ops::Bound;
use std::sync::Arc;

use bigdecimal::ToPrimitive;

use super::Binder;
use super::cursor::Cursor;
use crate::Result;
use crate::format::spelling::{bytes_from_hex, exact_number};
use crate::plan::{BigDecimal, Func, Sarg, Type, TypeKind, UnknownAs, Value, ValueRange, print};

/// A literal as it is written.
pub(super) struct Literal {
    pub value: Value,
    /// The type that is written after it, or else the one that its spelling suggests.
    pub ty: Type,
    pub is_typed: bool,
}

impl<'s> Binder<'s> {
    /// Reads a literal with its type, if there is one here.
    pub(super) fn literal(&mut self, text: &mut Cursor<'s>) -> Result<Option<Literal>> {
        let start = text.offset();
        let Some((value, ty)) = self.value(text)? else { return Ok(None) };
        if !text.eat(":") {
            return Ok(Some(Literal { value, ty, is_typed: false }));
        }
        let ty = self.ty(text)?.with_nullable(value == Value::Null);
        match convert(&value, ty) {
            // Calcite can hold a DOUBLE as a decimal, and then prints it as one.
            Some(Value::Double(_)) => Ok(Some(Literal { value, ty, is_typed: true })),
            Some(value) => Ok(Some(Literal { value, ty, is_typed: true })),
            None => Err(text.error_since(start, "this value is not of this type")),
        }
    }

    /// Gives a literal without a type that of the other operand of `func`, where it would have it.
    ///
    /// It must if its own type would have been shown. Otherwise the text cannot tell, and it does
    /// where Calcite's SQL validator would have converted it.
    pub(super) fn adopt_type(&self, literal: &mut Literal, func: Func, other: Type) {
        let Literal { value, ty, .. } = literal;
        let (precision, scale) = other.digits();
        let is_compared = func.reversed().is_some();
        let adopts = match (ty.kind, other.kind) {
            _ if print::shows_type(&self.draft.graph, value, *ty) => true,
            (_, kind) if kind.is_interval() => {
                is_compared || matches!(func, Func::Add | Func::Subtract)
            }
            (TypeKind::Integer, TypeKind::BigInt) => is_compared,
            (TypeKind::Integer, TypeKind::Decimal) => is_compared && scale == 0 && precision >= 10,
            (TypeKind::Char, TypeKind::Varchar) => {
                let graph = &self.draft.graph;
                other.precision().is_none_or(|length| Some(length) >= ty.precision())
                    && print::shown_charset(graph, *ty) == print::shown_charset(graph, other)
            }
            (own, kind) => {
                own.is_time() && kind.is_time() || own.is_timestamp() && kind.is_timestamp()
            }
        };
        if adopts && let Some(converted) = convert(value, other) {
            (*ty, *value) = (other.with_nullable(converted == Value::Null), converted);
        }
    }

    fn value(&mut self, text: &mut Cursor<'s>) -> Result<Option<(Value, Type)>> {
        let rest = text.rest();
        let value = match rest.as_bytes() {
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => number_or_datetime(text)?,
            [b'\'', ..] => self.string(text)?,
            [b'X', b'\'', ..] => binary(text)?,
            [b'_', ..] => {
                let mut string = *text;
                let charset = &string.until(|c| !c.is_alphanumeric() && c != '_' && c != '-')[1..];
                if !string.rest().starts_with('\'') {
                    return Ok(None);
                }
                let (value, ty) = self.string(&mut string)?;
                *text = string;
                (value, self.draft.with_charset(ty, charset))
            }
            _ if text.eat_word("true") => (Value::Bool(true), Type::BOOLEAN),
            _ if text.eat_word("false") => (Value::Bool(false), Type::BOOLEAN),
            _ if text.eat_word("null") => {
                (Value::Null, Type::new(TypeKind::Null).with_nullable(true))
            }
            _ if text.eat_word("NaN") => (Value::Double(f64::NAN), Type::DOUBLE),
            _ if text.eat_word("Infinity") => (Value::Double(f64::INFINITY), Type::DOUBLE),
            _ if text.eat_word("-Infinity") => (Value::Double(f64::NEG_INFINITY), Type::DOUBLE),
            _ if text.eat("FLAG(") => {
                let name = text.until(|c| c == ')');
                text.expect(")")?;
                (Value::Symbol(name.into()), Type::new(TypeKind::Symbol))
            }
            _ if text.eat("Sarg[") => self.sarg(text)?,
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn string(&self, text: &mut Cursor<'s>) -> Result<(Value, Type)> {
        let start = text.offset();
        while text.eat("'") {
            text.until(|c| c == '\'');
            text.expect("'")?;
        }
        let quoted = text.since(start);
        let mut string = quoted[1..quoted.len() - 1].replace("''", "'");
        if self.has_crlf {
            string = string.replace("\r\n", "\n");
        }
        let length = i32::try_from(string.encode_utf16().count()).unwrap_or(i32::MAX);
        Ok((Value::String(string.into()), Type::new(TypeKind::Char).with_precision(length)))
    }

    fn sarg(&mut self, text: &mut Cursor<'s>) -> Result<(Value, Type)> {
        let all = || vec![(Bound::Unbounded, Bound::Unbounded)];
        let (start, mut ty) = (text.offset(), Type::INTEGER);
        let (ranges, null_as) = match () {
            () if text.eat("FALSE]") => (vec![], UnknownAs::False),
            () if text.eat("IS NULL]") => (vec![], UnknownAs::True),
            () if text.eat("<>]") => (vec![], UnknownAs::Unknown),
            () if text.eat("IS NOT NULL]") => (all(), UnknownAs::False),
            () if text.eat("TRUE]") => (all(), UnknownAs::True),
            () if text.eat("=]") => (all(), UnknownAs::Unknown),
            () => {
                let ranges: Vec<_> = text.separated(|text| self.range(text, &mut ty))?;
                let null_as = match () {
                    () if text.eat("; NULL AS TRUE") => UnknownAs::True,
                    () if text.eat("; NULL AS FALSE") => UnknownAs::False,
                    () => UnknownAs::Unknown,
                };
                text.expect("]")?;
                (ranges, null_as)
            }
        };
        let sarg =
            Sarg::checked(ranges, null_as).map_err(|message| text.error_since(start, message))?;
        Ok((Value::Sarg(Arc::new(sarg)), ty))
    }

    fn range(&mut self, text: &mut Cursor<'s>, ty: &mut Type) -> Result<ValueRange> {
        let mut endpoint = |text: &mut Cursor<'s>| {
            let here = *text;
            let literal = if text.rest().starts_with("Sarg") { None } else { self.literal(text)? };
            let literal = literal.filter(|literal| literal.value != Value::Null);
            let literal = literal.ok_or_else(|| here.expected("a value"))?;
            *ty = literal.ty;
            Result::Ok(literal.value)
        };
        let lower = match () {
            () if text.eat("(-∞") => Bound::Unbounded,
            () if text.eat("(") => Bound::Excluded(endpoint(text)?),
            () if text.eat("[") => Bound::Included(endpoint(text)?),
            () => return endpoint(text).map(|v| (Bound::Included(v.clone()), Bound::Included(v))),
        };
        text.expect("..")?;
        if text.eat("+∞)") {
            return Ok((lower, Bound::Unbounded));
        }
        let value = endpoint(text)?;
        if text.eat("]") {
            return Ok((lower, Bound::Included(value)));
        }
        text.expect(")")?;
        Ok((lower, Bound::Excluded(value)))
    }
}

/// The same spelling as a value of type `ty`, if it can be one.
pub(super) fn convert(value: &Value, ty: Type) -> Option<Value> {
    let kind = ty.kind;
    let fits = match value {
        Value::Exact(number) if kind.is_interval() => return Some(Value::Interval(number.clone())),
        Value::Exact(number) if kind.is_approximate() => return number.to_f64().map(Value::Double),
        // Java writes a very small or very round DECIMAL with an exponent.
        Value::Double(number) if kind == TypeKind::Decimal => {
            let exact: BigDecimal = format!("{number:e}").parse().ok()?;
            return Some(Value::Exact(exact));
        }
        Value::Exact(number) => {
            kind == TypeKind::Decimal || kind.is_integer() && number.is_integer()
        }
        Value::Interval(_) => kind.is_interval(),
        Value::Double(_) => kind.is_approximate(),
        Value::Bool(_) => kind == TypeKind::Boolean,
        Value::String(_) => kind.is_character(),
        Value::Binary(_) => kind.is_binary(),
        Value::Date(_) => kind == TypeKind::Date,
        Value::Time(_) => kind.is_time(),
        Value::Timestamp(_) => kind.is_timestamp(),
        Value::Symbol(_) => kind == TypeKind::Symbol,
        Value::Sarg(sarg) => {
            sarg.ranges.iter().flat_map(|(a, b)| [a, b]).all(|bound| match bound {
                Bound::Included(value) | Bound::Excluded(value) => {
                    convert(value, ty).as_ref() == Some(value)
                }
                Bound::Unbounded => true,
            })
        }
        Value::Null => true,
    };
    (fits || kind.is_unknown() || kind == TypeKind::Any).then(|| value.clone())
}

fn binary(text: &mut Cursor) -> Result<(Value, Type)> {
    let start = text.offset();
    text.expect("X'")?;
    let digits = text.until(|c| !c.is_ascii_hexdigit());
    text.expect("'")?;
    let bytes =
        bytes_from_hex(digits).ok_or_else(|| text.error_since(start, "a byte has two digits"))?;
    let ty = Type::new(TypeKind::Binary).with_precision(bytes.len() as i32);
    Ok((Value::Binary(bytes), ty))
}

/// Takes text of the given shape, in which `0` stands for any digit.
fn eat_shape(text: &mut Cursor, shape: &str) -> bool {
    let fits =
        |(want, got): (u8, u8)| if want == b'0' { got.is_ascii_digit() } else { want == got };
    let found =
        text.rest().len() >= shape.len() && shape.bytes().zip(text.rest().bytes()).all(fits);
    found && !text.take(shape.len()).is_empty()
}

/// Takes a point and the digits after it, and returns their number.
fn fraction(text: &mut Cursor) -> usize {
    if text.eat_before_digit(".") { text.until(|c| !c.is_ascii_digit()).len() } else { 0 }
}

fn number_or_datetime(text: &mut Cursor) -> Result<(Value, Type)> {
    let start = text.offset();
    let has_date = eat_shape(text, "0000-00-00");
    let has_time = eat_shape(text, if has_date { " 00:00:00" } else { "00:00:00" });
    if !has_date && !has_time {
        return number(text);
    }
    let digits = if has_time { fraction(text) as i32 } else { -1 };
    let spelling = text.since(start);
    let (value, kind) = match (has_date, has_time) {
        (true, true) => (spelling.parse().map(Value::Timestamp), TypeKind::Timestamp),
        (true, false) => (spelling.parse().map(Value::Date), TypeKind::Date),
        (false, _) => (spelling.parse().map(Value::Time), TypeKind::Time),
    };
    let value = value.map_err(|_| text.error_since(start, "there is no such date or time"))?;
    Ok((value, Type::new(kind).with_precision(digits)))
}

fn number(text: &mut Cursor) -> Result<(Value, Type)> {
    let start = text.offset();
    text.eat("-");
    text.until(|c| !c.is_ascii_digit());
    let scale = fraction(text);
    if ["E", "E-", "E+"].iter().any(|mark| text.eat_before_digit(mark)) {
        text.until(|c| !c.is_ascii_digit());
        // The type that follows tells a DECIMAL, whose trailing zeros count, from a DOUBLE.
        if !text.rest().starts_with(":DECIMAL") {
            let number = text.since(start).parse().ok().filter(|number: &f64| number.is_finite());
            let number =
                number.ok_or_else(|| text.error_since(start, "this number is too large"))?;
            return Ok((Value::Double(number), Type::DOUBLE));
        }
    }
    let spelling = text.since(start);
    if let Ok(whole) = spelling.parse::<i64>() {
        let is_long = text.eat("L") || i32::try_from(whole).is_err();
        return Ok((whole.into(), if is_long { Type::BIGINT } else { Type::INTEGER }));
    }
    let number = exact_number(spelling);
    let number =
        number.ok_or_else(|| text.error_since(start, "this number has too many digits"))?;
    let precision = (number.digits() as i32).max(scale as i32 + 1);
    Ok((Value::Exact(number), Type::decimal(precision, scale as i32)))
}
