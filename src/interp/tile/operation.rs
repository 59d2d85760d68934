//! The one loop that applies an operation to every row of a tile.

use super::{CHUNK, Chunk, Column, Form, Frame, Tile};
use crate::interp::simd::vectorised;
use crate::ir::Value;
use crate::ops::{ABREAST, Function, Op, Visitor};

pub const MOST_INPUTS: usize = 8;
pub const MOST_OUTPUTS: usize = 6;

/// The results for a chunk of rows, and whether any is flagged as by [`Function::common`].
#[inline(always)]
fn of_chunk<const I: usize, const O: usize, F: Function<I, O>>(
    inputs: [&Chunk; I],
    results: &mut [Chunk; O],
    flags: &mut Chunk,
) -> bool {
    if F::IS_LONG {
        rows_abreast::<I, O, F>(inputs, results);
        false
    } else if const { F::OP.takes_doubles() } {
        rows_in_pairs::<I, O, F>(inputs, results);
        false
    } else {
        row_by_row::<I, O, F>(inputs, results, flags)
    }
}

#[inline(always)]
fn row_by_row<const I: usize, const O: usize, F: Function<I, O>>(
    inputs: [&Chunk; I],
    results: &mut [Chunk; O],
    flags: &mut Chunk,
) -> bool {
    let mut flagged = 0;
    for lane in 0..CHUNK {
        let mut arguments = [0; I];
        for input in 0..I {
            arguments[input] = inputs[input][lane];
        }
        let (words, flag) = F::common(arguments);
        for output in 0..O {
            results[output][lane] = words[output];
        }
        flags[lane] = u32::from(flag);
        flagged |= u32::from(flag);
    }
    flagged != 0
}

/// Takes a row from each part of the chunk at once, so that the loop vectorises into that many chains.
#[inline(always)]
fn rows_abreast<const I: usize, const O: usize, F: Function<I, O>>(inputs: [&Chunk; I], results: &mut [Chunk; O]) {
    const PART: usize = CHUNK / ABREAST;
    for lane in 0..PART {
        let mut arguments = [[0; ABREAST]; I];
        for input in 0..I {
            for part in 0..ABREAST {
                arguments[input][part] = inputs[input][part * PART + lane];
            }
        }
        let words = F::abreast(arguments);
        for output in 0..O {
            for part in 0..ABREAST {
                results[output][part * PART + lane] = words[output][part];
            }
        }
    }
}

/// Reads two rows' words as one `u64`, so that joining a `double`'s halves moves nothing between lanes.
#[inline(always)]
fn rows_in_pairs<const I: usize, const O: usize, F: Function<I, O>>(inputs: [&Chunk; I], results: &mut [Chunk; O]) {
    for pair in 0..CHUNK / 2 {
        let (mut low, mut high) = ([0; I], [0; I]);
        for input in 0..I {
            let both: u64 = bytemuck::cast(inputs[input].as_chunks::<2>().0[pair]);
            (low[input], high[input]) = (both as u32, (both >> 32) as u32);
        }
        let (low, high) = (F::apply(low), F::apply(high));
        for output in 0..O {
            let both = u64::from(low[output]) | u64::from(high[output]) << 32;
            results[output].as_chunks_mut::<2>().0[pair] = bytemuck::cast(both);
        }
    }
}

/// An operation compiled for one row and for a tile.
#[derive(Clone, Copy)]
pub struct Operation {
    /// Sets the columns of some results and returns true, if each argument is the same in every row.
    pub shared: fn(&mut [Column], &[Value], &[Value]) -> bool,
    /// Fills the frame's rows of each output.
    pub tile: fn(&Frame, &[Operand], &mut [Tile]),
}

/// Takes the operands' words, and writes the results.
type Single = fn(&[Operand], &mut [u32]);

/// An argument of an operation.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    /// The rows' own words. It is empty if every row has `word`.
    chunks: &'a [Chunk],
    word: u32,
}

impl<'a> Operand<'a> {
    pub const NONE: Operand<'a> = Operand::word(0);

    pub const fn word(word: u32) -> Self {
        Operand { chunks: &[], word }
    }

    pub fn stored(words: &'a [u32]) -> Self {
        Operand { chunks: words.as_chunks().0, word: 0 }
    }
}

