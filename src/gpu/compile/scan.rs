//! `Scan` as ordinary passes, so that it shares the passes' windows and bindings.

use super::expander::Expander;
use crate::ir::build::Emit;
use crate::ir::{Plane, Value, Values};
use crate::ops::Op;

/// The rows that one level of a scan sums into one row of the next.
const FAN: u32 = 32;

impl Expander<'_> {
    /// Writes to `sums`, of one or two words, the total of `terms` over the rows before each.
    pub fn scan(&mut self, rows: Value, terms: &[Plane], sums: &[Plane]) {
        let (capacity, groups) = (self.buffers.length(sums[0]), self.divide_up(rows, FAN));
        let before = if capacity > FAN { self.scan_groups(rows, groups, terms, sums.len()) } else { Vec::new() };
        let (by_groups, _) = self.detached_each(groups, capacity.div_ceil(FAN), |expander, group| {
            let start = expander.load_words(&before, group, sums.len());
            expander.add_group(&start, terms, group, rows, sums)
        });
        if self.binds(&by_groups) {
            self.builder.place(by_groups.into(), Values::new());
            return;
        }
        // A thread for each row does more work, but needs only a window of `sums` bound.
        self.each(rows, capacity, |expander, row| {
            let group = expander.builder.with(Op::ShrUnsigned, row, FAN.ilog2());
            let start = expander.load_words(&before, group, sums.len());
            let total = expander.add_group(&start, terms, group, row, &[]);
            expander.write_words(sums, &total)
        });
    }

    /// The planes of the total before each group of rows.
    fn scan_groups(&mut self, rows: Value, groups: Value, terms: &[Plane], words: usize) -> Vec<Plane> {
        let capacity = self.buffers.length(terms[0]).div_ceil(FAN);
        let [totals, before]: [Vec<Plane>; 2] =
            [(); 2].map(|()| (0..words).map(|_| self.borrow_plane(capacity)).collect());
        self.each(groups, capacity, |expander, group| {
            let zero = expander.load_words(&[], group, words);
            let total = expander.add_group(&zero, terms, group, rows, &[]);
            expander.write_words(&totals, &total)
        });
        self.scan(groups, &totals, &before);
        before
    }

    /// Adds to `start` the group's terms in the rows below `end`, and stores in `sums` the total before each.
    fn add_group(&mut self, start: &[Value], terms: &[Plane], group: Value, end: Value, sums: &[Plane]) -> Values {
        let (first, zero) = (self.builder.with(Op::Mul, group, FAN), self.builder.constant(0));
        self.counted_loop(FAN, start, |expander, offset, total| {
            let row = expander.builder.op(Op::Add, [first, offset]);
            sums.iter().zip(total).for_each(|(&plane, &value)| expander.builder.store(plane, row, value));
            let (counts, mut operands) = (expander.builder.op(Op::LtUnsigned, [row, end]), total.to_vec());
            for word in expander.load_words(terms, row, total.len()) {
                operands.push(expander.builder.op(Op::Select, [counts, word, zero]));
            }
            expander.builder.apply(if total.len() == 1 { Op::Add } else { Op::LongAdd }, &operands)
        })
    }

    /// A row of `planes`, with zeros to make up `words`.
    fn load_words(&mut self, planes: &[Plane], row: Value, words: usize) -> Values {
        let word = |index: usize| match planes.get(index) {
            Some(&plane) => self.builder.load(plane, row),
            None => self.builder.constant(0),
        };
        (0..words).map(word).collect()
    }

    /// Ends a pass that writes its own row of `planes`, and so has no results.
    pub fn write_words(&mut self, planes: &[Plane], words: &[Value]) -> Values {
        planes.iter().zip(words).for_each(|(&plane, &word)| self.builder.write(plane, word));
        Values::new()
    }

    /// The divisor is a power of two.
    pub fn divide_up(&mut self, rows: Value, divisor: u32) -> Value {
        let raised = self.builder.with(Op::Add, rows, divisor - 1);
        self.builder.with(Op::ShrUnsigned, raised, divisor.ilog2())
    }
}
