//! The library's engine: a compiled [`Program`], a [`Model`] of it whose sizes are fixed, and a [`Simulation`] of that.
//!
//! `Simulation`'s methods are in `run`, `read`, `write` and `snapshot`. Those that need a higher layer, such as
//! files, are in `src/methods.rs`.

mod bytes;
mod cache;
mod derived;
mod element;
mod explain;
mod fields;
mod formula;
mod handles;
mod history;
mod inputs;
mod lanes;
mod load;
mod lockstep;
mod model;
mod probe;
mod program;
mod read;
mod routines;
mod run;
mod runner;
mod seed;
mod settings;
mod setup;
mod snapshot;
mod variable;
mod view;
mod write;

pub(crate) use bytes::{damaged, pack, unpack};
pub use element::Element;
pub(crate) use element::join;
pub(crate) use explain::describe_moment;
pub(crate) use handles::stored;
pub use handles::{Assignment, Column, Query, Setting, ToColumn};
pub use inputs::Backlogs;
pub(crate) use inputs::{Inputs, LoadedTable, Mark, Origins, Resumed, Sink, Source, axis_count};
pub(crate) use lanes::{LaneGroup, LaneSample};
pub(crate) use load::MAX_ROWS;
pub use model::{Listing, Model};
pub use probe::{Probe, Samples};
pub use program::Program;
pub use run::{Canceller, Ended, MAX_STEP, Simulation, next_batch};
pub(crate) use runner::Event;
#[cfg(feature = "files")]
pub use setup::{Array, Input};
pub use setup::{DEFAULT_MAX_TURNS, Engine, MAX_SEED, Setup, parse_size};
pub use snapshot::Snapshot;
pub(crate) use variable::Variable;
pub(crate) use view::{CHUNK_WORDS, View};
