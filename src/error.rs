//! Everything that can end a run early.

use crate::backend_error::BackendError;
use crate::source::{Diagnostic, Sources, printable};
use std::fmt::{self, Display, Formatter};

/// Why a program could not be compiled, loaded or run.
#[derive(Clone, Debug)]
pub enum Error {
    /// The program, or an expression given with it, is wrong or past a limit.
    Program(Report),
    /// Something that the host gave is wrong, such as a file.
    Input(String),
    /// A line of a loaded text file is wrong. The message is whole, and the other fields are as in [`Place`].
    Data { message: String, file: String, line: usize, column: usize },
    /// The program faulted.
    Fault(Fault),
    /// Two backends disagree.
    Difference(Report),
    /// A [`Canceller`](crate::Canceller) stopped the run, which has completed this step.
    Cancelled { step: u32 },
    /// A backend could not do its work.
    Backend(BackendError),
}

/// Messages about places in a program.
#[derive(Clone, Debug)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    sources: Box<Sources>,
    /// The step, and any row, at which two runs differ.
    difference: Option<(u32, Option<u32>)>,
}

/// A place in a program, in a loaded file, or in a text that the host gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// The file's name, or what the text is, such as `setting` or `expression`.
    pub file: &'a str,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1: in characters, or in cells in a loaded file. It is 1 where a whole line is wrong.
    pub column: usize,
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
    /// The places in the program that it is about, if there are any.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Error::Program(report) | Error::Difference(report) | Error::Fault(Fault { report, .. }) => Some(report),
            Error::Input(_) | Error::Data { .. } | Error::Backend(_) | Error::Cancelled { .. } => None,
        }
    }

    /// The first place that it is about, if there is one.
    pub fn place(&self) -> Option<Place<'_>> {
        if let Error::Data { file, line, column, .. } = self {
            return Some(Place { file, line: *line, column: *column });
        }
        let report = self.report()?;
        Some(report.place(report.diagnostics.first()?))
    }

    /// The step that faulted or differed, or the last that a cancelled run completed. `init` is step 0.
    pub fn step(&self) -> Option<u32> {
        match self {
            Error::Fault(Fault { step, .. }) | Error::Cancelled { step } => Some(*step),
            _ => Some(self.report()?.difference?.0),
        }
    }

    /// The row that faulted or differed. Of the several in [`Fault::rows`], it is the outermost.
    pub fn row(&self) -> Option<u32> {
        match self {
            Error::Fault(fault) => fault.rows.first().map(|(_, row)| *row),
            _ => self.report()?.difference?.1,
        }
    }

    /// Gives the host's texts other names, each from the first of a pair to the second. The library calls them
    /// `setting`, `assertion`, `until`, `recording`, `export` and `expression`.
    pub fn with_names(mut self, names: &[(&str, &str)]) -> Self {
        self.sources().into_iter().for_each(|sources| sources.rename(names));
        self
    }

    /// Lets it show the host's texts in `sources`, which its spans may point into.
    pub(crate) fn with_sources(mut self, sources: &Sources) -> Self {
        self.sources().into_iter().for_each(|own| own.include(sources));
        self
    }

    fn sources(&mut self) -> Option<&mut Sources> {
        match self {
            Error::Program(report) | Error::Difference(report) | Error::Fault(Fault { report, .. }) => {
                Some(&mut report.sources)
            }
            Error::Input(_) | Error::Data { .. } | Error::Backend(_) | Error::Cancelled { .. } => None,
        }
    }

    /// The whole message, with terminal colours if asked for.
    pub fn render(&self, colour: bool) -> String {
        match self {
            Error::Program(report) | Error::Difference(report) | Error::Fault(Fault { report, .. }) => {
                report.render(colour)
            }
            Error::Input(message) | Error::Data { message, .. } => format!("error: {}", printable(message)),
            Error::Cancelled { step } => format!("cancelled after step {step}"),
            Error::Backend(error) => format!("error: {error}"),
        }
    }
}

impl Report {
    pub(crate) fn new(sources: &Sources, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, sources: Box::new(sources.clone()), difference: None }
    }

    /// Says in which step, and in which row, two runs differ.
    pub(crate) fn at(self, step: u32, row: Option<u32>) -> Self {
        Self { difference: Some((step, row)), ..self }
    }

    /// Where one of its diagnostics starts.
    pub fn place(&self, diagnostic: &Diagnostic) -> Place<'_> {
        let (line, column) = self.sources.line_and_column(diagnostic.span);
        Place { file: self.sources.name(diagnostic.span.source), line, column }
    }

    /// The line, counted from 1, on which one of its diagnostics starts.
    pub fn line(&self, diagnostic: &Diagnostic) -> usize {
        self.place(diagnostic).line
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
