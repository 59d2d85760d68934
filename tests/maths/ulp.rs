//! The promised accuracy of each maths function, and how it is measured.

use lusine_interp::ops::Op;

use crate::inputs::call_double;

/// A function of one argument, its binary64 oracle and its bound in ULP.
pub type Promise = (Op, fn(f64) -> f64, u32);

pub const PROMISES: [Promise; 22] = [
    (Op::Log, f64::ln, 1),
    (Op::Log2, f64::log2, 1),
    (Op::Log1p, f64::ln_1p, 1),
    (Op::Exp, f64::exp, 2),
    (Op::Exp2, f64::exp2, 2),
    (Op::Expm1, f64::exp_m1, 2),
    (Op::Sin, f64::sin, 2),
    (Op::Cos, f64::cos, 2),
    (Op::Tan, f64::tan, 4),
    (Op::Asin, f64::asin, 2),
    (Op::Acos, f64::acos, 2),
    (Op::Atan, f64::atan, 2),
    (Op::Tanh, f64::tanh, 2),
    (Op::Erf, libm::erf, 2),
    (Op::Log10, f64::log10, 1),
    (Op::Sinh, f64::sinh, 2),
    (Op::Cosh, f64::cosh, 1),
    (Op::Cbrt, f64::cbrt, 1),
    (Op::Erfc, libm::erfc, 3),
    (Op::NormalCdf, |x| libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0, 3),
    // The `double` function is itself checked against mpmath.
    (Op::NormalQuantile, |p| call_double(Op::DoubleNormalQuantile, &[p]), 3),
    (Op::Lgamma, libm::lgamma, 3),
];

/// Whether the function promises to stay in [-1, 1].
pub fn is_bounded(op: Op) -> bool {
    matches!(op, Op::Sin | Op::Cos | Op::Tanh | Op::Erf | Op::NormalCdf)
}

/// How many floats lie from `result` to the rounded `exact`. A wrong sign or a wrong NaN is very many.
#[inline(always)]
pub fn distance(result: f32, exact: f64) -> u32 {
    match (result.is_nan(), exact.is_nan()) {
        (true, true) => 0,
        (false, false) => result.to_bits().abs_diff((exact as f32).to_bits()),
        _ => u32::MAX,
    }
}

/// The unrounded error in units of the last place of `exact`, or 0 unless both are finite floats.
#[inline(always)]
pub fn error(result: f32, exact: f64) -> f32 {
    let binade = (exact.abs().to_bits() >> 52).clamp(1023 - 126, 1023 + 127);
    let per_ulp = f64::from_bits((2 * 1023 + 23 - binade) << 52);
    let error = ((f64::from(result) - exact).abs() * per_ulp) as f32;
    if error.is_finite() && (exact as f32).is_finite() { error } else { 0.0 }
}
