//! The general decorrelator, after Neumann and Kemper: the distinct values of the left rows, the
//! *domain*, are pushed down the right input and joined where it no longer reads them.

use itertools::Itertools;

use super::facts::{
    failing_aggregates, has_random_call, may_fail_without_left_row, values_may_vary,
};
use super::flat::{
    FAILS_ON_OTHER_ROWS, Flat, Key, Keys, Pair, SHARES_RANDOM_CALL, Step, Stuck, as_key,
    count_step, keep_numbered, leaves_unbound, outer_keys,
};
use super::no_rows::{self, Ancestors};
use crate::builder::{Builder, GroupKey, Projection};
use crate::passes::{Interlude, RunInterlude};
use crate::plan::{
    Aggregate, Columns, Correlate, Expr, Filter, Footprint, Func, Graph, Join, JoinType, Op,
    Project, Rel, SetOp, Sort,
};
use crate::rule::fault;
use crate::rule::toolkit::scope::lends_row;
use crate::simplify::{self, strong};
use crate::util::{HashMap, deep};
use crate::{Error, Result};

pub(crate) fn decorrelate(graph: &mut Graph, root: Rel, hep: RunInterlude) -> Result<Rel> {
    TopDown::new(graph, hep, Ancestors::new()).query(root)
}

/// The join that stands for the correlate `rel`, whose right input then sees only the values that
/// left rows have. `above` is what lies above it.
pub(super) fn exactly(
    graph: &mut Graph,
    rel: Rel,
    hep: RunInterlude,
    above: Ancestors,
) -> Step<Rel> {
    let mut pass = TopDown::new(graph, hep, above);
    let left = pass.query(pass.graph.input(rel))?;
    pass.outermost(rel, left, true)
}

struct TopDown<'g> {
    graph: &'g mut Graph,
    hep: RunInterlude,
    above: Ancestors,
    steps: usize,
    queries: HashMap<Rel, Rel>,
    footprint: Footprint,
}

/// The values that the enclosing left rows have.
struct Domain {
    /// Ascending, as its columns are.
    keys: Vec<Key>,
    rel: Rel,
    has_extra_rows: bool,
    /// Whether a second evaluation may give other values.
    varies: bool,
    /// Whether it must be joined even where an equality could stand in for it.
    is_required: bool,
}

/// Whether Calcite takes a missing row to be as good as a row of NULLs.
type NullsPass = bool;

impl<'g> TopDown<'g> {
    fn new(graph: &'g mut Graph, hep: RunInterlude, above: Ancestors) -> Self {
        let footprint = Footprint::since(graph);
        Self { graph, hep, above, steps: 0, queries: HashMap::default(), footprint }
    }

    /// Decorrelates a plan that reads no enclosing left row.
    fn query(&mut self, rel: Rel) -> Result<Rel> {
        if let Some(&done) = self.queries.get(&rel) {
            return Ok(done);
        }
        let prepared = self.interlude(Interlude::BeforeTopDown, rel)?;
        let above = std::mem::take(&mut self.above);
        let flat = deep(|| self.find_correlates(prepared));
        self.above = above;
        let flat = match flat {
            Ok(flat) => flat,
            Err(Stuck::Failed(error)) => return Err(error),
            Err(_) => rel,
        };
        let done = self.interlude(Interlude::AfterTopDown, flat)?;
        self.queries.insert(rel, done);
        Ok(done)
    }

    /// The left input of each correlate goes through two Hep programs of its own, so a chain of
    /// correlates takes quadratic space. A planner only sees what it adds itself.
    fn interlude(&mut self, interlude: Interlude, rel: Rel) -> Result<Rel> {
        self.footprint.catch_up(self.graph);
        if self.footprint.bytes > Footprint::ROOM {
            let most = Footprint::ROOM >> 20;
            let message =
                format!("the run is too large: decorrelating has made over {most} MiB of plans");
            return Err(
                Error::input(message).with_help("`decorrelate` without `top_down` takes less")
            );
        }
        (self.hep)(self.graph, interlude, rel)
    }

