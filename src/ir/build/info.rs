//! What is known about each value: where it comes from, and the range it lies in.

use super::{Builder, Kind};
use crate::ir::{Plane, Shift, Value};
use crate::ops::{Op, Property};
use std::ops::{Index, IndexMut};

/// An entry for each value that a builder has made. Nothing is known of earlier values, or kept about them.
pub(super) struct InfoTable {
    first: usize,
    entries: Vec<ValueInfo>,
    /// Takes what is learnt about an earlier value.
    discarded: ValueInfo,
}

impl InfoTable {
    pub fn starting_at(first: usize) -> Self {
        Self { first, entries: Vec::new(), discarded: ValueInfo::unknown(0) }
    }

    pub fn end(&self) -> usize {
        self.first + self.entries.len()
    }

    pub fn push(&mut self, info: ValueInfo) -> Value {
        self.entries.push(info);
        Value(self.end() as u32 - 1)
    }
}

impl Index<Value> for InfoTable {
    type Output = ValueInfo;

    fn index(&self, value: Value) -> &ValueInfo {
        value.index().checked_sub(self.first).map_or(&const { ValueInfo::unknown(0) }, |place| &self.entries[place])
    }
}

impl IndexMut<Value> for InfoTable {
    fn index_mut(&mut self, value: Value) -> &mut ValueInfo {
        value.index().checked_sub(self.first).map_or(&mut self.discarded, |place| &mut self.entries[place])
    }
}

pub(super) struct ValueInfo {
    /// The frame in which the value is defined.
    pub depth: usize,
    pub origin: Origin,
    pub range: Range,
    /// Whether, as a float, it is known not to be a NaN other than the canonical one.
    pub canonical: bool,
    /// Whether it is known to be the same for every row, even if it is defined inside an `Each`.
    pub uniform: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Other,
    Constant(u32),
    Binary(Op, Value, Value),
    Load(Plane, Value),
    Neighbour(Value, Shift),
    Array {
        is_variable: bool,
    },
    /// A word at a constant place in a variable array.
    Element {
        array: Value,
        place: u32,
        version: u32,
    },
}

/// Inclusive bounds on a word read as signed. They are wide enough to hold a result that overflows.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Range {
    pub low: i64,
    pub high: i64,
}

impl ValueInfo {
    pub const fn unknown(depth: usize) -> Self {
        Self { depth, origin: Origin::Other, range: Range::ANY, canonical: false, uniform: false }
    }

    pub fn constant(word: u32) -> Self {
        let range = Range::new((word as i32).into(), (word as i32).into());
        Self {
            depth: 0,
            origin: Origin::Constant(word),
            range,
            canonical: Op::FloatCanonical.apply(&[word])[0] == word,
            uniform: true,
        }
    }
}

impl Range {
    const ANY: Range = Range::new(i32::MIN as i64, i32::MAX as i64);
    const BOOL: Range = Range::new(0, 1);

    const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub fn is_bool(self) -> bool {
        self.low >= 0 && self.high <= 1
    }

    fn fits(self) -> bool {
        self.low >= Self::ANY.low && self.high <= Self::ANY.high
    }

    /// The range of `f` over two ranges, if it is monotonic in each argument.
    fn corners(self, other: Range, f: impl Fn(i64, i64) -> i64) -> Range {
        let ends = [f(self.low, other.low), f(self.low, other.high), f(self.high, other.low), f(self.high, other.high)];
        Range::new(ends.into_iter().fold(i64::MAX, i64::min), ends.into_iter().fold(i64::MIN, i64::max))
    }

    /// The range of a test that is known `always` to hold, or `never` to, or neither.
    fn of_test(always: bool, never: bool) -> Range {
        Range::new(always.into(), (!never).into())
    }

