//! 64-bit integer arithmetic on pairs of words.

use super::word::{Bits, Machine};

/// The low word, then the high one.
type Long<M> = [Bits<M>; 2];

#[inline(always)]
pub fn add<M: Machine>([a_low, a_high]: Long<M>, [b_low, b_high]: Long<M>) -> Long<M> {
    let low = a_low + b_low;
    [low, a_high + b_high + low.lt(a_low)]
}

#[inline(always)]
pub fn sub<M: Machine>([a_low, a_high]: Long<M>, [b_low, b_high]: Long<M>) -> Long<M> {
    [a_low - b_low, a_high - b_high - a_low.lt(b_low)]
}

#[inline(always)]
pub fn mul<M: Machine>([a_low, a_high]: Long<M>, [b_low, b_high]: Long<M>) -> Long<M> {
    [a_low * b_low, a_low.mul_high(b_low) + a_low * b_high + a_high * b_low]
}

#[inline(always)]
pub fn add_overflows<M: Machine>(a: Long<M>, b: Long<M>) -> Bits<M> {
    let high = add(a, b)[1];
    ((high ^ a[1]) & (high ^ b[1])) >> 31
}

#[inline(always)]
pub fn sub_overflows<M: Machine>(a: Long<M>, b: Long<M>) -> Bits<M> {
    ((sub(a, b)[1] ^ a[1]) & (a[1] ^ b[1])) >> 31
}

/// Multiplies the magnitudes, of which at most one may have a high word.
#[inline(always)]
pub fn mul_overflows<M: Machine>(a: Long<M>, b: Long<M>) -> Bits<M> {
    let negative = (a[1] ^ b[1]) >> 31;
    let ([a_low, a_high], [b_low, b_high]) = (abs(a), abs(b));
    let (wide, narrow) = (a_high | b_high, a_high.select(b_low, a_low));
    let cross = wide * narrow;
    let high = a_low.mul_high(b_low) + cross;
    let past_64_bits = (a_high.min(b_high) | wide.mul_high(narrow)).ne(0) | high.lt(cross);
    let is_minimum = negative & ((high ^ (1 << 31)) | (a_low * b_low)).eq(0);
    past_64_bits | ((high >> 31) ^ is_minimum)
}

#[inline(always)]
fn abs<M: Machine>([low, high]: Long<M>) -> Long<M> {
    let sign = high.shr_signed(31);
    sub([low ^ sign, high ^ sign], [sign, sign])
}

#[inline(always)]
pub fn lt<M: Machine>([a_low, a_high]: Long<M>, [b_low, b_high]: Long<M>) -> Bits<M> {
    a_high.eq(b_high).select(a_low.lt(b_low), a_high.lt_signed(b_high))
}

/// The bits that cross between the words move in two shifts, since a count of 32 would be read as 0.
#[inline(always)]
pub fn shl<M: Machine>([low, high]: Long<M>, count: Bits<M>) -> Long<M> {
    let (far, shifted) = (count & 32, low << count);
    [far.select(0, shifted), far.select(shifted, (high << count) | (low >> 1 >> (count ^ 31)))]
}

/// As [`shl`], keeping the sign.
#[inline(always)]
pub fn shr<M: Machine>([low, high]: Long<M>, count: Bits<M>) -> Long<M> {
    let (far, shifted) = (count & 32, high.shr_signed(count));
    [far.select(shifted, (low >> count) | (high << 1 << (count ^ 31))), far.select(high.shr_signed(31), shifted)]
}
