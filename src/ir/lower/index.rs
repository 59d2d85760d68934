//! Indexing: elements of arrays, rows of tables, and cells of lattices.

use super::Lowerer;
use super::faults::Piece::{Shown, Text};
use crate::check::program::{Boundary, Expr, TableId, TableKind};
use crate::check::types::Scalar::Integer;
use crate::ir::{Shift, Value, Values};
use crate::ops::Op;
use crate::source::Span;

/// The row that an index names.
pub(super) struct Location {
    pub row: Value,
    /// False past an open edge, where `row` is the nearest cell.
    pub inside: Value,
}

impl<'a> Lowerer<'a> {
    /// Evaluates an index among `length` elements, and checks it.
    pub(super) fn element_index(&mut self, index: &Expr, length: usize, span: Span) -> Value {
        let (scalar, index) = (index.scalar(), self.value(index)[0]);
        let length = self.builder.constant(length as u32);
        let failed = self.builder.op(Op::LeUnsigned, [length, index]);
        let message = [
            Text("index "),
            Shown(scalar, &[index]),
            Text(" is out of range for "),
            Shown(Integer, &[length]),
            Text(" elements"),
        ];
        self.check(failed, span, &message, "elements are numbered from 0");
        index
    }

    /// The element that an index picks, if it is a constant that is in range.
    pub(super) fn constant_place(&self, index: Value, length: usize) -> Option<usize> {
        self.builder.as_constant(index).map(|place| place as usize).filter(|place| *place < length)
    }

    pub(super) fn element(&mut self, words: &[Value], index: Value, length: usize) -> Values {
        let stride = words.len() / length;
        if let Some(place) = self.constant_place(index, length) {
            return words[place * stride..][..stride].into();
        }
        (0..stride)
            .map(|word| self.builder.pick(index, words[word..].iter().step_by(stride).copied().collect()))
            .collect()
    }

    pub(super) fn gather(&mut self, column: &Expr, index: &Expr, span: Span) -> Values {
        let table = self.table_of(column.rows.expect("only a column is gathered from"));
        let Location { row, inside } = self.locate(table, index, span);
        self.choose(
            inside,
            |lowerer| lowerer.at(Some(row), |lowerer| lowerer.value(column)),
            |lowerer| lowerer.builder.constants(&lowerer.outside(column)),
        )
    }

    pub(super) fn locate(&mut self, table: TableId, index: &Expr, span: Span) -> Location {
        let words = self.value(index);
        let boundaries = self.boundaries(table);
        if words.len() == boundaries.len() {
            return self.locate_cell(table, &words, index);
        }
        let count = self.count(table);
        let failed = self.builder.op(Op::LeUnsigned, [count, words[0]]);
        let (index, rows) = (Shown(index.scalar(), &words), Shown(Integer, std::slice::from_ref(&count)));
        let name = Text(&self.table(table).name);
        let message = [Text("index "), index, Text(" is out of range for the "), rows, Text(" rows of "), name];
        self.check(failed, span, &message, "rows are numbered from 0, and `argmin` or `argmax` of no rows is -1");
        Location { row: words[0], inside: self.builder.constant(1) }
    }

    /// The coordinates of a lattice's row.
    pub(super) fn cell(&mut self, table: TableId, row: Value) -> Values {
        let (extent, mut rest) = (&self.layout(table).extent[..self.boundaries(table).len()], row);
        let coordinate = |length: &u32| {
            let coordinate = self.builder.with(Op::RemUnsigned, rest, *length);
            rest = self.builder.with(Op::DivUnsigned, rest, *length);
            coordinate
        };
        extent.iter().map(coordinate).collect()
    }

    fn locate_cell(&mut self, table: TableId, coordinates: &[Value], index: &Expr) -> Location {
        if let Some(shift) = self.fixed_shift(table, coordinates, index) {
            return self.locate_neighbour(table, shift);
        }
        let axes = coordinates.iter().zip(self.layout(table).extent).zip(self.boundaries(table));
        let axes: Vec<_> = axes.map(|((at, length), boundary)| (*at, length, *boundary)).collect();
        let mut inside = self.builder.constant(1);
        for &(at, length, _) in axes.iter().filter(|axis| axis.2 == Boundary::Open) {
            let within = self.builder.with(Op::LtUnsigned, at, length);
            inside = self.builder.op(Op::And, [inside, within]);
        }
        let mut row = self.builder.constant(0);
        for &(at, length, boundary) in axes.iter().rev() {
            let (at, before) =
                (self.within_axis(at, length, boundary, index.span), self.builder.with(Op::Mul, row, length));
            row = self.builder.op(Op::Add, [before, at]);
        }
        Location { row, inside }
    }

    /// A neighbour is inside if no open edge holds it back.
    fn locate_neighbour(&mut self, table: TableId, shift: Shift) -> Location {
        let (own, mut open) = (self.current_row(), shift);
        for (offset, _) in open.offset.iter_mut().zip(self.boundaries(table)).filter(|axis| *axis.1 != Boundary::Open) {
            *offset = 0;
        }
        let inside = if open.offset == [0; 3] {
            self.builder.constant(1)
        } else {
            let (held, free) = (self.builder.neighbour(own, open), self.builder.with(Op::Add, own, open.rows() as u32));
            self.builder.op(Op::Eq, [held, free])
        };
        Location { row: self.builder.neighbour(own, shift), inside }
    }

    fn within_axis(&mut self, at: Value, length: u32, boundary: Boundary, span: Span) -> Value {
        if boundary == Boundary::Periodic {
            let length = self.builder.constant(length);
            return self.whole_mod(Integer, &[at], &[length], span)[0];
        }
        let at = self.builder.with(Op::MaxSigned, at, 0);
        self.builder.with(Op::MinSigned, at, length - 1)
    }

    /// The offset of `coordinates` from the current row's cell, if it is the same for every row.
    fn fixed_shift(&mut self, table: TableId, coordinates: &[Value], index: &Expr) -> Option<Shift> {
        let extent = self.layout(table).extent;
        let own_table = self.table_of(index.rows?);
        if self.layout(own_table).extent != extent || self.boundaries(own_table).len() != coordinates.len() {
            return None;
        }
        let mut shift = Shift { extent, offset: [0; 3], wraps: [false; 3] };
        for (axis, own) in self.cell(own_table, self.current_row()).into_iter().enumerate() {
            let (offset, length) = (self.builder.offset_from(coordinates[axis], own)?, extent[axis] as i32);
            if self.boundaries(table)[axis] == Boundary::Open && offset.unsigned_abs() >= extent[axis] {
                return None;
            }
            shift.wraps[axis] = self.boundaries(table)[axis] == Boundary::Periodic;
            shift.offset[axis] = if shift.wraps[axis] { offset % length } else { offset.clamp(1 - length, length - 1) };
        }
        Some(shift)
    }

    /// One for each axis of a lattice, and none for a table.
    fn boundaries(&self, table: TableId) -> &'a [Boundary] {
        match &self.table(table).kind {
            TableKind::Lattice { boundaries, .. } => boundaries,
            _ => &[],
        }
    }
}
