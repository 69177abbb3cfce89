//! What a run leaves: the final plan, and a log that closes the e-graph.

use std::fmt;

use egg::Id;

use crate::Plan;
use crate::plan::{EGraph, Graph, Rel, Signature};
use crate::rule::{Correction, Meaning, SharedRule};

/// A firing that counted toward the match limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Firing {
    /// The rule.
    pub rule: SharedRule,
    /// The term that it matched.
    pub old: Id,
    /// The term that took its place.
    pub new: Id,
    /// Why the two must not share a class, if they must not.
    pub one_way: Option<OneWay>,
}

/// A place in a run where hepegg does not do as Calcite does, because Calcite is wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Departure {
    /// What is corrected.
    pub correction: Correction,
    /// The rule or pass.
    pub rule: SharedRule,
    /// How many firings came before.
    pub firings_before: usize,
    /// Whether the rule fired, with another result than Calcite's. If not, it declined.
    pub fired: bool,
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rule, number) = (self.rule.spec().name(), self.firings_before + 1);
        let how = if self.fired {
            "departs from Calcite"
        } else {
            "declines by a guard that Calcite lacks"
        };
        write!(f, "at firing {number}, {rule} {how}: Calcite {}", self.correction.fault)
    }
}

/// Why a step is not an equality.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum OneWay {
    /// The rule is marked as narrowing the allowed results, or as no equivalence.
    Rule,
    /// A column of unknown type or of type ANY changed its type.
    Types,
    /// One side promises an order and the other does not.
    Order,
    /// One side is volatile and the other is not.
    Volatility,
    /// The two read different correlation fields.
    Correlation,
    /// The sharing table answered with a plan that an earlier one-way step had changed.
    Sharing,
}

impl OneWay {
    pub(super) fn between(old: Signature, new: Signature, meaning: Meaning) -> Option<Self> {
        Some(match () {
            _ if meaning != Meaning::Equivalent => Self::Rule,
            _ if old == new => return None,
            _ if !old.has_types_of(new) => Self::Types,
            _ if old.is_ordered() != new.is_ordered() => Self::Order,
            _ if old.is_volatile() != new.is_volatile() => Self::Volatility,
            _ => Self::Correlation,
        })
    }
}

impl fmt::Display for OneWay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rule => "the rule is not an equivalence",
            Self::Types => "a column's type changes",
            Self::Order => "the promise of an order comes or goes",
            Self::Volatility => "a limit, sample or volatile call comes or goes",
            Self::Correlation => "other correlation fields are read",
            Self::Sharing => "an earlier one-way step changed the operator that was shared",
        })
    }
}

/// The end of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The final plan. Its graph also holds every earlier one.
    pub plan: Plan,
    /// The firings that counted, in order.
    pub firings: Vec<Firing>,
    /// Where it departed from Calcite on purpose: the first time for each rule and correction.
    pub departures: Vec<Departure>,
    /// False if the program has `extern` rules, so that Calcite may give another plan.
    pub exact: bool,
    pub(crate) input: Id,
    /// The plan as it was given, for its names.
    pub(crate) input_root: Rel,
    /// Terms that became one vertex because Calcite takes their spellings to be equal.
    pub(crate) respellings: Vec<(Id, Id)>,
}

/// An [`Outcome`] without its graph.
pub(crate) struct Log {
    pub root: Rel,
    pub firings: Vec<Firing>,
    pub departures: Vec<Departure>,
    pub exact: bool,
    pub input: Id,
    pub respellings: Vec<(Id, Id)>,
}

impl Log {
    /// The outcome of the run that was made on `plan`.
    pub fn into_outcome(self, plan: Plan) -> Outcome {
        let (Self { root, firings, departures, exact, input, respellings }, input_root) =
            (self, plan.root);
        Outcome {
            plan: Plan { root, ..plan },
            firings,
            departures,
            exact,
            input,
            input_root,
            respellings,
        }
    }
}

impl Outcome {
    /// Merges the two sides of every step that is an equality, and rebuilds the e-graph once.
    ///
    /// Successive plans then share a class, unless a [one-way](OneWay) step separates them.
    /// An id no longer means one term afterwards, so clone the outcome first to go on with it.
    pub fn close(self) -> Closed {
        let Plan { mut graph, root, .. } = self.plan;
        let result = graph.id(root);
        let (equalities, one_way): (Vec<_>, _) =
            self.firings.into_iter().partition(|firing| firing.one_way.is_none());
        for (old, new) in equalities.iter().map(|step| (step.old, step.new)).chain(self.respellings)
        {
            graph.egraph.union(old, new);
        }
        graph.egraph.rebuild();
        Closed { graph, input: self.input, result, one_way }
    }
}

/// An e-graph that knows the equalities of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Closed {
    pub(crate) graph: Graph,
    /// The plan that the run began with.
    pub input: Id,
    /// The plan that it ended with.
    pub result: Id,
    /// The firings that were not merged.
    pub one_way: Vec<Firing>,
}

impl Closed {
    /// The e-graph.
    pub fn egraph(&self) -> &EGraph {
        self.graph.egraph()
    }

    /// The e-graph, to go on with in egg.
    pub fn into_egraph(self) -> EGraph {
        self.graph.egraph
    }
}
