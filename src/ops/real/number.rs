//! A `float` or a `double` on any machine, and the small steps that the formulas share.

use crate::ops::function;
use crate::ops::maths::exp::scale_with_limits;
use crate::ops::word::{Bits, Machine, SIGN};

/// A `double` if `DOUBLE`, and otherwise a `float`. A Rust literal beside one is rounded to its type.
#[derive(Clone, Copy)]
pub struct Real<M: Machine, const DOUBLE: bool> {
    /// The end of a `double`'s fraction. A `float` ignores it.
    pub low: Bits<M>,
    /// The sign, the exponent and the start of the fraction.
    pub high: Bits<M>,
}

pub type Single<M> = Real<M, false>;
pub type Double<M> = Real<M, true>;

/// Constants for each type. A list is empty if that type has no use for it.
pub struct Table {
    pub float: &'static [f64],
    pub double: &'static [f64],
}

/// 2^power, for a constant.
pub const fn two_to(power: i32) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

impl<M: Machine> Single<M> {
    pub fn new(word: Bits<M>) -> Self {
        Self { low: word, high: word }
    }

    pub fn words(self) -> [Bits<M>; 1] {
        [self.high]
    }
}

impl<M: Machine> Double<M> {
    pub fn new([low, high]: [Bits<M>; 2]) -> Self {
        Self { low, high }
    }

    pub fn words(self) -> [Bits<M>; 2] {
        [self.low, self.high]
    }
}

impl<M: Machine, const DOUBLE: bool> From<f64> for Real<M, DOUBLE> {
    #[inline]
    fn from(value: f64) -> Self {
        let high = M::constant(Self::high_word(value));
        Self { low: if DOUBLE { M::constant(value.to_bits() as u32) } else { high }, high }
    }
}

/// Calls the primitive for the type, and gives the low and the high word of its result.
macro_rules! call {
    ($float:ident, $double:ident, $($x:ident),*) => {
        if DOUBLE {
            let words = M::call(function::$double, &[$($x.low, $x.high),*]);
            (words[0], *words.last().expect("a result has words"))
        } else {
            let [word] = M::call(function::$float, &[$($x.high),*]);
            (word, word)
        }
    };
}

macro_rules! operators {
    ($($trait:ident $method:ident $float:ident $double:ident,)*) => {$(
        impl<M: Machine, const DOUBLE: bool, Other: Into<Self>> std::ops::$trait<Other> for Real<M, DOUBLE> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Other) -> Self {
                let other = other.into();
                let (low, high) = call!($float, $double, self, other);
                Self { low, high }
            }
        }

        impl<M: Machine, const DOUBLE: bool> std::ops::$trait<Real<M, DOUBLE>> for f64 {
            type Output = Real<M, DOUBLE>;

            #[inline]
            fn $method(self, other: Real<M, DOUBLE>) -> Real<M, DOUBLE> {
                Real::<M, DOUBLE>::from(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add add FloatAdd DoubleAdd, Sub sub FloatSub DoubleSub, Mul mul FloatMul DoubleMul, Div div FloatDiv DoubleDiv,
}

impl<M: Machine, const DOUBLE: bool> std::ops::Neg for Real<M, DOUBLE> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: self.high ^ SIGN, ..self }
    }
}

/// Signs, comparisons and choices. A `limit` is a positive constant with at most 21 binary digits.
impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    pub const DIGITS: u32 = if DOUBLE { 53 } else { 24 };
    /// How many bits of the high word lie below the exponent.
    pub const FRACTION_BITS: u32 = if DOUBLE { 20 } else { 23 };
    pub const BIAS: u32 = if DOUBLE { 1023 } else { 127 };

    const fn high_word(value: f64) -> u32 {
        if DOUBLE { (value.to_bits() >> 32) as u32 } else { (value as f32).to_bits() }
    }

    /// The one of two constants that belongs to this type.
    pub fn by_type<T>(float: T, double: T) -> T {
        if DOUBLE { double } else { float }
    }

    pub fn table(table: Table) -> &'static [f64] {
        Self::by_type(table.float, table.double)
    }

    /// `yes` if `condition` is not 0, else `no`.
    pub fn select(condition: Bits<M>, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        let (yes, no) = (yes.into(), no.into());
        let high = condition.select(yes.high, no.high);
        Self { low: if DOUBLE { condition.select(yes.low, no.low) } else { high }, high }
    }

    pub fn abs(self) -> Self {
        Self { high: self.high & !SIGN, ..self }
    }

    /// This, negated if the top bit of `sign` is set.
    pub fn flip(self, sign: Bits<M>) -> Self {
        Self { high: self.high ^ (sign & SIGN), ..self }
    }

    /// This magnitude with the other's sign.
    pub fn with_sign_of(self, other: Self) -> Self {
        self.abs().flip(other.high)
    }

    /// 1 if the sign bit is set, even in a zero.
    pub fn has_minus(self) -> Bits<M> {
        self.high >> 31
    }

    pub fn lt(self, other: impl Into<Self>) -> Bits<M> {
        let other = other.into();
        call!(FloatLt, DoubleLt, self, other).0
    }

    pub fn eq(self, other: impl Into<Self>) -> Bits<M> {
        let other = other.into();
        call!(FloatEq, DoubleEq, self, other).0
    }

    /// Whether the magnitude is less than `limit`. A NaN's is not.
    pub fn is_below(self, limit: f64) -> Bits<M> {
        self.abs().high.lt_signed(Self::high_word(limit))
    }

    pub fn is_finite(self) -> Bits<M> {
        self.is_below(f64::INFINITY)
    }

    /// This, or NaN if `argument` is NaN.
    pub fn or_nan(self, argument: Self) -> Self {
        Self::select(argument.eq(argument), self, argument)
    }

    /// This, held within about `limit` of zero. A NaN becomes a number.
    pub fn capped(self, limit: f64) -> Self {
        Self { high: self.high.min(Self::high_word(-limit)).min_signed(Self::high_word(limit)), ..self }
    }

    /// Makes a `float` 0 if its magnitude is below `limit`, so that the GPU's products stay on their fast path.
    pub fn flushed(self, limit: f64) -> Self {
        if DOUBLE { self } else { Self::select(self.is_below(limit), 0.0, self) }
    }
}

