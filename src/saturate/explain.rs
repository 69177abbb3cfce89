//! The steps from one plan to another, from egg's explanations.
//!
//! egg can only explain an e-graph that was empty when explanations were switched on. So a search
//! logs its terms and steps, and they are replayed into a new one when someone asks.

use std::fmt;
use std::rc::Rc;

use egg::{Id, Language, Symbol, TreeTerm};
use smallvec::SmallVec;

use super::space::Leap;
use crate::util::HashSet;

/// What is said of two trees of joins that were merged for having the same inputs and conditions,
/// where no rule has led from one to the other.
const SAME_JOINS: &str = "(same joins)";

/// One use of a rule on the way to a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The rule's name. It is `(same joins)` where two trees of inner joins are equal because they
    /// have the same inputs and conditions.
    pub rule: String,
    /// Whether the way leads from the rule's result to its match.
    pub reversed: bool,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.rule, if self.reversed { " reversed" } else { "" })
    }
}

/// An operator over its inputs and sub-queries. Scalars play no part, as no rule equates them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Term {
    operator: u32,
    children: SmallVec<[Id; 2]>,
}

impl Language for Term {
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Self) -> bool {
        (self.operator, self.children.len()) == (other.operator, other.children.len())
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

#[derive(Default)]
pub(super) struct Log {
    terms: crate::util::IndexSet<Term>,
    equalities: Vec<(Id, Id, Symbol)>,
    same_blocks: Vec<(Id, Id)>,
}

impl Log {
    pub fn term(&mut self, operator: u32, children: impl IntoIterator<Item = Id>) -> Id {
        self.terms.insert_full(Term { operator, children: children.into_iter().collect() }).0.into()
    }

    pub fn equal(&mut self, old: Id, new: Id, rule: Symbol) {
        self.equalities.push((old, new, rule));
    }

    pub fn same_block(&mut self, old: Id, new: Id) {
        self.same_blocks.push((old, new));
    }

    /// The steps to a term from each of `starts` that the log and the given one-way steps lead from.
    pub fn explain(
        &self,
        starts: impl Iterator<Item = Id> + Clone,
        to: Id,
        leaps: &[&Leap],
    ) -> Vec<Option<Vec<Step>>> {
        // egg recurses once for each level of a term or a proof, and so does dropping its answer.
        let stack = (1 << 20) + 2048 * (self.terms.len() + self.equalities.len());
        stacker::grow(stack, || {
            let mut egraph = egg::EGraph::<Term, ()>::default().with_explanations_enabled();
            // The terms are distinct and nothing is merged yet, so they keep their numbers.
            self.terms.iter().for_each(|term| _ = egraph.add_uncanonical(term.clone()));
            let leaps = leaps.iter().map(|leap| (leap.terms[0], leap.terms[1], leap.rule));
            for (old, new, rule) in self.equalities.iter().copied().chain(leaps) {
                egraph.union_trusted(old, new, rule);
            }
            egraph.rebuild();
            if starts.clone().all(|from| egraph.find(from) != egraph.find(to)) {
                for &(old, new) in &self.same_blocks {
                    if egraph.find(old) != egraph.find(new) {
                        egraph.union_trusted(old, new, SAME_JOINS);
                    }
                }
                egraph.rebuild();
            }
            let explain = |from| {
                (egraph.find(from) == egraph.find(to))
                    .then(|| steps(&egraph.explain_id_equivalence(from, to).explanation_trees))
            };
            starts.map(explain).collect()
        })
    }
}

/// The rules of a proof, in order. A part that the proof uses twice is given once.
fn steps(proof: &[Rc<TreeTerm<Term>>]) -> Vec<Step> {
    let (mut steps, mut seen) = (Vec::new(), HashSet::default());
    let mut pending: Vec<_> = proof.iter().rev().collect();
    while let Some(tree) = pending.pop() {
        if seen.insert(Rc::as_ptr(tree)) {
            let rule = tree.forward_rule.or(tree.backward_rule);
            steps.extend(rule.map(|rule| {
                let reversed = tree.forward_rule.is_none() && rule.as_str() != SAME_JOINS;
                Step { rule: rule.to_string(), reversed }
            }));
            pending.extend(tree.child_proofs.iter().flatten().rev());
        }
    }
    steps
}
