//! Sets of column positions.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use smallvec::SmallVec;

const BITS: usize = u64::BITS as usize;

/// A set of column positions, as Calcite's `ImmutableBitSet`. It displays as `{0, 2}`.
///
/// Sets are ordered as their ascending lists of members are.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Columns {
    /// Never ends in a zero word, so that equal sets are stored alike.
    words: SmallVec<[u64; 2]>,
}

impl Columns {
    /// The empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// All the positions in `range`.
    pub fn range(range: Range<usize>) -> Self {
        let below = |end: usize, word: usize| match end.saturating_sub(word * BITS) {
            count @ ..BITS => (1 << count) - 1,
            _ => u64::MAX,
        };
        let words = if range.is_empty() { 0 } else { range.end.div_ceil(BITS) };
        Self {
            words: (0..words).map(|at| below(range.end, at) & !below(range.start, at)).collect(),
        }
    }

    /// Adds a column.
    #[inline]
    pub fn insert(&mut self, column: usize) {
        match self.words.get_mut(column / BITS) {
            Some(word) => *word |= 1 << (column % BITS),
            None => self.insert_past_end(column),
        }
    }

    #[inline(never)]
    fn insert_past_end(&mut self, column: usize) {
        while self.words.len() < column / BITS {
            self.words.push(0);
        }
        self.words.push(1 << (column % BITS));
    }

    /// Takes a column out.
    pub fn remove(&mut self, column: usize) {
        if let Some(word) = self.words.get_mut(column / BITS) {
            *word &= !(1 << (column % BITS));
            self.trim();
        }
    }

    /// Whether `column` is a member.
    #[inline]
    pub fn contains(&self, column: usize) -> bool {
        self.word(column / BITS) >> (column % BITS) & 1 == 1
    }

    /// Whether there is no member.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// One more than the highest member, or 0.
    pub fn end(&self) -> usize {
        self.words.last().map_or(0, |w| self.words.len() * BITS - w.leading_zeros() as usize)
    }

    /// The members, ascending.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        Members { words: &self.words, rest: 0, end: 0 }
    }

    /// How many members come before `column`, if it is a member.
    #[inline]
    pub fn position(&self, column: usize) -> Option<usize> {
        self.contains(column).then(|| {
            let partial = self.words[column / BITS] & ((1 << (column % BITS)) - 1);
            let whole = self.words[..column / BITS].iter();
            whole.fold(partial.count_ones(), |sum, word| sum + word.count_ones()) as usize
        })
    }

    /// Whether every member is in `other`.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.words.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }

    /// Whether some member is in `other`.
    pub fn intersects(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).any(|(a, b)| a & b != 0)
    }

    /// The members of either set.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    /// The members of both sets.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b)
    }

    /// The members that are not in `other`.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    /// Every member moved by `offset`. Those that would fall below zero are dropped.
    #[must_use]
    pub fn shift(&self, offset: isize) -> Self {
        self.iter().filter_map(|column| column.checked_add_signed(offset)).collect()
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    fn combine(&self, other: &Self, bits: impl Fn(u64, u64) -> u64) -> Self {
        let length = self.words.len().max(other.words.len());
        let words = (0..length).map(|index| bits(self.word(index), other.word(index))).collect();
        let mut set = Self { words };
        set.trim();
        set
    }

    fn trim(&mut self) {
        while self.words.last() == Some(&0) {
            self.words.pop();
        }
    }
}

#[derive(Clone)]
struct Members<'a> {
    words: &'a [u64],
    /// What is left of the word before `words`, and the position at which that ends.
    rest: u64,
    end: usize,
}

impl Iterator for Members<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.rest == 0 {
            (self.rest, self.end) = (*self.words.split_off_first()?, self.end + BITS);
        }
        let member = self.end - BITS + self.rest.trailing_zeros() as usize;
        self.rest &= self.rest - 1;
        Some(member)
    }
}

impl Extend<usize> for Columns {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, columns: I) {
        columns.into_iter().for_each(|column| self.insert(column));
    }
}

impl FromIterator<usize> for Columns {
    fn from_iter<I: IntoIterator<Item = usize>>(columns: I) -> Self {
        let mut set = Self::new();
        set.extend(columns);
        set
    }
}

impl<const N: usize> From<[usize; N]> for Columns {
    fn from(columns: [usize; N]) -> Self {
        columns.into_iter().collect()
    }
}

impl Clone for Columns {
    #[inline]
    fn clone(&self) -> Self {
        Self { words: SmallVec::from_slice(&self.words) }
    }
}

impl Ord for Columns {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.iter().cmp(other.iter())
    }
}

impl PartialOrd for Columns {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.iter().format(", "))
    }
}

impl fmt::Debug for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_that_span_words_behave_as_small_ones() {
        let set = Columns::from([1, 64, 200]);
        assert_eq!((set.len(), set.end(), set.position(200)), (3, 201, Some(2)));
        assert_eq!(set.difference(&[200].into()), [1, 64].into());
        for range in [0..0, Range { start: 70, end: 3 }, 0..64, 63..65, 130..200] {
            assert_eq!(Columns::range(range.clone()), range.collect());
        }
        assert_eq!(set.shift(-2).to_string(), "{62, 198}");
        assert!(Columns::from([64]).is_subset(&set) && !set.is_subset(&[1, 64].into()));
    }
}
