//! Data files: tables in and out as CSV and NumPy, recordings, and checkpoints.

mod atomic;

pub use atomic::{check_writable, write_atomically};
