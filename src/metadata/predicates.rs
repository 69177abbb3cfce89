//! The conditions that hold for every row of a plan.

use std::ops::Bound;

use itertools::Itertools;
use smallvec::SmallVec;

use super::inference::infer;
use super::memo::{derive, remember};
use super::terms::{lasting_terms, restatements};
use crate::plan::memo::Inference;
use crate::plan::{
    AggFunc, Aggregate, Columns, Expr, Exprs, Func, Graph, Join, Kind, Label, Op, Rel, Sarg,
    SetKind, SubQueryKind, UnknownAs, Value, Values,
};
use crate::simplify::{self, Simplifier, is_always_true, strong};
use crate::util::{HashMap, HashSet, IndexMap};

/// How many of its input's predicates a filter passes on, so that a stack of them stays linear.
const MAX_INHERITED: usize = 256;

pub(super) fn of(graph: &mut Graph, rel: Rel) -> Exprs {
    // Calcite knows nothing of a scan's rows, even if it has taken a filter over.
    if graph.kind(rel) == Kind::Other
        && matches!(graph.op(rel), Op::Custom(scan) if scan.attribute("table").is_some())
    {
        return Exprs::default();
    }
    derive(graph, rel, |answers| &mut answers.predicates, pull_up)
}

fn pull_up(graph: &mut Graph, rel: Rel) -> Exprs {
    let first = |graph: &mut Graph| of(graph, graph.input(rel));
    match graph.op(rel) {
        Op::Sort(_) | Op::Exchange(_) | Op::Sample(_) | Op::Correlate(_) => first(graph),
        Op::Filter(filter) => {
            let inherited = first(graph);
            let inherited = &inherited[inherited.len().saturating_sub(MAX_INHERITED)..];
            let own = lasting_terms(graph, filter.condition, &filter.variables);
            inherited.iter().copied().chain(own).collect()
        }
        Op::Project(project) => projected(graph, rel, &project.exprs),
        Op::Aggregate(aggregate) => aggregated(graph, rel, &aggregate),
        Op::Join(join) => joined(graph, rel, &join).pulled_up,
        Op::Values(values) => listed(graph, rel, &values),
        Op::SetOp(set) => match set.kind {
            SetKind::Union => united(graph, rel),
            SetKind::Intersect => intersected(graph, rel),
            SetKind::Minus => of_input(graph, rel, 0).into(),
        },
        _ => Exprs::default(),
    }
}

pub(super) fn joined(graph: &mut Graph, rel: Rel, join: &Join) -> Inference {
    let inherited = [0, 1].map(|side| of(graph, graph.inputs(rel)[side]));
    infer(graph, rel, join, inherited)
}

/// `expr` with the column types of `rel`. Calcite compares columns by position alone.
pub(super) fn retyped(graph: &mut Graph, expr: Expr, rel: Rel) -> Expr {
    graph.replace_columns(expr, |graph, index, _| graph.column_of(rel, index))
}

fn equals_constant(graph: &mut Graph, rel: Rel, index: usize, constant: Expr) -> Expr {
    let column = graph.column_of(rel, index);
    if graph.is_null(constant) {
        return graph.call(Func::IsNull, [column]);
    }
    let nullable = graph.ty(column).nullable || graph.ty(constant).nullable;
    graph.call(if nullable { Func::IsNotDistinctFrom } else { Func::Eq }, [column, constant])
}

fn projected(graph: &mut Graph, rel: Rel, exprs: &[Expr]) -> Exprs {
    let input = graph.input(rel);
    let inherited = of(graph, input);
    let mut predicates = Vec::new();
    let mut copies = HashMap::<usize, SmallVec<[usize; 2]>>::default();
    copies.reserve(if inherited.is_empty() { 0 } else { exprs.len() });
    for (index, &expr) in exprs.iter().enumerate() {
        match graph.as_column(expr) {
            Some(_) if inherited.is_empty() => {}
            Some(column) => copies.entry(column).or_default().push(index),
            None if simplify::is_constant(graph, expr) => {
                predicates.push(equals_constant(graph, rel, index, expr));
            }
            None => {}
        }
    }
    for &predicate in &inherited {
        let used = graph.columns_used(&[predicate]);
        let kept = used.iter().filter(|column| copies.contains_key(column)).collect_vec();
        let predicate = match kept.len() == used.len() {
            true => Some(predicate),
            false => some_not_null(graph, input, predicate, &kept),
        };
        if let Some(predicate) = predicate.filter(|&it| !is_always_true(graph, it)) {
            predicates.extend(restatements(graph, predicate, |column| copies[&column].to_vec()));
        }
    }
    predicates.into()
}

