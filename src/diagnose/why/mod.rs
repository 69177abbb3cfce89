//! Why a rule did not fire.
//!
//! Where the planner tried the rule, its answer is the reason. Every other place is looked for in
//! the plans of the whole run, and the rule is tried there on the side.

mod attempt;
mod mismatch;
mod places;
mod reason;

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use itertools::Itertools;

pub use reason::{Cause, Reason};

use super::outline::{Path, outline};
use super::trace::Trace;
use crate::hep::{Attempt, Firing, HepPlanner, Observer, Pass};
use crate::plan::{Graph, Rel};
use crate::program::Program;
use crate::rule::SharedRule;
use crate::util::IndexMap;
use crate::{Error, Place, Plan, Result};
use attempt::{Failure, failure, try_aside};
use places::{Shape, Stay, places};

/// How many places are told of.
const MAX_PLACES: usize = 500;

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

/// Runs `planner` on `plan`, and says why `rule` did not fire at the places that come nearest.
pub fn why(planner: &HepPlanner<'_>, plan: Plan, rule: &SharedRule) -> Result<Why> {
    let (passes, answers) = Default::default();
    let mut log = Log { rule, time: 0, firings: 0, passes, answers };
    let mut trace = Trace::record_with(planner, plan, &mut log);
    let mut places = places(&trace, rule.spec().operand())?;
    let mut reasons = Vec::from_iter(log.absence(planner.program(), &trace, places.is_empty()));
    reasons.extend(log.answers.values().filter_map(|answer| answer.clone().err()));
    places.retain(|shape, stay| match log.answers.get(shape) {
        None => true,
        // Its twin elsewhere may be left.
        Some(Ok(fired_at)) => stay.last > *fired_at,
        Some(Err(_)) => false,
    });
    places.sort_by_key(|shape, stay| (shape.obstacle.is_some(), Reverse(stay.fitted.len())));
    for (shape, stay) in places.iter().take(MAX_PLACES) {
        if let Some(failure) = log.explain(&mut trace, shape, stay)? {
            let root = trace.plan_after(stay.last);
            reasons.push(reason_at(&trace.graph, root, &stay.fitted, stay.last, failure));
        }
    }
    reasons.sort_by_key(|reason| reason.cause);
    let reasons = reasons.into_iter().unique_by(|it| (it.message.clone(), it.operators.clone()));
    let reasons = reasons.take(MAX_PLACES).collect();
    Ok(Why { firings: log.firings, reasons, error: trace.error })
}

fn reason_at(graph: &Graph, root: Rel, fitted: &[Rel], after: usize, failure: Failure) -> Reason {
    let ((cause, message), (path, _)) = (failure, Path::find(graph, root, fitted[0]));
    let operators = outline(graph, fitted[0], |rel| fitted.contains(&rel));
    Reason { cause, message, after, path, operators }
}

/// An execution of an instruction that has the rule. Times are counted in firings.
struct OwnPass {
    times: RangeInclusive<usize>,
    place: Option<Place>,
    reached_limit: bool,
}

/// What the planner did with the rule.
struct Log<'a> {
    rule: &'a SharedRule,
    time: usize,
    firings: usize,
    passes: Vec<OwnPass>,
    /// The last answer at each place: the time at which the rule fired, or why it did not.
    answers: IndexMap<Shape, Result<usize, Reason>>,
}

impl Observer for Log<'_> {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        if self.is_rule(attempt.rule) {
            let answer = match failure(graph, attempt) {
                None => Ok(self.time),
                Some(_) if self.answers.len() >= self.firings + MAX_PLACES => return Ok(()),
                Some(why) => Err(reason_at(graph, attempt.root, attempt.operators, self.time, why)),
            };
            self.answers.insert(Shape::new(graph, attempt.operators, None), answer);
        }
        Ok(())
    }

    fn fired(&mut self, _: &mut Graph, firing: &Firing, _: Rel) -> Result<()> {
        self.time += 1;
        self.firings += usize::from(self.is_rule(&firing.rule));
        Ok(())
    }

    fn ended(&mut self, &Pass { rules, instruction, firings, reached_limit }: &Pass<'_>) {
        if rules.iter().any(|rule| self.is_rule(rule)) {
            let (times, place) = (self.time - firings..=self.time, instruction.cloned());
            self.passes.push(OwnPass { times, place, reached_limit });
        }
    }
}

