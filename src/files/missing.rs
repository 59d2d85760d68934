//! The rule for a value that a source lacks: an empty cell, `NA` or a null.

use super::number::Number;
use crate::check::counted;
use crate::check::types::Scalar;

/// Counts the missing values that were read as NaN.
#[derive(Default)]
pub struct MissingValues {
    count: usize,
    /// Where the first is.
    first: Option<String>,
}

impl MissingValues {
    /// The words of a missing value, or the rest of a sentence that says why its type has none.
    pub fn fill(&mut self, scalar: Scalar, place: impl FnOnce() -> String) -> Result<u64, String> {
        let refusal = |_| format!("and the type `{}` has no NaN to stand for a missing value", scalar.name());
        let words = Number::Real(f64::NAN).narrow(scalar).map_err(refusal)?;
        self.count += 1;
        self.first.get_or_insert_with(place);
        Ok(words)
    }

    /// As [`Self::fill`] for `count` values at once, of which the first is at `place`.
    pub fn fill_many(&mut self, scalar: Scalar, count: usize, place: &str) -> Result<(), String> {
        self.fill(scalar, || place.to_owned())?;
        self.count += count - 1;
        Ok(())
    }

    pub fn add(&mut self, later: MissingValues) {
        self.count += later.count;
        self.first = self.first.take().or(later.first);
    }

    pub fn note(&self) -> Option<String> {
        let count = counted(self.count, "missing value");
        self.first.as_ref().map(|first| format!("read {count} as NaN; the first is {first}"))
    }
}
