//! Rules that replace a new node with a simpler one.
//!
//! The IR holds a `bool` as a word, and a `double` as two. Lowering converts at every operation, and these rules
//! cancel the conversions, so that conditions stay in masks and `double`s stay whole.

use super::Code::{self, *};
use super::{Graph, Id};

impl Graph {
    pub(super) fn word(&mut self, word: u32) -> Id {
        self.add_as_it_is(Splat(u64::from(word) * 0x1_0000_0001), &[])
    }

    pub(super) fn as_word(&self, id: Id) -> Option<u32> {
        match self[id].code {
            Splat(bits) if bits as u32 == (bits >> 32) as u32 => Some(bits as u32),
            _ => None,
        }
    }

    /// The arguments of a node, if it has this code.
    pub(super) fn parts<const N: usize>(&self, code: Code, id: Id) -> Option<[Id; N]> {
        self[id].arguments[..].try_into().ok().filter(|_| self[id].code == code)
    }

    /// The mask where a word is 1, if it is plain that it is 0 elsewhere.
    fn as_truth(&mut self, id: Id) -> Option<Id> {
        if let Some(word @ (0 | 1)) = self.as_word(id) {
            return Some(self.add(Always(word == 1), &[]));
        }
        let [mask, yes, no] = self.parts(Blend, id)?;
        match (self.as_word(yes)?, self.as_word(no)?) {
            (1, 0) => Some(mask),
            (0, 1) => Some(self.add(MaskNot, &[mask])),
            _ => None,
        }
    }

    fn truth(&mut self, mask: Id) -> Id {
        let arguments = [mask, self.word(1), self.word(0)];
        self.add(Blend, &arguments)
    }

    pub(super) fn simplify(&mut self, code: Code, arguments: &[Id]) -> Option<Id> {
        match (code, arguments) {
            (Blend, &[mask, yes, no]) => self.blend(mask, yes, no),
            (MaskNot, &[mask]) => match self[mask].code {
                Always(holds) => Some(self.add(Always(!holds), &[])),
                _ => self.parts(MaskNot, mask).map(|[inner]| inner),
            },
            (MaskAnd | MaskOr | MaskXor, &[a, b]) => self.mask_logic(code, a, b),
            (Equal, &[a, b]) => self.equal(a, b),
            (Greater, &[a, b]) => {
                let holds = self.as_word(a)? as i32 > self.as_word(b)? as i32;
                Some(self.add(Always(holds), &[]))
            }
            (ZipLow | ZipHigh | Evens | Odds, &[a, b]) => self.shuffle(code, a, b),
            (ShlBy(0) | ShrBy(0) | ShrSignedBy(0), &[x]) => Some(x),
            (ShrSignedBy(count), &[x]) if self[x].highest < 1 << 31 => Some(self.add(ShrBy(count), &[x])),
            (ShrBy(count), &[x]) if self[x].highest >> count == 0 => Some(self.word(0)),
            (OddToEven | First, &[x]) => self.as_word(x).map(|_| x),
            (_, &[a, b]) => self.arithmetic(code, a, b),
            _ => None,
        }
    }

    fn blend(&mut self, mask: Id, yes: Id, no: Id) -> Option<Id> {
        match self[mask].code {
            _ if yes == no => return Some(yes),
            Always(holds) => return Some(if holds { yes } else { no }),
            MaskNot => return Some(self.add(Blend, &[self[mask].arguments[0], no, yes])),
            _ if let Some([same, inner, _]) = self.parts(Blend, yes)
                && same == mask =>
            {
                return Some(self.add(Blend, &[mask, inner, no]));
            }
            _ if let Some([same, _, inner]) = self.parts(Blend, no)
                && same == mask =>
            {
                return Some(self.add(Blend, &[mask, yes, inner]));
            }
            _ if self.as_word(yes).and(self.as_word(no)).is_some() => return None,
            _ => {}
        }
        let (yes, no, other) = (self.as_truth(yes)?, self.as_truth(no)?, self.add(MaskNot, &[mask]));
        let chosen = match (self[yes].code, self[no].code) {
            (Always(true), _) => [mask, no],
            (_, Always(true)) => [other, yes],
            _ => [self.add(MaskAnd, &[mask, yes]), self.add(MaskAnd, &[other, no])],
        };
        let chosen = self.add(MaskOr, &chosen);
        Some(self.truth(chosen))
    }

    fn mask_logic(&mut self, code: Code, a: Id, b: Id) -> Option<Id> {
        Some(match (code, self[a].code, self[b].code) {
            (MaskAnd, _, Always(true)) | (MaskOr | MaskXor, _, Always(false)) => a,
            (MaskAnd, _, Always(false)) | (MaskOr, _, Always(true)) => b,
            (MaskXor, _, Always(true)) => self.add(MaskNot, &[a]),
            (MaskAnd | MaskOr, ..) if a == b => a,
            (MaskAnd, _, MaskAnd) if self[b].arguments.contains(&a) => b,
            (MaskAnd, MaskAnd, _) if self[a].arguments.contains(&b) => a,
            (MaskAnd, MaskNot, _) => self.add(MaskAndNot, &[self[a].arguments[0], b]),
            (MaskAnd, _, MaskNot) => self.add(MaskAndNot, &[self[b].arguments[0], a]),
            _ => return None,
        })
    }

