//! Where the old or the new plans come from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hepegg::audit::with_known_systems;
use hepegg::calcite::{Driver, JavaRules, classes_in};
use hepegg::format::{Reader, to_json};
use hepegg::hep::HepPlanner;
use hepegg::plan::Catalog;
use hepegg::program::Program;
use hepegg::{Plan, Result, Source};
use serde_json::{Value, json};

use crate::folder;
use crate::input::{self, bad_input, load, load_program};
use crate::java::JavaArgs;
use crate::output::warn;

/// What both sides work with.
pub struct Inputs<'a> {
    pub schema: &'a str,
    pub catalog: Arc<Catalog>,
    pub declared: Program,
    pub program: Program,
    pub class_path: Option<OsString>,
}

impl Inputs<'_> {
    pub fn reader_for(&self, program: &Program) -> Reader {
        let reader = input::reader(self.catalog.clone(), program);
        reader.classes(self.declared.classes().iter().cloned())
    }
}

pub enum Side {
    Program(Box<Program>),
    /// With the text of the program, as far as this version can run it.
    Calcite(JavaRules, String),
    Plans(BTreeMap<String, PathBuf>),
}

/// What a side makes of a query.
pub enum Made {
    /// The plan's text, and the plan.
    Plan(String, Box<Plan>),
    /// The text, if there is any, of a plan that cannot be checked, and why.
    Unread(Option<String>, String),
    Failed(String),
}

impl Made {
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Plan(text, _) => Some(text.clone()),
            Self::Unread(text, _) => text.clone(),
            Self::Failed(_) => None,
        }
    }

    fn read(reader: &Reader, source: Source) -> Self {
        let plan = with_known_systems(reader, &[source.text()]).read(&source);
        plan.and_then(Self::of).unwrap_or_else(|error| {
            Self::Unread(Some(source.text().into()), format!("it cannot be read: {error}"))
        })
    }

    fn of(plan: Plan) -> Result<Self> {
        Ok(Self::Plan(plan.to_text()?, plan.into()))
    }
}

impl Side {
    pub fn open(name: &Path, inputs: &Inputs) -> Result<Self> {
        if name.is_dir() {
            return Ok(Self::Plans(folder::by_name(name)?));
        }
        let is_version =
            |it: &&str| it.starts_with("1.") && it.split('.').all(|it| it.parse::<u32>().is_ok());
        let version = name.to_str().filter(is_version).filter(|_| !name.exists());
        let program = version.map_or_else(|| load_program(name), |_| Ok(inputs.program.clone()))?;
        let (calcite, class_path) = (version.map(String::from), inputs.class_path.clone());
        if let (externs @ [_, ..], None) = (&program.externs()[..], &class_path) {
            warn(format!("these exist only in Java, and are skipped: {}", externs.join(", ")));
        }
        if calcite.is_none() && class_path.is_none() {
            return Ok(Self::Program(program.into()));
        }
        let (rules, program) =
            JavaArgs { calcite, class_path, driver: None }.bind(&program, inputs.schema)?;
        let Some(version) = version else { return Ok(Self::Program(program.into())) };
        let text = runnable(&mut rules.driver(), version, &program, inputs.schema)?;
        Ok(Self::Calcite(rules, text))
    }

    /// It fails only for what would spoil every query.
    pub fn make(&mut self, name: &str, query: &Source, inputs: &Inputs) -> Result<Made> {
        Ok(match self {
            Self::Plans(files) => match files.get(name) {
                Some(path) => Made::read(&inputs.reader_for(&inputs.declared), load(path)?),
                None => Made::Unread(None, "its folder has no plan of that name".into()),
            },
            Self::Program(program) => {
                let plan = inputs.reader_for(program).read(query);
                let outcome = plan.and_then(|plan| HepPlanner::new(program).run(plan));
                let made = outcome.and_then(|outcome| Made::of(outcome.plan));
                made.unwrap_or_else(|error| Made::Failed(error.to_string()))
            }
            Self::Calcite(rules, program) => {
                on_calcite(&mut rules.driver(), program, query, inputs)?
            }
        })
    }
}

fn ask(driver: &mut Driver, schema: &str, plan: &str, program: &str) -> Result<Value> {
    let request =
        json!({"schema": schema, "plan": plan, "program": program, "json": true, "emulate": true});
    driver.ask(&request)
}

/// The program's text, in which the stock rules that an older version lacks are skipped.
fn runnable(driver: &mut Driver, version: &str, program: &Program, schema: &str) -> Result<String> {
    let mut text = program.text().unwrap_or_default().to_owned();
    loop {
        let answer = ask(driver, schema, "VALUES 1", &text)?;
        let Some(error) = answer["error"].as_str().filter(|_| answer["kind"] == "request") else {
            return Ok(text);
        };
        let absent = error.split_once("unknown rule ").map(|(_, rule)| rule);
        match absent.filter(|rule| !text.contains(&format!("\nextern {rule}\n"))) {
            Some(rule) if !rule.contains(' ') => {
                warn(format!("Calcite {version} has no {rule}, so it runs without"));
                text += &format!("\nextern {rule}\n");
            }
            _ => return Err(bad_input(format!("Calcite {version} cannot run this: {error}"))),
        }
    }
}

/// Calcite gets SQL as it is, so that its own conversion is judged too.
fn on_calcite(driver: &mut Driver, program: &str, query: &Source, inputs: &Inputs) -> Result<Made> {
    let reader = inputs.reader_for(&inputs.program);
    let as_json = query.text().contains("=[").then(|| to_json(&reader.read(query)?));
    let plan = as_json.and_then(Result::ok).unwrap_or_else(|| query.text().into());
    let answer = ask(driver, inputs.schema, &plan, program)?;
    Ok(match (answer["error"].as_str(), answer["plan_json"].as_str()) {
        (Some(error), _) if error.starts_with("plan JSON") => Made::Unread(None, error.into()),
        (None, Some(json)) => Made::read(&reader.classes(classes_in(&answer)), json.into()),
        (error, _) => Made::Failed(format!("Calcite fails: {}", error.unwrap_or("no plan"))),
    })
}
