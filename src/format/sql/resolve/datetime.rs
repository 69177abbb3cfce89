//! Intervals, and arithmetic and functions on dates and times.

use sqlparser::ast::{self, Expr};

use super::coerce::Family;
use super::{At, Resolver, bare};
use crate::Result;
use crate::format::sql::tree::{Form, Term};
use crate::plan::{BigDecimal, Func, INTERVAL_UNITS, Type, TypeKind, Value, unify};

/// The months or milliseconds in each of [`INTERVAL_UNITS`].
const LENGTHS: [i64; 6] = [12, 1, 86_400_000, 3_600_000, 60_000, 1000];
const MONTH: usize = 1;
const DAY: usize = 2;
const SECOND: usize = 5;

/// The fields of a datetime, as Calcite names them.
const FIELDS: &[&str] = &[
    "YEAR",
    "MONTH",
    "DAY",
    "HOUR",
    "MINUTE",
    "SECOND",
    "QUARTER",
    "WEEK",
    "DOW",
    "DOY",
    "ISODOW",
    "ISOYEAR",
    "DECADE",
    "CENTURY",
    "MILLENNIUM",
    "EPOCH",
    "MILLISECOND",
    "MICROSECOND",
    "NANOSECOND",
];

/// A unit of time: the interval field that counts it, and its months or milliseconds.
#[derive(Clone, Copy)]
struct Unit {
    field: usize,
    length: i64,
}

impl Unit {
    fn named(word: &str) -> Option<Self> {
        let (field, length) = match field_named(word)? {
            "QUARTER" => (MONTH, 3),
            "DECADE" => (0, 120),
            "CENTURY" => (0, 1200),
            "WEEK" => (DAY, 7 * LENGTHS[DAY]),
            "MILLISECOND" => (SECOND, 1),
            name => {
                INTERVAL_UNITS.iter().position(|&unit| unit == name).map(|at| (at, LENGTHS[at]))?
            }
        };
        Some(Self { field, length })
    }
}

fn field_named(word: &str) -> Option<&'static str> {
    let word = word.trim_matches('\'').to_ascii_uppercase();
    let word = match word.strip_prefix("SQL_TSI_").unwrap_or(&word).trim_end_matches('S') {
        "DAYOFWEEK" => "DOW",
        "DAYOFYEAR" => "DOY",
        "DAYOFMONTH" => "DAY",
        "MON" => "MONTH",
        "MIN" => "MINUTE",
        "SEC" => "SECOND",
        word => word,
    };
    FIELDS.iter().copied().find(|&field| field == word)
}

fn interval_type(first: usize, last: usize) -> Option<Type> {
    TypeKind::interval(first, last).map(Type::new)
}

impl<'a> Resolver<'a> {
    pub(super) fn interval(&mut self, interval: &'a ast::Interval, at: At) -> Result<Term> {
        let value = self.scalar_or_signed_string(&interval.value)?;
        let first = interval.leading_field.as_ref().map(|field| self.unit(&field.to_string(), at));
        let last = interval.last_field.as_ref().map(|field| self.unit(&field.to_string(), at));
        let (first, last) = (first.transpose()?, last.transpose()?);
        let Form::Literal(Value::String(text)) = &self.tree[value].form else {
            let unit = first.ok_or_else(|| self.error(at, "this interval needs a unit"))?;
            let count = self.argument(value, 'n', &*interval.value, "INTERVAL")?;
            let one = self.one(unit);
            return Ok(self.call(Func::Multiply, [count, one]));
        };
        let parsed = match first {
            Some(first) => standard_interval(text, first, last.unwrap_or(first)),
            None => worded_interval(text),
        };
        let Some((amount, mut ty)) = parsed else {
            let help =
                "write it as INTERVAL '3' DAY or INTERVAL '3 days', with months and days apart";
            return Err(self.error(at, "this is not a valid interval").with_help(help));
        };
        if let Some(digits) = interval.leading_precision {
            ty = ty.with_precision(digits.min(10) as i32);
        }
        if let Some(digits) = interval.fractional_seconds_precision {
            ty = ty.with_scale(digits.min(9) as i32);
        }
        Ok(self.literal(Value::Interval(amount), ty))
    }

    /// The value of an interval, which may be written `-'1'`.
    fn scalar_or_signed_string(&mut self, value: &'a Expr) -> Result<Term> {
        if let Expr::UnaryOp { op: ast::UnaryOperator::Minus, expr } = value
            && let Expr::Value(literal) = &**expr
            && let ast::Value::SingleQuotedString(text) = &literal.value
        {
            return Ok(self.string(&text.strip_prefix('-').map_or(format!("-{text}"), Into::into)));
        }
        self.scalar(value)
    }

    fn unit(&self, word: &str, at: At) -> Result<Unit> {
        Unit::named(word).ok_or_else(|| {
            let error =
                self.error(at, format!("`{word}` is not a unit that time can be counted in"));
            error.suggest(word.trim_matches('\''), INTERVAL_UNITS)
        })
    }

