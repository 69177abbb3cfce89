//! Dropping the columns that nothing reads.
//!
//! Each operator is told which of its columns are wanted, and answers with a plan that has at least
//! those. As in Calcite, an operator is rebuilt, and so simplified, only if an input is a new one.

use itertools::Itertools;

use crate::builder::{Aggregation, Builder, GroupKey, Projection, correlation_columns};
use crate::metadata::Metadata;
use crate::plan::{
    AggFunc, Aggregate, Calc, Columns, Correlate, Distribution, Exchange, Expr, Exprs, Filter,
    Graph, Join, JoinType, Names, Op, Project, Rel, Row, Scalar, SetKind, SetOp, Sort, Type,
    Values, Variable,
};
use crate::rule::toolkit::scope::Rebinding;
use crate::util::{HashMap, deep};

pub(super) fn trim(graph: &mut Graph, root: Rel) -> Rel {
    Trimmer { graph, done: HashMap::default() }.whole(root)
}

/// A plan, and for each of its columns the old one that it holds. A stand-in column holds none.
#[derive(Clone)]
struct Trimmed {
    rel: Rel,
    sources: Vec<Option<usize>>,
    /// The other way round.
    places: HashMap<usize, usize>,
}

impl Trimmed {
    fn new(rel: Rel, sources: impl IntoIterator<Item = impl Into<Option<usize>>>) -> Self {
        let sources = sources.into_iter().map(Into::into).collect_vec();
        let places = sources.iter().enumerate().filter_map(|(new, &old)| Some((old?, new)));
        Self { rel, places: places.collect(), sources }
    }

    /// Where a column that was asked for now is.
    fn place(&self, old: usize) -> usize {
        self.places[&old]
    }

    fn under(self, rel: Rel) -> Self {
        Self { rel, ..self }
    }

    /// The columns of both, where the left one had `offset` before.
    fn beside(&self, right: &Self, offset: usize) -> Self {
        let shifted = right.sources.iter().map(|source| source.map(|old| old + offset));
        Self::new(self.rel, self.sources.iter().copied().chain(shifted))
    }
}

struct Trimmer<'g> {
    graph: &'g mut Graph,
    done: HashMap<(Rel, Columns), Trimmed>,
}

