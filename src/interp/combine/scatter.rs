//! Exact scatter from many threads.
//!
//! If there are few targets, each thread has bins for them all. Otherwise the targets are divided into shards that fit the
//! cache, and each thread queues its terms by shard. A shard then takes in all its terms at once, at the end or when a
//! queue is full.

use super::bins::{BATCH, Bins, Kind};
use crate::backend::BackendError;
use crate::interp::memory::Words;
use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::Isa;
use crate::interp::threads::Threads;
use crate::interp::tile::{CHUNK, Column, Frame, TILE};
use crate::ir::{Number, ScatterOp};
use smallvec::SmallVec;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The targets in a shard.
const SHARD: usize = 1 << 15;
/// Up to this many terms, sorting them is quicker than going through a shard.
const FEW_TERMS: usize = SHARD / 64;
/// The most bins that all threads together keep for themselves.
const OWN_BINS: usize = 1 << 20;

/// The part of a scatter that threads share.
pub struct Targets {
    kind: Kind,
    length: usize,
    /// Take the queues that fill up. There are none if each thread has bins for all the targets.
    shards: Vec<Mutex<Bins>>,
    /// The length of a full queue. Together, the threads' queues hold two terms for each target.
    full: usize,
}

/// One thread's part of a scatter. No other thread uses its cache lines.
#[repr(align(128))]
pub struct Contributions {
    /// For all the targets, or else for whichever shard the thread is finishing.
    own: Bins,
    /// For each shard.
    queues: Vec<Queue>,
}

/// For each term, its target within the shard, and then its words.
#[derive(Clone, Default)]
struct Queue(Vec<u32>);

/// A shard that has terms, at the end of a pass.
struct Shard<'a> {
    first_target: usize,
    bins: &'a mut Bins,
    queues: SmallVec<&'a mut Queue, 2>,
    planes: SmallVec<&'a mut [u32], 2>,
}

impl Targets {
    pub fn new(isa: Isa, number: Number, op: ScatterOp, length: usize, threads: &Threads) -> Targets {
        let kind = Kind { isa, number, op };
        if Self::own_bins(length, threads) == length {
            return Targets { kind, length, shards: Vec::new(), full: 0 };
        }
        let shards = (0..length.div_ceil(SHARD)).map(|_| Mutex::new(Bins::new(kind, SHARD))).collect();
        let words = if matches!(number, Number::Long | Number::Double) { 2 } else { 1 };
        Targets { kind, length, shards, full: (1 + words) * (2 * SHARD / threads.count()).max(BATCH) }
    }

    /// How many bins each thread keeps for itself, for `length` targets: all of them or none.
    pub fn own_bins(length: usize, threads: &Threads) -> usize {
        if length > SHARD && length * threads.count().max(4) > OWN_BINS { 0 } else { length }
    }

    fn shard(&self, shard: usize) -> MutexGuard<'_, Bins> {
        self.shards[shard].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds every thread's contributions to `planes`. Returns the lowest target that overflows.
    pub fn finish<'a>(
        &mut self,
        contributions: impl Iterator<Item = &'a mut Contributions>,
        planes: &mut [Words],
        threads: &Threads,
    ) -> Result<Option<u32>, BackendError> {
        let (mut owns, mut queues): (SmallVec<_, 2>, SmallVec<_, 2>) =
            contributions.map(|Contributions { own, queues }| (own, queues.iter_mut())).unzip();
        if self.shards.is_empty() {
            let Some((first, others)) = owns.split_first_mut() else { return Ok(None) };
            others.iter_mut().try_for_each(|other| first.absorb(other))?;
            let mut planes: SmallVec<&mut [u32], 2> = planes.iter_mut().map(|plane| &mut plane[..]).collect();
            return Ok(first.finish(&mut planes)?.map(|target| target as u32));
        }
        let mut parts: Vec<_> = planes.iter_mut().map(|plane| plane.chunks_mut(SHARD)).collect();
        let shards = self.shards.iter_mut().enumerate().map(|(shard, bins)| Shard {
            first_target: shard * SHARD,
            bins: bins.get_mut().unwrap_or_else(PoisonError::into_inner),
            queues: queues.iter_mut().filter_map(Iterator::next).collect(),
            planes: parts.iter_mut().filter_map(Iterator::next).collect(),
        });
        let waiting = Mutex::new(shards.filter(|shard| shard.bins.is_used() || shard.queued() > 0));
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let mut workers: Vec<_> = owns.into_iter().map(|own| (own, Ok(None))).collect();
        threads.share(&mut workers, |(own, outcome)| {
            // Shards come in order, so a worker's first overflow is its lowest.
            while let Some(shard) = next() {
                let finished = shard.finish(self.kind, own);
                if let Ok(None) = outcome {
                    *outcome = finished;
                }
            }
        })?;
        let overflows: Vec<_> = workers.into_iter().map(|(_, outcome)| outcome).collect::<Result<_, _>>()?;
        Ok(overflows.into_iter().flatten().min())
    }
}

