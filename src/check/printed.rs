//! The values that `--set` takes besides Lusine's own: those that scripts in other languages print.

use super::checker::{Checker, Outcome};
use super::literal;
use super::program::{Expr, ExprKind};
use super::types::{Scalar, Type};
use crate::syntax::tree::{self, Item, Number, TypeKind};

impl Checker {
    /// `None` unless `syntax` is such a value of the type needed. The program's own names come first.
    pub(super) fn printed_value(&mut self, syntax: &tree::Expr, need: &Type) -> Option<Outcome<Expr>> {
        let (scalar, span) = (need.component()?, syntax.span);
        let value = |words| Some(Ok(Expr::new(ExprKind::Literal(words), Type::Scalar(scalar), None, span)));
        match (literal::signed_number(syntax), &syntax.kind) {
            (Some((Number::Whole(digit @ (0 | 1)), false)), _) if scalar == Scalar::Bool => value(vec![*digit as u32]),
            (Some((Number::Decimal(text), negative)), _) if scalar.is_whole() => {
                Some(literal::number(&Number::Whole(literal::exactly_whole(text)?), negative, Some(need), span))
            }
            (_, tree::ExprKind::Path(path)) if self.find_value(path).is_err() => {
                let special = match (path.text().to_lowercase().as_str(), scalar) {
                    ("true" | "np.true_", Scalar::Bool) => return value(vec![1]),
                    ("false" | "np.false_", Scalar::Bool) => return value(vec![0]),
                    ("inf" | "infinity", _) => f64::INFINITY,
                    ("nan", _) => f64::NAN,
                    _ => return None,
                };
                match scalar {
                    Scalar::Float | Scalar::Half => value(vec![(special as f32).to_bits()]),
                    Scalar::Double => value(vec![0, (special.to_bits() >> 32) as u32]),
                    _ => None,
                }
            }
            // NumPy prints its scalars as `np.float64(0.5)`.
            (_, tree::ExprKind::Call(callee, items))
                if let (TypeKind::Named(path), [Item { name: None, value }]) = (&callee.kind, &items[..])
                    && ["np.float", "np.int", "np.uint"].iter().any(|start| path.text().starts_with(start))
                    && self.find(path, |scope| &scope.functions).is_none() =>
            {
                Some(self.expression(value, Some(need)))
            }
            _ => None,
        }
    }
}
