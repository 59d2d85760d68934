//! The primitives on whole numbers.

use super::reals::{Doubles, unsigned_long_to_doubles};
use super::{Lowerer, Words};
use crate::interp::jit::graph::Code::{self, *};
use crate::interp::jit::graph::{Rounding, Wide};
use crate::ops::Op;

const SIGN: u32 = 1 << 31;

/// `None` if the operation is not one of these.
pub fn apply<'b>(op: Op, arguments: &[Wide<'b>]) -> Option<Words<'b>> {
    let (a, b) = (arguments[0], *arguments.get(1)?);
    let word = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::MulHigh => mul_high(a, b),
        Op::DivUnsigned => unless_zero(b, quotient(a, b)),
        Op::RemUnsigned => unless_zero(b, remainder(a, b)),
        Op::DivSigned => unless_zero(b, signed(quotient(magnitude(a), magnitude(b)), sign(a) ^ sign(b))),
        Op::RemSigned => unless_zero(b, signed(remainder(magnitude(a), magnitude(b)), sign(a))),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.with(Shl, b & 31),
        Op::ShrSigned => a.with(ShrSigned, b & 31),
        Op::ShrUnsigned => a.with(Shr, b & 31),
        Op::Rotl if a.builder.target.has(Rotate) => a.with(Rotate, b),
        Op::Rotl => a.with(Shl, b & 31) | a.with(Shr, (a.builder.word(0) - b) & 31),
        Op::Eq => a.equals(b).truth(),
        Op::Ne if b.as_word() == Some(0) => a.is_not_zero().truth(),
        Op::Ne => (!a.equals(b)).truth(),
        Op::LtSigned => a.is_less(b).truth(),
        Op::LeSigned => (!b.is_less(a)).truth(),
        Op::LtUnsigned => a.is_below(b).truth(),
        Op::LeUnsigned => (!b.is_below(a)).truth(),
        Op::MinSigned => a.with(MinSigned, b),
        Op::MaxSigned => a.with(MaxSigned, b),
        Op::MinUnsigned => a.with(MinUnsigned, b),
        Op::MaxUnsigned => a.with(MaxUnsigned, b),
        Op::Select => a.is_not_zero().choose(b, arguments[2]),
        Op::AddOverflows => (a ^ b).with(AndNot, a ^ (a + b)).is_less(0).truth(),
        Op::SubOverflows => ((a ^ b) & (a ^ (a - b))).is_less(0).truth(),
        Op::MulOverflows => product_overflows(a, b).truth(),
        _ => return None,
    };
    Some([word].into())
}

/// The 64-bit products of the rows, laid out as [`Doubles`] are.
pub fn products<'b>(a: Wide<'b>, b: Wide<'b>) -> [Wide<'b>; 2] {
    if a.builder.target.has(MulEven) {
        [ZipLow, ZipHigh].map(|zip| a.with(zip, a).with(MulEven, b.with(zip, b)))
    } else {
        [MulLow, MulHigh].map(|multiply| a.with(multiply, b))
    }
}

fn mul_high<'b>(a: Wide<'b>, b: Wide<'b>) -> Wide<'b> {
    let [first, second] = products(a, b);
    first.with(Odds, second)
}

fn unless_zero<'b>(divisor: Wide<'b>, result: Wide<'b>) -> Wide<'b> {
    divisor.equals(0).choose(0, result)
}

/// All ones for a negative word, and otherwise 0.
fn sign(word: Wide) -> Wide {
    word.as_word().map_or_else(|| word.map(ShrSignedBy(31)), |known| word.builder.word((known as i32 >> 31) as u32))
}

fn signed<'b>(magnitude: Wide<'b>, sign: Wide<'b>) -> Wide<'b> {
    (magnitude ^ sign) - sign
}

fn magnitude(word: Wide) -> Wide {
    signed(word, sign(word)).assume_at_most(SIGN)
}

