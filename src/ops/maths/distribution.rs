//! Uniform, exponential and normal variates from random words.

use super::coefficients::{COS_QUARTERS, SIN_QUARTERS};
use super::log::Parts;
use super::polynomial;
use crate::ops::word::{Bits, Float, Machine};

#[inline(always)]
pub fn uniform<M: Machine>(drawn: Bits<M>) -> Float<M> {
    (drawn >> 8).signed_to_float() * (1.0 / (1 << 24) as f32)
}

/// 0 - log u, for u = (float(drawn) + 0.5) / 2^32. That lies in [2^-33, 1], clear of the special cases.
#[inline(always)]
pub fn exponential<M: Machine>(drawn: Bits<M>) -> Float<M> {
    0.0 - Parts::of_scaled((drawn.unsigned_to_float() + 0.5).bits(), 32).log()
}

/// Box and Muller's pair. The angle is `uniform(second)` turns, so its bits give the nearest quarter
/// turn and the offset from it with no rounding.
#[inline(always)]
pub fn normals<M: Machine>(first: Bits<M>, second: Bits<M>) -> [Bits<M>; 2] {
    const EIGHTH_TURN: u32 = 1 << 29;
    let angle = second + EIGHTH_TURN;
    let offset = (((angle >> 8) & 0x3f_ffff) | 2f32.to_bits()).as_float() - 2.5;
    let z = offset * offset;
    let (cos, sin) = (1.0 + z * polynomial(z, COS_QUARTERS), offset * polynomial(z, SIN_QUARTERS));
    // The angle's top bit is a half turn, and the next a quarter.
    let radius = (2.0 * exponential(first)).sqrt().flip(angle);
    let quarter = angle & (2 * EIGHTH_TURN);
    [(radius * quarter.choose(-sin, cos)).bits(), (radius * quarter.choose(cos, sin)).bits()]
}
