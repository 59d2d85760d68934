//! Rough costs, by which the interpreter decides when to pack rows and when to use threads.

use super::facts::Facts;
use crate::interp::code::Cost;
use crate::ir::{Each, Effect, Inst};
use crate::ops::Op;

/// The length assumed of a loop that does not state one.
const GUESSED_TURNS: f32 = 16.0;
const GATHER: f32 = 16.0;

/// The cost of an operation, where an addition costs 1.
pub fn of_operation(op: Op) -> f32 {
    use Op::*;
    match op {
        FloatDiv | FloatSqrt | MulHigh | MulOverflows | FloatToHalf | Pcg => 3.0,
        DivSigned | RemSigned | DivUnsigned | RemUnsigned | DoubleDiv | DoubleSqrt => 8.0,
        Log | Log2 | Log1p | Exp | Exp2 | Expm1 | Asin | Acos | Atan | Tanh | Erf | Exponential => 12.0,
        Sin | Cos | Tan | Atan2 | Philox | Draw | Normals | Threefry2x32 => 24.0,
        Pow | Threefry4x32 => 48.0,
        LongDiv | LongRem => 160.0,
        _ => op.inputs().div_ceil(3).max(op.outputs()) as f32,
    }
}

/// Whether running a block for every row costs no more than finding the rows that need it.
pub fn is_light(block: &[Inst]) -> bool {
    fn weight(block: &[Inst]) -> f32 {
        let weight = |inst: &Inst| match inst {
            Inst::Apply { op, .. } => of_operation(*op),
            Inst::When { body, .. } => weight(body),
            _ => f32::INFINITY,
        };
        if block.len() > 8 { f32::INFINITY } else { block.iter().map(weight).sum() }
    }
    weight(block) <= 4.0
}

pub fn of_block(block: &[Inst], facts: &Facts) -> Cost {
    let mut total = Cost::default();
    block.iter().for_each(|inst| total += of_instruction(inst, facts));
    total
}

fn of_instruction(inst: &Inst, facts: &Facts) -> Cost {
    let cost = |dense: f32, packed: f32| Cost { dense, packed, guessed: false };
    match inst {
        Inst::Apply { outs, .. } if facts.level(outs[0]) == 0 => Cost::default(),
        Inst::Apply { op: Op::Draw, arguments, .. } if facts.is_row(arguments[3]) => cost(7.0, 30.0),
        Inst::Apply { op, .. } => cost(of_operation(*op), of_operation(*op)),
        Inst::Load { row, .. } if facts.level(*row) == 0 => Cost::default(),
        Inst::Load { row, .. } | Inst::LoadNeighbour { row, .. } if facts.is_row(*row) => cost(1.0, GATHER),
        Inst::Load { .. } | Inst::Pick { .. } | Inst::Neighbour { .. } => cost(GATHER / 2.0, GATHER / 2.0),
        Inst::LoadNeighbour { .. }
        | Inst::LoadIndexed { .. }
        | Inst::LoadElement { .. }
        | Inst::StoreElement { .. } => cost(GATHER, GATHER),
        Inst::Array { words, .. } => cost(words.len() as f32, words.len() as f32),
        Inst::When { body, .. } => of_block(body, facts),
        Inst::Loop(repeat) => {
            let turns = repeat.turns.map_or(GUESSED_TURNS, |turns| turns as f32);
            of_block(&repeat.body, facts).times(turns, repeat.turns.is_none())
        }
        Inst::Each(each) => {
            let mut row = of_block(&each.body, facts);
            row += of_effects(each);
            let is_fixed = facts.constant(each.rows).is_some();
            Cost { packed: row.dense, ..row }.times(each.capacity.max(256) as f32, !is_fixed)
        }
        _ => cost(1.0, 1.0),
    }
}

pub fn of_effects(each: &Each) -> Cost {
    let of_effect = |effect: &Effect| match effect {
        Effect::Write { .. } | Effect::Reduce { .. } => 3.0,
        Effect::Place { .. } | Effect::Scatter(_) => 24.0,
    };
    let total = each.effects.iter().map(of_effect).sum();
    Cost { dense: total, packed: total, guessed: false }
}

impl Cost {
    fn times(self, count: f32, guessed: bool) -> Cost {
        Cost { dense: self.dense * count, packed: self.packed * count, guessed: self.guessed || guessed }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.dense += other.dense;
        self.packed += other.packed;
        self.guessed |= other.guessed;
    }
}
