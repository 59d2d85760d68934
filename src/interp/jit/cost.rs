//! Rough costs, by which the backend decides when to generate code, to branch, to pack rows and to use threads.

use super::Analysis;
use super::lower::recipe;
use crate::ir::{Each, Effect, Inst};
use crate::ops::{Op, Step};

/// The length assumed of a loop that does not state one.
const GUESSED_TURNS: f32 = 16.0;
const GATHER: f32 = 48.0;
const PHILOX: f32 = 130.0;

/// What running some code costs for each row, counted in simple vector instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// When the tile's rows are consecutive.
    pub dense: f32,
    /// When they have been picked out, so that columns must be gathered.
    pub packed: f32,
    /// Whether a guess at a loop's length went into it.
    pub guessed: bool,
}

pub(super) fn of_operation(op: Op) -> f32 {
    use Op::*;
    let of_step = |step: &Step| match step {
        Step::Apply { op, only_if: None, .. } => of_operation(*op),
        _ => 0.0,
    };
    match op {
        Mul | MulHigh | AddOverflows | SubOverflows | MulOverflows | FloatToHalf | LongToDouble => 4.0,
        FloatDiv | FloatSqrt | DivSigned | RemSigned | DivUnsigned | RemUnsigned | DoubleToLong => 12.0,
        DoubleDiv | DoubleSqrt => 40.0,
        Philox => PHILOX,
        LongDiv | LongRem => 200.0,
        _ => recipe(op).map_or(op.outputs() as f32, |recipe| recipe.steps.iter().map(of_step).sum()),
    }
}

/// `depth` is how many `Each`es the block is in. There, what all rows share costs next to nothing.
pub fn of_block(block: &[Inst], analysis: &Analysis, depth: u32) -> Cost {
    let mut total = Cost::default();
    block.iter().for_each(|inst| total += of_instruction(inst, analysis, depth));
    total
}

fn of_instruction(inst: &Inst, analysis: &Analysis, depth: u32) -> Cost {
    let cost = |dense: f32, packed: f32| Cost { dense, packed, guessed: false };
    let is_shared = |value| depth > 0 && !(1..=depth).any(|depth| analysis.varies(value, depth));
    match *inst {
        Inst::Constant { .. } | Inst::Step { .. } => Cost::default(),
        Inst::Apply { ref outs, .. } if is_shared(outs[0]) => Cost::default(),
        Inst::Apply { op: Op::Draw, ref arguments, .. } if analysis.is_row(arguments[3]) => cost(PHILOX / 4.0, PHILOX),
        Inst::Apply { op, .. } => cost(of_operation(op), of_operation(op)),
        Inst::Load { out, .. } if is_shared(out) => Cost::default(),
        Inst::Load { .. } | Inst::Store { .. } if depth == 0 => cost(2.0, 2.0),
        Inst::Load { row, .. } | Inst::LoadNeighbour { row, .. } if analysis.is_row(row) => cost(2.0, GATHER),
        // Many tables are short enough to stay in registers.
        Inst::Load { .. } | Inst::Neighbour { .. } => cost(GATHER / 3.0, GATHER / 3.0),
        Inst::LoadNeighbour { .. }
        | Inst::LoadIndexed { .. }
        | Inst::LoadElement { .. }
        | Inst::StoreElement { .. } => cost(GATHER, GATHER),
        Inst::Pick { ref options, .. } => cost(options.len().min(32) as f32, options.len().min(32) as f32),
        Inst::Array { ref words, .. } => cost(words.len() as f32, words.len() as f32),
        Inst::When { ref body, .. } => of_block(body, analysis, depth),
        Inst::Loop(ref repeat) => {
            let turns = repeat.turns.map_or(GUESSED_TURNS, |turns| turns as f32);
            of_block(&repeat.body, analysis, depth).times(turns, repeat.turns.is_none())
        }
        Inst::Each(ref each) => {
            let row = of_row(each, analysis, depth + 1);
            Cost { packed: row.dense, ..row }.times(each.capacity as f32, analysis.constant(each.rows).is_none())
        }
        _ => cost(1.0, 1.0),
    }
}

/// The cost of the body and the effects of an `Each` at this depth.
pub fn of_row(each: &Each, analysis: &Analysis, depth: u32) -> Cost {
    let of_effect = |effect: &Effect| match effect {
        Effect::Write { .. } | Effect::Reduce { .. } => 10.0,
        Effect::Place { .. } | Effect::Scatter(_) => 80.0,
    };
    let (mut cost, effects) = (of_block(&each.body, analysis, depth), each.effects.iter().map(of_effect).sum());
    cost += Cost { dense: effects, packed: effects, guessed: false };
    cost
}

impl Cost {
    pub fn times(self, count: f32, guessed: bool) -> Cost {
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
