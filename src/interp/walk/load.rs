//! Reads planes and tables. Where the IR leaves a word arbitrary because an index is past the end, it is the last.

use super::Walker;
use super::stencil::Lines;
use crate::interp::planes::{Planes, Window};
use crate::interp::tile::{Column, Form, Ramp, Tile};
use crate::ir::{Shift, Value};

/// `table[index]`, or its last word, or 0 if it has none.
#[inline(always)]
fn entry(table: &[u32], index: u32) -> u32 {
    table.get(index as usize).or(table.last()).copied().unwrap_or(0)
}

impl Window<'_> {
    #[inline(always)]
    fn word(&self, row: u32) -> u32 {
        entry(self.words, self.place(row as isize) as u32)
    }
}

impl Walker {
    #[inline(always)]
    pub(super) fn load(&self, window: Window, row: &Column) -> Column {
        let from = |row: u32| window.words.get(window.place(row as isize) as usize..).unwrap_or_default();
        match row.form() {
            Form::Ramp(Ramp { first, stride: 1 }) if let Some(words) = from(first).get(..self.frame.rows) => {
                let mut tile = Tile::new();
                tile[..words.len()].copy_from_slice(words);
                tile.into()
            }
            _ => self.map(row, |row| window.word(row)),
        }
    }

    pub(super) fn look_up(&self, index: Value, table: &[u32]) -> Column {
        self.map(&self[index], |index| entry(table, index))
    }

    fn neighbour(&self, row: &Column, shift: &Shift, lane: usize) -> Option<u32> {
        shift.fixed(shift.offset.map(|offset| self[offset].at(lane))).neighbour(row.at(lane))
    }

    #[inline(never)]
    pub(super) fn neighbours(&self, row: &Column, shift: &Shift) -> Column {
        let is_shared = row.same().is_some() && self.fixed(shift).is_some();
        self.row_by_row(is_shared, |lane| self.neighbour(row, shift, lane).unwrap_or(0))
    }

    #[inline(never)]
    pub(super) fn load_neighbour(&self, window: Window, row: &Column, shift: &Shift, outside: u32) -> Column {
        match (row.form(), self.fixed(shift)) {
            (Form::Ramp(Ramp { first, stride: 1 }), Some(shift)) => {
                Lines::new(shift.extent, first, self.frame.rows).neighbours(window, &shift, outside).into()
            }
            (_, fixed) => self.row_by_row(row.same().is_some() && fixed.is_some(), |lane| {
                self.neighbour(row, shift, lane).map_or(outside, |row| window.word(row))
            }),
        }
    }

    #[inline(never)]
    pub(super) fn load_indexed(&self, planes: &Planes, choices: &[usize], index: Value, row: Value) -> Column {
        let window = |index: u32| planes.window(choices[(index as usize).min(choices.len() - 1)]);
        match (self[index].same(), self[row].same()) {
            (Some(index), _) => self.load(window(index), &self[row]),
            (_, Some(row)) if choices.len() < self.frame.count => {
                let table: Vec<u32> = (0..choices.len() as u32).map(|index| window(index).word(row)).collect();
                self.look_up(index, &table)
            }
            _ => self.row_by_row(false, |lane| window(self[index].at(lane)).word(self[row].at(lane))),
        }
    }

    #[inline(never)]
    pub(super) fn pick(&self, index: Value, options: &[Value]) -> Column {
        let option = |index: u32| &self[options[(index as usize).min(options.len() - 1)]];
        match self[index].same() {
            Some(index) => option(index).clone(),
            None => self.row_by_row(false, |lane| option(self[index].at(lane)).at(lane)),
        }
    }

    /// A function of each row's word.
    #[inline(always)]
    fn map(&self, column: &Column, function: impl Fn(u32) -> u32) -> Column {
        if let Some(word) = column.same() {
            return Column::word(function(word));
        }
        let (words, mut tile) = (self.frame.stored(column), Tile::new());
        tile[..self.frame.rows].iter_mut().zip(&*words).for_each(|(result, &word)| *result = function(word));
        tile.into()
    }

    /// The word of each active row. If it `is_shared`, one stands for all.
    fn row_by_row(&self, is_shared: bool, word: impl Fn(usize) -> u32) -> Column {
        if is_shared {
            return Column::word(word(0));
        }
        let mut tile = Tile::new();
        let words = &mut tile[..];
        self.frame.active.lanes().for_each(|lane| words[lane] = word(lane));
        tile.into()
    }
}
