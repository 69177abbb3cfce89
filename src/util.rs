//! Small things that every layer needs.

/// The one place that names `fxhash`, which is unmaintained (RUSTSEC-2025-0057).
pub(crate) type BuildHasher = fxhash::FxBuildHasher;
pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, BuildHasher>;
pub(crate) type HashSet<T> = std::collections::HashSet<T, BuildHasher>;
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, BuildHasher>;
pub(crate) type IndexSet<T> = indexmap::IndexSet<T, BuildHasher>;

/// A map that nearly always has a few keys. Searching those is quicker than making a table.
pub(crate) struct SmallMap<K, V> {
    /// A bit for the hash of each key, so that most of those that are absent need no search.
    hashes: u64,
    first: arrayvec::ArrayVec<(K, V), 32>,
    others: Option<HashMap<K, V>>,
}

impl<K, V> Default for SmallMap<K, V> {
    #[inline]
    fn default() -> Self {
        Self { hashes: 0, first: Default::default(), others: None }
    }
}

impl<K: Copy + Eq + std::hash::Hash, V: Copy> SmallMap<K, V> {
    #[inline]
    fn bit(key: K) -> u64 {
        1 << (fxhash::hash64(&key) >> 58)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        if self.hashes & Self::bit(key) == 0 { None } else { self.search(key) }
    }

    fn search(&self, key: K) -> Option<V> {
        let listed = self.first.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
        listed.or_else(|| self.others.as_ref()?.get(&key).copied())
    }

    /// Sets the value of `key`, and says whether the key is new.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> bool {
        let is_absent = self.hashes & Self::bit(key) == 0;
        self.hashes |= Self::bit(key);
        is_absent && self.first.try_push((key, value)).is_ok() || self.replace(key, value)
    }

    #[inline(never)]
    fn replace(&mut self, key: K, value: V) -> bool {
        if let Some(entry) = self.first.iter_mut().find(|entry| entry.0 == key) {
            entry.1 = value;
            return false;
        }
        self.first.try_push((key, value)).is_ok()
            || self.others.get_or_insert_default().insert(key, value).is_none()
    }
}

/// A hash that is the same in every run, and mixed well enough to be summed with others.
pub(crate) fn hash_of(value: impl std::hash::Hash) -> u64 {
    let hash = fxhash::hash64(&value);
    (hash ^ hash >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9).rotate_left(31)
}

/// Guards one level of a recursion whose depth the input decides.
#[inline]
pub(crate) fn deep<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 * 1024, 4 * 1024 * 1024, level)
}

/// Whether a text that is being written is within `limit`. One that gets large is given room up
/// to the limit at once, since doubling it all the way would take four times that.
#[inline]
pub(crate) fn fits(text: &mut String, limit: usize) -> bool {
    if text.len() > limit / 8 && text.capacity() < limit {
        text.reserve_exact(limit + limit / 16 - text.len());
    }
    text.len() <= limit
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // Edit distance is quadratic, and nothing this long is a slip of the hand.
    if word.len() > 256 {
        return None;
    }
    let word = word.to_uppercase();
    candidates
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&word, &name.to_uppercase()), name))
        .filter(|&(distance, _)| distance <= (word.len() / 3).max(1))
        .min()
        .map(|(_, name)| name)
}

/// Java's `String.hashCode`, which decides the order of Calcite's hash sets.
pub(crate) fn java_hash(text: &str) -> u32 {
    text.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// The bucket of a key in a Java `HashMap` of so many, a power of two. That iterates by bucket, and
/// then by age.
pub(crate) fn java_bucket(hash: u32, buckets: usize) -> usize {
    (hash ^ hash >> 16) as usize % buckets
}
