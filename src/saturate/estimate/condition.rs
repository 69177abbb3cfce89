//! The share of rows that a condition keeps.

use std::ops::Bound;

use super::rows::Rows;
use super::spread::EQUAL_SHARE;
use super::term::{Formula, Origin, Scope, Test, column_in, comparison, is_pattern};
use crate::metadata::guess_selectivity;
use crate::plan::{Expr, Func, Graph, Value, ValueRange};
use crate::util::deep;

/// Calcite's guess of what one bound keeps.
const BOUND_SHARE: f64 = 0.5;
/// Calcite guesses a quarter, but patterns are mostly written to find a few rows.
const PATTERN_SHARE: f64 = 0.05;
/// A function of a column, such as its first letters, is taken to have no more values than this.
const COMPUTED_VALUES: f64 = 200.0;
/// The shares of a larger expression's shared parts would be worked out again and again.
const LARGEST: usize = 10_000;

/// Each term is compared with so many before it, at most.
const MOST_TERMS: usize = 64;

type Bounds = Vec<(Origin, [f64; 2])>;

fn any_of(shares: impl IntoIterator<Item = f64>) -> f64 {
    1.0 - shares.into_iter().map(|share| 1.0 - share).product::<f64>()
}

impl Rows {
    /// Keeps the rows for which `condition` is TRUE.
    pub fn filter(&mut self, graph: &mut Graph, condition: Expr) {
        let mut bounds = std::mem::take(&mut self.bounds);
        for term in graph.conjuncts(condition) {
            if let Some([a, b]) = self.equated(graph, term) {
                self.equate(a, b);
                continue;
            }
            let share = self.share(graph, term, &mut bounds);
            let formula = self.formula(graph, term);
            // Bounds on one column have been set against each other already.
            let alone = self.share(graph, term, &mut Bounds::new());
            self.count *= if alone == share { self.news(formula, share) } else { share };
            let used = graph.columns_used(&[term]);
            let mut sources = used.iter().filter_map(|c| Some(self.columns.get(c)?.source));
            if let Some(source) = sources.next().filter(|&first| sources.all(|it| it == first)) {
                self.sources[source as usize].kept *= share;
            }
        }
        self.bounds = bounds;
        self.correct();
    }

    pub fn formula(&self, graph: &mut Graph, term: Expr) -> Formula {
        Scope { columns: &self.columns, definitions: &self.definitions }.formula(graph, term)
    }

    /// The share that a term keeps after those before it. Only terms that no other implies count.
    fn news(&mut self, formula: Formula, share: f64) -> f64 {
        if !formula.is_known() || share == 0.0 || self.terms.len() >= MOST_TERMS {
            return share;
        } else if self.terms.iter().any(|(known, _)| known.implies(&formula)) {
            return 1.0;
        }
        let implied = self.terms.extract_if(.., |(known, _)| formula.implies(known));
        let counted: f64 = implied.map(|(_, share)| share).product();
        self.terms.push((formula, share));
        (share / counted).min(1.0)
    }

    /// A plan that was read without a schema may use columns that its input is not known to have.
    pub fn origin(&self, graph: &Graph, expr: Expr) -> Option<Origin> {
        self.columns.get(column_in(graph, expr)?).copied()
    }

    fn equated(&self, graph: &Graph, term: Expr) -> Option<[Origin; 2]> {
        let (Func::Eq | Func::IsNotDistinctFrom, [a, b]) = comparison(graph, term)? else {
            return None;
        };
        Some([self.origin(graph, a)?, self.origin(graph, b)?])
    }

    /// The distinct values of `expr`, which are the most that a column in it has.
    pub fn distinct_in(&self, graph: &Graph, expr: Expr) -> Option<f64> {
        let used = graph.columns_used(&[expr]);
        let spreads = used.iter().filter_map(|c| Some(self.spread(*self.columns.get(c)?)));
        let most = spreads.filter_map(|spread| spread.distinct).reduce(f64::max)?;
        let keeps_values = matches!(
            graph.func(expr),
            None | Some(
                Func::Cast
                    | Func::Add
                    | Func::Subtract
                    | Func::Multiply
                    | Func::Coalesce
                    | Func::Case
            )
        );
        Some(if keeps_values || used.len() > 1 { most } else { most.min(COMPUTED_VALUES) })
    }

