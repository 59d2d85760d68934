//! `cbrt` and `hypot`. Each works on numbers scaled to be near 1.

use super::number::{Real, two_to};
use super::tables::CBRT;
use crate::ops::word::Machine;

impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    /// Corrects a guess that is short enough to have an exact cube, by the binomial series of (1 + d)^(1/3).
    pub fn cbrt(self) -> Self {
        const ROOTS_OF_TWO_AND_FOUR: [f64; 2] = [1.259_921_05, 1.587_401_05];
        let (near_one, power) = self.abs().split(1.0);
        // The offset makes the power positive, so that a product can divide it by 3.
        let third = (((power + 1200) * 21_846) >> 16) - 400;
        let left = power - third * 3;
        let x = Self { high: near_one.high + (left << Self::FRACTION_BITS), ..near_one };
        let [two, four] = ROOTS_OF_TWO_AND_FOUR;
        let factor = Self::select(left & 1, two, Self::select(left, four, 1.0));
        let guess = (near_one.polynomial(CBRT) * factor).shortened(Self::DIGITS / 3);
        let cube = guess * guess * guess;
        let d = (x - cube) / cube;
        let root = guess + guess * d * (1.0 / 3.0 + d * (-1.0 / 9.0 + d * (5.0 / 81.0 + d * (-10.0 / 243.0))));
        let root = Self { high: root.high + (third << Self::FRACTION_BITS), ..root };
        Self::select(self.eq(0.0).lt(self.is_finite()), root.flip(self.high), self)
    }

    pub fn hypot(self, other: Self) -> Self {
        let (a, b) = (self.abs(), other.abs());
        let exponent = (a.high.max(b.high) >> Self::FRACTION_BITS).max(1).min(2 * Self::BIAS - 1);
        let shrink = Self::power_of_two(Self::BIAS - exponent);
        let [x, y] = [a, b].map(|side| (side * shrink).flushed(two_to(-30)));
        let length = (x * x + y * y).sqrt() * Self::power_of_two(exponent - Self::BIAS);
        Self::select(a.eq(f64::INFINITY) | b.eq(f64::INFINITY), f64::INFINITY, length)
    }
}
