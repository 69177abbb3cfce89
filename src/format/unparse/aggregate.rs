//! GROUP BY, aggregate functions and window functions.

use itertools::Itertools;

use super::fragment::{Holds, Level, Sql, sql};
use super::native::filled;
use super::select::Select;
use super::{Dialect, Writer};
use crate::Result;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Exclusion, Expr, Frame, FrameBound, Func, HOLE, Is,
    Native, Nulls, Over, Rel, Scalar, SortKey, Traits, Type, TypeKind, Value, WindowCall, native,
};

/// An aggregate or window function with its arguments and clauses written.
#[derive(Clone)]
struct Call {
    func: AggFunc,
    args: Vec<Sql>,
    /// The type of its first argument.
    argument: Type,
    ty: Type,
    distinct: bool,
    ignore_nulls: bool,
    filter: Option<Sql>,
    /// The keys of WITHIN GROUP.
    order: Option<Sql>,
    /// The OVER clause.
    window: Option<Sql>,
}

impl Writer<'_> {
    pub(super) fn aggregate(&mut self, aggregate: &Aggregate, rel: Rel) -> Result<Select> {
        let input = self.graph.input(rel);
        let mut select = self.relation(input)?.unordered();
        let keys = || aggregate.group.iter().map(|key| &select.columns[key]);
        let is_constant = keys().all(Sql::is_constant);
        // SQL takes a constant key for a position, and an aggregate of outer columns for the outer
        // query's. Between grouping sets it tells keys apart by their spelling.
        // MySQL does not know an expression again in HAVING, and none a chain within a longer one.
        let is_key = |key: &Sql| match aggregate.is_simple() && self.dialect != Dialect::MySql {
            true => {
                let is_chain = matches!(key.level, Level::And | Level::Or);
                key.is_cheap() && key.holds == Holds::COLUMN && !is_chain
            }
            false => key.level == Level::Column && key.holds == Holds::COLUMN,
        };
        let is_argument = |column: usize| {
            let holds = select.columns[column].holds;
            holds.is_empty() || holds - Holds::OUTER_COLUMN == Holds::COLUMN
        };
        if !select.is_plain()
            || !keys().all(is_key)
            || !keys().map(|key| &key.text).all_unique()
            || !aggregate.calls.iter().flat_map(AggCall::columns).all(is_argument)
        {
            // A percentile's fraction cannot be a column that is not grouped.
            let fractions = (aggregate.calls.iter())
                .filter(|call| {
                    matches!(call.func, AggFunc::PercentileCont | AggFunc::PercentileDisc)
                })
                .filter_map(|call| call.args.first())
                .filter(|&&arg| select.columns[arg].is_constant() && !aggregate.group.contains(arg))
                .map(|&arg| (arg, select.columns[arg].clone()))
                .collect_vec();
            select = self.wrap(select)?;
            fractions.into_iter().for_each(|(arg, fraction)| select.columns[arg] = fraction);
        }
        select.names = self.graph.names(rel).clone();
        select.is_single_row = aggregate.is_simple() && (is_constant || select.is_single_row);
        let sets = aggregate.grouping_sets();
        if sets.len() == 1 {
            return self.grouped(select, aggregate, Some(&sets[0]), rel);
        } else if !matches!(self.dialect, Dialect::Sqlite | Dialect::MySql) {
            return self.grouped(select, aggregate, None, rel);
        }
        sets.iter().try_fold(Select::default(), |union, set| {
            let branch = self.grouped(select.clone(), aggregate, Some(set), rel)?;
            self.add_branch(union, "UNION ALL", branch)
        })
    }

    /// The aggregate over one of its grouping sets, or else over all.
    fn grouped(
        &mut self,
        input: Select,
        aggregate: &Aggregate,
        only: Option<&Columns>,
        rel: Rel,
    ) -> Result<Select> {
        let sets = only.map_or(aggregate.grouping_sets(), std::slice::from_ref);
        let keys = |set: &Columns| {
            Sql::list(&set.iter().map(|key| input.columns[key].clone()).collect_vec())
        };
        let mut columns = Vec::new();
        for (key, &ty) in aggregate.group.iter().zip(self.graph.peek_types(rel)) {
            let is_grouped = sets.iter().any(|set| set.contains(key));
            columns.push(if is_grouped {
                input.columns[key].clone()
            } else {
                self.literal(&Value::Null, ty)?
            });
        }
        for call in aggregate.calls.iter() {
            columns.push(match only {
                Some(set) if call.func.kind() == AggFunc::Grouping => {
                    let bits = call.args.iter().map(|&key| u64::from(!set.contains(key)));
                    Sql::atom(bits.fold(0, |number, bit| number << 1 | bit))
                }
                _ => self.aggregate_call(call, &input.columns, self.graph.input(rel))?,
            });
        }
        let is_rollup = sets.len() == aggregate.group.len() + 1
            && sets
                .iter()
                .rev()
                .enumerate()
                .all(|(count, set)| set.iter().eq(aggregate.group.iter().take(count)));
        let group = match only {
            Some(set) => keys(set),
            None if is_rollup => Sql::atom(format_args!("ROLLUP ({})", keys(&aggregate.group))),
            None => Sql::atom(format_args!(
                "GROUPING SETS ({})",
                sets.iter().map(|set| format!("({})", keys(set))).format(", ")
            )),
        };
        let mut select = Select { columns, group: Some(group), ..input };
        if select.is_total() && !select.values_hold(Holds::AGGREGATE) {
            // It gives one row of constants whatever its input holds.
            select = Select {
                columns: select.columns,
                names: select.names,
                is_single_row: true,
                ..Select::default()
            };
        }
        Ok(select)
    }

    fn aggregate_call(&mut self, call: &AggCall, columns: &[Sql], input: Rel) -> Result<Sql> {
        if call.within_distinct.is_some() {
            return Err(self.cannot("WITHIN DISTINCT"));
        }
        let (mut args, types) = (self.scalars(&call.constants, &[])?, self.graph.peek_types(input));
        let read = call.args.iter().map(|&arg| self.typed(columns[arg].clone(), types[arg]));
        let place = if matches!(call.func, AggFunc::Native(_)) { 0 } else { args.len() };
        args.splice(place..place, read);
        let order = call.within_group.iter().map(|key| key.with_key(columns[key.key].clone()));
        self.apply(&Call {
            func: call.func,
            args,
            argument: call.args.first().map_or(Type::UNKNOWN, |&arg| types[arg]),
            ty: call.ty,
            distinct: call.distinct,
            ignore_nulls: call.ignore_nulls,
            filter: call.filter.map(|column| columns[column].clone()),
            order: self.sort_keys(&order.collect_vec(), call.func),
            window: None,
        })
    }

    /// The keys that are not constant, if there are any.
    fn sort_keys(&self, keys: &[SortKey<Sql>], func: AggFunc) -> Option<Sql> {
        let are_values =
            matches!(func, AggFunc::Native(native) if native.has(Traits::WITHIN_GROUP));
        let keys = keys.iter().filter(|key| are_values || !key.key.is_constant());
        let keys = keys.map(|key| Sql::atom(self.sort_key(key)).holding(&key.key)).collect_vec();
        (!keys.is_empty()).then(|| Sql::list(&keys))
    }

    /// The windowed AVG that Calcite spells as this quotient, cast to the DECIMAL type of its sum.
    /// Written as AVG, it has the digits that the database gives every other average.
    pub(super) fn window_average(&self, quotient: Expr, ty: Type) -> Option<Over> {
        let graph = self.graph;
        let (Func::Divide, &[mut sum, count]) = (graph.func(quotient)?, graph.args(quotient))
        else {
            return None;
        };
        if let (Some(Func::Case), &[test, value, otherwise]) = (graph.func(sum), graph.args(sum))
            && let (Some(Func::Gt), &[counted, zero]) = (graph.func(test), graph.args(test))
            && counted == count
            && graph.as_literal(zero)?.as_i64() == Some(0)
            && graph.is_null(otherwise)
        {
            sum = value;
        }
        if graph.func(sum) == Some(Func::Cast) && graph.ty(sum).equals_sans_nullability(ty) {
            sum = *graph.args(sum).first()?;
        }
        let (Scalar::Over(mut sum), Scalar::Over(count)) = (graph.scalar(sum), graph.scalar(count))
        else {
            return None;
        };
        let is_sum = sum.call.func == AggFunc::Sum && sum.call.ty.equals_sans_nullability(ty);
        (sum.call.func, sum.call.ty) = (AggFunc::Count, count.call.ty);
        let is_average = is_sum && sum == count && ty.kind == TypeKind::Decimal;
        (sum.call.func, sum.call.ty) = (AggFunc::Avg, ty);
        is_average.then_some(*sum)
    }

    pub(super) fn over(&mut self, over: &Over, columns: &[Sql]) -> Result<Sql> {
        let partition = self.scalars(&over.partition, columns)?;
        let mut order = Vec::new();
        for key in &over.order {
            let nulls =
                if self.graph.ty(key.key).nullable { key.nulls } else { Nulls::Unspecified };
            order.push(SortKey { nulls, ..key.with_key(self.scalar(key.key, columns)?) });
        }
        let window = self.window_clause(&partition, &order);
        self.window_call(&over.call, &window, &over.frame, columns)
    }

    /// A window's PARTITION BY and ORDER BY, each if it has one.
    pub(super) fn window_clause(
        &self,
        partition: &[Sql],
        order: &[SortKey<Sql>],
    ) -> [Option<Sql>; 2] {
        // MySQL would take a number for a position.
        let counts = |key: &Sql| self.dialect != Dialect::MySql || !key.holds.is_empty();
        let keys = Sql::list(&partition.iter().filter(|key| counts(key)).cloned().collect_vec());
        let order = order
            .iter()
            .filter(|key| counts(&key.key))
            .map(|key| Sql::atom(self.sort_key(key)).holding(&key.key))
            .collect_vec();
        let order = Sql::list(&order);
        [(keys, "PARTITION"), (order, "ORDER")].map(|(keys, word)| {
            (!keys.text.is_empty()).then(|| sql!(Atom, [keys], "{word} BY {keys}"))
        })
    }

    pub(super) fn window_call(
        &mut self,
        call: &WindowCall,
        [partition, order]: &[Option<Sql>; 2],
        frame: &Frame,
        columns: &[Sql],
    ) -> Result<Sql> {
        let mut clauses = partition.iter().chain(order).cloned().collect_vec();
        // MariaDB wants an order for these, even if all rows are peers.
        if self.dialect == Dialect::MySql && order.is_none() && !call.func.allows_frame() {
            clauses.push(Sql::atom("ORDER BY NULL"));
        }
        let is_implied = frame.exclude == Exclusion::NoOthers
            && (frame.is_default(order.is_some()) || order.is_none() && !frame.rows);
        if call.func.allows_frame() && !is_implied {
            let (lower, upper) =
                (self.bound(frame.lower, columns)?, self.bound(frame.upper, columns)?);
            let unit = if frame.rows { "ROWS" } else { "RANGE" };
            clauses.push(Sql::atom(format_args!("{unit} BETWEEN {lower} AND {upper}")));
            clauses.extend(
                (frame.exclude != Exclusion::NoOthers).then(|| Sql::atom(frame.exclude.clause())),
            );
        }
        if call.distinct
            && matches!(self.dialect, Dialect::Postgres | Dialect::Sqlite | Dialect::MySql)
            && !self.is_at_home()
        {
            return Err(self.cannot("DISTINCT in a window function"));
        }
        let window = clauses.iter().fold(Sql::atom(clauses.iter().format(" ")), Sql::holding);
        let types = call.args.iter().map(|&arg| self.graph.ty(arg)).collect_vec();
        let args = self.scalars(&call.args, columns)?.into_iter().zip(&types);
        let args = args.map(|(arg, &ty)| self.typed(arg, ty)).collect();
        let WindowCall { func, ty, distinct, ignore_nulls, .. } = *call;
        self.apply(&Call {
            func,
            args,
            argument: types.first().copied().unwrap_or(Type::UNKNOWN),
            ty,
            distinct,
            ignore_nulls,
            filter: None,
            order: None,
            window: Some(window),
        })
    }

    fn bound(&mut self, bound: FrameBound, columns: &[Sql]) -> Result<String> {
        Ok(match bound {
            FrameBound::Preceding(offset) | FrameBound::Following(offset) => {
                if self.dialect == Dialect::Sqlite && self.graph.ty(offset).kind.is_interval() {
                    return Err(self.cannot("a frame that is bounded by an interval"));
                }
                format!("{} {}", self.plain_scalar(offset, columns)?, bound.words())
            }
            _ => bound.words().to_owned(),
        })
    }

    /// Writes the call as one of the dialect's functions, or as a formula over several.
    fn apply(&self, call: &Call) -> Result<Sql> {
        use AggFunc::*;
        use Dialect::{DuckDb, MySql, Postgres, Sqlite, Standard};
        let (Call { args, ty, .. }, source) = (call, self.graph.dialect());
        let plain = |name: &str| self.with_clauses(name, args, call);
        let is_boolean = ty.kind == TypeKind::Boolean;
        let extreme = |is_min| match (self.dialect, is_min) {
            (Postgres, true) if is_boolean => plain("BOOL_AND"),
            (Postgres, false) if is_boolean => plain("BOOL_OR"),
            (_, true) => plain("MIN"),
            (_, false) => plain("MAX"),
        };
        let count_all = || self.with_clauses("COUNT", &[Sql::atom("*")], call);
        match (call.func.kind(), self.dialect, &**args) {
            (Native(native), ..) if self.is_at_home() => self.native_aggregate(native, call),
            (Native(native), ..) => {
                self.apply(&Call { func: self.translated_aggregate(native)?, ..call.clone() })
            }
            (LiteralAgg, _, [value]) => Ok(value.clone()),
            (Count, _, []) => count_all(),
            (Count, DuckDb | Postgres | Sqlite, [_, _, ..]) => self.count_rows(call),
            (Count, MySql, [_, _, ..]) if !call.distinct => self.count_rows(call),
            (Count, ..) => plain("COUNT"),
            (CountIf, _, [test]) => self.with_clauses(
                "COUNT",
                &[sql!(Atom, [test], "CASE WHEN {test} THEN 1 END")],
                call,
            ),
            (Sum | Sum0, ..) => {
                let mut sum = plain("SUM")?;
                let own = self.dialect.aggregate_type(Sum, &[call.argument]);
                if let Some(own) = own.filter(|_| source.is_engine()) {
                    sum = self.cast(sum, own, *ty)?;
                } else if self.dialect == Postgres && ty.kind == TypeKind::BigInt {
                    // Its sum of BIGINT is NUMERIC, which would not divide as an integer.
                    sum = sum.cast("BIGINT");
                }
                Ok(if call.func == Sum0 {
                    Sql::call("COALESCE", &[sum, Sql::atom(0)])
                } else {
                    sum
                })
            }
            // The average of integers is an integer in Calcite alone.
            (Avg, Standard, [value]) if source.is_engine() && call.argument.kind.is_integer() => {
                self.with_clauses(
                    "AVG",
                    &[self.cast(value.clone(), call.argument, Type::DOUBLE)?],
                    call,
                )
            }
            (Avg, ..) if self.dialect.is_engine() && ty.kind.is_integer() => {
                self.cast(plain("AVG")?, Type::DOUBLE, *ty)
            }
            (StddevPop | StddevSamp | VarPop | VarSamp, MySql, _) => {
                plain(self.graph.agg_func_name(call.func.kind()))
            }
            (ListAgg, MySql, [_] | [_, _]) if call.window.is_none() => {
                self.with_clauses("GROUP_CONCAT", args, call)
            }
            (Min | AnyValue, ..) => extreme(true),
            (Max, ..) => extreme(false),
            (SingleValue, ..) => {
                let (count, value) = (count_all()?, extreme(true)?);
                let null = self.literal(&Value::Null, *ty)?;
                let failure = match self.dialect {
                    DuckDb => "ERROR('a scalar sub-query gave several rows')".to_owned(),
                    Standard => format!("(VALUES ({null}), ({null}))"),
                    _ => format!("(SELECT {null} UNION ALL SELECT {null})"),
                };
                Ok(sql!(
                    Atom,
                    [count, value],
                    "CASE WHEN {count} > 1 THEN {failure} ELSE {value} END"
                ))
            }
            (StddevPop | StddevSamp | VarPop | VarSamp, Sqlite, [value]) => {
                self.variance(value, call)
            }
            (ListAgg, DuckDb | Postgres, [value]) => {
                self.with_clauses("STRING_AGG", &[value.clone(), Sql::atom("','")], call)
            }
            (ListAgg, DuckDb | Postgres, _) => plain("STRING_AGG"),
            (ListAgg, Sqlite, _) if call.order.is_none() => plain("GROUP_CONCAT"),
            (Collect, DuckDb | Postgres, _) => plain("ARRAY_AGG"),
            (Named(name), ..) => plain(&self.function_name(name)?),
            (func, dialect, _) => {
                let is_everywhere =
                    func == Avg || func.requires_over() || matches!(func, FirstValue | LastValue);
                let is_in_servers = matches!(
                    func,
                    StddevPop
                        | StddevSamp
                        | VarPop
                        | VarSamp
                        | CovarPop
                        | CovarSamp
                        | RegrSxx
                        | RegrSyy
                        | RegrCount
                        | BitAnd
                        | BitOr
                        | BitXor
                        | Grouping
                        | ArrayAgg
                        | PercentileCont
                        | PercentileDisc
                );
                let name = self.graph.agg_func_name(func);
                match dialect {
                    _ if func.is(Is::JSON) => {
                        Err(self.cannot(format_args!("the aggregate `{name}`")))
                    }
                    Standard if !matches!(func, MeasureToValue | MeasureToMeasure) => plain(name),
                    DuckDb if matches!(func, ArgMin | ArgMax | Mode) => plain(name),
                    DuckDb | Postgres if is_in_servers => plain(name),
                    _ if is_everywhere => plain(name),
                    _ => Err(self.cannot(format_args!("the aggregate `{name}`"))),
                }
            }
        }
    }

    fn native_aggregate(&self, native: Native, call: &Call) -> Result<Sql> {
        let text = native::text(self.graph, native);
        let (Some((before, _)), Some(window)) = (text.split_once(" OVER ("), &call.window) else {
            return self.with_clauses(text, &call.args, call);
        };
        let mut args = call.args.clone();
        args.insert(
            before.matches(HOLE).count().min(args.len()),
            Sql { level: Level::Atom, ..window.clone() },
        );
        Ok(Sql { level: Level::Atom, ..filled(text, &args).with(Holds::WINDOW) })
    }

    /// `name(args)` with the clauses of `call`.
    fn with_clauses(&self, name: &str, mut args: &[Sql], call: &Call) -> Result<Sql> {
        let traits =
            if let AggFunc::Native(native) = call.func { native.traits() } else { Traits::empty() };
        if let (Some(test), Dialect::MySql, [first, rest @ ..]) = (&call.filter, self.dialect, args)
        {
            // It has no FILTER, and all its aggregates but those of JSON skip NULL.
            let value = if &*first.text == "*" { &Sql::atom(1) } else { first };
            let args =
                [&[sql!(Atom, [test, value], "CASE WHEN {test} THEN {value} END")], rest].concat();
            return self.with_clauses(name, &args, &Call { filter: None, ..call.clone() });
        }
        let has_separator = traits.contains(Traits::SEPARATOR)
            || self.dialect == Dialect::MySql && call.func == AggFunc::ListAgg && args.len() == 2;
        let separator = has_separator.then(|| args.split_off_last()).flatten();
        let args = Sql::list(args);
        let mut inside =
            format!("{}{args}", if call.distinct && &*args.text != "*" { "DISTINCT " } else { "" });
        let mut after = String::new();
        match (call.ignore_nulls, self.dialect) {
            (false, _) => {}
            (true, Dialect::Standard) => after += " IGNORE NULLS",
            (true, Dialect::DuckDb) if call.window.is_some() => inside += " IGNORE NULLS",
            (true, _) => return Err(self.cannot("IGNORE NULLS")),
        }
        match &call.order {
            Some(keys) if traits.contains(Traits::WITHIN_GROUP) => {
                after += &format!(" WITHIN GROUP (ORDER BY {keys})")
            }
            Some(keys)
                if name.ends_with("_AGG")
                    || name == "GROUP_CONCAT"
                    || matches!(call.func, AggFunc::Native(_)) =>
            {
                inside += &format!(" ORDER BY {keys}")
            }
            Some(keys)
                if name == "LISTAGG"
                    || name.starts_with("PERCENTILE")
                    || matches!(call.func, AggFunc::Named(_) | AggFunc::Collect) =>
            {
                after += &format!(" WITHIN GROUP (ORDER BY {keys})");
            }
            _ => {}
        }
        inside.extend(separator.map(|text| format!(" SEPARATOR {text}")));
        after.extend(call.filter.iter().map(|test| format!(" FILTER (WHERE {test})")));
        after.extend(call.window.iter().map(|window| format!(" OVER ({window})")));
        let holds = if call.window.is_some() { Holds::WINDOW } else { Holds::AGGREGATE };
        let written = sql!(Atom, [args], "{name}({inside}){after}").with(holds);
        Ok(call.filter.iter().chain(&call.window).fold(written, Sql::holding))
    }

    /// COUNT of several arguments: the rows in which none is NULL.
    fn count_rows(&self, call: &Call) -> Result<Sql> {
        let known = call.args.iter().map(|arg| arg.postfix("IS NOT NULL")).collect_vec();
        let known = Sql::chain(Level::And, "AND", &known);
        let counted = match (call.distinct, self.dialect) {
            (false, _) => Sql::atom(1),
            (true, Dialect::Sqlite) => Sql::call("JSON_ARRAY", &call.args),
            (true, _) => Sql::call("ROW", &call.args),
        };
        self.with_clauses(
            "COUNT",
            &[sql!(Atom, [known], "CASE WHEN {known} THEN {counted} END")],
            call,
        )
    }

    /// SQLite has no statistical aggregates.
    fn variance(&self, value: &Sql, call: &Call) -> Result<Sql> {
        if call.distinct {
            return Err(self.cannot("the variance of distinct values"));
        }
        let (func, value) = (call.func.kind(), value.cast("REAL"));
        let squares =
            self.with_clauses("SUM", &[value.binary(Level::Product, "*", &value)], call)?;
        let sum = self.with_clauses("SUM", std::slice::from_ref(&value), call)?;
        let count = self.with_clauses("COUNT", &[value], call)?;
        let is_sample = matches!(func, AggFunc::StddevSamp | AggFunc::VarSamp);
        let divisor = if is_sample { format!("({count} - 1)") } else { count.to_string() };
        let variance =
            sql!(Product, [sum], "MAX({squares} - {sum} * {sum} / {count}, 0) / {divisor}");
        let is_root = matches!(func, AggFunc::StddevSamp | AggFunc::StddevPop);
        Ok(if is_root { Sql::call("SQRT", &[variance]) } else { variance })
    }
}
