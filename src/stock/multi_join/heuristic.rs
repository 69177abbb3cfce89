//! Calcite's heuristic join order: from each first input, add the best-connected one where it
//! costs least.

use std::rc::Rc;

use itertools::Itertools;

use super::factors::{Factors, Term};
use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Columns, Expr, Exprs, Graph, Join, JoinType, MultiJoin, Rel};
use crate::rule::Call;
use crate::rule::toolkit::scope::swap_condition;
use crate::rule::toolkit::scope::{paired_types, rebase};
use crate::simplify;

/// The search builds a number of joins that is cubic in the number of inputs.
const MAX_FACTORS: usize = 64;
/// Estimates that differ by less count as equal.
const EPSILON: f64 = 1e-5;

pub fn order_heuristically(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: MultiJoin = graph.get(call[0])?;
    call.require(graph.inputs(call[0]).len() <= MAX_FACTORS, "it has at most 64 inputs")?;
    let is_stable = join.factors.len() <= 2 || graph.is_deterministic(join.join_filter);
    call.require(is_stable, "its condition is deterministic")?;
    call.require(!join.full_outer || join.factors.len() == 2, "a full join has two inputs")?;
    let factors = Factors::of(graph, call[0], &join);
    let mut search = Search { graph, factors: &factors, full_outer: join.full_outer };
    for first in factors.all.iter().positions(|factor| factor.outer.is_none()) {
        let (tree, untested) = search.ordering(first)?;
        call.offer(search.restore_columns(&join, &tree, &untested));
    }
    None
}

/// Some of the factors, joined.
#[derive(Clone)]
struct Tree {
    rel: Rel,
    /// The factors, in the order of their columns.
    order: Vec<usize>,
    /// If `rel` is a Join, its inputs.
    halves: Option<Rc<[Tree; 2]>>,
    /// Whether it joins twins, which are never parted.
    is_twins: bool,
    /// The sum of the widths of its joins and their inputs, which breaks ties.
    width_cost: usize,
}

impl Tree {
    fn has(&self, factors: &Columns) -> bool {
        factors.iter().all(|factor| self.order.contains(&factor))
    }
}

/// A factor on its way into a tree.
struct Addition {
    factor: usize,
    /// The factors that it must be joined above.
    needs: Columns,
    /// Its twin, if that is what it is to be joined with.
    twin: Option<usize>,
}

struct Search<'a> {
    graph: &'a mut Graph,
    factors: &'a Factors,
    full_outer: bool,
}

