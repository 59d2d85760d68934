//! The maths library and the distributions. Their bits are part of the language: any change to the
//! order of a formula, or to a coefficient, changes what programs compute.
//!
//! The GPU replays a row slowly if an operand or result of `+ - *` is neither zero nor within
//! [2^-63, 2^63) in magnitude, even in an arm that is then discarded. So these formulas clamp their
//! arguments, drop terms too small to matter before multiplying, and scale with integer arithmetic.

mod coefficients;
pub mod distribution;
pub mod exp;
pub mod inverse;
pub mod log;
pub mod pow;
pub mod sigmoid;
pub mod trig;

use super::word::{Bits, Float, Machine};

const ONE: u32 = 1f32.to_bits();
const INFINITY: u32 = f32::INFINITY.to_bits();
const NAN: u32 = 0x7fc0_0000;

/// Horner's rule, with the lowest power's coefficient first.
#[inline(always)]
fn polynomial<M: Machine, const N: usize>(x: Float<M>, coefficients: [impl Into<Float<M>> + Copy; N]) -> Float<M> {
    let mut sum = coefficients[N - 1].into();
    for power in (0..N - 1).rev() {
        sum = sum * x + coefficients[power].into();
    }
    sum
}

/// x², or 0 where it could not show beside 1.
#[inline(always)]
fn square<M: Machine>(x: Float<M>) -> Float<M> {
    let kept = x.is_below(1.0 / 8192.0).choose(0.0, x);
    kept * kept
}

/// x + x³ P(x²), given x².
#[inline(always)]
fn odd_series<M: Machine, const N: usize>(x: Float<M>, square: Float<M>, coefficients: [f32; N]) -> Float<M> {
    x + x * (square * polynomial(square, coefficients))
}

/// The whole number nearest to `x`, for |x| < 2^22: as a float, and in the low 22 bits of a word.
#[inline(always)]
fn nearest<M: Machine>(x: Float<M>) -> (Float<M>, Bits<M>) {
    // A sum of this size has no bits below the point.
    const SHIFTER: f32 = (3 << 22) as f32;
    let shifted = x + SHIFTER;
    (shifted - SHIFTER, shifted.bits())
}

/// `x` held between a negative and a positive limit. A NaN becomes one of them.
#[inline(always)]
fn clamp<M: Machine>(x: Float<M>, negative: f32, positive: f32) -> Float<M> {
    x.bits().min(negative.to_bits()).min_signed(positive.to_bits()).as_float()
}

/// Below this magnitude, log(1 + x) and exp x - 1 both round to x.
const NEGLIGIBLE: f32 = 1.0 / (1 << 25) as f32;
