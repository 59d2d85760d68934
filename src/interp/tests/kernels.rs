//! What only generated code can get wrong.

use super::{Builder, Dice, assert_agrees, assert_all_agree, for_each_operation, generate};
use crate::backend::Outcome;
use crate::interp::CpuOptions;
use crate::interp::jit::{Generator, Target};
use crate::ir::{Draft, Effect, Inst, Number, Plane, Reduction, Value, Values};
use crate::ops::Op;

/// On x86-64, each call of a kernel runs under qemu.
fn assert_neon_agrees(routine: &Draft, planes: &[Vec<u32>], name: &str) -> Outcome {
    let options = CpuOptions { threads: Some(1), ..CpuOptions::default() };
    let generator = Some(Generator { target: Target::Neon, is_eager: true });
    assert_all_agree(routine, planes, name, [options], |cpu| cpu.generator = generator)
}

#[test]
fn neon_does_every_operation() {
    for_each_operation(496, assert_neon_agrees);
}

#[test]
fn neon_runs_generated_routines() {
    // A reduction for each row can take thousands of calls, and qemu is slow to start. Another test has inner sums.
    let is_each = |inst: &Inst| matches!(inst, Inst::Each(_));
    let is_nest = |inst: &Inst| matches!(inst, Inst::Each(each) if each.body.iter().any(|inst| inst.any(&is_each)));
    let is_brief = |(routine, planes): &(Draft, Vec<Vec<u32>>)| {
        routine.values < 200
            && (50..2000).contains(&planes[0].len())
            && !routine.body.iter().any(|inst| inst.any(&is_nest))
    };
    for (number, (routine, planes)) in (0..).map(generate::generate).filter(is_brief).take(12).enumerate() {
        assert_neon_agrees(&routine, &planes, &format!("routine {number}"));
    }
}

fn writes(values: impl IntoIterator<Item = Value>, first_plane: u32) -> Vec<Effect> {
    values
        .into_iter()
        .zip(first_plane..)
        .map(|(value, plane)| Effect::Write { plane: Plane::State(plane), value })
        .collect()
}

/// Lowering has shorter ways where an argument is a constant.
#[test]
fn operations_with_a_constant_argument_agree_with_the_model() {
    use Op::*;
    let whole = [0, 1, 2, 3, 7, 31, 32, 641, 1 << 16, 1_000_000_007, i32::MAX as u32, 1 << 31, -7i32 as u32, u32::MAX];
    let real = [0.0, -0.0, 1.0, -4.0, 3.0, 1e-40, 2f32.powi(127), f32::INFINITY, f32::NAN].map(f32::to_bits);
    let near = |word: u32| [word.wrapping_sub(1), word, word.wrapping_add(1), word.wrapping_neg()];
    let limits = whole.iter().flat_map(|&word| [i32::MAX as u32 / word.max(1), u32::MAX / word.max(1) * word]);
    let mut dice = Dice(3);
    let mut words: Vec<u32> = whole.into_iter().chain(real).chain(limits).flat_map(near).collect();
    words.resize_with(512, || dice.word());
    for &op in Op::ALL.iter().filter(|op| op.inputs() == 2 && **op <= FloatLe) {
        let constants = if op < FloatAdd { &whole[..] } else { &real };
        let mut builder = Builder::default();
        builder.each(512, |builder, row| {
            let (word, mut results) = (builder.load(0, row), Vec::new());
            for &constant in constants {
                let constant = builder.constant(constant);
                for arguments in [[word, constant], [constant, word], [row, constant]] {
                    let result = builder.apply(op, &arguments);
                    results.push(if op < FloatAdd { result } else { builder.apply(FloatCanonical, &[result]) });
                }
            }
            writes(results, 1)
        });
        let (routine, planes) = (builder.finish(), vec![words.clone(); 1 + 3 * constants.len()]);
        assert_agrees(&routine, &planes, &format!("{op:?}"));
        assert_neon_agrees(&routine, &planes, &format!("{op:?}"));
    }
}

