//! Builds vectors, arrays and structs from their parts, and converts between types.

use super::advice::counted;
use super::checker::{Checker, Failure, Outcome, error};
use super::expression::mismatch;
use super::literal::Flexible;
use super::program::{Expr, ExprKind};
use super::types::{Scalar, Struct, Type};
use crate::source::Span;
use crate::syntax::tree::{self, Item};
use rustc_hash::FxHashMap;
use std::sync::Arc;

impl Checker {
    /// `{ items }` as a value of this type.
    pub(super) fn list(&mut self, ty: &Type, items: &[Item], span: Span) -> Outcome<Expr> {
        let inner = without_double_braces(items);
        match (ty, if self.is_first_part(ty, inner) { items } else { inner }) {
            (_, []) => Ok(self.default_value(ty, span)),
            (Type::Scalar(_), [Item { name: None, value }]) => self.typed(value, ty),
            (Type::Scalar(_), _) => Err(error(span, format!("expected `{ty}`, found a list"))),
            (Type::Vector(scalar, length), items) => self.vector(*scalar, *length, items, span),
            (Type::Array(element, length), items) => self.array(ty, element, *length, items, span),
            (Type::Struct(declared), items) => self.fields(declared, items, span),
        }
    }

    /// Whether the inner list of `{ { items } }` is the first part of a value, rather than the value doubly braced.
    fn is_first_part(&self, ty: &Type, items: &[Item]) -> bool {
        let compound = |ty: &Type| !matches!(ty, Type::Scalar(_));
        match (ty, items.first().map(|item| &item.name)) {
            (Type::Array(element, 1), _) => compound(element),
            (Type::Struct(declared), Some(None)) => {
                let braced = matches!(
                    items[0].value.kind,
                    tree::ExprKind::List(_) | tree::ExprKind::Build(..) | tree::ExprKind::Call(..)
                );
                declared.fields.first().is_some_and(|first| compound(&first.ty)) && !braced
            }
            _ => false,
        }
    }

    /// `type(items)`.
    pub(super) fn construct(&mut self, ty: &Type, items: &[Item], span: Span) -> Outcome<Expr> {
        match (ty, items) {
            (Type::Scalar(scalar) | Type::Vector(scalar, _), [Item { name: None, value }]) => {
                // The need reaches only literals, so that a conversion never changes how its operand is worked out.
                let operand = self.expression(value, Flexible::of(value).map(|_| ty))?;
                match (ty, &operand.ty) {
                    (Type::Vector(_, length), Type::Scalar(_)) => {
                        Ok(repeated(convert(operand, *scalar, span)?, *length, span))
                    }
                    (Type::Vector(_, length), Type::Vector(_, other)) if length != other => {
                        Err(wrong_count(ty, *other, span))
                    }
                    _ => convert(operand, *scalar, span),
                }
            }
            (Type::Scalar(_), [_, ..]) => Err(error(span, format!("`{ty}(...)` converts one value, with no name"))),
            _ => self.list(ty, items, span),
        }
    }

    fn vector(&mut self, scalar: Scalar, length: usize, items: &[Item], span: Span) -> Outcome<Expr> {
        let ty = Type::Vector(scalar, length);
        let values = self.each(items, |checker, item| {
            let value = checker.expression(unnamed(item, "a vector's components")?, Some(&Type::Scalar(scalar)))?;
            let wanted = Type::with_components(scalar, value.ty.components());
            if value.ty == wanted { Ok(value) } else { Err(mismatch(&item.value, &value.ty, &wanted)) }
        })?;
        match values.iter().map(|value| value.ty.components()).sum() {
            1 => Ok(repeated(values[0].clone(), length, span)),
            count if count == length => self.in_sequence(ty, values, span),
            count => Err(wrong_count(&ty, count, span)),
        }
    }

    fn array(&mut self, ty: &Type, element: &Type, length: usize, items: &[Item], span: Span) -> Outcome<Expr> {
        if items.len() != length {
            return Err(error(
                span,
                format!("`{ty}` has {}, but this has {}", counted(length, "element"), items.len()),
            )
            .hint("list every element, or none for the defaults"));
        }
        let values = self.each(items, |checker, item| checker.typed(unnamed(item, "an array's elements")?, element))?;
        self.in_sequence(ty.clone(), values, span)
    }

