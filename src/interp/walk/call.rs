//! Gives a kernel the words that its interface asks for.

use super::stencil::{Lines, copy_inside};
use super::{Columns, Walker};
use crate::interp::jit::{Along, Argument, Buffer, Kernel, Memory, Output, Source};
use crate::interp::planes::{Planes, Window};
use crate::interp::tile::{Column, Form, Ramp, TILE, Tile};
use crate::ir::{FixedShift, Shift};
use smallvec::SmallVec;

/// How much a kernel is to do.
#[derive(Clone, Copy)]
pub struct Counts {
    /// More than the tile has only if every buffer is part of a plane.
    pub rows: usize,
    pub turns: u32,
    pub first_step: u32,
}

impl Walker {
    /// The tile's first row, if its rows are consecutive from a multiple of four.
    pub(super) fn first_row(&self, source: &Source) -> Option<u32> {
        let first = match self[source.row_if_read()?].form() {
            Form::Ramp(Ramp { first, stride: 1 }) => first,
            Form::Same(row) if self.frame.rows == 1 => row,
            _ => return None,
        };
        first.is_multiple_of(4).then_some(first)
    }

    /// As [`Walker::call`], with every result in a column. If a check fails, there are none.
    pub(super) fn call_plainly(
        &self,
        source: &Source,
        kernel: &Kernel,
        turns: u32,
        planes: &Planes,
    ) -> Option<Result<Columns, usize>> {
        let (results, done) =
            self.call(source, kernel, Counts { rows: self.frame.rows, turns, first_step: 0 }, planes, |_| None)?;
        Some(done.map(|()| results))
    }

    /// Runs a kernel for the tile. `lend` may give the memory of any buffer, and a result there has no column.
    /// `None` if the tile is not as the kernel assumes.
    pub fn call<'a>(
        &'a self,
        source: &Source,
        kernel: &'a Kernel,
        counts: Counts,
        planes: &Planes<'a>,
        mut lend: impl FnMut(&Buffer) -> Option<Memory<'a>>,
    ) -> Option<(Columns, Result<(), usize>)> {
        let (interface, first_row) = (kernel.interface(), self.first_row(source).unwrap_or(0));
        let mut arguments = SmallVec::<u32, 32>::new();
        for argument in interface.arguments.iter() {
            arguments.push(match *argument {
                Argument::Value(value) => self[value].same()?,
                Argument::FirstRow => first_row,
                Argument::Rows => counts.rows as u32,
                Argument::FirstRowOf(plane) => planes.window(plane).first_row as u32,
                Argument::Turns => counts.turns,
                Argument::FirstStep => counts.first_step,
                Argument::LastIndex(_) | Argument::Result(_) => 0,
            });
        }
        let (mut buffers, mut lines) = (SmallVec::<Memory, 16>::new(), None);
        let padded = counts.rows.next_multiple_of(kernel.group());
        for buffer in interface.buffers.iter() {
            buffers.push(match lend(buffer) {
                Some(memory) => memory,
                None => self.memory(buffer, first_row, [counts.rows, padded], planes, &mut lines)?,
            });
        }
        let done = kernel.call(&mut buffers, &mut arguments, counts.rows);
        let column = |output: &Output| match *output {
            Output::Argument(number) => Column::word(arguments[number]),
            Output::Buffer(number) => match std::mem::replace(&mut buffers[number], Memory::Read(&[])) {
                Memory::Tile(tile) => tile.into(),
                _ => Column::default(),
            },
        };
        Some((interface.results.iter().map(column).collect(), done))
    }

    /// `lines` keeps where the tile lies in its lattice, from one buffer to the next.
    fn memory<'a>(
        &'a self,
        buffer: &'a Buffer,
        first_row: u32,
        [rows, padded]: [usize; 2],
        planes: &Planes<'a>,
        lines: &mut Option<Lines>,
    ) -> Option<Memory<'a>> {
        Some(match *buffer {
            Buffer::Column(value) => match self[value].form() {
                Form::Stored(words) => Memory::Read(words),
                _ => Memory::Tile(self.frame.writable(self[value].clone())),
            },
            Buffer::Active => Memory::Tile(self.frame.writable(self.frame.filled(&Column::word(1), 0).into())),
            Buffer::Rows(plane) => stretch(planes.window(plane), first_row as isize, padded)?,
            Buffer::Neighbours { plane, ref shift, outside, along } => {
                let known = lines.filter(|lines| lines.extent == shift.extent);
                let lines = lines.insert(known.unwrap_or_else(|| Lines::new(shift.extent, first_row, rows)));
                neighbours(lines, planes.window(plane), &self.fixed(shift)?, outside, along, padded)?
            }
            Buffer::Plane(plane) => match planes.window(plane).words {
                [] => Memory::Read(&[0]),
                words => Memory::Read(words),
            },
            Buffer::ShortPlane { plane, length, padded } => {
                let window = planes.window(plane);
                (window.words.len() == length).then(|| stretch(window, 0, padded))??
            }
            Buffer::Constants(ref words) => Memory::Read(words),
            Buffer::Result(_) => Memory::Tile(Tile::new()),
        })
    }

    /// A shift's offset, if all the tile's rows are seen to have the same.
    pub(super) fn fixed(&self, shift: &Shift) -> Option<FixedShift> {
        let [x, y, z] = shift.offset;
        Some(shift.fixed([self[x].same()?, self[y].same()?, self[z].same()?]))
    }
}

/// `length` words from `row` on. If they reach outside the window, they are a copy in which the rest is arbitrary.
/// `None` if that would not fit a tile.
fn stretch(plane: Window<'_>, row: isize, length: usize) -> Option<Memory<'_>> {
    if let Some(words) = plane.words.get(plane.place(row) as usize..).and_then(|words| words.get(..length)) {
        return Some(Memory::Read(words));
    }
    let mut tile = Tile::new();
    copy_inside(tile[..TILE].get_mut(..length)?, plane, row);
    Some(Memory::Tile(tile))
}

/// The words of a [`Buffer::Neighbours`]. They are copied only for a tile that meets an edge across the lines.
fn neighbours<'a>(
    lines: &Lines,
    plane: Window<'a>,
    shift: &FixedShift,
    outside: u32,
    along: Along,
    padded: usize,
) -> Option<Memory<'a>> {
    let (offset, width) = (shift.offset[0] as isize, shift.extent[0] as isize);
    let along = match along {
        Along::By(distance) => distance as isize,
        Along::Offset => offset,
        Along::Wrapped => offset - offset.signum() * width,
        Along::Exactly => return (padded <= TILE).then(|| Memory::Tile(lines.neighbours(plane, shift, outside))),
    };
    match lines.start_if_clear(shift) {
        Some(start) => stretch(plane, start + along, padded),
        None => (padded <= TILE).then(|| Memory::Tile(lines.shifted(plane, shift, along, outside))),
    }
}
