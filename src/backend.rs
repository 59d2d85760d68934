//! The one interface that the CPU and the GPU present.

use crate::ir::{Routine, Site};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Holds the state planes, and runs routines on them.
///
/// A backend is made from the lengths of its state planes, and they start as zeros.
pub trait Backend: Send {
    /// What it runs on, for a person to read.
    fn describe(&self) -> String;

    /// Sets every word of a state plane.
    fn fill(&mut self, plane: u32, word: u32) -> Result<(), BackendError>;

    /// Writes `words` to a state plane from row `start` on.
    fn write(&mut self, plane: u32, start: u32, words: &[u32]) -> Result<(), BackendError>;

    /// Reads parts of state planes.
    fn read(&mut self, parts: &[Part]) -> Result<Vec<Cow<'_, [u32]>>, BackendError>;

    /// Compiles a routine, and makes its scratch planes.
    fn prepare(&mut self, routine: &Routine) -> Result<Prepared, BackendError>;

    /// Asks that a routine stop, as at a `Stop`, if the flag is set when one of its single loops goes round.
    fn stop_loops_on(&mut self, _routine: Prepared, _flag: Arc<AtomicBool>) {}

    /// Runs a routine once for each of `steps`, and waits for it.
    fn run(&mut self, routine: Prepared, steps: Range<u32>) -> Result<Outcome, BackendError>;

    /// Frees a routine, and gives its output planes as its last run left them.
    fn finish(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError>;
}

/// Some rows of a state plane.
#[derive(Clone, Debug)]
pub struct Part {
    pub plane: u32,
    pub rows: Range<u32>,
}

/// A routine that a backend has compiled.
#[derive(Clone, Copy, Debug)]
pub struct Prepared(pub usize);

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    /// The routine's `Stop` held during `step`.
    Stopped {
        step: u32,
    },
    /// A `Check` failed during `step`. The CPU also says which.
    Faulted {
        step: u32,
        check: Option<FailedCheck>,
    },
}

/// The check that fails first when instructions, and the rows of each `Each`, are taken in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedCheck {
    pub site: Site,
    pub operands: Vec<u32>,
}

/// Why a backend could not do what it was asked.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BackendError {
    /// Memory could not be had, or the job is past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// There is no usable adapter, or the device failed.
    #[error("{0}")]
    Device(String),
}
