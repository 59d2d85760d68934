//! The thread pools that all runs in a process share: one for each number of threads that has been asked for.

use crate::backend_error::BackendError;
use crate::float_mode::with_standard_floats;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{LazyLock, Mutex, PoisonError};

/// How many threads the machine can run at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The pool of `threads` threads. It starts when it is first asked for, and lasts as long as the process.
pub fn shared(threads: usize) -> Result<&'static ThreadPool, BackendError> {
    // A forked child inherits this list but none of the threads, so each pool is listed with its process.
    static POOLS: Mutex<Vec<((u32, usize), &ThreadPool)>> = Mutex::new(Vec::new());
    let key = (std::process::id(), threads);
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = pools.iter().find(|(known, _)| *known == key) {
        return Ok(pool);
    }
    // The threads inherit the floating-point mode of the one that starts them.
    let pool = with_standard_floats(|| ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build())
        .map_err(|error| BackendError::Limit(format!("cannot start {threads} threads: {error}; ask for fewer")))?;
    let pool = &*Box::leak(Box::new(pool));
    pools.push((key, pool));
    Ok(pool)
}

/// Runs `work` where its parallel iterators use a shared pool: the one that this thread is in, or else that with a
/// thread for each core.
pub fn install<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, BackendError> {
    if rayon::current_thread_index().is_some() { Ok(work()) } else { Ok(shared(cores())?.install(work)) }
}
