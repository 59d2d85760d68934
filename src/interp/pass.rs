//! Runs a pass: deals its tiles to threads, and carries out each tile's effects.

use super::code::{Pass, Place, Write};
use super::combine::{Contributions, Targets, Terms, Total};
use super::memory::Words;
use super::single::{Halt, Machine, Workspace};
use super::threads::Threads;
use super::tile::{CHUNK, Column, Form, Frame, Ramp, TILE};
use super::walk::Walker;
use crate::backend::{BackendError, FailedCheck};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::Instant;

/// What a pass keeps from step to step, so as not to allocate it again.
#[derive(Default)]
pub struct PassState {
    /// One for each thread that has taken part.
    tallies: Vec<Tally>,
    targets: Vec<Targets>,
    /// The cost of a row as last timed, unless the pass is surely too short to share.
    timed_cost: Option<f32>,
}

/// What one thread's rows have added up to. No other thread uses its cache lines.
#[repr(align(128))]
struct Tally {
    totals: SmallVec<Total, 4>,
    contributions: Vec<Contributions>,
}

/// How long a simple operation takes for one row.
const OPERATION_SECONDS: f32 = 2.5e-11;
/// The least work, in operations, that repays waking a thread.
const THREAD_WORK: f32 = 1e6;
/// The work of joining one of a thread's scatter bins to the others'.
const JOIN_WORK: f32 = 80.0;

/// How a pass's rows are divided.
#[derive(Clone, Copy)]
struct Schedule {
    rows: usize,
    threads: usize,
    tile: usize,
    /// How many rows a thread claims at a time.
    batch: usize,
}

impl Schedule {
    /// Each thread must have `least_work` to do.
    fn new(rows: usize, cost: f32, least_work: f32, pass: &Pass, threads: &Threads) -> Schedule {
        let worthwhile = (rows as f32 * cost / least_work) as usize;
        if worthwhile < 2 || threads.count() == 1 {
            return Schedule { rows, threads: 1, tile: TILE, batch: rows };
        }
        let threads = worthwhile.min(threads.count());
        // Where inner rows fill the tile, outer rows can be dealt singly at no loss.
        let tile = match (rows.div_ceil(threads), pass.has_long_inner_rows) {
            (share, true) if share < 8 * CHUNK => share.div_ceil(8),
            (share, true) => (share / 8 / CHUNK * CHUNK).min(TILE),
            (share, false) => share.next_multiple_of(CHUNK).min(TILE),
        };
        let batch = (rows / (16 * threads)).min((THREAD_WORK / cost) as usize).max(1).next_multiple_of(tile);
        Schedule { rows, threads: threads.min(rows.div_ceil(batch)), tile, batch }
    }
}

/// What all the threads of a pass share.
struct Job<'a> {
    pass: &'a Pass,
    schedule: Schedule,
    planes: &'a [Words],
    /// For each write, the plane that takes the new words.
    destinations: SmallVec<&'a Words, 8>,
    targets: &'a [Targets],
    /// The rows that no thread has claimed, in a stretch for each thread.
    stretches: SmallVec<Stretch, 2>,
    /// The first row of the lowest tile known to fail.
    failed_row: AtomicU32,
}

/// The rows that one thread takes first. They are the same from step to step, so they stay in its cache.
#[repr(align(128))]
struct Stretch {
    next: AtomicUsize,
    end: usize,
}

