//! `sin`, `cos` and `tan`: a short series in the offset from the nearest quarter turn.

use std::f32::consts::FRAC_2_PI;

use super::coefficients::{COS, SIN, TAN};
use super::{INFINITY, NAN, nearest, polynomial, square};
use crate::ops::rare::Rare;
use crate::ops::word::{Bits, FRACTION, FRACTION_BITS, Float, Machine};
use crate::ops::{function, long};

#[inline(always)]
pub fn sin<M: Machine>(x: Float<M>, rare: &mut impl Rare<M>) -> Float<M> {
    let (offset, quarters) = reduce(x, rare);
    sine_past(quarters, offset).flip(x.bits() ^ (quarters << 30))
}

#[inline(always)]
pub fn cos<M: Machine>(x: Float<M>, rare: &mut impl Rare<M>) -> Float<M> {
    let (offset, quarters) = reduce(x, rare);
    let quarters = quarters + 1;
    sine_past(quarters, offset).flip(quarters << 30)
}

#[inline(always)]
pub fn tan<M: Machine>(x: Float<M>, rare: &mut impl Rare<M>) -> Float<M> {
    let (offset, quarters) = reduce(x, rare);
    let z = square(offset);
    let rise = offset + offset * (z * TAN[0]);
    let run = polynomial(z, [1.0, TAN[1], TAN[2]]);
    let odd = quarters & 1;
    (odd.choose(-run, rise) / odd.choose(rise, run)).flip(x.bits())
}

/// The sine of `offset` past an even number of quarter turns, or its cosine past an odd number.
/// The two series have one shape, so only the coefficients are chosen.
#[inline(always)]
fn sine_past<M: Machine>(quarters: Bits<M>, offset: Float<M>) -> Float<M> {
    let (odd, z) = (quarters & 1, square(offset));
    let coefficients = [odd.choose(COS[0], SIN[0]), odd.choose(COS[1], SIN[1]), odd.choose(COS[2], SIN[2])];
    let first = odd.choose(1.0, offset);
    first + first * (z * polynomial(z, coefficients))
}

/// The offset of |x| from the nearest quarter turn, and that turn's number modulo 4.
#[inline(always)]
fn reduce<M: Machine>(x: Float<M>, rare: &mut impl Rare<M>) -> (Float<M>, Bits<M>) {
    // π/2 in pieces. Up to the limit, the first three have exact products with the turn's number.
    const PIECES: [f32; 4] = [1.570_312_5, 4.837_513e-4, 7.549_533_6e-8, 2.563_344e-12];
    const LIMIT: f32 = 12_800.0;
    let (n, quarters) = nearest(x.abs() * FRAC_2_PI);
    let offset = x.abs() - n * PIECES[0] - n * PIECES[1] - n * PIECES[2] - n * PIECES[3];
    let [offset, quarters] =
        rare.rare(x.is_above(LIMIT), function::ReduceAngle, [x.magnitude()], [offset.bits(), quarters]);
    (offset.as_float(), quarters)
}

/// As [`reduce`] for the bits of a magnitude from 1 up, by Payne and Hanek's method, in integers.
#[inline(always)]
pub fn reduce_large<M: Machine>(angle: Bits<M>) -> [Bits<M>; 2] {
    /// π/4 in units of 2^-32.
    const EIGHTH_TURN: u32 = 0xc90f_daa2;
    let digits = (angle & FRACTION) | (1 << FRACTION_BITS);
    let [high, middle, low] = two_over_pi_from((angle >> FRACTION_BITS) - 120);
    let [low, high] = multiply(digits, [low, middle, high]);
    // That is the angle in units of 2^-62 quarter turns, with whole turns already dropped.
    let quarters = (high + (1 << 29)) >> 30;
    let (low, high) = (low << 2, (high << 2) | (low >> 30));
    let radians = multiply(M::constant(EIGHTH_TURN), [low, high, high.shr_signed(31)]);
    let offset = M::call(function::LongToFloat, &radians)[0] - (63 << FRACTION_BITS);
    [angle.lt(INFINITY).select(offset, NAN), quarters]
}

/// The top two words of the wrapping three-word product. Low words come first.
#[inline(always)]
fn multiply<M: Machine>(factor: Bits<M>, [low, middle, high]: [Bits<M>; 3]) -> [Bits<M>; 2] {
    long::add([factor * middle, factor.mul_high(middle)], [factor.mul_high(low), factor * high])
}

/// 96 bits of 2/π, high word first, counting `start` from the bit that is worth 2^31.
#[inline(always)]
fn two_over_pi_from<M: Machine>(start: Bits<M>) -> [Bits<M>; 3] {
    const WORDS: [u32; 8] =
        [0, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab];
    let mut words = [M::constant(0); 4];
    for (index, word) in words.iter_mut().enumerate() {
        let [a, b, c, d, e] = [WORDS[index], WORDS[index + 1], WORDS[index + 2], WORDS[index + 3], WORDS[index + 4]];
        *word = (start & 128).select(e, (start & 64).select((start & 32).select(d, c), (start & 32).select(b, a)));
    }
    let [a, b, c, d] = words;
    [long::shl([b, a], start & 31)[1], long::shl([c, b], start & 31)[1], long::shl([d, c], start & 31)[1]]
}