    /// An interval of `count` of the unit called `word`, if that is one of whole seconds or more.
    pub(super) fn whole_interval(count: i32, word: &str) -> Option<(Value, Type)> {
        let is_spelt_out = word.len() >= 4 || word.eq_ignore_ascii_case("day");
        let unit =
            Unit::named(word).filter(|unit| is_spelt_out && unit.length >= LENGTHS[unit.field])?;
        let length = Value::Interval((i64::from(count) * unit.length).into());
        Some((length, interval_type(unit.field, unit.field)?))
    }

    /// An interval of one `unit`.
    fn one(&mut self, unit: Unit) -> Term {
        let ty = interval_type(unit.field, unit.field).expect("each field is an interval");
        self.literal(Value::Interval(unit.length.into()), ty)
    }

    /// `+` or `-` where a side is a datetime, or `None` if the two do not fit.
    pub(super) fn datetime_arithmetic(&mut self, func: Func, a: Term, b: Term) -> Option<Term> {
        use Family::{Day, Months, Number, Open, Seconds, Time};
        let shift = if func == Func::Add { Func::DatetimeAdd } else { Func::DatetimeSubtract };
        match (self.family(a), self.family(b)) {
            (Day | Time, Months | Seconds | Open) => {
                let ty = unify::least_restrictive(self.graph, &[self.ty(a), self.ty(b)])?;
                Some(self.tree.add(Form::TypedCall(shift), ty, vec![a, b]))
            }
            (Day, Number) if self.ty(a).kind == TypeKind::Date && self.ty(b).kind.is_integer() => {
                let days = self.days(b);
                self.datetime_arithmetic(func, a, days)
            }
            (Months | Seconds | Number, Day | Time) if func == Func::Add => {
                self.datetime_arithmetic(func, b, a)
            }
            (Day, Day) | (Time, Time) if func == Func::Subtract => {
                let are_dates = [a, b].iter().all(|&side| self.ty(side).kind == TypeKind::Date);
                let sides = self.with_comparison_type(vec![a, b]);
                Some(if are_dates {
                    self.difference(Unit { field: DAY, length: LENGTHS[DAY] }, b, a)
                } else {
                    self.tree.add(Form::TypedCall(shift), interval_type(DAY, SECOND)?, sides)
                })
            }
            _ => None,
        }
    }

    pub(super) fn is_datetime_difference(&self, term: Term) -> bool {
        let node = &self.tree[term];
        match node.form {
            Form::TypedCall(Func::Cast) => {
                crate::util::deep(|| self.is_datetime_difference(node.args[0]))
            }
            Form::TypedCall(Func::DatetimeSubtract) => node.ty.kind.is_interval(),
            _ => false,
        }
    }

    fn days(&mut self, count: Term) -> Term {
        if let Form::Literal(Value::Exact(days)) = &self.tree[count].form {
            let digits = days.digits() as i32;
            let ty = Type::new(TypeKind::IntervalDay).with_precision(if digits > 2 {
                digits
            } else {
                -1
            });
            return self.literal(Value::Interval(days * LENGTHS[DAY]), ty);
        }
        let one = self.one(Unit { field: DAY, length: LENGTHS[DAY] });
        self.call(Func::Multiply, [count, one])
    }

    /// How many whole units lie between two datetimes.
    fn difference(&mut self, unit: Unit, start: Term, end: Term) -> Term {
        let field = if unit.length == 7 * LENGTHS[DAY] { SECOND } else { unit.field };
        let ty = interval_type(field, field).expect("each field is an interval");
        let interval = self.tree.add(Form::TypedCall(Func::DatetimeSubtract), ty, vec![end, start]);
        let count = self.cast(interval, Type::INTEGER);
        let (func, factor) = match unit.length.cmp(&LENGTHS[field]) {
            std::cmp::Ordering::Equal => return count,
            std::cmp::Ordering::Less => (Func::Multiply, LENGTHS[field] / unit.length),
            std::cmp::Ordering::Greater => (Func::IntegerDivide, unit.length / LENGTHS[field]),
        };
        let factor = self.integer(factor);
        self.call(func, [count, factor])
    }

    /// EXTRACT, or FLOOR or CEIL to a unit.
    pub(super) fn by_field(
        &mut self,
        func: Func,
        word: &str,
        of: &'a Expr,
        at: At,
    ) -> Result<Term> {
        let field = field_named(word).ok_or_else(|| {
            let error = self.error(at, format!("`{word}` is not a field of a date or time"));
            error.suggest(word.trim_matches('\''), FIELDS.iter().copied())
        })?;
        let (value, flag) = (self.scalar(of)?, self.flag(field));
        let is_interval = self.ty(value).kind.is_interval();
        let name = func.stock_name().unwrap_or_default();
        let value = if is_interval { value } else { self.argument(value, 'd', of, name)? };
        Ok(self.call(func, if func == Func::Extract { [flag, value] } else { [value, flag] }))
    }

