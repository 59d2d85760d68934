//! Columns that have a name: `let`s and `table<>` arguments.
//!
//! A named column is kept as the code for one of its rows, and that code is copied to wherever a row
//! is read. In a procedure the state may change meanwhile, so the column is stored as well. Pruning
//! removes the store if nothing turns out to need it.

use super::Lowerer;
use crate::check::program::{Expr, ExprKind, TableId};
use crate::ir::build::{Checks, Copier};
use crate::ir::{Block, Each, Effect, Inst, Plane, Value, Values};
use std::rc::Rc;

/// A stored column is computed again only if that takes at most this many instructions.
const RECOMPUTE_LIMIT: usize = 64;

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
        let planes = self.table_scratch(table, if store { expr.ty.words() } else { 0 });
        let (each, words) = self.detached_rows(table, |lowerer, _| {
            let words = lowerer.value(expr);
            planes.iter().zip(&words).for_each(|(plane, word)| lowerer.builder.write(*plane, *word));
            words
        });
        let stored = store.then(|| Stored { planes, sources: self.sources(&each.body) });
        let column = Column { table, outside: self.outside(expr), each: each.clone(), words, stored };
        if store || each.body.iter().any(Inst::has_checks) {
            self.builder.place(each.into(), Values::new());
        }
        Rc::new(column)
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
