//! What two plans read, and which values are likely to tell them apart.
//!
//! Columns that meet in a comparison, a set operation or a foreign key form a group. Each group
//! collects the constants that it meets, so that generated rows pass filters and find partners.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::constraints::Constraints;
use super::pair::Pair;
use crate::eval::{Database, Datum, Input, chosen_results, integer_range};
use crate::plan::{
    BigDecimal, Columns, Expr, Func, Graph, JoinType, Op, Rel, Scalar, Table, Type, TypeKind,
    Value, Variable,
};
use crate::util::{HashMap, deep};

/// The most rows that a constant can ask a table to have.
const MAX_ROWS: i64 = 1024;
/// The same for a constant that may or may not be compared with a count.
const MAX_COUNT: i64 = 100;

#[derive(Default)]
pub(super) struct Survey {
    /// The tables that are read or referred to, with no rows, each after those that it refers to;
    /// and the inputs, as NULL.
    pub empty: Database,
    pub constraints: Rc<Constraints>,
    /// For each table, the source that its first column is.
    pub first_sources: Vec<usize>,
    /// For each input, the source that it is.
    pub input_sources: Vec<usize>,
    /// Numbers of rows at which something changes.
    pub sizes: BTreeSet<usize>,
    /// Whether an aggregate or a window may count rows.
    counts_rows: bool,
    /// Sources are columns, inputs and constants. This is a union-find forest over them.
    parents: Vec<usize>,
    /// The constant that a source is.
    constants: Vec<(usize, Datum)>,
}

impl Survey {
    pub fn of(pair: &Pair<'_>) -> Self {
        Self::walk(pair, false)
    }

    /// Also has the results of the functions that cannot be evaluated among its inputs.
    pub fn for_search(pair: &Pair<'_>) -> Self {
        Self::walk(pair, true)
    }

    fn walk(pair: &Pair<'_>, chooses_results: bool) -> Self {
        let mut survey = Self { constraints: pair.constraints.clone(), ..Self::default() };
        for (graph, side) in pair.graphs.into_iter().zip(pair.sides) {
            let mut walk = Walk {
                graph,
                survey: &mut survey,
                done: HashMap::default(),
                bound: Vec::new(),
                aims_at_limits: !pair.is_firing,
                aims_at_nan: pair.is_firing,
                chooses_results,
            };
            walk.plan(side.lowered);
        }
        // Rows have to pass the tables' checks too.
        for (table, _) in survey.empty.tables.clone() {
            let rules = pair.constraints.of(pair.graphs[0], &table);
            for (graph, root) in rules.checks.iter().filter_map(|check| check.plan.as_ref()) {
                let (done, bound, aims_at_limits, aims_at_nan, chooses_results) =
                    Default::default();
                let survey = &mut survey;
                Walk { graph, survey, done, bound, aims_at_limits, aims_at_nan, chooses_results }
                    .plan(*root);
            }
        }
        let counts = survey.constants.iter().filter(|_| survey.counts_rows);
        let counts = counts.flat_map(|(_, value)| value.integer());
        let counts = counts.filter(|count| (2..=MAX_COUNT).contains(count));
        survey.sizes.extend(counts.map(|count| count as usize));
        survey
    }

    pub fn group(&self, mut source: usize) -> usize {
        while self.parents[source] != source {
            source = self.parents[source];
        }
        source
    }

    /// Each constant, with its group.
    pub fn constants(&self) -> impl ExactSizeIterator<Item = (usize, &Datum)> {
        self.constants.iter().map(|(source, value)| (self.group(*source), value))
    }

    fn new_sources(&mut self, count: usize) -> usize {
        let first = self.parents.len();
        self.parents.extend(first..first + count);
        first
    }

    /// Merges the groups of the sources, and gives one of them.
    fn link(&mut self, sources: impl IntoIterator<Item = Source>) -> Source {
        let sources = sources.into_iter().flatten().collect_vec();
        let groups = sources.iter().map(|&source| self.group(source)).collect_vec();
        let first = groups.iter().copied().min()?;
        groups.into_iter().chain(sources).for_each(|source| self.parents[source] = first);
        Some(first)
    }

    fn constant(&mut self, value: Datum) -> Source {
        let source = self.new_sources(1);
        self.constants.push((source, value));
        Some(source)
    }

