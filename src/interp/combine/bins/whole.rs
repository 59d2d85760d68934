//! Bins for whole numbers.

use super::{Kind, for_each_term};
use crate::backend::BackendError;
use crate::interp::combine::total::sum_words;
use crate::interp::combine::{join, whole_words};
use crate::interp::memory::Words;
use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::vectorised;
use crate::ir::Number;

/// Sums each word of the terms in an `i64`, which has room for as many terms as a table has rows.
pub struct WholeBins {
    kind: Kind,
    targets: usize,
    /// For each word of the number, the low one first.
    sums: Vec<Words>,
}

impl WholeBins {
    pub fn new(kind: Kind, targets: usize) -> WholeBins {
        WholeBins { kind, targets, sums: Vec::new() }
    }

    fn sums(&mut self) -> Result<&mut [Words], BackendError> {
        while self.sums.len() < if self.kind.number == Number::Long { 2 } else { 1 } {
            self.sums.push(Words::zeroed(2 * self.targets)?);
        }
        Ok(&mut self.sums)
    }

    pub fn add(&mut self, targets: &[u32], words: &[&[u32]], prefetcher: &Prefetcher) -> Result<(), BackendError> {
        let (top, lower) = self.sums()?.split_last_mut().expect("a number has a word");
        // Only the top word has a sign.
        add_words(top, targets, words[lower.len()], prefetcher, |word| i64::from(word as i32));
        if let [low] = lower {
            add_words(low, targets, words[0], prefetcher, i64::from);
        }
        Ok(())
    }

    pub fn add_to_one(&mut self, target: u32, words: &[u32]) -> Result<(), BackendError> {
        let total = sum_words(self.kind.isa, words, true);
        if let Some(sum) = self.sums()?[0].cast_mut::<i64>().get_mut(target as usize) {
            *sum += total;
        }
        Ok(())
    }

    pub fn absorb(&mut self, other: &mut WholeBins) -> Result<(), BackendError> {
        for (own, other) in self.sums()?.iter_mut().zip(&mut other.sums) {
            let pairs = own.cast_mut::<i64>().iter_mut().zip(other.cast_mut::<i64>());
            pairs.for_each(|(own, other)| *own += std::mem::take(other));
        }
        Ok(())
    }

    pub fn finish(&mut self, planes: &mut [&mut [u32]]) -> Option<usize> {
        let (Kind { isa, number, .. }, subtract) = (self.kind, self.kind.subtracts());
        match (planes, &mut self.sums[..]) {
            ([words], [sums]) => {
                let first_overflow = vectorised!(isa, _ => finish_words(words, sums.cast_mut(), subtract));
                first_overflow.filter(|_| number == Number::Integer)
            }
            ([low_words, high_words], [low_sums, high_sums]) => {
                let sums = low_sums.cast_mut::<i64>().iter_mut().zip(high_sums.cast_mut::<i64>());
                let mut first_overflow = None;
                for (target, ((low, high), sums)) in low_words.iter_mut().zip(&mut **high_words).zip(sums).enumerate() {
                    let sum = i128::from(std::mem::take(sums.0)) + (i128::from(std::mem::take(sums.1)) << 32);
                    let old = i128::from(join(*low, *high) as i64);
                    let words = whole_words(Number::Long, if subtract { old - sum } else { old + sum });
                    (*low, *high) = (words[0], words[1]);
                    if words[2] != 0 {
                        first_overflow = first_overflow.or(Some(target));
                    }
                }
                first_overflow
            }
            _ => unreachable!("there is a plane for each word of the number"),
        }
    }
}

fn add_words(sums: &mut Words, targets: &[u32], words: &[u32], prefetcher: &Prefetcher, term: impl Fn(u32) -> i64) {
    for_each_term(sums.cast_mut::<i64>(), targets, words, Some(prefetcher), |sum, word, _| {
        if let Some(sum) = sum {
            *sum += term(word);
        }
    });
}

/// Gives the lowest target whose total is not an `i32`.
#[inline(always)]
fn finish_words(words: &mut [u32], sums: &mut [i64], subtract: bool) -> Option<usize> {
    let mut first = u32::MAX;
    for (target, (word, sum)) in words.iter_mut().zip(sums).enumerate() {
        let sum = std::mem::take(sum);
        let total = i64::from(*word as i32) + if subtract { -sum } else { sum };
        *word = total as u32;
        first = first.min(if total == i64::from(total as i32) { u32::MAX } else { target as u32 });
    }
    (first != u32::MAX).then_some(first as usize)
}
