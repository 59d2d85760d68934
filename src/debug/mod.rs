//! Takes a run apart on the CPU, which has the GPU's bits: the debugger, and the audit of draws.

mod audit;
mod breakpoints;
mod debugger;
mod explain;
mod nan;
mod show;
mod timeline;

pub(crate) use audit::audit_draws;
pub use audit::{AUDIT_BLOCKS, Audit};
pub use debugger::Debugger;
pub(crate) use nan::columns_with_nan;
