//! An immutable list that is cheap to clone, so that reading a graph never borrows it for long.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

const INLINE: usize = 4;

/// A slice that is stored inline when short and shared when long.
#[derive(Clone)]
pub struct List<T>(Repr<T>);

/// With this layout the tag of a short list is its length, so reading one takes a single test.
#[derive(Clone)]
#[repr(usize)]
enum Repr<T> {
    Zero([T; 0]),
    One([T; 1]),
    Two([T; 2]),
    Three([T; 3]),
    Four([T; INLINE]),
    Shared(Arc<[T]>),
}

impl<T: Clone> List<T> {
    /// The items, for changing in place. Clones are not affected.
    #[inline]
    pub fn make_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Repr::Zero(items) => items,
            Repr::One(items) => items,
            Repr::Two(items) => items,
            Repr::Three(items) => items,
            Repr::Four(items) => items,
            Repr::Shared(items) => Arc::make_mut(items),
        }
    }
}

impl<T> List<T> {
    /// The list of at most [`INLINE`] items.
    #[inline]
    fn of_few(mut items: impl ExactSizeIterator<Item = T>) -> Self {
        let count = items.len();
        let mut next = || items.next().expect("the items were counted");
        Self(match count {
            0 => Repr::Zero([]),
            1 => Repr::One([next()]),
            2 => Repr::Two([next(), next()]),
            3 => Repr::Three([next(), next(), next()]),
            _ => Repr::Four([next(), next(), next(), next()]),
        })
    }
}

impl<T> Default for List<T> {
    #[inline]
    fn default() -> Self {
        Self(Repr::Zero([]))
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Repr::Zero(items) => items,
            Repr::One(items) => items,
            Repr::Two(items) => items,
            Repr::Three(items) => items,
            Repr::Four(items) => items,
            Repr::Shared(items) => items,
        }
    }
}

impl<T: Clone> FromIterator<T> for List<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        // One plain loop keeps each of the many copies of this function small.
        let mut all = SmallVec::<[T; 16]>::new();
        for item in items {
            all.push(item);
        }
        Self::from(&*all)
    }
}

impl<T: Clone> From<&[T]> for List<T> {
    #[inline]
    fn from(items: &[T]) -> Self {
        match items.len() {
            ..=INLINE => Self::of_few(items.iter().cloned()),
            _ => Self(Repr::Shared(items.into())),
        }
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        match items.len() {
            ..=INLINE => Self::of_few(items.into_iter()),
            _ => Self(Repr::Shared(items.into())),
        }
    }
}

impl<T, const N: usize> From<[T; N]> for List<T> {
    #[inline]
    fn from(items: [T; N]) -> Self {
        if N > INLINE { Self(Repr::Shared(items.into())) } else { Self::of_few(items.into_iter()) }
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: PartialEq> PartialEq for List<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for List<T> {}

impl<T: Ord> PartialOrd for List<T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ord> Ord for List<T> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (**self).cmp(other)
    }
}

impl<T: Hash> Hash for List<T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<T: fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
