//! `hepegg why`

use hepegg::diagnose::{Reason, why};
use serde_json::{Value, json};

use super::run::RunArgs;
use super::steps::indented;
use crate::java::JavaArgs;
use crate::output::{Done, Status, print};

const EXAMPLES: &str = "Examples:
  hepegg why FILTER_INTO_JOIN query.sql --schema schema.sql --program my.hep
  hepegg why FILTER_MERGE plan.txt --places 20 --json";

/// Say why a rule did not fire, at the places that come nearest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The rule, as a program names it
    rule: String,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    java: JavaArgs,
    /// How many places to show
    #[arg(long, value_name = "COUNT", default_value_t = 5)]
    places: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let mut program = args.java.program(&args.run.program)?;
    let (schema, plan) = args.run.plan.load_with_schema(&program)?;
    if args.java.class_path.is_some() {
        program = args.java.bind(&program, &schema)?.1;
    }
    let program = args.run.reduced(program)?;
    let rule = program.find_rule(&args.rule)?;
    let answer = why(&args.run.planner(&program), plan, &rule)?;
    let (shown, rest) = answer.reasons.split_at(args.places.min(answer.reasons.len()));
    if args.json {
        let reasons: Value = shown.iter().map(as_json).collect();
        let (name, more) = (rule.spec().name(), rest.len());
        let object =
            json!({"rule": name, "fired": answer.firings, "reasons": reasons, "more": more});
        print(&format!("{object}\n"))?;
    } else {
        let operand = rule.spec().operand();
        let elsewhere =
            if answer.reasons.is_empty() { "Nowhere else is near." } else { "Elsewhere:" };
        let mut parts = vec![match answer.firings {
            0 => format!("{rule:?}, which matches {operand}, did not fire.\n"),
            1 => format!("{rule:?}, which matches {operand}, fired once. {elsewhere}\n"),
            count => {
                format!("{rule:?}, which matches {operand}, fired {count} times. {elsewhere}\n")
            }
        }];
        parts.extend(shown.iter().map(as_text));
        parts.extend(rest.first().map(|_| format!("`--places` shows {} more.\n", rest.len())));
        print(&parts.join("\n"))?;
    }
    answer.error.map_or(Ok(Status::Done), |error| Err(error.into()))
}

fn as_json(reason: &Reason) -> Value {
    json!({
        "cause": reason.cause.to_string(),
        "message": reason.message,
        "after": reason.after,
        "path": reason.path.as_ref().map(|path| path.positions()),
        "operators": reason.operators,
    })
}

fn as_text(Reason { cause, message, after, path, operators, .. }: &Reason) -> String {
    if operators.is_empty() {
        return format!("{cause}: {message}\n");
    }
    let place = path.as_ref().map_or("in a sub-query".into(), |path| format!("at {path}"));
    let time = if *after == 0 { "of the input".into() } else { format!("after firing {after}") };
    format!("{cause}: {message}\n  {place} {time}:\n{}", indented(operators))
}