    /// The range of a word operation's result, before it wraps.
    fn of(op: Op, a: Range, b: Range) -> Range {
        let natural = a.low >= 0 && b.low >= 0;
        let count = (b.low == b.high).then_some(b.low & 31);
        let apart = a.high < b.low || b.high < a.low;
        match (op, count) {
            (Op::Add, _) => a.corners(b, |a, b| a + b),
            (Op::Sub, _) => a.corners(b, |a, b| a - b),
            (Op::Mul, _) => a.corners(b, |a, b| a * b),
            (Op::AddOverflows, _) => Range::of_test(false, Range::of(Op::Add, a, b).fits()),
            (Op::SubOverflows, _) => Range::of_test(false, Range::of(Op::Sub, a, b).fits()),
            (Op::MulOverflows, _) => Range::of_test(false, Range::of(Op::Mul, a, b).fits()),
            (Op::MulHigh, _) if b.low >= 0 => Range::new(0, (b.high - 1).max(0)),
            (Op::DivSigned, _) if b.low > 0 => a.corners(b, |a, b| a / b),
            (Op::DivUnsigned, _) if natural => Range::new(0, a.high / b.low.max(1)),
            (Op::RemSigned, _) if b.low > 0 => Range::new(1 - b.high, b.high - 1),
            (Op::RemUnsigned, _) if b.low > 0 => Range::new(0, b.high - 1),
            (Op::And | Op::MinUnsigned, _) if natural => Range::new(0, a.high.min(b.high)),
            (Op::And | Op::MinUnsigned, _) if a.low >= 0 || b.low >= 0 => {
                Range::new(0, if a.low >= 0 { a.high } else { b.high })
            }
            (Op::Or | Op::Xor, _) if natural => {
                Range::new(0, (a.high.max(b.high) as u64 + 1).next_power_of_two() as i64 - 1)
            }
            (Op::Shl, Some(count)) => Range::new(a.low << count, a.high << count),
            (Op::ShrSigned, Some(count)) => Range::new(a.low >> count, a.high >> count),
            (Op::ShrUnsigned, Some(count)) if a.low >= 0 => Range::new(a.low >> count, a.high >> count),
            (Op::ShrUnsigned, Some(count)) => Range::new(0, i64::from(u32::MAX) >> count),
            (Op::MinSigned, _) => a.corners(b, i64::min),
            (Op::MaxSigned, _) => a.corners(b, i64::max),
            (Op::Eq, _) => Range::of_test(false, apart),
            (Op::Ne, _) => Range::of_test(apart, false),
            (Op::LtSigned, _) => Range::of_test(a.high < b.low, a.low >= b.high),
            (Op::LeSigned, _) => Range::of_test(a.high <= b.low, a.low > b.high),
            (Op::LtUnsigned, _) if natural => Range::of(Op::LtSigned, a, b),
            (Op::LeUnsigned, _) if natural => Range::of(Op::LeSigned, a, b),
            _ if op.is(Property::Test) => Range::BOOL,
            _ => Range::ANY,
        }
    }
}

impl Builder {
    pub fn as_constant(&self, value: Value) -> Option<u32> {
        match self.origin(value) {
            Origin::Constant(word) => Some(word),
            _ => None,
        }
    }

    /// Whether `value` is known to be the same for every row of every open `Each`.
    pub fn is_uniform(&self, value: Value) -> bool {
        let ValueInfo { uniform, depth, .. } = self.info[value];
        uniform || !self.frames.iter().take(depth + 1).any(|frame| matches!(frame.kind, Kind::Each { .. }))
    }

    /// Promises that `counter` goes up from `start` by the same amount in each turn of its loop.
    pub fn assume_counts_from(&mut self, counter: Value, start: Value) {
        self.info[counter].uniform = self.is_uniform(start);
    }

    /// The value of a condition, if it is constant or an open `When` has tested it.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        let tested = || self.frames.iter().any(|frame| frame.kind == Kind::When(condition)).then_some(true);
        self.as_constant(condition).map(|word| word != 0).or_else(tested)
    }

    /// The lowest and the highest that `value` can be, read as signed.
    pub fn bounds(&self, value: Value) -> (i32, i32) {
        let range = self.range(value);
        (range.low as i32, range.high as i32)
    }

    /// Promises that `value`, read as signed, lies between `low` and `high` inclusive.
    pub fn assume(&mut self, value: Value, low: i32, high: i32) {
        let range = &mut self.info[value].range;
        let narrower = Range::new(range.low.max(low.into()), range.high.min(high.into()));
        if narrower.low <= narrower.high {
            *range = narrower;
        }
    }

    /// Promises that `value` needs no [`Op::FloatCanonical`].
    pub fn assume_canonical(&mut self, value: Value) {
        if self.as_constant(value).is_none() {
            self.info[value].canonical = true;
        }
    }

    pub(super) fn origin(&self, value: Value) -> Origin {
        self.info[value].origin
    }

    pub(super) fn range(&self, value: Value) -> Range {
        self.info[value].range
    }

    pub(super) fn result_range(&self, op: Op, arguments: &[Value]) -> Range {
        let range = match (op, arguments) {
            (Op::Select, &[_, a, b]) => {
                let (a, b) = (self.range(a), self.range(b));
                Range::new(a.low.min(b.low), a.high.max(b.high))
            }
            (_, &[a, b]) => Range::of(op, self.range(a), self.range(b)),
            _ if op.is(Property::Test) => Range::BOOL,
            _ => Range::ANY,
        };
        if range.fits() { range } else { Range::ANY }
    }

    pub(super) fn learn(&mut self, op: Op, arguments: &[Value], outs: &[Value]) {
        let canonical = match op {
            Op::Select => arguments[1..].iter().all(|arm| self.info[*arm].canonical),
            _ => op.is(Property::Canonical),
        };
        outs.iter().for_each(|out| self.info[*out].canonical |= canonical);
        if let &[out] = outs {
            let range = self.result_range(op, arguments);
            self.assume(out, range.low as i32, range.high as i32);
            if let &[a, b] = arguments {
                self.info[out].origin = Origin::Binary(op, a, b);
            }
        }
    }
}
