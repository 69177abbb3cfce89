//! The operators of each class, in the order they came.
//!
//! egg reorders a class's nodes when it merges and rebuilds, and a node has no field names. So
//! each operator is indexed once, with a handle whose inputs are the oldest members of their
//! classes. Those form no cycle, which lets rules ask for metadata as they do under Hep.

use std::ops::{Index, IndexMut};

use egg::Id;
use smallvec::SmallVec;

use super::order::Order;
use crate::plan::{Columns, Expr, Graph, Rel, Variables};
use crate::util::{HashMap, IndexSet};

/// A member, by age. A class goes by its oldest member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct M(pub u32);

impl M {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) type Inputs = SmallVec<[M; 2]>;

pub(super) struct Member {
    pub node: Id,
    pub rel: Rel,
    /// A number that members share if they differ only in their inputs.
    pub operator: u32,
    pub inputs: Inputs,
    pub sub_queries: Vec<(Expr, M)>,
    pub class: M,
    /// Its term in the log.
    pub term: Id,
    /// The operands that it fits.
    pub fits: Columns,
    /// What it does, if it is a Project that only reorders columns.
    pub reorders: Option<Order>,
    /// Whether it is such a Project that no rule made, only the keeping of one column order.
    pub is_link: bool,
    /// Whether a merge has made it the same as another member.
    pub is_twin: bool,
    /// How often the class of an input was merged into another.
    pub version: u32,
}

impl Member {
    /// Its inputs, then the plans of its sub-queries.
    pub fn children(&self) -> impl Iterator<Item = M> + '_ {
        self.inputs.iter().copied().chain(self.sub_queries.iter().map(|&(_, plan)| plan))
    }
}

#[derive(Default)]
struct Class {
    members: Vec<M>,
    parents: Vec<M>,
}

#[derive(Default)]
pub(super) struct Members {
    all: Vec<Member>,
    classes: Vec<Class>,
    operators: IndexSet<(SmallVec<[u32; 4]>, Variables)>,
    by_shape: HashMap<(u32, Inputs), M>,
    by_node: HashMap<Id, M>,
    by_handle: HashMap<Rel, M>,
    /// The members over a class that has been merged away.
    stale: IndexSet<M>,
    /// If kept, the members that may be in new matches.
    pub news: Option<Vec<M>>,
}

impl Index<M> for Members {
    type Output = Member;

    fn index(&self, member: M) -> &Member {
        &self.all[member.index()]
    }
}

impl IndexMut<M> for Members {
    fn index_mut(&mut self, member: M) -> &mut Member {
        &mut self.all[member.index()]
    }
}

