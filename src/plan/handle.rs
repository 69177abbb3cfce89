//! Handles: an e-node with field names and inputs of its own.
//!
//! A planner replaces a handle's inputs without touching its node. The node's own children then
//! stand for plans that are equivalent to the current inputs, but not the same.

use std::cell::OnceCell;

use egg::Id;

use super::analysis::HeadFacts;
use super::tracking::Tracking;
use super::{Graph, Kind, Label, List, Names};
use crate::util::{HashMap, IndexSet, deep};

/// A relational operator in a [`Graph`], with its inputs and field names.
///
/// A rule is given the operators that it matched, and *opaque* handles for their other inputs.
/// The builder never merges with an opaque input, just as Calcite's cannot see into a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rel(u32);

impl Rel {
    pub(crate) const NONE: Self = Self(u32::MAX);

    /// Whether it is an input that the rule did not match.
    #[inline]
    pub fn is_opaque(self) -> bool {
        self.0 & 1 == 1
    }

    /// The operator behind an opaque input, as Calcite's `stripped`.
    #[must_use]
    pub fn stripped(self) -> Self {
        Self(self.0 & !1)
    }

    #[inline]
    pub(crate) fn opaque(self) -> Self {
        Self(self.0 | 1)
    }

    /// A dense number, the same for the opaque and the stripped handle.
    #[inline]
    pub(crate) fn index(self) -> usize {
        (self.0 >> 1) as usize
    }
}

/// The snapshot of each handle and version.
pub(crate) type Snapshots = HashMap<(Rel, u32), Rel>;

pub(super) type Inputs = List<Rel>;

#[derive(Clone, Debug)]
pub(super) struct Handle {
    pub node: Id,
    /// Copied from the node, since every step of matching asks for them.
    pub head: u32,
    pub row: u32,
    pub kind: Kind,
    pub is_logical: bool,
    pub inputs: Inputs,
    /// Set from the start if the operator names its own columns.
    pub names: OnceCell<Names>,
}

#[derive(Clone, Default)]
pub(super) struct Handles {
    pub all: Vec<Handle>,
    /// The handles that [`Graph::snapshot`] made, so that equal sub-queries are one node.
    snapshots: HashMap<(Id, Option<Names>, Inputs), Rel>,
    pub tracking: Tracking,
}

impl Handles {
    pub fn reserve(&mut self, more: usize) {
        self.all.reserve(more);
        self.tracking.reserve(more);
    }
}

impl Graph {
    /// A new handle for the operator whose node is `node`.
    #[inline]
    pub(super) fn add_handle(&mut self, node: Id, inputs: Inputs, names: Option<Names>) -> Rel {
        let Label::Operator { head, row } = self.node(node).label else {
            unreachable!("handles are only made for operators")
        };
        let &HeadFacts { kind, is_logical, .. } = self.store().head(head).1;
        let Handles { all, tracking, .. } = &mut self.store_mut().handles;
        tracking.add();
        all.push(Handle {
            node,
            head,
            row,
            kind,
            is_logical,
            inputs,
            names: names.map_or_else(OnceCell::new, OnceCell::from),
        });
        Rel((all.len() as u32 - 1) << 1)
    }

    /// How many handles there have been.
    pub(crate) fn handle_count(&self) -> usize {
        self.store().handles.all.len()
    }

    #[inline]
    pub(super) fn handle(&self, rel: Rel) -> &Handle {
        &self.store().handles.all[rel.index()]
    }

    #[inline]
    pub(super) fn handle_mut(&mut self, rel: Rel) -> &mut Handle {
        &mut self.store_mut().handles.all[rel.index()]
    }

    /// The operator's inputs.
    #[inline]
    pub fn inputs(&self, rel: Rel) -> &[Rel] {
        self.tracking().note_look_beneath(rel);
        &self.handle(rel).inputs
    }

    /// The inputs, for matching operands, which does not count as looking far.
    #[inline]
    pub(crate) fn peek_inputs(&self, rel: Rel) -> &List<Rel> {
        &self.handle(rel).inputs
    }

    /// The first input of an operator that has one.
    #[inline]
    pub fn input(&self, rel: Rel) -> Rel {
        self.inputs(rel)[0]
    }