impl Machine<'_> {
    pub fn pass(&mut self, pass: &Pass) -> Result<(), Halt> {
        let rows = self.workspace.walker.word(pass.each.rows) as usize;
        let cost = self.workspace.passes[pass.number].timed_cost.unwrap_or(pass.each.cost.dense);
        let targets = pass.scatters.iter().map(|scatter| self.planes[scatter.planes[0]].len());
        let joining = targets.map(|length| Targets::own_bins(length, self.threads)).sum::<usize>() as f32 * JOIN_WORK;
        let schedule = Schedule::new(rows, cost, THREAD_WORK + joining, pass, self.threads);
        let might_be_shared = pass.each.cost.guessed && rows > CHUNK || rows as f32 * cost > THREAD_WORK / 8.0;
        let started = might_be_shared.then(Instant::now);
        let done = self.run_rows(pass, schedule).and_then(|()| self.gather_effects(pass, schedule.threads));
        let Workspace { walker, passes, .. } = &mut *self.workspace;
        walker.frame = Frame::new(walker.frame.isa, 1);
        if done.is_err() {
            passes[pass.number] = PassState::default();
        } else if let Some(started) = started {
            let seconds = started.elapsed().as_secs_f32() * schedule.threads as f32;
            passes[pass.number].timed_cost = Some(seconds / OPERATION_SECONDS / rows as f32);
        }
        done
    }

    /// Makes the walkers and tallies that `threads` threads need.
    fn make_ready(&mut self, pass: &Pass, threads: usize) {
        let Workspace { walker, helpers, passes, values, .. } = &mut *self.workspace;
        let state = &mut passes[pass.number];
        if state.tallies.is_empty() {
            let targets = |scatter: &super::code::Scatter| {
                Targets::new(walker.frame.isa, scatter.number, self.planes[scatter.planes[0]].len(), self.threads)
            };
            state.targets = pass.scatters.iter().map(targets).collect();
        }
        while state.tallies.len() < threads {
            let contributions = state.targets.iter().map(Contributions::new).collect();
            state.tallies.push(Tally { totals: Total::for_each(&pass.each.reductions), contributions });
        }
        while helpers.len() + 1 < threads {
            helpers.push(Walker::new(walker.frame.isa, *values));
        }
        for helper in &mut helpers[..threads - 1] {
            pass.each.free.iter().for_each(|&value| helper[value] = Column::word(walker.word(value)));
        }
    }

    fn run_rows(&mut self, pass: &Pass, schedule: Schedule) -> Result<(), Halt> {
        self.make_ready(pass, schedule.threads);
        let gathered = || pass.writes.iter().filter(|write| write.gathered);
        let mut spares = Vec::new();
        for write in gathered() {
            spares.push(self.spares.take(self.planes[write.plane].len())?);
        }
        let Workspace { walker, helpers, passes, .. } = &mut *self.workspace;
        let PassState { tallies, targets, .. } = &mut passes[pass.number];
        let job = Job::new(pass, schedule, self.planes, &spares, targets);
        if schedule.threads == 1 {
            job.work(walker, &mut tallies[0]);
        } else {
            let walkers = std::iter::once(&mut *walker).chain(helpers).take(schedule.threads);
            let mut shares: Vec<_> = walkers.zip(tallies).collect();
            self.threads.share(&mut shares, |(walker, tally)| job.work(walker, tally))?;
        }
        if let Some(tile) = job.into_failed_tile() {
            return Err(Halt::Failed(walker.first_failure(&pass.each, tile, self.planes)));
        }
        for (write, written) in gathered().zip(spares) {
            self.spares.give(std::mem::replace(&mut self.planes[write.plane], written));
        }
        Ok(())
    }

    /// Joins the threads' tallies into the pass's results.
    fn gather_effects(&mut self, pass: &Pass, threads: usize) -> Result<(), Halt> {
        let Workspace { walker, passes, .. } = &mut *self.workspace;
        let PassState { tallies, targets, .. } = &mut passes[pass.number];
        let (first, others) = tallies[..threads].split_first_mut().expect("a pass has a thread");
        for (place, (reduce, total)) in pass.each.reductions.iter().zip(&mut first.totals).enumerate() {
            others.iter_mut().for_each(|other| total.absorb(&mut other.totals[place]));
            reduce.outs.iter().zip(total.finish()).for_each(|(&out, word)| walker[out] = Column::word(word));
        }
        for (place, (scatter, targets)) in pass.scatters.iter().zip(targets).enumerate() {
            let mut planes: Vec<Words> =
                scatter.planes.iter().map(|&plane| std::mem::take(&mut self.planes[plane])).collect();
            let contributions = tallies[..threads].iter_mut().map(|tally| &mut tally.contributions[place]);
            let overflow: Result<_, BackendError> = targets.finish(contributions, &mut planes, self.threads);
            scatter.planes.iter().zip(planes).for_each(|(&plane, words)| self.planes[plane] = words);
            if let Some(target) = overflow? {
                return Err(Halt::Failed(Box::new(FailedCheck { site: scatter.site, operands: vec![target] })));
            }
        }
        Ok(())
    }
}

impl<'a> Job<'a> {
    fn new(
        pass: &'a Pass,
        schedule: Schedule,
        planes: &'a [Words],
        spares: &'a [Words],
        targets: &'a [Targets],
    ) -> Self {
        let mut spares = spares.iter();
        let destination = |write: &Write| {
            let words = if write.gathered { spares.next() } else { planes.get(write.plane) };
            words.filter(|words| schedule.rows <= words.len()).expect("a written plane has a word for each row")
        };
        let destinations: SmallVec<&Words, 8> = pass.writes.iter().map(destination).collect();
        let Schedule { rows, threads, tile, .. } = schedule;
        let start = |thread: usize| rows.min(rows.div_ceil(tile) * thread / threads * tile);
        let stretch = |thread| Stretch { next: start(thread).into(), end: start(thread + 1) };
        let stretches = if threads == 1 { SmallVec::new() } else { (0..threads).map(stretch).collect() };
        Job { pass, schedule, planes, destinations, targets, stretches, failed_row: u32::MAX.into() }
    }

    /// The planes that the pass goes through in order, each with how far ahead of the row it reaches.
    fn streams(&self) -> Vec<(&Words, usize)> {
        let Pass { streams, writes, .. } = self.pass;
        let is_read =
            |write: &Write| !write.gathered && streams.binary_search_by_key(&write.plane, |stream| stream.0).is_ok();
        let only_written = writes.iter().zip(&self.destinations).filter(|(write, _)| !is_read(write));
        let read = streams.iter().map(|&(plane, lead)| (&self.planes[plane], lead));
        read.chain(only_written.map(|(_, &plane)| (plane, 0))).collect()
    }

