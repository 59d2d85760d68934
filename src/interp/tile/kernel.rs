//! The one loop that applies a [`Formula`] to every row of a tile.

use super::{CHUNK, Frame};
use crate::interp::simd::vectorised;
use crate::ops::{Function, Op, Visitor};
use std::mem::MaybeUninit;

pub const MOST_INPUTS: usize = 8;
pub const MOST_OUTPUTS: usize = 6;

/// What a kernel does to one row: an operation's [`Function`], or something built from those.
pub trait Formula<const I: usize, const O: usize> {
    /// Whether a flag ends the kernel. Otherwise the flagged rows are done again by `of`.
    const STOPS_AT_FLAG: bool = false;

    fn of(arguments: [u32; I]) -> [u32; O];

    /// As [`Function::common`].
    #[inline(always)]
    fn branch_free(arguments: [u32; I]) -> ([u32; O], bool) {
        (Self::of(arguments), false)
    }
}

impl<const I: usize, const O: usize, F: Function<I, O>> Formula<I, O> for F {
    #[inline(always)]
    fn of(arguments: [u32; I]) -> [u32; O] {
        F::apply(arguments)
    }

    #[inline(always)]
    fn branch_free(arguments: [u32; I]) -> ([u32; O], bool) {
        F::common(arguments)
    }
}

/// A formula compiled for one row and for a tile.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub single: fn(&[u32; MOST_INPUTS], &mut [u32; MOST_OUTPUTS]),
    /// Returns false if it stopped at a flag.
    ///
    /// # Safety
    /// Each pointer of the call that the function uses must be valid for the frame's padded rows.
    /// An output may be an input too, but may not overlap one otherwise.
    pub tile: unsafe fn(&Frame, &Call) -> bool,
}

/// Where a kernel finds its arguments and puts its results.
pub struct Call {
    /// Null for an argument that is the same in every row.
    pub inputs: [*const u32; MOST_INPUTS],
    /// The words of those arguments.
    pub same: [u32; MOST_INPUTS],
    pub outputs: [*mut u32; MOST_OUTPUTS],
}

impl Call {
    pub const EMPTY: Call = Call { inputs: [std::ptr::null(); _], same: [0; _], outputs: [std::ptr::null_mut(); _] };
}

impl Kernel {
    pub fn new<const I: usize, const O: usize, F: Formula<I, O>>() -> Kernel {
        Kernel { single: single::<I, O, F>, tile: tile::<I, O, F> }
    }

    pub fn of(op: Op) -> Kernel {
        struct Compile;
        impl Visitor for Compile {
            type Output = Kernel;
            fn visit<const I: usize, const O: usize, F: Function<I, O>>(self) -> Kernel {
                Kernel::new::<I, O, F>()
            }
        }
        op.visit(Compile)
    }
}

#[inline(never)]
fn single<const I: usize, const O: usize, F: Formula<I, O>>(
    arguments: &[u32; MOST_INPUTS],
    results: &mut [u32; MOST_OUTPUTS],
) {
    results[..O].copy_from_slice(&F::of(*arguments.first_chunk().expect("no function takes more")));
}

type Chunk = [u32; CHUNK];

#[repr(align(64))]
struct Aligned(Chunk);

unsafe fn tile<const I: usize, const O: usize, F: Formula<I, O>>(frame: &Frame, call: &Call) -> bool {
    // SAFETY: the caller's promise is passed on.
    vectorised!(frame.isa, _ => unsafe { chunks::<I, O, F>(frame, call) })
}

/// An argument that is the same in every row is one chunk read again and again, so a single loop
/// serves every mix of arguments. A chunk is read in full before any of it is written.
#[inline(always)]
unsafe fn chunks<const I: usize, const O: usize, F: Formula<I, O>>(frame: &Frame, call: &Call) -> bool {
    let mut repeated = [const { MaybeUninit::<Aligned>::uninit() }; I];
    let (mut inputs, mut strides) = ([std::ptr::null::<Chunk>(); I], [1; I]);
    for (input, repeated) in repeated.iter_mut().enumerate() {
        inputs[input] = call.inputs[input].cast();
        if inputs[input].is_null() {
            (inputs[input], strides[input]) = (&repeated.write(Aligned([call.same[input]; CHUNK])).0, 0);
        }
    }
    let outputs = call.outputs;
    for chunk in 0..frame.chunks() {
        let (mut results, mut flags, mut flagged) = ([[0; CHUNK]; O], [0; CHUNK], 0);
        for lane in 0..CHUNK {
            let mut arguments = [0; I];
            for input in 0..I {
                // SAFETY: the input has a chunk here.
                arguments[input] = unsafe { (*inputs[input])[lane] };
            }
            let (words, flag) = F::branch_free(arguments);
            for output in 0..O {
                results[output][lane] = words[output];
            }
            flags[lane] = u32::from(flag);
            flagged |= u32::from(flag);
        }
        if flagged != 0 {
            if F::STOPS_AT_FLAG {
                return false;
            }
            // SAFETY: each input has a chunk here, and it is not written yet.
            unsafe { redo(single::<I, O, F>, &{ inputs }, &mut results, &flags, frame.active.0[chunk]) };
        }
        for output in 0..O {
            // SAFETY: the output has a chunk here.
            unsafe { *outputs[output].cast::<Chunk>().add(chunk) = results[output] };
        }
        for input in 0..I {
            inputs[input] = inputs[input].wrapping_add(strides[input]);
        }
    }
    true
}

/// Corrects the results of the active rows that the branch-free form flagged.
#[cold]
#[inline(never)]
unsafe fn redo(
    single: fn(&[u32; MOST_INPUTS], &mut [u32; MOST_OUTPUTS]),
    inputs: &[*const Chunk],
    results: &mut [Chunk],
    flags: &Chunk,
    active: u64,
) {
    let mut lanes = flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(flag)) & active;
    let (mut arguments, mut words) = ([0; MOST_INPUTS], [0; MOST_OUTPUTS]);
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes - 1;
        for (argument, &input) in arguments.iter_mut().zip(inputs) {
            // SAFETY: the caller passes readable chunks.
            *argument = unsafe { (*input)[lane] };
        }
        single(&arguments, &mut words);
        results.iter_mut().zip(words).for_each(|(result, word)| result[lane] = word);
    }
}
