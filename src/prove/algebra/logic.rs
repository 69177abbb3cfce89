//! Formulas, with negation on atoms only.

use itertools::Itertools;

use super::schema::Constraint;
use super::symbol::Nulls;
use super::term::{Binder, Head, Sort, Term, Terms};
use crate::util::deep;

impl Terms<'_> {
    pub fn not(&mut self, formula: Term) -> Term {
        if let Some(&known) = self.derived.get(&formula) {
            return known;
        }
        let negation = match self.head(formula) {
            Head::True => Term::FALSE,
            Head::False => Term::TRUE,
            Head::Not => self.arg(formula, 0),
            head @ (Head::And | Head::Or) => {
                let args = self.args(formula);
                let terms = deep(|| args.iter().map(|&arg| self.not(arg)).collect_vec());
                if head == Head::And { self.or(terms) } else { self.and(terms) }
            }
            _ => self.node(Head::Not, &[formula]),
        };
        self.derived.insert(formula, negation);
        negation
    }

    pub fn and(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connective(Head::And, terms.into_iter().collect())
    }

    /// What all the terms have in common is factored out, so that a binder sees it.
    pub fn or(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let whole = self.connective(Head::Or, terms.into_iter().collect());
        if self.head(whole) != Head::Or {
            return whole;
        }
        let cases = self.args(whole).iter().map(|&it| self.operands(Head::And, it)).collect_vec();
        let mut common = cases[0].to_vec();
        common.retain(|term| cases.iter().all(|case| case.binary_search(term).is_ok()));
        if common.is_empty() {
            return whole;
        }
        let rests = cases.iter().map(|case| case.iter().copied().filter(|it| !common.contains(it)));
        let rests = rests.map(|rest| self.and(rest)).collect_vec();
        common.push(deep(|| self.or(rests)));
        self.and(common)
    }

    fn connective(&mut self, head: Head, terms: Vec<Term>) -> Term {
        let neutral = Term::truth(head == Head::And);
        let deciding = Term::truth(head != Head::And);
        let mut flat = Vec::with_capacity(terms.len());
        for term in terms.into_iter().filter(|&term| term != neutral) {
            // Flattening a chain link by link is quadratic, so it ends with the budget.
            match self.head(term) == head && !self.is_exhausted() {
                true => flat.extend_from_slice(&self.args(term)),
                false => flat.push(term),
            }
        }
        flat.sort();
        flat.dedup();
        let has = |term: Term| flat.binary_search(&term).is_ok();
        let clashes = |&term: &Term| self.head(term) == Head::Not && has(self.arg(term, 0));
        match flat[..] {
            [] => neutral,
            [only] => only,
            _ if has(deciding) || flat.iter().any(clashes) => deciding,
            _ => self.node(head, &flat),
        }
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let otherwise = self.not(premise);
        self.connective(Head::Or, vec![otherwise, conclusion])
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn either(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let unless = self.not(condition);
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Term::TRUE, _) => self.or([condition, otherwise]),
            (_, Term::TRUE) => self.or([unless, then]),
            _ => {
                let cases = [self.and([condition, then]), self.and([unless, otherwise])];
                self.or(cases)
            }
        }
    }

    pub fn same(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            _ if a == b => Term::TRUE,
            (Term::NULL, other) | (other, Term::NULL) => self.is_null(other),
            _ if self.is_constant(a) && self.is_constant(b) => Term::FALSE,
            _ => self.lifted(Head::Same, &[a, b]).unwrap_or_else(|| self.node(Head::Same, &[a, b])),
        }
    }

    pub fn differs(&mut self, a: Term, b: Term) -> Term {
        let same = self.same(a, b);
        self.not(same)
    }

    pub fn all_same(&mut self, a: &[Term], b: &[Term]) -> Term {
        let terms = a.iter().zip(b).map(|(&a, &b)| self.same(a, b)).collect_vec();
        self.and(terms)
    }

    pub fn less(&mut self, a: Term, b: Term) -> Term {
        if a == b || a == Term::NULL || b == Term::NULL {
            return Term::FALSE;
        }
        match self.order_of_constants(a, b) {
            Some(order) => Term::truth(order.is_lt()),
            None => {
                self.lifted(Head::Less, &[a, b]).unwrap_or_else(|| self.node(Head::Less, &[a, b]))
            }
        }
    }

    /// `a <= b`, where neither is NULL.
    pub fn at_most(&mut self, a: Term, b: Term) -> Term {
        let greater = self.less(b, a);
        self.not(greater)
    }

    /// That `index` is one of 0, 1, … `count - 1`, where `count` is a whole number.
    pub fn counts(&mut self, index: Term, count: Term) -> Term {
        self.node(Head::Counts, &[index, count])
    }

    pub fn not_null(&mut self, value: Term) -> Term {
        let null = self.is_null(value);
        self.not(null)
    }

    pub fn none_null(&mut self, values: &[Term]) -> Term {
        let terms = values.iter().map(|&value| self.not_null(value)).collect_vec();
        self.and(terms)
    }

    pub fn is_null(&mut self, value: Term) -> Term {
        if let Some(&known) = self.derived.get(&value) {
            return known;
        }
        let formula = deep(|| self.derive_null(value));
        self.derived.insert(value, formula);
        formula
    }

    fn derive_null(&mut self, value: Term) -> Term {
        let args = self.args(value);
        let each = |terms: &mut Self, values: &[Term]| {
            values.iter().map(|&value| terms.is_null(value)).collect_vec()
        };
        let any = match self.head(value) {
            Head::Null => return Term::TRUE,
            Head::Number(_) | Head::Constant(_) | Head::Binder(Binder::Sum) => return Term::FALSE,
            Head::If if self.is_null(args[1]) == Term::FALSE => return self.falls_to_null(value),
            Head::If => {
                let branches = each(self, &args[1..]);
                return self.either(args[0], branches[0], branches[1]);
            }
            Head::Extreme(_) => {
                let all = each(self, &args);
                return self.and(all);
            }
            Head::Binder(Binder::Extreme(_)) => {
                let body = self.open(value);
                let any = self.exists(&body.variables, body.condition);
                return self.not(any);
            }
            Head::Add | Head::Multiply | Head::Quotient | Head::Truncate(_) => &args[..],
            Head::Call(id) if self.symbol(id).nulls != Nulls::Unknown => {
                self.strict_args(id, &args)
            }
            Head::Column(column) if self.forbids_null(args[0], column) => return Term::FALSE,
            _ => return self.node(Head::IsNull, &[value]),
        };
        let any = each(self, any);
        self.or(any)
    }

    /// That a conditional passes all its first arms that are never NULL, and then is NULL.
    /// Taking them one by one would build a conjunction of each length.
    fn falls_to_null(&mut self, mut value: Term) -> Term {
        let mut terms = Vec::new();
        while self.head(value) == Head::If && self.is_null(self.arg(value, 1)) == Term::FALSE {
            terms.push(self.not(self.arg(value, 0)));
            value = self.arg(value, 2);
        }
        terms.push(self.is_null(value));
        self.and(terms)
    }

    fn forbids_null(&mut self, row: Term, column: usize) -> bool {
        matches!(self.sort(row), Sort::Row(table)
            if !self.schema.table(table).columns[column].ty.nullable
                && self.schema.uses(Constraint::NotNull(table, column)))
    }
}
