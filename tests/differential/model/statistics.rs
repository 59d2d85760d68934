//! The statistics of a list of scalars, by the formulas of docs/language-statistics.md.

use super::Answer;
use super::reduce::sum;
use super::scalar::{binary, convert, is_nan, real, rounded, sort_order, whole};
use crate::value::{Scalar, Value};

/// `argument` is the `ddof` or the `q`.
pub fn statistic(name: &str, scalar: Scalar, mut values: Vec<Value>, argument: Option<&Value>) -> Answer {
    values.sort_by(sort_order);
    let count = values.len() as f64;
    let result = match name {
        _ if values.is_empty() || values.iter().any(is_nan) => f64::NAN,
        "mean" => values.iter().map(whole).sum::<i128>() as f64 / count,
        "median" | "quantile" => quantile(&values, argument.map(real)),
        _ => {
            let variance = squares(scalar, &values) / (count - argument.map_or(0, whole) as f64).max(0.0);
            if name == "std" { variance.sqrt() } else { variance }
        }
    };
    Ok(rounded(if scalar.is_floating() { scalar } else { Scalar::Double }, result))
}

/// The count is built from its highest bit down, which matters only if the values are not sorted.
pub fn search(values: &[Value], sought: &Value) -> Answer {
    let mut count = 0;
    for bit in (0..31).rev() {
        if let Some(last) = values.get(count + (1 << bit) - 1)
            && binary("<", last, sought)?.holds()
        {
            count += 1 << bit;
        }
    }
    Ok(Value::Integer(count as i32))
}

fn widened(value: &Value) -> f64 {
    real(&convert(Scalar::Double, value).expect("every number converts to a double"))
}

fn total(terms: impl Iterator<Item = f64>) -> f64 {
    let terms: Vec<_> = terms.map(Value::Double).collect();
    real(&sum(Scalar::Double, terms.iter().map(|term| (term, false))).expect("a sum of doubles cannot fault"))
}

/// The sum of the squared deviations of sorted values.
fn squares(scalar: Scalar, values: &[Value]) -> f64 {
    let number =
        |value| if scalar == Scalar::Long { (whole(value) - whole(&values[0])) as f64 } else { widened(value) };
    let (numbers, count): (Vec<f64>, _) = (values.iter().map(number).collect(), values.len() as f64);
    let mut mean = total(numbers.iter().copied()) / count;
    if scalar == Scalar::Double {
        mean = mean.clamp(numbers[0], numbers[numbers.len() - 1]);
    }
    let deviations = || numbers.iter().map(|number| number - mean);
    let (first, second) = (total(deviations()), total(deviations().map(|deviation| deviation * deviation)));
    if second.is_finite() { (second - first * (first / count)).max(0.0) } else { second }
}

/// Of sorted values. Without a `share`, it is the median.
fn quantile(values: &[Value], share: Option<f64>) -> f64 {
    let position = (values.len() - 1) as f64 * share.unwrap_or(0.5);
    let ([a, b], fraction) =
        ([position.floor(), position.ceil()].map(|at| widened(&values[at as usize])), position.fract());
    let usual = match share {
        _ if a == b => return a,
        None => (a + b) / 2.0,
        _ if fraction < 0.5 => a + (b - a) * fraction,
        _ => b - (b - a) * (1.0 - fraction),
    };
    if usual.is_finite() { usual } else { a * (1.0 - fraction) + b * fraction }
}