/// Divides unsigned words. A divisor of 0 gives an arbitrary word.
pub fn quotient<'b>(dividend: Wide<'b>, divisor: Wide<'b>) -> Wide<'b> {
    match divisor.as_word() {
        Some(0) => divisor,
        Some(word) if word > dividend.highest() => dividend.builder.word(0),
        Some(word) if word.is_power_of_two() => dividend >> word.ilog2() as u8,
        Some(word) if dividend.highest() <= SIGN => {
            // The reciprocal, rounded up, is close enough for a dividend of 31 bits (Granlund and Montgomery).
            let reciprocal = (1u64 << (32 + word.ilog2())).div_ceil(word.into()) as u32;
            let quotient = mul_high(dividend, dividend.builder.word(reciprocal)) >> word.ilog2() as u8;
            quotient.assume_at_most(dividend.highest() / word)
        }
        _ => {
            // The half keeps the product further from a whole number than its rounding errors can reach. A
            // divisor that stays the same has its reciprocal taken once.
            let reciprocal = Doubles::splat(dividend, 1.0).with(DoubleDiv, Doubles::of_unsigned(divisor, 0.0));
            let quotient = Doubles::of_unsigned(dividend, 0.5).with(DoubleMul, reciprocal);
            quotient.map(DoubleRound(Rounding::Down)).low_word()
        }
    }
}

/// As [`quotient`].
pub fn remainder<'b>(dividend: Wide<'b>, divisor: Wide<'b>) -> Wide<'b> {
    match divisor.as_word() {
        Some(word) if word > dividend.highest() => dividend,
        Some(word) if word.is_power_of_two() => dividend & (word - 1),
        Some(word @ 1..) => (dividend - quotient(dividend, divisor) * divisor).assume_at_most(word - 1),
        _ => dividend - quotient(dividend, divisor) * divisor,
    }
}

fn product_overflows<'b>(a: Wide<'b>, b: Wide<'b>) -> Wide<'b> {
    let positive = |word: Wide| word.as_word().filter(|&word| word as i32 > 0);
    if let Some((other, factor)) = positive(b).map(|factor| (a, factor)).or(positive(a).map(|factor| (b, factor))) {
        let (lowest, highest) = (SIGN / factor, (SIGN - 1) / factor);
        return a.builder.word(lowest + highest).is_below(other + lowest);
    }
    // The true product and the wrapped one differ by a multiple of 2^32, which no rounding can hide.
    let float = |word: Wide<'b>| word.map(Code::SignedToFloat);
    let difference = float(a).with(FloatMul, float(b)).with(FloatSub, float(a * b));
    (difference & !SIGN).with(Greater, 2f32.powi(30).to_bits())
}

impl<'b> Lowerer<'_, 'b> {
    /// Divides magnitudes in `double`s, twice, never by too much. That leaves the quotient short by at most 1.
    pub(super) fn divide_longs(&mut self, op: Op, arguments: &[Wide<'b>]) -> Words<'b> {
        let zero = self.builder.word(0);
        let mut long = |op, a: [Wide<'b>; 2], b: [Wide<'b>; 2]| {
            let words = self.apply(op, &[a[0], a[1], b[0], b[1]]);
            [words[0], words[words.len() - 1]]
        };
        let signs = [arguments[1], arguments[3]].map(sign);
        let [mut rest, divisor] =
            [0, 1].map(|n| long(Op::LongSub, [0, 1].map(|word| arguments[2 * n + word] ^ signs[n]), [signs[n]; 2]));
        let short = Doubles::splat(zero, 1.0 - 2f64.powi(-50)).with(DoubleDiv, unsigned_long_to_doubles(divisor));
        let mut quotient = [zero; 2];
        for _ in 0..2 {
            let part = unsigned_long_to_doubles(rest).with(DoubleMul, short).truncated();
            let product = long(Op::LongMul, part, divisor);
            (quotient, rest) = (long(Op::LongAdd, quotient, part), long(Op::LongSub, rest, product));
        }
        let is_done = long(Op::LongLt, [rest[0], rest[1] ^ SIGN], [divisor[0], divisor[1] ^ SIGN])[0].is_not_zero();
        let (magnitude, sign) = match op {
            Op::LongDiv => (long(Op::LongAdd, quotient, [(!is_done).truth(), zero]), signs[0] ^ signs[1]),
            _ => (long(Op::LongSub, rest, divisor.map(|word| is_done.choose(0, word))), signs[0]),
        };
        let result = long(Op::LongSub, magnitude.map(|word| word ^ sign), [sign; 2]);
        result.into_iter().map(|word| unless_zero(arguments[2] | arguments[3], word)).collect()
    }
}
