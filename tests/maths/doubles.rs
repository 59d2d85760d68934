//! The maths functions of a `double`, against mpmath's results and the host's.

use std::collections::BTreeMap;
use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};
use std::{env, fs};

use lusine_interp::ops::Op;

use crate::inputs::{call_double as call, edge_doubles, random_doubles};

/// The promise, in ULP.
const BOUND: u64 = 4;

type Oracle = fn(f64) -> f64;

/// The host's functions. Each has the special values of C99 Annex F, and is itself within about 1 ULP.
const ORACLES: [(Op, Oracle); 18] = [
    (Op::DoubleLog, f64::ln),
    (Op::DoubleLog2, f64::log2),
    (Op::DoubleLog10, f64::log10),
    (Op::DoubleLog1p, f64::ln_1p),
    (Op::DoubleExp, f64::exp),
    (Op::DoubleExp2, f64::exp2),
    (Op::DoubleExpm1, f64::exp_m1),
    (Op::DoubleSin, libm::sin),
    (Op::DoubleCos, libm::cos),
    (Op::DoubleTan, libm::tan),
    (Op::DoubleAsin, f64::asin),
    (Op::DoubleAcos, f64::acos),
    (Op::DoubleAtan, f64::atan),
    (Op::DoubleSinh, libm::sinh),
    (Op::DoubleCosh, libm::cosh),
    (Op::DoubleTanh, libm::tanh),
    (Op::DoubleCbrt, libm::cbrt),
    (Op::DoubleErf, libm::erf),
];

fn assert_within(bound: u64, op: Op, arguments: &[f64], expected: f64) {
    let result = call(op, arguments);
    let close =
        if expected.is_nan() { result.is_nan() } else { result.to_bits().abs_diff(expected.to_bits()) <= bound };
    assert!(close, "{op:?}{arguments:?} is {result:?}, not {expected:?}");
}

/// Zeros and infinities must be exact.
fn assert_close(op: Op, arguments: &[f64], expected: f64) {
    assert_within(if expected == 0.0 || expected.is_infinite() { 0 } else { BOUND }, op, arguments, expected);
}

/// `MATHS_CASES` names a longer file from `tools/maths_cases.py`.
#[test]
fn doubles_are_within_four_ulp_of_mpmath() {
    let path = env::var("MATHS_CASES").unwrap_or_else(|_| "tests/maths/double_cases.txt".to_owned());
    let named: BTreeMap<_, _> = Op::ALL.iter().map(|&op| (format!("{op:?}"), op)).collect();
    let mut worst = BTreeMap::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let (name, numbers) = line.split_once(' ').unwrap();
        let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        let (arguments, &[nearest, rest]) = numbers.split_last_chunk().unwrap();
        let result = call(named[name], arguments);
        let unit = (nearest.abs().next_up() - nearest.abs()).min(2f64.powi(971));
        let error = if result == nearest { rest.abs() } else { ((result - nearest) / unit - rest).abs() };
        assert!(error <= BOUND as f64, "{line}: the result is {result:e}");
        worst.entry(named[name]).and_modify(|worst: &mut f64| *worst = worst.max(error)).or_insert(error);
    }
    assert_eq!(worst.len(), 26);
    worst.iter().for_each(|(op, error)| println!("{op:?}: error {error:.2} ULP"));
}

#[test]
fn doubles_agree_with_the_host_at_edges_and_at_random() {
    for x in edge_doubles().into_iter().chain(random_doubles(3000)) {
        ORACLES.into_iter().for_each(|(op, oracle)| assert_close(op, &[x], oracle(x)));
    }
    let edges = edge_doubles();
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    for [a, b] in pairs.chain(random_doubles(3000).zip(random_doubles(3001).skip(2)).map(|(a, b)| [a, b])) {
        assert_close(Op::DoubleAtan2, &[a, b], a.atan2(b));
        assert_close(Op::DoublePow, &[a, b], a.powf(b));
        assert_close(Op::DoubleHypot, &[a, b], a.hypot(b));
    }
}

