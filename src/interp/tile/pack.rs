//! Moves a tile's active rows together, and back again.

use super::{CHUNK, Chunk, Column, Frame, Tile};
use crate::interp::simd::vectorised;
use fearless_simd::prelude::*;

impl Frame {
    /// The frame that the active rows make when they are moved together.
    pub fn packed(&self) -> Frame {
        Frame::new(self.isa, self.count)
    }

    /// The active rows' words, moved together.
    pub fn pack(&self, column: &Column) -> Column {
        if self.count == self.rows || column.same().is_some() {
            return column.clone();
        }
        if self.count == 1 {
            return Column::word(column.at(self.first_active()));
        }
        let (words, mut tile) = (self.stored(column), Tile::new());
        let (chunks, packed) = (words[..self.padded()].as_chunks().0, &mut tile[..]);
        vectorised!(self.isa, simd => {
            let mut count = 0;
            for (chunk, &active) in chunks.iter().zip(&self.active.0) {
                pack_chunk(simd, chunk, active, &mut packed[count..][..CHUNK]);
                count += active.count_ones() as usize;
            }
        });
        tile.into()
    }

    /// Undoes [`Frame::pack`]. The rows that are not active keep `old`, or get arbitrary words.
    pub fn unpack(&self, old: Option<Column>, packed: &Column) -> Column {
        if packed.same().is_some() {
            return old.map_or_else(|| packed.clone(), |old| self.blend(old, packed));
        }
        // Only a tile has words to spare after the last row.
        let words = packed.tile().cloned().unwrap_or_else(|| self.packed().writable(packed.clone()));
        let mut tile = old.map_or_else(Tile::new, |old| self.writable(old));
        let (chunks, words) = (tile[..self.padded()].as_chunks_mut().0, &words[..]);
        vectorised!(self.isa, simd => {
            let mut count = 0;
            for (chunk, &active) in chunks.iter_mut().zip(&self.active.0) {
                unpack_chunk(simd, &words[count..][..CHUNK], active, chunk);
                count += active.count_ones() as usize;
            }
        });
        tile.into()
    }
}

#[inline(always)]
fn pack_chunk<S: Simd>(simd: S, chunk: &Chunk, active: u64, packed: &mut [u32]) {
    let lanes = S::u32s::LEN;
    if active != 0 {
        for start in (0..CHUNK).step_by(lanes) {
            let before = (active & ((1 << start) - 1)).count_ones() as usize;
            let kept = S::mask32s::from_bitmask(simd, active >> start);
            let words = S::u32s::from_slice(simd, &chunk[start..][..lanes]);
            words.compress(kept).store_slice(&mut packed[before..][..lanes]);
        }
    }
}

#[inline(always)]
fn unpack_chunk<S: Simd>(simd: S, packed: &[u32], active: u64, chunk: &mut Chunk) {
    let lanes = S::u32s::LEN;
    if active != 0 {
        for start in (0..CHUNK).step_by(lanes) {
            let before = (active & ((1 << start) - 1)).count_ones() as usize;
            let (kept, out) = (S::mask32s::from_bitmask(simd, active >> start), &mut chunk[start..][..lanes]);
            let next = S::u32s::from_slice(simd, &packed[before..][..lanes]);
            next.expand_merge(kept, S::u32s::from_slice(simd, out)).store_slice(out);
        }
    }
}
