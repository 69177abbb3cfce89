//! Dates, times and intervals. For SQLite, an interval is its number of months or milliseconds.

use bigdecimal::Zero;

use super::fragment::{Level, Sql, sql};
use super::{Dialect, Writer};
use crate::Result;
use crate::plan::{BigDecimal, Type, TypeKind};

impl Writer<'_> {
    /// An interval, in the largest unit that it is a whole number of.
    pub(super) fn interval(&self, amount: &BigDecimal, ty: Type) -> Sql {
        let units: &[(u32, &str)] = match ty.kind.is_month_interval() {
            true => &[(12, "YEAR"), (1, "MONTH")],
            false => {
                &[(86_400_000, "DAY"), (3_600_000, "HOUR"), (60_000, "MINUTE"), (1_000, "SECOND")]
            }
        };
        let divides = |(size, _): &&(u32, &str)| (amount % BigDecimal::from(*size)).is_zero();
        // To an engine, 24 hours are not always a day.
        let own = ty.kind.interval_units().filter(|_| self.graph.dialect().is_engine());
        let mut from_own =
            units.iter().skip_while(|(_, unit)| own.is_some_and(|own| own.0 != *unit));
        let &(size, unit) = from_own.find(divides).unwrap_or(&units[units.len() - 1]);
        let count = (amount / size).normalized().to_plain_string();
        let digits = count.trim_start_matches('-').chars().take_while(char::is_ascii_digit).count();
        Sql::atom(match self.dialect {
            Dialect::Standard if digits > 2 => format!("INTERVAL '{count}' {unit}({digits})"),
            Dialect::DuckDb if count.contains('.') => format!("INTERVAL '{count} seconds'"),
            _ => format!("INTERVAL '{count}' {unit}"),
        })
    }

    /// `+` or `-` where an operand is a date or a time. The result has the type `ty`.
    pub(super) fn datetime_arithmetic(
        &self,
        operator: &str,
        args: &[Sql],
        types: &[Type],
        ty: Type,
    ) -> Result<Sql> {
        let (moment, span) = if types[0].kind.is_interval() { (1, 0) } else { (0, 1) };
        if !types[span].kind.is_interval() {
            return self.difference(&args[0], &args[1], types[span], ty);
        } else if self.dialect == Dialect::MySql && !args[span].text.starts_with("INTERVAL '") {
            return Err(self.cannot("an interval that is not a literal"));
        } else if self.dialect != Dialect::Sqlite {
            let sum = args[moment].binary(Level::Sum, operator, &args[span]);
            // Elsewhere a date and an interval make a timestamp.
            let is_widened = ty.kind == TypeKind::Date && self.dialect != Dialect::Standard;
            return Ok(if is_widened { sum.cast("DATE") } else { sum });
        }
        let (value, amount) = (&args[moment], args[span].at_least(Level::Atom));
        let amount = if operator == "-" { sql!(Atom, [amount], "(-{amount})") } else { amount };
        if !types[span].kind.is_month_interval() {
            let name = if ty.kind.is_timestamp() { "DATETIME" } else { ty.kind.name() };
            return Ok(sql!(
                Atom,
                [value, amount],
                "{name}({value}, ({amount} / 1000.0) || ' seconds')"
            ));
        }
        // SQLite runs over from a short month into the next, where SQL stops at its last day.
        let moved = format!("DATE({value}, {amount} || ' months')");
        let last =
            format!("DATE({value}, 'start of month', ({amount} + 1) || ' months', '-1 day')");
        Ok(sql!(Atom, [value, amount], "(MIN({moved}, {last}) || SUBSTR({value}, 11))"))
    }

    fn difference(&self, end: &Sql, start: &Sql, subtracted: Type, ty: Type) -> Result<Sql> {
        if !subtracted.kind.is_datetime() || !ty.kind.is_interval() {
            return Err(self.cannot("this arithmetic on dates"));
        }
        Ok(match self.dialect {
            Dialect::Standard => {
                let difference = end.binary(Level::Sum, "-", start);
                sql!(
                    Sum,
                    [difference],
                    "({difference}) {}",
                    &self.type_name(ty)?["INTERVAL ".len()..]
                )
            }
            Dialect::MySql => return Err(self.cannot("an interval between two times")),
            Dialect::Sqlite if ty.kind.is_month_interval() => {
                return Err(self.cannot("a difference in months"));
            }
            Dialect::Sqlite => sql!(
                Atom,
                [end, start],
                "CAST(ROUND((JULIANDAY({end}) - JULIANDAY({start})) * 86400000) AS INTEGER)"
            ),
            _ if ty.kind.is_month_interval() => {
                sql!(
                    Atom,
                    [end, start],
                    "DATE_TRUNC('month', AGE({}, {}))",
                    end.cast("TIMESTAMP"),
                    start.cast("TIMESTAMP")
                )
            }
            _ if subtracted.kind.is_time() => end.binary(Level::Sum, "-", start),
            _ => end.cast("TIMESTAMP").binary(Level::Sum, "-", &start.cast("TIMESTAMP")),
        })
    }

    /// The number of months or milliseconds in an interval.
    pub(super) fn interval_amount(&self, value: &Sql, ty: Type) -> Result<Sql> {
        let amount = match (self.dialect, ty.kind.is_month_interval()) {
            (Dialect::Sqlite, _) => return Ok(value.clone()),
            (_, true) => {
                sql!(Sum, [value], "EXTRACT(YEAR FROM {value}) * 12 + EXTRACT(MONTH FROM {value})")
            }
            (_, false) => sql!(Product, [value], "EXTRACT(EPOCH FROM {value}) * 1000"),
        };
        Ok(amount.cast("BIGINT"))
    }

    pub(super) fn extract(&self, unit: &str, value: &Sql, from: Type) -> Result<Sql> {
        let unsupported =
            || self.cannot(format_args!("EXTRACT of {unit} from {}", from.kind.name()));
        if !unit.chars().all(|c| c.is_ascii_uppercase()) {
            return Err(unsupported());
        }
        let field =
            |pattern| sql!(Atom, [value], "CAST(STRFTIME('%{pattern}', {value}) AS INTEGER)");
        let extracted = sql!(Atom, [value], "EXTRACT({unit} FROM {value})");
        let number = match (self.dialect, unit) {
            (Dialect::Standard, _)
            | (
                Dialect::MySql,
                "YEAR" | "QUARTER" | "MONTH" | "DAY" | "HOUR" | "MINUTE" | "SECOND",
            ) => return Ok(extracted),
            (Dialect::MySql, "DOW") => {
                return Ok(Sql::call("DAYOFWEEK", std::slice::from_ref(value)));
            }
            (Dialect::MySql, "DOY") => {
                return Ok(Sql::call("DAYOFYEAR", std::slice::from_ref(value)));
            }
            (Dialect::MySql, _) => return Err(unsupported()),
            (Dialect::DuckDb, "EPOCH")
            | (Dialect::Postgres, "SECOND" | "MILLISECOND" | "EPOCH") => {
                Sql::call("FLOOR", &[extracted]).cast("BIGINT")
            }
            (Dialect::DuckDb, _) => extracted,
            (Dialect::Postgres, _) => extracted.cast("BIGINT"),
            (Dialect::Sqlite, _) if from.kind.is_interval() => return Err(unsupported()),
            (_, "QUARTER") => sql!(Product, [value], "({} + 2) / 3", field('m')),
            (_, "YEAR") => field('Y'),
            (_, "MONTH") => field('m'),
            (_, "DAY") => field('d'),
            (_, "DOY") => field('j'),
            (_, "DOW") => field('w'),
            (_, "HOUR") => field('H'),
            (_, "MINUTE") => field('M'),
            (_, "SECOND") => field('S'),
            (_, "EPOCH") => field('s'),
            _ => return Err(unsupported()),
        };
        // Calcite counts Sunday as 1, and the others as 0.
        Ok(if unit == "DOW" { number.binary(Level::Sum, "+", &Sql::atom(1)) } else { number })
    }

    /// `FLOOR(value TO unit)`
    pub(super) fn floor_to(&self, unit: &str, value: &Sql, ty: Type) -> Result<Sql> {
        let units = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "QUARTER"];
        let patterns = [
            "%Y-01-01 00:00:00",
            "%Y-%m-01 00:00:00",
            "%Y-%m-%d 00:00:00",
            "%Y-%m-%d %H:00:00",
            "%Y-%m-%d %H:%M:00",
            "%Y-%m-%d %H:%M:%S",
        ];
        let index = units.iter().position(|known| *known == unit).filter(|_| !ty.kind.is_time());
        match (self.dialect, index) {
            (Dialect::Standard, _) if index.is_some() || unit == "WEEK" => {
                Ok(sql!(Atom, [value], "FLOOR({value} TO {unit})"))
            }
            (Dialect::DuckDb | Dialect::Postgres, Some(_)) => {
                let moment =
                    if ty.kind == TypeKind::Date { value.cast("TIMESTAMP") } else { value.clone() };
                Ok(sql!(Atom, [value], "DATE_TRUNC('{unit}', {moment})").cast(&self.type_name(ty)?))
            }
            (Dialect::MySql, Some(index)) if index < patterns.len() => {
                let pattern = patterns[index].replace("%M", "%i");
                Ok(sql!(Atom, [value], "DATE_FORMAT({value}, '{pattern}')")
                    .cast(&self.type_name(ty)?))
            }
            (Dialect::Sqlite, Some(index)) if index < patterns.len() => {
                let pattern = if ty.kind == TypeKind::Date {
                    patterns[index].split(' ').next().unwrap_or_default()
                } else {
                    patterns[index]
                };
                Ok(sql!(Atom, [value], "STRFTIME('{pattern}', {value})"))
            }
            _ => Err(self.cannot(format_args!("a {} rounded down to its {unit}", ty.kind.name()))),
        }
    }
}
