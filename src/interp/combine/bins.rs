//! Exact running sums for a range of a scatter's targets, at eight bytes a target in most programs.

use super::exact::{ExactSum, HUGE, odd_sum, two_sum};
use super::{join, narrow_word, whole_words};
use crate::backend::BackendError;
use crate::interp::memory::Words;
use crate::interp::prefetch::{LEAST_SHARE, Prefetcher};
use crate::interp::simd::{Isa, vectorised};
use crate::ir::Number;
use bytemuck::Pod;
use std::ops::AddAssign;

/// The sum of the contributions to each of some targets.
///
/// A term is 64 bits: an `i64` for a whole number, else an `f64`. Whole sums take a layer of `i64`s
/// for each 32 bits of a term. A floating sum is added to the first layer, and whatever rounding
/// loses there goes to the next, which is made only then.
pub struct Bins {
    isa: Isa,
    number: Number,
    targets: usize,
    layers: Vec<Words>,
    /// Layers for the `double`s that might overflow, divided by 2^[`HUGE_SCALE`].
    huge_layers: Vec<Words>,
    is_used: bool,
    error: Option<BackendError>,
}

/// How many floating terms are added before any is checked.
pub const BATCH: usize = 128;
const HUGE_SCALE: u32 = 64;
/// In the first floating layer, marks a target with no contribution. No term is -0, so no sum is.
const UNTOUCHED: u64 = 1 << 63;

impl Bins {
    pub fn new(isa: Isa, number: Number, targets: usize) -> Bins {
        Bins { isa, number, targets, layers: Vec::new(), huge_layers: Vec::new(), is_used: false, error: None }
    }

    pub fn is_used(&self) -> bool {
        self.is_used || self.error.is_some()
    }

    /// Adds terms to targets, and drops those whose targets are out of range. If memory runs out,
    /// [`Bins::finish`] says so.
    #[inline]
    pub fn add(&mut self, targets: &[u32], terms: &[u64]) {
        if let Err(error) = self.start().and_then(|()| self.try_add(targets, terms)) {
            self.error = Some(error);
        }
    }

    /// As [`Bins::add`] for a number of one word, straight from a tile. No addition may round.
    pub fn add_words(&mut self, targets: &[u32], words: &[u32], subtract: bool, prefetcher: &Prefetcher) {
        if let Err(error) = self.start() {
            self.error = Some(error);
            return;
        }
        let (real, whole) = (|word| f64::from(f32::from_bits(word)), |word| i64::from(word as i32));
        let tile = (&mut self.layers[0], targets, words, prefetcher);
        vectorised!(self.isa, _ => match (is_floating(self.number), subtract) {
            (true, false) => add_tile(tile, |word| real_term(real(word), false)),
            (true, true) => add_tile(tile, |word| real_term(real(word), true)),
            (false, false) => add_tile(tile, whole),
            (false, true) => add_tile(tile, |word| -whole(word)),
        });
    }

    fn start(&mut self) -> Result<(), BackendError> {
        while self.layers.len() < if self.number == Number::Long { 2 } else { 1 } {
            let mut layer = Words::zeroed(2 * self.targets)?;
            if is_floating(self.number) {
                layer.cast_mut().fill(UNTOUCHED);
            }
            self.layers.push(layer);
        }
        self.is_used = true;
        Ok(())
    }

    fn try_add(&mut self, targets: &[u32], terms: &[u64]) -> Result<(), BackendError> {
        let (wholes, reals): (&[i64], &[f64]) = (bytemuck::cast_slice(terms), bytemuck::cast_slice(terms));
        match self.number {
            Number::Integer | Number::Bits => {
                add_each(&mut self.layers[0], targets, wholes, |_, sum, term| *sum += term)
            }
            Number::Long => {
                add_each(&mut self.layers[0], targets, wholes, |_, sum, term| *sum += term & 0xffff_ffff);
                add_each(&mut self.layers[1], targets, wholes, |_, sum, term| *sum += term >> 32);
            }
            Number::Float | Number::Half => {
                targets
                    .chunks(BATCH)
                    .zip(reals.chunks(BATCH))
                    .try_for_each(|(targets, terms)| self.add_batch(targets, terms))?;
            }
            Number::Double => {
                targets.iter().zip(reals).try_for_each(|(&target, &term)| self.add_double(target as usize, term))?
            }
        }
        Ok(())
    }

    fn add_double(&mut self, target: usize, mut term: f64) -> Result<(), BackendError> {
        if target >= self.targets {
            return Ok(());
        }
        if term.abs() >= HUGE {
            let scaled = std::mem::take(&mut term) / 2f64.powi(HUGE_SCALE as i32);
            cascade(&mut self.huge_layers, self.targets, 0, target, scaled)?;
        }
        cascade(&mut self.layers, self.targets, 0, target, term)
    }

