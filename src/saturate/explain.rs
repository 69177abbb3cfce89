//! The steps from one plan to another, from egg's explanations.
//!
//! egg can only explain an e-graph that was empty when explanations were switched on. So a search
//! logs its terms and steps, and they are replayed into a new one when someone asks.

use std::rc::Rc;

use egg::{Id, TreeTerm};

use super::log::{Entry, Log, Term};
use super::shorten::Shortener;
use super::step::{Edit, SAME_JOINS, Step, length, rule_named, steps_of};
use crate::util::{HashMap, IndexSet};

/// The steps to a term from each of `starts` that the log and the given one-way steps lead from.
/// `terms` starts as the log's, and gains those that the steps pass.
pub(super) fn chains(
    log: &Log,
    starts: &[Id],
    to: Id,
    leaps: &[&Entry],
    terms: &mut IndexSet<Term>,
) -> Vec<Option<Vec<Edit>>> {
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
            let proof = (egraph.find(from) == egraph.find(to)).then(|| {
                let mut walk =
                    Walk { terms, edits: vec![], path: vec![], ends: HashMap::default() };
                let proof = egraph.explain_id_equivalence(from, to);
                proof.explanation_trees.iter().for_each(|tree| walk.tree(tree));
                walk.edits
            })?;
            let ways = [proof].into_iter().chain(shortener.chain(from, to, terms));
            ways.min_by_key(|chain| length(steps_of(chain)))
        };
        starts.iter().map(explain).collect()
    })
}

/// Lists the rules of a proof, in order. A part that the proof uses twice is given once.
struct Walk<'a> {
    terms: &'a mut IndexSet<Term>,
    edits: Vec<Edit>,
    path: Vec<usize>,
    /// For each part of the proof that has been listed, its first term and its last.
    ends: HashMap<*const TreeTerm<Term>, [Id; 2]>,
}

impl Walk<'_> {
    fn tree(&mut self, tree: &Rc<TreeTerm<Term>>) {
        if let Some(&[_, after]) = self.ends.get(&Rc::as_ptr(tree)) {
            return self.edits.push(Edit { step: None, path: self.path.clone(), after });
        }
        let (rule, own) = (tree.forward_rule.or(tree.backward_rule), self.edits.len());
        self.edits.extend(rule.map(|rule| Edit {
            step: Some(Step::new(rule_named(rule.as_str()), tree.forward_rule.is_none())),
            path: self.path.clone(),
            after: Id::default(),
        }));
        let mut ends = [tree.node.clone(), tree.node.clone()];
        for (position, proof) in tree.child_proofs.iter().enumerate() {
            self.path.push(position);
            proof.iter().for_each(|part| self.tree(part));
            self.path.pop();
            ends[0].children[position] = self.ends[&Rc::as_ptr(&proof[0])][0];
            ends[1].children[position] = self.ends[&Rc::as_ptr(&proof[proof.len() - 1])][1];
        }
        let ends = ends.map(|term| self.terms.insert_full(term).0.into());
        if rule.is_some() {
            self.edits[own].after = ends[0];
        }
        self.ends.insert(Rc::as_ptr(tree), ends);
    }
}
