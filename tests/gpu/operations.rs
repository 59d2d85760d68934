//! Every operation against the host's, on edge and random operands.

use crate::support::{PLAIN, SOFT, Sketch, WORST, random};
use lusine_interp::gpu::Device;
use lusine_interp::ir::{Effect, Value};
use lusine_interp::ops::{Kind, Op, Property};

#[test]
fn every_operation_is_exact_with_native_floats() {
    assert_exact(&PLAIN);
}

#[test]
fn every_operation_is_exact_in_soft_float() {
    assert_exact(&SOFT);
}

#[test]
fn every_operation_is_exact_on_the_worst_legal_device() {
    assert!(WORST.target().native, "{}", WORST.self_test());
    assert_exact(&WORST);
}

/// Those of a `double` are integer code, which is the same on every device. The slow paths are tried through the
/// functions that take them.
#[test]
fn expanded_maths_functions_are_exact() {
    let slow_paths = [Op::LgammaPoles, Op::DoubleLgammaPoles, Op::DoubleLongRemainder, Op::DoubleReduceAngle];
    for &op in Op::ALL.iter().filter(|op| op.is(Property::Expanded) && !slow_paths.contains(op)) {
        let devices: &[&Device] = if op.kind() == Kind::Double { &[&PLAIN] } else { &[&PLAIN, &WORST] };
        devices.iter().for_each(|device| assert_eq!(first_difference(device, op), None));
    }
}

/// A replay takes every row after a thread's first suspect one, so these operands are all ordinary.
#[test]
fn ordinary_operands_give_exact_quotients_and_roots() {
    let ordinary = |word: u32| match (word << 1 >> 24, word & 0x807f_ffff) {
        (0, _) => word & 0x8000_0000,
        (exponent, rest) => rest | exponent.clamp(64, 189) << 23,
    };
    for (device, op) in
        [&PLAIN, &WORST].into_iter().flat_map(|device| [(device, Op::FloatDiv), (device, Op::FloatSqrt)])
    {
        let cases = (0..ROWS).map(|row| operands(op, row).into_iter().map(ordinary).collect()).collect();
        assert_eq!(
            difference(device, op, cases, |sketch, word| sketch.apply_with(Op::FloatMul, word, 1f32.to_bits())),
            None
        );
    }
}

/// Products of few digits, or of nearly few, that lie at or near a tie between two subnormals.
#[test]
fn a_subnormal_product_is_rounded_once() {
    let case = |row: u32| {
        let [digits, dropped, side, _] = random(9, row);
        let (a, dropped) = (f32::from_bits(digits & 0x7f_ffff | 60 << 23), 1 + dropped % 24);
        let tie = f64::from((side >> 8 | 1 << 23) >> dropped) + 0.5;
        let b = (tie * 2f64.powi(-149) / f64::from(a)) as f32;
        vec![a.to_bits(), b.to_bits() + side % 3 - 1]
    };
    for device in [&PLAIN, &WORST] {
        assert_eq!(difference(device, Op::FloatMul, (0..ROWS).map(case).collect(), |_, word| word), None);
    }
}

