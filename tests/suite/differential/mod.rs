//! Generated plans and programs, run on both engines.
//!
//! `cargo test --test suite differential -- --ignored --nocapture` runs a quick round and prints
//! its report. `TRIALS` sets how many trials count, `SEED` the first seed, and `SHRINK` how many
//! differences are shrunk and shown. `RULES=SORT,LIMIT` aims at the rules with such names.
//! With `RECORD=1`, some trials are saved as case files. With `DUMP=1`, each difference without a
//! witness, and each trial on which Calcite fails, goes to standard error.

mod declared;
mod relational;
mod shrink;
mod witness;
mod workloads;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use hepegg::calcite::{Driver, End, Run, Trial};
use hepegg::format::{Reader, read_schema, to_json};
use hepegg::hep::{Firing, HepPlanner, Observer};
use hepegg::plan::{Catalog, Graph, Rel};
use hepegg::program::Program;
use hepegg::rule::SharedRule;

use hepegg::{Error, ErrorKind, Plan, generate};
use serde_json::json;

use crate::case_file::{firings_text, tests_dir};

/// Enough to tell a loop, and few enough for Calcite, whose walks list every path.
const BUDGET: usize = 40;
/// Sharing lets a plan double at each firing. Calcite is spared those that get past this size.
const MAX_TREE_SIZE: usize = 2_000;

#[derive(Clone)]
pub struct Input {
    pub schema: String,
    pub plan: Plan,
    pub program: String,
}

enum Verdict {
    Same(Run),
    /// With Calcite's run.
    Different(Run),
    /// The trial says nothing, for this reason.
    Void(String),
}

impl Input {
    /// The plan as Calcite will get it, without what else its graph has seen, such as variables.
    pub fn new(plan: &Plan, program: String) -> Option<Self> {
        Self::over(generate::SCHEMA.into(), plan.graph.catalog().clone(), plan, program)
    }

    fn over(schema: String, catalog: Arc<Catalog>, plan: &Plan, program: String) -> Option<Self> {
        let classes = Program::parse(&program).ok()?.classes().to_vec();
        let reader = Reader::new().catalog(catalog).classes(classes);
        Some(Self { schema, plan: reader.read(&to_json(plan).ok()?).ok()?, program })
    }

    fn differs(&self, driver: &mut Driver) -> bool {
        matches!(self.judge(driver), Verdict::Different(_))
    }

    fn judge(&self, driver: &mut Driver) -> Verdict {
        let Ok(program) = Program::parse(&self.program) else {
            return Verdict::Void("refused program".into());
        };
        let trial = Trial::new(&self.schema, &self.plan, &program).with_budget(BUDGET);
        let mut guard = SizeGuard(false);
        _ = HepPlanner::new(&program)
            .with_budget(BUDGET)
            .run_observed(self.plan.clone(), &mut guard);
        if guard.0 {
            return Verdict::Void("too large for Calcite".into());
        }
        let ours = trial.on_hepegg();
        if matches!(&ours.end, End::Failed(error) if error.contains("made a cycle")) {
            return Verdict::Void("a rule makes a cycle".into());
        }
        let theirs = trial.on_calcite(driver).unwrap_or_else(|error| panic!("{error}\n{self}"));
        match &theirs.end {
            End::Failed(error) => {
                let kind = error.split([':', '\n']).next().unwrap_or_default();
                self.dump(&format!("Calcite fails: {kind}"));
                Verdict::Void(format!("Calcite fails: {kind}"))
            }
            _ if !ours.agrees_with(&theirs) => Verdict::Different(theirs),
            _ if ours.firings.is_empty() => Verdict::Void("no rule fires".into()),
            _ => Verdict::Same(ours),
        }
    }

    /// Prints the trial as a line that `hepegg batch` and the driver read, if `DUMP` is set.
    fn dump(&self, name: &str) {
        if std::env::var_os("DUMP").is_some() {
            let (schema, plan) = (&self.schema, to_json(&self.plan).unwrap());
            eprintln!(
                "{}",
                json!({"name": name, "schema": schema, "plan": plan, "program": self.program})
            );
        }
    }

