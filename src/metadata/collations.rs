//! The orders that a plan's rows are known to be in.

use std::cmp::Ordering;

use itertools::Itertools;

use super::memo::derive;
use crate::plan::{
    Collation, Direction, Expr, Func, Graph, List, Nulls, Op, Rel, SortKey, Type, TypeKind, Value,
    Values,
};
use crate::util::{HashMap, deep};

/// Copied columns multiply orders, and VALUES has one from each column on.
const MAX_COLLATIONS: usize = 256;

pub(super) fn of(graph: &mut Graph, rel: Rel) -> List<Collation> {
    derive(graph, rel, |answers| &mut answers.collations, find)
}

fn find(graph: &mut Graph, rel: Rel) -> List<Collation> {
    let first = |graph: &mut Graph| of(graph, graph.input(rel));
    match graph.op(rel) {
        Op::Scan(scan) => scan.table.collations[..].into(),
        Op::Values(values) => listed(graph, &values),
        Op::Sort(sort) => [sort.collation].into(),
        Op::Exchange(exchange) => exchange.collation.into_iter().collect(),
        Op::Filter(_) | Op::Window(_) => first(graph),
        Op::Project(project) => projected(&first(graph), graph, &project.exprs),
        Op::Calc(calc) => projected(&first(graph), graph, &calc.exprs),
        _ => List::default(),
    }
}

/// From each column that ascends, the order on it and on each later column that breaks its ties.
fn listed(graph: &Graph, values: &Values) -> List<Collation> {
    let compare = |a: Expr, b: Expr| match (graph.as_literal(a)?, graph.as_literal(b)?) {
        (Value::Null, Value::Null) => Some(Ordering::Equal),
        (Value::Null, _) => Some(Ordering::Greater),
        (_, Value::Null) => Some(Ordering::Less),
        (a, b) => a.compare(b),
    };
    let width = values.row.types.len().min(MAX_COLLATIONS);
    let from = |start: usize| {
        let mut ties = values.rows().collect_vec().into_iter().tuple_windows().collect_vec();
        let mut keys = Vec::new();
        for column in start..width {
            let order = |(a, b): &(&[Expr], &[Expr])| compare(a[column], b[column]);
            if ties.iter().all(|pair| order(pair).is_some_and(Ordering::is_le)) {
                ties.retain(|pair| order(pair) == Some(Ordering::Equal));
                keys.push(SortKey::new(column, Direction::Ascending));
            } else if column == start {
                return None;
            }
        }
        Some(keys.into())
    };
    (0..width).filter_map(from).collect()
}

fn projected(inherited: &[Collation], graph: &Graph, exprs: &[Expr]) -> List<Collation> {
    if inherited.is_empty() {
        return List::default();
    }
    let mut copies = HashMap::<usize, Vec<usize>>::default();
    let mut computed = Vec::new();
    for (index, &expr) in exprs.iter().enumerate() {
        if let Some(column) = graph.as_column(expr) {
            copies.entry(column).or_default().push(index);
        } else if let Some(trend) = trend(graph, expr, inherited) {
            let key = SortKey::new(index, trend.direction);
            computed.extend((!graph.ty(expr).nullable || key.nulls == trend.nulls).then_some(key));
        }
    }
    let choices = |key: &SortKey| {
        let key = *key;
        copies.get(&key.key).into_iter().flatten().map(move |&copy| key.with_key(copy))
    };
    let columns = |keys: &Vec<SortKey>| keys.iter().map(|key| key.key).collect_vec();
    (inherited.iter())
        .flat_map(|collation| collation.iter().map(choices).multi_cartesian_product())
        .take(MAX_COLLATIONS)
        .chain([computed])
        .filter(|keys| !keys.is_empty())
        .sorted_by_key(columns)
        .dedup_by(|a, b| columns(a) == columns(b))
        .map(Collation::from)
        .collect()
}

/// Which way `expr` runs over rows that are in the given orders, if it never turns.
fn trend(graph: &Graph, expr: Expr, orders: &[Collation]) -> Option<SortKey<()>> {
    if let Some(column) = graph.as_column(expr) {
        let mut leading = orders.iter().filter_map(|order| order.first());
        return leading.find(|key| key.key == column).map(|key| key.with_key(()));
    }
    let of = |arg| deep(|| trend(graph, arg, orders));
    let reversed = |key: SortKey<()>| match key.direction {
        Direction::Ascending => SortKey { direction: Direction::Descending, ..key },
        Direction::Descending => SortKey { direction: Direction::Ascending, ..key },
    };
    let both = |a: SortKey<()>, b: SortKey<()>| {
        let nulls = if a.nulls == b.nulls { a.nulls } else { Nulls::Unspecified };
        (a.direction == b.direction).then_some(SortKey { nulls, ..a })
    };
    let is_year =
        |unit| matches!(graph.as_literal(unit), Some(Value::Symbol(it)) if &**it == "YEAR");
    // Shared operands would be followed once for each use.
    let small = graph.size(expr) <= MAX_COLLATIONS;
    match (graph.func(expr)?, graph.args(expr)) {
        (Func::CurrentDate | Func::CurrentTimestamp, _) => {
            Some(SortKey::new((), Direction::Ascending))
        }
        (Func::Floor | Func::Ceil, &[arg, ..]) => of(arg),
        (Func::Extract, &[unit, arg]) if is_year(unit) => of(arg),
        (Func::Cast, &[arg]) if cast_keeps_order(graph.ty(arg), graph.ty(expr)) => of(arg),
        (Func::Negate, &[arg]) => of(arg).map(reversed),
        (Func::Add | Func::DatetimeAdd, &[a, b]) if small => both(of(a)?, of(b)?),
        (Func::Subtract | Func::DatetimeSubtract, &[a, b]) if small => {
            both(of(a)?, reversed(of(b)?))
        }
        _ => None,
    }
}

/// Whether values that ascend still do once they are cast.
pub(crate) fn cast_keeps_order(from: Type, to: Type) -> bool {
    let (from, to) = (from.kind, to.kind);
    let is_amount = |kind: TypeKind| kind.is_numeric() || kind.is_interval();
    if from.is_unknown() || to.is_unknown() {
        false
    } else if from.is_character() {
        // `'TRUE'` comes before `'false'`, and `'10'` before `'9'`.
        to.is_character()
    } else if to.is_character() {
        !is_amount(from)
    } else {
        from.is_time() == to.is_time() && (to != TypeKind::Boolean || from == to)
    }
}