fn assert_exact(device: &Device) {
    let wrong: Vec<String> =
        Op::ALL.iter().filter(|op| !op.is(Property::Expanded)).filter_map(|&op| first_difference(device, op)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Describes the first row for which the device's result is not the host's.
pub fn first_difference(device: &Device, op: Op) -> Option<String> {
    difference(device, op, (0..ROWS).map(|row| operands(op, row)).collect(), |_, word| word)
}

/// `disguise` changes how an operand is made, and not its value.
fn difference(
    device: &Device,
    op: Op,
    cases: Vec<Vec<u32>>,
    disguise: fn(&mut Sketch, Value) -> Value,
) -> Option<String> {
    let mut sketch = Sketch::default();
    sketch.each(ROWS, |sketch, row| {
        let load = |index: usize| {
            let plane = sketch.plane(cases.iter().map(|case| case[index]).collect());
            let word = sketch.load(plane, row);
            disguise(sketch, word)
        };
        let arguments: Vec<_> = (0..op.inputs()).map(load).collect();
        let outs = sketch.apply_all(op, &arguments);
        outs.iter().map(|&value| Effect::Write { plane: sketch.plane(vec![0; ROWS as usize]), value }).collect()
    });
    let state = sketch.run(device, 1);
    cases.iter().enumerate().find_map(|(row, case)| {
        let got: Vec<u32> = state[op.inputs()..].iter().map(|plane| plane[row]).collect();
        let expected = op.apply(case);
        (one_nan(op, &got) != one_nan(op, &expected)).then(|| format!("{op:?} {case:x?}: {got:x?}, not {expected:x?}"))
    })
}

const ROWS: u32 = 40_000;

/// Makes all NaNs alike, for the operations that may give any.
fn one_nan(op: Op, words: &[u32]) -> Vec<u32> {
    use Op::*;
    match op {
        DoubleAdd | DoubleSub | DoubleMul | DoubleDiv | DoubleSqrt | DoubleMin | DoubleMax | FloatToDouble => {
            DoubleCanonical.apply(words).to_vec()
        }
        _ if op.is(Property::Expanded) && op.outputs() == 2 => DoubleCanonical.apply(words).to_vec(),
        _ if (FloatAdd..=Round).contains(&op)
            || (Log10..=LgammaPoles).contains(&op)
            || (Log..=Pow).contains(&op)
            || matches!(op, FloatToHalf | DoubleToFloat | DoubleToHalf) =>
        {
            FloatCanonical.apply(words).to_vec()
        }
        _ => words.to_vec(),
    }
}

/// Each is also tried with its top bit flipped.
#[rustfmt::skip]
const WORDS: [u32; 40] = [
    0, 1, 2, 3, 31, 32, 33, 63, 64, 0xffff, 0x1_0000, 0x7f_ffff, 0x80_0000, 0x100_0001, 0x100_0003,
    0x1fff_ffff, 0x2000_0000, 0x3300_0000, 0x3300_0001, 0x33c0_0000, 0x387f_e000, 0x3eff_ffff, 0x3f00_0000,
    0x3f7f_ffff, 0x3f80_0000, 0x3f80_1000, 0x3fc0_0000, 0x4020_0000, 0x477f_efff, 0x477f_f000, 0x4aff_ffff,
    0x4b00_0001, 0x4eff_ffff, 0x4f00_0000, 0x5eff_ffff, 0x5f00_0000, 0x7f7f_ffff, 0x7f80_0000, 0x7f80_0001,
    0x7fff_ffff,
];

#[rustfmt::skip]
const PAIRS: [u64; 26] = [
    0, 1, 3, 0x8000_0000, 0xffff_ffff, 0x1_0000_0000, 0xf_ffff_ffff_ffff, 0x10_0000_0000_0000, 0x20_0000_0000_0001,
    0x3690_0000_0000_0000, 0x3690_0000_0000_0001, 0x3ca0_0000_0000_0000, 0x3e60_0000_0000_0001, 0x3fe0_0000_0000_0000,
    0x3fef_ffff_ffff_ffff, 0x3ff0_0000_0000_0000, 0x3ff0_0000_1000_0000, 0x3ff0_0200_0000_0001, 0x40ef_fdff_ffff_ffff,
    0x43df_ffff_ffff_ffff, 0x43e0_0000_0000_0000, 0x47ef_ffff_f000_0000, 0x7fef_ffff_ffff_ffff, 0x7ff0_0000_0000_0000,
    0x7ff0_0000_0000_0001, 0x7fff_ffff_ffff_ffff,
];

/// The first rows hold all pairs of edge values. In the rest, operands often have few digits or near
/// exponents, so that ties and cancellation are common.
pub fn operands(op: Op, row: u32) -> Vec<u32> {
    let wide = matches!(op.kind(), Kind::Long | Kind::Double) || op.kind() == Kind::Conversion && op.inputs() == 2;
    let (edges, bits, fraction) = if wide { (2 * PAIRS.len(), 64, 52) } else { (2 * WORDS.len(), 32, 23) };
    let number = |index: u32| {
        let [low, high, style, _] = random(index, row);
        if (row as usize) < edges * edges && index < 2 {
            let edge = [row as usize % edges, row as usize / edges][index as usize];
            return (if wide { PAIRS[edge / 2] } else { WORDS[edge / 2].into() }) ^ (edge as u64 % 2) << (bits - 1);
        }
        let any = (u64::from(high) << 32 | u64::from(low)) >> (64 - bits);
        let digits = any & ((1 << fraction) - 1) & u64::MAX << ((style >> 8) % 2 * (style >> 9) % fraction);
        let bias = (1 << (bits - fraction - 2)) - 1;
        let near = |centre: u64, spread: u32| {
            any & 1 << (bits - 1) | (centre + u64::from((style >> 16) % spread)) << fraction | digits
        };
        match row % 8 {
            0 => any,
            1 => any >> (style % bits),
            2 => near(0, 3),
            3 => near([0, bias - 30][index as usize % 2], 32),
            4 => near(bias - 30, 64),
            _ => near(bias - 2, 5),
        }
    };
    let words = |number: u64| [number as u32, (number >> 32) as u32].into_iter().take(bits as usize / 32);
    (0..).map(number).flat_map(words).take(op.inputs()).collect()
}
