//! Aggregates: computing their arguments, pruning their input and sharing equal calls.

use itertools::Itertools;

use super::grouping::{compare_sets, needs_union};
use super::{Builder, Draft, Projection};
use crate::metadata::Metadata;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Exprs, Func, Graph, Name, Names, Project, Rel, Row,
    SortKey, Type, typing,
};
use crate::util::{IndexMap, IndexSet};

/// What [`Builder::aggregate`] groups by. Any [`Columns`] converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupKey {
    keys: Keys,
    sets: Option<Vec<Columns>>,
}

#[derive(Clone, Debug)]
enum Keys {
    Columns(Columns),
    Exprs(Vec<(Expr, Option<Name>)>),
}

impl GroupKey {
    /// Groups by expressions, each with a name or `None`.
    pub fn exprs(keys: impl IntoIterator<Item = (Expr, Option<Name>)>) -> Self {
        Self { keys: Keys::Exprs(keys.into_iter().collect()), sets: None }
    }

    /// Groups as `aggregate` does.
    pub fn of(aggregate: &Aggregate) -> Self {
        Self::from(aggregate.group.clone()).with_sets(aggregate.grouping_sets().to_vec())
    }

    /// Sets the grouping sets: input columns, or positions in the list given to [`Self::exprs`].
    pub fn with_sets(self, sets: Vec<Columns>) -> Self {
        Self { sets: Some(sets), ..self }
    }
}

impl From<Columns> for GroupKey {
    fn from(group: Columns) -> Self {
        Self { sets: Some(vec![group.clone()]), keys: Keys::Columns(group) }
    }
}

/// An aggregate call on expressions, which [`Builder::aggregate`] projects as columns.
#[derive(Clone, Debug)]
#[must_use]
pub struct Aggregation {
    /// Its columns are positions in `exprs`.
    call: AggCall,
    exprs: Vec<Expr>,
}

impl Aggregation {
    /// A plain call with no name.
    pub fn new(func: AggFunc, args: impl IntoIterator<Item = Expr>) -> Self {
        let exprs: Vec<_> = args.into_iter().collect();
        Self { call: AggCall::new(func, (0..exprs.len()).collect_vec(), Type::UNKNOWN), exprs }
    }

    /// `LITERAL_AGG(literal)`, which is `literal` for every group.
    pub fn literal(literal: Expr) -> Self {
        let mut aggregation = Self::new(AggFunc::LiteralAgg, []);
        aggregation.call.constants = [literal].into();
        aggregation
    }

    /// The same as `call`, on the columns of `input`.
    pub fn of(graph: &mut Graph, call: &AggCall, input: Rel) -> Self {
        let columns: IndexSet<usize> = call.columns().collect();
        Self {
            call: call.map_columns(|column| columns.get_index_of(&column).unwrap_or(column)),
            exprs: columns.iter().map(|&column| graph.column_of(input, column)).collect(),
        }
    }

    /// Sets the name of its result.
    pub fn named(mut self, name: impl Into<Option<Name>>) -> Self {
        self.call.name = name.into();
        self
    }

    /// Sets whether duplicates are dropped first.
    pub fn distinct(mut self, distinct: bool) -> Self {
        self.call.distinct = distinct;
        self
    }

    /// Sets whether an approximate answer will do.
    pub fn approximate(mut self, approximate: bool) -> Self {
        self.call.approximate = approximate;
        self
    }

    /// Sets IGNORE NULLS.
    pub fn ignore_nulls(mut self, ignore_nulls: bool) -> Self {
        self.call.ignore_nulls = ignore_nulls;
        self
    }

    /// Sets its FILTER clause.
    pub fn filter(mut self, condition: impl Into<Option<Expr>>) -> Self {
        self.call.filter = condition.into().map(|condition| self.hold(condition));
        self
    }

    /// Sets its WITHIN DISTINCT clause.
    pub fn within_distinct(mut self, keys: impl IntoIterator<Item = Expr>) -> Self {
        self.call.within_distinct = Some(keys.into_iter().map(|key| self.hold(key)).collect());
        self
    }

