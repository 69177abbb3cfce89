//! `hepegg rules`

use std::fmt::Write;
use std::path::PathBuf;

use hepegg::rule::{Meaning, Rule};
use serde_json::json;

use crate::input::load_program;
use crate::output::{Done, Status, print};

const WIDTH: usize = 96;
const EXAMPLES: &str = include_str!("../../rulesets/examples.txt");

/// List the stock rules, or describe some
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hepegg rules\n  hepegg rules FILTER_MERGE\n  hepegg rules -p standard"
)]
pub struct Args {
    /// Rules to describe
    #[arg(conflicts_with = "program")]
    names: Vec<String>,
    /// List the rules of this program instead
    #[arg(short, long, value_name = "PROGRAM")]
    program: Option<PathBuf>,
    /// Print one JSON line for each rule
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let rules = match &args.program {
        Some(program) => load_program(program)?.rules(),
        None if args.names.is_empty() => hepegg::rules::all().to_vec(),
        None => {
            args.names.iter().map(|name| hepegg::rules::find(name)).collect::<Result<_, _>>()?
        }
    };
    let widest = rules.iter().map(|rule| rule.spec().name().len()).max().unwrap_or(0).min(WIDTH);
    let entries = rules.iter().map(|rule| {
        let spec = rule.spec();
        if args.json {
            let (rule, description, operands) = (spec.name(), spec.description(), spec.operand().to_string());
            format!("{}\n", json!({"rule": rule, "description": description, "operands": operands, "doc": spec.doc()}))
        } else if args.names.is_empty() {
            format!("{:widest$}  {}\n", spec.name(), spec.operand())
        } else {
            describe(&**rule)
        }
    });
    print(&entries.collect::<String>())?;
    Ok(Status::Done)
}

fn describe(rule: &dyn Rule) -> String {
    let spec = rule.spec();
    let mut text = format!("{}\n", spec.name());
    _ = writeln!(text, "  Calcite's description: {}", spec.description());
    _ = writeln!(text, "  Matches: {}", spec.operand());
    match spec.meaning() {
        Meaning::Equivalent => {}
        Meaning::Narrowing => text += "  Its results allow fewer answers than its matches.\n",
        _ => text += "  It is not an equivalence.\n",
    }
    _ = writeln!(text, "\n{}\n", textwrap::indent(&textwrap::fill(spec.doc(), WIDTH), "  "));
    if let Some(declaration) = rule.text() {
        _ = writeln!(text, "{}\n", textwrap::indent(&declaration, "    "));
    }
    if let Some((before, after)) = example(spec.name()) {
        let [before, after] = [before, after].map(|plan| textwrap::indent(plan, "    "));
        _ = writeln!(text, "  For example,\n{before}  becomes\n{after}");
    }
    text
}

/// A plan that the rule matches, and what the rule makes of it.
fn example(rule: &str) -> Option<(&'static str, &'static str)> {
    let entry = EXAMPLES.split("\n== ").find_map(|it| it.strip_prefix(rule)?.strip_prefix('\n'));
    entry?.split_once("-- becomes\n")
}
