//! Computes a costly function of a whole number once for each of the few values that a tile holds.

use super::{Walk, Walker};
use crate::interp::code::Tabulated;
use crate::interp::planes::Planes;
use crate::interp::simd::vectorised;
use crate::interp::tile::{CHUNK, Column, Form, Formula, Frame};

/// As many as a vector instruction can look up.
const ENTRIES: u32 = 16;

/// The numbers `least + (index << shift)`, for each `index` below `count`.
struct Grid {
    least: u32,
    shift: u32,
    count: u32,
}

impl Walker {
    #[inline(never)]
    pub(super) fn tabulated(&mut self, node: &Tabulated, planes: &Planes) -> Walk {
        let Some(Grid { least, shift, count }) = Grid::around(&self.frame, &self[node.input]) else {
            return self.block(&node.plain, planes);
        };
        let (outer, rows) = (self.frame, count as usize);
        let input = std::mem::replace(&mut self[node.input], Column::ramp(least, 1 << shift, rows));
        self.frame = Frame::new(outer.isa, rows);
        self.block(&node.plain, planes)?;
        let table = self.frame.stored(&self[node.out]);
        self.frame = outer;
        let [index] = outer.apply::<3, 1, Place>([&input, &Column::word(least), &Column::word(shift)]);
        self[node.out] = outer.look_up(&table[..rows], &index);
        self[node.input] = input;
        Ok(())
    }
}

impl Grid {
    /// A short grid that has every word of a long column, if there is one.
    fn around(frame: &Frame, column: &Column) -> Option<Grid> {
        let (Form::Stored(words), true) = (column.form(), frame.rows >= 4 * CHUNK) else { return None };
        // The first chunk is enough to turn most columns down.
        Grid::of(frame, &words[..CHUNK]).and_then(|_| Grid::of(frame, &words[..frame.rows]))
    }

    fn of(frame: &Frame, words: &[u32]) -> Option<Grid> {
        let first = words[0];
        let (least, greatest, differing) = vectorised!(frame.isa, _ => {
            let (mut least, mut greatest, mut differing) = (i32::MAX, i32::MIN, 0);
            for &word in words {
                (least, greatest) = (least.min(word as i32), greatest.max(word as i32));
                differing |= word ^ first;
            }
            (least, greatest, differing)
        });
        let shift = differing.trailing_zeros() % u32::BITS;
        let last = greatest.abs_diff(least) >> shift;
        (last < ENTRIES).then(|| Grid { least: least as u32, shift, count: last + 1 })
    }
}

/// A word's index in a [`Grid`].
struct Place;

impl Formula<3, 1> for Place {
    #[inline(always)]
    fn of([word, least, shift]: [u32; 3]) -> [u32; 1] {
        [word.wrapping_sub(least).wrapping_shr(shift)]
    }
}