    /// The trial as a case, if plan text holds all of it.
    fn as_case(&self, title: &str, run: &Run) -> Option<String> {
        let (End::Plan(after), before) = (&run.end, self.plan.to_text().ok()?) else { return None };
        let classes = Program::parse(&self.program).ok()?.classes().to_vec();
        let reader = Reader::new().catalog(read_schema(generate::SCHEMA).ok()?).classes(classes);
        let lossless = to_json(&reader.read(&before).ok()?).ok()? == to_json(&self.plan).ok()?;
        let (program, firings) =
            (&self.program, firings_text(run.firings.iter().map(String::as_str)));
        (lossless && before.len() + after.len() < 2_000).then(|| {
            format!(
                "\n== {title}\n-- schema\ngenerated\n-- program\n{program}-- before\n{before}\
                 -- after\n{after}-- firings\n{firings}"
            )
        })
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "-- program\n{}-- before\n{}", self.program, self.plan.to_text().unwrap())
    }
}

/// Ends a run, and notes so, when the plan gets too large as a tree.
struct SizeGuard(bool);

impl Observer for SizeGuard {
    fn fired(&mut self, graph: &mut Graph, _: &Firing, root: Rel) -> hepegg::Result<()> {
        let (mut pending, mut size) = (vec![root], 0);
        while let Some(rel) = pending.pop().filter(|_| size <= MAX_TREE_SIZE) {
            pending.extend(graph.inputs(rel));
            size += 1 + graph.op(rel).scalars().iter().map(|&e| graph.size(e)).sum::<usize>();
        }
        self.0 = size > MAX_TREE_SIZE;
        if self.0 { Err(Error::new(ErrorKind::Input, "too large")) } else { Ok(()) }
    }
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[derive(Default)]
struct Round {
    same: usize,
    different: usize,
    /// The differences in which Calcite is shown to be wrong, by rule.
    calcite_wrong: BTreeMap<String, usize>,
    /// Those in which it is wrong once the inputs of the match are any tables.
    wrong_over_tables: BTreeMap<String, usize>,
    void: BTreeMap<String, usize>,
    /// Calcite's firings of each rule.
    firings: BTreeMap<String, usize>,
    /// The other differences, by the rule that either engine fired where they part.
    partings: BTreeMap<String, Vec<u64>>,
}

impl Round {
    fn play(
        name: &str,
        trials: usize,
        recorded: usize,
        generate: impl Fn(u64) -> Option<Input>,
    ) -> Self {
        let (mut driver, mut round) = (Driver::start(None).unwrap(), Self::default());
        let (mut cases, mut to_shrink) = (Vec::new(), setting("SHRINK", 3));
        for seed in setting("SEED", 0) as u64.. {
            if round.same + round.different >= setting("TRIALS", trials) {
                break;
            }
            let Some(input) = generate(seed) else {
                *round.void.entry("no JSON form".into()).or_default() += 1;
                continue;
            };
            let calcite = match input.judge(&mut driver) {
                Verdict::Void(reason) => {
                    *round.void.entry(reason).or_default() += 1;
                    continue;
                }
                Verdict::Same(run) => {
                    round.same += 1;
                    cases.extend(
                        (cases.len() < recorded)
                            .then(|| input.as_case(&format!("seed {seed}"), &run))
                            .flatten(),
                    );
                    run
                }
                Verdict::Different(theirs) => {
                    round.different += 1;
                    round.examine(seed, input, &mut driver, &mut to_shrink);
                    theirs
                }
            };
            calcite
                .firings
                .into_iter()
                .for_each(|rule| *round.firings.entry(rule).or_default() += 1);
        }
        if std::env::var_os("RECORD").is_some() {
            let text =
                format!("Generated trials, as live Calcite answered them.\n{}", cases.concat());
            std::fs::write(tests_dir().join(format!("cases/generated-{name}.case")), text).unwrap();
        }
        println!(
            "{name}: {} identical, {} different; not counted: {:#?}",
            round.same, round.different, round.void
        );
        for (how, counts) in
            [("", &round.calcite_wrong), (" over any tables", &round.wrong_over_tables)]
        {
            println!("Calcite is wrong{how} in {}: {counts:?}", counts.values().sum::<usize>());
        }
        println!("No witness in {}:", round.unexplained());
        for (rules, seeds) in &round.partings {
            println!("{:5} part at {rules}; seeds {:?}", seeds.len(), &seeds[..seeds.len().min(5)]);
        }
        round
    }

