//! What an expression or operator reads: which input, and which correlation variables.

use std::sync::Arc;

use crate::metadata::Metadata;
use crate::plan::{
    AggCall, Columns, Expr, Func, Graph, MultiJoin, Op, Rel, Scalar, Type, Variable, Variables,
};
use crate::rule::fault;
use crate::util::{HashMap, deep};

/// Which of a join's inputs an expression reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reads {
    Neither,
    Left,
    Right,
    Both,
}

/// Which inputs `expr` reads, if the left one has `left` columns.
#[inline]
pub(crate) fn reads(graph: &Graph, expr: Expr, left: usize) -> Reads {
    match (graph.reads_before(expr, left), graph.columns_end(expr) > left) {
        (false, false) => Reads::Neither,
        (true, false) => Reads::Left,
        (false, true) => Reads::Right,
        (true, true) => Reads::Both,
    }
}

/// Moves each `$i` to `to(i)`, with the type that `types` has there. Calls keep their types.
pub(crate) fn rebase(
    graph: &mut Graph,
    expr: Expr,
    types: &[Type],
    to: impl Fn(usize) -> usize,
) -> Expr {
    graph.replace_columns(expr, |graph, index, column| {
        let (target, old) = (to(index), graph.ty(column));
        let ty = types.get(target).copied().unwrap_or(old);
        if (target, ty) == (index, old) { column } else { graph.column(target, ty) }
    })
}

/// The column types that a join's condition sees.
pub(crate) fn paired_types(graph: &Graph, [left, right]: [Rel; 2]) -> Vec<Type> {
    [&**graph.types(left), graph.types(right)].concat()
}

/// What is known of both inputs, over the columns that a join's condition sees.
pub(crate) fn input_predicates(graph: &mut Graph, [left, right]: [Rel; 2]) -> Vec<Expr> {
    let (mut predicates, offset) = (graph.predicates(left).to_vec(), graph.width(left) as isize);
    predicates.extend(graph.predicates(right).iter().map(|&it| graph.shift_columns(it, 0, offset)));
    predicates
}

/// The inputs of a Join or Correlate.
#[inline]
pub(crate) fn sides(graph: &Graph, join: Rel) -> [Rel; 2] {
    let inputs = graph.inputs(join);
    [inputs[0], inputs[1]]
}

/// Whether `expr`, or a sub-query in it, reads a correlation variable from outside.
#[inline]
pub(crate) fn is_correlated(graph: &Graph, expr: Expr) -> bool {
    !graph.free_fields(expr).is_empty()
}

/// Whether the term `id` reads one of `variables`.
#[inline]
pub(crate) fn reads_any(graph: &Graph, id: egg::Id, variables: &[Variable]) -> bool {
    graph.free_fields(id).iter().any(|(variable, _)| variables.contains(variable))
}

/// Whether something reads the operator's input row through a variable that the operator binds.
/// Such references go by position, so the row must not be rearranged.
#[inline]
pub(crate) fn lends_row(graph: &mut Graph, rel: Rel) -> bool {
    !graph.variables(rel).is_empty() && reads_own_variables(graph, rel)
}

fn reads_own_variables(graph: &mut Graph, rel: Rel) -> bool {
    let op = graph.op(rel);
    let mut terms = op.scalars();
    terms.extend(graph.inputs(rel).get(1).copied().map(|right| graph.id(right)));
    terms.iter().any(|&term| reads_any(graph, term, op.variables()))
}

/// The variables of the operator if any is in use. Calcite's rules often drop them regardless.
pub(crate) fn live_variables(graph: &mut Graph, rel: Rel) -> Variables {
    let lends = lends_row(graph, rel);
    graph.corrects_if(lends, fault::UNBINDS);
    if lends { graph.op(rel).variables().into() } else { Variables::default() }
}

/// Makes a plan read the fields of one correlation variable from another.
pub(crate) struct Rebinding<F> {
    old: Variable,
    new: Expr,
    field: F,
    done: HashMap<Rel, Rel>,
}

