//! Why a rule did not fire.
//!
//! Where the planner tried the rule, its answer is the reason. Every other place is looked for in
//! the plans of the whole run, and the rule is tried there on the side.

use std::cmp::Reverse;
use std::fmt;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::mismatch::Comparison;
use super::outline::{Path, operators, outline};
use super::trace::Trace;
use crate::hep::{Attempt, AttemptResult, Firing, HepPlanner, Observer, Pass};
use crate::plan::{Graph, Kind, Rel};
use crate::program::{MatchOrder, Program};
use crate::rule::{Role, SharedRule};
use crate::util::{HashMap, HashSet, IndexMap};
use crate::{Error, Place, Plan, Result};

/// How many places are told of, and how many operators are looked at in finding them.
const MAX_PLACES: usize = 500;
const MAX_OPERATORS: usize = 20_000_000;

/// What became of one rule in a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Why {
    /// How often it fired.
    pub firings: usize,
    /// Why it did not fire elsewhere, the nearest miss first.
    pub reasons: Vec<Reason>,
    /// What cut the run short, if anything did.
    pub error: Option<Error>,
}

/// Why a rule did not fire at one place, or at all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reason {
    /// The kind of reason.
    pub cause: Cause,
    /// The reason in full.
    pub message: String,
    /// How many firings the run had made.
    pub after: usize,
    /// The place in the plan of that time, unless it is in a sub-query or there is none.
    pub path: Option<Path>,
    /// The operators there, as plan text in which `…` stands for inputs.
    pub operators: String,
}

/// The kinds of [`Reason`], the nearest miss first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// No instruction runs the rule.
    NotRun,
    /// The rule gave a result, which was the same as the match.
    SameResult,
    /// It would have fired, but the match limit was reached.
    Limit,
    /// It would have fired, but the shape arose only after its instruction.
    TooLate,
    /// It would have fired, but another firing changed the shape first.
    Preempted,
    /// It would have fired, but the shape is inside a sub-query.
    InSubQuery,
    /// The fired-rules cache had seen the operators.
    Cached,
    /// The operands matched, and the rule declined.
    Guard,
    /// An operand did not match.
    Operand,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotRun => "not run",
            Self::SameResult => "same result",
            Self::Limit => "limit",
            Self::TooLate => "too late",
            Self::Preempted => "pre-empted",
            Self::InSubQuery => "in a sub-query",
            Self::Cached => "cached",
            Self::Guard => "guard",
            Self::Operand => "operand",
        })
    }
}

/// Runs `planner` on `plan`, and says why `rule` did not fire at the places that come nearest.
pub fn why(planner: &HepPlanner<'_>, plan: Plan, rule: &SharedRule) -> Result<Why> {
    let (passes, tried) = Default::default();
    let mut log = Log { rule, firings: 0, passes, tried };
    let mut trace = Trace::record_with(planner, plan, &mut log);
    if trace.error.is_some() {
        // The instruction that was cut short never ended.
        let own = trace.steps.last().filter(|_| !log.tried.is_empty() && log.passes.is_empty());
        let open = own.map(|step| (0..=trace.steps.len(), step.instruction.clone()));
        log.passes.extend(open.map(|(times, place)| Turn { times, place, reached_limit: false }));
    }
    let mut reasons: Vec<(Reason, usize)> = Vec::new();
    let sightings = sightings(&mut trace, rule)?;
    for (shape, sighting) in sightings.iter().filter(|(shape, _)| !log.tried.contains_key(*shape)) {
        if reasons.len() < MAX_PLACES
            || sighting.obstacle.is_none() && reasons.len() < 2 * MAX_PLACES
        {
            let nearness = shape.len();
            reasons.extend(log.explain(&mut trace, sighting)?.map(|reason| (reason, nearness)));
        }
    }
    let mut tried = log.tried.values().flatten().map(|reason| (reason.clone(), 0)).collect_vec();
    tried.append(&mut reasons);
    tried.extend(
        log.absence(planner.program(), sightings.is_empty()).map(|reason| (reason, usize::MAX)),
    );
    tried.sort_by_key(|(reason, nearness)| (reason.cause, Reverse(*nearness), reason.after));
    let reasons = tried.into_iter().map(|(reason, _)| reason);
    let reasons = reasons.unique_by(|reason| (reason.message.clone(), reason.operators.clone()));
    let is_own = |total: &&super::Total| total.rule.spec().name() == rule.spec().name();
    let firings = trace.totals.iter().find(is_own).map_or(0, |total| total.firings);
    Ok(Why { firings, reasons: reasons.take(MAX_PLACES).collect(), error: trace.error })
}

