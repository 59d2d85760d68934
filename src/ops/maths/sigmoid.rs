//! `tanh` and `erf`: an odd polynomial near zero, and 1 less an exponential tail beyond.

use std::f32::consts::LOG2_E;

use super::coefficients::{ERF, ERFC, TANH};
use super::exp::exp2_normal;
use super::{odd_series, polynomial, square};
use crate::ops::word::{Float, Machine};

#[inline(always)]
pub fn tanh<M: Machine>(x: Float<M>) -> Float<M> {
    let a = saturate(x, 10.0);
    let near = odd_series(a, square(a), TANH);
    let far = 1.0 - 2.0 / (exp2_normal(a * (2.0 * LOG2_E)) + 1.0);
    x.is_nan().choose(x, a.is_below(0.625).choose(near, far).flip(x.bits()))
}

#[inline(always)]
pub fn erf<M: Machine>(x: Float<M>) -> Float<M> {
    let a = saturate(x, 4.0);
    let near = a + a * polynomial(square(a), ERF);
    let far = 1.0 - exp2_normal(a * polynomial(a, ERFC));
    x.is_nan().choose(x, a.is_below(0.875).choose(near, far).flip(x.bits()))
}

/// |x|, or `limit` if that is less: the point where the function has long since rounded to 1.
#[inline(always)]
fn saturate<M: Machine>(x: Float<M>, limit: f32) -> Float<M> {
    x.magnitude().min_signed(limit.to_bits()).as_float()
}
