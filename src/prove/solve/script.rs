//! An obligation in SMT-LIB, over uninterpreted functions and arithmetic.
//!
//! Each table is a sort of rows. A value is a real number, with a formula that says whether it is
//! NULL. Strings and dates are numbers too, of which only the order is known.

use std::fmt::Write;

use bigdecimal::Signed;
use itertools::Itertools;

use crate::plan::BigDecimal;
use crate::prove::algebra::{
    Binder, Constraint, Domain, Extreme, Head, Nulls, Sort, TableId, Term, Terms,
};
use crate::util::{HashMap, IndexSet, deep};

/// A binder without its parts that mention none of its variables. Binders with one outline are one
/// function of those parts.
#[derive(PartialEq, Eq, Hash)]
enum Outline {
    Hole(usize, Sort),
    Node(Head, Vec<usize>),
}

struct Writer<'a, 'g> {
    terms: &'a mut Terms<'g>,
    declarations: IndexSet<String>,
    definitions: String,
    names: HashMap<Term, String>,
    outlines: IndexSet<Outline>,
    constants: Vec<Term>,
    /// The rows that the facts mention, and the calls that another function undoes.
    in_need_of_axioms: Vec<Term>,
}

pub(super) fn write(terms: &mut Terms, facts: &IndexSet<Term>) -> String {
    let (declarations, definitions, names, outlines, constants, in_need_of_axioms) =
        Default::default();
    let mut writer =
        Writer { terms, declarations, definitions, names, outlines, constants, in_need_of_axioms };
    let mut assertions = facts.iter().map(|&fact| writer.name(fact)).collect_vec();
    for term in std::mem::take(&mut writer.in_need_of_axioms) {
        assertions.extend(writer.axioms(term));
    }
    assertions.extend(writer.order_of_constants());
    let declarations = writer.declarations.iter().join("\n");
    // z3 goes through a `define-fun` again at each use, which takes as long as solving does.
    let (lets, ends) = (&writer.definitions, ")".repeat(writer.definitions.lines().count()));
    format!("{declarations}\n(assert\n{lets}(and true\n{}){ends})\n", assertions.join("\n"))
}

fn numeral(number: &BigDecimal) -> String {
    let digits = number.abs().to_plain_string();
    let digits = if digits.contains('.') { digits } else { digits + ".0" };
    if number.is_negative() { format!("(- {digits})") } else { digits }
}

/// A name of the user's as a comment, on one line.
fn remark(text: &str) -> String {
    format!(" ; {}", text.escape_default())
}

impl Writer<'_, '_> {
    fn sort_name(&mut self, sort: Sort) -> String {
        match sort {
            Sort::Formula => "Bool".into(),
            Sort::Value => "Real".into(),
            Sort::Row(table) => {
                let name = remark(&self.terms.schema.table(table).name.join("."));
                self.declarations.insert(format!("(declare-sort Table{} 0){name}", table.0));
                format!("Table{}", table.0)
            }
        }
    }

    /// A call of a function that is declared on the way.
    fn call(&mut self, name: &str, args: &[(String, Sort)], result: &str, about: &str) -> String {
        let sorts = args.iter().map(|arg| self.sort_name(arg.1)).join(" ");
        // Overloads get names of their own, since not every solver has them.
        let name =
            format!("{name}_{}", sorts.replace("Real", "r").replace("Bool", "b").replace(' ', ""));
        self.declarations.insert(format!("(declare-fun {name} ({sorts}) {result}){about}"));
        match args {
            [] => name,
            _ => format!("({name} {})", args.iter().map(|arg| &arg.0).join(" ")),
        }
    }

    fn value_call(
        &mut self,
        name: &str,
        args: &[(String, Sort)],
        domain: Domain,
        about: &str,
    ) -> String {
        match domain {
            Domain::Boolean => format!("(ite {} 1.0 0.0)", self.call(name, args, "Bool", about)),
            Domain::Integer => format!("(to_real {})", self.call(name, args, "Int", about)),
            Domain::Any => self.call(name, args, "Real", about),
        }
    }

    fn null(&mut self, value: Term) -> String {
        let formula = self.terms.is_null(value);
        self.name(formula)
    }

    /// Arguments on which a function is congruent: all NULLs look alike.
    fn arguments(&mut self, args: &[Term]) -> Vec<(String, Sort)> {
        let mut all = Vec::new();
        for &arg in args {
            let (name, sort) = (self.name(arg), self.terms.sort(arg));
            if sort != Sort::Value {
                all.push((name, sort));
                continue;
            }
            let null = self.null(arg);
            let value = if null == "false" { name } else { format!("(ite {null} 0.0 {name})") };
            all.extend([(null, Sort::Formula), (value, sort)]);
        }
        all
    }

    fn name(&mut self, term: Term) -> String {
        if let Some(known) = self.names.get(&term) {
            return known.clone();
        }
        let mut text = deep(|| self.expression(term));
        if text.starts_with('(') {
            let name = format!("t{}", term.0);
            _ = writeln!(self.definitions, "(let (({name} {text}))");
            text = name;
        }
        self.names.insert(term, text.clone());
        text
    }

