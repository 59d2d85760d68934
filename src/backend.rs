//! The one interface that the CPU and the GPU present.

pub use crate::backend_error::BackendError;
use crate::ir::{Routine, Site};
use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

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

    /// Lets `fill` set the same `rows` of several distinct state planes, in place if the backend can.
    fn write_with(&mut self, planes: &[u32], rows: Range<u32>, fill: &Filler) -> Result<(), BackendError> {
        let mut buffers = vec![vec![0; rows.len()]; planes.len()];
        fill(&mut buffers.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>());
        planes.iter().zip(&buffers).try_for_each(|(plane, words)| self.write(*plane, rows.start, words))
    }

    /// Reads parts of state planes.
    fn read(&mut self, parts: &[Part]) -> Result<Vec<Cow<'_, [u32]>>, BackendError>;

    /// Compiles a routine, and makes its scratch planes.
    fn prepare(&mut self, routine: &Routine) -> Result<Prepared, BackendError>;

    /// As [`Backend::prepare`], but compiles only if no backend like this one has compiled `code` before.
    fn prepare_shared(&mut self, code: &Code) -> Result<Prepared, BackendError> {
        self.prepare(&code.routine)
    }

    /// Runs a routine once for each of `steps`, and waits for it.
    fn run(&mut self, routine: Prepared, steps: Range<u32>) -> Result<Outcome, BackendError>;

    /// As [`Backend::run`], but may end early with [`Outcome::Interrupted`]. The first step is always begun.
    fn run_until(&mut self, routine: Prepared, steps: Range<u32>, _: &Interrupt) -> Result<Outcome, BackendError> {
        self.run(routine, steps)
    }

    /// A routine's output planes, as its last run left them.
    fn outputs(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError>;

    /// Frees a routine, and gives its [`Backend::outputs`].
    fn finish(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError>;

    /// About how many words it is best to read or write in one call, when they have to be rearranged on the way.
    fn transfer_words(&self) -> usize {
        1 << 20
    }
}

/// Sets every word of some parts of planes.
pub type Filler<'a> = dyn Fn(&mut [&mut [u32]]) + 'a;

/// A routine, with what backends have compiled it to. Runs whose state planes have the same lengths share it.
pub struct Code {
    pub routine: Routine,
    compiled: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Code {
    /// It keeps this many compiled forms, so that it does not hold on to every device that it has run on.
    const FORMS_KEPT: usize = 4;

    pub fn new(routine: Routine) -> Self {
        Self { routine, compiled: Mutex::default() }
    }

    /// The compiled form of type `T` that `suits` the caller. It is made if there is none.
    pub fn compiled<T: Any + Send + Sync>(
        &self,
        suits: impl Fn(&T) -> bool,
        compile: impl FnOnce() -> Result<T, BackendError>,
    ) -> Result<Arc<T>, BackendError> {
        let forms = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let found = forms().iter().find(|form| form.downcast_ref().is_some_and(&suits)).cloned();
        if let Some(form) = found.and_then(|form| form.downcast().ok()) {
            return Ok(form);
        }
        let (form, mut forms) = (Arc::new(compile()?), forms());
        forms.insert(0, form.clone());
        forms.truncate(Self::FORMS_KEPT);
        Ok(form)
    }
}

/// A flag with which another thread asks a run to end early.
pub struct Interrupt<'a> {
    flag: &'a AtomicBool,
    /// How long the step that is under way may go on after that.
    patience: Duration,
    first_seen: OnceLock<Instant>,
}

impl<'a> Interrupt<'a> {
    pub fn new(flag: &'a AtomicBool, patience: Duration) -> Self {
        Self { flag, patience, first_seen: OnceLock::new() }
    }

    pub fn never() -> Self {
        static UNSET: AtomicBool = AtomicBool::new(false);
        Self::new(&UNSET, Duration::ZERO)
    }

    /// Whether no further step should begin.
    #[inline]
    pub fn is_requested(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
    }

    /// Whether the step that is under way should be abandoned.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.is_requested() && self.first_seen.get_or_init(Instant::now).elapsed() >= self.patience
    }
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
    /// An [`Interrupt`] came, and `step` is the first that was not completed. If it was left midway, the state is
    /// unspecified.
    Interrupted {
        step: u32,
        is_midway: bool,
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
