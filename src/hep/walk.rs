//! The visits of ARBITRARY and DEPTH_FIRST.
//!
//! Calcite lists every path beneath a vertex before it tries a rule, and goes on with the old list
//! after the plan has changed. A [`PreOrder`] gives the same visits lazily, by following the links
//! as they were when it began, and leaves out the parts in which nothing can fire.

use super::dag::Dag;
use super::vertex::{Memo, NEVER, Period, Time, V, Vertex};
use crate::plan::Graph;
use crate::util::HashSet;

const USUAL_DEPTH: usize = 16;
/// A vertex with more links than this remembers how many of the first are settled.
const FEW_LINKS: usize = 4;

impl Dag {
    /// The period for which `v` is known to be settled, if `time` is in it.
    #[inline]
    fn settled_at(&self, graph: &mut Graph, v: V, time: Time) -> Option<Period> {
        let Vertex { memo, alive, rel, .. } = &self[v];
        let Period { from, until } = memo.settled;
        let is_settled = memo.generation == self.generation
            && (from..until).contains(&time)
            && (memo.settled_clock == self.clock
                || until == NEVER && *alive && memo.settled_version == graph.version(*rel));
        is_settled.then_some(memo.settled)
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
            Self::PreOrder(walk) => {
                walk.path.clear();
                (walk.time, walk.start) = (dag.clock, Some(v));
            }
            Self::Stack { pending, .. } => pending.push(v),
        }
    }

    #[inline]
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
    is_wide: bool,
}

impl PreOrder {
    fn next(&mut self, dag: &mut Dag, graph: &mut Graph) -> Option<V> {
        let mut candidate = self.start.take();
        loop {
            if let Some(v) = candidate.take() {
                let may_fire = dag[v].alive && dag.top_kinds & dag[v].kind.bit() != 0;
                if !may_fire && dag[v].down.is_empty() {
                    self.pass_child(dag, Period::ALWAYS);
                } else if let Some(period) = dag.settled_at(graph, v, self.time) {
                    self.pass_child(dag, period);
                } else {
                    self.enter(dag, v);
                    if may_fire && !dag.is_quiet(v) {
                        return Some(v);
                    }
                }
            }
            let frame = self.path.last_mut()?;
            let Some((child, link)) = dag.step(frame.vertex, frame.next) else {
                self.leave(dag, graph);
                continue;
            };
            frame.next += 1;
            if self.time < link.from {
                // Links are in order of age, so all the rest are too new as well.
                frame.period.narrow(0, link.from);
                frame.next = u32::MAX;
            } else if self.time < link.until {
                frame.period.narrow(link.from, link.until);
                candidate = Some(child);
            } else {
                self.pass_child(dag, Period { from: link.until, until: NEVER });
            }
        }
    }

    #[inline]
    fn enter(&mut self, dag: &mut Dag, vertex: V) {
        let (entered, is_wide) = ((dag.clock, dag.generation), dag[vertex].down.len() > FEW_LINKS);
        let mut frame = Frame { vertex, next: 0, entered, period: Period::ALWAYS, is_wide };
        if is_wide && dag[vertex].alive {
            let Memo { prefix, prefix_from, .. } = *dag.memo(vertex);
            if prefix_from <= self.time {
                (frame.next, frame.period.from) = (prefix, prefix_from);
            }
        }
        self.path.push(frame);
    }

    #[inline]
    fn leave(&mut self, dag: &mut Dag, graph: &mut Graph) {
        let Some(frame) = self.path.pop() else { return };
        if frame.entered == (dag.clock, dag.generation) {
            let Vertex { alive, rel, .. } = dag[frame.vertex];
            // Only a live vertex stays settled once the clock ticks.
            let (clock, version) = (dag.clock, if alive { graph.version(rel) } else { 0 });
            let memo = dag.memo(frame.vertex);
            (memo.settled, memo.settled_clock, memo.settled_version) =
                (frame.period, clock, version);
            self.pass_child(dag, frame.period);
        }
    }

    /// Nothing can fire behind the link just followed, as it is seen from within `period`.
    #[inline]
    fn pass_child(&mut self, dag: &mut Dag, period: Period) {
        let Some(frame) = self.path.last_mut() else { return };
        frame.period.narrow(period.from, period.until);
        if frame.is_wide
            && frame.period.until == NEVER
            && frame.entered == (dag.clock, dag.generation)
        {
            let memo = dag.memo(frame.vertex);
            if memo.prefix + 1 == frame.next {
                (memo.prefix, memo.prefix_from) =
                    (frame.next, memo.prefix_from.max(frame.period.from));
            }
        }
    }
}