impl Members {
    /// How many there have been, twins included.
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Those that are no twins, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = M> + '_ {
        (0..self.all.len() as u32).map(M).filter(|&member| !self[member].is_twin)
    }

    pub fn class(&self, member: M) -> M {
        self[member].class
    }

    /// The members of the class of `member`, without twins.
    pub fn in_class(&self, member: M) -> impl Iterator<Item = M> + '_ {
        let members = &self.classes[self.class(member).index()].members;
        members.iter().copied().filter(|&member| !self[member].is_twin)
    }

    /// The members that have the class of `member` as an input.
    pub fn parents(&self, member: M) -> impl Iterator<Item = M> + '_ {
        let parents = &self.classes[self.class(member).index()].parents;
        parents.iter().copied().filter(|&parent| !self[parent].is_twin)
    }

    pub fn at_node(&self, node: Id) -> Option<M> {
        self.by_node.get(&node).copied()
    }

    pub fn at_handle(&self, rel: Rel) -> Option<M> {
        self.by_handle.get(&rel.stripped()).copied()
    }

    /// The handle that stands for the class of `member` as an input.
    pub fn as_input(&self, member: M) -> Rel {
        self[self.class(member)].rel.opaque()
    }

    /// The member that is the operator at `like` over the classes of `inputs`, or else a new one
    /// in a class of its own, which the caller completes and [adds](Self::add).
    #[expect(clippy::result_large_err, reason = "both outcomes are common, and neither is kept")]
    pub fn find(&mut self, graph: &mut Graph, like: Rel, inputs: &[M]) -> Result<M, Member> {
        // Calcite's digest leaves out the variables that a Project or Join binds.
        let digest = (graph.digest(like).collect(), graph.op(like).variables().into());
        let operator = self.operators.insert_full(digest).0 as u32;
        let shape = (operator, inputs.iter().map(|&input| self.class(input)).collect());
        if let Some(&member) = self.by_shape.get(&shape) {
            return Ok(member);
        }
        let handles: SmallVec<[Rel; 2]> = inputs.iter().map(|&m| self.as_input(m)).collect();
        let rel = graph.with_inputs(like, &handles);
        let node = graph.id(rel);
        self.at_node(node).ok_or_else(|| Member {
            node,
            rel,
            operator,
            inputs: shape.1,
            sub_queries: Vec::new(),
            class: M(0),
            term: Id::default(),
            fits: Columns::new(),
            reorders: Order::of_project(graph, rel),
            is_link: false,
            is_twin: false,
            version: 0,
        })
    }

    pub fn add(&mut self, member: Member) -> M {
        let new = M(self.all.len() as u32);
        for &input in &member.inputs {
            let class = self.class(input);
            self.classes[class.index()].parents.push(new);
        }
        self.by_shape.insert((member.operator, member.inputs.clone()), new);
        self.by_node.insert(member.node, new);
        self.by_handle.insert(member.rel, new);
        self.news.iter_mut().for_each(|news| news.push(new));
        self.classes.push(Class { members: vec![new], parents: Vec::new() });
        self.all.push(Member { class: new, ..member });
        new
    }

    /// Makes one class of two, unless their signatures differ. Says whether anything changed.
    pub fn merge(&mut self, graph: &mut Graph, a: M, b: M) -> bool {
        let (a, b) = (self.class(a), self.class(b));
        let (older, newer) = (a.min(b), a.max(b));
        let nodes = [self[older].node, self[newer].node];
        if older == newer || graph.egraph[nodes[0]].data != graph.egraph[nodes[1]].data {
            return false;
        }
        graph.egraph.union(nodes[0], nodes[1]);
        let Class { members, parents } = std::mem::take(&mut self.classes[newer.index()]);
        members.iter().for_each(|&member| self[member].class = older);
        let kept = &mut self.classes[older.index()];
        if let Some(news) = &mut self.news {
            news.extend(kept.members.iter().filter(|_| !parents.is_empty()).chain(&members));
        }
        self.stale.extend(&parents);
        kept.members.extend(members);
        kept.parents.extend(parents);
        true
    }

    /// Finds the members that merges have made the same, and merges their classes in turn.
    pub fn drop_twins(&mut self, graph: &mut Graph) {
        while !self.stale.is_empty() {
            for member in std::mem::take(&mut self.stale) {
                if self[member].is_twin {
                    continue;
                }
                let inputs: Inputs = self[member].inputs.iter().map(|&m| self.class(m)).collect();
                self[member].version += 1;
                let shape = (self[member].operator, inputs);
                let first = self.by_shape.entry(shape).or_insert(member);
                let (older, newer) = (member.min(*first), member.max(*first));
                *first = older;
                if older != newer {
                    self[newer].is_twin = true;
                    self.merge(graph, older, newer);
                }
            }
        }
    }

    /// Catches up with a rebuilt e-graph, in which the caller's own rewrites may have merged classes.
    pub fn follow(&mut self, graph: &mut Graph) {
        let mut oldest = HashMap::default();
        for member in (0..self.all.len() as u32).map(M) {
            if self.class(member) == member {
                let first = *oldest.entry(graph.egraph.find(self[member].node)).or_insert(member);
                self.merge(graph, first, member);
            }
        }
        self.drop_twins(graph);
    }
}
