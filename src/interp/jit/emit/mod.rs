//! Turns a graph into machine code: one allocator, and an assembler for each family of instruction sets.
//!
//! A kernel is a C function of five arguments: an array of buffers, its arguments, its constants, its spill slots,
//! and the end of its rows in bytes. It gives 0 when it has done them all. If it exits early, it gives one
//! more than the start of the group in bytes.

mod allocate;
mod lifetimes;
mod moves;
#[cfg(any(target_arch = "aarch64", test))]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
mod x86_table;

pub use lifetimes::Lifetimes;

use super::Target;
use super::graph::{Code, Graph};

/// A kernel's code, and what it needs beside its buffers and arguments.
pub struct MachineCode {
    pub target: Target,
    pub bytes: Vec<u8>,
    /// A vector's worth of words for each constant.
    pub constants: Vec<u32>,
    /// How many vectors it may spill.
    pub slots: usize,
}

/// `None` if this build has no assembler for the target, or the code is too long for its branches.
pub fn emit(graph: &Graph, lifetimes: Lifetimes) -> Option<MachineCode> {
    match graph.target {
        #[cfg(target_arch = "x86_64")]
        Target::Avx2 | Target::Avx512 => allocate::allocate(graph, lifetimes, &mut x86::X86::new(graph.target)),
        #[cfg(any(target_arch = "aarch64", test))]
        Target::Neon => allocate::allocate(graph, lifetimes, &mut neon::Neon::new()),
        #[allow(unreachable_patterns, reason = "a test on x86-64 has every assembler")]
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Bank {
    Vectors,
    /// Only for a target that has mask registers.
    Masks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Register {
    bank: Bank,
    number: u8,
}

/// Where a vector or a mask is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Location {
    Register(Register),
    Memory(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Address {
    Slot(u32),
    Constant(u32),
    /// As [`Code::Rows`].
    Rows {
        buffer: u32,
        offset: u32,
    },
    /// As [`Code::Fixed`].
    Fixed {
        buffer: u32,
        offset: u32,
    },
}

/// When a branch is taken.
#[derive(Clone, Copy)]
enum Condition {
    Always,
    /// The mask holds in some lane.
    Any(Register),
    None(Register),
    /// It moves on by this many rows, and is taken if that is not the end.
    MoreRows(usize),
}

/// A place in the code. Labels are numbered from 0.
#[derive(Clone, Copy)]
struct Label(usize);

trait Assembler {
    /// Which argument of an instruction may be in memory.
    fn memory_argument(&self, code: Code) -> Option<usize>;

    /// `out` may be the register of an argument, except in a gather.
    fn compute(&mut self, code: Code, out: Register, arguments: &[Location]);

    /// Copies between any two places.
    fn copy(&mut self, bank: Bank, to: Location, from: Location);

    fn store_argument(&mut self, argument: u32, value: Register);

    fn store_word(&mut self, buffer: u32, index: Register, value: Register);

    fn bind(&mut self, label: Label);

    fn branch(&mut self, condition: Condition, label: Label);

    /// Returns from the kernel.
    fn leave(&mut self, is_early: bool);

    fn finish(&mut self) -> Option<Vec<u8>>;
}

/// The labels of some code, and the branches to them.
#[derive(Default)]
struct Labels {
    bound: Vec<usize>,
    branches: Vec<(usize, Label)>,
}

impl Labels {
    fn bind(&mut self, Label(number): Label, position: usize) {
        self.bound.resize(self.bound.len().max(number + 1), 0);
        self.bound[number] = position;
    }

    /// The position of each branch, and how far its label is from there.
    fn distances(&self) -> impl Iterator<Item = (usize, isize)> {
        self.branches.iter().map(|&(position, label)| (position, self.bound[label.0] as isize - position as isize))
    }
}
