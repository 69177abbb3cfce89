//! Lemmas that compare sums term by term: if `Σ f(x) + Σ g(x)` is not 0, then for some `x` neither
//! is `f(x) + g(x)`. Any sums and any pairing of their variables give a true lemma, so all else here
//! is only a guess at which lemmas help.

use itertools::Itertools;

use super::lemma::{Lemmas, Scope};
use crate::prove::algebra::{Binder, Body, Head, Sort, Term};
use crate::util::{HashSet, IndexMap, deep};

/// The most summands of an expression that is multiplied out.
const MAX_SUMMANDS: usize = 400;
/// The most pairings of variables that one lemma covers.
const MAX_PAIRINGS: usize = 24;
/// The most pairs of totals that are compared in a round.
const MAX_PAIRS: usize = 24;
/// How deeply comparisons nest.
const MAX_DEPTH: usize = 4;

/// A coefficient times some sums, where a guard holds. There the coefficient is not NULL.
#[derive(Clone)]
struct Summand {
    guard: Term,
    coefficient: Term,
    sums: Vec<Term>,
}

/// What a lemma concludes from a total.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    /// That it is 0 if all its terms are.
    Zero,
    /// That it has the sign of its terms, if they agree on one.
    Sign,
}

impl Lemmas<'_, '_> {
    pub fn is_total(&self, term: Term) -> bool {
        !self.terms.is_loose(term) && self.has_sum(term, &mut HashSet::default())
    }

    fn has_sum(&self, term: Term, seen: &mut HashSet<Term>) -> bool {
        let skipped = match self.terms.head(term) {
            Head::Binder(Binder::Sum) => return true,
            _ if !self.terms.has_binder(term) || !seen.insert(term) => return false,
            Head::Add | Head::Multiply => 0,
            Head::If => 1,
            _ => return false,
        };
        deep(|| self.terms.args(term)[skipped..].iter().any(|&arg| self.has_sum(arg, seen)))
    }

    pub fn compare_sums(&mut self, round: usize) {
        if round > 0 {
            self.count_terms();
        }
        let totals = self.totals.iter().copied().collect_vec();
        for comparison in self.comparisons.clone() {
            if self.compared.insert([comparison; 2]) && !self.terms.is_exhausted() {
                let sides = self.terms.args(comparison);
                let is_goal = self.terms.args(self.facts[0]).contains(&comparison);
                let is_plain = self.terms.head(comparison) == Head::Same
                    && (is_goal || !sides.iter().all(|&side| self.is_total(side)));
                let claim = if is_plain { Claim::Zero } else { Claim::Sign };
                self.compared.insert([sides[0].min(sides[1]), sides[0].max(sides[1])]);
                self.compare(sides[0], sides[1], self.scope(comparison), claim);
            }
        }
        let mut budget = if round == 0 { 0 } else { MAX_PAIRS };
        for [&a, &b] in totals.iter().array_combinations() {
            if budget == 0 || self.terms.is_exhausted() {
                break;
            }
            if let Some(scope) = self.inner(self.scope(a), self.scope(b))
                && self.compared.insert([a.min(b), a.max(b)])
                && self.look_alike(a, b)
            {
                budget -= usize::from(self.compare(a, b, scope, Claim::Zero));
            }
        }
    }

    /// Whether two totals add up the same columns, and differ in more than their arguments.
    fn look_alike(&mut self, a: Term, b: Term) -> bool {
        let [first, second] = [a, b].map(|total| {
            let summands = self.summands(total).unwrap_or_default();
            let sums = summands.iter().flat_map(|summand| &summand.sums);
            let values = sums.map(|&sum| self.terms.arg(sum, 1)).filter(|&it| it != Term::ONE);
            values.map(|value| self.terms.shape(value)).collect_vec()
        });
        first.is_empty() == second.is_empty() && self.terms.shape(a) != self.terms.shape(b)
    }

    /// A sum that is not 0 is its one term, or has two.
    fn count_terms(&mut self) {
        for sum in self.binders.clone() {
            if self.terms.head(sum) != Head::Binder(Binder::Sum)
                || self.depth(self.scope(sum)) > 2
                || !self.compared.insert([sum; 2])
            {
                continue;
            }
            let (body, scope) = (self.body(sum), self.open_scope(self.scope(sum)));
            let [one, other] = [0; 2].map(|_| self.witnesses(&body.variables, scope));
            let ((first, value), (second, _)) = (self.case(&body, &one), self.case(&body, &other));
            let terms = &mut *self.terms;
            let are_one = terms.all_same(&one, &other);
            let is_more = if value == Term::ONE { terms.less(Term::ONE, sum) } else { Term::TRUE };
            let has_two = [second, terms.not(are_one), is_more];
            let cases = [terms.same(sum, value), terms.and(has_two)];
            let (is_other, cases) = (terms.differs(sum, Term::ZERO), terms.or(cases));
            let conclusion = terms.and([first, cases]);
            self.compared.extend([terms.same(sum, value), is_more].map(|it| [it; 2]));
            self.state(is_other, conclusion);
        }
    }

