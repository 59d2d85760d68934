//! The types of signs and operators.

use super::advice;
use super::checker::{Checker, Outcome, error};
use super::expression::{WHOLE_DIVISION, literal_advice};
use super::literal::Flexible;
use super::program::{Binary, Expr, ExprKind, Link, Unary};
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree::{self, Sign};

/// An operand that has been checked before its turn, with its place among the links.
type Ahead = (usize, Expr);

impl Checker {
    pub(super) fn signed(
        &mut self,
        sign: Sign,
        operand: &tree::Expr,
        need: Option<&Type>,
        span: Span,
    ) -> Outcome<Expr> {
        let numeric: fn(Scalar) -> bool = |scalar| scalar != Scalar::Bool;
        let (unary, symbol, allows): (_, _, fn(Scalar) -> bool) = match sign {
            Sign::Minus => (Some(Unary::Negate), "-", numeric),
            Sign::Plus => (None, "+", numeric),
            Sign::Not => (Some(Unary::Not), "!", |scalar| scalar == Scalar::Bool),
            Sign::Complement => (Some(Unary::Complement), "~", Scalar::is_whole),
        };
        let operand = self.expression(operand, need.filter(|need| need.component().is_some_and(allows)))?;
        let (ty, rows) = (operand.ty.clone(), operand.rows);
        if !ty.component().is_some_and(allows) {
            let hint = match (sign, ty.component()) {
                (Sign::Not, Some(_)) => Some("compare it with zero: `x == 0`"),
                (_, Some(Scalar::Bool)) => Some("`!` gives the opposite of a `bool`"),
                _ => None,
            };
            return Err(error(span, format!("`{symbol}` does not work on `{ty}`")).maybe_hint(hint));
        }
        Ok(match unary {
            Some(unary) => Expr::new(ExprKind::Unary(unary, operand), ty, rows, span),
            None => operand,
        })
    }

    pub(super) fn chain(
        &mut self,
        first: &tree::Expr,
        links: &[(Binary, tree::Expr)],
        need: Option<&Type>,
    ) -> Outcome<Expr> {
        let need = need.filter(|_| !links.iter().any(|(operator, _)| is_comparison(*operator)));
        let (need, mut ahead) = self.leading_need(first, links, need)?;
        let start = self.expression(first, need.as_ref())?;
        let (mut ty, mut rows, mut span) = (start.ty.clone(), start.rows, first.span);
        let mut checked = Vec::with_capacity(links.len());
        for (place, (operator, syntax)) in links.iter().enumerate() {
            let operand = match ahead.take_if(|(at, _)| *at == place) {
                Some((_, operand)) => operand,
                None => self.right_operand(*operator, &ty, syntax)?,
            };
            ty = operate(*operator, (&ty, span), &operand)
                .map_err(|failure| failure.maybe_hint(chain_advice(first, &links[..=place], &ty, &operand.ty)))?;
            rows = self.join((rows, span), (operand.rows, operand.span))?;
            span = span.to(syntax.span);
            checked.push(Link { operator: *operator, operand, ty: ty.clone(), span });
        }
        Ok(Expr::new(ExprKind::Chain(start, checked), ty, rows, span))
    }

    /// The type that a chain's first operand needs. Leading literals follow the operand after them, which is
    /// therefore checked ahead of its turn.
    fn leading_need(
        &mut self,
        first: &tree::Expr,
        links: &[(Binary, tree::Expr)],
        need: Option<&Type>,
    ) -> Outcome<(Option<Type>, Option<Ahead>)> {
        let Some((lead, run)) = Flexible::lead(first, links) else { return Ok((need.cloned(), None)) };
        let need_of = |kind: fn(Scalar) -> bool| need.filter(|need| need.component().is_some_and(kind)).cloned();
        let Some((operator, next)) = links.get(run) else {
            return Ok((need_of(Scalar::is_floating).or(Some(Type::FLOAT)), None));
        };
        if let Some(other) = Flexible::of(next) {
            let most = lead.max(other);
            return Ok((if most == Flexible::List { need.cloned() } else { Some(most.natural()) }, None));
        }
        let operand = self.expression(next, need.filter(|_| !is_shift(*operator)))?;
        let floating = operand.ty.component().is_some_and(Scalar::is_floating);
        let ty = match lead {
            Flexible::Decimal if !floating => Type::FLOAT,
            // The count of a shift need not have the type of what is shifted.
            _ if is_shift(*operator) => need_of(Scalar::is_whole).unwrap_or_else(|| operand.ty.clone()),
            _ => operand.ty.clone(),
        };
        Ok((Some(ty), Some((run, operand))))
    }

