//! Finding, in all the plans of a run, the places that a rule's operands match or nearly match.

use super::mismatch::Comparison;
use crate::diagnose::Trace;
use crate::plan::{Graph, Rel};
use crate::rule::Operand;
use crate::util::{HashMap, HashSet, IndexMap};
use crate::{Error, Result};

/// How many operators may be looked at, over all the plans.
const MAX_OPERATORS: usize = 20_000_000;

/// What identifies a place through a run: the operators that fit, whatever their inputs become, and
/// what stops the match if anything does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    digests: Vec<Vec<u32>>,
    pub obstacle: Option<String>,
}

impl Shape {
    pub fn new(graph: &Graph, fitted: &[Rel], obstacle: Option<String>) -> Self {
        Self { digests: fitted.iter().map(|&rel| graph.digest(rel).collect()).collect(), obstacle }
    }
}

/// The last stretch of a run for which a shape is in the plan. Times are counted in firings.
#[derive(Clone)]
pub(super) struct Stay {
    pub first: usize,
    pub last: usize,
    /// The operators that fit, as they were last.
    pub fitted: Vec<Rel>,
    /// Whether it has only ever been inside sub-queries.
    pub in_sub_query: bool,
}

/// The places at which at least the topmost operand has the right class.
pub(super) fn places(trace: &Trace, operand: &Operand) -> Result<IndexMap<Shape, Stay>> {
    let (graph, mut looked_at) = (&trace.graph, 0);
    let (mut found, mut compared) = (IndexMap::<Shape, Stay>::default(), HashMap::default());
    for time in 0..=trace.steps.len() {
        let all = with_sub_queries(graph, trace.plan_after(time));
        looked_at += all.len();
        if looked_at > MAX_OPERATORS {
            let message = format!("the run is too large to search after {time} firings");
            return Err(Error::input(message).with_help("stop earlier, or take a smaller plan"));
        }
        for (rel, in_sub_query) in all.into_iter().filter(|it| operand.admits(graph.kind(it.0))) {
            let (shape, fitted): &(Shape, Vec<Rel>) = compared.entry(rel).or_insert_with(|| {
                let Comparison { fitted, obstacle } = Comparison::new(graph, operand, rel);
                (Shape::new(graph, &fitted, obstacle), fitted)
            });
            let mut stay = Stay { first: time, last: time, fitted: fitted.clone(), in_sub_query };
            match found.get_mut(shape) {
                None if fitted.is_empty() => {}
                None => _ = found.insert(shape.clone(), stay),
                Some(old) if in_sub_query && !old.in_sub_query => {}
                Some(old) => {
                    if old.in_sub_query == in_sub_query && old.last + 1 >= time {
                        stay.first = old.first;
                    }
                    *old = stay;
                }
            }
        }
    }
    Ok(found)
}

/// The operators of a plan and then of its sub-queries, each with whether it is in one.
fn with_sub_queries(graph: &Graph, root: Rel) -> Vec<(Rel, bool)> {
    let (mut all, mut seen) = (Vec::new(), HashSet::default());
    let mut level = graph.operators([root]);
    while !level.is_empty() {
        let is_inside = !all.is_empty();
        all.extend(level.iter().map(|&rel| (rel, is_inside)));
        let plans = level.iter().flat_map(|&rel| graph.sub_queries(rel).into_values());
        level = graph.operators(plans.filter(|&plan| seen.insert(plan)));
    }
    all
}
