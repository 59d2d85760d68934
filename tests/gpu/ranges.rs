//! Chains of float operations, in which most operands are not checked because their bounds are known.

use crate::operations::operands;
use crate::support::{Sketch, WORST, random};
use lusine_interp::ir::{Effect, Value};
use lusine_interp::ops::Op::{self, *};

const ROWS: u32 = 2048;
const OPS: [Op; 14] = [
    FloatAdd,
    FloatAdd,
    FloatSub,
    FloatSub,
    FloatMul,
    FloatMul,
    FloatMul,
    FloatDiv,
    FloatSqrt,
    FloatAbs,
    FloatMin,
    Floor,
    SignedToFloat,
    Or,
];

/// Floats at both ends of the ordinary range, or near 1, with few digits so that they cancel.
fn input(chain: u32, index: u32, row: u32) -> u32 {
    let [word, size, ..] = random(100 * chain + index, row);
    let exponents = [[64, 65, 66, 127], [189, 188, 187, 127], [96, 95, 158, 159]][chain as usize % 3];
    match row % 64 {
        0 => operands(FloatAdd, row + chain)[0],
        _ => word & 0x8040_0003 | exponents[size as usize % 4] << 23,
    }
}

#[test]
fn no_chain_of_operations_leaves_the_normal_floats_unnoticed() {
    for chain in 0..60 {
        let (mut sketch, mut expected) = (Sketch::default(), Vec::new());
        sketch.each(ROWS, |sketch, row| {
            let mut pool: Vec<(Value, Vec<u32>)> = Vec::new();
            for index in 0..3 {
                let words: Vec<u32> = (0..ROWS).map(|row| input(chain, index, row)).collect();
                let plane = sketch.plane(words.clone());
                pool.push((sketch.load(plane, row), words));
            }
            let constant = [0.5f32, 3.0, 1e-12, 1e12, 1e-30][chain as usize % 5].to_bits();
            pool.push((sketch.constant(constant), vec![constant; ROWS as usize]));
            for step in 0..8 {
                let [op, recent, any, _] = random(chain, 1_000_000 + step).map(|word| word as usize);
                let op = OPS[op % OPS.len()];
                let chosen = &[&pool[pool.len() - 1 - recent % 2], &pool[any % pool.len()]][..op.inputs()];
                let words = |row| chosen.iter().map(|(_, words)| words[row]).collect::<Vec<u32>>();
                let words = (0..ROWS as usize).map(|row| FloatCanonical.apply(&op.apply(&words(row)))[0]).collect();
                let result = sketch.apply(op, &chosen.iter().map(|(value, _)| *value).collect::<Vec<_>>());
                pool.push((sketch.apply(FloatCanonical, &[result]), words));
            }
            let keep = |(value, words)| {
                expected.push(words);
                Effect::Write { plane: sketch.plane(vec![0; ROWS as usize]), value }
            };
            pool.drain(4..).map(keep).collect()
        });
        assert!(sketch.run(&WORST, 1)[3..] == expected, "chain {chain}");
    }
}
