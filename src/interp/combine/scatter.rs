//! Exact scatter from many threads.
//!
//! If there are few targets, each thread has bins for them all. Otherwise there is one set of bins,
//! in shards that fit the cache, and a thread queues its terms until a shard is worth locking.

use super::bins::{BATCH, Bins, is_floating, real_term};
use super::float_sum::{Grain, sum_floats};
use super::join;
use super::total::sum_words;
use crate::backend::BackendError;
use crate::interp::memory::Words;
use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::{Isa, vectorised};
use crate::interp::threads::Threads;
use crate::interp::tile::{Column, Frame, TILE};
use crate::ir::Number;
use smallvec::SmallVec;
use std::sync::{Mutex, PoisonError};

/// The targets in a shard.
const SHARD: usize = 1 << 15;
/// Up to this many terms, sorting them is quicker than going through a shard.
const FEW_TERMS: usize = SHARD / 64;
/// The most bins that all threads together keep for themselves.
const OWN_BINS: usize = 1 << 20;
/// The most terms that one thread keeps queued, unless there are very many shards.
const QUEUED: usize = 1 << 17;

/// The part of a scatter that threads share.
pub struct Targets {
    isa: Isa,
    number: Number,
    length: usize,
    /// Empty if each thread has its own bins.
    shards: Vec<Mutex<Bins>>,
}

/// One thread's part of a scatter. No other thread uses its cache lines.
#[repr(align(128))]
pub struct Contributions {
    own: Bins,
    /// For each shard.
    queues: Vec<Queue>,
    /// Room for some terms, in the form that [`Bins`] takes.
    terms: SmallVec<u64, BATCH>,
    /// Of all the `float`s in `own`.
    grain: Grain,
}

/// What each row contributes.
pub struct Terms<'a> {
    pub words: &'a [&'a Column],
    pub subtract: bool,
}

#[derive(Clone, Default)]
struct Queue {
    targets: Vec<u32>,
    terms: Vec<u64>,
}

impl Targets {
    pub fn new(isa: Isa, number: Number, length: usize, threads: &Threads) -> Targets {
        let shard = |start: usize| Mutex::new(Bins::new(isa, number, SHARD.min(length - start)));
        let is_shared = Self::own_bins(length, threads) < length;
        Targets {
            isa,
            number,
            length,
            shards: if is_shared { (0..length).step_by(SHARD).map(shard).collect() } else { Vec::new() },
        }
    }

    /// How many bins each thread keeps for itself, for `length` targets: all of them or none.
    pub fn own_bins(length: usize, threads: &Threads) -> usize {
        if length > SHARD && length * threads.count().max(4) > OWN_BINS { 0 } else { length }
    }

    /// Adds every thread's contributions to `planes`. Returns the lowest target that overflows.
    pub fn finish<'a>(
        &mut self,
        contributions: impl Iterator<Item = &'a mut Contributions>,
        planes: &mut [Words],
        threads: &Threads,
    ) -> Result<Option<u32>, BackendError> {
        if self.shards.is_empty() {
            let mut owns = contributions.map(|contributions| {
                contributions.grain = Grain::default();
                &mut contributions.own
            });
            let Some(first) = owns.next() else { return Ok(None) };
            owns.try_for_each(|other| first.absorb(other))?;
            let mut planes: SmallVec<&mut [u32], 2> = planes.iter_mut().map(|plane| &mut plane[..]).collect();
            return Ok(first.finish(&mut planes)?.map(|target| target as u32));
        }
        let mut queues: Vec<_> = contributions.map(|contributions| contributions.queues.iter_mut()).collect();
        let mut parts: Vec<_> = planes.iter_mut().map(|plane| plane.chunks_mut(SHARD)).collect();
        let mut jobs: Vec<Job> = Vec::new();
        for (shard, bins) in self.shards.iter_mut().enumerate() {
            let bins = bins.get_mut().unwrap_or_else(PoisonError::into_inner);
            let queues: SmallVec<&mut Queue, 2> = queues.iter_mut().filter_map(Iterator::next).collect();
            let words: SmallVec<&mut [u32], 2> = parts.iter_mut().filter_map(Iterator::next).collect();
            if bins.is_used() || queues.iter().any(|queue| !queue.targets.is_empty()) {
                jobs.push((bins, queues, words, shard * SHARD, Ok(None)));
            }
        }
        let finish = |(bins, queues, words, start, overflow): &mut Job| {
            let found = if !bins.is_used() && queues.iter().map(|queue| queue.terms.len()).sum::<usize>() <= FEW_TERMS {
                finish_few(self.isa, self.number, queues, words)
            } else {
                queues.iter_mut().for_each(|queue| queue.empty_into(bins));
                bins.finish(words)
            };
            *overflow = found.map(|target| target.map(|target| (*start + target) as u32));
        };
        if jobs.iter().any(|(bins, ..)| bins.is_used()) {
            threads.share(&mut jobs, finish)?
        } else {
            jobs.iter_mut().for_each(finish)
        }
        jobs.into_iter().find_map(|(.., overflow)| overflow.transpose()).transpose()
    }
}

