//! `Order` as ordinary passes, so that it shares the passes' windows and bindings.

use super::expander::Expander;
use crate::ir::build::Emit;
use crate::ir::{Effect, Number, Plane, Reduction, Value, Values};
use crate::ops::Op;

/// Up to this many rows, comparing every pair is quicker than the dispatches of a radix sort.
const FEW_ROWS: u32 = 512;

/// The rows that one thread sorts by a digit. Their counts fit in bytes.
const CHUNK: u32 = 128;

/// A radix sort's digits are four bits.
const DIGITS: u32 = 16;

impl Expander<'_> {
    /// Writes to `order` the rows, sorted stably by their keys.
    pub fn order(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        match self.buffers.length(order) {
            ..=FEW_ROWS => self.order_by_rank(rows, keys, order),
            _ => self.order_by_digits(rows, keys, order),
        }
    }

    /// Each row counts those that come before it.
    fn order_by_rank(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        let capacity = self.buffers.length(order);
        self.each(rows, capacity, |expander, row| {
            let own: Vec<Value> = keys.iter().map(|&plane| expander.builder.load(plane, row)).collect();
            let rank = expander.each(rows, capacity, |expander, other| {
                let mut before = expander.builder.op(Op::LtUnsigned, [other, row]);
                for (&plane, &own) in keys.iter().zip(&own).rev() {
                    let key = expander.builder.load(plane, other);
                    let [ties, less] = [Op::Eq, Op::LtUnsigned].map(|op| expander.builder.op(op, [key, own]));
                    before = expander.builder.op(Op::Select, [ties, before, less]);
                }
                expander.count_rows(before)
            })[0];
            let keep = expander.builder.constant(1);
            expander.builder.effect(Effect::Place { plane: order, row: rank, value: row, keep });
            Values::new()
        });
    }

    /// Makes the open `Each` add up a 0 or a 1 from each row.
    fn count_rows(&mut self, term: Value) -> Values {
        let always = self.builder.constant(1);
        self.builder.reduce(Reduction::Sum(Number::Bits), &[term], always)
    }

    /// Starts `order`, and counts for each byte of the keys, from the lowest, the rows that differ there from the first.
    fn survey(&mut self, rows: Value, keys: &[Plane], order: Plane) -> Values {
        let zero = self.builder.constant(0);
        self.each(rows, self.buffers.length(order), |expander, row| {
            let mut counts = expander.write_words(&[order], &[row]);
            for &plane in keys.iter().rev() {
                let both = [row, zero].map(|row| expander.builder.load(plane, row));
                let change = expander.builder.op(Op::Xor, both);
                for byte in 0..4 {
                    let part = expander.builder.with(Op::And, change, 0xff << (8 * byte));
                    let differs = expander.builder.with(Op::Ne, part, 0);
                    counts.extend(expander.count_rows(differs));
                }
            }
            counts
        })
    }

    /// A radix sort, least significant digit first. A round is skipped if its digit is in a byte that all keys share.
    fn order_by_digits(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        let capacity = self.buffers.length(order);
        let chunk_capacity = capacity.div_ceil(CHUNK);
        let [digits, previous] = [(); 2].map(|()| self.borrow_plane(capacity));
        let [counts, starts] = [(); 2].map(|()| self.borrow_plane(chunk_capacity * DIGITS));
        let (options, zero) = (self.survey(rows, keys, order), self.builder.constant(0));
        self.counted_loop(8 * keys.len() as u32, &[], |expander, round, _| {
            let index = expander.builder.with(Op::ShrUnsigned, round, 1);
            let differing = expander.builder.pick(index, options.to_vec());
            let rows = expander.builder.op(Op::Select, [differing, rows, zero]);
            let chunks = expander.divide_up(rows, CHUNK);
            let sort = Sort { rows, chunks, digits };
            expander.each(rows, capacity, |expander, row| {
                let source = expander.builder.load(order, row);
                let digit = expander.digit(keys, source, round);
                expander.write_words(&[previous, digits], &[source, digit])
            });
            expander.each(chunks, chunk_capacity, |expander, chunk| {
                let tallies = sort.tally(expander, chunk, |_, _, _, _| {});
                expander.counted_loop(DIGITS, &[], |expander, digit, _| {
                    let (row, value) = (sort.counter(expander, chunk, digit), expander.count_of(&tallies, digit));
                    expander.builder.store(counts, row, value);
                    Values::new()
                });
                Values::new()
            });
            let counters = expander.builder.with(Op::Mul, chunks, DIGITS);
            expander.scan(counters, &[counts], &[starts]);
            expander.each(chunks, chunk_capacity, |expander, chunk| {
                sort.tally(expander, chunk, |expander, row, digit, tallies| {
                    let counter = sort.counter(expander, chunk, digit);
                    let parts = [expander.builder.load(starts, counter), expander.count_of(tallies, digit)];
                    let (value, row) = (expander.builder.load(previous, row), expander.builder.op(Op::Add, parts));
                    expander.builder.store(order, row, value);
                });
                Values::new()
            });
            Values::new()
        });
    }

    /// The digit of a row's keys that a round sorts by.
    fn digit(&mut self, keys: &[Plane], row: Value, round: Value) -> Value {
        let options = keys.iter().rev().map(|&plane| self.builder.load(plane, row)).collect();
        let index = self.builder.with(Op::ShrUnsigned, round, 3);
        let key = self.builder.pick(index, options);
        self.field(key, round, 4)
    }

    /// How many rows have a digit. The tallies are four words, with a byte for each of the sixteen digits.
    fn count_of(&mut self, tallies: &[Value], digit: Value) -> Value {
        let index = self.builder.with(Op::ShrUnsigned, digit, 2);
        let word = self.builder.pick(index, tallies.to_vec());
        self.field(word, digit, 8)
    }

    /// The field of `bits` bits that starts at bit `index * bits` of a word, modulo 32.
    fn field(&mut self, word: Value, index: Value, bits: u32) -> Value {
        let shift = self.builder.with(Op::Mul, index, bits);
        let shifted = self.builder.op(Op::ShrUnsigned, [word, shift]);
        self.builder.with(Op::And, shifted, (1 << bits) - 1)
    }
}

