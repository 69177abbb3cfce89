//! An aggregate without keys gives a row even for no rows. Once it groups by a left row's values,
//! that row is gone: it must be put back, unless nothing above can tell.

use super::flat::{Step, Stuck};
use crate::builder::correlation_columns;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Correlate, Expr, Func, Graph, Join, JoinType, Kind, Op,
    Rel, SetKind, Value,
};
use crate::simplify::{self, Simplifier, strong};
use crate::util::HashMap;

/// The operators above one, outermost first, each with the input that leads to it.
pub(super) type Ancestors = Vec<(Rel, usize)>;

pub(super) const LOSES_ROW: &str =
    "loses the row that an aggregate in a sub-query gives for no rows";

/// Whether `call` is NULL over no rows.
fn is_null_when_empty(call: &AggCall) -> bool {
    call.ty.nullable && call.func.stock_name().is_some() && call.func != AggFunc::LiteralAgg
}

/// Whether a row whose arguments are NULL makes no difference to `call`.
pub(super) fn skips_null_row(call: &AggCall) -> bool {
    use AggFunc::*;
    let skips = matches!(call.func, Count | Sum | Sum0 | Min | Max | Avg | AnyValue | Mode)
        || matches!(call.func, StddevPop | StddevSamp | Stddev | VarPop | VarSamp | Variance)
        || matches!(call.func, CovarPop | CovarSamp | RegrSxx | RegrSyy | RegrCount | CountIf)
        || matches!(call.func, BoolAnd | BoolOr | Every | SomeTrue | LogicalAnd | LogicalOr)
        || matches!(call.func, BitAnd | BitOr | BitXor | ApproxCountDistinct | ListAgg);
    skips && !call.args.is_empty()
}

pub(super) fn has_empty_set(aggregate: &Aggregate) -> bool {
    aggregate.grouping_sets().iter().any(Columns::is_empty)
}

/// Whether Calcite knows `call` to be 0 over no rows.
pub(super) fn is_count(call: &AggCall) -> bool {
    matches!(call.func, AggFunc::Count | AggFunc::RegrCount)
}

/// What `call` gives over no rows, if that is known.
fn result_for_no_rows(graph: &mut Graph, call: &AggCall) -> Option<Expr> {
    use AggFunc::*;
    Some(match call.func {
        _ if is_null_when_empty(call) => graph.null(call.ty),
        Count | RegrCount => graph.integer(0),
        CountIf | ApproxCountDistinct | Sum0 => simplify::zero(graph, call.ty),
        Grouping | GroupingId if call.args.len() < 63 => {
            graph.literal(Value::from((1i64 << call.args.len()) - 1), call.ty)
        }
        LiteralAgg => *call.constants.first()?,
        _ => return None,
    })
}

/// After an outer join that pads where `aggregate` had no rows, has `exprs` give its results for
/// that case. `columns` says where its columns are among them.
pub(super) fn put_back(
    graph: &mut Graph,
    above: &Ancestors,
    aggregate: &Aggregate,
    columns: &[usize],
    exprs: &mut [Expr],
) -> Step<()> {
    let (keys, mut results) = (aggregate.group.len(), Vec::new());
    for call in aggregate.calls.iter() {
        let right = result_for_no_rows(graph, call).ok_or(Stuck::MustStay(LOSES_ROW))?;
        results.push([right, if is_count(call) { right } else { graph.null(call.ty) }]);
    }
    let rows = (keys..).zip(results.iter().copied()).collect();
    let is_needed = tells_apart(graph, above, rows).unwrap_or(true);
    if is_needed {
        graph.corrects("takes every aggregate but COUNT to be NULL over no rows");
    }
    for (result, &column) in results.iter().zip(&columns[keys..]) {
        let default = result[usize::from(!is_needed)];
        if !graph.is_null(default) {
            let is_there = graph.call(Func::IsNotNull, [exprs[column]]);
            exprs[column] = graph.call(Func::Case, [is_there, exprs[column], default]);
        }
    }
    Ok(())
}

/// Whether the plan can tell two rows apart that are equal but for the literals in `rows`.
/// `None` is unknown.
fn tells_apart(
    graph: &mut Graph,
    above: &Ancestors,
    mut rows: HashMap<usize, [Expr; 2]>,
) -> Option<bool> {
    let mut above = above.iter().rev();
    while rows.values().any(|&[a, b]| graph.as_literal(a) != graph.as_literal(b)) {
        let &(rel, side) = above.next()?;
        let offset = side * graph.width(graph.input(rel));
        rows = rows.into_iter().map(|(column, values)| (column + offset, values)).collect();
        let (op, mut results) = (graph.op(rel), HashMap::default());
        let is_blind = |&it: &Expr| graph.has_over(it) || graph.has_sub_query(it);
        (!op.scalars().iter().any(is_blind)).then_some(())?;
        for (index, scalar) in op.scalars().into_iter().enumerate() {
            let values = [0, 1].map(|which| {
                let known =
                    |_: &mut Graph, at, column| rows.get(&at).map_or(column, |it| it[which]);
                let value = graph.replace_columns(scalar, known);
                Simplifier::new().simplify(graph, value)
            });
            if op.kind() == Kind::Project && values.iter().all(|&it| graph.as_literal(it).is_some())
            {
                results.insert(index, values);
            } else if !graph.same(values[0], values[1]) {
                return Some(true);
            }
        }
        match op {
            Op::Project(_) => rows = results,
            Op::Correlate(op) if side == 0 => {
                let read = correlation_columns(graph, op.variable, graph.inputs(rel)[1]);
                (!read.iter().any(|column| rows.contains_key(&column))).then_some(())?;
            }
            Op::Join(Join { join_type, .. }) | Op::Correlate(Correlate { join_type, .. })
                if side == 1 && !join_type.projects_right() =>
            {
                break;
            }
            Op::Filter(_) | Op::Join(_) | Op::Correlate(_) => {}
            _ => return None,
        }
    }
    Some(false)
}