    fn beneath<T>(
        &mut self,
        rel: Rel,
        side: usize,
        work: impl FnOnce(&mut Self, Rel) -> Step<T>,
    ) -> Step<T> {
        count_step(&mut self.steps)?;
        self.above.push((rel, side));
        let input = self.graph.inputs(rel)[side];
        let result = deep(|| work(self, input));
        self.above.pop();
        result
    }

    fn find_correlates(&mut self, rel: Rel) -> Step<Rel> {
        let old = self.graph.inputs(rel).to_vec();
        if self.graph.get::<Correlate>(rel).is_none() {
            let new = (0..old.len()).map(|side| self.beneath(rel, side, Self::find_correlates));
            let new: Vec<_> = new.try_collect()?;
            return Ok(if new == old { rel } else { self.graph.with_inputs_and_names(rel, &new) });
        }
        let left = self.query(old[0])?;
        let mut result = self.outermost(rel, left, false);
        if let Err(Stuck::Wrong(fault)) = result {
            self.graph.corrects(fault);
            result = self.outermost(rel, left, true);
        }
        match result {
            Err(Stuck::Wrong(fault) | Stuck::MustStay(fault)) => {
                self.graph.corrects(fault);
                Ok(self.graph.with_inputs(rel, &[left, old[1]]))
            }
            result => result,
        }
    }

    /// Removes a correlate that is in no right input, given its `left` input without correlates.
    fn outermost(&mut self, rel: Rel, left: Rel, is_required: bool) -> Step<Rel> {
        let (right, variable) = (self.graph.inputs(rel)[1], self.graph.variables(rel)[0]);
        if has_random_call(self.graph, right) {
            return Err(Stuck::MustStay(SHARES_RANDOM_CALL));
        } else if !is_required && may_fail_without_left_row(self.graph, right, variable) {
            return Err(Stuck::Wrong(FAILS_ON_OTHER_ROWS));
        }
        let left = Flat::plain(self.graph, left);
        let flat = self.correlate(rel, &left, false, is_required, true)?.restored(self.graph);
        if leaves_unbound(self.graph, rel, flat) {
            return Err(Stuck::MustStay(fault::UNBINDS));
        }
        let types = self.graph.types(rel).clone();
        Ok(Builder::on(self.graph, flat).convert(&types, None).build())
    }

    fn correlate(
        &mut self,
        rel: Rel,
        left: &Flat,
        varies: bool,
        is_required: bool,
        nulls: NullsPass,
    ) -> Step<Flat> {
        let Op::Correlate(op) = self.graph.op(rel) else { return Err(Stuck::Unsupported) };
        let [old_left, old_right] = [0, 1].map(|side| self.graph.inputs(rel)[side]);
        let read = outer_keys(self.graph, old_right).into_iter().filter(|key| key.0 == op.variable);
        let own: Columns = op.required.iter().chain(read.map(|key| key.1)).collect();
        let mut keyed = left.clone();
        keyed.keys.extend(own.iter().map(|field| ((op.variable, field), left.columns[field])));
        let mut values = Builder::on(self.graph, left.rel);
        let domain = Domain {
            keys: keyed.keys.keys().copied().collect(),
            rel: values.select(keyed.keys.values().copied()).distinct().build(),
            has_extra_rows: left.has_extra_rows,
            varies: varies || values_may_vary(self.graph, old_left, own),
            is_required,
        };
        let right = self.input(rel, 1, &domain, nulls && op.join_type != JoinType::LeftMark)?;
        let pair = Pair::new(self.graph, &keyed, &right);
        let condition = op.condition.map(|condition| pair.rewrite(self.graph, condition));
        let terms = condition.into_iter().chain(pair.same_keys(self.graph)).collect();
        let joined = pair.join(self.graph, op.join_type, terms, left.keys.clone());
        Ok(Flat { has_extra_rows: left.has_extra_rows, ..joined })
    }

