//! Reads one cell as a scalar.

use super::records::tidy;
use crate::check::types::Scalar;
use crate::files::number::{Misfit, Number, float_word};

/// Up to here, an `f64` holds every whole number.
const EXACT_WHOLES: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
/// Every `double` can be written in full in this many bytes.
const LONGEST_NUMBER: usize = 1100;

/// The words of a cell in the form that programs write, or `None` if it needs [`unusual`].
#[inline(always)]
pub fn usual(cell: &[u8], scalar: Scalar) -> Option<u64> {
    let finite = || fast_float2::parse(cell).ok().filter(|value: &f64| value.is_finite());
    match scalar {
        Scalar::Float => {
            fast_float2::parse(cell).ok().filter(|value: &f32| value.is_finite()).map(float_word).map(u64::from)
        }
        Scalar::Half | Scalar::Double => Number::Real(finite()?).narrow(scalar).ok(),
        Scalar::Bool if cell.eq_ignore_ascii_case(b"true") => Some(1),
        Scalar::Bool if cell.eq_ignore_ascii_case(b"false") => Some(0),
        _ => Number::Whole(short_whole(cell)?).narrow(scalar).ok(),
    }
}

/// A whole number with too few digits to overflow.
#[inline(always)]
fn short_whole(cell: &[u8]) -> Option<i64> {
    let (sign, digits) = cell.strip_prefix(b"-").map_or((1, cell), |digits| (-1, digits));
    let add = |value: i64, digit: &u8| digit.is_ascii_digit().then(|| 10 * value + i64::from(digit - b'0'));
    if (1..=18).contains(&digits.len()) { digits.iter().try_fold(0, add).map(|value| sign * value) } else { None }
}

/// As [`unusual`], but quick where it can be.
pub fn parse_cell(cell: &[u8], scalar: Scalar) -> Result<u64, String> {
    usual(cell, scalar).map_or_else(|| unusual(cell, scalar), Ok)
}

/// The words of any cell, or the rest of a sentence that says what is wrong with it.
pub fn unusual(cell: &[u8], scalar: Scalar) -> Result<u64, String> {
    let text = tidy(cell).replace('\u{2212}', "-").replace(',', ".").to_ascii_lowercase();
    if let Some(words) = usual(text.as_bytes(), scalar) {
        return Ok(words);
    }
    let whole = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
    let number = match (whole, fast_float2::parse::<f64, _>(&text), &*text) {
        (.., "yes") if scalar == Scalar::Bool => Number::Whole(1),
        (.., "no") if scalar == Scalar::Bool => Number::Whole(0),
        (Ok(whole), ..) => Number::Whole(whole),
        (_, Ok(real), _) if real.is_infinite() && !text.contains("inf") => {
            return Err(Misfit::OutOfRange.describe(scalar));
        }
        (_, Ok(real), _) if scalar == Scalar::Long && (EXACT_WHOLES..-(i64::MIN as f64)).contains(&real.abs()) => {
            return Err("may have lost digits; write a number this large in full, with no point or exponent".to_owned());
        }
        (_, Ok(real), _) if scalar.is_whole() && real.abs() >= EXACT_WHOLES => {
            return Err(Misfit::OutOfRange.describe(scalar));
        }
        (_, Ok(real), _) => Number::Real(real),
        _ if scalar == Scalar::Bool => return Err(Misfit::NotWhole.describe(scalar)),
        _ if is_grouped(&text) => return Err("is not a plain number; save it without thousands separators".to_owned()),
        _ => return Err("is not a number".to_owned()),
    };
    let has_thousands = text.split_once('.').is_some_and(|(_, rest)| rest.len() == 3) && is_grouped(&text);
    number.narrow(scalar).map_err(|misfit| match misfit {
        Misfit::NotWhole if has_thousands && scalar.is_whole() => {
            format!("{}; if that marks thousands, save it without separators", misfit.describe(scalar))
        }
        _ => misfit.describe(scalar),
    })
}

/// Whether a cell says that it has no value, as pandas and R write that.
pub fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"NA")
}

/// Whether a cell is a number written with digits.
pub fn is_number(cell: &[u8]) -> bool {
    let starts_as_one = cell.first().is_some_and(|first| !first.is_ascii_alphabetic());
    let is_read = || fast_float2::parse::<f64, _>(cell).is_ok() || unusual(cell, Scalar::Double).is_ok();
    starts_as_one && cell.len() <= LONGEST_NUMBER && cell.iter().any(u8::is_ascii_digit) && is_read()
}

/// Whether a field of some type could be loaded from a cell.
pub fn is_value(cell: &[u8]) -> bool {
    const WORDS: [&str; 7] = ["nan", "inf", "infinity", "true", "false", "yes", "no"];
    let word = if let [b'-' | b'+', rest @ ..] = cell { rest } else { cell };
    is_missing(cell) || is_number(cell) || WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

/// Whether a text is digits in groups, as in `1 234.5`.
fn is_grouped(text: &str) -> bool {
    let is_separator = |character: char| character.is_whitespace() || ".'’_".contains(character);
    let mut groups = text.trim_start_matches(['-', '+']).split(is_separator);
    groups.all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit()))
}
