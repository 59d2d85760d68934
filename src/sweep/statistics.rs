//! The mean, the deviation and the quantiles of some numbers, as `docs/language-statistics.md` defines them.

use std::io;

/// The ending of the name of each statistic's column.
pub(super) const NAMES: [&str; 5] = ["_mean", "_std", "_q05", "_q50", "_q95"];
const QUANTILES: [f64; 3] = [0.05, 0.5, 0.95];

/// Gives its argument each of the numbers. It may be called many times.
pub(super) type Numbers<'a> = dyn FnMut(&mut dyn FnMut(f64)) -> io::Result<()> + 'a;

/// One for each of [`NAMES`], for `count` numbers, of which at most `room` are held in memory.
pub(super) fn statistics(count: u64, numbers: &mut Numbers, room: usize) -> io::Result<[f64; 5]> {
    let (mut sum, mut least, mut greatest, mut has_nan) = (Sum::default(), f64::INFINITY, f64::NEG_INFINITY, false);
    let (mut sorted, fits) = (Vec::new(), count <= room as u64);
    numbers(&mut |number| {
        sum.add(number);
        (least, greatest, has_nan) = (least.min(number), greatest.max(number), has_nan || number.is_nan());
        if fits {
            sorted.push(key(number));
        }
    })?;
    if has_nan {
        return Ok([f64::NAN; 5]);
    }
    let size = count as f64;
    let mean = (sum.total() / size).clamp(least, greatest);
    let (mut deviations, mut squares) = (Sum::default(), Sum::default());
    numbers(&mut |number| {
        deviations.add(number - mean);
        squares.add((number - mean) * (number - mean));
    })?;
    let (deviations, squares) = (deviations.total(), squares.total());
    let spread = if squares.is_finite() { (squares - deviations * (deviations / size)).max(0.0) } else { squares };

    sorted.sort_unstable();
    let mut ranked = |rank: u64| if fits { Ok(sorted[rank as usize]) } else { select(numbers, rank) }.map(number);
    let mut results = [mean, (spread / (size - 1.0)).sqrt(), 0.0, 0.0, 0.0];
    for (result, quantile) in results[2..].iter_mut().zip(QUANTILES) {
        let place = (size - 1.0) * quantile;
        *result = between(ranked(place as u64)?, ranked((place as u64 + 1).min(count - 1))?, place.fract());
    }
    Ok(results)
}

fn between(low: f64, high: f64, fraction: f64) -> f64 {
    let value = match fraction {
        _ if fraction == 0.0 || low == high => return low,
        0.5 => (low + high) / 2.0,
        ..0.5 => low + (high - low) * fraction,
        _ => high - (high - low) * (1.0 - fraction),
    };
    if value.is_finite() { value } else { low * (1.0 - fraction) + high * fraction }
}

/// The [`key`] that has `rank` others before it. Each pass over the numbers finds 16 of its bits.
fn select(numbers: &mut Numbers, mut rank: u64) -> io::Result<u64> {
    let mut found = 0;
    for shift in [48, 32, 16, 0] {
        let mut counts = vec![0; 1 << 16];
        numbers(&mut |number| {
            let high = key(number) >> shift;
            counts[high as u16 as usize] += u64::from(high >> 16 == found);
        })?;
        let mut digit = 0;
        while rank >= counts[digit] {
            (rank, digit) = (rank - counts[digit], digit + 1);
        }
        found = found << 16 | digit as u64;
    }
    Ok(found)
}

/// A whole number that sorts as `number` does.
fn key(number: f64) -> u64 {
    if number.is_sign_negative() { !number.to_bits() } else { number.to_bits() | 1 << 63 }
}

fn number(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 0 { !key } else { key ^ 1 << 63 })
}

/// A sum that keeps the rounding error of each addition.
#[derive(Default)]
struct Sum {
    rounded: f64,
    error: f64,
}

impl Sum {
    fn add(&mut self, term: f64) {
        let sum = self.rounded + term;
        let added = sum - self.rounded;
        self.error += (self.rounded - (sum - added)) + (term - added);
        self.rounded = sum;
    }

    fn total(&self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.error } else { self.rounded }
    }
}
