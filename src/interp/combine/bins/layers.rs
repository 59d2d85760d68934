//! An exact sum for each target, kept as a few `f64`s.

use super::{BATCH, for_each_term};
use crate::backend::BackendError;
use crate::interp::combine::exact::two_sum;
use crate::interp::memory::Words;
use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::{Isa, vectorised};
use bytemuck::Pod;

/// Layers of `f64`s, with one for each target in each. A term is added to a layer, and whatever rounding loses there goes
/// to the next, which is made only then. Each loses at least 22 bits less than the one before, so there are few.
pub struct Layers {
    isa: Isa,
    targets: usize,
    pub all: Vec<Words>,
}

/// Some terms, and the sums that they were added to. From these, what rounding lost can be worked out afterwards.
pub struct Batch {
    pub length: usize,
    pub targets: [u32; BATCH],
    pub terms: [f64; BATCH],
    pub olds: [f64; BATCH],
}

impl Batch {
    pub const EMPTY: Batch = Batch { length: 0, targets: [0; BATCH], terms: [0.0; BATCH], olds: [0.0; BATCH] };

    /// Replaces the batch with the `terms` for `targets`.
    #[inline(always)]
    pub fn fill(&mut self, targets: &[u32], terms: impl Iterator<Item = f64>) {
        self.length = targets.len();
        self.targets[..targets.len()].copy_from_slice(targets);
        for (slot, term) in self.terms.iter_mut().zip(terms) {
            *slot = term;
        }
    }

    /// Replaces the terms, which have been added, with the parts of them that were lost.
    pub fn keep_losses(&mut self, isa: Isa) {
        let pairs = self.terms[..self.length].iter_mut().zip(&self.olds);
        let any_lost = vectorised!(isa, _ => {
            let mut any_lost = false;
            for (term, &old) in pairs {
                *term = two_sum(old, *term).1;
                any_lost |= term.abs() > 0.0;
            }
            any_lost
        });
        // The loss is NaN where the sum is not finite, and then it does not matter.
        self.retain(if any_lost { self.length } else { 0 }, |lost| lost.abs() > 0.0);
    }

    /// Keeps those of the first `length` terms that are `wanted`, with no branch on which they are.
    #[inline(always)]
    pub fn retain(&mut self, length: usize, wanted: impl Fn(f64) -> bool) {
        let mut kept = 0;
        for place in 0..length.min(BATCH) {
            let term = self.terms[place];
            (self.targets[kept % BATCH], self.terms[kept % BATCH]) = (self.targets[place], term);
            kept += usize::from(wanted(term));
        }
        self.length = kept;
    }
}

/// Adds the `term` of each item to its target's sum, and notes in `olds` what that was. There is at most a batch of them.
#[inline(always)]
pub fn add_noting<Item: Pod>(
    sums: &mut [f64],
    (targets, items, term): (&[u32], &[Item], impl Fn(Item) -> f64),
    olds: &mut [f64; BATCH],
    prefetcher: Option<&Prefetcher>,
) {
    for_each_term(sums, targets, items, prefetcher, |sum, item, place| {
        olds[place % BATCH] = sum.map_or(0.0, |sum| std::mem::replace(sum, *sum + term(item)));
    });
}

impl Layers {
    pub fn new(isa: Isa, targets: usize) -> Layers {
        Layers { isa, targets, all: Vec::new() }
    }

    /// Makes the layer, of zeros, if it is new.
    pub fn layer(&mut self, layer: usize) -> Result<&mut [f64], BackendError> {
        while self.all.len() <= layer {
            self.all.push(Words::zeroed(2 * self.targets)?);
        }
        Ok(self.all[layer].cast_mut())
    }

    /// Adds a batch to the layers from `first` on, and leaves it empty.
    pub fn add(&mut self, first: usize, batch: &mut Batch) -> Result<(), BackendError> {
        let mut layer = first;
        while batch.length > 0 {
            let terms = (&batch.targets[..batch.length], &batch.terms[..batch.length], |term| term);
            add_noting(self.layer(layer)?, terms, &mut batch.olds, None);
            batch.keep_losses(self.isa);
            layer += 1;
        }
        Ok(())
    }

    /// Adds one of `terms` to each target, from the layer `first` on, and leaves `blank` in its place.
    pub fn add_layer(
        &mut self,
        first: usize,
        terms: &mut [f64],
        blank: f64,
        batch: &mut Batch,
    ) -> Result<(), BackendError> {
        let isa = self.isa;
        for (start, terms) in (0..).step_by(BATCH).zip(terms.chunks_mut(BATCH)) {
            // Skipping these leaves pages that were never needed unmapped.
            if vectorised!(isa, _ => terms.iter().fold(0, |any, term| any | (term.to_bits() ^ blank.to_bits()))) == 0 {
                continue;
            }
            let sums = &mut self.layer(first)?[start..];
            batch.length = terms.len();
            vectorised!(isa, _ => for (place, (sum, term)) in sums.iter_mut().zip(terms).enumerate().take(BATCH) {
                let term = std::mem::replace(term, blank);
                (batch.targets[place], batch.terms[place], batch.olds[place]) = ((start + place) as u32, term, *sum);
                *sum += term;
            });
            batch.keep_losses(isa);
            self.add(first + 1, batch)?;
        }
        Ok(())
    }

    /// Takes a target's sums that are not 0 out of the layers from `first` on.
    pub fn take(&mut self, first: usize, target: usize) -> impl Iterator<Item = f64> {
        let sums = self.all.iter_mut().skip(first).map(move |layer| &mut layer.cast_mut::<f64>()[target]);
        sums.filter(|sum| **sum != 0.0).map(std::mem::take)
    }

    /// The targets that have a sum other than 0 in the layers from `first` on. Some may come more than once.
    pub fn targets_in_use(&self, first: usize) -> impl Iterator<Item = usize> {
        let sums = |layer| bytemuck::cast_slice::<u32, f64>(layer).iter().enumerate();
        let layers = self.all.iter().skip(first).map(|layer| &layer[..]);
        layers.flat_map(sums).filter(|(_, sum)| **sum != 0.0).map(|(target, _)| target)
    }
}