struct Sort {
    rows: Value,
    chunks: Value,
    digits: Plane,
}

impl Sort {
    /// Counts a chunk's digits. `visit` takes each row, its digit, and the tallies of the rows before it.
    fn tally(
        &self,
        expander: &mut Expander,
        chunk: Value,
        visit: impl FnOnce(&mut Expander, Value, Value, &[Value]),
    ) -> Values {
        let (first, zero) = (expander.builder.with(Op::Mul, chunk, CHUNK), expander.builder.constant(0));
        expander.counted_loop(CHUNK, &[zero; 4], |expander, offset, tallies| {
            let row = expander.builder.op(Op::Add, [first, offset]);
            let (present, digit) =
                (expander.builder.op(Op::LtUnsigned, [row, self.rows]), expander.builder.load(self.digits, row));
            expander.when(present, |expander| visit(expander, row, digit, tallies));
            let (word, shift) =
                (expander.builder.with(Op::ShrUnsigned, digit, 2), expander.builder.with(Op::Mul, digit, 8));
            let unit = expander.builder.op(Op::Shl, [present, shift]);
            let raise = |(index, &tally): (u32, &Value)| {
                let here = expander.builder.with(Op::Eq, word, index);
                let rise = expander.builder.op(Op::Select, [here, unit, zero]);
                expander.builder.op(Op::Add, [tally, rise])
            };
            (0..).zip(tallies).map(raise).collect()
        })
    }

    /// Counters are ordered by digit, then by chunk.
    fn counter(&self, expander: &mut Expander, chunk: Value, digit: Value) -> Value {
        let first = expander.builder.op(Op::Mul, [digit, self.chunks]);
        expander.builder.op(Op::Add, [first, chunk])
    }
}