    fn equal(&mut self, a: Id, b: Id) -> Option<Id> {
        let word = self.as_word(b)?;
        if let Some(own) = self.as_word(a) {
            return Some(self.add(Always(own == word), &[]));
        }
        let [mask, yes, no] = self.parts(Blend, a)?;
        Some(match (self.as_word(yes)? == word, self.as_word(no)? == word) {
            (true, false) => mask,
            (false, true) => self.add(MaskNot, &[mask]),
            (both, _) => self.add(Always(both), &[]),
        })
    }

    fn shuffle(&mut self, code: Code, a: Id, b: Id) -> Option<Id> {
        let (zips, is_first) = (matches!(code, ZipLow | ZipHigh), matches!(code, ZipLow | Evens));
        if zips && let (Some(low), Some(high)) = (self.as_word(a), self.as_word(b)) {
            return Some(self.add(Splat(u64::from(low) | u64::from(high) << 32), &[]));
        }
        if let (Splat(bits), false, true) = (self[a].code, zips, a == b) {
            return Some(self.word((if is_first { bits } else { bits >> 32 }) as u32));
        }
        let inverse = if zips { [Evens, Odds] } else { [ZipLow, ZipHigh] };
        let originals: [Id; 2] = self.parts(inverse[0], a)?;
        (self.parts(inverse[1], b)? == originals).then_some(originals[usize::from(!is_first)])
    }

    fn arithmetic(&mut self, code: Code, a: Id, b: Id) -> Option<Id> {
        let folded = |a: u32, b: u32| match code {
            Add => Some(a.wrapping_add(b)),
            Sub => Some(a.wrapping_sub(b)),
            Mul => Some(a.wrapping_mul(b)),
            And => Some(a & b),
            Or => Some(a | b),
            Xor => Some(a ^ b),
            _ => None,
        };
        if let Some(word) = self.as_word(a).zip(self.as_word(b)).and_then(|(a, b)| folded(a, b)) {
            return Some(self.word(word));
        }
        let logic = [(And, MaskAnd), (Or, MaskOr), (Xor, MaskXor)].into_iter().find(|pair| pair.0 == code);
        if let Some((_, on_masks)) = logic
            && let Some(a) = self.as_truth(a)
            && let Some(b) = self.as_truth(b)
        {
            let mask = self.add(on_masks, &[a, b]);
            return Some(self.truth(mask));
        }
        Some(match (code, self.as_word(b)?) {
            (Add | Sub | Or | Xor, 0) | (Mul, 1) | (And, u32::MAX) => a,
            (Mul | And, 0) => b,
            (Mul, word) if word.is_power_of_two() => self.add(ShlBy(word.ilog2() as u8), &[a]),
            (And, word) if word.checked_shr(self[a].low_zeros).unwrap_or(0) == 0 => self.word(0),
            (MinUnsigned, word) if self[a].highest <= word => a,
            (Shl, count) => self.add(ShlBy(count as u8), &[a]),
            (Shr, count) => self.add(ShrBy(count as u8), &[a]),
            (ShrSigned, count) => self.add(ShrSignedBy(count as u8), &[a]),
            _ => return None,
        })
    }

    pub(super) fn is_uniform(&self, code: Code, arguments: &[Id]) -> bool {
        match code {
            Splat(bits) => bits as u32 == (bits >> 32) as u32,
            Argument(_) | Fetch(_) | First => true,
            Add | Sub | Mul | And | Or | Xor | ShlBy(_) | ShrBy(_) => arguments.iter().all(|&id| self[id].is_uniform),
            _ => false,
        }
    }

    /// The highest that a new node can be, and how many of its lowest bits are 0.
    pub(super) fn bounds(&self, code: Code, arguments: &[Id]) -> (u32, u32) {
        let of = |place: usize| (self[arguments[place]].highest, self[arguments[place]].low_zeros);
        match code {
            Splat(bits) => {
                let either = bits as u32 | (bits >> 32) as u32;
                (either, either.trailing_zeros())
            }
            Add => (of(0).0.saturating_add(of(1).0), of(0).1.min(of(1).1)),
            Mul => (of(0).0.saturating_mul(of(1).0), (of(0).1 + of(1).1).min(32)),
            And => (of(0).0.min(of(1).0), of(0).1.max(of(1).1)),
            MinUnsigned => (of(0).0.min(of(1).0), 0),
            ShlBy(count) => (of(0).0.saturating_mul(1 << count), (of(0).1 + u32::from(count)).min(32)),
            ShrBy(count) => (of(0).0 >> count, 0),
            Blend => (of(1).0.max(of(2).0), of(1).1.min(of(2).1)),
            _ => (u32::MAX, 0),
        }
    }
}