    /// Sets its WITHIN GROUP clause.
    pub fn within_group(mut self, keys: impl IntoIterator<Item = SortKey<Expr>>) -> Self {
        self.call.within_group = keys.into_iter().map(|k| k.with_key(self.hold(k.key))).collect();
        self
    }

    fn hold(&mut self, expr: Expr) -> usize {
        self.exprs.push(expr);
        self.exprs.len() - 1
    }
}

/// The input's columns, followed by the other expressions that an operator needs as columns.
pub(super) struct Arguments {
    input: Rel,
    /// By normal form.
    extras: IndexMap<Expr, Expr>,
    names: Vec<(usize, Name)>,
}

impl Arguments {
    pub fn new(input: Rel) -> Self {
        Self { input, extras: IndexMap::default(), names: Vec::new() }
    }

    /// The column that will hold `expr`.
    pub fn position(&mut self, graph: &Graph, expr: Expr) -> usize {
        let types = graph.types(self.input);
        graph.as_column(expr).filter(|&i| types.get(i) == Some(&graph.ty(expr))).unwrap_or_else(
            || {
                let entry = self.extras.entry(graph.normal(expr));
                let index = entry.index();
                entry.or_insert(expr);
                types.len() + index
            },
        )
    }

    fn exprs(&self, graph: &mut Graph) -> Vec<Expr> {
        graph.columns_of(self.input).into_iter().chain(self.extras.values().copied()).collect()
    }

    /// Makes them the columns of `builder`.
    pub fn project(self, builder: &mut Builder) {
        if self.extras.is_empty() && self.names.is_empty() {
            return;
        }
        let exprs = self.exprs(builder.graph);
        let mut names = builder.graph.names(self.input).iter().copied().map(Some).collect_vec();
        names.resize(exprs.len(), None);
        self.names.into_iter().for_each(|(column, name)| names[column] = Some(name));
        builder.project(exprs, &[]).rename(names);
    }
}

