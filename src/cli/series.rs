//! The names of the files that a `--save` with `{step}` writes.

use std::ops::RangeInclusive;
use std::path::Path;

pub const STEP: &str = "{step}";

/// Two series are compared over this many files before a run. Later files are checked as they come.
const FILES_COMPARED: usize = 10_000;

pub struct Series {
    /// The parts of the name round each `{step}`.
    parts: Vec<String>,
    steps: RangeInclusive<u32>,
    every: u32,
}

impl Series {
    /// It has a file for each of `steps` that is a multiple of `every`.
    pub fn new(pattern: &Path, steps: RangeInclusive<u32>, every: u32) -> Self {
        Self { parts: pattern.to_string_lossy().split(STEP).map(str::to_owned).collect(), steps, every }
    }

    /// The step at which it writes `file`, if it does.
    pub fn step_of(&self, file: &Path) -> Option<u32> {
        let name = file.to_string_lossy();
        let fixed = self.parts.iter().map(String::len).sum();
        let digits = name.len().checked_sub(fixed)?.checked_div(self.parts.len() - 1)?;
        let step = name.strip_prefix(&self.parts[0])?.get(..digits)?.parse().ok()?;
        (self.steps.contains(&step) && step.is_multiple_of(self.every) && self.name(step) == name).then_some(step)
    }

    /// A step at which it writes a file that `other` has too.
    pub fn clash(&self, other: &Series) -> Option<u32> {
        let (own_start, other_start) = (&self.parts[0], &other.parts[0]);
        if !own_start.starts_with(other_start) && !other_start.starts_with(own_start) {
            return None;
        }
        let own = self.first_steps().find(|step| other.step_of(self.name(*step).as_ref()).is_some());
        own.or_else(|| other.first_steps().find_map(|step| self.step_of(other.name(step).as_ref())))
    }

    fn first_steps(&self) -> impl Iterator<Item = u32> {
        let first = self.steps.start().checked_next_multiple_of(self.every).unwrap_or(u32::MAX);
        (first..=*self.steps.end()).step_by(self.every as usize).take(FILES_COMPARED)
    }

    fn name(&self, step: u32) -> String {
        self.parts.join(&step.to_string())
    }
}
