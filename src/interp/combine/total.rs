//! A reduction over the rows of many tiles.

use super::exact::ExactSum;
use super::tile_sum::{sum_doubles, sum_floats};
use super::{Result, whole_words};
use crate::interp::code::Reduce;
use crate::interp::simd::{Isa, vectorised};
use crate::interp::tile::{Column, Frame};
use crate::ir::{Number, Reduction};
use smallvec::SmallVec;

/// What the rows so far reduce to.
pub enum Total {
    Whole(Number, i128),
    Real(Number, ExactSum),
    /// Only the first `words` words are in use.
    Least {
        words: usize,
        least: [u32; 3],
    },
}

impl Total {
    /// The total of no rows, each of `words` words.
    pub fn new(reduction: Reduction, words: usize) -> Total {
        match reduction {
            Reduction::Sum(number @ (Number::Integer | Number::Long | Number::Bits)) => Total::Whole(number, 0),
            Reduction::Sum(number) => Total::Real(number, ExactSum::default()),
            Reduction::Least => Total::Least { words, least: [u32::MAX; 3] },
        }
    }

    pub fn for_each(reductions: &[Reduce]) -> SmallVec<Total, 4> {
        reductions.iter().map(|reduce| Total::new(reduce.reduction, reduce.arguments.len())).collect()
    }

    /// Takes in the active rows of a tile.
    pub fn add(&mut self, frame: &Frame, arguments: &[&Column]) {
        match self {
            Total::Whole(Number::Long, total) => {
                *total += i128::from(sum_column(frame, arguments[0], false))
                    + (i128::from(sum_column(frame, arguments[1], true)) << 32);
            }
            Total::Whole(_, total) => *total += i128::from(sum_column(frame, arguments[0], true)),
            Total::Real(Number::Double, total) => {
                let (low, high) = (frame.filled(arguments[0], 0), frame.filled(arguments[1], 0));
                sum_doubles(frame.isa, &low[..frame.padded()], &high, &mut |part| total.add(part));
            }
            Total::Real(_, total) => {
                sum_floats(frame.isa, &frame.filled(arguments[0], 0)[..frame.padded()], |part| total.add(part));
            }
            Total::Least { least, .. } => lower(least, frame, arguments),
        }
    }

    /// Takes in another total of the same reduction, and leaves it empty.
    pub fn absorb(&mut self, other: &mut Total) {
        match (self, other) {
            (Total::Whole(_, own), Total::Whole(_, other)) => *own += std::mem::take(other),
            (Total::Real(_, own), Total::Real(_, other)) => own.absorb(std::mem::take(other)),
            (Total::Least { least: own, .. }, Total::Least { least: other, .. }) => {
                *own = std::mem::replace(other, [u32::MAX; 3]).min(*own);
            }
            _ => unreachable!("the totals are of one reduction"),
        }
    }

    /// Gives the result, and starts again from no rows.
    pub fn finish(&mut self) -> Result {
        match self {
            Total::Whole(number, total) => whole_words(*number, std::mem::take(total)),
            Total::Real(number, total) => std::mem::take(total).round(*number),
            Total::Least { words, least } => std::mem::replace(least, [u32::MAX; 3])[..*words].into(),
        }
    }
}

/// The sum of the active rows' words, read as signed or as unsigned.
fn sum_column(frame: &Frame, column: &Column, signed: bool) -> i64 {
    match column.same() {
        Some(word) if signed => i64::from(word as i32) * frame.count as i64,
        Some(word) => i64::from(word) * frame.count as i64,
        None => sum_words(frame.isa, &frame.filled(column, 0)[..frame.padded()], signed),
    }
}

/// The sum of a tile's worth of whole chunks.
pub fn sum_words(isa: Isa, words: &[u32], signed: bool) -> i64 {
    // Flipping the top bit adds 2^31 to a signed word, and makes it unsigned.
    let bias = u32::from(signed) << 31;
    let (wrapped, upper) = vectorised!(isa, _ => {
        let (mut wrapped, mut upper) = (0u32, 0u32);
        for &word in words {
            wrapped = wrapped.wrapping_add(word);
            upper = upper.wrapping_add((word ^ bias) >> 16);
        }
        (wrapped, upper)
    });
    // There is an even number of words, so the biases cancel out of the wrapped sum.
    let lower = wrapped.wrapping_sub(upper << 16);
    (i64::from(upper) << 16) + i64::from(lower) - i64::from(bias) * words.len() as i64
}

/// Lowers `least` to the least of the active rows, comparing a word at a time.
fn lower(least: &mut [u32; 3], frame: &Frame, arguments: &[&Column]) {
    let (mut tied, mut found) = (*frame, [u32::MAX; 3]);
    for (place, column) in arguments.iter().enumerate() {
        let words = tied.filled(column, u32::MAX);
        found[place] = frame.bounds(&words).0;
        if found[..=place] > least[..=place] {
            return;
        }
        if place + 1 < arguments.len() {
            tied = tied.comparing(&words, found[place], true);
        }
    }
    *least = found;
}
