//! Bins that keep the greatest unsigned word.

use super::for_each_term;
use crate::backend::BackendError;
use crate::interp::memory::Words;
use crate::interp::prefetch::Prefetcher;

/// An empty bin holds 0, which no word is below.
pub struct GreatestBins {
    targets: usize,
    words: Words,
}

impl GreatestBins {
    pub fn new(targets: usize) -> GreatestBins {
        GreatestBins { targets, words: Words::default() }
    }

    fn words(&mut self) -> Result<&mut [u32], BackendError> {
        if self.words.len() < self.targets {
            self.words = Words::zeroed(self.targets)?;
        }
        Ok(&mut self.words)
    }

    pub fn add(&mut self, targets: &[u32], words: &[u32], prefetcher: Option<&Prefetcher>) -> Result<(), BackendError> {
        for_each_term(self.words()?, targets, words, prefetcher, |bin, word, _| {
            if let Some(bin) = bin {
                *bin = word.max(*bin);
            }
        });
        Ok(())
    }

    pub fn add_to_one(&mut self, target: u32, words: &[u32]) -> Result<(), BackendError> {
        self.add(&[target], &[words.iter().copied().fold(0, u32::max)], None)
    }

    pub fn absorb(&mut self, other: &mut GreatestBins) -> Result<(), BackendError> {
        other.finish(self.words()?);
        Ok(())
    }

    pub fn finish(&mut self, plane: &mut [u32]) {
        plane.iter_mut().zip(&mut *self.words).for_each(|(word, bin)| *word = std::mem::take(bin).max(*word));
    }
}
