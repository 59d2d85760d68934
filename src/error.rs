//! Everything that can end a run early.

use crate::backend::BackendError;
use crate::source::{Diagnostic, Sources, printable};
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

/// Why a program could not be compiled, loaded or run.
#[derive(Clone, Debug)]
pub enum Error {
    /// The program, or an expression given with it, is wrong or past a limit.
    Program(Report),
    /// An option or an input file is wrong.
    Input(String),
    /// The program faulted.
    Fault(Fault),
    /// Two backends disagree.
    Difference(Report),
    /// A [`Canceller`](crate::Canceller) stopped the run, which has completed this step.
    Cancelled { step: u32 },
    /// A backend could not do its work.
    Backend(BackendError),
    /// A signal ended the run after this step, once its checkpoint, if it takes one, had been written.
    Interrupted { signal: u8, step: u32, checkpoint: Option<PathBuf> },
}

/// Messages about places in a program.
#[derive(Clone, Debug)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    sources: Box<Sources>,
}

/// What stopped a program, and where.
#[derive(Clone, Debug)]
pub struct Fault {
    /// 0 for `init`.
    pub step: u32,
    /// Each table whose rows were being worked through, outermost first, with the row that faulted.
    pub rows: Vec<(String, u32)>,
    pub report: Report,
}

impl Error {
    /// The status with which the command line exits.
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Fault(_) | Error::Cancelled { .. } => 1,
            Error::Program(_) | Error::Input(_) | Error::Backend(BackendError::Limit(_)) => 2,
            Error::Difference(_) => 3,
            Error::Backend(BackendError::Device(_)) => 4,
            Error::Interrupted { signal, .. } => 128 | signal,
        }
    }

    /// The places in the program that it is about, if there are any.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Error::Program(report) | Error::Difference(report) | Error::Fault(Fault { report, .. }) => Some(report),
            Error::Input(_) | Error::Backend(_) | Error::Cancelled { .. } | Error::Interrupted { .. } => None,
        }
    }

    /// Lets it show the host's texts in `sources`, which its spans may point into.
    pub(crate) fn with_sources(mut self, sources: &Sources) -> Self {
        if let Error::Program(report) | Error::Difference(report) | Error::Fault(Fault { report, .. }) = &mut self {
            report.sources.include(sources);
        }
        self
    }

    /// The whole message, with terminal colours if asked for.
    pub fn render(&self, colour: bool) -> String {
        match self {
            Error::Program(report) | Error::Difference(report) | Error::Fault(Fault { report, .. }) => {
                report.render(colour)
            }
            Error::Input(message) => format!("error: {}", printable(message)),
            Error::Cancelled { step } => format!("cancelled after step {step}"),
            Error::Backend(error) => format!("error: {error}"),
            Error::Interrupted { step, checkpoint: None, .. } => format!("interrupted after step {step}"),
            Error::Interrupted { step, checkpoint: Some(checkpoint), .. } => {
                format!(
                    "interrupted after step {step}; go on with --resume {}",
                    printable(&checkpoint.to_string_lossy())
                )
            }
        }
    }
}

impl Report {
    pub(crate) fn new(sources: &Sources, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, sources: Box::new(sources.clone()) }
    }

    /// The line, counted from 1, on which one of its diagnostics starts.
    pub fn line(&self, diagnostic: &Diagnostic) -> usize {
        self.sources.line_and_column(diagnostic.span).0
    }

    fn render(&self, colour: bool) -> String {
        let render = |diagnostic| self.sources.render(diagnostic, colour).trim_end().to_owned();
        self.diagnostics.iter().map(render).collect::<Vec<_>>().join("\n\n")
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

impl From<BackendError> for Error {
    fn from(error: BackendError) -> Self {
        Error::Backend(error)
    }
}