/// What identifies a place through a run: its operators, whatever their inputs become.
type Shape = Vec<Vec<u32>>;

fn shape(graph: &Graph, operators: &[Rel]) -> Shape {
    operators.iter().map(|&rel| graph.digest(rel).collect()).collect()
}

/// An execution of an instruction that has the rule. Times are counted in firings.
struct Turn {
    times: RangeInclusive<usize>,
    place: Option<Place>,
    reached_limit: bool,
}

/// What the planner did with the rule.
struct Log<'a> {
    rule: &'a SharedRule,
    firings: usize,
    passes: Vec<Turn>,
    /// The last answer at each place, or `None` if the rule fired there.
    tried: IndexMap<Shape, Option<Reason>>,
}

impl Observer for Log<'_> {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        let shape = shape(graph, attempt.operators);
        if !self.is_rule(attempt.rule) || matches!(self.tried.get(&shape), Some(None)) {
            return Ok(());
        }
        let failure = failure(graph, attempt);
        if failure.is_none() || self.tried.len() < MAX_PLACES {
            let reason = failure.map(|(cause, message)| {
                let (top, path) =
                    (attempt.operators[0], Path::find(graph, attempt.root, attempt.operators[0]).0);
                let operators = outline(graph, top, |rel| attempt.operators.contains(&rel));
                Reason { cause, message, after: self.firings, path, operators }
            });
            self.tried.insert(shape, reason);
        }
        Ok(())
    }

    fn fired(&mut self, _: &mut Graph, _: &Firing, _: Rel) -> Result<()> {
        self.firings += 1;
        Ok(())
    }

    fn ended(&mut self, pass: &Pass<'_>) {
        if pass.rules.iter().any(|rule| self.is_rule(rule)) {
            let (times, place) = (self.firings - pass.firings..=self.firings, pass.instruction);
            self.passes.push(Turn {
                times,
                place: place.cloned(),
                reached_limit: pass.reached_limit,
            });
        }
    }
}

/// Why an attempt did not count, if it did not.
fn failure(graph: &Graph, attempt: &Attempt<'_>) -> Option<(Cause, String)> {
    Some(match (attempt.result, attempt.unmet) {
        (AttemptResult::Replaced(_), _) => return None,
        (AttemptResult::Cached, _) => {
            (Cause::Cached, "the fired-rules cache has seen these operators before".into())
        }
        (AttemptResult::NoOp, _) => {
            let is_scan =
                |&rel: &Rel| graph.inputs(rel).is_empty() && graph.kind(rel) != Kind::Values;
            let trap = match attempt.operators.iter().any(is_scan) {
                true => {
                    " A scan is compared by what it prints (explainTerms): if the rule pushes \
                     something into it that it does not print, the old scan comes back."
                }
                false => " Field names are not compared, and `a = b` equals `b = a`.",
            };
            let same =
                "the result was the same as the match, so the planner kept the old operators.";
            (Cause::SameResult, format!("{same}{trap}"))
        }
        (AttemptResult::Declined, Some(unmet)) => {
            (Cause::Guard, format!("the operands match, but this does not hold: {unmet}"))
        }
        (AttemptResult::Declined, None) => {
            (Cause::Guard, "the operands match, but the rule finds nothing to rewrite".into())
        }
    })
}

