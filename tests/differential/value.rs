//! The tests' own types and values.

use std::rc::Rc;

/// A value of the language. A vector, an array and a struct are each a list.
#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Integer(i32),
    Long(i64),
    Bits(u32),
    Float(f32),
    /// Held as the `float` of the same value.
    Half(f32),
    Double(f64),
    List(Rc<[Value]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Integer,
    Long,
    Bits,
    Float,
    Half,
    Double,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, usize),
    Array(Rc<Type>, usize),
    Struct(Rc<Struct>),
}

pub const BOOL: Type = Type::Scalar(Scalar::Bool);
pub const INTEGER: Type = Type::Scalar(Scalar::Integer);
pub const BITS: Type = Type::Scalar(Scalar::Bits);
pub const FLOAT: Type = Type::Scalar(Scalar::Float);

#[derive(Debug)]
pub struct Struct {
    pub id: usize,
    /// Each field's type, and its default if it declares one.
    pub fields: Vec<(Type, Option<Value>)>,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Scalar {
    pub fn is_floating(self) -> bool {
        matches!(self, Scalar::Float | Scalar::Half | Scalar::Double)
    }

    pub fn is_signed_whole(self) -> bool {
        matches!(self, Scalar::Integer | Scalar::Long)
    }

    /// A small whole number as a value of this type.
    pub fn number(self, number: i64) -> Value {
        match self {
            Scalar::Bool => Value::Bool(number != 0),
            Scalar::Integer => Value::Integer(number as i32),
            Scalar::Long => Value::Long(number),
            Scalar::Bits => Value::Bits(number as u32),
            Scalar::Float => Value::Float(number as f32),
            Scalar::Half => Value::Half(number as f32),
            Scalar::Double => Value::Double(number as f64),
        }
    }
}

impl Type {
    /// The type of a scalar, or of a vector's components.
    pub fn component(&self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(*scalar),
            _ => None,
        }
    }

    /// A scalar or a vector of the same length, with other components.
    pub fn with(&self, scalar: Scalar) -> Type {
        match self {
            Type::Vector(_, length) => Type::Vector(scalar, *length),
            _ => Type::Scalar(scalar),
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Scalar(_))
    }

    /// The types of its components, elements or fields.
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Type::Scalar(_) => vec![],
            Type::Vector(scalar, length) => vec![Type::Scalar(*scalar); *length],
            Type::Array(element, length) => vec![(**element).clone(); *length],
            Type::Struct(declared) => declared.fields.iter().map(|(ty, _)| ty.clone()).collect(),
        }
    }

    /// The value that holds the fields' defaults, and zeros elsewhere.
    pub fn default_value(&self) -> Value {
        match self {
            Type::Scalar(scalar) => scalar.number(0),
            Type::Struct(declared) => {
                declared.fields.iter().map(|(ty, given)| given.clone().unwrap_or_else(|| ty.default_value())).collect()
            }
            _ => self.parts().iter().map(Type::default_value).collect(),
        }
    }

    /// The value whose words are all zero.
    pub fn zero(&self) -> Value {
        match self {
            Type::Scalar(scalar) => scalar.number(0),
            _ => self.parts().iter().map(Type::zero).collect(),
        }
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(parts: I) -> Self {
        Value::List(parts.into_iter().collect())
    }
}

impl Value {
    /// The parts of a list, or a scalar alone.
    pub fn parts(&self) -> &[Value] {
        match self {
            Value::List(parts) => parts,
            scalar => std::slice::from_ref(scalar),
        }
    }

    pub fn holds(&self) -> bool {
        matches!(self, Value::Bool(true))
    }

    /// The number that a `bool`, `integer`, `long` or `bits` stands for.
    pub fn whole(&self) -> Option<i128> {
        match *self {
            Value::Bool(value) => Some(value.into()),
            Value::Integer(value) => Some(value.into()),
            Value::Long(value) => Some(value.into()),
            Value::Bits(value) => Some(value.into()),
            _ => None,
        }
    }

    /// The number that a `float`, `half` or `double` stands for.
    pub fn real(&self) -> Option<f64> {
        match *self {
            Value::Float(value) | Value::Half(value) => Some(value.into()),
            Value::Double(value) => Some(value),
            _ => None,
        }
    }

    /// The type of a scalar, or of a vector's components.
    pub fn scalar(&self) -> Scalar {
        match self {
            Value::Bool(_) => Scalar::Bool,
            Value::Integer(_) => Scalar::Integer,
            Value::Long(_) => Scalar::Long,
            Value::Bits(_) => Scalar::Bits,
            Value::Float(_) => Scalar::Float,
            Value::Half(_) => Scalar::Half,
            Value::Double(_) => Scalar::Double,
            Value::List(parts) => parts[0].scalar(),
        }
    }

    /// The words that store it, with each type's one NaN.
    pub fn words(&self) -> Vec<u32> {
        let mut words = vec![];
        self.push_words(&mut words);
        words
    }

    fn push_words(&self, words: &mut Vec<u32>) {
        let pair = |wide: u64| [wide as u32, (wide >> 32) as u32];
        match *self {
            Value::Bool(value) => words.push(value.into()),
            Value::Integer(value) => words.push(value as u32),
            Value::Bits(value) => words.push(value),
            Value::Long(value) => words.extend(pair(value as u64)),
            Value::Float(value) | Value::Half(value) if value.is_nan() => words.push(0x7fc0_0000),
            Value::Float(value) | Value::Half(value) => words.push(value.to_bits()),
            Value::Double(value) if value.is_nan() => words.extend(pair(0x7ff8 << 48)),
            Value::Double(value) => words.extend(pair(value.to_bits())),
            Value::List(ref parts) => parts.iter().for_each(|part| part.push_words(words)),
        }
    }
}