impl Trimmer<'_> {
    fn whole(&mut self, rel: Rel) -> Rel {
        self.keeping(rel, Columns::range(0..self.graph.width(rel))).rel
    }

    fn untouched(&self, rel: Rel) -> Trimmed {
        Trimmed::new(rel, 0..self.graph.width(rel))
    }

    fn keeping(&mut self, rel: Rel, wanted: Columns) -> Trimmed {
        let key = (rel, wanted);
        if let Some(known) = self.done.get(&key) {
            return known.clone();
        }
        let trimmed = deep(|| self.operator(rel, &key.1));
        self.done.insert(key, trimmed.clone());
        trimmed
    }

    /// Trims an input. It keeps the columns that it is ordered by, which a planner may yet use.
    fn input(&mut self, input: Rel, mut wanted: Columns) -> Trimmed {
        let orders = self.graph.collations(input);
        wanted.extend(orders.iter().flat_map(|order| order.iter().map(|key| key.key)));
        self.keeping(input, wanted)
    }

    /// The columns that the operator's scalars read, themselves or through its variables.
    fn read_by(&self, rel: Rel, exprs: &[Expr]) -> Columns {
        let width = self.graph.inputs(rel).iter().map(|&input| self.graph.width(input)).sum();
        let mut read = self.graph.columns_used(exprs);
        for &variable in self.graph.variables(rel) {
            let fields = correlation_columns(self.graph, variable, rel);
            read.extend(fields.iter().filter(|&field| field < width));
        }
        read
    }

    fn operator(&mut self, rel: Rel, wanted: &Columns) -> Trimmed {
        let is_logical = self.graph.class(rel).is_none();
        match self.graph.op(rel) {
            Op::Scan(_) => self.scan(rel, wanted),
            Op::Values(values) if is_logical => self.values(rel, &values, wanted),
            Op::Project(project) => self.project(rel, &project, wanted),
            Op::Calc(calc) => self.calc(rel, &calc, wanted),
            Op::Filter(filter) => self.filter(rel, &filter, wanted),
            Op::Sort(sort) => self.sort(rel, &sort, wanted),
            Op::Exchange(exchange) => self.exchange(rel, exchange, wanted),
            Op::Sample(_) => self.passing_on(rel, wanted, Columns::new(), |graph, input| {
                graph.with_inputs(rel, &[input.rel])
            }),
            Op::Aggregate(aggregate) => self.aggregate(rel, &aggregate, wanted),
            Op::Join(join) => self.join(rel, join, wanted),
            Op::Correlate(correlate) if is_logical && correlate.condition.is_none() => {
                self.correlate(rel, correlate, wanted)
            }
            Op::SetOp(SetOp { kind: SetKind::Union, all: true }) => self.union_all(rel, wanted),
            op => {
                let old = self.graph.inputs(rel).to_vec();
                let new = old.iter().map(|&input| self.whole(input)).collect_vec();
                let stays = old.is_empty() || matches!(op, Op::TableFunction(_)) && new == old;
                let rel = if stays { rel } else { self.graph.with_inputs(rel, &new) };
                self.untouched(rel)
            }
        }
    }

    /// A plan with the rows of `rel` and one column, since Calcite has no rows without any.
    fn rows_alone(&mut self, rel: Rel) -> Trimmed {
        if self.graph.width(rel) == 1 {
            return Trimmed::new(rel, [None]);
        }
        let (zero, name) = (self.graph.integer(0), self.graph.name("DUMMY"));
        Trimmed::new(Builder::on(self.graph, rel).project([zero], &[name]).build(), [None])
    }

    fn scan(&mut self, rel: Rel, wanted: &Columns) -> Trimmed {
        if wanted.is_empty() {
            return self.rows_alone(rel);
        }
        Trimmed::new(Builder::on(self.graph, rel).select(wanted.iter()).build(), wanted.iter())
    }

    /// `wanted`, or else the last column.
    fn at_least_one(&self, rel: Rel, wanted: &Columns) -> Columns {
        let last = self.graph.width(rel).checked_sub(1).filter(|_| wanted.is_empty());
        wanted.iter().chain(last).collect()
    }

    fn values(&mut self, rel: Rel, values: &Values, wanted: &Columns) -> Trimmed {
        let kept = self.at_least_one(rel, wanted);
        if kept.len() == values.row.types.len() {
            return self.untouched(rel);
        }
        let row =
            Row { types: pick(&values.row.types, &kept), names: pick(&values.row.names, &kept) };
        let rows: Vec<Vec<_>> = values.rows().map(|cells| pick(cells, &kept)).collect();
        Trimmed::new(Builder::values(self.graph, row, &rows).build(), kept.iter())
    }

    fn project(&mut self, rel: Rel, project: &Project, wanted: &Columns) -> Trimmed {
        let (old, exprs): (_, Exprs) = (self.graph.input(rel), pick(&project.exprs, wanted));
        let input = self.input(old, self.read_by(rel, &exprs));
        if input.rel == old && wanted.len() == project.exprs.len() {
            return self.untouched(rel);
        } else if wanted.is_empty() {
            return self.rows_alone(input.rel);
        }
        let row = |graph: &mut Graph, _| graph.row_as_type(input.rel);
        let exprs: Exprs = exprs
            .iter()
            .map(|&expr| renumber(self.graph, expr, &project.variables, &input, row))
            .collect();
        let names: Names = pick(&project.names, wanted);
        let projection = Projection::new(exprs)
            .names(names.iter().copied())
            .variables(project.variables.clone());
        let rel = Builder::on(self.graph, input.rel).project_with(projection).build();
        Trimmed::new(rel, wanted.iter())
    }

    fn calc(&mut self, rel: Rel, calc: &Calc, wanted: &Columns) -> Trimmed {
        let (old, exprs): (_, Exprs) = (self.graph.input(rel), pick(&calc.exprs, wanted));
        let scalars = exprs.iter().copied().chain(calc.condition).collect_vec();
        let input = self.input(old, self.graph.columns_used(&scalars));
        if input.rel == old && wanted.len() == calc.exprs.len() {
            return self.untouched(rel);
        } else if wanted.is_empty() && calc.condition.is_none() {
            return self.rows_alone(input.rel);
        }
        let narrow =
            Op::from(Calc::new(exprs, pick::<_, Names>(&calc.names, wanted), calc.condition));
        let narrow =
            narrow.map_scalars(|expr| self.graph.map_columns(expr, |old| input.place(old)));
        Trimmed::new(self.graph.copy(rel, narrow, &[input.rel]), wanted.iter())
    }

    /// Trims an operator that has the columns of its input, of which it reads `own` itself.
    fn passing_on(
        &mut self,
        rel: Rel,
        wanted: &Columns,
        own: Columns,
        rebuild: impl FnOnce(&mut Graph, &Trimmed) -> Rel,
    ) -> Trimmed {
        let old = self.graph.input(rel);
        let input = self.input(old, wanted.union(&own));
        if input.rel == old && wanted.len() == self.graph.width(rel) {
            return self.untouched(rel);
        }
        let rel = rebuild(self.graph, &input);
        input.under(rel)
    }

    fn filter(&mut self, rel: Rel, filter: &Filter, wanted: &Columns) -> Trimmed {
        self.passing_on(rel, wanted, self.read_by(rel, &[filter.condition]), |graph, input| {
            let row = |graph: &mut Graph, old| narrowed_row(graph, old, input);
            let condition = renumber(graph, filter.condition, &filter.variables, input, row);
            Builder::on(graph, input.rel).filter_binding(&filter.variables, [condition]).build()
        })
    }

    fn sort(&mut self, rel: Rel, sort: &Sort, wanted: &Columns) -> Trimmed {
        let own = sort.collation.iter().map(|key| key.key).collect();
        self.passing_on(rel, wanted, own, |graph, input| {
            let keys = sort.collation.iter();
            let keys =
                keys.map(|key| key.with_key(graph.column_of(input.rel, input.place(key.key))));
            let keys = keys.collect_vec();
            Builder::on(graph, input.rel).sort_limit(keys, sort.offset, sort.fetch).build()
        })
    }

    fn exchange(&mut self, rel: Rel, mut exchange: Exchange, wanted: &Columns) -> Trimmed {
        fn keys(exchange: &mut Exchange) -> impl Iterator<Item = &mut usize> {
            let spread = match &mut exchange.distribution {
                Distribution::Hash(keys) | Distribution::Range(keys) => keys.as_mut_slice(),
                _ => &mut [],
            };
            let order = exchange.collation.iter_mut().flat_map(|order| order.make_mut());
            spread.iter_mut().chain(order.map(|key| &mut key.key))
        }
        let own = keys(&mut exchange).map(|key| *key).collect();
        self.passing_on(rel, wanted, own, |graph, input| {
            keys(&mut exchange).for_each(|key| *key = input.place(*key));
            Builder::on(graph, input.rel)
                .exchange(exchange.distribution, exchange.collation)
                .build()
        })
    }

    fn aggregate(&mut self, rel: Rel, aggregate: &Aggregate, wanted: &Columns) -> Trimmed {
        let (old, keys) = (self.graph.input(rel), aggregate.group.len());
        let kept = wanted.union(&Columns::range(0..keys));
        let calls =
            kept.iter().skip(keys).map(|column| &aggregate.calls[column - keys]).collect_vec();
        let read = aggregate.group.iter().chain(calls.iter().flat_map(|call| call.columns()));
        let input = self.input(old, read.collect());
        if input.rel == old && calls.len() == aggregate.calls.len() {
            return self.untouched(rel);
        }
        let place = |old| input.place(old);
        let moved = |set: &Columns| set.iter().map(place).collect::<Columns>();
        let sets = aggregate.grouping_sets().iter().map(moved).collect();
        let key = GroupKey::from(moved(&aggregate.group)).with_sets(sets);
        let calls = calls
            .iter()
            .map(|call| Aggregation::of(self.graph, &call.map_columns(place), input.rel));
        let mut calls = calls.collect_vec();
        let mut sources = kept.iter().map(Some).collect_vec();
        if kept.is_empty() {
            calls.push(Aggregation::new(AggFunc::Count, []).named(self.graph.name("DUMMY")));
            sources.push(None);
        }
        Trimmed::new(Builder::on(self.graph, input.rel).aggregate(key, calls).build(), sources)
    }

    /// The inputs of a join, its left width, and which columns of each input are among `read`.
    fn sides(&self, rel: Rel, read: &Columns) -> ([Rel; 2], usize, [Columns; 2]) {
        let inputs = [0, 1].map(|side| self.graph.inputs(rel)[side]);
        let offset = self.graph.width(inputs[0]);
        let left = read.intersection(&Columns::range(0..offset));
        (inputs, offset, [left, read.shift(-(offset as isize))])
    }

    fn join(&mut self, rel: Rel, join: Join, wanted: &Columns) -> Trimmed {
        let (mut read, marks) = (wanted.clone(), join.join_type == JoinType::LeftMark);
        let mark = marks.then(|| self.graph.width(rel) - 1);
        mark.into_iter().for_each(|mark| read.remove(mark));
        let read = read.union(&self.read_by(rel, &Op::from(join.clone()).scalars()));
        let (old, offset, [of_left, of_right]) = self.sides(rel, &read);
        let (left, right) = (self.input(old[0], of_left), self.input(old[1], of_right));
        let both = left.beside(&right, offset);
        if [left.rel, right.rel] == old && both.sources.iter().all(Option::is_some) {
            return self.untouched(rel);
        }
        let graph = &mut *self.graph;
        let row = |graph: &mut Graph, old| narrowed_row(graph, old, &both);
        let mut moved = |expr| renumber(graph, expr, &join.variables, &both, row);
        let (condition, match_condition) = (moved(join.condition), join.match_condition.map(moved));
        let mut lateral = right.rel;
        for &variable in &join.variables {
            let row = graph.row_as_type(left.rel);
            lateral = rebinding(graph, variable, row, &both).plan(graph, lateral);
        }
        let filters = matches!(join.join_type, JoinType::Semi | JoinType::Anti);
        let new = if filters || match_condition.is_some() {
            let readers = [condition, graph.id(lateral)];
            let variables = graph.variables_read(&readers, &join.variables);
            let condition = crate::simplify::and(graph, [condition]);
            let join = Join { variables, match_condition, ..Join::new(join.join_type, condition) };
            graph.add(join, &[left.rel, lateral])
        } else {
            let mut builder = Builder::on(graph, left.rel);
            builder.join_binding(&join.variables, lateral, join.join_type, condition).build()
        };
        match join.join_type.projects_right() {
            true => both.under(new),
            false => Trimmed::new(new, left.sources.iter().copied().chain(mark.map(Some))),
        }
    }

    fn correlate(&mut self, rel: Rel, correlate: Correlate, wanted: &Columns) -> Trimmed {
        let (old, offset, [of_left, of_right]) = self.sides(rel, wanted);
        let read = correlation_columns(self.graph, correlate.variable, old[1]);
        let left = self.keeping(old[0], of_left.union(&correlate.required).union(&read));
        let right = self.keeping(old[1], of_right);
        if [left.rel, right.rel] == old {
            return self.untouched(rel);
        }
        let row = self.graph.row_as_type(left.rel);
        let lateral =
            rebinding(self.graph, correlate.variable, row, &left).plan(self.graph, right.rel);
        let required = correlate.required.iter().map(|old| left.place(old)).collect();
        let projects_right = correlate.join_type.projects_right();
        let new = self.graph.add(Correlate { required, ..correlate }, &[left.rel, lateral]);
        if projects_right { left.beside(&right, offset) } else { left }.under(new)
    }

    fn union_all(&mut self, rel: Rel, wanted: &Columns) -> Trimmed {
        let (kept, old) = (self.at_least_one(rel, wanted), self.graph.inputs(rel).to_vec());
        let narrowed = |&input: &Rel| {
            let input = self.input(input, kept.clone());
            Builder::on(self.graph, input.rel)
                .select(kept.iter().map(|old| input.place(old)))
                .build()
        };
        let new = old.iter().map(narrowed).collect_vec();
        if new == old && kept.len() == self.graph.width(rel) {
            return self.untouched(rel);
        }
        Trimmed::new(Builder::set_op(self.graph, SetKind::Union, true, &new).build(), kept.iter())
    }
}

