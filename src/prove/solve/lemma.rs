//! Witnesses and instances of quantifiers.

use itertools::Itertools;

use crate::prove::algebra::{Binder, Body, Head, Sort, Term, Terms};
use crate::util::{HashMap, HashSet, IndexSet};

/// The most instances of one quantifier in a round, and of all of them in a proof.
const MAX_INSTANCES: [usize; 2] = [150, 2500];

/// The witnesses of one comparison of sums have nothing to say about those of another, so each
/// comparison opens a scope. Terms meet only if the scope of one is within that of the other.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope(usize);

pub(super) struct Lemmas<'a, 'g> {
    pub terms: &'a mut Terms<'g>,
    /// The goal, and then the lemmas.
    pub facts: IndexSet<Term>,
    /// The scope around each scope.
    parents: Vec<Scope>,
    /// The scope of each term that has been met.
    scopes: HashMap<Term, Scope>,
    rows: Vec<Term>,
    pub binders: Vec<Term>,
    /// How many of `binders` have their witnesses.
    defined: usize,
    instances: HashSet<(Term, Vec<Term>)>,
    opened: HashMap<Term, Body>,
    /// Arithmetic on sums, where it meets anything else.
    pub totals: IndexSet<Term>,
    /// The comparisons that have such a side.
    pub comparisons: Vec<Term>,
    /// What has had its lemma: pairs of terms, or a term twice.
    pub compared: HashSet<[Term; 2]>,
}

impl<'a, 'g> Lemmas<'a, 'g> {
    pub fn new(terms: &'a mut Terms<'g>, goal: Term) -> Self {
        let mut lemmas = Self {
            terms,
            facts: IndexSet::default(),
            parents: vec![Scope(0)],
            scopes: HashMap::default(),
            rows: Vec::new(),
            binders: Vec::new(),
            defined: 0,
            instances: HashSet::default(),
            opened: HashMap::default(),
            totals: IndexSet::default(),
            comparisons: Vec::new(),
            compared: HashSet::default(),
        };
        lemmas.state(Term::TRUE, goal);
        lemmas
    }

    /// Adds a round of lemmas, and says whether there were any.
    pub fn extend(&mut self, round: usize) -> bool {
        let before = self.facts.len();
        self.compare_sums(round);
        self.define();
        self.instantiate();
        self.facts.len() > before
    }

    /// States a lemma. Only what the conclusion mentions leads to further lemmas.
    pub fn state(&mut self, premise: Term, conclusion: Term) {
        let lemma = self.terms.implies(premise, conclusion);
        if lemma != Term::TRUE && self.facts.insert(lemma) {
            self.meet(conclusion);
        }
    }

    pub fn scope(&self, term: Term) -> Scope {
        self.scopes.get(&term).copied().unwrap_or_default()
    }

    pub fn open_scope(&mut self, around: Scope) -> Scope {
        self.parents.push(around);
        Scope(self.parents.len() - 1)
    }

    pub fn depth(&self, scope: Scope) -> usize {
        std::iter::successors(Some(scope), |it| (it.0 > 0).then(|| self.parents[it.0])).count()
    }

    /// The inner of two scopes, if one is within the other.
    pub fn inner(&self, a: Scope, b: Scope) -> Option<Scope> {
        let mut scope = a.max(b);
        while scope > a.min(b) {
            scope = self.parents[scope.0];
        }
        (scope == a.min(b)).then_some(a.max(b))
    }

    fn meet(&mut self, term: Term) -> Scope {
        if let Some(&known) = self.scopes.get(&term) {
            return known;
        }
        let (head, args) = (self.terms.head(term), self.terms.args(term));
        let scopes = crate::util::deep(|| args.iter().map(|&arg| self.meet(arg)).max());
        self.scopes.insert(term, scopes.unwrap_or_default());
        let is_arithmetic = matches!(head, Head::Add | Head::Multiply | Head::If);
        if !is_arithmetic || self.terms.is_loose(term) {
            let totals = args.iter().copied().filter(|&arg| self.is_total(arg)).collect_vec();
            let is_comparison = matches!(head, Head::Same | Head::Less) && !totals.is_empty();
            self.comparisons.extend((is_comparison && !self.terms.is_loose(term)).then_some(term));
            self.totals.extend(totals);
        }
        match head {
            _ if self.terms.is_loose(term) => {}
            Head::Binder(_) => self.binders.push(term),
            Head::Lookup(..) => self.rows.push(term),
            _ => {}
        }
        scopes.unwrap_or_default()
    }

