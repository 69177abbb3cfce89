//! Adding what a rule built to the classes.
//!
//! Reordering joins would make a class for every order of the columns. Instead one class *keeps*
//! each [block](super::block), in the order it first had. A join in another order gets a class to
//! itself, and a *link*, a Project that restores the order, stands for it in the keeper.

use std::sync::Arc;

use egg::Id;
use smallvec::SmallVec;

use super::block::{self, Block};
use super::keepers::Home;
use super::members::{Inputs, M};
use super::order::Order;
use super::space::Space;
use crate::plan::{Expr, Graph, Rel};
use crate::util::{HashMap, deep};

/// A plan, as the columns of a class in some order.
#[derive(Clone)]
pub(super) struct View {
    pub class: M,
    pub order: Order,
    /// The plan in the order of `class`, in the log.
    pub term: Id,
    /// A class that has the plan's own order, if one is at hand, and the plan in the log.
    pub exact: Option<(M, Id)>,
    /// Whether it has just been found to be another tree for a block that had a keeper.
    pub is_known_block: bool,
}

impl View {
    pub fn reordered(self, order: &Order) -> Self {
        let exact = self.exact.filter(|_| order.is_identity());
        Self { order: self.order.then(order), exact, ..self }
    }
}

impl Space {
    /// The plan `term`, which is in the class of `member`.
    pub fn view(&mut self, member: M, term: Id) -> View {
        let (class, exact) = (self.members.class(member), Some((member, term)));
        let Some(Home { keeper, order, link }) = self.keepers.homes.get(&class).cloned() else {
            return View { class, order: Order::default(), term, exact, is_known_block: false };
        };
        let term = link.map_or(self.members[keeper].term, |link| self.term(link, [term]));
        View { class: keeper, order, term, exact, is_known_block: false }
    }

    /// Adds the plan under `rel`. If it is a block that has no keeper yet, `equal` becomes that.
    pub fn place(
        &mut self,
        graph: &mut Graph,
        rel: Rel,
        equal: Option<&View>,
        done: &mut HashMap<Rel, View>,
    ) -> View {
        if let Some(member) = self.members.at_handle(rel) {
            return self.view(member, self.members[member].term);
        }
        let rel = rel.stripped();
        if let Some(view) = done.get(&rel) {
            return view.clone();
        }
        if self.keeps_one_order
            && let Some(order) = Order::of_project(graph, rel)
        {
            let equal = equal.map(|view| view.clone().reordered(&order.inverse()));
            let input = graph.input(rel);
            return deep(|| self.place(graph, input, equal.as_ref(), done)).reordered(&order);
        }
        let inputs: SmallVec<[View; 2]> = (0..graph.inputs(rel).len())
            .map(|index| deep(|| self.place(graph, graph.inputs(rel)[index], None, done)))
            .collect();
        let view = match block::condition(graph, rel).filter(|_| self.keeps_one_order) {
            Some(condition) => self.place_over_keepers(graph, rel, condition, &inputs, equal),
            None => {
                let (inputs, terms): (Inputs, Vec<Id>) =
                    inputs.iter().map(|input| self.exactly(graph, input)).unzip();
                let member = self.register(graph, rel, &inputs);
                let term = self.term(member, terms);
                self.view(member, term)
            }
        };
        done.insert(rel, view.clone());
        view
    }

    /// A class with the columns of `view` in its order, and the plan in the log.
    pub fn exactly(&mut self, graph: &mut Graph, view: &View) -> (M, Id) {
        view.exact.unwrap_or_else(|| {
            if view.order.is_identity() {
                return (view.class, view.term);
            }
            let known = self.members.len();
            let link = self.link(graph, view.class, &view.order);
            if link.index() >= known {
                let home = Home { keeper: view.class, order: view.order.clone(), link: None };
                self.keepers.homes.insert(link, home);
            }
            (link, self.term(link, [view.term]))
        })
    }

    /// A member of a class that has the columns of `view` where `like` has them in its class.
    pub fn in_order_of(&mut self, graph: &mut Graph, view: &View, like: &View) -> (M, Id) {
        let order = view.order.then(&like.order.inverse());
        // A self-join can equal itself in another order, which is nothing to add.
        if order.is_identity() || self.members.class(view.class) == self.members.class(like.class) {
            return (view.class, view.term);
        }
        let link = self.link(graph, view.class, &order);
        (link, self.term(link, [view.term]))
    }

    fn link(&mut self, graph: &mut Graph, class: M, order: &Order) -> M {
        let project = order.project(graph, self.members.as_input(class));
        self.register_as(graph, project, &[class], true)
    }

    /// Adds a Filter or Join over the keepers of its inputs.
    fn place_over_keepers(
        &mut self,
        graph: &mut Graph,
        like: Rel,
        condition: Expr,
        inputs: &[View],
        equal: Option<&View>,
    ) -> View {
        let width = |view: &View| graph.peek_types(self.members[view.class].rel).len();
        let rows: SmallVec<[_; 2]> = inputs.iter().map(|v| (v.order.clone(), width(v))).collect();
        let order = Order::side_by_side(&rows);
        let condition = order.apply(graph, condition);
        let equal = equal.map(|view| view.clone().reordered(&order.inverse()));
        self.place_in_block(graph, like, condition, inputs, equal).reordered(&order)
    }

