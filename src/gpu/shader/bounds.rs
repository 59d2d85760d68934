//! Bounds on floats, which show when a native operation needs no check of its operands.

use crate::ops::Op;

/// A set of floats, each of which is zero or normal.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    low: f32,
    high: f32,
    /// No magnitude but zero is below this.
    least: f32,
    /// A power of two that divides them all.
    grain: f32,
}

/// Magnitudes from `SMALL` to below `LARGE` pass the check in native.wgsl.
const SMALL: f32 = 1.0 / LARGE;
const LARGE: f32 = (1u64 << 63) as f32;

impl Bounds {
    /// What passes the check. The result of any operation on these is zero or normal.
    const CHECKED: Self =
        Self { low: -LARGE.next_down(), high: LARGE.next_down(), least: SMALL, grain: SMALL * f32::EPSILON };

    /// `None` if the set may include a subnormal, an infinity or a NaN.
    fn new(low: f32, high: f32, least: f32, grain: f32) -> Option<Self> {
        let least = least.max(grain).max(low).max(-high).min(f32::MAX);
        let sound = low.is_finite() && high.is_finite() && least >= f32::MIN_POSITIVE;
        sound.then(|| Self { low, high, least, grain: grain.max(last_place(least)).min(LARGE) })
    }

    /// The floats whose bits lie between two words.
    pub fn of_words([first, last]: [u32; 2]) -> Option<Self> {
        let [near, far] = [first, last].map(f32::from_bits);
        if far == 0.0 && first == last {
            return Self::new(0.0, 0.0, f32::MAX, LARGE);
        }
        let sound = (first ^ last) >> 31 == 0 && near.is_normal() && far.is_normal();
        sound.then(|| Self::new(near.min(far), near.max(far), 0.0, 0.0))?
    }

    /// The floats nearest the whole numbers between two.
    pub fn whole(low: f32, high: f32) -> Option<Self> {
        Self::new(low, high, 1.0, 1.0)
    }

    /// What is left of `known` once it has passed the check.
    pub fn checked(known: Option<Self>) -> Self {
        let narrower = known.and_then(|Self { low, high, least, grain }| {
            Self::new(low.max(Self::CHECKED.low), high.min(Self::CHECKED.high), least.max(SMALL), grain)
        });
        narrower.filter(|bounds| bounds.low <= bounds.high).unwrap_or(Self::CHECKED)
    }

    pub fn needs_no_check(self) -> bool {
        self.least >= SMALL && self.high.max(-self.low) < LARGE
    }

    /// The results of an operation, if all are zero or normal. `same` says that two operands are one value.
    /// Rounding never reverses an order, so the ends of the operands give the ends of the results.
    pub fn of(op: Op, operands: &[Self], same: bool) -> Option<Self> {
        match (op, operands) {
            (Op::FloatAdd, &[a, b]) => a.sum(b),
            (Op::FloatSub, &[a, b]) => a.sum(b.negated()),
            // A product that rounds up to the least normal float may be flushed first.
            (Op::FloatMul, &[a, b]) if f64::from(a.least) * f64::from(b.least) >= f32::MIN_POSITIVE.into() => {
                let [low, high] = a.ends(b, |a, b| a * b);
                Self::new(if same { low.max(0.0) } else { low }, high, a.least * b.least, a.grain * b.grain)
            }
            (Op::FloatDiv, &[a, b]) if !b.has_zero() => {
                let [low, high] = a.ends(b, |a, b| a / b);
                Self::new(low, high, a.least / b.high.max(-b.low), 0.0)
            }
            (Op::FloatSqrt, &[a]) if a.low >= 0.0 => Self::new(a.low.sqrt(), a.high.sqrt(), a.least.sqrt(), 0.0),
            (Op::FloatNeg, &[a]) => Some(a.negated()),
            (Op::FloatAbs, &[a]) => Self::new(a.low.max(-a.high).max(0.0), a.high.max(-a.low), a.least, a.grain),
            (Op::FloatCanonical, &[a]) => Some(a),
            (Op::Floor | Op::Ceil | Op::Trunc | Op::Round, &[a]) => Self::whole(a.low.floor(), a.high.ceil()),
            (Op::FloatMin, &[a, b]) => a.either(b, a.low.min(b.low), a.high.min(b.high)),
            (Op::FloatMax, &[a, b]) => a.either(b, a.low.max(b.low), a.high.max(b.high)),
            (Op::Select, &[a, b]) => a.either(b, a.low.min(b.low), a.high.max(b.high)),
            _ => None,
        }
    }

