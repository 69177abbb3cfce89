//! Random conditions: simplifying keeps their value, and gives what live Calcite gives.

use std::ops::Bound;

use fastrand::Rng;
use hepegg::format::{Reader, read_schema, to_json};
use hepegg::hep::HepPlanner;
use hepegg::plan::{
    Expr, Filter, Func, Graph, Project, Rel, Sarg, Type, TypeKind, UnknownAs, Value,
};
use hepegg::program::Program;
use hepegg::simplify::{self, Simplifier};
use hepegg::{Plan, Source, eval};
use itertools::Itertools;
use serde_json::json;

use crate::case_file::assert_none;
use crate::driver::ask_calcite;

const SCHEMA: &str =
    "CREATE TABLE t (a INTEGER NOT NULL, b INTEGER, c INTEGER, p BOOLEAN NOT NULL, q BOOLEAN)";
const UNKNOWN_AS: [UnknownAs; 3] = [UnknownAs::False, UnknownAs::True, UnknownAs::Unknown];

/// Makes expressions over few columns and few constants, so that their terms often interact.
struct Generator {
    graph: Graph,
    scan: Rel,
    random: Rng,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let reader = Reader::new().catalog(read_schema(SCHEMA).unwrap());
        let Plan { graph, root, .. } = reader.read("LogicalTableScan(table=[[t]])").unwrap();
        Self { graph, scan: root, random: Rng::with_seed(seed) }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.random.choice(choices).unwrap()
    }

    fn column(&mut self, choices: &[usize]) -> Expr {
        let index = self.pick(choices);
        self.graph.column_of(self.scan, index)
    }

    fn constant(&mut self) -> Expr {
        let value = self.pick(&[0, 1, 1, 2, 3]);
        self.graph.integer(value)
    }

    fn call(&mut self, funcs: &[Func], args: &[Expr]) -> Expr {
        let func = self.pick(funcs);
        self.graph.call(func, args)
    }

    fn number(&mut self, depth: u32) -> Expr {
        match self.random.i64(0..if depth == 0 { 10 } else { 16 }) {
            0..9 => self.column(&[0, 1, 1, 2]),
            9 => self.constant(),
            10 => self.graph.null(Type::INTEGER),
            11 => self.case(depth - 1, Self::number),
            12 => {
                let arg = self.number(depth - 1);
                let wide = Type::BIGINT.with_nullable(self.graph.ty(arg).nullable);
                let wide = self.graph.typed_call(Func::Cast, wide, [arg]);
                self.graph.typed_call(Func::Cast, self.graph.ty(arg), [wide])
            }
            _ => {
                let args = [self.number(depth - 1), self.number(depth - 1)];
                self.call(&[Func::Add, Func::Multiply, Func::Divide, Func::Coalesce], &args)
            }
        }
    }

    fn case(&mut self, depth: u32, value: fn(&mut Self, u32) -> Expr) -> Expr {
        let mut args = Vec::new();
        for _ in 0..self.random.i64(1..4) {
            args.extend([self.condition(depth), value(self, depth)]);
        }
        args.push(value(self, depth));
        self.graph.call(Func::Case, args)
    }

    fn search(&mut self, subject: Expr) -> Expr {
        let [low, high] = [self.pick(&[0, 1]), self.pick(&[2, 3])].map(Value::from);
        let point =
            |value: &Value| (Bound::Included(value.clone()), Bound::Included(value.clone()));
        let ranges = match self.random.i64(0..4) {
            0 => vec![point(&low)],
            1 => vec![point(&low), point(&high)],
            2 => vec![(Bound::Included(low), Bound::Excluded(high))],
            _ => vec![(Bound::Excluded(high), Bound::Unbounded)],
        };
        let sarg = Sarg::new(ranges, self.pick(&UNKNOWN_AS));
        let sarg = if self.random.bool() { sarg } else { sarg.negated() };
        let sarg = self.graph.literal(Value::Sarg(sarg.into()), Type::INTEGER);
        self.graph.call(Func::Search, [subject, sarg])
    }

    fn test(&mut self, depth: u32) -> Expr {
        use Func::*;
        const COMPARISONS: [Func; 10] =
            [Eq, Eq, Eq, Ne, Lt, Le, Gt, Ge, IsDistinctFrom, IsNotDistinctFrom];
        let subject = self.number(depth);
        match self.random.i64(0..16) {
            0..7 => {
                let mut args = [subject, self.constant()];
                args.rotate_left(self.pick(&[0, 0, 0, 1]));
                self.call(&COMPARISONS, &args)
            }
            7 => {
                let other = self.number(depth);
                self.call(&COMPARISONS, &[subject, other])
            }
            8..10 => self.call(&[IsNull, IsNotNull], &[subject]),
            10..12 => self.search(subject),
            12..15 => self.column(&[3, 4]),
            _ => match self.pick(&[Some(true), Some(false), None]) {
                Some(truth) => self.graph.boolean(truth),
                None => self.graph.null(Type::BOOLEAN),
            },
        }
    }

    fn condition(&mut self, depth: u32) -> Expr {
        use Func::*;
        match self.random.i64(0..if depth == 0 { 1 } else { 12 }) {
            0..2 => self.test(depth),
            2..8 => {
                let count = self.pick(&[2, 2, 3, 4]);
                let terms = (0..count).map(|_| self.condition(depth - 1)).collect_vec();
                self.call(&[And, Or], &terms)
            }
            8..10 => {
                let arg = self.condition(depth - 1);
                self.call(&[Not, Not, Not, IsTrue, IsNotTrue, IsFalse, IsNotFalse, IsNull], &[arg])
            }
            10 => {
                let truth = self.random.bool();
                let args = [self.condition(depth - 1), self.graph.boolean(truth)];
                self.call(&[Eq, Ne, Lt, Ge], &args)
            }
            _ => self.case(depth - 1, Self::condition),
        }
    }

    fn row(&mut self) -> Vec<Expr> {
        let types = self.graph.types(self.scan).clone();
        let value = |ty: &Type| match (ty.kind, self.random.i64(0..6)) {
            (_, 5) if ty.nullable => self.graph.null(*ty),
            (TypeKind::Boolean, number) => self.graph.boolean(number % 2 == 0),
            (_, number) => self.graph.integer(number - 1),
        };
        types.iter().map(value).collect()
    }

    /// The condition's value on `row`, or `None` if it fails there.
    fn truth(&mut self, condition: Expr, row: &[Expr], unknown_as: UnknownAs) -> Option<UnknownAs> {
        let closed = self.graph.substitute(condition, row);
        let value = eval::constant(&mut self.graph, closed)?;
        Some(match self.graph.as_bool(simplify::remove_cast(&self.graph, value)) {
            Some(true) => UnknownAs::True,
            Some(false) => UnknownAs::False,
            None => unknown_as,
        })
    }
}

