//! Whether two plans differ on one database.
//!
//! A plan may allow several results, one for each way of making its [`Choices`]. The rewritten plan
//! is wrong only if it allows one that the original does not.

use std::rc::Rc;

use itertools::Itertools;

use super::Difference;
use super::constraints::{Constraints, as_scanned};
use crate::eval::{Choices, Coverage, Database, Datum, Failure, Outcome, Run, Runs, Tuple, lower};
use crate::format::Dialect;
use crate::plan::{Graph, HOLE, Rel, Type, TypeKind};

/// The most results that are listed for the original, and for the rewritten plan.
const MAX_RESULTS: [usize; 2] = [200, 16];
/// No more results are listed after this many steps on one database.
const MAX_STEPS: usize = 300_000;

#[derive(Clone, Copy)]
pub(super) struct Side {
    pub root: Rel,
    pub lowered: Rel,
    pub ordered: bool,
}

impl Side {
    pub fn new(graph: &mut Graph, root: Rel) -> Outcome<Self> {
        let root = graph.snapshot(root);
        let lowered = lower(graph, root)?;
        Ok(Self { root, lowered, ordered: graph.signature(root).is_ordered() })
    }
}

/// The original plan and the rewritten one.
pub(super) struct Pair<'a> {
    pub graphs: [&'a Graph; 2],
    pub sides: [Side; 2],
    /// Whether the order that the original promises counts.
    pub ordered: bool,
    /// Whether they are the two sides of a rule's firing, which must keep the types exactly.
    pub is_firing: bool,
    /// The dialect of a witness's script.
    pub dialect: Dialect,
    pub constraints: Rc<Constraints>,
}

/// A result of the rewritten plan that the original does not allow.
#[derive(Clone, Debug)]
pub(super) struct Mismatch {
    pub kind: Difference,
    /// Whether it shows however an engine makes its choices.
    pub forced: bool,
    pub expected: Vec<Tuple>,
    pub actual: Outcome<Vec<Tuple>>,
}

pub(super) enum Comparison {
    Same,
    Differs(Mismatch),
    /// The original fails or overflows, or there are too many results to list.
    Skipped,
    /// A number overflows in the rewritten plan alone.
    Overflows,
    /// They differ, but only under an assumption, which this names.
    Doubtful(String),
    Unsupported(Failure),
}

/// What the runs on one database did.
#[derive(Default)]
pub(super) struct Trace<'a> {
    pub steps: usize,
    pub coverage: Coverage,
    pub any_rows: bool,
    pub guessed: Option<&'a str>,
    /// The most volatile calls that a run of each side made.
    draws: [usize; 2],
}

impl Trace<'_> {
    /// What a guess stood in for, as messages show it.
    pub fn guessed_name(&self) -> Option<String> {
        self.guessed.map(|name| name.replace(HOLE, "_"))
    }
}

/// The results that one side allows, listed on demand.
struct Results {
    side: usize,
    choices: Choices,
    found: Vec<Outcome<Runs>>,
    complete: bool,
}

impl<'a> Pair<'a> {
    pub fn new(graphs: [&'a Graph; 2], sides: [Side; 2], ordered: bool) -> Self {
        let (dialect, constraints) = Default::default();
        Self { graphs, sides, ordered, is_firing: false, dialect, constraints }
    }

    pub fn types(&self, side: usize) -> &'a [Type] {
        self.graphs[side].peek_types(self.sides[side].root)
    }

    pub fn compare(&self, database: &Database, trace: &mut Trace<'a>) -> Comparison {
        let comparison = self.compare_scans(&as_scanned(database), trace);
        let plans = [0, 1].map(|side| (self.graphs[side], self.sides[side].lowered));
        let differs = matches!(comparison, Comparison::Differs(_));
        let doubt = differs.then(|| self.constraints.doubt(plans, database)).flatten();
        doubt.map_or(comparison, Comparison::Doubtful)
    }

    /// Computes the generated columns of `database`, and says whether it is then legal.
    pub fn settle(&self, database: &mut Database) -> bool {
        self.constraints.settle(self.graphs[0], database)
    }

