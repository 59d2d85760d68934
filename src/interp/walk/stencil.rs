//! Finds the cells at a fixed offset from a tile's cells.

use super::divide::Divisor;
use crate::interp::simd::vectorised;
use crate::interp::tile::{Column, Frame, Tile};
use crate::ir::{Edge, FixedShift, Shift};

/// Stands for the row of a neighbour that is past an open edge. No table has so many rows.
pub const OUTSIDE: u32 = u32::MAX;

/// A [`Shift`], prepared for finding cells without dividing.
pub struct Lattice {
    pub shift: Shift,
    width: Divisor,
    height: Divisor,
}

/// A [`Lattice`] whose offset is known.
pub struct Stencil {
    shift: FixedShift,
    width: Divisor,
    height: Divisor,
    cells: usize,
    /// The first axis along which it moves, and how many rows apart its cells are.
    axis: usize,
    stride: u32,
}

type Cell = [u32; 3];

impl Lattice {
    pub fn new(shift: Shift) -> Lattice {
        let [width, height, _] = shift.extent.map(|extent| Divisor::new(extent.max(1)));
        Lattice { shift, width, height }
    }

    #[inline]
    pub fn stencil(&self, offset: [u32; 3]) -> Stencil {
        let shift = self.shift.fixed(offset);
        let axis = shift.offset.iter().position(|&offset| offset != 0).unwrap_or(2);
        let cells = shift.extent.iter().map(|&extent| extent as usize).product();
        let stride = shift.extent[..axis].iter().product();
        Stencil { shift, width: self.width, height: self.height, cells, axis, stride }
    }
}

impl Stencil {
    /// The row of each row's neighbour, or [`OUTSIDE`].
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
        let outside = if self.shift.edges[axis] == Edge::Wrap { wrapped } else { nearest };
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
        let FixedShift { extent, offset, edges } = self.shift;
        let leaves =
            |axis: usize| (edges[axis] == Edge::Open) & (cell[axis].wrapping_add_signed(offset[axis]) >= extent[axis]);
        let row = self.line_start(cell).wrapping_add(self.moved(0, cell[0]));
        if leaves(0) | leaves(1) | leaves(2) { OUTSIDE } else { row }
    }

    /// Whether the rows before `end` are cells, all of which the plane has.
    #[inline(always)]
    pub fn covers(&self, end: usize, plane: &[u32]) -> bool {
        end <= self.cells && self.cells <= plane.len()
    }

    /// A row's neighbour, and how many rows from it on are known to have consecutive neighbours, or none.
    #[inline(always)]
    pub fn run(&self, row: u32) -> (Option<usize>, usize) {
        let (cell, axis) = (self.cell(row), self.axis);
        let (extent, offset, at) = (self.shift.extent[axis], self.shift.offset[axis], cell[axis]);
        // The layers before `edge` are on one side of the lattice's edge, once moved.
        let edge = if offset < 0 { offset.unsigned_abs() } else { extent - offset as u32 };
        let is_held = self.shift.edges[axis] == Edge::Clamp && (at < edge) == (offset < 0);
        let layers = if is_held { 1 } else { (if at < edge { edge } else { extent }) - at };
        let into_layer = [0, cell[0], cell[0] + self.shift.extent[0] * cell[1]][axis];
        let neighbour = self.neighbour(cell);
        ((neighbour != OUTSIDE).then_some(neighbour as usize), (layers * self.stride - into_layer) as usize)
    }

    /// The words of the neighbours of `rows` rows from `first`, unless gathering them would be quicker.
    /// `outside` is the word of each neighbour that is past an open edge.
    pub fn copy(&self, plane: &[u32], first: usize, rows: usize, outside: u32) -> Option<Tile> {
        const SHORTEST_RUN: u32 = 16;
        let mut tile = Tile::new();
        match self.shift.offset {
            [dx, 0, 0] if dx.unsigned_abs() <= 4 => self.copy_along_lines(plane, first, &mut tile[..rows], outside),
            _ if self.stride * self.shift.extent[self.axis] < SHORTEST_RUN => return None,
            _ => {
                let mut done = 0;
                while done < rows {
                    let (source, length) = self.run((first + done) as u32);
                    let length = length.min(rows - done);
                    match (length, source) {
                        (_, None) => tile[done..][..length].fill(outside),
                        (1, Some(source)) => tile[done] = plane[source],
                        (_, Some(source)) => tile[done..][..length].copy_from_slice(&plane[source..][..length]),
                    }
                    done += length;
                }
            }
        }
        Some(tile)
    }

    /// Copies as if there were one long line, and then corrects the few cells at each edge.
    fn copy_along_lines(&self, plane: &[u32], first: usize, words: &mut [u32], outside: u32) {
        let (width, dx) = (self.shift.extent[0], self.shift.offset[0] as isize);
        let (start, end) = (first as isize + dx, (first + words.len()) as isize + dx);
        if let Some(source) = plane.get(start.max(0) as usize..(end.max(0) as usize).min(plane.len())) {
            let skipped = (start.min(0).unsigned_abs()).min(words.len());
            words[skipped..][..source.len()].copy_from_slice(source);
        }
        let outside = (self.shift.edges[0] == Edge::Open).then_some(outside);
        let first_x = self.cell(first as u32)[0];
        for x in if dx < 0 { 0..dx.unsigned_abs() as u32 } else { width - dx as u32..width } {
            let distance = self.moved(0, x) as isize - x as isize;
            let mut place = if x < first_x { x + width - first_x } else { x - first_x } as usize;
            while place < words.len() {
                words[place] = outside.unwrap_or_else(|| plane[(first + place).wrapping_add_signed(distance)]);
                place += width as usize;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Value;

    const EDGES: [Edge; 3] = [Edge::Wrap, Edge::Clamp, Edge::Open];

    #[test]
    fn copying_gives_each_cell_its_neighbour() {
        let mut copied = 0;
        for extent in [[1, 1, 1], [3, 5, 2], [7, 1, 1], [5, 4, 9], [40, 3, 4], [1100, 2, 1]] {
            let cells = extent.iter().product::<u32>();
            let plane: Vec<u32> = (0..cells).collect();
            for code in 0..6 * 6 * 6 * 9 {
                let offset = [0, 1, 2].map(|axis| [0, 1, -1, 3, -4, 6][code / 6usize.pow(axis) % 6] as u32);
                let edges = [code / 216, code / 648, code / 216 + code / 648].map(|digit| EDGES[digit % 3]);
                let stencil = Lattice::new(Shift { extent, offset: [Value(0); 3], edges }).stencil(offset);
                for (first, rows) in [(0, 2), (0, 1024), (cells / 3, 1024), (cells - 1, 1)] {
                    let rows = first..cells.min(first + rows);
                    let Some(words) = stencil.copy(&plane, first as usize, rows.len(), OUTSIDE) else { continue };
                    let expected = rows.map(|row| stencil.shift.neighbour(row).unwrap_or(OUTSIDE));
                    assert!(expected.zip(words.iter()).all(|(row, word)| row == *word), "{:?}", stencil.shift);
                    copied += 1;
                }
            }
        }
        assert!(copied > 20_000);
    }
}
