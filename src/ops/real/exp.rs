//! Exponentials and hyperbolic functions: a polynomial near zero, times a power of two.

use std::f64::consts::{self, LOG2_E};

use super::number::{Double, Real, two_to};
use super::tables::{EXP, LN_2, SINH};
use crate::ops::word::{Bits, Machine};

/// An exponential as (1 + linear + rest) 2^power. `linear` is exact, and holds most of what is added to 1.
pub struct Exponential<M: Machine, const DOUBLE: bool> {
    pub linear: Real<M, DOUBLE>,
    pub rest: Real<M, DOUBLE>,
    pub power: Bits<M>,
}

impl<M: Machine, const DOUBLE: bool> Exponential<M, DOUBLE> {
    /// Of `x`, or of the unrounded sum of `x` and `extra`.
    pub fn of(x: Real<M, DOUBLE>, extra: Option<Real<M, DOUBLE>>) -> Self {
        let ln_2 = Real::<M, DOUBLE>::table(LN_2);
        let (n, power) = (extra.map_or(x, |extra| x + extra) * LOG2_E).nearest();
        let (linear, excess) = (x - n * ln_2[0], n * ln_2[1]);
        let excess = extra.map_or(excess, |extra| excess - extra);
        let r = linear - excess;
        Self { linear, rest: r.square() * r.polynomial(EXP) - excess, power }
    }

    /// The last addition is the only large rounding, so a result that the type can hold comes out as such.
    pub fn value(&self) -> Real<M, DOUBLE> {
        let [sum, lost] = Real::from(1.0).exact_sum(self.linear);
        (sum + (lost + self.rest)).scaled(self.power)
    }

    /// The factor beside the power of two.
    pub fn near_one(&self) -> Real<M, DOUBLE> {
        1.0 + (self.linear + self.rest)
    }
}

impl<M: Machine> Double<M> {
    pub fn exp(self) -> Self {
        Exponential::of(self.capped(750.0), None).value().or_nan(self)
    }

    pub fn exp2(self) -> Self {
        let x = self.capped(1080.0);
        let (n, power) = x.nearest();
        let r = (x - n) * consts::LN_2;
        (1.0 + (r + r.square() * r.polynomial(EXP))).scaled(power).or_nan(self)
    }

    /// Adds the large terms first, where they cancel exactly.
    pub fn expm1(self) -> Self {
        let x = Self::select(self.lt(-40.0), -40.0, self.capped(750.0));
        let Exponential { linear, rest, power } = Exponential::of(x, None);
        let scaled_one = Self::power_of_two(0 - power.min_signed(100));
        (1.0 - scaled_one + linear + rest).scaled(power).with_sign_of(self).or_nan(self)
    }

    pub fn tanh(self) -> Self {
        let rise = (2.0 * self.abs().capped(20.0)).expm1();
        (rise / (rise + 2.0)).flip(self.high).or_nan(self)
    }
}

impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    pub fn sinh(self) -> Self {
        let near = self.abs().capped(1.0).odd_series(SINH);
        let far = self.hyperbolic(|rising, falling| rising - falling);
        Self::select(self.is_below(1.0), near, far).flip(self.high).or_nan(self)
    }

    pub fn cosh(self) -> Self {
        self.hyperbolic(|rising, falling| rising + falling).or_nan(self)
    }

    /// Half of what `join` makes of exp |x| and exp -|x|. The scaling comes last, so nothing overflows too soon.
    fn hyperbolic(self, join: fn(Self, Self) -> Self) -> Self {
        let parts = Exponential::of(self.abs().capped(Self::by_type(100.0, 750.0)).flushed(two_to(-30)), None);
        let rising = parts.near_one();
        let falling = Self::power_of_two(0 - (parts.power << 1).min_signed(Self::DIGITS + 8)) / rising;
        join(rising, falling).scaled(parts.power - 1)
    }
}
