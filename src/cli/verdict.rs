//! What `check`, `validate` and `optimize --check` share.

use hepegg::format::Dialect;
use hepegg::validate::{Checker, Method, Report, Verdict};
use serde_json::{Value, json};

use crate::output::Status;

#[derive(clap::Args)]
pub struct SeedArgs {
    /// The seed of the generated plans and data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Use one method alone: test, bound or proof [default: all, the quick ones first]
    #[arg(long, value_name = "METHOD")]
    method: Option<Method>,
    /// Show what a proof assumes, the constraints it needs, its normal forms and its obligations
    #[arg(long)]
    show_proof: bool,
}

pub fn checker(args: &SeedArgs, budget: Option<usize>, dialect: Dialect) -> Checker {
    let checker = Checker::new().seed(args.seed).dialect(dialect).explain(args.show_proof);
    let checker = args.method.into_iter().fold(checker.solver("z3", 2), Checker::method);
    budget.into_iter().fold(checker, Checker::budget)
}

pub fn status(report: &Report) -> Status {
    match report.verdict {
        Verdict::Refuted(_) => Status::Finding,
        Verdict::Unsupported(_) => Status::Undecided,
        _ => Status::Done,
    }
}

/// A finding outranks what could not be decided.
pub fn worse(a: Status, b: Status) -> Status {
    if a == Status::Done || b == Status::Finding { b } else { a }
}

/// Adds the report to a JSON object.
pub fn to_json(mut object: Value, report: &Report) -> Value {
    object["verdict"] = report.verdict.name().into();
    if let Some(fired) = report.fired {
        object["fired"] = fired.into();
        object["firings"] = json!(report.tally);
    }
    object["witness"] = json!(report.witness().map(|witness| &witness.inserts));
    match &report.verdict {
        Verdict::Refuted(witness) => {
            object["kind"] = witness.kind.name().into();
            object["rows_differ"] = report.rows_differ().into();
            object["reason"] = json!(witness.summary);
            object["schema"] = json!(witness.schema);
            object["bindings"] = json!(witness.bindings);
            object["plans"] = json!(witness.plans);
            object["results"] = json!(witness.results);
            object["script"] = json!(witness.script);
        }
        Verdict::Proved(proof) if proof.is_explained() => object["proof"] = json!(proof),
        Verdict::Proved(proof) => object["assumptions"] = json!(proof.assumptions),
        Verdict::Bounded(rows) => object["rows"] = json!(rows),
        Verdict::Unsupported(reason) => object["reason"] = json!(reason),
        _ => {}
    }
    object["databases"] = report.databases.into();
    object["notes"] = json!(report.notes);
    object
}
