//! The maths functions against binary64, at seeded samples. `MATHS_SAMPLES` sets how many.

use std::env;

use approx::ulps_eq;
use lusine_interp::ops::Op;

use crate::inputs::{between, call, edge_words, random_floats, random_words};
use crate::ulp::{PROMISES, error, is_bounded};

fn samples() -> u32 {
    env::var("MATHS_SAMPLES").map_or(40_000, |text| text.parse().expect("MATHS_SAMPLES is a number"))
}

/// Returns the error.
fn check<const N: usize>(op: Op, arguments: [f32; N], exact: f64, bound: u32) -> f32 {
    let (result, rounded) = (call(op, arguments), exact as f32);
    let close = ulps_eq!(result, rounded, epsilon = 0.0, max_ulps = bound)
        && result.is_sign_negative() == rounded.is_sign_negative();
    assert!(close || (result.is_nan() && exact.is_nan()), "{op:?}{arguments:?} is {result:e}, not {exact:e}");
    assert!(!is_bounded(op) || result.abs() <= 1.0 || exact.is_nan(), "{op:?}{arguments:?} is {result}");
    error(result, exact)
}

/// Checks the edge words against each other, then the given pairs.
fn check_pairs(op: Op, oracle: fn(f64, f64) -> f64, bound: u32, pairs: impl Iterator<Item = [f32; 2]>) {
    let edges: Vec<f32> = edge_words().into_iter().map(f32::from_bits).collect();
    // A host's `pow` may tell a signalling NaN from a quiet one.
    let widen = |x: f32| if x.is_nan() { f64::NAN } else { x.into() };
    let worst = (edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).chain(pairs))
        .map(|[a, b]| check(op, [a, b], oracle(widen(a), widen(b)), bound))
        .fold(0.0, f32::max);
    println!("{op:?}: error {worst:.3} ULP");
}

#[test]
fn functions_of_one_argument_are_within_their_bounds() {
    for (op, oracle, bound) in PROMISES {
        for x in edge_words().into_iter().map(f32::from_bits).chain(random_floats(samples())) {
            check(op, [x], oracle(x.into()), bound);
        }
    }
}

#[test]
fn trigonometry_is_accurate_beside_quarter_turns() {
    let near_turns = (1..20_000).map(|quarters| (f64::from(quarters) * std::f64::consts::FRAC_PI_2) as f32);
    // The last is 16367173 × 2^72, which is within 2^-29 of a quarter turn.
    for x in near_turns.chain([f32::from_bits(0x6f79_be45)]) {
        for (op, oracle, bound) in PROMISES.into_iter().filter(|(op, ..)| matches!(op, Op::Sin | Op::Cos | Op::Tan)) {
            check(op, [x], oracle(x.into()), bound);
        }
    }
}

#[test]
fn atan2_is_within_three_ulp() {
    let pairs = random_words(samples()).flat_map(|[a, b, c, d]| {
        let x = between(c, -4.0, 4.0);
        [[f32::from_bits(a), f32::from_bits(b)], [between(d, -4.0, 4.0), x], [x * between(a, 0.8, 1.25), x]]
    });
    check_pairs(Op::Atan2, f64::atan2, 3, pairs);
}

#[test]
fn hypot_is_within_one_ulp() {
    let pairs = random_words(samples()).flat_map(|[a, b, c, d]| {
        let x = f32::from_bits(a);
        [[x, f32::from_bits(b)], [between(c, -4.0, 4.0), between(d, -4.0, 4.0)], [x, x * between(b, 0.0, 2.0)]]
    });
    check_pairs(Op::Hypot, f64::hypot, 1, pairs);
}

#[test]
fn lgamma_is_accurate_beside_its_zeros() {
    for zero in [1f32, 2.0, -2.457_024_7, -2.747_682_6, -3.143_581, -3.955_294_3, -4.039_362, -4.991_544_7] {
        for x in (zero.to_bits() - 500..zero.to_bits() + 500).map(f32::from_bits) {
            check(Op::Lgamma, [x], libm::lgamma(x.into()), 3);
        }
    }
}

#[test]
fn pow_is_within_four_ulp() {
    let reaching = |x: f32, power: f32| [x, power / x.log2()];
    let pairs = random_words(samples()).flat_map(|[a, b, c, d]| {
        // The logarithm's error counts most beside √2 and √½, with a result near the end of the range.
        let extreme = between(d, 118.0, 128.0).copysign(f32::from_bits(c));
        [
            [f32::from_bits(a), f32::from_bits(b)],
            [between(a, -20.0, 20.0), between(b, -30.0, 30.0).round()],
            reaching(f32::from_bits(a >> 1), between(b, -155.0, 130.0)),
            reaching(f32::from_bits(1f32.to_bits() - 500 + a % 1000), between(b, -155.0, 130.0)),
            reaching(between(a, 1.35, 1.45), extreme),
            reaching(between(b, 0.68, 0.75), extreme),
        ]
    });
    check_pairs(Op::Pow, f64::powf, 4, pairs);
}
