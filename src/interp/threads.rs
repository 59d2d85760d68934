//! The thread pool, which starts only when there is enough work for it.

use crate::backend::BackendError;
use crate::float_mode::with_standard_floats;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Threads {
    count: OnceLock<usize>,
    pool: OnceLock<Result<ThreadPool, BackendError>>,
    used: AtomicBool,
}

impl Threads {
    /// Without a `count`, there is a thread for each core.
    pub fn new(count: Option<usize>) -> Threads {
        let count = count.map_or_else(OnceLock::new, |count| count.max(1).into());
        Threads { count, pool: OnceLock::new(), used: AtomicBool::new(false) }
    }

    pub fn count(&self) -> usize {
        *self.count.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Runs `job` on a thread of the pool. From there, handing out work needs no system call.
    pub fn enter<R: Send>(&self, job: impl FnOnce() -> R + Send) -> Result<R, BackendError> {
        let pool = self.pool.get_or_init(|| {
            // The threads inherit the floating-point mode of the one that starts them.
            let built =
                with_standard_floats(|| ThreadPoolBuilder::new().num_threads(self.count()).stack_size(8 << 20).build());
            built.map_err(|error| {
                BackendError::Limit(format!("cannot start {} threads: {error}; ask for fewer", self.count()))
            })
        });
        Ok(pool.as_ref().map_err(Clone::clone)?.install(job))
    }

    /// Runs `job` on each of `shares`, in parallel if there are several.
    pub fn share<T: Send>(&self, shares: &mut [T], job: impl Fn(&mut T) + Sync) -> Result<(), BackendError> {
        if shares.len() == 1 || self.count() == 1 {
            shares.iter_mut().for_each(job);
            return Ok(());
        }
        self.used.store(true, Ordering::Relaxed);
        self.enter(|| shares.par_iter_mut().for_each(&job))
    }

    /// Whether work was shared since the last call.
    pub fn take_used(&self) -> bool {
        self.used.load(Ordering::Relaxed) && self.used.swap(false, Ordering::Relaxed)
    }

    /// How many of `rows` each thread should take, in a job that costs about a nanosecond a row.
    pub fn part_length(&self, rows: usize) -> usize {
        const WORTH_A_THREAD: usize = 1 << 15;
        if rows <= WORTH_A_THREAD { WORTH_A_THREAD } else { rows.div_ceil(self.count()).max(WORTH_A_THREAD) }
    }
}