    /// Whether the domain must go beneath `rel`.
    fn reads(&mut self, rel: Rel, domain: &Domain) -> bool {
        let id = self.graph.id(rel);
        let is_key = |variable| domain.keys.iter().any(|key| key.0 == variable);
        self.graph.free_fields(id).iter().any(|read| is_key(read.0))
            || domain.is_required && !failing_aggregates(self.graph, rel).is_empty()
    }

    fn input(&mut self, rel: Rel, side: usize, domain: &Domain, nulls: NullsPass) -> Step<Flat> {
        self.beneath(rel, side, |this, input| this.unnest(input, domain, nulls))
    }

    /// The rows of `rel` for each value of the domain.
    fn unnest(&mut self, rel: Rel, domain: &Domain, nulls: NullsPass) -> Step<Flat> {
        if !self.reads(rel, domain) {
            let (plain, all) = (self.query(rel)?, self.graph.boolean(true));
            let values = domain.read()?;
            let crossed = match domain.keys.is_empty() {
                true => plain,
                false => Builder::on(self.graph, plain).join(values, JoinType::Inner, all).build(),
            };
            return Ok(domain.after(crossed, self.graph.width(rel), domain.has_extra_rows));
        }
        match self.graph.op(rel) {
            Op::Correlate(_) => {
                let left = self.input(rel, 0, domain, nulls)?;
                self.correlate(rel, &left, domain.varies, domain.is_required, nulls)
            }
            _ if lends_row(self.graph, rel) => Err(Stuck::MustStay(fault::UNBINDS)),
            Op::Filter(filter) => self.filter(rel, &filter, domain, nulls),
            Op::Project(project) => self.project(rel, &project, domain, nulls),
            Op::Aggregate(aggregate) => self.aggregate(rel, &aggregate, domain, nulls),
            Op::Sort(sort) => self.sort(rel, &sort, domain, nulls),
            Op::Join(join) if join.match_condition.is_none() => {
                self.join(rel, &join, domain, nulls)
            }
            Op::SetOp(set) => self.set_op(rel, &set, domain, nulls),
            _ => Err(Stuck::Unsupported),
        }
    }

    fn filter(
        &mut self,
        rel: Rel,
        filter: &Filter,
        domain: &Domain,
        nulls: NullsPass,
    ) -> Step<Flat> {
        let old = self.graph.input(rel);
        if !domain.is_required
            && !self.reads(old, domain)
            && let Some((keys, terms)) = equated_keys(self.graph, filter.condition, &domain.keys)
        {
            let input = Flat { keys, has_extra_rows: true, ..Flat::plain(self.graph, old) };
            input.may_evaluate(self.graph, &terms)?;
            return Ok(input.under(Builder::on(self.graph, old).filter(terms).build()));
        }
        let input = self.input(rel, 0, domain, nulls)?;
        input.may_evaluate(self.graph, &[filter.condition])?;
        let condition = input.rewrite(self.graph, filter.condition, true);
        let rel = Builder::on(self.graph, input.rel).filter([condition]).build();
        Ok(input.under(rel))
    }

    fn project(
        &mut self,
        rel: Rel,
        project: &Project,
        domain: &Domain,
        nulls: NullsPass,
    ) -> Step<Flat> {
        let nulls = nulls && project.exprs.iter().all(|&expr| strong::is_strong(self.graph, expr));
        let input = self.input(rel, 0, domain, nulls)?;
        input.may_evaluate(self.graph, &project.exprs)?;
        let mut exprs =
            project.exprs.iter().map(|&it| input.rewrite(self.graph, it, true)).collect_vec();
        exprs.extend(input.key_columns(self.graph));
        let projection = Projection::new(exprs).force(true);
        let rel = Builder::on(self.graph, input.rel).project_with(projection).build();
        Ok(domain.after(rel, project.exprs.len(), input.has_extra_rows))
    }

