//! The rows being run, and the loops that test, pick out and merge columns over them.

use super::column::Stored;
use super::{CHUNK, Column, Form, Mask, Tile};
use crate::interp::simd::{Isa, vectorised};
use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

/// The rows of a tile. Operations compute all of them, but only the active ones' results matter.
#[derive(Clone, Copy)]
pub struct Frame {
    pub isa: Isa,
    pub rows: usize,
    pub active: Mask,
    /// How many rows are active. Nodes run only while there is one.
    pub count: usize,
}

impl Frame {
    /// `rows` rows, all active.
    #[inline]
    pub fn new(isa: Isa, rows: usize) -> Frame {
        Frame { isa, rows, active: Mask::first(rows), count: rows }
    }

    #[inline]
    pub fn chunks(&self) -> usize {
        self.rows.div_ceil(CHUNK)
    }

    /// The rows, rounded up to whole chunks.
    #[inline]
    pub fn padded(&self) -> usize {
        self.chunks() * CHUNK
    }

    /// The same rows, with only those active whose `condition` is not 0.
    #[inline]
    pub fn keeping(&self, condition: &Column) -> Frame {
        match condition.form() {
            Form::Same(0) => Frame { active: Mask::NONE, count: 0, ..*self },
            Form::Same(_) => *self,
            _ => self.comparing(&self.stored(condition), 0, false),
        }
    }

    /// The same rows, with only those active whose word is `word`, or with only the others.
    pub fn comparing(&self, words: &[u32], word: u32, equal: bool) -> Frame {
        let mut kept = Frame { count: 0, ..*self };
        let flip = if equal { 0 } else { u64::MAX };
        vectorised!(self.isa, simd => {
            let mut count = 0;
            for (chunk, active) in words[..self.padded()].as_chunks::<CHUNK>().0.iter().zip(&mut kept.active.0) {
                let mut bits = 0;
                for (place, vector) in chunk.as_chunks().0.iter().enumerate() {
                    bits |= u32x16::load_array_ref(simd, vector).simd_eq(word).to_bitmask() << (16 * place);
                }
                *active &= bits ^ flip;
                count += active.count_ones() as usize;
            }
            kept.count = count;
        });
        kept
    }

    /// The lane of the first active row.
    pub fn first_active(&self) -> usize {
        self.active.lanes().next().unwrap_or(0)
    }

    /// The same rows, with only the first `count` active ones still active.
    pub fn first_active_rows(&self, count: usize) -> Frame {
        let Some(end) = self.active.lanes().nth(count) else { return *self };
        Frame { active: self.active.without(&self.active.without(&Mask::first(end))), count, ..*self }
    }

    /// The same rows, with those active here but not in `part`.
    pub fn without(&self, part: &Frame) -> Frame {
        Frame { active: self.active.without(&part.active), count: self.count - part.count, ..*self }
    }

    /// A column's words in memory.
    #[inline(always)]
    pub fn stored(&self, column: &Column) -> Stored {
        Stored(match column.form() {
            Form::Same(word) => self.count_from(word, 0).into(),
            Form::Ramp(ramp) => self.count_from(ramp.first, ramp.stride).into(),
            Form::Stored(_) => column.clone(),
        })
    }

    /// A column's words in a tile that can be written. They are copied only if they are shared.
    pub fn writable(&self, column: Column) -> Tile {
        let words = self.stored(&column);
        drop(column);
        if let Some(tile) = words.0.tile().filter(|tile| !tile.is_shared()) {
            return tile.clone();
        }
        let mut copy = Tile::new();
        copy[..self.padded()].copy_from_slice(&words[..self.padded()]);
        copy
    }

    fn count_from(&self, first: u32, stride: u32) -> Tile {
        let mut tile = Tile::new();
        let chunks = tile[..self.padded()].as_chunks_mut::<CHUNK>().0;
        vectorised!(self.isa, simd => {
            let mut next = u32x16::from_fn(simd, |lane| lane as u32) * stride + first;
            for chunk in chunks {
                for vector in chunk.as_chunks_mut().0 {
                    next.store_array(vector);
                    next += stride.wrapping_mul(16);
                }
            }
        });
        tile
    }

    /// A column's words in the active rows, and `filler` in the rest of the padded rows.
    pub fn filled(&self, column: &Column, filler: u32) -> Stored {
        if self.count == self.padded() {
            return self.stored(column);
        }
        let (words, mut tile) = (self.stored(column), Tile::new());
        let chunks = tile[..self.padded()].as_chunks_mut::<CHUNK>().0.iter_mut().zip(words.as_chunks::<CHUNK>().0);
        vectorised!(self.isa, simd => for ((out, chunk), bits) in chunks.zip(&self.active.0) {
            for (place, (out, vector)) in out.as_chunks_mut().0.iter_mut().zip(chunk.as_chunks().0).enumerate() {
                let active = mask32x16::from_bitmask(simd, bits >> (16 * place));
                active.select(u32x16::load_array_ref(simd, vector), u32x16::splat(simd, filler)).store_array(out);
            }
        });
        Stored(tile.into())
    }

    /// `new` in the active rows, and `old` in the rest.
    pub fn blend(&self, old: Column, new: &Column) -> Column {
        if old.same().is_some() && old.same() == new.same() {
            return old;
        }
        let (words, mut tile) = (self.stored(new), self.writable(old));
        let chunks = tile[..self.padded()].as_chunks_mut::<CHUNK>().0.iter_mut().zip(words.as_chunks::<CHUNK>().0);
        vectorised!(self.isa, simd => for ((out, chunk), bits) in chunks.zip(&self.active.0) {
            for (place, (out, vector)) in out.as_chunks_mut().0.iter_mut().zip(chunk.as_chunks().0).enumerate() {
                let active = mask32x16::from_bitmask(simd, bits >> (16 * place));
                active.select(u32x16::load_array_ref(simd, vector), u32x16::load_array_ref(simd, out)).store_array(out);
            }
        });
        tile.into()
    }

    /// The least and the greatest of the first `rows` words.
    pub fn bounds(&self, words: &[u32]) -> (u32, u32) {
        vectorised!(self.isa, _ => {
            let (mut least, mut greatest) = (u32::MAX, 0);
            for &word in &words[..self.rows] {
                (least, greatest) = (least.min(word), greatest.max(word));
            }
            (least, greatest)
        })
    }
}
