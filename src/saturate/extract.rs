//! Making a plan of the cheapest members.

use egg::Id;
use itertools::Itertools;
use smallvec::SmallVec;

use super::choice::{Choices, Chosen, Way};
use super::cost::Price;
use super::cost::Ranked;
use super::members::M;
use super::names;
use super::order::{Order, is_plain};
use super::space::Space;
use crate::plan::{Expr, Graph, Op, Rel, Scalar};
use crate::util::{HashMap, HashSet, deep};

/// Costs that differ by a smaller share are the same.
pub(super) const ROUNDING: f64 = 1e-9;
/// The operators that may be put together in all, to try other members in a plan.
const TRIAL_OPERATORS: usize = 20_000;

/// A whole plan, and how it stands to the log.
pub(super) struct Candidate {
    pub rel: Rel,
    pub cost: f64,
    pub term: Id,
    /// The one-way steps that it follows.
    pub leaps: Vec<usize>,
    /// The slots that it fills.
    slots: Vec<usize>,
}

/// The cheapest plan for any root, if there is one in the convention that is asked for.
///
/// Estimates can depend on the shape of a plan, and then no one pass finds the cheapest. So
/// members are priced both as listed and over the inputs chosen for them, and each plan that this
/// gives is costed on its own. Where that belies the listed prices, the best is then improved.
pub(super) fn cheapest(graph: &mut Graph, space: &mut Space) -> Option<Candidate> {
    let choices = Choices::by_convention(space, graph);
    let passes =
        [choices.cheapest_at_listed_prices(space), over_chosen_inputs(graph, space, &choices)];
    let roots = choices.roots.iter().copied().unique();
    let candidates =
        (passes.iter().cartesian_product(roots.collect_vec())).filter_map(|(chosen, root)| {
            Some((Assembly::of(graph, space, &choices, &chosen.best).plan(root)?, chosen, root))
        });
    let (best, chosen, root) = candidates.min_by_key(|(plan, ..)| Ranked::new(plan.cost))?;
    if (best.cost - passes[0].cost_of(root)).abs() <= best.cost * ROUNDING {
        return Some(best);
    }
    let (mut best, mut picks, mut left) = (best, chosen.best.clone(), TRIAL_OPERATORS);
    loop {
        let before = best.cost;
        for index in alternatives(&choices, &passes[0], &best.slots) {
            let slot = choices.all[index].slot;
            let Some(rest) = left.checked_sub(best.slots.len()) else { return Some(best) };
            let old = picks[slot].replace(index);
            if old == Some(index) {
                continue;
            }
            left = rest;
            match Assembly::of(graph, space, &choices, &picks).plan(root) {
                Some(plan) if plan.cost < best.cost * (1.0 - ROUNDING) => best = plan,
                _ => picks[slot] = old,
            }
        }
        if best.cost == before {
            return Some(best);
        }
    }
}

/// The choices for these slots, those that are listed as nearest to the best first.
fn alternatives(choices: &Choices, listed: &Chosen, slots: &[usize]) -> Vec<usize> {
    let slots: HashSet<usize> = slots.iter().copied().collect();
    let all = choices.all.iter().positions(|choice| slots.contains(&choice.slot));
    let excess = |&index: &usize| listed.costs[index] - listed.cost_of(choices.all[index].slot);
    all.sorted_by_key(|index| Ranked::new(excess(index))).collect()
}

fn over_chosen_inputs(graph: &mut Graph, space: &Space, choices: &Choices) -> Chosen {
    let mut plans: Vec<Option<Rel>> = vec![None; choices.all.len()];
    choices.cheapest(|index, chosen| {
        let choice = &choices.all[index];
        if chosen.best[choice.slot].is_some() {
            return f64::MAX;
        }
        let costs = choice.inputs.iter().map(|&slot| chosen.cost_of(slot));
        let mut inputs = choice.inputs.iter().filter_map(|&slot| plans[chosen.best[slot]?]);
        let Way::Member(member) = choice.way else {
            plans[index] = inputs.next();
            return costs.sum();
        };
        let member = &space.members[member];
        let inputs: SmallVec<[Rel; 2]> = inputs.take(member.inputs.len()).collect();
        let rel = graph.with_inputs(member.rel, &inputs);
        plans[index] = Some(rel);
        Price::of_member(&*space.model, graph, member, rel).total(costs)
    })
}

/// A plan that still has to be put in `order`.
#[derive(Clone)]
struct Part {
    rel: Rel,
    order: Order,
    term: Id,
}

