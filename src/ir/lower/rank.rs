//! Goes from a rank to its value without reordering the table, and from a value to its rank in a sorted column.
//!
//! A rank counts from 0, in the order of the rows' sort keys. A key's words are found one at a time, the most
//! significant first: each is the word of some rank among the rows that have the words before it.

use super::Lowerer;
use super::statistics::Sample;
use crate::check::program::Expr;
use crate::ir::build::Emit;
use crate::ir::{Effect, Inst, Number, Plane, Reduction, Scatter, ScatterOp, Site, Value, Values};
use crate::ops::Op;
use smallvec::SmallVec;

/// Finds the next word of a key, given those before it and a rank. Gives that word, and the rank among its rows.
type FindWord<'a> = fn(&mut Lowerer<'a>, &Sample, &[Value], Value) -> [Value; 2];

impl<'a> Lowerer<'a> {
    /// The values of `rank` and of the rank after it. Either is arbitrary if there are too few rows.
    pub(super) fn ranked_pair(&mut self, sample: &Sample, rank: Value) -> [Values; 2] {
        let (free, next) = (sample.column.free_values(), self.builder.with(Op::Add, rank, 1));
        let needs = [&free[..], &[rank]].concat();
        let keys = if let Some(key) = self.once(&needs, |lowerer| lowerer.key_of(sample, rank, Self::word_by_digits)) {
            self.with_next_key(sample, key, next)
        } else if let Some(order) = self.once(&free, |lowerer| lowerer.order_of(sample)) {
            // The rank differs from row to row, so one sort serves them all.
            [rank, next].map(|rank| {
                let row = self.builder.load(order, rank);
                self.key_or_last(sample, row)
            })
        } else {
            // The column itself differs from row to row, and a row has no planes to count in.
            let key = self.key_of(sample, rank, Self::word_by_bits);
            self.with_next_key(sample, key, next)
        };
        keys.map(|key| self.value_of_key(sample.scalar, key))
    }

    fn key_of(&mut self, sample: &Sample, mut rank: Value, find: FindWord<'a>) -> Values {
        let mut key = Values::new();
        while key.len() < sample.scalar.words() {
            let word;
            [word, rank] = find(self, sample, &key, rank);
            key.push(word);
        }
        key
    }

    /// Adds an `Each` whose `body` takes the word of a row's key after `found`, and whether the row has those.
    fn for_candidates(
        &mut self,
        sample: &Sample,
        found: &[Value],
        body: impl FnOnce(&mut Self, Value, Value) -> Values,
    ) -> Values {
        self.for_sample(sample, |lowerer, x, keep| {
            let key = lowerer.sort_key(sample.scalar, x);
            let keep = key.iter().zip(found).fold(keep, |keep, (&own, &wanted)| {
                let matches = lowerer.builder.op(Op::Eq, [own, wanted]);
                lowerer.builder.op(Op::And, [keep, matches])
            });
            body(lowerer, key[found.len()], keep)
        })
    }

    /// Radix selection: each turn counts the rows by their next digit, and keeps the digit that holds the rank.
    fn word_by_digits(&mut self, sample: &Sample, found: &[Value], rank: Value) -> [Value; 2] {
        // Wider digits take fewer turns, but each turn goes through all their counters.
        let bits = match self.most_rows(sample.column.table) {
            ..0x2000 => 8,
            0x2000..0x10_0000 => 11,
            _ => 16,
        };
        let [zero, one, all, digits, shift] =
            [0, 1, u32::MAX, 1 << bits, 32 - bits].map(|word| self.builder.constant(word));
        let [counts, starts] = [(); 2].map(|()| self.scratch(1 << bits));
        let mut repeat = self.detached_loop(&[zero, rank, zero, shift], true, |lowerer, current| {
            let &[word, rank, known, shift] = current else { unreachable!("four words are carried") };
            lowerer.each(digits, 1 << bits, |lowerer, _| {
                lowerer.builder.write(counts, zero);
                Values::new()
            });
            lowerer.for_candidates(sample, found, |lowerer, own, keep| {
                let builder = &mut lowerer.builder;
                let (start, shifted) = (builder.op(Op::And, [own, known]), builder.op(Op::ShrUnsigned, [own, shift]));
                let (matches, row) =
                    (builder.op(Op::Eq, [start, word]), builder.with(Op::And, shifted, (1 << bits) - 1));
                let keep = builder.op(Op::And, [keep, matches]);
                builder.effect(word_scatter(ScatterOp::Add, counts, [row, one, keep]));
                Values::new()
            });
            lowerer.builder.command(Inst::Scan { rows: digits, input: counts, low: starts, high: None });
            let reached = lowerer.each(digits, 1 << bits, |lowerer, digit| {
                let start = lowerer.builder.load(starts, digit);
                let is_reached = lowerer.builder.op(Op::LeUnsigned, [start, rank]);
                SmallVec::from([lowerer.count_kept(is_reached)])
            })[0];
            let builder = &mut lowerer.builder;
            let digit = builder.with(Op::Sub, reached, 1);
            let (placed, before) = (builder.op(Op::Shl, [digit, shift]), builder.load(starts, digit));
            let lower = builder.with(Op::Sub, shift, bits);
            let next = [
                builder.op(Op::Or, [word, placed]),
                builder.op(Op::Sub, [rank, before]),
                builder.op(Op::Shl, [all, shift]),
                builder.with(Op::MaxSigned, lower, 0),
            ];
            (next.into(), builder.with(Op::Ne, shift, 0))
        });
        repeat.turns = Some(32u32.div_ceil(bits));
        let outs = self.builder.add_loop(repeat);
        [outs[0], outs[1]]
    }