    fn aggregate(
        &mut self,
        rel: Rel,
        old: &Aggregate,
        domain: &Domain,
        nulls: NullsPass,
    ) -> Step<Flat> {
        let mut input = self.input(rel, 0, domain, nulls)?;
        input.may_aggregate(self.graph, rel)?;
        let is_optional =
            |column: usize| old.grouping_sets().iter().any(|set| !set.contains(column));
        let optional: Columns =
            old.group.iter().filter(|&it| is_optional(it)).map(|it| input.columns[it]).collect();
        if input.keys.values().any(|&column| optional.contains(column)) {
            self.graph.corrects("groups by a column in every set because it equals an outer value");
            let (width, copies) = (self.graph.width(input.rel), input.key_columns(self.graph));
            input.rel = Builder::on(self.graph, input.rel).project_plus(copies).build();
            input.keys = domain.keys.iter().copied().zip(width..).collect();
        }
        let keyed = |set: &Columns| -> Columns {
            set.iter().map(|old| input.columns[old]).chain(input.keys.values().copied()).collect()
        };
        let group = keyed(&old.group);
        let key = GroupKey::from(group.clone())
            .with_sets(old.grouping_sets().iter().map(keyed).collect());
        let calls =
            old.calls.iter().map(|call| call.map_columns(|old| input.columns[old])).collect_vec();
        let place = |column| group.position(column).expect("it is grouped by");
        if old.group.iter().any(|old| group.position(old) != Some(place(input.columns[old]))) {
            self.graph
                .corrects("looks for an aggregate's keys where they were before its input changed");
        }
        let grouped = Flat {
            rel: Builder::on(self.graph, input.rel).aggregate_calls(key, &calls).build(),
            columns: (old.group.iter().map(|old| place(input.columns[old])))
                .chain(group.len()..group.len() + calls.len())
                .collect(),
            keys: input.keys.iter().map(|(&key, &column)| (key, place(column))).collect(),
            has_extra_rows: input.has_extra_rows,
        };
        if !no_rows::has_empty_set(old) {
            return Ok(grouped);
        } else if nulls && !old.calls.iter().any(no_rows::is_count) {
            if no_rows::may_lose_row(self.graph, &self.above, old) {
                return Ok(grouped);
            }
            self.graph.corrects(no_rows::LOSES_ROW);
        }
        let values = domain.after(domain.read()?, 0, domain.has_extra_rows);
        let pair = Pair::new(self.graph, &values, &grouped);
        let terms = pair.same_keys(self.graph);
        let padded = pair.join(self.graph, JoinType::Left, terms, values.keys.clone());
        let mut exprs = self.graph.columns_of(padded.rel);
        no_rows::put_back(self.graph, &self.above, old, &padded.columns, &mut exprs)?;
        let rel = Builder::on(self.graph, padded.rel).project(exprs, &[]).build();
        Ok(Flat { rel, has_extra_rows: domain.has_extra_rows, ..padded })
    }

    fn sort(&mut self, rel: Rel, sort: &Sort, domain: &Domain, nulls: NullsPass) -> Step<Flat> {
        let input = self.input(rel, 0, domain, nulls)?;
        let number = input.row_number(self.graph, sort);
        let rel = keep_numbered(Builder::on(self.graph, input.rel).project_plus([number]), sort);
        Ok(input.under(rel))
    }

