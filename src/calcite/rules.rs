//! An engine's own Java rules, as rules that hepegg can call.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use serde_json::{Value, json};

use super::Driver;
use crate::format::{Reader, to_json};
use crate::plan::{Class, Graph, Kind, Plan, Rel};
use crate::program::{Program, ProgramReader};
use crate::rule::{Call, Rule, RuleSpec, SharedRule};
use crate::util::{HashMap, deep};
use crate::{Error, ErrorKind, Result, Source};

/// Gives the `extern` rules of programs their bodies, which run in a [`Driver`] that has them on
/// its class path. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct JavaRules(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    driver: Mutex<Driver>,
    schema: String,
    /// For each rule that has failed: how often, and how at first.
    failures: Mutex<HashMap<String, (usize, String)>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl JavaRules {
    /// Rules for plans over `schema`.
    pub fn new(driver: Driver, schema: &str) -> Self {
        Self(Arc::new(Shared {
            driver: driver.into(),
            schema: schema.into(),
            failures: Mutex::default(),
        }))
    }

    /// The driver. No rule can run until this is dropped.
    pub fn driver(&self) -> MutexGuard<'_, Driver> {
        locked(&self.0.driver)
    }

    /// The program with its `extern` rules made real. One without operands takes those of the rule
    /// that has its name on the class path, and is still skipped if there is none.
    pub fn bind(&self, program: &Program) -> Result<Program> {
        let text = program.text().ok_or_else(|| Error::input("the program has no text"))?;
        let (mut whole, mut declared) = (String::new(), declared_names(text));
        for line in text.lines() {
            let bare = match words(line)[..] {
                [keyword, name]
                    if keyword.eq_ignore_ascii_case("extern") && !name.contains(':') =>
                {
                    Some(name)
                }
                _ => None,
            };
            let is_declared = bare.is_some_and(|name| declared.iter().any(|it| it == name));
            let found =
                bare.filter(|_| !is_declared).map(|name| self.describe(name)).transpose()?;
            let found = found.flatten();
            for declaration in found.iter().flat_map(|text| text.lines()) {
                let name = declared_names(declaration).pop().filter(|it| !declared.contains(it));
                whole.extend(name.iter().flat_map(|_| [declaration, "\n"]));
                declared.extend(name);
            }
            match bare.filter(|_| is_declared || found.is_some()) {
                Some(name) => whole += &format!("rule {name}\n"),
                None => whole.extend([line, "\n"]),
            }
        }
        let body = |spec: RuleSpec| -> SharedRule {
            let is_its = |line: &&str| is_extern(line) && declared_names(line) == [spec.name()];
            let declaration = whole.lines().find(is_its).unwrap_or_default().into();
            Arc::new(JavaRule { spec, declaration, shared: self.0.clone() })
        };
        ProgramReader::new().externs(body).read(Source::new("<program>", &*whole))
    }

    /// The program that runs the rule that a constant or a class on the class path stands for.
    pub fn named(&self, name: &str) -> Result<Option<Program>> {
        let text = self.describe(name)?.map(|declarations| format!("{declarations}rule {name}\n"));
        text.map(|text| self.bind(&Program::parse(text)?)).transpose()
    }

    /// How often a rule has thrown or could not be tried, and why at first.
    pub fn failures_of(&self, rule: &str) -> Option<(usize, String)> {
        locked(&self.0.failures).get(rule).cloned()
    }

    fn describe(&self, name: &str) -> Result<Option<String>> {
        let answer = self.driver().ask(&json!({"describe": name}))?;
        match answer["error"].as_str() {
            Some(error) => Err(Error::input(format!("cannot load the rule {name}: {error}"))),
            None => Ok(answer["declarations"].as_str().map(String::from)),
        }
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_whitespace().collect()
}

fn is_extern(line: &str) -> bool {
    words(line).first().is_some_and(|word| word.eq_ignore_ascii_case("extern"))
}

/// The operators that the lines declare, and the `extern` rules that they give operands.
fn declared_names(text: &str) -> Vec<String> {
    let name = |line| {
        let words = words(line);
        let has_operands = is_extern(line) && words.iter().any(|word| word.contains(':'));
        let declares = has_operands || words.first()?.eq_ignore_ascii_case("operator");
        words.get(1).filter(|_| declares)?.split(':').next().map(String::from)
    };
    text.lines().filter_map(name).collect()
}

struct JavaRule {
    spec: RuleSpec,
    declaration: String,
    shared: Arc<Shared>,
}

impl Rule for JavaRule {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        if let Err(error) = self.ask(graph, call) {
            let mut failures = locked(&self.shared.failures);
            failures.entry(self.spec.name().into()).or_insert((0, error.message().into())).0 += 1;
            call.fail(error);
        }
    }
}

impl JavaRule {
    fn ask(&self, graph: &mut Graph, call: &mut Call) -> Result<()> {
        let (name, root) = (self.spec.name(), graph.snapshot(call[0]));
        let classes = graph.all_operators(&[root]).into_iter().filter_map(|rel| graph.class(rel));
        let classes = classes.unique().cloned().collect_vec();
        let stock = classes.iter().filter(|class| class.kind() != Kind::Other);
        let operators = stock.map(|it| format!("operator {} is {}\n", it.name(), it.kind().word()));
        let answer = locked(&self.shared.driver).ask(&json!({
            "apply": name,
            "program": operators.chain([self.declaration.clone()]).join(""),
            "schema": self.shared.schema,
            "plan": to_json(&Plan::new(graph.clone(), root))?,
        }))?;
        if let Some(error) = answer["error"].as_str() {
            if answer["kind"] == "request" {
                return Err(Error::input(format!("{name} cannot be tried: {error}")));
            }
            return Err(Error::new(ErrorKind::Rule, format!("{name} threw {error}")));
        }
        let Some(result) = answer["plan_json"].as_str() else {
            let requirement = "the predicates of its operands, and its `matches`, accept them";
            call.require(answer["matched"] == true, requirement);
            return Ok(());
        };
        let reader = Reader::new().catalog(graph.catalog().clone());
        let reader = reader.classes(classes_in(&answer).chain(classes));
        let plan = reader.onto(graph.clone()).read(result)?;
        *graph = plan.graph;
        let inputs = call.operators().iter().flat_map(|&rel| graph.inputs(rel).to_vec());
        let inputs = inputs.collect_vec().into_iter().map(|input| (graph.id(input), input));
        let mut known = inputs.collect();
        call.offer(over_known(graph, plan.root, &mut known));
        Ok(())
    }
}

/// The classes of an engine's own that the plan in a driver's answer has.
pub fn classes_in(answer: &Value) -> impl Iterator<Item = Class> {
    answer["classes"].as_object().into_iter().flatten().map(|(name, kind)| {
        let kind = kind.as_str().and_then(Kind::from_word);
        kind.map_or_else(|| Class::identity(name), |kind| Class::new(name, kind))
    })
}

/// The same plan over the planner's own inputs, where JSON has made copies of them.
fn over_known(graph: &mut Graph, rel: Rel, known: &mut HashMap<egg::Id, Rel>) -> Rel {
    let id = graph.id(rel);
    if !known.contains_key(&id) {
        let inputs = graph.inputs(rel).to_vec().into_iter();
        let inputs = inputs.map(|input| deep(|| over_known(graph, input, known))).collect_vec();
        known.insert(id, graph.with_inputs(rel, &inputs));
    }
    known[&id]
}
