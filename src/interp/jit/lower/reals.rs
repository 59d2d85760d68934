//! The primitives on `float`s and `double`s.

use super::Words;
use crate::interp::jit::graph::Code::{self, *};
use crate::interp::jit::graph::{Rounding, Wide};
use crate::ops::Op;

pub const SIGN: u32 = 1 << 31;
const TWO_TO_32: f64 = (1u64 << 32) as f64;
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// A `double` for each row. Of each four rows, the first two are in one vector and the last two in the other.
#[derive(Clone, Copy)]
pub struct Doubles<'b>(pub [Wide<'b>; 2]);

/// `None` if the operation is not one of these.
pub fn apply<'b>(op: Op, arguments: &[Wide<'b>]) -> Option<Words<'b>> {
    let (a, b) = (arguments[0], arguments[arguments.len() - 1]);
    let target = a.builder.target;
    let word = match op {
        Op::FloatAdd => a.with(FloatAdd, b),
        Op::FloatSub => a.with(FloatSub, b),
        Op::FloatMul => a.with(FloatMul, b),
        Op::FloatDiv => match b.as_word().map(f32::from_bits) {
            // The reciprocal of a power of two is exact.
            Some(divisor) if divisor.to_bits() << 9 == 0 && divisor.is_normal() && divisor.recip().is_normal() => {
                a.with(FloatMul, divisor.recip().to_bits())
            }
            _ => a.with(FloatDiv, b),
        },
        Op::FloatSqrt => a.map(FloatSqrt),
        Op::FloatNeg => a ^ SIGN,
        Op::FloatAbs => a & !SIGN,
        Op::FloatMin if target.has(FloatMin) => a.with(FloatMin, b),
        Op::FloatMax if target.has(FloatMax) => a.with(FloatMax, b),
        Op::FloatMin => extreme(FloatLesser, a, b),
        Op::FloatMax => extreme(FloatGreater, a, b),
        Op::FloatEq => a.with(FloatEqual, b).truth(),
        Op::FloatLt => b.with(FloatAbove, a).truth(),
        Op::FloatLe => b.with(FloatAtLeast, a).truth(),
        Op::Floor => a.map(FloatRound(Rounding::Down)),
        Op::Ceil => a.map(FloatRound(Rounding::Up)),
        Op::Trunc => a.map(FloatRound(Rounding::ToZero)),
        Op::Round => a.map(FloatRound(Rounding::Nearest)),
        Op::FloatCanonical => canonical(a),
        Op::SignedToFloat => a.map(SignedToFloat),
        Op::UnsignedToFloat if target.has(UnsignedToFloat) => a.map(UnsignedToFloat),
        Op::UnsignedToFloat => {
            let high = (a >> 16).map(SignedToFloat).with(FloatMul, 65536f32.to_bits());
            high.with(FloatAdd, (a & 0xffff).map(SignedToFloat))
        }
        Op::FloatToSigned if target.has(FloatToSigned) => a.map(FloatToSigned),
        Op::FloatToSigned => (a & !SIGN).is_less(2f32.powi(31).to_bits()).choose(a.map(FloatToSignedInRange), SIGN),
        Op::FloatToHalf => to_half(a),
        Op::LongToFloat => {
            // Past 2^53, bits that a `double` would round away must still show in the second rounding.
            let low = (b + (1 << 21)).is_below(1 << 22).choose(a, round_to_odd(a, 11));
            long_to_doubles([low, b]).to_floats()
        }
        Op::DoubleToFloat => Doubles::of_words(a, b).to_floats(),
        Op::DoubleToHalf => Doubles::of_words(a, b).to_halves(),
        _ => return apply_to_doubles(op, arguments),
    };
    Some([word].into())
}