impl Log<'_> {
    fn is_rule(&self, rule: &SharedRule) -> bool {
        rule.spec().name() == self.rule.spec().name()
    }

    /// The reason that holds for the whole run, if there is one.
    fn absence(&self, program: &Program, trace: &Trace, has_no_place: bool) -> Option<Reason> {
        let (name, wanted) = (self.rule.spec().name(), self.rule.spec().operand().class_alone());
        let is_idle = self.passes.is_empty() && self.answers.is_empty();
        let (cause, message) = if !program.rules().iter().any(|rule| self.is_rule(rule)) {
            (Cause::NotRun, format!("the program does not have it; add `rule {name}`"))
        } else if is_idle && trace.error.is_some() {
            (Cause::NotRun, "the run was cut short before the rule was tried".into())
        } else if is_idle {
            let fact = "no instruction that ran has it, and registering is not running";
            (Cause::NotRun, format!("{fact}; add `rule {name}`"))
        } else if has_no_place {
            let fact = format!("the topmost operand wants {wanted}, which the plan never has");
            (Cause::Operand, fact)
        } else {
            return None;
        };
        Some(Reason { cause, message, after: 0, path: None, operators: String::new() })
    }

    /// Why the rule did not fire at a place where the planner did not try it, if that is of interest.
    fn explain(&self, trace: &mut Trace, shape: &Shape, stay: &Stay) -> Result<Option<Failure>> {
        let overlaps =
            |pass: &&OwnPass| stay.first <= *pass.times.end() && *pass.times.start() <= stay.last;
        let during = self.passes.iter().rfind(overlaps);
        let is_in_reach = |otherwise| !stay.in_sub_query && (during.is_some() || otherwise);
        if let Some(obstacle) = &shape.obstacle {
            let failure = (Cause::Operand, obstacle.clone());
            return Ok(is_in_reach(self.passes.is_empty()).then_some(failure));
        }
        Ok(match try_aside(&mut trace.graph, self.rule, stay.fitted[0])? {
            Some(failure) => is_in_reach(self.answers.is_empty()).then_some(failure),
            None => {
                let (cause, but) = self.timing(trace, stay, during);
                Some((cause, format!("it would fire here, but {but}")))
            }
        })
    }

    /// Why the planner did not come to a place where the rule would fire.
    fn timing(&self, trace: &Trace, stay: &Stay, during: Option<&OwnPass>) -> Failure {
        let at = |place: &Option<Place>| place.iter().map(|place| format!(" at {place}")).join("");
        let own = |pass: &OwnPass| format!("its instruction{}", at(&pass.place));
        let firing = |number: usize| {
            let step = trace.steps.get(number.checked_sub(1)?)?;
            Some(format!("firing {number} ({:?}{})", step.rule, at(&step.instruction)))
        };
        let next = self.passes.iter().find(|pass| *pass.times.start() > stay.last);
        match (during, next, firing(stay.first), firing(stay.last + 1)) {
            _ if stay.in_sub_query => {
                (Cause::InSubQuery, "Hep does not enter a sub-query; remove that first".into())
            }
            (Some(pass), ..) if pass.reached_limit && stay.last >= *pass.times.end() => {
                (Cause::Limit, format!("{} had reached the limit", own(pass)))
            }
            (Some(_), .., Some(changer)) => (Cause::Preempted, format!("{changer} came first")),
            (None, Some(pass), _, Some(changer)) => {
                (Cause::Preempted, format!("{changer} changed this before {} ran", own(pass)))
            }
            (None, None, Some(maker), _) if let Some(pass) = self.passes.last() => {
                let remedy = "run the rule again later";
                (
                    Cause::TooLate,
                    format!("{maker} made this after {} had ended; {remedy}", own(pass)),
                )
            }
            _ if self.passes.is_empty() && trace.error.is_none() => {
                (Cause::NotRun, "no instruction runs it".into())
            }
            _ => (Cause::Preempted, "the run was stopped first".into()),
        }
    }
}
