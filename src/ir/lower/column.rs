//! Columns that have a name: `let`s and `table<>` arguments.
//!
//! A named column is kept as the code for one of its rows, and that code is copied to wherever a row
//! is read. In a procedure the state may change meanwhile, so the column is stored as well. Pruning
//! removes the store if nothing turns out to need it.

use super::Lowerer;
use crate::check::program::{Expr, ExprKind, TableId};
use crate::ir::build::{Checks, Copier, Emit};
use crate::ir::{Block, Each, Effect, Inst, Plane, Value, Values};
use crate::ops::Op;
use std::rc::Rc;

/// A stored column is computed again only if that takes at most this many instructions.
const RECOMPUTE_LIMIT: usize = 64;

/// A column of fewer primitive operations than this is as quick to compute as to store.
const CHEAP_COLUMN: usize = 16;

pub(super) struct Column {
    pub table: TableId,
    /// What it reads past an open edge.
    outside: Vec<u32>,
    each: Each,
    words: Values,
    stored: Option<Stored>,
}

struct Stored {
    planes: Vec<Plane>,
    /// The planes that its code reads, each with its version when the column was defined. `None` if the code costs
    /// too much to run again.
    sources: Option<Vec<(Plane, u32)>>,
}

impl Column {
    /// The values from outside that its rows depend on.
    pub fn free_values(&self) -> Vec<Value> {
        let effects =
            self.words.iter().map(|value| Effect::Write { plane: Plane::Scratch(0), value: *value }).collect();
        Inst::from(Each { effects, ..self.each.clone() }).free_values()
    }
}

impl Lowerer<'_> {
    /// Evaluates a column for its faults, and keeps it. With `store`, it outlasts writes to the state.
    pub(super) fn column(&mut self, expr: &Expr, store: bool) -> Rc<Column> {
        if let ExprKind::Local(local) = *expr.kind {
            return self.scope.column(local).clone();
        }
        let table = self.table_of(expr.rows.expect("the checker gives a `table<>` parameter a column"));
        let column = self.column_of(table, if store { expr.ty.words() } else { 0 }, |lowerer, _| lowerer.value(expr));
        Rc::new(Column { outside: self.outside(expr), ..column })
    }

    /// As [`Self::column`], for the words that `body` gives at a row. `stored_words` is their number, or 0.
    pub(super) fn column_of(
        &mut self,
        table: TableId,
        stored_words: usize,
        body: impl FnOnce(&mut Self, Value) -> Values,
    ) -> Column {
        let (planes, store) = (self.table_scratch(table, stored_words), stored_words > 0);
        let (each, words) = self.detached_rows(table, |lowerer, row| {
            let words = body(lowerer, row);
            planes.iter().zip(&words).for_each(|(plane, word)| lowerer.builder.write(*plane, *word));
            words
        });
        let stored = store.then(|| Stored { planes, sources: self.sources(&each.body) });
        let column = Column { table, outside: Vec::new(), each: each.clone(), words, stored };
        if store || each.body.iter().any(Inst::has_checks) {
            self.builder.place(each.into(), Values::new());
        }
        column
    }

    /// For a column that several passes will read: stores it, unless it is cheap or differs from one outer row to the next.
    pub(super) fn kept_if_costly(&mut self, column: Column) -> Column {
        let mut cost = 0;
        column.each.body.iter().for_each(|inst| {
            inst.walk(&mut |inst| {
                cost += match inst {
                    Inst::Apply { op: Op::Philox | Op::Draw, .. } | Inst::Loop(_) | Inst::Each(_) => CHEAP_COLUMN,
                    Inst::Apply { op, .. } => op.recipe().map_or(1, |recipe| recipe.steps.len()),
                    _ => 1,
                }
            })
        });
        if cost < CHEAP_COLUMN {
            return column;
        }
        let store = |lowerer: &mut Self| {
            let mut copy =
                lowerer.column_of(column.table, column.words.len(), |lowerer, row| lowerer.read_column(&column, row));
            copy.stored.iter_mut().for_each(|stored| stored.sources = None);
            copy
        };
        self.once(&column.free_values(), store).unwrap_or(column)
    }

    fn sources(&self, body: &Block) -> Option<Vec<(Plane, u32)>> {
        let (mut sources, mut cost) = (Vec::new(), 0);
        for inst in body {
            inst.walk(&mut |inst| {
                cost += if matches!(inst, Inst::Loop(_) | Inst::Each(_)) { RECOMPUTE_LIMIT } else { 1 };
                inst.reads(&mut |plane| sources.push((plane, self.builder.version(plane))));
            });
        }
        (cost < RECOMPUTE_LIMIT).then_some(sources)
    }

    pub(super) fn read_column(&mut self, column: &Column, row: Value) -> Values {
        if let Some(Stored { planes, sources }) = &column.stored {
            let unchanged =
                |sources: &Vec<_>| sources.iter().all(|(plane, then)| self.builder.version(*plane) == *then);
            // A gather may read one row many times, so it runs the code again only if that is nothing but loads.
            let plain = || column.each.body.iter().all(|inst| matches!(inst, Inst::Load { .. }));
            if !(sources.as_ref().is_some_and(unchanged) && (self.builder.is_row(row) || plain())) {
                return planes.iter().map(|plane| self.builder.load(*plane, row)).collect();
            }
        }
        let mut copier = Copier::new(&mut self.builder, Checks::Drop);
        copier.replace(&[column.each.row], &[row]);
        copier.block(&column.each.body);
        copier.values(&column.words)
    }

    /// What a column reads past an open edge: a field's default, or zero if it is computed.
    pub(super) fn outside(&self, expr: &Expr) -> Vec<u32> {
        match &*expr.kind {
            ExprKind::State(table) => self.layout(*table).default.clone(),
            ExprKind::Local(local) => self.scope.column(*local).outside.clone(),
            ExprKind::Words(whole, words) => {
                let whole = self.outside(whole);
                words.iter().map(|word| whole[*word]).collect()
            }
            _ => vec![0; expr.ty.words()],
        }
    }
}
