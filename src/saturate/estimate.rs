//! Row counts from statistics and keys. Terms are taken to be independent, and values uniform.

use std::ops::Bound;

use crate::metadata::{Metadata, guess_selectivity};
use crate::plan::{
    Aggregate, Columns, Expr, Func, Graph, JoinType, List, Op, Rel, SetKind, Table, Value,
};
use crate::util::{HashMap, deep};

/// Where nothing is known, Calcite's guesses.
const TABLE_ROWS: f64 = 100.0;
const EQUAL_SHARE: f64 = 0.15;
const BOUND_SHARE: f64 = 0.5;
const ROWS_PER_GROUP: f64 = 10.0;
/// The least share of its rows that an anti-join is taken to keep.
const UNMATCHED_SHARE: f64 = 0.1;

/// What is known of a column where it is made, before any filter.
#[derive(Clone, Copy)]
struct Origin {
    rows: f64,
    distinct: Option<f64>,
    null_share: Option<f64>,
}

/// Columns that are all equal.
#[derive(Clone, Copy)]
struct Domain {
    /// The least, the most and the product of the distinct counts that are known.
    known: Option<[f64; 3]>,
    unknown: i32,
    fewest_rows: f64,
}

impl Domain {
    fn of(origin: Origin) -> Self {
        let known = origin.distinct.map(|distinct| [distinct.max(1.0); 3]);
        Self { known, unknown: known.is_none().into(), fewest_rows: origin.rows.max(1.0) }
    }

    fn with(self, other: Self) -> Self {
        let both = self.known.zip(other.known);
        let both = both.map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1]), a[2] * b[2]]);
        Self {
            known: both.or(self.known).or(other.known),
            unknown: self.unknown + other.unknown,
            fewest_rows: self.fewest_rows.min(other.fewest_rows),
        }
    }

    /// The share of all combinations of rows in which the columns are equal. It depends on the set
    /// of columns alone, which is why the order of joins does not matter. A column with no
    /// statistics refers to the largest known domain, or else to the smallest table.
    fn share(self) -> f64 {
        match self.known {
            Some([least, most, product]) => least / product / most.powi(self.unknown),
            None => self.fewest_rows.powi(1 - self.unknown),
        }
    }
}

#[derive(Clone, Default)]
struct Estimate {
    /// Not rounded up to 1, as that would make it depend on the order of joins.
    rows: f64,
    equal: List<(Columns, Domain)>,
}

/// By handle, with its version.
#[derive(Default)]
struct Estimates(HashMap<Rel, (u32, Estimate)>);

pub(super) fn rows(graph: &mut Graph, rel: Rel) -> f64 {
    estimate(graph, rel).rows
}

fn estimate(graph: &mut Graph, rel: Rel) -> Estimate {
    let (rel, version) = (rel.stripped(), graph.version(rel));
    if let Some((_, known)) = graph.cache::<Estimates>().0.get(&rel).filter(|e| e.0 == version) {
        return known.clone();
    }
    let mut new = deep(|| derive(graph, rel));
    new.rows = new.rows.min(f64::MAX);
    graph.cache::<Estimates>().0.insert(rel, (version, new.clone()));
    new
}

fn derive(graph: &mut Graph, rel: Rel) -> Estimate {
    let inputs: Vec<Estimate> =
        (0..graph.inputs(rel).len()).map(|i| estimate(graph, graph.inputs(rel)[i])).collect();
    let counts = inputs.iter().map(|input| input.rows);
    let rows = match (graph.op(rel), &inputs[..]) {
        (Op::Filter(op), [input]) => return filtered(graph, rel, input.clone(), op.condition),
        (Op::Project(op), [input]) => return projected(graph, input, &op.exprs),
        (Op::Calc(op), [input]) => {
            let kept = op.condition.map(|c| filtered(graph, rel, input.clone(), c));
            return projected(graph, kept.as_ref().unwrap_or(input), &op.exprs);
        }
        (Op::Join(op), [left, right]) => {
            let offset = graph.peek_types(graph.input(rel)).len() as isize;
            let shifted = right.equal.iter().map(|(set, domain)| (set.shift(offset), *domain));
            let equal = left.equal.iter().cloned().chain(shifted).collect();
            let pairs = Estimate { rows: left.rows * right.rows, equal };
            let pairs = filtered(graph, rel, pairs, op.condition);
            if op.join_type == JoinType::Inner {
                return pairs;
            }
            joined(op.join_type, pairs.rows, [left.rows, right.rows])
        }
        (Op::Correlate(op), [left, right]) => {
            joined(op.join_type, left.rows * right.rows, [left.rows, 0.0])
        }
        (Op::Scan(op), _) => op.table.row_count.unwrap_or(TABLE_ROWS),
        (Op::Aggregate(op), [input]) => groups(graph, rel, &op, input.rows),
        (Op::SetOp(op), [first, ..]) => match op.kind {
            SetKind::Union => counts.sum(),
            SetKind::Intersect => counts.fold(f64::MAX, f64::min),
            SetKind::Minus => first.rows,
        },
        (Op::Sort(op), [input]) if op.fetch.is_some() => {
            graph.max_row_count(rel).map_or(input.rows, |most| most.min(input.rows))
        }
        (Op::Sample(op), [input]) => {
            input.rows * bigdecimal::ToPrimitive::to_f64(&op.rate).unwrap_or(1.0)
        }
        // These stand for joins that have no order yet, so nothing is known to shrink them.
        (Op::MultiJoin(_) | Op::HyperGraph(_), _) => counts.product(),
        (Op::Custom(_) | Op::Declared, _) | (_, []) => graph.row_count(rel),
        (_, [first, ..]) => first.rows,
    };
    Estimate { rows, ..Estimate::default() }
}

