//! Bins for floating-point numbers.
//!
//! An `f64` adds most `float`s with no rounding, so they are added plainly, and the inexact flag says afterwards whether
//! anything must be put right.

use super::layers::{Batch, Layers, add_noting};
use super::{BATCH, Kind, for_each_term};
use crate::backend::BackendError;
use crate::float_mode::InexactFlag;
use crate::interp::combine::exact::{ExactSum, HUGE, odd_sum, three_as_two};
use crate::interp::combine::tile_sum::sum_floats;
use crate::interp::combine::{join, narrow_word, split};
use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::vectorised;
use crate::ir::Number;
use crate::ops::{Function, function};
use std::hint::select_unpredictable;

/// In the first layer, marks a target with no term. No term is -0, so no sum is.
const UNTOUCHED: f64 = -0.0;
const HUGE_SCALE: u32 = 64;
/// A `float`'s band is the top five bits of its exponent. The terms of one band differ so little in size that two
/// million of them add with no rounding.
const BANDS: usize = 32;
/// Past this many targets, their bands would not stay in the cache.
const MOST_BANDED_TARGETS: usize = 1 << 13;
/// With this many terms for each target, copying the sums first costs less than noting each one as it changes.
const TERMS_TO_REPAY_A_COPY: usize = 4;

pub struct RealBins {
    kind: Kind,
    targets: usize,
    layers: Layers,
    /// For the `double`s that might overflow, divided by 2^[`HUGE_SCALE`].
    huge_layers: Layers,
    /// A sum for each band and target. They take the place of the first layer once that has lost many terms.
    bands: Vec<f64>,
    /// How many `float`s the first layer has rounded.
    losses: usize,
    /// The first layer as it was before the terms that are being added.
    copy: Vec<f64>,
    batch: Box<Batch>,
}

impl RealBins {
    pub fn new(kind: Kind, targets: usize) -> RealBins {
        let [layers, huge_layers] = [(); 2].map(|()| Layers::new(kind.isa, targets));
        let (bands, copy, batch) = (Vec::new(), Vec::new(), Box::new(Batch::EMPTY));
        RealBins { kind, targets, layers, huge_layers, bands, losses: 0, copy, batch }
    }

    fn start(&mut self) -> Result<(), BackendError> {
        if self.layers.all.is_empty() {
            self.layers.layer(0)?.fill(UNTOUCHED);
        }
        Ok(())
    }

    pub fn add(&mut self, targets: &[u32], words: &[&[u32]], prefetcher: &Prefetcher) -> Result<(), BackendError> {
        self.start()?;
        let floats = &words[0][..targets.len()];
        if self.kind.number == Number::Double {
            self.add_doubles(targets, words[0], words[1], prefetcher)
        } else if self.is_banded() {
            self.add_by_band(targets, floats, prefetcher)
        } else if self.try_plainly(targets, floats, prefetcher)? {
            Ok(())
        } else {
            self.add_in_batches(targets, floats, prefetcher)
        }
    }

    pub fn add_to_one(&mut self, target: u32, words: &[u32]) -> Result<(), BackendError> {
        self.start()?;
        let batch = &mut *self.batch;
        batch.length = 0;
        sum_floats(self.kind.isa, words, |part| {
            (batch.targets[batch.length], batch.terms[batch.length]) = (target, 0.0 + part);
            batch.length += 1;
        });
        self.layers.add(0, batch)
    }

    /// Adds the terms and returns true, if there are enough to repay a copy of the sums and none is rounded.
    fn try_plainly(&mut self, targets: &[u32], words: &[u32], prefetcher: &Prefetcher) -> Result<bool, BackendError> {
        if words.len() < TERMS_TO_REPAY_A_COPY * self.targets || self.losses > 0 {
            return Ok(false);
        }
        let sums = self.layers.layer(0)?;
        sums.clone_into(&mut self.copy);
        let flag = InexactFlag::lowered_before(sums);
        vectorised!(self.kind.isa, _ => for_each_term(sums, targets, words, Some(prefetcher), |sum, word, _| {
            if let Some(sum) = sum {
                *sum += float_term(word);
            }
        }));
        let is_exact = !flag.is_raised_after(sums);
        if !is_exact {
            sums.copy_from_slice(&self.copy);
        }
        Ok(is_exact)
    }

