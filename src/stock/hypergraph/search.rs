//! DPhyp: the cheapest plan for each connected set of inputs, smaller sets first.

use std::iter::successors;

use super::conflicts::{Conflict, Written};
use super::{MAX_INPUTS, Nodes, fields, is_within, members, nodes, shown_inputs};
use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Expr, Graph, HyperGraph, JoinType, Rel, Scalar};
use crate::rule::Call;
use crate::simplify;
use crate::util::HashMap;

/// Calcite's `bloat`: the search ends when it would plan for more sets than this.
const MAX_SETS: usize = 127;
/// Sets that turn out not to be connected are not planned for, and so need a bound of their own.
const MAX_VISITS: usize = 1_000_000;

struct Edge {
    ends: [Nodes; 2],
    join_type: JoinType,
    condition: Expr,
    conflicts: Vec<Conflict>,
}

#[derive(Clone)]
struct Candidate {
    rel: Rel,
    /// The inputs whose columns it has, in order.
    shown: Vec<usize>,
}

/// Its methods give `None` once a bound is reached.
struct Search<'g> {
    graph: &'g mut Graph,
    inputs: Vec<Rel>,
    edges: Vec<Edge>,
    best: HashMap<Nodes, Candidate>,
    visits: usize,
}

pub fn optimize_hyper_graph(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (op, inputs): (HyperGraph, _) = (graph.get(call[0])?, graph.inputs(call[0]).to_vec());
    let count = inputs.len();
    call.require(count <= MAX_INPUTS, "there are at most 64 inputs")?;
    let written = Written::all(graph, &op.edges, count);
    let is_inner = op.edges.iter().all(|edge| edge.join_type == JoinType::Inner);
    call.require(written.is_some() || is_inner, "the edges come from a tree of joins")?;
    let edges = op.edges.iter().enumerate().map(|(index, edge)| Edge {
        ends: [nodes(&edge.left), nodes(&edge.right)],
        join_type: edge.join_type,
        condition: edge.condition,
        conflicts: written.as_ref().map_or_else(Vec::new, |all| all[index].constraints(all).1),
    });
    let alone = |input: usize| (1 << input, Candidate { rel: inputs[input], shown: vec![input] });
    let (edges, best) = (edges.collect(), (0..count).map(alone).collect());
    let mut search = Search { graph, inputs, edges, best, visits: 0 };
    // A search that is cut short may have found a plan all the same.
    _ = (0..count - 1).rev().try_for_each(|input| {
        search.pair_with_neighbours(1 << input)?;
        search.grow(1 << input, (1 << input) - 1, None)
    });
    let whole = search.best.remove(&(Nodes::MAX >> (MAX_INPUTS - count)));
    call.require(whole.is_some(), "the search joins all inputs within its bounds")?;

    let (Candidate { rel, shown }, inputs) = (whole?, search.inputs);
    let positions = positions(graph, &inputs, &shown);
    let wanted = fields(graph, &inputs, &shown_inputs(&op, count));
    let columns: Option<Vec<_>> =
        wanted.iter().map(|field| positions.get(field).copied()).collect();
    Some(Builder::on(graph, rel).select(columns?).build())
}

fn positions(graph: &Graph, inputs: &[Rel], shown: &[usize]) -> HashMap<(usize, usize), usize> {
    fields(graph, inputs, shown).into_iter().zip(0..).collect()
}

/// The subsets that are not empty, ascending.
fn subsets(set: Nodes) -> impl Iterator<Item = Nodes> {
    let next = move |&subset: &Nodes| Some(subset.wrapping_sub(set) & set).filter(|&it| it != 0);
    successors(next(&0), next)
}

fn lowest(set: Nodes) -> Nodes {
    set & set.wrapping_neg()
}

