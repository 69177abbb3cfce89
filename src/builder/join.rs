//! Joins and correlates.

use super::aggregate::Arguments;
use super::{Builder, Draft};
use crate::plan::{
    Columns, Contents, Correlate, Expr, Exprs, Func, Graph, Join, JoinType, Rel, Scalar, UnknownAs,
    Variable,
};
use crate::simplify::{self, Simplifier};
use crate::util::{HashSet, deep};

impl Builder<'_> {
    /// Joins with `right`. The condition is over the columns so far, followed by those of `right`.
    pub fn join(&mut self, right: impl Into<Draft>, ty: JoinType, condition: Expr) -> &mut Self {
        self.join_binding(&[], right, ty, condition)
    }

    /// As [`Self::join`]. If `right` reads the left row by the one variable, this is a Correlate.
    pub fn join_binding(
        &mut self,
        variables: &[Variable],
        right: impl Into<Draft>,
        join_type: JoinType,
        mut condition: Expr,
    ) -> &mut Self {
        let right = right.into();
        self.graph.read_row_type(right.rel);
        if self.options.simplify {
            let marks = join_type == JoinType::LeftMark;
            let collapsed = collapse(self.graph, condition, !marks);
            condition = Simplifier::new()
                .predicates(&self.predicates)
                .unknown_as(if marks { UnknownAs::Unknown } else { UnknownAs::False })
                .simplify(self.graph, collapsed);
        }
        if let &[variable] = variables
            && !correlation_columns(self.graph, variable, right.rel).is_empty()
        {
            return self.correlate_on(variable, right, join_type, condition);
        }
        let join = Join { variables: variables.into(), ..Join::new(join_type, condition) };
        let mut join = self.graph.add(join, &[self.top.rel, right.rel]);
        if self.options.push_join_condition {
            join = self.branch(join).push_join_expressions().build();
        }
        self.top.append(join, right);
        self
    }

    /// Keeps the rows that have a partner in `right`. The condition is not simplified.
    pub fn semi_join(&mut self, right: Rel, conditions: impl AsRef<[Expr]>) -> &mut Self {
        self.filtering_join(right, JoinType::Semi, conditions.as_ref())
    }

    /// Keeps the rows that have no partner in `right`. The condition is not simplified.
    pub fn anti_join(&mut self, right: Rel, conditions: impl AsRef<[Expr]>) -> &mut Self {
        self.filtering_join(right, JoinType::Anti, conditions.as_ref())
    }

    /// Runs `right` for each row, of which it reads the values `required`.
    pub fn correlate(
        &mut self,
        right: impl Into<Draft>,
        join_type: JoinType,
        variable: Variable,
        required: impl IntoIterator<Item = Expr>,
    ) -> &mut Self {
        let right = right.into();
        self.graph.read_row_type(right.rel);
        let mut arguments = Arguments::new(self.top.rel);
        let required: Columns =
            required.into_iter().map(|expr| arguments.position(self.graph, expr)).collect();
        arguments.project(self);
        let correlate = Correlate::new(join_type, variable, required);
        let correlate = self.graph.add(correlate, &[self.top.rel, right.rel]);
        self.top.append(correlate, right);
        self
    }

    /// If a Join is on top, has its inputs compute what its equalities compare, so that
    /// `a + 1 = b` becomes an equality of two columns.
    pub(crate) fn push_join_expressions(&mut self) -> &mut Self {
        let top = self.top.rel;
        let Some(join) = self.graph.get::<Join>(top) else { return self };
        let mut inputs = [0, 1].map(|side| self.graph.inputs(top)[side]);
        let [left, right] = inputs.map(|input| self.graph.width(input));
        let mut pushed = PushedOperands { left, width: left + right, exprs: Vec::new() };
        let mut condition = join.condition;
        if !self.graph.has_sub_query(condition) && !has_item(self.graph, condition) {
            let collapsed = collapse_not_distinct(self.graph, condition);
            condition = pushed.replace(self.graph, collapsed);
        }
        if pushed.exprs.is_empty() && condition == join.condition {
            return self.restart(top);
        }
        let mut extras = [Vec::new(), Vec::new()];
        let mut places = Vec::new();
        for &(side, expr) in &pushed.exprs {
            places.push((side, extras[side].len()));
            extras[side].push(self.graph.shift_columns(expr, left, -(left as isize)));
        }
        let added = extras[0].len();
        let to = |column: usize| match column.checked_sub(left + right).map(|i| places[i]) {
            Some((0, index)) => left + index,
            Some((_, index)) => left + added + right + index,
            None if column < left => column,
            None => column + added,
        };
        for (input, extras) in inputs.iter_mut().zip(extras).filter(|(_, e)| !e.is_empty()) {
            let names = self.graph.names(*input).clone();
            let exprs: Exprs = self.graph.columns_of(*input).into_iter().chain(extras).collect();
            *input = self.branch(*input).project(exprs, &names).build();
        }
        let condition = self.graph.map_columns(condition, to);
        let match_condition = join.match_condition.map(|expr| self.graph.map_columns(expr, to));
        let join = self.graph.copy(top, Join { condition, match_condition, ..join }, &inputs);
        let kept =
            (0..self.graph.peek_types(top).len()).map(|i| if i < left { i } else { i + added });
        self.restart(join).select(kept)
    }

    fn filtering_join(&mut self, right: Rel, ty: JoinType, conditions: &[Expr]) -> &mut Self {
        self.graph.read_row_type(right);
        let condition = simplify::and(self.graph, conditions.iter().copied());
        self.top.rel = self.graph.add(Join::new(ty, condition), &[self.top.rel, right]);
        self
    }

    /// A Correlate has no condition, so that goes above it or into its right input.
    fn correlate_on(
        &mut self,
        variable: Variable,
        mut right: Draft,
        join_type: JoinType,
        condition: Expr,
    ) -> &mut Self {
        let left = self.top.rel;
        if !matches!(join_type, JoinType::Inner | JoinType::LeftMark) {
            let (width, row) = (self.width(), self.graph.row_as_type(left));
            let row = self.graph.variable(variable, row);
            let inside = self.graph.replace_columns(condition, |graph, index, _| {
                match index.checked_sub(width) {
                    Some(index) => graph.column_of(right.rel, index),
                    None => graph.field(row, index),
                }
            });
            right = self.branch(right).filter([inside]).draft();
        }
        let required = correlation_columns(self.graph, variable, right.rel);
        let mut correlate = Correlate::new(join_type, variable, required);
        correlate.condition = (join_type == JoinType::LeftMark).then_some(condition);
        let correlate = self.graph.add(correlate, &[left, right.rel]);
        self.top.append(correlate, right);
        if join_type == JoinType::Inner { self.filter([condition]) } else { self }
    }
}