    fn compare_scans(&self, database: &Database, trace: &mut Trace<'a>) -> Comparison {
        let [mut allowed, mut given] = [0, 1].map(|side| Results {
            side,
            choices: Choices::default(),
            found: Vec::new(),
            complete: false,
        });
        self.extend(&mut allowed, database, trace);
        let (mut mismatch, mut any_allowed) = (None, false);
        while self.extend(&mut given, database, trace) {
            let candidates = match given.found.last().cloned() {
                Some(Ok(runs)) => self.orders(runs).into_iter().map(Ok).collect(),
                Some(Err(error @ Failure::Error(_))) => vec![Err(error)],
                Some(Err(failure @ Failure::Unsupported(_))) => {
                    return Comparison::Unsupported(failure);
                }
                Some(Err(Failure::Overflow)) if allowed.found[0].is_ok() => {
                    return Comparison::Overflows;
                }
                _ => return Comparison::Skipped,
            };
            for candidate in candidates {
                match self.allows(&mut allowed, &candidate, database, trace) {
                    Ok(true) => any_allowed = true,
                    Ok(false) => _ = mismatch.get_or_insert(candidate),
                    Err(failure @ Failure::Unsupported(_)) => {
                        return Comparison::Unsupported(failure);
                    }
                    Err(_) => return Comparison::Skipped,
                }
            }
        }
        let Some(actual) = mismatch else { return Comparison::Same };
        if let Some(name) = trace.guessed_name() {
            return Comparison::Doubtful(format!(
                "{name} is an arbitrary function, and it cannot be evaluated"
            ));
        }
        let mut allowed = allowed.found.into_iter().flatten().map(|runs| runs.concat()).peekable();
        let expected = allowed.peek().cloned().unwrap_or_default();
        let kind = match &actual {
            Err(_) => Difference::Error,
            Ok(rows) if allowed.any(|other| same_bag(&other, rows)) => Difference::Order,
            Ok(_) if trace.draws[0] == 0 => Difference::Rows,
            Ok(_) if trace.draws[1] > trace.draws[0] && any_allowed => Difference::Volatile,
            Ok(_) if !any_allowed && trace.draws[0] == trace.draws[1] => Difference::Rows,
            Ok(_) => {
                return Comparison::Doubtful("a volatile call only ever gives its extremes".into());
            }
        };
        Comparison::Differs(Mismatch {
            kind,
            forced: !any_allowed && given.complete,
            expected,
            actual,
        })
    }

    /// Lists one more result, unless there are no more or too many.
    fn extend(&self, results: &mut Results, database: &Database, trace: &mut Trace<'a>) -> bool {
        let side = results.side;
        let is_costly = trace.steps > MAX_STEPS && !results.found.is_empty();
        if results.complete || results.found.len() == MAX_RESULTS[side] || is_costly {
            return false;
        }
        let mut run = Run::new(self.graphs[side], database, &mut results.choices);
        run.is_rewritten = side == 1;
        let result = run.runs(self.sides[side].lowered);
        trace.steps += run.steps;
        trace.any_rows |= result.as_ref().is_ok_and(|runs| !runs.is_empty());
        trace.guessed = trace.guessed.or(run.guessed.map(|guess| guess.name(self.graphs[side])));
        trace.draws[side] = trace.draws[side].max(run.draws);
        if results.found.is_empty() {
            trace.coverage.absorb(run.coverage, side);
        }
        results.found.push(result.map(|runs| self.comparable(runs)));
        results.complete = !results.choices.advance();
        true
    }

    fn allows(
        &self,
        allowed: &mut Results,
        candidate: &Outcome<Vec<Tuple>>,
        database: &Database,
        trace: &mut Trace<'a>,
    ) -> Outcome<bool> {
        let mut index = 0;
        while index < allowed.found.len() || self.extend(allowed, database, trace) {
            let runs = allowed.found[index].as_ref().map_err(Failure::clone)?;
            if candidate.as_ref().is_ok_and(|rows| is_order_of(rows, runs)) {
                return Ok(true);
            }
            index += 1;
        }
        if allowed.complete { Ok(false) } else { Err(Failure::TooLong) }
    }

    /// Some orders of the rows. If any order that `runs` allow is wrong, one of these is.
    fn orders(&self, mut runs: Runs) -> Vec<Vec<Tuple>> {
        let mut orders = vec![runs.concat()];
        if self.ordered {
            runs.iter_mut().for_each(|run| run.sort());
            orders.push(runs.concat());
            runs.iter_mut().for_each(|run| run.reverse());
            orders.push(runs.concat());
        }
        orders
    }

    /// Drops what does not count: an order, the padding of CHAR, the last digits of a DOUBLE.
    fn comparable(&self, runs: Runs) -> Runs {
        let mut runs = if self.ordered { runs } else { vec![runs.into_iter().concat()] };
        for (column, (a, b)) in self.types(0).iter().zip(self.types(1)).enumerate() {
            let either = |kind| a.kind == kind || b.kind == kind;
            let truth_is_number = (a.kind != b.kind || a.kind.is_unknown())
                && self.graphs[0].dialect().facts().is_some_and(|it| it.truth_is_number);
            let digits = if either(TypeKind::Real) { 5 } else { 9 };
            let approximate = a.kind.is_approximate() || b.kind.is_approximate();
            for value in runs.iter_mut().flatten().filter_map(|row| row.get_mut(column)) {
                if let (true, Datum::Text(text)) = (either(TypeKind::Char), &*value) {
                    *value = text.trim_end_matches(' ').into();
                } else if let (&Datum::Bool(truth), true) = (&*value, truth_is_number) {
                    *value = Datum::Int(truth.into());
                } else if approximate && let Ok(number) = value.double() {
                    *value = Datum::Double(format!("{number:.digits$e}").parse().unwrap_or(number));
                }
            }
        }
        runs
    }
}

fn same_bag(a: &[Tuple], b: &[Tuple]) -> bool {
    a.len() == b.len() && a.iter().sorted().eq(b.iter().sorted())
}

fn is_order_of(mut rows: &[Tuple], runs: &Runs) -> bool {
    runs.iter().all(|run| rows.split_off(..run.len()).is_some_and(|part| same_bag(part, run)))
        && rows.is_empty()
}
