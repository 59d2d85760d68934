//! Decides which instructions share a kernel.
//!
//! Inside a kernel, values stay in registers, but every row of a group runs every instruction. Between kernels,
//! values make a trip through the cache, but the walker can pack the rows that take a branch or stay in a loop.
//! So a *region*, which is one kernel, ends only where that is likely to repay the trip.

use crate::interp::jit::{Analysis, Rows, can_generate, cost};
use crate::interp::tile::CHUNK;
use crate::ir::{Each, Effect, Inst, Loop, Number, Reduction};
use crate::ops::Op;

/// What it costs to end a region, pack a value and unpack it again, and what starting on that costs.
const TRIP: f32 = 12.0;
const START: f32 = 80.0;
/// A loop whose rows may leave early stays in its region if all its turns cost no more than this.
const SHORT_DIVERGING_LOOP: f32 = 400.0;
/// So does an outermost loop whose rows stay together. A longer one is compared with the walker for a few turns only.
const SHORT_LOOP: f32 = 20_000.0;
/// An inner `Each` with more rows than this may do better with its own rows across the lanes.
const SHORT_EACH: u32 = 64;

/// Where some instructions stand.
#[derive(Clone, Copy)]
pub struct Context {
    pub rows: Rows,
    pub is_in_loop: bool,
}

impl Context {
    /// Whether an instruction is a node of its own, between regions.
    pub fn stands_apart(self, inst: &Inst, analysis: &Analysis) -> bool {
        let depth = self.rows.depth;
        // Packing cannot shorten a tile that is one group long.
        let can_pack = self.rows.capacity as usize > CHUNK;
        match inst {
            Inst::When { condition, body } => {
                self.holds_apart(body, analysis)
                    || can_pack && analysis.varies(*condition, depth) && is_worth_packing(inst, body, analysis, depth)
            }
            Inst::Loop(repeat) => {
                let turn = cost::of_block(&repeat.body, analysis, depth).dense;
                let total = most_turns(repeat, analysis).map_or(f32::INFINITY, |turns| turns as f32 * turn);
                self.in_loop().holds_apart(&repeat.body, analysis)
                    || can_pack && analysis.varies(repeat.again, depth) && total > SHORT_DIVERGING_LOOP
                    || !self.is_in_loop && total > SHORT_LOOP
            }
            Inst::Each(each) => each.capacity > SHORT_EACH || has_real_sum(each) || !fits_one_kernel(each),
            // The walker reads a whole tile at an offset much more quickly than a kernel gathers it.
            Inst::LoadNeighbour { shift, .. } => !shift.offset.iter().all(|&offset| analysis.is_single(offset)),
            _ => !can_generate(inst),
        }
    }

    pub fn holds_apart(self, block: &[Inst], analysis: &Analysis) -> bool {
        block.iter().any(|inst| self.stands_apart(inst, analysis))
    }

    pub fn in_loop(self) -> Context {
        Context { is_in_loop: true, ..self }
    }
}

/// Whether an inner `Each` can run in one kernel with the outer rows across the lanes.
pub fn fits_one_kernel(each: &Each) -> bool {
    let is_walked = |inst: &Inst| !can_generate(inst) || matches!(inst, Inst::Each(inner) if has_real_sum(inner));
    !each.body.iter().any(|inst| inst.any(&is_walked))
}

/// A kernel may leave such a sum in doubt, and then the walker must be there to do it.
fn has_real_sum(each: &Each) -> bool {
    each.effects.iter().any(|effect| {
        matches!(
            effect,
            Effect::Reduce { reduction: Reduction::Sum(Number::Float | Number::Half | Number::Double), .. }
        )
    })
}

/// Whether packing would pay if a quarter of the rows took the branch.
fn is_worth_packing(when: &Inst, body: &[Inst], analysis: &Analysis, depth: u32) -> bool {
    let cost = cost::of_block(body, analysis, depth);
    let saved = cost.dense - cost.packed / 4.0;
    saved > START && {
        let mut moved = when.free_values().into_iter().filter(|&value| analysis.varies(value, depth)).count();
        when.outs(&mut |out| moved += usize::from(analysis.escapes(out)));
        saved > START + TRIP * moved as f32
    }
}

/// The turns of a loop, or a bound on them if it counts from one constant to another and may leave early.
fn most_turns(repeat: &Loop, analysis: &Analysis) -> Option<u32> {
    let counter = repeat.carried.first()?;
    let end = repeat.body.iter().find_map(|inst| match inst {
        Inst::Apply { op: Op::LtSigned, arguments, .. } if arguments[0] == counter.next => {
            analysis.constant(arguments[1])
        }
        _ => None,
    });
    repeat.turns.or_else(|| Some(end?.wrapping_sub(analysis.constant(counter.first)?)))
}
