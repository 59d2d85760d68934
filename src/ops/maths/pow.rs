//! `pow`, as 2^(y log2 |x|). The power may reach 150, so it is carried in two floats.

use std::f32::consts::{LN_2, LOG2_E};

use super::coefficients::{ATANH, ATANH_GUESS, POW};
use super::exp::{clamp_power, scale_with_limits};
use super::log::Parts;
use super::{INFINITY, ONE, clamp, nearest, polynomial};
use crate::ops::function;
use crate::ops::word::{Float, Machine, SIGN};

#[inline(always)]
pub fn pow<M: Machine>(x: Float<M>, y: Float<M>) -> Float<M> {
    // From here on, y is even and takes any |x| but 1 to zero or infinity.
    const HUGE: f32 = (1u64 << 40) as f32;
    let [log_high, log_low] = log2(x.abs());
    let factor = clamp(y, -HUGE, HUGE);
    let factor_high = top_half(factor);
    let ordinary = exp2([factor_high * log_high, (factor - factor_high) * log_high + factor * log_low]);
    with_special_cases(x, y, ordinary)
}

#[inline(always)]
fn with_special_cases<M: Machine>(x: Float<M>, y: Float<M>, ordinary: Float<M>) -> Float<M> {
    let (zero, negative) = (x.magnitude().eq(0), x.bits() >> 31);
    let extreme = zero | x.magnitude().eq(INFINITY);
    let at_extreme = (zero ^ (y.bits() >> 31)).choose(0.0, f32::INFINITY);
    let whole = M::call(function::Trunc, &[y.bits()])[0].eq(y.bits());
    let odd = whole & M::call(function::FloatToSigned, &[y.bits()])[0];
    let result = extreme.choose(at_extreme, ordinary).flip((negative & odd).select(SIGN, 0));
    let undefined = x.is_nan() | y.is_nan() | (whole | extreme).lt(negative);
    (x.bits().eq(ONE) | y.magnitude().eq(0)).choose(1.0, undefined.choose(f32::NAN, result))
}

/// log2 x to about 30 bits, as a sum whose first term has 12.
///
/// log(1 + f) is 2 atanh(f / (2 + f)), which for any s is 2 atanh s + 2 atanh d with
/// d = (f - s (2 + f)) / (2 + f - s f). A 12-bit guess s makes d so small that it is its own atanh.
#[inline(always)]
pub fn log2<M: Machine>(x: Float<M>) -> [Float<M>; 2] {
    /// 2 / ln 2 as 12 bits and the rest.
    const SLOPE: [f32; 2] = [2.885_742_2, -3.521_057e-4];
    let Parts { exponent, f } = Parts::of(x);
    let (s, f_high) = (top_half(f * polynomial(f, ATANH_GUESS)), top_half(f));
    let d = (f - (s + s) - s * f_high - s * (f - f_high)) / (2.0 + f - s * f);
    let kept = s.is_below(1.0 / 131_072.0).choose(0.0, s);
    let z = kept * kept;
    let (linear, cubic) = (s * SLOPE[0], s * z * polynomial(z, ATANH));
    let high = top_half(exponent + linear + cubic);
    [high, (exponent - high + linear + cubic) + (s * SLOPE[1] + d * (2.0 * LOG2_E))]
}

/// 2^(high + low). The series' first two terms are exact, so a result that a float can hold comes out as such.
#[inline(always)]
fn exp2<M: Machine>([high, low]: [Float<M>; 2]) -> Float<M> {
    /// ln 2 as a multiple of 2^-12 and the rest.
    const LN_2_PIECES: [f32; 2] = [0.693_115_23, 3.194_618_3e-5];
    /// Adding this rounds to a multiple of 2^-11.
    const SHIFTER: f32 = (3 << 11) as f32;
    let sum = high + low;
    let clamped = clamp_power(sum);
    let coarse = (clamped + SHIFTER) - SHIFTER;
    let r_low = clamped.bits().eq(sum.bits()).choose(high - coarse + low, 0.0);
    let (n, power) = nearest(coarse);
    let r_high = coarse - n;
    let r = r_high + r_low;
    let kept = r.is_below(1.0 / 65_536.0).choose(0.0, r);
    let tail = kept * kept * polynomial(kept, POW) + (r_low * LN_2 + r_high * LN_2_PIECES[1]);
    scale_with_limits((1.0 + r_high * LN_2_PIECES[0]) + tail, power)
}

/// The top 12 of a float's 24 digits. The product of two such is exact.
#[inline(always)]
fn top_half<M: Machine>(x: Float<M>) -> Float<M> {
    (x.bits() & 0xffff_f000).as_float()
}
