//! `Scan` and `Order` as ordinary passes, so that they share the passes' windows and bindings.

use super::builder::Builder;
use crate::ir::{Effect, Inst, Plane, Value, Values};
use crate::ops::Op;

/// The rows that one level of a scan sums into one row of the next.
const FAN: u32 = 8;

/// The rows that one thread sorts by a digit. Their counts fit in bytes.
const CHUNK: u32 = 128;

/// A radix sort's digits are four bits.
const DIGITS: u32 = 16;

impl Builder<'_> {
    /// Writes to `sums`, of one or two words, the total of `terms` over the rows before each.
    pub fn scan(&mut self, rows: Value, terms: &[Plane], sums: &[Plane]) {
        let capacity = self.layout.length(sums[0]);
        let before_groups = (capacity > FAN).then(|| self.scan_groups(rows, terms, sums.len()));
        self.each(rows, capacity, |builder, row| {
            let group = builder.apply_with(Op::ShrUnsigned, row, FAN.ilog2());
            let start = builder.load_words(before_groups.as_deref().unwrap_or_default(), group, sums.len());
            let total = builder.add_group(start, terms, group, row);
            writes(sums, &total)
        });
    }

    /// The planes of the total before each group of rows.
    fn scan_groups(&mut self, rows: Value, terms: &[Plane], words: usize) -> Vec<Plane> {
        let capacity = self.layout.length(terms[0]).div_ceil(FAN);
        let [totals, before]: [Vec<Plane>; 2] =
            [(); 2].map(|()| (0..words).map(|_| self.borrow_plane(capacity)).collect());
        let groups = self.divide_up(rows, FAN);
        self.each(groups, capacity, |builder, group| {
            let zero = builder.load_words(&[], group, words);
            let total = builder.add_group(zero, terms, group, rows);
            writes(&totals, &total)
        });
        self.scan(groups, &totals, &before);
        before
    }

    /// Adds to `total` the group's terms in the rows below `end`.
    fn add_group(&mut self, mut total: Values, terms: &[Plane], group: Value, end: Value) -> Values {
        let (first, zero) = (self.apply_with(Op::Mul, group, FAN), self.constant(0));
        for offset in 0..FAN {
            let row = self.apply_with(Op::Add, first, offset);
            let counts = self.apply(Op::LtUnsigned, &[row, end]);
            let words = total.len();
            for word in self.load_words(terms, row, words) {
                total.push(self.apply(Op::Select, &[counts, word, zero]));
            }
            total = self.apply_all(if words == 1 { Op::Add } else { Op::LongAdd }, &total);
        }
        total
    }

    /// A row of `planes`, with zeros to make up `words`.
    fn load_words(&mut self, planes: &[Plane], row: Value, words: usize) -> Values {
        let word = |index: usize| match planes.get(index) {
            Some(&plane) => self.load(plane, row),
            None => self.constant(0),
        };
        (0..words).map(word).collect()
    }

    fn divide_up(&mut self, rows: Value, divisor: u32) -> Value {
        let raised = self.apply_with(Op::Add, rows, divisor - 1);
        self.apply_with(Op::ShrUnsigned, raised, divisor.ilog2())
    }

    /// A stable radix sort of the row numbers, least significant digit first.
    pub fn order(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        let capacity = self.layout.length(order);
        let (chunks, chunk_capacity) = (self.divide_up(rows, CHUNK), capacity.div_ceil(CHUNK));
        let [digits, previous] = [(); 2].map(|()| self.borrow_plane(capacity));
        let [counts, starts] = [(); 2].map(|()| self.borrow_plane(chunk_capacity * DIGITS));
        let sort = Sort { rows, chunks, digits };
        self.each(rows, capacity, |_, row| writes(&[order], &[row]));
        self.repeat(8 * keys.len() as u32, &[], |builder, round, _| {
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

pub fn writes(planes: &[Plane], values: &[Value]) -> Vec<Effect> {
    planes.iter().zip(values).map(|(&plane, &value)| Effect::Write { plane, value }).collect()
}
