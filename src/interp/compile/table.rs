//! Finds costly functions of one whole number, such as a Boltzmann factor, which may be worth tabulating.

use super::cost::of_operation;
use super::facts::Facts;
use crate::ir::{Inst, Value};
use crate::ops::Op;

/// What making and reading a table costs, in simple operations.
const TABLE_COST: f32 = 10.0;
const LONGEST: usize = 16;

/// Some instructions that turn `input` into `out`, and whose other values nothing else reads.
pub struct Function {
    pub input: Value,
    pub out: Value,
    pub length: usize,
}

/// The function that ends `block`, if there is one. All its other arguments are the same in every row.
pub fn find(facts: &Facts, block: &[&Inst]) -> Option<Function> {
    let Inst::Apply { outs, .. } = block.last()? else { return None };
    let (out, mut cost) = (outs[0], 0.0);
    let mut wanted = out;
    for (place, inst) in block.iter().rev().take(LONGEST).enumerate() {
        let Inst::Apply { op, arguments, outs } = inst else { return None };
        let mut varying = arguments.iter().filter(|argument| facts.varies(**argument));
        let (Some(&input), None, true) = (varying.next(), varying.next(), outs[..] == [wanted]) else { return None };
        cost += of_operation(*op);
        if *op == Op::SignedToFloat {
            return (cost > TABLE_COST).then_some(Function { input, out, length: place + 1 });
        }
        wanted = Some(input).filter(|input| facts.is_read_once(*input))?;
    }
    None
}
