//! The logarithm of the gamma function's magnitude.

use super::number::{Double, Real, Single};
use super::tables::{LGAMMA, RECIPROCAL_GAMMA, SINC, STIRLING};
use crate::ops::function;
use crate::ops::rare::Rare;
use crate::ops::word::Machine;

/// Stirling's series serves from here up.
const LARGE: f64 = 8.0;

impl<M: Machine> Single<M> {
    pub fn lgamma(self, rare: &mut impl Rare<M>) -> Self {
        let [word] = rare.rare(self.lt(0.0), function::LgammaPoles, self.words(), [M::constant(0)]);
        self.lgamma_given(Self::new(word))
    }
}

impl<M: Machine> Double<M> {
    pub fn lgamma(self, rare: &mut impl Rare<M>) -> Self {
        let words = rare.rare(self.lt(0.0), function::DoubleLgammaPoles, self.words(), [M::constant(0); 2]);
        self.lgamma_given(Self::new(words))
    }
}

impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    /// Below minus this, the terms of the reflection formula no longer cancel much.
    const REFLECTED: f64 = if DOUBLE { 48.0 } else { 20.0 };

    /// `poles` is [`Self::lgamma_poles`] for a negative number, and otherwise 0.
    fn lgamma_given(self, poles: Self) -> Self {
        /// (log 2π - 1) / 2.
        const CONSTANT: f64 = 0.418_938_533_204_672_7;
        let x = self.abs();
        let [log_large, log_small] = x.log_terms(None);

        // The zeros at 1 and 2 are factors, so they cost no accuracy. Below ½, Γ(x) is Γ(1 + x) / x.
        let (tiny, y) = (x.is_below(0.5), x.capped(LARGE));
        let zeros = (y - 1.0) * Self::select(tiny, y, y - 2.0);
        let y = Self::select(tiny, y + 1.0, y);
        let near = zeros / (0.5 * y + y.ratio(LGAMMA) + 1.25) + Self::select(tiny, -(log_large + log_small), 0.0);

        // The sum is halved until the end, so that its first term cannot overflow when the whole would not.
        let (factor, inverse) = (0.5 * x - 0.25, 1.0 / Self::select(tiny, LARGE, x));
        let rest = CONSTANT + inverse * inverse.square().polynomial(STIRLING) - poles;
        let far = 2.0 * (factor * (log_large - 1.0) + (factor * log_small + 0.5 * rest));

        let negative = Self::select(x.is_below(Self::REFLECTED), poles, -far);
        let result = Self::select(self.has_minus(), negative, Self::select(x.is_below(LARGE), near, far));
        let ordinary = x.eq(0.0).lt(x.is_finite() & poles.is_finite());
        Self::select(ordinary, result, f64::INFINITY).or_nan(self)
    }

    /// For a negative x down to -`REFLECTED`, its whole `lgamma`. Below that, -log |x sin(πx) / π|, from which
    /// the reflection formula takes `lgamma(-x)`.
    ///
    /// With x = e - n, 1 / Γ(x) is e (e - 1) ... (e - n) / Γ(1 + e). Twice beside each whole number its magnitude
    /// passes through 1, where the logarithm cancels, so it is carried in two terms.
    pub fn lgamma_poles(self) -> Self {
        let n = self.round().abs();
        let e = self + n;
        // Horner's rule for 1 / Γ(1 + e) and the product share one step: multiply by e - k, then add.
        let (last, coefficients) = Self::table(RECIPROCAL_GAMMA).as_chunks::<2>().0.split_last().expect("a table");
        let polynomial = coefficients.iter().rev().map(|&coefficient| (0.0, coefficient));
        let factors = (0..=Self::REFLECTED as u32).map(|k| (f64::from(k), [0.0; 2]));
        let [mut high, mut low] = last.map(Self::from);
        M::repeat(polynomial.chain(factors), |(k, [term, term_low])| {
            let factor = Self::select(n.lt(k), 1.0, e - k);
            let [product, lost] = high.exact_product(factor);
            high = product + term;
            let added = high - product;
            low = (low * factor + lost + term_low) + ((product - (high - added)) + (term - added));
        });
        let is_near = self.is_below(Self::REFLECTED);
        let sine = self * e * e.square().polynomial(SINC);
        let [high, low] = Self::select(is_near, high, sine).exact_sum(Self::select(is_near, low, 0.0));
        -Self::log_of_pair([high.abs(), low.flip(high.high)])
    }
}
