//! Searching for a database on which two plans differ.

use super::data::{DataGenerator, Reach};
use super::leads::Leads;
use super::pair::{Comparison, Mismatch, Pair, Trace};
use super::shrink::shrink;
use super::survey::Survey;
use super::{Difference, Report, Verdict, Witness};
use crate::eval::Database;
use crate::plan::{Dialect, Type, TypeKind};

/// So many databases have plain values only. Odd ones may make a cast fail, which would refute
/// every rule that moves one.
const PLAIN_DATABASES: usize = 200;
/// How many databases of extreme values are tried, to see whether a number overflows.
const EXTREME_DATABASES: usize = 100;

pub(super) const NO_ROWS: &str = "neither plan gave a row on any generated database";

/// How the reason starts if the plans differ under an assumption.
pub(super) const DIFFER_IF: &str = "the plans differ if";

const OVERFLOWS: &str = "a number can overflow in the rewritten plan where none does in the \
                         original; engines differ on what happens then";

/// The steps of the evaluator that a budget of databases allows. Large plans get fewer databases.
fn allowance(budget: usize) -> usize {
    budget.saturating_mul(150).saturating_add(budget.min(500) * 2000)
}

/// Checks `pair` on generated data.
pub(super) fn check(pair: &Pair<'_>, seed: u64, budget: usize) -> Report {
    let mut report = Report::new(Verdict::Tested);
    let survey = Survey::for_search(pair);
    let type_fault = compare_types(pair, &mut report);
    let found = search(pair, &survey, seed, budget, &mut report);
    let found = found.map(|(database, mismatch)| shrink(pair, database, mismatch));
    let witness = match (found, type_fault) {
        (Some((database, mismatch)), None) => Witness::new(pair, &database, Some(&mismatch)),
        (Some((database, mismatch)), Some(fault)) => {
            Witness::new(pair, &database, Some(&mismatch)).of_type(fault)
        }
        (None, Some(fault)) => Witness::new(pair, &survey.empty, None).of_type(fault),
        (None, None) => {
            if !pair.is_firing && budget > PLAIN_DATABASES && overflows(pair, &survey, seed) {
                report.note(OVERFLOWS);
            }
            return report;
        }
    };
    Report { verdict: Verdict::Refuted(witness.into()), notes: Vec::new(), ..report }
}

fn overflows(pair: &Pair<'_>, survey: &Survey, seed: u64) -> bool {
    let (mut data, mut steps) = (DataGenerator::new(pair.graphs[0], survey, seed), 0);
    (0..EXTREME_DATABASES).any(|_| {
        steps < allowance(EXTREME_DATABASES) && {
            let mut trace = Trace::default();
            let comparison = pair.compare(&data.fresh(Reach::Extreme), &mut trace);
            steps += trace.steps;
            matches!(comparison, Comparison::Overflows)
        }
    })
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
        // In these engines a truth value is an integer.
        let is_number = |ty: &Type| ty.kind.is_numeric() || ty.kind == TypeKind::Boolean;
        let has_no_boolean = matches!(pair.graphs[0].dialect(), Dialect::Sqlite | Dialect::MySql);
        let related = a.kind == b.kind
            || has_no_boolean && is_number(a) && is_number(b)
            || families.iter().any(|holds| holds(a.kind) && holds(b.kind));
        match () {
            _ if was == is => {}
            _ if pair.is_firing || !related => return Some(change),
            _ => report.note(change),
        }
    }
    None
}

/// Tries fresh databases, and variations of those that led somewhere.
fn search(
    pair: &Pair<'_>,
    survey: &Survey,
    seed: u64,
    budget: usize,
    report: &mut Report,
) -> Option<(Database, Mismatch)> {
    let mut data = DataGenerator::new(pair.graphs[0], survey, seed);
    let mut leads = Leads::default();
    let (mut weak, mut doubt, mut any_rows) = (None, None, false);
    let is_fixed = survey.empty.tables.is_empty() && survey.empty.inputs.is_empty();
    let mut end = if is_fixed { budget.min(1) } else { budget };
    let (mut tried, mut steps) = (0, 0);
    while tried < end && steps < allowance(budget) {
        let is_late = tried >= PLAIN_DATABASES;
        let reach = if is_late && data.rng.u8(..3) > 0 { Reach::Odd } else { Reach::Plain };
        let database = match leads.pick(&mut data.rng, is_late) {
            _ if tried == 0 && survey.empty.inputs.is_empty() => survey.empty.clone(),
            Some(lead) if tried > 10 && (tried % 3 == 0) != is_late => {
                data.varied(&lead.database, &lead.gaps, reach)
            }
            _ => data.fresh(reach),
        };
        let mut trace = Trace::default();
        match pair.compare(&database, &mut trace) {
            Comparison::Same => report.databases += 1,
            Comparison::Skipped | Comparison::Overflows => {}
            Comparison::Doubtful(assumption) => doubt = Some(assumption),
            Comparison::Unsupported(failure) => {
                report.verdict = Report::unsupported(&failure).verdict;
                return weak;
            }
            Comparison::Differs(mismatch)
                if mismatch.forced
                    && mismatch.kind != Difference::Error
                    && !database.is_tangled() =>
            {
                return Some((database, mismatch));
            }
            // Look a little further for a difference that every engine shows.
            Comparison::Differs(mismatch) => {
                end = end.min(tried + (budget / 4).min(PLAIN_DATABASES));
                weak.get_or_insert((database.clone(), mismatch));
            }
        }
        if let Some(name) = trace.guessed_name() {
            report.note(format!(
                "{name} cannot be evaluated, so an arbitrary function stood in for it"
            ));
        }
        // Making a database is work too.
        let cells = database.tables.iter().flat_map(|(_, rows)| rows).map(Vec::len).sum::<usize>();
        steps += trace.steps + cells + database.inputs.len() + database.row_count().pow(2) / 32;
        (tried, any_rows) = (tried + 1, any_rows | trace.any_rows);
        leads.offer(database, trace.coverage);
    }
    if let Some(assumption) = doubt {
        report.verdict = Verdict::Unsupported(format!("{DIFFER_IF} {assumption}"));
    } else if report.databases == 0 {
        let reason = match tried {
            0 => "no database was tried",
            _ => "on every database, the original fails or there is too much to evaluate",
        };
        report.verdict = Verdict::Unsupported(reason.into());
    } else if !any_rows {
        report.note(NO_ROWS);
    }
    weak
}
