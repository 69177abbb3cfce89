//! The texts of operators, stored so that what two have in common is there once.

use serde::Serialize;

use crate::util::{IndexSet, hash_of};

/// About how many items of a list make one piece.
const ITEMS_IN_A_PIECE: u64 = 16;
/// About how long a number is on the page, with its comma.
pub(super) const NUMBER_BYTES: usize = 6;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Texts {
    pieces: IndexSet<String>,
    /// Each text, as the numbers of its pieces.
    texts: IndexSet<Box<[u32]>>,
    /// About how much of the page they take.
    #[serde(skip)]
    pub bytes: usize,
}

impl Texts {
    /// The number of `text`.
    ///
    /// A piece ends with an item whose own text says so, and not after a fixed length. So a change
    /// to one item of a long list leaves the pieces before and after it as they were.
    pub fn number(&mut self, text: &str) -> u32 {
        let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
        for item in text.split_inclusive(',') {
            end += item.len();
            if end == text.len() || hash_of(item).is_multiple_of(ITEMS_IN_A_PIECE) {
                pieces.push(self.piece(&text[start..end]));
                start = end;
            }
        }
        let bytes = NUMBER_BYTES * pieces.len();
        let (number, is_new) = self.texts.insert_full(pieces.into());
        self.bytes += if is_new { bytes } else { 0 };
        number as u32
    }

    fn piece(&mut self, piece: &str) -> u32 {
        self.pieces.get_index_of(piece).unwrap_or_else(|| {
            self.bytes += piece.len();
            self.pieces.insert_full(piece.into()).0
        }) as u32
    }
}
