//! The primitives and the `long` operations against Rust's own arithmetic and the `half` crate.

use std::cmp::Ordering::{self, Greater, Less};

use half::f16;
use lusine_interp::ops::Op;

use crate::inputs::{edge_words, random_words};

fn words() -> Vec<u32> {
    edge_words().into_iter().chain(random_words(30).flat_map(|[a, b, c, _]| [a, b >> (c % 32)])).collect()
}

fn longs() -> Vec<i64> {
    let powers = [0, 1, 24, 31, 32, 33, 53, 62, 63].map(|power| 1 << power);
    let others = [0, 3_037_000_500, (1 << 40) + (1 << 16), i64::MAX / 3, 0x7ff << 52, 0x7ff8 << 48];
    let doubles = [1.0, 0.1, 2.5, 1e-320, 1e-45, 3.402_823_567_797_337e38, 2f64.powi(63)].map(|x| x.to_bits() as i64);
    let edges = powers.into_iter().chain(others).chain(doubles);
    let near = edges.flat_map(|long: i64| [long.wrapping_sub(1), long, long + 1]);
    let random = random_words(40).map(|[a, b, c, _]| (i64::from(a) << 32 | i64::from(b)) >> (c % 64));
    near.chain(random).flat_map(|long| [long, long.wrapping_neg(), long ^ i64::MIN]).collect()
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(move |&a| values.iter().map(move |&b| (a, b)))
}

fn split(long: i64) -> [u32; 2] {
    [long as u32, (long >> 32) as u32]
}

/// The bits of an expected value, with one NaN for each type.
trait Expected {
    const CANONICAL: Option<Op> = None;
    fn bits(self) -> u64;
}

macro_rules! expected {
    ($($type:ty as $unsigned:ty),*) => {$(
        impl Expected for $type {
            fn bits(self) -> u64 {
                (self as $unsigned).into()
            }
        }
    )*};
}

expected!(bool as u32, u32 as u32, i32 as u32, i64 as u64);

impl Expected for f32 {
    const CANONICAL: Option<Op> = Some(Op::FloatCanonical);
    fn bits(self) -> u64 {
        if self.is_nan() { 0x7fc0_0000 } else { self.to_bits().into() }
    }
}

impl Expected for f64 {
    const CANONICAL: Option<Op> = Some(Op::DoubleCanonical);
    fn bits(self) -> u64 {
        if self.is_nan() { 0x7ff8 << 48 } else { self.to_bits() }
    }
}

/// Gives `op` as many of `words` as it takes.
fn check<E: Expected>(op: Op, words: &[u32], expected: E) {
    let results = op.apply(&words[..op.inputs()]);
    let results = E::CANONICAL.map_or(results.clone(), |canonical| canonical.apply(&results));
    let bits = results.iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
    assert_eq!(bits, expected.bits(), "{op:?} of {words:x?}");
}

macro_rules! check_all {
    ($words:expr; $($op:ident = $expected:expr,)*) => { $(check(Op::$op, &$words, $expected);)* };
}

/// The lesser, or with `Greater` the greater, in the order that puts -0 below +0 and lets NaN win.
fn extreme(a: f64, b: f64, side: Ordering) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b) == side) { a } else { b }
}

#[test]
fn integers() {
    for (a, b) in pairs(&words()) {
        let (x, y) = (a as i32, b as i32);
        check_all! { [a, b, 5];
            Add = x.wrapping_add(y), Sub = x.wrapping_sub(y), Mul = x.wrapping_mul(y),
            MulHigh = (u128::from(a) * u128::from(b) / (1 << 32)) as u32,
            DivSigned = if y == 0 { 0 } else { x.wrapping_div(y) }, RemSigned = x.checked_rem(y).unwrap_or(0),
            DivUnsigned = a.checked_div(b).unwrap_or(0), RemUnsigned = a.checked_rem(b).unwrap_or(0),
            And = a & b, Or = a | b, Xor = a ^ b, Select = if a == 0 { 5 } else { b },
            Shl = a << (b % 32), ShrSigned = x >> (b % 32), ShrUnsigned = a >> (b % 32), Rotl = a.rotate_left(b % 32),
            Eq = a == b, Ne = a != b, LtSigned = x < y, LeSigned = x <= y, LtUnsigned = a < b, LeUnsigned = a <= b,
            MinSigned = x.min(y), MaxSigned = x.max(y), MinUnsigned = a.min(b), MaxUnsigned = a.max(b),
            AddOverflows = x.checked_add(y).is_none(), SubOverflows = x.checked_sub(y).is_none(),
            MulOverflows = x.checked_mul(y).is_none(),
        }
    }
}

