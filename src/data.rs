//! Values and columns, as the host sees them.

use crate::check::program::Expr;
use crate::check::types::{Scalar, Type};
use crate::float_mode::with_standard_floats;
use crate::ops::Function;
use crate::ops::function::{DoubleCanonical, FloatCanonical};
use serde::ser::{Serialize, Serializer};
use std::fmt::{self, Display, Formatter};

/// A single value or a column. It serialises as `--print` shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    /// The type of the value, or of one row.
    pub ty: Type,
    /// `None` for a single value.
    pub rows: Option<usize>,
    /// One for each 32-bit word of the type, with an entry for each row. A `bool` is 0 or 1, a `half`
    /// has the bits of the equal `float`, and a `long` or a `double` has its low word first.
    pub planes: Vec<Vec<u32>>,
}

/// One scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum {
    Bool(bool),
    /// An `integer`, a `long` or `bits`.
    Whole(i64),
    /// A `float` or a `half`.
    Float(f32),
    Double(f64),
}

impl Data {
    /// The single value with these words.
    pub(crate) fn single(ty: &Type, words: &[u32]) -> Self {
        Self { ty: ty.clone(), rows: None, planes: words.iter().map(|word| vec![*word]).collect() }
    }

    /// The value of `expr`, from the outputs of a routine that evaluates it.
    pub(crate) fn from_outputs(expr: &Expr, mut planes: Vec<Vec<u32>>) -> Self {
        let rows = planes.remove(0)[0] as usize;
        planes.iter_mut().for_each(|plane| plane.truncate(rows));
        Self { ty: expr.ty.clone(), rows: expr.rows.map(|_| rows), planes }
    }

    /// The scalar that starts at `word` of a row.
    pub fn datum(&self, scalar: Scalar, word: usize, row: usize) -> Datum {
        Datum::new(scalar, &[self.planes[word][row], self.planes[word + scalar.words() - 1][row]])
    }

    /// It as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

impl Datum {
    /// Reads a scalar from the start of `words`.
    pub fn new(scalar: Scalar, words: &[u32]) -> Self {
        let wide = || u64::from(words[0]) | u64::from(words[1]) << 32;
        match scalar {
            Scalar::Bool => Datum::Bool(words[0] != 0),
            Scalar::Integer => Datum::Whole((words[0] as i32).into()),
            Scalar::Bits => Datum::Whole(words[0].into()),
            Scalar::Long => Datum::Whole(wide() as i64),
            Scalar::Float | Scalar::Half => Datum::Float(f32::from_bits(words[0])),
            Scalar::Double => Datum::Double(f64::from_bits(wide())),
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Datum::Bool(value) => u8::from(value).into(),
            Datum::Whole(value) => with_standard_floats(|| value as f64),
            Datum::Float(value) => with_standard_floats(|| value.into()),
            Datum::Double(value) => value,
        }
    }
}

impl Display for Datum {
    /// A float takes the shortest form that reads back with the same bits.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        with_standard_floats(|| match self {
            _ if self.to_f64().is_nan() => f.write_str("nan"),
            Datum::Bool(value) => write!(f, "{value}"),
            Datum::Whole(value) => write!(f, "{value}"),
            Datum::Float(value) => write!(f, "{value:?}"),
            Datum::Double(value) => write!(f, "{value:?}"),
        })
    }
}

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        with_standard_floats(|| match *self {
            _ if !self.to_f64().is_finite() => serializer.collect_str(self),
            Datum::Bool(value) => serializer.serialize_bool(value),
            Datum::Whole(value) => serializer.serialize_i64(value),
            Datum::Float(value) => serializer.serialize_f32(value),
            Datum::Double(value) => serializer.serialize_f64(value),
        })
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = |row| Part { data: self, ty: &self.ty, word: 0, row };
        match self.rows {
            Some(rows) => serializer.collect_seq((0..rows).map(row)),
            None => row(0).serialize(serializer),
        }
    }
}

/// The value of type `ty` that starts at `word` of a row.
struct Part<'a> {
    data: &'a Data,
    ty: &'a Type,
    word: usize,
    row: usize,
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let scalar = |scalar, offset| self.data.datum(scalar, self.word + offset, self.row);
        let part = |ty, offset| Part { ty, word: self.word + offset, ..*self };
        match self.ty {
            Type::Scalar(ty) => scalar(*ty, 0).serialize(serializer),
            Type::Vector(ty, length) => {
                serializer.collect_seq((0..*length).map(|index| scalar(*ty, index * ty.words())))
            }
            Type::Array(ty, length) => serializer.collect_seq((0..*length).map(|index| part(ty, index * ty.words()))),
            Type::Struct(declared) => {
                serializer.collect_map(declared.fields.iter().map(|field| (&field.name, part(&field.ty, field.offset))))
            }
        }
    }
}

/// A float as state holds it.
#[inline(always)]
pub(crate) fn float_word(value: f32) -> u32 {
    FloatCanonical::apply([value.to_bits()])[0]
}

/// A double as state holds it, with its first word in the low half.
#[inline(always)]
pub(crate) fn double_words(value: f64) -> u64 {
    let [low, high] = DoubleCanonical::apply([0, 32].map(|shift| (value.to_bits() >> shift) as u32));
    u64::from(high) << 32 | u64::from(low)
}
