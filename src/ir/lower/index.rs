//! Indexing: elements of arrays, rows of tables, and cells of lattices.

use super::Lowerer;
use super::faults::Piece::{Shown, Text};
use crate::check::program::{Boundary, Expr, TableId, TableKind};
use crate::check::types::Scalar::Integer;
use crate::ir::layout::TableLayout;
use crate::ir::{Edge, Shift, Value, Values};
use crate::ops::Op;
use crate::source::Span;

/// The row that an index names.
pub(super) struct Location {
    pub row: Value,
    /// False past an open edge, where `row` is the nearest cell.
    pub inside: Value,
    /// The row of a cell and the offset from it, if the offset is the same for every row.
    pub neighbour: Option<(Value, Shift)>,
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
        let Location { row, inside, neighbour } = self.locate(table, index, span);
        let mut within = Values::new();
        let read = |lowerer: &mut Self| {
            within = lowerer.at(Some(row), |lowerer| lowerer.value(column));
            within.clone()
        };
        let mut words = self.choose(inside, read, |lowerer| lowerer.builder.constants(&lowerer.outside(column)));
        // A word that comes straight from a plane needs no branch, since the load itself can see to an open edge.
        if let Some((own, shift)) = neighbour.filter(|_| self.builder.truth(inside).is_none()) {
            for ((word, within), outside) in words.iter_mut().zip(within).zip(self.outside(column)) {
                if let Some(plane) = self.builder.plane_of(within, row) {
                    *word = self.builder.load_neighbour(plane, own, shift, outside);
                }
            }
        }
        words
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
        if self.settings.explain && self.settings.program.uses_argmin {
            let is_missing = self.builder.with(Op::Eq, words[0], u32::MAX);
            self.check(
                is_missing,
                span,
                &message,
                "rows are numbered from 0, and `argmin` or `argmax` of no rows is -1",
            );
        }
        let hint = match self.layout(table).rows {
            0 => "rows are numbered from 0, and this table starts with none unless `--load` gives it some",
            _ => "rows are numbered from 0",
        };
        self.check(failed, span, &message, hint);
        Location { row: words[0], inside: self.builder.constant(1), neighbour: None }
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
        let axes = coordinates.iter().zip(self.layout(table).extent).zip(self.boundaries(table));
        let axes: Vec<_> = axes.map(|((at, length), boundary)| (*at, length, *boundary)).collect();
        let mut inside = self.builder.constant(1);
        for &(at, length, _) in axes.iter().filter(|axis| axis.2 == Boundary::Open) {
            let within = self.builder.with(Op::LtUnsigned, at, length);
            inside = self.builder.op(Op::And, [inside, within]);
        }
        if let Some((own, shift)) = self.uniform_shift(table, coordinates, index) {
            return Location { row: self.builder.neighbour(own, shift), inside, neighbour: Some((own, shift)) };
        }
        let mut row = self.builder.constant(0);
        for &(at, length, boundary) in axes.iter().rev() {
            let (at, before) =
                (self.within_axis(at, length, boundary, index.span), self.builder.with(Op::Mul, row, length));
            row = self.builder.op(Op::Add, [before, at]);
        }
        Location { row, inside, neighbour: None }
    }

    fn within_axis(&mut self, at: Value, length: u32, boundary: Boundary, span: Span) -> Value {
        if boundary == Boundary::Periodic {
            let length = self.builder.constant(length);
            return self.whole_mod(Integer, &[at], &[length], span)[0];
        }
        let at = self.builder.with(Op::MaxSigned, at, 0);
        self.builder.with(Op::MinSigned, at, length - 1)
    }

    /// A row whose cell is the same offset away from `coordinates` in every row, and that offset. It may be the
    /// current row, or that of any open `Each`, since a function that is given a cell has no current row.
    fn uniform_shift(&mut self, table: TableId, coordinates: &[Value], index: &Expr) -> Option<(Value, Shift)> {
        let TableLayout { extent, rows: cells, .. } = *self.layout(table);
        let mut rows = self.builder.open_rows();
        rows.retain(|row| self.builder.bounds(*row) == (0, cells as i32 - 1));
        let is_alike = |own: TableId| self.layout(own).extent == extent && !self.boundaries(own).is_empty();
        if index.rows.is_some_and(|rows| is_alike(self.table_of(rows))) {
            rows.insert(0, self.current_row());
        }
        rows.into_iter().find_map(|row| {
            let mut shift = Shift { extent, offset: [self.builder.constant(0); 3], edges: [Edge::Clamp; 3] };
            for (axis, own) in self.cell(table, row).into_iter().enumerate() {
                shift.offset[axis] = self.builder.offset_from(coordinates[axis], own)?;
                shift.edges[axis] = match self.boundaries(table)[axis] {
                    Boundary::Periodic => Edge::Wrap,
                    Boundary::Wall => Edge::Clamp,
                    Boundary::Open => Edge::Open,
                };
            }
            Some((row, shift))
        })
    }

    /// The boundary of each axis of a lattice. A table has none.
    fn boundaries(&self, table: TableId) -> &'a [Boundary] {
        match &self.table(table).kind {
            TableKind::Lattice { boundaries, .. } => boundaries,
            _ => &[],
        }
    }
}
