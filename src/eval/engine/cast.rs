//! An engine's casts.

use bigdecimal::RoundingMode;

use super::super::calendar;
use super::super::cast::{INVALID_TEXT, cast, fit_text};
use super::super::{Datum, Outcome};
use super::{Engine, Operand, stored_in_sqlite, unknown};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{BigDecimal, Type, TypeKind};

impl Engine<'_> {
    /// `target` is what follows the operand: `AS INTEGER)`.
    pub(super) fn cast(&self, operand: &Operand, target: &str) -> Outcome {
        let written = target.strip_prefix("AS ").and_then(|rest| rest.strip_suffix(')'));
        let is_truth = written.is_some_and(|name| name.to_lowercase().starts_with("bool"));
        match written.and_then(|written| self.dialect.modelled_type(written)) {
            Some(_) if is_truth && self.dialect == Sqlite => unknown(),
            Some(ty) => {
                // The text keeps a collation that its type does not name.
                self.guess_if(self.ty.kind.is_unknown() && operand.ty.has_detail());
                self.converted(operand, ty)
            }
            None => unknown(),
        }
    }

    pub(super) fn converted(&self, operand: &Operand, to: Type) -> Outcome {
        match (&operand.value, to.kind) {
            (_, TypeKind::Varchar | TypeKind::Char) => fit_text(&self.text_of(operand)?, to),
            (_, kind) if kind.is_numeric() => self.to_number(operand, to),
            (Datum::Bool(_), TypeKind::Boolean) => Ok(operand.value.clone()),
            (&Datum::Int(whole), TypeKind::Boolean) => Ok(Datum::Bool(whole != 0)),
            (Datum::Text(text), TypeKind::Boolean) => {
                text.to_lowercase().parse().map_or_else(|_| unknown(), |it| Ok(Datum::Bool(it)))
            }
            (value, TypeKind::Date | TypeKind::Timestamp) => {
                let moment = match value {
                    Datum::Text(text) if text.len() >= "2000-01-01".len() => {
                        calendar::parse(text, TypeKind::Timestamp).map_or_else(unknown, Ok)?
                    }
                    _ => calendar::timestamp(value)?,
                };
                let moment = Datum::Timestamp(moment);
                let cut = cast(self.graph, &moment, Type::UNKNOWN, to)?;
                // Some round a fraction of a second, and some cut it.
                self.guess_if(to.kind == TypeKind::Timestamp && cut != moment);
                Ok(cut)
            }
            _ => unknown(),
        }
    }

    fn to_number(&self, operand: &Operand, to: Type) -> Outcome {
        let number = match (&operand.value, self.dialect) {
            (&Datum::Bool(truth), _) => Datum::Int(truth.into()),
            (Datum::Text(_), MySql) if operand.ty.has_detail() => return unknown(),
            (Datum::Text(text), Sqlite | MySql) if to.kind.is_integer() => {
                let digits = text.split(['.', 'e', 'E']).next().unwrap_or_default();
                numeric_prefix(digits)
            }
            (Datum::Text(text), Sqlite) => stored_in_sqlite(&numeric_prefix(text)),
            (Datum::Text(text), MySql) => numeric_prefix(text),
            (Datum::Text(text), _)
                if to.kind.is_approximate() && ["NaN", "Infinity"].contains(&&**text) =>
            {
                Datum::Double(text.parse().or_else(|_| unknown())?)
            }
            (Datum::Text(text), _) => match whole_number(text) {
                Some(Datum::Int(whole)) => Datum::Int(whole),
                Some(_) if !to.kind.is_integer() => {
                    text.trim().parse::<BigDecimal>().map_or_else(|_| unknown(), Ok)?.into()
                }
                None if !text
                    .bytes()
                    .any(|byte| byte.is_ascii_digit() || b"nN".contains(&byte)) =>
                {
                    return Err(INVALID_TEXT);
                }
                _ => return unknown(),
            },
            _ => self.number(operand)?,
        };
        if to.kind.is_approximate() || self.dialect == Sqlite && to.has_free_scale() {
            return match number {
                Datum::Double(real) if !real.is_finite() => Ok(number),
                _ => cast(self.graph, &number, Type::UNKNOWN, to),
            };
        }
        let is_real = matches!(number, Datum::Double(_));
        let mode = match self.dialect {
            Sqlite => RoundingMode::Down,
            _ if is_real && to.kind.is_integer() => RoundingMode::HalfEven,
            _ => RoundingMode::HalfUp,
        };
        let exact = number.exact()?;
        // Each engine keeps another number of a float's digits, and rounds them in binary.
        let is_short = exact.digits() <= if operand.ty.kind == TypeKind::Real { 6 } else { 15 };
        let rounded = match to.scale().or(to.kind.is_integer().then_some(0)) {
            Some(scale) => exact.with_scale_round(scale.into(), mode),
            None => exact.with_scale(exact.normalized().fractional_digit_count().max(if is_real {
                0
            } else {
                exact.fractional_digit_count()
            })),
        };
        self.guess_if(is_real && to.kind == TypeKind::Decimal && (!is_short || rounded != *exact));
        match cast(self.graph, &rounded.into(), Type::UNKNOWN, to) {
            // These take the nearest value that fits.
            Err(_) if matches!(self.dialect, MySql | Sqlite) => unknown(),
            result => result,
        }
    }

    /// The operand as the engine writes it.
    pub(super) fn text_of(&self, operand: &Operand) -> Outcome<String> {
        Ok(match (&operand.value, self.dialect) {
            (Datum::Text(text), _) if operand.ty.kind == TypeKind::Char => {
                text.trim_end_matches(' ').into()
            }
            (Datum::Text(text), _) => text.to_string(),
            (Datum::Bool(truth), _) => truth.to_string(),
            (Datum::Int(whole), _) => whole.to_string(),
            (Datum::Decimal(number), _) => {
                // DuckDB leaves out a zero for which the type has no digit.
                self.guess_if(
                    self.dialect == DuckDb && operand.ty.precision() == operand.ty.scale(),
                );
                number.to_plain_string()
            }
            (&Datum::Double(real), _) if real != 0.0 && (1e-4..1e6).contains(&real.abs()) => {
                self.guess_if(operand.value.exact()?.digits() > 6);
                if matches!(self.dialect, Postgres | MySql) {
                    real.to_string()
                } else {
                    format!("{real:?}")
                }
            }
            (Datum::Date(day), _) if day.year() >= 1000 => day.to_string(),
            (Datum::Timestamp(moment), Postgres | DuckDb) if moment.year() >= 1000 => {
                moment.to_string().replace('T', " ")
            }
            _ => return unknown(),
        })
    }
}

/// The number that `text` is, if it is nothing more.
pub(super) fn whole_number(text: &str) -> Option<Datum> {
    let text = text.trim_matches(' ');
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    let real = || text.parse().ok().filter(|_| is_plain).map(Datum::Double);
    text.parse().ok().map(Datum::Int).or_else(real)
}

/// The number that `text` begins with, or else 0.
pub(super) fn numeric_prefix(text: &str) -> Datum {
    let ends = (1..=text.len().min(64)).rev();
    ends.filter_map(|end| whole_number(text.get(..end)?)).next().unwrap_or(Datum::Int(0))
}
