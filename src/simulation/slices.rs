//! Reads and writes columns as slices of Rust's own types.

use super::query::stored;
use super::{Event, Query, Simulation};
use crate::backend::Part;
use crate::check::types::Scalar;
use crate::error::Error;
use crate::files::columns::{self, Column};
use crate::files::number::{double_words, float_word};
use crate::files::{CHUNK_WORDS, Feed, Spill};
use half::f16;
use std::sync::Arc;

/// The history keeps at most this many writes, which together are at most about this many times the state's size.
const WRITES_KEPT: usize = 256;
const STATES_KEPT: usize = 4;

/// The Rust type of one of the language's scalars.
///
/// | `bool` | `integer` | `long` | `bits` | `half` | `float` | `double` |
/// |---|---|---|---|---|---|---|
/// | `bool` | `i32` | `i64` | `u32` | [`f16`](struct@f16) | `f32` | `f64` |
pub trait Element: Copy {
    const SCALAR: Scalar;

    /// From its words, the first in the low half.
    #[doc(hidden)]
    fn from_words(words: u64) -> Self;

    #[doc(hidden)]
    fn to_words(self) -> u64;
}

macro_rules! elements {
    ($($ty:ty: $scalar:ident, $from_words:expr, $to_words:expr;)*) => {$(
        impl Element for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn from_words(words: u64) -> Self {
                $from_words(words)
            }

            #[inline]
            fn to_words(self) -> u64 {
                $to_words(self)
            }
        }
    )*};
}

elements! {
    bool: Bool, |words| words != 0, u64::from;
    i32: Integer, |words| words as i32, |value| u64::from(value as u32);
    i64: Long, |words| words as i64, |value| value as u64;
    u32: Bits, |words| words as u32, u64::from;
    f16: Half, |words| f16::from_f32(f32::from_words(words)), |value| f32::from(value).to_words();
    f32: Float, |words| f32::from_bits(words as u32), |value| u64::from(float_word(value));
    f64: Double, f64::from_bits, double_words;
}

impl Simulation {
    /// The scalars of a column, a record's field or any expression: row after row, with the parts of a vector or
    /// an array side by side.
    ///
    /// ```
    /// # use lusine_interp::{Program, Setup, Simulation};
    /// let text = "struct drop { vector<float, 2> at; }; table<drop> drops(rows = 2); void main() { drops.at.y += 1; }";
    /// let mut simulation = Simulation::new(&Program::from_text("drops.lus", text)?, &Setup::default())?;
    /// simulation.write_column::<f32>("drops.at", [[1.0, 2.0], [3.0, 4.0]].as_flattened())?;
    /// simulation.step(1)?;
    /// assert_eq!(simulation.read_column::<f32>("drops.at")?, [1.0, 3.0, 3.0, 5.0]);
    /// assert_eq!(simulation.read_column::<i32>("count(drops)")?, [2]);
    /// # Ok::<(), lusine_interp::Error>(())
    /// ```
    pub fn read_column<T: Element>(&mut self, expression: &str) -> Result<Vec<T>, Error> {
        let (query, column) = self.typed::<T>("read", expression)?;
        let mut view = self.view(&query)?;
        let mut values = Vec::with_capacity(view.rows() * column.starts.len());
        let read = view.chunks(std::slice::from_ref(&column), |planes, rows| {
            let (start, width) = (values.len(), column.starts.len());
            values.resize(start + rows * width, T::from_words(0));
            for (part, &word) in column.starts.iter().enumerate() {
                let halves = planes[word].iter().zip(planes[word + T::SCALAR.words() - 1]);
                for (row, (&low, &high)) in values[start..].chunks_exact_mut(width).zip(halves) {
                    let high = if T::SCALAR.words() == 2 { high } else { 0 };
                    row[part] = T::from_words(u64::from(high) << 32 | u64::from(low));
                }
            }
            Ok(())
        });
        read.map(|()| values).map_err(|error| error.downcast().expect("only the backend can fail"))
    }

    /// Overwrites a column or a record's field, `host` or not, with scalars laid out as [`Self::read_column`] gives them.
    ///
    /// The row count stays as it is, and a NaN becomes the type's own. The write is kept, in a temporary file if it is
    /// large, so that a later fault can still be explained by replaying the run.
    pub fn write_column<T: Element>(&mut self, name: &str, values: &[T]) -> Result<(), Error> {
        let (query, column) = self.typed::<T>("write", name)?;
        let refusal = |why: String| Error::Input(format!("cannot write `{name}`: {why}"));
        let (table, words) = stored(&query.0).ok_or_else(|| refusal("it is not a column or a field".to_owned()))?;
        let (rows, width) = (self.view(&query)?.rows(), column.starts.len());
        if values.len() != rows * width {
            return Err(refusal(format!("it has {rows} rows of {width}, and {} values were given", values.len())));
        }
        let mut spill = Spill::new();
        for (first, chunk) in (0..).step_by(CHUNK_WORDS).zip(values.chunks(CHUNK_WORDS * width)) {
            for (part, word) in column.words().enumerate() {
                let (index, shift) = (part / T::SCALAR.words(), 32 * (part % T::SCALAR.words()));
                let plane: Vec<_> =
                    chunk.chunks_exact(width).map(|row| (row[index].to_words() >> shift) as u32).collect();
                spill.add(words[word], first, &plane)?;
            }
        }
        self.shorten_history()?;
        let feed = Feed { first_plane: self.model.layout.tables[table].planes.start, source: Arc::new(spill) };
        self.perform(Event::Write { step: self.step, feed, words: values.len() * T::SCALAR.words() }).map(drop)
    }

    /// Checks that an expression is made of `T`s alone.
    fn typed<T: Element>(&mut self, verb: &str, expression: &str) -> Result<(Query, Column), Error> {
        let query = self.model.query("expression", expression)?;
        match <[Column; 1]>::try_from(columns::arrays(&query.0.ty)) {
            Ok([column]) if column.scalar == T::SCALAR => Ok((query, column)),
            _ => Err(Error::Input(format!(
                "cannot {verb} `{expression}` as values of type `{}`: its type is `{}`",
                T::SCALAR.name(),
                query.0.ty
            ))),
        }
    }

    /// Replaces a history of many writes with one write of the whole state.
    fn shorten_history(&mut self) -> Result<(), Error> {
        let size = |event: &Event| if let Event::Write { words, .. } = event { Some(*words) } else { None };
        let writes: Vec<_> = self.history.iter().filter_map(size).collect();
        let words = self.model.layout.planes.iter().map(|length| *length as usize).sum::<usize>();
        if writes.len() < WRITES_KEPT && writes.iter().sum::<usize>() < STATES_KEPT * words {
            return Ok(());
        }
        let mut spill = Spill::new();
        for Part { plane, rows } in self.model.all_parts() {
            for first in rows.clone().step_by(CHUNK_WORDS) {
                let part = Part { plane, rows: first..rows.end.min(first + CHUNK_WORDS as u32) };
                spill.add(plane as usize, first as usize, &self.runners[0].backend.read(&[part])?[0])?;
            }
        }
        let feed = Feed { first_plane: 0, source: Arc::new(spill) };
        self.history = vec![Event::Write { step: self.step, feed, words }];
        Ok(())
    }
}
