//! `lusine._native`: the library's calls for Python. The package in `python/lusine` is what users see.

mod arrays;
mod errors;
mod forks;
mod interrupt;
mod program;
mod results;
mod setup;
mod simulation;
mod sweep;

use lusine_interp::cli;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: cli::Allocator = cli::Allocator;

#[pymodule]
mod _native {
    use lusine_interp::{Example, cli};
    use pyo3::prelude::*;
    use std::ffi::OsString;

    #[pymodule_export]
    use super::{
        forks::after_fork, program::Program, results::Results, results::Table, simulation::Simulation, sweep::Sweep,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_SEED: u64 = lusine_interp::MAX_SEED;
    #[pymodule_export]
    const MAX_STEP: u32 = lusine_interp::MAX_STEP;
    #[pymodule_export]
    const DEFAULT_MAX_TURNS: u32 = lusine_interp::DEFAULT_MAX_TURNS;

    /// The name and the text of each built-in example.
    #[pyfunction]
    fn examples() -> Vec<(&'static str, &'static str)> {
        Example::ALL.iter().map(|example| (example.name, example.text)).collect()
    }

    /// Runs the `lusine-interp` command, and gives its exit status.
    #[pyfunction]
    fn command(words: Vec<OsString>) -> u8 {
        // SAFETY: only `lusine.__main__` calls this, in a process that has started no thread.
        unsafe { cli::main(words) }
    }
}
