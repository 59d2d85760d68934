//! Digests that pin the bits of the maths functions and the distributions. They are part of version 1
//! of the language: if one changes, undo the change rather than update the digest.

use lusine_interp::ops::{Kind, Op};

use crate::inputs::{between, call_double, random_doubles, random_words};

const DIGESTS: [(Op, u64); 58] = [
    (Op::Log, 0x1ce4ab0aff9633e7),
    (Op::Log2, 0xd6831f966961764f),
    (Op::Log1p, 0x32f10ca16237079e),
    (Op::Exp, 0xeaf7d55f9ea8c4ea),
    (Op::Exp2, 0x9e166366e309ba02),
    (Op::Expm1, 0x15a080ca33f88361),
    (Op::Sin, 0xc43ee3cdc0b0dfe8),
    (Op::Cos, 0xaa6cc1ac23446e32),
    (Op::Tan, 0xb1fd346b736c41bd),
    (Op::Asin, 0xfbb5783852dfd8e1),
    (Op::Acos, 0x556175c2acbe17e1),
    (Op::Atan, 0x39685d13d286af66),
    (Op::Tanh, 0x457d4540843d64ca),
    (Op::Erf, 0x267f03cbf7745fec),
    (Op::Atan2, 0x7220e419b59902b8),
    (Op::Pow, 0xbfd1366c25710c99),
    (Op::Uniform, 0x47be4314f255040f),
    (Op::Exponential, 0xbadc443f3cc22c29),
    (Op::Normals, 0xab2b6137854fa5c8),
    (Op::Log10, 0x5756e9084d490bdd),
    (Op::Sinh, 0x0f3607400275478f),
    (Op::Cosh, 0xa11c2188313a0740),
    (Op::Cbrt, 0x4fc20def79938b70),
    (Op::Erfc, 0x6ec9b1b052366d4a),
    (Op::NormalCdf, 0xfc58d41d91b39309),
    (Op::NormalQuantile, 0xf994b2c6af59a7c2),
    (Op::Lgamma, 0xfdbabf69cc30737e),
    (Op::Hypot, 0x6c440d0c3536e30b),
    (Op::DoubleFloor, 0x72c5ad49de02d109),
    (Op::DoubleCeil, 0x09942c80719c7658),
    (Op::DoubleTrunc, 0x5705a14262db20ab),
    (Op::DoubleRound, 0x4cc0557bbf1af167),
    (Op::DoubleLog, 0xdce4fc7eee35a0d2),
    (Op::DoubleLog2, 0xce065a1429fe5a8b),
    (Op::DoubleLog10, 0xa311ae15ca37e177),
    (Op::DoubleLog1p, 0xaf4e461e1bdfa41d),
    (Op::DoubleExp, 0x594767f01c5a1da1),
    (Op::DoubleExp2, 0x534a185a85b37c67),
    (Op::DoubleExpm1, 0xc71b660736f4124a),
    (Op::DoubleSin, 0xa86bcd7cd45cc954),
    (Op::DoubleCos, 0x9e3ce75a2393354e),
    (Op::DoubleTan, 0x5a2a63dd55b881ff),
    (Op::DoubleAsin, 0xb2cb91600b41600f),
    (Op::DoubleAcos, 0x380654307f77713f),
    (Op::DoubleAtan, 0xb378d96b10d01df9),
    (Op::DoubleSinh, 0x8d6e5f95ef0910ee),
    (Op::DoubleCosh, 0x6aa390f397b74270),
    (Op::DoubleTanh, 0x38e322ed70395d38),
    (Op::DoubleCbrt, 0xee3464a15704f822),
    (Op::DoubleErf, 0x0d61393fccf6a70f),
    (Op::DoubleErfc, 0x0b2f8a85f1a9cd87),
    (Op::DoubleNormalCdf, 0x5f9fa12b1f8e0875),
    (Op::DoubleNormalQuantile, 0xa8a69a4746effad2),
    (Op::DoubleLgamma, 0xa1fbfd81293950df),
    (Op::DoubleAtan2, 0xa2558472aaa9e99c),
    (Op::DoublePow, 0x4db71bcd17838456),
    (Op::DoubleHypot, 0x3b7575e07699068e),
    (Op::DoubleMod, 0x3859cb069805f029),
];

/// FNV-1a, a word at a time, of the results for any bits at all and for the ranges in daily use.
fn digest(op: Op) -> u64 {
    let rows = random_words(1 << 16).flat_map(|[a, b, c, d]| {
        let within = |limit: f64| [c, d].map(|word| between(word, -limit, limit).to_bits());
        [[a, b], within(1.0), within(5.0), within(160.0)]
    });
    let results = rows.flat_map(|row| op.apply(&row[..op.inputs()]));
    hash(results.map(|word| Op::FloatCanonical.apply(&[word])[0]))
}

/// The same for a function of `double`s.
fn double_digest(op: Op) -> u64 {
    let numbers: Vec<f64> = random_doubles(1 << 12).collect();
    let results = numbers.array_windows().map(|&[a, _, _, _, b]| call_double(op, &[a, b][..op.inputs() / 2]));
    let words =
        results.map(|x| if x.is_nan() { 0 } else { x.to_bits() }).flat_map(|bits| [bits as u32, (bits >> 32) as u32]);
    hash(words)
}

fn hash(words: impl Iterator<Item = u32>) -> u64 {
    words.fold(0xcbf2_9ce4_8422_2325, |hash, word| (hash ^ u64::from(word)).wrapping_mul(0x100_0000_01b3))
}

#[test]
fn bits_are_frozen() {
    let digest = |op: Op| if op.kind() == Kind::Double { double_digest(op) } else { digest(op) };
    assert_eq!(DIGESTS.map(|(op, _)| (op, digest(op))), DIGESTS);
}
