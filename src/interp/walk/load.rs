//! Reads planes: row after row, shifted by a stencil, or gathered.

use super::Walker;
use super::stencil::Stencil;
use crate::interp::planes::Window;
use crate::interp::tile::{Column, Form, Formula, Ramp, Tile};
use crate::ir::Value;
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

    #[inline(never)]
    pub(super) fn load_neighbour(
        &self,
        window: Window,
        row: &Column,
        stencil: &Stencil,
        outside: Option<u32>,
    ) -> Column {
        let (rows, plane) = (self.frame.rows, window.words);
        if let Form::Ramp(Ramp { first, stride: 1 }) = row.form()
            && stencil.covers(first as usize + rows, plane)
        {
            let (source, length) = stencil.run(first);
            if length >= rows {
                let outside = outside.filter(|_| stencil.meets_edge(first as usize, source));
                return outside.map_or_else(|| self.load_consecutive(&plane[source..]), Column::word);
            }
            if let Some(words) = stencil.copy(plane, first as usize, rows, outside) {
                return words.into();
            }
        }
        let neighbours = stencil.rows(&self.frame, row);
        let words = self.load(window, &neighbours);
        let Some(outside) = outside else { return words };
        let arguments = [row, &Column::word(stencil.distance as u32), &neighbours, &words, &Column::word(outside)];
        let [words] = self.frame.apply::<5, 1, UnlessAtEdge>(arguments);
        words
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
        let mut tile = Tile::new();
        for (lane, word) in tile[..self.frame.rows].iter_mut().enumerate() {
            *word = option(indices[lane]).map_or(0, |option| option.at(lane));
        }
        tile.into()
    }
}

struct UnlessAtEdge;

impl Formula<5, 1> for UnlessAtEdge {
    #[inline(always)]
    fn of([row, distance, neighbour, word, outside]: [u32; 5]) -> [u32; 1] {
        [if row.wrapping_add(distance) == neighbour { word } else { outside }]
    }
}
