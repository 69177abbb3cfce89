//! Literals and parameters.

use jiff::civil::{Date, Time};
use sqlparser::ast::{self, Spanned};

use super::coerce::VARCHAR;
use super::{At, Known, Resolver};
use crate::Result;
use crate::format::limits::MAX_PARAMETERS;
use crate::format::schema::read_type;
use crate::format::sql::tree::{Form, Term};
use crate::plan::Dialect;
use crate::plan::{BigDecimal, Type, TypeKind, Value};

impl Resolver<'_> {
    pub(super) fn literal(&mut self, value: Value, ty: Type) -> Term {
        self.tree.add(Form::Literal(value), ty, Vec::new())
    }

    pub(super) fn null(&mut self) -> Term {
        self.literal(Value::Null, Type::new(TypeKind::Null).with_nullable(true))
    }

    pub(super) fn integer(&mut self, number: i64) -> Term {
        let has_integer = !matches!(self.dialect, Dialect::MySql | Dialect::Sqlite);
        let ty =
            if has_integer && i32::try_from(number).is_ok() { Type::INTEGER } else { Type::BIGINT };
        self.literal(number.into(), ty)
    }

    pub(super) fn truth(&mut self, value: bool) -> Term {
        self.literal(Value::Bool(value), Type::BOOLEAN)
    }

    /// A keyword as an argument, such as the unit of EXTRACT.
    pub(super) fn flag(&mut self, word: &str) -> Term {
        self.literal(Value::Symbol(word.into()), Type::new(TypeKind::Symbol))
    }

    pub(super) fn string(&mut self, text: &str) -> Term {
        let length = text.encode_utf16().count().min(Type::MAX_LENGTH as usize) as i32;
        // Only in the standard is a literal a CHAR, which CASE and UNION pad with spaces.
        let is_padded = self.dialect == Dialect::Standard;
        let ty = if is_padded { Type::new(TypeKind::Char) } else { VARCHAR };
        self.literal(Value::String(text.into()), ty.with_precision(length))
    }

    pub(super) fn value(&mut self, value: &ast::ValueWithSpan) -> Result<Term> {
        match &value.value {
            ast::Value::Null => Ok(self.null()),
            ast::Value::Boolean(truth) => Ok(self.truth(*truth)),
            ast::Value::Number(digits, _) => self.number(digits, value),
            ast::Value::HexStringLiteral(digits) => {
                let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
                let bytes: Option<Vec<_>> = digits.as_bytes().chunks(2).map(byte).collect();
                let bytes = bytes.filter(|_| digits.len() % 2 == 0);
                let bytes =
                    bytes.ok_or_else(|| self.error(value, "expected pairs of hex digits"))?;
                let ty = Type::new(TypeKind::Binary).with_precision(bytes.len() as i32);
                Ok(self.literal(Value::Binary(bytes.into()), ty))
            }
            ast::Value::Placeholder(name) => {
                let number = name.strip_prefix(['$', '?']).and_then(|n| n.parse::<usize>().ok());
                let index = number.and_then(|number| number.checked_sub(1)).ok_or_else(|| {
                    self.unsupported(value, "a named parameter").with_help("write `?` or `$1`")
                })?;
                if index >= MAX_PARAMETERS {
                    let message = format!("a query can have {MAX_PARAMETERS} parameters at most");
                    return Err(self.error(value, message));
                }
                Ok(self.tree.add(Form::Parameter(index), Type::UNKNOWN, Vec::new()))
            }
            ast::Value::SingleQuotedByteStringLiteral(_)
            | ast::Value::DoubleQuotedByteStringLiteral(_) => {
                Err(self.unsupported(value, "a bit string"))
            }
            other => match other.clone().into_string() {
                Some(text) => Ok(self.string(&text)),
                None => Err(self.unsupported(value, "this kind of literal")),
            },
        }
    }

    pub(super) fn number(&mut self, text: &str, at: At) -> Result<Term> {
        let out_of_range = |this: &Self| this.error(at, "this number is out of range");
        if text.contains(['e', 'E']) {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
            let number = number.ok_or_else(|| out_of_range(self))?;
            return Ok(self.literal(Value::Double(number), Type::DOUBLE));
        }
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let most = self.graph.settings().types.max_decimal_precision as usize;
        if text.trim_start_matches('0').bytes().filter(u8::is_ascii_digit).count() > most {
            let error = self.error(at, format!("an exact number may have at most {most} digits"));
            let help = "write it with an exponent to make it a DOUBLE, or raise \
                        `set max_decimal_precision` in the program";
            return Err(error.with_help(help));
        }
        let number = text.parse::<BigDecimal>().map_err(|_| out_of_range(self))?;
        let scale = number.fractional_digit_count() as i32;
        let value = Value::Exact(number);
        match value.as_i64().filter(|_| scale == 0) {
            Some(integer) => Ok(self.integer(integer)),
            None => {
                let ty = Type::decimal((digits.min(most) as i32).max(scale), scale);
                Ok(self.literal(value, ty))
            }
        }
    }

    /// `-term`, if `term` is a number.
    pub(super) fn negative_literal(&mut self, term: Term) -> Option<Term> {
        let ty = self.ty(term);
        let value = match &self.tree[term].form {
            Form::Literal(Value::Exact(number)) => Value::Exact(-number),
            Form::Literal(Value::Double(number)) => Value::Double(0.0 - number),
            _ => return None,
        };
        Some(match value.as_i64().filter(|_| ty.digits().1 == 0) {
            Some(integer) => self.integer(integer),
            None if ty.kind.is_integer() => self.literal(value, Type::standard(TypeKind::Decimal)),
            None => self.literal(value, ty),
        })
    }

    pub(super) fn data_type(&mut self, ty: &ast::DataType, at: At) -> Result<Type> {
        let span = match ty {
            ast::DataType::Custom(name, _) => Some(name.span()),
            _ => None,
        };
        let mut text = ty.to_string();
        if self.capitalizes && !text.contains(['"', '`']) {
            text = text.to_uppercase();
        }
        match read_type(&text, self.graph.type_table_mut()) {
            Ok(ty) => Ok(ty),
            Err(refusal) => {
                let error = self.error_at(span.unwrap_or_else(|| self.span(at)), refusal.message());
                Err(refusal.help().into_iter().fold(error, crate::Error::with_help))
            }
        }
    }

    /// `DATE '2020-01-31'` and its kin.
    pub(super) fn typed_string(&mut self, literal: &ast::TypedString) -> Result<Term> {
        let at = &Known(literal.value.span);
        let ty = self.data_type(&literal.data_type, at)?;
        let text = literal.value.value.clone().into_string().unwrap_or_default();
        let (value, example) = match ty.kind {
            TypeKind::Date => (date(&text).map(Value::Date), "2020-01-31"),
            TypeKind::Time => (time(&text).map(Value::Time), "23:59:00"),
            TypeKind::Timestamp | TypeKind::TimestampLocalZone => {
                let (day, clock) = text.trim().split_once([' ', 'T']).unwrap_or((&text, "0:0:0"));
                let both = date(day).zip(time(clock));
                (
                    both.map(|(day, clock)| Value::Timestamp(day.to_datetime(clock))),
                    "2020-01-31 23:59:00",
                )
            }
            // Without digits of its own, the type would cut the fraction off.
            TypeKind::Decimal if !literal.data_type.to_string().contains('(') => {
                let (is_negative, digits) =
                    (text.trim().starts_with('-'), text.trim().trim_start_matches(['+', '-']));
                let number = self.number(digits, at)?;
                return Ok(is_negative
                    .then(|| self.negative_literal(number))
                    .flatten()
                    .unwrap_or(number));
            }
            _ => {
                let text = self.string(&text);
                return self.checked_cast(text, ty, at);
            }
        };
        let value = value.ok_or_else(|| {
            let error = self.error(at, format!("this is not a valid {}", ty.kind.name()));
            error.with_help(format!("write it as '{example}'"))
        })?;
        let digits = text.split_once('.').map_or(0, |(_, fraction)| fraction.trim().len());
        let ty = if ty.kind == TypeKind::Date { ty } else { ty.with_precision(digits as i32) };
        Ok(self.literal(value, ty))
    }
}

fn date(text: &str) -> Option<Date> {
    let [year, month, day] = itertools::Itertools::collect_array(text.trim().split('-'))?;
    let year = year.parse().ok().filter(|&year| year > 0)?;
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}

/// A time of day, with up to nine digits after the point.
fn time(text: &str) -> Option<Time> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), "0"));
    let fields: Vec<i8> =
        whole.split(':').map(|field| field.parse().ok()).collect::<Option<_>>()?;
    let is_number = fraction.len() <= 9 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let nanoseconds: i32 = format!("{fraction:0<9}").parse().ok().filter(|_| is_number)?;
    match *fields {
        [hour, minute] => Time::new(hour, minute, 0, 0).ok(),
        [hour, minute, second] => Time::new(hour, minute, second, nanoseconds).ok(),
        _ => None,
    }
}
