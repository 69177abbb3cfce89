//! Places in a breadth-first order, which can be compared without listing the order.

use std::cmp::Ordering;
use std::ptr;

use super::vertex::V;

/// Where a vertex joins the queue: as one of the sources, or when the vertex at an earlier spot is
/// taken. So spots make a tree, and the queue goes through it level by level.
pub(super) struct Spot<'a> {
    pub vertex: V,
    /// Orders the spots that come from the same one: the number of the link, or of the source.
    pub rank: u32,
    pub from: Option<&'a Spot<'a>>,
    level: u32,
    /// A further ancestor, at a skew-binary distance, so that comparing takes logarithmic time.
    skip: Option<&'a Spot<'a>>,
}

impl<'a> Spot<'a> {
    pub fn new(vertex: V, rank: u32, from: Option<&'a Self>) -> Self {
        let skip = from.map(|from| {
            let Some(one) = from.skip else { return from };
            one.skip.filter(|two| from.level - one.level == one.level - two.level).unwrap_or(from)
        });
        Self { vertex, rank, from, level: from.map_or(0, |from| from.level + 1), skip }
    }
}

impl Ord for Spot<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.level.cmp(&other.level).then_with(|| {
            let distinct = |(a, b): &(&Self, &Self)| !ptr::eq(*a, *b);
            let (mut a, mut b) = (self, other);
            while let Some(parents) = a.from.zip(b.from).filter(distinct) {
                (a, b) = a.skip.zip(b.skip).filter(distinct).unwrap_or(parents);
            }
            // Ranks are equal only where a spot is outdated, and then any fixed order will do.
            (a.rank, ptr::from_ref(a)).cmp(&(b.rank, ptr::from_ref(b)))
        })
    }
}

impl PartialOrd for Spot<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Spot<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for Spot<'_> {}
