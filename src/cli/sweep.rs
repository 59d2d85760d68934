//! The `sweep` subcommand.

use super::arguments::{EngineOptions, Source};
use super::diagnose::TrapOption;
use super::failure::Failure;
use super::output::{note, print_with};
use super::panels::span;
use super::paths::Paths;
use super::signals::{self, Signals, Wait};
use clap::{Args, value_parser};
use lusine_interp::sweep::{Event, Outputs, Plan, RunFault, Seeds, Shard, Sweep, Tally, Vary, merge};
use lusine_interp::{DEFAULT_MAX_TURNS, Error, MAX_STEP, Setup, Trap, printable};
use std::io::{ErrorKind, IsTerminal, stderr};
use std::path::PathBuf;
use std::time::Instant;

/// This many faults are shown in full. Each later one gets the first line of its message.
const FAULTS_IN_FULL: u64 = 3;

const EXAMPLES: &str = "\
Examples:
  lusine-interp sweep seir.lus --seeds 0..200 --vary p.r0=1.5,2,2.5 --steps 220 --record out.ill -o runs.parquet
  lusine-interp sweep seir.lus --seeds 0..200 --every 1 --summary summary.csv --report bands.html
  lusine-interp sweep seir.lus --seeds 0..9000 --shard 3/50 -o part-3.parquet
  lusine-interp sweep --merge part-*.parquet -o runs.parquet

If a sweep is killed, repeat its command and it carries on.";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("program", |program| program.required_unless_present("merge")))]
pub struct SweepOptions {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    runs: Runs,
    #[command(flatten)]
    trap: TrapOption,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Args)]
