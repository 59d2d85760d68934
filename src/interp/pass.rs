//! Runs a pass: deals its tiles to threads, and carries out each tile's effects.

use super::code::{Node, Pass, Place};
use super::combine::{Contributions, Targets, Total};
use super::memory::Words;
use super::planes::Planes;
use super::prefetch::Prefetcher;
use super::single::{Halt, Machine, Workspace};
use super::threads::Threads;
use super::tile::{CHUNK, Column, Frame, TILE};
use super::walk::{Walk, Walker};
use crate::backend::{BackendError, FailedCheck, Interrupt};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

/// What a pass keeps from step to step, so as not to allocate it again.
#[derive(Default)]
pub struct PassState {
    /// One for each thread that has taken part.
    pub tallies: Vec<Tally>,
    targets: Vec<Targets>,
    /// The cost of a row as last timed, unless the pass is surely too short to share.
    timed_cost: Option<f32>,
}

/// What one thread's rows have added up to. No other thread uses its cache lines.
#[repr(align(128))]
pub struct Tally {
    pub totals: SmallVec<Total, 4>,
    contributions: Vec<Contributions>,
    prefetcher: Prefetcher,
}

/// How long a simple operation takes for one row.
const OPERATION_SECONDS: f32 = 8e-12;
/// The least work, in operations, that repays waking a thread.
pub const THREAD_WORK: f32 = 3e6;
/// The work of joining one of a thread's scatter bins to the others'.
const JOIN_WORK: f32 = 250.0;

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
        let threads = threads.for_job((rows as f32 * cost / least_work) as usize);
        if threads == 1 || rows == 0 {
            return Schedule { rows, threads: 1, tile: TILE, batch: rows };
        }
        // Where inner rows fill the tile, outer rows can be dealt singly at no loss.
        let tile = match (rows.div_ceil(threads), pass.has_long_inner_rows) {
            (share, true) if share < CHUNK => share.div_ceil(8),
            (share, true) => (share / 8 / CHUNK * CHUNK).clamp(CHUNK, TILE),
            (share, false) => share.next_multiple_of(2 * CHUNK).min(TILE),
        };
        let batch = (rows / (16 * threads)).min((THREAD_WORK / cost) as usize).max(1).next_multiple_of(tile);
        Schedule { rows, threads: threads.min(rows.div_ceil(batch)), tile, batch }
    }
}

/// What all the threads of a pass share.
struct Shared<'a> {
    pass: &'a Pass,
    schedule: Schedule,
    /// The planes, less those that the pass writes in place or places words in.
    planes: &'a [Words],
    /// The plane of each of the pass's places.
    placed: SmallVec<&'a [AtomicU32], 4>,
    targets: &'a [Targets],
    /// The addresses at which the prefetcher starts.
    streams: Vec<usize>,
    /// The first row of the lowest tile known to fail.
    failed_row: AtomicU32,
    interrupt: &'a Interrupt<'a>,
}

/// Some consecutive rows, and the sole right to write them.
struct Claim<'a> {
    rows: Range<usize>,
    /// For each of the pass's writes, these rows of the plane that takes the new words.
    written: SmallVec<&'a mut [u32], 8>,
}

impl<'a> Claim<'a> {
    /// Splits off the first `rows` rows, or all if there are fewer.
    fn take(&mut self, rows: usize) -> Claim<'a> {
        let rows = self.rows.start..self.rows.end.min(self.rows.start + rows);
        self.rows.start = rows.end;
        let take = |words: &mut &'a mut [u32]| {
            words.split_off_mut(..rows.len()).expect("a written plane has a word for each row")
        };
        Claim { written: self.written.iter_mut().map(take).collect(), rows }
    }
}