/// Binary64 has enough digits that rounding its result again gives the binary32 one.
#[test]
fn floats() {
    for (a, b) in pairs(&words()) {
        let (x, y) = (f64::from(f32::from_bits(a)), f64::from(f32::from_bits(b)));
        check_all! { [a, b];
            FloatAdd = (x + y) as f32, FloatSub = (x - y) as f32, FloatMul = (x * y) as f32, FloatDiv = (x / y) as f32,
            FloatMin = extreme(x, y, Less) as f32, FloatMax = extreme(x, y, Greater) as f32,
            FloatEq = x == y, FloatLt = x < y, FloatLe = x <= y,
        }
    }
    for a in words() {
        let x = f64::from(f32::from_bits(a));
        check_all! { [a];
            FloatSqrt = x.sqrt() as f32, FloatNeg = -x as f32, FloatAbs = x.abs() as f32, FloatToDouble = x,
            Floor = x.floor() as f32, Ceil = x.ceil() as f32, Trunc = x.trunc() as f32,
            Round = x.round_ties_even() as f32,
            SignedToFloat = f64::from(a as i32) as f32, UnsignedToFloat = f64::from(a) as f32,
            FloatToSigned = i32::try_from(x as i64).ok().filter(|_| !x.is_nan()).unwrap_or(i32::MIN),
            FloatToHalf = f16::from_f32(x as f32).to_f32(),
        }
    }
}

#[test]
fn longs_and_doubles() {
    for (a, b) in pairs(&longs()) {
        let (x, y) = (f64::from_bits(a as u64), f64::from_bits(b as u64));
        check_all! { [split(a), split(b)].as_flattened();
            LongAdd = a.wrapping_add(b), LongSub = a.wrapping_sub(b), LongMul = a.wrapping_mul(b), LongLt = a < b,
            LongDiv = i128::from(a).checked_div(b.into()).unwrap_or(0) as i64,
            LongRem = i128::from(a).checked_rem(b.into()).unwrap_or(0) as i64,
            LongAddOverflows = a.checked_add(b).is_none(), LongSubOverflows = a.checked_sub(b).is_none(),
            LongMulOverflows = a.checked_mul(b).is_none(),
            DoubleAdd = x + y, DoubleSub = x - y, DoubleMul = x * y, DoubleDiv = x / y,
            DoubleMin = extreme(x, y, Less), DoubleMax = extreme(x, y, Greater),
            DoubleEq = x == y, DoubleLt = x < y, DoubleLe = x <= y,
        }
    }
    for (a, count) in longs().into_iter().flat_map(|long| (0..70).map(move |count| (long, count))) {
        let (x, [low, high]) = (f64::from_bits(a as u64), split(a));
        check_all! { [low, high, count];
            LongShl = a << (count % 64), LongShr = a >> (count % 64), LongToFloat = a as f32, LongToDouble = a as f64,
            DoubleSqrt = x.sqrt(), DoubleToFloat = x as f32,
            DoubleToLong = i64::try_from(x as i128).ok().filter(|_| !x.is_nan()).unwrap_or(i64::MIN),
        }
    }
}

/// A double one step from a tie between two halves defeats rounding by way of a float.
#[test]
fn halves_round_once_at_every_tie() {
    for bits in 0..f16::INFINITY.to_bits() {
        let (below, above) = (f16::from_bits(bits).to_f32(), f16::from_bits(bits + 1).to_f32());
        let tie = (below + above.min(65_536.0)) / 2.0;
        for x in [below, tie.next_down(), tie, tie.next_up(), -tie] {
            check(Op::FloatToHalf, &[x.to_bits()], f16::from_f32(x).to_f32());
        }
        let (even, tie) = (f16::from_f32(tie).to_f32(), f64::from(tie));
        for (x, expected) in [(tie.next_down(), below), (tie, even), (tie.next_up(), above), (-tie.next_up(), -above)] {
            check(Op::DoubleToHalf, &split(x.to_bits() as i64), expected);
        }
    }
    for (bits, expected) in [(1, 0.0), (i64::MIN, -0.0), (0x7fe << 52, f32::INFINITY), (-1, f32::NAN)] {
        check(Op::DoubleToHalf, &split(bits), expected);
    }
    check(Op::DoubleToHalf, &split(0x7ff << 52 | 1), f32::NAN);
}
