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

    pub(super) fn sort(&mut self, table: TableId, keys: &[Expr], span: Span) {
        self.record_write(table, &[]);
        let order = self.order_by(table, keys.iter().map(|key| key.ty.words()).sum(), |lowerer, _| {
            let words = |key: &Expr| {
                let value = lowerer.value(key);
                lowerer.sort_key(key.scalar(), &value)
            };
            keys.iter().flat_map(words).collect()
        });
        self.reorder(table, order, span);
    }

    /// The plane of a table's rows, sorted stably by a `key` of so many unsigned `words`, the most significant first.
    pub(super) fn order_by(
        &mut self,
        table: TableId,
        words: usize,
        key: impl FnOnce(&mut Self, Value) -> Values,
    ) -> Plane {
        let (rows, keys) = (self.count(table), self.table_scratch(table, words));
        self.for_rows(table, |lowerer, row| {
            keys.iter().zip(key(lowerer, row)).for_each(|(plane, word)| lowerer.builder.write(*plane, word));
            Values::new()
        });
        // An `Order` takes two words. Each pair, from the least significant up, sorts again what the last has sorted.
        let sort_again = |earlier: Option<Plane>, pair: &[Plane]| {
            let keys = earlier.map_or_else(|| pair.to_vec(), |earlier| self.gathered(table, pair, earlier));
            let order = self.table_scratch(table, 1)[0];
            self.builder.command(Inst::Order { rows, keys, order });
            Some(earlier.map_or(order, |earlier| self.gathered(table, &[earlier], order)[0]))
        };
        keys.rchunks(2).fold(None, sort_again).expect("a key has words")
    }

    /// Copies of some `planes`, in which each row has the word of the row that `order` names.
    fn gathered(&mut self, table: TableId, planes: &[Plane], order: Plane) -> Vec<Plane> {
        let copies = self.table_scratch(table, planes.len());
        self.for_rows(table, |lowerer, row| {
            let source = lowerer.builder.load(order, row);
            for (&plane, &copy) in planes.iter().zip(&copies) {
                let word = lowerer.builder.load(plane, source);
                lowerer.builder.write(copy, word);
            }
            Values::new()
        });
        copies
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
