//! `insert`, `erase` and `sort`, in terms of passes, scans and orders.

use super::Lowerer;
use super::faults::Piece::{Shown, Text};
use crate::check::program::{Expr, TableId};
use crate::check::types::Scalar::Integer;
use crate::ir::build::Emit;
use crate::ir::{Effect, Inst, Plane, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

impl Lowerer<'_> {
    pub(super) fn insert(&mut self, table: TableId, value: &Expr, filter: Option<&Expr>, span: Span) {
        self.record_write(table, &[]);
        let layout = self.layout(table);
        let Some(source) = value.rows.or(filter.and_then(|filter| filter.rows)).map(|rows| self.table_of(rows)) else {
            let keep = self.kept(filter);
            self.when(keep, |lowerer| {
                let (words, one) = (lowerer.new_row(value), lowerer.builder.constant(1));
                lowerer.note_insert(table, value, one, None, span);
                let row = lowerer.grow(table, one, span);
                words
                    .iter()
                    .enumerate()
                    .for_each(|(word, value)| lowerer.builder.store(layout.plane(word), row, *value));
            });
            return;
        };
        // The new rows wait in scratch planes, since they may be made from the table that they join.
        let (flags, waiting) = (self.table_scratch(source, 1)[0], self.table_scratch(source, value.ty.words()));
        let added = self.for_rows(source, |lowerer, _| {
            let keep = lowerer.kept(filter);
            let words = lowerer.when(keep, |lowerer| lowerer.new_row(value)).unwrap_or_default();
            waiting.iter().zip(words).for_each(|(plane, word)| lowerer.builder.write(*plane, word));
            lowerer.builder.write(flags, keep);
            SmallVec::from([lowerer.count_kept(keep)])
        })[0];
        self.note_insert(table, value, added, Some((source, flags)), span);
        let (rows, first) = (self.count(source), self.grow(table, added, span));
        self.compact(source, rows, flags, |lowerer, row, rank| {
            let place = lowerer.builder.op(Op::Add, [first, rank]);
            let word = |(word, plane): (usize, &Plane)| (layout.plane(word), lowerer.builder.load(*plane, row));
            (place, waiting.iter().enumerate().map(word).collect())
        });
    }

    pub(super) fn erase(&mut self, table: TableId, filter: Option<&Expr>, span: Span) {
        self.record_write(table, &[]);
        let (rows, flags, order) =
            (self.count(table), self.table_scratch(table, 1)[0], self.table_scratch(table, 1)[0]);
        let left = self.for_rows(table, |lowerer, _| {
            let goes = lowerer.kept(filter);
            let stays = lowerer.builder.not(goes);
            lowerer.builder.write(flags, stays);
            SmallVec::from([lowerer.count_kept(stays)])
        })[0];
        let shrinks = self.builder.op(Op::Ne, [left, rows]);
        self.when(shrinks, |lowerer| {
            lowerer.compact(table, rows, flags, |_, row, rank| (rank, vec![(order, row)]));
            lowerer.set_count(table, left);
            lowerer.reorder(table, order, span);
        });
    }

    pub(super) fn sort(&mut self, table: TableId, key: &Expr, span: Span) {
        self.record_write(table, &[]);
        let (keys, order) = (self.table_scratch(table, key.ty.words()), self.table_scratch(table, 1)[0]);
        self.for_rows(table, |lowerer, _| {
            let words = lowerer.value(key);
            let words = lowerer.sort_key(key.scalar(), &words);
            keys.iter().zip(words).for_each(|(plane, word)| lowerer.builder.write(*plane, word));
            Values::new()
        });
        let rows = self.count(table);
        self.builder.command(Inst::Order { rows, keys, order });
        self.reorder(table, order, span);
    }

    fn new_row(&mut self, value: &Expr) -> Values {
        let words = self.value(value);
        self.canonical(&value.ty, words)
    }

    /// Adds to a table's row count, and gives the first new row.
    fn grow(&mut self, table: TableId, added: Value, span: Span) -> Value {
        let (count, capacity) = (self.count(table), self.builder.constant(self.layout(table).capacity));
        let total = self.builder.op(Op::Add, [count, added]);
        let failed = self.builder.op(Op::LtUnsigned, [capacity, total]);
        let numbers = [count, added, capacity];
        let [rows, more, room] = [0, 1, 2].map(|index| Shown(Integer, &numbers[index..=index]));
        let name = Text(&self.table(table).name);
        let message = [
            Text("table "),
            name,
            Text(" is full: "),
            rows,
            Text(" rows and "),
            more,
            Text(" more are past its capacity of "),
            room,
        ];
        self.check(failed, span, &message, "give the table a larger `capacity`");
        self.set_count(table, total);
        count
    }

    /// For each of `rows` whose flag is set, `place` takes it and its rank among those, and gives a row
    /// and the words to store there.
    fn compact(
        &mut self,
        table: TableId,
        rows: Value,
        flags: Plane,
        place: impl FnOnce(&mut Self, Value, Value) -> (Value, Vec<(Plane, Value)>),
    ) {
        let ranks = self.table_scratch(table, 1)[0];
        self.builder.command(Inst::Scan { rows, input: flags, low: ranks, high: None });
        self.each(rows, self.most_rows(table), |lowerer, row| {
            let (keep, rank) = (lowerer.builder.load(flags, row), lowerer.builder.load(ranks, row));
            let (row, words) = place(lowerer, row, rank);
            words
                .into_iter()
                .for_each(|(plane, value)| lowerer.builder.effect(Effect::Place { plane, row, value, keep }));
            Values::new()
        });
    }

    /// Makes each row of a table the one that `order` names.
    fn reorder(&mut self, table: TableId, order: Plane, span: Span) {
        self.note_move(table, order, span);
        let layout = self.layout(table);
        self.for_rows(table, |lowerer, row| {
            let source = lowerer.builder.load(order, row);
            let words = lowerer.at(Some(source), |lowerer| lowerer.record(table));
            words.iter().enumerate().for_each(|(word, value)| lowerer.builder.write(layout.plane(word), *value));
            Values::new()
        });
    }
}