/// A place at which at least the rule's topmost operand has the right class.
struct Sighting {
    /// The first and the last time at which it is in the plan.
    first: usize,
    last: usize,
    /// The operators that fit, as they were last.
    fitted: Vec<Rel>,
    obstacle: Option<String>,
    in_sub_query: bool,
}

/// The places in all the plans of the run. A shape ends with an empty part if it is no full match.
fn sightings(trace: &mut Trace, rule: &SharedRule) -> Result<IndexMap<Shape, Sighting>> {
    let (graph, operand) = (&trace.graph, rule.spec().operand());
    let (mut found, mut looked_at) = (IndexMap::<Shape, Sighting>::default(), 0);
    let mut known: HashMap<Rel, Option<(usize, Vec<Rel>)>> = HashMap::default();
    for time in 0..=trace.steps.len() {
        let mut level = operators(graph, [trace.plan_after(time)]);
        let (mut in_sub_query, mut seen) = (false, HashSet::default());
        while !level.is_empty() {
            looked_at += level.len();
            if looked_at > MAX_OPERATORS {
                let error =
                    Error::input(format!("the run is too large to search after {time} firings"));
                return Err(error.with_help("stop earlier, or ask about a smaller plan"));
            }
            for &rel in level.iter().filter(|&&rel| operand.admits(graph.kind(rel))) {
                let place = known.entry(rel).or_insert_with(|| {
                    let Comparison { fitted, obstacle } = Comparison::new(graph, operand, rel);
                    let mut key = shape(graph, &fitted);
                    key.extend(obstacle.iter().map(|text| text.bytes().map(u32::from).collect()));
                    let sighting = Sighting {
                        first: time,
                        last: time,
                        fitted: Vec::new(),
                        obstacle,
                        in_sub_query,
                    };
                    (!fitted.is_empty()).then(|| {
                        let entry = found.entry(key);
                        let index = entry.index();
                        entry.or_insert(sighting);
                        (index, fitted)
                    })
                });
                let Some((index, fitted)) = place else { continue };
                let sighting = &mut found[*index];
                if sighting.in_sub_query && !in_sub_query {
                    (sighting.first, sighting.in_sub_query) = (time, false);
                }
                if sighting.in_sub_query == in_sub_query {
                    sighting.last = time;
                    sighting.fitted.clone_from(fitted);
                }
            }
            let inner = level.iter().flat_map(|&rel| graph.sub_queries(rel).into_values());
            (level, in_sub_query) =
                (operators(graph, inner.filter(|&plan| seen.insert(plan))), true);
        }
    }
    Ok(found)
}

