//! The meaning of a [lowered](crate::eval::lower) plan, as terms.
//!
//! | files | job |
//! |---|---|
//! | `bag` | rows as terms, and the choices that SQL leaves open |
//! | `meaning` | all that is assumed of scalar types and functions |
//! | `scalar`, `relation` | expressions; most operators |
//! | `aggregate`, `order`, `window` | grouping; ORDER BY and LIMIT; window functions |

mod aggregate;
mod bag;
mod meaning;
mod order;
mod relation;
mod scalar;
mod window;

use std::collections::BTreeSet;

pub(super) use bag::Bag;
pub(super) use meaning::Meaning;

use super::algebra::{Term, Terms};
use crate::plan::{Graph, Type, Variable};
use crate::util::HashMap;

/// What has no meaning here, as a noun phrase.
pub(super) type Translated<T> = Result<T, String>;

/// A value with the type that the plan gives it.
type Typed = (Term, Type);

/// How many choices of each kind a plan has left open.
type Choices = HashMap<String, usize>;

/// What the translations of both plans have in common.
pub(super) struct Shared<'g> {
    pub terms: Terms<'g>,
    pub meaning: Meaning,
    /// The functions that were left uninterpreted.
    pub uninterpreted: BTreeSet<String>,
    /// Whether a plan leaves a choice open.
    pub chooses: bool,
}

/// Translates one plan.
pub(super) struct Translator<'a, 'g> {
    graph: &'g Graph,
    terms: &'a mut Terms<'g>,
    meaning: &'a mut Meaning,
    uninterpreted: &'a mut BTreeSet<String>,
    chooses: &'a mut bool,
    /// The correlation variables in force, innermost last.
    bound: Vec<(Variable, Vec<Term>)>,
    /// The variables of the rows for which the present operator is evaluated.
    context: Vec<Term>,
    choices: Choices,
}

impl<'a, 'g> Translator<'a, 'g> {
    pub fn new(graph: &'g Graph, shared: &'a mut Shared<'g>) -> Self {
        Self::resume(graph, shared, Choices::default())
    }

    /// Goes on with a plan that has left `choices` open so far.
    pub fn resume(graph: &'g Graph, shared: &'a mut Shared<'g>, choices: Choices) -> Self {
        let Shared { terms, meaning, uninterpreted, chooses } = shared;
        let (bound, context) = Default::default();
        Self { graph, terms, meaning, uninterpreted, chooses, bound, context, choices }
    }

    pub fn suspend(self) -> Choices {
        self.choices
    }

    /// Does `work` once for each assignment of `variables`, with `bound` standing for `row`.
    fn for_row<T>(
        &mut self,
        variables: &[Term],
        bound: &[Variable],
        row: &[Term],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = (self.bound.len(), self.context.len());
        self.bound.extend(bound.iter().map(|&variable| (variable, row.to_vec())));
        self.context.extend(variables);
        let result = work(self);
        self.bound.truncate(outer.0);
        self.context.truncate(outer.1);
        result
    }

    fn within_budget(&self, parts: usize) -> Translated<()> {
        match self.terms.is_exhausted() || parts > bag::MAX_PARTS {
            true => Err("plans of this size".into()),
            false => Ok(()),
        }
    }
}
