//! The type of one element of a NumPy array.

use crate::check::types::Scalar;
use crate::files::number::Number;
use crate::files::{quoted, refuse};
use half::f16;
use std::fmt::{self, Display, Formatter};
use std::io;

/// A type such as `<f4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    kind: u8,
    /// In bytes.
    pub size: usize,
    big_endian: bool,
}

impl Dtype {
    pub const BYTE: Dtype = Dtype { kind: b'u', size: 1, big_endian: false };

    /// The type in which a scalar is saved.
    #[inline]
    pub fn of(scalar: Scalar) -> Self {
        let (kind, size) = match scalar {
            Scalar::Bool => (b'b', 1),
            Scalar::Integer => (b'i', 4),
            Scalar::Long => (b'i', 8),
            Scalar::Bits => (b'u', 4),
            Scalar::Half => (b'f', 2),
            Scalar::Float => (b'f', 4),
            Scalar::Double => (b'f', 8),
        };
        Self { kind, size, big_endian: false }
    }

    pub fn parse(text: &str) -> io::Result<Self> {
        let rest = text.trim_start_matches(['<', '>', '|', '=']);
        let digits = rest.get(1..).and_then(|digits| digits.split('[').next());
        match (rest.bytes().next(), digits.and_then(|digits| digits.parse::<u32>().ok())) {
            (Some(b'O'), _) => refuse("it holds pickled Python objects; save arrays of numbers instead"),
            (Some(kind), Some(count)) => {
                let size = count as usize * if kind == b'U' { 4 } else { 1 };
                Ok(Self { kind, size, big_endian: text.starts_with('>') && size > 1 })
            }
            _ => refuse(format!("{} is not a NumPy type", quoted(text))),
        }
    }

    /// Whether [`Self::read`] can read it.
    pub fn is_number(self) -> bool {
        matches!((self.kind, self.size), (b'b', 1) | (b'i' | b'u', 1 | 2 | 4 | 8) | (b'f', 2 | 4 | 8))
    }

    /// The element at the start of `bytes`.
    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> Number {
        let raw = match self.size {
            1 => bytes[0].into(),
            2 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            4 => u32::from_le_bytes(*bytes.first_chunk().expect("a whole element")).into(),
            _ => u64::from_le_bytes(*bytes.first_chunk().expect("a whole element")),
        };
        let spare = 64 - 8 * self.size;
        let raw = if self.big_endian { raw.swap_bytes() >> spare } else { raw };
        match (self.kind, self.size) {
            (b'b', _) => Number::Whole((raw != 0).into()),
            (b'i', _) => Number::Whole((raw << spare) as i64 >> spare),
            (b'u', _) => Number::unsigned(raw),
            (_, 2) => Number::Real(f16::from_bits(raw as u16).to_f64()),
            (_, 4) => Number::Real(f32::from_bits(raw as u32).into()),
            _ => Number::Real(f64::from_bits(raw)),
        }
    }

    /// As a header spells it.
    pub fn code(self) -> String {
        format!("{}{}{}", if self.size == 1 { '|' } else { '<' }, char::from(self.kind), self.size)
    }
}

impl Display for Dtype {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            b'b' => return f.write_str("bool"),
            b'S' | b'U' => return f.write_str("text"),
            b'M' | b'm' => return f.write_str("times"),
            b'i' => "int",
            b'u' => "uint",
            b'f' => "float",
            b'c' => "complex",
            _ => "void",
        };
        write!(f, "{}{kind}{}", if self.big_endian { "big-endian " } else { "" }, 8 * self.size)
    }
}