    fn sum(self, other: Self) -> Option<Self> {
        let cancels = self.low.min(other.low) < 0.0 && self.high.max(other.high) > 0.0;
        // A term that nearly cancels `a` is at least half as large as `a`. So their sum, unless it is zero, is at
        // least half the gap between floats of that size.
        let beside = |a: Self, b: Self| {
            let with_a = if cancels { last_place(a.least) / 2.0 } else { a.least };
            if a.has_zero() { with_a.min(b.least) } else { with_a }
        };
        let least = beside(self, other).max(beside(other, self));
        Self::new(self.low + other.low, self.high + other.high, least, self.grain.min(other.grain))
    }

    fn either(self, other: Self, low: f32, high: f32) -> Option<Self> {
        Self::new(low, high, self.least.min(other.least), self.grain.min(other.grain))
    }

    fn ends(self, other: Self, f: impl Fn(f32, f32) -> f32) -> [f32; 2] {
        let ends = [f(self.low, other.low), f(self.low, other.high), f(self.high, other.low), f(self.high, other.high)];
        [ends.into_iter().fold(f32::INFINITY, f32::min), ends.into_iter().fold(f32::NEG_INFINITY, f32::max)]
    }

    fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }
}

/// The gap between floats of this size.
fn last_place(size: f32) -> f32 {
    f32::from_bits(size.to_bits() & 0x7f80_0000) * f32::EPSILON
}

#[cfg(test)]
mod tests {
    use super::*;
    use Op::*;

    fn holds(bounds: Bounds, x: f32) -> bool {
        let sized = x.abs() >= bounds.least && x.is_normal() && x % bounds.grain == 0.0;
        (bounds.low..=bounds.high).contains(&x) && (x == 0.0 || sized)
    }

    #[test]
    fn checked_operands_are_enough_for_any_arithmetic() {
        for op in [FloatAdd, FloatSub, FloatMul] {
            assert!(Bounds::of(op, &[Bounds::CHECKED; 2], false).is_some(), "{op:?}");
        }
    }

    /// Grows a pool of bounds, each with members chosen to cancel and to reach its ends.
    #[test]
    fn every_result_lies_within_its_bounds() {
        const OPS: [Op; 12] = [
            FloatAdd, FloatSub, FloatSub, FloatMul, FloatMul, FloatDiv, FloatSqrt, FloatAbs, FloatMin, FloatMax, Round,
            FloatNeg,
        ];
        let mut bounded = 0;
        for trial in 0..400 {
            let random = |index| Philox.apply(&[trial, index, 0, 0, 0, 0]);
            let start = |index| {
                let first = random(index)[0] & 0x8000_0003 | (56 + random(index)[1] % 144) << 23;
                let last = first + [0, 1, 1 << 23, 40 << 23][random(index)[2] as usize % 4];
                let members = [first, last, (first + 1).min(last)].map(f32::from_bits);
                (Bounds::of_words([first, last]).unwrap(), members.to_vec())
            };
            let mut pool: Vec<_> = (0..3).map(start).collect();
            pool.push((Bounds::CHECKED, vec![0.0, SMALL, -SMALL.next_up(), -1.0, LARGE.next_down()]));
            for index in 3..60 {
                let (op, picks) = (OPS[random(index)[0] as usize % OPS.len()], random(index));
                let [a, b] = [1, 2].map(|word| picks[word] as usize % pool.len());
                let Some(result) = Bounds::of(op, &[pool[a].0, pool[b].0][..op.inputs()], a == b) else { continue };
                let pairs = pool[a].1.iter().flat_map(|&x| pool[b].1.iter().map(move |&y| [x, y]));
                let apply = |pair: [f32; 2]| f32::from_bits(op.apply(&pair.map(f32::to_bits)[..op.inputs()])[0]);
                let mut members: Vec<f32> = pairs.filter(|[x, y]| a != b || x == y).map(apply).collect();
                assert!(members.iter().all(|&x| holds(result, x)), "{op:?} of {:?} and {:?}", pool[a], pool[b]);
                members.sort_by(|x, y| x.abs().total_cmp(&y.abs()));
                members.dedup();
                members.drain(members.len().min(6)..members.len().saturating_sub(3).max(members.len().min(6)));
                pool.push((result, members));
                bounded += 1;
            }
        }
        assert!(bounded > 10_000, "{bounded}");
    }
}