    /// A call of one of the functions on dates that take a unit or stand for arithmetic.
    pub(super) fn datetime_function(
        &mut self,
        name: &str,
        args: &[&'a Expr],
        at: At,
    ) -> Result<Option<Term>> {
        let word = |expr: &Expr| bare(expr).to_string();
        Ok(Some(match (name, args) {
            (
                "YEAR" | "QUARTER" | "MONTH" | "WEEK" | "DAY" | "DAYOFMONTH" | "DAYOFWEEK"
                | "DAYOFYEAR" | "HOUR" | "MINUTE" | "SECOND",
                [of],
            ) => self.by_field(Func::Extract, name, of, at)?,
            ("DATE_PART" | "DATEPART", [field, of]) => {
                self.by_field(Func::Extract, &word(field), of, *field)?
            }
            ("DATE_TRUNC" | "DATETRUNC", [a, b]) => {
                let (field, of) = if matches!(a, Expr::Value(_)) { (a, b) } else { (b, a) };
                self.by_field(Func::Floor, &word(field), of, *field)?
            }
            ("TIMESTAMPADD" | "DATEADD", [unit, count, start]) => {
                let unit = self.unit(&word(unit), *unit)?;
                let [count, start] =
                    [(count, 'n'), (start, 'd')].map(|(e, kind)| self.typed(e, kind, name));
                let (one, count) = (self.one(unit), count?);
                let interval = self.call(Func::Multiply, [one, count]);
                self.call(Func::DatetimeAdd, [start?, interval])
            }
            ("TIMESTAMPDIFF", [unit, start, end]) => {
                let unit = self.unit(&word(unit), *unit)?;
                let (start, end) = (self.typed(start, 'd', name)?, self.typed(end, 'd', name)?);
                self.difference(unit, start, end)
            }
            ("DATEDIFF", [end, start]) => {
                let (end, start) = (self.typed(end, 'd', name)?, self.typed(start, 'd', name)?);
                let [end, start] =
                    [end, start].map(|side| self.coerce(side, Type::new(TypeKind::Date)));
                self.difference(Unit { field: DAY, length: LENGTHS[DAY] }, start, end)
            }
            // This one counts the boundaries crossed, not the whole units.
            ("DATEDIFF" | "DATE_DIFF", [unit, start, end]) => {
                let start = self.by_field(Func::Floor, &word(unit), start, *unit)?;
                let end = self.by_field(Func::Floor, &word(unit), end, *unit)?;
                self.difference(self.unit(&word(unit), *unit)?, start, end)
            }
            ("DATE_ADD" | "ADDDATE" | "DATE_SUB" | "SUBDATE", [start, by]) => {
                let func = if name.contains("ADD") { Func::Add } else { Func::Subtract };
                let (start, by) = (self.typed(start, 'd', name)?, self.scalar(by)?);
                self.arithmetic(func, start, by, at)?
            }
            _ => return Ok(None),
        }))
    }
}

fn amount(text: &str) -> Option<BigDecimal> {
    let is_plain =
        text.len() < 40 && text.bytes().all(|b| b.is_ascii_digit() || b"+-.".contains(&b));
    text.parse().ok().filter(|_| is_plain)
}

/// The months or milliseconds, without trailing zeros after the point.
fn whole(amount: BigDecimal) -> BigDecimal {
    if amount.is_integer() { amount.with_scale(0) } else { amount.normalized() }
}

/// `'1 12:30' DAY TO MINUTE`
fn standard_interval(text: &str, first: Unit, last: Unit) -> Option<(BigDecimal, Type)> {
    let ty = interval_type(first.field, last.field)?;
    let unsigned = text.trim().trim_start_matches(['+', '-']);
    let fields: Vec<_> = unsigned.split(['-', ' ', ':']).map(amount).collect::<Option<_>>()?;
    if fields.len() != last.field - first.field + 1 {
        return None;
    }
    let lengths = [first.length].into_iter().chain(LENGTHS[first.field + 1..].iter().copied());
    let total: BigDecimal = fields.iter().zip(lengths).map(|(field, length)| field * length).sum();
    let total = whole(if text.trim().starts_with('-') { -total } else { total });
    (total.is_integer() || !ty.kind.is_month_interval()).then_some((total, ty))
}

/// `'1 day 12 hours'` or `'1 day 12:00:00'`
fn worded_interval(text: &str) -> Option<(BigDecimal, Type)> {
    let (mut words, mut total, mut fields) = (text.split_whitespace(), BigDecimal::from(0), vec![]);
    while let Some(word) = words.next() {
        if word.contains(':') {
            let last = if word.matches(':').count() == 1 { "MINUTE" } else { "SECOND" };
            let (first, last) = (Unit::named("HOUR")?, Unit::named(last)?);
            total += standard_interval(word, first, last)?.0;
            fields.extend([first.field, last.field]);
        } else {
            let unit = Unit::named(words.next()?)?;
            total += amount(word)? * unit.length;
            fields.push(unit.field);
        }
    }
    let ty = interval_type(*fields.iter().min()?, *fields.iter().max()?)?;
    (total.is_integer() || !ty.kind.is_month_interval()).then(|| (whole(total), ty))
}