    /// `term` multiplied out, as far as it has sums. It is their total unless it is NULL.
    fn summands(&mut self, term: Term) -> Option<Vec<Summand>> {
        let args = self.terms.args(term);
        let alone = |guard, coefficient, sums| vec![Summand { guard, coefficient, sums }];
        let all = match self.terms.head(term) {
            Head::Binder(Binder::Sum) => alone(Term::TRUE, Term::ONE, vec![term]),
            _ if !self.is_total(term) => alone(self.terms.not_null(term), term, Vec::new()),
            Head::If => {
                let mut all = Vec::new();
                for (guard, branch) in [(args[0], args[1]), (self.terms.not(args[0]), args[2])] {
                    let own = deep(|| self.summands(branch))?;
                    all.extend(self.products(&alone(guard, Term::ONE, Vec::new()), &own));
                }
                all
            }
            Head::Add => {
                let each = args.iter().map(|&arg| deep(|| self.summands(arg)));
                each.collect::<Option<Vec<_>>>()?.concat()
            }
            _ => args.iter().try_fold(alone(Term::TRUE, Term::ONE, Vec::new()), |all, &arg| {
                let own = deep(|| self.summands(arg))?;
                (all.len() * own.len() <= MAX_SUMMANDS).then(|| self.products(&all, &own))
            })?,
        };
        (all.len() <= MAX_SUMMANDS).then_some(all)
    }

    fn products(&mut self, a: &[Summand], b: &[Summand]) -> Vec<Summand> {
        let products = a.iter().cartesian_product(b).map(|(a, b)| Summand {
            guard: self.terms.and([a.guard, b.guard]),
            coefficient: self.terms.multiply([a.coefficient, b.coefficient]),
            sums: a.sums.iter().chain(&b.sums).copied().sorted().collect(),
        });
        products.filter(|it| it.guard != Term::FALSE && it.coefficient != Term::ZERO).collect()
    }

    /// The summands of `a - b` that have sums and do not cancel.
    fn difference(&mut self, a: Term, b: Term) -> Option<Vec<Summand>> {
        let minus_one = self.terms.number(-1);
        let mut coefficients = IndexMap::<_, Vec<Term>>::default();
        for (total, sign) in [(a, Term::ONE), (b, minus_one)] {
            for Summand { guard, coefficient, sums } in self.summands(total)? {
                let signed = self.terms.multiply([sign, coefficient]);
                coefficients.entry((guard, sums)).or_default().push(signed);
            }
        }
        let all = coefficients.into_iter().map(|((guard, sums), coefficients)| Summand {
            guard,
            coefficient: self.terms.add(coefficients),
            sums,
        });
        Some(all.filter(|it| !it.sums.is_empty() && it.coefficient != Term::ZERO).collect())
    }

    /// The sorts of a summand's variables, ascending.
    fn signature(&self, summand: &Summand) -> Vec<Sort> {
        let variables = summand.sums.iter().flat_map(|&sum| self.terms.args(sum)[2..].to_vec());
        variables.map(|variable| self.terms.sort(variable)).sorted().collect()
    }

    /// States lemmas about `a - b`, and says whether there were any.
    fn compare(&mut self, a: Term, b: Term, scope: Scope, claim: Claim) -> bool {
        let Some(all) = self.difference(a, b).filter(|_| self.depth(scope) <= MAX_DEPTH) else {
            return false;
        };
        let mut groups = IndexMap::<_, Vec<Summand>>::default();
        for summand in &all {
            groups.entry(self.signature(summand)).or_default().push(summand.clone());
        }
        let before = self.facts.len();
        for (signature, summands) in groups.iter().filter(|(_, summands)| summands.len() > 1) {
            self.state_termwise(summands, signature, scope, claim);
        }
        // Sums over different variables may still agree once the inner ones are summed.
        let common = groups.keys().cloned().reduce(|common, mut other| {
            let mut take = |sort: &Sort| Some(other.remove(other.binary_search(sort).ok()?));
            common.iter().filter_map(&mut take).collect()
        });
        if let Some(common) = common.filter(|common| groups.len() > 1 && !common.is_empty()) {
            self.state_termwise(&all, &common, scope, claim);
        }
        self.facts.len() > before
    }

    /// A product of sums as one sum.
    fn joined(&mut self, summand: &Summand) -> Body {
        let bodies = summand.sums.iter().map(|&sum| self.terms.open(sum)).collect_vec();
        Body {
            variables: bodies.iter().flat_map(|body| body.variables.clone()).collect(),
            condition: self.terms.and(bodies.iter().map(|body| body.condition)),
            values: vec![self.terms.multiply(bodies.iter().map(|body| body.values[0]))],
        }
    }

    /// The facts in which a variable plays a part, and which part.
    fn roles(&self, body: &Body, variable: Term) -> Vec<u64> {
        let facts = self.terms.operands(Head::And, body.condition);
        let own =
            facts.iter().chain(&body.values).filter(|&&it| self.terms.mentions(it, &[variable]));
        own.map(|&term| self.terms.role(term, variable)).collect()
    }

