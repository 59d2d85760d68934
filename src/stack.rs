//! Room to recurse through the most deeply nested program that the limits allow.

use crate::backend::BackendError;
use crate::error::Error;

/// Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a stack of its own, since the caller's may be small.
pub fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| BackendError::Limit(format!("not enough memory to compile: {error}")))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
