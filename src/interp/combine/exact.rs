//! Sums of `f64`s that lose nothing.

use super::{Result, narrow_word, split};
use crate::ir::Number;
use crate::ops::{Function, function};

/// The rounded sum of two numbers, and what the rounding lost (Knuth).
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

/// `a + b`, with its last bit set if it is inexact. Rounding that again to a narrower type gives
/// the same result as rounding the exact sum.
#[inline(always)]
pub fn odd_sum(a: f64, b: f64) -> f64 {
    let (sum, lost) = two_sum(a, b);
    let bits = sum.to_bits();
    let toward_zero = bits.wrapping_sub((bits ^ lost.to_bits()) >> 63);
    // `lost` is NaN if the sum is not finite.
    if lost.abs() > 0.0 { f64::from_bits(toward_zero | 1) } else { sum }
}

/// Two numbers whose sum rounds as `a + b + c` does, to a `double` or to anything narrower (Boldo and Melquiond, 2008).
#[inline(always)]
pub fn three_as_two(a: f64, b: f64, c: f64) -> (f64, f64) {
    let (partial, lost_first) = two_sum(b, c);
    let (sum, lost_second) = two_sum(a, partial);
    (sum, if sum.is_finite() { odd_sum(lost_first, lost_second) } else { 0.0 })
}

/// An exact sum. Most stay in one or two `f64`s, and the rest spill into a long integer.
#[derive(Clone, Default)]
pub struct ExactSum {
    /// Also takes infinities and NaNs, which make everything else irrelevant.
    high: f64,
    low: f64,
    spilled: Spilled,
}

#[derive(Clone, Default)]
struct Spilled {
    sum: Option<Box<Fixed>>,
    /// Roughly the sum of the terms' magnitudes.
    size: f64,
}

/// Terms below this cannot overflow an `f64`, however many rows there are.
pub const HUGE: f64 = f64::from_bits((1023 + 960) << 52);

impl ExactSum {
    #[inline]
    pub fn add(&mut self, term: f64) {
        (self.high, self.low) = self.spilled.beside(self.high, self.low, term);
    }

    /// Adds `term * 2^scale`, which need not fit an `f64`.
    pub fn add_scaled(&mut self, term: f64, scale: u32) {
        if term.is_finite() { self.spilled.add(term, scale) } else { self.add(term) }
    }

    pub fn absorb(&mut self, other: ExactSum) {
        self.add(other.high);
        self.add(other.low);
        if let Some(sum) = other.spilled.sum {
            let own = self.spilled.sum.get_or_insert_with(Fixed::zero);
            own.0.iter_mut().zip(sum.0).for_each(|(own, other)| *own += other);
            self.spilled.size += other.spilled.size;
        }
    }

    /// The words of the sum, rounded once to `number`.
    #[inline]
    pub fn round(self, number: Number) -> Result {
        let words = self.spilled.round(self.high, self.low, number);
        words[..if number == Number::Double { 2 } else { 1 }].into()
    }

    /// For each term in turn, hands `put` its place and the rounded words of the sum so far, and then adds it.
    #[inline(always)]
    pub fn run<P>(self, number: Number, terms: impl Iterator<Item = (f64, P)>, put: impl Fn(P, [u32; 2])) {
        let ExactSum { mut high, mut low, mut spilled } = self;
        for (term, place) in terms {
            put(place, spilled.round(high, low, number));
            (high, low) = spilled.beside(high, low, term);
        }
    }
}

impl Spilled {
    /// Adds a term to the two `f64`s, and takes what they cannot hold.
    #[inline(always)]
    fn beside(&mut self, high: f64, mut low: f64, term: f64) -> (f64, f64) {
        if term.abs() >= HUGE && term.is_finite() {
            self.add(term, 0);
            return (high, low);
        }
        let (high, lost) = two_sum(high, term);
        if lost.abs() > 0.0 {
            let still_lost;
            (low, still_lost) = two_sum(low, lost);
            if still_lost != 0.0 {
                self.add(still_lost, 0);
            }
        }
        (high, low)
    }

