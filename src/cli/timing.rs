//! `--timing`.

use super::output::note;
use super::watch::Watcher;
use lusine_interp::{Error, Simulation};
use std::time::Instant;

pub struct Timing {
    started: Instant,
    /// When it looked, and at which step: before the first step, after it, and most recently.
    looks: Vec<(Instant, u32)>,
}

impl Timing {
    pub fn new(started: Instant) -> Self {
        Self { started, looks: Vec::new() }
    }
}

impl Watcher for Timing {
    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.looks.truncate(2);
        self.looks.push((Instant::now(), simulation.steps_done()));
        Ok(())
    }

    fn end(&mut self, simulation: &mut Simulation, _failure: Option<&Error>) -> Result<(), Error> {
        let Some(&(first_done, first)) = self.looks.get(1).or(self.looks.first()) else { return Ok(()) };
        let what = if first == 0 { "init".to_owned() } else { format!("step {first}") };
        let mut text =
            format!("timing: {:.3} ms to the end of {what}", (first_done - self.started).as_secs_f64() * 1e3);
        if let Some(&(last_done, last)) = self.looks.get(2) {
            let each = (last_done - first_done).as_secs_f64() / f64::from(last - first);
            text += &format!(", then {:.6} ms a step ({:.1} steps a second)", each * 1e3, each.recip());
        }
        note(format!("{text}, on {}", simulation.describe()));
        Ok(())
    }
}
