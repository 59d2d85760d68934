//! Runs consecutive sweeps of a stencil together, so that a large lattice goes through memory once for them all.
//!
//! A sweep waits in a queue until something needs its results. The lattice is then cut into *bands* that fit a
//! core's cache, and each band goes through every sweep in the queue. Each sweep but the last also computes a margin
//! on both sides, which the next one reads. So threads share nothing, and the planes do not change until the end.
//! If a check fails, the sweeps are simply run again one at a time.

use super::code::{Node, Pass, Sweep};
use super::memory::Words;
use super::pass::{THREAD_WORK, Tally};
use super::planes::Planes;
use super::single::{Halt, Machine, Workspace};
use super::tile::{CHUNK, Column, Frame, TILE};
use super::walk::Walker;
use crate::backend::{BackendError, Interrupt};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many words a band's planes may have in all: most of a second-level cache.
const CACHED_WORDS: usize = 3 << 16;
const MOST_SWEEPS: usize = 8;
/// A sweep that costs more than this for each plane is not held up by memory, so margins would only add to its work.
const MOST_COST: f32 = 120.0;
/// Bands and margins are multiples of this, which is a multiple of every kernel's group.
pub const GRAIN: usize = 2 * CHUNK;

/// A sweep that has not run yet.
pub struct Waiting<'a> {
    pass: &'a Pass,
    sweep: &'a Sweep,
    /// The words of the pass's free values.
    words: SmallVec<u32, 8>,
    step: u32,
}

/// How a queue of sweeps is cut up.
struct Plan {
    cells: usize,
    /// The planes that the sweeps write, in order.
    written: Vec<usize>,
    /// The rows that the first sweep computes on each side of a band.
    margin: usize,
    band: usize,
}

impl Plan {
    /// `None` if the margins would be too large a share of the work.
    fn new<'s>(passes: impl Iterator<Item = (&'s Pass, &'s Sweep)> + Clone) -> Option<Plan> {
        let union = |mut planes: Vec<usize>| {
            planes.sort_unstable();
            planes.dedup();
            planes
        };
        let written = union(passes.clone().flat_map(|(pass, _)| &pass.writes).map(|write| write.plane).collect());
        let touched = union(passes.clone().flat_map(|(_, sweep)| &sweep.planes).copied().collect());
        let cells = passes.clone().next()?.1.cells;
        let margin: usize = passes.clone().skip(1).map(|(_, sweep)| sweep.reach).sum();
        let rows = (CACHED_WORDS / (touched.len() + written.len())).min(cells / 2) / GRAIN * GRAIN;
        let is_alike = passes.into_iter().all(|(_, sweep)| sweep.cells == cells);
        (is_alike && 6 * margin < rows).then(|| Plan { cells, written, margin, band: rows - 2 * margin })
    }
}

impl<'a> Machine<'a> {
    /// Runs a pass, now or when its results are needed.
    pub fn pass_or_wait(&mut self, pass: &'a Pass) -> Result<(), Halt> {
        let Some(sweep) = pass.sweep.as_ref().filter(|sweep| self.is_worth_fusing(pass, sweep)) else {
            self.run_waiting()?;
            return self.pass(pass);
        };
        let queue = self.waiting.iter().map(|waiting| (waiting.pass, waiting.sweep));
        if !self.waiting.is_empty() && Plan::new(queue.chain([(pass, sweep)])).is_none() {
            self.run_waiting()?;
        }
        let words = pass.each.free.iter().map(|&value| self.workspace.walker.word(value)).collect();
        self.waiting.push(Waiting { pass, sweep, words, step: self.step });
        let is_last = self.waiting.len() == MOST_SWEEPS || !pass.each.reductions.is_empty();
        // Only a stencil starts a queue, since it needs a second copy of its planes anyway.
        if is_last || self.waiting[0].sweep.reach == 0 { self.run_waiting() } else { Ok(()) }
    }

    fn is_worth_fusing(&self, pass: &Pass, sweep: &Sweep) -> bool {
        let is_held_up = sweep.cells * sweep.planes.len() > 2 * CACHED_WORDS
            && pass.each.cost.dense <= MOST_COST * sweep.planes.len() as f32;
        self.workspace.walker.generator.is_some_and(|generator| generator.is_eager || is_held_up)
            && pass.writes.iter().all(|write| self.planes[write.plane].len() == sweep.cells)
    }

