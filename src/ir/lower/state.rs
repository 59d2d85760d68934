//! Reads of records and tables, and passes over their rows.

use super::Lowerer;
use crate::check::program::{Rows, Table, TableId, TableKind};
use crate::check::types::{Scalar, Type};
use crate::ir::build::Emit;
use crate::ir::layout::TableLayout;
use crate::ir::{Each, Plane, Value, Values};
use crate::ops::Op;

impl<'a> Lowerer<'a> {
    pub(super) fn table(&self, table: TableId) -> &'a Table {
        &self.settings.program.tables[table]
    }

    pub(super) fn layout(&self, table: TableId) -> &'a TableLayout {
        &self.settings.layout.tables[table]
    }

    pub(super) fn table_of(&self, rows: Rows) -> TableId {
        match rows {
            Rows::Table(table) => table,
            Rows::Parameter(local) => self.scope.column(local).table,
        }
    }

    pub(super) fn current_row(&self) -> Value {
        self.row.expect("the checker allows a column only where there is a row")
    }

    /// How many rows a table has now.
    pub(super) fn count(&mut self, table: TableId) -> Value {
        let layout = self.layout(table);
        let Some(plane) = layout.count.filter(|_| !self.loading) else { return self.builder.constant(layout.rows) };
        let zero = self.builder.constant(0);
        let count = self.builder.load(Plane::State(plane), zero);
        self.builder.assume(count, 0, layout.capacity as i32);
        count
    }

    /// The two words of the run's seed. They are state, so that one compiled program serves every seed.
    pub(super) fn seed(&mut self) -> Values {
        let zero = self.builder.constant(0);
        self.settings.layout.seed.clone().map(|plane| self.builder.load(Plane::State(plane), zero)).collect()
    }

    /// The most rows that a table can come to have.
    pub(super) fn most_rows(&self, table: TableId) -> u32 {
        let layout = self.layout(table);
        if layout.count.is_some() { layout.capacity } else { layout.rows }
    }

    /// Sets a table's row count. The capacity bounds it even in a step that faults.
    pub(super) fn set_count(&mut self, table: TableId, count: Value) {
        let layout = self.layout(table);
        let (zero, count) = (self.builder.constant(0), self.builder.with(Op::MinUnsigned, count, layout.capacity));
        self.builder.store(Plane::State(layout.count.expect("the checker marks tables that resize")), zero, count);
    }

    /// Some words of a record, or of a table's current row.
    pub(super) fn state(&mut self, table: TableId, words: impl IntoIterator<Item = usize>) -> Values {
        let (layout, declared) = (self.layout(table), self.table(table));
        if self.loading {
            return words.into_iter().map(|word| self.builder.constant(layout.default[word])).collect();
        }
        let row =
            if matches!(declared.kind, TableKind::Record) { self.builder.constant(0) } else { self.current_row() };
        let load = |word| {
            let value = self.builder.load(layout.plane(word), row);
            match scalar_at(&declared.ty, word) {
                Scalar::Bool => self.builder.assume(value, 0, 1),
                Scalar::Float | Scalar::Half => self.builder.assume_canonical(value),
                _ => {}
            }
            value
        };
        words.into_iter().map(load).collect()
    }

    /// All the words of a record, or of a table's current row.
    pub(super) fn record(&mut self, table: TableId) -> Values {
        self.state(table, 0..self.table(table).ty.words())
    }

    /// The words of a value as they are stored, with each type's one NaN.
    pub(super) fn canonical(&mut self, ty: &Type, mut words: Values) -> Values {
        let mut word = 0;
        while word < words.len() {
            let scalar = scalar_at(ty, word);
            let part = &mut words[word..word + scalar.words()];
            part.copy_from_slice(&self.canonical_scalar(scalar, &Values::from(&part[..])));
            word += scalar.words();
        }
        words
    }

    pub(super) fn canonical_scalar(&mut self, scalar: Scalar, words: &[Value]) -> Values {
        match scalar {
            Scalar::Float | Scalar::Half => self.builder.apply(Op::FloatCanonical, words),
            Scalar::Double => self.builder.apply(Op::DoubleCanonical, words),
            _ => words.into(),
        }
    }

    /// Lowers `body` with columns read at `row`.
    pub(super) fn at<R>(&mut self, row: Option<Value>, body: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.row, row);
        let result = body(self);
        self.row = outer;
        result
    }

    /// Builds an `Each` over a table without adding it.
    pub(super) fn detached_rows<R>(&mut self, table: TableId, body: impl FnOnce(&mut Self, Value) -> R) -> (Each, R) {
        let (rows, capacity) = (self.count(table), self.most_rows(table));
        self.within.push(table);
        let each = self
            .detached_each(rows, capacity, |lowerer, row| lowerer.nested_at(Some(row), |lowerer| body(lowerer, row)));
        self.within.pop();
        each
    }

    /// Adds an `Each` over a table. `body` gives the reductions' results that are wanted.
    pub(super) fn for_rows(&mut self, table: TableId, body: impl FnOnce(&mut Self, Value) -> Values) -> Values {
        let (each, results) = self.detached_rows(table, body);
        self.builder.place(each.into(), results)
    }

    /// Lowers `body` for each of `rows`, or once if there are none.
    pub(super) fn over(&mut self, rows: Option<Rows>, body: impl FnOnce(&mut Self) -> Values) -> Values {
        match rows {
            Some(rows) => self.for_rows(self.table_of(rows), |lowerer, _| body(lowerer)),
            None => body(self),
        }
    }
}

/// The type of the scalar that a word of a value belongs to.
fn scalar_at(ty: &Type, word: usize) -> Scalar {
    match ty {
        Type::Scalar(scalar) | Type::Vector(scalar, _) => *scalar,
        Type::Array(element, _) => scalar_at(element, word % element.words()),
        Type::Struct(declared) => {
            let field = &declared.fields[declared.fields.partition_point(|field| field.offset <= word) - 1];
            scalar_at(&field.ty, word - field.offset)
        }
    }
}
