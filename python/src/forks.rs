//! What a forked child must know so that it does not wait for threads that it lacks.

use crate::errors::refusal;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Python calls this in each forked child.
#[pyfunction]
pub fn after_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// How many forks lie between the process that imported the module and this one. It takes no system call.
pub fn generation() -> u32 {
    FORKS.load(Relaxed)
}

/// A lock on a simulation, which raises an exception where waiting would never end.
pub struct Lock<T> {
    value: Mutex<T>,
    /// The [`generation`] in the high half, and in the low half a number for the thread that last took it.
    holder: AtomicU64,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), holder: AtomicU64::new(0) }
    }

    /// While it waits for another thread, Python's other threads run and Ctrl-C works.
    pub fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, T>> {
        static THREADS: AtomicU32 = AtomicU32::new(1);
        thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Relaxed));
        let this = u64::from(generation()) << 32 | u64::from(THREAD.with(|number| *number));
        let guard = loop {
            match self.value.try_lock() {
                Ok(guard) => break guard,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => {}
            }
            let holder = self.holder.load(Relaxed);
            if holder == this {
                return Err(refusal(py, "a simulation cannot be used in the middle of one of its own calls"));
            }
            if holder >> 32 != this >> 32 {
                return Err(refusal(py, "another thread was using this simulation when the process forked"));
            }
            py.detach(|| std::thread::sleep(Duration::from_micros(200)));
            py.check_signals()?;
        };
        self.holder.store(this, Relaxed);
        Ok(guard)
    }
}
