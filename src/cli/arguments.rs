//! The command line's syntax.

use super::debug::DebugOptions;
use super::diagnose::DiagnoseOptions;
use super::files::{FileOptions, name_and_file};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, value_parser};
use lusine_interp::{DEFAULT_MAX_TURNS, Error, Example, Jit, MAX_SEED, MAX_STEP, SimdLevel, parse_size};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  lusine-interp --example pi
  lusine-interp --example ink --backend gpu --steps 500
  lusine-interp --example ising --backend both --seed 7 --print checks
  lusine-interp --example heat --steps 1000 --save plate.heat=heat.png --report run.html
  lusine-interp model.lus --load drops=start.csv --record 'mean(drops.at.x)=drift.csv' --checkpoint run.npz
  lusine-interp debug model.lus --trap nan

Exit status:
  0  it ran
  1  the program faulted, or an assertion, trap or audit stopped it
  2  a bad call, program or input file, or past a limit
  3  the backends, or a run and its trace, differ
  4  there is no usable GPU adapter, or the device failed";

const COMPLETION_EXAMPLES: &str = "\
Examples:
  source <(lusine-interp completions bash)     in ~/.bashrc
  source <(lusine-interp completions zsh)      in ~/.zshrc, after compinit
  lusine-interp completions fish | source      in ~/.config/fish/config.fish";

/// Runs Lusine stochastic simulations with the same bits on any CPU and any GPU.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub engine: EngineOptions,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub panels: super::panels::PanelOptions,
    #[command(flatten)]
    pub files: FileOptions,
    #[command(flatten)]
    pub diagnose: DiagnoseOptions,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a program without running it
    Check(Source),
    /// Run a program many times, over seeds and settings, into one table
    Sweep(Box<super::sweep::SweepOptions>),
    /// Step through a program on the CPU, forwards and backwards
    Debug(DebugOptions),
    /// Print a program's IR, or its shaders
    Emit {
        #[command(flatten)]
        source: Source,
        /// Print the WGSL that the GPU runs
        #[arg(long)]
        wgsl: bool,
        /// Print the IR that both backends run (the default)
        #[arg(long, conflicts_with = "wgsl")]
        ir: bool,
    },
    /// Write a web page that runs a program through WebGPU
    Page(super::page::PageOptions),
    /// List the GPU adapters
    Adapters {
        /// Test each one, and print a report to paste into a bug report
        #[arg(long)]
        test: bool,
        /// Only those with this in their name
        #[arg(long, value_name = "NAME")]
        adapter: Option<String>,
    },
    /// List the built-in examples, or print one
    Examples {
        /// The example whose source to print
        #[arg(value_parser = example())]
        name: Option<Example>,
    },
    /// Print a shell's completion script
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

/// A program, and what is decided when it is loaded.
#[derive(Args)]
pub struct Source {
    /// The program's file
    #[arg(value_name = "PROGRAM.lus", required_unless_present = "example")]
    pub program: Option<PathBuf>,
    /// Use a built-in example instead of a file
    #[arg(long, value_name = "NAME", value_parser = example(), conflicts_with = "program", hide_possible_values = true)]
    pub example: Option<Example>,
    /// Write a host value, as in settings.drops=1000
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub settings: Vec<String>,
    /// Size a lattice that declares no size, as in lamps=64x4
    #[arg(long = "size", value_name = "LATTICE=WxH", value_parser = parse_size)]
    pub sizes: Vec<(String, Vec<u32>)>,
    /// Fill a table, lattice or record from a text, NumPy or Parquet file, or one column as in drops.at=at.npy
    #[arg(long = "load", value_name = "TABLE=FILE", value_parser = name_and_file)]
    pub loads: Vec<(String, PathBuf)>,
    /// Load a field from a column with another name, as in edges.target=dest
    #[arg(long = "rename", value_name = "TABLE.FIELD=HEADER", value_parser = field_and_header)]
    pub renames: Vec<(String, String)>,
    /// The seed of `random`, from 0 to 2^63 - 1 [default: 0, or the checkpoint's]
    #[arg(long, value_name = "N", allow_negative_numbers = true, overrides_with = "seed", value_parser = seed)]
    pub seed: Option<u64>,
    /// How many turns a function's `while` may take
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_TURNS)]
    pub max_turns: u32,
}