impl Search<'_> {
    /// One input from the far end of each edge that leaves `set` and avoids `excluded`.
    fn neighbours(&self, set: Nodes, excluded: Nodes) -> Nodes {
        let far_ends = |simple: bool, excluded: Nodes| {
            let edges = self.edges.iter().map(|edge| edge.ends);
            (edges.filter(|ends| ends.iter().all(|end| end.is_power_of_two()) == simple))
                .flat_map(|[a, b]| [[a, b], [b, a]])
                .filter(|&[near, far]| is_within(near, set) && far & excluded == 0)
                .fold(0, |found, [_, far]| found | lowest(far))
        };
        let direct = far_ends(true, excluded | set);
        direct | far_ends(false, excluded | set | direct)
    }

    /// Joins `set` with each connected set beside it whose inputs all come after its first.
    fn pair_with_neighbours(&mut self, set: Nodes) -> Option<()> {
        let excluded = set | (lowest(set) - 1);
        let neighbours = self.neighbours(set, excluded);
        members(neighbours).rev().try_for_each(|input| {
            let other = 1 << input;
            self.consider(set, other)?;
            self.grow(other, excluded | neighbours & (other | (other - 1)), Some(set))
        })
    }

    /// Visits the connected supersets of `set`, to join each with `partner` or else with all its
    /// neighbours.
    fn grow(&mut self, set: Nodes, excluded: Nodes, partner: Option<Nodes>) -> Option<()> {
        let neighbours = self.neighbours(set, excluded);
        for larger in subsets(neighbours).map(|more| set | more) {
            self.visits += 1;
            match partner {
                _ if self.visits > MAX_VISITS => return None,
                _ if !self.best.contains_key(&larger) => {}
                Some(partner) => self.consider(partner, larger)?,
                None => self.pair_with_neighbours(larger)?,
            }
        }
        subsets(neighbours)
            .try_for_each(|more| self.grow(set | more, excluded | neighbours, partner))
    }

    /// The type and condition of the join of two sets, if they may be joined.
    fn link(&mut self, left: Nodes, right: Nodes) -> Option<(JoinType, Expr)> {
        let between = |edge: &&Edge| {
            let ends = edge.ends[0] | edge.ends[1];
            is_within(ends, left | right) && ends & left != 0 && ends & right != 0
        };
        let edges: Vec<_> = self.edges.iter().filter(between).collect();
        let join_type = edges.first()?.join_type;
        let fits = |edge: &&Edge| {
            edge.join_type == join_type
                && (commutes(join_type) || is_within(edge.ends[0], left))
                && edge.conflicts.iter().all(|conflict| conflict.allows(left | right))
        };
        let terms = edges.iter().map(|edge| edge.condition);
        edges.iter().all(fits).then(|| (join_type, simplify::and(self.graph, terms)))
    }

    /// Keeps a join of the two sets if it is the cheapest plan for them so far.
    fn consider(&mut self, left: Nodes, right: Nodes) -> Option<()> {
        let Some((join_type, condition)) = self.link(left, right) else { return Some(()) };
        let mut best = self.join([left, right], join_type, condition)?;
        let swapped = commutes(join_type).then(|| self.join([right, left], join_type, condition));
        let known = self.best.get(&(left | right)).cloned();
        if known.is_none() && self.best.len() > MAX_SETS {
            return None;
        }
        for rival in swapped.flatten().into_iter().chain(known) {
            if self.graph.cumulative_cost(rival.rel) <= self.graph.cumulative_cost(best.rel) {
                best = rival;
            }
        }
        self.best.insert(left | right, best);
        Some(())
    }

    fn join(
        &mut self,
        sets: [Nodes; 2],
        join_type: JoinType,
        condition: Expr,
    ) -> Option<Candidate> {
        let [left, right] = sets.map(|set| &self.best[&set]);
        let mut shown = [&left.shown[..], &right.shown[..]].concat();
        let (positions, mut in_reach) = (positions(self.graph, &self.inputs, &shown), true);
        let condition = self.graph.rewrite(condition, |graph, part| {
            let Scalar::InputField(input, field) = graph.scalar(part) else { return None };
            in_reach &= positions.contains_key(&(input, field));
            Some(graph.column(*positions.get(&(input, field))?, graph.ty(part)))
        });
        if !join_type.projects_right() {
            shown.truncate(left.shown.len());
        }
        let mut builder = Builder::on(self.graph, left.rel);
        in_reach.then(|| Candidate {
            rel: builder.join(right.rel, join_type, condition).build(),
            shown,
        })
    }
}

fn commutes(join_type: JoinType) -> bool {
    matches!(join_type, JoinType::Inner | JoinType::Full)
}
