//! A plan that holds its rows for many left rows at once, and the steps that build one.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::facts::{may_fail, may_meet_two_rows};
use crate::builder::Builder;
use crate::plan::{
    AggFunc, Expr, Exprs, Frame, FrameBound, Func, Graph, JoinType, Over, Rel, Scalar, Sort, Type,
    Variable, WindowCall,
};
use crate::{Error, Result};

/// A plan that shares its parts is rewritten once for each use of them, but only so often.
const MAX_STEPS: usize = 1_000_000;

/// A field of a left row.
pub(super) type Key = (Variable, usize);
/// The column that holds each key.
pub(super) type Keys = BTreeMap<Key, usize>;

/// A plan without correlation. Its rows with given values in the keys are those that the old plan
/// gave for a left row with these values.
#[derive(Clone, Debug)]
pub(super) struct Flat {
    pub rel: Rel,
    /// Where each of the old plan's columns is.
    pub columns: Vec<usize>,
    pub keys: Keys,
    /// Whether it may also have rows for values that no left row has.
    pub has_extra_rows: bool,
}

/// Why a correlate is not removed as Calcite would remove it.
pub(super) enum Stuck {
    /// Calcite gives up too.
    Unsupported,
    /// Calcite has this fault, which a join with exactly the left rows' values avoids.
    Wrong(&'static str),
    /// Calcite has this fault, and the correlate must stay.
    MustStay(&'static str),
    Failed(Error),
}

pub(super) type Step<T> = Result<T, Stuck>;

pub(super) const FAILS_ON_OTHER_ROWS: &str =
    "evaluates a sub-query for values that no outer row has, where it can fail";
pub(super) const SHARES_RANDOM_CALL: &str =
    "draws a call such as RAND in a sub-query once for several outer rows";

impl From<Error> for Stuck {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Counts one more operator that is rewritten.
pub(super) fn count_step(steps: &mut usize) -> Result<()> {
    *steps += 1;
    if *steps > MAX_STEPS {
        let message =
            format!("written out, the plan has more than {MAX_STEPS} operators to decorrelate");
        return Err(Error::input(message));
    }
    Ok(())
}

impl Flat {
    /// `rel` as it is, standing for a plan of the same columns.
    pub fn plain(graph: &Graph, rel: Rel) -> Self {
        Self::leading(rel, graph.width(rel), [], false)
    }

    /// A plan of the `width` old columns, and then the `keys`.
    pub fn leading(
        rel: Rel,
        width: usize,
        keys: impl IntoIterator<Item = Key>,
        has_extra_rows: bool,
    ) -> Self {
        let keys = keys.into_iter().zip(width..).collect();
        Self { rel, columns: (0..width).collect(), keys, has_extra_rows }
    }

    pub fn under(self, rel: Rel) -> Self {
        Self { rel, ..self }
    }

    /// Whether the old columns come first, in their order.
    pub fn keeps_places(&self) -> bool {
        self.columns.iter().copied().eq(0..self.columns.len())
    }

    /// The plan with just the old columns.
    pub fn restored(&self, graph: &mut Graph) -> Rel {
        Builder::on(graph, self.rel).select(self.columns.iter().copied()).build()
    }

    pub fn column(&self, graph: &mut Graph, old: usize) -> Expr {
        graph.column_of(self.rel, self.columns[old])
    }

    pub fn key_columns(&self, graph: &mut Graph) -> Vec<Expr> {
        self.keys.values().map(|&column| graph.column_of(self.rel, column)).collect()
    }

    /// An expression of the old plan, over this one. A window function sees the rows of one left
    /// row; `repeats` says whether a key joins its partition even if it is there already.
    pub fn rewrite(&self, graph: &mut Graph, expr: Expr, repeats: bool) -> Expr {
        let types = graph.types(self.rel).clone();
        let expr = rewrite(graph, expr, &types, &self.columns, &self.keys);
        if !graph.has_over(expr) {
            return expr;
        }
        let keys = self.key_columns(graph);
        graph.rewrite(expr, |graph, part| {
            let Scalar::Over(mut over) = graph.scalar(part) else { return None };
            let added = keys.iter().filter(|key| repeats || !over.partition.contains(key));
            let partition: Exprs = over.partition.iter().chain(added).copied().collect();
            if !repeats && partition.len() > over.partition.len() {
                graph.corrects(
                    "lets a window function in a sub-query see the rows of all outer rows",
                );
            }
            over.partition = partition;
            Some(graph.over(*over))
        })
    }

    /// Declines if `exprs` could fail on a row that the old plan never evaluated them on.
    pub fn may_evaluate(&self, graph: &Graph, exprs: &[Expr]) -> Step<()> {
        match self.has_extra_rows && exprs.iter().any(|&expr| may_fail(graph, expr)) {
            true => Err(Stuck::Wrong(FAILS_ON_OTHER_ROWS)),
            false => Ok(()),
        }
    }

    /// Declines if SINGLE_VALUE could meet two rows in a group that the old plan never formed.
    pub fn may_aggregate(&self, graph: &mut Graph, aggregate: Rel) -> Step<()> {
        match self.has_extra_rows && may_meet_two_rows(graph, aggregate) {
            true => Err(Stuck::Wrong(FAILS_ON_OTHER_ROWS)),
            false => Ok(()),
        }
    }

    /// The number of each row among those of its left row, in the order of `sort`.
    pub fn row_number(&self, graph: &mut Graph, sort: &Sort) -> Expr {
        let order =
            sort.collation.iter().map(|key| key.with_key(self.column(graph, key.key))).collect();
        let call = WindowCall::new(AggFunc::RowNumber, [], Type::BIGINT);
        let frame = Frame::new(true, FrameBound::UnboundedPreceding, FrameBound::CurrentRow);
        let mut over = Over::new(call, self.key_columns(graph).into(), order, frame);
        over.stated_nulls = sort
            .collation
            .iter()
            .positions(|key| key.nulls == key.direction.default_nulls())
            .collect();
        graph.over(over)
    }
}

/// Keeps the rows whose last column, their number, is within the OFFSET and FETCH of `sort`.
pub(super) fn keep_numbered(builder: &mut Builder, sort: &Sort) -> Rel {
    let number = builder.column(builder.width() - 1);
    let graph = builder.graph();
    let after = sort.offset.map(|offset| graph.call(Func::Gt, [number, offset]));
    let within = sort.fetch.map(|fetch| {
        let end = sort.offset.map_or(fetch, |offset| graph.call(Func::Add, [offset, fetch]));
        graph.call(Func::Le, [number, end])
    });
    builder.filter(after.into_iter().chain(within).collect_vec()).build()
}

/// The two inputs of a join, as its condition sees them.
pub(super) struct Pair<'a> {
    pub left: &'a Flat,
    pub right: &'a Flat,
    pub offset: usize,
    types: Vec<Type>,
}

impl<'a> Pair<'a> {
    pub fn new(graph: &Graph, left: &'a Flat, right: &'a Flat) -> Self {
        let types = [&**graph.types(left.rel), graph.types(right.rel)].concat();
        Self { left, right, offset: graph.width(left.rel), types }
    }

    fn columns(&self) -> Vec<usize> {
        let right = self.right.columns.iter().map(|column| column + self.offset);
        self.left.columns.iter().copied().chain(right).collect()
    }

    /// The keys of both. One that both have is taken from the right if `prefer_right`.
    pub fn keys(&self, prefer_right: bool) -> Keys {
        let left = self.left.keys.iter().map(|(&key, &column)| (key, column));
        let right = self.right.keys.iter().map(|(&key, &column)| (key, column + self.offset));
        if prefer_right { left.chain(right).collect() } else { right.chain(left).collect() }
    }

    /// The left and the right column of each key that both have.
    pub fn shared_keys(&self) -> impl Iterator<Item = (Key, [usize; 2])> + '_ {
        let keys = self.left.keys.iter();
        keys.filter_map(|(key, &left)| Some((*key, [left, *self.right.keys.get(key)?])))
    }

    pub fn rewrite(&self, graph: &mut Graph, condition: Expr) -> Expr {
        rewrite(graph, condition, &self.types, &self.columns(), &self.keys(false))
    }

    /// Compares a left column with a right one.
    pub fn compare(&self, graph: &mut Graph, func: Func, [left, right]: [usize; 2]) -> Expr {
        let operands = [left, right + self.offset].map(|at| graph.column(at, self.types[at]));
        graph.call(func, operands)
    }

    /// The terms that pair only rows for the same left row.
    pub fn same_keys(&self, graph: &mut Graph) -> Vec<Expr> {
        let pairs = self.shared_keys();
        pairs.map(|(_, pair)| self.compare(graph, Func::IsNotDistinctFrom, pair)).collect()
    }

    /// Each value of one side's own keys meets each of the other's, as in no left row.
    pub fn has_extra_rows(&self) -> bool {
        let (sides, shared) = ([self.left, self.right], self.shared_keys().count());
        sides.iter().any(|side| side.has_extra_rows)
            || sides.iter().all(|side| side.keys.len() > shared)
    }

    pub fn join(&self, graph: &mut Graph, ty: JoinType, terms: Vec<Expr>, keys: Keys) -> Flat {
        let condition = crate::simplify::and(graph, terms);
        let rel = Builder::on(graph, self.left.rel).join(self.right.rel, ty, condition).build();
        let mark = (ty == JoinType::LeftMark).then_some(self.offset);
        let columns = match ty.projects_right() {
            true => self.columns(),
            false => self.left.columns.iter().copied().chain(mark).collect(),
        };
        Flat { rel, columns, keys, has_extra_rows: self.has_extra_rows() }
    }

    /// After a full join, the key at `[left, right]`, from the side that is not padded.
    pub fn either(&self, graph: &mut Graph, join: Rel, [left, right]: [usize; 2]) -> Expr {
        let sides = [left, right + self.offset].map(|column| graph.column_of(join, column));
        graph.call(Func::Coalesce, sides)
    }
}

fn rewrite(graph: &mut Graph, expr: Expr, types: &[Type], columns: &[usize], keys: &Keys) -> Expr {
    graph.rewrite(expr, |graph, part| {
        let column = match graph.as_column(part) {
            Some(old) => columns[old],
            None => *keys.get(&as_key(graph, part)?)?,
        };
        Some(graph.column(column, types[column]))
    })
}

/// The field, if `expr` is one of a correlation variable.
pub(super) fn as_key(graph: &Graph, expr: Expr) -> Option<Key> {
    if !graph.has_variable(expr) || graph.func(expr).is_some() {
        return None;
    }
    let Scalar::Field(of, field) = graph.scalar(expr) else { return None };
    if let Scalar::Variable(variable) = graph.scalar(of) { Some((variable, field)) } else { None }
}

/// The fields that `exprs` read outside their sub-queries, ascending.
pub(super) fn keys_in(graph: &Graph, exprs: &[Expr]) -> Vec<Key> {
    let mut keys = Vec::new();
    for &expr in exprs {
        graph.visit(expr, |part| {
            keys.extend(as_key(graph, part));
            graph.has_variable(part)
        });
    }
    keys.into_iter().sorted().dedup().collect()
}

/// The fields that the plan under `rel` reads from outside, ascending.
pub(super) fn outer_keys(graph: &mut Graph, rel: Rel) -> Vec<Key> {
    let id = graph.id(rel);
    graph
        .free_fields(id)
        .iter()
        .filter_map(|&(variable, field)| Some((variable, field? as usize)))
        .collect()
}

/// Whether `new` reads a variable that `old` did not, as one in a sub-query that was not removed.
pub(super) fn leaves_unbound(graph: &mut Graph, old: Rel, new: Rel) -> bool {
    let (old, new) = (graph.id(old), graph.id(new));
    let was_free = |variable| graph.free_fields(old).iter().any(|read| read.0 == variable);
    graph.free_fields(new).iter().any(|read| !was_free(read.0))
}