/// What `predicate` still says of `columns` when its others are gone: that they are not all NULL.
fn some_not_null(
    graph: &mut Graph,
    input: Rel,
    predicate: Expr,
    columns: &[usize],
) -> Option<Expr> {
    let mut tests = Vec::new();
    for &index in columns {
        let column = graph.column_of(input, index);
        if graph.ty(column).nullable && strong::is_null(graph, predicate, &[index].into()) {
            tests.push(graph.call(Func::IsNotNull, [column]));
        }
    }
    (!tests.is_empty()).then(|| graph.or(tests))
}

fn aggregated(graph: &mut Graph, rel: Rel, op: &Aggregate) -> Exprs {
    if op.group.is_empty() {
        return Exprs::default();
    }
    let mut predicates = Vec::new();
    for &predicate in &of(graph, graph.input(rel)) {
        let used = graph.columns_used(&[predicate]);
        // An empty grouping set has a row even when a FALSE condition has left none.
        if op.grouping_sets().iter().all(|set| used.is_subset(set) && !set.is_empty()) {
            predicates.push(graph.map_columns(predicate, |c| op.group.position(c).unwrap_or(c)));
        }
    }
    for (call, index) in op.calls.iter().zip(op.group.len()..) {
        if let (AggFunc::LiteralAgg, &[constant]) = (call.func, &*call.constants) {
            predicates.push(equals_constant(graph, rel, index, constant));
        }
    }
    predicates.into()
}

fn listed(graph: &mut Graph, rel: Rel, values: &Values) -> Exprs {
    let predicate = |index| {
        let cells = values.rows().map(|row| row[index]).collect_vec();
        if cells.iter().all_equal() {
            return Some(equals_constant(graph, rel, index, *cells.first()?));
        }
        let column = graph.column_of(rel, index);
        let ty = graph.ty(column);
        if !ty.kind.is_plain() {
            return None;
        }
        let sarg = points(graph, &cells)?;
        let sarg = graph.literal(Value::Sarg(sarg.into()), ty.with_nullable(false));
        Some(graph.call(Func::Search, [column, sarg]))
    };
    (0..values.row.types.len()).filter_map(predicate).collect()
}

/// The set of the values of `literals`, if they can be compared.
fn points(graph: &Graph, literals: &[Expr]) -> Option<Sarg> {
    let values: Vec<_> =
        literals.iter().map(|&cell| graph.as_literal(cell)).collect::<Option<_>>()?;
    let (nulls, mut values): (Vec<_>, Vec<_>) =
        values.into_iter().partition(|v| **v == Value::Null);
    values.iter().try_for_each(|value| value.compare(values[0]).map(drop))?;
    values.sort_by(|a, b| a.compare(b).unwrap_or(std::cmp::Ordering::Equal));
    values.dedup_by(|a, b| a.compare(b).is_some_and(|order| order.is_eq()));
    let point = |value: &Value| (Bound::Included(value.clone()), Bound::Included(value.clone()));
    let null_as = if nulls.is_empty() { UnknownAs::Unknown } else { UnknownAs::True };
    Some(Sarg::new(values.into_iter().map(point).collect(), null_as))
}

/// The predicates of one input of a set operation, with the column types of the result.
fn of_input(graph: &mut Graph, rel: Rel, index: usize) -> Vec<Expr> {
    let predicates = of(graph, graph.inputs(rel)[index]);
    predicates.iter().map(|&predicate| retyped(graph, predicate, rel)).collect()
}

