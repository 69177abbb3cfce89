//! Remembering that every rule failed on a vertex, until something that they looked at changes.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::dag::Dag;
use super::vertex::{Link, Memo, NEVER, Sight, V};
use crate::plan::{Graph, Rel, tracking};

impl Dag {
    /// Forgets all memos, for rules whose operand trees are at most `height` levels high, and
    /// have one of `top_kinds` at the top.
    pub fn begin_pass(&mut self, height: usize, top_kinds: u64) {
        self.generation += 1;
        (self.operand_height, self.top_kinds) = (height, top_kinds);
    }

    #[inline]
    pub fn memo(&mut self, v: V) -> &mut Memo {
        let generation = self.generation;
        let memo = &mut self[v].memo;
        if memo.generation != generation {
            *memo = Memo { generation, ..Memo::default() };
        }
        memo
    }

    /// Whether every rule is known to fail on `v`.
    #[inline]
    pub fn is_quiet(&self, v: V) -> bool {
        self[v].memo.generation == self.generation && self[v].memo.quiet.is_some()
    }

    #[inline]
    pub fn mark_quiet(&mut self, graph: &mut Graph, v: V, sight: Sight) {
        if sight == Sight::Far {
            // From now on, a change anywhere beneath is reported up to here.
            graph.version(self[v].rel);
        }
        self.memo(v).quiet = Some(sight);
    }

    /// Has `v` tried again, if its rules looked at least as far as `sight`.
    #[inline]
    fn wake(&mut self, v: V, sight: Sight) {
        if self.is_quiet(v) && self[v].memo.quiet >= Some(sight) {
            self[v].memo.quiet = None;
            self.journal.iter_mut().for_each(|journal| journal.woken.push(v));
        }
    }

    /// Wakes the vertices whose operands can match `v`.
    fn wake_near(&mut self, v: V) {
        if self.operand_height <= 2 {
            self.wake(v, Sight::Near);
            for position in 0..if self.operand_height == 2 { self[v].up.len() } else { 0 } {
                let &Link { parent, cut, .. } = self.link(self[v].up[position]);
                if cut == NEVER {
                    self.wake(parent, Sight::Near);
                }
            }
            return;
        }
        let (mut near, mut level): (SmallVec<[V; 8]>, _) = (smallvec![v], 0..1);
        for _ in 1..self.operand_height {
            for index in level.clone() {
                self.parents(near[index]).for_each(|parent| near.push(parent));
            }
            if near.spilled() {
                // Through shared vertices, there may be very many ways to the same ancestor.
                let upper: SmallVec<[V; 8]> = near.drain(level.end..).unique().collect();
                near.extend(upper);
            }
            level = level.end..near.len();
        }
        near.iter().for_each(|&v| self.wake(v, Sight::Near));
    }

    /// Tells `v` and its ancestors that `input` is a new input of `v`.
    pub fn report_input(&mut self, graph: &mut Graph, v: V, input: Rel, one_way: bool) {
        self.wake_near(v);
        if tracking::report_change(graph, self[v].rel, input, one_way) {
            self.report_above(graph, v, one_way);
        }
    }

    /// The sharing table no longer answers with `v`, so a rule that was a no-op may now count.
    pub fn report_lost_answer(&mut self, graph: &mut Graph, v: V) {
        self.wake_near(v);
        if tracking::report_change(graph, self[v].rel, self[v].rel, false) {
            self.report_above(graph, v, false);
        }
    }

    fn report_above(&mut self, graph: &mut Graph, v: V, one_way: bool) {
        let mut pending: SmallVec<[V; 8]> = smallvec![v];
        while let Some(child) = pending.pop() {
            for position in 0..self[child].up.len() {
                let &Link { parent, cut, rank, .. } = self.link(self[child].up[position]);
                if cut != NEVER {
                    continue;
                }
                self[parent].memo.prefix = self[parent].memo.prefix.min(rank);
                self.wake(parent, Sight::Far);
                if one_way {
                    // The child's signature has changed, which even a near look sees.
                    self.wake_near(parent);
                }
                if tracking::report_change(graph, self[parent].rel, self[child].rel, one_way) {
                    pending.push(parent);
                }
            }
        }
    }
}
