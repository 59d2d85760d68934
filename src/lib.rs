//! Runs Lusine stochastic simulations with the same bits on any CPU and any GPU.
//!
//! ```
//! use lusine_interp::{Program, Setup, Simulation};
//!
//! let text = "
//!     struct item { integer n; };
//!     table<item> items(rows = 4);
//!     void main() { items.n += row(items); }";
//! let program = Program::from_text("count.lus", text)?;
//! let mut simulation = Simulation::new(&program, &Setup::default())?;
//! simulation.step(10)?;
//! assert_eq!(simulation.read("items.n")?.to_json(), "[0,10,20,30]");
//! # Ok::<(), lusine_interp::Error>(())
//! ```
//!
//! The items at the top level, [`panels`] and `sweep` are the interface. `docs/library.md` is the guide to it.
//!
//! The features `gpu`, `files` and `cli` are on by default. Without them the crate is the CPU engine alone.

// Parts of the engine serve only the layers that a feature adds.
#![cfg_attr(not(all(feature = "gpu", feature = "files")), allow(dead_code, unused_imports))]

// The command reaches the library by this name, as any other program does.
#[cfg(feature = "cli")]
extern crate self as lusine_interp;

mod backend_error;
mod columns;
mod data;
mod debug;
mod error;
mod examples;
#[cfg(feature = "files")]
mod files;
mod float_mode;
mod methods;
#[cfg(feature = "gpu")]
mod page;
pub mod panels;
mod pool;
mod simulation;
mod stack;
mod stdlib;
#[cfg(feature = "files")]
pub mod sweep;
mod wording;

// Both the binary and the Python package start the command from here.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

// The project's own tests reach these stages of the compiler. They are no part of the interface, and may change.
#[doc(hidden)]
pub mod backend;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod conform;
#[cfg(feature = "gpu")]
#[doc(hidden)]
pub mod gpu;
#[doc(hidden)]
pub mod interp;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod ops;
#[doc(hidden)]
pub mod philox;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;

pub use backend_error::BackendError;
pub use check::types::{Field, Scalar, Struct, Type};
pub use conform::case::Case;
pub use conform::trace::{Trace, Tracer};
#[cfg(feature = "files")]
pub use conform::trace_reader::TraceReader;
#[cfg(feature = "files")]
pub use conform::trace_writer::{TraceFile, TraceWriter};
pub use data::{Data, Datum};
pub use debug::{AUDIT_BLOCKS, Audit, Debugger};
pub use error::{Error, Fault, Place, Report};
pub use examples::Example;
#[cfg(feature = "files")]
pub use files::{Export, OutputLock, Reach, Recording, check_writable, convert_array, write_atomically};
pub use float_mode::with_standard_floats;
#[cfg(feature = "gpu")]
pub use gpu::{AdapterSummary, Device, GpuOptions, adapters, quiet_drivers};
pub use half::f16;
pub use interp::{CpuOptions, Jit, SimdLevel, rejected_kernels};
pub use ir::lower::tools::Trap;
#[cfg(feature = "files")]
pub use simulation::{Array, Input};
pub use simulation::{
    Assignment, Backlogs, Canceller, Column, DEFAULT_MAX_TURNS, Element, Ended, Engine, Listing, MAX_SEED, MAX_STEP,
    Model, Probe, Program, Query, Samples, Setting, Setup, Simulation, Snapshot, ToColumn, next_batch, parse_size,
};
pub use source::{Diagnostic, printable};
