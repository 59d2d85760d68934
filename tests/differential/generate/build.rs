//! Short ways to put trees together.

use crate::tree::{Expr, Kind, Rows};
use crate::value::{BOOL, INTEGER, Scalar, Type};

pub fn number(scalar: Scalar, number: i64) -> Expr {
    Expr::literal(&Type::Scalar(scalar), scalar.number(number))
}

pub fn integer(value: i64) -> Expr {
    number(Scalar::Integer, value)
}

/// The type of `expr`'s components.
pub fn scalar_of(expr: &Expr) -> Scalar {
    expr.ty.component().expect("a scalar or a vector")
}

pub fn binary(left: Expr, operator: &'static str, right: Expr) -> Expr {
    let is_test = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=");
    let wider = if left.ty.is_scalar() { &right.ty } else { &left.ty };
    let ty = wider.with(if is_test { Scalar::Bool } else { scalar_of(&left) });
    Expr::new(Kind::Binary(operator), ty, vec![left, right])
}

/// `left`, an operator, and a literal of `left`'s type.
pub fn with_number(left: Expr, operator: &'static str, right: i64) -> Expr {
    let scalar = if matches!(operator, "<<" | ">>") { Scalar::Integer } else { scalar_of(&left) };
    binary(left, operator, number(scalar, right))
}

pub fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::new(Kind::Choose, then.ty.clone(), vec![condition, then, otherwise])
}

pub fn not(condition: Expr) -> Expr {
    Expr::new(Kind::Unary("!"), BOOL, vec![condition])
}

pub fn convert(scalar: Scalar, value: Expr) -> Expr {
    Expr::new(Kind::Convert, value.ty.with(scalar), vec![value])
}

pub fn library(name: &'static str, ty: &Type, arguments: Vec<Expr>) -> Expr {
    Expr::new(Kind::Library(name), ty.clone(), arguments)
}

pub fn part(whole: Expr, part: usize) -> Expr {
    Expr::new(Kind::Part(part), whole.ty.parts()[part].clone(), vec![whole])
}

pub fn row(rows: Rows) -> Expr {
    Expr::new(Kind::Layout("row", rows), INTEGER, vec![])
}

pub fn step() -> Expr {
    Expr::leaf(Kind::Step, INTEGER, None)
}

/// Whole numbers cut down to a magnitude of at most 2^`digits`, in one of four `ways`.
pub fn narrowed(value: Expr, digits: u32, way: usize) -> Expr {
    let (scalar, ty) = (scalar_of(&value), value.ty.clone());
    let width = if scalar == Scalar::Long { 63 } else { 31 };
    let limit = 1 << digits;
    match way {
        0 => with_number(value, "&", limit - 1),
        1 => library("clamp", &ty, vec![value, number(scalar, -limit), number(scalar, limit)]),
        2 if digits + 2 >= width => with_number(value, ">>", (width - digits).into()),
        _ => with_number(value, "%", limit - 1),
    }
}
