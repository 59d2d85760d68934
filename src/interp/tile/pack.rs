//! Moves a tile's active rows together, and back again.

use super::mask::{EVEN_ROWS, ODD_ROWS};
use super::{CHUNK, Chunk, Column, Form, Frame, Tile};
use crate::interp::simd::vectorised;
use fearless_simd::prelude::*;

impl Frame {
    /// The frame that the active rows make when they are moved together.
    pub fn packed(&self) -> Frame {
        Frame::new(self.isa, self.count)
    }

    /// The first active row, if just every other row is active, as on a chequerboard.
    pub fn alternation(&self) -> Option<usize> {
        let first = usize::from(self.active.0[0] & 1 == 0);
        (self.count == (self.rows + 1 - first) / 2 && self.active.within([EVEN_ROWS, ODD_ROWS][first]) == self.active)
            .then_some(first)
    }

    /// The active rows' words, moved together.
    pub fn pack(&self, column: &Column) -> Column {
        if self.count == self.rows || column.same().is_some() {
            return column.clone();
        }
        if self.count == 1 {
            return Column::word(column.at(self.active.lanes().next().unwrap_or(0)));
        }
        if let Form::Ramp(ramp) = column.form()
            && let Some(first) = self.alternation()
        {
            return Column::ramp(ramp.at(first), ramp.stride.wrapping_mul(2), self.count);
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
        let keeps_old = old.is_some();
        let mut tile = old.map_or_else(Tile::new, |old| self.writable(old));
        let (chunks, words) = (tile[..self.padded()].as_chunks_mut().0, &words[..]);
        vectorised!(self.isa, simd => {
            let mut count = 0;
            for (chunk, &active) in chunks.iter_mut().zip(&self.active.0) {
                unpack_chunk(simd, &words[count..][..CHUNK], active, keeps_old, chunk);
                count += active.count_ones() as usize;
            }
        });
        tile.into()
    }
}

#[inline(always)]
fn pack_chunk<S: Simd>(simd: S, chunk: &Chunk, active: u64, packed: &mut [u32]) {
    let lanes = S::u32s::LEN;
    if active == EVEN_ROWS || active == ODD_ROWS {
        for (pair, out) in chunk.chunks_exact(2 * lanes).zip(packed.chunks_exact_mut(lanes)) {
            let (early, late) = (S::u32s::from_slice(simd, &pair[..lanes]), S::u32s::from_slice(simd, &pair[lanes..]));
            if active == EVEN_ROWS { early.unzip_low(late) } else { early.unzip_high(late) }.store_slice(out);
        }
    } else if active != 0 {
        for start in (0..CHUNK).step_by(lanes) {
            let before = (active & ((1 << start) - 1)).count_ones() as usize;
            let kept = S::mask32s::from_bitmask(simd, active >> start);
            let words = S::u32s::from_slice(simd, &chunk[start..][..lanes]);
            words.compress(kept).store_slice(&mut packed[before..][..lanes]);
        }
    }
}

#[inline(always)]
fn unpack_chunk<S: Simd>(simd: S, packed: &[u32], active: u64, keeps_old: bool, chunk: &mut Chunk) {
    let lanes = S::u32s::LEN;
    if !keeps_old && (active == EVEN_ROWS || active == ODD_ROWS) {
        for (pair, words) in chunk.chunks_exact_mut(2 * lanes).zip(packed.chunks_exact(lanes)) {
            let words = S::u32s::from_slice(simd, words);
            let (early, late) = words.interleave(words);
            early.store_slice(&mut pair[..lanes]);
            late.store_slice(&mut pair[lanes..]);
        }
    } else if active != 0 {
        for start in (0..CHUNK).step_by(lanes) {
            let before = (active & ((1 << start) - 1)).count_ones() as usize;
            let (kept, out) = (S::mask32s::from_bitmask(simd, active >> start), &mut chunk[start..][..lanes]);
            let next = S::u32s::from_slice(simd, &packed[before..][..lanes]);
            next.expand_merge(kept, S::u32s::from_slice(simd, out)).store_slice(out);
        }
    }
}
