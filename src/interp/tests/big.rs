//! Sums in long binary arithmetic, sharing nothing with the backend's own.

use crate::ir::Number;

/// The words of the exact sum of `terms`, each a sign and its words, as `Reduction::Sum` gives them.
pub fn sum(number: Number, terms: &[(bool, [u32; 2])]) -> Vec<u32> {
    let wide = |[low, high]: [u32; 2]| u64::from(low) | u64::from(high) << 32;
    let whole = |read: &dyn Fn([u32; 2]) -> i64| -> i128 {
        terms.iter().map(|&(negated, words)| i128::from(read(words)) * if negated { -1 } else { 1 }).sum()
    };
    let real = |read: &dyn Fn([u32; 2]) -> f64| -> Vec<f64> {
        terms.iter().map(|&(negated, words)| if negated { -read(words) } else { read(words) }).collect()
    };
    let float = |[word, _]: [u32; 2]| f64::from(f32::from_bits(word));
    let float_word = |total: f64| vec![if total.is_nan() { 0x7fc0_0000 } else { (total as f32).to_bits() }];
    match number {
        Number::Bits => vec![whole(&|words| words[0].into()) as u32],
        Number::Integer => {
            let total = whole(&|words| (words[0] as i32).into());
            vec![total as u32, u32::from(total != (total as i32).into())]
        }
        Number::Long => {
            let total = whole(&|words| wide(words) as i64);
            vec![total as u32, (total >> 32) as u32, u32::from(total != (total as i64).into())]
        }
        Number::Half => float_word(real_sum(&real(&float), 11, -24, 16)),
        Number::Float => float_word(real_sum(&real(&float), 24, -149, 128)),
        Number::Double => {
            let total = real_sum(&real(&|words| f64::from_bits(wide(words))), 53, -1074, 1024);
            let bits = if total.is_nan() { 0x7ff8 << 48 } else { total.to_bits() };
            vec![bits as u32, (bits >> 32) as u32]
        }
    }
}

/// The sum rounded to `precision` bits, none worth less than 2^`finest`. It overflows at 2^`limit`.
fn real_sum(terms: &[f64], precision: i32, finest: i32, limit: i32) -> f64 {
    if terms.iter().any(|term| !term.is_finite()) {
        return terms.iter().filter(|term| !term.is_finite()).sum();
    }
    let (sign, (lowest, bits)) = match binary(terms, 1) {
        Some(digits) => (1.0, digits),
        None => (-1.0, binary(terms, -1).unwrap()),
    };
    let Some(top) = bits.iter().rposition(|&bit| bit).map(|top| top as i32 + lowest) else { return 0.0 };
    let bit = |power: i32| power >= lowest && bits[(power - lowest) as usize];
    let last = (top + 1 - precision).max(finest);
    let mut kept = (last..=top).rev().fold(0u64, |kept, power| 2 * kept + u64::from(bit(power)));
    if bit(last - 1) && (kept % 2 == 1 || (lowest..last - 1).any(bit)) {
        kept += 1;
    }
    let overflows = last + (64 - kept.leading_zeros() as i32) > limit;
    sign * if overflows { f64::INFINITY } else { kept as f64 * 2f64.powi(last / 2) * 2f64.powi(last - last / 2) }
}

/// The power of two of the first bit of `sign` times the sum, and its bits. `None` if it is negative.
fn binary(terms: &[f64], sign: i128) -> Option<(i32, Vec<bool>)> {
    let parts = terms.iter().filter(|term| **term != 0.0).map(|term| {
        let (exponent, fraction) = ((term.to_bits() >> 52) as i32 & 0x7ff, term.to_bits() & ((1 << 52) - 1));
        let significand = i128::from(fraction) + if exponent == 0 { 0 } else { 1 << 52 };
        (exponent.max(1) - 1075, if *term < 0.0 { -significand } else { significand })
    });
    let powers = parts.clone().map(|(power, _)| power);
    let (lowest, highest) = (powers.clone().min().unwrap_or(0), powers.max().unwrap_or(0));
    let mut columns = vec![0i128; (highest - lowest) as usize + 96];
    parts.for_each(|(power, significand)| columns[(power - lowest) as usize] += sign * significand);
    let mut carry = 0;
    let bit = |column: i128| {
        let total = column + carry;
        carry = total >> 1;
        total & 1 == 1
    };
    let bits = columns.into_iter().map(bit).collect();
    (carry == 0).then_some((lowest, bits))
}