    /// Adds plainly, which is all that has to be done a term at a time, and then looks for what
    /// was lost in all the additions at once.
    fn add_batch(&mut self, targets: &[u32], terms: &[f64]) -> Result<(), BackendError> {
        let mut olds = [0.0; BATCH];
        add_each(&mut self.layers[0], targets, terms, |place, sum, term| {
            olds[place % BATCH] = std::mem::replace(sum, *sum + term)
        });
        let olds = &olds[..terms.len()];
        if vectorised!(self.isa, _ => all_exact(olds, terms)) {
            return Ok(());
        }
        for ((&target, &old), &term) in targets.iter().zip(olds).zip(terms) {
            let lost = two_sum(old, term).1;
            if lost.abs() > 0.0 {
                cascade(&mut self.layers, self.targets, 1, target as usize, lost)?;
            }
        }
        Ok(())
    }

    /// Takes in the sums of other bins for the same targets, and leaves those empty.
    pub fn absorb(&mut self, other: &mut Bins) -> Result<(), BackendError> {
        other.error.take().map_or(Ok(()), Err)?;
        if !std::mem::take(&mut other.is_used) {
            return Ok(());
        }
        self.start()?;
        if !is_floating(self.number) {
            for (own, other) in self.layers.iter_mut().zip(&mut other.layers) {
                own.cast_mut::<i64>()
                    .iter_mut()
                    .zip(other.cast_mut::<i64>())
                    .for_each(|(own, other)| *own += std::mem::take(other));
            }
            return Ok(());
        }
        for (batch, terms) in other.layers[0].cast_mut::<f64>().chunks_mut(BATCH).enumerate() {
            let sums = &mut self.layers[0].cast_mut::<f64>()[batch * BATCH..][..terms.len()];
            if vectorised!(self.isa, _ => all_exact(sums, terms)) {
                // An untouched bin is -0, so adding it changes nothing.
                sums.iter_mut().zip(&*terms).for_each(|(sum, term)| *sum += term);
            } else {
                for (place, &term) in terms.iter().enumerate().filter(|(_, term)| term.to_bits() != UNTOUCHED) {
                    cascade(&mut self.layers, self.targets, 0, batch * BATCH + place, term)?;
                }
            }
            terms.fill(f64::from_bits(UNTOUCHED));
        }
        for (own, others) in
            [(&mut self.layers, &mut other.layers[1..]), (&mut self.huge_layers, &mut other.huge_layers)]
        {
            for layer in others {
                for (target, sum) in layer.cast_mut::<f64>().iter_mut().enumerate().filter(|(_, sum)| **sum != 0.0) {
                    cascade(own, self.targets, 0, target, std::mem::take(sum))?;
                }
            }
        }
        Ok(())
    }

    /// Adds the sums to the targets' words, a slice for each word of the number, and leaves the
    /// bins empty. Returns the lowest target whose total does not fit.
    pub fn finish(&mut self, planes: &mut [&mut [u32]]) -> Result<Option<usize>, BackendError> {
        self.error.take().map_or(Ok(()), Err)?;
        if !std::mem::take(&mut self.is_used) {
            return Ok(None);
        }
        match self.number {
            Number::Integer | Number::Bits => return Ok(self.finish_words(planes[0])),
            Number::Long => return Ok(self.finish_longs(planes)),
            Number::Double => (0..self.targets).for_each(|target| self.finish_layered(target, planes)),
            Number::Float | Number::Half => {
                for layer in 1..self.layers.len() {
                    let mut next = 0;
                    while let Some(skipped) =
                        self.layers[layer].cast_mut::<f64>()[next..].iter().position(|&sum| sum != 0.0)
                    {
                        self.finish_layered(next + skipped, planes);
                        next += skipped + 1;
                    }
                }
                self.finish_floats(planes[0]);
            }
        }
        Ok(None)
    }

    fn finish_words(&mut self, words: &mut [u32]) -> Option<usize> {
        let sums = self.layers[0].cast_mut::<i64>();
        let first_overflow = vectorised!(self.isa, _ => {
            let mut first = u32::MAX;
            for (target, (word, sum)) in words.iter_mut().zip(sums).enumerate() {
                let total = std::mem::take(sum) + i64::from(*word as i32);
                *word = total as u32;
                first = first.min(if total == i64::from(total as i32) { u32::MAX } else { target as u32 });
            }
            first
        });
        (self.number == Number::Integer && first_overflow != u32::MAX).then_some(first_overflow as usize)
    }

    fn finish_longs(&mut self, planes: &mut [&mut [u32]]) -> Option<usize> {
        let mut first_overflow = None;
        let [low_words, high_words] = planes else { unreachable!("a long has two words") };
        for (target, (low_word, high_word)) in low_words.iter_mut().zip(high_words.iter_mut()).enumerate() {
            let [low, high] =
                [0, 1].map(|layer| i128::from(std::mem::take(&mut self.layers[layer].cast_mut::<i64>()[target])));
            let old = join(*low_word, *high_word) as i64;
            let words = whole_words(Number::Long, i128::from(old) + low + (high << 32));
            (*low_word, *high_word) = (words[0], words[1]);
            first_overflow = first_overflow.or((words[2] != 0).then_some(target));
        }
        first_overflow
    }

    /// Finishes the targets that have only a first layer.
    fn finish_floats(&mut self, words: &mut [u32]) {
        let (number, sums) = (self.number, self.layers[0].cast_mut::<u64>());
        vectorised!(self.isa, _ => add_rounding(number, words, sums));
    }

