//! Terms as tests of single columns, and whether one term follows from another.
//!
//! Rules add terms that others imply, so that those can move down. If each counted, a plan would
//! look cheaper for every one that it gained.

use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use itertools::Itertools;

use crate::plan::{Expr, Func, Graph, Sarg, TypeKind, Value, ValueRange, native};
use crate::util::deep;

/// A formula with more alternatives is not worth comparing.
const MOST_ALTERNATIVES: usize = 32;
/// Longer lists are not searched for each other's values.
const MOST_PAIRS: usize = 10_000;

/// The function that `term` calls. An engine's own operator is estimated as the usual one.
fn usual_func(graph: &Graph, term: Expr) -> Option<Func> {
    match graph.func(term)? {
        Func::Native(native) => Func::from_name(native::infix(graph, native)?),
        func => Some(func),
    }
}

/// `term` as a comparison of two values.
pub(in crate::saturate) fn comparison(graph: &Graph, term: Expr) -> Option<(Func, [Expr; 2])> {
    let func = usual_func(graph, term)?;
    func.reversed().and(graph.args(term).try_into().ok()).map(|args| (func, args))
}

/// Whether `term` matches text against a pattern.
pub(in crate::saturate) fn is_pattern(graph: &Graph, term: Expr) -> bool {
    matches!(usual_func(graph, term), Some(Func::Like | Func::ILike | Func::RLike | Func::Similar))
}

/// The column that `expr` is, or is a cast of.
pub(super) fn column_in(graph: &Graph, expr: Expr) -> Option<usize> {
    match (graph.func(expr), graph.args(expr)) {
        (Some(Func::Cast), &[inner]) => graph.as_column(inner),
        _ => graph.as_column(expr),
    }
}

/// The value of `expr`, if it is the same for every row.
pub(in crate::saturate) fn constant(graph: &mut Graph, expr: Expr) -> Option<Value> {
    let is_closed = graph.columns_end(expr) == 0 && graph.size(expr) < 100;
    let mut expr = match graph.func(expr) {
        Some(_) if is_closed => crate::eval::constant(graph, expr).unwrap_or(expr),
        _ => expr,
    };
    while graph.func(expr) == Some(Func::Cast) {
        expr = *graph.args(expr).first()?;
    }
    graph.as_literal(expr).cloned()
}

/// `value` as it compares with a column of this kind, which may take text for a date or a number.
fn compared_with(kind: TypeKind, value: Value) -> Option<Value> {
    match &value {
        Value::Null => None,
        Value::String(text) if kind.is_datetime() => text.parse().ok().map(Value::Timestamp),
        Value::String(text) if kind.is_numeric() => text.parse().ok().map(Value::Double),
        _ => Some(value),
    }
}

/// A term that reads one column.
#[derive(PartialEq)]
pub(super) enum Test {
    Among(Vec<Value>),
    NotAmong(Vec<Value>),
    Within(Vec<ValueRange>),
    /// The term, reading column 0.
    Other(Expr),
}

impl Test {
    /// The column, and its comparison with constants.
    pub fn of(graph: &mut Graph, term: Expr) -> Option<(usize, Self)> {
        if let (Some(Func::Search), &[column, sarg]) = (graph.func(term), graph.args(term)) {
            let Value::Sarg(sarg) = graph.as_literal(sarg)? else { return None };
            return Some((column_in(graph, column)?, Self::of_sarg(sarg)));
        }
        let (func, [a, b]) = comparison(graph, term)?;
        let (func, column, other) =
            if column_in(graph, a).is_some() { (func, a, b) } else { (func.reversed()?, b, a) };
        let index = column_in(graph, column)?;
        let value = compared_with(graph.ty(column).kind, constant(graph, other)?)?;
        let within = |from, to| Self::Within(vec![(from, to)]);
        let test = match func {
            Func::Eq | Func::IsNotDistinctFrom => Self::Among(vec![value]),
            Func::Lt => within(Bound::Unbounded, Bound::Excluded(value)),
            Func::Le => within(Bound::Unbounded, Bound::Included(value)),
            Func::Gt => within(Bound::Excluded(value), Bound::Unbounded),
            Func::Ge => within(Bound::Included(value), Bound::Unbounded),
            _ => Self::NotAmong(vec![value]),
        };
        Some((index, test))
    }

    pub fn of_sarg(sarg: &Sarg) -> Self {
        match (sarg.points(), sarg.excluded_points()) {
            (Some(points), _) => Self::Among(points.into_iter().cloned().collect()),
            (_, Some(points)) => Self::NotAmong(points.into_iter().cloned().collect()),
            _ => Self::Within(sarg.ranges.clone()),
        }
    }