    /// Bisection: the word is the greatest that has at most `rank` rows below it.
    fn word_by_bits(&mut self, sample: &Sample, found: &[Value], rank: Value) -> [Value; 2] {
        let [word, before] = self.greatest_passing(32, |lowerer, candidate| {
            let below = lowerer.for_candidates(sample, found, |lowerer, own, keep| {
                let is_below = lowerer.builder.op(Op::LtUnsigned, [own, candidate]);
                let keep = lowerer.builder.op(Op::And, [keep, is_below]);
                SmallVec::from([lowerer.count_kept(keep)])
            })[0];
            [lowerer.builder.op(Op::LeUnsigned, [below, rank]), below]
        });
        [word, self.builder.op(Op::Sub, [rank, before])]
    }

    /// Builds a number of so many `bits` from the top down, keeping each bit with which it passes `test`. The test
    /// gives whether it passed and one more word. The result is the number and its word, or two zeros if none passed.
    fn greatest_passing(&mut self, bits: u32, test: impl FnOnce(&mut Self, Value) -> [Value; 2]) -> [Value; 2] {
        let [zero, top] = [0, 1 << (bits - 1)].map(|word| self.builder.constant(word));
        let mut repeat = self.detached_loop(&[zero, zero, top], false, |lowerer, current| {
            let candidate = lowerer.builder.op(Op::Or, [current[0], current[2]]);
            let [passes, word] = test(lowerer, candidate);
            let mut next = lowerer.builder.select(passes, &[candidate, word], current);
            next.push(lowerer.builder.with(Op::ShrUnsigned, current[2], 1));
            let again = lowerer.builder.with(Op::Ne, next[2], 0);
            (next, again)
        });
        repeat.turns = Some(bits);
        let outs = self.builder.add_loop(repeat);
        [outs[0], outs[1]]
    }

    /// A key, and the key of the `next` rank: the same again if enough rows have it, or else the least that is greater.
    fn with_next_key(&mut self, sample: &Sample, key: Values, next: Value) -> [Values; 2] {
        let results = self.for_sample(sample, |lowerer, x, keep| {
            let (own, zero) = (lowerer.sort_key(sample.scalar, x), lowerer.builder.constant(0));
            let is_greater = own.iter().zip(&key).rev().fold(zero, |later, (&own, &found)| {
                let [ties, exceeds] = [Op::Eq, Op::LtUnsigned].map(|op| lowerer.builder.op(op, [found, own]));
                lowerer.builder.op(Op::Select, [ties, later, exceeds])
            });
            let is_not_greater = lowerer.builder.not(is_greater);
            let [up_to, past] = [is_not_greater, is_greater].map(|side| lowerer.builder.op(Op::And, [keep, side]));
            [lowerer.count_kept(up_to)]
                .into_iter()
                .chain(lowerer.builder.reduce(Reduction::Least, &own, past))
                .collect()
        });
        let repeats = self.builder.op(Op::LtUnsigned, [next, results[0]]);
        let after = self.builder.select(repeats, &key, &results[1..]);
        [key, after]
    }

    /// The plane of the rows in the order of their keys.
    fn order_of(&mut self, sample: &Sample) -> Plane {
        self.order_by(sample.column.table, sample.scalar.words(), |lowerer, row| lowerer.key_or_last(sample, row))
    }

    /// A row's key, or the greatest of all keys if the row is not kept.
    fn key_or_last(&mut self, sample: &Sample, row: Value) -> Values {
        let (x, keep) = self.sample_at(sample, row);
        let (key, last) = (self.sort_key(sample.scalar, &x), self.builder.constants(&[u32::MAX; 2]));
        self.builder.select(keep, &key, &last)
    }

    /// `search`: for each component of `sought`, the number of rows below it.
    pub(super) fn rows_below(&mut self, expr: &Expr, sought: &Expr) -> Values {
        // As in `prefix`, the column draws once for each of its rows, whichever row searches it.
        let (column, sought) = (self.at(None, |lowerer| lowerer.column(expr, false)), self.operand(sought));
        let (count, bits) = (self.count(column.table), self.most_rows(column.table).max(1).ilog2() + 1);
        let find = |lowerer: &mut Self, x: &[Value]| {
            lowerer.greatest_passing(bits, |lowerer, rows| {
                let end = lowerer.builder.op(Op::MinUnsigned, [rows, count]);
                let last = lowerer.builder.with(Op::Sub, end, 1);
                let own = lowerer.read_column(&column, last);
                let tests = [lowerer.builder.op(Op::Eq, [end, rows]), lowerer.less(sought.scalar, &own, x)];
                [lowerer.builder.op(Op::And, tests), rows]
            })[0]
        };
        let has_rows = self.builder.with(Op::Ne, count, 0);
        let found = |lowerer: &mut Self| sought.components().map(|x| find(lowerer, x)).collect();
        self.choose(has_rows, found, |lowerer| lowerer.zeros(sought.length()))
    }
}

/// A scatter of unsigned words, which cannot fault.
pub(super) fn word_scatter(op: ScatterOp, plane: Plane, [row, word, keep]: [Value; 3]) -> Effect {
    let (planes, arguments) = ([plane][..].into(), [word][..].into());
    Effect::Scatter(Scatter { number: Number::Bits, planes, row, arguments, op, keep, site: Site(0) })
}
