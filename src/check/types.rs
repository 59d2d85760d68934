//! The types of values, and how each is laid out in words.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// A type with no parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    Bool,
    Integer,
    Long,
    Bits,
    Float,
    Half,
    Double,
}

/// The type of one value. Its words are those of its parts, in order.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, usize),
    Array(Arc<Type>, usize),
    Struct(Arc<Struct>),
}

/// A struct type. Two are the same type only if they come from one declaration.
#[derive(Debug)]
pub struct Struct {
    pub name: String,
    pub fields: Vec<Field>,
    /// The words of all the fields.
    pub words: usize,
}

/// One field of a [`Struct`].
#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub host: bool,
    /// Where its words start among the struct's.
    pub offset: usize,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Struct {
    /// Lays out fields, each given as its name, its type and whether it is `host`.
    pub fn new(name: String, fields: impl IntoIterator<Item = (String, Type, bool)>) -> Self {
        let mut words = 0;
        let place = |(name, ty, host): (String, Type, bool)| {
            let offset = words;
            words += ty.words();
            Field { name, ty, host, offset }
        };
        let fields = fields.into_iter().map(place).collect();
        Self { name, fields, words }
    }
}

impl Scalar {
    pub const ALL: [Scalar; 7] =
        [Scalar::Bool, Scalar::Integer, Scalar::Long, Scalar::Bits, Scalar::Float, Scalar::Half, Scalar::Double];

    pub fn is_whole(self) -> bool {
        matches!(self, Scalar::Integer | Scalar::Long | Scalar::Bits)
    }

    #[inline]
    pub fn words(self) -> usize {
        if matches!(self, Scalar::Long | Scalar::Double) { 2 } else { 1 }
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Scalar::Float | Scalar::Half | Scalar::Double)
    }

    pub fn name(self) -> &'static str {
        match self {
            Scalar::Bool => "bool",
            Scalar::Integer => "integer",
            Scalar::Long => "long",
            Scalar::Bits => "bits",
            Scalar::Float => "float",
            Scalar::Half => "half",
            Scalar::Double => "double",
        }
    }
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);
    pub const INTEGER: Type = Type::Scalar(Scalar::Integer);
    pub const BITS: Type = Type::Scalar(Scalar::Bits);
    pub const FLOAT: Type = Type::Scalar(Scalar::Float);

    /// A scalar if there is one component, else a vector.
    pub fn with_components(scalar: Scalar, count: usize) -> Type {
        if count == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, count) }
    }

    /// A vector's length, and 1 for any other type.
    pub fn components(&self) -> usize {
        if let Type::Vector(_, length) = self { *length } else { 1 }
    }

    pub fn words(&self) -> usize {
        match self {
            Type::Scalar(scalar) => scalar.words(),
            Type::Vector(scalar, length) => scalar.words() * length,
            Type::Array(element, length) => element.words() * length,
            Type::Struct(declared) => declared.words,
        }
    }

    /// A scalar's own type, or that of a vector's components.
    pub fn component(&self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(*scalar),
            Type::Array(..) | Type::Struct(_) => None,
        }
    }

    /// Each scalar in a value of this type, in order, with the path to it, such as `.at.x` or `[2]`.
    pub fn leaves(&self) -> Vec<(String, Scalar)> {
        let within = |prefix: String, ty: &Type| {
            ty.leaves().into_iter().map(move |(path, scalar)| (format!("{prefix}{path}"), scalar))
        };
        match self {
            Type::Scalar(scalar) => vec![(String::new(), *scalar)],
            Type::Vector(scalar, length) => {
                "xyzw".chars().take(*length).map(|axis| (format!(".{axis}"), *scalar)).collect()
            }
            Type::Array(element, length) => {
                (0..*length).flat_map(|index| within(format!("[{index}]"), element)).collect()
            }
            Type::Struct(declared) => {
                declared.fields.iter().flat_map(|field| within(format!(".{}", field.name), &field.ty)).collect()
            }
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => f.write_str(scalar.name()),
            Type::Vector(scalar, length) => write!(f, "vector<{}, {length}>", scalar.name()),
            Type::Array(element, length) => write!(f, "array<{element}, {length}>"),
            Type::Struct(declared) => f.write_str(&declared.name),
        }
    }
}