    fn table(&mut self, graph: &Graph, table: &Arc<Table>, open: &mut Columns) -> usize {
        if let Some(known) = self.empty.tables.iter().position(|(own, _)| own.name == table.name) {
            return self.first_sources[known];
        }
        let first = self.new_sources(table.columns.len());
        let (catalog, own) = (graph.catalog(), graph.catalog().table_position(&table.name));
        own.into_iter().for_each(|own| open.insert(own));
        for key in table.references() {
            // Where references form a cycle, one of them is to a table that comes later.
            if let Some(position) = catalog.table_position(&key.table)
                && !open.contains(position)
            {
                let other = deep(|| self.table(graph, &catalog.tables[position], open));
                for (own, referenced) in key.columns.iter().zip(&key.referenced) {
                    self.link([Some(first + own), Some(other + referenced)]);
                }
            }
        }
        self.empty.tables.push((table.clone(), Vec::new()));
        self.first_sources.push(first);
        for (position, heir) in
            catalog.tables.iter().enumerate().filter(|_| table.definition.has_heirs)
        {
            if heir.definition.parents.contains(&table.name) && !open.contains(position) {
                let other = deep(|| self.table(graph, heir, open));
                for (column, own) in table.columns.iter().zip(first..) {
                    let inherited = heir.columns.iter().position(|it| it.name == column.name);
                    self.link([Some(own), inherited.map(|at| other + at)]);
                }
            }
        }
        first
    }

    fn input(&mut self, input: Input, ty: Type) -> Source {
        let index = self.empty.inputs.get_index_of(&input).unwrap_or_else(|| {
            let source = self.new_sources(1);
            self.input_sources.push(source);
            self.empty.inputs.insert_full(input, (ty, Datum::Null)).0
        });
        Some(self.input_sources[index])
    }
}

/// A member of the group that a value comes from, if it comes from any.
type Source = Option<usize>;

struct Walk<'a> {
    graph: &'a Graph,
    survey: &'a mut Survey,
    done: HashMap<Rel, Vec<Source>>,
    bound: Vec<(Variable, Vec<Source>)>,
    /// Whether to aim at values that make a cast fail. Any rule that moves a cast would be refuted.
    aims_at_limits: bool,
    aims_at_nan: bool,
    chooses_results: bool,
}

