//! Adds a tile of `float`s or `double`s exactly, at nearly the speed of adding them roughly.
//!
//! A `double` has 29 bits more than a `float`, so it usually adds a tile of them with no rounding at all, and the
//! processor's inexact flag says whether it did. Otherwise each term is cut into slices of bits, at the same places in
//! all the terms, and each slice has a sum of its own that cannot round (Rump, Ogita and Oishi, 2008).

use super::exact::HUGE;
use super::join;
use crate::float_mode::InexactFlag;
use crate::interp::simd::{Isa, vectorised};
use crate::interp::tile::TILE;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

/// A `double` adds a tile of whole numbers of this many bits exactly.
const SLICE_BITS: u32 = f64::MANTISSA_DIGITS - TILE.ilog2();
/// Enough for the 2,098 places that a `double`'s bits can have.
const MOST_SLICES: usize = 2098_usize.div_ceil(SLICE_BITS as usize);
/// The terms that are sliced together, in registers.
const GROUP: usize = 32;

/// Hands `add` a few `f64`s whose exact sum is that of `words`, which are whole chunks of `float`s, a tile at most.
#[inline]
pub fn sum_floats(isa: Isa, words: &[u32], mut add: impl FnMut(f64)) {
    match vectorised!(isa, simd => sum_if_exact(simd, words)) {
        Some(total) => add(total),
        None => sum_floats_in_slices(isa, words, &mut add),
    }
}

/// As [`sum_floats`], for `double`s.
pub fn sum_doubles(isa: Isa, low: &[u32], high: &[u32], add: &mut dyn FnMut(f64)) {
    let term = |(&low, &high)| f64::from_bits(join(low, high));
    let (greatest, least) = vectorised!(isa, _ => {
        // Subtracting 1 makes a zero the greatest of all, so that it is left out of the least.
        let (mut greatest, mut below_least) = (0, u64::MAX);
        for size in low.iter().zip(high).map(|words| term(words).abs().to_bits()) {
            (greatest, below_least) = (greatest.max(size), below_least.min(size.wrapping_sub(1)));
        }
        (greatest, below_least.wrapping_add(1))
    });
    if greatest >= HUGE.to_bits() {
        return low.iter().zip(high).map(term).for_each(add);
    }
    let groups = low.as_chunks::<GROUP>().0.iter().zip(high.as_chunks::<GROUP>().0);
    let bits = Places::between(f64::from_bits(least), f64::from_bits(greatest), f64::MANTISSA_DIGITS);
    vectorised!(isa, simd => {
        let mut slices = Slices::new(simd, bits);
        for (low, high) in groups {
            let mut terms = [0.0; GROUP];
            terms.iter_mut().zip(low.iter().zip(high)).for_each(|(slot, words)| *slot = term(words));
            slices.add(simd, &terms);
        }
        slices.finish(add);
    });
}

#[inline(always)]
fn sum_if_exact<S: Simd>(simd: S, words: &[u32]) -> Option<f64> {
    let mut total = 0.0;
    let flag = InexactFlag::lowered_before(&mut total);
    let mut sums = [[S::f64s::splat(simd, total); 2]; 2];
    for pair in words.chunks_exact(2 * S::u32s::LEN) {
        for (sums, words) in sums.iter_mut().zip(pair.chunks_exact(S::u32s::LEN)) {
            let (low, high) = S::u32s::from_slice(simd, words).bitcast::<S::f32s>().widen();
            *sums = [sums[0] + low, sums[1] + high];
        }
    }
    total = ((sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1])).reduce_sum();
    // No rounding matters beside an infinity or a NaN.
    (!flag.is_raised_after(&mut total) || !total.is_finite()).then_some(total)
}

/// The `words` must be finite.
fn sum_floats_in_slices(isa: Isa, words: &[u32], add: &mut dyn FnMut(f64)) {
    vectorised!(isa, simd => {
        let (mut greatest, mut below_least) = (0, u32::MAX);
        for size in words.iter().map(|word| word & 0x7fff_ffff) {
            (greatest, below_least) = (greatest.max(size), below_least.min(size.wrapping_sub(1)));
        }
        let [least, greatest] = [below_least.wrapping_add(1), greatest].map(|word| f32::from_bits(word).into());
        let mut slices = Slices::new(simd, Places::between(least, greatest, f32::MANTISSA_DIGITS));
        for words in words.as_chunks::<GROUP>().0 {
            let mut terms = [0.0; GROUP];
            terms.iter_mut().zip(words).for_each(|(term, &word)| *term = f32::from_bits(word).into());
            slices.add(simd, &terms);
        }
        slices.finish(add);
    });
}

/// The places in which some numbers can have bits.
#[derive(Clone, Copy)]
struct Places {
    /// The biased exponent of the first power of two that is above them all.
    top: u32,
    count: u32,
}

impl Places {
    /// For numbers of `digits` bits whose sizes, unless 0, are from `least` to `greatest`.
    #[inline(always)]
    fn between(least: f64, greatest: f64, digits: u32) -> Places {
        let exponent = |size: f64| ((size.to_bits() >> 52) as u32).max(1);
        Places { top: exponent(greatest) + 1, count: exponent(greatest) - exponent(least) + digits }
    }
}

/// A running sum of each slice of the terms' bits, the most significant first.
struct Slices<S: Simd> {
    /// Adding one of these to a term and taking it away again rounds the term to the last place of a slice.
    shifters: [f64; MOST_SLICES],
    sums: [f64x8<S>; MOST_SLICES],
    last: usize,
}

impl<S: Simd> Slices<S> {
    #[inline(always)]
    fn new(simd: S, places: Places) -> Self {
        let (last, mut shifters) = ((places.count - 1) / SLICE_BITS, [0.0; MOST_SLICES]);
        for slice in 0..last {
            let exponent = places.top + (f64::MANTISSA_DIGITS - 1) - (slice + 1) * SLICE_BITS;
            shifters[slice as usize] = 1.5 * f64::from_bits(u64::from(exponent) << 52);
        }
        Slices { shifters, sums: [f64x8::splat(simd, 0.0); MOST_SLICES], last: last as usize }
    }

    #[inline(always)]
    fn add(&mut self, simd: S, terms: &[f64; GROUP]) {
        let mut rest = [f64x8::splat(simd, 0.0); 4];
        for (rest, terms) in rest.iter_mut().zip(terms.as_chunks().0) {
            *rest = f64x8::load_array_ref(simd, terms);
        }
        for (sum, &shifter) in self.sums[..self.last].iter_mut().zip(&self.shifters) {
            let mut leading = rest;
            for (leading, rest) in leading.iter_mut().zip(&mut rest) {
                *leading = (*rest + shifter) - shifter;
                *rest -= *leading;
            }
            *sum += (leading[0] + leading[1]) + (leading[2] + leading[3]);
        }
        self.sums[self.last] += (rest[0] + rest[1]) + (rest[2] + rest[3]);
    }

    #[inline(always)]
    fn finish(&self, add: &mut dyn FnMut(f64)) {
        for sum in &self.sums[..=self.last] {
            add(sum.reduce_sum());
        }
    }
}