    /// Runs the waiting sweeps if they use a plane.
    #[inline]
    pub fn settle(&mut self, plane: usize) -> Result<(), Halt> {
        if self.waiting.iter().any(|waiting| waiting.sweep.planes.contains(&plane)) {
            self.run_waiting()
        } else {
            Ok(())
        }
    }

    /// Runs the waiting sweeps if some nodes of single code load from their planes.
    #[inline]
    pub fn settle_for(&mut self, nodes: &[Node]) -> Result<(), Halt> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        nodes.iter().flat_map(Node::planes).try_for_each(|&plane| self.settle(plane))
    }

    /// If one of them faults, [`Machine::step`] becomes the step that it belongs to.
    pub fn run_waiting(&mut self) -> Result<(), Halt> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let queue = std::mem::take(&mut self.waiting);
        let values = || queue.iter().flat_map(|waiting| &waiting.pass.each.free).copied();
        let present: SmallVec<u32, 32> = values().map(|value| self.workspace.walker.word(value)).collect();
        if queue.len() < 2 || !self.run_fused(&queue)? {
            for waiting in &queue {
                waiting.restore(&mut self.workspace.walker);
                self.pass(waiting.pass).inspect_err(|_| self.step = waiting.step)?;
            }
        }
        values().zip(present).for_each(|(value, word)| self.workspace.walker[value] = Column::word(word));
        Ok(())
    }

    /// If it gives false, no plane has changed.
    fn run_fused(&mut self, queue: &[Waiting]) -> Result<bool, Halt> {
        let Some(plan) = Plan::new(queue.iter().map(|waiting| (waiting.pass, waiting.sweep))) else { return Ok(false) };
        let last = queue[queue.len() - 1].pass;
        let work = plan.cells as f32 * queue.iter().map(|waiting| waiting.pass.each.cost.dense).sum::<f32>();
        let threads = self.threads.for_job((work / THREAD_WORK) as usize).clamp(1, plan.cells.div_ceil(plan.band));
        self.make_ready(last, threads);
        let mut take = |count: usize, length| {
            (0..count).map(|_| self.spares.take(length)).collect::<Result<Vec<_>, BackendError>>()
        };
        let mut results = take(plan.written.len(), plan.cells)?;
        // A length that does not depend on the margins lets the spares be used again.
        let mut buffers = take(2 * plan.written.len() * threads, CACHED_WORDS / (2 * plan.written.len()))?;

        let mut parts: Vec<_> = results.iter_mut().map(|words| words.chunks_mut(plan.band)).collect();
        let band = |start| (start, parts.iter_mut().filter_map(Iterator::next).collect::<SmallVec<_, 8>>());
        let bands = Mutex::new((0..plan.cells).step_by(plan.band).map(band));
        let fused = Fused { queue, plan: &plan, planes: self.planes, interrupt: self.interrupt };
        let Workspace { walker, helpers, passes, .. } = &mut *self.workspace;
        let walkers = std::iter::once(walker).chain(helpers);
        let mut shares: Vec<_> =
            buffers.chunks_mut(2 * plan.written.len()).zip(walkers).zip(&mut passes[last.number].tallies).collect();
        let (next, has_failed) =
            (|| bands.lock().expect("no thread panics while it takes a band").next(), AtomicBool::new(false));
        let shared = self.threads.share(&mut shares, |((buffers, walker), tally)| {
            while let Some((start, mut parts)) = next().filter(|_| !has_failed.load(Ordering::Relaxed)) {
                has_failed.fetch_or(fused.band(walker, tally, buffers, start, &mut parts).is_none(), Ordering::Relaxed);
            }
        });

        let Workspace { walker, passes, .. } = &mut *self.workspace;
        walker.frame = Frame::new(walker.frame.isa, 1);
        let is_done = shared.is_ok() && !has_failed.into_inner();
        if is_done {
            plan.written
                .iter()
                .zip(&mut results)
                .for_each(|(&plane, words)| std::mem::swap(&mut self.planes[plane], words));
            self.gather_effects(last, threads)?;
        } else {
            passes[last.number] = Default::default();
        }
        results.into_iter().chain(buffers).for_each(|spare| self.spares.give(spare));
        Ok(is_done)
    }
}

