//! The older decorrelator. An operator that reads a left row gets its keys from an equality, or
//! else from a join with the distinct values of the left input, and the keys are carried up.

use itertools::Itertools;

use super::facts::{
    has_correlate, has_random_call, implies_equal, is_never_null, may_fail_without_left_row,
    values_may_vary,
};
use super::flat::{
    FAILS_ON_OTHER_ROWS, Flat, Key, Keys, Pair, SHARES_RANDOM_CALL, Step, Stuck, as_key,
    count_step, keep_numbered, keys_in, leaves_unbound, outer_keys,
};
use super::no_rows::{self, Ancestors};
use super::{prepare, top_down};
use crate::Result;
use crate::builder::{Aggregation, Builder, GroupKey, Projection};
use crate::passes::{Interlude, RunInterlude};
use crate::plan::{
    AggFunc, Aggregate, Columns, Correlate, Direction, Expr, Filter, Func, Graph, Join, JoinType,
    Name, Nulls, Op, Project, Rel, Scalar, Sort, UnknownAs, Variable,
};
use crate::rule::fault;
use crate::rule::toolkit::scope::lends_row;
use crate::simplify::{self, Simplifier, strong};
use crate::util::{HashMap, deep};

const PAIRS_OTHER_ROWS: &str = "joins rows that a sub-query gives for different outer rows";

pub(crate) fn decorrelate(graph: &mut Graph, root: Rel, hep: RunInterlude) -> Result<Rel> {
    if !has_correlate(graph, root) {
        return Ok(root);
    }
    let rest = hep(graph, Interlude::ScalarSubQueries, root)?;
    if !has_correlate(graph, rest) {
        return Ok(rest);
    }
    let rest = prepare::expose_counts(graph, rest);
    let rest = hep(graph, Interlude::BeforeBottomUp, rest)?;
    let rest = prepare::compute_on_left(graph, rest);
    let noted = graph.take_corrections();
    let (above, lefts, plain) = Default::default();
    let flat = BottomUp { graph, hep, above, lefts, plain, steps: 0 }.flatten(rest, true);
    // What was corrected in a plan that is given up makes no difference.
    let made = graph.take_corrections().into_iter().filter(|_| flat.is_ok());
    noted.into_iter().chain(made).for_each(|correction| graph.corrects(correction.fault));
    let flat = match flat {
        Ok(flat) => flat.restored(graph),
        Err(Stuck::Failed(error)) => return Err(error),
        Err(_) => return Ok(rest),
    };
    let types = graph.types(root).clone();
    let flat = Builder::on(graph, flat).convert(&types, None).build();
    hep(graph, Interlude::AfterBottomUp, flat)
}

struct BottomUp<'g> {
    graph: &'g mut Graph,
    hep: RunInterlude,
    above: Ancestors,
    /// The left input of each correlate whose right input this is in, outermost first.
    lefts: Vec<Left>,
    /// What came of operators that are in no right input and have no correlate beneath.
    plain: HashMap<Rel, Flat>,
    steps: usize,
}

struct Left {
    variable: Variable,
    old: Rel,
    flat: Flat,
}

/// Whether Calcite takes a missing row to be as good as a row of NULLs.
type NullsPass = bool;