    fn implies(&self, other: &Self) -> bool {
        let encloses = |outer: &ValueRange, inner: (Bound<&Value>, Bound<&Value>)| {
            let reaches = |outer: Bound<&Value>, inner, side| match (outer, inner) {
                (Bound::Unbounded, _) => true,
                (_, Bound::Unbounded) => false,
                (Bound::Excluded(a), Bound::Included(b)) => a.compare(b) == Some(side),
                (
                    Bound::Included(a) | Bound::Excluded(a),
                    Bound::Included(b) | Bound::Excluded(b),
                ) => a.compare(b).is_some_and(|order| order != side.reverse()),
            };
            reaches(outer.0.as_ref(), inner.0, Ordering::Less)
                && reaches(outer.1.as_ref(), inner.1, Ordering::Greater)
        };
        let within = |outer: &[ValueRange], inner| outer.iter().any(|it| encloses(it, inner));
        match (self, other) {
            _ if self == other => true,
            (Self::Among(some), Self::Among(all)) if some.len() * all.len() <= MOST_PAIRS => {
                some.iter().all(|a| all.iter().any(|b| a.compare(b) == Some(Ordering::Equal)))
            }
            (Self::Among(some), Self::Within(all)) if some.len() * all.len() <= MOST_PAIRS => {
                some.iter().all(|it| within(all, (Bound::Included(it), Bound::Included(it))))
            }
            (Self::Within(some), Self::Within(all)) if some.len() * all.len() <= MOST_PAIRS => {
                some.iter().all(|(from, to)| within(all, (from.as_ref(), to.as_ref())))
            }
            _ => false,
        }
    }
}

/// A column of a source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    pub source: u32,
    pub column: u32,
}

impl Origin {
    pub fn shifted(self, sources: u32) -> Self {
        Self { source: self.source + sources, ..self }
    }
}

/// Tests that must all pass. `None` stands for a term of which nothing is known.
type Alternative = Vec<Option<(Origin, Arc<Test>)>>;

/// A condition as an OR of ANDs.
#[derive(Clone)]
pub(super) struct Formula {
    alternatives: Arc<[Alternative]>,
    /// What is to be added to the numbers of its sources.
    shift: u32,
}

/// What the columns of a row are.
pub(super) struct Scope<'a> {
    pub columns: &'a [Origin],
    /// The conditions that a projection has made columns of.
    pub definitions: &'a [(Origin, Formula)],
}

impl Scope<'_> {
    pub fn formula(&self, graph: &mut Graph, term: Expr) -> Formula {
        let known = (graph.size(term) < 1_000).then(|| self.alternatives(graph, term)).flatten();
        Formula { alternatives: known.unwrap_or_else(|| vec![vec![None]]).into(), shift: 0 }
    }

    fn alternatives(&self, graph: &mut Graph, term: Expr) -> Option<Vec<Alternative>> {
        if let Some((func @ (Func::And | Func::Or), args)) = graph.as_call(term) {
            let mut all = if func == Func::And { vec![Vec::new()] } else { Vec::new() };
            for &arg in args.iter() {
                let more = deep(|| self.alternatives(graph, arg)).unwrap_or(vec![vec![None]]);
                let both = |(a, b): (&Alternative, &Alternative)| [&a[..], b].concat();
                all = match func {
                    Func::And => all.iter().cartesian_product(&more).map(both).collect(),
                    _ => [all, more].concat(),
                };
                (all.len() <= MOST_ALTERNATIVES).then_some(())?;
            }
            return Some(all);
        }
        let origin = *self.columns.get(graph.columns_used(&[term]).iter().exactly_one().ok()?)?;
        let defined = self.definitions.iter().find(|(defined, _)| *defined == origin);
        if let Some((_, formula)) = defined.filter(|_| graph.as_column(term).is_some()) {
            let shifted = |(origin, test): (Origin, _)| (origin.shifted(formula.shift), test);
            let shifted =
                |all: &Alternative| all.iter().map(|it| it.clone().map(shifted)).collect();
            return Some(formula.alternatives.iter().map(shifted).collect());
        }
        let alone = |test: Test| vec![Some((origin, Arc::new(test)))];
        Some(match Test::of(graph, term) {
            // So that a short list implies the OR of its values.
            Some((_, Test::Among(values))) if values.len() <= 4 => {
                values.into_iter().map(|value| alone(Test::Among(vec![value]))).collect()
            }
            Some((_, test)) => vec![alone(test)],
            None if graph.is_volatile(term) || graph.has_sub_query(term) => return None,
            None => vec![alone(Test::Other(graph.map_columns(term, |_| 0)))],
        })
    }
}

impl Formula {
    pub fn shifted(&self, sources: u32) -> Self {
        Self { alternatives: self.alternatives.clone(), shift: self.shift + sources }
    }

    /// Whether it has a test, without which it neither implies nor follows.
    pub fn is_known(&self) -> bool {
        self.alternatives.iter().flatten().any(Option::is_some)
    }

    /// How many values it leaves to a column, if it names them all.
    pub fn values_of(&self, origin: Origin) -> Option<usize> {
        let named = |(column, test): &(Origin, Arc<Test>)| match &**test {
            Test::Among(values) if column.shifted(self.shift) == origin => Some(values.len()),
            _ => None,
        };
        self.alternatives.iter().map(|all| all.iter().flatten().filter_map(named).min()).sum()
    }

    pub fn implies(&self, other: &Self) -> bool {
        let gives = |known: &Alternative, (origin, test): &(Origin, Arc<Test>)| {
            let on_column = known.iter().flatten();
            let mut on_column =
                on_column.filter(|it| it.0.shifted(self.shift) == origin.shifted(other.shift));
            on_column.any(|(_, known)| known.implies(test))
        };
        self.alternatives.iter().all(|known| {
            let holds = |all: &Alternative| {
                all.iter().all(|it| it.as_ref().is_some_and(|it| gives(known, it)))
            };
            other.alternatives.iter().any(holds)
        })
    }
}
