//! Showing that Calcite is wrong where the engines differ.

use std::collections::BTreeSet;
use std::fmt::Write;

use hepegg::Plan;
use hepegg::builder::Builder;
use hepegg::calcite::Driver;
use hepegg::format::{Reader, read_schema, to_json};
use hepegg::hep::HepPlanner;
use hepegg::plan::{Field, Graph, Rel, Table};
use hepegg::program::Program;
use hepegg::validate::Checker;
use itertools::Itertools;
use serde_json::json;

use super::{BUDGET, Input};

/// How many databases are tried against a result.
const DATABASES: usize = 500;
/// How deep a stock rule's pattern goes.
const PATTERN_DEPTH: usize = 3;

/// Whether Calcite's result has other types, leaves a variable unbound or is refuted on data,
/// and none of that holds of ours.
pub fn refutes_calcite(input: &Input, driver: &mut Driver) -> bool {
    let Input { schema, plan, program } = input;
    let json = to_json(plan).unwrap();
    let request =
        json!({"schema": schema, "plan": json, "program": program, "json": true, "budget": BUDGET});
    let answer = driver.ask(&request).unwrap();
    let kinds = |plan: &Plan| plan.graph.types(plan.root).iter().map(|ty| ty.kind).collect_vec();
    let is_wrong = |mut result: Plan| {
        kinds(&result) != kinds(plan)
            || reads_unbound(&mut result.graph, result.root)
            || reads_undeclared(&result)
            || Checker::new().budget(DATABASES).plans(plan, &result).witness().is_some()
    };
    let reader = Reader::new().catalog(plan.graph.catalog().clone());
    let theirs = answer["plan_json"].as_str().map(|plan| reader.read(plan));
    let program = Program::parse(program).unwrap();
    let ours = HepPlanner::new(&program).with_budget(BUDGET).run(plan.clone());
    theirs.is_some_and(|plan| plan.is_ok_and(is_wrong))
        && ours.is_ok_and(|ours| !is_wrong(ours.plan))
}

/// An operator's variable stands for a row of its first input, which cannot read it.
fn reads_unbound(graph: &mut Graph, rel: Rel) -> bool {
    let sees_no_variable = if graph.op(rel).variables().is_empty() { usize::MAX } else { 1 };
    let inputs = graph.inputs(rel).iter().copied().take(sees_no_variable).collect_vec();
    graph.signature(rel).is_correlated() || inputs.into_iter().any(|it| reads_unbound(graph, it))
}

/// The reader binds such a variable where it fits, and plan text then still leaves it out.
fn reads_undeclared(plan: &Plan) -> bool {
    let text = plan.to_text().unwrap();
    let lists = ["variablesSet=[", "correlation=["].map(|key| text.split(key).skip(1));
    let lists = lists.into_iter().flatten().filter_map(|rest| rest.split(']').next()).join(" ");
    let numbers = |text: &str| {
        let digits = |rest: &str| rest.chars().take_while(char::is_ascii_digit).collect::<String>();
        text.split("$cor").skip(1).map(digits).collect::<BTreeSet<_>>()
    };
    !numbers(&text).is_subset(&numbers(&lists))
}

/// Whether Calcite is refuted on the smallest part of the plan on which the engines differ, alone or with
/// tables in place of its inputs. What is above or beneath a match often hides a fault, as when a
/// table is joined with itself, so that every row has a partner.
pub fn refutes_calcite_over_tables(input: &Input, driver: &mut Driver) -> bool {
    let part = smallest_part(input.clone(), driver);
    let general = (1..=PATTERN_DEPTH).rev().filter_map(|depth| over_tables(&part, depth));
    let mut trials = general.chain([part.clone()]);
    trials.any(|trial| trial.differs(driver) && refutes_calcite(&trial, driver))
}

fn smallest_part(input: Input, driver: &mut Driver) -> Input {
    let Plan { graph, root, .. } = &input.plan;
    let part = |&root: &Rel| {
        let mut plan = Plan::new(graph.clone(), root);
        let is_closed = !plan.graph.signature(root).is_correlated();
        is_closed.then(|| Input::new(&plan, input.program.clone())).flatten()
    };
    let smaller = graph.inputs(*root).iter().filter_map(part).find(|it| it.differs(driver));
    smaller.map_or(input, |smaller| smallest_part(smaller, driver))
}

/// The trial with a table of its own for each leaf, and each operator `depth` beneath the root.
fn over_tables(input: &Input, depth: usize) -> Option<Input> {
    fn replace(graph: &mut Graph, rel: Rel, depth: usize, schema: &mut String) -> Rel {
        let mut inputs = graph.inputs(rel).to_vec();
        if depth > 0 && !inputs.is_empty() {
            inputs.iter_mut().for_each(|it| *it = replace(graph, *it, depth - 1, schema));
            return graph.with_inputs(rel, &inputs);
        }
        let field = |(index, &ty)| Field::new(format!("C{index}"), ty);
        let columns = graph.types(rel).iter().enumerate().map(field).collect_vec();
        let declare = |column: &Field| {
            let null = if column.ty.nullable { "" } else { " NOT NULL" };
            format!("{} {}{null}", column.name, graph.type_text(column.ty.with_nullable(true)))
        };
        let name = format!("ANY{}", schema.len());
        writeln!(schema, "CREATE TABLE {name} ({});", columns.iter().map(declare).join(", "))
            .unwrap();
        Builder::scan(graph, Table::new([name], columns)).build()
    }

    let (mut graph, mut schema) = (input.plan.graph.clone(), input.schema.clone());
    let root = replace(&mut graph, input.plan.root, depth, &mut schema);
    let catalog = read_schema(schema.as_str()).ok()?.into();
    Input::over(schema, catalog, &Plan::new(graph, root), input.program.clone())
}
