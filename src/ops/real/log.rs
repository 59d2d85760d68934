//! Logarithms and `pow`. With s = f / (2 + f), log(1 + f) is 2 atanh s, which has a short series.

use std::f64::consts::FRAC_1_SQRT_2;

use super::exp::Exponential;
use super::number::{Double, Real, Single, Table, two_to};
use super::tables::{ATANH, ATANH_PRECISE, LN_2, LOG2_E, LOG10_2, LOG10_E};
use crate::ops::maths::pow::log2;
use crate::ops::word::Machine;

impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    /// The logarithm of a positive number, plus a small `extra`, in two terms. The first is exact, and the second
    /// is below 0.35 in magnitude.
    pub fn log_terms(self, extra: Option<Self>) -> [Self; 2] {
        let (near_one, power) = self.split(FRAC_1_SQRT_2);
        let (f, exponent, ln_2) = (near_one - 1.0, Self::from_integer(power), Self::table(LN_2));
        let s = f / (2.0 + f);
        let z = s * s;
        let small = extra.map_or(exponent * ln_2[1], |extra| exponent * ln_2[1] + extra);
        // 2s is f - s f, so the bulk of the series is f itself, which has no error.
        [exponent * ln_2[0], f - (s * (f - z * z.polynomial(ATANH)) - small)]
    }

    /// The logarithm of a rounded number and what its rounding lost.
    pub fn log_of_pair([rounded, lost]: [Self; 2]) -> Self {
        let [large, small] = rounded.log_terms(Some(lost / rounded));
        rounded.log_or_special(large + small)
    }

    /// `log` if this is positive and finite, and otherwise what any logarithm gives.
    fn log_or_special(self, log: Self) -> Self {
        let result = Self::select(self.is_finite(), log, self);
        Self::select(self.eq(0.0), f64::NEG_INFINITY, Self::select(self.has_minus(), f64::NAN, result))
    }

    /// Multiplies a sum whose first term has half the digits by a constant in two such pieces.
    fn change_base([high, low]: [Self; 2], factor: Table) -> Self {
        let factor = Self::table(factor);
        high * factor[0] + (high * factor[1] + low * (factor[0] + factor[1]))
    }
}

impl<M: Machine> Single<M> {
    pub fn log10(self) -> Self {
        let terms = log2(self.high.as_float().abs()).map(|term| Self::new(term.bits()));
        self.log_or_special(Self::change_base(terms, LOG10_2))
    }
}

impl<M: Machine> Double<M> {
    pub fn log(self) -> Self {
        let [large, small] = self.log_terms(None);
        self.log_or_special(large + small)
    }

    pub fn log1p(self) -> Self {
        Self::log_of_pair(Self::from(1.0).exact_sum(self)).with_sign_of(self)
    }

    pub fn log2(self) -> Self {
        self.log_or_special(Self::change_base(self.precise_log(), LOG2_E))
    }

    pub fn log10(self) -> Self {
        self.log_or_special(Self::change_base(self.precise_log(), LOG10_E))
    }

    /// The logarithm to about 64 bits, as a sum whose first term has 26.
    ///
    /// For any s, log(1 + f) is 2 atanh s + 2 atanh d with d = (f - s (2 + f)) / (2 + f - s f). A guess s of 17
    /// bits has an exact cube, and makes d very small.
    fn precise_log(self) -> [Self; 2] {
        let (near_one, power) = self.split(FRAC_1_SQRT_2);
        let (f, exponent) = (near_one - 1.0, Self::from_integer(power));
        let (s, [f_high, f_low]) = ((f / (2.0 + f)).shortened(17), f.halves());
        let d = (f - (s + s) - s * f_high - s * f_low) / (2.0 + f - s * f);
        let z = s * s;
        let cube = s * z;
        let cubic = cube * (2.0 / 3.0);
        let lost = (cube - cubic) * 2.0 - cubic;
        let least = (lost + 2.0 * d * d * d) * (1.0 / 3.0) + exponent * LN_2.double[1];
        let tail = cube * z * z.polynomial(ATANH_PRECISE) + (d + d + least);
        let whole = exponent * LN_2.double[0];
        let high = (whole + (s + s) + cubic + tail).shortened(26);
        [high, whole - high + (s + s) + cubic + tail]
    }

    /// exp(y log |x|), with the product carried in two terms.
    pub fn pow(self, y: Self) -> Self {
        // From here on, y takes any |x| but 1 to zero or infinity.
        let factor = y.capped(two_to(64));
        let ([log_high, log_low], [factor_high, factor_low]) = (self.abs().precise_log(), factor.halves());
        let high = factor_high * log_high;
        let low = Self::select(high.is_below(750.0), factor_low * log_high + factor * log_low, 0.0);
        self.pow_or_special(y, Exponential::of(high.capped(750.0), Some(low)).value())
    }

    fn pow_or_special(self, y: Self, ordinary: Self) -> Self {
        let (zero, negative, half) = (self.eq(0.0), self.has_minus(), y * 0.5);
        let extreme = zero | (self.is_finite() ^ 1);
        let at_extreme = Self::select(zero ^ y.has_minus(), 0.0, f64::INFINITY);
        let whole = y.round().eq(y);
        let odd = half.round().eq(half).lt(whole);
        let result = Self::select(extreme, at_extreme, ordinary).flip((negative & odd) << 31);
        let result = Self::select((whole | extreme).lt(negative), f64::NAN, result).or_nan(self).or_nan(y);
        Self::select(self.eq(1.0) | y.eq(0.0), 1.0, result)
    }
}
