//! Numbers in the text: which type each takes, and its words in that type.

use super::checker::{Outcome, error};
use super::program::{Binary, Expr, ExprKind};
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree::{self, Number, Sign};
use std::cmp::Ordering;

/// How an expression made only of literals can follow the type that its place needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flexible {
    /// It can be of any numeric type.
    Whole,
    /// It can be of any floating type.
    Decimal,
    /// A list in braces, which has no type until it is given one.
    List,
}

impl Flexible {
    /// `None` if the expression has a type of its own.
    pub fn of(syntax: &tree::Expr) -> Option<Self> {
        match &syntax.kind {
            tree::ExprKind::Number(Number::Whole(_)) => Some(Self::Whole),
            tree::ExprKind::Number(Number::Decimal(_)) => Some(Self::Decimal),
            tree::ExprKind::Path(path) => path.is(&["lusine", "pi"]).then_some(Self::Decimal),
            tree::ExprKind::List(_) => Some(Self::List),
            tree::ExprKind::Group(inner) | tree::ExprKind::Sign(Sign::Minus | Sign::Plus | Sign::Complement, inner) => {
                Self::of(inner)
            }
            tree::ExprKind::Choose(parts) => Some(Self::of(&parts[1])?.max(Self::of(&parts[2])?)),
            tree::ExprKind::Chain(first, links) => {
                Self::lead(first, links).filter(|(_, run)| *run == links.len()).map(|(lead, _)| lead)
            }
            _ => None,
        }
    }

    /// How flexible the start of a chain is, and how many links that covers. The need does not pass between two
    /// whole numbers.
    pub fn lead(first: &tree::Expr, links: &[(Binary, tree::Expr)]) -> Option<(Self, usize)> {
        let mut lead = Self::of(first)?;
        let continues = |(operator, operand): &&(Binary, tree::Expr)| {
            let arithmetic = matches!(operator, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide);
            let decimal = arithmetic && Self::of(operand).map(|other| other.max(lead)) == Some(Self::Decimal);
            lead = if decimal { Self::Decimal } else { lead };
            decimal
        };
        let run = links.iter().take_while(continues).count();
        Some((lead, run))
    }

    /// The type that it has where none is needed.
    pub fn natural(self) -> Type {
        if self == Self::Whole { Type::INTEGER } else { Type::FLOAT }
    }
}

/// The number in an expression that is only a literal, signs and parentheses, and whether it is negative.
pub(super) fn signed_number(syntax: &tree::Expr) -> Option<(&Number, bool)> {
    match &syntax.kind {
        tree::ExprKind::Number(number) => Some((number, false)),
        tree::ExprKind::Group(inner) | tree::ExprKind::Sign(Sign::Plus, inner) => signed_number(inner),
        // A literal has one minus sign. A second is an operation, which can overflow.
        tree::ExprKind::Sign(Sign::Minus, inner) => {
            signed_number(inner).and_then(|(number, negative)| (!negative).then_some((number, true)))
        }
        _ => None,
    }
}

/// A literal of the type needed if it fits that, else an `integer` or a `float`.
pub(super) fn number(number: &Number, negative: bool, need: Option<&Type>, span: Span) -> Outcome<Expr> {
    let whole = matches!(number, Number::Whole(_));
    let natural = if whole { Scalar::Integer } else { Scalar::Float };
    let needed = need.and_then(Type::component).filter(|scalar| scalar.is_floating() || whole && scalar.is_whole());
    let scalar = needed.unwrap_or(natural);
    if rounds_to_zero(number, scalar) {
        let wider = [Scalar::Float, Scalar::Double].into_iter().find(|wider| !rounds_to_zero(number, *wider));
        return Err(error(span, format!("this number is too small for `{}`, and would be 0", scalar.name()))
            .maybe_hint(wider.map(|wider| format!("it fits `{}`; if 0 is meant, write `0.0`", wider.name()))));
    }
    let fitted =
        |scalar| Some(Expr::new(ExprKind::Literal(words(number, negative, scalar)?), Type::Scalar(scalar), None, span));
    needed.and_then(fitted).or_else(|| fitted(natural)).ok_or_else(|| {
        let wider = if whole { [Scalar::Long, Scalar::Double].as_slice() } else { &[Scalar::Double] };
        let wider = wider.iter().find(|scalar| words(number, negative, **scalar).is_some());
        let holds_as_bits = needed.is_none() && words(number, negative, Scalar::Bits).is_some();
        let hint = wider.map(|wider| {
            format!("it fits `{}(...)`{}", wider.name(), if holds_as_bits { " or `bits(...)`" } else { "" })
        });
        error(span, format!("this number does not fit in `{}`", scalar.name())).maybe_hint(hint)
    })
}

/// Whether a number that is not zero becomes zero in this type.
fn rounds_to_zero(number: &Number, scalar: Scalar) -> bool {
    let is_zero = |words: Vec<u32>| words.iter().all(|word| *word == 0);
    matches!(number, Number::Decimal(text) if !significant_digits(text).1.is_empty())
        && words(number, false, scalar).is_some_and(is_zero)
}

