//! The steps from one plan to another, from egg's explanations.
//!
//! egg can only explain an e-graph that was empty when explanations were switched on. So a search
//! logs its terms and steps, and they are replayed into a new one when someone asks.

use std::fmt;
use std::rc::Rc;

use egg::{Id, Symbol, TreeTerm};

use super::log::{Entry, Log, Term};
use super::shorten::Shortener;
use crate::util::HashSet;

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

impl Step {
    pub(super) fn new(rule: Option<Symbol>, reversed: bool) -> Self {
        let name = rule.map_or(SAME_JOINS, |rule| rule.as_str());
        Self { rule: name.into(), reversed: reversed && rule.is_some() }
    }

    /// What a step adds to a chain's length. A rule that Hep could fire explains the most.
    pub(super) fn weight_of(rule: Option<Symbol>, reversed: bool) -> usize {
        match (rule, reversed) {
            (Some(_), false) => 1,
            (Some(_), true) => 4,
            (None, _) => 30,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.rule, if self.reversed { " reversed" } else { "" })
    }
}

pub(super) fn length(chain: &[Step]) -> usize {
    chain.iter().map(|step| Step::weight_of(rule_named(&step.rule), step.reversed)).sum()
}

fn rule_named(name: &str) -> Option<Symbol> {
    (name != SAME_JOINS).then(|| name.into())
}

/// The steps to a term from each of `starts` that the log and the given one-way steps lead from.
pub(super) fn chains(log: &Log, starts: &[Id], to: Id, leaps: &[&Entry]) -> Vec<Option<Vec<Step>>> {
    // egg recurses once for each level of a term or a proof, and so does dropping its answer.
    let stack = (1 << 20) + 2048 * (log.terms.len() + log.equalities.len());
    stacker::grow(stack, || {
        let mut egraph = egg::EGraph::<Term, ()>::default()
            .with_explanations_enabled()
            .without_explanation_length_optimization();
        // The terms are distinct and nothing is merged yet, so they keep their numbers.
        log.terms.iter().for_each(|term| _ = egraph.add_uncanonical(term.clone()));
        // Rules go first, so that the proof rests on them where it can.
        for by_rule in [true, false] {
            let entries = log.equalities.iter().chain(leaps.iter().copied());
            for entry in entries.filter(|entry| entry.rule.is_some() == by_rule) {
                if egraph.find(entry.old) != egraph.find(entry.new) {
                    let reason = entry.rule.unwrap_or_else(|| SAME_JOINS.into());
                    egraph.union_trusted(entry.old, entry.new, reason);
                }
            }
            egraph.rebuild();
        }
        let mut shortener = Shortener::new(log, leaps, |term| egraph.find(term));
        let explain = |&from: &Id| {
            let proof = (egraph.find(from) == egraph.find(to))
                .then(|| steps(&egraph.explain_id_equivalence(from, to).explanation_trees))?;
            [proof].into_iter().chain(shortener.chain(from, to)).min_by_key(|chain| length(chain))
        };
        starts.iter().map(explain).collect()
    })
}

/// The rules of a proof, in order. A part that the proof uses twice is given once.
fn steps(proof: &[Rc<TreeTerm<Term>>]) -> Vec<Step> {
    let (mut steps, mut seen) = (Vec::new(), HashSet::default());
    let mut pending: Vec<_> = proof.iter().rev().collect();
    while let Some(tree) = pending.pop() {
        if seen.insert(Rc::as_ptr(tree)) {
            let rule = tree.forward_rule.or(tree.backward_rule);
            let reversed = tree.forward_rule.is_none();
            steps.extend(rule.map(|rule| Step::new(rule_named(rule.as_str()), reversed)));
            pending.extend(tree.child_proofs.iter().flatten().rev());
        }
    }
    steps
}
