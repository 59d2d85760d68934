//! Many runs of one program, over seeds and settings, gathered into one table. `docs/sweeps.md` is the guide.
//!
//! ```
//! use lusine_interp::sweep::{Plan, Sweep, Vary};
//! use lusine_interp::{Program, Setup};
//!
//! let text = "host struct { integer rate; } s; struct { long n; } r; void main() { r.n += long(s.rate) + lusine.seed(); }";
//! let program = Program::from_text("count.lus", text)?;
//! let vary = vec![Vary::Text("s.rate=10,20".to_owned())];
//! let plan = Plan { seeds: Some((0..2).into()), vary, steps: Some(3), ..Plan::default() };
//! let sweep = Sweep::new(&program, &Setup::default(), &plan)?;
//! let results = sweep.run(0..sweep.runs(), |_| {})?;
//! assert_eq!(results.table().column::<i64>("r.n")?, [30, 33, 60, 63]);
//! # Ok::<(), lusine_interp::Error>(())
//! ```

mod alone;
mod bands;
mod bytes;
mod engine;
mod grid;
mod journal;
mod lanes;
mod merge;
mod outputs;
mod progression;
mod receipt;
mod results;
mod schedule;
mod schema;
mod seeds;
mod statistics;
mod summary;
mod table;
mod vary;

pub use engine::{Plan, Sweep};
pub use grid::Shard;
pub use merge::merge;
pub use outputs::{Event, Outputs, Tally};
pub use results::{Results, RunFault};
pub use seeds::Seeds;
pub use table::Table;
pub use vary::Vary;