    /// An input that reads no left row needs the domain only if its rows can come without a partner.
    fn join(&mut self, rel: Rel, join: &Join, domain: &Domain, nulls: NullsPass) -> Step<Flat> {
        let (ty, old) = (join.join_type, [0, 1].map(|side| self.graph.inputs(rel)[side]));
        let reads = old.map(|input| self.reads(input, domain));
        let needs_domain = [
            reads[0] || !reads[1] || ty.pads_right() || !ty.projects_right(),
            reads[1] || ty.pads_left(),
        ];
        let mut side = |side: usize, nulls| match needs_domain[side] {
            true => self.input(rel, side, domain, nulls),
            false => Ok(self.query(old[side]).map(|plain| Flat::plain(self.graph, plain))?),
        };
        let (left, right) = (side(0, nulls)?, side(1, nulls && ty != JoinType::LeftMark)?);
        [&left, &right]
            .into_iter()
            .try_for_each(|it| it.may_evaluate(self.graph, &[join.condition]))?;
        let pair = Pair::new(self.graph, &left, &right);
        let mut terms = vec![pair.rewrite(self.graph, join.condition)];
        terms.extend(pair.same_keys(self.graph));
        let mut joined = pair.join(self.graph, ty, terms, pair.keys(ty == JoinType::Right));
        if ty == JoinType::Full {
            let keys = pair
                .shared_keys()
                .map(|(_, at)| pair.either(self.graph, joined.rel, at))
                .collect_vec();
            joined.keys = domain.keys.iter().copied().zip(self.graph.width(joined.rel)..).collect();
            joined.rel = Builder::on(self.graph, joined.rel).project_plus(keys).build();
        }
        Ok(joined)
    }

    fn set_op(&mut self, rel: Rel, set: &SetOp, domain: &Domain, nulls: NullsPass) -> Step<Flat> {
        let (mut inputs, mut has_extra_rows) = (Vec::new(), false);
        for side in 0..self.graph.inputs(rel).len() {
            let input = self.input(rel, side, domain, nulls)?;
            let columns = input.columns.iter().chain(input.keys.values()).copied();
            inputs.push(Builder::on(self.graph, input.rel).select(columns).build());
            has_extra_rows |= input.has_extra_rows;
        }
        let new = Builder::set_op(self.graph, set.kind, set.all, &inputs).build();
        Ok(domain.after(new, self.graph.width(rel), has_extra_rows))
    }
}

impl Domain {
    fn read(&self) -> Step<Rel> {
        if self.varies { Err(Stuck::MustStay(fault::READS_TWICE)) } else { Ok(self.rel) }
    }

    /// A plan that has the keys after `width` columns.
    fn after(&self, rel: Rel, width: usize, has_extra_rows: bool) -> Flat {
        Flat::leading(rel, width, self.keys.iter().copied(), has_extra_rows)
    }
}

/// If `condition` reads left rows only to equate each of `wanted` with a column: those columns,
/// and the terms that are left.
fn equated_keys(graph: &mut Graph, condition: Expr, wanted: &[Key]) -> Option<(Keys, Vec<Expr>)> {
    let (mut keys, mut terms, mut is_doubled) = (Keys::new(), Vec::new(), false);
    let mut columns = HashMap::default();
    for term in simplify::conjunctions(graph, condition) {
        if graph.free_fields(term).is_empty() {
            terms.push(term);
            continue;
        }
        let (func @ (Func::Eq | Func::IsNotDistinctFrom), args) = graph.as_call(term)? else {
            return None;
        };
        let equated =
            |field, column| Some((as_key(graph, field)?, column, graph.as_column(column)?));
        let (key, column, at) = equated(args[1], args[0]).or_else(|| equated(args[0], args[1]))?;
        terms.extend((func == Func::Eq).then(|| graph.call(Func::IsNotNull, [column])));
        if let Some(other) = columns.insert(key, column).filter(|&other| other != column) {
            terms.push(graph.call(Func::IsNotDistinctFrom, [other, column]));
            is_doubled = true;
        }
        keys.insert(key, at);
    }
    let is_complete = keys.keys().eq(wanted);
    if is_complete && is_doubled {
        graph.corrects("forgets one of two columns that equal the same outer value");
    }
    is_complete.then_some((keys, terms))
}
