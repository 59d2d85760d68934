//! `Scan` as ordinary passes, so that it shares the passes' windows and bindings.

use super::builder::Builder;
use crate::ir::{Effect, Inst, Plane, Value};
use crate::ops::Op;

/// The rows that one level of a scan sums into one row of the next.
const FAN: u32 = 32;

impl Builder<'_> {
    /// Writes to `sums`, of one or two words, the total of `terms` over the rows before each.
    pub fn scan(&mut self, rows: Value, terms: &[Plane], sums: &[Plane]) {
        let (capacity, groups) = (self.layout.length(sums[0]), self.divide_up(rows, FAN));
        let before = if capacity > FAN { self.scan_groups(rows, groups, terms, sums.len()) } else { Vec::new() };
        let (by_groups, ()) = self.nested(|builder| {
            builder.each(groups, capacity.div_ceil(FAN), |builder, group| {
                let start = builder.load_words(&before, group, sums.len());
                builder.add_group(&start, terms, group, rows, sums);
                Vec::new()
            });
        });
        if by_groups.iter().all(|inst| matches!(inst, Inst::Each(each) if self.binds(each))) {
            return by_groups.into_iter().for_each(|inst| self.push(inst));
        }
        // A thread for each row does more work, but needs only a window of `sums` bound.
        self.each(rows, capacity, |builder, row| {
            let group = builder.apply_with(Op::ShrUnsigned, row, FAN.ilog2());
            let start = builder.load_words(&before, group, sums.len());
            writes(sums, &builder.add_group(&start, terms, group, row, &[]))
        });
    }

    /// The planes of the total before each group of rows.
    fn scan_groups(&mut self, rows: Value, groups: Value, terms: &[Plane], words: usize) -> Vec<Plane> {
        let capacity = self.layout.length(terms[0]).div_ceil(FAN);
        let [totals, before]: [Vec<Plane>; 2] =
            [(); 2].map(|()| (0..words).map(|_| self.borrow_plane(capacity)).collect());
        self.each(groups, capacity, |builder, group| {
            let zero = builder.load_words(&[], group, words);
            writes(&totals, &builder.add_group(&zero, terms, group, rows, &[]))
        });
        self.scan(groups, &totals, &before);
        before
    }

    /// Adds to `start` the group's terms in the rows below `end`, and stores in `sums` the total before each.
    fn add_group(&mut self, start: &[Value], terms: &[Plane], group: Value, end: Value, sums: &[Plane]) -> Vec<Value> {
        let (first, zero) = (self.apply_with(Op::Mul, group, FAN), self.constant(0));
        self.repeat(FAN, start, |builder, offset, total| {
            let row = builder.apply(Op::Add, &[first, offset]);
            sums.iter().zip(total).for_each(|(&plane, &value)| builder.push(Inst::Store { plane, row, value }));
            let (counts, mut operands) = (builder.apply(Op::LtUnsigned, &[row, end]), total.to_vec());
            for word in builder.load_words(terms, row, total.len()) {
                operands.push(builder.apply(Op::Select, &[counts, word, zero]));
            }
            builder.apply_all(if total.len() == 1 { Op::Add } else { Op::LongAdd }, &operands).to_vec()
        })
    }

    /// A row of `planes`, with zeros to make up `words`.
    fn load_words(&mut self, planes: &[Plane], row: Value, words: usize) -> Vec<Value> {
        let word = |index: usize| match planes.get(index) {
            Some(&plane) => self.load(plane, row),
            None => self.constant(0),
        };
        (0..words).map(word).collect()
    }

    /// The divisor is a power of two.
    pub fn divide_up(&mut self, rows: Value, divisor: u32) -> Value {
        let raised = self.apply_with(Op::Add, rows, divisor - 1);
        self.apply_with(Op::ShrUnsigned, raised, divisor.ilog2())
    }
}

pub fn writes(planes: &[Plane], values: &[Value]) -> Vec<Effect> {
    planes.iter().zip(values).map(|(&plane, &value)| Effect::Write { plane, value }).collect()
}