    /// The share for which `term` is TRUE, of the rows within `bounds`, which it may narrow.
    pub fn share(&self, graph: &mut Graph, term: Expr, bounds: &mut Bounds) -> f64 {
        let Some((func, args)) = graph.as_call(term) else {
            let stated = || self.spread(self.origin(graph, term)?).share_of(&Value::Bool(true));
            let known = graph.as_bool(term).map(f64::from).or_else(stated);
            return known.unwrap_or_else(|| guess_selectivity(graph, term));
        };
        if graph.size(term) < LARGEST {
            let mut apart = |&arg: &Expr| deep(|| self.share(graph, arg, &mut Bounds::new()));
            match func {
                Func::Not => return 1.0 - args.iter().map(apart).product::<f64>(),
                Func::Or => {
                    let shares: Vec<f64> = args.iter().map(&mut apart).collect();
                    let are_exclusive = self.name_values_of_one_column(graph, &args);
                    let sum = shares.iter().sum::<f64>().min(1.0);
                    return if are_exclusive { sum } else { any_of(shares) };
                }
                Func::And => {
                    return args.iter().map(|&it| deep(|| self.share(graph, it, bounds))).product();
                }
                _ => {}
            }
        }
        if let Some((column, test)) = Test::of(graph, term)
            && let Some(&origin) = self.columns.get(column)
            && let Some(share) = self.passing(origin, &test, bounds)
        {
            return share;
        }
        let distinct = args.iter().filter_map(|&arg| self.distinct_in(graph, arg)).reduce(f64::max);
        let one_value = distinct.map_or(EQUAL_SHARE, |distinct| 1.0 / distinct.max(1.0));
        let nulls = args.first().and_then(|&arg| self.null_share(self.origin(graph, arg)?));
        let func = comparison(graph, term).map_or(func, |(func, _)| func);
        match (func, args.last().and_then(|&arg| graph.as_literal(arg)), nulls) {
            (Func::Eq | Func::IsNotDistinctFrom, ..) => one_value,
            (Func::Ne | Func::IsDistinctFrom, ..) => 1.0 - one_value,
            (Func::Lt | Func::Le | Func::Gt | Func::Ge, ..) => BOUND_SHARE,
            (Func::IsNull, _, Some(nulls)) => nulls,
            (Func::IsNotNull, _, Some(nulls)) => 1.0 - nulls,
            (Func::Search, Some(Value::Sarg(sarg)), _) => match Test::of_sarg(sarg) {
                Test::Other(_) => guess_selectivity(graph, term),
                Test::Among(values) => any_of(values.iter().map(|_| one_value)),
                Test::NotAmong(values) => 1.0 - any_of(values.iter().map(|_| one_value)),
                Test::Within(ranges) => {
                    let kept = |end| if end == Bound::Unbounded { 1.0 } else { BOUND_SHARE };
                    any_of(ranges.into_iter().map(|(from, to)| kept(from) * kept(to)))
                }
            },
            _ if is_pattern(graph, term) => PATTERN_SHARE,
            _ => guess_selectivity(graph, term),
        }
    }

    fn null_share(&self, origin: Origin) -> Option<f64> {
        let padded = self.source(origin).padded;
        let own = self.spread(origin).null_share.or((padded > 0.0).then_some(0.0))?;
        Some(padded + (1.0 - padded) * own)
    }

    /// An OR of such terms must come to the same as a list of the values.
    fn name_values_of_one_column(&self, graph: &mut Graph, terms: &[Expr]) -> bool {
        let mut columns = terms.iter().map(|&term| match Test::of(graph, term)? {
            (column, Test::Among(_)) => self.columns.get(column).copied(),
            _ => None,
        });
        let first = columns.next().flatten().filter(|&it| self.spread(it).distinct.is_some());
        first.is_some() && columns.all(|column| column == first)
    }

    /// The share that passes `test`, if the column has the statistics for it. Statistics may be
    /// stale, so one row of its source is always taken to pass.
    fn passing(&self, origin: Origin, test: &Test, bounds: &mut Bounds) -> Option<f64> {
        let (spread, least) =
            (self.spread(origin), 1.0 / self.source(origin).relation.rows.max(1.0));
        let values = 1.0 - spread.null_share.unwrap_or(0.0);
        let sum = |all: &[Value]| all.iter().map(|it| spread.share_of(it)).sum::<Option<f64>>();
        let part = |(from, to): &ValueRange| {
            let below = |end: &Bound<Value>, is_upper: bool| match end {
                Bound::Included(value) => spread.share_below(value, is_upper),
                Bound::Excluded(value) => spread.share_below(value, !is_upper),
                Bound::Unbounded => Some(f64::from(is_upper)),
            };
            Some([below(from, false)?, below(to, true)?])
        };
        let share = match test {
            Test::Other(_) => return None,
            Test::Among(among) => sum(among)?,
            Test::NotAmong(among) => 1.0 - sum(among)?,
            Test::Within(ranges) if ranges.len() == 1 => {
                let [from, to] = part(&ranges[0])?;
                let kept = |[from, to]: [f64; 2]| (values * (to - from)).max(least);
                let Some((_, known)) = bounds.iter_mut().find(|it| it.0 == origin) else {
                    bounds.push((origin, [from, to]));
                    return Some(kept([from, to]));
                };
                let before = std::mem::replace(known, [known[0].max(from), known[1].min(to)]);
                return Some(kept(*known) / kept(before));
            }
            Test::Within(ranges) => {
                ranges.iter().map(|it| part(it).map(|[from, to]| to - from)).sum::<Option<_>>()?
            }
        };
        Some((values * share).clamp(least, 1.0))
    }
}