#[command(next_help_heading = "The runs")]
struct Runs {
    /// The seeds at each setting: a range such as 0..200, which leaves out 200, or a list
    #[arg(long, value_name = "SEEDS", conflicts_with = "seed", allow_hyphen_values = true)]
    seeds: Option<Seeds>,
    /// Give a host value each of a list, as in p.r0=1.5,2, or of a range FIRST:LAST:STEP, which includes LAST
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Vec<String>,
    /// Take settings from each row of a file whose header names them
    #[arg(long, value_name = "FILE")]
    vary_file: Vec<PathBuf>,
    /// How many steps each run takes [default: 100, or no limit with --until]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_STEP)))]
    steps: Option<u32>,
    /// Run until step N, counting from the start and not from a checkpoint
    #[arg(long, value_name = "N", conflicts_with = "steps", value_parser = value_parser!(u32).range(..=i64::from(MAX_STEP)))]
    to_step: Option<u32>,
    /// End each run after the first step at which this holds
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    until: Option<String>,
    /// Start every run from this checkpoint
    #[arg(long, value_name = "FILE.npz")]
    resume: Option<PathBuf>,
    /// Give this a column of the table [default: each field of a record that is not host]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    record: Vec<String>,
    /// Record every N steps [default: only each run's last step]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    every: Option<u32>,
    /// Make only one share of the runs, counted from 0
    #[arg(long, value_name = "I/N", requires = "output")]
    shard: Option<Shard>,
    /// A run faults unless this holds after every step
    #[arg(long = "assert", value_name = "EXPR", allow_hyphen_values = true)]
    assertions: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Files")]
struct Files {
    /// Write the table to .csv, .csv.gz or .parquet [default: print it, unless there is another output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the mean, the deviation and the 5, 50 and 95% points over the seeds, for each setting and step
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Draw those as bands, in one self-contained page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Replace a table that exists, or another sweep's unfinished work
    #[arg(long)]
    overwrite: bool,
    /// Join the tables of shards, and run nothing
    #[arg(long, value_name = "FILES", num_args = 1.., conflicts_with_all = ["Source", "Runs", "trap"])]
    merge: Vec<PathBuf>,
}

pub fn sweep(options: &SweepOptions) -> Result<(), Failure> {
    let Files { output, summary, report, overwrite, merge: parts } = &options.files;
    let outputs = Outputs {
        table: output.clone(),
        summary: summary.clone(),
        report: report.clone(),
        overwrite: *overwrite,
        command: Some(command_line(super::words().iter().map(|word| word.to_string_lossy().into_owned()))),
        repeat: command_line(options.alone()),
    };
    let mut display = Display::default();
    let tally = if parts.is_empty() {
        options.run(&outputs, &mut display)
    } else if outputs.journal().is_none() {
        Err(Error::Input("--merge needs a file to write; give one with -o".to_owned()).into())
    } else {
        let _locks = lock(&outputs, parts)?;
        merge(parts, &outputs, |event| display.show(event)).map_err(Failure::from)
    };
    display.clear();
    let Tally { runs, faulted } = tally?;
    if faulted > 0 {
        let unlisted = faulted - display.faults;
        let unlisted = if unlisted > 0 { format!("; {unlisted} are not listed above") } else { String::new() };
        note(format!("error: {faulted} of {runs} runs faulted, and the table leaves them out{unlisted}"));
        return Err(Failure::Told(1));
    }
    Ok(())
}

impl SweepOptions {
    fn run(&self, outputs: &Outputs, display: &mut Display) -> Result<Tally, Failure> {
        let Runs { seeds, vary, vary_file, steps, to_step, until, resume, record, every, shard, assertions } =
            &self.runs;
        let vary = vary.iter().cloned().map(Vary::Text).chain(vary_file.iter().cloned().map(Vary::File)).collect();
        let (seeds, record) = (seeds.clone(), record.clone());
        let plan = Plan { seeds, vary, steps: *steps, to_step: *to_step, record, every: *every };
        let program = self.source.compile()?;
        let (until, resume, assertions, trap) = (until.clone(), resume.clone(), assertions.clone(), self.trap.get());
        let setup = Setup { engine: self.engine.open()?, until, resume, assertions, trap, ..self.source.setup() };
        let mut sweep = Sweep::new(&program, &setup, &plan)?;
        sweep.take_notes().iter().for_each(|text| note(format!("note: {text}")));
        if setup.until.is_some() && every.is_none() && (outputs.summary.is_some() || outputs.report.is_some()) {
            note("note: the summary has a row for each step at which runs ended, over just those runs");
        }
        if plan.seeds.as_ref().is_some_and(|seeds| seeds.count() == 1) {
            note("note: --seeds names one seed; for several, write a range such as 0..200");
        }

        let (_locks, shard) = (lock(outputs, sweep.input_files())?, shard.unwrap_or(Shard::WHOLE));
        let runs = shard.runs(sweep.runs());
        display.runs = runs.end - runs.start;
        if outputs.journal().is_none() {
            let mut tally = Ok(Tally { runs: display.runs, faulted: 0 });
            display.is_quiet = std::io::stdout().is_terminal();
            print_with(|out| {
                match sweep.print(shard, out, &outputs.repeat, |event| display.show(event)) {
                    Err(error) if error.kind() == ErrorKind::Other => tally = Err(error.downcast::<Error>()?),
                    printed => tally = Ok(printed?),
                }
                Ok(())
            })?;
            return Ok(tally?);
        }
        let (signals, canceller) = (Signals::catch(Wait::Briefly)?, sweep.canceller());
        let tally = sweep.write(shard, outputs, |event| {
            signals.caught().iter().for_each(|_| canceller.cancel());
            display.show(event);
        });
        signals.release();
        if let (Err(Error::Cancelled { .. }), Some(signal)) = (&tally, signals.caught()) {
            display.clear();
            note("interrupted; repeat the command to carry on");
            signals::die_of(signal);
            return Err(Failure::Told(128 | signal));
        }
        Ok(tally?)
    }

