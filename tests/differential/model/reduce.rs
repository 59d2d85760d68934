//! Reductions of a list of values, and the exact sum behind them.

use super::Answer;
use super::scalar::{beats, extreme, fit, floating, power_of_two, real, rounded, whole};
use super::statistics::statistic;
use crate::value::{Scalar, Type, Value};
use std::cmp::Ordering;

/// Reduces the `kept` rows of a column of type `ty`. Each comes with its number.
/// `argument` is a `ddof` or a `q`.
pub fn reduce(name: &str, ty: &Type, kept: &[(usize, Value)], argument: Option<&Value>) -> Answer {
    let wanted = if name.ends_with("min") { Ordering::Less } else { Ordering::Greater };
    let values = || kept.iter().map(|(_, value)| value);
    match (name, ty) {
        ("count", _) => Ok(Value::Integer(kept.len() as i32)),
        ("any", _) => Ok(Value::Bool(values().any(Value::holds))),
        ("all", _) => Ok(Value::Bool(values().all(Value::holds))),
        ("argmin" | "argmax", _) => {
            let best = kept.iter().reduce(|best, next| if beats(wanted, &next.1, &best.1) { next } else { best });
            Ok(Value::Integer(best.map_or(-1, |(row, _)| *row as i32)))
        }
        (_, Type::Vector(scalar, length)) => (0..*length)
            .map(|place| {
                let column: Vec<_> = kept.iter().map(|(row, value)| (*row, value.parts()[place].clone())).collect();
                reduce(name, &Type::Scalar(*scalar), &column, argument)
            })
            .collect(),
        ("sum", Type::Scalar(scalar)) => sum(*scalar, values().map(|value| (value, false))),
        ("variance" | "std" | "median" | "quantile" | "mean", Type::Scalar(scalar))
            if name != "mean" || !scalar.is_floating() =>
        {
            statistic(name, *scalar, values().cloned().collect(), argument)
        }
        ("mean", Type::Scalar(scalar)) => {
            let working = if *scalar == Scalar::Half { Scalar::Float } else { *scalar };
            let total = sum(working, values().map(|value| (value, false)))?;
            Ok(rounded(*scalar, real(&floating("/", &total, &working.number(kept.len() as i64)))))
        }
        (_, Type::Scalar(scalar)) => {
            let start = limit(*scalar, wanted.reverse());
            Ok(values().fold(&start, |best, next| extreme(wanted, best, next)).clone())
        }
        _ => unreachable!("{name} of an array or a struct"),
    }
}

/// A type's smallest or largest value.
fn limit(scalar: Scalar, end: Ordering) -> Value {
    let (smallest, largest) = match scalar {
        Scalar::Integer => (Value::Integer(i32::MIN), Value::Integer(i32::MAX)),
        Scalar::Long => (Value::Long(i64::MIN), Value::Long(i64::MAX)),
        Scalar::Bits => (Value::Bits(0), Value::Bits(u32::MAX)),
        _ => (rounded(scalar, f64::NEG_INFINITY), rounded(scalar, f64::INFINITY)),
    };
    if end == Ordering::Less { smallest } else { largest }
}

/// The exact sum, rounded once. Each term comes with whether it is subtracted.
pub fn sum<'a>(scalar: Scalar, terms: impl Iterator<Item = (&'a Value, bool)>) -> Answer {
    if !scalar.is_floating() {
        return fit(scalar, terms.map(|(term, minus)| if minus { -whole(term) } else { whole(term) }).sum());
    }
    let mut total = FloatingSum::new();
    terms.for_each(|(term, minus)| total.add(if minus { -real(term) } else { real(term) }));
    Ok(total.rounded(scalar))
}

pub struct FloatingSum {
    finite: BigNumber,
    not_finite: f64,
}

impl FloatingSum {
    pub fn new() -> Self {
        Self { finite: BigNumber([0; DIGITS]), not_finite: 0.0 }
    }

    pub fn add(&mut self, term: f64) {
        if term.is_finite() { self.finite.add(term) } else { self.not_finite += term }
    }

    pub fn rounded(&self, scalar: Scalar) -> Value {
        rounded(scalar, if self.not_finite == 0.0 { BigNumber(self.finite.0).round(scalar) } else { self.not_finite })
    }
}

/// Enough for every `double`, with room to carry.
const DIGITS: usize = 68;

/// A whole number of 2^-1074s in base 2^32, least digit first. Carries wait until it is rounded.
struct BigNumber([i128; DIGITS]);

impl BigNumber {
    fn add(&mut self, term: f64) {
        let (exponent, fraction) = ((term.to_bits() >> 52) as usize & 0x7ff, term.to_bits() & ((1 << 52) - 1));
        let (mantissa, place) = if exponent == 0 { (fraction, 0) } else { (fraction | 1 << 52, exponent - 1) };
        self.0[place / 32] += (i128::from(mantissa) << (place % 32)) * term.signum() as i128;
    }

    /// Leaves every digit but the last from 0 to 2^32 - 1.
    fn carry(&mut self) {
        for place in 0..DIGITS - 1 {
            self.0[place + 1] += self.0[place] >> 32;
            self.0[place] &= 0xffff_ffff;
        }
    }

    /// Rounds to the digits of `scalar`, whose largest finite value the result may be past.
    fn round(mut self, scalar: Scalar) -> f64 {
        self.carry();
        if self.0[DIGITS - 1] < 0 {
            return -BigNumber(self.0.map(|digit| -digit)).round(scalar);
        }
        let Some(top) = self.0.iter().rposition(|digit| *digit != 0) else { return 0.0 };
        let length = 32 * top + (128 - self.0[top].leading_zeros()) as usize;
        let bit = |place: usize| (self.0[place / 32] >> (place % 32)) as u64 & 1;
        let precision = match scalar {
            Scalar::Half => 11,
            Scalar::Float => 24,
            _ => 53,
        };
        // A total of values of one type has no bits below that type's least subnormal.
        let last = length.saturating_sub(precision);
        let kept = (last..length).rev().fold(0, |kept, place| kept << 1 | bit(place));
        let goes_up = last > 0 && bit(last - 1) == 1 && (kept & 1 == 1 || (0..last - 1).any(|place| bit(place) == 1));
        (kept + u64::from(goes_up)) as f64 * power_of_two(last as i32 - 1074)
    }
}

#[test]
fn the_models_sum_rounds_once() {
    let total = |terms: &[f32]| {
        let terms: Vec<_> = terms.iter().map(|term| Value::Float(*term)).collect();
        sum(Scalar::Float, terms.iter().map(|term| (term, false))).map(|total| total.words()[0])
    };
    assert_eq!(total(&[16777216.0, 1.0]), Ok(16777216f32.to_bits()));
    assert_eq!(total(&[-16777216.0, -1.0, -1e-45]), Ok((-16777218f32).to_bits()));
    assert_eq!(total(&[f32::MAX, f32::MAX, 1e-45, f32::MIN, f32::MIN]), Ok(1));
    assert_eq!(total(&[-0.0, -0.0]), Ok(0));
}
