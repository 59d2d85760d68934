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
//! The items at the top level, and [`panels`], are the interface. The other modules are the stages of the
//! compiler and the backends, which are public for tests and tools, and may change.

pub mod backend;
pub mod check;
pub mod conform;
mod data;
mod debug;
mod error;
mod examples;
mod files;
mod float_mode;
pub mod gpu;
pub mod interp;
pub mod ir;
pub mod ops;
mod page;
pub mod panels;
pub mod philox;
mod pool;
mod simulation;
pub mod source;
mod stack;
mod stdlib;
pub mod syntax;

pub use backend::BackendError;
pub use check::types::{Scalar, Type};
pub use conform::case::Case;
pub use conform::trace::{Trace, Tracer};
pub use conform::trace_reader::TraceReader;
pub use conform::trace_writer::{TraceFile, TraceWriter};
pub use data::{Data, Datum};
pub use debug::{AUDIT_BLOCKS, Audit, Debugger};
pub use error::{Error, Fault, Report};
pub use examples::Example;
pub use files::{Backlogs, Export, OutputLock, Reach, Recording, check_writable, write_atomically};
pub use float_mode::with_standard_floats;
pub use gpu::{AdapterSummary, Device, GpuOptions, adapters, quiet_drivers};
pub use half::f16;
pub use interp::{CpuOptions, SimdLevel};
pub use ir::lower::tools::Trap;
pub use simulation::{
    Assignment, Canceller, Column, DEFAULT_MAX_TURNS, Element, Ended, Engine, Listing, MAX_SEED, MAX_STEP, Model,
    Probe, Program, Query, Samples, Setting, Setup, Simulation, Snapshot, ToColumn, next_batch, parse_size,
};
