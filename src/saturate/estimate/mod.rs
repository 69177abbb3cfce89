//! Row counts from statistics and keys, or from outside.
//!
//! | file | job |
//! |---|---|
//! | `spread` | the values of one column |
//! | `rows` | an estimate, with the equalities that hold in its rows |
//! | `term`, `condition` | what other terms say, and what share they keep |

mod condition;
mod rows;
mod spread;
mod term;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rows::{Relation, Rows};
use spread::{Spread, TABLE_ROWS};
use term::Origin;
pub(super) use term::{comparison, constant, is_pattern};

use crate::metadata::Metadata;
use crate::plan::{
    Aggregate, Columns, Expr, Graph, JoinType, Kind, Op, Rel, SetKind, Table, TypeKind, Value,
    fence,
};
use crate::saturate::memo::memo;
use crate::util::{HashMap, deep};

/// Calcite's guess, where a column's distinct values are not known.
const ROWS_PER_GROUP: f64 = 10.0;
/// The least share of its rows that is taken to find no partner in a join.
const UNMATCHED_SHARE: f64 = 0.1;
/// Each estimate repeats the sources of its inputs, so a long chain must be cut somewhere.
const MOST_SOURCES: usize = 64;

/// Row counts from outside, such as a learned model's or the true ones. A closure will do.
///
/// ```
/// use hepegg::format::Reader;
/// use hepegg::plan::{Graph, Kind, Rel};
/// use hepegg::saturate::{CostModel, StatisticsCost};
///
/// let model = StatisticsCost.with_cardinality(|graph: &mut Graph, rel: Rel, _estimate: f64| {
///     (graph.kind(rel) == Kind::Filter).then_some(7.0)
/// });
/// let mut plan = Reader::new().read("SELECT ename FROM emp WHERE sal > 1000")?;
/// assert_eq!(model.rows(&mut plan.graph, plan.root), 7.0);
/// # Ok::<(), hepegg::Error>(())
/// ```
pub trait Cardinality: Send + Sync {
    /// The rows of the plan under `rel`, or `None` to keep `estimate`, which rests on the answers
    /// for its inputs. It is not asked about a Project.
    fn rows(&self, graph: &mut Graph, rel: Rel, estimate: f64) -> Option<f64>;
}

impl<F: Fn(&mut Graph, Rel, f64) -> Option<f64> + Send + Sync> Cardinality for F {
    fn rows(&self, graph: &mut Graph, rel: Rel, estimate: f64) -> Option<f64> {
        self(graph, rel, estimate)
    }
}

#[derive(Clone, Default)]
pub(super) struct Estimator {
    outside: Option<Arc<dyn Cardinality>>,
    /// Keeps its answers apart from those of other estimators on the same graph.
    number: u64,
}

/// By estimator and handle, with the handle's version.
#[derive(Default)]
pub(in crate::saturate) struct Estimates(HashMap<(u64, Rel), (u32, Arc<Rows>)>);

impl Estimator {
    pub fn with(outside: Arc<dyn Cardinality>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { outside: Some(outside), number: NEXT.fetch_add(1, Ordering::Relaxed) }
    }

    pub fn rows(&self, graph: &mut Graph, rel: Rel) -> f64 {
        self.estimate(graph, rel).count
    }

    /// The pairs of rows of a join's inputs for which all of `terms` hold.
    pub fn pairs(&self, graph: &mut Graph, join: Rel, terms: Vec<Expr>) -> f64 {
        let [left, right] = [0, 1].map(|side| self.estimate(graph, graph.inputs(join)[side]));
        let (mut pairs, condition) = (left.times(&right), graph.and(terms));
        pairs.filter(graph, condition);
        pairs.count.min(f64::MAX)
    }

    /// The average bytes of each column's values, where statistics give them.
    pub fn widths(&self, graph: &mut Graph, rel: Rel) -> impl Iterator<Item = Option<f64>> + use<> {
        let rows = self.estimate(graph, rel);
        (0..rows.columns.len()).map(move |column| rows.spread(rows.columns[column]).width)
    }