fn pick<T: Copy, List: FromIterator<T>>(items: &[T], columns: &Columns) -> List {
    columns.iter().map(|column| items[column]).collect()
}

/// `expr` over the trimmed `input`. `row` makes a variable's new type of its old one.
fn renumber(
    graph: &mut Graph,
    expr: Expr,
    variables: &[Variable],
    input: &Trimmed,
    row: impl Fn(&mut Graph, Type) -> Type,
) -> Expr {
    let mut expr = graph.map_columns(expr, |old| input.place(old));
    for &variable in variables {
        if let Some(old) = type_of(graph, variable, expr) {
            let row = row(graph, old);
            expr = rebinding(graph, variable, row, input).scalar(graph, expr);
        }
    }
    expr
}

fn rebinding<'t>(
    graph: &mut Graph,
    variable: Variable,
    row: Type,
    input: &'t Trimmed,
) -> Rebinding<impl Fn(usize) -> usize + use<'t>> {
    let place = |old| input.places.get(&old).copied().unwrap_or(old);
    Rebinding::new(variable, graph.variable(variable, row), place)
}

/// The fields of the row type `old` that `input` has kept.
fn narrowed_row(graph: &mut Graph, old: Type, input: &Trimmed) -> Type {
    let fields = graph.type_table().fields(old).unwrap_or_default();
    let field = |source: &Option<usize>| source.and_then(|old| fields.get(old)).cloned();
    let stand_in = || crate::plan::Field::new("DUMMY", Type::INTEGER);
    graph.type_table_mut().row(input.sources.iter().map(|it| field(it).unwrap_or_else(stand_in)))
}

/// The type that `variable` has where `expr` reads it, if it does.
fn type_of(graph: &mut Graph, variable: Variable, mut expr: Expr) -> Option<Type> {
    let reads = |graph: &Graph, id| graph.free_fields(id).iter().any(|read| read.0 == variable);
    while reads(graph, expr) {
        let reader = graph.args(expr).iter().copied().find(|&arg| reads(graph, arg));
        expr = match (reader, graph.scalar(expr)) {
            (Some(arg), _) => arg,
            (None, Scalar::SubQuery(query)) => {
                let operators = graph.operators([query.plan]);
                let mut scalars = operators.iter().flat_map(|&rel| graph.op(rel).scalars());
                scalars.find(|&scalar| reads(graph, scalar))?
            }
            _ => return Some(graph.ty(expr)),
        };
    }
    None
}
