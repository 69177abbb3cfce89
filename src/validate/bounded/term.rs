//! Formulas over integers, shared and lightly simplified, and their SMT-LIB text.

use std::fmt::Write;

use bigdecimal::num_bigint::BigInt;
use itertools::Itertools;

use crate::util::IndexSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(u32);

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
    pub const ZERO: Self = Self(2);
    pub const ONE: Self = Self(3);

    pub fn of(truth: bool) -> Self {
        Self(truth.into())
    }

    /// Its name in a script.
    pub fn name(self) -> String {
        format!("t{}", self.0)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Truth(bool),
    Number(BigInt),
    /// An unknown of this sort. The number keeps it apart from the others.
    Unknown(&'static str, usize),
    Apply(&'static str, Vec<Term>),
    /// An arbitrary function from integers to an integer.
    Arbitrary(usize, Vec<Term>),
}

pub(super) struct Terms {
    nodes: IndexSet<Node>,
    /// What each arbitrary function stands for, and its number of arguments.
    functions: IndexSet<(String, usize)>,
}

impl Default for Terms {
    fn default() -> Self {
        let first =
            [Node::Truth(false), Node::Truth(true), Node::Number(0.into()), Node::Number(1.into())];
        Self { nodes: first.into_iter().collect(), functions: IndexSet::default() }
    }
}

impl Terms {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn add(&mut self, node: Node) -> Term {
        Term(self.nodes.insert_full(node).0 as u32)
    }

    fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize]
    }

    pub fn number(&mut self, number: impl Into<BigInt>) -> Term {
        self.add(Node::Number(number.into()))
    }

    pub fn as_number(&self, term: Term) -> Option<&BigInt> {
        if let Node::Number(number) = self.node(term) { Some(number) } else { None }
    }

    pub fn unknown_number(&mut self) -> Term {
        self.add(Node::Unknown("Int", self.len()))
    }

    pub fn unknown_truth(&mut self) -> Term {
        self.add(Node::Unknown("Bool", self.len()))
    }

    pub fn arbitrary(&mut self, name: String, args: Vec<Term>) -> Term {
        let function = self.functions.insert_full((name, args.len())).0;
        self.add(Node::Arbitrary(function, args))
    }

    pub fn not(&mut self, term: Term) -> Term {
        match self.node(term) {
            Node::Truth(truth) => Term::of(!truth),
            Node::Apply("not", args) => args[0],
            _ => self.add(Node::Apply("not", vec![term])),
        }
    }

    pub fn and(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connect("and", Term::TRUE, terms)
    }

    pub fn or(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connect("or", Term::FALSE, terms)
    }

    pub fn and_not(&mut self, holds: Term, fails: Term) -> Term {
        let negated = self.not(fails);
        self.and([holds, negated])
    }

    fn connect(
        &mut self,
        name: &'static str,
        neutral: Term,
        terms: impl IntoIterator<Item = Term>,
    ) -> Term {
        let mut flat = Vec::new();
        for term in terms {
            match self.node(term) {
                Node::Truth(_) if term == neutral => {}
                Node::Truth(_) => return term,
                Node::Apply(own, args) if *own == name && args.len() <= 16 => flat.extend(args),
                _ => flat.push(term),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        match flat[..] {
            [] => neutral,
            [only] => only,
            _ => self.add(Node::Apply(name, flat)),
        }
    }

    pub fn ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (condition, then, otherwise) {
            (Term::TRUE, ..) => then,
            (Term::FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, Term::TRUE, _) => self.or([condition, otherwise]),
            (_, Term::FALSE, _) => self.and_not(otherwise, condition),
            (_, _, Term::FALSE) => self.and([condition, then]),
            _ => self.add(Node::Apply("ite", vec![condition, then, otherwise])),
        }
    }

    pub fn eq(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = (a.min(b), a.max(b));
        match (self.node(a), self.node(b)) {
            _ if a == b => Term::TRUE,
            (Node::Number(_), Node::Number(_)) => Term::FALSE,
            (_, Node::Apply("ite", args))
                if a == Term::ONE && args[1..] == [Term::ONE, Term::ZERO] =>
            {
                args[0]
            }
            _ => self.add(Node::Apply("=", vec![a, b])),
        }
    }

    pub fn less(&mut self, a: Term, b: Term) -> Term {
        match (self.as_number(a), self.as_number(b)) {
            (Some(a), Some(b)) => Term::of(a < b),
            _ if a == b => Term::FALSE,
            _ => self.add(Node::Apply("<", vec![a, b])),
        }
    }

    /// Whether `least <= term <= most`.
    pub fn within(
        &mut self,
        term: Term,
        least: impl Into<BigInt>,
        most: impl Into<BigInt>,
    ) -> Term {
        let (below, above) = (self.number(least.into() - 1), self.number(most.into() + 1));
        let ends = [self.less(below, term), self.less(term, above)];
        self.and(ends)
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let (numbers, mut others): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|&term| self.as_number(term).is_some());
        let constant =
            self.number(numbers.iter().filter_map(|&term| self.as_number(term)).sum::<BigInt>());
        others.extend((constant != Term::ZERO || others.is_empty()).then_some(constant));
        others.sort_unstable();
        if let [only] = others[..] { only } else { self.add(Node::Apply("+", others)) }
    }

    /// How many of the conditions hold.
    pub fn count(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let ones = conditions
            .into_iter()
            .map(|holds| self.ite(holds, Term::ONE, Term::ZERO))
            .collect_vec();
        self.sum(ones)
    }

    pub fn product(&mut self, a: Term, b: Term) -> Term {
        match (a.min(b), a.max(b), self.as_number(a).zip(self.as_number(b))) {
            (.., Some((a, b))) => self.number(a * b),
            (Term::ZERO, ..) => Term::ZERO,
            (Term::ONE, other, _) => other,
            (a, b, _) => self.add(Node::Apply("*", vec![a, b])),
        }
    }

    pub fn scaled(&mut self, term: Term, factor: impl Into<BigInt>) -> Term {
        let factor = self.number(factor);
        self.product(term, factor)
    }

    /// The quotient, rounded toward zero.
    pub fn quotient(&mut self, a: Term, b: Term) -> Term {
        match (self.as_number(a), self.as_number(b)) {
            _ if b == Term::ONE || b == Term::ZERO => return a,
            (Some(a), Some(b)) => return self.number(a / b),
            _ => {}
        }
        let (negative, negated) = (self.less(a, Term::ZERO), self.scaled(a, -1));
        let [plain, mirrored] = [a, negated].map(|a| self.add(Node::Apply("div", vec![a, b])));
        let mirrored = self.scaled(mirrored, -1);
        self.ite(negative, mirrored, plain)
    }

    /// A script that asserts `goal`, and the unknowns that it declares.
    pub fn script(&self, goal: Term) -> (String, Vec<Term>) {
        let mut needed = vec![false; self.len()];
        needed[goal.0 as usize] = true;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Node::Apply(_, args) | Node::Arbitrary(_, args)) = (needed[index], node) {
                args.iter().for_each(|arg| needed[arg.0 as usize] = true);
            }
        }
        let (mut head, mut body, mut unknowns, mut depth) =
            (String::new(), String::new(), Vec::new(), 0);
        for (index, (_, count)) in self.functions.iter().enumerate() {
            _ = writeln!(head, "(declare-fun f{index} ({}) Int)", "Int ".repeat(*count));
        }
        let list = |args: &[Term]| args.iter().map(|arg| arg.name()).join(" ");
        for (index, node) in self.nodes.iter().enumerate().filter(|&(index, _)| needed[index]) {
            let value = match node {
                Node::Unknown(sort, _) => {
                    _ = writeln!(head, "(declare-const t{index} {sort})");
                    unknowns.push(Term(index as u32));
                    continue;
                }
                Node::Truth(truth) => truth.to_string(),
                Node::Number(number) if *number < BigInt::ZERO => format!("(- {})", -number),
                Node::Number(number) => number.to_string(),
                Node::Apply(name, args) => format!("({name} {})", list(args)),
                Node::Arbitrary(function, args) if args.is_empty() => format!("f{function}"),
                Node::Arbitrary(function, args) => format!("(f{function} {})", list(args)),
            };
            _ = writeln!(body, "(let ((t{index} {value}))");
            depth += 1;
        }
        (format!("{head}(assert\n{body}{}{})\n", goal.name(), ")".repeat(depth)), unknowns)
    }
}