impl Builder<'_> {
    /// Drops duplicate rows, unless there can be none.
    pub fn distinct(&mut self) -> &mut Self {
        let keys = self.columns().into_iter().map(|column| (column, None));
        self.aggregate(GroupKey::exprs(keys), [])
    }

    /// Groups the rows. COUNT loses the arguments that cannot be NULL.
    pub fn aggregate(
        &mut self,
        key: impl Into<GroupKey>,
        calls: impl IntoIterator<Item = Aggregation>,
    ) -> &mut Self {
        let (mut arguments, grouping) = self.resolve_key(key.into());
        let calls = calls.into_iter().map(|call| self.resolve_call(call, &mut arguments)).collect();
        self.group(arguments, grouping, calls, true)
    }

    /// Groups the rows, with calls on the columns so far. Only their types are inferred anew.
    pub fn aggregate_calls(&mut self, key: impl Into<GroupKey>, calls: &[AggCall]) -> &mut Self {
        let (arguments, grouping) = self.resolve_key(key.into());
        self.group(arguments, grouping, calls.to_vec(), false)
    }

    fn resolve_key(&mut self, key: GroupKey) -> (Arguments, (Columns, Option<Vec<Columns>>)) {
        let mut arguments = Arguments::new(self.top.rel);
        let keys = match key.keys {
            Keys::Columns(group) => return (arguments, (group, key.sets)),
            Keys::Exprs(keys) => keys,
        };
        let mut columns = Vec::new();
        for (expr, name) in keys {
            let column = arguments.position(self.graph, expr);
            arguments.names.extend(name.map(|name| (column, name)));
            columns.push(column);
        }
        let resolve = |set: &Columns| set.iter().filter_map(|i| columns.get(i).copied()).collect();
        let sets = key.sets.map(|sets| sets.iter().map(resolve).collect());
        (arguments, (columns.into_iter().collect(), sets))
    }

    fn resolve_call(&mut self, aggregation: Aggregation, arguments: &mut Arguments) -> AggCall {
        let Aggregation { mut call, mut exprs } = aggregation;
        if let Some(filter) = call.filter.filter(|&i| self.graph.ty(exprs[i]).nullable) {
            call.filter = Some(exprs.len());
            exprs.push(self.graph.call(Func::IsTrue, [exprs[filter]]));
        }
        let mut columns = vec![0; exprs.len()];
        call.columns().for_each(|i| columns[i] = arguments.position(self.graph, exprs[i]));
        call.map_columns(|i| columns[i])
    }

    fn group(
        &mut self,
        arguments: Arguments,
        (group, sets): (Columns, Option<Vec<Columns>>),
        mut calls: Vec<AggCall>,
        trim_counts: bool,
    ) -> &mut Self {
        if group.is_empty() && calls.is_empty() && self.options.prune_aggregate_input {
            return self.one_row();
        }
        let is_simple = sets.as_ref().is_none_or(|sets| sets == std::slice::from_ref(&group));
        if is_simple && self.has_one_row_per_group(&group, &calls, &arguments) {
            return self.project_groups(&group, &calls, &arguments);
        }
        arguments.project(self);
        let types = self.graph.types(self.top.rel).clone();
        for call in &mut calls {
            call.distinct &= !call.func.ignores_duplicates();
            if trim_counts && call.func == AggFunc::Count && !call.distinct {
                let nullable = |&i: &usize| types.get(i).is_none_or(|ty| ty.nullable);
                call.args = call.args.iter().copied().filter(nullable).collect();
            }
        }
        match sets {
            Some(sets) if needs_union(&sets, &calls) => self.union_of_groupings(group, sets, calls),
            Some(sets) => self.typed_aggregate(group, sets, calls),
            None => self.typed_aggregate(group, Vec::new(), calls),
        }
    }

    /// What GROUP BY () with no calls gives.
    fn one_row(&mut self) -> &mut Self {
        let row = Row { types: [Type::BOOLEAN].into(), names: [self.graph.name("dummy")].into() };
        let cell = self.graph.boolean(true);
        let values = Builder::values(self.graph, row, &[[cell]]).build();
        self.restart(values)
    }

    /// Whether no two rows share a group, and no call depends on the rows.
    fn has_one_row_per_group(
        &mut self,
        group: &Columns,
        calls: &[AggCall],
        arguments: &Arguments,
    ) -> bool {
        let is_static = |call: &AggCall| {
            call.filter.is_none()
                && (call.func == AggFunc::Grouping
                    || call.func == AggFunc::LiteralAgg && call.constants.len() == 1)
        };
        let (graph, input) = (&mut *self.graph, self.top.rel);
        !self.options.aggregate_unique
            && calls.iter().all(is_static)
            // With no key there is a group even if there are no rows.
            && (!group.is_empty() || graph.is_non_empty(input))
            && (arguments.extras.is_empty() && graph.columns_unique(input, group)
                || graph.max_row_count(input).is_some_and(|most| most <= 1.0))
    }

    fn project_groups(&mut self, group: &Columns, calls: &[AggCall], all: &Arguments) -> &mut Self {
        let all = all.exprs(self.graph);
        let keys = group.iter().filter_map(|column| all.get(column).copied());
        let zero = self.graph.integer(0);
        let constants = calls.iter().map(|call| call.constants.first().copied().unwrap_or(zero));
        let exprs: Exprs = keys.chain(constants).collect();
        let names = group.iter().map(|_| None).chain(calls.iter().map(|call| call.name));
        self.project_with(Projection::new(exprs).names(names.filter(|_| !calls.is_empty())))
    }

    /// Aggregates by distinct `sets`, inferring the types of the calls.
    pub(super) fn typed_aggregate(
        &mut self,
        group: Columns,
        sets: Vec<Columns>,
        mut calls: Vec<AggCall>,
    ) -> &mut Self {
        let may_be_empty = group.is_empty() || sets.iter().any(Columns::is_empty);
        for call in &mut calls {
            call.ty = call_type(self.graph, call, self.top.rel, may_be_empty);
            if call.distinct && self.options.remove_redundant_distinct && sets.len() <= 1 {
                let columns = group.iter().chain(call.args.iter().copied()).collect();
                call.distinct = !self.graph.columns_unique(self.top.rel, &columns);
            }
        }
        let aggregate = Aggregate::new(group, calls).with_sets(sort_sets(sets));
        let aggregate = self.prune_input(aggregate);
        let identity = |call: &AggCall| AggCall { name: None, ty: Type::UNKNOWN, ..call.clone() };
        let distinct: IndexSet<_> = aggregate.calls.iter().map(identity).collect();
        if !self.options.share_aggregate_calls || distinct.len() == aggregate.calls.len() {
            return self.stack_aggregate(aggregate);
        }
        let keys = aggregate.group.len();
        let results = aggregate.calls.iter().map(|call| {
            (keys + distinct.get_index_of(&identity(call)).expect("it was inserted"), call.name)
        });
        let (columns, names): (Vec<_>, Vec<_>) =
            (0..keys).map(|i| (i, None)).chain(results).unzip();
        let calls = aggregate.calls.iter().unique_by(|call| identity(call)).cloned().collect();
        self.stack_aggregate(Aggregate { calls, ..aggregate });
        let exprs: Exprs = columns.into_iter().map(|column| self.column(column)).collect();
        self.project_with(Projection::new(exprs).names(names))
    }

    /// Narrows a Project on top to the columns that `aggregate` reads, and renumbers these.
    fn prune_input(&mut self, aggregate: Aggregate) -> Aggregate {
        let top = self.top.rel;
        let project = self.graph.get::<Project>(top);
        let Some(project) = project.filter(|_| self.options.prune_aggregate_input) else {
            return aggregate;
        };
        let mut used = aggregate.group.clone();
        used.extend(aggregate.calls.iter().flat_map(AggCall::columns));
        let input = self.graph.input(top);
        if used.is_empty() {
            self.top = input.into();
            return aggregate;
        }
        if used.len() == project.exprs.len() || used.end() > project.exprs.len() {
            return aggregate;
        }
        let aliases = used.iter().filter_map(|i| self.top.alias(self.graph, i)).collect();
        let narrow = Project {
            exprs: used.iter().map(|column| project.exprs[column]).collect(),
            names: used.iter().map(|column| project.names[column]).collect(),
            ..project
        };
        self.top = Draft::named(self.graph.copy(top, narrow, &[input]), aliases);
        let to = |column| used.position(column).unwrap_or(column);
        let renumber = |set: &Columns| set.iter().map(to).collect::<Columns>();
        let calls = aggregate.calls.iter().map(|call| call.map_columns(to)).collect_vec();
        Aggregate::new(renumber(&aggregate.group), calls)
            .with_sets(aggregate.grouping_sets().iter().map(renumber).collect())
    }

    fn stack_aggregate(&mut self, aggregate: Aggregate) -> &mut Self {
        let keys = aggregate.group.iter().filter_map(|key| self.top.alias(self.graph, key));
        let mut aliases = keys.collect_vec();
        let rel = self.graph.add(aggregate, &[self.top.rel]);
        aliases.extend(self.graph.names(rel).iter().skip(aliases.len()));
        self.top = Draft::named(rel, Names::from(aliases));
        self
    }
}

/// The type that Calcite infers for `call` over `input`. A function that it cannot be inferred
/// for keeps the type that it came with.
pub(crate) fn call_type(graph: &mut Graph, call: &AggCall, input: Rel, may_be_empty: bool) -> Type {
    let types = graph.types(input);
    let columns = call.args.iter().map(|&arg| types.get(arg).copied().unwrap_or(Type::UNKNOWN));
    let args = call.constants.iter().map(|&expr| graph.ty(expr)).chain(columns).collect_vec();
    let ty = typing::aggregate_type(graph, call.func, &args, may_be_empty || call.filter.is_some());
    // An engine's sum of sums or of counts is wider than they are, and is written with a cast.
    let is_sum = matches!(call.func, AggFunc::Sum | AggFunc::Sum0) && call.ty.kind.is_numeric();
    match ty.kind.is_unknown() {
        true => call.ty,
        false if is_sum && graph.dialect().is_engine() => call.ty.with_nullable(ty.nullable),
        false => ty,
    }
}

fn sort_sets(mut sets: Vec<Columns>) -> Vec<Columns> {
    sets.sort_by(compare_sets);
    sets
}