    fn estimate(&self, graph: &mut Graph, rel: Rel) -> Arc<Rows> {
        let (key, version) = ((self.number, rel.stripped()), graph.version(rel));
        if let Some((_, known)) = memo(graph).estimates.0.get(&key).filter(|e| e.0 == version) {
            return known.clone();
        }
        let (rel, width) = (rel.stripped(), graph.peek_types(rel).len());
        let mut new = deep(|| self.derive(graph, rel));
        new.count = new.count.min(f64::MAX);
        let outside = self.outside.as_ref().filter(|_| graph.kind(rel) != Kind::Project);
        let given = outside.and_then(|outside| outside.rows(graph, rel, new.count));
        new.count = given.filter(|rows| *rows >= 0.0).map_or(new.count, |it| it.min(f64::MAX));
        // Marks, window functions and the like follow the columns that are passed on.
        if let Some(more @ 1..) = width.checked_sub(new.columns.len()) {
            let (rows, columns) = (new.count, vec![Spread::default(); more]);
            let added = new.add_source(Relation { rows, columns, keys: Vec::new() });
            new.columns.extend(added);
        }
        new.columns.truncate(width);
        let new = Arc::new(if new.sources.len() > MOST_SOURCES { new.sealed() } else { new });
        memo(graph).estimates.0.insert(key, (version, new.clone()));
        new
    }

    fn derive(&self, graph: &mut Graph, rel: Rel) -> Rows {
        let inputs: Vec<Arc<Rows>> = (0..graph.inputs(rel).len())
            .map(|index| self.estimate(graph, graph.inputs(rel)[index]))
            .collect();
        let counts = inputs.iter().map(|input| input.count);
        let with_count = |input: &Rows, count: f64| {
            let mut rows = input.clone();
            rows.count = count;
            rows
        };
        let filtered = |graph: &mut Graph, mut rows: Rows, condition: Option<Expr>| {
            condition.into_iter().for_each(|condition| rows.filter(graph, condition));
            rows
        };
        match (graph.op(rel), &inputs[..]) {
            (Op::Scan(op), _) => scanned(graph, &op.table),
            (Op::Filter(op), [input]) => filtered(graph, Rows::clone(input), Some(op.condition)),
            (Op::Project(op), [input]) => projected(graph, Rows::clone(input), &op.exprs),
            (Op::Calc(op), [input]) => {
                let kept = filtered(graph, Rows::clone(input), op.condition);
                projected(graph, kept, &op.exprs)
            }
            (Op::Join(op), [left, right]) => {
                let pairs = filtered(graph, left.times(right), Some(op.condition));
                joined(op.join_type, pairs, left, right)
            }
            (Op::Correlate(op), [left, right]) => {
                joined(op.join_type, left.times(right), left, right)
            }
            (Op::Aggregate(op), [input]) => grouped(&op, input),
            (Op::SetOp(op), [first, ..]) => match op.kind {
                SetKind::Union => united(&inputs),
                SetKind::Intersect => with_count(first, counts.fold(f64::MAX, f64::min)),
                SetKind::Minus => Rows::clone(first),
            },
            (Op::Sort(op), [input]) => {
                let most = op.fetch.and_then(|_| graph.max_row_count(rel));
                with_count(input, most.map_or(input.count, |most| most.min(input.count)))
            }
            (Op::Sample(op), [input]) => {
                let rate = bigdecimal::ToPrimitive::to_f64(&op.rate).unwrap_or(1.0);
                with_count(input, input.count * rate)
            }
            (Op::Window(_) | Op::Exchange(_), [input]) => Rows::clone(input),
            (Op::Custom(_), [input]) if fence::is_fence(graph, rel) => Rows::clone(input),
            // These stand for joins that have no order yet, so nothing is known to shrink them.
            (Op::MultiJoin(_) | Op::HyperGraph(_), _) => Rows::unknown(counts.product(), 0),
            (Op::Custom(_) | Op::Declared, _) | (_, []) => Rows::unknown(graph.row_count(rel), 0),
            (_, [first, ..]) => Rows::unknown(first.count, 0),
        }
    }
}

fn scanned(graph: &Graph, table: &Table) -> Rows {
    let rows = table.row_count.unwrap_or(TABLE_ROWS);
    let columns = (0..table.columns.len()).map(|column| Spread::of_table(graph, table, column));
    let keys = table.keys.iter().filter(|key| key.len() > 1).map(|key| (key.clone(), rows));
    Rows::of(Relation { rows, columns: columns.collect(), keys: keys.collect() })
}

