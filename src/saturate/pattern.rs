//! Binding a rule's operands to the members of classes.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::members::{M, Members};
use crate::plan::{Columns, Graph, Kind, Rel};
use crate::rule::{Operand, Role, SharedRule};

/// The bit of `Member::fits` for the filters and inner joins of blocks.
pub(super) const IN_BLOCK: usize = 0;

/// The member that an operand is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Bound {
    pub member: M,
    /// A Project between it and its parent that only reorders columns.
    pub via: Option<M>,
}

/// A rule, and a member for each of its operands, in pre-order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Match {
    pub bound: SmallVec<[Bound; 3]>,
    pub rule: usize,
}

impl Match {
    pub fn root(&self) -> M {
        self.bound[0].member
    }
}

/// An operand, and where it is in its rule's tree.
pub(super) struct Slot {
    operand: Operand,
    /// Its bit of `Member::fits`.
    pub bit: usize,
    /// The operand above it. The root names itself.
    pub parent: usize,
    /// Which input of that one it is, or `None` for any.
    pub position: Option<usize>,
    /// Whether it asks for nothing, so that one member of the class does as well as another.
    pub takes_any: bool,
}

impl Slot {
    fn is_for(&self, kind: Kind) -> bool {
        self.operand.admits(kind) && !self.operand.admits(Kind::Project)
    }
}

/// A rule's operands, in pre-order.
pub(super) struct Pattern {
    pub rule: SharedRule,
    index: usize,
    pub slots: Vec<Slot>,
    /// Whether a join may be bound beneath a Project that only reorders columns.
    sees_through: bool,
}

impl Pattern {
    pub fn all(rules: Vec<SharedRule>, sees_through: bool) -> Vec<Self> {
        let mut bits = IN_BLOCK + 1..;
        let compile = |(index, rule): (usize, SharedRule)| {
            let (mut slots, mut pending) = (Vec::new(), vec![(rule.spec().operand(), 0, None)]);
            while let Some((operand, parent, position)) = pending.pop() {
                let inputs = operand.inputs().iter().enumerate().rev();
                let place = |position| (!operand.is_unordered()).then_some(position);
                let inputs = inputs.filter(|(_, input)| !input.is_skipped());
                pending.extend(inputs.map(|(at, input)| (input, slots.len(), place(at))));
                let takes_any = !slots.is_empty() && operand.asks_nothing();
                let bit = bits.next().expect("the range has no end");
                slots.push(Slot { operand: operand.clone(), bit, parent, position, takes_any });
            }
            Self { rule, index, slots, sees_through }
        };
        rules.into_iter().enumerate().map(compile).collect()
    }

    /// Whether it asks for nothing but joins and filters, as the rules that reorder them do.
    pub fn matches_only_blocks(&self) -> bool {
        self.slots.iter().all(|it| it.takes_any || it.is_for(Kind::Join) || it.is_for(Kind::Filter))
    }

    /// Whether it asks for a join directly over another.
    pub fn regroups_joins(&self) -> bool {
        let is_lower = |slot: &Slot| slot.parent == 0 && slot.is_for(Kind::Join);
        self.slots[0].is_for(Kind::Join) && self.slots[1..].iter().any(is_lower)
    }

    /// Sets the bits of the operands that the operator at `rel` fits.
    pub fn mark(&self, graph: &Graph, rel: Rel, is_link: bool, fits: &mut Columns) {
        let may_be_root = match self.rule.spec().role() {
            Role::Converter { from, .. } => {
                graph.convention(rel) == from && !graph.class(rel).is_some_and(|c| c.is_converter())
            }
            _ => !is_link,
        };
        let (kind, inputs) = (graph.kind(rel), graph.inputs(rel).len());
        for Slot { operand, bit, .. } in &self.slots[usize::from(!may_be_root)..] {
            if operand.admits(kind) && inputs >= operand.inputs().len() && operand.fits(graph, rel)
            {
                fits.insert(*bit);
            }
        }
    }

    /// Calls `visit` on each match at `root` that has the `fixed` members, by operand.
    pub fn each_match(
        &self,
        members: &Members,
        root: M,
        fixed: &[Option<M>],
        visit: &mut impl FnMut(&Match) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if !members[root].fits.contains(self.slots[0].bit) {
            return ControlFlow::Continue(());
        }
        let bound = smallvec::smallvec![Bound { member: root, via: None }];
        self.bind_rest(members, &mut Match { bound, rule: self.index }, fixed, visit)
    }

    fn bind_rest(
        &self,
        members: &Members,
        partial: &mut Match,
        fixed: &[Option<M>],
        visit: &mut impl FnMut(&Match) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Some(slot) = self.slots.get(partial.bound.len()) else { return visit(partial) };
        let parent = &members[partial.bound[slot.parent].member];
        let given = fixed.get(partial.bound.len()).copied().flatten();
        let mut bind = |member: M, via| {
            if members[member].fits.contains(slot.bit) {
                partial.bound.push(Bound { member, via });
                self.bind_rest(members, partial, fixed, visit)?;
                partial.bound.pop();
            }
            ControlFlow::Continue(())
        };
        // Only a block's operator can be restated over reordered columns.
        let sees_through = self.sees_through
            && slot.parent == 0
            && parent.fits.contains(IN_BLOCK)
            && slot.is_for(Kind::Join);
        for &input in slot.position.map_or(&parent.inputs[..], |at| &parent.inputs[at..=at]) {
            match given {
                Some(member) if members.class(member) == members.class(input) => {
                    bind(member, None)?
                }
                Some(_) => {}
                None if slot.takes_any => bind(members.class(input), None)?,
                None => members.in_class(input).try_for_each(|member| {
                    bind(member, None)?;
                    if sees_through && members[member].reorders.is_some() {
                        let mut beneath = members.in_class(members[member].inputs[0]);
                        beneath.try_for_each(|join| bind(join, Some(member)))?;
                    }
                    ControlFlow::Continue(())
                })?,
            }
        }
        ControlFlow::Continue(())
    }
}
