//! Exponentials: a polynomial near zero, times a power of two.

use std::f32::consts::LOG2_E;

use super::coefficients::{EXP, EXP2, EXPM1};
use super::{INFINITY, NEGLIGIBLE, ONE, clamp, nearest, polynomial};
use crate::ops::word::{Bits, FRACTION_BITS, Float, Machine};

/// ln 2 in two pieces. The first has 16 digits, so its product with any exponent is exact.
const LN_2_PIECES: [f32; 2] = [0.693_145_75, 1.428_606_8e-6];

#[inline(always)]
pub fn exp<M: Machine>(x: Float<M>) -> Float<M> {
    let clamped = clamp(x, -105.0, 89.0);
    let (n, power) = nearest(clamped * LOG2_E);
    let r = clamped - n * LN_2_PIECES[0] - n * LN_2_PIECES[1];
    x.is_nan().choose(x, scale_with_limits(1.0 + r * polynomial(r, EXP), power))
}

#[inline(always)]
pub fn exp2<M: Machine>(x: Float<M>) -> Float<M> {
    let (near_one, power) = exp2_parts(clamp_power(x));
    x.is_nan().choose(x, scale_with_limits(near_one, power))
}

/// Computes 2^n ((1 - 2^-n) + r + r² P(r)), adding the large terms first, where they cancel exactly.
#[inline(always)]
pub fn expm1<M: Machine>(x: Float<M>) -> Float<M> {
    let negligible = x.is_below(NEGLIGIBLE);
    let clamped = negligible.choose(0.0, clamp(x, -18.0, 89.0));
    let (n, power) = nearest(clamped * LOG2_E);
    let (high, low) = (clamped - n * LN_2_PIECES[0], n * LN_2_PIECES[1]);
    let r = high - low;
    let scaled_one = (ONE - (power << FRACTION_BITS).min_signed(30 << FRACTION_BITS)).as_float();
    let sum = ((1.0 - scaled_one) + high) + (r * (r * polynomial(r, EXPM1)) - low);
    (negligible | x.is_nan()).choose(x, scale(sum, power).bits().min_signed(INFINITY).as_float())
}

/// 2^x, where that is a normal float.
#[inline(always)]
pub fn exp2_normal<M: Machine>(x: Float<M>) -> Float<M> {
    let (near_one, power) = exp2_parts(x);
    scale(near_one, power)
}

#[inline(always)]
fn exp2_parts<M: Machine>(x: Float<M>) -> (Float<M>, Bits<M>) {
    let (n, power) = nearest(x);
    let r = x - n;
    (1.0 + r * polynomial(r, EXP2), power)
}

/// Holds a power of two just past where it gives 0 and infinity.
#[inline(always)]
pub fn clamp_power<M: Machine>(x: Float<M>) -> Float<M> {
    clamp(x, -152.0, 128.25)
}

/// x 2^power, where that is a normal float.
#[inline(always)]
fn scale<M: Machine>(x: Float<M>, power: Bits<M>) -> Float<M> {
    (x.bits() + (power << FRACTION_BITS)).as_float()
}

/// `near_one` 2^power for a power from -152 to 128, with overflow and gradual underflow.
#[inline(always)]
pub fn scale_with_limits<M: Machine>(near_one: Float<M>, power: Bits<M>) -> Float<M> {
    const SMALLEST_NORMAL: u32 = 1 << FRACTION_BITS;
    const SHIFTER: f32 = SMALLEST_NORMAL as f32;
    let scaled = scale(near_one, power).bits();
    // A subnormal's bits are its value times 2^149, rounded to a whole number.
    let magnified = (scaled.min_signed(SMALLEST_NORMAL) + (149 << FRACTION_BITS)).as_float();
    let subnormal = (magnified + SHIFTER).bits() - SHIFTER.to_bits();
    scaled.min_signed(INFINITY).max_signed(subnormal).as_float()
}
