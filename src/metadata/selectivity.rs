//! Estimates of the share of rows that pass a condition.

use super::memo::{expanded, remember};
use super::{JoinKeys, rows, sides};
use crate::plan::{
    Columns, Expr, Func, Graph, Join, JoinType, Op, Rel, Scalar, SetKind, SubQueryKind,
};
use crate::simplify::conjunctions;
use crate::util::{HashSet, deep};

/// How many operators one question is carried through. Each question takes its own condition
/// down, so answers cannot be shared, and without a limit a deep plan would take quadratic time.
const REACH: u32 = 500;
/// How many parts of terms one question restates beneath projections, each of which can multiply them.
const RESTATED_PARTS: usize = 20_000;

/// A conjunction on its way down a plan.
#[derive(Clone, Default)]
pub(super) struct Condition {
    terms: Vec<Expr>,
    /// The share that semi-joins above have left, and terms that were not carried further.
    share: Option<f64>,
}

impl Condition {
    pub fn of(graph: &Graph, predicate: Option<Expr>) -> Self {
        let terms = predicate.map_or_else(Vec::new, |predicate| conjunctions(graph, predicate));
        Self { terms, share: None }
    }

    pub fn is_trivial(&self) -> bool {
        self.terms.is_empty() && self.share.is_none()
    }

    pub fn scaled(self, share: f64) -> Self {
        Self { share: Some(share * self.share.unwrap_or(1.0)), ..self }
    }

    /// Calcite's guess from the shape of each term.
    pub fn guess(&self, graph: &Graph) -> f64 {
        let shares = self.terms.iter().map(|&term| match graph.func(term) {
            Some(Func::IsNotNull) => 0.9,
            Some(Func::Eq) => 0.15,
            Some(func) if func.is_comparison() => 0.5,
            None if is_in_query(graph, term) => 0.5,
            _ => 0.25,
        });
        shares.chain(self.share).product()
    }

    pub fn and(mut self, graph: &Graph, predicate: Expr) -> Self {
        self.terms.extend(conjunctions(graph, predicate));
        self.without(graph, None)
    }

    /// Each term once, less those of `predicate`.
    fn without(mut self, graph: &Graph, predicate: Option<Expr>) -> Self {
        let known = Self::of(graph, predicate).terms;
        let mut seen: HashSet<_> = known.into_iter().map(|term| graph.normal(term)).collect();
        self.terms.retain(|&term| seen.insert(graph.normal(term)));
        self
    }

    /// The part that reads only `columns`, and the rest.
    pub fn split(self, graph: &Graph, columns: &Columns) -> (Self, Self) {
        let Self { terms, share } = self.without(graph, None);
        let (within, rest) =
            terms.into_iter().partition(|&term| graph.columns_used(&[term]).is_subset(columns));
        (Self { terms: within, share }, Self { terms: rest, share: None })
    }

    pub fn shifted(mut self, graph: &mut Graph, offset: isize) -> Self {
        self.terms.iter_mut().for_each(|term| *term = graph.shift_columns(*term, 0, offset));
        self
    }
}

fn is_in_query(graph: &Graph, term: Expr) -> bool {
    matches!(graph.scalar(term), Scalar::SubQuery(query) if query.kind == SubQueryKind::In)
}

/// One question that is carried down a plan, as far as [`REACH`] allows.
pub(super) struct Probe<'a> {
    pub graph: &'a mut Graph,
    steps_left: u32,
    parts_left: usize,
}

impl<'a> Probe<'a> {
    pub fn new(graph: &'a mut Graph) -> Self {
        Self { graph, steps_left: REACH, parts_left: RESTATED_PARTS }
    }

    /// Takes a step, if any is left.
    pub fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    /// Steps to an operator. One that is out of reach passes for one of which nothing is known.
    pub fn visit(&mut self, rel: Rel) -> (Rel, Op) {
        let rel = expanded(self.graph, rel);
        (rel, self.step().map_or(Op::Declared, |()| self.graph.op(rel)))
    }

