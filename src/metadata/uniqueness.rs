//! Whether two rows can agree on some columns.

use std::borrow::Cow;

use super::bounds::at_most_one;
use super::memo::{answers, expanded};
use super::predicates::constant_columns;
use super::{JoinKeys, sides, split};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Class, Columns, Expr, Exprs, Func, Graph, Join, JoinType, Op, Rel,
    SetKind, SetOp, Value, Values,
};
use crate::util::{HashSet, deep};

/// How many operators are searched for a quick answer.
const MOST_STEPS: usize = 64;

/// Whether it is known that no two rows agree on `columns`.
pub(super) fn is_unique(
    graph: &mut Graph,
    rel: Rel,
    columns: &Columns,
    ignore_nulls: bool,
) -> bool {
    !lacks_key(graph, rel, columns.clone(), &mut { MOST_STEPS })
        && unique(graph, rel, columns, ignore_nulls) == Some(true)
}

/// Whether some source of the rows has no key among `given` and the columns that conditions mention.
/// Only those can be constant, so this spares most plans the search for their predicates.
fn lacks_key(graph: &Graph, rel: Rel, mut given: Columns, steps: &mut usize) -> bool {
    let Some(left) = steps.checked_sub(1) else { return false };
    *steps = left;
    match graph.op(rel) {
        Op::Scan(scan) => !scan.table.keys.iter().any(|key| key.is_subset(&given)),
        Op::SetOp(set) => set.kind == SetKind::Union && set.all,
        Op::Filter(filter) => {
            given = given.union(&graph.columns_used(&[filter.condition]));
            lacks_key(graph, graph.input(rel), given, steps)
        }
        Op::Project(project) => {
            let exprs: Exprs =
                given.iter().filter_map(|it| project.exprs.get(it).copied()).collect();
            lacks_key(graph, graph.input(rel), graph.columns_used(&exprs), steps)
        }
        Op::Join(join) => {
            let (left, right, left_width) = sides(graph, rel);
            let [of_left, of_right] =
                split(&given.union(&graph.columns_used(&[join.condition])), left_width);
            lacks_key(graph, left, of_left, steps)
                || join.join_type.projects_right() && lacks_key(graph, right, of_right, steps)
        }
        _ => false,
    }
}

/// `None` says that an operator beneath has no answer, on which Calcite's joins give up.
pub(super) fn unique(
    graph: &mut Graph,
    rel: Rel,
    columns: &Columns,
    ignore_nulls: bool,
) -> Option<bool> {
    let key = (columns.clone(), ignore_nulls);
    if let Some(&answer) = answers(graph, rel).unique.get(&key) {
        return answer;
    }
    let answer = deep(|| decide(graph, rel, columns, ignore_nulls));
    answers(graph, rel).unique.insert(key, answer);
    answer
}

fn decide(graph: &mut Graph, rel: Rel, columns: &Columns, ignore_nulls: bool) -> Option<bool> {
    let rel = expanded(graph, rel);
    let op = graph.op(rel);
    if op == Op::SetOp(SetOp::new(SetKind::Union, true)) {
        // This spares finding the predicates of every branch.
        return Some(false);
    }
    let columns = columns.union(&constant_columns(graph, rel));
    let of_input = |graph: &mut Graph, index: usize, columns: &Columns| {
        unique(graph, *graph.inputs(rel).get(index)?, columns, ignore_nulls)
    };
    let projected = |graph: &mut Graph, exprs: &[Expr]| {
        let exprs = columns.iter().filter_map(|column| exprs.get(column));
        let sources = exprs.filter_map(|&expr| source(graph, expr, ignore_nulls)).collect();
        of_input(graph, 0, &sources)
    };
    match op {
        Op::Scan(scan) => Some(scan.table.keys.iter().any(|key| key.is_subset(&columns))),
        Op::Values(values) => Some(distinct_rows(graph, &values, &columns) == values.count),
        Op::Sort(_) | Op::Aggregate(_) if at_most_one(graph, rel) => Some(true),
        Op::Filter(_) | Op::Sort(_) | Op::Exchange(_) => of_input(graph, 0, &columns),
        Op::Project(project) => projected(graph, &project.exprs),
        Op::Calc(calc) => projected(graph, &calc.exprs),
        Op::Aggregate(op) => aggregated(graph, graph.input(rel), &op, &columns, ignore_nulls),
        Op::SetOp(set) if !set.all && columns.len() >= graph.peek_types(rel).len() => Some(true),
        Op::SetOp(set) => match set.kind {
            SetKind::Union => Some(false),
            SetKind::Minus => of_input(graph, 0, &columns),
            SetKind::Intersect => Some(
                (0..graph.inputs(rel).len()).any(|i| of_input(graph, i, &columns) == Some(true)),
            ),
        },
        Op::Join(join) => joined(graph, rel, &join, &columns, ignore_nulls),
        Op::Correlate(op) => match split(&columns, sides(graph, rel).2) {
            [left, _] if !op.join_type.projects_right() => of_input(graph, 0, &left),
            [left, right] if left.is_empty() || right.is_empty() => None,
            [left, right] => Some(of_input(graph, 0, &left)? & of_input(graph, 1, &right)?),
        },
        _ if graph.class(rel).is_some_and(Class::is_converter) => of_input(graph, 0, &columns),
        _ => None,
    }
}

