//! The primitive operations on the host, free of branches so that a loop over rows vectorises.

use super::{Function, Op, function};
use crate::philox::philox4x32;

/// A primitive as the composites call it. A short array passed by value is packed into one integer,
/// and the optimiser then leaves chains of operations in 64-bit lanes, at half the speed or worse.
pub trait Primitive<const I: usize, const O: usize>: Function<I, O> {
    fn compute(arguments: &[u32; I]) -> [u32; O];
}

/// Each line reads `Name[input words] -> output count = result`.
macro_rules! primitives {
    ($($name:ident[$($word:ident),*] -> $outputs:literal = $result:expr;)*) => {$(
        impl Function<{ Op::$name.inputs() }, $outputs> for function::$name {
            const OP: Op = Op::$name;

            #[inline(always)]
            fn apply(arguments: [u32; Op::$name.inputs()]) -> [u32; $outputs] {
                Self::compute(&arguments)
            }
        }

        impl Primitive<{ Op::$name.inputs() }, $outputs> for function::$name {
            #[inline(always)]
            fn compute(&[$($word),*]: &[u32; Op::$name.inputs()]) -> [u32; $outputs] {
                $result.words()
            }
        }
    )*};
}

primitives! {
    Add[a, b] -> 1 = a.wrapping_add(b);
    Sub[a, b] -> 1 = a.wrapping_sub(b);
    Mul[a, b] -> 1 = a.wrapping_mul(b);
    MulHigh[a, b] -> 1 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    DivSigned[a, b] -> 1 = unless_zero(b, signed_quotient(a as i32, b as i32));
    RemSigned[a, b] -> 1 = unless_zero(b, a.wrapping_sub(signed_quotient(a as i32, b as i32).wrapping_mul(b)));
    DivUnsigned[a, b] -> 1 = unless_zero(b, unsigned_quotient(a, b));
    RemUnsigned[a, b] -> 1 = unless_zero(b, a.wrapping_sub(unsigned_quotient(a, b).wrapping_mul(b)));
    And[a, b] -> 1 = a & b;
    Or[a, b] -> 1 = a | b;
    Xor[a, b] -> 1 = a ^ b;
    Shl[a, count] -> 1 = a.wrapping_shl(count);
    ShrSigned[a, count] -> 1 = (a as i32).wrapping_shr(count);
    ShrUnsigned[a, count] -> 1 = a.wrapping_shr(count);
    Rotl[a, count] -> 1 = a.rotate_left(count);
    Eq[a, b] -> 1 = a == b;
    Ne[a, b] -> 1 = a != b;
    LtSigned[a, b] -> 1 = (a as i32) < b as i32;
    LeSigned[a, b] -> 1 = a as i32 <= b as i32;
    LtUnsigned[a, b] -> 1 = a < b;
    LeUnsigned[a, b] -> 1 = a <= b;
    MinSigned[a, b] -> 1 = (a as i32).min(b as i32);
    MaxSigned[a, b] -> 1 = (a as i32).max(b as i32);
    MinUnsigned[a, b] -> 1 = a.min(b);
    MaxUnsigned[a, b] -> 1 = a.max(b);
    Select[condition, yes, no] -> 1 = if condition != 0 { yes } else { no };
    // `overflowing_add` and its kin do not vectorise.
    AddOverflows[a, b] -> 1 = ((a ^ a.wrapping_add(b)) & !(a ^ b)) >> 31;
    SubOverflows[a, b] -> 1 = ((a ^ a.wrapping_sub(b)) & (a ^ b)) >> 31;
    MulOverflows[a, b] -> 1 = (f64::from(a as i32) * f64::from(b as i32) + 0.5).abs() > TWO_TO_31;

    FloatAdd[a, b] -> 1 = float(a) + float(b);
    FloatSub[a, b] -> 1 = float(a) - float(b);
    FloatMul[a, b] -> 1 = float(a) * float(b);
    FloatDiv[a, b] -> 1 = float(a) / float(b);
    FloatSqrt[a] -> 1 = float(a).sqrt();
    FloatNeg[a] -> 1 = -float(a);
    FloatAbs[a] -> 1 = float(a).abs();
    FloatMin[a, b] -> 1 = float_min(float(a), float(b));
    FloatMax[a, b] -> 1 = -float_min(-float(a), -float(b));
    FloatEq[a, b] -> 1 = float(a) == float(b);
    FloatLt[a, b] -> 1 = float(a) < float(b);
    FloatLe[a, b] -> 1 = float(a) <= float(b);
    Floor[a] -> 1 = float(a).floor();
    Ceil[a] -> 1 = float(a).ceil();
    Trunc[a] -> 1 = float(a).trunc();
    Round[a] -> 1 = float(a).round_ties_even();
    // The test is on the bits, because the optimiser may drop a choice between one NaN and another.
    FloatCanonical[a] -> 1 = if a & 0x7fff_ffff > 0x7f80_0000 { 0x7fc0_0000 } else { a };
    SignedToFloat[a] -> 1 = a as i32 as f32;
    UnsignedToFloat[a] -> 1 = a as f32;
    FloatToSigned[a] -> 1 = float_to_signed(float(a));
    FloatToHalf[a] -> 1 = float_to_half(float(a));

    LongDiv[a, b, c, d] -> 2 = if c | d == 0 { 0 } else { long(a, b).wrapping_div(long(c, d)) };
    LongRem[a, b, c, d] -> 2 = long(a, b).checked_rem(long(c, d)).unwrap_or(0);
    LongToFloat[a, b] -> 1 = long(a, b) as f32;
    LongToDouble[a, b] -> 2 = long(a, b) as f64;

    DoubleAdd[a, b, c, d] -> 2 = double(a, b) + double(c, d);
    DoubleSub[a, b, c, d] -> 2 = double(a, b) - double(c, d);
    DoubleMul[a, b, c, d] -> 2 = double(a, b) * double(c, d);
    DoubleDiv[a, b, c, d] -> 2 = double(a, b) / double(c, d);
    DoubleSqrt[a, b] -> 2 = double(a, b).sqrt();
    DoubleMin[a, b, c, d] -> 2 = double_min(double(a, b), double(c, d));
    DoubleMax[a, b, c, d] -> 2 = -double_min(-double(a, b), -double(c, d));
    DoubleEq[a, b, c, d] -> 1 = double(a, b) == double(c, d);
    DoubleLt[a, b, c, d] -> 1 = double(a, b) < double(c, d);
    DoubleLe[a, b, c, d] -> 1 = double(a, b) <= double(c, d);
    DoubleCanonical[a, b] -> 2 = if long(a, b) & i64::MAX > 0x7ff << 52 { 0x7ff8 << 48 } else { long(a, b) };
    FloatToDouble[a] -> 2 = f64::from(float(a));
    DoubleToFloat[a, b] -> 1 = double(a, b) as f32;
    DoubleToHalf[a, b] -> 1 = float_to_half(round_to_odd(double(a, b)));
    DoubleToLong[a, b] -> 2 = if double(a, b).abs() < TWO_TO_63 { double(a, b) as i64 } else { i64::MIN };

    Philox[a, b, c, d, key_low, key_high] -> 4 = philox4x32([a, b, c, d], [key_low, key_high]);
}

