//! Shares runs among threads, and hands on their results in order.
//!
//! The calling thread is one of the workers. Between its steps it also delivers results and reports progress. It starts
//! the other workers only once there has proved to be enough work, so a small sweep costs no threads.

use super::alone::Tick;
use super::engine::{Point, Sweep};
use super::lanes::Finished;
use super::results::Batch;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::interp::CpuOptions;
use crate::pool;
use crate::simulation::{Engine, LaneGroup, next_batch};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Starting a thread pays after about this long.
const TIME_ALONE: Duration = Duration::from_micros(300);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// A worker hands in its results when they have this many words.
const BATCH_WORDS: usize = 1 << 16;
/// Workers wait while results of this many words are waiting for an earlier run's.
const WAITING_WORDS: usize = 1 << 20;
/// A run is large if it has this many words of state for each thread, or the second number in all. Large runs take
/// turns, each with all the threads, so that they need no more memory or cache than a run alone.
const LARGE_WORDS: [usize; 2] = [1 << 17, 1 << 22];
const STACK_BYTES: usize = 8 << 20;

/// Makes some runs, and gives `deliver` their batches in order. Both functions are called on this thread.
pub(super) fn run(
    sweep: &Sweep,
    runs: Range<u64>,
    deliver: &mut dyn FnMut(Batch) -> Result<(), Error>,
    progress: &mut dyn FnMut(u64),
) -> Result<(), Error> {
    if runs.start > runs.end || runs.end > sweep.runs() {
        return Err(Error::Input(format!("the sweep has the runs 0..{}, not {runs:?}", sweep.runs())));
    }
    let crew = &Crew::new(sweep, runs.clone());
    let (started, mut reported, mut helpers) = (Instant::now(), Instant::now(), crew.workers - 1);
    std::thread::scope(|scope| {
        let tick = &mut || {
            crew.deliver(deliver)?;
            let now = Instant::now();
            if now - started > TIME_ALONE {
                for _ in 0..std::mem::take(&mut helpers) {
                    // If a thread cannot start, the others do its share.
                    let help = || crew.attempt(|| crew.work(&mut || crew.check()));
                    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help);
                }
            }
            if now - reported >= PROGRESS_INTERVAL {
                let done = crew.lock().done;
                progress(done);
                reported = now;
            }
            crew.check()
        };
        crew.attempt(|| crew.work(tick).and_then(|()| crew.wait(tick, |queue| queue.done == runs.end - runs.start)));
    });
    // What was finished before a failure is still worth keeping.
    let delivered = crew.deliver(deliver);
    crew.lock().error.take().map_or(delivered, Err)
}

/// What the workers share.
struct Crew<'a> {
    sweep: &'a Sweep,
    runs: Range<u64>,
    threads: usize,
    workers: usize,
    /// The set-up's engine, or for a CPU one thread of it.
    one_thread: Engine,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The first run that no worker has taken.
    unclaimed: u64,
    /// The runs before this are made alone. From here on, lanes are tried first.
    alone_until: u64,
    /// The first run that has not been delivered.
    undelivered: u64,
    /// How many runs have been handed in.
    done: u64,
    /// By their first runs.
    waiting: BTreeMap<u64, Batch>,
    waiting_words: usize,
    /// The first thing that went wrong, which stops every worker.
    error: Option<Error>,
}

impl<'a> Crew<'a> {
    fn new(sweep: &'a Sweep, runs: Range<u64>) -> Self {
        let (threads, one_thread) = match &sweep.start.setup.engine {
            Engine::Cpu(options) => {
                let threads = options.threads.unwrap_or_else(pool::cores).max(1);
                (threads, Engine::Cpu(CpuOptions { threads: Some(1), ..options.clone() }))
            }
            #[cfg(feature = "gpu")]
            engine => (1, engine.clone()),
        };
        let workers = (runs.end - runs.start).clamp(1, threads as u64) as usize;
        let has_enough =
            sweep.lane_limits().is_some_and(|[least, _]| (runs.end - runs.start) / workers as u64 >= least);
        let (first, alone_until) = (runs.start, if has_enough { 0 } else { runs.end });
        let queue = Mutex::new(Queue { unclaimed: first, undelivered: first, alone_until, ..Queue::default() });
        Self { sweep, runs, threads, workers, one_thread, queue, changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does a thread's work. If that fails or panics, the other threads stop.
    fn attempt(&self, work: impl FnOnce() -> Result<(), Error>) {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| with_standard_floats(work)));
        let error = match &result {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error.clone(),
            Err(_) => Error::Cancelled { step: 0 },
        };
        self.lock().error.get_or_insert(error);
        self.changed.notify_all();
        result.map_or_else(|panic| std::panic::resume_unwind(panic), drop);
    }

