//! The options that look for what is wrong with a run: traps, the audit of draws, and traces.

use super::output::note;
use super::paths::Paths;
use super::watch::Watcher;
use clap::{Args, ValueEnum};
use lusine_interp::{AUDIT_BLOCKS, Audit, Error, Model, Simulation, Trace, TraceWriter, Tracer, Trap};
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(next_help_heading = "Finding bugs")]
pub struct DiagnoseOptions {
    #[command(flatten)]
    pub trap: TrapOption,
    /// Stop where one random word is drawn a second time
    #[arg(long)]
    pub audit_draws: bool,
    /// A stream that is drawn again on purpose: the text of its fnv1a key
    #[arg(long, value_name = "STREAM", requires = "audit_draws")]
    allow_reuse: Vec<String>,
    /// Write a digest of each column at each step
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Check the run against a trace, for as many steps as that has unless --steps says otherwise
    #[arg(long, value_name = "FILE")]
    verify: Option<PathBuf>,
}

#[derive(Args)]
pub struct TrapOption {
    /// Stop at the operation that first makes a NaN, or an infinity
    #[arg(long, value_enum, value_name = "VALUE")]
    trap: Option<TrapName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TrapName {
    Nan,
    Inf,
}

impl TrapOption {
    pub fn get(&self) -> Option<Trap> {
        self.trap.map(|name| if matches!(name, TrapName::Nan) { Trap::Nan } else { Trap::Infinity })
    }
}

impl DiagnoseOptions {
    /// The watcher for `--trace` and `--verify`, if either is given.
    pub fn tracing(&self, model: &mut Model, paths: &mut Paths) -> Result<Option<Tracing>, Error> {
        if self.trace.is_none() && self.verify.is_none() {
            return Ok(None);
        }
        let tracer = Tracer::new(model);
        let expected =
            self.verify.as_deref().map(|path| Expected::read(path, &tracer, model.first_step())).transpose()?;
        self.verify.iter().for_each(|path| paths.input(path));
        self.trace.iter().try_for_each(|path| paths.output(path, "--trace"))?;
        let has_data = |path: &&Path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        let earlier = self.trace.as_deref().filter(|_| model.first_step() > 0).filter(has_data).map(Trace::read);
        let earlier = earlier.transpose()?.map(|(trace, _)| trace);
        Ok(Some(Tracing { tracer, path: self.trace.clone(), earlier, writer: None, expected }))
    }

    pub fn audit(&self, simulation: &mut Simulation, steps: u32) -> Result<(), Error> {
        if self.audit_draws {
            if io::stderr().is_terminal() {
                note("note: auditing the draws on one CPU thread, before the run");
            }
            let Audit { draws, step, is_full } = simulation.audit_draws(steps, &self.allow_reuse)?;
            let extent = match is_full {
                true => format!(
                    "partway through step {step}, where it reached its limit of {AUDIT_BLOCKS} blocks; a smaller size lets it check more steps"
                ),
                false => format!("the end of step {step}"),
            };
            note(format!("note: no word is drawn twice in the {draws} draws that the audit checked, up to {extent}"));
        }
        Ok(())
    }

    /// Says which columns hold NaN at the end of a run.
    pub fn note_nan(&self, simulation: &mut Simulation) -> Result<(), Error> {
        if self.trap.get() == Some(Trap::Nan) {
            return Ok(());
        }
        let columns = simulation.columns_with_nan()?;
        if !columns.is_empty() {
            note(format!(
                "note: there is NaN in {}; unless it was loaded, --trap nan stops where it is made",
                columns.join(", ")
            ));
        }
        Ok(())
    }
}

pub struct Tracing {
    tracer: Tracer,
    path: Option<PathBuf>,
    /// What the file held, in a resumed run that has not yet carried it on.
    earlier: Option<Trace>,
    writer: Option<TraceWriter<BufWriter<File>>>,
    expected: Option<Expected>,
}

struct Expected {
    name: String,
    trace: Trace,
    /// The step from which the run started.
    first_step: u32,
}

impl Expected {
    fn read(path: &Path, tracer: &Tracer, first_step: u32) -> Result<Self, Error> {
        let ((trace, is_complete), name) = (Trace::read(path)?, path.display().to_string());
        let (shared, added): (Vec<_>, Vec<_>) =
            tracer.names().cloned().partition(|column| trace.columns.contains(column));
        let gone: Vec<_> = trace
            .columns
            .iter()
            .filter(|column| !shared.contains(column))
            .map(|column| column.escape_debug().to_string())
            .collect();
        let changing = trace.changing_columns();
        if shared.is_empty() || !(changing.is_empty() || changing.iter().any(|column| shared.contains(column))) {
            return Err(Error::Input(format!(
                "the trace {name} is of another program: this one has none of the columns that change in it"
            )));
        }
        for (columns, place) in
            [(added, "the trace"), (gone, "the program")].into_iter().filter(|(columns, _)| !columns.is_empty())
        {
            note(format!("note: not checked, since {place} lacks them: {}", columns.join(", ")));
        }
        if !is_complete {
            note(format!("note: the trace is cut short after step {}", trace.last_step()));
        }
        Ok(Self { name, trace, first_step })
    }
}

impl Tracing {
    /// The step at which the trace being verified ends.
    pub fn last_step(&self) -> Option<u32> {
        self.expected.as_ref().map(|expected| expected.trace.last_step())
    }

    fn write(&mut self, write: impl FnOnce(&mut TraceWriter<BufWriter<File>>) -> io::Result<()>) -> Result<(), Error> {
        let Some(path) = &self.path else { return Ok(()) };
        let written = match &mut self.writer {
            Some(writer) => write(writer),
            None => {
                File::create(path).and_then(|file| write(self.writer.insert(TraceWriter::new(BufWriter::new(file)))))
            }
        };
        written.map_err(|error| Error::Input(format!("cannot write {}: {error}", path.display())))
    }
}

impl Watcher for Tracing {
    fn patience(&self, _step: u32) -> u32 {
        Tracer::PATIENCE
    }

    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let trace = self.tracer.collect(simulation)?;
        if let Some((earlier, path)) = self.earlier.take().zip(self.path.as_ref()) {
            let before = earlier.before(&trace).ok_or_else(|| {
                let (name, step) = (path.display(), trace.first_step);
                Error::Input(format!("cannot carry on the trace {name}: it does not have this run's state at step {step}; remove it, or choose another name"))
            })?;
            self.write(|writer| writer.write(&before))?;
        }
        self.write(|writer| writer.write(&trace))?;
        let Some(expected) = &self.expected else { return Ok(()) };
        self.tracer.verify(simulation, &trace, &expected.trace, &expected.name)
    }

    fn end(&mut self, simulation: &mut Simulation, failure: Option<&Error>) -> Result<(), Error> {
        if self.writer.is_some() {
            self.write(TraceWriter::finish)?;
        }
        let Some(Expected { name, trace, first_step }) = self.expected.as_ref().filter(|_| failure.is_none()) else {
            return Ok(());
        };
        let (first, last) = (trace.first_step.max(*first_step), trace.last_step().min(simulation.steps_done()));
        let has = format!("steps {} to {}", trace.first_step, trace.last_step());
        if first > last {
            return Err(Error::Input(format!("nothing was verified: {name} has {has}, and the run has none of those")));
        }
        note(format!("note: steps {first} to {last} match the trace, which has {has}"));
        Ok(())
    }
}
