//! What is known of a shader's values, and the checks that make up for what is not.
//!
//! A fact may rest on checks made earlier, so it holds in every row that does not end up suspect.

use super::Floats;
use super::bounds::Bounds;
use super::code::Code;
use crate::ir::Value;
use crate::ops::Op;

#[derive(Clone, Copy, Debug)]
pub enum Known {
    /// The least and the greatest that the word can be, read as unsigned.
    Words([u32; 2]),
    Float(Bounds),
}

impl Code<'_> {
    pub fn bounds(&self, value: Value) -> Option<Bounds> {
        match self.known(value)? {
            Known::Words(ends) => Bounds::of_words(ends),
            Known::Float(bounds) => Some(bounds),
        }
    }

    /// Whether `+`, `-` or `*` can be native, in which case enough of its operands are now checked.
    /// A constant is never checked, as it might make every row suspect.
    pub fn go_native(&mut self, op: Op, operands: [Value; 2]) -> bool {
        let [a, b] = operands;
        let suffices = |checks: &&[Value]| {
            let bounds = |value| match self.bounds(value) {
                known if checks.contains(&value) => self.may_check(value).then(|| Bounds::checked(known)),
                known => known,
            };
            let (Some(left), Some(right)) = (bounds(a), bounds(b)) else { return false };
            Bounds::of(op, &[left, right], a == b).is_some()
        };
        let choices: [&[Value]; 4] = [&[], &[a], &[b], &operands];
        let checks = choices.into_iter().find(suffices).filter(|_| self.floats == Floats::Native);
        checks.inspect(|checks| checks.iter().for_each(|&value| self.check(value))).is_some()
    }

    /// Checks values so that an operation can assume ordinary floats, and says whether it could. It checks only the
    /// results of float arithmetic. Any other value may be a sentinel such as 1e30, which would make rows suspect.
    pub fn go_ordinary(&mut self, values: &[Value]) -> bool {
        let possible = |&value: &Value| match self.known(value) {
            Some(Known::Float(_)) => true,
            _ => self.bounds(value).is_some_and(Bounds::needs_no_check),
        };
        let all = self.floats == Floats::Native && values.iter().all(possible);
        values.iter().filter(|_| all).for_each(|&value| self.check(value));
        all
    }

    fn may_check(&self, value: Value) -> bool {
        !self.context.leaves.constants.contains_key(&value) || self.bounds(value).is_some_and(Bounds::needs_no_check)
    }

    fn check(&mut self, value: Value) {
        let known = self.bounds(value);
        if !known.is_some_and(Bounds::needs_no_check) {
            let name = self.name(value);
            self.line(format!("watch({name});"));
            self.watches = true;
            self.note(value, Known::Float(Bounds::checked(known)));
        }
    }

    /// Notes what follows for the result of a primitive.
    pub fn learn(&mut self, op: Op, arguments: &[Value], out: Value) {
        let words = |index: usize| match arguments.get(index).and_then(|&value| self.known(value)) {
            Some(Known::Words(ends)) => ends,
            _ => [0, u32::MAX],
        };
        let ([low, high], [other_low, other_high]) = (words(0), words(1));
        let fact = match op {
            Op::And => Some(Known::Words([0, high.min(other_high)])),
            Op::Or => Some(Known::Words([low.max(other_low), high.saturating_add(other_high)])),
            Op::Add => high.checked_add(other_high).map(|high| Known::Words([low + other_low, high])),
            Op::ShrUnsigned if other_low == other_high => {
                Some(Known::Words([low, high].map(|end| end >> (other_low & 31))))
            }
            Op::SignedToFloat if high > i32::MAX as u32 => {
                Bounds::whole(i32::MIN as f32, i32::MAX as f32).map(Known::Float)
            }
            Op::SignedToFloat | Op::UnsignedToFloat => Bounds::whole(low as f32, high as f32).map(Known::Float),
            _ => {
                let operands = &arguments[usize::from(op == Op::Select)..];
                let known: Option<Vec<Bounds>> = operands.iter().map(|&value| self.bounds(value)).collect();
                let result = known.and_then(|known| Bounds::of(op, &known, operands.first() == operands.last()));
                // A choice among constants may be a sentinel.
                result.filter(|bounds| op != Op::Select || bounds.needs_no_check()).map(Known::Float)
            }
        };
        fact.into_iter().for_each(|fact| self.note(out, fact));
    }
}
