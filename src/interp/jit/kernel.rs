//! A generated function, and whether it has been seen to agree with the walker.

use super::emit::{Lifetimes, emit};
use super::executable::{Executable, Memory};
use super::graph::MOST_COPIES;
use super::interface::Interface;
use super::lower::lower;
use super::{Source, Target, Variant};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// With more copies than this, most kernels lose more by spilling than they gain.
const USUAL_COPIES: usize = 4;
/// A kernel this short that draws consecutive words is mostly one chain of Philox rounds, so it gains from more.
const SHORT_KERNEL: usize = 500;
/// Copies that together pass this many instructions no longer fit the processor's cache of decoded ones.
const LONG_KERNEL: usize = 5000;
/// Past this many instructions, generating takes too long.
const LONGEST_KERNEL: usize = 1 << 17;

static REJECTED: AtomicUsize = AtomicUsize::new(0);

/// How many kernels this process has generated and then found to be wrong. Their work is interpreted instead, so
/// results are not affected. Any number but 0 shows a bug in the generator.
pub fn rejected_kernels() -> usize {
    REJECTED.load(Ordering::Relaxed)
}

pub struct Kernel {
    executable: Executable,
    is_trusted: AtomicBool,
    is_rejected: AtomicBool,
}

impl Kernel {
    /// `None` if the code is too long, or the system refuses executable memory.
    pub(super) fn generate(
        source: &Source,
        variant: Variant,
        target: Target,
        plane_length: &dyn Fn(usize) -> usize,
    ) -> Option<Kernel> {
        let vectors = source.rows.map_or(1, |rows| (rows.capacity as usize).div_ceil(target.lanes()));
        let mut copies = vectors.next_power_of_two().min(USUAL_COPIES);
        let (mut graph, mut interface, mut lifetimes) = loop {
            let (graph, interface) = lower(source, variant, target, copies, plane_length);
            let lifetimes = Lifetimes::new(&graph);
            // Spills cost less than waiting does, up to a point.
            let tolerance = if copies > 2 && copies > interface.prefers_copies { 1.5 } else { 3.0 };
            if copies == 1 || lifetimes.len() <= LONG_KERNEL && lifetimes.crowding(&graph) <= tolerance {
                break (graph, interface, lifetimes);
            }
            copies /= 2;
        };
        if copies == interface.prefers_copies && lifetimes.len() <= SHORT_KERNEL && vectors >= 8 * MOST_COPIES {
            (graph, interface) = lower(source, variant, target, MOST_COPIES, plane_length);
            lifetimes = Lifetimes::new(&graph);
        }
        if lifetimes.len() > LONGEST_KERNEL {
            return None;
        }
        let Some(code) = emit(&graph, lifetimes) else {
            REJECTED.fetch_add(1, Ordering::Relaxed);
            return None;
        };
        let executable = Executable::new(code, interface, graph.group())?;
        Some(Kernel { executable, is_trusted: false.into(), is_rejected: false.into() })
    }

    pub fn interface(&self) -> &Interface {
        self.executable.interface()
    }

    /// How many rows it takes at a time. Buffers must have words for whole groups.
    pub fn group(&self) -> usize {
        self.executable.group()
    }

    /// Runs it for some rows. If a check fails, it gives how many rows it did before that one's group.
    pub fn call(&self, buffers: &mut [Memory], arguments: &mut [u32], rows: usize) -> Result<(), usize> {
        self.executable.call(buffers, arguments, rows)
    }

    /// Until it is trusted, its results must be compared with the walker's.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted.load(Ordering::Relaxed)
    }

    pub(super) fn is_rejected(&self) -> bool {
        self.is_rejected.load(Ordering::Relaxed)
    }

    /// Takes the outcome of a comparison with the walker.
    pub fn judge(&self, agrees: bool) {
        if agrees {
            self.is_trusted.store(true, Ordering::Relaxed);
        } else {
            self.is_rejected.store(true, Ordering::Relaxed);
            REJECTED.fetch_add(1, Ordering::Relaxed);
        }
    }
}
