//! A backend's use of a shared thread pool, which it turns to only when there is enough work.

use crate::backend::BackendError;
use crate::pool;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Threads {
    count: Option<usize>,
    always_share: bool,
    pool: OnceLock<Result<&'static ThreadPool, BackendError>>,
    used: AtomicBool,
}

impl Threads {
    /// Without a `count`, there is a thread for each core.
    pub fn new(count: Option<usize>, always_share: bool) -> Threads {
        Threads { count, always_share, pool: OnceLock::new(), used: AtomicBool::new(false) }
    }

    pub fn count(&self) -> usize {
        self.count.map_or_else(pool::cores, |count| count.max(1))
    }

    /// How many threads to use for a job that has enough work for `worthwhile` of them.
    pub fn for_job(&self, worthwhile: usize) -> usize {
        match worthwhile {
            _ if self.always_share => self.count(),
            0 | 1 => 1,
            _ => worthwhile.min(self.count()),
        }
    }

    /// Makes the next job look its pool up again. The process may have forked since the last, and lost its threads.
    pub fn forget_pool(&mut self) {
        self.pool.take();
    }

    /// Runs `job` on a thread of the pool. From there, handing out work needs no system call.
    pub fn enter<R: Send>(&self, job: impl FnOnce() -> R + Send) -> Result<R, BackendError> {
        Ok(self.pool.get_or_init(|| pool::shared(self.count())).clone()?.install(job))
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
        rows.div_ceil(self.for_job(rows.div_ceil(WORTH_A_THREAD))).max(1)
    }
}