/// Whether the whole plan gives the same without the row that `aggregate` gives for no rows.
pub(super) fn may_lose_row(graph: &Graph, above: &Ancestors, aggregate: &Aggregate) -> bool {
    let keys = aggregate.group.len();
    let calls = aggregate.calls.iter().enumerate().filter(|(_, call)| is_null_when_empty(call));
    let nulls = (0..keys).chain(calls.map(|(index, _)| keys + index)).collect();
    Doubtful { nulls, is_alone: true }.makes_no_difference(graph, above)
}

/// Whether the whole plan gives the same, whichever rows come that are NULL in `nulls`.
pub(super) fn rejects(graph: &Graph, above: &Ancestors, nulls: Columns) -> bool {
    Doubtful { nulls, is_alone: false }.makes_no_difference(graph, above)
}

/// What is known of the rows that may be missing or spurious.
struct Doubtful {
    nulls: Columns,
    /// Whether there is one, and the operator has no other row.
    is_alone: bool,
}

enum Fate {
    Harmless,
    Harmful,
    /// The operator's own rows are in doubt.
    PassedOn(Doubtful),
}

impl Doubtful {
    fn makes_no_difference(mut self, graph: &Graph, above: &Ancestors) -> bool {
        for &(rel, side) in above.iter().rev() {
            match self.fate(graph, rel, side) {
                Fate::Harmless => return true,
                Fate::Harmful => return false,
                Fate::PassedOn(next) => self = next,
            }
        }
        false
    }

    fn fate(self, graph: &Graph, rel: Rel, side: usize) -> Fate {
        match graph.op(rel) {
            Op::Filter(filter) if strong::is_not_true(graph, filter.condition, &self.nulls) => {
                Fate::Harmless
            }
            Op::Filter(_) => Fate::PassedOn(self),
            Op::Project(project)
                if self.is_alone || !project.exprs.iter().any(|&it| graph.has_over(it)) =>
            {
                let is_null = |&at: &usize| strong::is_null(graph, project.exprs[at], &self.nulls);
                let nulls = (0..project.exprs.len()).filter(is_null).collect();
                Fate::PassedOn(Self { nulls, ..self })
            }
            Op::Sort(sort) if self.is_alone || sort.offset.or(sort.fetch).is_none() => {
                Fate::PassedOn(self)
            }
            Op::SetOp(set) if set.kind == SetKind::Union => {
                Fate::PassedOn(Self { is_alone: false, ..self })
            }
            Op::Aggregate(aggregate) if aggregate.is_simple() => self.grouped(&aggregate),
            Op::Join(join) => self.joined(graph, rel, side, join.join_type, Some(join.condition)),
            Op::Correlate(op) => self.joined(graph, rel, side, op.join_type, op.condition),
            _ => Fate::Harmful,
        }
    }

    fn grouped(self, aggregate: &Aggregate) -> Fate {
        if !aggregate.group.is_empty() {
            let nulls = self.nulls.iter().filter_map(|column| aggregate.group.position(column));
            return Fate::PassedOn(Self { nulls: nulls.collect(), ..self });
        }
        let ignores = |call: &AggCall| {
            (skips_null_row(call) || call.func == AggFunc::SingleValue && self.is_alone)
                && call.args.first().is_some_and(|&arg| self.nulls.contains(arg))
        };
        if aggregate.calls.iter().all(ignores) { Fate::Harmless } else { Fate::Harmful }
    }

    fn joined(self, graph: &Graph, rel: Rel, side: usize, ty: JoinType, on: Option<Expr>) -> Fate {
        use JoinType::{Anti, Inner, Left, LeftMark, Right, Semi};
        let nulls = self.nulls.shift((side * graph.width(graph.input(rel))) as isize);
        let needs_partner = matches!((ty, side), (Inner | Semi, _) | (Left | Anti, 1) | (Right, 0));
        let is_padded = matches!((ty, side), (Left, 1) | (Right, 0));
        let is_like_padding =
            self.is_alone && self.nulls.len() == graph.width(graph.inputs(rel)[side]);
        if needs_partner && on.is_some_and(|on| strong::is_not_true(graph, on, &nulls))
            || is_padded && is_like_padding
        {
            Fate::Harmless
        } else if matches!((ty, side), (Inner, _) | (Left | Semi | Anti | LeftMark, 0) | (Right, 1))
            || is_padded
        {
            Fate::PassedOn(Self { nulls, is_alone: false })
        } else {
            Fate::Harmful
        }
    }
}