    fn into_failed_tile(self) -> Option<Range<u32>> {
        let start = self.failed_row.into_inner();
        (start != u32::MAX).then(|| start..self.schedule.rows.min(start as usize + self.schedule.tile) as u32)
    }

    /// Runs batches of its own stretch, and then helps with the others. Every tile below a failing one
    /// is run by some thread.
    fn work(&self, walker: &mut Walker, tally: &mut Tally) {
        let Schedule { rows, threads, tile, batch } = self.schedule;
        walker.owns_chunks = tile % CHUNK == 0;
        walker
            .prefetcher
            .start_pass(rows, &if rows > TILE && !self.pass.streams_by_itself { self.streams() } else { Vec::new() });
        if threads == 1 {
            return self.run_batch(walker, tally, 0..rows);
        }
        let (before, own) = self.stretches.split_at(rayon::current_thread_index().unwrap_or(0) % threads);
        for Stretch { next, end } in own.iter().chain(before) {
            while let start = next.fetch_add(batch, Ordering::Relaxed)
                && start < *end.min(&(self.failed_row.load(Ordering::Relaxed) as usize))
            {
                self.run_batch(walker, tally, start..(start + batch).min(*end));
            }
        }
    }

    fn run_batch(&self, walker: &mut Walker, tally: &mut Tally, rows: Range<usize>) {
        let mut start = rows.start;
        while start < rows.end.min(self.failed_row.load(Ordering::Relaxed) as usize) {
            let end = rows.end.min(start + self.schedule.tile);
            walker.prefetcher.start_tile(end..rows.end.min(end + self.schedule.tile));
            // SAFETY: `Job::new` saw that each destination has a word for each row, and this thread has claimed these.
            match unsafe {
                walker.tile_into(&self.pass.each, start as u32..end as u32, self.planes, &self.destinations)
            } {
                Ok(()) => self.effects(walker, tally, start),
                Err(_) => _ = self.failed_row.fetch_min(start as u32, Ordering::Relaxed),
            }
            start = end;
        }
    }

    /// Writes come last, because the other effects may read the old words in place.
    fn effects(&self, walker: &mut Walker, tally: &mut Tally, start: usize) {
        let pass = self.pass;
        walker.reduce(&pass.each.reductions, &mut tally.totals);
        for ((scatter, targets), contributions) in pass.scatters.iter().zip(self.targets).zip(&mut tally.contributions)
        {
            let terms = Terms { words: &walker.columns(&scatter.arguments), subtract: scatter.subtract };
            walker.with_kept(scatter.keep, |kept| {
                contributions.add(targets, kept, &walker[scatter.row], terms, &walker.prefetcher)
            });
        }
        pass.places.iter().for_each(|place| self.place(walker, place));
        for &value in &pass.endangered {
            let column = std::mem::take(&mut walker[value]);
            walker[value] = walker.frame.detached(column);
        }
        for (write, destination) in pass.writes.iter().zip(&self.destinations) {
            Self::write(walker, write, destination, start);
        }
        walker.release(&pass.each.spent);
    }

    fn place(&self, walker: &Walker, place: &Place) {
        let plane = &self.planes[place.plane];
        walker.with_kept(place.keep, |kept| {
            let packed = kept.packed();
            let (rows, words) =
                (packed.simplified(&kept.pack(&walker[place.row])), packed.stored(&kept.pack(&walker[place.value])));
            if let Form::Ramp(Ramp { first, stride: 1 }) = rows.form()
                && first as usize + kept.count <= plane.len()
            {
                // SAFETY: as below.
                return unsafe { plane.start().add(first as usize).as_ptr().copy_from(words.as_ptr(), kept.count) };
            }
            let rows = packed.stored(&rows);
            for (&row, &word) in
                rows[..kept.count].iter().zip(&*words).filter(|(row, _)| (**row as usize) < plane.len())
            {
                // SAFETY: the word is in the plane, no other row chooses it, and the pass reads none.
                unsafe { plane.start().add(row as usize).write(word) };
            }
        });
    }

    fn write(walker: &mut Walker, write: &Write, plane: &Words, start: usize) {
        // SAFETY: `Job::new` saw that the plane has a word for each row.
        let destination = unsafe { plane.start().add(start) };
        if let Some(last) = &write.last {
            // SAFETY: the tile's chunks are this thread's, and words past the last row may change.
            // Where the plane is read in place, it is read at these same rows.
            unsafe { walker.apply_into(last, walker.owns_chunks.then_some(destination)) };
        }
        let words = walker.frame.stored(&walker[write.value]);
        if words.as_ptr() != destination.as_ptr() {
            // SAFETY: the tile's rows are this thread's, and `words` covers them.
            unsafe { destination.as_ptr().copy_from(words.as_ptr(), walker.frame.rows) };
        }
    }
}