fn apply_to_doubles<'b>(op: Op, arguments: &[Wide<'b>]) -> Option<Words<'b>> {
    let operand = |place: usize| Doubles::of_words(arguments[2 * place], arguments[2 * place + 1]);
    let negated = |place: usize| Doubles::of_words(arguments[2 * place], arguments[2 * place + 1] ^ SIGN);
    let doubles = match op {
        Op::DoubleAdd => operand(0).with(DoubleAdd, operand(1)),
        Op::DoubleSub => operand(0).with(DoubleSub, operand(1)),
        Op::DoubleMul => operand(0).with(DoubleMul, operand(1)),
        Op::DoubleDiv => operand(0).with(DoubleDiv, operand(1)),
        Op::DoubleSqrt => operand(0).map(DoubleSqrt),
        Op::DoubleMin => operand(0).min(operand(1)),
        Op::DoubleMax => negated(0).min(negated(1)).with(Xor, Doubles::splat(arguments[0], -0.0)),
        Op::DoubleEq => return Some([operand(0).compare(DoubleEqual, operand(1)).truth()].into()),
        Op::DoubleLt => return Some([operand(1).compare(DoubleAbove, operand(0)).truth()].into()),
        Op::DoubleLe => return Some([operand(1).compare(DoubleAtLeast, operand(0)).truth()].into()),
        Op::DoubleCanonical => return Some(operand(0).canonical_words().into()),
        Op::FloatToDouble => Doubles::widened(rearranged(arguments[0], false)),
        Op::LongToDouble => long_to_doubles([arguments[0], arguments[1]]),
        Op::DoubleToLong => {
            let fits = (arguments[1] & !SIGN).is_less((2f64.powi(63).to_bits() >> 32) as u32);
            let [low, high] = operand(0).truncated();
            return Some([fits.choose(low, 0), fits.choose(high, SIGN)].into());
        }
        _ => return None,
    };
    Some(doubles.words().into())
}

pub fn canonical(float: Wide) -> Wide {
    float.with(FloatEqual, float).choose(float, 0x7fc0_0000)
}

/// The least or the greatest, from an instruction that gives its second argument for a NaN or for two zeros.
fn extreme<'b>(code: Code, a: Wide<'b>, b: Wide<'b>) -> Wide<'b> {
    let (x, bound) = if a.as_word().is_some() { (b, a) } else { (a, b) };
    match (code, bound.as_word().map(f32::from_bits)) {
        (_, Some(number)) if number.abs() > 0.0 => bound.with(code, x),
        // Adding +0 turns -0 into +0, and changes nothing else.
        (FloatGreater, Some(number)) if number.to_bits() == 0 => bound.with(code, x).with(FloatAdd, bound),
        (FloatGreater, _) => extreme(FloatLesser, a ^ SIGN, b ^ SIGN) ^ SIGN,
        _ => a.with(code, b) | b.with(code, a),
    }
}

/// Adding a power of two whose last place is the half's makes the hardware do the rounding.
fn to_half(float: Wide) -> Wide {
    let [least, greatest] = [half::f16::MIN_POSITIVE, half::f16::MAX].map(|half| half.to_f32().to_bits());
    let magnitude = float & !SIGN;
    let binade = magnitude.with(MaxUnsigned, least).with(MinUnsigned, greatest) & 0x7f80_0000;
    let shifter = binade + ((f32::MANTISSA_DIGITS - half::f16::MANTISSA_DIGITS) << 23);
    let rounded = magnitude.with(FloatAdd, shifter).with(FloatSub, shifter);
    rounded.with(FloatAbove, greatest).choose(f32::INFINITY.to_bits(), rounded) | (float & SIGN)
}

/// Clears a word's lowest bits, and sets the next one if any of them was set.
fn round_to_odd(word: Wide, bits: u32) -> Wide {
    let lost = (1u32 << bits) - 1;
    (word | ((word & lost) + lost)) & !lost
}

/// Moves each row to the lane from which widening takes it to its place in [`Doubles`], or moves it `back`.
pub fn rearranged(floats: Wide, back: bool) -> Wide {
    let half = floats.builder.target.lanes() / 2;
    if half == 2 {
        return floats;
    }
    let source = |lane: usize| match back {
        false => lane % half / 2 * 4 + lane / half * 2 + lane % 2,
        true => lane % 4 / 2 * half + lane / 4 * 2 + lane % 2,
    };
    floats.builder.constant(|_, lane| source(lane) as u32).with(Permute, floats)
}

fn long_to_doubles([low, high]: [Wide; 2]) -> Doubles {
    words_to_doubles(low, high ^ SIGN, 2f64.powi(63))
}

