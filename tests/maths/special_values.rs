//! Results that must be exact: C99 Annex F, and those that people rely on.

use std::f32::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};

use lusine_interp::ops::Op;

use crate::inputs::{call, edge_words, random_floats};
use crate::ulp::{PROMISES, distance};

const INFINITY: f32 = f32::INFINITY;

fn assert_exact<const N: usize>(op: Op, arguments: [f32; N], expected: impl Into<f64>) {
    let (result, expected) = (call(op, arguments), expected.into());
    assert_eq!(distance(result, expected), 0, "{op:?}{arguments:?} is {result:?}, not {expected:?}");
}

#[test]
fn zeros_infinities_nan_and_tiny_arguments() {
    for (op, oracle, _) in PROMISES {
        for x in [0.0, -0.0, INFINITY, -INFINITY, f32::NAN, -f32::NAN] {
            assert_exact(op, [x], oracle(x.into()));
        }
    }
    for op in [Op::Log1p, Op::Expm1, Op::Sin, Op::Tan, Op::Asin, Op::Atan, Op::Tanh, Op::Sinh] {
        for x in [1e-45, -1e-40, 1e-20, -1e-9] {
            assert_exact(op, [x], x);
        }
    }
}

#[test]
fn landmarks() {
    for (op, x, expected) in [
        (Op::Log, 1.0, 0.0),
        (Op::Log, -1e-45, f32::NAN),
        (Op::Log1p, -1.0, -INFINITY),
        (Op::Log1p, -1.000_000_1, f32::NAN),
        (Op::Exp, 1.0, E),
        (Op::Exp, 88.722_84, INFINITY),
        (Op::Exp, -104.0, 0.0),
        (Op::Sin, FRAC_PI_2, 1.0),
        (Op::Cos, PI, -1.0),
        (Op::Asin, -1.0, -FRAC_PI_2),
        (Op::Asin, 1.000_000_1, f32::NAN),
        (Op::Acos, 1.0, 0.0),
        (Op::Acos, -1.0, PI),
        (Op::Atan, 1.0, FRAC_PI_4),
        (Op::Cbrt, -27.0, -3.0),
        (Op::Lgamma, 1.0, 0.0),
        (Op::Lgamma, 2.0, 0.0),
        (Op::Lgamma, -3.0, INFINITY),
        (Op::NormalQuantile, 0.0, -INFINITY),
        (Op::NormalQuantile, 0.5, 0.0),
        (Op::NormalQuantile, 1.0, INFINITY),
        (Op::NormalQuantile, 1.000_000_1, f32::NAN),
    ] {
        assert_exact(op, [x], expected);
    }
}

#[test]
fn powers_of_two() {
    for power in -149..=127 {
        let value = 2f64.powi(power) as f32;
        assert_exact(Op::Exp2, [power as f32], value);
        assert_exact(Op::Pow, [2.0, power as f32], value);
        assert_exact(Op::Log2, [value], power);
    }
}

#[test]
fn powers_of_ten() {
    for power in -37..=38 {
        assert_exact(Op::Log10, [format!("1e{power}").parse().unwrap()], power);
    }
}

#[test]
fn atan2_and_pow_at_their_special_cases() {
    let floats = edge_words().into_iter().map(f32::from_bits).filter(|x| !x.is_nan());
    for other in floats.chain([f32::NAN]) {
        for special in [0.0, -0.0, INFINITY, -INFINITY, f32::NAN] {
            for [a, b] in [[special, other], [other, special]] {
                assert_exact(Op::Atan2, [a, b], f64::atan2(a.into(), b.into()));
                assert_exact(Op::Pow, [a, b], f64::powf(a.into(), b.into()));
            }
        }
        assert_exact(Op::Pow, [1.0, other], 1.0);
        assert_exact(Op::Pow, [-1.0, other], f64::powf(-1.0, other.into()));
    }
}

#[test]
fn pow_is_exact_where_a_float_holds_the_result() {
    for base in 2..=4096_u32 {
        assert_exact(Op::Pow, [(base * base) as f32, 0.5], base);
        for power in (1..).take_while(|&power| u64::from(base).pow(power) <= 1 << 24) {
            assert_exact(Op::Pow, [base as f32, power as f32], base.pow(power));
        }
    }
    for x in random_floats(20_000) {
        assert_exact(Op::Pow, [x, 1.0], x);
    }
}
