//! The column equalities of a join condition.

use crate::plan::{Columns, Expr, Func, Graph};
use crate::simplify::{conjunctions, remove_nullability_cast};

/// A join condition split into pairs of equal columns and the rest, as Calcite's `JoinInfo`.
#[derive(Clone, Debug, Default)]
pub(crate) struct JoinKeys {
    pub left: Vec<usize>,
    /// Counted from the right input's first column.
    pub right: Vec<usize>,
    /// For each pair, whether NULL matches NULL.
    pub null_safe: Vec<bool>,
    pub rest: Vec<Expr>,
}

impl JoinKeys {
    pub fn of(graph: &Graph, condition: Expr, left_width: usize) -> Self {
        let mut keys = Self::default();
        for term in conjunctions(graph, condition) {
            let pair = equality(graph, term).and_then(|(a, b, null_safe)| {
                let (a, b) = (graph.as_column(a)?, graph.as_column(b)?);
                let right = a.max(b).checked_sub(left_width)?;
                (a.min(b) < left_width).then_some((a.min(b), right, null_safe))
            });
            match pair {
                Some((left, right, null_safe)) => {
                    keys.left.push(left);
                    keys.right.push(right);
                    keys.null_safe.push(null_safe);
                }
                None => keys.rest.push(term),
            }
        }
        keys
    }

    /// The key columns of the left input and of the right one.
    pub fn sets(&self) -> [Columns; 2] {
        [&self.left, &self.right].map(|keys| keys.iter().copied().collect())
    }
}

/// The two sides of `=` or of any spelling of IS NOT DISTINCT FROM, and whether it is the latter.
fn equality(graph: &Graph, term: Expr) -> Option<(Expr, Expr, bool)> {
    let args_of = |func, expr| (graph.func(expr) == Some(func)).then(|| graph.args(expr));
    let (equals, null_tests) = match (graph.func(term)?, graph.args(term)) {
        (Func::Eq, &[a, b]) => return Some((a, b, false)),
        (Func::IsNotDistinctFrom, &[a, b]) => return Some((a, b, true)),
        (Func::Or, &[equals, both] | &[both, equals]) if graph.func(both) == Some(Func::And) => {
            let inside = args_of(Func::IsTrue, equals).and_then(|args| args.first().copied());
            (inside.unwrap_or(equals), graph.args(both).try_into().ok()?)
        }
        (Func::Case, &[a, b, b_again, a_again, equals]) if (a, b) == (a_again, b_again) => {
            (equals, [a, b])
        }
        _ => return None,
    };
    let [Some(&[a]), Some(&[b])] = null_tests.map(|test| args_of(Func::IsNull, test)) else {
        return None;
    };
    let compared: [Expr; 2] = args_of(Func::Eq, equals)?.try_into().ok()?;
    let compared = compared.map(|side| remove_nullability_cast(graph, side));
    (compared == [a, b] || compared == [b, a]).then_some((a, b, true))
}