pub fn unsigned_long_to_doubles([low, high]: [Wide; 2]) -> Doubles {
    words_to_doubles(low, high, 0.0)
}

/// Each word becomes the digits of a `double`. Only their sum, less `bias`, is rounded.
fn words_to_doubles<'b>(low: Wide<'b>, high: Wide<'b>, bias: f64) -> Doubles<'b> {
    let digits = |word: Wide<'b>, unit: f64| Doubles::of_words(word, word.builder.word((unit.to_bits() >> 32) as u32));
    let high = digits(high, TWO_TO_52 * TWO_TO_32);
    let high = high.with(DoubleSub, Doubles::splat(low, TWO_TO_52 * TWO_TO_32 + bias + TWO_TO_52));
    high.with(DoubleAdd, digits(low, TWO_TO_52))
}

impl<'b> Doubles<'b> {
    pub fn of_words(low: Wide<'b>, high: Wide<'b>) -> Self {
        Doubles([ZipLow, ZipHigh].map(|zip| low.with(zip, high)))
    }

    /// A constant in the same graph as `beside`.
    pub fn splat(beside: Wide<'b>, number: f64) -> Self {
        Doubles([beside.builder.add(Splat(number.to_bits()), []); 2])
    }

    /// An unsigned word plus 0 or a half.
    pub fn of_unsigned(word: Wide<'b>, plus: f64) -> Self {
        let digits = Self::of_words(word, word.builder.word((TWO_TO_52.to_bits() >> 32) as u32));
        digits.with(DoubleSub, Self::splat(word, TWO_TO_52 - plus))
    }

    /// The rows are in another order unless `floats` was [`rearranged`].
    pub fn widened(floats: Wide<'b>) -> Self {
        Doubles([WidenLow, WidenHigh].map(|widen| floats.map(widen)))
    }

    pub fn words(self) -> [Wide<'b>; 2] {
        [Evens, Odds].map(|unzip| self.0[0].with(unzip, self.0[1]))
    }

    pub fn canonical_words(self) -> [Wide<'b>; 2] {
        let (is_number, [low, high]) = (self.compare(DoubleEqual, self), self.words());
        [is_number.choose(low, 0), is_number.choose(high, 0x7ff8_0000)]
    }

    pub fn map(self, code: Code) -> Self {
        Doubles(self.0.map(|half| half.map(code)))
    }

    pub fn with(self, code: Code, other: Self) -> Self {
        Doubles([0, 1].map(|half| self.0[half].with(code, other.0[half])))
    }

    pub fn abs(self) -> Self {
        Self::splat(self.0[0], -0.0).with(AndNot, self)
    }

    /// Gives a mask of the rows.
    pub fn compare(self, code: Code, other: Self) -> Wide<'b> {
        self.with(code, other).words()[0].is_less(0)
    }

    fn min(self, other: Self) -> Self {
        if self.0[0].builder.target.has(DoubleMin) {
            return self.with(DoubleMin, other);
        }
        self.with(DoubleLesser, other).with(Or, other.with(DoubleLesser, self))
    }

    pub fn to_floats(self) -> Wide<'b> {
        rearranged(self.0[0].with(Narrow, self.0[1]), true)
    }

    pub fn to_halves(self) -> Wide<'b> {
        let [low, high] = self.words();
        to_half(Self::of_words(round_to_odd(low, f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS), high).to_floats())
    }

    /// The low word of a whole number below 2^51 in magnitude.
    pub fn low_word(self) -> Wide<'b> {
        self.with(DoubleAdd, Self::splat(self.0[0], 1.5 * TWO_TO_52)).words()[0]
    }

    /// The two words of the whole part, if it has 64 bits at most.
    pub fn truncated(self) -> [Wide<'b>; 2] {
        let (whole, number) = (self.map(DoubleRound(Rounding::ToZero)), |number| Self::splat(self.0[0], number));
        let high = whole.with(DoubleMul, number(TWO_TO_32.recip())).map(DoubleRound(Rounding::Down));
        [whole.with(DoubleSub, high.with(DoubleMul, number(TWO_TO_32))).low_word(), high.low_word()]
    }
}
