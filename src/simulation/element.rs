//! Rust's own types for the language's scalars, and copying between rows of them and planes.

use crate::check::types::Scalar;
use crate::data::{double_words, float_word};
use half::f16;

/// The Rust type of one of the language's scalars.
///
/// | `bool` | `integer` | `long` | `bits` | `half` | `float` | `double` |
/// |---|---|---|---|---|---|---|
/// | `bool` | `i32` | `i64` | `u32` | [`f16`](struct@f16) | `f32` | `f64` |
pub trait Element: Copy + Default {
    const SCALAR: Scalar;

    /// From its words, the first in the low half.
    #[doc(hidden)]
    fn from_words(words: u64) -> Self;

    #[doc(hidden)]
    fn to_words(self) -> u64;

    /// Its own bits, which for a `half` are not those of its word.
    #[doc(hidden)]
    fn to_raw(self) -> u64;
}

macro_rules! elements {
    ($($ty:ty: $scalar:ident, $from_words:expr, $to_words:expr, $to_raw:expr;)*) => {$(
        impl Element for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn from_words(words: u64) -> Self {
                $from_words(words)
            }

            #[inline]
            fn to_words(self) -> u64 {
                $to_words(self)
            }

            #[inline]
            fn to_raw(self) -> u64 {
                $to_raw(self)
            }
        }
    )*};
}

elements! {
    bool: Bool, |words| words != 0, u64::from, u64::from;
    i32: Integer, |words| words as i32, |value| u64::from(value as u32), Self::to_words;
    i64: Long, |words| words as i64, |value| value as u64, Self::to_words;
    u32: Bits, |words| words as u32, u64::from, u64::from;
    f16: Half, |words| f16::from_f32(f32::from_words(words)), |value| f32::from(value).to_words(),
        |value| u64::from(f16::to_bits(value));
    f32: Float, |words| f32::from_bits(words as u32), |value| u64::from(float_word(value)),
        |value| u64::from(f32::to_bits(value));
    f64: Double, f64::from_bits, double_words, f64::to_bits;
}

/// Fills rows of `T`s from `planes`, of which there is one for each word of a row.
pub(crate) fn join<T: Element>(planes: &[impl AsRef<[u32]>], values: &mut [T]) {
    // With the width known, the compiler uses vector instructions.
    fn narrow<T: Element, const WIDTH: usize>(halves: [[&[u32]; 2]; WIDTH], values: &mut [T]) {
        let rows = values.as_chunks_mut::<WIDTH>().0;
        let halves = halves.map(|pair| pair.map(|plane| &plane[..rows.len()]));
        for (index, row) in rows.iter_mut().enumerate() {
            *row = std::array::from_fn(|part| from_halves(halves[part][0][index], halves[part][1][index]));
        }
    }

    let words = T::SCALAR.words();
    let halves = |part: usize| [planes[part * words].as_ref(), planes[(part + 1) * words - 1].as_ref()];
    match planes.len() / words {
        1 => narrow::<T, 1>(std::array::from_fn(halves), values),
        2 => narrow::<T, 2>(std::array::from_fn(halves), values),
        3 => narrow::<T, 3>(std::array::from_fn(halves), values),
        4 => narrow::<T, 4>(std::array::from_fn(halves), values),
        width => {
            for part in 0..width {
                let [low, high] = halves(part);
                for (row, (low, high)) in values.chunks_exact_mut(width).zip(low.iter().zip(high)) {
                    row[part] = from_halves(*low, *high);
                }
            }
        }
    }
}

/// A scalar of one word ignores `high`.
#[inline]
fn from_halves<T: Element>(low: u32, high: u32) -> T {
    T::from_words(if T::SCALAR.words() == 2 { u64::from(high) << 32 | u64::from(low) } else { low.into() })
}

/// Fills `planes`, of which there is one for each word of a row, from rows of `T`s.
pub(super) fn split<T: Element>(values: &[T], planes: &mut [&mut [u32]]) {
    // With the number of planes known, the compiler uses vector instructions.
    fn narrow<T: Element, const PLANES: usize>(values: &[T], planes: &mut [&mut [u32]]) {
        let rows = values.chunks_exact(PLANES.div_ceil(T::SCALAR.words()));
        let planes: &mut [&mut [u32]; PLANES] = planes.try_into().expect("the planes were counted");
        let mut planes = planes.each_mut().map(|plane| &mut plane[..rows.len()]);
        for (index, row) in rows.enumerate() {
            for (word, plane) in planes.iter_mut().enumerate() {
                plane[index] = word_of(row, word);
            }
        }
    }

    match planes.len() {
        1 => narrow::<T, 1>(values, planes),
        2 => narrow::<T, 2>(values, planes),
        3 => narrow::<T, 3>(values, planes),
        4 => narrow::<T, 4>(values, planes),
        6 => narrow::<T, 6>(values, planes),
        8 => narrow::<T, 8>(values, planes),
        count => {
            for (word, plane) in planes.iter_mut().enumerate() {
                let rows = values.chunks_exact(count / T::SCALAR.words());
                plane.iter_mut().zip(rows).for_each(|(place, row)| *place = word_of(row, word));
            }
        }
    }
}

#[inline(always)]
fn word_of<T: Element>(row: &[T], word: usize) -> u32 {
    (row[word / T::SCALAR.words()].to_words() >> (32 * (word % T::SCALAR.words()))) as u32
}
