//! The normal forms of sums, quantifiers and extremes.
//!
//! Nested binders of one kind are merged, variables that the condition determines are removed, and
//! what is left is split into factors that share no variable.

use itertools::Itertools;

use super::body::Body;
use super::term::{Binder, Head, Sort, Term, Terms};
use crate::util::deep;

/// A conditional that is larger than this is not split into its cases, unless it hides a binder.
const MAX_SPLIT_SIZE: u32 = 60;

/// The facts and factors that some variables share with no others.
#[derive(Default)]
struct Component {
    variables: Vec<Term>,
    facts: Vec<Term>,
    factors: Vec<Term>,
}

impl Terms<'_> {
    pub fn exists(&mut self, variables: &[Term], condition: Term) -> Term {
        self.bind(Binder::Exists, variables, condition, Term::ONE)
    }

    pub fn count(&mut self, variables: &[Term], condition: Term) -> Term {
        self.bind(Binder::Sum, variables, condition, Term::ONE)
    }

    /// As in SQL, a value that is NULL is left out.
    pub fn bind(
        &mut self,
        binder: Binder,
        variables: &[Term],
        condition: Term,
        value: Term,
    ) -> Term {
        let whole = self.not_null(value);
        let condition = self.and([condition, whole]);
        let mut body = Body { variables: variables.to_vec(), condition, values: vec![value] };
        if !variables.is_empty() {
            body.reduce(self, binder != Binder::Sum);
        }
        if body.variables.is_empty() || body.condition == Term::FALSE {
            return self.guarded(binder, body.condition, body.values[0]);
        }
        if self.is_exhausted() {
            return self.close(binder, &body.variables, body.condition, body.values[0]);
        }
        deep(|| {
            (self.split_disjunction(binder, &body))
                .or_else(|| self.split_value(binder, &body))
                .or_else(|| self.count_indexes(binder, &body))
                .unwrap_or_else(|| self.factored(binder, &body))
        })
    }

    /// A binder without variables.
    fn guarded(&mut self, binder: Binder, condition: Term, value: Term) -> Term {
        match binder {
            Binder::Exists => condition,
            Binder::Sum => self.choose(condition, value, Term::ZERO),
            Binder::Extreme(_) => self.choose(condition, value, Term::NULL),
        }
    }

    /// The result over all of several cases, each a further condition and a value.
    fn over_cases(&mut self, binder: Binder, body: &Body, cases: &[(Term, Term)]) -> Term {
        let results = cases.iter().map(|&(case, value)| {
            let condition = self.and([body.condition, case]);
            self.bind(binder, &body.variables, condition, value)
        });
        let results = results.collect_vec();
        match binder {
            Binder::Exists => self.or(results),
            Binder::Sum => self.add(results),
            Binder::Extreme(extreme) => self.extreme(extreme, results),
        }
    }

    /// Splits a disjunction if that lets a variable that ranges over values be removed.
    fn split_disjunction(&mut self, binder: Binder, body: &Body) -> Option<Term> {
        let values = body.variables.iter().copied().filter(|&it| self.sort(it) == Sort::Value);
        let values = values.collect_vec();
        let generates = |&fact: &Term| match self.head(fact) {
            Head::Same => self.args(fact).iter().any(|side| values.contains(side)),
            Head::IsNull => values.contains(&self.arg(fact, 0)),
            Head::Binder(Binder::Exists) | Head::Present => {
                binder != Binder::Sum && self.mentions(fact, &values)
            }
            _ => false,
        };
        let helps = |&case: &Term| self.operands(Head::And, case).iter().any(generates);
        let is_sole = |fact| binder == Binder::Exists && body.condition == fact;
        let mut facts = body.facts(self);
        let at = facts.iter().position(|&fact| {
            self.head(fact) == Head::Or && (is_sole(fact) || self.args(fact).iter().all(helps))
        })?;
        let (mut cases, mut none_earlier) = (Vec::new(), Term::TRUE);
        for &case in self.args(facts.remove(at)).iter() {
            cases.push((self.and([none_earlier, case]), body.values[0]));
            if binder == Binder::Sum {
                let unless = self.not(case);
                none_earlier = self.and([none_earlier, unless]);
            }
        }
        let rest = Body { condition: self.and(facts), ..body.clone() };
        Some(self.over_cases(binder, &rest, &cases))
    }

    /// Takes a value apart until it holds no binder of the same kind.
    fn split_value(&mut self, binder: Binder, body: &Body) -> Option<Term> {
        let (combination, factors) = match binder {
            Binder::Exists => return None,
            Binder::Sum => (Head::Add, self.operands(Head::Multiply, body.values[0])),
            Binder::Extreme(extreme) => (Head::Extreme(extreme), body.values[..].into()),
        };
        let is_small = |term| self.facts(term).size <= MAX_SPLIT_SIZE || self.has_binder(term);
        let at = factors.iter().position(|&factor| {
            let head = self.head(factor);
            self.mentions(factor, &body.variables)
                && (head == Head::Binder(binder)
                    || head == combination
                    || head == Head::If && is_small(factor))
        })?;
        let with = |terms: &mut Self, factor: Term| {
            let mut all = factors.to_vec();
            all[at] = factor;
            if all.len() == 1 { factor } else { terms.multiply(all) }
        };
        let args = self.args(factors[at]);
        let cases = match self.head(factors[at]) {
            Head::If => {
                vec![(args[0], with(self, args[1])), (self.not(args[0]), with(self, args[2]))]
            }
            Head::Binder(_) => {
                let inner = self.open(factors[at]);
                let variables = [&body.variables[..], &inner.variables].concat();
                let condition = self.and([body.condition, inner.condition]);
                let value = with(self, inner.values[0]);
                return Some(self.bind(binder, &variables, condition, value));
            }
            _ => args.iter().map(|&arg| (Term::TRUE, with(self, arg))).collect(),
        };
        Some(self.over_cases(binder, body, &cases))
    }

    /// Removes a variable that only counts copies.
    fn count_indexes(&mut self, binder: Binder, body: &Body) -> Option<Term> {
        let mut facts = body.facts(self);
        let is_unread = |index: Term| {
            let readers = facts.iter().chain(&body.values);
            body.variables.contains(&index)
                && readers.filter(|&&term| self.mentions(term, &[index])).count() == 1
        };
        let at = facts.iter().position(|&fact| {
            self.head(fact) == Head::Counts
                && is_unread(self.arg(fact, 0))
                && !self.mentions(self.arg(fact, 1), &[self.arg(fact, 0)])
        })?;
        let (index, copies) = (self.arg(facts[at], 0), self.arg(facts[at], 1));
        facts[at] = self.less(Term::ZERO, copies);
        let variables = body.variables.iter().copied().filter(|&it| it != index).collect_vec();
        let value = match binder {
            Binder::Sum => self.multiply([body.values[0], copies]),
            _ => body.values[0],
        };
        let condition = self.and(facts);
        Some(self.bind(binder, &variables, condition, value))
    }

    /// The components, and last the one without variables.
    fn components(&self, body: &Body, factors: &[Term]) -> (Vec<Component>, Component) {
        let alone = |&variable| Component { variables: vec![variable], ..Component::default() };
        let mut components = body.variables.iter().map(alone).collect_vec();
        let mut outer = Component::default();
        for &term in body.facts(self).iter().chain(factors) {
            let met = components.extract_if(.., |it| self.mentions(term, &it.variables));
            let mut merged = Component::default();
            for Component { variables, facts, factors } in met.collect_vec() {
                merged.variables.extend(variables);
                merged.facts.extend(facts);
                merged.factors.extend(factors);
            }
            let own = if merged.variables.is_empty() { &mut outer } else { &mut merged };
            if self.sort(term) == Sort::Formula { &mut own.facts } else { &mut own.factors }
                .push(term);
            components.extend((!merged.variables.is_empty()).then_some(merged));
        }
        (components, outer)
    }

    fn factored(&mut self, binder: Binder, body: &Body) -> Term {
        let factors = match binder {
            Binder::Sum => self.operands(Head::Multiply, body.values[0]),
            _ => body.values[..].into(),
        };
        let (components, Component { mut facts, mut factors, .. }) =
            self.components(body, &factors);
        if binder == Binder::Sum {
            // Without rows the sum is 0, even if a factor from outside is NULL.
            facts.push(self.none_null(&factors));
        }
        let is_whole = components.len() == 1;
        for mut component in components {
            component.variables.sort();
            let condition = self.and(component.facts);
            let (own, value) = match component.factors[..] {
                [] if binder != Binder::Sum => (Binder::Exists, Term::ONE),
                [only] => (binder, only),
                _ => (binder, self.multiply(component.factors)),
            };
            let is_final = own == binder && (is_whole || binder != Binder::Exists);
            let result =
                match is_final && !(own == Binder::Exists && self.head(condition) == Head::Or) {
                    true => self.close(own, &component.variables, condition, value),
                    false => self.bind(own, &component.variables, condition, value),
                };
            if own == Binder::Exists { &mut facts } else { &mut factors }.push(result);
        }
        let condition = self.and(facts);
        let value = if let [only] = factors[..] { only } else { self.multiply(factors) };
        self.guarded(binder, condition, value)
    }
}
