//! Samples of a value, taken at the end of steps without stopping the run.

use crate::check::program::Expr;
use crate::ir::Plane;
use crate::ir::build::Emit;
use crate::ir::lower::Lowerer;
use crate::ops::Op;
use std::ops::Range;

/// State planes that hold the latest samples of a single value. That of step `n * every` is in row `n % slots`.
#[derive(Clone, Debug)]
pub struct Ring {
    pub value: Expr,
    pub every: u32,
    pub slots: u32,
    /// One for each word of the value.
    pub planes: Range<u32>,
}

impl Lowerer<'_> {
    pub fn sample(&mut self, ring: &Ring) {
        let step = self.builder.step();
        let past = self.builder.with(Op::RemUnsigned, step, ring.every);
        let due = self.builder.with(Op::Eq, past, 0);
        self.when(due, |lowerer| {
            let number = lowerer.builder.with(Op::DivUnsigned, step, ring.every);
            let (slot, words) = (lowerer.builder.with(Op::RemUnsigned, number, ring.slots), lowerer.value(&ring.value));
            for (plane, word) in ring.planes.clone().zip(lowerer.canonical(&ring.value.ty, words)) {
                lowerer.builder.store(Plane::State(plane), slot, word);
            }
        });
    }
}