    fn add_in_batches(&mut self, targets: &[u32], words: &[u32], prefetcher: &Prefetcher) -> Result<(), BackendError> {
        let (isa, batch) = (self.kind.isa, &mut *self.batch);
        let mut flag = InexactFlag::lowered_before(self.layers.layer(0)?);
        for (targets, words) in targets.chunks(BATCH).zip(words.chunks(BATCH)) {
            let sums = self.layers.layer(0)?;
            vectorised!(isa, _ => add_noting(sums, (targets, words, float_term), &mut batch.olds, Some(prefetcher)));
            if flag.is_raised_after(sums) {
                vectorised!(isa, _ => batch.fill(targets, words.iter().map(|&word| float_term(word))));
                batch.keep_losses(isa);
                self.losses += batch.length;
                self.layers.add(1, batch)?;
                flag = InexactFlag::lowered_before(self.layers.layer(0)?);
            }
        }
        Ok(())
    }

    /// Going through the bands at the end must cost less than the losses have.
    fn is_banded(&self) -> bool {
        self.targets <= MOST_BANDED_TARGETS && self.losses > BANDS / 4 * self.targets + BATCH
    }

    fn add_by_band(&mut self, targets: &[u32], words: &[u32], prefetcher: &Prefetcher) -> Result<(), BackendError> {
        let (isa, count, batch) = (self.kind.isa, self.targets as u32, &mut *self.batch);
        self.bands.resize(BANDS * self.targets, UNTOUCHED);
        let sums = &mut self.bands[..];
        let (mut flag, mut places) = (InexactFlag::lowered_before(sums), [0; BATCH]);
        for (targets, words) in targets.chunks(BATCH).zip(words.chunks(BATCH)) {
            let places = &mut places[..targets.len()];
            vectorised!(isa, _ => {
                for ((place, &target), &word) in places.iter_mut().zip(targets).zip(words) {
                    let band = (word << 1) >> (u32::BITS - BANDS.ilog2());
                    *place = if target < count { band * count + target } else { u32::MAX };
                }
                add_noting(sums, (places, words, float_term), &mut batch.olds, Some(prefetcher));
            });
            if flag.is_raised_after(sums) {
                batch.fill(targets, words.iter().map(|&word| float_term(word)));
                batch.keep_losses(isa);
                self.layers.add(1, batch)?;
                flag = InexactFlag::lowered_before(sums);
            }
        }
        Ok(())
    }

    /// Moves the bands' sums to the layers.
    fn empty_bands(&mut self) -> Result<(), BackendError> {
        if self.is_banded() {
            for band in self.bands.chunks_mut(self.targets) {
                self.layers.add_layer(0, band, UNTOUCHED, &mut self.batch)?;
            }
        }
        self.losses = 0;
        Ok(())
    }

    fn add_doubles(
        &mut self,
        targets: &[u32],
        low: &[u32],
        high: &[u32],
        prefetcher: &Prefetcher,
    ) -> Result<(), BackendError> {
        let (isa, batch) = (self.kind.isa, &mut *self.batch);
        for ((targets, low), high) in targets.chunks(BATCH).zip(low.chunks(BATCH)).zip(high.chunks(BATCH)) {
            prefetcher.advance();
            let terms = || low.iter().zip(high).map(|(&low, &high)| 0.0 + f64::from_bits(join(low, high)));
            if vectorised!(isa, _ => terms().fold(false, |any, term| any | is_huge(term))) {
                batch.fill(
                    targets,
                    terms().map(|term| if is_huge(term) { term / 2f64.powi(HUGE_SCALE as i32) } else { 0.0 }),
                );
                self.huge_layers.add(0, batch)?;
            }
            vectorised!(isa, _ => batch.fill(targets, terms().map(|term| if is_huge(term) { 0.0 } else { term })));
            self.layers.add(0, batch)?;
        }
        Ok(())
    }

    pub fn absorb(&mut self, other: &mut RealBins) -> Result<(), BackendError> {
        self.start()?;
        other.empty_bands()?;
        for (layer, terms) in other.layers.all.iter_mut().enumerate() {
            let blank = if layer == 0 { UNTOUCHED } else { 0.0 };
            self.layers.add_layer(layer, terms.cast_mut(), blank, &mut self.batch)?;
        }
        for (layer, terms) in other.huge_layers.all.iter_mut().enumerate() {
            self.huge_layers.add_layer(layer, terms.cast_mut(), 0.0, &mut self.batch)?;
        }
        Ok(())
    }

