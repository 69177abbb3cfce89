//! Bounded checking: asking z3 for a database of a few rows on which two plans differ.
//!
//! Each table is a fixed list of rows that may or may not be present. What the encoding does not
//! know, such as a string function, is an arbitrary function, so "no database" can be trusted and a
//! model cannot. Every model is replayed on the evaluator.
//!
//! | files | job |
//! |---|---|
//! | `term`, `z3` | formulas, and the program that solves them |
//! | `cell`, `data` | values and tables as terms, and back |
//! | `scalar`, `operator`, `grouping` | plans as terms |

mod cell;
mod data;
mod grouping;
mod operator;
mod scalar;
mod term;
mod z3;

use std::path::Path;

use itertools::Itertools;

use self::cell::{Cell, Cells};
use self::data::SymbolicDatabase;
use self::operator::{Encoder, Relation};
use self::term::Term;
use self::z3::Answer;
use super::pair::{Comparison, Mismatch, Pair, Trace};
use super::shrink::shrink;
use super::survey::Survey;
use super::{Report, Verdict, Witness};
use crate::eval::{Database, Failure, Outcome};
use crate::plan::{Dialect, Type};

enum Finding {
    Differs(Database, Mismatch),
    /// The plans agree on every database within the bound.
    Agrees,
    /// Neither is known, for this reason.
    Unknown(String),
}

/// Adds the solver's word to a report that found no difference.
pub(super) fn extend(mut report: Report, pair: &Pair<'_>, solver: &Path, rows: usize) -> Report {
    match check(pair, &Survey::of(pair).empty, rows, solver) {
        Finding::Differs(database, mismatch) => {
            let (database, mismatch) = shrink(pair, database, mismatch);
            report.verdict =
                Verdict::Refuted(Witness::new(pair, &database, Some(&mismatch)).into());
            report.notes = vec!["the solver found this database".into()];
        }
        Finding::Agrees => report.verdict = Verdict::Bounded(rows),
        Finding::Unknown(reason) => report.note(format!("not bounded: {reason}")),
    }
    report
}

/// Checks `pair` on every database that has the tables of `empty`, with up to `rows` rows in each.
fn check(pair: &Pair<'_>, empty: &Database, rows: usize, solver: &Path) -> Finding {
    let mut cells = Cells::default();
    let question = SymbolicDatabase::new(&mut cells, empty, rows)
        .and_then(|database| Ok((ask(&mut cells, pair, &database)?, database)));
    let ((differ, tied), database) = match question {
        Ok(question) => question,
        Err(Failure::Unsupported(what)) => {
            return Finding::Unknown(format!("the solver has no encoding for {what}"));
        }
        Err(_) => return Finding::Unknown("the plans are too large for the solver".into()),
    };
    // The original makes its choices in one fixed way, so a model may show no more than another
    // choice. The second question rules that out, but then "no database" settles nothing.
    let untied = cells.terms.not(tied);
    let mut reason = "the solver's database showed no difference, since it rests on a function or a choice that the solver does not model";
    for (round, assumption) in [Term::TRUE, untied].into_iter().dedup().enumerate() {
        let goal = cells.terms.and([differ, assumption, database.legal]);
        let goal = cells.with_constants(goal);
        match z3::solve(solver, &cells.terms, goal) {
            Err(failure) => return Finding::Unknown(failure),
            Ok(Answer::Impossible) if round == 0 => return Finding::Agrees,
            Ok(Answer::Impossible) => {
                reason = "the solver found no difference, but only where the original has one right result"
            }
            Ok(Answer::Model(model)) => {
                let mut found = database.read(&cells, pair.graphs[0], &model);
                if pair.settle(&mut found)
                    && let Comparison::Differs(mismatch) =
                        pair.compare(&found, &mut Trace::default())
                {
                    return Finding::Differs(found, mismatch);
                }
            }
        }
    }
    Finding::Unknown(reason.into())
}

/// Whether the plans differ, and whether the original had to break a tie.
fn ask(cells: &mut Cells, pair: &Pair<'_>, database: &SymbolicDatabase) -> Outcome<(Term, Term)> {
    let mut encode = |side: usize| {
        cells.dialect = pair.graphs[side].dialect();
        let mut encoder = Encoder::new(pair.graphs[side], cells, database, side == 0);
        let mut relation = encoder.relation(pair.sides[side].lowered)?;
        if pair.ordered {
            encoder.append_ranks(&mut relation);
        }
        Outcome::Ok((relation, encoder.ties))
    };
    let ((before, ties), (after, _)) = (encode(0)?, encode(1)?);
    cells.dialect = Dialect::Standard;
    let unequal = bags_differ(cells, &before, &after)?;
    let checks = checks_hold(cells, pair, database);
    let terms = &mut cells.terms;
    let (succeeds, wrong) = (terms.not(before.error), terms.or([after.error, unequal]));
    Ok((terms.and([checks, succeeds, wrong]), terms.or(ties)))
}

/// Whether the rows meet those CHECK constraints that have an encoding and cover a whole scan.
fn checks_hold(cells: &mut Cells, pair: &Pair<'_>, database: &SymbolicDatabase) -> Term {
    let mut breaches = Vec::new();
    for (table, _) in database.empty.tables.iter().filter(|(it, _)| !it.definition.has_heirs) {
        let rules = pair.constraints.of(pair.graphs[0], table);
        for (graph, root) in rules.checks.iter().filter_map(|check| check.plan.as_ref()) {
            if let Ok(offenders) = Encoder::new(graph, cells, database, true).relation(*root) {
                breaches.extend(offenders.rows.iter().map(|row| row.present));
            }
        }
    }
    let any = cells.terms.or(breaches);
    cells.terms.not(any)
}

/// Whether some row occurs more often in one relation than in the other.
fn bags_differ(cells: &mut Cells, a: &Relation, b: &Relation) -> Outcome<Term> {
    let rows = || a.rows.iter().chain(&b.rows);
    let width = rows().map(|row| row.cells.len()).min().unwrap_or(0);
    let column = |index: usize| {
        let types = rows().map(|row| row.cells[index].ty);
        let ty = types.max_by_key(|ty: &Type| {
            (ty.kind.is_approximate(), ty.kind.is_numeric(), cell::scale_of(*ty))
        });
        cells.unknown(ty.unwrap_or(Type::UNKNOWN).with_nullable(true))
    };
    let sought: Vec<Cell> = (0..width).map(column).collect();
    let mut matches = [Vec::new(), Vec::new()];
    for (side, relation) in [a, b].into_iter().enumerate() {
        for row in &relation.rows {
            let same = cells.same_row(&row.cells, &sought)?;
            let found = cells.terms.and([row.present, same]);
            // A row that both have, term for term, counts for neither.
            match matches[0].iter().position(|&other| side == 1 && other == found) {
                Some(twin) => _ = matches[0].swap_remove(twin),
                None => matches[side].push(found),
            }
        }
    }
    let [in_a, in_b] = matches.map(|found| cells.terms.count(found));
    let equal = cells.terms.eq(in_a, in_b);
    Ok(cells.terms.not(equal))
}
