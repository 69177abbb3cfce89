//! Simplifying what a binder ranges over: its variables and their condition.

use itertools::Itertools;

use super::replace::Replacement;
use super::schema::TableId;
use super::term::{Binder, Head, Sort, Term, Terms};
use crate::util::{HashMap, HashSet, IndexMap};

/// The most times that a condition is simplified by its own terms.
const MAX_PASSES: usize = 5;
/// The most ways in which a quantifier's variables are tried against those of the body around it.
const MAX_MATCHES: usize = 30;

/// Each assignment of the variables that meets the condition, with the values that it gives.
#[derive(Clone, Debug)]
pub struct Body {
    pub variables: Vec<Term>,
    pub condition: Term,
    pub values: Vec<Term>,
}

impl Body {
    /// The same assignments, or for an `idempotent` binder the same set of values, said simply.
    pub(super) fn reduce(&mut self, terms: &mut Terms, idempotent: bool) {
        // One step may undo another, so no state is visited twice.
        let mut seen = HashSet::default();
        while self.condition != Term::FALSE
            && !terms.is_exhausted()
            && seen.insert((self.condition, self.variables.len()))
        {
            if self.eliminate_value(terms) {
                continue;
            }
            self.propagate(terms);
            let is_changed = self.eliminate_value(terms)
                || self.drop_implied(terms)
                || idempotent && self.absorb_quantifier(terms)
                || self.value_to_row(terms)
                || self.eliminate_row(terms)
                || self.reverse_lookup(terms);
            if !is_changed {
                break;
            }
        }
    }

    pub(super) fn facts(&self, terms: &Terms) -> Vec<Term> {
        terms.operands(Head::And, self.condition).to_vec()
    }

    fn replace(&mut self, terms: &mut Terms, pairs: impl IntoIterator<Item = (Term, Term)>) {
        let mut replacement = Replacement::new(pairs);
        self.condition = replacement.apply(terms, self.condition);
        self.values.iter_mut().for_each(|value| *value = replacement.apply(terms, *value));
    }

    /// The sets of terms that the condition equates, each with its simplest first.
    fn classes(&self, terms: &Terms) -> Vec<Vec<Term>> {
        // Each class, with the number of the last fact that added to it.
        let (mut classes, mut homes) = (Vec::<(usize, Vec<Term>)>::new(), HashMap::default());
        let facts = self.facts(terms).into_iter().filter(|&fact| terms.head(fact) == Head::Same);
        for (number, fact) in facts.enumerate() {
            let home = |&side: &Term| {
                *homes.entry(side).or_insert_with(|| {
                    classes.push((number, vec![side]));
                    classes.len() - 1
                })
            };
            let met = terms.args(fact).iter().map(home).collect_vec();
            let Some(&largest) = met.iter().max_by_key(|&&it| classes[it].1.len()) else {
                continue;
            };
            for other in met.into_iter().filter(|&other| other != largest) {
                let members = std::mem::take(&mut classes[other].1);
                homes.extend(members.iter().map(|&member| (member, largest)));
                classes[largest].1.extend(members);
            }
            classes[largest].0 = number;
        }
        classes.retain(|(_, members)| !members.is_empty());
        classes.sort_unstable_by_key(|&(number, _)| number);
        let mut classes = classes.into_iter().map(|(_, members)| members).collect_vec();
        for class in &mut classes {
            class.sort_by_key(|&term| {
                let is_inner = terms.mentions(term, &self.variables);
                (
                    !terms.is_constant(term),
                    is_inner,
                    terms.facts(term).size,
                    terms.shape(term),
                    term,
                )
            });
        }
        classes
    }