    /// The same condition beneath a projection. A term for which too few parts are left is judged
    /// by the shape that it has here.
    pub fn beneath(&mut self, condition: Condition, exprs: &[Expr]) -> Condition {
        let Condition { terms: above, share } = condition.without(self.graph, None);
        let mut beneath = Condition { terms: Vec::with_capacity(above.len()), share };
        for term in above {
            if let Some(left) = self.parts_left.checked_sub(self.graph.size(term)) {
                self.parts_left = left;
                let term = self.graph.substitute(term, exprs);
                beneath.terms.extend(conjunctions(self.graph, term));
            } else {
                beneath = beneath.scaled(guess_selectivity(self.graph, term));
            }
        }
        beneath
    }

    pub fn selectivity(&mut self, mut rel: Rel, mut condition: Condition) -> f64 {
        let mut left_behind = 1.0;
        loop {
            let op;
            (rel, op) = self.visit(rel);
            let graph = &mut *self.graph;
            condition = match op {
                Op::Sort(_) => condition,
                Op::Filter(op) if condition.is_trivial() => {
                    Condition::of(graph, Some(op.condition))
                }
                Op::Filter(op) => condition.without(graph, Some(op.condition)),
                Op::Project(op) => self.beneath(condition, &op.exprs),
                Op::Calc(op) => {
                    self.beneath(condition, &op.exprs).without(self.graph, op.condition)
                }
                Op::Aggregate(op) => {
                    let (on_keys, rest) = condition.split(graph, &op.group);
                    left_behind *= rest.guess(graph);
                    on_keys
                }
                Op::Join(op) if op.join_type == JoinType::Semi => {
                    condition.scaled(partner_share(graph, rel, &op))
                }
                Op::SetOp(op) if op.kind == SetKind::Union && !condition.is_trivial() => {
                    return left_behind * deep(|| self.average(rel, &condition));
                }
                _ => return left_behind * condition.guess(graph),
            };
            rel = self.graph.input(rel);
        }
    }

    /// The selectivity over all the inputs of a union.
    fn average(&mut self, union: Rel, condition: &Condition) -> f64 {
        let (mut all, mut selected) = (0.0, 0.0);
        for index in 0..self.graph.inputs(union).len() {
            let input = self.graph.inputs(union)[index];
            let rows = rows::count(self.graph, input);
            all += rows;
            selected += rows * self.selectivity(input, condition.clone());
        }
        (selected / all).min(1.0)
    }
}

/// The share of rows that pass `condition`, going by its shape alone.
pub(crate) fn guess_selectivity(graph: &Graph, condition: Expr) -> f64 {
    Condition::of(graph, Some(condition)).guess(graph)
}

/// The share of a join's left rows that have a partner.
pub(super) fn partner_share(graph: &mut Graph, rel: Rel, join: &Join) -> f64 {
    let estimate = |graph: &mut Graph| {
        let (left, right, left_width) = sides(graph, rel);
        let [left_keys, right_keys] = JoinKeys::of(graph, join.condition, left_width).sets();
        semi_join_selectivity(graph, left, &left_keys, right, &right_keys)
    };
    remember(graph, rel, |answers| &mut answers.partner_share, estimate)
}

/// The share of the rows of `fact` whose keys occur in `dimension`.
pub(crate) fn semi_join_selectivity(
    graph: &mut Graph,
    fact: Rel,
    fact_keys: &Columns,
    dimension: Rel,
    dimension_keys: &Columns,
) -> f64 {
    let domain = (Probe::new(graph).population(fact, fact_keys))
        .or_else(|| Probe::new(graph).population(dimension, dimension_keys));
    let present = Probe::new(graph).distinct(dimension, dimension_keys, Condition::default());
    (present.zip(domain).map(|(present, domain)| present / domain))
        .or_else(|| rows::original_share(graph, dimension))
        .map_or_else(|| 0.1f64.powf(dimension_keys.len() as f64), |share| share.min(1.0))
}
