//! Division of a column by one word, through multiplication (Granlund and Montgomery, 1994).

use crate::interp::tile::{Column, Formula, Frame};
use crate::ops::Op;

/// A divisor of at least 1, prepared for multiplying.
#[derive(Clone, Copy, Debug)]
pub struct Divisor {
    multiplier: u32,
    /// The base-2 logarithm, rounded up.
    bits: u32,
}

impl Divisor {
    pub fn new(divisor: u32) -> Divisor {
        let divisor = u64::from(divisor);
        let power = divisor.next_power_of_two();
        Divisor { multiplier: (((power - divisor) << 32) / divisor + 1) as u32, bits: power.trailing_zeros() }
    }

    #[inline(always)]
    pub fn divide(self, word: u32) -> u32 {
        let high = ((u64::from(word) * u64::from(self.multiplier)) >> 32) as u32;
        high.wrapping_add(word.wrapping_sub(high) >> self.bits.min(1)).wrapping_shr(self.bits.saturating_sub(1))
    }
}

/// The quotient or remainder that `op` names, unless `divisor` is 0.
pub fn by_word(frame: &Frame, op: Op, column: &Column, divisor: u32) -> Option<Column> {
    let signed = matches!(op, Op::DivSigned | Op::RemSigned);
    let magnitude = if signed { (divisor as i32).unsigned_abs() } else { divisor };
    if signed && divisor as i32 > 0 && divisor.is_power_of_two() {
        let arguments = [column, &Column::word(divisor - 1), &Column::word(divisor.trailing_zeros())];
        let [result] = match op {
            Op::DivSigned => frame.apply::<3, 1, Halve<false>>(arguments),
            _ => frame.apply::<3, 1, Halve<true>>(arguments),
        };
        return Some(result);
    }
    let Divisor { multiplier, bits } = (divisor != 0).then(|| Divisor::new(magnitude))?;
    let arguments = [column, &Column::word(divisor), &Column::word(multiplier), &Column::word(bits)];
    let [result] = match op {
        Op::DivSigned => frame.apply::<4, 1, Divide<true, false>>(arguments),
        Op::RemSigned => frame.apply::<4, 1, Divide<true, true>>(arguments),
        Op::DivUnsigned => frame.apply::<4, 1, Divide<false, false>>(arguments),
        _ => frame.apply::<4, 1, Divide<false, true>>(arguments),
    };
    Some(result)
}

struct Divide<const SIGNED: bool, const REMAINDER: bool>;

impl<const SIGNED: bool, const REMAINDER: bool> Formula<4, 1> for Divide<SIGNED, REMAINDER> {
    #[inline(always)]
    fn of([word, divisor, multiplier, bits]: [u32; 4]) -> [u32; 1] {
        let magnitude = Divisor { multiplier, bits }.divide(if SIGNED { (word as i32).unsigned_abs() } else { word });
        let quotient = if SIGNED && ((word ^ divisor) as i32) < 0 { magnitude.wrapping_neg() } else { magnitude };
        [if REMAINDER { word.wrapping_sub(quotient.wrapping_mul(divisor)) } else { quotient }]
    }
}

/// Divides a signed word by a power of two. A negative one is first raised, so that the shift truncates.
struct Halve<const REMAINDER: bool>;

impl<const REMAINDER: bool> Formula<3, 1> for Halve<REMAINDER> {
    #[inline(always)]
    fn of([word, low_bits, count]: [u32; 3]) -> [u32; 1] {
        let raised = word.wrapping_add((word as i32 >> 31) as u32 & low_bits);
        [if REMAINDER { word.wrapping_sub(raised & !low_bits) } else { (raised as i32).wrapping_shr(count) as u32 }]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interp::simd::Isa;
    use crate::interp::tile::Tile;

    #[test]
    fn multiplying_gives_what_dividing_gives() {
        let near = |word: u32| [word.wrapping_sub(1), word, word.wrapping_add(1), word.wrapping_neg()];
        let words: Vec<u32> = (0..32).map(|bit| 1 << bit).chain([6, 641, 1000, 0x5555_5555]).flat_map(near).collect();
        let mut tile = Tile::new();
        tile[..words.len()].copy_from_slice(&words);
        let column = Column::from(tile);
        for frame in Isa::all().map(|isa| Frame::new(isa, words.len())) {
            for op in [Op::DivSigned, Op::RemSigned, Op::DivUnsigned, Op::RemUnsigned] {
                for &divisor in words.iter().filter(|&&divisor| divisor != 0) {
                    let result = by_word(&frame, op, &column, divisor).unwrap();
                    for (lane, &word) in words.iter().enumerate() {
                        assert_eq!(result.at(lane), op.apply(&[word, divisor])[0], "{op:?} {word} {divisor}");
                    }
                }
            }
        }
    }
}