    /// Simplifies each fact by those that are proper parts of it, so that none supports itself.
    fn propagate(&mut self, terms: &mut Terms) {
        for _ in 0..MAX_PASSES {
            let classes = self.classes(terms);
            let mut pairs = IndexMap::default();
            let mut others = Vec::new();
            for fact in self.facts(terms) {
                let holds = terms.head(fact) != Head::Not;
                let atom = if holds { fact } else { terms.arg(fact, 0) };
                pairs.insert(atom, Term::truth(holds));
                others.extend((terms.head(fact) != Head::Same).then_some((atom, holds)));
                if holds && terms.head(atom) == Head::IsNull {
                    pairs.insert(terms.arg(atom, 0), Term::NULL);
                }
            }
            pairs.retain(|&atom, _| atom != Term::TRUE && atom != Term::FALSE);
            for class in &classes {
                let members = class[1..].iter().filter(|&&member| !terms.is_constant(member));
                pairs.extend(members.map(|&member| (member, class[0])));
            }
            let mut replacement = Replacement::new(pairs);
            let mut facts = Vec::new();
            for (atom, holds) in others {
                let simpler = if terms.head(atom) == Head::IsNull {
                    // A value that is NULL is replaced on the strength of this very fact.
                    let value = terms.arg(atom, 0);
                    let class = classes.iter().find(|class| class[1..].contains(&value));
                    let value = class.map_or_else(|| replacement.inside(terms, value), |it| it[0]);
                    terms.is_null(value)
                } else {
                    replacement.inside(terms, atom)
                };
                facts.push(if holds { simpler } else { terms.not(simpler) });
            }
            for class in &classes {
                for &member in &class[1..] {
                    let simpler = replacement.inside(terms, member);
                    facts.push(terms.same(class[0], simpler));
                    if !terms.has_binder(member)
                        && !terms.has_binder(class[0])
                        && terms.is_null(member) == Term::FALSE
                    {
                        facts.push(terms.not_null(class[0]));
                    }
                }
            }
            self.values.iter_mut().for_each(|value| *value = replacement.apply(terms, *value));
            let before = std::mem::replace(&mut self.condition, terms.and(facts));
            if [before, Term::FALSE].contains(&self.condition) {
                break;
            }
        }
    }

    /// `Σ k. [k ≡ e] f(k)` is `f(e)`.
    fn eliminate_value(&mut self, terms: &mut Terms) -> bool {
        let mut pairs: Vec<(Term, Term)> = Vec::new();
        let mut values: HashSet<Term> = self.variables.iter().copied().collect();
        values.retain(|&variable| terms.sort(variable) == Sort::Value);
        // The variables that are replaced, and those that their replacements mention.
        let (mut gone, mut needed) = (HashSet::default(), HashSet::default());
        for class in self.classes(terms) {
            let Some(&variable) = class.iter().rfind(|term| values.contains(term)) else {
                continue;
            };
            let is_usable = |&&term: &&Term| {
                terms.facts(term).free.iter().all(|it| *it != variable && !gone.contains(it))
            };
            if let Some(&value) = class.iter().find(is_usable)
                && !needed.contains(&variable)
            {
                pairs.push((variable, value));
                gone.insert(variable);
                needed.extend(terms.facts(value).free.iter().copied());
            }
        }
        self.variables.retain(|variable| !gone.contains(variable));
        let is_changed = !pairs.is_empty();
        self.replace(terms, pairs);
        is_changed
    }

    /// A row whose key is given is looked up instead of summed over.
    fn eliminate_row(&mut self, terms: &mut Terms) -> bool {
        let rows = self.variables.iter().copied().sorted_by_key(|&row| terms.sort(row));
        let (rows, classes) = (rows.collect_vec(), self.classes(terms));
        // Keys that come from outside go first, since that leaves no choice to make.
        rows.iter().any(|&row| self.look_up(terms, &classes, row, &rows))
            || rows.iter().any(|&row| self.look_up(terms, &classes, row, &[row]))
    }

    /// Looks up those variables that the others determine, and says whether that was all.
    pub fn look_up_all(&mut self, terms: &mut Terms) -> bool {
        while !terms.is_exhausted() {
            let (rows, classes) = (self.variables.clone(), self.classes(terms));
            if !rows.iter().any(|&row| self.look_up(terms, &classes, row, &rows))
                && !self.eliminate_value(terms)
            {
                break;
            }
        }
        self.variables.is_empty()
    }

    fn look_up(
        &mut self,
        terms: &mut Terms,
        classes: &[Vec<Term>],
        row: Term,
        avoided: &[Term],
    ) -> bool {
        let Some(table) = terms.table_of(row) else { return false };
        for key in terms.schema.keys(table) {
            let declared = terms.schema.key(table, key).clone();
            let columns = terms.columns(row, &declared.columns);
            let given = |column: &Term| {
                let class = classes.iter().find(|class| class.contains(column))?;
                class.iter().copied().find(|&term| !terms.mentions(term, avoided))
            };
            let Some(values) = columns.iter().map(given).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if declared.exempts_null && !self.rules_out_null(terms, &values) {
                continue;
            }
            let found = terms.lookup(table, key, &values);
            self.replace(terms, columns.into_iter().zip(values).chain([(row, found)]));
            let present = terms.present(found);
            self.condition = terms.and([self.condition, present]);
            self.variables.retain(|&variable| variable != row);
            return true;
        }
        false
    }

