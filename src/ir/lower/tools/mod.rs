//! Code that is added to a routine so that the host can look into it.

mod draws;
mod notes;
mod pause;
mod probe;
mod trap;

pub use notes::{LOG_WORDS, Note, NoteKind, Subject};
pub use pause::{Pause, PausePlanes, PausePoint, WHOLE_STEP};
pub use probe::Ring;
pub use trap::Trap;
pub(super) use trap::drop_implied_traps;

use crate::ir::Value;
use rustc_hash::FxHashMap;

/// What to add. None of it changes the program's results.
#[derive(Clone, Copy, Default)]
pub struct Tools<'a> {
    pub pause: Option<Pause<'a>>,
    pub trap: Option<Trap>,
    /// Makes the trap cheaper, by faulting on any result that is not finite, whatever made it.
    pub has_quick_trap: bool,
    /// Reports each draw to the CPU's observer: its seed, key, step and part, the index of its block,
    /// and a bit for each word taken from the block.
    pub draws: bool,
    /// Logs how this value is computed. The outputs are the log's length, and the log.
    pub subject: Option<&'a Subject>,
}

/// What the tools keep while a routine is lowered.
#[derive(Default)]
pub(super) struct ToolState {
    pub points: Vec<PausePoint>,
    pub notes: Vec<Note>,
    /// How deep the next note is in its tree, or `None` where nothing is noted.
    depth: Option<usize>,
    /// The float that each check of a quick trap tests, by its condition.
    pub quick_traps: FxHashMap<Value, Value>,
    /// Whether draws go unreported here.
    muted: bool,
}