    fn list(&mut self, function: &str, args: &[Term]) -> String {
        format!("({function} {})", args.iter().map(|&arg| self.name(arg)).join(" "))
    }

    /// For a value, what it is unless it is NULL.
    fn expression(&mut self, term: Term) -> String {
        let args = self.terms.args(term);
        match self.terms.head(term) {
            Head::True => "true".into(),
            Head::False => "false".into(),
            Head::Null => "0.0".into(),
            Head::Not => self.list("not", &args),
            Head::And => self.list("and", &args),
            Head::Or => self.list("or", &args),
            Head::If => self.list("ite", &args),
            Head::Add => self.list("+", &args),
            Head::Multiply => self.list("*", &args),
            Head::Same if self.terms.sort(args[0]) != Sort::Value => self.list("=", &args),
            Head::Same => match (self.null(args[0]), self.null(args[1]), self.list("=", &args)) {
                (a, b, equal) if a == "false" && b == "false" => equal,
                (a, b, equal) => format!("(and (= {a} {b}) (or {a} {equal}))"),
            },
            Head::Less => {
                let (a, b) = (self.null(args[0]), self.null(args[1]));
                format!("(and (not {a}) (not {b}) {})", self.list("<", &args))
            }
            Head::Counts => {
                let (null, index) = (self.null(args[0]), self.name(args[0]));
                format!(
                    "(and (not {null}) (is_int {index}) (<= 0.0 {index}) {})",
                    self.list("<", &args)
                )
            }
            Head::IsNull => self.uninterpreted(args[0], true),
            Head::Present => {
                let row = self.arguments(&args);
                self.call("present", &row, "Bool", "")
            }
            Head::Number(_) => self.terms.as_number(term).map(numeral).unwrap_or_default(),
            Head::Constant(index) => {
                self.constants.push(term);
                self.call(&format!("constant{index}"), &[], "Real", &remark(&self.terms.text(term)))
            }
            Head::Quotient if self.terms.as_number(args[1]).is_some() && args[1] != Term::ZERO => {
                self.list("/", &args)
            }
            Head::Quotient => {
                self.in_need_of_axioms.push(term);
                let args = self.arguments(&args);
                self.call("quotient", &args, "Real", "")
            }
            Head::Truncate(scale) => {
                let unit = numeral(&BigDecimal::new(1.into(), scale.into()));
                let units = format!("(/ {} {unit})", self.name(args[0]));
                let whole =
                    format!("(ite (< {units} 0.0) (- (to_int (- {units}))) (to_int {units}))");
                format!("(* {unit} (to_real {whole}))")
            }
            Head::Extreme(extreme) => {
                let rest = self.terms.extreme(extreme, args[1..].iter().copied());
                let (first, other) = (self.name(args[0]), self.name(rest));
                let beats = if extreme == Extreme::Least { "<" } else { ">" };
                let (absent, alone) = (self.null(args[0]), self.null(rest));
                let wins = format!("(and (not {absent}) (or {alone} ({beats} {first} {other})))");
                format!("(ite {wins} {first} {other})")
            }
            Head::Binder(binder) => self.binder(term, binder),
            _ => self.uninterpreted(term, false),
        }
    }

    /// A column, a call, a lookup or a witness; or whether it is NULL.
    fn uninterpreted(&mut self, term: Term, asks_null: bool) -> String {
        let args = self.terms.args(term);
        let (name, about) = match self.terms.head(term) {
            Head::Column(column) => {
                let table = self.terms.table_of(args[0]).map(|it| self.terms.schema.table(it));
                let about = table.map(|table| remark(&table.columns[column].name));
                (format!("column{column}"), about.unwrap_or_default())
            }
            Head::Call(id) => {
                let is_undone = self.terms.symbol(id).undone_by.is_some() && !asks_null;
                self.in_need_of_axioms.extend(is_undone.then_some(term));
                (format!("function{}", id.0), remark(self.terms.symbol_name(id)))
            }
            Head::Lookup(table, key) => (format!("lookup{}_{key}", table.0), String::new()),
            _ => (format!("witness{}", term.0), String::new()),
        };
        let args = self.arguments(&args);
        match self.terms.sort(term) {
            _ if asks_null => self.call(&format!("null_{name}"), &args, "Bool", ""),
            sort @ Sort::Row(_) => {
                self.in_need_of_axioms.push(term);
                let sort = self.sort_name(sort);
                self.call(&name, &args, &sort, &about)
            }
            _ => self.value_call(&name, &args, self.terms.domain(term), &about),
        }
    }

    fn binder(&mut self, term: Term, binder: Binder) -> String {
        let (mut holes, mut done) = (IndexSet::default(), HashMap::default());
        let outline = self.outline_of_parts(term, &mut holes, &mut done);
        let args = self.arguments(&holes.into_iter().collect_vec());
        match binder {
            Binder::Exists => self.call(&format!("exists{outline}"), &args, "Bool", ""),
            Binder::Sum if self.terms.arg(term, 1) == Term::ONE => {
                let count = self.call(&format!("count{outline}"), &args, "Int", "");
                format!("(to_real (abs {count}))")
            }
            _ => {
                let is_whole = self.terms.is_whole(term);
                let domain = if is_whole { Domain::Integer } else { Domain::Any };
                self.value_call(&format!("aggregate{outline}_{is_whole}"), &args, domain, "")
            }
        }
    }