/// The parts of a join condition that its inputs are to compute, each with its side.
/// Until they are placed, they stand as columns past the join's.
struct PushedOperands {
    left: usize,
    width: usize,
    exprs: Vec<(usize, Expr)>,
}

impl PushedOperands {
    fn side(&self, graph: &Graph, expr: Expr) -> Option<usize> {
        let first = graph.columns_used(&[expr]).iter().next()?;
        if first >= self.left {
            Some(1)
        } else {
            (graph.columns_end(expr) <= self.left).then_some(0)
        }
    }

    fn replace(&mut self, graph: &mut Graph, expr: Expr) -> Expr {
        let is_equality = |func| matches!(func, Some(Func::Eq | Func::IsNotDistinctFrom));
        let (func, mut args) = (graph.func(expr), Exprs::from(graph.args(expr)));
        if is_equality(func) {
            let sides: Vec<_> = args.iter().map(|&arg| self.side(graph, arg)).collect();
            if !matches!(sides[..], [Some(a), Some(b)] if a != b) {
                return expr;
            }
        } else if func != Some(Func::And) {
            let stays = matches!(func, Some(Func::Or | Func::Not))
                || !graph.is_deterministic(expr)
                || graph.as_column(expr).is_some();
            let Some(side) = self.side(graph, expr).filter(|_| !stays) else { return expr };
            self.exprs.push((side, expr));
            return graph.column(self.width + self.exprs.len() - 1, graph.ty(expr));
        }
        for arg in args.make_mut() {
            if is_equality(func) || is_equality(graph.func(*arg)) {
                *arg = deep(|| self.replace(graph, *arg));
            }
        }
        graph.with_args(expr, args)
    }
}