/// What all the inputs have in common, and the OR of what is left of each.
fn united(graph: &mut Graph, rel: Rel) -> Exprs {
    let count = graph.inputs(rel).len();
    let mut lists = Vec::with_capacity(count);
    // For each predicate of the first input, how many inputs in a row have it.
    let mut runs = IndexMap::<Expr, (Expr, usize)>::default();
    for index in 0..count {
        let list = of_input(graph, rel, index);
        if list.is_empty() {
            return Exprs::default();
        }
        for &predicate in &list {
            if index == 0 {
                runs.entry(graph.normal(predicate)).or_insert((predicate, 1));
            } else if let Some((_, run)) = runs.get_mut(&graph.normal(predicate)) {
                *run += usize::from(*run == index);
            }
        }
        lists.push(list);
    }
    let mut alternatives = Vec::with_capacity(count);
    for (index, mut list) in lists.into_iter().enumerate() {
        let run = |predicate: &Expr| runs.get(&graph.normal(*predicate)).map_or(0, |it| it.1);
        list.retain(|predicate| run(predicate) < count);
        list.retain(|&predicate| !is_long_list(graph, predicate));
        list.sort_by_key(|predicate| run(predicate).max(index));
        alternatives.push(simplify::and(graph, list));
    }
    let either = graph.or(alternatives);
    let either = Simplifier::new().unknown_as(UnknownAs::False).simplify(graph, either);
    let common = runs.into_values().filter(|&(_, run)| run == count).map(|(common, _)| common);
    common.chain((!is_always_true(graph, either)).then_some(either)).collect()
}

/// Whether `predicate` lists so many alternatives that a nest of unions would take quadratic time
/// to add its own to them.
fn is_long_list(graph: &Graph, predicate: Expr) -> bool {
    let mut alternatives = 0;
    graph.visit(predicate, |part| {
        alternatives += match (graph.func(part), graph.as_literal(part)) {
            (Some(Func::Or), _) => graph.args(part).len(),
            (_, Some(Value::Sarg(sarg))) => sarg.ranges.len(),
            _ => 0,
        };
        alternatives <= MAX_INHERITED
    });
    alternatives > MAX_INHERITED
}

/// The predicates of all the inputs, less those that another implies.
fn intersected(graph: &mut Graph, rel: Rel) -> Exprs {
    let mut strongest: Vec<Expr> = Vec::new();
    let mut seen = HashSet::default();
    for index in 0..graph.inputs(rel).len() {
        for new in of_input(graph, rel, index) {
            if strongest.len() < MAX_INHERITED
                && seen.insert(graph.normal(new))
                && !strongest.iter().any(|&old| implies(graph, old, new))
            {
                strongest.retain(|&old| !implies(graph, new, old));
                strongest.push(new);
            }
        }
    }
    strongest.into()
}

fn implies(graph: &mut Graph, premise: Expr, conclusion: Expr) -> bool {
    let premises = [premise];
    let simplifier = Simplifier::new().predicates(&premises).unknown_as(UnknownAs::False);
    let rest = simplifier.simplify(graph, conclusion);
    is_always_true(graph, rest)
}

/// Whether all the keys of the aggregate at `rel` are constant.
pub(super) fn has_one_group(graph: &mut Graph, rel: Rel, op: &Aggregate) -> bool {
    op.is_simple() && {
        let predicates = of(graph, graph.input(rel));
        op.group.is_subset(&fixed_columns(graph, &predicates))
    }
}

fn fixed_columns(graph: &mut Graph, predicates: &[Expr]) -> Columns {
    let constants = simplify::constants(graph, predicates);
    constants.into_iter().filter_map(|(fixed, _)| graph.as_column(fixed)).collect()
}

/// The columns that have one value in all rows, be it that of an uncorrelated sub-query.
pub(super) fn constant_columns(graph: &mut Graph, rel: Rel) -> Columns {
    let find = |graph: &mut Graph| {
        let predicates = of(graph, rel);
        let mut columns = fixed_columns(graph, &predicates);
        for &predicate in &predicates {
            if let (Some(Func::Eq | Func::IsNotDistinctFrom), &[a, b]) =
                (graph.func(predicate), graph.args(predicate))
            {
                let fixed = [(a, b), (b, a)].into_iter().filter(|&(_, to)| is_one_value(graph, to));
                columns.extend(fixed.filter_map(|(column, _)| graph.as_column(column)));
            }
        }
        columns
    };
    remember(graph, rel, |answers| &mut answers.constant_columns, find)
}

fn is_one_value(graph: &Graph, expr: Expr) -> bool {
    match graph.label(expr) {
        Label::Literal(_) => true,
        Label::SubQuery(SubQueryKind::Scalar, _) => graph.free_fields(expr).is_empty(),
        _ => false,
    }
}
