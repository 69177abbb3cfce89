//! Literals, with Calcite's rules for when their types are shown.

use std::fmt::{self, Write};
use std::ops::Bound;

use super::Printer;
use crate::plan::{BigDecimal, Graph, Sarg, Type, TypeKind, UnknownAs, Value, print};

/// Whether plan text follows a literal with its type, where nothing around it says otherwise.
pub(crate) fn shows_type(graph: &Graph, value: &Value, ty: Type) -> bool {
    match (ty.kind, value) {
        (TypeKind::Unknown, _) => graph.type_table().detail(ty).is_some(),
        _ if ty.nullable => true,
        (TypeKind::Boolean | TypeKind::Integer | TypeKind::Symbol, _) => false,
        (TypeKind::Char, Value::String(text)) => {
            i32::try_from(text.encode_utf16().count()) != Ok(ty.precision().unwrap_or(1))
        }
        (TypeKind::Date | TypeKind::Time | TypeKind::Timestamp, _) => {
            ty.precision().unwrap_or(0) != 0
        }
        _ => true,
    }
}

/// A value of type `ty` as plan text spells it, without the type.
pub(crate) fn value_text(graph: &Graph, value: &Value, ty: Type) -> String {
    Printer::new(graph).print(|printer| printer.value(value, ty))
}

impl Printer<'_> {
    pub(super) fn literal(&mut self, value: &Value, ty: Type) -> fmt::Result {
        self.value(value, ty)?;
        self.literal_type(value, ty)
    }

    fn literal_type(&mut self, value: &Value, ty: Type) -> fmt::Result {
        if !shows_type(self.graph, value, ty) {
            return Ok(());
        }
        self.write_str(":")?;
        self.type_name(ty, true)
    }

    pub(super) fn value(&mut self, value: &Value, ty: Type) -> fmt::Result {
        match value {
            Value::Null => self.write_str("null"),
            Value::Bool(value) => self.show(value),
            Value::Exact(number) | Value::Interval(number) => self.decimal(number),
            Value::Double(number) => self.double(*number),
            Value::String(text) => {
                if let Some(charset) = print::shown_charset(self.graph, ty) {
                    write!(self, "_{charset}")?;
                }
                write!(self, "'{}'", text.replace('\'', "''"))
            }
            Value::Binary(bytes) => {
                self.write_str("X'")?;
                bytes.iter().try_for_each(|byte| write!(self, "{byte:02x}"))?;
                self.write_str("'")
            }
            Value::Date(date) => self.show(date),
            Value::Time(time) => self.show(time),
            Value::Timestamp(moment) => write!(self, "{} {}", moment.date(), moment.time()),
            Value::Symbol(name) => write!(self, "FLAG({name})"),
            Value::Sarg(sarg) => self.sarg(sarg, ty.with_nullable(false)),
        }
    }

    /// As Java's `BigDecimal.toString`.
    pub(super) fn decimal(&mut self, number: &BigDecimal) -> fmt::Result {
        let (unscaled, scale) = number.as_bigint_and_scale();
        let signed = unscaled.to_string();
        if scale == 0 {
            return self.write_str(&signed);
        }
        let (sign, digits) = signed.split_at(usize::from(signed.starts_with('-')));
        let exponent = digits.len() as i64 - 1 - scale;
        if scale < 0 || exponent < -6 {
            let (first, rest) = digits.split_at(1);
            let point = if rest.is_empty() { "" } else { "." };
            write!(self, "{sign}{first}{point}{rest}E{exponent:+}")
        } else if exponent < 0 {
            write!(self, "{sign}0.{}{digits}", "0".repeat((-1 - exponent) as usize))
        } else {
            let (whole, fraction) = digits.split_at(exponent as usize + 1);
            write!(self, "{sign}{whole}.{fraction}")
        }
    }

    /// As Java's `Double.toString`, with `E0` where that has no exponent.
    fn double(&mut self, number: f64) -> fmt::Result {
        if number.is_nan() {
            self.write_str("NaN")
        } else if number.is_infinite() {
            self.write_str(if number < 0.0 { "-Infinity" } else { "Infinity" })
        } else if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
            write!(self, "{number:?}E0")
        } else {
            let text = format!("{number:E}");
            self.write_str(&if text.contains('.') { text } else { text.replace('E', ".0E") })
        }
    }

    fn sarg(&mut self, sarg: &Sarg, ty: Type) -> fmt::Result {
        let trivial = match (&*sarg.ranges, sarg.null_as) {
            ([], UnknownAs::False) => Some("FALSE"),
            ([], UnknownAs::True) => Some("IS NULL"),
            ([], UnknownAs::Unknown) => Some("<>"),
            ([(Bound::Unbounded, Bound::Unbounded)], UnknownAs::False) => Some("IS NOT NULL"),
            ([(Bound::Unbounded, Bound::Unbounded)], UnknownAs::True) => Some("TRUE"),
            ([(Bound::Unbounded, Bound::Unbounded)], UnknownAs::Unknown) => Some("="),
            _ => None,
        };
        if let Some(name) = trivial {
            return write!(self, "Sarg[{name}]");
        }
        self.write_str("Sarg[")?;
        self.each(&sarg.ranges, |this, (lower, upper)| this.range(lower, upper, ty))?;
        self.write_str(match sarg.null_as {
            UnknownAs::False => "; NULL AS FALSE]",
            UnknownAs::True => "; NULL AS TRUE]",
            UnknownAs::Unknown => "]",
        })
    }

    fn range(&mut self, lower: &Bound<Value>, upper: &Bound<Value>, ty: Type) -> fmt::Result {
        if let (Bound::Included(low), Bound::Included(high)) = (lower, upper)
            && low.compare(high).is_some_and(|order| order.is_eq())
        {
            return self.endpoint(low, ty);
        }
        self.write_str(if matches!(lower, Bound::Included(_)) { "[" } else { "(" })?;
        match lower {
            Bound::Included(value) | Bound::Excluded(value) => self.endpoint(value, ty)?,
            Bound::Unbounded => self.write_str("-∞")?,
        }
        self.write_str("..")?;
        match upper {
            Bound::Included(value) | Bound::Excluded(value) => self.endpoint(value, ty)?,
            Bound::Unbounded => self.write_str("+∞")?,
        }
        self.write_str(if matches!(upper, Bound::Included(_)) { "]" } else { ")" })
    }

    /// Only here does Calcite mark a BIGINT as Java does.
    fn endpoint(&mut self, value: &Value, ty: Type) -> fmt::Result {
        match value {
            Value::Exact(number) if ty.kind == TypeKind::BigInt => {
                write!(self, "{}L", number.with_scale(0).into_bigint_and_scale().0)?;
            }
            _ => self.value(value, ty)?,
        }
        self.literal_type(value, ty)
    }
}