const TWO_TO_31: f64 = (1u64 << 31) as f64;
const TWO_TO_63: f64 = (1u64 << 63) as f64;

#[inline(always)]
fn unless_zero(divisor: u32, result: u32) -> u32 {
    if divisor == 0 { 0 } else { result }
}

/// No SIMD unit divides integers, but a binary64 quotient of 32-bit ones truncates to the right value.
/// A zero divisor counts as 1.
#[inline(always)]
fn signed_quotient(dividend: i32, divisor: i32) -> u32 {
    let quotient = f64::from(dividend) / f64::from(if divisor == 0 { 1 } else { divisor });
    let wrapped = if quotient < TWO_TO_31 { quotient } else { -TWO_TO_31 };
    // SAFETY: the divisor is at least 1 in magnitude, so `wrapped` is in [-2^31, 2^31).
    unsafe { wrapped.to_int_unchecked::<i32>() as u32 }
}

/// As [`signed_quotient`].
#[inline(always)]
fn unsigned_quotient(dividend: u32, divisor: u32) -> u32 {
    let quotient = f64::from(dividend) / f64::from(divisor.max(1));
    // SAFETY: the divisor is at least 1, so the quotient is in [0, 2^32).
    unsafe { quotient.to_int_unchecked() }
}

/// An `as` cast saturates, which keeps it from vectorising.
#[inline(always)]
fn float_to_signed(value: f32) -> i32 {
    let fitting = if value.abs() < TWO_TO_31 as f32 { value } else { -TWO_TO_31 as f32 };
    // SAFETY: `fitting` is in [-2^31, 2^31); a NaN fails the comparison above.
    unsafe { fitting.to_int_unchecked() }
}

