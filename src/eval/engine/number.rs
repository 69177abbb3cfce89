//! An engine's mathematical functions.

use bigdecimal::RoundingMode;

use super::super::{Datum, Outcome};
use super::{Engine, Operand, unknown};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::TypeKind;

impl Engine<'_> {
    pub(super) fn number_function(&self, name: &str, args: &[Operand]) -> Outcome {
        if args.iter().any(|arg| matches!(arg.value, Datum::Text(_))) {
            return unknown();
        }
        let root = |x: f64| (x >= 0.0).then(|| x.sqrt());
        let logarithm = |of: fn(f64) -> f64| move |x: f64| (x > 0.0).then(|| of(x));
        match (name, args) {
            ("mod" | "power" | "pow" | "sign" | "trunc" | "truncate", _)
                if args.iter().any(|arg| arg.value.is_null()) =>
            {
                Ok(Datum::Null)
            }
            ("abs", [x]) if self.number(x)? < Datum::Int(0) => self.negated(x),
            ("abs", [x]) => self.number(x),
            ("sign", [x]) if !x.value.double()?.is_nan() => {
                Ok(Datum::Int(self.number(x)?.cmp(&Datum::Int(0)) as i64))
            }
            ("mod", [a, b]) if self.dialect != Sqlite => self.arithmetic("%", a, b),
            ("floor", [x]) => self.rounded(x, 0, RoundingMode::Floor),
            ("ceil" | "ceiling", [x]) => self.rounded(x, 0, RoundingMode::Ceiling),
            ("trunc", [x]) => self.rounded(x, 0, RoundingMode::Down),
            ("trunc" | "truncate", [x, places]) => {
                self.rounded(x, places.value.integer()?, RoundingMode::Down)
            }
            ("round", [x]) => self.rounded(x, 0, self.rounding(&x.value)),
            ("round", [x, places]) => {
                let places = places.value.integer()?;
                let places = if self.dialect == Sqlite { places.max(0) } else { places };
                self.rounded(x, places, self.rounding(&x.value))
            }
            ("sqrt", [x]) => self.real_function(x, root),
            ("ln", [x]) => self.real_function(x, logarithm(f64::ln)),
            ("exp", [x]) => self.real_function(x, |x| Some(x.exp())),
            ("sin", [x]) => self.real_function(x, |x| Some(x.sin())),
            ("cos", [x]) => self.real_function(x, |x| Some(x.cos())),
            ("atan", [x]) => self.real_function(x, |x| Some(x.atan())),
            ("power" | "pow", [x, y]) => {
                let exponent = y.value.double()?;
                self.real_function(x, |x| Some(x.powf(exponent)))
            }
            _ => unknown(),
        }
    }

    /// How the engine rounds a half of this kind of number.
    pub(super) fn rounding(&self, number: &Datum) -> RoundingMode {
        match (number, self.dialect) {
            (Datum::Double(_), Postgres | MySql) => RoundingMode::HalfEven,
            _ => RoundingMode::HalfUp,
        }
    }

    fn rounded(&self, operand: &Operand, places: i64, mode: RoundingMode) -> Outcome {
        let number = self.number(operand)?;
        if places.abs() > 30 {
            return unknown();
        }
        Ok(match number {
            Datum::Double(real) if !real.is_finite() => number,
            Datum::Double(_) => {
                // The engines scale in binary, where a half is seldom exact.
                self.guess_if(places != 0);
                let exact = Datum::from(number.exact()?.with_scale_round(places, mode));
                Datum::Double(exact.double()?)
            }
            Datum::Int(_) if places >= 0 => {
                self.guess_if(self.dialect == DuckDb && self.ty.kind.is_unknown());
                number
            }
            _ => {
                let number = number.exact()?;
                let kept = if self.dialect == DuckDb {
                    places.min(number.fractional_digit_count())
                } else {
                    places
                };
                number.with_scale_round(kept, mode).with_scale(kept.max(0)).into()
            }
        })
    }

    fn real_function(&self, operand: &Operand, function: impl Fn(f64) -> Option<f64>) -> Outcome {
        // PostgreSQL has them for NUMERIC too, with digits of their own.
        self.guess_if(self.ty.kind != TypeKind::Double);
        let result = function(self.number(operand)?.double()?).filter(|it| it.is_finite());
        result.map_or_else(unknown, |real| Ok(Datum::Double(real)))
    }
}