impl Operation {
    pub fn new<const I: usize, const O: usize, F: Function<I, O>>() -> Operation {
        Operation { shared: shared::<I, O, F>, tile: tile::<I, O, F> }
    }

    pub fn of(op: Op) -> Operation {
        struct Compile;
        impl Visitor for Compile {
            type Output = Operation;
            fn visit<const I: usize, const O: usize, F: Function<I, O>>(self) -> Operation {
                Operation::new::<I, O, F>()
            }
        }
        op.visit(Compile)
    }
}

impl Frame {
    /// Applies an operation to columns, with a tile for each result.
    pub fn apply(&self, operation: Operation, arguments: &[&Column], results: &mut [Tile]) {
        let mut ramps = [const { None }; MOST_INPUTS];
        let mut operands = [Operand::NONE; MOST_INPUTS];
        for ((operand, ramp), column) in operands.iter_mut().zip(&mut ramps).zip(arguments) {
            *operand = match column.form() {
                Form::Same(word) => Operand::word(word),
                Form::Stored(words) => Operand::stored(words),
                Form::Ramp(_) => Operand::stored(ramp.insert(self.stored(column))),
            };
        }
        (operation.tile)(self, &operands, results)
    }
}

fn shared<const I: usize, const O: usize, F: Function<I, O>>(
    columns: &mut [Column],
    inputs: &[Value],
    outs: &[Value],
) -> bool {
    let mut arguments = [0; I];
    for (argument, input) in arguments.iter_mut().zip(&inputs[..I]) {
        let Some(word) = columns[input.index()].same() else { return false };
        *argument = word;
    }
    outs[..O].iter().zip(F::apply(arguments)).for_each(|(out, word)| columns[out.index()] = Column::word(word));
    true
}

#[inline(never)]
fn single<const I: usize, const O: usize, F: Function<I, O>>(operands: &[Operand], results: &mut [u32]) {
    let operands = &operands[..I];
    results[..O].copy_from_slice(&F::apply(std::array::from_fn(|input| operands[input].word)));
}

#[repr(align(64))]
struct Aligned(Chunk);

fn tile<const I: usize, const O: usize, F: Function<I, O>>(frame: &Frame, operands: &[Operand], results: &mut [Tile]) {
    let (Some(operands), Some(results)) = (operands.first_chunk::<I>(), results.first_chunk_mut::<O>()) else {
        unreachable!("an operation is given all its operands and outputs")
    };
    let outputs = results.each_mut().map(|tile| &mut tile.as_chunks_mut().0[..frame.chunks()]);
    vectorised!(frame.isa, _ => chunks::<I, O, F>(frame, operands, outputs))
}

/// An argument that is the same in every row is one chunk read again and again, so a single loop
/// serves every mix of arguments.
#[inline(always)]
fn chunks<const I: usize, const O: usize, F: Function<I, O>>(
    frame: &Frame,
    operands: &[Operand; I],
    outputs: [&mut [Chunk]; O],
) {
    let mut repeated = [const { Aligned([0; CHUNK]) }; I];
    for input in 0..I {
        repeated[input].0 = [operands[input].word; CHUNK];
    }
    for (chunk, &active) in frame.active.0.iter().enumerate().take(frame.chunks()) {
        let (mut results, mut flags) = ([[0; CHUNK]; O], [0; CHUNK]);
        let mut arguments = [&[0; CHUNK]; I];
        for input in 0..I {
            arguments[input] = operands[input].chunks.get(chunk).unwrap_or(&repeated[input].0);
        }
        if of_chunk::<I, O, F>(arguments, &mut results, &mut flags) {
            redo(single::<I, O, F>, &{ arguments }, &mut results, &flags, active);
        }
        for output in 0..O {
            outputs[output][chunk] = results[output];
        }
    }
}

/// Corrects the results of the active rows that the branch-free form flagged.
#[cold]
#[inline(never)]
fn redo(single: Single, inputs: &[&Chunk], results: &mut [Chunk], flags: &Chunk, active: u64) {
    let mut lanes = flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(flag)) & active;
    let (mut arguments, mut words) = ([Operand::NONE; MOST_INPUTS], [0; MOST_OUTPUTS]);
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes - 1;
        for (argument, input) in arguments.iter_mut().zip(inputs) {
            argument.word = input[lane];
        }
        single(&arguments, &mut words);
        results.iter_mut().zip(words).for_each(|(result, word)| result[lane] = word);
    }
}