    fn check(&self) -> Result<(), Error> {
        let is_cancelled = self.sweep.start.setup.canceller.as_ref().is_some_and(|it| it.is_cancelled());
        if is_cancelled || self.lock().error.is_some() { Err(Error::Cancelled { step: 0 }) } else { Ok(()) }
    }

    fn wait(&self, tick: &mut Tick, is_ready: impl Fn(&Queue) -> bool) -> Result<(), Error> {
        loop {
            let seen = self.lock().done;
            tick()?;
            let queue = self.lock();
            if is_ready(&queue) {
                return Ok(());
            }
            // A batch that came after the tick may be one for this thread to deliver.
            if queue.done == seen {
                drop(self.changed.wait_timeout(queue, PROGRESS_INTERVAL / 2));
            }
        }
    }

    fn deliver(&self, deliver: &mut dyn FnMut(Batch) -> Result<(), Error>) -> Result<(), Error> {
        loop {
            let mut queue = self.lock();
            let next = queue.undelivered;
            let Some(batch) = queue.waiting.remove(&next) else { return Ok(()) };
            drop(queue);
            let (end, words) = (batch.runs.end, batch.words());
            deliver(batch)?;
            let mut queue = self.lock();
            (queue.undelivered, queue.waiting_words) = (end, queue.waiting_words - words);
            self.changed.notify_all();
        }
    }

    /// Empties a batch into the queue.
    fn hand_in(&self, batch: &mut Batch) {
        if !batch.runs.is_empty() {
            let full = std::mem::replace(batch, Batch::new(&self.sweep.schema, batch.runs.end));
            let mut queue = self.lock();
            queue.done += full.runs.end - full.runs.start;
            queue.waiting_words += full.words();
            queue.waiting.insert(full.runs.start, full);
            self.changed.notify_all();
        }
    }

    /// Waits until there is room for the results of `run`.
    fn wait_for_room(&self, run: u64, tick: &mut Tick) -> Result<(), Error> {
        self.wait(tick, |queue| queue.waiting_words <= WAITING_WORDS || queue.undelivered == run)
    }

    /// Takes the next runs if they are to be made alone, up to the end that `end` gives for the first of them.
    fn claim(&self, end: impl FnOnce(u64) -> u64) -> Option<Range<u64>> {
        let mut queue = self.lock();
        let first = Some(queue.unclaimed).filter(|first| *first < self.runs.end.min(queue.alone_until))?;
        queue.unclaimed = end(first).clamp(first + 1, self.runs.end);
        Some(first..queue.unclaimed)
    }

    fn work(&self, tick: &mut Tick) -> Result<(), Error> {
        let (grid, mut pace, mut point) = (&self.sweep.start.grid, 1, None::<Point>);
        // Towards the end the shares shrink, so that the workers finish together.
        let share = |first: u64, pace: u32| ((self.runs.end - first) / (2 * self.workers as u64)).min(pace.into());
        loop {
            if let Some(runs) = self.claim_lanes()? {
                self.run_in_lanes(runs, tick)?;
                continue;
            }
            let Some(runs) = self.claim(|first| grid.end_of_point(first).min(first + share(first, pace))) else {
                if self.lock().unclaimed == self.runs.end {
                    return Ok(());
                }
                continue;
            };
            let index = grid.point_of(runs.start);
            let loaded =
                point.take().filter(|point| point.index == index).map_or_else(|| self.sweep.point(index), Ok)?;
            let started = Instant::now();
            self.run_in_turn(point.insert(loaded), runs.clone(), tick)?;
            pace = next_batch((runs.end - runs.start) as u32, started.elapsed());
        }
    }

    /// An empty group for some of the runs from `first` on, which is of `point`, and the run at which those end.
    fn lanes_from(&self, point: &Point, first: u64) -> Result<Option<(LaneGroup, u64)>, Error> {
        let (total, workers, most) =
            (self.runs.end - self.runs.start, self.workers as u64, self.sweep.most_lanes(point));
        if most == 0 {
            return Ok(None);
        }
        // Each worker gets as many passes as the others, and all the passes are about as wide.
        let width = total.div_ceil(total.div_ceil(workers * most) * workers);
        Ok(self.sweep.lane_group(point, width)?.map(|group| (group, self.runs.end.min(first + width))))
    }

