//! The extreme of a short table, found for each row of a long one: the nearest of a few centres, say.
//!
//! As a reduction this needs a key that orders the table's rows. Taking them in turn needs only the best so far.

use super::Lowerer;
use crate::check::program::Reduction;
use crate::check::types::Scalar;
use crate::ir::build::{Checks, Copier, Emit};
use crate::ir::{Each, Inst, Loop, Value, Values};
use crate::ops::Op;

/// A table is short if it has fewer rows than this, and long otherwise.
const SHORT_TABLE: u32 = 256;

/// The search is written out if it has at most this many rows, and instructions in all.
const UNROLL_ROWS: u32 = 16;
const UNROLL_INSTRUCTIONS: u32 = 512;

/// What each row gives to a reduction.
pub(super) struct Term {
    pub words: Values,
    pub keep: Value,
}

pub(super) struct Search {
    term: Term,
    /// Gives the better of two words.
    better: Op,
    /// The result for no rows, which is no better than any other.
    worst: u32,
    wants_row: bool,
    /// The number of rows, if the search is written out.
    unrolled: Option<u32>,
}

impl Lowerer<'_> {
    /// How to take the rows of a reduction's `each` in turn, if that is quicker.
    pub(super) fn search_in_turns(
        &mut self,
        reduction: Reduction,
        scalar: Scalar,
        each: &Each,
        term: Term,
    ) -> Option<Search> {
        use {Reduction::*, Scalar::*};
        let (better, worst) = match (reduction, scalar) {
            (Min | ArgMin, Float | Half) => (Op::FloatMin, f32::INFINITY.to_bits()),
            (Max | ArgMax, Float | Half) => (Op::FloatMax, f32::NEG_INFINITY.to_bits()),
            (Min | ArgMin, Integer) => (Op::MinSigned, i32::MAX as u32),
            (Max | ArgMax, Integer) => (Op::MaxSigned, i32::MIN as u32),
            _ => return None,
        };
        // Faults and tools name the row of each table, so they need the `Each`.
        let is_plain = !self.settings.explain && self.settings.tools.trap.is_none() && !self.settings.tools.draws;
        let is_long = |row: &Value| self.builder.bounds(*row).1 as u32 >= SHORT_TABLE - 1;
        let suits =
            term.words.len() == 1 && each.capacity < SHORT_TABLE && self.builder.open_rows().iter().any(is_long);
        if !(is_plain && suits) {
            return None;
        }
        let (inst, mut size) = (Inst::from(each.clone()), 0);
        if self.builder.can_hoist(&inst.free_values())
            || inst.free_values().iter().all(|value| self.builder.is_uniform(*value))
        {
            return None;
        }
        inst.walk(&mut |inner| size += if matches!(inner, Inst::Loop(_)) { UNROLL_INSTRUCTIONS } else { 1 });
        let rows = self.builder.as_constant(each.rows);
        let unrolled = rows.filter(|&rows| rows <= UNROLL_ROWS && rows.saturating_mul(size) <= UNROLL_INSTRUCTIONS);
        let wants_row = matches!(reduction, ArgMin | ArgMax);
        (wants_row || unrolled.is_some()).then_some(Search { term, better, worst, wants_row, unrolled })
    }

    /// The extreme or its row. `key` is what `each` gives as a reduction, which ends with the row.
    pub(super) fn search(&mut self, search: &Search, each: Each, key: Values) -> Value {
        let zero = self.builder.constant(0);
        let none = self.builder.constants(&[search.worst, u32::MAX]);
        let found = match search.unrolled {
            Some(rows) => (0..rows).fold(none, |found, row| {
                let row = self.builder.constant(row);
                self.take_row(search, &each, row, &found)
            }),
            None => {
                let has_rows = self.builder.op(Op::Ne, [each.rows, zero]);
                self.choose(has_rows, |lowerer| lowerer.search_in_loop(search, &each, &none), |_| none.clone())
            }
        };
        if !search.wants_row {
            return found[0];
        }
        if matches!(search.better, Op::MinSigned | Op::MaxSigned) {
            return found[1];
        }
        // Once the best is NaN its bits may go on changing, so the first NaN is left to the reduction.
        let is_number = self.builder.op(Op::FloatEq, [found[0], found[0]]);
        let first_nan = |lowerer: &mut Self| {
            let mut copier = Copier::new(&mut lowerer.builder, Checks::Drop);
            copier.block(&[each.into()]);
            copier.values(&key[key.len() - 1..])
        };
        self.choose(is_number, |_| found[1..].into(), first_nan)[0]
    }

    fn search_in_loop(&mut self, search: &Search, each: &Each, none: &[Value]) -> Values {
        let first = [&[self.builder.constant(0)], none].concat();
        let repeat = self.detached_loop(&first, false, |lowerer, current| {
            let mut next = lowerer.take_row(search, each, current[0], &current[1..]);
            next.insert(0, lowerer.builder.with(Op::Add, current[0], 1));
            let again = lowerer.builder.op(Op::LtUnsigned, [next[0], each.rows]);
            (next, again)
        });
        let turns = self.builder.as_constant(each.rows);
        self.builder.add_loop(Loop { turns, ..repeat })[1..].into()
    }

    /// `found` is the best word so far and its row, or -1. Gives the same after one more row.
    fn take_row(&mut self, search: &Search, each: &Each, row: Value, found: &[Value]) -> Values {
        let mut copier = Copier::new(&mut self.builder, Checks::Keep);
        copier.replace(&[each.row], &[row]);
        copier.block(&each.body);
        let (word, keep) = (copier.value(search.term.words[0]), copier.value(search.term.keep));
        let best = self.builder.op(search.better, [found[0], word]);
        let is_first = match self.builder.truth(search.term.keep) {
            Some(true) => self.builder.with(Op::Eq, row, 0),
            _ => self.builder.with(Op::Eq, found[1], u32::MAX),
        };
        let is_better = self.builder.op(Op::Ne, [best, found[0]]);
        let is_taken = self.builder.op(Op::Or, [is_better, is_first]);
        let row = self.builder.op(Op::Select, [is_taken, row, found[1]]);
        self.builder.select(keep, &[best, row], found)
    }
}
