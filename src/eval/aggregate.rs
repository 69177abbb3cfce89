//! Grouping, and the aggregate functions.

use std::collections::{BTreeMap, BTreeSet};

use bigdecimal::{RoundingMode, ToPrimitive};
use itertools::Itertools;

use super::engine::Use;
use super::run::{Run, order};
use super::{Datum, Failure, Outcome, Tuple};
use crate::plan::{AggCall, AggFunc, Aggregate, BigDecimal, Columns, Dialect, Rel, Type};

pub(super) const SEVERAL_VALUES: Failure =
    Failure::Error("more than one row where one value is expected");

/// Whether the order of its rows shows in the result.
pub(super) fn is_order_sensitive(func: AggFunc) -> bool {
    matches!(func, AggFunc::ListAgg | AggFunc::ArrayAgg | AggFunc::FirstValue | AggFunc::LastValue)
}

impl Run<'_> {
    pub(super) fn aggregate(&mut self, op: &Aggregate, input: Rel) -> Outcome<Vec<Tuple>> {
        let (rows, sets) = (self.bag(input)?, op.grouping_sets());
        let (types, mut result) = (self.graph.peek_types(input), Vec::new());
        for (index, set) in sets.iter().enumerate() {
            let mut groups = BTreeMap::<Tuple, Vec<&Tuple>>::new();
            if set.is_empty() {
                groups.insert(vec![Datum::Null; op.group.len()], Vec::new());
            }
            for row in &rows {
                let key = op.group.iter().map(|c| match set.contains(c) {
                    true => self.key(&row[c], types[c], Use::Equality),
                    false => Datum::Null,
                });
                groups.entry(key.collect()).or_default().push(row);
            }
            self.spend(rows.len())?;
            for (mut output, members) in groups {
                // Of values that are equal and not the same, a group may show any.
                for (key, c) in output.iter_mut().zip(op.group.iter()) {
                    if self.graph.dialect().is_engine() && !key.is_null() {
                        *key =
                            self.any_of(members.iter().map(|row| &row[c])).unwrap_or(Datum::Null);
                    }
                }
                for call in op.calls.iter() {
                    output.push(match call.func.kind() {
                        AggFunc::Grouping => grouping(&call.args, set),
                        AggFunc::GroupId => {
                            Datum::Int(sets[..index].iter().filter(|&s| s == set).count() as i64)
                        }
                        _ => self.aggregate_call(call, &members, types)?,
                    });
                }
                result.push(output);
            }
        }
        Ok(result)
    }

    fn aggregate_call(&mut self, call: &AggCall, members: &[&Tuple], types: &[Type]) -> Outcome {
        if call.func == AggFunc::LiteralAgg {
            return self.values(&call.constants, &[])?.pop().ok_or_else(Failure::ill_typed);
        }
        let constants = match call.func {
            AggFunc::Native(_) => &call.constants[..],
            _ => &[],
        };
        let fixed = self.values(constants, &[])?;
        let args = |row: &Tuple| {
            call.args.iter().map(|&column| &row[column]).chain(&fixed).cloned().collect_vec()
        };
        let passes = |row: &&Tuple| call.filter.is_none_or(|c| row[c] == Datum::Bool(true));
        let mut rows = members.iter().copied().filter(passes).collect_vec();
        if let Some(keys) = &call.within_distinct {
            let key = |row: &Tuple| keys.iter().map(|column| row[column].clone()).collect_vec();
            rows.sort_by_key(|row| key(row));
            rows.dedup_by_key(|row| (key(row), args(row)));
            if rows.iter().tuple_windows().any(|(a, b)| key(a) == key(b)) {
                return Err(Failure::Error("more than one value within one distinct key"));
            }
        }
        if matches!(call.func, AggFunc::PercentileCont | AggFunc::PercentileDisc) {
            return self.percentile(call, rows);
        }
        let joins_text = matches!(call.func, AggFunc::Native(native) if self.joins_text(native));
        let values = if is_order_sensitive(call.func) || joins_text {
            let runs = self.ordered(rows.into_iter().cloned().collect(), &call.within_group, types);
            let mut runs = runs.iter().map(|run| run.iter().map(args).collect_vec()).collect_vec();
            runs.iter_mut().for_each(|run| self.choices.permute(run, Tuple::clone));
            runs.concat()
        } else {
            rows.into_iter().map(args).collect()
        };
        let columns = call.args.iter().map(|&column| types[column]);
        let types = columns.chain(constants.iter().map(|&it| self.graph.ty(it))).collect_vec();
        let distinct = call.distinct || call.func == AggFunc::ApproxCountDistinct;
        let values = if distinct { self.distinct(values, &types) } else { values };
        self.fold(call.func, call.ignore_nulls, values, &types, call.ty)
    }

    /// The rows, without those that equal an earlier one.
    pub(super) fn distinct(&mut self, mut rows: Vec<Tuple>, types: &[Type]) -> Vec<Tuple> {
        let mut seen = BTreeSet::new();
        rows.retain(|row| seen.insert(self.keys(row, types, Use::Equality)));
        rows
    }

    fn percentile(&mut self, call: &AggCall, mut rows: Vec<&Tuple>) -> Outcome {
        let (&[fraction], [key]) = (&call.args[..], &call.within_group[..]) else {
            return Err(Failure::ill_typed());
        };
        rows.retain(|row| !row[key.key].is_null());
        rows.sort_by(|a, b| order(&call.within_group, a, b));
        let Some(first) = rows.first() else { return Ok(Datum::Null) };
        let (fraction, count) = (first[fraction].exact()?, rows.len() as i64);
        let nth = |number: &BigDecimal, mode| {
            let number = number.with_scale_round(0, mode).to_i64().unwrap_or(0);
            &rows[number.clamp(0, count - 1) as usize][key.key]
        };
        if call.func == AggFunc::PercentileDisc {
            return Ok(nth(&(&*fraction * count - 1), RoundingMode::Ceiling).clone());
        }
        let position = &*fraction * (count - 1);
        let below = nth(&position, RoundingMode::Floor).exact()?;
        let above = nth(&position, RoundingMode::Ceiling).exact()?;
        let between = &*below + (&*above - &*below) * (&position - position.with_scale(0));
        let value = self.rounded(between, call.ty);
        self.typed(value, call.ty)
    }

    /// An aggregate function of the given lists of arguments, which have `types`.
    pub(super) fn fold(
        &mut self,
        func: AggFunc,
        ignore_nulls: bool,
        mut rows: Vec<Tuple>,
        types: &[Type],
        ty: Type,
    ) -> Outcome {
        use AggFunc::*;
        let func = func.kind();
        match func {
            Native(native) => return self.native_aggregate(native, rows, types, ty),
            SingleValue | ArrayAgg | FirstValue | LastValue if !ignore_nulls => {}
            ArgMin | ArgMax => rows.retain(|row| row.last().is_some_and(|key| !key.is_null())),
            _ => rows.retain(|row| !row.iter().any(Datum::is_null)),
        }
        if matches!(func, Count | RegrCount) {
            return Ok(Datum::Int(rows.len() as i64));
        }
        if !rows.iter().all(|row| !row.is_empty() && func.takes(row.len())) {
            return Err(Failure::ill_typed());
        }
        let values = || rows.iter().map(|row| &row[0]);
        let bits = |combine: fn(i64, i64) -> i64| {
            values().map(Datum::integer).process_results(|all| all.reduce(combine).map(Datum::Int))
        };
        let value = match func {
            CountIf => {
                Some(Datum::Int(values().filter(|&v| *v == Datum::Bool(true)).count() as i64))
            }
            Sum | Avg | ListAgg if rows.is_empty() => None,
            Sum | Sum0 => Some(sum(values())?),
            // Beside a float, SQLite adds its integers as floats.
            Avg if self.graph.dialect() == Dialect::Sqlite
                && !values().all(|it| matches!(it, Datum::Int(_))) =>
            {
                let floats: Vec<_> =
                    values().map(|it| it.double().map(Datum::Double)).try_collect()?;
                return self.engine_average(&sum(floats.iter())?, rows.len(), ty);
            }
            Avg if self.graph.dialect().is_engine() => {
                return self.engine_average(&sum(values())?, rows.len(), ty);
            }
            Avg => Some((&*sum(values())?.exact()? / rows.len() as i64).into()),
            Min | Max => {
                let keyed = values().map(|value| (self.key(value, types[0], Use::Order), value));
                let keyed = keyed.collect_vec();
                let best = match func {
                    Min => keyed.iter().min_set_by_key(|(key, _)| key),
                    _ => keyed.iter().max_set_by_key(|(key, _)| key),
                };
                self.any_of(best.into_iter().map(|&(_, value)| value))
            }
            SingleValue if rows.len() > 1 => return Err(SEVERAL_VALUES),
            SingleValue | FirstValue => values().next().cloned(),
            LastValue => values().next_back().cloned(),
            AnyValue => self.any_of(values()),
            Mode => {
                let commonest =
                    values().sorted().dedup_with_count().max_set_by_key(|&(count, _)| count);
                self.any_of(commonest.into_iter().map(|(_, value)| value))
            }
            ArgMin => self
                .any_of(rows.iter().min_set_by_key(|row| &row[1]).into_iter().map(|row| &row[0])),
            ArgMax => self
                .any_of(rows.iter().max_set_by_key(|row| &row[1]).into_iter().map(|row| &row[0])),
            BitAnd => bits(|a, b| a & b)?,
            BitOr => bits(|a, b| a | b)?,
            BitXor => bits(|a, b| a ^ b)?,
            VarPop | VarSamp | StddevPop | StddevSamp | CovarPop | CovarSamp | RegrSxx
            | RegrSyy => moment(func, &rows)?.map(|exact| self.rounded(exact, ty)),
            ListAgg => {
                let mut text = rows[0][0].text()?.to_owned();
                for row in &rows[1..] {
                    text = text + row.get(1).map_or(Ok(","), Datum::text)? + row[0].text()?;
                }
                Some(text.into())
            }
            ArrayAgg => (!rows.is_empty()).then(|| values().cloned().collect()),
            Collect => Some(values().sorted().cloned().collect()),
            _ => {
                return Err(Failure::unsupported(format!(
                    "the aggregate {}",
                    self.graph.agg_func_name(func)
                )));
            }
        };
        self.typed(value.unwrap_or(Datum::Null), ty)
    }

    /// A statistic of an exact type may be rounded either way.
    fn rounded(&mut self, number: BigDecimal, ty: Type) -> Datum {
        if !ty.kind.is_exact() {
            return number.into();
        }
        let scale = ty.scale().unwrap_or(0).into();
        let ends = [RoundingMode::Down, RoundingMode::Up]
            .map(|mode| number.with_scale_round(scale, mode).into());
        self.any_of(ends.iter()).unwrap_or(Datum::Null)
    }
}

