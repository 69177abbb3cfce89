//! What the decorrelators must know of a plan to tell whether Calcite's way is right for it.

use crate::metadata::Metadata;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Func, Graph, JoinType, Kind, Op, Rel, Variable,
};
use crate::rule::toolkit::variation::may_vary;
use crate::simplify::{self, strong};
use crate::util::{HashSet, deep};

/// How many operators are searched for one fact. Past that it counts as unknown.
const MAX_SEARCH: usize = 200;

/// Whether a Correlate occurs under `root`, or in a sub-query there.
pub(crate) fn has_correlate(graph: &Graph, root: Rel) -> bool {
    any_operator(graph, root, |rel| graph.kind(rel) == Kind::Correlate)
}

/// Whether the plan under `root` draws a sample or has a call such as RAND.
pub(super) fn has_random_call(graph: &mut Graph, root: Rel) -> bool {
    graph.signature(root).is_volatile()
        && any_operator(graph, root, |rel| {
            graph.kind(rel) == Kind::Sample
                || graph.op(rel).scalars().iter().any(|&expr| !graph.is_deterministic(expr))
        })
}

fn any_operator(graph: &Graph, root: Rel, holds: impl Fn(Rel) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![root], HashSet::default());
    while let Some(rel) = pending.pop() {
        if seen.insert(rel.stripped()) {
            if holds(rel) {
                return true;
            }
            pending.extend(graph.inputs(rel).iter().chain(graph.sub_queries(rel).values()));
        }
    }
    false
}

/// Whether `expr` divides by what may be zero, or reads a value from text that is no literal.
pub(super) fn may_fail(graph: &Graph, expr: Expr) -> bool {
    let mut fails = false;
    graph.visit(expr, |part| {
        fails |= match (graph.func(part), graph.args(part)) {
            (Some(Func::Divide | Func::IntegerDivide | Func::Mod), &[_, divisor]) => {
                let divisor = simplify::remove_cast(graph, divisor);
                graph.as_literal(divisor).is_none_or(|value| value.as_i64() == Some(0))
            }
            (Some(Func::Cast), &[arg]) => {
                graph.ty(arg).kind.is_character()
                    && !graph.ty(part).kind.is_character()
                    && graph.as_literal(arg).is_none()
            }
            _ => false,
        };
        !fails
    });
    fails
}

/// Whether the type of a column, or a condition on its way up, keeps NULL out of it.
pub(super) fn is_never_null(graph: &Graph, mut rel: Rel, mut column: usize) -> bool {
    if !graph.types(rel)[column].nullable {
        return true;
    }
    loop {
        let rejects = |condition| strong::is_not_true(graph, condition, &[column].into());
        let source = match graph.op(rel) {
            Op::Project(project) => graph.as_column(project.exprs[column]).map(|at| (0, at)),
            Op::Aggregate(aggregate) => (aggregate.group.iter().nth(column))
                .filter(|&at| aggregate.grouping_sets().iter().all(|set| set.contains(at)))
                .map(|at| (0, at)),
            Op::Filter(filter) if rejects(filter.condition) => return true,
            Op::Filter(_) => Some((0, column)),
            Op::Join(join) => {
                let ty = join.join_type;
                let (side, at, is_padded, needs_partner) = match column
                    .checked_sub(graph.width(graph.input(rel)))
                {
                    Some(at) => (1, at, ty.pads_right() || !ty.projects_right(), !ty.pads_left()),
                    None => {
                        (0, column, ty.pads_left(), matches!(ty, JoinType::Inner | JoinType::Semi))
                    }
                };
                if !is_padded && needs_partner && rejects(join.condition) {
                    return true;
                }
                (!is_padded).then_some((side, at))
            }
            _ => None,
        };
        let Some((side, at)) = source else { return false };
        (rel, column) = (graph.inputs(rel)[side], at);
    }
}

