//! `Order` as ordinary passes, so that it shares the passes' windows and bindings.

use super::builder::Builder;
use super::scan::writes;
use crate::ir::{Effect, Inst, Number, Plane, Reduction, Value};
use crate::ops::Op;

/// Up to this many rows, comparing every pair is quicker than the dispatches of a radix sort.
const FEW_ROWS: u32 = 512;

/// The rows that one thread sorts by a digit. Their counts fit in bytes.
const CHUNK: u32 = 128;

/// A radix sort's digits are four bits.
const DIGITS: u32 = 16;

impl Builder<'_> {
    /// Writes to `order` the rows, sorted stably by their keys.
    pub fn order(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        match self.layout.length(order) {
            ..=FEW_ROWS => self.order_by_rank(rows, keys, order),
            _ => self.order_by_digits(rows, keys, order),
        }
    }

    /// Each row counts those that come before it.
    fn order_by_rank(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        let capacity = self.layout.length(order);
        self.each(rows, capacity, |builder, row| {
            let own: Vec<Value> = keys.iter().map(|&plane| builder.load(plane, row)).collect();
            let rank = builder.value();
            builder.each(rows, capacity, |builder, other| {
                let mut before = builder.apply(Op::LtUnsigned, &[other, row]);
                for (&plane, &own) in keys.iter().zip(&own).rev() {
                    let key = builder.load(plane, other);
                    let [ties, less] = [Op::Eq, Op::LtUnsigned].map(|op| builder.apply(op, &[key, own]));
                    before = builder.apply(Op::Select, &[ties, before, less]);
                }
                vec![builder.tally_into(rank, before)]
            });
            vec![Effect::Place { plane: order, row: rank, value: row, keep: builder.constant(1) }]
        });
    }

    /// Adds up a 0 or a 1 from each row.
    fn tally_into(&mut self, total: Value, term: Value) -> Effect {
        let (arguments, outs) = ([term][..].into(), [total][..].into());
        Effect::Reduce { reduction: Reduction::Sum(Number::Bits), arguments, keep: self.constant(1), outs }
    }

    /// Starts `order`, and counts for each byte of the keys, from the lowest, the rows that differ there from the first.
    fn survey(&mut self, rows: Value, keys: &[Plane], order: Plane) -> Vec<Value> {
        let (zero, mut counts) = (self.constant(0), Vec::new());
        let firsts: Vec<Value> = keys.iter().map(|&plane| self.load(plane, zero)).collect();
        self.each(rows, self.layout.length(order), |builder, row| {
            let mut effects = writes(&[order], &[row]);
            for (&plane, &first) in keys.iter().zip(&firsts).rev() {
                let key = builder.load(plane, row);
                let change = builder.apply(Op::Xor, &[key, first]);
                for byte in 0..4 {
                    let (part, count) = (builder.apply_with(Op::And, change, 0xff << (8 * byte)), builder.value());
                    let differs = builder.apply_with(Op::Ne, part, 0);
                    effects.push(builder.tally_into(count, differs));
                    counts.push(count);
                }
            }
            effects
        });
        counts
    }

    /// A radix sort, least significant digit first. A round takes no rows if all keys share its byte.
    fn order_by_digits(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        let capacity = self.layout.length(order);
        let chunk_capacity = capacity.div_ceil(CHUNK);
        let [digits, previous] = [(); 2].map(|()| self.borrow_plane(capacity));
        let [counts, starts] = [(); 2].map(|()| self.borrow_plane(chunk_capacity * DIGITS));
        let (options, zero) = (self.survey(rows, keys, order), self.constant(0));
        self.repeat(8 * keys.len() as u32, &[], |builder, round, _| {
            let (index, differing) = (builder.apply_with(Op::ShrUnsigned, round, 1), builder.value());
            builder.push(Inst::Pick { index, options, out: differing });
            let rows = builder.apply(Op::Select, &[differing, rows, zero]);
            let chunks = builder.divide_up(rows, CHUNK);
            let sort = Sort { rows, chunks, digits };
            builder.each(rows, capacity, |builder, row| {
                let source = builder.load(order, row);
                let digit = builder.digit(keys, source, round);
                writes(&[previous, digits], &[source, digit])
            });
            builder.each(chunks, chunk_capacity, |builder, chunk| {
                let tallies = sort.tally(builder, chunk, |_, _, _, _| {});
                builder.repeat(DIGITS, &[], |builder, digit, _| {
                    let (row, value) = (sort.counter(builder, chunk, digit), builder.count_of(&tallies, digit));
                    builder.push(Inst::Store { plane: counts, row, value });
                    Vec::new()
                });
                Vec::new()
            });
            let counters = builder.apply_with(Op::Mul, chunks, DIGITS);
            builder.scan(counters, &[counts], &[starts]);
            builder.each(chunks, chunk_capacity, |builder, chunk| {
                sort.tally(builder, chunk, |builder, row, digit, tallies| {
                    let counter = sort.counter(builder, chunk, digit);
                    let parts = [builder.load(starts, counter), builder.count_of(tallies, digit)];
                    let (value, row) = (builder.load(previous, row), builder.apply(Op::Add, &parts));
                    builder.push(Inst::Store { plane: order, row, value });
                });
                Vec::new()
            });
            Vec::new()
        });
    }

    /// The digit of a row's keys that a round sorts by.
    fn digit(&mut self, keys: &[Plane], row: Value, round: Value) -> Value {
        let options = keys.iter().rev().map(|&plane| self.load(plane, row)).collect();
        let (index, key) = (self.apply_with(Op::ShrUnsigned, round, 3), self.value());
        self.push(Inst::Pick { index, options, out: key });
        self.field(key, round, 4)
    }

    /// A digit's byte of four words of tallies.
    fn count_of(&mut self, tallies: &[Value], digit: Value) -> Value {
        let (index, word) = (self.apply_with(Op::ShrUnsigned, digit, 2), self.value());
        self.push(Inst::Pick { index, options: tallies.to_vec(), out: word });
        self.field(word, digit, 8)
    }

    /// The field `index` of a word, counting round and round it.
    fn field(&mut self, word: Value, index: Value, bits: u32) -> Value {
        let shift = self.apply_with(Op::Mul, index, bits);
        let shifted = self.apply(Op::ShrUnsigned, &[word, shift]);
        self.apply_with(Op::And, shifted, (1 << bits) - 1)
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
        builder: &mut Builder,
        chunk: Value,
        visit: impl FnOnce(&mut Builder, Value, Value, &[Value]),
    ) -> Vec<Value> {
        let (first, zero) = (builder.apply_with(Op::Mul, chunk, CHUNK), builder.constant(0));
        builder.repeat(CHUNK, &[zero; 4], |builder, offset, tallies| {
            let row = builder.apply(Op::Add, &[first, offset]);
            let (present, digit) = (builder.apply(Op::LtUnsigned, &[row, self.rows]), builder.load(self.digits, row));
            builder.when(present, |builder| visit(builder, row, digit, tallies));
            let (word, shift) = (builder.apply_with(Op::ShrUnsigned, digit, 2), builder.apply_with(Op::Mul, digit, 8));
            let unit = builder.apply(Op::Shl, &[present, shift]);
            let raise = |(index, &tally): (u32, &Value)| {
                let here = builder.apply_with(Op::Eq, word, index);
                let rise = builder.apply(Op::Select, &[here, unit, zero]);
                builder.apply(Op::Add, &[tally, rise])
            };
            (0..).zip(tallies).map(raise).collect()
        })
    }

    /// Counters are ordered by digit, then by chunk.
    fn counter(&self, builder: &mut Builder, chunk: Value, digit: Value) -> Value {
        let first = builder.apply(Op::Mul, &[digit, self.chunks]);
        builder.apply(Op::Add, &[first, chunk])
    }
}