    /// A value whose words are those of `values`, one after another.
    pub(super) fn in_sequence(&mut self, ty: Type, values: Vec<Expr>, span: Span) -> Outcome<Expr> {
        let rows = self.common_rows(&values)?;
        let place = |end: &mut usize, value: Expr| Some((std::mem::replace(end, *end + value.ty.words()), value));
        Ok(Expr::new(ExprKind::Build(values.into_iter().scan(0, place).collect()), ty, rows, span))
    }

    /// As in a call, a value with no name fills the first field not yet filled.
    fn fields(&mut self, declared: &Arc<Struct>, items: &[Item], span: Span) -> Outcome<Expr> {
        let mut given: FxHashMap<usize, Span> = FxHashMap::default();
        let mut unfilled = 0..declared.fields.len();
        let mut parts = self.each(items, |checker, item| {
            let place = match &item.name {
                Some(name) => checker.field_place(declared, name)?,
                None => unfilled.find(|place| !given.contains_key(place)).ok_or_else(|| {
                    error(
                        item.value.span,
                        format!("`{}` has only {}", declared.name, counted(declared.fields.len(), "field")),
                    )
                })?,
            };
            let field = &declared.fields[place];
            if let Some(earlier) = given.insert(place, item.value.span) {
                return Err(super::calls::given_twice(&field.name, item, earlier));
            }
            Ok((field.offset, checker.typed(&item.value, &field.ty)?))
        })?;
        let rows = self.common_rows(parts.iter().map(|(_, part)| part))?;
        let defaults = self.checked_struct(declared).into_iter().flat_map(|checked| &checked.defaults);
        let left_out = defaults.filter(|(place, _)| !given.contains_key(place));
        parts.extend(left_out.map(|(place, default)| (declared.fields[*place].offset, default.clone())));
        Ok(Expr::new(ExprKind::Build(parts), Type::Struct(declared.clone()), rows, span))
    }
}

/// The items of the inner list of `{ { items } }`, else the items themselves.
pub(super) fn without_double_braces(items: &[Item]) -> &[Item] {
    match items {
        [Item { name: None, value: tree::Expr { kind: tree::ExprKind::List(inner), .. } }] => inner,
        _ => items,
    }
}

fn unnamed<'a>(item: &'a Item, what: &str) -> Outcome<&'a tree::Expr> {
    match &item.name {
        Some(name) => Err(error(name.span, format!("{what} are listed in order, without names"))),
        None => Ok(&item.value),
    }
}

fn wrong_count(ty: &Type, count: usize, span: Span) -> Failure {
    error(span, format!("`{ty}` has {} components, but this has {count}", ty.components()))
}

/// A vector with a scalar in every component.
fn repeated(value: Expr, length: usize, span: Span) -> Expr {
    let (scalar, rows) = (value.scalar(), value.rows);
    let words = (0..length).flat_map(|_| 0..scalar.words()).collect();
    Expr::new(ExprKind::Words(value, words), Type::Vector(scalar, length), rows, span)
}

/// Converts a scalar, or each component of a vector.
pub(super) fn convert(operand: Expr, to: Scalar, span: Span) -> Outcome<Expr> {
    let hint = match (operand.ty.component(), to) {
        (Some(from), _) if from == to => return Ok(Expr { span, ..operand }),
        (None, _) => "only scalars and vectors convert",
        (_, Scalar::Bool) => "compare it with something, as in `x != 0`",
        (Some(from), Scalar::Bits) if from.is_floating() => {
            "`bits(long(x))` takes its whole part, and `float_bits(x)` its bits"
        }
        _ => {
            let (ty, rows) = (Type::with_components(to, operand.ty.components()), operand.rows);
            return Ok(Expr::new(ExprKind::Convert(operand), ty, rows, span));
        }
    };
    Err(error(span, format!("`{}` does not convert to `{}`", operand.ty, to.name())).hint(hint))
}