#[test]
fn longs_of_every_length_divide_exactly() {
    let mut dice = Dice(5);
    let mut long = |_| (i64::from(dice.word()) << 32 | i64::from(dice.word())) >> dice.below(64);
    let mut pairs: Vec<[i64; 2]> = (0..4000).map(|_| [0; 2].map(&mut long)).collect();
    let multiples: Vec<[i64; 2]> =
        pairs.iter().map(|&[a, b]| [a.wrapping_sub(a.checked_rem(b).unwrap_or(0)), b]).collect();
    let ends = [i64::MIN, i64::MIN + 1, -1, 0, 1, i64::MAX];
    pairs.extend(multiples.into_iter().chain(ends.into_iter().flat_map(|a| ends.map(|b| [a, b]))));
    let plane = |number: usize| pairs.iter().map(|pair| (pair[number / 2 % 2] >> (number % 2 * 32)) as u32).collect();
    let mut builder = Builder::default();
    builder.each(pairs.len() as u32, |builder, row| {
        let words = [0, 1, 2, 3].map(|plane| builder.load(plane, row));
        let [quotient, remainder] = [Op::LongDiv, Op::LongRem].map(|op| builder.apply_all(op, &words));
        let float = builder.apply(Op::LongToFloat, &words[..2]);
        writes(quotient.into_iter().chain(remainder).chain([float]), 4)
    });
    assert_agrees(&builder.finish(), &(0..9).map(plane).collect::<Vec<_>>(), "longs");
}

/// Each row sums a run of terms that tie, cancel or differ widely in size, so that many rows are in doubt.
#[test]
fn inner_sums_are_exact_where_rounding_is_in_doubt() {
    const ROWS: u32 = 300;
    let mut dice = Dice(7);
    let sizes = [0.0, 1.0, 1.0, 1.5, 2f64.powi(-24), 2f64.powi(-11), 2f64.powi(-53), 1e-30, 1e30, 0.1];
    let rare = [f64::INFINITY, f64::NAN, 3e38, 1e308, 1e-44];
    let mut term = |_| dice.pick(&[1.0, -1.0]) * if dice.below(60) == 0 { dice.pick(&rare) } else { dice.pick(&sizes) };
    let terms: Vec<f64> = (0..ROWS + 2000).map(&mut term).collect();
    let plane = |word: fn(f64) -> u32| terms.iter().map(|&term| word(term)).collect::<Vec<u32>>();
    let inputs =
        [plane(|x| (x as f32).to_bits()), plane(|x| x.to_bits() as u32), plane(|x| (x.to_bits() >> 32) as u32)];
    let planes = [&inputs[..], &inputs.clone().map(|words| words[..ROWS as usize].to_vec())].concat();
    for (number, sources, outs) in
        [(Number::Float, 0..1, 1), (Number::Half, 0..1, 1), (Number::Double, 1..3, 2), (Number::Long, 1..3, 3)]
    {
        for (length, capacity) in [(2, 2), (5, 5), (40, 40), (3, 2000)] {
            let mut builder = Builder::default();
            builder.each(ROWS, |builder, row| {
                let outs: Values = (0..outs).map(|_| builder.value()).collect();
                builder.each(capacity, |builder, inner| {
                    let (index, keep) =
                        (builder.apply(Op::Add, &[row, inner]), builder.with_word(Op::LtUnsigned, inner, length));
                    let mut arguments: Values = sources.clone().map(|plane| builder.load(plane, index)).collect();
                    if number == Number::Half {
                        arguments = builder.apply_all(Op::FloatToHalf, &arguments);
                    }
                    vec![Effect::Reduce { reduction: Reduction::Sum(number), arguments, keep, outs: outs.clone() }]
                });
                writes(outs, 3)
            });
            let (routine, name) = (builder.finish(), format!("{length} terms of {number:?}"));
            assert_agrees(&routine, &planes, &name);
            if capacity <= 5 {
                assert_neon_agrees(&routine, &planes, &name);
            }
        }
    }
}