/// How many conditions a test tries, unless the environment's `EXPRESSIONS` says otherwise.
fn count(default: u64) -> u64 {
    std::env::var("EXPRESSIONS").map_or(default, |count| count.parse().unwrap())
}

#[test]
fn simplifying_keeps_the_value_wherever_the_predicates_hold() {
    let mut compared = 0;
    let complaint = |seed| {
        let mut it = Generator::new(seed);
        let (condition, unknown_as) = (it.condition(1 + seed as u32 % 3), it.pick(&UNKNOWN_AS));
        let predicates = (0..it.pick(&[0, 0, 1, 2])).map(|_| it.test(0)).collect_vec();
        let simplifier = Simplifier::new().predicates(&predicates).unknown_as(unknown_as);
        let mut results = vec![simplifier.simplify(&mut it.graph, condition)];
        results.push(simplify::expand_search(&mut it.graph, results[0]));
        results.push(simplify::pull_factors(&mut it.graph, results[0]));
        results.push(simplify::to_cnf(&mut it.graph, results[0], Some(12)));
        if unknown_as == UnknownAs::False {
            let filter = simplifier.simplify_filter(&mut it.graph, &[condition]);
            results.push(filter.unwrap_or_else(|| it.graph.boolean(false)));
        }
        for _ in 0..16 {
            let row = it.row();
            let mut holds =
                |&p: &Expr| it.truth(p, &row, UnknownAs::False) == Some(UnknownAs::True);
            if !predicates.iter().all(&mut holds) {
                continue;
            }
            // Reordering terms may bring a division by zero to light, or hide it.
            let Some(expected) = it.truth(condition, &row, unknown_as) else { continue };
            compared += 1;
            let differs = |&&result: &&Expr| {
                it.truth(result, &row, unknown_as).is_some_and(|t| t != expected)
            };
            if let Some(&wrong) = results.iter().find(differs) {
                let text =
                    |exprs: &[Expr]| exprs.iter().map(|&e| it.graph.scalar_text(e)).join(", ");
                return Some(format!(
                    "{} is not {} on ({}), given [{}] and {unknown_as:?}",
                    text(&[condition]),
                    text(&[wrong]),
                    text(&row),
                    text(&predicates),
                ));
            }
        }
        None
    };
    assert_none((0..count(500)).filter_map(complaint));
    assert!(compared > 4 * count(500), "only {compared} rows met the predicates");
}

