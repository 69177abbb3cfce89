//! Searching for a database on which two plans differ.

use super::data::DataGenerator;
use super::pair::{Comparison, Mismatch, Pair, Trace};
use super::shrink::shrink;
use super::survey::Survey;
use super::{Difference, Report, Verdict, Witness};
use crate::eval::Database;
use crate::plan::{Columns, Type, TypeKind};

/// A budget of one database allows this many steps of the evaluator, on average.
const STEPS_PER_DATABASE: usize = 2000;

/// Checks `pair` on generated data.
pub(super) fn check(pair: &Pair<'_>, seed: u64, budget: usize) -> Report {
    let mut report = Report::new(Verdict::Tested);
    let survey = Survey::of(pair);
    let type_fault = compare_types(pair, &mut report);
    let found = search(pair, &survey, seed, budget, &mut report);
    let found = found.map(|(database, mismatch)| shrink(pair, database, mismatch));
    let witness = match (found, type_fault) {
        (Some((database, mismatch)), None) => Witness::new(pair, &database, Some(&mismatch)),
        (Some((database, mismatch)), Some(fault)) => {
            Witness::new(pair, &database, Some(&mismatch)).of_type(fault)
        }
        (None, Some(fault)) => Witness::new(pair, &survey.empty, None).of_type(fault),
        (None, None) => return report,
    };
    Report { verdict: Verdict::Refuted(witness.into()), notes: Vec::new(), ..report }
}

/// What is wrong with the rewritten plan's types. Harmless differences go into the notes.
fn compare_types(pair: &Pair<'_>, report: &mut Report) -> Option<String> {
    let (before, after) = (pair.types(0), pair.types(1));
    // Plan text does not tell even the width of an empty VALUES.
    if !pair.is_firing
        && [before, after].iter().any(|types| types.iter().all(|ty| ty.kind.is_unknown()))
    {
        return None;
    }
    if before.len() != after.len() {
        return Some(format!("the number of columns was {} and is {}", before.len(), after.len()));
    }
    let is_open =
        |ty: &Type| ty.kind.is_unknown() || matches!(ty.kind, TypeKind::Any | TypeKind::Null);
    let families =
        [TypeKind::is_numeric, TypeKind::is_character, TypeKind::is_binary, TypeKind::is_interval];
    for (column, (a, b)) in before.iter().zip(after).enumerate() {
        if a == b || is_open(a) || is_open(b) {
            continue;
        }
        let (was, is) = (pair.graphs[0].type_text(*a), pair.graphs[1].type_text(*b));
        let change = format!("column ${column} was {was} and is {is}");
        let related =
            a.kind == b.kind || families.iter().any(|holds| holds(a.kind) && holds(b.kind));
        match () {
            _ if was == is => {}
            _ if pair.is_firing || !related => return Some(change),
            _ => report.note(change),
        }
    }
    None
}

/// Databases that make an operator give a new number of rows are kept and varied, which leads the
/// search through one filter or join after another.
fn search(
    pair: &Pair<'_>,
    survey: &Survey,
    seed: u64,
    budget: usize,
    report: &mut Report,
) -> Option<(Database, Mismatch)> {
    let mut data = DataGenerator::new(pair.graphs[0], survey, seed);
    let (mut promising, mut reached) = (Vec::<Database>::new(), <[Columns; 2]>::default());
    let (mut weak, mut doubt, mut any_rows) = (None, None, false);
    let is_fixed = survey.empty.tables.is_empty() && survey.empty.inputs.is_empty();
    let mut end = if is_fixed { budget.min(1) } else { budget };
    let (mut tried, mut steps) = (0, 0);
    while tried < end && steps / STEPS_PER_DATABASE < budget {
        let recent = &promising[promising.len().saturating_sub(8)..];
        let database = match data.rng.choice(recent) {
            _ if tried == 0 && survey.empty.inputs.is_empty() => survey.empty.clone(),
            Some(model) if tried > 10 && tried % 3 == 0 => data.varied(model),
            _ => data.fresh(),
        };
        let mut trace = Trace::default();
        match pair.compare(&database, &mut trace) {
            Comparison::Same => report.databases += 1,
            Comparison::Skipped => {}
            Comparison::Doubtful(assumption) => doubt = Some(assumption),
            Comparison::Unsupported(failure) => {
                report.verdict = Report::unsupported(&failure).verdict;
                return weak;
            }
            Comparison::Differs(mismatch)
                if mismatch.forced && mismatch.kind != Difference::Error =>
            {
                return Some((database, mismatch));
            }
            // Look a little further for a difference that every engine shows.
            Comparison::Differs(mismatch) => {
                end = end.min(tried + budget / 4);
                weak.get_or_insert((database.clone(), mismatch));
            }
        }
        if let Some(name) = trace.guessed {
            report.note(format!(
                "{name} cannot be evaluated, so an arbitrary function stood in for it"
            ));
        }
        if trace.reached.iter().zip(&reached).any(|(now, before)| !now.is_subset(before)) {
            reached = [0, 1].map(|side| reached[side].union(&trace.reached[side]));
            promising.push(database);
        }
        (tried, steps, any_rows) = (tried + 1, steps + trace.steps, any_rows | trace.any_rows);
    }
    if let Some(assumption) = doubt {
        report.verdict = Verdict::Unsupported(format!("the plans differ if {assumption}"));
    } else if report.databases == 0 {
        let reason = match tried {
            0 => "no database was tried",
            _ => "on every database, the original fails or there is too much to evaluate",
        };
        report.verdict = Verdict::Unsupported(reason.into());
    } else if !any_rows {
        report.note("neither plan gave a row on any generated database");
    }
    weak
}
