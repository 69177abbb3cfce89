//! What plans cost.

use std::sync::Arc;

use smallvec::SmallVec;

use super::members::Member;
use crate::metadata::Metadata;
use crate::plan::{Graph, Kind, Rel};
use crate::util::{HashMap, deep};

/// The cost of a plan is the sum of its operators' own costs, each as often as it runs.
///
/// During a search an operator's inputs stand for whole classes, so a model should ask only for
/// what their members agree on, such as [`Metadata::row_count`]. A negative cost counts as 0, and
/// NaN as the highest.
///
/// ```
/// use hepegg::format::Reader;
/// use hepegg::plan::{Graph, Rel};
/// use hepegg::saturate::CostModel;
///
/// struct Operators;
///
/// impl CostModel for Operators {
///     fn own_cost(&self, _: &mut Graph, _: Rel) -> f64 {
///         1.0
///     }
/// }
///
/// let mut plan = Reader::new().read("SELECT ename FROM emp WHERE sal > 1000")?;
/// assert_eq!(Operators.plan_cost(&mut plan.graph, plan.root), 3.0);
/// # Ok::<(), hepegg::Error>(())
/// ```
pub trait CostModel: Send + Sync {
    /// The cost of running the operator at `rel` once, without that of its inputs and sub-queries.
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64;

    /// The rows that it expects of the plan under `rel`, for showing beside the costs.
    fn rows(&self, graph: &mut Graph, rel: Rel) -> f64 {
        graph.row_count(rel)
    }

    /// How often the input at `position` runs for each run of the operator.
    fn input_runs(&self, _graph: &mut Graph, _rel: Rel, _position: usize) -> f64 {
        1.0
    }

    /// How often the sub-query on `plan` runs for each run of the operator that holds it.
    fn sub_query_runs(&self, _graph: &mut Graph, _rel: Rel, _plan: Rel) -> f64 {
        1.0
    }

    /// The cost of the whole plan under `rel`. A shared input counts once for each use.
    ///
    /// It follows from the other methods, and a search assumes so: do not override it.
    fn plan_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        Costs::default().of(self, graph, rel)
    }
}

impl<M: CostModel + ?Sized> CostModel for Arc<M> {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        M::own_cost(self, graph, rel)
    }

    fn rows(&self, graph: &mut Graph, rel: Rel) -> f64 {
        M::rows(self, graph, rel)
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        M::input_runs(self, graph, rel, position)
    }

    fn sub_query_runs(&self, graph: &mut Graph, rel: Rel, plan: Rel) -> f64 {
        M::sub_query_runs(self, graph, rel, plan)
    }
}

/// The costs that one model has given to plans that do not change: the whole, and the top's own.
#[derive(Default)]
pub(crate) struct Costs(HashMap<Rel, [f64; 2]>);

impl Costs {
    pub fn of(&mut self, model: &(impl CostModel + ?Sized), graph: &mut Graph, rel: Rel) -> f64 {
        self.with_own(model, graph, rel)[0]
    }

    pub fn with_own(
        &mut self,
        model: &(impl CostModel + ?Sized),
        graph: &mut Graph,
        rel: Rel,
    ) -> [f64; 2] {
        let rel = rel.stripped();
        if let Some(&known) = self.0.get(&rel) {
            return known;
        }
        let plans = graph.sub_queries(rel).into_values();
        let children: SmallVec<[Rel; 2]> = graph.inputs(rel).iter().copied().chain(plans).collect();
        let costs: SmallVec<[f64; 2]> =
            children.into_iter().map(|child| deep(|| self.of(model, graph, child))).collect();
        let price = Price::of(model, graph, rel);
        *self.0.entry(rel).or_insert([price.total(costs), price.own])
    }
}

/// The row component of Calcite's default costs, on Calcite's estimates: a plan costs what
/// [`Metadata::cumulative_cost`] says. As in Calcite, sub-queries are free.
#[derive(Clone, Copy, Debug, Default)]
pub struct CalciteCost;

impl CostModel for CalciteCost {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        match graph.kind(rel) {
            Kind::Correlate => graph.row_count(rel) + graph.row_count(graph.input(rel)),
            _ => graph.own_cost(rel),
        }
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        match (graph.kind(rel), position) {
            (Kind::Correlate, 1) => graph.row_count(graph.input(rel)).max(2.0),
            _ => 1.0,
        }
    }

    fn sub_query_runs(&self, _: &mut Graph, _: Rel, _: Rel) -> f64 {
        0.0
    }
}

/// An operator's own cost, and how often each of its inputs and then sub-queries runs.
pub(super) struct Price {
    pub own: f64,
    runs: SmallVec<[f64; 2]>,
}

impl Price {
    fn of(model: &(impl CostModel + ?Sized), graph: &mut Graph, rel: Rel) -> Self {
        let sane = |number| Ranked::new(number).get();
        let positions = 0..graph.inputs(rel).len();
        let mut runs: SmallVec<_> =
            positions.map(|i| sane(model.input_runs(graph, rel, i))).collect();
        let plans = graph.sub_queries(rel).into_values();
        runs.extend(plans.map(|plan| sane(model.sub_query_runs(graph, rel, plan))));
        Self { own: sane(model.own_cost(graph, rel)), runs }
    }

    /// The price of `member`, over the inputs of `rel`. A link is free, since the extractor folds
    /// it into the operators above.
    pub fn of_member(model: &dyn CostModel, graph: &mut Graph, member: &Member, rel: Rel) -> Self {
        if member.is_link {
            return Self { own: 0.0, runs: smallvec::smallvec![1.0] };
        }
        Self::of(model, graph, rel)
    }

    pub fn total(&self, children: impl IntoIterator<Item = f64>) -> f64 {
        let sum =
            self.runs.iter().zip(children).fold(self.own, |sum, (runs, cost)| sum + runs * cost);
        sum.min(f64::MAX)
    }
}

/// A cost that can be ordered: finite and not negative, so that its bits sort as it does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ranked(u64);

impl Ranked {
    pub fn new(cost: f64) -> Self {
        Self(if cost <= 0.0 { 0 } else { cost.min(f64::MAX).to_bits() })
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}