    /// For each of `wanted`, the variable of `body` whose roles are most like its own.
    fn aligned(&self, body: &Body, wanted: &[(Sort, Vec<u64>)]) -> Vec<Term> {
        let mut pairs = Vec::new();
        for &variable in &body.variables {
            let own = self.roles(body, variable);
            for (at, (_, roles)) in
                wanted.iter().enumerate().filter(|it| it.1.0 == self.terms.sort(variable))
            {
                pairs.push((
                    usize::MAX - own.iter().filter(|it| roles.contains(it)).count(),
                    at,
                    variable,
                ));
            }
        }
        let mut chosen = vec![None; wanted.len()];
        for (_, at, variable) in pairs.into_iter().sorted() {
            if chosen[at].is_none() && !chosen.contains(&Some(variable)) {
                chosen[at] = Some(variable);
            }
        }
        chosen.into_iter().flatten().collect()
    }

    /// Each order of `variables` that keeps their sorts in place, unless there are too many.
    fn pairings(&self, variables: &[Term]) -> Option<Vec<Vec<Term>>> {
        let runs = variables.chunk_by(|&a, &b| self.terms.sort(a) == self.terms.sort(b));
        let orders = runs.map(|run| run.iter().copied().permutations(run.len()));
        let all = orders.multi_cartesian_product().take(MAX_PAIRINGS + 1).map(|runs| runs.concat());
        Some(all.collect_vec()).filter(|all| all.len() <= MAX_PAIRINGS)
    }

    /// `signature` is ascending, and part of that of each summand.
    fn state_termwise(
        &mut self,
        summands: &[Summand],
        signature: &[Sort],
        scope: Scope,
        claim: Claim,
    ) {
        let bodies = summands.iter().map(|summand| self.joined(summand)).collect_vec();
        let Some(smallest) = bodies.iter().min_by_key(|body| body.variables.len()) else { return };
        let first =
            self.aligned(smallest, &signature.iter().map(|&it| (it, Vec::new())).collect_vec());
        let wanted = first.iter().map(|&it| (self.terms.sort(it), self.roles(smallest, it)));
        let wanted = wanted.collect_vec();
        let aligned = bodies.iter().map(|body| vec![self.aligned(body, &wanted)]).collect_vec();
        self.state_paired(summands, &bodies, &aligned, scope, claim);
        // The terms may agree only when each is added to its images under every pairing.
        let all: Option<Vec<_>> = aligned.iter().map(|own| self.pairings(&own[0])).collect();
        if let Some(all) = all.filter(|all| all[0].len() > 1 && all[0].len() * all.len() <= 100) {
            self.state_paired(summands, &bodies, &all, scope, claim);
        }
    }

    /// Each summand has equally many `pairings`, each a list of its variables of the same sorts.
    fn state_paired(
        &mut self,
        summands: &[Summand],
        bodies: &[Body],
        pairings: &[Vec<Vec<Term>>],
        scope: Scope,
        claim: Claim,
    ) {
        let like = &pairings[0][0];
        let rows = match claim {
            Claim::Zero => {
                let scope = self.open_scope(scope);
                self.witnesses(like, scope)
            }
            Claim::Sign => {
                like.iter().map(|&it| self.terms.variable(self.terms.sort(it))).collect()
            }
        };
        let (mut totals, mut each) = (Vec::new(), Vec::new());
        let terms = &mut *self.terms;
        for ((summand, body), pairings) in summands.iter().zip(bodies).zip(pairings) {
            let scaled = |terms: &mut crate::prove::algebra::Terms, factors: &[Term]| {
                let product = terms.multiply(factors.iter().copied().chain([summand.coefficient]));
                terms.choose(summand.guard, product, Term::ZERO)
            };
            totals.push(scaled(terms, &summand.sums));
            let inner = body.variables.iter().copied().filter(|it| !pairings[0].contains(it));
            let term =
                terms.bind(Binder::Sum, &inner.collect_vec(), body.condition, body.values[0]);
            for variables in pairings {
                let term = terms.substitute(&[term], variables, &rows);
                each.push(scaled(terms, &term));
            }
        }
        let (total, term) = (terms.add(totals), terms.add(each));
        if claim == Claim::Zero {
            let differs = [total, term].map(|it| terms.differs(it, Term::ZERO));
            let present = self.all_present(&rows);
            let conclusion = self.terms.and([present, differs[1]]);
            return self.state(differs[0], conclusion);
        }
        let signs = |terms: &mut crate::prove::algebra::Terms, value| {
            [terms.less(Term::ZERO, value), terms.less(value, Term::ZERO)]
        };
        let of_total = signs(terms, total);
        let of_terms = signs(terms, term).map(|sign| terms.exists(&rows, sign));
        for side in [0, 1] {
            self.state(of_total[side], of_terms[side]);
            let premise = [of_terms[side], self.terms.not(of_total[side])];
            let premise = self.terms.and(premise);
            self.state(premise, of_terms[1 - side]);
        }
    }
}
