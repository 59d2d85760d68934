//! A separate reduction for each row of a tile, which takes one term a row at a time.

use super::narrow_word;
use crate::interp::simd::vectorised;
use crate::interp::tile::{CHUNK, Column, Formula, Frame, Mask, Stored, TILE, Tile};
use crate::ir::{Number, Reduction};
use smallvec::SmallVec;

/// The totals so far.
///
/// A whole sum is a low and a high word, and a least is its own words. A floating sum is an `f64`,
/// which takes two tiles for all the rows, and then the two words of its terms' [`Spread`].
pub struct LaneTotals {
    reduction: Reduction,
    tiles: SmallVec<Tile, 4>,
}

impl LaneTotals {
    pub fn can_keep(reduction: Reduction) -> bool {
        !matches!(reduction, Reduction::Sum(Number::Long | Number::Double))
    }

    /// The totals of no terms, each of `words` words.
    pub fn new(frame: &Frame, reduction: Reduction, words: usize) -> LaneTotals {
        let starts: &[u32] = match reduction {
            Reduction::Sum(Number::Integer | Number::Bits) => &[0, 0],
            Reduction::Sum(_) => &[0, 0, 0, u32::MAX],
            Reduction::Least => &[u32::MAX; 3][..words],
        };
        let start = |&word: &u32| {
            let mut tile = Tile::new();
            tile[..TILE.min(2 * frame.padded())].fill(word);
            tile
        };
        LaneTotals { reduction, tiles: starts.iter().map(start).collect() }
    }

    /// Adds a term to the total of each row whose `keep` is not 0.
    pub fn add(&mut self, frame: &Frame, arguments: &[&Column], keep: &Column) {
        let (kept, rows) = (frame.keeping(keep), frame.padded());
        let filler = if self.reduction == Reduction::Least { u32::MAX } else { 0 };
        let term = |word: usize| {
            if kept.count == frame.count { frame.stored(arguments[word]) } else { kept.filled(arguments[word], filler) }
        };
        match (self.reduction, &mut self.tiles[..]) {
            _ if kept.count == 0 => {}
            (Reduction::Least, least @ [_]) => lower::<2, 1>(frame, least, term),
            (Reduction::Least, least @ [_, _]) => lower::<4, 2>(frame, least, term),
            (Reduction::Least, least) => lower::<6, 3>(frame, least, term),
            (_, [low, high]) => add_whole(frame, low, high, &term(0)[..rows]),
            (_, [early, late, greatest, below_least]) => {
                let terms = term(0);
                for (half, (sums, terms)) in [early, late].into_iter().zip(terms[..rows].chunks(TILE / 2)).enumerate() {
                    let start = half * TILE / 2;
                    add_real(
                        frame,
                        bytemuck::cast_slice_mut(sums),
                        &mut greatest[start..],
                        &mut below_least[start..],
                        terms,
                    );
                }
            }
            _ => unreachable!("`new` makes no other number of tiles"),
        }
    }

    /// Writes the results of at most `terms` terms each. Active rows whose results cannot be told
    /// from what was kept are added to `unsettled`.
    pub fn finish(self, frame: &Frame, terms: u32, results: &mut [Tile], unsettled: &mut Mask) {
        let rows = frame.padded();
        match (self.reduction, &self.tiles[..]) {
            (Reduction::Sum(Number::Integer), [low, high]) => {
                for ((overflowed, &low), &high) in results[1][..rows].iter_mut().zip(&low[..]).zip(&high[..]) {
                    *overflowed = u32::from(high != ((low as i32) >> 31) as u32);
                }
                results[0] = low.clone();
            }
            (Reduction::Sum(number), [early, late, greatest, below_least]) => {
                let mut doubts = Tile::new();
                for (half, (sums, results)) in
                    [early, late].into_iter().zip(results[0][..rows].chunks_mut(TILE / 2)).enumerate()
                {
                    let start = half * TILE / 2;
                    let spreads = [&greatest[start..], &below_least[start..]];
                    round(frame, number, terms, bytemuck::cast_slice(sums), spreads, results, &mut doubts[start..]);
                }
                let doubted = frame.comparing(&doubts, 0, false).active;
                (0..TILE / CHUNK).for_each(|chunk| unsettled.0[chunk] |= doubted.0[chunk]);
            }
            (_, tiles) => results.clone_from_slice(&tiles[..results.len()]),
        }
    }
}