/// The input column that a projected expression is. Without NULL, a cast to NOT NULL is one too.
fn source(graph: &Graph, expr: Expr, ignore_nulls: bool) -> Option<usize> {
    match (graph.func(expr), graph.args(expr)) {
        (Some(Func::Cast), &[arg]) if ignore_nulls => {
            graph.as_column(arg).filter(|_| graph.ty(arg).equals_sans_nullability(graph.ty(expr)))
        }
        _ => graph.as_column(expr),
    }
}

fn joined(
    graph: &mut Graph,
    rel: Rel,
    join: &Join,
    columns: &Columns,
    ignore_nulls: bool,
) -> Option<bool> {
    let (left, right, left_width) = sides(graph, rel);
    let (inputs, mut asked) = ([left, right], split(columns, left_width));
    if !join.join_type.projects_right() {
        return unique(graph, left, &asked[0], ignore_nulls);
    }
    if join.join_type == JoinType::Full && !ignore_nulls {
        return Some(false);
    }
    let keys = JoinKeys::of(graph, join.condition, left_width);
    let key_sets = keys.sets();
    for side in [0, 1] {
        // Keys that equal those of a single row are constant.
        if join.join_type == JoinType::Inner && at_most_one(graph, inputs[1 - side]) {
            asked[side] = asked[side].union(&key_sets[side]);
        }
    }
    let mut is_unique = |side: usize| unique(graph, inputs[side], &asked[side], ignore_nulls);
    if asked.iter().all(|columns| !columns.is_empty()) && is_unique(0)? & is_unique(1)? {
        return Some(true);
    }
    let nulls_never_match = ignore_nulls && !keys.null_safe.contains(&true);
    for (side, padded) in [(0, join.join_type.pads_left()), (1, join.join_type.pads_right())] {
        if asked[side].is_empty() {
            continue;
        }
        if padded {
            break;
        }
        if unique(graph, inputs[side], &asked[side], ignore_nulls)?
            && unique(graph, inputs[1 - side], &key_sets[1 - side], nulls_never_match)?
        {
            return Some(true);
        }
    }
    Some(false)
}

fn aggregated(
    graph: &mut Graph,
    input: Rel,
    op: &Aggregate,
    columns: &Columns,
    ignore_nulls: bool,
) -> Option<bool> {
    let has_all_keys = Columns::range(0..op.group.len()).is_subset(columns);
    if !op.is_simple() {
        let full_sets = op.grouping_sets().iter().filter(|&set| *set == op.group).count();
        return ignore_nulls.then_some(has_all_keys && full_sets <= 1);
    }
    if has_all_keys {
        return Some(true);
    }
    let picked_from = |first_call: usize| {
        let calls = columns.iter().filter_map(move |c| op.calls.get(c.checked_sub(first_call)?));
        calls.filter_map(picked_column)
    };
    // Calcite takes output positions for input ones. What it finds so is then checked.
    let mut claimed = columns.intersection(&op.group);
    claimed.extend(picked_from(op.group.end()));
    if !unique(graph, input, &claimed, ignore_nulls)? {
        return Some(false);
    }
    let keys = op.group.iter().enumerate().filter(|&(index, _)| columns.contains(index));
    let keys: Columns = keys.map(|(_, key)| key).collect();
    // Two calls may pick from different rows, so only one counts at a time.
    let with_one_pick = picked_from(op.group.len()).map(|pick| keys.union(&[pick].into()));
    let mut candidates = [keys.clone()].into_iter().chain(with_one_pick);
    Some(candidates.any(|columns| unique(graph, input, &columns, ignore_nulls) == Some(true)))
}

/// The column of which the call gives one of the group's own values.
pub(super) fn picked_column(call: &AggCall) -> Option<usize> {
    let picks = matches!(call.func, AggFunc::Min | AggFunc::Max | AggFunc::AnyValue);
    call.args.first().copied().filter(|_| picks && call.filter.is_none())
}

/// The number of different rows in `columns` of `values`.
pub(super) fn distinct_rows(graph: &Graph, values: &Values, columns: &Columns) -> usize {
    let value = |&cell: &Expr| {
        graph.as_literal(cell).map(|value| match value {
            Value::Exact(number) => Cow::Owned(Value::Exact(number.normalized())),
            value => Cow::Borrowed(value),
        })
    };
    let key = |row: &[Expr]| columns.iter().filter_map(|c| row.get(c)).map(value).collect();
    values.rows().map(key).collect::<HashSet<Vec<_>>>().len()
}