    fn place_in_block(
        &mut self,
        graph: &mut Graph,
        like: Rel,
        condition: Expr,
        inputs: &[View],
        equal: Option<View>,
    ) -> View {
        let classes: Inputs = inputs.iter().map(|input| self.members.class(input.class)).collect();
        let terms = inputs.iter().map(|input| input.term);
        let Some((block, conjuncts)) = self.block(graph, &classes, condition) else {
            let member = self.register_with(graph, like, condition, &classes);
            let term = self.term(member, terms);
            return self.view(member, term);
        };
        if let ([], [input]) = (&conjuncts[..], inputs) {
            return View { order: Order::default(), exact: None, ..input.clone() };
        }
        let standard = block.standard();
        let known = self.keepers.by_key.get_full(&standard.key);
        let index = known.map_or(self.keepers.by_key.len(), |(index, ..)| index);
        let known = known.map(|(_, _, (keeper, order))| (*keeper, order.then(&standard.order)));
        let split = (index, classes, standard.leaves);
        let placed = self.keepers.splits.get(&split).copied();
        let member = placed.map(|(member, _)| member).unwrap_or_else(|| {
            let condition = graph.and(conjuncts);
            self.register_with(graph, like, condition, &split.1)
        });

        let was_known = known.is_some();
        let (keeper, order) = known.unwrap_or_else(|| {
            let own = (member, Order::default());
            let (keeper, order) = equal.map_or(own, |view| (view.class, view.order));
            let standard_order = order.then(&standard.order.inverse());
            self.keepers.by_key.insert(standard.key, (keeper, standard_order));
            (keeper, order)
        });
        let link = placed.map(|(_, link)| link).unwrap_or_else(|| {
            let link = self.house(graph, member, keeper, &order);
            if self.members.class(member) == member && link.is_none() {
                self.keepers.blocks.insert(member, Arc::new(block));
            }
            self.keepers.splits.insert(split, (member, link));
            link
        });
        let own = self.term(member, terms);
        let term = link.map_or(own, |link| self.term(link, [own]));
        if was_known && placed.is_none() {
            self.log.same_joins(self.members[keeper].term, term);
        }
        View { class: keeper, order, term, exact: Some((member, own)), is_known_block: was_known }
    }

    /// Puts `member`, which has the columns of `keeper` in `order`, into that class or under a link.
    fn house(&mut self, graph: &mut Graph, member: M, keeper: M, order: &Order) -> Option<M> {
        let link = (!order.is_identity()).then(|| self.link(graph, member, &order.inverse()));
        self.members.merge(graph, keeper, link.unwrap_or(member));
        if link.is_some() && self.members.parents(member).eq(link) {
            self.keepers.homes.entry(member).or_insert(Home { keeper, order: order.clone(), link });
        }
        link
    }

    /// The member that is the Filter or Join at `like` with another condition, over `inputs`.
    fn register_with(&mut self, graph: &mut Graph, like: Rel, condition: Expr, inputs: &[M]) -> M {
        let handles: SmallVec<[Rel; 2]> =
            inputs.iter().map(|&m| self.members.as_input(m)).collect();
        let rel = graph.copy(like, graph.op(like).map_scalars(|_| condition), &handles);
        self.register(graph, rel, inputs)
    }

    /// The block of `condition` over `inputs`, and its conjuncts that say something new.
    pub fn block(
        &mut self,
        graph: &mut Graph,
        inputs: &[M],
        condition: Expr,
    ) -> Option<(Block, Vec<Expr>)> {
        let describe = |&input: &M| {
            let class = self.members.class(input);
            let leaf =
                || Block::leaf(class, graph.peek_types(self.members[class].rel).len()).into();
            Arc::clone(self.keepers.blocks.entry(class).or_insert_with(leaf))
        };
        let blocks: SmallVec<[Arc<Block>; 2]> = inputs.iter().map(describe).collect();
        Block::new(graph, &blocks, condition)
    }

    /// Makes the classes that a search starts with the keepers of their blocks.
    pub fn appoint_keepers(&mut self, graph: &mut Graph) {
        for member in self.members.iter().collect::<Vec<_>>() {
            let inputs: Inputs =
                self.members[member].inputs.iter().map(|&m| self.members.class(m)).collect();
            let condition = block::condition(graph, self.members[member].rel);
            let Some((block, _)) = condition.and_then(|c| self.block(graph, &inputs, c)) else {
                continue;
            };
            let (standard, class) = (block.standard(), self.members.class(member));
            let entry = self.keepers.by_key.entry(standard.key);
            let index = entry.index();
            let (keeper, order) = entry.or_insert_with(|| (class, standard.order.inverse()));
            if *keeper == class && order.then(&standard.order).is_identity() {
                let split = (index, inputs, standard.leaves);
                self.keepers.splits.entry(split).or_insert((member, None));
            }
            if class == member {
                self.keepers.blocks.insert(class, Arc::new(block));
            }
        }
    }
}
