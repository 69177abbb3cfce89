//! Another engine's firings as a [`Trace`].

use std::time::Duration;

use super::{Auditor, Firing};
use crate::diagnose::{Path, Step, Total, Trace};
use crate::plan::Graph;
use crate::rule::{Operand, RuleSpec};
use crate::util::IndexMap;
use crate::{Error, Result};

impl Auditor {
    /// The firings as the steps of a trace, each on the part of the plan that it matched.
    ///
    /// The first whose plans cannot be read ends it, with that error. Every step costs a copy of
    /// those before it, so give it hundreds of firings at a time, not thousands.
    pub fn trace<'f>(&self, firings: impl IntoIterator<Item = &'f Firing>) -> Result<Trace> {
        let (mut graph, mut steps, mut error) = (None::<Graph>, Vec::<Step>::new(), None);
        let mut totals = IndexMap::<&str, Total>::default();
        for firing in firings {
            let reader = self.reader_for(firing).0.for_checking(false);
            let read = match &firing.lost {
                Some(reason) => Err(Error::input(reason)),
                None => firing.read(&graph.clone().into_iter().fold(reader, |it, on| it.onto(on))),
            };
            let mut sides = match read {
                Ok(sides) => sides,
                Err(cause) => {
                    let (rule, line, cause) = (&firing.rule, firing.line, cause.message());
                    let firing = format!("the firing of {rule} at line {line}");
                    error = Some(Error::input(format!("{firing} cannot be read: {cause}")));
                    break;
                }
            };
            // Equal sub-plans get one handle, by which a step's change is told.
            let ids = sides.roots.map(|root| sides.graph.id(root));
            let [before, after] = sides.graph.plans_of(ids)[..] else { continue };
            let total = totals.entry(&firing.rule).or_insert_with(|| Total {
                rule: RuleSpec::new(firing.rule.clone(), Operand::any()).with(|_, _| None),
                attempts: 0,
                firings: 0,
                no_ops: 0,
                departures: Vec::new(),
                time: Duration::ZERO,
            });
            (total.attempts, total.firings) = (total.attempts + 1, total.firings + 1);
            let (rule, path) = (total.rule.clone(), Path::default());
            let (matched, result) = (before, after);
            steps.push(Step { rule, instruction: None, path, before, after, matched, result });
            graph = Some(sides.graph);
        }
        let (Some(graph), Some(input)) = (graph, steps.first().map(|step| step.before)) else {
            return Err(error.unwrap_or_else(|| Error::input("there is no firing to trace")));
        };
        let totals = totals.into_values().collect();
        Ok(Trace { graph, input, steps, totals, warnings: Vec::new(), error, turn: None })
    }
}
