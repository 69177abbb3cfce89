//! Random plans and programs over declared operators, with every instruction and option.

use fastrand::Rng;
use hepegg::format::Reader;
use hepegg::program::Program;
use itertools::Itertools;

use super::Input;

/// Capitals have the convention P, and X is a converter.
const OPERATORS: [(&str, usize); 11] = [
    ("a", 0),
    ("b", 0),
    ("c", 0),
    ("f", 1),
    ("g", 1),
    ("j", 2),
    ("u", 3),
    ("A", 0),
    ("F", 1),
    ("J", 2),
    ("X", 1),
];
const PLAIN_OPERATORS: usize = 7;

struct Maker {
    rng: Rng,
    operators: &'static [(&'static str, usize)],
    rules: Vec<String>,
}

pub fn generate(seed: u64) -> Input {
    let mut rng = Rng::with_seed(seed);
    let operators = if rng.u8(..3) == 0 { &OPERATORS[..] } else { &OPERATORS[..PLAIN_OPERATORS] };
    let mut maker = Maker { rng, operators, rules: Vec::new() };
    let mut lines = Vec::new();
    let old = maker.chance(20);
    lines.extend(old.then(|| "calcite 1.35".to_owned()));
    for &(name, arity) in operators {
        let convention = if name.to_uppercase() == name { " convention P" } else { "" };
        lines.push(format!(
            "operator {name} {arity}{convention}{}",
            if name == "X" { " converter" } else { "" }
        ));
    }
    lines.extend((0..maker.rng.usize(3..9)).map(|_| maker.rule()).collect_vec());
    lines.push(maker.planner(old, 0));
    let program = lines.join("\n") + "\n";
    let classes = Program::parse(&program)
        .unwrap_or_else(|error| panic!("{error}\n{program}"))
        .classes()
        .to_vec();
    let depth = maker.rng.usize(2..5);
    let plan = Reader::new().classes(classes).read(maker.plan(depth, "")).unwrap();
    Input { schema: hepegg::generate::SCHEMA.into(), plan, program }
}

impl Maker {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn operator(&mut self, leaf: bool) -> (&'static str, usize) {
        let fitting =
            self.operators.iter().filter(|(_, arity)| (*arity == 0) == leaf).collect_vec();
        *self.rng.choice(fitting).unwrap()
    }

    fn plan(&mut self, depth: usize, indent: &str) -> String {
        let leaf = depth == 0 || !indent.is_empty() && self.chance(20);
        let (name, arity) = self.operator(leaf);
        let inputs: String =
            (0..arity).map(|_| self.plan(depth - 1, &format!("{indent}  "))).collect();
        format!("{indent}{name}\n{inputs}")
    }

    /// An operator over whatever `input` gives.
    fn term(&mut self, leaf_percent: u8, mut input: impl FnMut(&mut Self) -> String) -> String {
        let leaf = self.chance(leaf_percent);
        match self.operator(leaf) {
            (name, 0) => name.into(),
            (name, arity) => format!("({name} {})", (0..arity).map(|_| input(self)).join(" ")),
        }
    }

    fn pattern(&mut self, depth: usize, variables: &mut Vec<String>) -> String {
        self.term(30, |maker| {
            if depth > 0 && maker.chance(25) {
                return maker.pattern(depth - 1, variables);
            } else if variables.is_empty() || maker.chance(92) {
                variables.push(format!("?x{}", variables.len()));
            }
            variables.last().unwrap().clone()
        })
    }

    fn result(&mut self, depth: usize, variables: &[String]) -> String {
        match self.rng.u8(..100) {
            0..6 => "@".into(),
            6..55 if !variables.is_empty() => self.rng.choice(variables).unwrap().clone(),
            _ => self.term(if depth == 0 { 100 } else { 35 }, |maker| {
                maker.result(depth - 1, variables)
            }),
        }
    }

    fn rule(&mut self) -> String {
        let name = format!("R{}_{:x}", self.rules.len(), self.rng.u16(..));
        self.rules.push(name.clone());
        if self.operators.len() > PLAIN_OPERATORS && self.chance(45) {
            let kind = self.rng.choice(["guaranteed", "optional"]).unwrap();
            let rewrites = [
                "a => A",
                "b => A",
                "(f ?x) => (F ?x)",
                "(g ?x) => (X (f ?x))",
                "(j ?x ?y) => (J ?x ?y)",
            ];
            return format!(
                "converter {name} {kind} NONE P: {}",
                self.rng.choice(rewrites).unwrap()
            );
        }
        let (keyword, mut variables) =
            (if self.chance(15) { "common" } else { "rewrite" }, Vec::new());
        let pattern = self.pattern(1, &mut variables);
        let offers = if self.chance(10) { 2 } else { 1 };
        format!(
            "{keyword} {name}: {pattern} => {}",
            (0..offers).map(|_| self.result(2, &variables)).join(" | ")
        )
    }

    /// The options, registered rules and instructions of the program or of a stage.
    fn planner(&mut self, old: bool, depth: usize) -> String {
        let options =
            if old { &["no_dag"][..] } else { &["no_dag", "large_plan", "fired_rules_cache"] };
        let mut lines = options
            .iter()
            .filter(|_| self.chance(22))
            .map(|name| format!("option {name}"))
            .collect_vec();
        lines.push(format!("register {}", self.some_rules(6)));
        if self.operators.len() > PLAIN_OPERATORS && self.chance(50) {
            lines.push("request P".into());
        }
        lines.push(self.instructions(old, depth, true));
        lines.join("\n")
    }

    /// Up to `most` rules, perhaps one of them twice.
    fn some_rules(&mut self, most: usize) -> String {
        (0..self.rng.usize(1..=most))
            .map(|_| self.rng.choice(&self.rules).unwrap().clone())
            .join(" ")
    }

    fn instructions(&mut self, old: bool, depth: usize, may_stage: bool) -> String {
        let count = self.rng.usize(1..=if depth == 0 { 7 } else { 3 });
        let instruction = |_| match self.rng.u8(..if depth < 2 { 22 } else { 18 }) {
            0..3 => format!(
                "order {}",
                self.rng.choice(["arbitrary", "bottom_up", "top_down", "depth_first"]).unwrap()
            ),
            3..6 => format!(
                "limit {}",
                self.rng.choice(["-2", "0", "1", "2", "3", "5", "8", "none"]).unwrap()
            ),
            6..13 => self.selection(),
            13 | 14 => format!(
                "group {{\n{}\n}}",
                (0..self.rng.usize(1..4)).map(|_| self.selection()).join("\n")
            ),
            15 | 16 => {
                format!("converters {}", self.rng.choice(["guaranteed", "optional"]).unwrap())
            }
            17 => "common_subexpressions".into(),
            18 if may_stage => format!("stage next {{\n{}\n}}", self.planner(old, depth + 1)),
            _ => {
                let block = self.rng.choice(["subprogram", "repeat", "repeat 2"]).unwrap();
                format!("{block} {{\n{}\n}}", self.instructions(old, depth + 1, false))
            }
        };
        (0..count).map(instruction).join("\n")
    }

    fn selection(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("class {}", self.rng.choice(["rewrite", "converter", "common"]).unwrap()),
            1 => format!("lookup \"{}\"", self.some_rules(1)),
            2 | 3 => format!("rule {}", self.some_rules(1)),
            _ => format!("rules {}", self.some_rules(5)),
        }
    }
}
