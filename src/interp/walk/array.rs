//! The arrays that rows keep for themselves.
//!
//! The column of an array's value holds each row's place in the array's memory. So it follows its row like any other
//! value when rows are packed, or when an inner `Each` takes the outer rows one at a time.

use super::Walker;
use crate::interp::tile::{Column, Form, Ramp, Tile};
use crate::ir::Value;
use rustc_hash::FxHashMap;

/// The memory of each `Array` instruction, which is used again each time that it runs.
pub type Arrays = FxHashMap<Value, Memory>;

/// The first element of every row, then the second, and so on, so that rows at one index are side by side.
#[derive(Default)]
pub struct Memory {
    words: Vec<u32>,
    rows: usize,
}

impl Memory {
    fn place(&self, index: u32, row: u32) -> usize {
        index as usize * self.rows + row as usize
    }

    /// Where the words of a tile's rows are, if they are side by side.
    fn run(&self, index: &Column, places: &Column, rows: usize) -> Option<std::ops::Range<usize>> {
        let Form::Ramp(Ramp { first, stride: 1 }) = places.form() else { return None };
        let start = self.place(index.same()?, first);
        (start + rows <= self.words.len()).then_some(start..start + rows)
    }
}

impl Walker {
    #[inline(never)]
    pub(super) fn make_array(&mut self, words: &[Value], array: Value) {
        let (rows, memory) = (self.frame.rows, self.arrays.entry(array).or_default());
        memory.rows = rows;
        memory.words.clear();
        for word in words.iter().map(|word| &self.columns[word.index()]) {
            match word.same() {
                Some(word) => memory.words.extend(std::iter::repeat_n(word, rows)),
                None => memory.words.extend_from_slice(&self.frame.stored(word)[..rows]),
            }
        }
        self[array] = Column::ramp(0, 1, rows);
    }

    #[inline(never)]
    pub(super) fn load_element(&self, array: Value, index: Value) -> Column {
        let Some(memory) = self.arrays.get(&array) else { return Column::default() };
        let (rows, mut tile) = (self.frame.rows, Tile::new());
        if let Some(run) = memory.run(&self[index], &self[array], rows) {
            tile[..rows].copy_from_slice(&memory.words[run]);
        } else {
            let (indices, places) = (self.frame.stored(&self[index]), self.frame.stored(&self[array]));
            for ((word, &index), &row) in tile[..rows].iter_mut().zip(&indices[..]).zip(&places[..]) {
                *word = memory.words.get(memory.place(index, row)).copied().unwrap_or(0);
            }
        }
        if rows == 1 { Column::word(tile[0]) } else { tile.into() }
    }

    #[inline(never)]
    pub(super) fn store_element(&mut self, array: Value, index: Value, value: Value) {
        let Some(memory) = self.arrays.get_mut(&array) else { return };
        let [places, index, value] = [array, index, value].map(|value| &self.columns[value.index()]);
        let (rows, words) = (self.frame.rows, self.frame.stored(value));
        if let Some(run) = memory.run(index, places, rows).filter(|_| self.frame.count == rows) {
            return memory.words[run].copy_from_slice(&words[..rows]);
        }
        for lane in self.frame.active.lanes() {
            let place = memory.place(index.at(lane), places.at(lane));
            if let Some(word) = memory.words.get_mut(place) {
                *word = words[lane];
            }
        }
    }
}