    pub(super) fn right_operand(&mut self, operator: Binary, left: &Type, syntax: &tree::Expr) -> Outcome<Expr> {
        let count = Type::with_components(Scalar::Integer, left.components());
        self.expression(syntax, Some(if is_shift(operator) { &count } else { left }))
    }
}

/// Why the literals on one side of a chain's last operator did not take the type of the other side.
fn chain_advice(first: &tree::Expr, links: &[(Binary, tree::Expr)], left: &Type, right: &Type) -> Option<String> {
    let whole = |operand| Flexible::of(operand) == Some(Flexible::Whole);
    let of_whole =
        |syntax, found: &Type, wanted| literal_advice(syntax, found, wanted).filter(|_| *found == Type::INTEGER);
    match links {
        [(_, last)] => of_whole(last, right, left).or_else(|| of_whole(first, left, right)),
        [(Binary::Divide, second), _] if whole(first) && whole(second) => Some(WHOLE_DIVISION.to_owned()),
        _ => of_whole(&links.last()?.1, right, left),
    }
}

fn is_shift(operator: Binary) -> bool {
    matches!(operator, Binary::ShiftLeft | Binary::ShiftRight)
}

fn is_order(operator: Binary) -> bool {
    matches!(operator, Binary::Less | Binary::LessEqual | Binary::Greater | Binary::GreaterEqual)
}

fn is_comparison(operator: Binary) -> bool {
    is_order(operator) || matches!(operator, Binary::Equal | Binary::NotEqual)
}

/// The type of `left operator right`.
pub(super) fn operate(operator: Binary, (left, left_span): (&Type, Span), right: &Expr) -> Outcome<Type> {
    let symbol = operator.symbol();
    let component = |ty: &Type, span| {
        ty.component().filter(|_| works_on(operator, ty)).ok_or_else(|| {
            error(span, format!("`{symbol}` does not work on `{ty}`")).maybe_hint(operand_advice(operator, ty))
        })
    };
    let (scalar, other) = (component(left, left_span)?, component(&right.ty, right.span)?);
    let lengths = (left.components(), right.ty.components());
    let same_scalar = scalar == other || is_shift(operator);
    if !same_scalar || lengths.0 != lengths.1 && lengths.0.min(lengths.1) > 1 {
        // Suggest converting the whole number, which loses nothing.
        let (from, to) = if other.is_floating() && !scalar.is_floating() { (left, other) } else { (&right.ty, scalar) };
        let hint = advice::for_conversion(from, &Type::with_components(to, from.components())).filter(|_| !same_scalar);
        return Err(error(left_span.to(right.span), format!("`{symbol}` cannot combine `{left}` with `{}`", right.ty))
            .maybe_hint(hint));
    }
    Ok(Type::with_components(if is_comparison(operator) { Scalar::Bool } else { scalar }, lengths.0.max(lengths.1)))
}

fn works_on(operator: Binary, ty: &Type) -> bool {
    ty.component().is_some_and(|scalar| match operator {
        Binary::Equal | Binary::NotEqual => true,
        Binary::And | Binary::Or => *ty == Type::BOOL,
        Binary::BitAnd | Binary::BitOr | Binary::BitXor => !scalar.is_floating(),
        Binary::Remainder | Binary::ShiftLeft | Binary::ShiftRight => scalar.is_whole(),
        _ => scalar != Scalar::Bool,
    })
}

fn operand_advice(operator: Binary, ty: &Type) -> Option<String> {
    let advice = match (operator, ty.component()) {
        _ if matches!(ty, Type::Array(..)) => advice::ARRAY_COLUMN,
        (_, None) => "operators work on scalars and vectors; apply it to each field or element",
        (Binary::And | Binary::Or, _) => return advice::for_conversion(ty, &Type::BOOL),
        (_, Some(Scalar::Bool)) if is_order(operator) => "comparisons do not chain; write `a < b && b < c`",
        (_, Some(Scalar::Bool)) => "`integer(x)` or `float(x)` turns a `bool` into 0 or 1",
        (Binary::Remainder, _) => "write `mod(a, b)`",
        (Binary::BitXor, _) => "`^` is exclusive or; for a power, write `pow(x, y)`",
        _ => "`float_bits(x)` gives the bits of a `float`",
    };
    Some(advice.to_owned())
}