fn joined(join_type: JoinType, pairs: f64, [left, right]: [f64; 2]) -> f64 {
    match join_type {
        JoinType::Inner => pairs,
        JoinType::Left => pairs.max(left),
        JoinType::Right => pairs.max(right),
        JoinType::Full => pairs.max(left).max(right),
        JoinType::Semi | JoinType::Asof => pairs.min(left),
        JoinType::Anti => (left - pairs).max(left * UNMATCHED_SHARE),
        _ => left,
    }
}

fn groups(graph: &mut Graph, rel: Rel, op: &Aggregate, input_rows: f64) -> f64 {
    let mut of_set = |set: &Columns| {
        let distinct = |column| read_origin(graph, rel, column).distinct;
        let known: Option<f64> = set.iter().map(distinct).product();
        known.unwrap_or(input_rows / ROWS_PER_GROUP).min(input_rows).max(1.0)
    };
    op.grouping_sets().iter().map(&mut of_set).sum()
}

fn projected(graph: &Graph, input: &Estimate, exprs: &[Expr]) -> Estimate {
    let moved = |(set, domain): &(Columns, Domain)| {
        let is_in_set = |&i: &usize| graph.as_column(exprs[i]).is_some_and(|c| set.contains(c));
        let set: Columns = (0..exprs.len()).filter(is_in_set).collect();
        (!set.is_empty()).then_some((set, *domain))
    };
    Estimate { rows: input.rows, equal: input.equal.iter().filter_map(moved).collect() }
}

/// What is left of `input`, the rows that `rel` reads, after `condition`.
fn filtered(graph: &mut Graph, rel: Rel, input: Estimate, condition: Expr) -> Estimate {
    let (mut rows, mut equal) = (input.rows, input.equal.to_vec());
    for term in graph.conjuncts(condition) {
        let Some([a, b]) = equated_columns(graph, term) else {
            rows *= share(graph, rel, term);
            continue;
        };
        if equal.iter().any(|(set, _)| set.contains(a) && set.contains(b)) {
            continue;
        }
        let [a, b] =
            [a, b].map(|column| match equal.iter().position(|(s, _)| s.contains(column)) {
                Some(index) => equal.swap_remove(index),
                None => {
                    ([column].into_iter().collect(), Domain::of(read_origin(graph, rel, column)))
                }
            });
        let both = a.1.with(b.1);
        let change = both.share() / a.1.share() / b.1.share();
        rows *= if change.is_finite() { change } else { 1.0 };
        equal.push((a.0.union(&b.0), both));
    }
    Estimate { rows, equal: equal.into() }
}

fn equated_columns(graph: &Graph, term: Expr) -> Option<[usize; 2]> {
    let (Func::Eq | Func::IsNotDistinctFrom, &[a, b]) = (graph.func(term)?, graph.args(term))
    else {
        return None;
    };
    Some([column_in(graph, a)?, column_in(graph, b)?]).filter(|[a, b]| a != b)
}

/// The column that `expr` is, or is a cast of.
fn column_in(graph: &Graph, expr: Expr) -> Option<usize> {
    match (graph.func(expr), graph.args(expr)) {
        (Some(Func::Cast), &[inner]) => graph.as_column(inner),
        _ => graph.as_column(expr),
    }
}

