//! `RunningSum` as ordinary passes.
//!
//! An exact sum of floats is a very long integer, too long to keep for every row. So a loop takes one digit of all the
//! sums at a time, from the lowest that any term has, and scans it. Each row keeps only a carry and its latest digits.
//! Digits are signed and as small as they can be, so a sum's highest digit that is not 0 gives its sign and its size.
//! Every such digit writes the result, and the last one to do so is right.

use super::expander::Expander;
use crate::ir::build::Emit;
use crate::ir::{Number, Plane, Reduction, Value, Values};
use crate::ops::Op;

/// The bits of a digit. Two digits and a sticky bit fit in a `double`.
const DIGIT: u32 = 26;

/// A term as a `double`. If it is finite, its magnitude is `digits` 2^(`place` - 1074).
struct Term {
    words: Values,
    digits: [Value; 2],
    place: Value,
    is_finite: Value,
}

/// The planes and the values that the turns share.
struct Sums<'p> {
    number: Number,
    rows: Value,
    terms: &'p [Plane],
    sums: &'p [Plane],
    /// For each row, its latest digits, highest first. Then the sign of all that lies below them, and its carry.
    memory: Vec<Plane>,
    /// The first row whose term is not finite.
    first_special: Value,
}

impl Expander<'_> {
    pub fn running_sum(&mut self, number: Number, rows: Value, terms: &[Plane], sums: &[Plane]) {
        let capacity = self.buffers.length(sums[0]);
        let [lowest, highest, first_plus, first_minus] = self.survey_terms(rows, terms);
        let memory: Vec<_> = (0..2 * terms.len() + 1).map(|_| self.borrow_plane(capacity)).collect();
        self.each(rows, capacity, |expander, row| {
            let [plus, minus] =
                [first_plus, first_minus].map(|first| expander.builder.op(Op::LtUnsigned, [first, row]));
            let [zero, up, down, nan] =
                [0, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000].map(|word| expander.builder.constant(word));
            let arms = [[nan, down], [up, zero]].map(|[yes, no]| expander.builder.op(Op::Select, [plus, yes, no]));
            let float = expander.builder.op(Op::Select, [minus, arms[0], arms[1]]);
            let start = if number == Number::Double {
                expander.builder.apply(Op::FloatToDouble, &[float])
            } else {
                [float][..].into()
            };
            expander.write_words(&memory, &vec![zero; memory.len()]);
            expander.write_words(sums, &start)
        });
        let first_special = self.builder.op(Op::MinUnsigned, [first_plus, first_minus]);
        let shared = Sums { number, rows, terms, sums, memory, first_special };
        // As a `double`, a `float` ends in 29 zeros.
        let first = self.builder.with(Op::Add, lowest, if number == Number::Double { 0 } else { 29 });
        let end = self.builder.with(Op::Add, highest, 53 + capacity.max(1).ilog2() + 3);
        let repeat = self.detached_loop(&[first], true, |expander, position| {
            expander.take_digit(&shared, position[0]);
            let next = expander.builder.with(Op::Add, position[0], DIGIT);
            ([next].into(), expander.builder.op(Op::LtSigned, [next, end]))
        });
        self.builder.add_loop(repeat);
    }

    fn term(&mut self, planes: &[Plane], row: Value) -> Term {
        let mut words: Values = planes.iter().map(|&plane| self.builder.load(plane, row)).collect();
        if words.len() == 1 {
            words = self.builder.apply(Op::FloatToDouble, &words);
        }
        let size = self.builder.with(Op::And, words[1], 0x7fff_ffff);
        let exponent = self.builder.with(Op::ShrUnsigned, size, 20);
        let raised = self.builder.with(Op::MaxUnsigned, exponent, 1);
        let place = self.builder.with(Op::Sub, raised, 1);
        let excess = self.builder.with(Op::Shl, place, 20);
        let digits = [words[0], self.builder.op(Op::Sub, [size, excess])];
        Term { words, digits, place, is_finite: self.builder.with(Op::Ne, exponent, 0x7ff) }
    }

    /// The least and the greatest place of a term, then the first rows that hold each infinity. A NaN counts as both.
    fn survey_terms(&mut self, rows: Value, planes: &[Plane]) -> [Value; 4] {
        let outs = self.each(rows, self.buffers.length(planes[0]), |expander, row| {
            let Term { words, digits, place, is_finite } = expander.term(planes, row);
            let (any, zero) = (expander.builder.op(Op::Or, digits), expander.builder.constant(0));
            let counts = expander.builder.op(Op::Select, [any, is_finite, zero]);
            let [plus, minus] = [[words[0], words[1], zero, zero], [zero, zero, words[0], words[1]]].map(|pair| {
                let is_other_side = expander.builder.op(Op::DoubleLt, pair);
                let either = expander.builder.op(Op::Or, [is_finite, is_other_side]);
                expander.builder.with(Op::Eq, either, 0)
            });
            let keys =
                [(place, counts), (expander.builder.with(Op::Xor, place, u32::MAX), counts), (row, plus), (row, minus)];
            keys.into_iter().flat_map(|(key, keep)| expander.builder.reduce(Reduction::Least, &[key], keep)).collect()
        });
        [outs[0], self.builder.with(Op::Xor, outs[1], u32::MAX), outs[2], outs[3]]
    }

    /// Works out every sum's digit that is worth 2^(`position` - 1074).
    fn take_digit(&mut self, shared: &Sums, position: Value) {
        let &Sums { number, rows, terms, sums, ref memory, first_special } = shared;
        let capacity = self.buffers.length(sums[0]);
        let [parts, low, high] = [(); 3].map(|()| self.borrow_plane(capacity));
        self.each(rows, capacity, |expander, row| {
            let term = expander.term(terms, row);
            let digit = expander.raised_digit(&term, position);
            expander.write_words(&[parts], &[digit])
        });
        self.scan(rows, &[parts], &[low, high]);
        self.each(rows, capacity, |expander, row| {
            let old: Vec<_> = memory.iter().map(|&plane| expander.builder.load(plane, row)).collect();
            let (recent, &[sticky, carry]) = old.split_last_chunk().expect("a row has a sign and a carry");
            let scanned = [expander.builder.load(low, row), expander.builder.load(high, row)];
            let raised = expander.times_power(row, DIGIT);
            let total = expander.builder.apply(Op::LongSub, &[scanned, raised].concat());
            let total = expander.plus_word(&total, carry);
            let top = expander.builder.with(Op::Shl, total[0], 32 - DIGIT);
            let digit = expander.builder.with(Op::ShrSigned, top, 32 - DIGIT);
            let [half, count] = [1 << (DIGIT - 1), DIGIT].map(|word| expander.builder.constant(word));
            let rounded = expander.plus_word(&total, half);
            let carry = expander.builder.op(Op::LongShr, [rounded[0], rounded[1], count]);

            let mut window = [&[digit], recent].concat();
            let result = expander.round_digits(number, &window, sticky, position);
            let is_ordinary = expander.builder.op(Op::LeUnsigned, [row, first_special]);
            let leads = expander.builder.op(Op::Mul, [digit, is_ordinary]);
            let keep = |(&plane, word): (&Plane, Value)| {
                let old = expander.builder.load(plane, row);
                expander.builder.op(Op::Select, [leads, word, old])
            };
            let result: Vec<_> = sums.iter().zip(result).map(keep).collect();

            let oldest = window.pop().expect("the window has digits");
            let capped = expander.builder.with(Op::MinSigned, oldest, 1);
            let sign = expander.builder.with(Op::MaxSigned, capped, u32::MAX);
            window.extend([expander.builder.op(Op::Select, [oldest, sign, sticky]), carry]);
            expander.write_words(memory, &window);
            expander.write_words(sums, &result)
        });
    }

    /// A term's signed digit at `position`, plus 2^`DIGIT` because a scan takes unsigned words.
    fn raised_digit(&mut self, term: &Term, position: Value) -> Value {
        let [down, up] =
            [(Op::LongShr, [position, term.place]), (Op::LongShl, [term.place, position])].map(|(op, pair)| {
                let distance = self.builder.op(Op::Sub, pair);
                let count = self.builder.with(Op::MinUnsigned, distance, 63);
                self.builder.op(op, [term.digits[0], term.digits[1], count])
            });
        // The shift in the wrong direction is by 63, which leaves nothing in the low word.
        let shifted = self.builder.op(Op::Or, [down, up]);
        let size = self.builder.with(Op::And, shifted, (1 << DIGIT) - 1);
        let sign = self.builder.with(Op::ShrSigned, term.words[1], 31);
        let sign = self.builder.with(Op::Or, sign, 1);
        let digit = self.builder.op(Op::Mul, [size, sign]);
        self.builder.with(Op::Add, digit, 1 << DIGIT)
    }

    /// The number whose highest digit is worth 2^(`position` - 1074), rounded once. A half of its last unit, with the
    /// sign `sticky`, stands for all the lower digits.
    fn round_digits(&mut self, number: Number, digits: &[Value], sticky: Value, position: Value) -> Values {
        let mut value: Option<Values> = None;
        for (index, &[high, low]) in digits.as_chunks().0.iter().rev().enumerate() {
            let (high, low) = (self.times_power(high, DIGIT + 1), self.builder.with(Op::Shl, low, 1));
            let low = if index == 0 { self.builder.op(Op::Add, [low, sticky]) } else { low };
            let halves = self.plus_word(&high, low);
            let part = self.builder.apply(Op::LongToDouble, &halves);
            value = Some(match value {
                None => part,
                Some(lower) => {
                    let power = self.builder.constant(2 * DIGIT);
                    let upper = self.scale(&part, power);
                    self.builder.apply(Op::DoubleAdd, &[&upper[..], &lower[..]].concat())
                }
            });
        }
        // One factor could not reach the ends of the range.
        let power = self.builder.with(Op::Sub, position, 1075 + DIGIT * (digits.len() as u32 - 1));
        let half = self.builder.with(Op::ShrSigned, power, 1);
        let powers = [half, self.builder.op(Op::Sub, [power, half])];
        let value = powers.into_iter().fold(value.expect("there are digits"), |value, power| self.scale(&value, power));
        match number {
            Number::Float => self.builder.apply(Op::DoubleToFloat, &value),
            Number::Half => self.builder.apply(Op::DoubleToHalf, &value),
            _ => value,
        }
    }

    /// A `double` times 2^power.
    fn scale(&mut self, double: &[Value], power: Value) -> Values {
        let (exponent, zero) = (self.builder.with(Op::Add, power, 1023), self.builder.constant(0));
        let high = self.builder.with(Op::Shl, exponent, 20);
        self.builder.apply(Op::DoubleMul, &[double[0], double[1], zero, high])
    }

    /// A signed word times 2^power, as a `long`.
    fn times_power(&mut self, word: Value, power: u32) -> [Value; 2] {
        [self.builder.with(Op::Shl, word, power), self.builder.with(Op::ShrSigned, word, 32 - power)]
    }

    /// A `long` plus a signed word.
    fn plus_word(&mut self, long: &[Value], word: Value) -> Values {
        let sign = self.builder.with(Op::ShrSigned, word, 31);
        self.builder.apply(Op::LongAdd, &[long[0], long[1], word, sign])
    }
}
