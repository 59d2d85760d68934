//! Holds runs to traces, and to the results that programs state in their comments.

pub mod case;
pub(crate) mod digest;
pub(crate) mod trace;
pub(crate) mod trace_reader;
pub(crate) mod trace_writer;
