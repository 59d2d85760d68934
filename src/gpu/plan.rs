//! A compiled routine as plain data, which wgpu runs here and a web page can replay.
//!
//! Every shader has the entry point `main` and one bind group. Binding 0 is a uniform [`Params`], and
//! the rest are read-write storage buffers: first [`Plan::work`], then [`Dispatch::buffers`].
//!
//! A runner issues commands in batches. Before a batch it zeroes the [`Status`] at the start of the
//! work buffer, and afterwards reads it. A dispatch that halts makes all later ones do nothing, so the
//! runner goes back to that dispatch and acts on the reasons, in the order in which [`halt`] lists them.

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

/// Everything needed to run one routine.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// Each buffer's length in words. All start as zeros.
    pub buffers: Vec<u32>,
    /// How many of the first buffers hold the state. These are the same in every plan for that state.
    pub state_buffers: usize,
    /// The buffer of status, single values and accumulators. It must be zeroed after a fault.
    pub work: usize,
    /// Where each state plane's rows are, in order, between runs.
    pub state: Vec<Vec<Span>>,
    /// Where each output plane's rows are.
    pub outputs: Vec<Vec<Span>>,
    pub shaders: Vec<String>,
    /// The steps of a run take these in turn. There are two if a double-buffered plane changes sides.
    pub phases: Vec<Phase>,
}

/// Consecutive words of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    pub buffer: usize,
    pub start: u32,
    pub length: u32,
}

/// A copy between spans of one length, in different buffers.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Transfer {
    pub from: Span,
    pub to: Span,
}

/// The commands of one step.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Phase {
    pub commands: Vec<Command>,
    /// Puts the state back in its place, if the run ends after this phase.
    pub homeward: Vec<Transfer>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Command {
    Dispatch(Dispatch),
    /// Goes back to the command `start`, until the commands between have run `turns` times.
    Repeat {
        start: usize,
        turns: u32,
    },
    /// Ends the batch, reads the word `flag`, and goes back to the command `start` if it is not 0.
    RepeatIf {
        start: usize,
        flag: Span,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Dispatch {
    pub shader: usize,
    /// Redoes suspect rows in code that suits any floats, with the same bindings and the next ticket. It need not be
    /// compiled or run until `shader` has halted with [`halt::SUSPECT`].
    pub replay: Option<usize>,
    pub buffers: Vec<usize>,
    pub workgroups: u32,
    pub first_row: u32,
    pub end_row: u32,
    /// A bound on the operations it does. A submission takes at most [`SUBMISSION_COST`], or one dispatch.
    pub cost: u64,
    /// Gather planes into fewer buffers beforehand, and put the written ones back afterwards.
    pub before: Vec<Transfer>,
    pub after: Vec<Transfer>,
    /// Puts the state back in its place, if the run stops here.
    pub homeward: Vec<Transfer>,
}

/// A fifth of a second at 170 billion operations a second, even with every float operation in software.
pub const SUBMISSION_COST: u64 = 1 << 35;

/// What one dispatch is told.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    /// Always 0.
    pub zero: u32,
    /// Numbers the dispatches of a batch, from 1.
    pub ticket: u32,
    pub step: u32,
    /// Any of [`flag`].
    pub flags: u32,
    pub first_row: u32,
    pub end_row: u32,
}

/// The bits of [`Params::flags`].
pub mod flag {
    /// Carry on from where the same dispatch was suspended.
    pub const RESUMING: u32 = 1;
    /// The next dispatch is this one's replay, so a suspect row is no reason to halt.
    pub const REPLAY_FOLLOWS: u32 = 2;
    /// This replay's rows were left in an earlier batch.
    pub const RECOVERING: u32 = 4;
}

/// The first words of the work buffer.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Status {
    /// How many dispatches began. Any other number than were issued means that the driver lost some.
    pub dispatches: u32,
    /// The ticket of the dispatch that halted, or 0.
    pub halted: u32,
    /// Any of [`halt`].
    pub reasons: u32,
    /// The ticket of the last dispatch that left rows to its replay.
    pub deferred: u32,
}

impl Status {
    pub const WORDS: u32 = 4;
}

/// The bits of [`Status::reasons`].
pub mod halt {
    /// The driver cut a loop short, so no result can be trusted.
    pub const CAPPED: u32 = 1;
    pub const FAULT: u32 = 2;
    pub const STOP: u32 = 4;
    /// Some loops have used up their budget. Issue the dispatch again, as resuming.
    pub const SUSPENDED: u32 = 8;
    /// Some rows need the replay. Issue it, as recovering, and from now on after this shader every time.
    pub const SUSPECT: u32 = 16;
}
