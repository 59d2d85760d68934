//! The inverse trigonometric functions.

use std::f32::consts::{FRAC_PI_2, PI};

use super::coefficients::{ASIN, ATAN};
use super::{INFINITY, ONE, odd_series, square};
use crate::ops::word::{Bits, Float, Machine, SIGN};

#[inline(always)]
pub fn asin<M: Machine>(x: Float<M>) -> Float<M> {
    let (angle, folded) = small_angle(x);
    x.is_above(1.0).choose(f32::NAN, folded.choose(FRAC_PI_2 - angle, angle).flip(x.bits()))
}

#[inline(always)]
pub fn acos<M: Machine>(x: Float<M>) -> Float<M> {
    let (angle, folded) = small_angle(x);
    let angle = angle.flip(x.bits());
    let result = folded.choose((x.bits() & SIGN).choose(PI, 0.0) + angle, FRAC_PI_2 - angle);
    x.is_above(1.0).choose(f32::NAN, result)
}

/// asin |x| up to ½. Past that the flag is set, and the angle is acos |x| = 2 asin √((1 - |x|) / 2).
#[inline(always)]
fn small_angle<M: Machine>(x: Float<M>) -> (Float<M>, Bits<M>) {
    let a = x.magnitude().min_signed(ONE).as_float();
    let folded = a.is_above(0.5);
    let z = folded.choose(0.5 - 0.5 * a, square(a));
    (odd_series(folded.choose(2.0 * z.sqrt(), a), z, ASIN), folded)
}

#[inline(always)]
pub fn atan<M: Machine>(x: Float<M>) -> Float<M> {
    let steep = x.is_above(1.0);
    first_quadrant(steep.choose(1.0 / x.abs(), x.abs()), steep).flip(x.bits())
}

#[inline(always)]
pub fn atan2<M: Machine>(y: Float<M>, x: Float<M>) -> Float<M> {
    let (rise, run) = (y.magnitude(), x.magnitude());
    // Two zeros have slope 0, and two infinities slope 1.
    let slope = rise.min_signed(run).as_float() / rise.max_signed(run).max_signed(1).as_float();
    let slope = (rise.eq(INFINITY) & run.eq(INFINITY)).choose(1.0, slope);
    let angle = first_quadrant(slope, run.lt_signed(rise));
    (x.bits() & SIGN).choose(PI - angle, angle).flip(y.bits())
}

/// The angle of a slope from 0 to 1, or if `steep`, of its reciprocal.
#[inline(always)]
fn first_quadrant<M: Machine>(slope: Float<M>, steep: Bits<M>) -> Float<M> {
    let angle = odd_series(slope, square(slope), ATAN);
    steep.choose(FRAC_PI_2 - angle, angle)
}
