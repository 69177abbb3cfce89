//! Shrinking the links of deleted vertices.
//!
//! Merging a chain of set operations makes a vertex of each width, and a walk that began earlier may
//! still go through any of them. A link that was made and cut with its parent needs no record of
//! its own for that: its child is enough.

use super::dag::Dag;
use super::vertex::{NEVER, Period, V};

/// Marks an entry of `down` as the number of a child, rather than of a link.
const RETIRED: u32 = 1 << 31;
const WORTHWHILE: usize = 1 << 16;

impl Dag {
    /// The child behind one of the links of `v`, and when that link stood.
    #[inline]
    pub fn step(&self, v: V, rank: u32) -> Option<(V, Period)> {
        let entry = *self[v].down.get(rank as usize)?;
        Some(match self.links.get(entry as usize) {
            Some(link) => (link.child, Period { from: link.made, until: link.cut }),
            None => (V(entry & !RETIRED), self[v].life),
        })
    }

    /// Retires links if most can be, and says whether it has. The others get new numbers.
    #[inline]
    pub fn retire_links(&mut self) -> bool {
        let is_due = self.spent_links > WORTHWHILE + self.len() + self.link_count() / 2;
        if is_due {
            self.retire();
        }
        is_due
    }

    #[cold]
    fn retire(&mut self) {
        self.vertices.iter_mut().for_each(|vertex| vertex.up.clear());
        let mut positions = std::mem::take(&mut self.more_positions);
        let mut kept = 0;
        for index in 0..self.link_count() as u32 {
            let link = *self.link(index);
            let parent = &mut self[link.parent];
            if !parent.alive && parent.life == (Period { from: link.made, until: link.cut }) {
                parent.down[link.rank as usize] = RETIRED | link.child.0;
                continue;
            }
            parent.down[link.rank as usize] = kept;
            if link.cut == NEVER {
                self[link.child].up.push(kept);
                self.more_positions.extend(positions.remove(&index).map(|more| (kept, more)));
            }
            self.links[kept as usize] = link;
            kept += 1;
        }
        self.links.truncate(kept as usize);
        self.spent_links = 0;
    }
}