/// The value of a decimal that has no fraction, such as `1e3` or `20.0`. It saturates, as [`Number::Whole`] does.
pub(super) fn exactly_whole(text: &str) -> Option<u128> {
    let (point, digits) = significant_digits(text);
    if digits.is_empty() {
        return Some(0);
    }
    let zeros = u32::try_from(point - digits.len() as i64).ok()?;
    Some(digits.parse().unwrap_or(u128::MAX).saturating_mul(10u128.saturating_pow(zeros)))
}

pub(super) fn pi(need: Option<&Type>, span: Span) -> Outcome<Expr> {
    number(&Number::Decimal("3.14159265358979323846264338327950288".to_owned()), false, need, span)
}

pub(super) fn word(word: u32, ty: Type, span: Span) -> Expr {
    Expr::new(ExprKind::Literal(vec![word]), ty, None, span)
}

pub(super) fn integer(value: i32, span: Span) -> Expr {
    word(value as u32, Type::INTEGER, span)
}

/// `None` if it does not fit.
fn words(number: &Number, negative: bool, scalar: Scalar) -> Option<Vec<u32>> {
    let two_words = |bits: u64| vec![bits as u32, (bits >> 32) as u32];
    if let (Number::Whole(magnitude), true) = (number, scalar.is_whole()) {
        let value = i128::try_from(*magnitude).ok()? * if negative { -1 } else { 1 };
        return match scalar {
            Scalar::Integer => i32::try_from(value).ok().map(|value| vec![value as u32]),
            Scalar::Bits => u32::try_from(value).ok().map(|value| vec![value]),
            _ => i64::try_from(value).ok().map(|value| two_words(value as u64)),
        };
    }
    let text = decimal_text(number);
    let one_word = |value: f32| value.is_finite().then(|| vec![value.to_bits() | u32::from(negative) << 31]);
    match scalar {
        Scalar::Float => one_word(text.parse().ok()?),
        Scalar::Half => one_word(nearest_half(&text)?),
        Scalar::Double => {
            let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
            Some(two_words(value.to_bits() | u64::from(negative) << 63))
        }
        _ => None,
    }
}

fn decimal_text(number: &Number) -> String {
    match number {
        Number::Whole(value) => value.to_string(),
        Number::Decimal(text) => text.clone(),
    }
}

/// A number times a power of ten, rounded once.
pub(super) fn scaled(number: &Number, power: i32) -> f32 {
    let (point, digits) = significant_digits(&decimal_text(number));
    format!("0.{digits}0e{}", point + i64::from(power)).parse().unwrap_or(f32::NAN)
}

/// The binary16 nearest to a decimal. Going through `f64` is safe unless that lands on a tie, which the digits settle.
fn nearest_half(text: &str) -> Option<f32> {
    let value: f64 = text.parse().ok()?;
    let exponent = ((value.to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    let spacing = f64::from(1u32 << (exponent + 14)) / f64::from(1u32 << 24);
    let steps = value / spacing;
    // A tie has at most 12 bits, the last worth 2^-25 or more, so 40 digits spell it exactly.
    let side =
        (steps.fract() == 0.5).then(|| significant_digits(text).cmp(&significant_digits(&format!("{value:.40e}"))));
    let rounded = spacing
        * match side {
            Some(Ordering::Less) => steps.floor(),
            Some(Ordering::Greater) => steps.ceil(),
            _ => steps.round_ties_even(),
        };
    (rounded <= half::f16::MAX.to_f64()).then_some(rounded as f32)
}

/// A positive decimal as `0.digits` times ten to the power of the first part, so that pairs order as the numbers do.
fn significant_digits(text: &str) -> (i64, String) {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let digits = all.trim_start_matches('0');
    let point = i64::from(exponent.parse().unwrap_or(if exponent.starts_with('-') { i32::MIN } else { i32::MAX }))
        + digits.len() as i64
        - fraction.len() as i64;
    (point, digits.trim_end_matches('0').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use half::f16;

    #[test]
    fn a_decimal_is_rounded_once_to_half() {
        for bits in 0..f16::MAX.to_bits() {
            let (low, high) = (f16::from_bits(bits).to_f32(), f16::from_bits(bits + 1).to_f32());
            let tie = format!("{:.30}", (f64::from(low) + f64::from(high)) / 2.0);
            assert_eq!(nearest_half(&tie), Some(if bits % 2 == 0 { low } else { high }), "{tie}");
            assert_eq!(nearest_half(&format!("{tie}1")), Some(high), "just above {tie}");
        }
        // Each is nearer to a tie than an `f64` can tell.
        assert_eq!(nearest_half("1.00146484374999999999999"), Some(1.0 + 1.0 / 1024.0));
        assert_eq!(nearest_half("65519.99999999999999999"), Some(65504.0));
        assert_eq!(nearest_half("65520"), None);
    }

    #[test]
    fn a_length_is_rounded_once() {
        assert_eq!(scaled(&Number::Decimal("2.5e1".to_owned()), -3), 0.025);
        assert_eq!(scaled(&Number::Whole(300), -9), 3e-7);
        assert_eq!(scaled(&Number::Whole(0), 3), 0.0);
    }
}
