//! What operators and conversions do to scalars.
//!
//! Whole numbers are worked in `i128`. `float` and `half` are worked in `f64`, which has more than
//! twice their digits, so that rounding `+ - * /` and `sqrt` again gives the correctly rounded result.

use super::{Answer, Trouble};
use crate::value::{Scalar, Value};
use std::cmp::Ordering;

pub fn binary(operator: &str, left: &Value, right: &Value) -> Answer {
    let order = || match (left.whole(), right.whole()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => real(left).partial_cmp(&real(right)),
    };
    Ok(Value::Bool(match operator {
        "min" => return Ok(extreme(Ordering::Less, left, right).clone()),
        "max" => return Ok(extreme(Ordering::Greater, left, right).clone()),
        "==" => order() == Some(Ordering::Equal),
        "!=" => order() != Some(Ordering::Equal),
        "<" => order().is_some_and(Ordering::is_lt),
        "<=" => order().is_some_and(Ordering::is_le),
        ">" => order().is_some_and(Ordering::is_gt),
        ">=" => order().is_some_and(Ordering::is_ge),
        _ if left.scalar().is_floating() => return Ok(floating(operator, left, right)),
        _ => return whole_binary(operator, left.scalar(), whole(left), whole(right)),
    }))
}

/// `+ - * /` on `float`, `half` or `double`.
pub fn floating(operator: &str, left: &Value, right: &Value) -> Value {
    let result = match operator {
        "+" => real(left) + real(right),
        "-" => real(left) - real(right),
        "*" => real(left) * real(right),
        "/" => real(left) / real(right),
        _ => unreachable!("{operator} on floats"),
    };
    through_float(left.scalar(), result)
}

fn whole_binary(operator: &str, scalar: Scalar, left: i128, right: i128) -> Answer {
    let width = if scalar == Scalar::Long { 64 } else { 32 };
    match operator {
        "/" | "%" | "mod" if right == 0 => Err(Trouble::DivisionByZero),
        "<<" | ">>" if !(0..width).contains(&right) => Err(Trouble::Shift),
        "+" => fit(scalar, left + right),
        "-" => fit(scalar, left - right),
        "*" => fit(scalar, left * right),
        "/" => fit(scalar, left / right),
        "%" => fit(scalar, left % right),
        "mod" => fit(scalar, (left % right + right) % right),
        "&" => fit(scalar, left & right),
        "|" => fit(scalar, left | right),
        "^" => fit(scalar, left ^ right),
        "<<" => Ok(scalar.number((left << right) as i64)),
        ">>" => fit(scalar, left >> right),
        _ => unreachable!("{operator} on whole numbers"),
    }
}

pub fn unary(operator: &str, operand: &Value) -> Answer {
    let scalar = operand.scalar();
    match operator {
        "!" => Ok(Value::Bool(!operand.holds())),
        "~" => fit(scalar, !whole(operand)),
        _ if scalar.is_floating() => Ok(rounded(scalar, -real(operand))),
        _ => fit(scalar, -whole(operand)),
    }
}

pub fn convert(to: Scalar, value: &Value) -> Answer {
    match (to, value) {
        (Scalar::Integer, Value::Bits(word)) => Ok(Value::Integer(*word as i32)),
        (Scalar::Float, Value::Long(number)) => Ok(Value::Float(*number as f32)),
        _ if to.is_floating() => Ok(rounded(to, value.real().unwrap_or_else(|| whole(value) as f64))),
        _ if value.real().is_some_and(f64::is_nan) => Err(Trouble::Conversion),
        _ => fit(to, value.whole().unwrap_or_else(|| real(value) as i128)).map_err(|_| Trouble::Conversion),
    }
}

/// The lesser or, if `wanted` is `Greater`, the greater of two values. The first wins a tie, and a NaN wins.
pub fn extreme<'a>(wanted: Ordering, first: &'a Value, second: &'a Value) -> &'a Value {
    if beats(wanted, second, first) { second } else { first }
}

/// Whether `challenger` displaces `holder` as the least or the greatest so far.
pub fn beats(wanted: Ordering, challenger: &Value, holder: &Value) -> bool {
    !is_nan(holder) && (is_nan(challenger) || sort_order(challenger, holder) == wanted)
}

/// Ascending, with -0 before +0 and NaN last.
pub fn sort_order(left: &Value, right: &Value) -> Ordering {
    match (left.real(), right.real()) {
        (Some(left), Some(right)) if left.is_nan() || right.is_nan() => left.is_nan().cmp(&right.is_nan()),
        (Some(left), Some(right)) => left.total_cmp(&right),
        _ => whole(left).cmp(&whole(right)),
    }
}

pub fn is_nan(value: &Value) -> bool {
    value.real().is_some_and(f64::is_nan)
}

/// A whole result as a value: `bits` wrap, and the signed types overflow.
pub fn fit(scalar: Scalar, number: i128) -> Answer {
    match scalar {
        Scalar::Integer => number.try_into().map(Value::Integer).map_err(|_| Trouble::Overflow),
        Scalar::Long => number.try_into().map(Value::Long).map_err(|_| Trouble::Overflow),
        _ => Ok(scalar.number(number as i64)),
    }
}

/// Rounds once, to nearest even.
pub fn rounded(scalar: Scalar, number: f64) -> Value {
    match scalar {
        Scalar::Float => Value::Float(number as f32),
        Scalar::Half => Value::Half(nearest_half(number) as f32),
        _ => Value::Double(number),
    }
}

/// As [`rounded`], but a `half` is the `float` result, rounded again.
pub fn through_float(scalar: Scalar, number: f64) -> Value {
    rounded(scalar, if scalar == Scalar::Half { f64::from(number as f32) } else { number })
}

fn nearest_half(number: f64) -> f64 {
    if number.abs() >= 65520.0 || number.is_nan() {
        return number * f64::INFINITY;
    }
    let exponent = ((number.to_bits() >> 52) & 0x7ff) as i32 - 1023;
    let last_place = power_of_two(exponent.max(-14) - 10);
    (number / last_place).round_ties_even() * last_place
}

/// 2^`exponent`, from -1074 to 1023.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(if exponent < -1022 { 1 << (exponent + 1074) } else { ((exponent + 1023) as u64) << 52 })
}

pub fn whole(value: &Value) -> i128 {
    value.whole().expect("the generator put a whole number here")
}

pub fn real(value: &Value) -> f64 {
    value.real().expect("the generator put a floating number here")
}

/// Applies `apply` to each component, with scalars broadcast.
pub fn by_component(arguments: &[Value], apply: impl Fn(&[Value]) -> Answer) -> Answer {
    let length = arguments.iter().map(|argument| argument.parts().len()).max().unwrap_or(1);
    if length == 1 {
        return apply(arguments);
    }
    let component = |place: usize, argument: &Value| argument.parts().get(place).unwrap_or(argument).clone();
    (0..length).map(|place| apply(&arguments.iter().map(|each| component(place, each)).collect::<Vec<_>>())).collect()
}
