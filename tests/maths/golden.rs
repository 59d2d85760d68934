//! Digests that pin the bits of the maths functions and the distributions. They are part of version 1
//! of the language: if one changes, undo the change rather than update the digest.

use lusine_interp::ops::Op;

use crate::inputs::{between, random_words};

const DIGESTS: [(Op, u64); 19] = [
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
];

/// FNV-1a, a word at a time, of the results for any bits at all and for the ranges in daily use.
fn digest(op: Op) -> u64 {
    let rows = random_words(1 << 16).flat_map(|[a, b, c, d]| {
        let within = |limit: f64| [c, d].map(|word| between(word, -limit, limit).to_bits());
        [[a, b], within(1.0), within(5.0), within(160.0)]
    });
    let results = rows.flat_map(|row| op.apply(&row[..op.inputs()]));
    results.fold(0xcbf2_9ce4_8422_2325, |hash, word| {
        (hash ^ u64::from(Op::FloatCanonical.apply(&[word])[0])).wrapping_mul(0x100_0000_01b3)
    })
}

#[test]
fn bits_are_frozen() {
    assert_eq!(DIGESTS.map(|(op, _)| (op, digest(op))), DIGESTS);
}