impl Shard<'_> {
    fn queued(&self) -> usize {
        self.queues.iter().map(|queue| queue.0.len()).sum::<usize>() / (1 + self.planes.len())
    }

    /// A shard that has not needed its own bins uses the `spare` ones, which are in the cache.
    fn finish(mut self, kind: Kind, spare: &mut Bins) -> Result<Option<u32>, BackendError> {
        let overflow = if !self.bins.is_used() && self.queued() <= FEW_TERMS {
            self.finish_few(kind)?
        } else {
            let bins = if self.bins.is_used() { self.bins } else { spare };
            self.queues.iter_mut().for_each(|queue| queue.empty_into(bins, self.planes.len()));
            bins.finish(&mut self.planes)?
        };
        Ok(overflow.map(|target| (self.first_target + target) as u32))
    }

    /// Uses bins for just the targets that have terms.
    fn finish_few(&mut self, kind: Kind) -> Result<Option<usize>, BackendError> {
        let words = self.planes.len();
        let mut hit: Vec<u32> =
            self.queues.iter().flat_map(|queue| queue.0.iter().step_by(1 + words)).copied().collect();
        hit.sort_unstable();
        hit.dedup();
        let mut bins = Bins::new(kind, hit.len());
        for queue in &mut self.queues {
            for target in queue.0.iter_mut().step_by(1 + words) {
                *target = hit.partition_point(|hit| hit < target) as u32;
            }
            queue.empty_into(&mut bins, words);
        }
        let mut totals: Vec<Vec<u32>> =
            self.planes.iter().map(|plane| hit.iter().map(|&target| plane[target as usize]).collect()).collect();
        let overflow = bins.finish(&mut totals.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>())?;
        for (plane, totals) in self.planes.iter_mut().zip(totals) {
            hit.iter().zip(totals).for_each(|(&target, word)| plane[target as usize] = word);
        }
        Ok(overflow.map(|place| hit[place] as usize))
    }
}

impl Queue {
    /// Each term has `words` words.
    fn empty_into(&mut self, bins: &mut Bins, words: usize) {
        if words == 1 {
            add_entries::<2>(&self.0, bins)
        } else {
            add_entries::<3>(&self.0, bins)
        }
        self.0.clear();
    }
}

fn add_entries<const WIDTH: usize>(entries: &[u32], bins: &mut Bins) {
    let (mut columns, prefetcher) = ([[0; BATCH]; WIDTH], Prefetcher::default());
    for entries in entries.as_chunks::<WIDTH>().0.chunks(BATCH) {
        for (place, entry) in (0..BATCH).zip(entries) {
            (0..WIDTH).for_each(|word| columns[word][place] = entry[word]);
        }
        let columns = columns.each_ref().map(|column| &column[..entries.len()]);
        bins.add(columns[0], &columns[1..], &prefetcher);
    }
}

impl Contributions {
    pub fn new(targets: &Targets) -> Contributions {
        let own = Bins::new(targets.kind, if targets.shards.is_empty() { targets.length } else { SHARD });
        Contributions { own, queues: vec![Queue::default(); targets.shards.len()] }
    }

    /// Takes in the active rows of a tile.
    pub fn add(
        &mut self,
        targets: &Targets,
        frame: &Frame,
        target: &Column,
        words: &[&Column],
        prefetcher: &Prefetcher,
    ) {
        let packed = frame.packed();
        let rows = packed.stored(&frame.pack(target));
        let words: SmallVec<_, 2> = words.iter().map(|column| packed.stored(&frame.pack(column))).collect();
        let words: SmallVec<&[u32], 2> = words.iter().map(|words| &words[..packed.rows]).collect();
        self.add_rows(targets, &rows[..packed.rows], &words, prefetcher);
    }

    /// Takes in a term for each of `rows`, and drops those that are out of range. `words` has a slice for each word of the
    /// number.
    pub fn add_rows(&mut self, targets: &Targets, rows: &[u32], words: &[&[u32]], prefetcher: &Prefetcher) {
        match (words, rows) {
            // Adding to one bin again and again would wait for each addition in turn.
            ([words], &[row, .., last]) if row == last && rows.len() >= CHUNK && are_all(rows, row) => {
                self.add_to_one(targets, row, &words[..rows.len()])
            }
            _ if self.queues.is_empty() => self.own.add(rows, words, prefetcher),
            ([words], _) => self.enqueue(targets, rows, [words], prefetcher),
            _ => self.enqueue(targets, rows, [words[0], words[1]], prefetcher),
        }
    }

    fn add_to_one(&mut self, targets: &Targets, row: u32, words: &[u32]) {
        if row as usize >= targets.length {
            return;
        }
        let mut shard = (!targets.shards.is_empty()).then(|| targets.shard(row as usize / SHARD));
        let (bins, target) = shard.as_deref_mut().map_or((&mut self.own, row), |bins| (bins, row % SHARD as u32));
        let (chunks, rest) = words.split_at(words.len() / CHUNK * CHUNK);
        chunks.chunks(TILE).for_each(|words| bins.add_to_one(target, words));
        bins.add(&[target; CHUNK][..rest.len()], &[rest], &Prefetcher::default());
    }

    fn enqueue<const WORDS: usize>(
        &mut self,
        targets: &Targets,
        rows: &[u32],
        words: [&[u32]; WORDS],
        prefetcher: &Prefetcher,
    ) {
        let words = words.map(|words| &words[..rows.len()]);
        for (place, &row) in rows.iter().enumerate() {
            if place % BATCH == 0 {
                prefetcher.advance();
            }
            if row as usize >= targets.length {
                continue;
            }
            let shard = row as usize / SHARD;
            let queue = &mut self.queues[shard];
            let entry = [row % SHARD as u32, words[0][place], words[WORDS - 1][place]];
            queue.0.extend_from_slice(&entry[..=WORDS]);
            if queue.0.len() >= targets.full {
                queue.empty_into(&mut targets.shard(shard), WORDS);
            }
        }
    }
}

fn are_all(rows: &[u32], row: u32) -> bool {
    rows.chunks(CHUNK).all(|rows| rows.iter().fold(0, |any, other| any | (other ^ row)) == 0)
}