struct Assembly<'a> {
    graph: &'a mut Graph,
    space: &'a mut Space,
    choices: &'a Choices,
    /// By slot, the choice to take.
    picks: &'a [Option<usize>],
    /// `None` while a slot's inputs are being put together.
    done: HashMap<usize, Option<Part>>,
    leaps: Vec<usize>,
    slots: Vec<usize>,
}

impl<'a> Assembly<'a> {
    fn of(
        graph: &'a mut Graph,
        space: &'a mut Space,
        choices: &'a Choices,
        picks: &'a [Option<usize>],
    ) -> Self {
        let (done, leaps, slots) = Default::default();
        Self { graph, space, choices, picks, done, leaps, slots }
    }

    /// There is none if the picks leave a slot empty or form a cycle.
    fn plan(mut self, root: usize) -> Option<Candidate> {
        let Part { rel, order, term } = self.part(root)?;
        let Self { graph, space, leaps, slots, .. } = self;
        let rel = in_order(graph, rel, &order);
        let rel = space.root_names.as_ref().map_or(rel, |names| names::named(graph, rel, names));
        Some(Candidate { cost: space.model.plan_cost(graph, rel), rel, term, leaps, slots })
    }

    fn part(&mut self, slot: usize) -> Option<Part> {
        if let Some(part) = self.done.get(&slot) {
            return part.clone();
        }
        self.done.insert(slot, None);
        let choice = &self.choices.all[self.picks[slot]?];
        let parts = choice.inputs.iter().map(|&input| deep(|| self.part(input)));
        let mut parts: Vec<Part> = parts.collect::<Option<_>>()?;
        let part = match choice.way {
            Way::Member(member) => self.operator(member, &parts),
            Way::Leap(leap) => {
                self.leaps.push(leap);
                parts.swap_remove(0)
            }
            Way::Same => parts.swap_remove(0),
        };
        self.done.insert(slot, Some(part.clone()));
        self.slots.push(slot);
        Some(part)
    }

    /// The operator of `member` over `parts`. Links leave no Project where the operators above can
    /// read the columns as they are.
    fn operator(&mut self, member: M, parts: &[Part]) -> Part {
        let (graph, member) = (&mut *self.graph, &self.space.members[member]);
        let term = self.space.log.term(member.operator, parts.iter().map(|part| part.term));
        let (inputs, plans) = parts.split_at(member.inputs.len());
        if let (true, Some(order)) = (member.is_link, &member.reorders) {
            return Part { rel: inputs[0].rel, order: inputs[0].order.then(order), term };
        }
        let mut op = graph.op(member.rel);
        if !plans.is_empty() {
            let plans = plans.iter().map(|plan| in_order(graph, plan.rel, &plan.order));
            let plans = member.sub_queries.iter().map(|&(expr, _)| expr).zip(plans).collect();
            op = op.map_scalars(|scalar| with_plans(graph, scalar, &plans));
        }
        let reads_by_scalars = match &op {
            Op::Filter(_) | Op::Project(_) | Op::Calc(_) => true,
            Op::Join(join) => join.join_type.projects_right(),
            _ => false,
        };
        if reads_by_scalars && op.variables().is_empty() && is_plain(graph, member.rel) {
            let width = |part: &Part| graph.peek_types(part.rel).len();
            let rows: Vec<_> =
                inputs.iter().map(|part| (part.order.clone(), width(part))).collect();
            let moves = Order::side_by_side(&rows);
            let op = op.map_scalars(|scalar| moves.apply(graph, scalar));
            let passes_on = matches!(op, Op::Filter(_) | Op::Join(_));
            let inputs: Vec<Rel> = inputs.iter().map(|part| part.rel).collect();
            let order = if passes_on { moves } else { Order::default() };
            return Part { rel: graph.copy(member.rel, op, &inputs), order, term };
        }
        let inputs = inputs.iter().map(|part| in_order(graph, part.rel, &part.order)).collect();
        Part { rel: names::copy(graph, member.rel, op, inputs), order: Order::default(), term }
    }
}

fn in_order(graph: &mut Graph, rel: Rel, order: &Order) -> Rel {
    if order.is_identity() { rel } else { order.project(graph, rel) }
}

/// `scalar` with other plans for its sub-queries.
pub(crate) fn with_plans(graph: &mut Graph, scalar: Expr, plans: &HashMap<Expr, Rel>) -> Expr {
    graph.rewrite(scalar, |graph, part| {
        if !graph.has_sub_query(part) {
            return Some(part);
        }
        let Scalar::SubQuery(query) = graph.scalar(part) else { return None };
        let args: Vec<_> =
            query.args.iter().map(|&a| deep(|| with_plans(graph, a, plans))).collect();
        Some(graph.typed_sub_query(query.kind, graph.ty(part), &args, plans[&part]))
    })
}