#[test]
fn wide_and_deep_conditions_simplify() {
    let Generator { mut graph, scan, .. } = Generator::new(0);
    let [a, b] = [0, 1].map(|index| graph.column_of(scan, index));
    let values = (0..30_000).map(|value| graph.integer(value)).collect_vec();
    let equalities = values.iter().map(|&value| graph.call(Func::Eq, [a, value])).collect_vec();
    let any = graph.call(Func::Or, equalities);
    let simple = Simplifier::new().simplify(&mut graph, any);
    assert_eq!(simple, simplify::in_list(&mut graph, a, &values));

    let sum = (0..30_000).fold(b, |sum, _| graph.call(Func::Add, [sum, a]));
    let is_null = graph.call(Func::IsNull, [sum]);
    assert_eq!(Simplifier::new().simplify(&mut graph, is_null), graph.call(Func::IsNull, [b]));

    let mut nested = graph.column_of(scan, 4);
    for &value in &values[..40] {
        let [above, below] = [(Func::Gt, b), (Func::Lt, a)].map(|(f, c)| graph.call(f, [c, value]));
        nested = graph.call(Func::Case, [nested, above, below]);
    }
    let simple = Simplifier::new().simplify(&mut graph, nested);
    assert!(graph.size(simple) < 10_000);
}

/// A condition in a Filter or a Project, over a Filter that makes something known.
fn plan_and_program(seed: u64) -> (Plan, &'static str) {
    let mut it = Generator::new(seed);
    let (condition, known) = (it.condition(1 + seed as u32 % 3), it.test(0));
    let Generator { mut graph, scan, mut random } = it;
    let input = if random.bool() { scan } else { graph.add(Filter::new(known), &[scan]) };
    let (root, program) = match random.i64(0..3) {
        0 => {
            let project = Project::new([condition], [graph.name("x")]);
            (graph.add(project, &[input]), "rule PROJECT_REDUCE_EXPRESSIONS")
        }
        1 if input != scan => (graph.add(Filter::new(condition), &[input]), "rule FILTER_MERGE"),
        _ => (graph.add(Filter::new(condition), &[input]), "rule FILTER_REDUCE_EXPRESSIONS"),
    };
    (Plan::new(graph, root), program)
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn calcite_simplifies_random_conditions_alike() {
    let cases = (0..count(5000)).map(plan_and_program).collect_vec();
    let request = |(plan, program): &(Plan, _)| json!({"schema": SCHEMA, "plan": to_json(plan).unwrap(), "program": program, "budget": 20});
    let answers = ask_calcite(&cases.iter().map(request).collect_vec());
    let (mut answered, mut differences) = (0, Vec::new());
    for ((plan, program), answer) in cases.into_iter().zip(answers) {
        let Some(expected) = answer["plan"].as_str() else { continue };
        let (before, program) = (plan.to_text().unwrap(), Source::new("program", program));
        let outcome = HepPlanner::new(&Program::parse(program).unwrap()).run(plan);
        let found = outcome.and_then(|it| it.plan.to_text()).unwrap_or_else(|e| format!("{e}\n"));
        answered += 1;
        if found != expected {
            differences.push(format!("{before}-- Calcite\n{expected}-- found\n{found}"));
        }
    }
    differences.sort_by_key(String::len);
    println!("{}\n{} of {answered} differ", differences.join("\n"), differences.len());
    // The rest are those in which Calcite is wrong: see notes/differences.md.
    assert!(answered > count(5000) as usize * 9 / 10 && differences.len() * 200 < answered);
}
