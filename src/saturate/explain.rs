//! The steps from one plan to another, from egg's explanations.
//!
//! egg can only explain an e-graph that was empty when explanations were switched on. So a search
//! logs its terms and steps, and they are replayed into a new one when someone asks.

use std::rc::Rc;

use egg::{Id, TreeTerm};

use super::log::{Entry, Log, Term};
use super::shorten::Shortener;
use super::step::{SAME_JOINS, Step, length, rule_named};
use crate::util::HashSet;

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