/// A shard to finish: its bins, its queues, its words, its first target, and the outcome.
type Job<'a> =
    (&'a mut Bins, SmallVec<&'a mut Queue, 2>, SmallVec<&'a mut [u32], 2>, usize, Result<Option<u32>, BackendError>);

/// As [`Bins::finish`] for a shard with only a few terms, with bins for just the targets that they hit.
fn finish_few(
    isa: Isa,
    number: Number,
    queues: &mut [&mut Queue],
    planes: &mut [&mut [u32]],
) -> Result<Option<usize>, BackendError> {
    let mut hit: Vec<u32> = queues
        .iter()
        .flat_map(|queue| &queue.targets)
        .copied()
        .filter(|&target| (target as usize) < planes[0].len())
        .collect();
    hit.sort_unstable();
    hit.dedup();
    let mut bins = Bins::new(isa, number, hit.len());
    for queue in queues {
        queue.targets.iter_mut().for_each(|target| *target = hit.partition_point(|hit| hit < target) as u32);
        queue.empty_into(&mut bins);
    }
    let mut words: Vec<Vec<u32>> =
        planes.iter().map(|plane| hit.iter().map(|&target| plane[target as usize]).collect()).collect();
    let overflow = bins.finish(&mut words.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>())?;
    for (plane, words) in planes.iter_mut().zip(words) {
        hit.iter().zip(words).for_each(|(&target, word)| plane[target as usize] = word);
    }
    Ok(overflow.map(|place| hit[place] as usize))
}

impl Queue {
    fn empty_into(&mut self, bins: &mut Bins) {
        bins.add(&self.targets, &self.terms);
        self.targets.clear();
        self.terms.clear();
    }
}

impl Contributions {
    pub fn new(targets: &Targets) -> Contributions {
        let queues = vec![Queue::default(); targets.shards.len()];
        Contributions {
            own: Bins::new(targets.isa, targets.number, targets.length),
            queues,
            terms: SmallVec::new(),
            grain: Grain::default(),
        }
    }

    /// Takes in the active rows of a tile.
    pub fn add(&mut self, targets: &Targets, frame: &Frame, target: &Column, terms: Terms, prefetcher: &Prefetcher) {
        let (packed, Terms { words, subtract }) = (frame.packed(), terms);
        let rows = packed.stored(&frame.pack(target));
        let words: SmallVec<_, 2> = words.iter().map(|column| packed.filled(&frame.pack(column), 0)).collect();
        let (low, high) = (&words[0][..packed.padded()], &words[words.len() - 1][..packed.padded()]);
        let is_plain = self.queues.is_empty()
            && words.len() == 1
            && (!is_floating(targets.number) || self.grain.admits(frame.isa, low));
        let is_one_target = rows[0] == rows[packed.rows - 1] && packed.comparing(&rows, rows[0], false).count == 0;
        if is_one_target && words.len() == 1 {
            self.sum_terms(targets, low, subtract);
            return self.deliver(targets, &rows);
        }
        if is_plain {
            return self.own.add_words(&rows[..packed.rows], low, subtract, prefetcher);
        }
        for start in (0..packed.rows).step_by(BATCH) {
            prefetcher.advance();
            self.terms.resize(BATCH.min(packed.rows - start), 0);
            widen(frame.isa, targets.number, [&low[start..], &high[start..]], subtract, &mut self.terms);
            self.deliver(targets, &rows[start..]);
            if subtract && targets.number == Number::Long {
                // The least `long` has no negative. So every term is one short, and gets another of 1.
                self.terms.fill(1);
                self.deliver(targets, &rows[start..]);
            }
        }
    }

    /// Makes a few terms with the same sum as `words`.
    fn sum_terms(&mut self, targets: &Targets, words: &[u32], subtract: bool) {
        self.terms.clear();
        if is_floating(targets.number) {
            sum_floats(targets.isa, words, |sum| self.terms.push(real_term(sum, subtract).to_bits()));
        } else {
            let sum = sum_words(targets.isa, words, true);
            self.terms.push(if subtract { -sum } else { sum } as u64);
        }
    }

    /// Sends each term to the target in the same place of `rows`.
    fn deliver(&mut self, targets: &Targets, rows: &[u32]) {
        if self.queues.is_empty() {
            return self.own.add(&rows[..self.terms.len()], &self.terms);
        }
        let full = (QUEUED / self.queues.len()).clamp(16, 2 * TILE);
        for (&row, &term) in rows.iter().zip(&self.terms) {
            let shard = row as usize / SHARD;
            let Some(queue) = self.queues.get_mut(shard) else { continue };
            queue.targets.push(row % SHARD as u32);
            queue.terms.push(term);
            if queue.targets.len() >= full {
                queue.empty_into(&mut targets.shards[shard].lock().unwrap_or_else(PoisonError::into_inner));
            }
        }
    }
}

/// Turns the low and high words of contributions into terms.
fn widen(isa: Isa, number: Number, [low, high]: [&[u32]; 2], subtract: bool, terms: &mut [u64]) {
    let flip = if subtract { u64::MAX } else { 0 };
    let words = terms.iter_mut().zip(low.iter().zip(high));
    vectorised!(isa, _ => match number {
        Number::Integer | Number::Bits => for (term, (&word, _)) in words {
            *term = (i64::from(word as i32) as u64 ^ flip).wrapping_sub(flip);
        },
        Number::Long => for (term, (&low, &high)) in words {
            *term = join(low, high) ^ flip;
        },
        Number::Float | Number::Half => for (term, (&word, _)) in words {
            *term = real_term(f32::from_bits(word).into(), subtract).to_bits();
        },
        Number::Double => for (term, (&low, &high)) in words {
            *term = real_term(f64::from_bits(join(low, high)), subtract).to_bits();
        },
    });
}