    pub fn finish(&mut self, planes: &mut [&mut [u32]]) -> Result<(), BackendError> {
        self.empty_bands()?;
        let mut awkward: Vec<usize> = self.layers.targets_in_use(2).chain(self.huge_layers.targets_in_use(0)).collect();
        if let [_, high] = planes {
            awkward.extend((0..high.len()).filter(|&target| is_huge(f64::from_bits(join(0, high[target])))));
        }
        for target in awkward {
            self.finish_one(target, planes);
        }

        let (Kind { isa, number, .. }, subtract) = (self.kind, self.kind.subtracts());
        let sign = if subtract { -1.0 } else { 1.0 };
        if number == Number::Double {
            self.layers.layer(1)?;
        }
        match (planes, &mut self.layers.all[..]) {
            ([words], [first]) => vectorised!(isa, _ => finish_floats(number, sign, words, first.cast_mut())),
            ([words], [first, second, ..]) => {
                vectorised!(isa, _ => finish_rounded_floats(number, sign, words, [first.cast_mut(), second.cast_mut()]))
            }
            ([low, high], [first, second, ..]) => {
                vectorised!(isa, _ => finish_doubles(sign, [low, high], [first.cast_mut(), second.cast_mut()]))
            }
            _ => unreachable!("bins that are in use have a layer, and a number has one word or two"),
        }
        Ok(())
    }

    /// Finishes one target, whatever layers it has.
    fn finish_one(&mut self, target: usize, planes: &mut [&mut [u32]]) {
        let first = std::mem::replace(&mut self.layers.all[0].cast_mut::<f64>()[target], UNTOUCHED);
        if is_untouched(first) {
            return;
        }
        let (mut total, sign) = (ExactSum::default(), if self.kind.subtracts() { -1.0 } else { 1.0 });
        total.add(match planes {
            [low, high] => f64::from_bits(join(low[target], high[target])),
            _ => f32::from_bits(planes[0][target]).into(),
        });
        self.layers.take(1, target).chain([first]).for_each(|sum| total.add(sign * sum));
        self.huge_layers.take(0, target).for_each(|sum| total.add_scaled(sign * sum, HUGE_SCALE));
        planes.iter_mut().zip(total.round(self.kind.number)).for_each(|(plane, word)| plane[target] = word);
    }
}

/// Never -0.
#[inline(always)]
fn float_term(word: u32) -> f64 {
    0.0 + f64::from(f32::from_bits(word))
}

#[inline(always)]
fn is_huge(term: f64) -> bool {
    term.abs() >= HUGE
}

#[inline(always)]
fn is_untouched(sum: f64) -> bool {
    sum.to_bits() == UNTOUCHED.to_bits()
}

#[inline(always)]
fn finish_floats(number: Number, sign: f64, words: &mut [u32], sums: &mut [f64]) {
    for (word, sum) in words.iter_mut().zip(sums) {
        let sum = std::mem::replace(sum, UNTOUCHED);
        let total = odd_sum(sign * sum, f32::from_bits(*word).into());
        *word = select_unpredictable(is_untouched(sum), *word, narrow_word(number, total));
    }
}

#[inline(always)]
fn finish_rounded_floats(number: Number, sign: f64, words: &mut [u32], [first, second]: [&mut [f64]; 2]) {
    for ((word, first), second) in words.iter_mut().zip(first).zip(second) {
        let (first, second) = (std::mem::replace(first, UNTOUCHED), std::mem::take(second));
        let (high, low) = three_as_two(f32::from_bits(*word).into(), sign * first, sign * second);
        *word = select_unpredictable(is_untouched(first), *word, narrow_word(number, odd_sum(high, low)));
    }
}

#[inline(always)]
fn finish_doubles(sign: f64, [low_words, high_words]: [&mut [u32]; 2], [first, second]: [&mut [f64]; 2]) {
    for (((low_word, high_word), first), second) in low_words.iter_mut().zip(high_words).zip(first).zip(second) {
        let (first, second) = (std::mem::replace(first, UNTOUCHED), std::mem::take(second));
        let (high, low) = three_as_two(f64::from_bits(join(*low_word, *high_word)), sign * first, sign * second);
        let total = function::DoubleCanonical::apply(split((high + low + 0.0).to_bits()));
        *low_word = select_unpredictable(is_untouched(first), *low_word, total[0]);
        *high_word = select_unpredictable(is_untouched(first), *high_word, total[1]);
    }
}
