//! Does work without the interpreter lock, so that Ctrl-C stops it and a notebook can show its progress.
//!
//! Python sees signals only on its main thread. So long work goes to a thread of its own while the main thread looks
//! for them. Starting that thread costs far more than a small step, so work that is expected to be quick runs in
//! place. If it turns out to be slow, a watchdog cancels it, and it carries on as long work.

use crate::errors::{OrRaise, refusal};
use crate::forks;
use lusine_interp::{Canceller, Error};
use pyo3::prelude::*;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Work that is expected to take less than this runs in place.
const QUICK: Duration = Duration::from_millis(10);
/// How often the main thread looks for signals, and the watchdog for slow work.
const POLL: Duration = Duration::from_millis(50);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The nanoseconds that each unit of some kind of work took last time, or 0 before the first time.
#[derive(Default)]
pub struct Pace(AtomicU64);

/// What is known of some work before it starts.
pub struct Job<'a> {
    pub canceller: &'a Canceller,
    pub pace: &'a Pace,
    /// How many units it has.
    pub units: u64,
    /// What a progress bar counts, how many of those there are, and how many are done.
    pub progress: Option<(&'static str, u64, &'a AtomicU64)>,
}

impl Job<'_> {
    /// If `work` is cancelled by anything but a signal, it is called again and must finish the job.
    pub fn run<R: Send>(&self, py: Python<'_>, mut work: impl FnMut() -> Result<R, Error> + Send) -> PyResult<R> {
        let mut timed = || {
            let (started, result) = (Instant::now(), work());
            self.pace.0.store(started.elapsed().as_nanos() as u64 / self.units.max(1) + 1, Relaxed);
            result
        };
        let Some(watchdog) = Watchdog::of_main_thread(py)? else { return py.detach(timed).or_raise(py) };
        let expected = Duration::from_nanos(self.pace.0.load(Relaxed).saturating_mul(self.units.max(1)));
        if !expected.is_zero() && expected < QUICK && watchdog.watch(self.canceller) {
            let result = py.detach(&mut timed);
            watchdog.state().canceller = None;
            self.canceller.reset();
            if !matches!(result, Err(Error::Cancelled { .. })) {
                return result.or_raise(py);
            }
        }
        self.run_on_thread(py, timed)
    }

    fn run_on_thread<R: Send>(&self, py: Python<'_>, work: impl FnOnce() -> Result<R, Error> + Send) -> PyResult<R> {
        thread::scope(|scope| {
            // The channel closes when the work ends, even if it panics.
            let (running, mut ended) = mpsc::channel::<()>();
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let _running = running;
                work()
            });
            let worker = worker.map_err(|error| refusal(py, format!("cannot start a thread: {error}")))?;
            let mut bar = None;
            let mut wait = || loop {
                let ended = &mut ended;
                if py.detach(move || ended.recv_timeout(POLL)) != Err(mpsc::RecvTimeoutError::Timeout) {
                    return Ok(());
                }
                py.check_signals()?;
                self.show_progress(py, &mut bar)?;
            };
            let waited: PyResult<()> = wait();
            if waited.is_err() {
                self.canceller.cancel();
            }
            let result = py.detach(|| worker.join());
            self.canceller.reset();
            waited.and(bar.map(|bar| bar.call_method0("close")).transpose())?;
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).or_raise(py)
        })
    }

    /// The bar is a `lusine._notebook.Progress`, which is made only if the work lasts until its first update.
    fn show_progress<'py>(&self, py: Python<'py>, bar: &mut Option<Bound<'py, PyAny>>) -> PyResult<()> {
        let Some((noun, total, done)) = self.progress else { return Ok(()) };
        let bar = match bar {
            Some(bar) => bar,
            None => bar.insert(py.import("lusine._notebook")?.call_method1("Progress", (noun, total))?),
        };
        bar.call_method1("update", (done.load(Relaxed),)).map(drop)
    }
}

/// Cancels work that stays on the main thread for a whole [`POLL`]. Its thread ends when there is nothing to watch.
#[derive(Clone, Default)]
struct Watchdog(Arc<Mutex<Watched>>);

#[derive(Default)]
struct Watched {
    /// That of the work which is running, if any is.
    canceller: Option<Canceller>,
    /// How many pieces of work have started.
    count: u64,
    has_thread: bool,
}

impl Watchdog {
    /// Other threads have none. A forked child gets a new one, since it lacks its parent's thread.
    fn of_main_thread(py: Python<'_>) -> PyResult<Option<Self>> {
        thread_local!(static KNOWN: RefCell<Option<(u32, Option<Watchdog>)>> = const { RefCell::new(None) });
        if let Some((_, watchdog)) = KNOWN.with_borrow(Clone::clone).filter(|known| known.0 == forks::generation()) {
            return Ok(watchdog);
        }
        let threading = py.import("threading")?;
        let is_main =
            threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)?;
        let watchdog = is_main.then(Self::default);
        KNOWN.set(Some((forks::generation(), watchdog.clone())));
        Ok(watchdog)
    }

    fn state(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts to watch some work, unless its thread cannot be started.
    fn watch(&self, canceller: &Canceller) -> bool {
        let mut state = self.state();
        if !state.has_thread {
            let watchdog = self.clone();
            state.has_thread = thread::Builder::new().spawn(move || watchdog.patrol()).is_ok();
        }
        state.count += 1;
        state.canceller = state.has_thread.then(|| canceller.clone());
        state.has_thread
    }

    fn patrol(&self) {
        loop {
            let count = self.state().count;
            thread::sleep(POLL);
            let mut state = self.state();
            if state.count == count {
                state.canceller.iter().for_each(Canceller::cancel);
                state.has_thread = false;
                return;
            }
        }
    }
}
