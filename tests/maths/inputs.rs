//! Arguments for the tests: edge values, and seeded random ones.

use std::array;

use lusine_interp::ops::Op;
use lusine_interp::philox::{philox4x32, uniform};

/// Four random words for each of `count` cases, the same in every run.
pub fn random_words(count: u32) -> impl Iterator<Item = [u32; 4]> {
    (0..count).map(|index| philox4x32([index, 0, 0, 0], [1, 2]))
}

/// A float between `low` and `high`, with all its digits random.
pub fn between(word: u32, low: f64, high: f64) -> f32 {
    (low + (high - low) * f64::from(word) / 4_294_967_296.0) as f32
}

/// Any bits at all, a float of modest exponent, and floats from the ranges where the functions vary.
pub fn random_floats(count: u32) -> impl Iterator<Item = f32> {
    random_words(count).flat_map(|[a, b, c, d]| {
        let modest = f32::from_bits(b & 0x807f_ffff | (100 + (b >> 23 & 0xff) % 42) << 23);
        [f32::from_bits(a), modest, between(c, -4.0, 4.0), between(d, -160.0, 160.0), uniform(a)]
    })
}

/// Limits and ties of integers, floats and halves, and their neighbours, with both signs.
pub fn edge_words() -> Vec<u32> {
    let powers = [-149, -126, -25, -24, -14, -1, 0, 1, 16, 23, 24, 31, 32, 63].map(|power| 2f64.powi(power) as f32);
    let floats = [1.5, 2.5, 3.0, 2049.0, 2051.0, 65_504.0, 65_520.0, f32::MAX, f32::INFINITY, f32::NAN];
    let integers = [0, 2, 7, 32, 64, 46_341, 1 << 16, (1 << 24) + 1, 1 << 31];
    let middles = powers.into_iter().chain(floats).map(f32::to_bits).chain(integers);
    let near = middles.flat_map(|word| [word.wrapping_sub(1), word, word + 1]);
    let mut words: Vec<u32> = near.flat_map(|word| [word, word ^ 1 << 31, word.wrapping_neg()]).collect();
    words.sort_unstable();
    words.dedup();
    words
}

/// Rows of arguments for `op`: a mixture of edge words and random floats.
pub fn arguments(op: Op, count: usize) -> Vec<Vec<u32>> {
    let edges = edge_words();
    let floats: Vec<u32> = random_floats(count as u32).map(f32::to_bits).collect();
    let pick = |word: u32| {
        let pool = if word & 3 == 0 { &edges } else { &floats };
        pool[(word >> 2) as usize % pool.len()]
    };
    let mut words = random_words((count * op.inputs()) as u32).map(|words| pick(words[0] ^ words[3]));
    let mixed = (0..count).map(|_| words.by_ref().take(op.inputs()).collect());
    edges.iter().map(|&edge| vec![edge; op.inputs()]).chain(mixed).collect()
}

/// `op` of floats, giving a float.
pub fn call<const N: usize>(op: Op, arguments: [f32; N]) -> f32 {
    f32::from_bits(op.apply(&array::from_fn::<_, N, _>(|index| arguments[index].to_bits()))[0])
}

/// Any bits at all but a NaN's, and `double`s from the ranges where the functions vary.
pub fn random_doubles(count: u32) -> impl Iterator<Item = f64> {
    let four = |[a, b, c, d]: [u32; 4]| {
        let unit = ((u64::from(c) << 32 | u64::from(d)) as i64) as f64 / 2f64.powi(63);
        [f64::from_bits(u64::from(a) << 32 | u64::from(b)), unit, unit * 9.0, unit * 800.0]
    };
    random_words(count).flat_map(four).filter(|x| !x.is_nan())
}

/// Limits and ties of `double`s, and their neighbours, with both signs.
pub fn edge_doubles() -> Vec<f64> {
    let powers = [-1074, -1022, -53, -1, 0, 1, 20, 51, 52, 53, 64, 1023].map(|power| libm::ldexp(1.0, power));
    let near = powers.into_iter().chain([1.5, 2.5, 3.0, f64::MAX]).flat_map(|x| [x.next_down(), x, x.next_up()]);
    near.flat_map(|x| [x, -x]).chain([f64::NAN]).collect()
}

/// `op` of `double`s, giving a `double`.
pub fn call_double(op: Op, arguments: &[f64]) -> f64 {
    let words: Vec<u32> = arguments.iter().flat_map(|x| [x.to_bits() as u32, (x.to_bits() >> 32) as u32]).collect();
    let result = op.apply(&words);
    f64::from_bits(u64::from(result[1]) << 32 | u64::from(result[0]))
}
