//! The trigonometric functions of a `double`, and their inverses.

use std::f64::consts::FRAC_2_PI;

use super::number::{Double, two_to};
use super::tables::{ASIN, ATAN, COS, EIGHTH_TURN, QUARTER_TURN, SIN, TWO_OVER_PI};
use crate::ops::rare::Rare;
use crate::ops::word::{Bits, Machine};
use crate::ops::{function, long};

/// From this power of two up, an angle is reduced in integers.
const LARGE_POWER: u32 = 20;

impl<M: Machine> Double<M> {
    pub fn sin(self, rare: &mut impl Rare<M>) -> Self {
        let (sin, cos, quarters) = self.past_quarter_turn(rare);
        self.if_finite(Self::select(quarters & 1, cos, sin).flip(self.high ^ (quarters << 30)))
    }

    pub fn cos(self, rare: &mut impl Rare<M>) -> Self {
        let (sin, cos, quarters) = self.past_quarter_turn(rare);
        self.if_finite(Self::select(quarters & 1, sin, cos).flip((quarters + 1) << 30))
    }

    pub fn tan(self, rare: &mut impl Rare<M>) -> Self {
        let (sin, cos, quarters) = self.past_quarter_turn(rare);
        let odd = quarters & 1;
        self.if_finite((Self::select(odd, -cos, sin) / Self::select(odd, sin, cos)).flip(self.high))
    }

    fn if_finite(self, result: Self) -> Self {
        Self::select(self.is_finite(), result, f64::NAN)
    }

    /// The sine and cosine of the offset of |x| from the nearest quarter turn, and that turn's number modulo 4.
    fn past_quarter_turn(self, rare: &mut impl Rare<M>) -> (Self, Self, Bits<M>) {
        let (angle, pieces) = (self.abs(), QUARTER_TURN.double);
        let (n, quarters) = (angle * FRAC_2_PI).nearest();
        let [offset, first] = (angle - n * pieces[0]).exact_sum(n * -pieces[1]);
        let [offset, second] = offset.exact_sum(n * -pieces[2]);
        let rest = first + second - n * pieces[3];
        let large = angle.is_below(two_to(LARGE_POWER as i32)) ^ 1;
        let usual = [offset.low, offset.high, rest.low, rest.high, quarters];
        let [a, b, c, d, quarters] = rare.rare(large, function::DoubleReduceAngle, angle.words(), usual);
        let [offset, lost] = Self::new([a, b]).exact_sum(Self::new([c, d]));
        let z = offset * offset;
        let sin = offset + (offset * (z * z.polynomial(SIN)) + lost);
        (sin, 1.0 + (z * z.polynomial(COS) - offset * lost), quarters)
    }

    /// For a large angle, the words of two terms of its offset from the nearest quarter turn, then that turn's
    /// number. This is Payne and Hanek's method: only 192 bits of 2/π can show in the product.
    pub fn reduce_large(self) -> [Bits<M>; 5] {
        /// π/4 in units of 2^-64.
        const EIGHTH_TURN_WORDS: [u32; 2] = [0x2168_c235, 0xc90f_daa2];
        let digits = [self.low, (self.high & 0xf_ffff) | 0x10_0000];
        let turns = multiply(&digits, &two_over_pi_from((self.high >> 20) - (Self::BIAS + LARGE_POWER)));
        // That is the angle in units of 2^-190 quarter turns, with whole turns already dropped.
        let (quarters, negative) = ((turns[5] + (1 << 29)) >> 30, (turns[5] << 2).shr_signed(31));
        let fraction = [2, 3, 4, 5].map(|index| ((turns[index] << 2) | (turns[index - 1] >> 30)) ^ negative);
        let [_, _, a, b, c, d] = multiply(&EIGHTH_TURN_WORDS.map(M::constant), &fraction);
        let term = |words: [Bits<M>; 2], power: i32| {
            (Self::new(M::call(function::LongToDouble, &words)) * two_to(power)).flip(negative)
        };
        let offset = term([c & !0x3ff, d], -63);
        let rest = term([(a >> 11) | (b << 21), (b >> 11) | ((c & 0x3ff) << 21)], -116);
        [offset.low, offset.high, rest.low, rest.high, quarters]
    }