    /// The options that any one run would have alone, apart from its own settings, seed and steps.
    fn alone(&self) -> Vec<String> {
        let (source, runs) = (&self.source, &self.runs);
        let mut words = Vec::from_iter(source.program.iter().map(|path| path.display().to_string()));
        let mut add = |option: &str, value: String| words.extend([option.to_owned(), value]);
        source.example.iter().for_each(|example| add("--example", example.name.to_owned()));
        source.settings.iter().for_each(|setting| add("--set", setting.clone()));
        for (name, extent) in &source.sizes {
            add("--size", format!("{name}={}", extent.iter().map(u32::to_string).collect::<Vec<_>>().join("x")));
        }
        source.loads.iter().for_each(|(name, file)| add("--load", format!("{name}={}", file.display())));
        source.renames.iter().for_each(|(field, header)| add("--rename", format!("{field}={header}")));
        if source.max_turns != DEFAULT_MAX_TURNS {
            add("--max-turns", source.max_turns.to_string());
        }
        runs.resume.iter().for_each(|file| add("--resume", file.display().to_string()));
        runs.until.iter().for_each(|condition| add("--until", condition.clone()));
        runs.assertions.iter().for_each(|condition| add("--assert", condition.clone()));
        self.trap
            .get()
            .iter()
            .for_each(|trap| add("--trap", if *trap == Trap::Nan { "nan" } else { "inf" }.to_owned()));
        runs.record.iter().for_each(|expression| add("--print", expression.clone()));
        words
    }
}

/// Checks that the outputs can be written and are none of the inputs, and locks them.
fn lock(outputs: &Outputs, inputs: &[PathBuf]) -> Result<Paths, Error> {
    let mut paths = Paths::default();
    inputs.iter().for_each(|path| paths.input(path));
    let named = [(&outputs.table, "-o"), (&outputs.summary, "--summary"), (&outputs.report, "--report")];
    for (path, option) in named.into_iter().chain([(&outputs.receipt(), "-o"), (&outputs.journal(), "the sweep")]) {
        path.iter().try_for_each(|path| paths.output(path, option))?;
    }
    Ok(paths)
}

fn command_line(words: impl IntoIterator<Item = String>) -> String {
    words.into_iter().fold("lusine-interp".to_owned(), |line, word| line + " " + &quote(&word))
}

/// A word as a shell takes it. One such as `p.r0=2` needs no quotes after a command's name.
fn quote(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./=,:".contains(letter));
    if is_plain { word.to_owned() } else { shlex::try_quote(word).map_or(word.to_owned(), String::from) }
}

/// Tells of faults, and on a terminal keeps one line of progress.
#[derive(Default)]
struct Display {
    runs: u64,
    faults: u64,
    /// When progress was first seen, and how many runs were done then.
    first: Option<(Instant, u64)>,
    has_line: bool,
    /// Whether the table is going to the terminal, where a line of progress would spoil it.
    is_quiet: bool,
}

impl Display {
    fn show(&mut self, event: Event) {
        self.clear();
        match event {
            Event::CarriedOn(done) => {
                note(format!("note: carrying on, with {done} of {} runs done already", self.runs))
            }
            Event::AlreadyDone => note("note: the table is there already, and is left as it is"),
            Event::Fault { fault, repeat } => self.show_fault(fault, repeat),
            Event::Progress(done) if !self.is_quiet && stderr().is_terminal() => {
                let (started, before) = *self.first.get_or_insert((Instant::now(), done));
                let left = started.elapsed().as_secs_f64() * (self.runs - done) as f64 / (done - before) as f64;
                let left = if left.is_finite() { format!(", {} left", span(left)) } else { String::new() };
                anstream::eprint!("{done} of {} runs{left}", self.runs);
                self.has_line = true;
            }
            Event::Progress(_) => {}
        }
    }

    fn show_fault(&mut self, fault: &RunFault, repeat: &str) {
        self.faults += 1;
        let lines = fault.message.lines().take(if self.faults <= FAULTS_IN_FULL { usize::MAX } else { 1 });
        lines.for_each(|line| note(printable(line)));
        let mut command = repeat.to_owned();
        command.extend(fault.settings.iter().map(|setting| format!(" --set {}", quote(setting))));
        if fault.uses_seed {
            command += &format!(" --seed {}", fault.seed);
        }
        note(format!("That was run {}. To repeat it alone:", fault.run));
        note(format!("  {} --to-step {}\n", printable(&command), fault.step));
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.has_line) {
            anstream::eprint!("\r{:60}\r", "");
        }
    }
}
