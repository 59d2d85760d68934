//! Stencils on lattices large enough for their sweeps to be fused.

use super::{Builder, Dice, assert_agrees};
use crate::backend::Outcome;
use crate::ir::{Draft, Edge, Effect, Inst, Number, Plane, Reduction, Shift, Site};
use crate::ops::Op;

/// Three sweeps over two planes, and then a store to a third. If `fails`, a check fails in a few cells.
fn sweeps(dice: &mut Dice, extent: [u32; 3], reduces: bool, fails: bool) -> Draft {
    let mut builder = Builder::default();
    let (step, total) = (builder.push(|out| Inst::Step { out }), builder.value());
    for sweep in 0..3 {
        builder.each(extent.iter().product(), |builder, row| {
            let mut value = step;
            for plane in [0, 1, 0].map(Plane::State) {
                let offset = [[-2, 1, 5], [-1, 0, 1], [-1, 0, 1]]
                    .map(|offsets: [i32; 3]| builder.constant(dice.pick(&offsets) as u32));
                let shift =
                    Shift { extent, offset, edges: [0; 3].map(|_| dice.pick(&[Edge::Wrap, Edge::Clamp, Edge::Open])) };
                let word = builder.push(|out| Inst::LoadNeighbour { plane, row, shift, outside: 7, out });
                let sum = builder.apply(Op::Add, &[value, word]);
                value = builder.apply(Op::Pcg, &[sum]);
            }
            let failed = builder.with_word(Op::LtUnsigned, value, if fails { 1 << 17 } else { 0 });
            builder.block.push(Inst::Check { failed, site: Site(sweep), operands: vec![row] });
            let (reduction, keep) = (Reduction::Sum(Number::Bits), builder.constant(1));
            let sum = Effect::Reduce { reduction, arguments: [value].into(), keep, outs: [total].into() };
            [Effect::Write { plane: Plane::State(sweep % 2), value }]
                .into_iter()
                .chain((reduces && sweep == 2).then_some(sum))
                .collect()
        });
    }
    let first = builder.constant(0);
    let kept = if reduces { total } else { builder.load(0, first) };
    builder.store(2, 0, kept);
    builder.finish()
}

#[test]
fn fused_sweeps_agree_with_the_model() {
    let (mut dice, mut faults) = (Dice(11), 0);
    for extent in [[9000, 1, 1], [30, 500, 1], [300, 130, 1], [6, 5, 400]] {
        for (reduces, fails) in [(false, false), (true, false), (false, true)] {
            let cells = extent.iter().product::<u32>();
            let mut planes: Vec<Vec<u32>> = (0..2).map(|_| (0..cells).map(|_| dice.word()).collect()).collect();
            planes.push(vec![0]);
            let outcome = assert_agrees(&sweeps(&mut dice, extent, reduces, fails), &planes, &format!("{extent:?}"));
            faults += usize::from(outcome != Outcome::Finished);
        }
    }
    assert!(faults > 0, "no run faulted");
}