/// The lesser of two keys of `WORDS` words each, which are compared first word first.
struct Lesser;

impl<const BOTH: usize, const WORDS: usize> Formula<BOTH, WORDS> for Lesser {
    #[inline(always)]
    fn of(words: [u32; BOTH]) -> [u32; WORDS] {
        let (mut is_less, mut lesser) = (false, [0; WORDS]);
        for word in (0..WORDS).rev() {
            is_less = (words[word] < words[WORDS + word]) | ((words[word] == words[WORDS + word]) & is_less);
        }
        for word in 0..WORDS {
            lesser[word] = if is_less { words[word] } else { words[WORDS + word] };
        }
        lesser
    }
}

fn lower<const BOTH: usize, const WORDS: usize>(frame: &Frame, least: &mut [Tile], term: impl Fn(usize) -> Stored) {
    let both: [Column; BOTH] = std::array::from_fn(|word| {
        least.get(word).map_or_else(|| term(word - WORDS).into(), |tile| tile.clone().into())
    });
    let lesser = frame.apply::<BOTH, WORDS, Lesser>(both.each_ref());
    least.iter_mut().zip(lesser).for_each(|(tile, column)| *tile = frame.writable(column));
}

fn add_whole(frame: &Frame, low: &mut [u32], high: &mut [u32], terms: &[u32]) {
    vectorised!(frame.isa, _ => for ((low, high), &term) in low.iter_mut().zip(high).zip(terms) {
        *low = low.wrapping_add(term);
        *high = high.wrapping_add(u32::from(*low < term)).wrapping_sub(term >> 31);
    });
}

fn add_real(frame: &Frame, sums: &mut [f64], greatest: &mut [u32], below_least: &mut [u32], terms: &[u32]) {
    vectorised!(frame.isa, _ => for (((sum, greatest), below_least), &term) in sums.iter_mut().zip(greatest).zip(below_least).zip(terms) {
        *sum += f64::from(f32::from_bits(term));
        *greatest = magnitude(term).max(*greatest);
        *below_least = magnitude(term).wrapping_sub(1).min(*below_least);
    });
}

/// An inexact sum still settles the result if everything within its error rounds the same way.
fn round(
    frame: &Frame,
    number: Number,
    terms: u32,
    sums: &[f64],
    spreads: [&[u32]; 2],
    results: &mut [u32],
    doubts: &mut [u32],
) {
    // Each addition is off by at most 2^-53 of `terms` times the largest term. This is four times that.
    let relative_error = f64::from(terms) * f64::from(terms) * 2.0 * f64::EPSILON;
    let rows = sums.iter().zip(spreads[0].iter().zip(spreads[1])).zip(results.iter_mut().zip(doubts));
    vectorised!(frame.isa, _ => {
        let (number, terms, relative_error) = (number, terms, relative_error);
        for ((&sum, (&greatest, &below_least)), (result, doubt)) in rows {
            let error = relative_error * f64::from(f32::from_bits(greatest >> 1));
            let rounds_alike = narrow_word(number, sum - error) == narrow_word(number, sum + error);
            *result = narrow_word(number, sum);
            *doubt = u32::from(!(Spread { greatest, below_least }.is_exact_for(terms) | rounds_alike));
        }
    });
}

/// The range of sizes of some `float`s, as [`magnitude`]s.
#[derive(Clone, Copy)]
struct Spread {
    greatest: u32,
    /// The least magnitude less one, which wraps so as to leave zeros out.
    below_least: u32,
}

/// A word that orders `float`s by size, with the exponent in its top byte.
#[inline(always)]
fn magnitude(word: u32) -> u32 {
    word << 1
}

impl Spread {
    /// Whether an `f64` adds `count` such numbers exactly, in any order, or their sum is not finite.
    #[inline(always)]
    fn is_exact_for(self, count: u32) -> bool {
        const SPARE_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
        let growth = u32::BITS - count.saturating_sub(1).leading_zeros();
        ((self.greatest >> 24) + growth <= (self.below_least >> 24) + SPARE_BITS) | (self.greatest >> 24 == 0xff)
    }
}
