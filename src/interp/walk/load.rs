//! Reads planes: row after row, shifted by a stencil, or gathered.

use super::Walker;
use super::stencil::{Lattice, OUTSIDE, Stencil};
use crate::interp::planes::{Planes, Window};
use crate::interp::tile::{Column, Form, Formula, Ramp, Tile};
use crate::ir::{Edge, Value};
use crate::ops::function;

impl Walker {
    #[inline(always)]
    pub(super) fn load(&self, Window { first_row, words }: Window, row: &Column) -> Column {
        let from = |row: u32| words.get((row as usize).wrapping_sub(first_row)..).unwrap_or_default();
        match row.form() {
            Form::Same(row) => Column::word(from(row).first().copied().unwrap_or(0)),
            Form::Ramp(Ramp { first, stride: 1 }) if from(first).len() >= self.frame.rows => {
                self.load_consecutive(from(first))
            }
            _ if first_row == 0 => self.frame.look_up(words, row),
            _ => {
                let [index] = self.frame.apply::<2, 1, function::Sub>([row, &Column::word(first_row as u32)]);
                self.frame.look_up(words, &index)
            }
        }
    }

    fn load_consecutive(&self, words: &[u32]) -> Column {
        let mut tile = Tile::new();
        tile[..self.frame.rows].copy_from_slice(&words[..self.frame.rows]);
        tile.into()
    }

    /// The stencil of a shift, if all the tile's rows are seen to have the same offset.
    fn stencil(&self, lattice: &Lattice) -> Option<Stencil> {
        let [x, y, z] = lattice.shift.offset.map(|offset| self[offset].same());
        Some(lattice.stencil([x?, y?, z?]))
    }

    /// The row of each row's neighbour, or [`OUTSIDE`].
    #[inline(never)]
    pub(super) fn neighbours(&self, row: &Column, lattice: &Lattice) -> Column {
        match self.stencil(lattice) {
            Some(stencil) => stencil.rows(&self.frame, row),
            None => self.row_by_row(|lane| {
                let shift = lattice.shift.fixed(lattice.shift.offset.map(|offset| self[offset].at(lane)));
                shift.neighbour(row.at(lane)).unwrap_or(OUTSIDE)
            }),
        }
    }

    #[inline(never)]
    pub(super) fn load_neighbour(&self, window: Window, row: &Column, lattice: &Lattice, outside: u32) -> Column {
        let (rows, plane) = (self.frame.rows, window.words);
        if let Form::Ramp(Ramp { first, stride: 1 }) = row.form()
            && let Some(stencil) = self.stencil(lattice)
            && stencil.covers(first as usize + rows, plane)
        {
            if let (source, length) = stencil.run(first)
                && length >= rows
            {
                return source.map_or(Column::word(outside), |source| self.load_consecutive(&plane[source..]));
            }
            if let Some(words) = stencil.copy(plane, first as usize, rows, outside) {
                return words.into();
            }
        }
        let neighbours = self.neighbours(row, lattice);
        let words = self.load(window, &neighbours);
        if !lattice.shift.edges.contains(&Edge::Open) {
            return words;
        }
        let [words] = self.frame.apply::<3, 1, UnlessOutside>([&neighbours, &words, &Column::word(outside)]);
        words
    }

    #[inline(never)]
    pub(super) fn load_indexed(&self, planes: &Planes, choices: &[usize], index: Value, row: Value) -> Column {
        let window = |index: u32| planes.window(choices[(index as usize).min(choices.len() - 1)]);
        let word = |index: u32, row: u32| {
            let Window { first_row, words } = window(index);
            words.get((row as usize).wrapping_sub(first_row)).copied().unwrap_or(0)
        };
        match (self[index].same(), self[row].same()) {
            (Some(index), _) => self.load(window(index), &self[row]),
            (_, Some(row)) if choices.len() < self.frame.count => {
                let table: Vec<u32> = (0..choices.len() as u32).map(|index| word(index, row)).collect();
                self.look_up(index, &table)
            }
            _ => self.row_by_row(|lane| word(self[index].at(lane), self[row].at(lane))),
        }
    }

    pub(super) fn look_up(&self, index: Value, table: &[u32]) -> Column {
        match self[index].same() {
            Some(index) => Column::word(table.get(index as usize).copied().unwrap_or(0)),
            None => self.frame.look_up(table, &self[index]),
        }
    }

    fn row_by_row(&self, word: impl Fn(usize) -> u32) -> Column {
        let mut tile = Tile::new();
        tile[..self.frame.rows].iter_mut().enumerate().for_each(|(lane, place)| *place = word(lane));
        tile.into()
    }

    #[inline(never)]
    pub(super) fn pick(&self, index: Value, options: &[Value]) -> Column {
        let option = |index: u32| options.get(index as usize).map(|&option| &self[option]);
        if let Some(index) = self[index].same() {
            return option(index).cloned().unwrap_or_default();
        }
        let table: Option<smallvec::SmallVec<u32, 32>> = options.iter().map(|&option| self[option].same()).collect();
        if let Some(table) = table {
            return self.frame.look_up(&table, &self[index]);
        }
        let indices = self.frame.stored(&self[index]);
        // Blending costs a few operations for each option, and choosing row by row about fifty.
        if options.len() <= 16 {
            return options.iter().zip(0..).skip(1).fold(self[options[0]].clone(), |picked, (&option, number)| {
                self.frame.comparing(&indices, number, true).blend(picked, &self[option])
            });
        }
        self.row_by_row(|lane| option(indices[lane]).map_or(0, |option| option.at(lane)))
    }
}

struct UnlessOutside;

impl Formula<3, 1> for UnlessOutside {
    #[inline(always)]
    fn of([neighbour, word, outside]: [u32; 3]) -> [u32; 1] {
        [if neighbour == OUTSIDE { outside } else { word }]
    }
}
