//! Rows as terms, and the choices that SQL leaves open.
//!
//! Each open choice, such as the order of ties or a random draw, is an uninterpreted function of
//! the rows that it is made for. A proof holds for all such functions, so for whatever the rewritten
//! plan does. The original is free to choose as it likes, and its n-th choice of a kind copies the
//! rewritten plan's n-th.

use itertools::Itertools;

use super::Translator;
use crate::plan::SortKey;
use crate::prove::algebra::{Binder, Body, Domain, Extreme, Nulls, Sort, Symbol, Term, Terms};

/// The most parts of a bag. Each outer join that is not on a key doubles them.
pub(super) const MAX_PARTS: usize = 2048;

/// Rows: one for each assignment of a part's variables that meets its condition.
#[derive(Clone, Default)]
pub struct Bag {
    pub parts: Vec<Part>,
    /// The order of the rows, by the parts' keys.
    pub order: Vec<SortKey<()>>,
    /// An OFFSET and FETCH that are still to be applied.
    pub slice: Option<Slice>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slice {
    pub offset: Term,
    pub fetch: Option<Term>,
}

#[derive(Clone)]
pub struct Part {
    pub variables: Vec<Term>,
    pub condition: Term,
    pub row: Vec<Term>,
    pub keys: Vec<Term>,
}

impl Part {
    pub fn new(variables: Vec<Term>, condition: Term, row: Vec<Term>) -> Self {
        Self { variables, condition, row, keys: Vec::new() }
    }

    /// Its rows that also meet `condition`.
    pub fn given(&self, terms: &mut Terms, condition: Term) -> Self {
        Self { condition: terms.and([self.condition, condition]), ..self.clone() }
    }

    /// The same rows over fresh variables, so that they can be paired with these.
    pub fn copy(&self, terms: &mut Terms) -> Self {
        let variables = self.variables.iter().map(|&it| terms.variable(terms.sort(it)));
        let variables = variables.collect_vec();
        let all = [&[self.condition][..], &self.row, &self.keys].concat();
        let all = terms.rename(&all, &self.variables, &variables);
        let (row, keys) = all[1..].split_at(self.row.len());
        Self { variables, condition: all[0], row: row.to_vec(), keys: keys.to_vec() }
    }

    /// Its one row, if it has at most one for each assignment of the variables around it.
    pub fn looked_up(&self, terms: &mut Terms) -> Option<Self> {
        let (variables, values) = (self.variables.clone(), self.row.clone());
        let mut body = Body { variables, condition: self.condition, values };
        body.look_up_all(terms).then(|| Self::new(Vec::new(), body.condition, body.values))
    }
}

impl Bag {
    pub fn of(mut parts: Vec<Part>) -> Self {
        parts.retain(|part| part.condition != Term::FALSE);
        parts.iter_mut().for_each(|part| part.keys.clear());
        Self { parts, ..Self::default() }
    }

    /// How often `row` occurs, slice aside.
    pub fn multiplicity(&self, terms: &mut Terms, row: &[Term]) -> Term {
        let found = matching(terms, &self.parts, |terms, part| terms.all_same(&part.row, row));
        count(terms, &found)
    }
}

/// The rows of `parts` that pass a test.
pub fn matching<'g>(
    terms: &mut Terms<'g>,
    parts: &[Part],
    mut test: impl FnMut(&mut Terms<'g>, &Part) -> Term,
) -> Vec<Part> {
    let parts = parts.iter().map(|part| {
        let condition = test(terms, part);
        part.given(terms, condition)
    });
    parts.filter(|part| part.condition != Term::FALSE).collect()
}

pub fn any(terms: &mut Terms, parts: &[Part]) -> Term {
    let each = parts.iter().map(|it| terms.exists(&it.variables, it.condition)).collect_vec();
    terms.or(each)
}

pub fn count(terms: &mut Terms, parts: &[Part]) -> Term {
    let each = parts.iter().map(|it| terms.count(&it.variables, it.condition)).collect_vec();
    terms.add(each)
}

fn over_first_column(terms: &mut Terms, binder: Binder, parts: &[Part]) -> Vec<Term> {
    parts.iter().map(|it| terms.bind(binder, &it.variables, it.condition, it.row[0])).collect()
}

/// The sum of the first column, which is 0 without values.
pub fn total(terms: &mut Terms, parts: &[Part]) -> Term {
    let each = over_first_column(terms, Binder::Sum, parts);
    terms.add(each)
}

/// The least or greatest value of the first column.
pub fn extreme(terms: &mut Terms, extreme: Extreme, parts: &[Part]) -> Term {
    let each = over_first_column(terms, Binder::Extreme(extreme), parts);
    terms.extreme(extreme, each)
}

/// The first column's first value, in an unknown order that may depend on `context`.
pub fn pick(terms: &mut Terms, name: &str, context: &[Term], parts: &[Part]) -> Term {
    let symbol = Symbol::new(Nulls::IfLast, Domain::Any);
    let unrank = format!("value_by_{name}");
    let undone_by = Some(terms.declare(&unrank, context.len() + 1, symbol.clone()));
    let ranked = parts.iter().map(|part| {
        let rank = Symbol { undone_by, ..symbol.clone() };
        let rank = terms.apply(name, rank, &[context, &part.row[..1]].concat());
        Part { row: vec![rank], ..part.clone() }
    });
    let ranked = ranked.collect_vec();
    let first = extreme(terms, Extreme::Least, &ranked);
    terms.apply(&unrank, symbol, &[context, &[first]].concat())
}

/// The different rows of `parts`, as one part.
pub fn distinct(terms: &mut Terms, parts: &[Part], width: usize) -> Part {
    let mut variables = Vec::new();
    let row =
        (0..width).map(|column| match parts.iter().map(|it| it.row[column]).all_equal_value() {
            Ok(value) if parts.iter().all(|it| !terms.mentions(value, &it.variables)) => value,
            _ => {
                variables.push(terms.variable(Sort::Value));
                variables[variables.len() - 1]
            }
        });
    let row = row.collect_vec();
    let found = matching(terms, parts, |terms, part| terms.all_same(&part.row, &row));
    Part::new(variables, any(terms, &found), row)
}

impl Translator<'_, '_> {
    /// A name for one more open choice of this kind.
    pub(super) fn choice(&mut self, kind: &str) -> String {
        *self.chooses = true;
        let count = self.choices.entry(kind.into()).or_default();
        *count += 1;
        format!("{kind}#{count}")
    }

    pub(super) fn choices_made(&self) -> usize {
        self.choices.values().sum()
    }

    /// What tells one evaluation of the present operator, and a row in it, from any other.
    pub(super) fn identity(&self, variables: &[Term]) -> Vec<Term> {
        let all = self.context.iter().chain(variables).copied();
        all.sorted_by_key(|&variable| self.terms.sort(variable)).collect()
    }

    /// What the open choice `name` gives for a row.
    pub(super) fn draw(&mut self, name: &str, domain: Domain, variables: &[Term]) -> Term {
        let args = self.identity(variables);
        self.terms.apply(name, Symbol::new(Nulls::Never, domain), &args)
    }
}
