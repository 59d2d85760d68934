//! The rows being run, and the kernels that test, pick out and merge columns over them.

use super::mask::{EVEN_ROWS, ODD_ROWS};
use super::{CHUNK, Column, Form, Mask, Ramp, Stored, Tile};
use crate::interp::simd::{Isa, vectorised};
use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

/// The rows of a tile. Kernels compute all of them, but only the active ones' results matter.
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
            _ if condition.is_parities() => {
                let active = self.active.within(if condition.at(0) == 0 { ODD_ROWS } else { EVEN_ROWS });
                Frame { active, count: vectorised!(self.isa, _ => active.count()), ..*self }
            }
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

    /// The same column, as a ramp if its stored words happen to be one, as a table's ids often are.
    pub fn simplified(&self, column: &Column) -> Column {
        let Form::Stored(words) = column.form() else { return column.clone() };
        let (words, ramp) = (&words[..self.rows], Ramp { first: words[0], stride: words[1].wrapping_sub(words[0]) });
        let matches = words[self.rows - 1] == ramp.at(self.rows - 1)
            && vectorised!(self.isa, _ => words.iter().enumerate().fold(0, |any, (lane, word)| any | (word ^ ramp.at(lane))))
                == 0;
        if matches { Column::ramp(ramp.first, ramp.stride, self.rows) } else { column.clone() }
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

    /// `table[index]` for each row, or an arbitrary word if there is no such entry.
    pub fn look_up(&self, table: &[u32], index: &Column) -> Column {
        let Some(last) = table.len().checked_sub(1) else { return Column::word(0) };
        let (indices, mut tile) = (self.stored(index), Tile::new());
        let (indices, words) = (&indices[..self.padded()], &mut tile[..self.padded()]);
        if table.len() <= 16 {
            let mut entries = [0; 16];
            entries[..table.len()].copy_from_slice(table);
            #[cfg(target_arch = "x86_64")]
            if let Isa::Avx2(simd) = self.isa {
                crate::interp::avx2::look_up(simd, &entries, table.len() <= 8, indices, words);
                return tile.into();
            }
            vectorised!(self.isa, simd => {
                let entries = u32x16::load_array(simd, entries);
                for (out, index) in words.as_chunks_mut().0.iter_mut().zip(indices.as_chunks().0) {
                    let bytes = (u32x16::load_array_ref(simd, index) & 15) * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3]);
                    entries.swizzle_dyn(bytes.to_bytes()).store_array(out);
                }
            });
        } else if self.count < self.rows / 4 {
            self.active.lanes().for_each(|lane| words[lane] = table[last.min(indices[lane] as usize)]);
        } else {
            let groups = words.as_chunks_mut::<8>().0.iter_mut().zip(indices.as_chunks::<8>().0);
            for (words, indices) in groups.take(self.rows.div_ceil(8)) {
                (0..8).for_each(|place| words[place] = table[last.min(indices[place] as usize)]);
            }
        }
        tile.into()
    }
}
