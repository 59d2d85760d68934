//! Room to recurse through the most deeply nested program that the limits allow.

use crate::backend_error::BackendError;
use crate::float_mode::with_standard_floats;
use std::cell::Cell;

/// For the checker and for lowering. Only the part that is used takes memory.
const DEEP_BYTES: usize = 256 << 20;

/// For the parser, which stops at the end of its stack. So a small one refuses endless nesting sooner.
const PARSER_BYTES: usize = 16 << 20;

/// Runs `work` on a stack of its own, since the caller's may be small.
pub fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, BackendError> {
    thread_local!(static IS_DEEP: Cell<bool> = const { Cell::new(false) });
    if IS_DEEP.get() {
        return Ok(work());
    }
    with_stack(DEEP_BYTES, || {
        IS_DEEP.set(true);
        work()
    })
}

/// As [`with_deep_stack`], for parsing.
pub fn with_parser_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, BackendError> {
    with_stack(PARSER_BYTES, work)
}

fn with_stack<R: Send>(bytes: usize, work: impl FnOnce() -> R + Send) -> Result<R, BackendError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(bytes).spawn_scoped(scope, || with_standard_floats(work));
        let thread = thread.map_err(|error| BackendError::Limit(format!("not enough memory to compile: {error}")))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
