//! How much of a sub-query's truth value the expression around it needs.

use crate::plan::{Expr, Func, Graph};
use crate::util::HashSet;

/// Which truth values must be told apart, as Calcite's `RelOptUtil.Logic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Logic {
    ThreeValued,
    /// UNKNOWN cannot occur.
    TwoValued,
    UnknownAsFalse,
    UnknownAsTrue,
    /// Rows for which it is not TRUE may be dropped.
    MustBeTrue,
    /// Rows for which it is not FALSE may be dropped. No rewrite makes use of that.
    MustBeFalse,
}

impl Logic {
    /// What is needed of `query` wherever it occurs in `exprs`, of which `self` is needed.
    pub fn at(self, graph: &Graph, exprs: &[Expr], query: Expr) -> Self {
        let may_be_unknown = graph.ty(query).nullable;
        let mut pending: Vec<_> = exprs.iter().map(|&expr| (expr, self)).collect();
        let (mut seen, mut needed) = (HashSet::default(), None);
        while let Some((expr, logic)) = pending.pop() {
            if graph.same(expr, query) {
                let logic = match logic {
                    Self::ThreeValued if !may_be_unknown => Self::TwoValued,
                    Self::MustBeFalse => Self::UnknownAsTrue,
                    _ => logic,
                };
                if *needed.get_or_insert(logic) != logic {
                    return Self::ThreeValued;
                }
            } else if graph.has_sub_query(expr) && seen.insert((expr, logic)) {
                let inner = logic.beneath(graph.func(expr), may_be_unknown);
                pending.extend(graph.args(expr).iter().map(|&arg| (arg, inner)));
            }
        }
        needed.unwrap_or(Self::ThreeValued)
    }

    fn beneath(self, func: Option<Func>, may_be_unknown: bool) -> Self {
        use Func::*;
        match (func, self) {
            (Some(IsTrue | IsNotTrue), _) | (Some(Not), Self::UnknownAsTrue) => {
                Self::UnknownAsFalse
            }
            (Some(IsFalse | IsNotFalse), _) | (Some(Not), Self::UnknownAsFalse) => {
                Self::UnknownAsTrue
            }
            (Some(Not), Self::MustBeTrue) => Self::MustBeFalse,
            (Some(Not), _) => Self::ThreeValued,
            (Some(And), _) => self,
            (None | Some(IsNull | IsNotNull | Case), _) | (_, Self::MustBeTrue) => {
                Self::ThreeValued
            }
            (Some(Or), _) => self,
            // Calcite passes the logic through any call, which is harmless without UNKNOWN.
            _ if may_be_unknown => Self::ThreeValued,
            _ => self,
        }
    }
}
