//! The options that look for what is wrong with a run: traps, the audit of draws, and traces.

use super::output::note;
use super::paths::Paths;
use super::tracing::{Expected, Tracing};
use clap::{Args, ValueEnum};
use lusine_interp::{AUDIT_BLOCKS, Audit, Error, Model, Simulation, Tracer, Trap};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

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
    pub trace: Option<PathBuf>,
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
    /// What follows `--trace` and `--verify`, if either is given. It has no file to write yet.
    pub fn tracing(&self, model: &mut Model, paths: &mut Paths) -> Result<Option<Tracing>, Error> {
        if self.trace.is_none() && self.verify.is_none() {
            return Ok(None);
        }
        let tracer = Tracer::new(model);
        let expected =
            self.verify.as_deref().map(|path| Expected::open(path, &tracer, model.first_step())).transpose()?;
        self.verify.iter().for_each(|path| paths.input(path));
        Ok(Some(Tracing { tracer, file: None, expected }))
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
