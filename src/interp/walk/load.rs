//! Reads planes: in place, shifted by a stencil, or gathered.

use super::Walker;
use super::divide::Divisor;
use crate::interp::memory::Words;
use crate::interp::simd::vectorised;
use crate::interp::tile::{Column, Form, Frame, Ramp, Tile};
use crate::ir::{Shift, Value};

impl Walker {
    #[inline(always)]
    pub(super) fn load(&self, plane: &Words, row: &Column) -> Column {
        match row.form() {
            Form::Same(row) => Column::word(plane.get(row as usize).copied().unwrap_or(0)),
            Form::Ramp(Ramp { first, stride: 1 }) if first as usize + self.frame.rows <= plane.len() => {
                self.load_consecutive(plane, first as usize)
            }
            _ => self.frame.look_up(plane, row),
        }
    }

    #[inline]
    fn load_consecutive(&self, plane: &Words, first: usize) -> Column {
        let rows = self.frame.rows;
        if self.owns_chunks {
            // SAFETY: the rows are in the plane, which has a spare chunk after them and outlives
            // the tile. A pass writes a plane in place only if each row reads just its own word.
            return unsafe { Column::in_place(plane.start().add(first), rows) };
        }
        let mut tile = Tile::new();
        // SAFETY: as above, and only the rows themselves are read.
        tile[..rows].copy_from_slice(unsafe { std::slice::from_raw_parts(plane.start().add(first).as_ptr(), rows) });
        tile.into()
    }

    #[inline(never)]
    pub(super) fn load_neighbour(&self, plane: &Words, row: &Column, stencil: &Stencil) -> Column {
        let rows = self.frame.rows;
        match row.form() {
            Form::Ramp(Ramp { first, stride: 1 }) if stencil.suits_lines(first, rows, plane.len()) => {
                match stencil.consecutive(stencil.cell(first), rows) {
                    Some(first) => self.load_consecutive(plane, first),
                    None => stencil.copy_lines(plane, first, rows).into(),
                }
            }
            _ => self.load(plane, &stencil.rows(&self.frame, row)),
        }
    }

    #[inline(never)]
    pub(super) fn pick(&self, index: Value, options: &[Value]) -> Column {
        let option = |index: u32| options.get(index as usize).map(|&option| &self[option]);
        if let Some(index) = self[index].same() {
            return option(index).cloned().unwrap_or_default();
        }
        let table: Option<smallvec::SmallVec<[u32; 32]>> = options.iter().map(|&option| self[option].same()).collect();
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

/// A [`Shift`], prepared for finding cells without dividing.
pub struct Stencil {
    shift: Shift,
    width: Divisor,
    height: Divisor,
}

type Cell = [u32; 3];

impl Stencil {
    pub fn new(shift: Shift) -> Stencil {
        let [width, height, _] = shift.extent.map(|extent| Divisor::new(extent.max(1)));
        Stencil { shift, width, height }
    }

    /// The row of each row's neighbour.
    pub fn rows(&self, frame: &Frame, row: &Column) -> Column {
        if let Some(row) = row.same() {
            return Column::word(self.neighbour(self.cell(row)));
        }
        let (rows, mut tile) = (frame.stored(row), Tile::new());
        let (rows, neighbours) = (&rows[..frame.padded()], &mut tile[..frame.padded()]);
        vectorised!(frame.isa, _ => self.find_all(rows, neighbours));
        tile.into()
    }

    #[inline(always)]
    fn find_all(&self, rows: &[u32], neighbours: &mut [u32]) {
        for (neighbour, &row) in neighbours.iter_mut().zip(rows) {
            *neighbour = self.neighbour(self.cell(row));
        }
    }

    #[inline(always)]
    fn cell(&self, row: u32) -> Cell {
        let [width, height, _] = self.shift.extent;
        let line = self.width.divide(row);
        let z = self.height.divide(line);
        [row - line * width, line - z * height, z]
    }

    /// Where a coordinate moves to along `axis`.
    #[inline(always)]
    fn moved(&self, axis: usize, coordinate: u32) -> u32 {
        let (extent, offset) = (self.shift.extent[axis], self.shift.offset[axis]);
        let moved = coordinate.wrapping_add_signed(offset);
        let wrapped = if offset < 0 { moved.wrapping_add(extent) } else { moved.wrapping_sub(extent) };
        let nearest = if offset < 0 { 0 } else { extent.wrapping_sub(1) };
        let outside = if self.shift.wraps[axis] { wrapped } else { nearest };
        if moved < extent { moved } else { outside }
    }

    /// The first row of the line that a cell's neighbour is in.
    #[inline(always)]
    fn line_start(&self, [_, y, z]: Cell) -> u32 {
        let [width, height, _] = self.shift.extent;
        self.moved(2, z).wrapping_mul(height).wrapping_add(self.moved(1, y)).wrapping_mul(width)
    }

    #[inline(always)]
    fn neighbour(&self, cell: Cell) -> u32 {
        self.line_start(cell).wrapping_add(self.moved(0, cell[0]))
    }

    /// Whether `rows` rows from `first` are cells of the plane, in lines long enough to copy.
    fn suits_lines(&self, first: u32, rows: usize, plane_length: usize) -> bool {
        let cells: usize = self.shift.extent.iter().map(|&extent| extent as usize).product();
        self.shift.extent[0] >= 16 && first as usize + rows <= cells && cells <= plane_length
    }

    /// The first neighbour of `rows` cells from `start`, if the rest are known to follow it.
    #[inline(always)]
    fn consecutive(&self, start: Cell, rows: usize) -> Option<usize> {
        let ([width, height, _], [dx, dy, _]) = (self.shift.extent.map(i64::from), self.shift.offset.map(i64::from));
        let [x, y, _] = start.map(i64::from);
        let last_x = x + rows as i64 - 1;
        let stays_in_line = x + dx >= 0 && last_x.max(last_x + dx) < width;
        let whole_lines_move = dx == 0 && y + dy >= 0 && last_x < (height - y.max(y + dy)) * width;
        (stays_in_line || whole_lines_move).then(|| self.neighbour(start) as usize)
    }

    /// The words of the neighbours of `rows` rows from `first`, copied a line at a time.
    fn copy_lines(&self, plane: &[u32], first: u32, rows: usize) -> Tile {
        let mut cell = self.cell(first);
        let ([width, height, _], dx) = (self.shift.extent, self.shift.offset[0]);
        let mut tile = Tile::new();
        let mut rest = &mut tile[..rows];
        // The cells of a line before `edge` are on one side of the lattice's edge, once moved.
        let edge = if dx < 0 { dx.unsigned_abs() } else { width - dx as u32 };
        while !rest.is_empty() {
            let [x, y, z] = cell;
            let end = if x < edge { edge } else { width };
            let run;
            (run, rest) = rest.split_at_mut(rest.len().min((end - x) as usize));
            let source = &plane[self.neighbour(cell) as usize..];
            if run.len() == 1 {
                run[0] = source[0];
            } else if self.shift.wraps[0] || (x < edge) == (dx >= 0) {
                run.copy_from_slice(&source[..run.len()]);
            } else {
                run.fill(source[0]);
            }
            cell = if end < width {
                [end, y, z]
            } else if y + 1 < height {
                [0, y + 1, z]
            } else {
                [0, 0, z + 1]
            };
        }
        tile
    }
}
