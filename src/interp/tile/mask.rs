//! A set of a tile's rows.

use super::{CHUNK, TILE};

/// A bit for each row, and a word for each chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub [u64; TILE / CHUNK]);

impl Mask {
    pub const NONE: Mask = Mask([0; _]);

    /// The first `rows` rows.
    #[inline]
    pub fn first(rows: usize) -> Mask {
        if rows == TILE {
            return Mask([u64::MAX; _]);
        }
        let mut mask = Mask::NONE;
        mask.0[..rows / CHUNK].iter_mut().for_each(|bits| *bits = u64::MAX);
        mask.0[rows / CHUNK] = (1 << (rows % CHUNK)) - 1;
        mask
    }

    /// How many chunks have a row in the set.
    pub fn chunks(&self) -> usize {
        self.0.iter().filter(|&&bits| bits != 0).count()
    }

    pub fn without(&self, other: &Mask) -> Mask {
        Mask(std::array::from_fn(|chunk| self.0[chunk] & !other.0[chunk]))
    }

    /// The rows, in order.
    pub fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let (mut chunks, mut chunk) = (self.0, 0);
        std::iter::from_fn(move || {
            while *chunks.get(chunk)? == 0 {
                chunk += 1;
            }
            let lane = chunk * CHUNK + chunks[chunk].trailing_zeros() as usize;
            chunks[chunk] &= chunks[chunk] - 1;
            Some(lane)
        })
    }
}
