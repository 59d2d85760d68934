//! Adds a tile of `float`s exactly, at nearly the speed of adding them roughly.
//!
//! An `f64` has 29 bits more than a `float`. So it adds 2^k of them with no rounding at all,
//! provided that their exponents differ by at most 29 - k.

use crate::interp::simd::{Isa, vectorised};
use crate::interp::tile::TILE;
use fearless_simd::prelude::*;

const SPARE_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;

/// The exponents of some `float`s, gathered from their [`magnitude`]s.
#[derive(Clone, Copy)]
pub struct Spread {
    pub greatest: u32,
    /// The least magnitude less one, which wraps so as to leave zeros out.
    pub below_least: u32,
}

/// A word that orders `float`s by size, with the exponent in its top byte.
#[inline(always)]
pub fn magnitude(word: u32) -> u32 {
    word << 1
}

impl Spread {
    /// Whether an `f64` adds `count` such numbers exactly, in any order, or their sum is not finite.
    #[inline(always)]
    pub fn is_exact_for(self, count: u32) -> bool {
        let growth = u32::BITS - count.saturating_sub(1).leading_zeros();
        ((self.greatest >> 24) + growth <= (self.below_least >> 24) + SPARE_BITS) | (self.greatest >> 24 == 0xff)
    }
}

/// Tells whether `f64`s can add some `float`s exactly in any grouping, as they can if all are
/// multiples of a power of two that is not too small: counts, say, or uniform draws.
#[derive(Default)]
pub struct Grain {
    /// The word of the least value that any number's lowest set bit has, negated so that zeros lose.
    fineness: u32,
    /// At least the sum of all their sizes.
    bound: f64,
}

impl Grain {
    /// Takes in more numbers, and says whether all so far add exactly.
    pub fn admits(&mut self, isa: Isa, words: &[u32]) -> bool {
        if !self.is_coarse_enough() {
            return false;
        }
        let (greatest, below_finest) = vectorised!(isa, _ => {
            let (mut greatest, mut below_finest) = (0, u32::MAX);
            for &word in words {
                let size = word & 0x7fff_ffff;
                // For a power of two this is not one, but it is no greater, which errs on the safe side.
                let lowest_bit = f32::from_bits(size) - f32::from_bits(size & size.wrapping_sub(1));
                greatest = greatest.max(size);
                below_finest = below_finest.min(lowest_bit.to_bits().wrapping_sub(1));
            }
            (greatest, below_finest)
        });
        self.fineness = self.fineness.max(!below_finest);
        self.bound += f64::from(f32::from_bits(greatest)) * words.len() as f64;
        self.is_coarse_enough()
    }

    /// Keeps a bit in hand for the rounding of `bound`.
    fn is_coarse_enough(&self) -> bool {
        let finest = f64::from(f32::from_bits((!self.fineness).wrapping_add(1)));
        self.bound.is_finite() && self.bound <= finest * (1u64 << (f64::MANTISSA_DIGITS - 1)) as f64
    }
}

/// Hands `add` a few `f64`s whose exact sum is that of `words`, a tile's worth of whole chunks.
#[inline]
pub fn sum_floats(isa: Isa, words: &[u32], mut add: impl FnMut(f64)) {
    let (total, spread) = vectorised!(isa, simd => sum_all::<_, false>(simd, words, words));
    if spread.is_exact_for(words.len() as u32) {
        return add(total);
    }
    // Bands of exponents are summed one at a time, each starting from the largest number left.
    let mut greatest = spread.greatest;
    while greatest != 0 {
        let least = (greatest >> 24).saturating_sub(SPARE_BITS - TILE.ilog2()) << 24;
        let total;
        (total, greatest) = vectorised!(isa, simd => sum_band(simd, words, least, greatest));
        add(total);
    }
}

/// The sum of the rounded products of two tiles' words, if one `f64` is sure to hold it.
#[inline]
pub fn sum_products(isa: Isa, words: &[u32], factors: &[u32]) -> Option<f64> {
    let (total, spread) = vectorised!(isa, simd => sum_all::<_, true>(simd, words, factors));
    spread.is_exact_for(words.len() as u32).then_some(total)
}

#[inline(always)]
fn sum_all<S: Simd, const MULTIPLY: bool>(simd: S, words: &[u32], factors: &[u32]) -> (f64, Spread) {
    let lanes = S::u32s::LEN;
    let mut sums = [[S::f64s::splat(simd, 0.0); 2]; 2];
    let (mut greatest, mut below_least) = (S::u32s::splat(simd, 0), S::u32s::splat(simd, u32::MAX));
    for (pair, factors) in words.chunks_exact(2 * lanes).zip(factors.chunks_exact(2 * lanes)) {
        let mut vectors = [S::u32s::from_slice(simd, &pair[..lanes]), S::u32s::from_slice(simd, &pair[lanes..])];
        for (vector, factors) in vectors.iter_mut().zip(factors.chunks_exact(lanes)).filter(|_| MULTIPLY) {
            *vector = (vector.bitcast::<S::f32s>() * S::u32s::from_slice(simd, factors).bitcast::<S::f32s>()).bitcast();
        }
        for (sums, vector) in sums.iter_mut().zip(vectors) {
            let (low, high) = vector.bitcast::<S::f32s>().widen();
            *sums = [sums[0] + low, sums[1] + high];
        }
        let magnitudes = [vectors[0] << 1, vectors[1] << 1];
        greatest = greatest.max(magnitudes[0].max(magnitudes[1]));
        below_least = below_least.min((magnitudes[0] - 1).min(magnitudes[1] - 1));
    }
    let total = ((sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1])).reduce_sum();
    (total, Spread { greatest: greatest.reduce_max(), below_least: below_least.reduce_min() })
}

/// The sum of the words with magnitudes in `least..=greatest`, and the largest magnitude below those.
#[inline(always)]
fn sum_band<S: Simd>(simd: S, words: &[u32], least: u32, greatest: u32) -> (f64, u32) {
    let zero = S::u32s::splat(simd, 0);
    let (mut sums, mut next) = ([S::f64s::splat(simd, 0.0); 2], zero);
    for vector in words.chunks_exact(S::u32s::LEN) {
        let vector = S::u32s::from_slice(simd, vector);
        let magnitudes = vector << 1;
        let (low, high) =
            (magnitudes - least).simd_le(greatest - least).select(vector, zero).bitcast::<S::f32s>().widen();
        sums = [sums[0] + low, sums[1] + high];
        next = next.max(magnitudes.simd_lt(least).select(magnitudes, zero));
    }
    ((sums[0] + sums[1]).reduce_sum(), next.reduce_max())
}
