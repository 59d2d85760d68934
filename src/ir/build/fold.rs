//! Rewrites that give the same bits with less work.

use super::Builder;
use super::info::Origin;
use crate::ir::{Value, Values};
use crate::ops::{Op, Property};
use smallvec::SmallVec;

impl Builder {
    /// A cheaper way to the results of `op`, if there is one.
    pub(super) fn fold(&mut self, op: Op, arguments: &[Value]) -> Option<Values> {
        let words: Option<SmallVec<u32, 8>> = arguments.iter().map(|value| self.as_constant(*value)).collect();
        if let Some(words) = words {
            return Some(self.constants(&op.apply(&words)));
        }
        let range = self.result_range(op, arguments);
        let out = match (op, arguments) {
            _ if range.low == range.high => self.constant(range.low as u32),
            (Op::FloatCanonical, &[x]) if self.info[x].canonical => x,
            (Op::UnsignedToFloat, &[x]) if self.range(x).low >= 0 => self.op(Op::SignedToFloat, [x]),
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b)?,
            (_, &[a, b]) => self.fold_binary(op, a, b)?,
            _ => return None,
        };
        Some(SmallVec::from([out]))
    }

    fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(holds) = self.as_constant(condition) {
            return Some(if holds != 0 { a } else { b });
        }
        // The arm that is not chosen may hold any word. So a choice may become an `And`, which clears that word,
        // but never an `Or`.
        let logical = self.range(condition).is_bool();
        Some(match (self.as_constant(a), self.as_constant(b)) {
            _ if a == b => a,
            (Some(0), Some(1)) if logical => self.not(condition),
            (_, zero) if logical && self.range(a).is_bool() && (zero == Some(0) || b == condition) => {
                self.op(Op::And, [condition, a])
            }
            _ => return None,
        })
    }

    fn fold_binary(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        use Op::*;
        if op.is(Property::Commutes) && self.as_constant(a).is_some() {
            return Some(self.op(op, [b, a]));
        }
        let natural = self.range(a).low >= 0 && self.range(b).low >= 0;
        Some(match op {
            And | Or | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned if a == b => a,
            DivSigned if natural => self.op(DivUnsigned, [a, b]),
            RemSigned if natural => self.op(RemUnsigned, [a, b]),
            RemUnsigned | MinSigned if natural && self.range(a).high < self.range(b).low => a,
            MaxSigned if self.range(a).low >= self.range(b).high => a,
            _ => self.fold_by_constant(op, a, self.as_constant(b)?)?,
        })
    }

    fn fold_by_constant(&mut self, op: Op, x: Value, word: u32) -> Option<Value> {
        use Op::*;
        Some(match (op, word) {
            (Add | Or | Xor | Shl | ShrSigned | ShrUnsigned | Rotl, 0) | (Mul | DivSigned, 1) | (And, u32::MAX) => x,
            (And, 1) | (Ne, 0) if self.range(x).is_bool() => x,
            (Or, 1) if self.range(x).is_bool() => self.constant(1),
            (Sub, _) => self.with(Add, x, word.wrapping_neg()),
            (DivUnsigned, _) if word.is_power_of_two() => self.with(ShrUnsigned, x, word.ilog2()),
            (RemUnsigned, _) if word.is_power_of_two() => self.with(And, x, word - 1),
            (FloatMul, _) if word == 1f32.to_bits() => x,
            // The reciprocal of a normal power of two is exact, so both forms round the same number.
            (FloatDiv, _) if word << 9 == 0 && f32::from_bits(word).recip().is_normal() => {
                self.with(FloatMul, x, f32::from_bits(word).recip().to_bits())
            }
            _ => {
                let Origin::Binary(inner, a, b) = self.origin(x) else { return None };
                match (op, word, inner) {
                    (Add, _, Add) => self.with(Add, a, word.wrapping_add(self.as_constant(b)?)),
                    (Xor, _, Xor) => self.with(Xor, a, word ^ self.as_constant(b)?),
                    _ => return None,
                }
            }
        })
    }
}
