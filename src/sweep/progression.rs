//! The values of `FIRST:LAST:STEP`. They are counted in decimal, so that `0:1:0.1` has 0.3 as `--set` would give it.

use crate::check::types::Scalar;
use crate::files::parse_cell;
use serde::{Deserialize, Serialize};

/// The numbers `(first + index * step) * 10^exponent`, for each `index` below `count`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Progression {
    first: i128,
    step: i128,
    exponent: i32,
    pub count: u64,
    scalar: Scalar,
}

impl Progression {
    /// The error says what is wrong with the text.
    pub fn parse(text: &str, scalar: Scalar) -> Result<Self, String> {
        let numbers: Option<Vec<_>> = text.split(':').map(decimal).collect();
        let Some(Ok(numbers)) = numbers.map(<[_; 3]>::try_from) else {
            return Err("a range is three numbers, FIRST:LAST:STEP, as in 1:2:0.25".to_owned());
        };
        let exponent =
            numbers.iter().filter(|(digits, _)| *digits != 0).map(|(_, exponent)| *exponent).min().unwrap_or(0);
        let exponent = if scalar.is_floating() { exponent } else { exponent.min(0) };
        let aligned = numbers.map(|(digits, own)| match digits {
            0 => Some(0),
            _ => digits.checked_mul(10i128.checked_pow((own - exponent) as u32)?).filter(|it| it.abs() < 1 << 120),
        });
        let [Some(first), Some(last), Some(step)] = aligned else {
            return Err("the numbers of the range differ too much in size".to_owned());
        };
        if step == 0 || (last - first).signum() * step.signum() < 0 {
            return Err("the step of FIRST:LAST:STEP must lead from the first number to the last".to_owned());
        }
        let count = u64::try_from((last - first) / step + 1).map_err(|_| "the range has too many values")?;
        let range = Self { first, step, exponent, count, scalar };
        // If the ends fit the type and the step is whole where it must be, all the values fit.
        [0, 1.min(count - 1), count - 1].into_iter().try_for_each(|index| range.try_value(index).map(drop))?;
        Ok(range)
    }

    /// Adds the words of one value.
    pub fn add_value(&self, index: u64, words: &mut Vec<u32>) {
        let value = self.try_value(index).expect("the range was checked");
        words.extend(&[value as u32, (value >> 32) as u32][..self.scalar.words()]);
    }

    fn try_value(&self, index: u64) -> Result<u64, String> {
        let digits = self.first + i128::from(index) * self.step;
        let text = if self.exponent == 0 { digits.to_string() } else { format!("{digits}e{}", self.exponent) };
        parse_cell(text.as_bytes(), self.scalar)
            .map_err(|why| format!("{} {why}", text.parse::<f64>().unwrap_or(f64::NAN)))
    }
}

/// The digits of a number, with no zeros at their end, and the power of ten that multiplies them.
fn decimal(text: &str) -> Option<(i128, i32)> {
    let text = text.trim().replace('_', "");
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits: i128 = format!("{whole}{fraction}").parse().ok().filter(|digits| *digits != i128::MIN)?;
    let mut exponent = i32::from(exponent.parse::<i16>().ok()?) - i32::from(i16::try_from(fraction.len()).ok()?);
    while digits != 0 && digits % 10 == 0 {
        (digits, exponent) = (digits / 10, exponent + 1);
    }
    Some((digits, exponent))
}
