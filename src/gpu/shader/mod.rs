//! Writes the WGSL of one task.

mod arrays;
mod bounds;
mod code;
mod control;
mod entry;
mod guards;
mod lattice;
mod library;
mod memory;
mod ops;
mod recipe;
mod sums;

pub(super) use entry::{FOLD_THREADS, fold, free_values, pass, serial, settle, shared_draws};
pub(super) use library::link;
pub(super) use sums::{Accumulator, sum_words};

use super::compile::{Bindings, Cost, Leaves, Target};
use crate::ir::Value;
use rustc_hash::FxHashMap;

/// The threads in a workgroup of a pass. No shader uses workgroup memory or barriers.
pub const WORKGROUP: u32 = 64;

/// A task's WGSL, short of the library and of its [`Geometry`].
#[derive(Debug)]
pub struct Shader {
    text: String,
    /// The words in which each thread saves its variables when it is suspended.
    pub saved_words: u32,
    /// Whether it can leave rows to a replay.
    pub may_defer: bool,
}

impl Shader {
    /// The complete source.
    pub fn link(&self, geometry: &Geometry, target: &Target) -> String {
        let Geometry { threads, rows_each, marks } = *geometry;
        let constants = [
            ("ROWS_EACH", rows_each),
            ("MARKS", marks),
            ("SAVES", marks + threads),
            ("TURN_BUDGET", target.turns),
            ("WORK_BUDGET", Cost::budget(threads) as u32),
        ];
        let used = constants.iter().filter(|(name, _)| self.text.contains(name));
        let header: String = used.map(|(name, value)| format!("const {name} = {value}u;\n")).collect();
        link(&(header + &self.text), target)
    }
}

/// How a task's rows are shared among threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Geometry {
    /// The most threads in one dispatch.
    pub threads: u32,
    pub rows_each: u32,
    /// The address of a word for each thread, which marks its first suspect row. Saved variables follow.
    pub marks: u32,
}

/// What a shader needs to know of the rest of the routine.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub target: &'a Target,
    pub leaves: &'a Leaves,
    /// The address of each value that passes between tasks.
    pub slots: &'a FxHashMap<Value, u32>,
    pub bindings: &'a Bindings,
}

/// How a shader adds, subtracts and multiplies floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// Natively. A thread leaves its first suspect row, and those after it, to the replay.
    Native,
    /// With no checks, in longer code that suits any operands, for the rows that were left.
    Replay,
    /// In that longer code, for every row.
    Soft,
}