    /// The distinct operators of the plans under `roots`, nearest first.
    pub(crate) fn operators(&self, roots: impl IntoIterator<Item = Rel>) -> IndexSet<Rel> {
        let (mut found, mut done) = (IndexSet::from_iter(roots.into_iter().map(Rel::stripped)), 0);
        while let Some(&rel) = found.get_index(done) {
            found.extend(self.inputs(rel).iter().map(|input| input.stripped()));
            done += 1;
        }
        found
    }

    /// The id of a term that is equivalent to the plan under `rel`.
    #[inline]
    pub fn id(&mut self, rel: Rel) -> Id {
        if self.tracking().of(rel).outdated {
            self.renew_node(rel);
        }
        self.handle(rel).node
    }

    #[cold]
    fn renew_node(&mut self, rel: Rel) {
        let inputs = self.handle(rel).inputs.clone();
        let node = deep(|| self.node_over(rel, &inputs));
        self.handle_mut(rel).node = node;
        self.tracking_mut().of_mut(rel).outdated = false;
    }

    /// The plan under `rel` as it is now. Later firings do not change the result, none of its
    /// handles is opaque, and its [id](Self::id) is exactly that plan.
    pub fn snapshot(&mut self, rel: Rel) -> Rel {
        self.tracking().note_far_look();
        self.snapshot_once(rel.stripped(), &mut HashMap::default())
    }

    /// A [snapshot](Self::snapshot) that reuses what is unchanged since `earlier` ones.
    pub(crate) fn snapshot_again(&mut self, rel: Rel, earlier: &mut Snapshots) -> Rel {
        self.version(rel);
        self.snapshot_once(rel.stripped(), earlier)
    }

    fn snapshot_once(&mut self, rel: Rel, done: &mut Snapshots) -> Rel {
        let version = (rel, self.tracking().of(rel).version);
        if let Some(&snapshot) = done.get(&version) {
            return snapshot;
        }
        let mut inputs = self.handle(rel).inputs.clone();
        for input in inputs.make_mut() {
            *input = deep(|| self.snapshot_once(input.stripped(), done));
        }
        let key = (self.node_over(rel, &inputs), self.own_names(rel).cloned(), inputs);
        let snapshot = self.store().handles.snapshots.get(&key).copied().unwrap_or_else(|| {
            let snapshot = self.add_handle(key.0, key.2.clone(), key.1.clone());
            self.store_mut().handles.snapshots.insert(key, snapshot);
            snapshot
        });
        done.insert(version, snapshot);
        snapshot
    }

    /// A handle for exactly the term of each id, which needs a graph with no merged classes.
    /// An operator takes the names of the first handle that its node has.
    pub(crate) fn plans_of(&mut self, ids: impl IntoIterator<Item = Id>) -> Vec<Rel> {
        let mut first = HashMap::default();
        for (index, handle) in self.store().handles.all.iter().enumerate() {
            first.entry(handle.node).or_insert(Rel((index as u32) << 1));
        }
        let mut done = HashMap::default();
        ids.into_iter().map(|id| self.plan_of(id, &first, &mut done)).collect()
    }

    fn plan_of(&mut self, id: Id, first: &HashMap<Id, Rel>, done: &mut HashMap<Id, Rel>) -> Rel {
        if let Some(&plan) = done.get(&id) {
            return plan;
        }
        let input_ids = self.input_ids(id);
        let inputs = input_ids.iter().map(|&id| deep(|| self.plan_of(id, first, done))).collect();
        let plan = self.add_handle(id, inputs, None);
        let numbered = || {
            let columns = 0..self.peek_types(plan).len();
            self.keeps_names(plan).then(|| columns.map(|i| self.name(&format!("$f{i}"))).collect())
        };
        if let Some(names) =
            first.get(&id).map_or_else(numbered, |&named| self.own_names(named).cloned())
        {
            self.handle_mut(plan).names = names.into();
        }
        done.insert(id, plan);
        plan
    }

    /// The operator over other inputs, with the names that it has now, as Calcite's `replaceInput`.
    pub(crate) fn with_inputs_and_names(&mut self, rel: Rel, inputs: &[Rel]) -> Rel {
        let (names, copy) = (self.names(rel).clone(), self.with_inputs(rel, inputs));
        self.handle_mut(copy).names = names.into();
        copy
    }
}
