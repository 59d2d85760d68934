//! Shows a run's panels when it ends, and writes `--report`.

mod live;
mod progress;

pub use progress::span;

use crate::cli::output::{note, print};
use crate::cli::paths::Paths;
use crate::cli::watch::Watcher;
use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use clap::Args;
use live::Live;
use lusine_interp::panels::{Colours, Detail, Panels, RunReport, Screen, Widget, describe};
use lusine_interp::{Error, Model, Simulation, write_atomically};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;
use terminal_size::{Height, Width};

#[derive(Args)]
#[command(next_help_heading = "Panels")]
pub struct PanelOptions {
    /// Write the run's panels, settings and program as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

/// The panels of one run, wherever they go.
pub struct Showing {
    widgets: Rc<[Widget]>,
    /// Whether they go to the terminal or the pipe, as they do unless `--print` replaces them.
    as_text: bool,
    report: Option<(PathBuf, RunReport)>,
    started: Instant,
}

impl Showing {
    /// If the panels go nowhere, the model is left with no probes to fill.
    pub fn new(options: &PanelOptions, as_text: bool, model: &mut Model, paths: &mut Paths) -> Result<Self, Error> {
        options.report.iter().try_for_each(|path| paths.output(path, "--report"))?;
        let report = options.report.clone().map(|path| (path, RunReport::new(model)));
        let widgets = if as_text || report.is_some() { describe(model)? } else { Vec::new() };
        Ok(Self { widgets: widgets.into(), as_text, report, started: Instant::now() })
    }

    /// What shows a run of `steps` steps as it goes, if standard error is a terminal.
    pub fn live(&self, steps: u32) -> Option<Box<dyn Watcher>> {
        Some(Box::new(Live::new(if self.as_text { self.widgets.clone() } else { Rc::default() }, steps)?))
    }

    /// Writes the report, if one was asked for, of a run that ended with `result`, and passes that on.
    /// There is no simulation if it failed to start.
    pub fn report<T>(&self, simulation: Option<&mut Simulation>, result: Result<T, Error>) -> Result<T, Error> {
        let Some((path, mut report)) = self.report.clone() else { return result };
        let words = super::words().iter().map(|word| word.to_string_lossy().into_owned());
        let quoted = words.map(|word| shlex::try_quote(&word).map_or(word.clone(), String::from));
        report.facts.push(("time".to_owned(), format!("{:.3} s", self.started.elapsed().as_secs_f64())));
        report
            .facts
            .push(("command".to_owned(), quoted.fold("lusine-interp".to_owned(), |line, word| line + " " + &word)));
        let page = report.html(simulation.map(|simulation| (simulation, &*self.widgets)), result.as_ref().err());
        match (write_atomically(&path, |out| out.write_all(page.as_bytes())), result) {
            (Err(unwritten), Err(failure)) => {
                note(unwritten);
                Err(failure)
            }
            (written, result) => written.and(result),
        }
    }

    /// Prints the panels on standard output.
    pub fn print(&self, simulation: &mut Simulation) -> Result<(), Error> {
        if self.widgets.is_empty() && std::io::stderr().is_terminal() {
            note("note: the program has no panels or records to show; --print and --save give its tables");
        }
        let stdout = std::io::stdout();
        let screen = screen(&stdout, terminal_size::terminal_size_of(&stdout));
        print(Panels::read(simulation, &self.widgets, Detail::TEXT)?.text(screen))
    }
}

/// The room and the colours of a stream, less two lines for a prompt or a progress bar and the cursor.
pub fn screen(stream: &impl RawStream, size: Option<(Width, Height)>) -> Screen {
    let colours = match AutoStream::choice(stream) {
        ColorChoice::Never => Colours::None,
        _ if anstyle_query::truecolor() => Colours::Rgb,
        _ => Colours::Ansi256,
    };
    match size.or(stream.is_terminal().then_some((Width(80), Height(24)))) {
        Some((Width(columns), Height(lines))) => {
            Screen { columns: columns.into(), lines: Some(usize::from(lines).saturating_sub(2)), colours }
        }
        None => Screen { colours, ..Screen::PLAIN },
    }
}
