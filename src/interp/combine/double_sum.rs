//! Adds a tile of `double`s exactly, a slice of their bits at a time (Rump, Ogita and Oishi, 2008).

use super::exact::HUGE;
use super::join;
use crate::interp::simd::{Isa, vectorised};
use crate::interp::tile::TILE;
use fearless_simd::prelude::*;

/// Past this many slices, taking the terms one at a time is quicker.
const MOST_SLICES: usize = 6;

/// Hands `add` some `f64`s whose exact sum is that of a tile's worth of whole chunks of `double`s.
pub fn sum_doubles(isa: Isa, low: &[u32], high: &[u32], mut add: impl FnMut(f64)) {
    let mut terms = [0.0; TILE];
    let terms = &mut terms[..low.len()];
    let mut greatest = vectorised!(isa, _ => join_all(terms, low, high));
    for _ in 0..MOST_SLICES {
        if greatest == 0 || greatest >= HUGE.to_bits() {
            break;
        }
        // Adding this rounds a term to a multiple of a unit so large that a tile of them adds exactly.
        let shifter = 1.5 * f64::from_bits(((greatest >> 52) + u64::from(TILE.ilog2()) + 2) << 52);
        let sum;
        (sum, greatest) = vectorised!(isa, simd => take_slice(simd, terms, shifter));
        add(sum);
    }
    if greatest != 0 {
        terms.iter().filter(|term| **term != 0.0).for_each(|&term| add(term));
    }
}

/// Makes the terms from their words, and returns the bits of the greatest size.
#[inline(always)]
fn join_all(terms: &mut [f64], low: &[u32], high: &[u32]) -> u64 {
    let mut greatest = 0;
    for ((term, &low), &high) in terms.iter_mut().zip(low).zip(high) {
        *term = f64::from_bits(join(low, high));
        greatest = greatest.max(term.abs().to_bits());
    }
    greatest
}

/// Takes the leading bits off each term. Returns their sum, and the bits of the greatest size left.
#[inline(always)]
fn take_slice<S: Simd>(simd: S, terms: &mut [f64], shifter: f64) -> (f64, u64) {
    let zero = S::f64s::splat(simd, 0.0);
    let (mut sum, mut greatest) = (zero, zero);
    for terms in terms.chunks_exact_mut(S::f64s::LEN) {
        let whole = S::f64s::from_slice(simd, terms);
        let leading = (whole + shifter) - shifter;
        (whole - leading).store_slice(terms);
        (sum, greatest) = (sum + leading, greatest.max((whole - leading).abs()));
    }
    (sum.reduce_sum(), greatest.reduce_max().to_bits())
}