impl Waiting<'_> {
    fn restore(&self, walker: &mut Walker) {
        self.pass.each.free.iter().zip(&self.words).for_each(|(&value, &word)| walker[value] = Column::word(word));
    }
}

/// What the threads that run a queue share.
struct Fused<'a> {
    queue: &'a [Waiting<'a>],
    plan: &'a Plan,
    planes: &'a [Words],
    interrupt: &'a Interrupt<'a>,
}

impl Fused<'_> {
    /// Takes the band from row `start` through every sweep, and stores it in `results`. Each written plane has two
    /// `buffers`: the first holds its latest words, and the other takes the next. `None` if it could not finish.
    fn band(
        &self,
        walker: &mut Walker,
        tally: &mut Tally,
        buffers: &mut [Words],
        start: usize,
        results: &mut [&mut [u32]],
    ) -> Option<()> {
        let (&Plan { cells, ref written, margin, .. }, rows) = (self.plan, results[0].len());
        let (latest, next) = buffers.split_at_mut(written.len());
        let (first_row, mut places) = ((start + cells - margin) % cells, 0..rows + 2 * margin);
        let mut changed = SmallVec::<usize, 8>::new();
        for (number, waiting) in self.queue.iter().enumerate() {
            if number > 0 {
                places = places.start + waiting.sweep.reach..places.end - waiting.sweep.reach;
            }
            let place_of = |plane: &usize| written.binary_search(plane).expect("the plan lists each written plane");
            let own: SmallVec<&[u32], 8> =
                changed.iter().map(|plane| &latest[place_of(plane)][..rows + 2 * margin]).collect();
            let planes = Planes::in_band(self.planes, &changed, &own, first_row, cells);
            let mut spare: SmallVec<_, 8> = next.iter_mut().map(Some).collect();
            let targets = waiting.pass.writes.iter().filter_map(|write| spare[place_of(&write.plane)].take());
            let mut targets: SmallVec<&mut Words, 8> = targets.collect();
            waiting.restore(walker);
            let mut place = places.start;
            while place < places.end {
                let row = (first_row + place) % cells;
                let length = (places.end - place).min(cells - row);
                let mut words: SmallVec<_, 8> = targets.iter_mut().map(|words| &mut words[place..][..length]).collect();
                if let done @ 1.. = walker.write_span(waiting.pass, row, &planes, &[], &mut words) {
                    place += done;
                    continue;
                }
                let length = length.min(TILE);
                let mut words: SmallVec<_, 8> = words.into_iter().map(|words| &mut words[..length]).collect();
                self.tile(walker, tally, waiting.pass, row..row + length, &planes, &mut words)?;
                place += length;
            }
            drop((own, targets, spare));
            for write in &waiting.pass.writes {
                std::mem::swap(&mut latest[place_of(&write.plane)], &mut next[place_of(&write.plane)]);
                if let Err(place) = changed.binary_search(&write.plane) {
                    changed.insert(place, write.plane);
                }
            }
        }
        results.iter_mut().zip(latest).for_each(|(result, words)| result.copy_from_slice(&words[places.clone()]));
        (!self.interrupt.is_overdue()).then_some(())
    }

    /// Only the last sweep can have reductions, and it has no margins.
    fn tile(
        &self,
        walker: &mut Walker,
        tally: &mut Tally,
        pass: &Pass,
        rows: Range<usize>,
        planes: &Planes,
        words: &mut [&mut [u32]],
    ) -> Option<()> {
        let Node::Region(region) = &pass.each.body[0] else { unreachable!("a sweep is one region") };
        walker.start_tile(&pass.each, rows.start as u32..rows.end as u32);
        if walker.write_region(region, planes, &[], words) < rows.len() {
            walker.block(&pass.each.body, planes).ok()?;
            walker.store_writes(&pass.writes, words);
        }
        walker.reduce(&pass.each.reductions, &mut tally.totals);
        walker.release(&pass.each.spent);
        Some(())
    }
}