/// One bit for each argument, set if the grouping set leaves it out.
pub(crate) fn grouping(args: &[usize], set: &Columns) -> Datum {
    Datum::Int(args.iter().fold(0, |bits, &column| bits << 1 | i64::from(!set.contains(column))))
}

fn sum<'a>(mut values: impl Iterator<Item = &'a Datum> + Clone) -> Outcome {
    let has_real = values.clone().any(|value| matches!(value, Datum::Double(_)));
    let scale = |value: &Datum| value.exact().map_or(0, |it| it.fractional_digit_count());
    let total = values.try_fold(Datum::Int(0), |total, value| match (&total, value) {
        (Datum::Int(a), Datum::Int(b)) => {
            a.checked_add(*b).map(Datum::Int).ok_or(Failure::Overflow)
        }
        _ if [&total, value].iter().any(|it| it.double().is_ok_and(|it| !it.is_finite())) => {
            Ok(Datum::Double(total.double()? + value.double()?))
        }
        _ => Ok((&*total.exact()? + &*value.exact()?)
            .with_scale(scale(&total).max(scale(value)))
            .into()),
    })?;
    // Adding exactly hides the order of the rows, but a sum with a real in it is a real.
    if has_real { total.double().map(Datum::Double) } else { Ok(total) }
}

/// A variance, a covariance or one of their kin.
fn moment(func: AggFunc, rows: &[Tuple]) -> Outcome<Option<BigDecimal>> {
    use AggFunc::*;
    let columns = match func {
        CovarPop | CovarSamp => [0, 1],
        RegrSxx => [1, 1],
        _ => [0, 0],
    };
    let count = rows.len() as i64;
    let divisor = match func {
        VarSamp | StddevSamp | CovarSamp => count - 1,
        RegrSxx | RegrSyy => count.min(1),
        _ => count,
    };
    if divisor < 1 {
        return Ok(None);
    }
    let [mut xs, mut ys, mut products] = [0; 3].map(BigDecimal::from);
    for row in rows {
        let (x, y) = (row[columns[0]].exact()?, row[columns[1]].exact()?);
        products += &*x * &*y;
        xs += &*x;
        ys += &*y;
    }
    let moment = (products * count - xs * ys) / (count * divisor);
    Ok(if matches!(func, StddevPop | StddevSamp) { moment.sqrt() } else { Some(moment) })
}