fn has_item(graph: &Graph, expr: Expr) -> bool {
    let mut found = false;
    graph.visit(expr, |part| {
        found |= graph.func(part) == Some(Func::Item);
        !found
    });
    found
}

/// The fields of `variable` that the plan under `rel` reads. Opaque inputs are not entered.
pub(crate) fn correlation_columns(graph: &Graph, variable: Variable, rel: Rel) -> Columns {
    let (mut columns, mut pending, mut seen) = (Columns::new(), vec![rel], HashSet::default());
    let wanted = Contents::VARIABLE | Contents::SUB_QUERY;
    while let Some(rel) = pending.pop() {
        if rel.is_opaque() || !seen.insert(rel) {
            continue;
        }
        pending.extend(graph.inputs(rel));
        if !graph.own_contents(rel).intersects(wanted) {
            continue;
        }
        for scalar in graph.op(rel).scalars() {
            graph.visit(scalar, |part| {
                match graph.scalar(part) {
                    Scalar::Field(of, index) if graph.scalar(of) == Scalar::Variable(variable) => {
                        columns.insert(index);
                    }
                    Scalar::SubQuery(query) => pending.push(query.plan),
                    _ => {}
                }
                graph.contents(part).intersects(wanted)
            });
        }
    }
    columns
}

/// Turns the OR and CASE spellings of IS NOT DISTINCT FROM back into it.
#[inline]
pub(crate) fn collapse_not_distinct(graph: &mut Graph, condition: Expr) -> Expr {
    collapse(graph, condition, true)
}

/// `as_condition` says that UNKNOWN counts as FALSE here.
#[inline]
fn collapse(graph: &mut Graph, expr: Expr, as_condition: bool) -> Expr {
    let may_be_spelt_out = graph.contents(expr).contains(Contents::NULL_TEST);
    if may_be_spelt_out { collapse_within(graph, expr, as_condition) } else { expr }
}

fn collapse_within(graph: &mut Graph, expr: Expr, as_condition: bool) -> Expr {
    let passes_on = match graph.func(expr) {
        Some(Func::And | Func::Or) => as_condition,
        func => matches!(func, Some(Func::IsTrue | Func::IsNotTrue)),
    };
    let args = Exprs::from(graph.args(expr));
    let args: Exprs = deep(|| args.iter().map(|&arg| collapse(graph, arg, passes_on)).collect());
    let expr = graph.with_args(expr, args);
    let operands = not_distinct_operands(graph, expr, as_condition);
    operands.map_or(expr, |operands| graph.call(Func::IsNotDistinctFrom, operands))
}

fn not_distinct_operands(graph: &Graph, expr: Expr, as_condition: bool) -> Option<[Expr; 2]> {
    let args_of = |expr, func| (graph.func(expr) == Some(func)).then(|| graph.args(expr));
    let tested = |expr| args_of(expr, Func::IsNull)?.first().copied();
    let (a, b, equality) = match (graph.func(expr)?, graph.args(expr)) {
        (Func::Or, &[x, y]) => {
            let (nulls, equal) = if graph.func(x) == Some(Func::And) { (x, y) } else { (y, x) };
            let &[a, b] = args_of(nulls, Func::And)? else { return None };
            let equality = match args_of(equal, Func::IsTrue) {
                Some(&[equality]) => equality,
                // Without IS TRUE, the OR is UNKNOWN and not FALSE when just one side is NULL.
                _ if as_condition || !graph.ty(equal).nullable => equal,
                _ => return None,
            };
            (tested(a)?, tested(b)?, equality)
        }
        (Func::Case, &[a, b, b_again, a_again, equality])
            if graph.same(a, a_again) && graph.same(b, b_again) =>
        {
            (tested(a)?, tested(b)?, equality)
        }
        _ => return None,
    };
    let &[x, y] = args_of(equality, Func::Eq)? else { return None };
    let [x, y] = [x, y].map(|side| graph.normal(simplify::remove_nullability_cast(graph, side)));
    let tested = (graph.normal(a), graph.normal(b));
    (tested == (x, y) || tested == (y, x)).then_some([a, b])
}