/// Exponents and whole numbers. A `power` is a signed word.
impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    /// The value of a signed word that has at most 24 digits.
    pub fn from_integer(word: Bits<M>) -> Self {
        let float = word.signed_to_float().bits();
        let [low, high] = if DOUBLE { M::call(function::FloatToDouble, &[float]) } else { [float; 2] };
        Self { low, high }
    }

    /// The nearest whole number, also as a signed word. The magnitude is below a quarter of 2^`DIGITS`.
    pub fn nearest(self) -> (Self, Bits<M>) {
        // A sum of this size has no bits below the point.
        let shifter = 0.75 * two_to(Self::DIGITS as i32);
        let shifted = self + shifter;
        (shifted - shifter, if DOUBLE { shifted.low } else { shifted.high - Self::high_word(shifter) })
    }

    /// 2^power, where that is a normal number.
    pub fn power_of_two(power: Bits<M>) -> Self {
        Self { low: M::constant(0), high: (power + Self::BIAS) << Self::FRACTION_BITS }
    }

    /// A positive number, which may be subnormal, as m 2^power with m from about `start` up to twice that.
    pub fn split(self, start: f64) -> (Self, Bits<M>) {
        let subnormal = self.high.lt_signed(1 << Self::FRACTION_BITS);
        let (normal, power) = (self * Self::select(subnormal, two_to(60), 1.0)).split_normal(start);
        (normal, power - subnormal * 60)
    }

    fn split_normal(self, start: f64) -> (Self, Bits<M>) {
        let power = (self.high - Self::high_word(start)).shr_signed(Self::FRACTION_BITS);
        (Self { high: self.high - (power << Self::FRACTION_BITS), ..self }, power)
    }

    /// This times 2^power, with overflow and gradual underflow. A `float` must be positive and normal.
    pub fn scaled(self, power: Bits<M>) -> Self {
        if DOUBLE {
            let half = power.shr_signed(1);
            return self * Self::power_of_two(half) * Self::power_of_two(power - half);
        }
        let (near_one, own) = self.split_normal(1.0);
        let power = (power + own).max_signed(-152i32 as u32).min_signed(128);
        Self { high: scale_with_limits(near_one.high.as_float(), power).bits(), ..self }
    }
}

/// Arithmetic.
impl<M: Machine, const DOUBLE: bool> Real<M, DOUBLE> {
    pub fn sqrt(self) -> Self {
        let (low, high) = call!(FloatSqrt, DoubleSqrt, self);
        Self { low, high }
    }

    /// The square, for a use in which it stands beside 1.
    pub fn square(self) -> Self {
        let kept = self.flushed(two_to(-13));
        kept * kept
    }

    pub fn polynomial(self, table: Table) -> Self {
        self.horner(Self::table(table))
    }

    /// The first half of the table is the numerator, and the second the denominator.
    pub fn ratio(self, table: Table) -> Self {
        let table = Self::table(table);
        let (above, below) = table.split_at(table.len() / 2);
        self.horner(above) / self.horner(below)
    }

    /// x + x³ P(x²).
    pub fn odd_series(self, table: Table) -> Self {
        let square = self.square();
        self + self * (square * square.polynomial(table))
    }

    fn horner(self, coefficients: &[f64]) -> Self {
        let (&last, rest) = coefficients.split_last().expect("the table has numbers for this type");
        let mut sum = Self::from(last);
        let turn = |&coefficient: &f64| sum = sum * self + coefficient;
        // Only a `double`'s operations are long enough on the GPU to be worth a loop.
        if DOUBLE {
            M::repeat(rest.iter().rev(), turn)
        } else {
            rest.iter().rev().for_each(turn)
        }
        sum
    }

    /// This, rounded to so many binary digits.
    pub fn shortened(self, digits: u32) -> Self {
        let dropped = Self::DIGITS - digits;
        let round = |word: Bits<M>, dropped: u32| (word + (1 << (dropped - 1))) & (u32::MAX << dropped);
        match (DOUBLE, dropped) {
            (false, _) => Self { high: round(self.high, dropped), ..self },
            (true, 33..) => Self { low: M::constant(0), high: round(self.high, dropped - 32) },
            (true, _) => {
                let carry = M::constant(!(1 << (dropped - 1))).lt(self.low | ((1 << (dropped - 1)) - 1));
                Self { low: round(self.low, dropped), high: self.high + carry }
            }
        }
    }

    /// Two pieces that add up to this. The product of any two such pieces is exact.
    pub fn halves(self) -> [Self; 2] {
        let top = self.shortened(Self::DIGITS / 2);
        [top, self - top]
    }

    /// The rounded sum with a number of no greater magnitude, and what the rounding lost.
    pub fn exact_sum(self, smaller: Self) -> [Self; 2] {
        let sum = self + smaller;
        [sum, smaller - (sum - self)]
    }

    /// The rounded product, and what the rounding lost.
    pub fn exact_product(self, other: Self) -> [Self; 2] {
        let ([a, b], [c, d], product) = (self.halves(), other.halves(), self * other);
        [product, a * c - product + a * d + b * c + b * d]
    }
}
