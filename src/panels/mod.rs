//! A program's panels: what they hold, and how they look as text, as pictures and as a page.
//!
//! ```
//! use lusine_interp::panels::{self, Detail, Panels, RunReport, Screen};
//! use lusine_interp::{Model, Program, Setup, Simulation};
//!
//! let program = Program::from_text("count.lus", "struct { integer n; } tally; void main() { tally.n += 2; }")?;
//! let setup = Setup::default();
//! let mut model = Model::load(&program, &setup)?;
//! let (widgets, report) = (panels::describe(&mut model)?, RunReport::new(&model));
//! let mut simulation = Simulation::start(model, |planes| setup.engine.backends(planes))?;
//! simulation.step(3)?;
//!
//! let panels = Panels::read(&mut simulation, &widgets, Detail::TEXT)?;
//! assert_eq!(panels.text(Screen::PLAIN), "tally\n  n  6\n");
//! assert!(report.html(Some((&mut simulation, &widgets)), None).contains("count.lus"));
//! # Ok::<(), lusine_interp::Error>(())
//! ```

mod content;
pub(crate) mod html;
pub mod picture;
mod report;
mod text;
mod widget;

pub use content::{Content, Density, Detail, Pairs, Panels};
pub use report::RunReport;
pub use text::{Colours, Screen};
pub use widget::{Kind, Quantity, Widget, describe, describe_running};
