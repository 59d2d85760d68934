//! A set of a tile's rows.

use super::{CHUNK, TILE};

/// Every other row of a chunk.
pub const EVEN_ROWS: u64 = 0x5555_5555_5555_5555;
pub const ODD_ROWS: u64 = !EVEN_ROWS;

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

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, bits| any | bits) == 0
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// Only those of each chunk's rows that are in `pattern`.
    #[inline]
    pub fn within(&self, pattern: u64) -> Mask {
        Mask(self.0.map(|bits| bits & pattern))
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