    fn outline_of_parts(
        &mut self,
        term: Term,
        holes: &mut IndexSet<Term>,
        done: &mut HashMap<Term, usize>,
    ) -> usize {
        let (head, mut args) = (self.terms.head(term), self.terms.args(term).to_vec());
        if head.is_commutative() {
            args.sort_by_key(|&arg| (self.terms.is_loose(arg), self.terms.shape(arg)));
        }
        let mut parts = Vec::new();
        for arg in args {
            let part = match done.get(&arg) {
                Some(&known) => known,
                None if self.terms.is_loose(arg) => {
                    deep(|| self.outline_of_parts(arg, holes, done))
                }
                None => {
                    let hole = Outline::Hole(holes.insert_full(arg).0, self.terms.sort(arg));
                    self.outlines.insert_full(hole).0
                }
            };
            done.insert(arg, part);
            parts.push(part);
        }
        self.outlines.insert_full(Outline::Node(head, parts)).0
    }

    fn axioms(&mut self, term: Term) -> Vec<String> {
        let args = self.terms.args(term);
        match (self.terms.head(term), self.terms.sort(term)) {
            (_, Sort::Row(table)) => {
                let facts = self.constraints(term, table);
                let (present, facts) = (self.terms.present(term), self.terms.and(facts));
                let axiom = self.terms.implies(present, facts);
                vec![self.name(axiom)]
            }
            (Head::Call(id), _) => {
                let Some(inverse) = self.terms.symbol(id).undone_by else { return Vec::new() };
                debug_assert_eq!(self.terms.symbol(inverse).nulls, Nulls::IfLast);
                let last = args[args.len() - 1];
                let args = self.arguments(&[&args[..args.len() - 1], &[term]].concat());
                let about = remark(self.terms.symbol_name(inverse));
                let undone = self.call(&format!("function{}", inverse.0), &args, "Real", &about);
                vec![format!("(or {} (= {undone} {}))", self.null(last), self.name(last))]
            }
            // A product divided by one of its factors. The general law would be nonlinear.
            _ => {
                let mut factors = self.terms.operands(Head::Multiply, args[0]).to_vec();
                let Some(at) = factors.iter().position(|it| self.terms.has_binder(*it)) else {
                    let [quotient, dividend, divisor] =
                        [term, args[0], args[1]].map(|it| self.name(it));
                    return vec![format!("(=> (= {divisor} 1.0) (= {quotient} {dividend}))")];
                };
                let factor = factors.remove(at);
                let rest = self.terms.multiply(factors);
                let [quotient, divisor, factor, rest] =
                    [term, args[1], factor, rest].map(|it| self.name(it));
                let cancels = format!("(and (= {factor} {divisor}) (not (= {divisor} 0.0)))");
                vec![format!("(=> {cancels} (= {quotient} {rest}))")]
            }
        }
    }

    /// What holds of a row that is present.
    fn constraints(&mut self, row: Term, table: TableId) -> Vec<Term> {
        let terms = &mut *self.terms;
        let mut facts = Vec::new();
        if let Head::Lookup(_, key) = terms.head(row) {
            facts.push(terms.has_key(row, table, key, &terms.args(row)));
        }
        for key in terms.schema.keys(table) {
            let values = terms.columns(row, &terms.schema.key(table, key).columns.clone());
            let (applies, found) =
                (terms.has_key(row, table, key, &values), terms.lookup(table, key, &values));
            let is_found = terms.same(found, row);
            facts.push(terms.implies(applies, is_found));
        }
        for reference in terms.schema.references(table) {
            terms.schema.uses(Constraint::ForeignKey(table, reference.number));
            let values = terms.columns(row, &reference.columns);
            let found = terms.lookup(reference.table, reference.key, &values);
            let (applies, present) = (terms.none_null(&values), terms.present(found));
            facts.push(terms.implies(applies, present));
        }
        facts
    }

    fn order_of_constants(&mut self) -> Vec<String> {
        let terms = &*self.terms;
        let mut chains: Vec<Vec<Term>> = Vec::new();
        for &constant in &self.constants {
            let is_related =
                |it: &&mut Vec<Term>| terms.order_of_constants(it[0], constant).is_some();
            match chains.iter_mut().find(is_related) {
                Some(chain) => chain.push(constant),
                None => chains.push(vec![constant]),
            }
        }
        for chain in &mut chains {
            chain.sort_by(|&a, &b| terms.order_of_constants(a, b).unwrap_or(a.cmp(&b)));
        }
        let firsts = chains.iter().map(|chain| chain[0]).collect_vec();
        let lists = chains.into_iter().map(|chain| ("<", chain)).chain([("distinct", firsts)]);
        lists.filter(|it| it.1.len() > 1).map(|(relation, all)| self.list(relation, &all)).collect()
    }
}