    /// Files a difference under the rule at which the engines part, and shrinks the first few.
    fn examine(&mut self, seed: u64, input: Input, driver: &mut Driver, to_shrink: &mut usize) {
        let Parting { index, rules, .. } = parting(&input, driver);
        let alone = rules.iter().find_map(|rule| {
            Some((rule, shrink::at_firing(&input, index, rule).filter(|one| one.differs(driver))?))
        });
        let (rule, input) = alone.unwrap_or((&rules[1], input));
        if witness::refutes_calcite(&input, driver) {
            *self.calcite_wrong.entry(rule.clone()).or_default() += 1;
            return;
        }
        if witness::refutes_calcite_over_tables(&input, driver) {
            *self.wrong_over_tables.entry(rule.clone()).or_default() += 1;
            return;
        }
        input.dump(&format!("{rule} {seed}"));
        let seeds = self.partings.entry(rule.clone()).or_default();
        seeds.push(seed);
        if seeds.len() <= 2 && *to_shrink > 0 {
            *to_shrink -= 1;
            let small = shrink::shrink(input, |input| input.differs(driver));
            println!("== seed {seed}, shrunk\n{small}{}", parting(&small, driver).text);
        }
    }

    /// The differences in which Calcite is not shown to be wrong.
    fn unexplained(&self) -> usize {
        self.partings.values().map(Vec::len).sum()
    }
}

/// The firing at which the engines part, the rule that each fired, and what each engine made.
struct Parting {
    index: usize,
    rules: [String; 2],
    text: String,
}

impl Parting {
    fn of(trial: Trial, driver: &mut Driver) -> Self {
        let trial = trial.traced();
        let runs = [trial.on_hepegg(), trial.on_calcite(driver).unwrap()];
        let index = runs[0].parts_from(&runs[1]).unwrap_or(runs[0].firings.len());
        let rules =
            runs.each_ref().map(|run| run.firings.get(index).map_or("nothing", String::as_str));
        let mut text = String::new();
        if let Some(plan) = index.checked_sub(1).and_then(|last| runs[0].plans.get(last)) {
            write!(text, "-- both, after {index} firings\n{plan}").unwrap();
        }
        for ((engine, run), rule) in ["hepegg", "Calcite"].iter().zip(&runs).zip(rules) {
            let plan = run.plans.get(index).cloned().unwrap_or_else(|| format!("{:?}\n", run.end));
            write!(text, "-- {engine} fires {rule}\n{plan}").unwrap();
        }
        Self { index, rules: rules.map(String::from), text }
    }
}

fn parting(input: &Input, driver: &mut Driver) -> Parting {
    let program = Program::parse(&input.program).unwrap();
    Parting::of(Trial::new(&input.schema, &input.plan, &program).with_budget(BUDGET), driver)
}

/// Some stock rules model another system's own.
fn calcite_has(rule: &SharedRule, driver: &mut Driver) -> bool {
    let program = format!("rule {}", rule.spec().name());
    let request = json!({"schema": generate::SCHEMA, "plan": "VALUES 1", "program": program});
    driver.ask(&request).unwrap()["kind"] != "request"
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn declared_operators_are_scheduled_as_in_calcite() {
    assert_eq!(
        Round::play("declared", 2_000, 200, |seed| Some(declared::generate(seed))).different,
        0
    );
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn stock_rules_rewrite_as_in_calcite() {
    let round = Round::play("relational", 2_000, 300, relational::generate);
    for rule in hepegg::rules::all().iter().map(|rule| rule.spec().name()) {
        println!("{:7} firings of {rule}", round.firings.get(rule).unwrap_or(&0));
    }
    // Where Calcite's result is wrong, ours differs on purpose: see notes/differences.md.
    let trials = round.same + round.different;
    assert!(round.different * 20 <= trials, "under 95% are identical");
    // Measures cannot be evaluated, so no witness can be found for them.
    let others = round.partings.iter().filter(|(rule, _)| !rule.starts_with("MeasureRules."));
    let unexplained: usize = others.map(|(_, seeds)| seeds.len()).sum();
    assert!(unexplained * 100 <= trials, "over 1% differ without a witness");
}