/// The share of the rows that `rel` reads for which `term` is TRUE.
fn share(graph: &mut Graph, rel: Rel, term: Expr) -> f64 {
    let Some((func, args)) = graph.as_call(term) else {
        return graph.as_bool(term).map_or_else(|| guess_selectivity(graph, term), f64::from);
    };
    // The shares of a large expression's shared parts would be worked out again and again.
    let is_small = graph.size(term) < 10_000;
    let mut parts = || args.iter().map(|&arg| deep(|| share(graph, rel, arg))).collect::<Vec<_>>();
    match func {
        Func::And if is_small => return parts().iter().product(),
        Func::Or if is_small => return 1.0 - parts().iter().map(|p| 1.0 - p).product::<f64>(),
        Func::Not if is_small => return 1.0 - parts().iter().product::<f64>(),
        _ => {}
    }
    let columns: Vec<usize> = args.iter().filter_map(|&arg| column_in(graph, arg)).collect();
    let origins: Vec<Origin> = columns.into_iter().map(|c| read_origin(graph, rel, c)).collect();
    let distinct = origins.iter().filter_map(|origin| origin.distinct).reduce(f64::max);
    let one_value = distinct.map_or(EQUAL_SHARE, |distinct| 1.0 / distinct.max(1.0));
    let nulls = origins.first().and_then(|origin| origin.null_share);
    // A list of values must come to the same as the OR of their equalities.
    let any_of = |count: usize| 1.0 - (1.0 - one_value).powi(count as i32);
    match (func, args.last().and_then(|&arg| graph.as_literal(arg)), nulls) {
        (Func::Eq | Func::IsNotDistinctFrom, ..) => one_value,
        (Func::Ne | Func::IsDistinctFrom, ..) => 1.0 - one_value,
        (Func::IsNull, _, Some(nulls)) => nulls,
        (Func::IsNotNull, _, Some(nulls)) => 1.0 - nulls,
        (Func::Search, Some(Value::Sarg(sarg)), _) => match (sarg.points(), sarg.excluded_points())
        {
            (Some(points), _) => any_of(points.len()),
            (_, Some(points)) => 1.0 - any_of(points.len()),
            _ => {
                let kept =
                    |end: &Bound<Value>| if *end == Bound::Unbounded { 1.0 } else { BOUND_SHARE };
                1.0 - sarg.ranges.iter().map(|(a, b)| 1.0 - kept(a) * kept(b)).product::<f64>()
            }
        },
        _ => guess_selectivity(graph, term),
    }
}

/// The origin of a column of the inputs of `rel`, side by side.
fn read_origin(graph: &mut Graph, mut rel: Rel, mut column: usize) -> Origin {
    // Following a column through a long chain for each of its operators would be quadratic.
    for _ in 0..256 {
        let mut inputs =
            graph.inputs(rel).iter().map(|&input| (input, graph.peek_types(input).len()));
        let holds =
            |&(_, width): &(Rel, usize)| column.checked_sub(width).map(|c| column = c).is_none();
        let Some((input, _)) = inputs.find(holds) else { break };
        rel = input;
        let source = match graph.op(rel) {
            Op::Scan(scan) => return table_origin(graph, &scan.table, column),
            Op::Project(op) => column_in(graph, op.exprs[column]),
            Op::Calc(op) => column_in(graph, op.exprs[column]),
            Op::Aggregate(op) if op.group.len() == 1 && column == 0 => {
                let made = rows(graph, rel);
                let source = op.group.iter().map(|c| deep(|| read_origin(graph, rel, c))).next();
                let distinct = source.and_then(|origin| origin.distinct).or(Some(made));
                return Origin { rows: made, distinct, null_share: None };
            }
            Op::Aggregate(op) => op.group.iter().nth(column),
            Op::Filter(_) | Op::Join(_) | Op::Correlate(_) | Op::Sort(_) | Op::Window(_) => {
                Some(column)
            }
            Op::Exchange(_) | Op::Sample(_) => Some(column),
            _ => None,
        };
        match source {
            Some(source) => column = source,
            None => return Origin { rows: rows(graph, rel), distinct: None, null_share: None },
        }
    }
    Origin { rows: TABLE_ROWS, distinct: None, null_share: None }
}

fn table_origin(graph: &Graph, table: &Table, column: usize) -> Origin {
    let rows = table.row_count.unwrap_or(TABLE_ROWS);
    let stated = table.column_statistics.get(column).copied().unwrap_or_default();
    let is_key = table.keys.iter().any(|key| key.len() == 1 && key.contains(column));
    let referenced = || {
        let key = table.foreign_keys.iter().find(|key| key.columns == [column])?;
        Some(graph.catalog().table(&key.table)?.row_count.unwrap_or(TABLE_ROWS).min(rows))
    };
    let is_required = table.columns.get(column).is_some_and(|column| !column.ty.nullable);
    let null_share = stated.nulls.map(|nulls| (nulls / rows.max(1.0)).min(1.0));
    Origin {
        rows,
        distinct: stated.distinct.or(is_key.then_some(rows)).or_else(referenced),
        null_share: null_share.or(is_required.then_some(0.0)),
    }
}