impl Log<'_> {
    fn is_rule(&self, rule: &SharedRule) -> bool {
        rule.spec().name() == self.rule.spec().name()
    }

    /// The reason that holds for the whole run, if there is one.
    fn absence(&self, program: &Program, is_never_near: bool) -> Option<Reason> {
        let name = self.rule.spec().name();
        let (cause, message) = match program.rules().iter().any(|rule| self.is_rule(rule)) {
            false => (Cause::NotRun, format!("the program does not have it; add `rule {name}`")),
            true if self.passes.is_empty() => (
                Cause::NotRun,
                format!(
                    "no instruction that ran has it, and registering is not running; add `rule {name}`"
                ),
            ),
            true if is_never_near => {
                let wanted = self.rule.spec().operand().class_alone();
                (
                    Cause::Operand,
                    format!("the topmost operand wants {wanted}, which the plan never has"),
                )
            }
            true => return None,
        };
        Some(Reason { cause, message, after: 0, path: None, operators: String::new() })
    }

    /// The reason at a place where the planner did not try the rule.
    fn explain(&self, trace: &mut Trace, sighting: &Sighting) -> Result<Option<Reason>> {
        let &Sighting { first, last, ref fitted, in_sub_query, .. } = sighting;
        let overlaps = |turn: &&Turn| first <= *turn.times.end() && *turn.times.start() <= last;
        let during = self.passes.iter().rfind(overlaps);
        let (cause, message) = match &sighting.obstacle {
            Some(_) if in_sub_query || during.is_none() && !self.passes.is_empty() => {
                return Ok(None);
            }
            Some(obstacle) => (Cause::Operand, obstacle.clone()),
            None => match try_aside(&mut trace.graph, self.rule, fitted[0])? {
                // The planner did not try it here, and it would have made no difference.
                Some(_) if in_sub_query || during.is_none() && !self.tried.is_empty() => {
                    return Ok(None);
                }
                Some(failure) => failure,
                None => self.timing(trace, sighting, during),
            },
        };
        let path = Path::find(&trace.graph, trace.plan_after(last), fitted[0]).0;
        let operators = outline(&trace.graph, fitted[0], |rel| fitted.contains(&rel));
        Ok(Some(Reason { cause, message, after: last, path, operators }))
    }

    /// Why the planner did not come to a place where the rule would fire.
    fn timing(&self, trace: &Trace, sighting: &Sighting, during: Option<&Turn>) -> (Cause, String) {
        let at =
            |place: &Option<Place>| place.as_ref().map_or(String::new(), |p| format!(" at {p}"));
        let firing = |number: usize| match number.checked_sub(1).and_then(|i| trace.steps.get(i)) {
            Some(step) => format!("firing {number} ({:?}{})", step.rule, at(&step.instruction)),
            None => "the end of the run".into(),
        };
        let (maker, changer) = (firing(sighting.first), firing(sighting.last + 1));
        let next = self.passes.iter().find(|turn| *turn.times.start() > sighting.last);
        let (cause, message) = match (during, next, self.passes.last()) {
            _ if sighting.in_sub_query => (
                Cause::InSubQuery,
                "but it is inside a sub-query, which Hep does not enter; remove the sub-query first".into(),
            ),
            (Some(turn), ..) if turn.reached_limit && sighting.last >= *turn.times.end() => {
                (Cause::Limit, format!("but its instruction{} had reached the limit", at(&turn.place)))
            }
            (Some(_), ..) => (Cause::Preempted, format!("but {changer} came first")),
            (None, Some(turn), _) => (
                Cause::Preempted,
                format!("but {changer} changed this before its instruction{} ran", at(&turn.place)),
            ),
            (None, None, Some(turn)) => (
                Cause::TooLate,
                format!("but {maker} made this after its instruction{} had ended; run it again later", at(&turn.place)),
            ),
            (None, None, None) => (Cause::TooLate, "if an instruction ran it at this point".into()),
        };
        (
            if self.passes.is_empty() && cause == Cause::TooLate { Cause::NotRun } else { cause },
            format!("it would fire here, {message}"),
        )
    }
}

/// Tries `rule` on the operator at `rel` with a planner of its own, and gives why it fails.
fn try_aside(graph: &mut Graph, rule: &SharedRule, rel: Rel) -> Result<Option<(Cause, String)>> {
    struct First(Option<(Cause, String)>);

    impl Observer for First {
        fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
            self.0 = failure(graph, attempt);
            Err(Error::input(SEEN_ENOUGH))
        }
    }

    const SEEN_ENOUGH: &str = "one attempt was wanted";
    let mut program = Program::builder();
    if let Role::Converter { to, .. } = rule.spec().role() {
        program.request(to.clone());
    }
    let program =
        program.add_match_order(MatchOrder::TopDown).add_rule_instance(rule.clone()).build()?;
    let mut first = First(None);
    Ok(match HepPlanner::new(&program).run_in(graph, rel, &mut first) {
        Err(error) if error.message() == SEEN_ENOUGH => first.0,
        Err(error) => Some((Cause::Guard, format!("the rule fails: {error}"))),
        Ok(_) => Some((
            Cause::Guard,
            "the operator has not the convention that the rule converts".into(),
        )),
    })
}