    pub fn witnesses(&mut self, variables: &[Term], scope: Scope) -> Vec<Term> {
        let witness = |&variable: &Term| {
            let witness = self.terms.witness(self.terms.sort(variable));
            self.scopes.insert(witness, scope);
            self.rows.extend((self.terms.sort(variable) != Sort::Value).then_some(witness));
            witness
        };
        variables.iter().map(witness).collect()
    }

    pub fn all_present(&mut self, rows: &[Term]) -> Term {
        let each = rows.iter().map(|&row| self.terms.present(row)).collect_vec();
        self.terms.and(each)
    }

    pub fn body(&mut self, binder: Term) -> Body {
        self.opened.entry(binder).or_insert_with(|| self.terms.open(binder)).clone()
    }

    /// That these rows are present and meet the body's condition, and their value.
    pub fn case(&mut self, body: &Body, rows: &[Term]) -> (Term, Term) {
        let parts = self.terms.substitute(&[body.condition, body.values[0]], &body.variables, rows);
        let present = self.all_present(rows);
        (self.terms.and([present, parts[0]]), parts[1])
    }

    /// Says of each new binder what makes it true, or gives it its value.
    fn define(&mut self) {
        let mut end = self.binders.len();
        while self.defined < end && !self.terms.is_exhausted() {
            let binder = self.binders[self.defined];
            self.defined += 1;
            let body = self.body(binder);
            if self.terms.head(binder) == Head::Binder(Binder::Sum) {
                let known = self.binders.len();
                self.define_sum(binder, &body);
                // The quantifier that says whether a sum has terms needs no round of its own.
                end =
                    if self.binders.len() > known { self.binders.len().min(end + 4) } else { end };
                continue;
            }
            let rows = self.witnesses(&body.variables, self.scope(binder));
            let (holds, value) = self.case(&body, &rows);
            if self.terms.sort(binder) == Sort::Formula {
                self.state(binder, holds);
            } else {
                let (any, reached) = (self.terms.not_null(binder), self.terms.same(binder, value));
                let holds = self.terms.and([holds, reached]);
                self.state(any, holds);
            }
        }
    }

    fn define_sum(&mut self, sum: Term, body: &Body) {
        let any = self.terms.exists(&body.variables, body.condition);
        let is_zero = self.terms.same(sum, Term::ZERO);
        // The lemma's own comparison has nothing to compare term by term.
        self.compared.insert([is_zero; 2]);
        let is_other = self.terms.not(is_zero);
        self.state(is_other, any);
        if body.values[0] == Term::ONE {
            let is_positive = self.terms.less(Term::ZERO, sum);
            let lemma = self.terms.implies(any, is_positive);
            self.facts.insert(lemma);
        }
    }

    fn instantiate(&mut self) {
        let (rows, binders) = (self.rows.clone(), self.binders[..self.defined].to_vec());
        for binder in binders {
            let Head::Binder(kind @ (Binder::Exists | Binder::Extreme(_))) =
                self.terms.head(binder)
            else {
                continue;
            };
            let body = self.body(binder);
            for rows in self.assignments(binder, &body.variables, &rows) {
                if self.terms.is_exhausted() || self.instances.len() >= MAX_INSTANCES[1] {
                    return;
                }
                let (holds, value) = self.case(&body, &rows);
                self.instances.insert((binder, rows));
                let conclusion = match kind {
                    Binder::Extreme(extreme) => {
                        let is_beaten = self.terms.beats(extreme, value, binder);
                        let facts = [self.terms.not_null(binder), self.terms.not(is_beaten)];
                        self.terms.and(facts)
                    }
                    _ => binder,
                };
                self.state(holds, conclusion);
                self.meet(holds);
            }
        }
    }

    /// The ways, not yet tried, to give the variables of `binder` some of `rows`.
    fn assignments(&self, binder: Term, variables: &[Term], rows: &[Term]) -> Vec<Vec<Term>> {
        let mut partial = vec![(Vec::new(), self.scope(binder))];
        for &variable in variables {
            let own = rows.iter().filter(|&&row| self.terms.sort(row) == self.terms.sort(variable));
            let extended =
                partial.iter().cartesian_product(own).filter_map(|((rows, scope), &row)| {
                    Some(([&rows[..], &[row]].concat(), self.inner(*scope, self.scope(row))?))
                });
            partial = extended.take(20 * MAX_INSTANCES[0]).collect();
        }
        let all = partial.into_iter().map(|(rows, _)| (binder, rows));
        all.filter(|it| !self.instances.contains(it))
            .map(|it| it.1)
            .take(MAX_INSTANCES[0])
            .collect()
    }
}