    /// Takes the next runs if they seem to fit in one pass.
    fn claim_lanes(&self) -> Result<Option<Range<u64>>, Error> {
        /// After a refusal, each worker makes about this many runs before lanes are tried again.
        const PAUSE: u64 = 64;
        let Some([least, _]) = self.sweep.lane_limits() else { return Ok(None) };
        let (grid, mut queue) = (&self.sweep.start.grid, self.lock());
        let first = queue.unclaimed;
        if first < queue.alone_until || first == self.runs.end {
            return Ok(None);
        }
        let (point, end_of_point) = (self.sweep.point(grid.point_of(first)), grid.end_of_point(first));
        if let Ok(point) = point
            && let Some((group, mut end)) = self.lanes_from(&point, first)?
        {
            // Where sizes vary, the runs of later points might be long ones, which the workers should share.
            let suits =
                |run| self.sweep.point(grid.point_of(run)).and_then(|point| group.suits(&point.model)).unwrap_or(false);
            if end > end_of_point && !(suits(end_of_point) && suits(end - 1)) {
                end = end_of_point;
            }
            if self.sweep.is_worth_a_pass(&group, end - first) {
                queue.unclaimed = end;
                return Ok(Some(first..end));
            }
        }
        let pause = if grid.seeds.count() < least { PAUSE * self.workers as u64 } else { 0 };
        queue.alone_until = end_of_point.max(first + pause);
        Ok(None)
    }

    /// Makes some runs in as few passes as they allow.
    fn run_in_lanes(&self, mut runs: Range<u64>, tick: &mut Tick) -> Result<(), Error> {
        let (sweep, grid) = (self.sweep, &self.sweep.start.grid);
        while !runs.is_empty() {
            self.wait_for_room(runs.start, tick)?;
            let point = sweep.point(grid.point_of(runs.start))?;
            let (mut end, mut finished) = (runs.start, None);
            if let Some((mut group, most)) = self.lanes_from(&point, runs.start)? {
                end = sweep.fill(&mut group, &point, runs.start..runs.end.min(most))?;
                if sweep.is_worth_a_pass(&group, end - runs.start) {
                    finished = sweep.run_lanes(group, &self.one_thread, tick)?;
                }
            }
            if let Some(finished) = finished {
                self.hand_in_lanes(&finished, point, runs.start..end, tick)?;
            } else {
                end = grid.end_of_point(runs.start).min(runs.end);
                self.run_in_turn(&point, runs.start..end, tick)?;
            }
            runs.start = end;
        }
        Ok(())
    }

    /// A run that its lane did not finish is made alone on the CPU, which also explains a fault.
    fn hand_in_lanes(
        &self,
        finished: &Finished,
        mut point: Point,
        runs: Range<u64>,
        tick: &mut Tick,
    ) -> Result<(), Error> {
        let (sweep, grid) = (self.sweep, &self.sweep.start.grid);
        let cpu = match &self.one_thread {
            Engine::Cpu(options) => Engine::Cpu(options.clone()),
            #[cfg(feature = "gpu")]
            _ => Engine::Cpu(CpuOptions::default()),
        };
        let (mut batch, mut settings) = (Batch::new(&sweep.schema, runs.start), point.words.clone());
        for (lane, run) in runs.enumerate() {
            if batch.words() > BATCH_WORDS {
                self.hand_in(&mut batch);
                self.wait_for_room(run, tick)?;
            }
            if run.is_multiple_of(sweep.schema.seeds) {
                settings = grid.words(grid.point_of(run));
            }
            if !sweep.add_lane(finished, lane, &settings, &mut batch) {
                if point.index != grid.point_of(run) {
                    point = sweep.point(grid.point_of(run))?;
                }
                sweep.run_alone(&point, &cpu, &mut batch, tick)?;
            }
        }
        self.hand_in(&mut batch);
        Ok(())
    }

    /// Makes some runs of one point, one after another.
    fn run_in_turn(&self, point: &Point, runs: Range<u64>, tick: &mut Tick) -> Result<(), Error> {
        let engine = &self.sweep.start.setup.engine;
        let is_large = point.model.state_words() >= (LARGE_WORDS[0] * self.threads).min(LARGE_WORDS[1]);
        // The last few runs are too few to keep a thread each busy.
        let last_few = self.runs.end - (self.runs.end - self.runs.start) % self.threads as u64;
        let (mut batch, mut since) = (Batch::new(&self.sweep.schema, runs.start), Instant::now());
        for run in runs {
            if is_large || batch.words() > BATCH_WORDS || since.elapsed() > PROGRESS_INTERVAL {
                self.hand_in(&mut batch);
                since = Instant::now();
            }
            if is_large {
                self.wait(tick, |queue| queue.undelivered == run)?;
            } else if batch.runs.is_empty() {
                self.wait_for_room(run, tick)?;
            }
            let engine = if is_large || run >= last_few { engine } else { &self.one_thread };
            self.sweep
                .run_alone(point, engine, &mut batch, tick)
                .inspect_err(|_| self.hand_in(batch.without_next_run()))?;
        }
        self.hand_in(&mut batch);
        Ok(())
    }
}
