//! The error function, and the normal distribution's cumulative probability and quantile.

use super::exp::Exponential;
use super::number::{Double, Real, Table, two_to};
use super::tables::{ERF, ERFC, NORMAL_MIDDLE, NORMAL_TAIL, QUANTILE};
use crate::ops::word::Machine;

/// Below this magnitude a polynomial serves, and from it up the formula for a tail.
const MIDDLE: f64 = 0.5;

impl<M: Machine> Double<M> {
    pub fn erf(self) -> Self {
        let near = self + self * self.square().polynomial(ERF);
        Self::select(self.is_below(MIDDLE), near, (1.0 - self.erfc_tail()).flip(self.high)).or_nan(self)
    }
}

impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    pub fn erfc(self) -> Self {
        let (x, tail) = (self.capped(MIDDLE), self.erfc_tail());
        let near = 1.0 - x - x * x.square().polynomial(ERF);
        self.join(near, Self::select(self.has_minus(), 2.0 - tail.flushed(two_to(-30)), tail))
    }

    pub fn normal_cdf(self) -> Self {
        let x = self.capped(MIDDLE);
        let tail = self.tail(0.5, 1.0, Self::by_type(14.5, 39.0), NORMAL_TAIL);
        let near = 0.5 + x * x.square().polynomial(NORMAL_MIDDLE);
        self.join(near, Self::select(self.has_minus(), tail, 1.0 - tail.flushed(two_to(-30))))
    }

    fn join(self, near: Self, far: Self) -> Self {
        Self::select(self.is_below(MIDDLE), near, far).or_nan(self)
    }

    fn erfc_tail(self) -> Self {
        self.tail(1.0, 0.5, Self::by_type(10.25, 27.5), ERFC)
    }

    /// exp(P(t) - rate x²) / (2 (|x| + offset)), which underflows before `limit`. The square is carried in two
    /// terms, since its rounding alone would cost hundreds of ULP.
    fn tail(self, rate: f64, offset: f64, limit: f64, table: Table) -> Self {
        let x = self.abs().capped(limit).flushed(MIDDLE);
        let [high, low] = x.halves();
        let centre = 1.0 + 2.0 * offset;
        let small = ((x - centre) / (x + centre)).polynomial(table) - low * (x + high) * rate;
        let parts = Exponential::of(high * high * -rate, Some(small));
        (parts.near_one() / (x + offset)).scaled(parts.power - 1)
    }

    /// The quantile is within an eighth of s = √(-2 log(4p (1 - p))) everywhere, so a ratio need only correct that.
    pub fn normal_quantile(self) -> Self {
        let lower = self.lt(0.5);
        let tail = Self::select(lower, self, 1.0 - self);
        // 4p (1 - p) is both 1 - (1 - 2p)² and 4p - (2p)². The form with the smaller square loses least.
        let (outer, twice) = (tail.lt(0.25), tail + tail);
        let root = Self::select(outer, twice.flushed(two_to(-30)), 1.0 - twice);
        let product = Self::select(outer, twice + twice, 1.0).exact_sum(-(root * root));
        let square = 2.0 * Self::log_of_pair(product).abs();
        let s = square.sqrt();
        let size = Self::select(tail.eq(0.0), f64::INFINITY, s - s * square.flushed(two_to(-20)).ratio(QUANTILE));
        Self::select(tail.lt(0.0), f64::NAN, size.flip(lower << 31)).or_nan(self)
    }
}
