//! Reads the cells at an offset from a tile's cells, a line at a time. A *line* is the cells that differ only in x.

use crate::interp::planes::Window;
use crate::interp::tile::Tile;
use crate::ir::{Edge, FixedShift};

/// Where some consecutive rows lie in a lattice.
#[derive(Clone, Copy)]
pub struct Lines {
    pub extent: [u32; 3],
    first_row: u32,
    rows: usize,
    first: [u32; 3],
    last: [u32; 3],
}

/// Where a coordinate moves to along an axis, or `None` past an open edge.
fn moved(shift: &FixedShift, axis: usize, coordinate: u32) -> Option<isize> {
    let (extent, moved) = (shift.extent[axis] as isize, coordinate as isize + shift.offset[axis] as isize);
    match shift.edges[axis] {
        _ if (0..extent).contains(&moved) => Some(moved),
        Edge::Wrap => Some(moved - moved.signum() * extent),
        Edge::Clamp => Some(moved.min(extent - 1).max(0)),
        Edge::Open => None,
    }
}

/// Copies the words of `plane` from `row` on, as far as it has them.
pub fn copy_inside(words: &mut [u32], plane: Window, row: isize) {
    let (start, plane) = (plane.place(row), plane.words);
    let skipped = start.min(0).unsigned_abs().min(words.len());
    let source = plane.get(start.max(0) as usize..).unwrap_or_default();
    let length = source.len().min(words.len() - skipped);
    words[skipped..][..length].copy_from_slice(&source[..length]);
}

impl Lines {
    pub fn new(extent: [u32; 3], first_row: u32, rows: usize) -> Lines {
        let [width, height, _] = extent.map(|length| length.max(1));
        let cell = |row: u32| [row % width, row / width % height, row / width / height];
        Lines { extent, first_row, rows, first: cell(first_row), last: cell(first_row.saturating_add(rows as u32 - 1)) }
    }

    /// The row that the first one leads to across the lines, if no row meets an edge on the way.
    #[inline]
    pub fn start_if_clear(&self, shift: &FixedShift) -> Option<isize> {
        let signed = |[x, y, z]: [u32; 3]| [x as isize, y as isize, z as isize];
        let ([width, height, depth], dy, dz) =
            (signed(self.extent), shift.offset[1] as isize, shift.offset[2] as isize);
        let ([_, first_y, first_z], [_, last_y, last_z]) = (signed(self.first), signed(self.last));
        let (least_y, greatest_y) = if first_z == last_z { (first_y, last_y) } else { (0, height - 1) };
        let is_clear = least_y + dy >= 0 && greatest_y + dy < height && first_z + dz >= 0 && last_z + dz < depth;
        is_clear.then_some(self.first_row as isize + (dz * height + dy) * width)
    }

    /// Visits the rows of each line: their places in the tile, the x of the first, and the row that starts the line
    /// to which the shift leads.
    fn for_each(&self, shift: &FixedShift, mut visit: impl FnMut(std::ops::Range<usize>, u32, Option<isize>)) {
        let ([width, height, _], [mut x, mut y, mut z], mut done) =
            (self.extent.map(|length| length.max(1)), self.first, 0);
        while done < self.rows {
            let end = self.rows.min(done + (width - x) as usize);
            let line =
                moved(shift, 1, y).zip(moved(shift, 2, z)).map(|(y, z)| (z * height as isize + y) * width as isize);
            visit(done..end, x, line);
            (done, x, y, z) = if y + 1 < height { (end, 0, y + 1, z) } else { (end, 0, 0, z + 1) };
        }
    }

    /// For each row, the word that is `along` cells on in the line that the shift leads to. Past an end of that
    /// line it is arbitrary.
    pub fn shifted(&self, plane: Window, shift: &FixedShift, along: isize, outside: u32) -> Tile {
        let (mut tile, mut run) = (Tile::new(), (0..0, 0));
        let words = &mut tile[..];
        // Lines that follow each other in the plane are copied together.
        self.for_each(shift, |places, x, line| match line.map(|line| line + x as isize + along) {
            Some(start) if (run.0.end, run.1 + run.0.len() as isize) == (places.start, start) => run.0.end = places.end,
            Some(start) => {
                let (earlier, start) = std::mem::replace(&mut run, (places, start));
                copy_inside(&mut words[earlier], plane, start);
            }
            None => words[places].fill(outside),
        });
        copy_inside(&mut words[run.0], plane, run.1);
        tile
    }

    /// The word of each row's neighbour, or `outside` if it has none.
    pub fn neighbours(&self, plane: Window, shift: &FixedShift, outside: u32) -> Tile {
        let (offset, width) = (shift.offset[0], self.extent[0]);
        let mut tile = self.shifted(plane, shift, offset as isize, outside);
        let (words, leaving) =
            (&mut tile[..], if offset < 0 { 0..offset.unsigned_abs() } else { width - offset as u32..width });
        self.for_each(shift, |places, first_x, line| {
            for x in leaving.start.max(first_x)..leaving.end.min(first_x + places.len() as u32) {
                let word =
                    line.zip(moved(shift, 0, x)).and_then(|(line, x)| plane.words.get(plane.place(line + x) as usize));
                words[places.start + (x - first_x) as usize] = word.copied().unwrap_or(outside);
            }
        });
        tile
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interp::{memory::Words, planes::Planes};
    use crate::ir::{Shift, Value};

    #[test]
    fn copying_gives_each_cell_its_neighbour() {
        const EDGES: [Edge; 3] = [Edge::Wrap, Edge::Clamp, Edge::Open];
        for extent in [[1, 1, 1], [3, 5, 2], [7, 1, 1], [5, 4, 9], [40, 3, 4], [1100, 2, 1]] {
            let cells = extent.iter().product::<u32>();
            let mut planes = [Words::zeroed(cells as usize).unwrap()];
            planes[0].iter_mut().zip(0..).for_each(|(word, row)| *word = row);
            let plane = Planes::whole(&planes).window(0);
            for code in 0..6 * 6 * 6 * 9 {
                let offset = [0, 1, 2].map(|axis| [0, 1, -1, 3, -4, 6][code / 6usize.pow(axis) % 6] as u32);
                let edges = [code / 216, code / 648, code / 216 + code / 648].map(|digit| EDGES[digit % 3]);
                let shift = Shift { extent, offset: [Value(0); 3], edges }.fixed(offset);
                for (first, rows) in [(0, 2), (0, 1024), (cells / 3, 1024), (cells - 1, 1)] {
                    let rows = first..cells.min(first + rows);
                    let words = Lines::new(extent, first, rows.len()).neighbours(plane, &shift, u32::MAX);
                    let expected = rows.map(|row| shift.neighbour(row).unwrap_or(u32::MAX));
                    assert!(expected.zip(words.iter()).all(|(row, word)| row == *word), "{shift:?}");
                }
            }
        }
    }
}
