//! A value as arrays, the way that NumPy holds it.

use super::{Column, Element, Program, Query, ToColumn};
use crate::check::types::{Scalar, Type};
use crate::columns;
use crate::error::Error;
use std::borrow::Cow;
use std::sync::Arc;

impl Query {
    /// The type of its scalars, and the axes that its vectors and arrays add to each row. A struct has none: see
    /// [`Query::fields`].
    pub fn as_array(&self) -> Option<(Scalar, Vec<usize>)> {
        let (mut ty, mut shape) = (self.ty(), Vec::new());
        while let Type::Array(element, length) = ty {
            shape.push(*length);
            ty = element;
        }
        if let Type::Vector(_, length) = ty {
            shape.push(*length);
        }
        Some((ty.component()?, shape))
    }

    /// A handle on each field that is an array, with its name as in an `.npz` file, such as `at` or `hit.t`.
    pub fn fields(&self) -> &[(String, Query)] {
        let field = |column: columns::Column| {
            let repeated = |ty, length: &usize| Type::Array(Arc::new(ty), *length);
            let ty = column.shape.iter().rfold(Type::Scalar(column.scalar), repeated);
            let expr = self.expr.part(column.words(), ty);
            (column.name(""), Query::new(self.details.program, expr, self.details.sources.clone()))
        };
        self.details.fields.get_or_init(|| columns::arrays(self.ty()).into_iter().map(field).collect())
    }
}

impl<T: Element> ToColumn<T> for Query {
    fn to_column(&self, _: &Program) -> Result<Cow<'_, Column<T>>, Error> {
        Column::new(self.clone()).map(Cow::Owned)
    }
}

/// Evaluates an expression in which `$T` is the [`Element`] of a [`Scalar`].
///
/// ```
/// use lusine_interp::{Scalar, with_element};
///
/// assert_eq!(with_element!(Scalar::Half, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! with_element {
    ($scalar:expr, $T:ident => $body:expr) => {
        $crate::with_element!(
            @each $scalar, $T, $body, Bool bool, Integer i32, Long i64, Bits u32, Half $crate::f16, Float f32, Double f64
        )
    };
    (@each $scalar:expr, $T:ident, $body:expr, $($name:ident $element:ty),*) => {
        match $scalar {
            $($crate::Scalar::$name => {
                type $T = $element;
                $body
            })*
        }
    };
}