    #[inline(never)]
    fn add(&mut self, term: f64, scale: u32) {
        self.sum.get_or_insert_with(Fixed::zero).add(term, scale);
        self.size += if scale == 0 { term.abs() } else { f64::INFINITY };
    }

    /// The words of this plus two `f64`s, rounded once.
    #[inline(always)]
    fn round(&self, high: f64, low: f64, number: Number) -> [u32; 2] {
        let rounded = |low: f64| {
            words(number, if number == Number::Double || low == 0.0 { high + low } else { odd_sum(high, low) })
        };
        let Some(sum) = self.sum.as_ref().filter(|_| high.is_finite()) else { return rounded(low) };
        // What has spilled is mostly too small to matter, either way.
        let margin = 2.0 * self.size + low.abs() * f64::EPSILON;
        let below = rounded(low - margin);
        if below == rounded(low + margin) { below } else { sum.round_with([high, low], number) }
    }
}

/// The words of a total that is exact, or rounded as `number` needs. A narrow one has only the first.
#[inline(always)]
fn words(number: Number, total: f64) -> [u32; 2] {
    match number {
        Number::Double => function::DoubleCanonical::apply(split((total + 0.0).to_bits())),
        _ => [narrow_word(number, total), 0],
    }
}

/// A multiple of 2^-1074 in 32-bit digits, each with room for 2^31 additions before it carries.
#[derive(Clone)]
struct Fixed([i64; DIGITS]);

const DIGITS: usize = 70;

impl Fixed {
    fn zero() -> Box<Fixed> {
        Box::new(Fixed([0; DIGITS]))
    }

    fn add(&mut self, term: f64, scale: u32) {
        let (exponent, fraction) = ((term.to_bits() >> 52) as u32 & 0x7ff, term.to_bits() & ((1 << 52) - 1));
        let significand = if exponent == 0 { fraction } else { fraction | 1 << 52 };
        let position = exponent.max(1) - 1 + scale;
        let shifted = u128::from(significand) << (position % 32);
        let sign = if term.is_sign_negative() { -1 } else { 1 };
        for (place, digit) in self.0[position as usize / 32..][..3].iter_mut().enumerate() {
            *digit += sign * i64::from((shifted >> (32 * place)) as u32);
        }
    }

    #[inline(never)]
    fn round_with(&self, terms: [f64; 2], number: Number) -> [u32; 2] {
        let mut total = self.clone();
        terms.into_iter().for_each(|term| total.add(term, 0));
        words(number, total.round(number == Number::Double))
    }

    /// The digits of `sign` times the number, and whether that is negative.
    fn carried(&self, sign: i128) -> ([u32; DIGITS], bool) {
        let mut carry = 0;
        let digits = self.0.map(|digit| {
            let total = sign * i128::from(digit) + carry;
            carry = total >> 32;
            total as u32
        });
        (digits, carry < 0)
    }

    /// Rounds to nearest even, or else to odd.
    fn round(&self, to_nearest: bool) -> f64 {
        let (digits, negative) = self.carried(1);
        let digits = if negative { self.carried(-1).0 } else { digits };
        let lowest = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).saturating_sub(2);
        let head = digits[lowest..lowest + 3].iter().rev().fold(0, |head, &digit| head << 32 | u128::from(digit));
        // The head has at least 65 bits if there is a tail, so its last bit can stand for that.
        let head = head | u128::from(digits[..lowest].iter().any(|&digit| digit != 0));
        let dropped = (128 - head.leading_zeros()).saturating_sub(53);
        let (kept, rest) = (head >> dropped, head & ((1 << dropped) - 1));
        let significand = if to_nearest {
            kept + u128::from(2 * rest + (kept & 1) > 1 << dropped)
        } else {
            kept | u128::from(rest != 0)
        };
        // The significand's leading bit adds one to the exponent, as a carry out of it should too.
        let bits = ((32 * lowest as u128 + u128::from(dropped)) << 52) + significand;
        let magnitude = f64::from_bits(bits.min(f64::INFINITY.to_bits().into()) as u64);
        if negative { -magnitude } else { magnitude }
    }
}
