//! Substitution, and opening and closing binders.
//!
//! A closed binder names its variables by its height, so binders that differ only in their
//! variables' names are one term. Anything that looks inside one opens it with fresh variables.

use itertools::Itertools;

use super::body::Body;
use super::term::{Binder, Head, Term, Terms, shape_of};
use crate::util::{HashMap, deep};

/// Terms, none of them loose, and what replaces each.
pub struct Replacement {
    pairs: HashMap<Term, Term>,
    /// A term that has none of these bits has none of the terms.
    bits: u64,
    occurs: HashMap<Term, bool>,
    done: HashMap<Term, Term>,
}

impl Replacement {
    pub fn new(pairs: impl IntoIterator<Item = (Term, Term)>) -> Self {
        let pairs: HashMap<_, _> = pairs.into_iter().collect();
        let bits = pairs.keys().fold(0, |bits, &term| bits | Terms::own_bit(term));
        Self { pairs, bits, occurs: HashMap::default(), done: HashMap::default() }
    }

    fn occurs_in(&mut self, terms: &mut Terms, term: Term) -> bool {
        if terms.facts(term).bits & self.bits == 0 {
            return false;
        }
        if let Some(&known) = self.occurs.get(&term) {
            return known;
        }
        terms.steps += 1;
        let occurs = self.pairs.contains_key(&term)
            || deep(|| terms.args(term).iter().any(|&arg| self.occurs_in(terms, arg)));
        self.occurs.insert(term, occurs);
        occurs
    }

    pub fn apply(&mut self, terms: &mut Terms, term: Term) -> Term {
        self.pairs.get(&term).copied().unwrap_or_else(|| self.inside(terms, term))
    }

    /// Replaces the parts of `term`, but not `term` itself.
    pub fn inside(&mut self, terms: &mut Terms, term: Term) -> Term {
        let args = terms.args(term);
        if !args.iter().any(|&arg| self.occurs_in(terms, arg)) {
            return term;
        }
        if let Some(&known) = self.done.get(&term) {
            return known;
        }
        let result = deep(|| match terms.head(term) {
            Head::Binder(binder) => {
                let body = terms.open(term);
                let condition = self.apply(terms, body.condition);
                let value = self.apply(terms, body.values[0]);
                terms.bind(binder, &body.variables, condition, value)
            }
            head => {
                let args = args.iter().map(|&arg| self.apply(terms, arg)).collect_vec();
                terms.build(head, &args)
            }
        });
        self.done.insert(term, result);
        result
    }
}

impl Terms<'_> {
    /// The normal form of anything but a binder.
    pub(super) fn build(&mut self, head: Head, args: &[Term]) -> Term {
        let all = args.iter().copied();
        match head {
            Head::Not => self.not(args[0]),
            Head::And => self.and(all),
            Head::Or => self.or(all),
            Head::Same => self.same(args[0], args[1]),
            Head::Less => self.less(args[0], args[1]),
            Head::IsNull => self.is_null(args[0]),
            Head::Present => self.present(args[0]),
            Head::If => self.choose(args[0], args[1], args[2]),
            Head::Add => self.add(all),
            Head::Multiply => self.multiply(all),
            Head::Quotient => self.quotient(args[0], args[1]),
            Head::Truncate(scale) => self.truncate(args[0], scale),
            Head::Extreme(extreme) => self.extreme(extreme, all),
            Head::Call(id) => self.call(id, args),
            Head::Lookup(table, key) => self.lookup(table, key, args),
            _ => self.node(head, args),
        }
    }

    /// `terms`, with each of `from` replaced by its counterpart in `to`.
    pub fn substitute(&mut self, terms: &[Term], from: &[Term], to: &[Term]) -> Vec<Term> {
        let mut replacement = Replacement::new(from.iter().copied().zip(to.iter().copied()));
        terms.iter().map(|&term| replacement.apply(self, term)).collect()
    }

    /// `terms` with other variables, and nothing else changed.
    pub fn rename(&mut self, terms: &[Term], from: &[Term], to: &[Term]) -> Vec<Term> {
        let mut done: HashMap<_, _> = from.iter().copied().zip(to.iter().copied()).collect();
        let loose = from.iter().fold(0, |loose, &variable| loose | self.facts(variable).loose);
        terms.iter().map(|&term| self.renamed(term, from, loose, &mut done)).collect()
    }

    fn renamed(
        &mut self,
        term: Term,
        from: &[Term],
        loose: u64,
        done: &mut HashMap<Term, Term>,
    ) -> Term {
        if self.facts(term).loose & loose == 0 && !self.mentions(term, from) {
            return term;
        }
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let args = self.args(term);
        let args =
            deep(|| args.iter().map(|&arg| self.renamed(arg, from, loose, done)).collect_vec());
        let result = self.node(self.head(term), &args);
        done.insert(term, result);
        result
    }

    /// A binder's value, and the condition under which it counts, over fresh variables.
    pub fn open(&mut self, binder: Term) -> Body {
        let args = self.args(binder);
        let variables = args[2..].iter().map(|&it| self.variable(self.sort(it))).collect_vec();
        let parts = self.rename(&args[..2], &args[2..], &variables);
        let whole = self.not_null(parts[1]);
        Body { variables, condition: self.and([parts[0], whole]), values: vec![parts[1]] }
    }

    /// Exactly this binder, with its variables, of which there are some, in a canonical order.
    pub(super) fn close(
        &mut self,
        binder: Binder,
        variables: &[Term],
        condition: Term,
        value: Term,
    ) -> Term {
        let has_twins = !variables.iter().map(|&variable| self.sort(variable)).all_unique();
        let role = |variable| [condition, value].map(|part| self.role(part, variable));
        let mut ordered = variables.to_vec();
        ordered.sort_by_cached_key(|&it| (self.sort(it), has_twins.then(|| role(it))));
        let height = self.facts(condition).height.max(self.facts(value).height);
        let bound = (0..).zip(&ordered).map(|(position, &variable)| {
            self.node(Head::Bound(height, position, self.sort(variable)), &[])
        });
        let bound = bound.collect_vec();
        let parts = self.rename(&[condition, value], &ordered, &bound);
        self.node(Head::Binder(binder), &[parts, bound].concat())
    }

    /// The shape of `term` with one variable told apart from the others.
    pub fn role(&self, term: Term, variable: Term) -> u64 {
        self.marked(term, variable, &mut HashMap::default())
    }

    fn marked(&self, term: Term, variable: Term, done: &mut HashMap<Term, u64>) -> u64 {
        if !self.mentions(term, &[variable]) {
            return self.shape(term);
        }
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let args = self.args(term);
        let parts = args.iter().map(|&arg| self.marked(arg, variable, done));
        let shape = !deep(|| shape_of(self.head(term), parts));
        done.insert(term, shape);
        shape
    }
}