    pub fn asin(self) -> Self {
        let (angle, folded) = self.small_angle();
        Self::select(folded, (-angle).plus_eighth_turns(M::constant(2)), angle).flip(self.high)
    }

    pub fn acos(self) -> Self {
        let (angle, folded) = self.small_angle();
        let angle = angle.flip(self.high);
        Self::select(folded, angle, -angle).plus_eighth_turns(folded.select(self.has_minus() << 2, 2))
    }

    /// asin |x| below ½. From there the flag is set, and the angle is acos |x| = 2 asin √((1 - |x|) / 2).
    fn small_angle(self) -> (Self, Bits<M>) {
        let (size, folded) = (self.abs(), self.is_below(0.5) ^ 1);
        let z = Self::select(folded, 0.5 - 0.5 * size, size * size);
        let first = Self::select(folded, 2.0 * z.sqrt(), size);
        (first + first * (z * z.polynomial(ASIN)), folded)
    }

    pub fn atan(self) -> Self {
        self.atan2(1.0.into())
    }

    /// A series in the slope beside the nearest axis or diagonal.
    pub fn atan2(self, x: Self) -> Self {
        let (rise, run, backwards) = (self.abs(), x.abs(), x.has_minus());
        let (steep, equal) = (run.lt(rise), run.eq(rise));
        let (small, large) = (Self::select(steep, run, rise), Self::select(steep, rise, run));
        let diagonal = large.lt(small + small) | large.eq(0.0).lt(equal);
        // Halving both keeps their sum finite.
        let halving = large.is_below(4.0).lt(diagonal) << Self::FRACTION_BITS;
        let [small, large] = [small, large].map(|side| Self { high: side.high - halving, ..side });
        let slope = Self::select(diagonal, small - large, small) / Self::select(diagonal, small + large, large);
        let angle = Self::select(equal, 0.0, slope).odd_series(ATAN).flip((steep ^ backwards) << 31);
        let eighths = steep.select(2 - diagonal, diagonal);
        angle.plus_eighth_turns(backwards.select(4 - eighths, eighths)).flip(self.high).or_nan(self).or_nan(x)
    }

    fn plus_eighth_turns(self, count: Bits<M>) -> Self {
        let count = Self::from_integer(count);
        count * EIGHTH_TURN.double[0] + (self + count * EIGHTH_TURN.double[1])
    }
}

/// The low six words of the product of two numbers. Low words come first.
fn multiply<M: Machine>(left: &[Bits<M>], right: &[Bits<M>]) -> [Bits<M>; 6] {
    let zero = M::constant(0);
    let mut product = [zero; 6];
    for (start, &factor) in left.iter().enumerate() {
        let mut carry = zero;
        for (word, &other) in product[start..].iter_mut().zip(right) {
            [*word, carry] =
                long::add(long::add([factor * other, factor.mul_high(other)], [*word, zero]), [carry, zero]);
        }
        if let Some(word) = product.get_mut(start + right.len()) {
            *word = carry;
        }
    }
    product
}

/// 192 bits of the table of 2/π, low word first, from `start` bits into it.
fn two_over_pi_from<M: Machine>(start: Bits<M>) -> [Bits<M>; 6] {
    let mut words = TWO_OVER_PI.map(M::constant).to_vec();
    for step in [16, 8, 4, 2, 1] {
        let skips = start & (32 * step as u32);
        words = words.iter().zip(&words[step..]).map(|(&near, &far)| skips.select(far, near)).collect();
    }
    [5, 4, 3, 2, 1, 0].map(|index| long::shl([words[index + 1], words[index]], start & 31)[1])
}
