//! Reads and writes planes, and chooses among values by an index.

use super::Lowerer;
use super::integers::{self, quotient, remainder};
use crate::interp::jit::Shape;
use crate::interp::jit::graph::{Code, Wide};
use crate::interp::jit::interface::{Along, Argument, Buffer};
use crate::ir::{Edge, Inst, Plane, Shift, Value};
use crate::ops::Op;

/// A table that fills at most this many vectors is permuted, which is much quicker than a gather.
const PERMUTED_VECTORS: usize = 4;
/// Up to this offset along a line that clamps, a kernel blends a load for each cell by which it may fall short.
const MOST_CLAMPED: u32 = 3;

/// Only a kernel that costs less than this gains much from separate code for groups in the interior.
const LIGHT_STENCIL: f32 = 400.0;

/// Says that a group is in one line of this width, and no nearer to either end than `margin`.
#[derive(Clone, Copy)]
pub struct Interior {
    width: u32,
    margin: u32,
}

/// `options[index]`, by a tree of choices.
pub fn choose<'b>(index: Wide<'b>, options: &[Wide<'b>]) -> Wide<'b> {
    if let [only] = options {
        return *only;
    }
    let half = options.len().next_power_of_two() / 2;
    let (low, high) = (choose(index, &options[..half]), choose(index, &options[half..]));
    (index & half as u32).is_not_zero().choose(high, low)
}

/// The lane that an index names among some vectors.
pub fn permute<'b>(index: Wide<'b>, vectors: &[Wide<'b>]) -> Wide<'b> {
    let target = index.builder.target;
    let lane = |&vector: &Wide<'b>| match target.has(Code::Permute) {
        true => index.with(Code::Permute, vector),
        false => ((index & 3) * 0x0404_0404 + 0x0302_0100).with(Code::PermuteBytes, vector),
    };
    choose(index >> target.lanes().ilog2() as u8, &vectors.iter().map(lane).collect::<Vec<_>>())
}

impl<'b> Lowerer<'_, 'b> {
    pub(super) fn pick(&mut self, index: Value, options: &[Value]) -> Wide<'b> {
        let (builder, lanes) = (self.builder, self.builder.target.lanes());
        let (varies, index) = (self.varies(index), self.value(index).with(Code::MinUnsigned, options.len() as u32 - 1));
        let constants: Option<Vec<u32>> = options.iter().map(|&option| self.analysis.constant(option)).collect();
        match constants {
            Some(words) if words.len() <= PERMUTED_VECTORS * lanes => {
                let vector = |words: &[u32]| builder.constant(|_, lane| words.get(lane).copied().unwrap_or(0));
                permute(index, &words.chunks(lanes).map(vector).collect::<Vec<_>>())
            }
            Some(words) => self.look_up(Buffer::Constants(words), index, varies),
            None => choose(index, &options.iter().map(|&option| self.value(option)).collect::<Vec<_>>()),
        }
    }

    fn look_up(&mut self, table: Buffer, index: Wide<'b>, varies: bool) -> Wide<'b> {
        let is_stored =
            matches!(table, Buffer::Plane(plane) if self.source.stored_planes.binary_search(&plane).is_ok());
        let buffer = self.interface.buffer(table);
        let code = if varies { Code::Gather(buffer) } else { Code::Fetch(buffer) };
        self.builder.look_up(code, self.interface.argument(Argument::LastIndex(buffer)), index, is_stored)
    }

    pub(super) fn load(&mut self, plane: Plane, row: Value) -> Wide<'b> {
        let (plane, varies) = (self.analysis.plane(plane), self.varies(row));
        if self.own_row == Some(row) {
            return self.rows_of(Buffer::Rows(plane));
        }
        let index = self.value(row);
        if self.analysis.is_row(row) {
            let index = index - self.argument(Argument::FirstRowOf(plane));
            return self.look_up(Buffer::Plane(plane), index, varies);
        }
        self.gather(plane, index, varies)
    }

    fn gather(&mut self, plane: usize, index: Wide<'b>, varies: bool) -> Wide<'b> {
        let (length, lanes) = ((self.plane_length)(plane), self.builder.target.lanes());
        if !varies || !(1..=PERMUTED_VECTORS * lanes).contains(&length) {
            return self.look_up(Buffer::Plane(plane), index, varies);
        }
        let buffer =
            self.interface.buffer(Buffer::ShortPlane { plane, length, padded: length.next_multiple_of(lanes) });
        let vector = |offset: usize| self.builder.add(Code::Fixed { buffer, offset: offset as u32 }, []);
        permute(
            index.with(Code::MinUnsigned, length as u32 - 1),
            &(0..length).step_by(lanes).map(vector).collect::<Vec<_>>(),
        )
    }

    pub(super) fn store(&mut self, plane: Plane, row: Value, value: Value) {
        let buffer = self.interface.written_buffer(Buffer::Plane(self.analysis.plane(plane)));
        let last = self.interface.argument(Argument::LastIndex(buffer));
        self.builder.store_word(buffer, last, self.value(row), self.value(value));
    }

    /// As [`Edge::shortest`].
    fn offset(&mut self, shift: &Shift, axis: usize) -> Wide<'b> {
        let (offset, extent, edge) = (self.value(shift.offset[axis]), shift.extent[axis].max(1), shift.edges[axis]);
        if let Some(word) = offset.as_word() {
            return self.builder.word(edge.shortest(word as i32, extent) as u32);
        }
        let reach = extent - u32::from(edge == Edge::Clamp);
        match edge {
            Edge::Wrap => integers::apply(Op::RemSigned, &[offset, self.builder.word(extent)]).expect("it is whole")[0],
            _ => offset.with(Code::MinSigned, reach).with(Code::MaxSigned, reach.wrapping_neg()),
        }
    }

    /// Each row's neighbour, and a mask of the rows that have none.
    pub(super) fn neighbour(&mut self, row: Value, shift: &Shift) -> (Wide<'b>, Wide<'b>) {
        let (builder, row) = (self.builder, self.value(row));
        let (mut neighbour, mut is_outside, mut stride) = (row, builder.always(false), 1u32);
        for axis in 0..3 {
            let (offset, extent) = (self.offset(shift, axis), shift.extent[axis].max(1));
            let coordinate = remainder(quotient(row, builder.word(stride)), builder.word(extent));
            let (leaves, is_back) = (leaves(coordinate, offset, extent), offset.is_less(0));
            let at_edge = match shift.edges[axis] {
                Edge::Wrap => (offset + is_back.choose(extent, extent.wrapping_neg())) * stride,
                Edge::Clamp => (is_back.choose(0, extent - 1) - coordinate) * stride,
                Edge::Open => {
                    is_outside = is_outside | leaves;
                    builder.word(0)
                }
            };
            neighbour = neighbour + leaves.choose(at_edge, offset * stride);
            stride = stride.wrapping_mul(extent).max(1);
        }
        (neighbour, is_outside)
    }

    /// An interior that most groups are in, and a mask that says whether the one from row `start` is.
    pub(super) fn find_interior(&self, start: Wide<'b>) -> Option<(Interior, Wide<'b>)> {
        let (mut found, group) = (None::<Interior>, (self.builder.copies * self.builder.target.lanes()) as u32);
        for inst in &self.source.insts {
            inst.walk(&mut |inst| {
                if let Inst::LoadNeighbour { row, shift, .. } = inst
                    && let Some(offset @ 1..) = self.analysis.constant(shift.offset[0])
                    && self.own_row == Some(*row)
                {
                    let interior = found.get_or_insert(Interior { width: shift.extent[0], margin: 0 });
                    let offset = shift.edges[0].shortest(offset as i32, shift.extent[0]);
                    interior.margin = interior.margin.max(offset.unsigned_abs());
                }
            });
        }
        // Lowering a loop's kernel gives its inputs new meanings, so it can be done only once.
        let is_light = self.source.cost < LIGHT_STENCIL && matches!(self.source.shape, Shape::Block { .. });
        let interior @ Interior { width, margin } = found.filter(|_| is_light)?;
        (width / 4 >= group + margin).then(|| {
            let x = remainder(start.assume_at_most(i32::MAX as u32), self.builder.word(width));
            (interior, (x - margin).is_below(width - group - 2 * margin + 1))
        })
    }

    /// For consecutive rows, the caller deals with the second and third axes, so only a line's ends are left.
    pub(super) fn load_neighbour(&mut self, plane: Plane, row: Value, shift: &Shift, outside: u32) -> Wide<'b> {
        let plane = self.analysis.plane(plane);
        if self.own_row != Some(row) || !shift.offset.iter().all(|&offset| self.analysis.is_single(offset)) {
            let (neighbour, is_outside) = self.neighbour(row, shift);
            let varies = self.varies(row) || shift.offset.iter().any(|&offset| self.varies(offset));
            return is_outside.choose(outside, self.gather(plane, neighbour, varies));
        }
        let (builder, width, offset) = (self.builder, shift.extent[0].max(1), self.offset(shift, 0));
        let x = remainder(self.value(row), builder.word(width));
        let interior = self.interior.filter(|interior| interior.width == width);
        let stays = |dx: i32| interior.is_some_and(|interior| dx.unsigned_abs() <= interior.margin);
        let mut load = |along| self.rows_of(Buffer::Neighbours { plane, shift: *shift, outside, along });
        match (shift.edges[0], offset.as_word().map(|word| word as i32)) {
            (_, Some(0)) => load(Along::Offset),
            (Edge::Clamp, Some(dx)) if stays(dx) => load(Along::By(dx)),
            (_, Some(dx)) if stays(dx) => load(Along::Offset),
            (Edge::Open, _) => leaves(x, offset, width).choose(outside, load(Along::Offset)),
            (Edge::Wrap, _) => leaves(x, offset, width).choose(load(Along::Wrapped), load(Along::Offset)),
            (Edge::Clamp, Some(dx)) if dx.unsigned_abs() <= MOST_CLAMPED => {
                let distances = (1..=dx.abs()).map(|distance| distance * dx.signum());
                distances.fold(load(Along::By(0)), |nearer, distance| {
                    leaves(x, builder.word(distance as u32), width).choose(nearer, load(Along::By(distance)))
                })
            }
            (Edge::Clamp, _) => load(Along::Exactly),
        }
    }
}

/// The rows whose coordinate an offset takes past an end of its axis.
fn leaves<'b>(coordinate: Wide<'b>, offset: Wide<'b>, extent: u32) -> Wide<'b> {
    match offset.as_word().map(|word| word as i32) {
        Some(0) => coordinate.builder.always(false),
        Some(back @ ..0) => coordinate.is_less(back.unsigned_abs()),
        Some(on) => coordinate.with(Code::Greater, (extent - 1).wrapping_sub(on as u32)),
        None => !(coordinate + offset).is_below(extent),
    }
}