impl Walk<'_> {
    fn plan(&mut self, rel: Rel) -> Vec<Source> {
        if !self.done.contains_key(&rel) {
            let mut sources = deep(|| self.operator(rel));
            sources.resize(self.graph.peek_types(rel).len(), None);
            self.done.insert(rel, sources);
        }
        self.done[&rel].clone()
    }

    fn operator(&mut self, rel: Rel) -> Vec<Source> {
        let (op, outer) = (self.graph.op(rel), self.bound.len());
        let mut inputs = Vec::<Vec<Source>>::new();
        for &input in self.graph.inputs(rel) {
            inputs.push(self.plan(input));
            self.bound.extend(op.variables().iter().map(|&variable| (variable, inputs.concat())));
        }
        let row = inputs.concat();
        let mut seen = HashMap::default();
        let scalars =
            op.scalars().into_iter().map(|expr| self.scalar(expr, &row, &mut seen)).collect_vec();
        self.bound.truncate(outer);
        let width = self.graph.peek_types(rel).len();
        match op {
            Op::Scan(scan) => {
                let first = self.survey.table(self.graph, &scan.table, &mut Columns::new());
                for (column, source) in scan.table.columns.iter().zip(first..) {
                    if column.ty.kind.is_approximate() && self.aims_at_nan {
                        let nan = self.survey.constant(Datum::Double(f64::NAN));
                        self.survey.link([Some(source), nan]);
                    }
                }
                (first..first + width).map(Some).collect()
            }
            Op::Project(_) => scalars,
            Op::Values(_) => (0..width)
                .map(|c| self.survey.link(scalars.iter().skip(c).step_by(width).copied()))
                .collect(),
            Op::SetOp(_) => {
                (0..width).map(|c| self.survey.link(inputs.iter().map(|input| input[c]))).collect()
            }
            Op::Aggregate(op) => {
                self.survey.counts_rows |= !op.calls.is_empty();
                let calls = op.calls.iter().map(|call| row[*call.args.first()?]);
                op.group.iter().map(|column| row[column]).chain(calls).collect()
            }
            Op::Sort(sort) => {
                let counts = sort.offset.iter().chain(&sort.fetch);
                let counts = counts
                    .filter_map(|&count| self.graph.as_literal(count)?.as_i64())
                    .collect_vec();
                let sizes = counts
                    .iter()
                    .copied()
                    .chain([counts.iter().copied().fold(0, i64::saturating_add)]);
                self.survey.sizes.extend(
                    sizes.filter(|size| (0..=MAX_ROWS).contains(size)).map(|size| size as usize),
                );
                row
            }
            Op::Join(join) if join.join_type == JoinType::LeftMark => inputs.swap_remove(0),
            _ => row,
        }
    }

    fn scalar(&mut self, expr: Expr, row: &[Source], seen: &mut HashMap<Expr, Source>) -> Source {
        if let Some(&source) = seen.get(&expr).filter(|_| !self.graph.args(expr).is_empty()) {
            return source;
        }
        let source = deep(|| self.scalar_anew(expr, row, seen));
        seen.insert(expr, source);
        source
    }

    fn scalar_anew(
        &mut self,
        expr: Expr,
        row: &[Source],
        seen: &mut HashMap<Expr, Source>,
    ) -> Source {
        let (graph, ty) = (self.graph, self.graph.ty(expr));
        if let Scalar::Field(of, field) = graph.scalar(expr)
            && let Scalar::Variable(variable) = graph.scalar(of)
            && let Some((_, row)) = self.bound.iter().rfind(|(own, _)| *own == variable)
        {
            return *row.get(field)?;
        }
        let mut args =
            graph.args(expr).iter().map(|&arg| self.scalar(arg, row, seen)).collect_vec();
        match graph.scalar(expr) {
            Scalar::Column(column) => return *row.get(column)?,
            Scalar::Literal(value) => args = self.literal(&value),
            Scalar::Parameter(index) => return self.survey.input(Input::Parameter(index), ty),
            Scalar::Variable(variable) => return self.survey.input(Input::Variable(variable), ty),
            Scalar::Over(over) => {
                self.survey.counts_rows = true;
                args.truncate(over.call.args.len());
            }
            Scalar::SubQuery(query) => {
                let columns = self.plan(query.plan);
                args.iter()
                    .zip(&columns)
                    .for_each(|(&arg, &column)| _ = self.survey.link([arg, column]));
                args =
                    columns.into_iter().take(usize::from(ty.kind != TypeKind::Boolean)).collect();
            }
            Scalar::Call(Func::Cast, _) if ty.kind.is_exact() && self.aims_at_limits => {
                // One past what a narrowing cast can hold.
                let digits = ty
                    .precision()
                    .filter(|_| ty.kind == TypeKind::Decimal)
                    .map(|p| p - ty.scale().unwrap_or(0));
                let beyond = match digits {
                    Some(digits) => BigDecimal::new(1.into(), (-digits).into()),
                    None => BigDecimal::from(*integer_range(ty.kind).end()) + 1,
                };
                if graph.args(expr).iter().all(|&arg| graph.as_column(arg).is_some())
                    && ty.kind != TypeKind::Integer
                {
                    args.push(self.survey.constant(beyond.into()));
                }
            }
            Scalar::Call(Func::Cast, _) if ty.kind.is_approximate() && self.aims_at_limits => {
                // Where whole numbers start to share an approximation.
                let bits = if ty.kind == TypeKind::Real { 24 } else { 53 };
                if graph
                    .args(expr)
                    .iter()
                    .all(|&arg| graph.as_column(arg).is_some() && graph.ty(arg).kind.is_integer())
                {
                    args.push(self.survey.constant(Datum::Int(1 << bits)));
                }
            }
            Scalar::Call(..) if self.chooses_results && !ty.kind.is_unknown() => {
                let results = chosen_results(graph, expr).into_iter();
                args.extend(results.map(|it| self.survey.input(it, ty.with_nullable(false))));
            }
            _ => {}
        }
        let source = self.survey.link(args);
        source.filter(|_| ty.kind != TypeKind::Boolean)
    }

    fn literal(&mut self, value: &Value) -> Vec<Source> {
        let values = match value {
            Value::Null | Value::Bool(_) | Value::Symbol(_) => Vec::new(),
            Value::Sarg(sarg) => (sarg.ranges.iter().flat_map(|(lower, upper)| [lower, upper]))
                .filter_map(|end| {
                    if let Bound::Included(end) | Bound::Excluded(end) = end {
                        Some(end)
                    } else {
                        None
                    }
                })
                .dedup()
                .collect(),
            _ => vec![value],
        };
        values
            .into_iter()
            .flat_map(Datum::of_literal)
            .map(|value| self.survey.constant(value))
            .collect()
    }
}
