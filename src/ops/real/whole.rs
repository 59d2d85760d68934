//! Rounding to whole numbers, and the remainder of a division.

use super::number::{Double, Real, two_to};
use crate::ops::function;
use crate::ops::rare::Rare;
use crate::ops::word::{Bits, Machine};

/// How many binary digits of a quotient one division finds.
const QUOTIENT_DIGITS: u32 = 49;

impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    /// Ties go to even.
    pub fn round(self) -> Self {
        // From here up, every number is whole.
        let shifter = two_to(Self::DIGITS as i32 - 1);
        Self::select(self.is_below(shifter), (self.abs() + shifter - shifter).flip(self.high), self)
    }
}

impl<M: Machine> Double<M> {
    pub fn floor(self) -> Self {
        let nearest = self.round();
        Self::select(self.lt(nearest), nearest - 1.0, nearest)
    }

    pub fn ceil(self) -> Self {
        -(-self).floor()
    }

    pub fn trunc(self) -> Self {
        self.abs().floor().flip(self.high)
    }

    /// The remainder in [0, divisor). It is exact, but for the one rounding of a small negative number plus the divisor.
    pub fn modulo(self, divisor: Self, rare: &mut impl Rare<M>) -> Self {
        let ((above, above_power), (below, power)) = (self.abs().split(1.0), divisor.split(1.0));
        let shift = above_power - power;
        let [a, b, c, d] = [above.low, above.high, below.low, below.high];
        let usual = above.shifted_remainder(below, shift.min(QUOTIENT_DIGITS));
        let far = M::constant(QUOTIENT_DIGITS).lt_signed(shift);
        let rest = Self::new(rare.rare(far, function::DoubleLongRemainder, [a, b, c, d, shift], usual.words()));
        let rest = Self::select(self.abs().lt(divisor), self, rest.scaled(power).flip(self.high));
        let rest = rest + Self::select(rest.lt(0.0), divisor, 0.0);
        let defined = self.is_finite() & divisor.is_finite() & Self::from(0.0).lt(divisor);
        Self::select(defined, Self::select(rest.lt(divisor), rest, 0.0), f64::NAN)
    }

    /// As [`Self::shifted_remainder`], for any shift that two `double`s' exponents can differ by.
    pub fn long_remainder(mut self, divisor: Self, mut shift: Bits<M>) -> Self {
        M::repeat(0..2098u32.div_ceil(QUOTIENT_DIGITS), |_| {
            let step = shift.min(QUOTIENT_DIGITS);
            (self, shift) = (self.shifted_remainder(divisor, step), shift - step);
        });
        self
    }

    /// This times 2^shift, less the nearest multiple of a divisor in [1, 2), exactly.
    fn shifted_remainder(self, divisor: Self, shift: Bits<M>) -> Self {
        let dividend = self * Self::power_of_two(shift);
        let [multiple, lost] = (dividend / divisor).nearest().0.exact_product(divisor);
        dividend - multiple - lost
    }
}
