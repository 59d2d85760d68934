//! Guesses whether runs are quicker in lanes or each alone. Only speed depends on the guess.
//!
//! On a CPU, a run alone pays mostly for starting its passes. A lane pays for every instruction, and its scatters, sorts and
//! indices take more of them as its tables grow.

use crate::ir::{Inst, Routine};

/// Rough times in nanoseconds: to start a run, a pass or a sort, and for an instruction of single code.
const RUN: f32 = 10_000.0;
const PASS: f32 = 1000.0;
const SORT: f32 = 3000.0;
const SINGLE: f32 = 1.0;
/// The same for an instruction of a pass: to start it, and for each row.
const START: f32 = 20.0;
const ROW: f32 = 0.15;

/// The turns assumed of a loop that does not state them.
const TURNS: f32 = 4.0;
/// Adding a term to a reduction is like this many instructions.
const TERM: f32 = 20.0;

/// Rough times in seconds on a GPU: for a run alone to start and to take a step, and to compile an instruction.
const GPU_RUN: f32 = 2e-3;
const GPU_STEP: f32 = 1e-4;
const COMPILING: f32 = 3e-3;
/// An `Each` adds about this many instructions to a shader, for its exact sums.
const EACH_IN_SHADER: f32 = 200.0;
/// Lanes may add this many instructions to the shaders however few the runs are.
const FREE_INSTRUCTIONS: f32 = 1000.0;

/// What a step costs in each way.
#[derive(Clone, Copy)]
pub struct Cost {
    alone_nanoseconds: f32,
    lane_instructions: f32,
    /// How much longer the shaders are for lanes.
    extra_length: f32,
}

impl Cost {
    pub fn new(alone: &Routine, in_lanes: &Routine) -> Self {
        let of_lane = |inst: &Inst| inst.body().map_or(0.0, |body| instructions(body));
        Self {
            alone_nanoseconds: nanoseconds(&alone.body),
            lane_instructions: in_lanes.body.iter().map(of_lane).sum(),
            extra_length: length(&in_lanes.body, EACH_IN_SHADER) - length(&alone.body, 0.0),
        }
    }

    /// Whether `runs` runs of `steps` steps repay compiling the lanes' shader. Once compiled, it is always quicker.
    pub fn repays_shader(self, runs: u64, steps: u32) -> bool {
        COMPILING * (self.extra_length - FREE_INSTRUCTIONS) < runs as f32 * (GPU_RUN + GPU_STEP * steps as f32)
    }

    /// Whether `lanes` runs of `steps` steps should share a pass on a CPU.
    pub fn favours_lanes(self, lanes: u64, steps: u32) -> bool {
        let shared = PASS + START * self.lane_instructions;
        ROW * self.lane_instructions + shared / (lanes as f32) < self.alone_nanoseconds + RUN / steps.max(1) as f32
    }
}

fn nanoseconds(single: &[Inst]) -> f32 {
    let time = |inst: &Inst| match inst {
        Inst::When { body, .. } => nanoseconds(body),
        Inst::Loop(repeat) => repeat.turns.map_or(TURNS, |turns| turns as f32) * nanoseconds(&repeat.body),
        Inst::Each(each) => {
            PASS + START * length(&each.body, 0.0) + ROW * instructions(&each.body) * each.capacity as f32
        }
        Inst::Scan { .. } | Inst::RunningSum { .. } | Inst::Order { .. } => SORT,
        _ => SINGLE,
    };
    single.iter().map(time).sum()
}

/// How many instructions one row of a pass runs.
fn instructions(block: &[Inst]) -> f32 {
    let count = |inst: &Inst| match inst {
        Inst::When { body, .. } => instructions(body),
        Inst::Loop(repeat) => repeat.turns.map_or(TURNS, |turns| turns as f32) * instructions(&repeat.body),
        Inst::Each(each) => each.capacity as f32 * (instructions(&each.body) + TERM * each.effects.len() as f32),
        Inst::Pick { options, .. } => 1.0 + options.len() as f32 / 4.0,
        Inst::Array { words, .. } => 4.0 * words.len() as f32,
        Inst::LoadElement { .. } | Inst::StoreElement { .. } => TERM,
        _ => 1.0,
    };
    block.iter().map(count).sum()
}

/// How many instructions some code has, where an `Each` counts for `each` more.
fn length(block: &[Inst], each: f32) -> f32 {
    let mut length = 0.0;
    let mut count = |inst: &Inst| length += if matches!(inst, Inst::Each(_)) { 1.0 + each } else { 1.0 };
    block.iter().for_each(|inst| inst.walk(&mut count));
    length
}