/// Whether two evaluations of `rel` may give different sets of values in `columns`.
pub(super) fn values_may_vary(graph: &mut Graph, mut rel: Rel, mut columns: Columns) -> bool {
    while may_vary(graph, rel) {
        let is_on_left = |graph: &Graph| columns.end() <= graph.width(graph.input(rel));
        let keeps_left = |ty| matches!(ty, JoinType::Left | JoinType::LeftMark);
        match graph.op(rel) {
            Op::Project(project) => {
                let exprs: Vec<_> = columns.iter().map(|column| project.exprs[column]).collect();
                if exprs.iter().any(|&expr| graph.is_volatile(expr) || graph.has_over(expr)) {
                    return true;
                }
                columns = graph.columns_used(&exprs);
            }
            Op::Join(join) if keeps_left(join.join_type) && is_on_left(graph) => {}
            Op::Correlate(op) if keeps_left(op.join_type) && is_on_left(graph) => {}
            _ => return true,
        }
        rel = graph.input(rel);
    }
    false
}

/// Whether `rel` is a SINGLE_VALUE that may, for some left row, meet two rows and fail.
pub(super) fn may_meet_two_rows(graph: &mut Graph, rel: Rel) -> bool {
    let is_single_value = |call: &AggCall| call.func == AggFunc::SingleValue;
    if graph.kind(rel) != Kind::Aggregate
        || !graph.get(rel).is_some_and(|op: Aggregate| op.calls.iter().any(is_single_value))
    {
        return false;
    }
    let input = graph.input(rel);
    !Search { graph, left: MAX_SEARCH }.is_single(input, Columns::new())
}

/// The operators under `root` that [may meet two rows](may_meet_two_rows).
pub(super) fn failing_aggregates(graph: &mut Graph, root: Rel) -> Vec<Rel> {
    graph.operators([root]).into_iter().filter(|&rel| may_meet_two_rows(graph, rel)).collect()
}

/// Whether a right input has such an operator that does not read `variable`. Under a join it would
/// run even if there were no left row.
pub(super) fn may_fail_without_left_row(graph: &mut Graph, right: Rel, variable: Variable) -> bool {
    failing_aggregates(graph, right).into_iter().any(|rel| {
        let id = graph.id(rel);
        graph.free_fields(id).iter().all(|read| read.0 != variable)
    })
}

/// Whether, in each row of `rel` where column `a` is not NULL, column `b` equals it.
pub(super) fn implies_equal(graph: &mut Graph, rel: Rel, a: usize, b: usize) -> bool {
    Search { graph, left: MAX_SEARCH }.implies_equal(rel, a, b)
}

struct Search<'g> {
    graph: &'g mut Graph,
    /// How many more operators it may look at.
    left: usize,
}

