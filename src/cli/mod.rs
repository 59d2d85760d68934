//! The command line: a thin layer on the library.

mod adapters;
mod arguments;
mod debug;
mod diagnose;
mod failure;
mod files;
mod memory;
mod output;
mod page;
mod panels;
mod paths;
mod run;
mod series;
mod signals;
mod sweep;
mod timing;
mod tracing;
mod watch;

use arguments::{Arguments, Command, Source};
use clap::{CommandFactory, Parser};
use failure::Failure;
use lusine_interp::{Error, Example, Listing, Model, Program, Setup};
use output::{note, print};
use std::ffi::OsString;
use std::sync::OnceLock;
use std::time::Instant;

pub use failure::OPTIONS;
pub use memory::Allocator;

/// The words of the command line. Under Python they are not the process's own.
static WORDS: OnceLock<Vec<OsString>> = OnceLock::new();

/// Runs the command, whose name is the first of `words`, and gives its exit status. It sets the process's limits and
/// signal handlers, so the process should then end.
///
/// # Safety
///
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn main(words: Vec<OsString>) -> u8 {
    let started = Instant::now();
    // SAFETY: the caller has the only thread.
    unsafe { lusine_interp::quiet_drivers() };
    let words = WORDS.get_or_init(|| words);
    memory::limit();
    signals::survive_file_limit();
    lusine_interp::with_standard_floats(|| {
        let checked = arguments::check_first_word().map_err(Failure::from);
        checked.and_then(|()| execute(Arguments::parse_from(words), started)).map_or_else(Failure::report, |()| 0)
    })
}

/// The words that follow the command's name.
fn words() -> &'static [OsString] {
    WORDS.get().and_then(|words| words.get(1..)).unwrap_or_default()
}

fn execute(arguments: Arguments, started: Instant) -> Result<(), Failure> {
    let done = match arguments.command {
        None => return run::run(&arguments, started),
        Some(Command::Sweep(options)) => return sweep::sweep(&options),
        Some(Command::Check(source)) => source.model(&source.setup())?.compile(),
        Some(Command::Emit { source, wgsl, .. }) => {
            print(source.model(&source.setup())?.emit(if wgsl { Listing::Wgsl } else { Listing::Ir })?)
        }
        Some(Command::Page(options)) => page::write(&options),
        Some(Command::Debug(options)) => debug::debug(&options),
        Some(Command::Adapters { test, adapter }) => adapters::list(test, adapter.as_deref()),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Some(Command::Examples { name: Some(example) }) => print(example.text),
        Some(Command::Examples { name: None }) => {
            Example::ALL.iter().try_for_each(|example| print(format!("{:12}{}\n", example.name, example.summary())))
        }
    };
    Ok(done?)
}

impl Source {
    fn setup(&self) -> Setup {
        Setup {
            settings: self.settings.clone(),
            sizes: self.sizes.clone(),
            loads: self.loads.clone(),
            renames: self.renames.clone(),
            seed: self.seed,
            max_turns: self.max_turns,
            ..Setup::default()
        }
    }

    fn compile(&self) -> Result<Program, Error> {
        match (self.example, &self.program) {
            (Some(example), _) => Program::from_text(&format!("{}.lus", example.name), example.text),
            (None, path) => Program::from_file(path.as_ref().expect("clap requires a file or an example")),
        }
    }

    fn model(&self, setup: &Setup) -> Result<Model, Error> {
        let mut model = Model::load(&self.compile()?, setup)?;
        model.take_notes().iter().for_each(|text| note(format!("note: {text}")));
        Ok(model)
    }
}
