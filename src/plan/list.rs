//! An immutable list that is cheap to clone, so that reading a graph never borrows it for long.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use arrayvec::ArrayVec;

const INLINE: usize = 4;

/// A slice that is stored inline when short and shared when long.
#[derive(Clone)]
pub struct List<T>(Repr<T>);

#[derive(Clone)]
enum Repr<T> {
    Inline(ArrayVec<T, INLINE>),
    Shared(Arc<[T]>),
}

impl<T: Clone> List<T> {
    /// The items, for changing in place. Clones are not affected.
    pub fn make_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Repr::Inline(items) => items,
            Repr::Shared(items) => Arc::make_mut(items),
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Repr::Inline(ArrayVec::new()))
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Repr::Inline(items) => items,
            Repr::Shared(items) => items,
        }
    }
}

impl<T> FromIterator<T> for List<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items = items.into_iter();
        if items.size_hint().0 > INLINE {
            return Self(Repr::Shared(items.collect()));
        }
        let mut inline = ArrayVec::new();
        while let Some(item) = items.next() {
            if let Err(full) = inline.try_push(item) {
                let all = inline.into_iter().chain([full.element()]).chain(items);
                return Self(Repr::Shared(all.collect()));
            }
        }
        Self(Repr::Inline(inline))
    }
}

impl<T: Clone> From<&[T]> for List<T> {
    #[inline]
    fn from(items: &[T]) -> Self {
        Self(items.try_into().map_or_else(|_| Repr::Shared(items.into()), Repr::Inline))
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        if items.len() > INLINE { Self(Repr::Shared(items.into())) } else { Self::from_iter(items) }
    }
}

impl<T, const N: usize> From<[T; N]> for List<T> {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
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
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<T: fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