impl<F: Fn(usize) -> usize> Rebinding<F> {
    /// Field `i` of `old` becomes field `field(i)` of the expression `new`.
    pub fn new(old: Variable, new: Expr, field: F) -> Self {
        Self { old, new, field, done: HashMap::default() }
    }

    /// The plan under `rel`, rebound. What does not read the variable is kept, not copied.
    pub fn plan(&mut self, graph: &mut Graph, rel: Rel) -> Rel {
        let id = graph.id(rel);
        if !reads_any(graph, id, &[self.old]) {
            return rel;
        }
        if let Some(&done) = self.done.get(&rel) {
            return done;
        }
        let mut inputs = graph.inputs(rel).to_vec();
        inputs.iter_mut().for_each(|input| *input = deep(|| self.plan(graph, *input)));
        let op: Op = graph.op(rel).map_scalars(|scalar| self.scalar(graph, scalar));
        let rebound = graph.copy(rel, op, &inputs);
        self.done.insert(rel, rebound);
        rebound
    }

    /// `expr`, rebound.
    pub fn scalar(&mut self, graph: &mut Graph, expr: Expr) -> Expr {
        graph.rewrite(expr, |graph, part| match graph.scalar(part) {
            _ if !reads_any(graph, part, &[self.old]) => Some(part),
            Scalar::Variable(_) => Some(self.new),
            Scalar::Field(of, index) if graph.scalar(of) == Scalar::Variable(self.old) => {
                Some(graph.field(self.new, (self.field)(index)))
            }
            Scalar::SubQuery(query) => {
                let args: Vec<_> = query.args.iter().map(|&arg| self.scalar(graph, arg)).collect();
                let plan = deep(|| self.plan(graph, query.plan));
                Some(graph.typed_sub_query(query.kind, graph.ty(part), &args, plan))
            }
            _ => None,
        })
    }
}

pub(crate) fn evaluates_measure(graph: &Graph, exprs: &[Expr]) -> bool {
    let mut found = false;
    for &expr in exprs {
        graph.visit(expr, |part| {
            found |= graph.func(part) == Some(Func::MeasureToValue);
            !found
        });
    }
    found
}

/// The columns of its inputs that an operator's own expressions, keys and calls read.
pub(crate) fn columns_read(graph: &Graph, op: &Op) -> Columns {
    match op {
        Op::Aggregate(op) => {
            op.group.iter().chain(op.calls.iter().flat_map(AggCall::columns)).collect()
        }
        Op::Sort(op) => op.collation.iter().map(|key| key.key).collect(),
        _ => graph.columns_used(&op.scalars()),
    }
}

/// The MultiJoin at `rel`, with a note of the columns that `exprs` and its own last filter read.
pub(crate) fn with_projected(
    graph: &mut Graph,
    rel: Rel,
    mut join: MultiJoin,
    exprs: &[Expr],
) -> Rel {
    let read = graph.columns_used(&[exprs, join.post_filter.as_slice()].concat());
    let (inputs, mut start) = (graph.inputs(rel).to_vec(), 0);
    for (factor, &input) in Arc::make_mut(&mut join.factors).iter_mut().zip(&inputs) {
        let own = (0..graph.width(input)).filter(|column| read.contains(start + column));
        factor.projected = Some(Columns::from_iter(own));
        start += graph.width(input);
    }
    graph.add(join, &inputs)
}

/// A condition on `left` and `right`, as one on `right` and `left`.
pub(crate) fn swap_condition(graph: &mut Graph, condition: Expr, [left, right]: [Rel; 2]) -> Expr {
    let (types, widths) =
        (paired_types(graph, [right, left]), [left, right].map(|i| graph.width(i)));
    rebase(graph, condition, &types, |i| i.checked_sub(widths[0]).unwrap_or(i + widths[1]))
}
