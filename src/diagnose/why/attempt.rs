//! What a rule answers when it is tried.

use super::reason::Cause;
use crate::hep::{Attempt, AttemptResult, HepPlanner, Observer};
use crate::plan::{Graph, Kind, Rel};
use crate::program::{MatchOrder, Program};
use crate::rule::{Role, SharedRule};
use crate::{Error, Result};

/// A cause, and the same in words.
pub(super) type Failure = (Cause, String);

/// Why an attempt did not count, if it did not.
pub(super) fn failure(graph: &Graph, attempt: &Attempt<'_>) -> Option<Failure> {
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
        (AttemptResult::Declined, Some(unmet))
            if ["if ", "unless ", "let "].iter().any(|keyword| unmet.starts_with(keyword)) =>
        {
            (Cause::Guard, format!("the operands match, but the guard `{unmet}` stops it"))
        }
        (AttemptResult::Declined, Some(unmet)) => {
            (Cause::Guard, format!("the operands match, but this does not hold: {unmet}"))
        }
        (AttemptResult::Declined, None) => {
            (Cause::Guard, "the operands match, but the rule finds nothing to rewrite".into())
        }
    })
}

/// Tries `rule` on the operator at `rel` with a planner of its own, and gives why it fails.
pub(super) fn try_aside(graph: &mut Graph, rule: &SharedRule, rel: Rel) -> Result<Option<Failure>> {
    struct First(Option<Failure>);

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
