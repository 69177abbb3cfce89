//! Simplifies scalars as Calcite's `RexSimplify` does, term order and types included, and holds
//! the scalar algorithms that rules share.
//!
//! | files | job |
//! |---|---|
//! | `session` | dispatch, what is known to hold, and memoising |
//! | `truth`, `connective`, `filter` | NOT and IS; AND and OR; AND where UNKNOWN is as good as FALSE |
//! | `comparison`, `search` | comparisons, alone and gathered into SEARCH |
//! | `case`, `needless_cast`, `function` | CASE and COALESCE; casts; arithmetic, LIKE, FLOOR and TRIM |
//! | `literal`, `cast`, `logic`, `normal_form` | building literals, casts and Boolean expressions |
//! | `property`, `strong`, `predicate` | what can be said of an expression, and from predicates |

mod case;
mod cast;
mod comparison;
mod connective;
mod filter;
mod function;
mod literal;
mod logic;
mod needless_cast;
mod normal_form;
mod predicate;
mod property;
mod search;
mod session;
pub mod strong;
mod truth;

pub(crate) use cast::remove_nullability_cast;
pub use cast::{cast, cast_exactly, ensure_type, is_lossless_cast, remove_cast};
pub use literal::literal;
pub(crate) use literal::{natural_literal, zero};
pub(crate) use logic::opposite;
pub use logic::{and, conjunctions, disjunctions, is_always_false, is_always_true, not, or};
pub use normal_form::{pull_factors, to_cnf, to_dnf};
pub(crate) use predicate::constants;
pub(crate) use property::judges_equals_alike;
pub use property::{is_constant, is_safe};
pub use search::{between, expand_search, in_list};

use crate::plan::{Expr, Func, Graph, UnknownAs};
use session::Session;

/// Simplifies scalars, given what is known to hold. Results are memoised in the graph.
#[derive(Clone, Copy, Debug)]
pub struct Simplifier<'a> {
    predicates: &'a [Expr],
    unknown_as: UnknownAs,
    match_nullability: bool,
}

impl Default for Simplifier<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Simplifier<'a> {
    /// One that knows nothing, and keeps UNKNOWN.
    pub fn new() -> Self {
        Self { predicates: &[], unknown_as: UnknownAs::Unknown, match_nullability: true }
    }

    /// Sets the conditions that are TRUE of every row.
    #[must_use]
    pub fn predicates(self, predicates: &'a [Expr]) -> Self {
        Self { predicates, ..self }
    }

    /// Sets what UNKNOWN stands for.
    #[must_use]
    pub fn unknown_as(self, unknown_as: UnknownAs) -> Self {
        Self { unknown_as, ..self }
    }

    /// Sets whether [`Self::simplify_preserving_type`] preserves nullability, as it does by default.
    #[must_use]
    pub fn match_nullability(self, match_nullability: bool) -> Self {
        Self { match_nullability, ..self }
    }

    /// A simpler expression with the same value. Its type may be narrower.
    pub fn simplify(&self, graph: &mut Graph, expr: Expr) -> Expr {
        if graph.func(expr).is_none() && !graph.is_null(expr) {
            return expr;
        }
        Session::new(graph, self.predicates, true).simplify(expr, self.unknown_as)
    }

    /// A simpler expression with the same value, cast back to the type of `expr`.
    pub fn simplify_preserving_type(&self, graph: &mut Graph, expr: Expr) -> Expr {
        let simple = self.simplify(graph, expr);
        let (old, new) = (graph.ty(expr), graph.ty(simple));
        if old == new || (!self.match_nullability && old.equals_sans_nullability(new)) {
            return simple;
        }
        if old.kind.is_unknown() || new.kind.is_unknown() {
            // Nobody can tell whether a cast is needed, or to what.
            return expr;
        }
        let cast = if self.match_nullability { cast_exactly } else { cast };
        let restored = cast(graph, simple, old);
        if graph.same(restored, expr) { expr } else { restored }
    }

    /// The simplified AND of a filter's conditions, or `None` if no row passes. As in Calcite,
    /// the terms are not simplified in the light of one another.
    pub fn simplify_filter(&self, graph: &mut Graph, conditions: &[Expr]) -> Option<Expr> {
        let terms = logic::distinct_terms(graph, Func::And, conditions);
        let mut session = Session::new(graph, self.predicates, false);
        let simple =
            if terms.len() > 1 && !terms.iter().any(|&it| is_always_false(session.graph, it)) {
                // Their AND would only be taken apart again.
                session.and(terms, UnknownAs::False)
            } else {
                let condition = logic::connect(session.graph, Func::And, &terms);
                session.simplify(condition, UnknownAs::False)
            };
        (!is_always_false(graph, simple)).then(|| remove_nullability_cast(graph, simple))
    }
}