    fn rules_out_null(&self, terms: &mut Terms, values: &[Term]) -> bool {
        let whole = terms.none_null(values);
        terms.and([self.condition, whole]) == self.condition
    }

    /// A sum over the values of a key is a sum over the rows that have them.
    fn value_to_row(&mut self, terms: &mut Terms) -> bool {
        for fact in self.facts(terms).into_iter().filter(|&it| terms.head(it) == Head::Present) {
            let found = terms.arg(fact, 0);
            let (Head::Lookup(table, key), values) = (terms.head(found), terms.args(found)) else {
                continue;
            };
            if values.iter().any(|value| self.variables.contains(value)) {
                self.range_over(terms, found, table, key);
                return true;
            }
        }
        false
    }

    /// Makes a variable of a row that is looked up and present.
    fn range_over(&mut self, terms: &mut Terms, found: Term, table: TableId, key: usize) {
        let row = terms.variable(Sort::Row(table));
        self.replace(terms, [(found, row)]);
        let has_key = terms.has_key(row, table, key, &terms.args(found));
        self.condition = terms.and([self.condition, has_key]);
        self.variables.push(row);
    }

    /// Of two rows whose keys are equal, either determines the other. The later table's is kept.
    fn reverse_lookup(&mut self, terms: &mut Terms) -> bool {
        for fact in self.facts(terms) {
            if terms.head(fact) == Head::Present
                && let Head::Lookup(table, key) = terms.head(terms.arg(fact, 0))
                && let Some(&value) = terms.args(terms.arg(fact, 0)).first()
                && let Head::Column(_) = terms.head(value)
                && let row = terms.arg(value, 0)
                && self.variables.contains(&row)
                && terms.sort(row) < Sort::Row(table)
            {
                let mut reversed = self.clone();
                reversed.range_over(terms, terms.arg(fact, 0), table, key);
                if reversed.look_up(terms, &reversed.classes(terms), row, &[row]) {
                    *self = reversed;
                    return true;
                }
            }
        }
        false
    }

    /// `∃ x. c ∧ ∃ y. d` is `∃ x y. c ∧ d`.
    fn absorb_quantifier(&mut self, terms: &mut Terms) -> bool {
        let mut facts = self.facts(terms);
        let is_inner = |&fact: &Term| {
            terms.head(fact) == Head::Binder(Binder::Exists)
                && terms.mentions(fact, &self.variables)
        };
        let Some(at) = facts.iter().position(is_inner) else { return false };
        let inner = terms.open(facts[at]);
        facts[at] = inner.condition;
        self.variables.extend(inner.variables);
        self.condition = terms.and(facts);
        true
    }

    /// Takes a quantifier to be true if the body's own rows are a case of it.
    fn drop_implied(&mut self, terms: &mut Terms) -> bool {
        let facts = self.facts(terms);
        for (at, &fact) in facts.iter().enumerate() {
            let holds = terms.head(fact) != Head::Not;
            let cases = terms.operands(Head::Or, if holds { fact } else { terms.arg(fact, 0) });
            let others = [&facts[..at], &facts[at + 1..]].concat();
            if cases.iter().any(|&case| self.is_case_of(terms, &others, case)) {
                self.condition = if holds { terms.and(others) } else { Term::FALSE };
                return true;
            }
        }
        false
    }

    fn is_case_of(&self, terms: &mut Terms, facts: &[Term], quantifier: Term) -> bool {
        if terms.head(quantifier) != Head::Binder(Binder::Exists) {
            return false;
        }
        let candidates = |&bound: &Term| {
            let own = self.variables.iter().copied();
            own.filter(|&variable| terms.sort(variable) == terms.sort(bound)).collect_vec()
        };
        let candidates = terms.args(quantifier)[2..].iter().map(candidates).collect_vec();
        if candidates.iter().any(Vec::is_empty) {
            return false;
        }
        let inner = terms.open(quantifier);
        let condition = terms.and(facts.iter().copied());
        let known = Self { variables: self.variables.clone(), condition, values: Vec::new() };
        let classes = known.classes(terms);
        let equals = classes.iter().flat_map(|class| class[1..].iter().map(|&it| (it, class[0])));
        let mut equal = Replacement::new(equals);
        let mut given = Replacement::new(facts.iter().map(|&fact| (fact, Term::TRUE)));
        candidates.into_iter().multi_cartesian_product().take(MAX_MATCHES).any(|rows| {
            let case = terms.substitute(&[inner.condition], &inner.variables, &rows)[0];
            let case = given.apply(terms, case);
            let case = equal.apply(terms, case);
            given.apply(terms, case) == Term::TRUE
        })
    }
}
