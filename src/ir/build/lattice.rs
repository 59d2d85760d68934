//! Reads of the cell at an offset that is the same for every row.

use super::info::Origin;
use super::{Builder, Emit, Key, Kind};
use crate::ir::{Edge, Inst, Plane, Shift, Site, Value, Values};
use crate::ops::Op;

/// How many additions an offset may be spread over.
const MOST_TERMS: usize = 4;

impl Builder {
    /// The rows of the open `Each`s, innermost first.
    pub fn open_rows(&self) -> Vec<Value> {
        let row = |kind| if let Kind::Each { row, .. } = kind { Some(row) } else { None };
        self.frames.iter().rev().filter_map(|frame| row(frame.kind)).collect()
    }

    /// What must be added to the coordinate `base` to give `value`, if that is plainly the same for every row, and
    /// the addition does not wrap.
    pub fn offset_from(&mut self, value: Value, base: Value) -> Option<Value> {
        let offset = self.wrapping_offset(value, base, MOST_TERMS)?;
        let is_checked = match self.origin(value) {
            Origin::Binary(Op::Add, a, b) => (a == base || b == base) && self.is_checked(Op::AddOverflows, a, b),
            Origin::Binary(Op::Sub, a, b) => a == base && self.is_checked(Op::SubOverflows, a, b),
            _ => false,
        };
        (is_checked || self.result_range(Op::AddOverflows, &[base, offset]).high == 0).then_some(offset)
    }

    fn wrapping_offset(&mut self, value: Value, base: Value, terms: usize) -> Option<Value> {
        if value == base {
            return Some(self.constant(0));
        }
        if self.is_uniform(value) && self.is_uniform(base) {
            return Some(self.op(Op::Sub, [value, base]));
        }
        let (op, rest, term) = match self.origin(value) {
            Origin::Binary(op @ (Op::Add | Op::Sub), a, b) if self.is_uniform(b) => (op, a, b),
            Origin::Binary(Op::Add, a, b) if self.is_uniform(a) => (Op::Add, b, a),
            _ => return None,
        };
        let earlier = self.wrapping_offset(rest, base, terms.checked_sub(1)?)?;
        Some(self.op(op, [earlier, term]))
    }

    /// Whether the run has already faulted if `test` holds of `a` and `b`.
    fn is_checked(&self, test: Op, a: Value, b: Value) -> bool {
        let failed = self.find(&Key::Apply(test, [a, b][..].into()), 0);
        failed.is_some_and(|failed| self.find(&Key::Check(failed[0]), 0).is_some())
    }

    /// The row of a cell's neighbour, or of the nearest cell past an open edge.
    pub fn neighbour(&mut self, row: Value, shift: Shift) -> Value {
        let Some(shift) = self.simplified(shift.closed()) else { return row };
        let operands = [&[row], &shift.offset[..]].concat();
        let out =
            self.share(Key::Neighbour(row, shift), &operands, 1, |outs| Inst::Neighbour { row, shift, out: outs[0] })
                [0];
        self.info[out].origin = Origin::Neighbour(row, shift);
        out
    }

    pub fn load_neighbour(&mut self, plane: Plane, row: Value, shift: Shift, outside: u32) -> Value {
        let Some(shift) = self.simplified(shift) else { return self.load(plane, row) };
        let outside = if shift.edges.contains(&Edge::Open) { outside } else { 0 };
        let key = Key::LoadNeighbour(plane, row, shift, outside, self.version(plane));
        let operands = [&[row], &shift.offset[..]].concat();
        self.share(key, &operands, 1, |outs| Inst::LoadNeighbour { plane, row, shift, outside, out: outs[0] })[0]
    }

    /// The plane that `value` was loaded from, if it is a plain load at `row`.
    pub fn plane_of(&self, value: Value, row: Value) -> Option<Plane> {
        match self.origin(value) {
            Origin::Load(plane, loaded) if loaded == row => Some(plane),
            _ => None,
        }
    }

    /// The one form of all the shifts with the same effect, or `None` if it has none.
    fn simplified(&mut self, mut shift: Shift) -> Option<Shift> {
        let zero = self.constant(0);
        for axis in 0..3 {
            if let Some(word) = self.as_constant(shift.offset[axis]) {
                shift.offset[axis] = self.constant(shift.edges[axis].shortest(word as i32, shift.extent[axis]) as u32);
            }
            if shift.offset[axis] == zero {
                shift.edges[axis] = Edge::Clamp;
            }
        }
        (shift.offset != [zero; 3]).then_some(shift)
    }

    /// Adds a check. If it is for the overflow of a coordinate plus an offset, the offset is tested first against
    /// the greatest coordinate, so that no row's coordinate need be found unless the offset is huge.
    pub(super) fn check_lazily(&mut self, failed: Value, site: Site, operands: Vec<Value>) {
        let Origin::Binary(test @ (Op::AddOverflows | Op::SubOverflows), a, b) = self.origin(failed) else {
            return self.check(failed, site, operands);
        };
        let (coordinate, offset) = if test == Op::AddOverflows && self.is_uniform(a) { (b, a) } else { (a, b) };
        if !(operands.is_empty() && self.is_uniform(offset) && self.is_coordinate(coordinate, 3)) {
            return self.check(failed, site, operands);
        }
        let greatest = self.constant(self.bounds(coordinate).1 as u32);
        let possible = self.op(test, [greatest, offset]);
        if self.truth(possible) == Some(true) {
            return self.check(failed, site, operands);
        }
        self.when(possible, |builder| {
            let coordinate = builder.recomputed(coordinate);
            let failed = builder.apply_anew(test, coordinate, offset);
            builder.check(failed, site, operands);
        });
    }

    /// Whether `value` is a row, or comes from one by at most `steps` divisions by constants.
    fn is_coordinate(&self, value: Value, steps: usize) -> bool {
        match self.origin(value) {
            Origin::Binary(Op::DivUnsigned | Op::RemUnsigned | Op::ShrUnsigned | Op::And, a, b) => {
                let is_natural = self.bounds(value).0 >= 0;
                steps > 0 && is_natural && self.as_constant(b).is_some() && self.is_coordinate(a, steps - 1)
            }
            _ => self.is_row(value),
        }
    }

    /// A coordinate worked out again from its row, so that pruning can remove the first copy.
    fn recomputed(&mut self, coordinate: Value) -> Value {
        let Origin::Binary(op, a, b) = self.origin(coordinate) else { return coordinate };
        let a = self.recomputed(a);
        self.apply_anew(op, a, b)
    }

    fn apply_anew(&mut self, op: Op, a: Value, b: Value) -> Value {
        let arguments: Values = [a, b][..].into();
        let outs =
            self.append(Key::Apply(op, arguments.clone()), &[a, b], 1, |outs| Inst::Apply { op, arguments, outs });
        self.learn(op, &[a, b], &outs);
        outs[0]
    }
}
