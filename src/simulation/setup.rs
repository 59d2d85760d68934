//! What the host decides before a run.

use super::{Assignment, Canceller, Program};
use crate::backend::{Backend, BackendError};
use crate::error::Error;
#[cfg(feature = "gpu")]
use crate::gpu::{Device, Gpu};
use crate::interp::{Cpu, CpuOptions};
use crate::ir::lower::tools::Trap;
use std::path::PathBuf;

/// How many turns a function's `while` may take unless [`Setup::max_turns`] says otherwise.
pub const DEFAULT_MAX_TURNS: u32 = 1_000_000;

/// The largest seed, which is the largest `long`.
pub const MAX_SEED: u64 = i64::MAX as u64;

/// Everything about a run but its program.
#[derive(Clone)]
pub struct Setup {
    pub engine: Engine,
    /// Values for `host` state, such as `settings.seed=7`, applied in order.
    pub settings: Vec<String>,
    /// More such values, from [`Setting::to`](super::Setting::to), which need no checking. They follow `settings`.
    pub assignments: Vec<Assignment>,
    /// The seed of `random`, up to [`MAX_SEED`]. Without one it is 0, or that of the checkpoint being resumed.
    pub seed: Option<u64>,
    /// Extents for lattices that declare none.
    pub sizes: Vec<(String, Vec<u32>)>,
    /// Files to fill state from before `init`, each with the name of a table, a lattice, a record or one of their
    /// columns. They are text, NumPy or Parquet files, and set their tables' sizes.
    pub loads: Vec<(String, PathBuf)>,
    /// As `loads`, and after them, from arrays in memory.
    #[cfg(feature = "files")]
    pub data: Vec<(String, Input)>,
    /// Fields that the loaded files call something else: each field, as in `edges.target`, and its name in the file.
    pub renames: Vec<(String, String)>,
    /// A file from [`super::Simulation::checkpoint`] to start from, instead of `loads` and `init`.
    pub resume: Option<PathBuf>,
    /// Whether this repeats the call that took that checkpoint, so that settings of columns are not applied twice.
    pub is_rerun: bool,
    /// Conditions that must hold after every step.
    pub assertions: Vec<String>,
    /// A condition that ends [`super::Simulation::step`] after a step at which it holds.
    pub until: Option<String>,
    /// How many turns a function's `while` may take.
    pub max_turns: u32,
    /// Makes the operation that first gives this value a fault.
    pub trap: Option<Trap>,
    /// Stops `init` and the steps of every run that is given it. Without one, each run has its own.
    pub canceller: Option<Canceller>,
}

/// Values to load in place of a file: see [`Setup::data`](crate::Setup::data).
#[cfg(feature = "files")]
#[derive(Clone, Debug)]
pub enum Input {
    /// One column, which needs no name, as in an `.npy` file.
    Array(Array),
    /// Columns that are matched to fields by their names, as in an `.npz` file.
    Columns(Vec<(String, Array)>),
}

/// Numbers of one type, with the last axis running fastest. Its clones share them.
///
/// The first axes count rows, or a lattice's cells as in `(height, width)`. Any others are those of a vector or an
/// array in each row. The numbers are converted to their field's type, if they fit.
#[cfg(feature = "files")]
#[derive(Clone, Debug)]
pub struct Array {
    /// As NumPy spells it.
    pub(crate) dtype: String,
    pub(crate) shape: Vec<usize>,
    pub(crate) bytes: std::sync::Arc<Vec<u8>>,
    /// Whether each NaN stands for a missing value.
    pub(crate) has_missing: bool,
    /// What it holds, if that is not numbers.
    pub(crate) other_contents: Option<String>,
}

/// Where a simulation runs. The results are the same everywhere.
#[derive(Clone)]
pub enum Engine {
    Cpu(CpuOptions),
    #[cfg(feature = "gpu")]
    Gpu(Device),
    /// Both in lockstep, with all state compared after every step.
    #[cfg(feature = "gpu")]
    Both(CpuOptions, Device),
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            engine: Engine::Cpu(CpuOptions::default()),
            settings: Vec::new(),
            seed: None,
            assignments: Vec::new(),
            sizes: Vec::new(),
            loads: Vec::new(),
            #[cfg(feature = "files")]
            data: Vec::new(),
            renames: Vec::new(),
            resume: None,
            is_rerun: false,
            assertions: Vec::new(),
            until: None,
            max_turns: DEFAULT_MAX_TURNS,
            trap: None,
            canceller: None,
        }
    }
}

impl Setup {
    /// Its `settings`, checked against a program, and then its `assignments`.
    pub(crate) fn all_assignments(&self, program: &Program) -> Result<Vec<Assignment>, Error> {
        let settings = self.settings.iter().map(|text| program.assignment(text));
        settings.chain(self.assignments.iter().cloned().map(Ok)).collect()
    }
}

impl Engine {
    /// Its backends, each holding state planes of these lengths.
    pub fn backends(&self, planes: &[u32]) -> Result<Vec<Box<dyn Backend>>, BackendError> {
        Ok(match self {
            Engine::Cpu(options) => vec![Box::new(Cpu::new(planes, options)?)],
            #[cfg(feature = "gpu")]
            Engine::Gpu(device) => vec![Box::new(Gpu::new(device, planes)?)],
            #[cfg(feature = "gpu")]
            Engine::Both(options, device) => {
                vec![Box::new(Cpu::new(planes, options)?), Box::new(Gpu::new(device, planes)?)]
            }
        })
    }
}

/// Reads a lattice's name and extent from a text such as `grid=64x4`.
pub fn parse_size(text: &str) -> Result<(String, Vec<u32>), String> {
    let parsed = text.split_once('=').and_then(|(name, extent)| {
        let extent: Option<_> = extent.split(['x', 'X', '×']).map(|length| length.trim().parse().ok()).collect();
        Some((name.trim().to_owned(), extent?))
    });
    parsed.ok_or_else(|| "write a lattice's name and its cells along each axis, as in grid=64x4".to_owned())
}