#[derive(Args)]
#[command(next_help_heading = "Where it runs")]
pub struct EngineOptions {
    /// `both` compares all state after init and after every step
    #[arg(long, value_enum, default_value_t = BackendName::Cpu)]
    pub backend: BackendName,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// CPU instructions [default: the best there is]
    #[arg(long, value_name = "LEVEL", value_parser = simd_level(), ignore_case = true)]
    pub simd: Option<SimdLevel>,
    /// When the CPU generates machine code: `auto` does once it will pay
    #[arg(long, value_name = "WHEN", value_parser = jit(), ignore_case = true, default_value_t)]
    pub jit: Jit,
    /// The GPU adapter with this in its name [default: the first hardware one]
    #[arg(long, value_name = "NAME")]
    pub adapter: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum BackendName {
    Cpu,
    Gpu,
    Both,
}

#[derive(Args)]
#[command(next_help_heading = "The run")]
pub struct RunOptions {
    /// How many steps to run; 0 runs init only [default: 100, or no limit with --until]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_STEP)))]
    pub steps: Option<u32>,
    /// Run until step N, counting from the start and not from a checkpoint; nothing if it is there already
    #[arg(long, value_name = "N", conflicts_with = "steps", value_parser = value_parser!(u32).range(..=i64::from(MAX_STEP)))]
    pub to_step: Option<u32>,
    /// Stop after the first step at which this holds
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub until: Option<String>,
    /// Fault unless this holds after every step
    #[arg(long = "assert", value_name = "EXPR", allow_hyphen_values = true)]
    pub assertions: Vec<String>,
    /// Print this after the run as a line of JSON, instead of the panels
    #[arg(long = "print", value_name = "EXPR", allow_hyphen_values = true)]
    pub prints: Vec<String>,
    /// Report the time to the first step, and the time a step
    #[arg(long)]
    pub timing: bool,
}

/// Refuses a first word that looks like a subcommand and is neither that nor a file. Clap would take it for the
/// program, and blame the word after it.
pub fn check_first_word() -> Result<(), Error> {
    let Some(word) = super::words().first().and_then(|word| word.to_str()) else { return Ok(()) };
    let command = Arguments::command();
    let names: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
    let is_bare =
        !word.starts_with('-') && word.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    let is_file = Path::new(word).metadata().is_ok_and(|found| !found.is_dir());
    if !is_bare || is_file || word == "help" || names.contains(&word) {
        return Ok(());
    }
    let distance = |name: &&&str| strsim::damerau_levenshtein(name, &word.to_lowercase());
    let advice = if Path::new(&format!("{word}.lus")).is_file() {
        format!("did you mean `{word}.lus`?")
    } else if Example::named(word).is_some() {
        format!("did you mean `--example {word}`?")
    } else if let Some(name) = names.iter().min_by_key(distance).filter(|name| distance(name) <= 2) {
        format!("did you mean `{name}`?")
    } else {
        format!("a program runs with `lusine-interp PROGRAM.lus`, and the subcommands are {}", names.join(", "))
    };
    Err(Error::Input(format!("there is no subcommand or file `{word}`; {advice}")))
}

fn field_and_header(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(field, header)| !field.is_empty() && !header.is_empty());
    let (field, header) = parts.ok_or("write a field and its name in the file, as in edges.target=dest")?;
    Ok((field.to_owned(), header.to_owned()))
}

fn simd_level() -> impl TypedValueParser<Value = SimdLevel> {
    PossibleValuesParser::new(SimdLevel::ALL.map(SimdLevel::name)).try_map(|name| name.parse::<SimdLevel>())
}

fn jit() -> impl TypedValueParser<Value = Jit> {
    PossibleValuesParser::new(Jit::ALL.map(Jit::name)).try_map(|name| name.parse::<Jit>())
}

fn example() -> impl TypedValueParser<Value = Example> {
    PossibleValuesParser::new(Example::ALL.iter().map(|example| example.name))
        .try_map(|name| Example::named(&name).ok_or("there is no such example"))
}

fn seed(text: &str) -> Result<u64, String> {
    let seed = text.trim().parse().ok().filter(|seed| *seed <= MAX_SEED);
    seed.ok_or_else(|| format!("a seed is a whole number from 0 to {MAX_SEED}"))
}
