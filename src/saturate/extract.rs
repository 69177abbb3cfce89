//! Making a plan of the cheapest members.

use egg::Id;
use smallvec::SmallVec;

use super::choice::{Choices, Chosen, Way};
use super::cost::Price;
use super::members::M;
use super::names::{self, named};
use super::order::{Order, is_plain};
use super::space::Space;
use crate::plan::{Expr, Graph, Names, Op, Rel, Scalar, Variable};
use crate::util::{HashMap, deep};

/// A whole plan, and how it stands to the log.
pub(super) struct Candidate {
    pub rel: Rel,
    pub cost: f64,
    pub term: Id,
    /// The one-way steps that it follows.
    pub leaps: Vec<usize>,
}

/// The cheapest plan for any root, if there is one in the convention that is asked for.
///
/// Estimates can depend on the shape of a plan, and then no one pass finds the cheapest. So
/// members are priced both as listed and over the inputs chosen for them, and each plan that this
/// gives is costed on its own.
pub(super) fn cheapest(graph: &mut Graph, space: &mut Space) -> Option<Candidate> {
    let choices = Choices::by_convention(space, graph);
    let passes =
        [choices.cheapest_at_listed_prices(space), over_chosen_inputs(graph, space, &choices)];
    let variables = names::of_variables(graph);
    let mut candidates = Vec::new();
    for chosen in &passes {
        for (root, &slot) in choices.roots.iter().enumerate() {
            if chosen.best[slot].is_none() || choices.roots[..root].contains(&slot) {
                continue;
            }
            let (done, leaps) = Default::default();
            let mut assembly = Assembly {
                graph,
                space,
                choices: &choices,
                chosen,
                variables: &variables,
                done,
                leaps,
            };
            let Part { rel, order, term } = assembly.part(slot);
            let leaps = assembly.leaps;
            let rel = in_order(graph, rel, &order);
            let rel = named(graph, rel, &space.root_names);
            candidates.push(Candidate {
                cost: space.model.plan_cost(graph, rel),
                rel,
                term,
                leaps,
            });
        }
    }
    candidates.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost))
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
    chosen: &'a Chosen,
    variables: &'a HashMap<Variable, Names>,
    done: HashMap<usize, Part>,
    leaps: Vec<usize>,
}

impl Assembly<'_> {
    fn part(&mut self, slot: usize) -> Part {
        if let Some(part) = self.done.get(&slot) {
            return part.clone();
        }
        let best = self.chosen.best[slot].expect("a choice is settled after its inputs");
        let choice = &self.choices.all[best];
        let mut parts: Vec<Part> = choice.inputs.iter().map(|&i| deep(|| self.part(i))).collect();
        let part = match choice.way {
            Way::Member(member) => self.operator(member, &parts),
            Way::Leap(leap) => {
                self.leaps.push(leap);
                parts.swap_remove(0)
            }
            Way::Same => parts.swap_remove(0),
        };
        self.done.insert(slot, part.clone());
        part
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
        let mut inputs: Vec<Rel> =
            inputs.iter().map(|p| in_order(graph, p.rel, &p.order)).collect();
        // Plan text gives a variable's fields by name.
        if let Some(names) = op.variables().iter().find_map(|variable| self.variables.get(variable))
            && let Some(first) = inputs.first_mut()
        {
            *first = named(graph, *first, names);
        }
        Part { rel: graph.copy(member.rel, op, &inputs), order: Order::default(), term }
    }
}

fn in_order(graph: &mut Graph, rel: Rel, order: &Order) -> Rel {
    if order.is_identity() { rel } else { order.project(graph, rel) }
}

/// `scalar` with other plans for its sub-queries.
fn with_plans(graph: &mut Graph, scalar: Expr, plans: &HashMap<Expr, Rel>) -> Expr {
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
