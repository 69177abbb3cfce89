//! The cheapest way to compute each class.
//!
//! This is Knuth's generalisation of Dijkstra's algorithm: a member is costed once all its inputs
//! are settled, and the cheapest one waiting settles its class. It needs no recursion, and cannot
//! choose a cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::cost::Ranked;
use super::members::M;
use super::space::Space;
use crate::plan::{Convention, Graph};
use crate::util::IndexSet;

#[derive(Clone, Copy)]
pub(super) enum Way {
    Member(M),
    /// A one-way step, by its index.
    Leap(usize),
    /// The same class in one particular convention.
    Same,
}

/// One way to fill a slot, which is a class in some convention.
pub(super) struct Choice {
    pub way: Way,
    pub slot: usize,
    /// The slots of the inputs, then of the sub-queries.
    pub inputs: SmallVec<[usize; 2]>,
}

impl Choice {
    pub fn member(&self) -> Option<M> {
        if let Way::Member(member) = self.way { Some(member) } else { None }
    }
}

pub(super) struct Choices {
    pub all: Vec<Choice>,
    slots: usize,
    /// The slots of the search's roots.
    pub roots: Vec<usize>,
}

pub(super) struct Chosen {
    /// By slot, the cheapest choice.
    pub best: Vec<Option<usize>>,
    /// By choice, the cost of the cheapest plan that begins with it.
    pub costs: Vec<f64>,
}

impl Choices {
    /// One slot for each class, numbered as the class is.
    pub fn in_any_convention(space: &Space) -> Self {
        let slot = |member: M| space.members.class(member).index();
        let members = space.members.iter().map(|member| Choice {
            way: Way::Member(member),
            slot: slot(member),
            inputs: space.members[member].children().map(slot).collect(),
        });
        let leaps = space.leaps.values().enumerate().map(|(index, leap)| Choice {
            way: Way::Leap(index),
            slot: slot(leap.from),
            inputs: smallvec::smallvec![slot(leap.to)],
        });
        let roots = space.roots.iter().map(|root| slot(root.class)).collect();
        Self { all: members.chain(leaps).collect(), slots: space.members.len(), roots }
    }

    /// The roots are asked for the search's convention. A physical operator asks its inputs for its
    /// own, and a converter for any. A logical one takes a logical input if the class has one.
    pub fn by_convention(space: &Space, graph: &Graph) -> Self {
        let (members, mut choices) = (&space.members, Self::in_any_convention(space));
        let convention = |member: M| graph.convention(members[member].rel);
        let mut conventions: IndexSet<&Convention> = members.iter().map(convention).collect();
        conventions.insert(&space.convention);
        if conventions.len() == 1 {
            return choices;
        }
        let classes = members.len();
        let first_slot =
            |convention| conventions.get_index_of(convention).map(|i| (i + 1) * classes);
        let mut is_filled = vec![false; (conventions.len() + 1) * classes];
        for member in members.iter() {
            is_filled
                [first_slot(convention(member)).unwrap_or(0) + members.class(member).index()] =
                true;
        }
        let logical = first_slot(&Convention::NONE).unwrap_or(0);
        let mut more = Vec::new();
        for choice in &mut choices.all {
            let Some(member) = choice.member() else {
                for first in (1..=conventions.len()).map(|index| index * classes) {
                    let inputs = smallvec::smallvec![first + choice.inputs[0]];
                    more.push(Choice { way: choice.way, slot: first + choice.slot, inputs });
                }
                continue;
            };
            let own = first_slot(convention(member)).unwrap_or(0);
            let converts = graph.class(members[member].rel).is_some_and(|c| c.is_converter());
            for (position, input) in choice.inputs.iter_mut().enumerate() {
                let is_input = position < members[member].inputs.len();
                *input += match () {
                    _ if is_input && converts => 0,
                    _ if is_input && own != logical => own,
                    _ if is_filled[logical + *input] => logical,
                    _ => 0,
                };
            }
            choice.slot += own;
        }
        for slot in (classes..is_filled.len()).filter(|&slot| is_filled[slot]) {
            more.push(Choice {
                way: Way::Same,
                slot: slot % classes,
                inputs: smallvec::smallvec![slot],
            });
        }
        choices.all.extend(more);
        choices
            .roots
            .iter_mut()
            .for_each(|root| *root += first_slot(&space.convention).unwrap_or(0));
        Self { slots: is_filled.len(), ..choices }
    }

    /// With each member priced over the oldest members of its inputs.
    pub fn cheapest_at_listed_prices(&self, space: &Space) -> Chosen {
        self.cheapest(|index, chosen| {
            let inputs = self.all[index].inputs.iter().map(|&slot| chosen.cost_of(slot));
            match self.all[index].way {
                Way::Member(member) => space.prices[member.index()].total(inputs),
                _ => inputs.sum(),
            }
        })
    }

    /// `cost` is asked once for each choice, when its inputs are settled. Of two that cost the
    /// same, the one with fewer operators wins, and then the older.
    pub fn cheapest(&self, mut cost: impl FnMut(usize, &Chosen) -> f64) -> Chosen {
        let mut users = vec![SmallVec::<[u32; 4]>::new(); self.slots];
        for (index, choice) in (0..).zip(&self.all) {
            choice.inputs.iter().for_each(|&input| users[input].push(index));
        }
        let mut unsettled: Vec<usize> = self.all.iter().map(|choice| choice.inputs.len()).collect();
        let mut ready: Vec<usize> = (0..self.all.len()).filter(|&i| unsettled[i] == 0).collect();
        let mut sizes = vec![0u64; self.slots];
        let mut chosen =
            Chosen { best: vec![None; self.slots], costs: vec![f64::MAX; self.all.len()] };
        let mut waiting = BinaryHeap::new();
        loop {
            for index in ready.drain(..) {
                let Choice { slot, inputs, .. } = &self.all[index];
                let cost = Ranked::new(cost(index, &chosen));
                chosen.costs[index] = cost.get();
                if chosen.best[*slot].is_none() {
                    let size = inputs.iter().fold(1u64, |sum, &i| sum.saturating_add(sizes[i]));
                    waiting.push(Reverse((cost, size, index)));
                }
            }
            let Some(Reverse((_, size, index))) = waiting.pop() else { return chosen };
            let slot = self.all[index].slot;
            if chosen.best[slot].is_none() {
                (chosen.best[slot], sizes[slot]) = (Some(index), size);
                for user in users[slot].iter().map(|&user| user as usize) {
                    unsettled[user] -= 1;
                    ready.extend((unsettled[user] == 0).then_some(user));
                }
            }
        }
    }
}

impl Chosen {
    pub fn cost_of(&self, slot: usize) -> f64 {
        self.best[slot].map_or(f64::MAX, |best| self.costs[best])
    }
}
