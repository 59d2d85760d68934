//! A backend that refuses work which would be slow, or might rightly never end.

use lusine_interp::backend::{Backend, BackendError, Outcome, Part, Prepared};
use lusine_interp::interp::{Cpu, CpuOptions};
use lusine_interp::ir::{Inst, Routine};
use std::borrow::Cow;
use std::ops::Range;

/// The most words of state, and the most instructions run.
const MOST: f64 = 2e5;

/// How many turns a function's `while` may take.
pub const MAX_TURNS: u32 = 16;

pub struct Brief(Cpu);

impl Brief {
    pub fn new(planes: &[u32]) -> Result<Self, BackendError> {
        allow(planes.iter().copied().map(f64::from).sum())?;
        Cpu::new(planes, &CpuOptions { threads: Some(1), ..CpuOptions::default() }).map(Self)
    }
}

fn allow(amount: f64) -> Result<(), BackendError> {
    if amount <= MOST { Ok(()) } else { Err(BackendError::Limit("too much work to fuzz".to_owned())) }
}

/// About how many instructions a block runs, if a loop of unknown length takes `turns`.
fn cost(block: &[Inst], turns: f64) -> f64 {
    let own = |inst: &Inst| match inst {
        Inst::Each(each) => f64::from(each.capacity.max(1)) * cost(&each.body, MAX_TURNS.into()),
        Inst::Loop(repeat) => repeat.turns.map_or(turns, f64::from) * cost(&repeat.body, turns),
        Inst::When { body, .. } => cost(body, turns),
        _ => 1.0,
    };
    1.0 + block.iter().map(own).sum::<f64>()
}

impl Backend for Brief {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn fill(&mut self, plane: u32, word: u32) -> Result<(), BackendError> {
        self.0.fill(plane, word)
    }

    fn write(&mut self, plane: u32, start: u32, words: &[u32]) -> Result<(), BackendError> {
        self.0.write(plane, start, words)
    }

    fn read(&mut self, parts: &[Part]) -> Result<Vec<Cow<'_, [u32]>>, BackendError> {
        self.0.read(parts)
    }

    fn prepare(&mut self, routine: &Routine) -> Result<Prepared, BackendError> {
        allow(cost(&routine.body, f64::INFINITY))?;
        self.0.prepare(routine)
    }

    fn run(&mut self, routine: Prepared, steps: Range<u32>) -> Result<Outcome, BackendError> {
        self.0.run(routine, steps)
    }

    fn outputs(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        self.0.outputs(routine)
    }

    fn finish(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        self.0.finish(routine)
    }
}