fn projected(graph: &mut Graph, mut input: Rows, exprs: &[Expr]) -> Rows {
    let passed: Vec<_> = exprs.iter().map(|&expr| input.origin(graph, expr)).collect();
    let (mut columns, mut definitions) = (Vec::new(), Vec::new());
    for (&expr, _) in exprs.iter().zip(&passed).filter(|(_, origin)| origin.is_none()) {
        columns.push(match constant(graph, expr) {
            Some(value) => Spread::of_constant(&value),
            None if graph.columns_end(expr) == 0
                && graph.is_deterministic(expr)
                && !graph.has_over(expr)
                && !graph.has_sub_query(expr) =>
            {
                Spread { distinct: Some(1.0), ..Spread::default() }
            }
            // A term that was moved into a projection keeps its share.
            None if graph.ty(expr).kind == TypeKind::Boolean => {
                definitions.push((columns.len() as u32, input.formula(graph, expr)));
                let share = input.share(graph, expr, &mut Vec::new());
                let common = Some([(Value::Bool(true), share)].into());
                Spread { distinct: Some(2.0), common, ..Spread::default() }
            }
            None => Spread { distinct: input.distinct_in(graph, expr), ..Spread::default() },
        });
    }
    let source = input.sources.len() as u32;
    input
        .definitions
        .extend(definitions.into_iter().map(|(column, it)| (Origin { source, column }, it)));
    let computed = Relation { rows: input.count, columns, keys: Vec::new() };
    let mut computed =
        (!computed.columns.is_empty()).then(|| input.add_source(computed)).into_iter().flatten();
    input.columns = passed.into_iter().filter_map(|it| it.or_else(|| computed.next())).collect();
    input
}

fn joined(join_type: JoinType, pairs: Rows, left: &Rows, right: &Rows) -> Rows {
    if join_type == JoinType::Inner {
        return pairs;
    }
    let unmatched = |side: &Rows| (side.count - pairs.count).max(side.count * UNMATCHED_SHARE);
    let mut rows = if join_type.projects_right() { left.times(right) } else { left.clone() };
    rows.count = match join_type {
        JoinType::Left => pairs.count.max(left.count),
        JoinType::Right => pairs.count.max(right.count),
        JoinType::Full => pairs.count.max(left.count).max(right.count),
        JoinType::Semi | JoinType::Asof => pairs.count.min(left.count),
        JoinType::Anti => unmatched(left),
        _ => left.count,
    };
    let (lefts, rights) = rows.sources.split_at_mut(left.sources.len());
    let sides = [(lefts, join_type.pads_left(), right), (rights, join_type.pads_right(), left)];
    for (sources, _, other) in sides.into_iter().filter(|side| side.1) {
        let share = (unmatched(other) / rows.count).min(1.0);
        sources.iter_mut().for_each(|source| source.padded = share.max(source.padded));
    }
    rows
}

fn grouped(op: &Aggregate, input: &Rows) -> Rows {
    if op.group.end() > input.columns.len() {
        return Rows::unknown((input.count / ROWS_PER_GROUP).max(1.0), 0);
    }
    let of_set = |set: &Columns| {
        input.combinations(set).unwrap_or(input.count / ROWS_PER_GROUP).min(input.count).max(1.0)
    };
    let rows: f64 = op.grouping_sets().iter().map(of_set).sum();
    let key = |column| {
        let spread = input.spread_now(column);
        let distinct = spread.distinct.or((op.group.len() == 1).then_some(rows));
        // Grouping evens out how often values occur.
        Spread { distinct: distinct.map(|it| it.min(rows)), common: None, ..spread }
    };
    let size = input.combinations(&op.group).filter(|_| op.is_simple() && op.group.len() > 1);
    let keys = size.map(|size| (Columns::range(0..op.group.len()), size)).into_iter().collect();
    Rows::of(Relation { rows, columns: op.group.iter().map(key).collect(), keys })
}

fn united(inputs: &[Arc<Rows>]) -> Rows {
    let rows: f64 = inputs.iter().map(|input| input.count).sum();
    let width = inputs.iter().map(|input| input.columns.len()).min().unwrap_or(0);
    let column = |column| {
        let part = |input: &Arc<Rows>| (input.spread_now(column), (input.count / rows).min(1.0));
        Spread::of_union(&inputs.iter().map(part).collect::<Vec<_>>())
    };
    Rows::of(Relation { rows, columns: (0..width).map(column).collect(), keys: Vec::new() })
}
