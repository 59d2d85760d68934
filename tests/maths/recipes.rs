//! The three forms of a composite operation agree, and its recipe suits the GPU's fast path.

use std::collections::BTreeMap;

use lusine_interp::ops::{Function, Op, Property, Recipe, Step, Visitor};

use crate::inputs::{arguments, between, random_words};

/// Runs operations down to their primitives.
struct Interpreter {
    recipes: BTreeMap<Op, Recipe>,
}

impl Interpreter {
    fn new() -> Self {
        Self { recipes: Op::ALL.iter().filter_map(|&op| Some((op, op.recipe()?))).collect() }
    }

    /// `watch` sees each primitive with its arguments, and may change its results.
    fn run(&self, op: Op, inputs: &[u32], watch: &mut impl FnMut(Op, &[u32], &mut [u32])) -> Vec<u32> {
        let Some(recipe) = self.recipes.get(&op) else {
            let mut results = op.apply(inputs).to_vec();
            watch(op, inputs, &mut results);
            return results;
        };
        let mut slots = inputs.to_vec();
        for step in &recipe.steps {
            match step {
                Step::Constant(word) => slots.push(*word),
                Step::Apply { op, only_if: Some(slot), .. } if slots[*slot] == 0 => {
                    slots.extend(vec![0xdead_beef; op.outputs()]);
                }
                Step::Apply { op, arguments, .. } => {
                    let arguments: Vec<u32> = arguments.iter().map(|&slot| slots[slot]).collect();
                    slots.extend(self.run(*op, &arguments, watch));
                }
            }
        }
        recipe.outputs.iter().map(|&slot| slots[slot]).collect()
    }
}

/// The results, with the NaNs of the maths functions made alike.
fn canonical(op: Op, results: &[u32]) -> Vec<u32> {
    if op.is(Property::Expanded) && op.outputs() == 2 {
        return Op::DoubleCanonical.apply(results).to_vec();
    }
    let gives_floats = (Op::Log..=Op::Pow).contains(&op) || (op.is(Property::Expanded) && op.outputs() == 1);
    results.iter().map(|&word| if gives_floats { Op::FloatCanonical.apply(&[word])[0] } else { word }).collect()
}

fn is_double_nan(words: &[u32]) -> bool {
    f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0])).is_nan()
}

/// Hardware differs in which NaN an operation gives, so each choice must lead to the same results.
#[test]
fn recipes_give_what_apply_gives_whichever_nan_arises() {
    let interpreter = Interpreter::new();
    // The results of these slow paths are not used where an argument is NaN, and may then hold a NaN's bits.
    let unused = [Op::LgammaPoles, Op::DoubleLgammaPoles, Op::DoubleLongRemainder];
    for &op in interpreter.recipes.keys().filter(|op| !unused.contains(op)) {
        for inputs in arguments(op, if op.is(Property::Expanded) { 100 } else { 1500 }) {
            let expected = canonical(op, &op.apply(&inputs));
            for nan in [0x7fc0_0000, u32::MAX, 0x7f80_0001] {
                let results = interpreter.run(op, &inputs, &mut |primitive, _, results| {
                    if (Op::FloatAdd..=Op::FloatSqrt).contains(&primitive) || primitive == Op::Trunc {
                        results[0] = if f32::from_bits(results[0]).is_nan() { nan } else { results[0] };
                    } else if (Op::DoubleAdd..=Op::DoubleSqrt).contains(&primitive) && is_double_nan(results) {
                        results.copy_from_slice(&[nan, nan | 0x7ff0_0000]);
                    }
                });
                assert_eq!(canonical(op, &results), expected, "{op:?} of {inputs:x?}");
            }
        }
    }
}

#[test]
fn common_gives_what_apply_gives_unless_it_flags() {
    struct Compare;
    impl Visitor for Compare {
        type Output = ();
        fn visit<const I: usize, const O: usize, F: Function<I, O>>(self) {
            for inputs in arguments(F::OP, 1500) {
                let (results, flagged) = F::common(inputs[..].try_into().unwrap());
                if flagged {
                    assert!(inputs[0] & 0x7fff_ffff > 12_800f32.to_bits(), "{:?} flags {inputs:x?}", F::OP);
                } else {
                    assert_eq!(canonical(F::OP, &results), canonical(F::OP, &F::OP.apply(&inputs)), "{:?}", F::OP);
                }
            }
        }
    }
    for op in Op::ALL.iter().filter(|op| op.recipe().is_some()) {
        op.visit(Compare);
    }
}

fn assert_in_window(interpreter: &Interpreter, op: Op, inputs: &[u32]) {
    let window = 2f32.powi(-63)..2f32.powi(63);
    interpreter.run(op, inputs, &mut |primitive, arguments, results| {
        if matches!(primitive, Op::FloatAdd | Op::FloatSub | Op::FloatMul) {
            for value in arguments.iter().chain(&*results).map(|&word| f32::from_bits(word).abs()) {
                let inputs = inputs.iter().map(|&word| f32::from_bits(word));
                assert!(value == 0.0 || window.contains(&value), "{value:e} in {op:?}{:?}", inputs.collect::<Vec<_>>());
            }
        }
    });
}

/// The GPU replays a row in software if `+ - *` meet a value outside the window.
#[test]
fn ordinary_arguments_keep_float_arithmetic_in_the_fast_window() {
    let interpreter = Interpreter::new();
    let landmarks = [0.5, 1.0, 2.0, 10.0, 100.0, std::f32::consts::FRAC_PI_2, std::f32::consts::PI];
    for [a, b, c, d] in random_words(1500) {
        let signed = |value: f32| value.to_bits() | d & 1 << 31;
        let landmark = f32::from_bits(landmarks[a as usize % landmarks.len()].to_bits() - 4 + b % 9);
        for x in [0.0, between(a, -50.0, 60.0).exp2(), between(b, 0.0, 200.0), landmark].map(signed) {
            for &op in Op::ALL.iter().filter(|op| (Op::Log..=Op::Erf).contains(op)) {
                assert_in_window(&interpreter, op, &[x]);
            }
            for op in [Op::Log10, Op::Sinh, Op::Cosh, Op::Erfc, Op::NormalCdf] {
                assert_in_window(&interpreter, op, &[x]);
            }
            assert_in_window(&interpreter, Op::Atan2, &[x, between(c, -8.0, 8.0).to_bits()]);
            for y in [0.0, 0.5, 2.0, between(c, -8.0, 8.0)] {
                assert_in_window(&interpreter, Op::Pow, &[x, y.to_bits()]);
            }
        }
        for op in [Op::Cbrt, Op::Lgamma] {
            assert_in_window(&interpreter, op, &[between(a, -50.0, 55.0).exp2().to_bits()]);
        }
        for p in [between(a, -50.0, 0.0).exp2(), between(b, 0.0, 1.0)] {
            assert_in_window(&interpreter, Op::NormalQuantile, &[p.to_bits()]);
        }
        let beside_eighth_turn = (c << 29).wrapping_add(d % 2048).wrapping_sub(1024);
        for first in [a, a >> (b % 32), !(a >> (b % 32))] {
            assert_in_window(&interpreter, Op::Normals, &[first, beside_eighth_turn]);
        }
    }
}