impl BottomUp<'_> {
    fn input(&mut self, rel: Rel, side: usize, nulls: NullsPass) -> Step<Flat> {
        self.above.push((rel, side));
        let result = deep(|| self.flatten(self.graph.inputs(rel)[side], nulls));
        self.above.pop();
        result
    }

    fn flatten(&mut self, rel: Rel, nulls: NullsPass) -> Step<Flat> {
        if let Some(flat) = self.plain.get(&rel).filter(|_| self.lefts.is_empty()) {
            return Ok(flat.clone());
        }
        count_step(&mut self.steps)?;
        let flat = match self.graph.op(rel) {
            Op::Correlate(op) if self.lefts.is_empty() => return self.outermost(rel, &op, nulls),
            Op::Correlate(op) => {
                let left = self.input(rel, 0, nulls)?;
                self.correlate(rel, &op, left, nulls)
            }
            _ if lends_row(self.graph, rel) => {
                self.graph.corrects(fault::UNBINDS);
                self.other(rel, nulls)
            }
            Op::Filter(filter) => self.filter(rel, &filter, nulls),
            Op::Project(project) => self.project(rel, &project, nulls),
            Op::Aggregate(aggregate) => self.aggregate(rel, &aggregate, nulls),
            Op::Sort(sort) => self.sort(rel, &sort),
            Op::Join(join) if join.join_type.projects_right() && join.match_condition.is_none() => {
                self.join(rel, &join, nulls)
            }
            Op::SetOp(_) if !self.lefts.is_empty() && !outer_keys(self.graph, rel).is_empty() => {
                self.set_op(rel, nulls)
            }
            _ => self.other(rel, nulls),
        }?;
        let is_plain = |input| self.plain.contains_key(input);
        if self.lefts.is_empty() && self.graph.inputs(rel).iter().all(is_plain) {
            self.plain.insert(rel, flat.clone());
        }
        Ok(flat)
    }

    /// An operator that cannot pass keys on.
    fn other(&mut self, rel: Rel, nulls: NullsPass) -> Step<Flat> {
        let (op, mut inputs) = (self.graph.op(rel), Vec::new());
        if matches!(op, Op::TableFunction(_)) && !keys_in(self.graph, &op.scalars()).is_empty() {
            return Err(Stuck::Unsupported);
        }
        for side in 0..self.graph.inputs(rel).len() {
            let input = self.input(rel, side, nulls)?;
            if !input.keys.is_empty() {
                return Err(Stuck::Unsupported);
            }
            let is_hidden =
                side == 1 && matches!(&op, Op::Join(join) if !join.join_type.projects_right());
            let fits = is_hidden || self.graph.width(input.rel) == input.columns.len();
            inputs.push(if fits && input.keeps_places() {
                input.rel
            } else {
                self.graph.corrects("leaves the columns that it added in the input of an operator that reads them by position");
                input.restored(self.graph)
            });
        }
        let rel = if inputs.is_empty() { rel } else { self.graph.with_inputs(rel, &inputs) };
        Ok(Flat::plain(self.graph, rel))
    }

    /// The distinct values that left rows have for `keys`, which ascend. It has no old columns.
    fn values(&mut self, keys: &[Key]) -> Step<Flat> {
        let (mut all, mut places, mut has_extra_rows) = (None, Keys::new(), false);
        for keys in keys.chunk_by(|a, b| a.0 == b.0) {
            let left = self.lefts.iter().rfind(|left| left.variable == keys[0].0);
            let left = left.ok_or(Stuck::Unsupported)?;
            if values_may_vary(self.graph, left.old, keys.iter().map(|key| key.1).collect()) {
                return Err(Stuck::MustStay(fault::READS_TWICE));
            }
            let offset = all.map_or(0, |all| self.graph.width(all));
            places.extend(keys.iter().copied().zip(offset..));
            has_extra_rows |= left.flat.has_extra_rows || all.is_some();
            let columns = keys.iter().map(|key| left.flat.columns[key.1]);
            let values = Builder::on(self.graph, left.flat.rel).select(columns).distinct().build();
            all = Some(all.map_or(values, |all| self.cross(all, values)));
        }
        // Values from an inner left input are of rows that no outer row may ever reach.
        has_extra_rows |= self.lefts.len() > 1;
        Ok(Flat {
            rel: all.ok_or(Stuck::Unsupported)?,
            columns: Vec::new(),
            keys: places,
            has_extra_rows,
        })
    }

    fn cross(&mut self, left: Rel, right: Rel) -> Rel {
        let all = self.graph.boolean(true);
        Builder::on(self.graph, left).join(right, JoinType::Inner, all).build()
    }

    /// `input`, with a row for each value of those `keys` that it lacks.
    fn supply(&mut self, mut input: Flat, keys: &[Key]) -> Step<Flat> {
        let missing =
            keys.iter().copied().filter(|key| !input.keys.contains_key(key)).collect_vec();
        if missing.is_empty() {
            return Ok(input);
        } else if missing.len() < keys.len() {
            self.graph.corrects(PAIRS_OTHER_ROWS);
        }
        let (values, offset) = (self.values(&missing)?, self.graph.width(input.rel));
        input.has_extra_rows |= values.has_extra_rows || !input.keys.is_empty();
        input.keys.extend(values.keys.iter().map(|(&key, column)| (key, column + offset)));
        let rel = self.cross(input.rel, values.rel);
        Ok(input.under(rel))
    }

    fn filter(&mut self, rel: Rel, filter: &Filter, nulls: NullsPass) -> Step<Flat> {
        let mut input = self.input(rel, 0, nulls)?;
        let read = keys_in(self.graph, &[filter.condition]);
        let missing =
            read.iter().copied().filter(|key| !input.keys.contains_key(key)).collect_vec();
        let equal = missing.iter().map(|&key| equal_value(self.graph, filter.condition, key));
        match equal.collect::<Option<Vec<_>>>() {
            _ if missing.is_empty() => {}
            _ if missing.len() < read.len() && self.ties_keys(&input, filter.condition, &read) => {
                input.keys.retain(|key, _| !read.contains(key));
                input = self.supply(input, &read)?;
            }
            None => input = self.supply(input, &read)?,
            Some(values) => {
                if missing.len() < read.len() {
                    self.graph.corrects(PAIRS_OTHER_ROWS);
                }
                let (width, mut computed) = (self.graph.width(input.rel), Vec::new());
                for (&key, value) in missing.iter().zip(values) {
                    let value = input.rewrite(self.graph, value, false);
                    let column = self.graph.as_column(value).unwrap_or_else(|| {
                        computed.push(value);
                        width + computed.len() - 1
                    });
                    input.keys.insert(key, column);
                }
                input.rel = Builder::on(self.graph, input.rel).project_plus(computed).build();
                input.has_extra_rows = true;
            }
        }
        input.may_evaluate(self.graph, &[filter.condition])?;
        let condition = input.rewrite(self.graph, filter.condition, false);
        let rel = Builder::on(self.graph, input.rel).filter([condition]).build();
        Ok(input.under(rel))
    }

    /// Whether `condition` holds only where those of `keys` that `input` has are the left row's.
    /// Calcite joins them anew, and relies on that.
    fn ties_keys(&mut self, input: &Flat, condition: Expr, keys: &[Key]) -> bool {
        let constant = |graph: &mut Graph, part| {
            let (variable, field) = as_key(graph, part)?;
            let left = &self.lefts.iter().rfind(|left| left.variable == variable)?.flat;
            let value = graph.get::<Project>(left.rel)?.exprs[left.columns[field]];
            graph.as_literal(value).map(|_| value)
        };
        let condition = self.graph.rewrite(condition, constant);
        let condition =
            Simplifier::new().unknown_as(UnknownAs::False).simplify(self.graph, condition);
        keys.iter().filter_map(|key| input.keys.get_key_value(key)).all(|(&key, &column)| {
            let equal =
                equal_value(self.graph, condition, key).and_then(|it| self.graph.as_column(it));
            equal
                .is_some_and(|old| implies_equal(self.graph, input.rel, input.columns[old], column))
        })
    }

    /// Makes a Project even if it only passes its input on.
    fn project_named(&mut self, input: Rel, columns: Vec<(Expr, Name)>) -> Rel {
        let (exprs, names): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let projection = Projection::new(exprs).names(names).force(true);
        Builder::on(self.graph, input).project_named(projection).build()
    }

    fn named(&mut self, rel: Rel, columns: impl IntoIterator<Item = usize>) -> Vec<(Expr, Name)> {
        let named = |column| (self.graph.column_of(rel, column), self.graph.names(rel)[column]);
        columns.into_iter().map(named).collect()
    }

    fn project(&mut self, rel: Rel, project: &Project, nulls: NullsPass) -> Step<Flat> {
        let nulls = nulls && project.exprs.iter().all(|&expr| strong::is_strong(self.graph, expr));
        let input = self.input(rel, 0, nulls)?;
        let input = self.supply(input, &keys_in(self.graph, &project.exprs))?;
        input.may_evaluate(self.graph, &project.exprs)?;
        let exprs = project.exprs.iter().map(|&expr| input.rewrite(self.graph, expr, false));
        let mut columns = exprs.zip(project.names.iter().copied()).collect_vec();
        columns.extend(self.named(input.rel, input.keys.values().copied()));
        let rel = self.project_named(input.rel, columns);
        Ok(Flat::leading(rel, project.exprs.len(), input.keys.into_keys(), input.has_extra_rows))
    }

    fn sort(&mut self, rel: Rel, sort: &Sort) -> Step<Flat> {
        let input = self.input(rel, 0, true)?;
        if self.lefts.is_empty() || sort.offset.or(sort.fetch).is_none() {
            let keys =
                sort.collation.iter().map(|key| key.with_key(input.column(self.graph, key.key)));
            let keys = keys.collect_vec();
            let rel = Builder::on(self.graph, input.rel)
                .sort_limit(keys, sort.offset, sort.fetch)
                .build();
            return Ok(input.under(rel));
        }
        let first = sort.fetch.filter(|_| sort.offset.is_none());
        match (first.and_then(|fetch| self.graph.as_literal(fetch)?.as_i64()), &*sort.collation) {
            (Some(0), _) => Err(Stuck::Unsupported),
            (Some(1), [key])
                if key.nulls == Nulls::Last
                    && input.columns.len() == 1
                    && !input.keys.is_empty() =>
            {
                let least = key.direction == Direction::Ascending;
                Ok(self.extreme(&input, if least { AggFunc::Min } else { AggFunc::Max }))
            }
            _ => {
                let names = self.graph.names(rel).clone();
                let old = (0..names.len()).map(|old| (input.column(self.graph, old), names[old]));
                let mut columns = old.collect_vec();
                columns.extend(self.named(input.rel, input.keys.values().copied()));
                columns.push((input.row_number(self.graph, sort), self.graph.name("rn")));
                let (exprs, all_names): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
                let rel = keep_numbered(
                    Builder::on(self.graph, input.rel).project(exprs, &all_names),
                    sort,
                );
                Ok(Flat::leading(rel, names.len(), input.keys.into_keys(), input.has_extra_rows))
            }
        }
    }

    /// The first row in the order of the only column.
    fn extreme(&mut self, input: &Flat, func: AggFunc) -> Flat {
        let group: Columns = input.keys.values().copied().collect();
        if !input.keys.values().copied().eq(group.iter()) {
            self.graph.corrects("mixes up the outer values when LIMIT 1 becomes MIN or MAX");
        }
        let call = Aggregation::new(func, [input.column(self.graph, 0)]);
        let key = GroupKey::exprs(input.key_columns(self.graph).into_iter().map(|it| (it, None)));
        let keys = input.keys.iter().filter_map(|(&key, &at)| Some((key, group.position(at)?)));
        Flat {
            rel: Builder::on(self.graph, input.rel).aggregate(key, [call]).build(),
            columns: vec![group.len()],
            keys: keys.collect(),
            has_extra_rows: input.has_extra_rows,
        }
    }

    /// The group columns that are literals, by their old position, which need no grouping.
    fn constant_keys(&mut self, input: &Flat, old: &Aggregate) -> Vec<(usize, Expr)> {
        let Some(project) = self.graph.get::<Project>(input.rel) else { return Vec::new() };
        let values = old.group.iter().map(|column| (column, project.exprs[input.columns[column]]));
        let constants = values.filter(|it| self.graph.as_literal(it.1).is_some()).collect_vec();
        let leaves_none = constants.len() == old.group.len() && input.keys.is_empty();
        if constants.is_empty() || old.is_simple() && !leaves_none {
            return constants;
        }
        self.graph.corrects("drops a constant from GROUP BY where that changes the groups");
        Vec::new()
    }

    fn aggregate(&mut self, rel: Rel, old: &Aggregate, nulls: NullsPass) -> Step<Flat> {
        let input = self.input(rel, 0, nulls)?;
        input.may_aggregate(self.graph, rel)?;
        let constants = self.constant_keys(&input, old);
        let is_constant = |column| constants.iter().any(|it| it.0 == column);
        let own: Columns = old.group.iter().filter(|&column| !is_constant(column)).collect();

        // The aggregate's input has the group columns first, then the keys, then the rest.
        let mut order = own.iter().map(|old| input.columns[old]).collect_vec();
        let is_in_all = |old_key| old.grouping_sets().iter().all(|set| set.contains(old_key));
        let mut keys = Keys::new();
        for (&key, &column) in &input.keys {
            let is_usable = |&at: &usize| own.iter().nth(at).is_none_or(is_in_all);
            let found = order.iter().positions(|&other| other == column).find(is_usable);
            if found.is_none() && order.contains(&column) {
                self.graph
                    .corrects("loses an outer value in the grouping sets that lack its column");
            }
            keys.insert(key, found.unwrap_or(order.len()));
            order.extend(found.is_none().then_some(column));
        }
        let (group, grouped) =
            (Columns::range(0..order.len()), Columns::from_iter(order.iter().copied()));
        order.extend((0..self.graph.width(input.rel)).filter(|&column| !grouped.contains(column)));
        let places: HashMap<_, _> =
            order.iter().enumerate().rev().map(|(at, &column)| (column, at)).collect();
        let columns = self.named(input.rel, order);
        let arranged = self.project_named(input.rel, columns);

        let keyed = |set: &Columns| -> Columns {
            set.iter().filter_map(|old| own.position(old)).chain(own.len()..group.len()).collect()
        };
        let key = GroupKey::from(group.clone())
            .with_sets(old.grouping_sets().iter().map(keyed).collect());
        let calls =
            old.calls.iter().map(|call| call.map_columns(|old| places[&input.columns[old]]));
        let rel_grouped =
            Builder::on(self.graph, arranged).aggregate_calls(key, &calls.collect_vec()).draft();
        let mut builder = Builder::on(self.graph, rel_grouped);

        // Each output is a column of the new aggregate, or else the constant of an old group column.
        let mut outputs = (0..builder.width()).map(Ok).collect_vec();
        for &(column, literal) in constants.iter().rev() {
            outputs.insert((column + input.keys.len()).min(outputs.len()), Err((column, literal)));
        }
        let exprs = outputs
            .iter()
            .map(|it| it.map_or_else(|(_, literal)| literal, |at| builder.column(at)));
        let exprs = exprs.collect_vec();
        let new = builder.project(exprs, &[]).build();
        let place = |at| outputs.iter().position(|it| *it == Ok(at)).expect("every column is kept");
        let group_place = |column| match own.position(column) {
            Some(at) => place(at),
            None => outputs
                .iter()
                .position(|it| it.is_err_and(|it| it.0 == column))
                .expect("it was inserted"),
        };
        let results = (group.len()..group.len() + old.calls.len()).map(place);
        let flat = Flat {
            rel: new,
            columns: old.group.iter().map(group_place).chain(results).collect(),
            keys: keys.iter().map(|(&key, &at)| (key, place(at))).collect(),
            has_extra_rows: input.has_extra_rows,
        };
        if flat.keys != keys || constants.iter().any(|it| old.group.position(it.0) != Some(it.0)) {
            self.graph
                .corrects("mixes up an aggregate's columns when one of its keys is a constant");
        }
        if !no_rows::has_empty_set(old) || flat.keys.is_empty() {
            return Ok(flat);
        } else if nulls && !old.calls.iter().any(no_rows::is_count) {
            if no_rows::may_lose_row(self.graph, &self.above, old) {
                return Ok(flat);
            }
            self.graph.corrects(no_rows::LOSES_ROW);
        }
        self.with_row_for_no_rows(old, flat)
    }

    fn with_row_for_no_rows(&mut self, old: &Aggregate, grouped: Flat) -> Step<Flat> {
        if !grouped.keys.values().all_unique() {
            return Err(Stuck::Wrong(no_rows::LOSES_ROW));
        }
        let values = self.values(&grouped.keys.keys().copied().collect_vec())?;
        let pair = Pair::new(self.graph, &values, &grouped);
        let terms = pair.same_keys(self.graph);
        let padded = pair.join(self.graph, JoinType::Left, terms, Keys::new()).rel;
        let mut exprs = self.graph.columns_of(padded).split_off(pair.offset);
        for (_, [value, key]) in pair.shared_keys() {
            exprs[key] = self.graph.column_of(values.rel, value);
        }
        no_rows::put_back(self.graph, &self.above, old, &grouped.columns, &mut exprs)?;
        let names = self.graph.names(grouped.rel).clone();
        let rel = Builder::on(self.graph, padded).project(exprs, &names).build();
        Ok(Flat { rel, has_extra_rows: values.has_extra_rows, ..grouped })
    }

    /// Each input is joined with the values, so that all have the same keys.
    fn set_op(&mut self, rel: Rel, nulls: NullsPass) -> Step<Flat> {
        let keys = outer_keys(self.graph, rel);
        let (values, mut inputs) = (self.values(&keys)?, Vec::new());
        for side in 0..self.graph.inputs(rel).len() {
            let input = self.input(rel, side, nulls)?;
            let pair = Pair::new(self.graph, &values, &input);
            let terms = pair.same_keys(self.graph);
            let joined = pair.join(self.graph, JoinType::Inner, terms, Keys::new());
            let columns = self.named(joined.rel, (0..keys.len()).chain(joined.columns));
            inputs.push(self.project_named(joined.rel, columns));
        }
        let columns = (keys.len()..keys.len() + self.graph.width(rel)).collect();
        Ok(Flat { rel: self.graph.with_inputs(rel, &inputs), columns, ..values })
    }

    fn join(&mut self, rel: Rel, join: &Join, nulls: NullsPass) -> Step<Flat> {
        let (mut left, mut right) = (self.input(rel, 0, nulls)?, self.input(rel, 1, nulls)?);
        let ty = join.join_type;
        let keys = if self.lefts.is_empty() { Vec::new() } else { outer_keys(self.graph, rel) };
        // A side whose rows can come without a partner must have them for every value.
        if ty.pads_right() || self.graph.has_variable(join.condition) {
            left = self.supply(left, &keys)?;
        }
        if ty.pads_left() {
            right = self.supply(right, &keys)?;
        }
        [&left, &right]
            .into_iter()
            .try_for_each(|it| it.may_evaluate(self.graph, &[join.condition]))?;
        let pair = Pair::new(self.graph, &left, &right);
        let mut terms = vec![pair.rewrite(self.graph, join.condition)];
        if ty.is_outer() {
            terms.extend(pair.same_keys(self.graph));
        } else {
            self.pair_by_keys(&pair, &mut terms);
        }
        let mut joined = pair.join(self.graph, ty, terms, pair.keys(!ty.pads_right()));
        if ty == JoinType::Full && !keys.is_empty() {
            let mut columns = self.named(joined.rel, 0..self.graph.width(joined.rel));
            // Calcite adds a key once for each operator that reads it.
            let operators = self.graph.operators([rel]);
            let reads =
                operators.iter().flat_map(|&it| keys_in(self.graph, &self.graph.op(it).scalars()));
            let shared: HashMap<_, _> = pair.shared_keys().collect();
            for key in reads.filter(|key| shared.contains_key(key)).sorted() {
                joined.keys.insert(key, columns.len());
                let name = self.graph.name(&format!("_cor_{}_{}", key.0, key.1));
                columns.push((pair.either(self.graph, joined.rel, shared[&key]), name));
            }
            joined.rel = self.project_named(joined.rel, columns);
        }
        Ok(joined)
    }

    /// Adds the terms that equate the keys of both sides, unless `terms` do already.
    fn pair_by_keys(&mut self, pair: &Pair, terms: &mut Vec<Expr>) {
        let known =
            terms.iter().flat_map(|&it| simplify::conjunctions(self.graph, it)).collect_vec();
        for (_, columns) in pair.shared_keys() {
            let tests =
                [Func::Eq, Func::IsNotDistinctFrom].map(|it| pair.compare(self.graph, it, columns));
            if !known.iter().any(|&term| tests.iter().any(|&test| self.graph.same(term, test))) {
                self.graph.corrects(PAIRS_OTHER_ROWS);
                terms.push(tests[1]);
            }
        }
    }

    /// A correlate that is in no right input, and so can be left to the other decorrelator, or stay.
    fn outermost(&mut self, rel: Rel, op: &Correlate, nulls: NullsPass) -> Step<Flat> {
        let (left, right) = (self.input(rel, 0, nulls)?, self.graph.inputs(rel)[1]);
        let joined = match has_random_call(self.graph, right) {
            true => Err(Stuck::MustStay(SHARES_RANDOM_CALL)),
            false if may_fail_without_left_row(self.graph, right, op.variable) => {
                Err(Stuck::Wrong(FAILS_ON_OTHER_ROWS))
            }
            false => self.correlate(rel, op, left.clone(), nulls),
        };
        let (fault, may_go) = match joined {
            Ok(flat) if leaves_unbound(self.graph, rel, flat.rel) => (fault::UNBINDS, true),
            Err(Stuck::Wrong(fault)) => (fault, true),
            Err(Stuck::MustStay(fault)) => (fault, false),
            other => return other,
        };
        self.graph.corrects(fault);
        let noted = self.graph.take_corrections();
        let general =
            may_go.then(|| top_down::exactly(self.graph, rel, self.hep, self.above.clone()));
        // The faults of Calcite's other decorrelator are beside the point.
        self.graph.take_corrections();
        noted.iter().for_each(|correction| self.graph.corrects(correction.fault));
        let new = match general {
            Some(Ok(new)) => new,
            Some(Err(failed @ Stuck::Failed(_))) => return Err(failed),
            _ => {
                let left = left.restored(self.graph);
                self.graph.with_inputs(rel, &[left, right])
            }
        };
        Ok(Flat::plain(self.graph, new))
    }

    fn correlate(&mut self, rel: Rel, op: &Correlate, left: Flat, nulls: NullsPass) -> Step<Flat> {
        let ty = op.join_type;
        if op.condition.is_some() || ty == JoinType::LeftMark {
            return Err(Stuck::Wrong("drops the condition of a mark correlate"));
        }
        self.lefts.push(Left { variable: op.variable, old: self.graph.input(rel), flat: left });
        let right = self.input(rel, 1, nulls || ty == JoinType::Left);
        let left = self.lefts.pop().expect("it was pushed").flat;
        let right = right?;
        if right.keys.is_empty() {
            return Err(Stuck::Unsupported);
        }
        let pair = Pair::new(self.graph, &left, &right);
        let mut terms = Vec::new();
        for (key, &column) in right.keys.iter().filter(|(key, _)| key.0 == op.variable) {
            let is_plain = is_never_null(self.graph, right.rel, column);
            let func = if is_plain { Func::Eq } else { Func::IsNotDistinctFrom };
            terms.push(pair.compare(self.graph, func, [left.columns[key.1], column]));
        }
        self.pair_by_keys(&pair, &mut terms);
        let mut keys = pair.keys(false);
        keys.retain(|key, _| key.0 != op.variable);
        // A left row without a partner would have no value for a key that only the right side has.
        if ty != JoinType::Inner && keys.len() > left.keys.len() {
            let padded = Columns::range(left.columns.len()..self.graph.width(rel));
            if ty != JoinType::Left || !no_rows::rejects(self.graph, &self.above, padded) {
                return Err(Stuck::Wrong("loses the rows without a partner in a nested sub-query"));
            }
        }
        let has_extra_rows = left.has_extra_rows || keys.len() > left.keys.len();
        Ok(Flat { has_extra_rows, ..pair.join(self.graph, ty, terms, keys) })
    }
}

/// What the first of the terms of `condition` that says so equates `key` with.
fn equal_value(graph: &Graph, condition: Expr, key: Key) -> Option<Expr> {
    let is_key = |mut expr| {
        while let (Some(Func::Cast), &[arg]) = (graph.func(expr), graph.args(expr)) {
            let (from, to) = (graph.ty(arg), graph.ty(expr));
            let widens = from.kind == to.kind && from.precision() <= to.precision();
            if !widens || from.scale() > to.scale() {
                return false;
            }
            expr = arg;
        }
        as_key(graph, expr) == Some(key)
    };
    let is_value = |expr| {
        let mut has_field = false;
        graph.visit(expr, |part| {
            has_field |= matches!(graph.scalar(part), Scalar::Field(..));
            !has_field
        });
        !has_field && graph.free_fields(expr).is_empty()
    };
    graph.conjuncts(condition).into_iter().find_map(|term| {
        match (graph.func(term)?, graph.args(term)) {
            (Func::Eq, &[a, b]) if is_key(a) && is_value(b) => Some(b),
            (Func::Eq, &[a, b]) if is_key(b) && is_value(a) => Some(a),
            _ => None,
        }
    })
}
