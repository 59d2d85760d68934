//! Shares runs among threads, and hands on their results in order.
//!
//! The calling thread is one of the workers. Between its steps it also delivers results and reports progress. It starts
//! the other workers only once there has proved to be enough work, so a small sweep costs no threads.

use super::alone::Tick;
use super::engine::{Point, Sweep};
use super::results::Batch;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::interp::CpuOptions;
use crate::pool;
use crate::simulation::{Engine, next_batch};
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
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The first run that no worker has taken.
    unclaimed: u64,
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
        let threads = match &sweep.start.setup.engine {
            Engine::Cpu(options) => options.threads.unwrap_or_else(pool::cores).max(1),
            #[cfg(feature = "gpu")]
            _ => 1,
        };
        let workers = (runs.end - runs.start).clamp(1, threads as u64) as usize;
        let queue = Mutex::new(Queue { unclaimed: runs.start, undelivered: runs.start, ..Queue::default() });
        Self { sweep, runs, threads, workers, queue, changed: Condvar::new() }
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

    /// Takes the next runs, up to the end that `end` gives for the first of them.
    fn claim(&self, end: impl FnOnce(u64) -> u64) -> Option<Range<u64>> {
        let mut queue = self.lock();
        let first = Some(queue.unclaimed).filter(|first| *first < self.runs.end)?;
        queue.unclaimed = end(first).clamp(first + 1, self.runs.end);
        Some(first..queue.unclaimed)
    }

    fn work(&self, tick: &mut Tick) -> Result<(), Error> {
        let (grid, mut pace, mut point) = (&self.sweep.start.grid, 1, None::<Point>);
        // Towards the end the shares shrink, so that the workers finish together.
        let share = |first: u64, pace: u32| ((self.runs.end - first) / (2 * self.workers as u64)).min(pace.into());
        while let Some(runs) = self.claim(|first| grid.end_of_point(first).min(first + share(first, pace))) {
            let index = grid.point_of(runs.start);
            let loaded =
                point.take().filter(|point| point.index == index).map_or_else(|| self.sweep.point(index), Ok)?;
            let started = Instant::now();
            self.run_in_turn(point.insert(loaded), runs.clone(), tick)?;
            pace = next_batch((runs.end - runs.start) as u32, started.elapsed());
        }
        Ok(())
    }

    /// Makes some runs of one point, one after another.
    fn run_in_turn(&self, point: &Point, runs: Range<u64>, tick: &mut Tick) -> Result<(), Error> {
        let engine = &self.sweep.start.setup.engine;
        let is_large = point.model.state_words() >= (LARGE_WORDS[0] * self.threads).min(LARGE_WORDS[1]);
        let one_thread = match engine {
            Engine::Cpu(options) => Engine::Cpu(CpuOptions { threads: Some(1), ..options.clone() }),
            #[cfg(feature = "gpu")]
            _ => engine.clone(),
        };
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
            let engine = if is_large || run >= last_few { engine } else { &one_thread };
            self.sweep
                .run_alone(point, engine, &mut batch, tick)
                .inspect_err(|_| self.hand_in(batch.without_next_run()))?;
        }
        self.hand_in(&mut batch);
        Ok(())
    }
}