impl Search<'_> {
    /// All the factors joined, starting from `first`, and the terms that found no place.
    fn ordering(&mut self, first: usize) -> Option<(Tree, Vec<Term>)> {
        let (mut tree, mut pending) = (self.leaf(first), self.factors.terms.clone());
        let (mut added, mut last) = (Columns::from([first]), first);
        while added.len() < self.factors.all.len() {
            let twin = self.factors.all[last].twin.as_ref().map(|twin| twin.factor);
            let twin = twin.filter(|&twin| !added.contains(twin));
            let next = twin.or_else(|| self.best_next(&added, &pending))?;
            let factor = &self.factors.all[next];
            let outer = factor.outer.as_ref();
            let needs = added.iter().filter(|&other| {
                factor.weights[other] > 0 || outer.is_some_and(|term| term.factors.contains(other))
            });
            let addition =
                Addition { factor: next, needs: needs.collect(), twin: twin.map(|_| last) };
            tree = self.add(&tree, &addition, &mut pending);
            added.insert(next);
            last = next;
        }
        Some((tree, pending))
    }

    /// The factor with the heaviest condition to those `added`, then with the most distinct keys.
    fn best_next(&mut self, added: &Columns, pending: &[Term]) -> Option<usize> {
        let (mut best, mut best_weight, mut best_keys) = (None, 0, None);
        for (index, factor) in
            self.factors.all.iter().enumerate().filter(|(i, _)| !added.contains(*i))
        {
            let joined = added.union(&[index].into());
            let weight = added.iter().map(|other| factor.weights[other]).max().unwrap_or(0);
            let waits = factor.outer.as_ref().is_some_and(|term| !term.factors.is_subset(&joined));
            if waits || weight < best_weight {
                continue;
            }
            let terms = pending.iter().filter(|term| term.factors.is_subset(&joined));
            let read = terms.chain(&factor.outer).flat_map(|term| term.columns.iter());
            let keys: Columns = read
                .filter(|c| factor.columns.contains(c))
                .map(|c| c - factor.columns.start)
                .collect();
            let keys = (weight > 0 && !keys.is_empty())
                .then(|| self.graph.distinct_row_count(factor.rel, &keys, None))
                .flatten();
            if weight > best_weight || best_keys.is_none() || keys > best_keys {
                (best, best_weight, best_keys) = (Some(index), weight, keys);
            }
        }
        best
    }

    fn leaf(&self, factor: usize) -> Tree {
        self.closed(self.factors.all[factor].rel, vec![factor])
    }

    /// A tree that nothing can be pushed into.
    fn closed(&self, rel: Rel, order: Vec<usize>) -> Tree {
        Tree { rel, order, halves: None, is_twins: false, width_cost: self.graph.width(rel) }
    }

    /// Adds a factor on top of `tree` or inside it, whichever is cheaper.
    fn add(&mut self, tree: &Tree, addition: &Addition, pending: &mut Vec<Term>) -> Tree {
        if self.factors.all[addition.factor].is_removable {
            return self.pad(tree, addition.factor);
        }
        let mut pending_inside = pending.clone();
        let inside = self.add_inside(tree, addition, &mut pending_inside);
        if addition.twin.is_some()
            && let Some(inside) = inside
        {
            *pending = pending_inside;
            return inside;
        }
        let on_top = self.add_on_top(tree, addition, pending);
        let Some(inside) = inside else { return on_top };
        let saving =
            self.graph.cumulative_cost(on_top.rel) - self.graph.cumulative_cost(inside.rel);
        let is_better = if saving.abs() < EPSILON {
            inside.width_cost < on_top.width_cost
        } else {
            saving > 0.0
        };
        if is_better { inside } else { on_top }
    }

    /// `tree` with NULLs for the columns of a factor that nothing reads.
    fn pad(&mut self, tree: &Tree, factor: usize) -> Tree {
        let (own, added) = (self.graph.row(tree.rel), self.graph.row(self.factors.all[factor].rel));
        let mut exprs = self.graph.columns_of(tree.rel);
        exprs.extend(added.types.iter().map(|&ty| self.graph.null(ty)));
        let names = [&own.names[..], &added.names].concat();
        let rel = Builder::on(self.graph, tree.rel).project(exprs, &names).build();
        self.closed(rel, [&tree.order[..], &[factor]].concat())
    }

    fn add_on_top(&mut self, tree: &Tree, addition: &Addition, pending: &mut Vec<Term>) -> Tree {
        let (factor, leaf) = (&self.factors.all[addition.factor], self.leaf(addition.factor));
        let (join_type, condition) = match &factor.outer {
            Some(outer) => (JoinType::Left, outer.expr),
            None if self.full_outer => (JoinType::Full, self.take(pending, [tree, &leaf])),
            None => (JoinType::Inner, self.take(pending, [tree, &leaf])),
        };
        let is_twins = addition.twin.is_some() && tree.order.len() == 1;
        let swaps = match &factor.twin {
            Some(twin) if is_twins => twin.copies.is_none(),
            _ => self.is_smaller(tree, &leaf),
        };
        let (halves, join_type) = if swaps {
            ([leaf, tree.clone()], join_type.swapped())
        } else {
            ([tree.clone(), leaf], join_type)
        };
        let condition = self.place(condition, &halves);
        Tree { is_twins, ..self.join(halves, join_type, condition, pending) }
    }

    /// Adds a factor to the half of `tree` that has all it needs, if there is one.
    fn add_inside(
        &mut self,
        tree: &Tree,
        addition: &Addition,
        pending: &mut Vec<Term>,
    ) -> Option<Tree> {
        let mut halves = (**tree.halves.as_ref().filter(|_| !tree.is_twins)?).clone();
        let Join { mut join_type, condition, .. } = self.graph.get(tree.rel)?;
        let padded = [join_type.pads_left(), join_type.pads_right()];
        let needs = addition.twin.map_or_else(|| addition.needs.clone(), |twin| [twin].into());
        let side = (0..2).find(|&side| !padded[side] && halves[side].has(&needs))?;
        halves[side] = self.add(&halves[side], addition, pending);

        let columns =
            tree.order.iter().flat_map(|&f| self.factors.all[f].columns.clone()).collect_vec();
        let mut condition = self.graph.map_columns(condition, |position| columns[position]);
        if join_type == JoinType::Inner {
            let more = self.take(pending, halves.each_ref());
            condition = simplify::and(self.graph, [condition, more]);
        }
        condition = self.place(condition, &halves);
        if self.is_smaller(&halves[0], &halves[1]) {
            condition =
                swap_condition(self.graph, condition, halves.each_ref().map(|half| half.rel));
            halves.reverse();
            join_type = join_type.swapped();
        }
        Some(self.join(halves, join_type, condition, pending))
    }

    fn is_smaller(&mut self, a: &Tree, b: &Tree) -> bool {
        let surplus = self.graph.row_count(b.rel) - self.graph.row_count(a.rel);
        surplus > 0.0 || (surplus.abs() < EPSILON && a.width_cost < b.width_cost)
    }

    /// Joins two trees. Above a one-sided outer join come the terms that can now be tested.
    fn join(&mut self, halves: [Tree; 2], ty: JoinType, on: Expr, pending: &mut Vec<Term>) -> Tree {
        let [left, right] = &halves;
        let join = Builder::on(self.graph, left.rel).join(right.rel, ty, on).build();
        let mut rel = join;
        if matches!(ty, JoinType::Left | JoinType::Right) {
            let tests = self.take(pending, [left, right]);
            let (tests, types) = (self.place(tests, &halves), self.graph.types(join).clone());
            let tests = rebase(self.graph, tests, &types, |position| position);
            rel = Builder::on(self.graph, join).filter([tests]).build();
        }
        let tree = self.closed(rel, [&left.order[..], &right.order].concat());
        if rel != join {
            return tree;
        }
        let width_cost = tree.width_cost + left.width_cost + right.width_cost;
        Tree { width_cost, halves: Some(Rc::new(halves)), ..tree }
    }

    /// Takes out of `pending` the terms that read only these trees, and gives their AND.
    fn take(&mut self, pending: &mut Vec<Term>, trees: [&Tree; 2]) -> Expr {
        let present = trees.iter().flat_map(|tree| &tree.order).copied().collect();
        let ready = pending.extract_if(.., |term| term.factors.is_subset(&present));
        simplify::and(self.graph, ready.map(|term| term.expr))
    }

    /// A condition on the MultiJoin's columns, as one on those of two trees.
    fn place(&mut self, condition: Expr, [left, right]: &[Tree; 2]) -> Expr {
        let types = paired_types(self.graph, [left.rel, right.rel]);
        let (factors, offset) = (self.factors, self.graph.width(left.rel));
        rebase(self.graph, condition, &types, |column| {
            position(factors, left, column)
                .or_else(|| Some(offset + position(factors, right, column)?))
                .unwrap_or(column)
        })
    }

    /// Gives the joined factors the MultiJoin's row, and tests what is left to test.
    fn restore_columns(&mut self, join: &MultiJoin, tree: &Tree, untested: &[Term]) -> Rel {
        let columns = join.row.types.iter().enumerate().map(|(column, &ty)| {
            self.graph.column(position(self.factors, tree, column).unwrap_or(column), ty)
        });
        let exprs: Exprs = columns.collect();
        let tests = untested.iter().map(|term| term.expr).chain(join.post_filter).collect_vec();
        Builder::on(self.graph, tree.rel).project(exprs, &join.row.names).filter(tests).build()
    }
}

/// Where `tree` has a column of the MultiJoin. Of twins it prefers the first's copy, so that the
/// second is read as little as can be.
fn position(factors: &Factors, tree: &Tree, column: usize) -> Option<usize> {
    let mut factor = factors.owner(column);
    let mut index = column - factors.all[factor].columns.start;
    if let Some(twin) = factors.all[factor].twin.as_ref().filter(|t| tree.order.contains(&t.factor))
        && tree.order.contains(&factor)
        && let Some(&copy) = twin.copies.as_ref().and_then(|copies| copies.get(&index))
    {
        (factor, index) = (twin.factor, copy);
    }
    let before = &tree.order[..tree.order.iter().position(|&other| other == factor)?];
    Some(before.iter().map(|&other| factors.all[other].columns.len()).sum::<usize>() + index)
}
