//! Runs steps in batches, between which others may look at the simulation.

use lusine_interp::{Ended, Error, MAX_STEP, Simulation, next_batch};
use std::time::Instant;

/// Something that follows a run.
pub trait Watcher {
    /// The most steps, at least 1, that may follow step `step` before its next look.
    fn patience(&self, _step: u32) -> u32 {
        u32::MAX
    }

    /// Looks before the first step and after each batch. If a batch faults, it sees the last good step.
    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error>;

    /// The run is over, because of `failure` if there is one.
    fn end(&mut self, _simulation: &mut Simulation, _failure: Option<&Error>) -> Result<(), Error> {
        Ok(())
    }
}

/// Runs `steps` more steps, or as many as are left before [`MAX_STEP`].
pub fn watch(simulation: &mut Simulation, steps: u32, watchers: &mut [Box<dyn Watcher>]) -> Result<Ended, Error> {
    let mut result = batches(simulation, steps, watchers);
    for watcher in watchers {
        let ended = watcher.end(simulation, result.as_ref().err());
        result = result.and_then(|result| ended.map(|()| result));
    }
    result
}

/// Does every job even if one fails, so that no output is lost to another's failure. Gives the first error.
pub fn all_of(jobs: impl Iterator<Item = Result<(), Error>>) -> Result<(), Error> {
    jobs.collect::<Vec<_>>().into_iter().collect()
}

fn batches(simulation: &mut Simulation, steps: u32, watchers: &mut [Box<dyn Watcher>]) -> Result<Ended, Error> {
    let last = simulation.steps_done().saturating_add(steps).min(MAX_STEP);
    watchers.iter_mut().try_for_each(|watcher| watcher.look(simulation))?;
    let mut batch = 1;
    while simulation.steps_done() < last {
        let (before, started) = (simulation.steps_done(), Instant::now());
        let count = watchers.iter().map(|watcher| watcher.patience(before)).fold(batch.min(last - before), u32::min);
        let result = simulation.step(count);
        batch = next_batch(count, started.elapsed());
        if simulation.steps_done() > before {
            all_of(watchers.iter_mut().map(|watcher| watcher.look(simulation)))?;
        }
        if result? == Ended::Until {
            return Ok(Ended::Until);
        }
    }
    Ok(Ended::AllSteps)
}