/// If neither is less, the result has the bits of both. That gives -0 for the two zeros, and a NaN if either is one.
#[inline(always)]
fn float_min(a: f32, b: f32) -> f32 {
    f32::from_bits((if a < b { a } else { b }).to_bits() | (if b < a { b } else { a }).to_bits())
}

/// As [`float_min`].
#[inline(always)]
fn double_min(a: f64, b: f64) -> f64 {
    f64::from_bits((if a < b { a } else { b }).to_bits() | (if b < a { b } else { a }).to_bits())
}

/// Adds and then subtracts a power of two so large that the sum keeps only the digits that a half has. So the
/// hardware does the rounding.
#[inline(always)]
fn float_to_half(value: f32) -> f32 {
    const SMALLEST_NORMAL: u32 = half::f16::MIN_POSITIVE.to_f32_const().to_bits();
    const LARGEST: f32 = half::f16::MAX.to_f32_const();
    const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - half::f16::MANTISSA_DIGITS;
    let binade = value.abs().to_bits().clamp(SMALLEST_NORMAL, LARGEST.to_bits()) & 0x7f80_0000;
    let shifter = f32::from_bits(binade + (DROPPED_BITS << 23));
    let rounded = (value.abs() + shifter) - shifter;
    (if rounded > LARGEST { f32::INFINITY } else { rounded }).copysign(value)
}

/// Truncates to a float's digits and sets the last if any were lost, so that a later rounding to
/// fewer digits gives what a single one would.
#[inline(always)]
fn round_to_odd(value: f64) -> f32 {
    const LOST: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits = value.to_bits();
    f64::from_bits((bits | ((bits & LOST) + LOST)) & !LOST) as f32
}

#[inline(always)]
fn float(word: u32) -> f32 {
    f32::from_bits(word)
}

#[inline(always)]
fn long(low: u32, high: u32) -> i64 {
    (i64::from(high) << 32) | i64::from(low)
}

#[inline(always)]
fn double(low: u32, high: u32) -> f64 {
    f64::from_bits(long(low, high) as u64)
}

/// A host value as the words that hold it.
trait Words<const COUNT: usize> {
    fn words(self) -> [u32; COUNT];
}

macro_rules! words {
    ($($type:ty: $count:literal = |$value:ident| $words:expr;)*) => {$(
        impl Words<$count> for $type {
            #[inline(always)]
            fn words(self) -> [u32; $count] {
                let $value = self;
                $words
            }
        }
    )*};
}

words! {
    bool: 1 = |value| [value.into()];
    u32: 1 = |value| [value];
    i32: 1 = |value| [value as u32];
    f32: 1 = |value| [value.to_bits()];
    i64: 2 = |value| [value as u32, (value >> 32) as u32];
    f64: 2 = |value| (value.to_bits() as i64).words();
    [u32; 4]: 4 = |value| value;
}