/// The unclaimed rows that one thread takes first. They are the same from step to step, so they stay in its cache.
#[repr(align(128))]
struct Stretch<'a>(Mutex<Claim<'a>>);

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
    pub fn make_ready(&mut self, pass: &Pass, threads: usize) {
        let Workspace { walker, helpers, passes, values, .. } = &mut *self.workspace;
        let state = &mut passes[pass.number];
        if state.tallies.is_empty() {
            let targets = |scatter: &super::code::Scatter| {
                let length = self.planes[scatter.planes[0]].len();
                Targets::new(walker.frame.isa, scatter.number, scatter.op, length, self.threads)
            };
            state.targets = pass.scatters.iter().map(targets).collect();
        }
        while state.tallies.len() < threads {
            let contributions = state.targets.iter().map(Contributions::new).collect();
            state.tallies.push(Tally {
                totals: Total::for_each(&pass.each.reductions),
                contributions,
                prefetcher: Prefetcher::default(),
            });
        }
        while helpers.len() + 1 < threads {
            helpers.push(Walker::new(walker.frame.isa, walker.generator, *values));
        }
        for helper in &mut helpers[..threads - 1] {
            pass.each.free.iter().for_each(|&value| helper[value] = Column::word(walker.word(value)));
        }
    }

    fn run_rows(&mut self, pass: &Pass, schedule: Schedule) -> Result<(), Halt> {
        self.make_ready(pass, schedule.threads);
        let mut written: SmallVec<Words, 8> = SmallVec::new();
        for write in &pass.writes[pass.in_place.len()..] {
            written.push(self.spares.take(self.planes[write.plane].len())?);
        }
        let streams = pass.streams.iter().map(|&plane| self.planes[plane].as_ptr().addr()).collect();
        let mut take = |plane: usize| std::mem::take(&mut self.planes[plane]);
        let mut in_place: SmallVec<Words, 8> = pass.in_place.iter().map(|&plane| take(plane)).collect();
        let mut placed: SmallVec<Words, 4> = pass.places.iter().map(|place| take(place.plane)).collect();

        let Workspace { walker, helpers, passes, .. } = &mut *self.workspace;
        let PassState { tallies, targets, .. } = &mut passes[pass.number];
        let shared = Shared {
            pass,
            schedule,
            planes: self.planes,
            placed: placed.iter_mut().map(|words| &*AtomicU32::from_mut_slice(words)).collect(),
            targets,
            streams,
            failed_row: u32::MAX.into(),
            interrupt: self.interrupt,
        };
        let destinations = in_place.iter_mut().chain(&mut written).map(|words| &mut words[..]).collect();
        let all_rows = Claim { rows: 0..schedule.rows, written: destinations };
        let ran = shared.run(all_rows, self.threads, walker, helpers, tallies);
        let failed_tile = shared.into_failed_tile();

        let taken = pass.in_place.iter().copied().chain(pass.places.iter().map(|place| place.plane));
        for (plane, words) in taken.zip(in_place.into_iter().chain(placed)) {
            self.planes[plane] = words;
        }
        ran?;
        if self.interrupt.is_overdue() {
            return Err(Halt::Interrupted);
        }
        if let Some(tile) = failed_tile {
            return Err(Halt::Failed(walker.first_failure(&pass.each, tile, &Planes::whole(self.planes))));
        }
        for (write, words) in pass.writes[pass.in_place.len()..].iter().zip(written) {
            self.spares.give(std::mem::replace(&mut self.planes[write.plane], words));
        }
        Ok(())
    }

    /// Joins the threads' tallies into the pass's results.
    pub fn gather_effects(&mut self, pass: &Pass, threads: usize) -> Result<(), Halt> {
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

impl Shared<'_> {
    fn run(
        &self,
        mut all_rows: Claim,
        pool: &Threads,
        walker: &mut Walker,
        helpers: &mut [Walker],
        tallies: &mut [Tally],
    ) -> Result<(), BackendError> {
        let Schedule { rows, threads, tile, .. } = self.schedule;
        if threads == 1 {
            tallies[0].prefetcher.start_pass(rows, &self.streams);
            self.run_claim(walker, &mut tallies[0], all_rows);
            return Ok(());
        }
        let start = |thread: usize| rows.min(rows.div_ceil(tile) * thread / threads * tile);
        let stretch = |thread| Stretch(Mutex::new(all_rows.take(start(thread + 1) - start(thread))));
        let stretches: Vec<Stretch> = (0..threads).map(stretch).collect();
        let mut shares: Vec<_> = std::iter::once(walker).chain(helpers).take(threads).zip(tallies).collect();
        pool.share(&mut shares, |(walker, tally)| self.work(walker, tally, &stretches))
    }

    fn into_failed_tile(self) -> Option<Range<u32>> {
        let start = self.failed_row.into_inner();
        (start != u32::MAX).then(|| start..self.schedule.rows.min(start as usize + self.schedule.tile) as u32)
    }

    /// Whether a tile that starts at `row` can still matter. Every tile below a failing one is run by some thread.
    fn still_matters(&self, row: usize) -> bool {
        row < self.failed_row.load(Ordering::Relaxed) as usize && !self.interrupt.is_overdue()
    }

    /// Runs batches of the thread's own stretch, and then helps with the others.
    fn work(&self, walker: &mut Walker, tally: &mut Tally, stretches: &[Stretch]) {
        tally.prefetcher.start_pass(self.schedule.rows, &self.streams);
        let (before, own) = stretches.split_at(rayon::current_thread_index().unwrap_or(0) % stretches.len());
        for Stretch(unclaimed) in own.iter().chain(before) {
            let next = || unclaimed.lock().expect("no thread panics while it claims rows").take(self.schedule.batch);
            while let claim = next()
                && !claim.rows.is_empty()
                && self.still_matters(claim.rows.start)
            {
                self.run_claim(walker, tally, claim);
            }
        }
    }

    fn run_claim(&self, walker: &mut Walker, tally: &mut Tally, Claim { rows, mut written }: Claim) {
        /// With this many rows at a time, a scatter can use its quickest method, and they still fit the cache.
        const STORED_ROWS: usize = 16 * TILE;
        let (mut start, mut unscattered) = (rows.start, rows.start);
        while start < rows.end && self.still_matters(start) {
            let mut own = SmallVec::<_, 8>::new();
            written.iter_mut().for_each(|words| own.push(&mut words[start - rows.start..rows.end - rows.start]));
            if let done @ 1.. =
                walker.write_span(self.pass, start, &Planes::whole(self.planes), &self.pass.in_place, &mut own)
            {
                start += done;
                continue;
            }
            let end = rows.end.min(start + self.schedule.tile);
            if self.pass.stored_scatters.is_none() {
                tally.prefetcher.start_tile(end..rows.end.min(end + self.schedule.tile));
            }
            own.iter_mut().for_each(|words| *words = &mut std::mem::take(words)[..end - start]);
            if self.run_tile(walker, start..end, &mut own).is_err() {
                self.failed_row.fetch_min(start as u32, Ordering::Relaxed);
                return;
            }
            self.combine(walker, tally);
            walker.release(&self.pass.each.spent);
            start += walker.frame.rows;
            if let Some(planes) = &self.pass.stored_scatters
                && (start == rows.end || start - unscattered >= STORED_ROWS)
            {
                self.scatter_stored(tally, planes, std::mem::replace(&mut unscattered, start)..start);
            }
        }
    }

    /// Scatters some rows, which have passed their checks, straight from their `planes`.
    fn scatter_stored(&self, tally: &mut Tally, planes: &[Vec<usize>], rows: Range<usize>) {
        tally.prefetcher.start_tile(rows.end..self.schedule.rows.min(rows.end + rows.len()));
        for ((planes, targets), contributions) in planes.iter().zip(self.targets).zip(&mut tally.contributions) {
            let end = planes.iter().fold(rows.end, |end, &plane| end.min(self.planes[plane].len()));
            let words: SmallVec<&[u32], 3> =
                planes.iter().map(|&plane| &self.planes[plane][rows.start.min(end)..end]).collect();
            contributions.add_rows(targets, words[0], &words[1..], &tally.prefetcher);
        }
    }

    /// Runs the body for some rows, and stores their writes in `own`. If a kernel that stores them itself meets a
    /// failing check, the tile is cut short before it. So the rows that fail are still as they were.
    fn run_tile(&self, walker: &mut Walker, rows: Range<usize>, own: &mut [&mut [u32]]) -> Walk {
        let Pass { each, in_place, writes, writer, .. } = self.pass;
        let (early, late) = each.body.split_at(writer.unwrap_or(0));
        walker.start_tile(each, rows.start as u32..rows.end as u32);
        let walk = |walker: &mut Walker, nodes: &[Node], own: &[&mut [u32]]| {
            let own: SmallVec<&[u32], 8> = own.iter().map(|words| &**words).collect();
            walker.block(nodes, &Planes::during_pass(self.planes, in_place, &own, rows.start))
        };
        walk(walker, early, own)?;
        if let (Some(_), [Node::Region(region), releases @ ..]) = (writer, late)
            && let done @ 1.. = walker.write_region(region, &Planes::whole(self.planes), in_place, own)
        {
            if done < rows.len() {
                walker.frame = Frame::new(walker.frame.isa, done);
            }
            return walker.block(releases, &Planes::whole(self.planes));
        }
        walk(walker, late, own)?;
        walker.store_writes(writes, own);
        Ok(())
    }

    /// Carries out the effects of a tile that reach other rows than its own.
    fn combine(&self, walker: &Walker, tally: &mut Tally) {
        let pass = self.pass;
        walker.reduce(&pass.each.reductions, &mut tally.totals);
        let scatters = if pass.stored_scatters.is_some() { &[] } else { &pass.scatters[..] };
        for ((scatter, targets), contributions) in scatters.iter().zip(self.targets).zip(&mut tally.contributions) {
            let terms = walker.columns(&scatter.arguments);
            walker.with_kept(scatter.keep, |kept| {
                contributions.add(targets, kept, &walker[scatter.row], &terms, &tally.prefetcher)
            });
        }
        for (place, plane) in pass.places.iter().zip(&self.placed) {
            place_words(walker, place, plane);
        }
    }
}

/// No two rows choose the same word, so the order of the stores does not matter.
fn place_words(walker: &Walker, place: &Place, plane: &[AtomicU32]) {
    walker.with_kept(place.keep, |kept| {
        let [rows, words] = [place.row, place.value].map(|value| kept.packed().stored(&kept.pack(&walker[value])));
        for (&row, &word) in rows[..kept.count].iter().zip(&*words) {
            if let Some(target) = plane.get(row as usize) {
                target.store(word, Ordering::Relaxed);
            }
        }
    });
}