impl Search<'_> {
    fn op(&mut self, rel: Rel) -> Option<Op> {
        self.left = self.left.checked_sub(1)?;
        Some(self.graph.op(rel))
    }

    /// The column that `expr` is, or is a lossless cast of.
    fn column(&self, mut expr: Expr) -> Option<usize> {
        while simplify::is_lossless_cast(self.graph, expr) {
            expr = self.graph.args(expr)[0];
        }
        self.graph.as_column(expr)
    }

    fn is_fixed(&self, expr: Expr, fixed: &Columns) -> bool {
        let graph = &*self.graph;
        graph.columns_used(&[expr]).is_subset(fixed)
            && !graph.is_volatile(expr)
            && !graph.has_over(expr)
    }

    /// `fixed`, and the columns that `condition` equates with something that reads only those.
    fn fixed_by(&self, condition: Expr, mut fixed: Columns) -> Columns {
        for term in self.graph.conjuncts(condition) {
            if let (Some(Func::Eq), &[a, b]) = (self.graph.func(term), self.graph.args(term)) {
                for [own, other] in [[a, b], [b, a]] {
                    fixed.extend(self.column(own).filter(|_| self.is_fixed(other, &fixed)));
                }
            }
        }
        fixed
    }

    /// The columns that have one value in all the rows for a left row.
    fn constants(&mut self, rel: Rel) -> Columns {
        let beneath = |this: &mut Self| deep(|| this.constants(this.graph.input(rel)));
        match self.op(rel) {
            Some(Op::Filter(filter)) => {
                let fixed = beneath(self);
                self.fixed_by(filter.condition, fixed)
            }
            Some(Op::Project(project)) => {
                let fixed = beneath(self);
                (0..project.exprs.len())
                    .filter(|&at| self.is_fixed(project.exprs[at], &fixed))
                    .collect()
            }
            _ => Columns::new(),
        }
    }

    /// Whether at most one row has any given values, other than NULL, in `fixed`.
    fn is_single(&mut self, rel: Rel, fixed: Columns) -> bool {
        let Some(op) = self.op(rel) else { return false };
        if self.graph.max_row_count(rel).is_some_and(|most| most <= 1.0)
            || !fixed.is_empty() && self.graph.columns_unique_ignoring_nulls(rel, &fixed)
        {
            return true;
        }
        let Some(&input) = self.graph.inputs(rel).first() else { return false };
        let beneath = match op {
            Op::Sort(_) => fixed,
            Op::Filter(filter) => self.fixed_by(filter.condition, fixed),
            Op::Project(project) => {
                fixed.iter().filter_map(|at| self.column(project.exprs[at])).collect()
            }
            Op::Aggregate(aggregate) if aggregate.is_simple() => {
                let keys: Columns =
                    fixed.iter().filter_map(|at| aggregate.group.iter().nth(at)).collect();
                if aggregate.group.is_subset(&keys.union(&self.constants(input))) {
                    return true;
                }
                keys
            }
            Op::Join(join) if join.join_type == JoinType::Inner => {
                return self.is_single_pair(rel, join.condition, &fixed);
            }
            Op::Join(join) if !join.join_type.projects_right() => {
                fixed.intersection(&Columns::range(0..self.graph.width(input)))
            }
            _ => return false,
        };
        deep(|| self.is_single(input, beneath))
    }

    /// Whether one input of an inner join has a single row, and that has a single partner.
    fn is_single_pair(&mut self, rel: Rel, condition: Expr, fixed: &Columns) -> bool {
        let (offset, inputs) =
            (self.graph.width(self.graph.input(rel)), self.graph.inputs(rel).to_vec());
        let ranges = [0..offset, offset..self.graph.width(rel)];
        let mut is_single = |side: usize, fixed: Columns| {
            let own =
                self.fixed_by(condition, fixed).intersection(&Columns::range(ranges[side].clone()));
            deep(|| self.is_single(inputs[side], own.shift(-(ranges[side].start as isize))))
        };
        (0..2).any(|first| {
            let known = fixed.union(&Columns::range(ranges[first].clone()));
            is_single(first, fixed.clone()) && is_single(1 - first, known)
        })
    }

    fn implies_equal(&mut self, rel: Rel, a: usize, b: usize) -> bool {
        if a == b {
            return true;
        }
        let inputs = self.graph.inputs(rel).to_vec();
        match self.op(rel) {
            Some(Op::Filter(_)) => self.implies_equal(inputs[0], a, b),
            Some(Op::Project(project)) => {
                let sources = [a, b].map(|at| self.graph.as_column(project.exprs[at]));
                matches!(sources, [Some(a), Some(b)] if self.implies_equal(inputs[0], a, b))
            }
            Some(Op::Join(join)) if join.join_type.projects_right() => {
                let offset = self.graph.width(inputs[0]);
                let locate = |at: usize| at.checked_sub(offset).map_or((0, at), |at| (1, at));
                let (side, own) = locate(a);
                let mut twins = vec![b];
                // Where `a` is not NULL its row has a partner, unless the join keeps rows without one.
                if ![join.join_type.pads_right(), join.join_type.pads_left()][side] {
                    for term in self.graph.conjuncts(join.condition) {
                        if let Some((Func::Eq | Func::IsNotDistinctFrom, args)) =
                            self.graph.as_call(term)
                        {
                            let columns = [0, 1].map(|at| self.graph.as_column(args[at]));
                            twins.extend(
                                columns.iter().flatten().filter(|_| columns.contains(&Some(b))),
                            );
                        }
                    }
                }
                let mut twins = twins.into_iter().map(locate).filter(|twin| twin.0 == side);
                twins.any(|(_, twin)| self.implies_equal(inputs[side], own, twin))
            }
            _ => false,
        }
    }
}
