//! Seeded plans and rules over declared operators, which share much and fire often.

use fastrand::Rng;
use hepegg::Plan;
use hepegg::format::Reader;
use hepegg::program::Program;
use itertools::Itertools;

pub const OPERATORS: &str = "operator a 0\noperator b 0\noperator c 0\noperator f 1\n\
                             operator g 1\noperator j 2\noperator u 3\n";

const REWRITES: [&str; 18] = [
    "a => b",
    "b => c",
    "c => (f a)",
    "(f ?x) => (g ?x)",
    "(g ?x) => ?x",
    "(f (f ?x)) => (f ?x)",
    "(f (g ?x)) => (g (f ?x))",
    "(g (f ?x)) => (f (g ?x))",
    "(g (g (f ?x))) => (j ?x b)",
    "(f (j ?x ?y)) => (j (f ?x) (f ?y))",
    "(j (g ?x) ?y) => (g (j ?x ?y))",
    "(j ?x ?x) => (g ?x)",
    "(j ?x c) => ?x",
    "(j (j ?x ?y) ?z) => (j ?x (j ?y ?z))",
    "(j (f ?x) ?y) => (j ?y (f ?x))",
    "(u ?x ?y ?z) => (j ?z (j ?x ?y))",
    "(u ?x (f ?y) ?z) => ?z",
    "(g b) => @",
];

/// A program with the operators, and a plan for it.
pub fn read(program: &str, plan: &str) -> (Program, Plan) {
    let program = Program::parse(format!("{OPERATORS}{program}").as_str()).unwrap();
    let plan = Reader::new().classes(program.classes().to_vec()).read(plan).unwrap();
    (program, plan)
}

/// A few rewrites in one instruction, after `settings`.
pub fn program(rng: &mut Rng, settings: &str) -> String {
    let mut chosen = REWRITES.iter().enumerate().collect_vec();
    rng.shuffle(&mut chosen);
    chosen.truncate(rng.usize(4..14));
    let rewrites = chosen.iter().map(|(index, rewrite)| format!("rewrite R{index}: {rewrite}\n"));
    let names = chosen.iter().map(|(index, _)| format!("R{index}")).join(" ");
    format!("{}{settings}\nrules {names}\n", rewrites.format(""))
}

/// The text of a plan in which each operator takes its inputs from among the last few made.
pub fn plan(rng: &mut Rng, operators: usize) -> String {
    let mut parts = vec!["a\n".to_owned(), "b\n".into(), "c\n".into()];
    for _ in 0..operators {
        let (name, arity) = rng.choice([("f", 1), ("g", 1), ("j", 2), ("j", 2), ("u", 3)]).unwrap();
        let input = |_| parts[parts.len().saturating_sub(rng.usize(1..8))].clone();
        let inputs = (0..arity).map(input).join("");
        parts
            .push(format!("{name}\n{}", inputs.lines().map(|line| format!("  {line}\n")).join("")));
    }
    parts.pop().unwrap()
}
