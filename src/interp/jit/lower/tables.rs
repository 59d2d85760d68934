//! Costly functions of a small whole number, such as the `exp` of an energy that takes few values.
//!
//! The function is applied to the small numbers once, outside every loop, and each row picks its result. A group in
//! which some row has a larger number computes it in full.

use super::loads::permute;
use super::{Lowerer, Words};
use crate::interp::jit::cost;
use crate::interp::jit::graph::Wide;
use crate::ir::{Value, Values};
use crate::ops::Op;

/// The table holds the numbers from minus this up to just below it.
const REACH: u32 = 16;
/// A function that costs less is quicker to compute.
const WORTH_A_TABLE: f32 = 24.0;
/// The most operations between the number and the function.
const LONGEST_CHAIN: usize = 6;

/// Operations with their arguments.
type Chain = Vec<(Op, Values)>;

impl<'b> Lowerer<'_, 'b> {
    /// `op` of `argument`, if that depends on the row only through a whole number that may well be small.
    pub(super) fn tabulated(&mut self, op: Op, argument: Value) -> Option<Wide<'b>> {
        let (builder, lanes) = (self.builder, self.builder.target.lanes());
        // With four lanes, a table takes too many vectors.
        if lanes < 8 || op.outputs() != 1 || cost::of_operation(op) < WORTH_A_TABLE {
            return None;
        }
        let (number, chain) = self.chain(argument)?;
        let mut vector = |start: u32| {
            let mut word = builder.constant(|_, lane| (start + lane as u32).wrapping_sub(REACH));
            for (op, arguments) in chain.iter().rev() {
                let words: Words =
                    arguments.iter().map(|&value| if self.varies(value) { word } else { self.value(value) }).collect();
                word = self.apply(*op, &words)[0];
            }
            // Every lane of the table matters, whichever rows are active.
            let active = std::mem::replace(&mut self.active, builder.always(true));
            let result = self.apply(op, &[word])[0];
            self.active = active;
            result
        };
        let table: Vec<Wide> = (0..2 * REACH).step_by(lanes).map(&mut vector).collect();
        let (index, argument) = (self.value(number) + REACH, self.value(argument));
        let is_large = !index.is_below(2 * REACH);
        let computed = builder.if_any(is_large & self.active, || self.apply(op, &[argument])[0]);
        Some(is_large.choose(computed, permute(index, &table)))
    }

    /// The whole number that a float comes from, and the operations on the way, the last first. Their other
    /// arguments are single values.
    fn chain(&self, mut value: Value) -> Option<(Value, Chain)> {
        let mut chain = Vec::new();
        while chain.len() < LONGEST_CHAIN {
            let (op, arguments) = self.definitions.get(&value).filter(|_| !self.analysis.escapes(value))?;
            let mut others = arguments.iter().filter(|&&value| !self.analysis.is_single(value));
            value = *others.next().filter(|&&value| self.varies(value) && others.next().is_none())?;
            chain.push((*op, arguments.clone()));
            match op {
                Op::SignedToFloat => return (!self.analysis.is_row(value)).then_some((value, chain)),
                Op::FloatAdd | Op::FloatSub | Op::FloatMul | Op::FloatDiv | Op::FloatNeg => {}
                _ => return None,
            }
        }
        None
    }
}
