//! Converts the host's numbers to the language's types, as those of a file are converted.

use super::number::Number;
use super::numpy::{Dtype, number_type};
use crate::check::types::{Scalar, Type};
use crate::data::Datum;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::simulation::{Assignment, Element, Program};
use crate::with_element;

impl Datum {
    /// It as a `T`, if it fits. Messages say that it was meant for `name`.
    pub fn convert<T: Element>(self, name: &str) -> Result<T, Error> {
        let number = match self {
            Datum::Bool(value) => Number::Whole(value.into()),
            Datum::Whole(value) => Number::Whole(value),
            Datum::Float(_) | Datum::Double(_) => Number::Real(self.to_f64()),
        };
        with_standard_floats(|| number.narrow(T::SCALAR).map(T::from_words))
            .map_err(|misfit| refusal(name, format!("{self} {}", misfit.describe(T::SCALAR))))
    }
}

impl Program {
    /// As [`Program::assignment`] of the text `name=value`. For one scalar of a record, no new text has to be checked.
    pub fn assign(&self, name: &str, value: Datum) -> Result<Assignment, Error> {
        let by_handle = || {
            let Type::Scalar(scalar) = *self.query(name).ok()?.ty() else { return None };
            if (scalar == Scalar::Bool) != matches!(value, Datum::Bool(_)) {
                return None;
            }
            with_element!(scalar, T => Some(self.setting::<T>(name).ok()?.to(value.convert(name).ok()?)))
        };
        by_handle().map_or_else(|| self.assignment(&format!("{name}={value}")), Ok)
    }
}

impl Scalar {
    /// The type in which it is saved, as NumPy's `dtype.str` spells it.
    pub fn dtype(self) -> String {
        Dtype::of(self).code()
    }
}

/// Fills `values` with the numbers in `bytes`, if they all fit. `dtype` is their type, as in
/// [`Array::from_bytes`](crate::Array::from_bytes). Messages say that they were meant for `name`, whose rows each have
/// `width` of them.
pub fn convert_array<T: Element>(
    (dtype, bytes): (&str, &[u8]),
    values: &mut [T],
    name: &str,
    width: usize,
) -> Result<(), Error> {
    let dtype = Dtype::parse(dtype).and_then(|dtype| number_type(dtype, "the array"));
    let dtype = dtype.map_err(|error| refusal(name, error.to_string()))?;
    if bytes.len() != values.len() * dtype.size {
        return Err(refusal(
            name,
            format!("it has {} values, and the array {}", values.len(), bytes.len() / dtype.size),
        ));
    }
    with_standard_floats(|| {
        // NumPy's default types have loops of their own, in which the type is a constant.
        let all_fit = match dtype {
            _ if dtype == Dtype::of(Scalar::Double) => convert_all(Dtype::of(Scalar::Double), bytes, values),
            _ if dtype == Dtype::of(Scalar::Long) => convert_all(Dtype::of(Scalar::Long), bytes, values),
            _ => convert_all(dtype, bytes, values),
        };
        if all_fit {
            return Ok(());
        }
        bytes.chunks_exact(dtype.size).map(|element| dtype.read(element)).enumerate().try_for_each(|(place, number)| {
            number.narrow(T::SCALAR).map(drop).map_err(|misfit| {
                refusal(name, format!("{number}, in row {}, {}", place / width.max(1), misfit.describe(T::SCALAR)))
            })
        })
    })
}

/// Gives whether they all fit. The loop has no early exit, so that the compiler can use vector instructions.
#[inline(always)]
fn convert_all<T: Element>(dtype: Dtype, bytes: &[u8], values: &mut [T]) -> bool {
    let mut all_fit = true;
    for (value, element) in values.iter_mut().zip(bytes.chunks_exact(dtype.size)) {
        let words = dtype.read(element).narrow(T::SCALAR);
        all_fit &= words.is_ok();
        *value = T::from_words(words.unwrap_or(0));
    }
    all_fit
}

fn refusal(name: &str, why: String) -> Error {
    Error::Input(format!("cannot write `{name}`: {why}"))
}
