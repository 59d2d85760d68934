//! `debug`: feeds the debugger lines, from a terminal or from a pipe.

use super::arguments::Source;
use super::diagnose::TrapOption;
use super::output::{note, print};
use clap::Args;
use lusine_interp::{CpuOptions, Debugger, Error, Setup};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor};
use std::io::IsTerminal;
use std::path::PathBuf;

const PROMPT: &str = "(lusine) ";

#[derive(Args)]
pub struct DebugOptions {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    trap: TrapOption,
    /// Stop after a step at which this does not hold
    #[arg(long = "assert", value_name = "EXPR", allow_hyphen_values = true)]
    assertions: Vec<String>,
    /// Where `continue` stops if nothing else does
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// Start from a checkpoint instead of init
    #[arg(long, value_name = "FILE.npz")]
    resume: Option<PathBuf>,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

pub fn debug(options: &DebugOptions) -> Result<(), Error> {
    let setup = Setup {
        trap: options.trap.get(),
        assertions: options.assertions.clone(),
        resume: options.resume.clone(),
        ..options.source.setup()
    };
    let cpu = CpuOptions { threads: options.threads.map(usize::from), ..CpuOptions::default() };
    let (mut debugger, greeting) = Debugger::start(options.source.model(&setup)?, &cpu, options.steps)?;
    let unreadable = |error: ReadlineError| Error::Input(format!("cannot read a command: {error}"));
    let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor = Editor::<Vocabulary, DefaultHistory>::with_config(config).map_err(unreadable)?;
    let (commands, names) = debugger.vocabulary();
    let commands = commands.into_iter().map(|command| command + " ").collect();
    editor.set_helper(Some(Vocabulary { commands, names }));

    let at_terminal = std::io::stdin().is_terminal();
    if at_terminal {
        note("`help` lists the commands, and Tab completes them and the program's names.");
        super::signals::on_ctrl_c(debugger.interrupt())?;
    }
    print(greeting)?;
    loop {
        let line = match editor.readline(if at_terminal { PROMPT } else { "" }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(unreadable(error)),
        };
        // What is pasted may have several lines.
        for command in line.split(['\r', '\n']) {
            match debugger.command(command) {
                Ok(Some(output)) => print(output)?,
                Ok(None) => return Ok(()),
                Err(error) => super::failure::show(&error),
            }
        }
    }
}

/// Completes the first word of a line as a command, and any other as a name.
struct Vocabulary {
    commands: Vec<String>,
    names: Vec<String>,
}

impl Completer for Vocabulary {
    type Candidate = String;

    fn complete(&self, line: &str, end: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..end].trim_end_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '.'));
        let words = if before.trim().is_empty() { &self.commands } else { &self.names };
        Ok((before.len(), words.iter().filter(|word| word.starts_with(&line[before.len()..end])).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for Vocabulary {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Vocabulary {}
impl rustyline::validate::Validator for Vocabulary {}
impl rustyline::Helper for Vocabulary {}
