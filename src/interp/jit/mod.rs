//! Generates machine code for the parts of a routine that run often. `docs/generated-code.md` has the design.
//!
//! A [`Source`] is some IR that can become a [`Kernel`]: one function that does for many rows what the walker does
//! a node at a time. `lower` turns the IR into a `graph` of vector instructions, `emit` gives those registers and
//! encodes them, and `executable` runs the result. This folder knows nothing of the walker, which decides when to
//! call a kernel and checks its first results.

mod analysis;
pub mod cost;
mod emit;
#[cfg(all(test, target_arch = "x86_64"))]
mod emulator;
mod executable;
mod graph;
mod interface;
mod kernel;
mod lower;
mod source;
mod target;

pub use analysis::Analysis;
pub use executable::Memory;
pub use interface::{Along, Argument, Buffer, Output};
pub use kernel::{Kernel, rejected_kernels};
pub use lower::can_generate;
pub use source::{Rows, Shape, Source, Variant};
pub use target::Target;

use super::SimdLevel;
use std::fmt;
use std::str::FromStr;

/// When the CPU backend generates machine code. Results never depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Jit {
    /// Once some code has run for long enough to repay it.
    #[default]
    Auto,
    /// The first time that any code runs.
    On,
    /// Never: everything is interpreted.
    Off,
}

impl Jit {
    pub const ALL: [Jit; 3] = [Jit::Auto, Jit::On, Jit::Off];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Jit::Auto => "auto",
            Jit::On => "on",
            Jit::Off => "off",
        }
    }
}

impl fmt::Display for Jit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Jit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Self::ALL.into_iter().find(|jit| jit.name().eq_ignore_ascii_case(text));
        named.ok_or_else(|| "expected auto, on or off".to_owned())
    }
}

/// What a run generates code for, and when.
#[derive(Clone, Copy)]
pub struct Generator {
    pub target: Target,
    /// Whether it does not wait for code to become hot.
    pub is_eager: bool,
}

impl Generator {
    /// `None` if everything is to be walked.
    pub fn new(jit: Jit, level: SimdLevel) -> Option<Generator> {
        let target = Target::of(level).filter(|_| jit != Jit::Off)?;
        Some(Generator { target, is_eager: jit == Jit::On })
    }
}