#[test]
fn rounding_and_remainders_of_doubles_are_exact() {
    let numbers: Vec<f64> = edge_doubles().into_iter().chain(random_doubles(40)).collect();
    for &a in &numbers {
        assert_within(0, Op::DoubleFloor, &[a], a.floor());
        assert_within(0, Op::DoubleCeil, &[a], a.ceil());
        assert_within(0, Op::DoubleTrunc, &[a], a.trunc());
        assert_within(0, Op::DoubleRound, &[a], a.round_ties_even());
        for &b in &numbers {
            let rest = if b > 0.0 && b.is_finite() { a.rem_euclid(b).abs() } else { f64::NAN };
            assert_within(0, Op::DoubleMod, &[a, b], if rest == b { 0.0 } else { rest });
        }
    }
}

#[test]
fn landmarks_of_doubles_are_exact() {
    const INFINITY: f64 = f64::INFINITY;
    let exact = |op, cases: &[(f64, f64)]| cases.iter().for_each(|&(x, y)| assert_within(0, op, &[x], y));
    exact(Op::DoubleExp, &[(0.0, 1.0), (1.0, E)]);
    exact(Op::DoubleLog, &[(1.0, 0.0), (E, 1.0)]);
    exact(Op::DoubleSin, &[(FRAC_PI_2, 1.0), (1e-20, 1e-20)]);
    exact(Op::DoubleCos, &[(0.0, 1.0), (PI, -1.0)]);
    exact(Op::DoubleAsin, &[(-1.0, -FRAC_PI_2)]);
    exact(Op::DoubleAcos, &[(-1.0, PI), (0.0, FRAC_PI_2)]);
    exact(Op::DoubleAtan, &[(1.0, FRAC_PI_4), (INFINITY, FRAC_PI_2)]);
    exact(Op::DoubleTanh, &[(INFINITY, 1.0), (-30.0, -1.0)]);
    exact(Op::DoubleErfc, &[(0.0, 1.0), (INFINITY, 0.0), (-INFINITY, 2.0), (f64::NAN, f64::NAN)]);
    exact(Op::DoubleNormalCdf, &[(0.0, 0.5), (INFINITY, 1.0), (-INFINITY, 0.0), (f64::NAN, f64::NAN)]);
    exact(Op::DoubleNormalQuantile, &[(0.5, 0.0), (0.0, -INFINITY), (-0.0, -INFINITY), (1.0, INFINITY)]);
    exact(Op::DoubleNormalQuantile, &[-1e-300, 1.5, INFINITY, -INFINITY, f64::NAN].map(|p| (p, f64::NAN)));
    exact(Op::DoubleLgamma, &[(1.0, 0.0), (2.0, 0.0), (f64::NAN, f64::NAN)]);
    exact(
        Op::DoubleLgamma,
        &[0.0, -0.0, -1.0, -48.0, -49.0, -1e300, 1e308, INFINITY, -INFINITY].map(|x| (x, INFINITY)),
    );
    for power in -1074..=1023 {
        let (power, value) = (f64::from(power), libm::ldexp(1.0, power));
        exact(Op::DoubleExp2, &[(power, value)]);
        exact(Op::DoubleLog2, &[(value, power)]);
        assert_within(0, Op::DoublePow, &[2.0, power], value);
    }
    for power in -307..=308 {
        exact(Op::DoubleLog10, &[(format!("1e{power}").parse().unwrap(), power.into())]);
    }
    for base in 2..=2000_u64 {
        exact(Op::DoubleCbrt, &[(base.pow(3) as f64, base as f64)]);
        assert_within(0, Op::DoublePow, &[(base * base) as f64, 0.5], base as f64);
        for power in (1..).take_while(|&power| base.pow(power) < 1 << 53) {
            assert_within(0, Op::DoublePow, &[base as f64, power.into()], base.pow(power) as f64);
        }
    }
    random_doubles(2000).for_each(|x| assert_within(0, Op::DoublePow, &[x, 1.0], x));
}