    /// Finishes one floating target, whatever layers it has.
    fn finish_layered(&mut self, target: usize, planes: &mut [&mut [u32]]) {
        let first = std::mem::replace(&mut self.layers[0].cast_mut::<u64>()[target], UNTOUCHED);
        if first == UNTOUCHED {
            return;
        }
        let mut total = ExactSum::default();
        total.add(f64::from_bits(first));
        total.add(match planes {
            [low, high] => f64::from_bits(join(low[target], high[target])),
            _ => f32::from_bits(planes[0][target]).into(),
        });
        // Writing only what is not zero leaves pages that were never needed unmapped.
        let take = |layer: &mut Words| {
            Some(&mut layer.cast_mut::<f64>()[target]).filter(|sum| **sum != 0.0).map(std::mem::take)
        };
        self.layers[1..].iter_mut().filter_map(take).for_each(|sum| total.add(sum));
        self.huge_layers.iter_mut().filter_map(take).for_each(|sum| total.add_scaled(sum, HUGE_SCALE));
        planes.iter_mut().zip(total.round(self.number)).for_each(|(plane, word)| plane[target] = word);
    }
}

/// Adds each sum to its target's word, and empties it.
#[inline(always)]
fn add_rounding(number: Number, words: &mut [u32], sums: &mut [u64]) {
    for (word, sum) in words.iter_mut().zip(sums) {
        let sum = std::mem::replace(sum, UNTOUCHED);
        let total = narrow_word(number, odd_sum(f64::from_bits(sum), f32::from_bits(*word).into()));
        *word = std::hint::select_unpredictable(sum == UNTOUCHED, *word, total);
    }
}

/// Whether each pair adds with no rounding: then taking either from the sum leaves the other.
#[inline(always)]
fn all_exact(olds: &[f64], terms: &[f64]) -> bool {
    let mut differences = 0;
    for (&old, &term) in olds.iter().zip(terms) {
        differences |=
            ((old + term - old).to_bits() ^ term.to_bits()) | ((old + term - term).to_bits() ^ old.to_bits());
    }
    // Only zeros can differ in sign alone.
    differences << 1 == 0
}

pub fn is_floating(number: Number) -> bool {
    matches!(number, Number::Float | Number::Half | Number::Double)
}

/// Never -0.
#[inline(always)]
pub fn real_term(value: f64, subtract: bool) -> f64 {
    0.0 + if subtract { -value } else { value }
}

/// Adds the `term` of each word to its target. Memory would idle through so long a loop, so it prefetches as it goes.
#[inline(always)]
fn add_tile<T: Pod + AddAssign>(
    (layer, targets, words, prefetcher): (&mut Words, &[u32], &[u32], &Prefetcher),
    term: impl Fn(u32) -> T,
) {
    let (groups, rest) = targets.as_chunks::<LEAST_SHARE>();
    let sums = layer.cast_mut::<T>();
    let mut add = |target: u32, word: u32| sums.get_mut(target as usize).map_or((), |sum| *sum += term(word));
    for (targets, words) in groups.iter().zip(words.as_chunks::<LEAST_SHARE>().0) {
        prefetcher.advance();
        for place in 0..LEAST_SHARE {
            add(targets[place], words[place]);
        }
    }
    rest.iter().zip(&words[targets.len() - rest.len()..]).for_each(|(&target, &word)| add(target, word));
}

/// Calls `add` with the place, the target's sum and the term, for each term whose target is in range.
#[inline(always)]
fn add_each<T: Pod>(layer: &mut Words, targets: &[u32], terms: &[T], mut add: impl FnMut(usize, &mut T, T)) {
    const UNROLLED: usize = 8;
    let (sums, targets) = (layer.cast_mut::<T>(), &targets[..terms.len()]);
    let mut add =
        |place: usize, target: u32, term: T| sums.get_mut(target as usize).map_or((), |sum| add(place, sum, term));
    let groups = targets.as_chunks::<UNROLLED>().0.iter().zip(terms.as_chunks::<UNROLLED>().0);
    for (group, (targets, terms)) in groups.enumerate() {
        (0..UNROLLED).for_each(|place| add(group * UNROLLED + place, targets[place], terms[place]));
    }
    (terms.len() / UNROLLED * UNROLLED..terms.len()).for_each(|place| add(place, targets[place], terms[place]));
}

/// Adds `term` to a layer, and what that loses to the layers after it. Each loses at least 22 bits
/// less than the one before, so there are few.
#[inline]
fn cascade(
    layers: &mut Vec<Words>,
    targets: usize,
    mut layer: usize,
    target: usize,
    mut term: f64,
) -> Result<(), BackendError> {
    loop {
        if layer == layers.len() {
            layers.push(Words::zeroed(2 * targets)?);
        }
        let sum = &mut layers[layer].cast_mut::<f64>()[target];
        (*sum, term) = two_sum(*sum, term);
        if term == 0.0 || term.is_nan() {
            return Ok(());
        }
        layer += 1;
    }
}
