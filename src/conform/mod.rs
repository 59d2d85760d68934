//! Holds runs to traces, and to the results that programs state in their comments.

pub mod case;
pub(crate) mod digest;
pub(crate) mod trace;
#[cfg(feature = "files")]
pub(crate) mod trace_reader;
#[cfg(feature = "files")]
pub(crate) mod trace_writer;
