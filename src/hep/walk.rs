//! The visits of ARBITRARY and DEPTH_FIRST.
//!
//! Calcite lists every path beneath a vertex before it tries a rule, and goes on with the old list
//! after the plan has changed. A [`PreOrder`] gives the same visits lazily, by following the links
//! as they were when it began, and leaves out the parts in which nothing can fire.

use super::dag::Dag;
use super::vertex::{Memo, NEVER, Period, Time, V};
use crate::plan::Graph;
use crate::util::HashSet;

const USUAL_DEPTH: usize = 8;

impl Dag {
    /// The period for which `v` is known to be settled, if `time` is in it.
    fn settled_at(&mut self, graph: &mut Graph, v: V, time: Time) -> Option<Period> {
        let memo = *self.memo(v);
        let unchanged = |graph: &mut Graph| {
            memo.settled.until == NEVER
                && self[v].alive
                && memo.settled_version == graph.version(self[v].rel)
        };
        let within = (memo.settled.from..memo.settled.until).contains(&time);
        (within && (memo.settled_clock == self.clock || unchanged(graph))).then_some(memo.settled)
    }
}

/// Every vertex that it gives must be tried before the next is asked for.
pub(super) enum Walk {
    PreOrder(PreOrder),
    /// Large-plan mode: inputs right to left, once each, as they are when their parent is taken.
    Stack {
        pending: Vec<V>,
        seen: HashSet<V>,
    },
}

impl Walk {
    pub fn new(dag: &Dag, start: V) -> Self {
        if dag.large_plan {
            Self::Stack { pending: vec![start], seen: HashSet::default() }
        } else {
            let path = Vec::with_capacity(USUAL_DEPTH);
            Self::PreOrder(PreOrder { time: dag.clock, start: Some(start), path })
        }
    }

    /// Goes on from a new vertex. Only large-plan mode comes back to what was left.
    pub fn continue_from(&mut self, dag: &Dag, v: V) {
        match self {
            Self::PreOrder(_) => *self = Self::new(dag, v),
            Self::Stack { pending, .. } => pending.push(v),
        }
    }

    pub fn next(&mut self, dag: &mut Dag, graph: &mut Graph) -> Option<V> {
        match self {
            Self::PreOrder(walk) => walk.next(dag, graph),
            Self::Stack { pending, seen } => {
                let v = pending.pop()?;
                let inputs = graph.inputs(dag[v].rel).iter().filter_map(|&rel| dag.vertex_of(rel));
                pending.extend(inputs.filter(|&input| seen.insert(input)));
                Some(v)
            }
        }
    }
}

pub(super) struct PreOrder {
    time: Time,
    start: Option<V>,
    path: Vec<Frame>,
}

/// A vertex that the walk is beneath.
struct Frame {
    vertex: V,
    /// The rank of the next link to follow.
    next: u32,
    /// The clock and the generation when it was entered. While they stand, all attempts failed.
    entered: (Time, u32),
    period: Period,
}

impl PreOrder {
    fn next(&mut self, dag: &mut Dag, graph: &mut Graph) -> Option<V> {
        let mut candidate = self.start.take();
        loop {
            if let Some(v) = candidate.take() {
                match dag.settled_at(graph, v, self.time) {
                    Some(period) => self.pass_child(dag, period),
                    None => return Some(self.enter(dag, v)),
                }
            }
            let frame = self.path.last_mut()?;
            let Some(&link) = dag[frame.vertex].down.get(frame.next as usize) else {
                self.leave(dag, graph);
                continue;
            };
            frame.next += 1;
            let link = dag.link(link);
            if self.time < link.made {
                // Links are in order of age, so all the rest are too new as well.
                frame.period.narrow(0, link.made);
                frame.next = u32::MAX;
            } else if self.time < link.cut {
                frame.period.narrow(link.made, link.cut);
                candidate = Some(link.child);
            } else {
                let period = Period { from: link.cut, until: NEVER };
                self.pass_child(dag, period);
            }
        }
    }

    fn enter(&mut self, dag: &mut Dag, vertex: V) -> V {
        let Memo { prefix, prefix_from, .. } = *dag.memo(vertex);
        let usable = prefix_from <= self.time && dag[vertex].alive;
        let (next, from) = if usable { (prefix, prefix_from) } else { (0, 0) };
        let period = Period { from, until: NEVER };
        self.path.push(Frame { vertex, next, entered: (dag.clock, dag.generation), period });
        vertex
    }

    fn leave(&mut self, dag: &mut Dag, graph: &mut Graph) {
        let Some(frame) = self.path.pop() else { return };
        if frame.entered == (dag.clock, dag.generation) {
            let (clock, version) = (dag.clock, graph.version(dag[frame.vertex].rel));
            let memo = dag.memo(frame.vertex);
            (memo.settled, memo.settled_clock, memo.settled_version) =
                (frame.period, clock, version);
            self.pass_child(dag, frame.period);
        }
    }

    /// Nothing can fire behind the link just followed, as it is seen from within `period`.
    fn pass_child(&mut self, dag: &mut Dag, period: Period) {
        let Some(frame) = self.path.last_mut() else { return };
        frame.period.narrow(period.from, period.until);
        let is_current =
            frame.period.until == NEVER && frame.entered == (dag.clock, dag.generation);
        let memo = dag.memo(frame.vertex);
        if is_current && memo.prefix + 1 == frame.next {
            (memo.prefix, memo.prefix_from) = (frame.next, memo.prefix_from.max(frame.period.from));
        }
    }
}
