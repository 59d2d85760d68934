//! Logarithms: the exponent, plus a polynomial in what is left.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use super::coefficients::{LOG, LOG1P, LOG2};
use super::{INFINITY, NAN, NEGLIGIBLE, ONE, polynomial};
use crate::ops::word::{Bits, FRACTION, FRACTION_BITS, Float, Machine};

/// A positive number as (1 + f) 2^exponent, with 1 + f in [√½, √2).
pub struct Parts<M: Machine> {
    pub exponent: Float<M>,
    pub f: Float<M>,
}

impl<M: Machine> Parts<M> {
    /// Of a positive float, which may be subnormal.
    #[inline(always)]
    pub fn of(x: Float<M>) -> Self {
        // Read as an integer, a subnormal is 2^149 times its value.
        let normalised = x.bits().signed_to_float().bits() - (149 << FRACTION_BITS);
        Self::of_scaled(x.bits().lt_signed(1 << FRACTION_BITS).select(normalised, x.bits()), 0)
    }

    /// Of a normal float's value over 2^`halvings`.
    #[inline(always)]
    pub fn of_scaled(bits: Bits<M>, halvings: u32) -> Self {
        const START: u32 = FRAC_1_SQRT_2.to_bits();
        let offset = bits - (START + (halvings << FRACTION_BITS));
        let exponent = offset.shr_signed(FRACTION_BITS).signed_to_float();
        Self { exponent, f: ((offset & FRACTION) + START).as_float() - 1.0 }
    }

    #[inline(always)]
    pub fn log(self) -> Float<M> {
        let Self { exponent, f } = self;
        series(f, LOG) + exponent * LN_2
    }
}

#[inline(always)]
pub fn log<M: Machine>(x: Float<M>) -> Float<M> {
    with_special_cases(x, Parts::of(x).log())
}

#[inline(always)]
pub fn log2<M: Machine>(x: Float<M>) -> Float<M> {
    let Parts { exponent, f } = Parts::of(x);
    // `f` has few enough digits that 1.5 f, the bulk of the result, is exact.
    with_special_cases(x, (1.5 * f + f * polynomial(f, LOG2)) + exponent)
}

/// Takes only the exponent from the rounded 1 + x. With 1 + f in [¾, 1½), f then follows exactly from x.
#[inline(always)]
pub fn log1p<M: Machine>(x: Float<M>) -> Float<M> {
    let (negligible, sum) = (x.is_below(NEGLIGIBLE), 1.0 + x);
    let kept = negligible.choose(0.0, is_positive_finite(sum).choose(x, 0.0));
    let scale = ((1.0 + kept).bits() - 0.75f32.to_bits()) & !FRACTION;
    let scaled_one = (ONE - scale.min_signed(30 << FRACTION_BITS)).as_float();
    let f = (kept.bits() - scale).as_float() - (1.0 - scaled_one);
    let result = series(f, LOG1P) + scale.shr_signed(FRACTION_BITS).signed_to_float() * LN_2;
    negligible.choose(x, with_special_cases(sum, result))
}

/// f + f² P(f). Taking the terms in pairs costs nothing extra, and halves the chain of dependent steps.
#[inline(always)]
fn series<M: Machine>(f: Float<M>, c: [f32; 8]) -> Float<M> {
    let z = f * f;
    f + z * polynomial(z, [c[0] + f * c[1], c[2] + f * c[3], c[4] + f * c[5], c[6] + f * c[7]])
}

#[inline(always)]
fn is_positive_finite<M: Machine>(x: Float<M>) -> Bits<M> {
    (x.bits() - 1).lt(INFINITY - 1)
}

#[inline(always)]
fn with_special_cases<M: Machine>(x: Float<M>, log: Float<M>) -> Float<M> {
    // The minimum keeps infinity and NaN, and makes every negative number NaN.
    let special = x.magnitude().eq(0).choose(f32::NEG_INFINITY, x.bits().min(NAN).as_float());
    is_positive_finite(x).choose(log, special)
}
