//! Narrows a number from outside to one of the language's scalars.

use crate::check::types::Scalar;
pub(crate) use crate::data::{double_words, float_word};
use crate::ops::Op;
use std::fmt::{self, Display, Formatter};

/// Any number that a file or the host can hold.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Whole(i64),
    /// Past the largest `long`.
    Huge(u64),
    Real(f64),
}

/// Why a number does not fit a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    NotWhole,
    OutOfRange,
}

impl Number {
    #[inline(always)]
    pub fn unsigned(value: u64) -> Self {
        i64::try_from(value).map_or(Number::Huge(value), Number::Whole)
    }

    /// The scalar's words, the first in the low half. A float is rounded once, and a NaN is the type's own.
    #[inline(always)]
    pub fn narrow(self, scalar: Scalar) -> Result<u64, Misfit> {
        let within = |low: i64, high: i64| match self.whole()? {
            value if (low..=high).contains(&value) => Ok(value as u64),
            _ => Err(Misfit::OutOfRange),
        };
        match scalar {
            Scalar::Bool => within(0, 1),
            Scalar::Integer => within(i32::MIN.into(), i32::MAX.into()).map(|words| words & u64::from(u32::MAX)),
            Scalar::Bits => within(0, u32::MAX.into()),
            Scalar::Long => within(i64::MIN, i64::MAX),
            Scalar::Double => Ok(double_words(self.real())),
            Scalar::Float => self.unless_overflowed(match self {
                Number::Whole(value) => value as f32,
                Number::Huge(value) => value as f32,
                Number::Real(value) => value as f32,
            }),
            Scalar::Half => {
                let bits = self.real().to_bits();
                self.unless_overflowed(f32::from_bits(Op::DoubleToHalf.apply(&[bits as u32, (bits >> 32) as u32])[0]))
            }
        }
    }

    #[inline(always)]
    fn unless_overflowed(self, rounded: f32) -> Result<u64, Misfit> {
        if rounded.is_infinite() && self.real().is_finite() {
            return Err(Misfit::OutOfRange);
        }
        Ok(float_word(rounded).into())
    }

    #[inline(always)]
    fn whole(self) -> Result<i64, Misfit> {
        const LIMIT: f64 = -(i64::MIN as f64);
        match self {
            Number::Whole(value) => Ok(value),
            Number::Real(value) if value.trunc() != value => Err(Misfit::NotWhole),
            Number::Real(value) if (-LIMIT..LIMIT).contains(&value) => Ok(value as i64),
            _ => Err(Misfit::OutOfRange),
        }
    }

    #[inline(always)]
    fn real(self) -> f64 {
        match self {
            Number::Whole(value) => value as f64,
            Number::Huge(value) => value as f64,
            Number::Real(value) => value,
        }
    }
}

impl Misfit {
    /// Completes a sentence about a value.
    pub fn describe(self, scalar: Scalar) -> String {
        match (self, scalar) {
            (_, Scalar::Bool) => "is not true, false, 1 or 0".to_owned(),
            (Misfit::NotWhole, _) => format!("is not a whole number, which the type `{}` needs", scalar.name()),
            (Misfit::OutOfRange, _) => format!("is out of range for the type `{}`", scalar.name()),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Number::Whole(value) => write!(f, "{value}"),
            Number::Huge(value) => write!(f, "{value}"),
            Number::Real(value) => write!(f, "{value:?}"),
        }
    }
}
