//! Literals, and SEARCH as the comparisons that it stands for.

use std::ops::Bound;

use bigdecimal::ToPrimitive;
use itertools::Itertools;

use super::fragment::{Holds, Level, Sql, sql, string};
use super::{Dialect, Writer};
use crate::Result;
use crate::plan::{BigDecimal, Sarg, Type, TypeKind, UnknownAs, Value, print};

fn number(text: String) -> Sql {
    Sql::new(if text.starts_with('-') { Level::Sign } else { Level::Atom }, text)
}

impl Writer<'_> {
    /// A literal, which has its type to the engine too if the plan has an engine's meaning.
    pub(super) fn literal(&self, value: &Value, ty: Type) -> Result<Sql> {
        match value {
            Value::Exact(number) if self.graph.dialect().is_engine() => {
                self.typed_number(number, ty)
            }
            _ => self.plain_literal(value, ty),
        }
    }

    /// An exact number, with a cast if the engine would give it another type than `ty`.
    pub(super) fn typed_number(&self, value: &BigDecimal, ty: Type) -> Result<Sql> {
        use Dialect::{DuckDb, MySql, Postgres, Sqlite};
        let plain = self.plain_literal(&Value::Exact(value.clone()), ty)?;
        let own = if value.to_i32().is_some() { Type::INTEGER } else { Type::BIGINT };
        let is_whole = !plain.text.contains('.');
        let is_other = match (self.dialect, self.graph.dialect()) {
            (Postgres | DuckDb, MySql | Sqlite) if ty.kind.is_integer() => false,
            (Postgres | DuckDb, Dialect::Standard) => {
                ty.kind == TypeKind::BigInt && own != Type::BIGINT
            }
            (Postgres | DuckDb, _) if ty.kind.is_integer() => !own.is_alike(ty),
            // Its decimals overflow at 18 digits unless one has more.
            (DuckDb, DuckDb) => is_whole || ty.digits().0 > 18 && value.digits() <= 18,
            (Postgres | MySql, _) => is_whole && ty.kind == TypeKind::Decimal,
            _ => false,
        };
        if is_other && ty.kind.is_exact() {
            Ok(plain.cast(&self.type_name(ty)?))
        } else {
            Ok(plain)
        }
    }

    pub(super) fn plain_literal(&self, value: &Value, ty: Type) -> Result<Sql> {
        let source = self.graph.dialect();
        let is_sqlite = self.dialect == Dialect::Sqlite;
        let datetime = |keyword: &str| match print::value_text(self.graph, value, ty) {
            _ if !matches!(
                ty.kind,
                TypeKind::Date | TypeKind::Time | TypeKind::Timestamp | TypeKind::Unknown
            ) =>
            {
                Err(self.cannot(format_args!("a literal of type {}", ty.kind.name())))
            }
            // To these, the digits after the point are no part of the type.
            text if source.is_engine() && self.dialect != Dialect::MySql && text.contains('.') => {
                let text = text.trim_end_matches('0').trim_end_matches('.');
                let keyword = if is_sqlite { "" } else { keyword };
                Ok(Sql::atom(format!("{keyword} '{text}'").trim_start()))
            }
            text if is_sqlite => Ok(Sql::atom(format_args!("'{text}'"))),
            text => Ok(Sql::atom(format_args!("{keyword} '{text}'"))),
        };
        Ok(match value {
            Value::Null => match self.type_name(ty) {
                // In MySQL the cast would bring a collation along.
                _ if self.dialect == Dialect::MySql
                    && !ty.kind.is_numeric()
                    && !ty.kind.is_datetime() =>
                {
                    Sql::atom("NULL")
                }
                Ok(name) if !is_sqlite => Sql::atom("NULL").cast(&name),
                _ => Sql::atom("NULL"),
            },
            Value::Bool(value) => Sql::atom(if *value { "TRUE" } else { "FALSE" }),
            Value::Exact(value) => {
                // Without a point it would be an integer, and divide as one.
                let needs_point = !source.is_engine()
                    && !ty.kind.is_integer()
                    && ty.kind.is_numeric()
                    && value.fractional_digit_count() <= 0;
                number(value.to_plain_string() + if needs_point { ".0" } else { "" })
            }
            Value::Double(value) => self.double(*value)?,
            Value::String(text) => self.string(text)?,
            Value::Binary(bytes) => Sql::atom(match self.dialect {
                Dialect::Standard | Dialect::Sqlite | Dialect::MySql => {
                    format!("X'{:02x}'", bytes.iter().format(""))
                }
                Dialect::DuckDb => format!("UNHEX('{:02x}')", bytes.iter().format("")),
                Dialect::Postgres => format!("DECODE('{:02x}', 'hex')", bytes.iter().format("")),
            }),
            Value::Date(_) => datetime("DATE")?,
            Value::Time(_) => datetime("TIME")?,
            Value::Timestamp(_) => datetime("TIMESTAMP")?,
            Value::Interval(amount) if is_sqlite => number(amount.to_plain_string()),
            Value::Interval(amount) => self.interval(amount, ty),
            Value::Symbol(_) | Value::Sarg(_) => {
                return Err(self
                    .cannot(format_args!("`{}` here", print::value_text(self.graph, value, ty))));
            }
        })
    }

    pub(super) fn string(&self, text: &str) -> Result<Sql> {
        // A setting decides what a backslash is in PostgreSQL's plain strings.
        let quoted = match self.dialect {
            Dialect::Postgres if text.contains('\\') => {
                format!("E{}", string(text)?.replace('\\', "\\\\"))
            }
            Dialect::MySql => string(text)?.replace('\\', "\\\\"),
            _ => string(text)?,
        };
        Ok(Sql::new(Level::String, quoted))
    }

    fn double(&self, value: f64) -> Result<Sql> {
        Ok(match self.dialect {
            // PostgreSQL reads an exponent as part of an exact number.
            Dialect::Postgres if value.is_finite() => {
                number(format!("{value:E}")).cast("DOUBLE PRECISION")
            }
            Dialect::Sqlite if value.is_finite() && self.is_at_home() => {
                number(format!("{value:?}"))
            }
            _ if value.is_finite() => number(format!("{value:E}")),
            Dialect::MySql => return Err(self.cannot("NaN or an infinity")),
            Dialect::Sqlite if value.is_nan() => return Err(self.cannot("NaN")),
            Dialect::Sqlite => number(if value < 0.0 { "-9E999" } else { "9E999" }.into()),
            _ => self
                .string(&print::value_text(self.graph, &Value::Double(value), Type::DOUBLE))?
                .cast("DOUBLE PRECISION"),
        })
    }

    /// Whether `subject`, of type `subject_type`, is among the values of `sarg`.
    pub(super) fn search(
        &self,
        subject: &Sql,
        subject_type: Type,
        sarg: &Sarg,
        ty: Type,
    ) -> Result<Sql> {
        let literal = |value: &Value| {
            let written = self.plain_literal(value, ty)?;
            Ok(if subject_type.kind == TypeKind::Char { written.unpadded() } else { written })
        };
        let subject = &if ty.kind == TypeKind::Char { subject.unpadded() } else { subject.clone() };
        let compare = |operator: &str, value: &Value| {
            Result::Ok(subject.binary(Level::Comparison, operator, &literal(value)?))
        };
        let among = |values: &[&Value], one, many| match values {
            [only] => compare(one, only),
            _ => {
                let list: Vec<_> =
                    values.iter().map(|value| literal(value)).collect::<Result<_>>()?;
                Ok(subject.postfix(&format!("{many} ({})", Sql::list(&list))))
            }
        };
        let mut points = Vec::new();
        let mut terms = Vec::new();
        match sarg.excluded_points() {
            _ if sarg.is_all() || sarg.is_none() => return Ok(trivial_search(subject, sarg)),
            Some(values) => terms.push(among(&values, "<>", "NOT IN")?),
            None => {
                for (lower, upper) in &sarg.ranges {
                    match (lower, upper) {
                        (Bound::Included(low), Bound::Included(high)) if low == high => {
                            points.push(low)
                        }
                        (Bound::Included(low), Bound::Included(high)) => {
                            terms.push(subject.postfix(&format!(
                                "BETWEEN {} AND {}",
                                literal(low)?,
                                literal(high)?
                            )));
                        }
                        _ => {
                            let ends = [(lower, ">=", ">"), (upper, "<=", "<")].into_iter();
                            let tests = ends.filter_map(|(bound, closed, open)| match bound {
                                Bound::Included(value) => Some(compare(closed, value)),
                                Bound::Excluded(value) => Some(compare(open, value)),
                                Bound::Unbounded => None,
                            });
                            terms.push(Sql::chain(
                                Level::And,
                                "AND",
                                &tests.collect::<Result<Vec<_>>>()?,
                            ));
                        }
                    }
                }
            }
        }
        if !points.is_empty() {
            terms.insert(0, among(&points, "=", "IN")?);
        }
        if subject.holds.contains(Holds::VOLATILE)
            && (terms.len() > 1 || terms[0].level == Level::And)
        {
            return Err(self.cannot("several comparisons with one random value"));
        }
        let found = Sql::chain(Level::Or, "OR", &terms);
        Ok(match sarg.null_as {
            UnknownAs::True if subject_type.nullable => found.postfix("IS NOT FALSE"),
            UnknownAs::False if subject_type.nullable => found.postfix("IS TRUE"),
            _ => found,
        })
    }
}

/// A search for all values or for none.
fn trivial_search(subject: &Sql, sarg: &Sarg) -> Sql {
    let answer = if sarg.is_all() { "TRUE" } else { "FALSE" };
    match (sarg.is_all(), sarg.null_as) {
        (true, UnknownAs::False) => subject.postfix("IS NOT NULL"),
        (false, UnknownAs::True) => subject.postfix("IS NULL"),
        (_, UnknownAs::Unknown) => {
            sql!(Atom, [subject], "CASE WHEN {} THEN {answer} END", subject.postfix("IS NOT NULL"))
        }
        _ => Sql::atom(answer),
    }
}
