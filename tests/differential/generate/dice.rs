//! Random choices, and values that lie where arithmetic is hard.

use crate::model::scalar::{power_of_two, rounded};
use crate::value::{Scalar, Type, Value};
use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

pub struct Dice {
    rng: TestRng,
    /// The percentage of values that are extreme. A few NaNs and overflows soon hide everything
    /// else, so many programs have none.
    pub wildness: usize,
}

impl Dice {
    pub fn new(rng: TestRng) -> Dice {
        let mut dice = Dice { rng, wildness: 0 };
        dice.wildness = dice.pick(&[0, 0, 5, 15, 50]);
        dice
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.rng.next_u64() % count as u64) as usize
    }

    /// From `low` to `high`, both included.
    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        low + self.below((high - low + 1) as usize) as i64
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of `options`, if there are any.
    pub fn pick_any<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        (!options.is_empty()).then(|| options.swap_remove(self.below(options.len())))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|place| items.swap(place, self.below(place + 1)));
    }

    /// A number of rows, most often at the edge of a vector, a workgroup or a tile.
    pub fn row_count(&mut self) -> usize {
        let edge = match self.below(100) {
            0..5 => return 0,
            5..11 => return 1,
            11..28 => return 2 + self.below(12),
            28..52 => 16,
            52..72 => 64,
            72..86 => 256,
            86..90 => 1024,
            90..96 => 2048,
            96..99 => 4096,
            _ => return 10_000 + self.below(30_000),
        };
        edge - 1 + self.below(3)
    }

    pub fn value(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Scalar(scalar) if self.chance(self.wildness) => self.extreme(*scalar),
            Type::Scalar(scalar) => self.ordinary(*scalar),
            _ => ty.parts().iter().map(|part| self.value(part)).collect(),
        }
    }

    /// A number for which an optimiser may have a shortcut.
    pub fn special(&mut self, scalar: Scalar) -> Value {
        match scalar.is_floating() {
            true => rounded(scalar, self.pick(&[0.0, 0.0, -0.0, 1.0, -1.0, 2.0, 0.5])),
            false => scalar.number(self.pick(&[0, 1, -1, 2])),
        }
    }

    fn ordinary(&mut self, scalar: Scalar) -> Value {
        match (scalar, self.below(10)) {
            (Scalar::Bool, roll) => Value::Bool(roll < 5),
            (_, 0 | 1) if scalar.is_floating() => rounded(scalar, self.pick(&[0.0, -0.0, -0.0])),
            (_, 0..3) => scalar.number(self.between(-1, 2)),
            (_, 3..6) if scalar.is_floating() => rounded(scalar, self.between(-20, 20) as f64 / 4.0),
            (_, 6) if scalar.is_floating() => rounded(scalar, self.tiny_or_tying(scalar)),
            _ if scalar.is_floating() => rounded(scalar, self.between(-9999, 9999) as f64 / 1000.0),
            (Scalar::Bits, 3..7) => Value::Bits(self.rng.next_u32()),
            (Scalar::Long, 3..5) => Value::Long(self.between(-1 << 34, 1 << 34)),
            (_, 3..8) => scalar.number(self.between(-9, 17)),
            _ => scalar.number(self.between(-1000, 1000)),
        }
    }

    /// A subnormal, a number whose square is one, or one that makes a tie when 1 is added.
    fn tiny_or_tying(&mut self, scalar: Scalar) -> f64 {
        let (digits, least, _) = format_of(scalar);
        let exponent =
            self.pick(&[least, least + digits - 2, least + digits - 1, least / 2, -digits, 1 - digits, digits]);
        self.pick(&[1.0, -1.0, 3.0, -3.0]) * power_of_two(exponent)
    }

    fn extreme(&mut self, scalar: Scalar) -> Value {
        if scalar.is_floating() {
            let sign = self.pick(&[1.0, -1.0]);
            return rounded(scalar, sign * self.extreme_magnitude(scalar));
        }
        let near = self.between(-1, 1);
        let number = match (scalar, self.below(4)) {
            (Scalar::Long, 0) => self.rng.next_u64() as i64,
            (Scalar::Long, _) => self.pick(&[i64::MIN, i64::MIN, 1 << 31, 1 << 32, -1 << 32, 1 << 53, 3_037_000_500]),
            (_, 0) => self.rng.next_u32().into(),
            _ => self.pick(&[1 << 31, 1 << 31, 0, 1 << 24, 1 << 16, 46_341, 65_520, 32]),
        };
        scalar.number(number.wrapping_add(near))
    }

    fn extreme_magnitude(&mut self, scalar: Scalar) -> f64 {
        let (digits, least, greatest) = format_of(scalar);
        let below_two = 2.0 - power_of_two(1 - digits);
        match self.below(10) {
            0 => f64::NAN,
            1 => f64::INFINITY,
            2 => 0.0,
            3 => below_two * power_of_two(self.pick(&[greatest, greatest - 1, least + digits - 2, -1, -2, 30, 62])),
            4 => power_of_two(self.pick(&[greatest, greatest / 2 + 1, greatest - digits, digits - 1, 31, 63])),
            5 => self.pick(&[65_504.0, 65_519.999_999, 65_520.0, 2_049.000_000_1, 16_777_217.0, 8_388_607.5, 1e30]),
            6 | 7 => self.tiny_or_tying(scalar),
            _ => {
                let mantissa = f64::from_bits(1023 << 52 | self.rng.next_u64() >> 12);
                mantissa * power_of_two(self.between(least.into(), greatest.into()) as i32)
            }
        }
    }
}

/// A floating type's digits, and the exponents of its least and greatest powers of two.
fn format_of(scalar: Scalar) -> (i32, i32, i32) {
    match scalar {
        Scalar::Half => (11, -24, 15),
        Scalar::Float => (24, -149, 127),
        _ => (53, -1074, 1023),
    }
}
