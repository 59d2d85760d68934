//! Runs steps in batches, between which others may look at the simulation.

use super::failure::{Failure, show};
use super::signals::{Signals, Wait};
use lusine_interp::{Ended, Error, Simulation, next_batch};
use std::path::PathBuf;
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

/// Lets a signal end a run between steps.
pub struct Interruption {
    signals: Signals,
    /// Where the run's state goes then.
    checkpoint: Option<PathBuf>,
}

impl Interruption {
    pub fn catch(checkpoint: Option<PathBuf>) -> Result<Self, Error> {
        let signals = Signals::catch(if checkpoint.is_some() { Wait::ForWork } else { Wait::Briefly })?;
        Ok(Self { signals, checkpoint })
    }

    fn check(&self, simulation: &Simulation) -> Result<(), Error> {
        self.signals.caught().map_or(Ok(()), |_| Err(Error::Cancelled { step: simulation.steps_done() }))
    }

    /// The failure of a run that ended with `error`, which is the signal's doing if the run was cancelled.
    pub fn blame(&self, error: Error) -> Failure {
        match (error, self.signals.caught()) {
            (Error::Cancelled { step }, Some(signal)) => {
                Failure::Signal { signal, step, checkpoint: self.checkpoint.clone() }
            }
            (error, _) => Failure::Error(error),
        }
    }
}

/// Runs to step `last`.
pub fn watch(
    simulation: &mut Simulation,
    last: u32,
    watchers: &mut [Box<dyn Watcher>],
    interruption: Option<&Interruption>,
) -> Result<Ended, Error> {
    let mut result = batches(simulation, last, watchers, interruption);
    for watcher in watchers {
        let ended = watcher.end(simulation, result.as_ref().err());
        result = together(result, ended);
    }
    if let Some(interruption) = interruption {
        interruption.signals.release();
        // A run that has saved all its work is done, however late a signal came. Any other still obeys it.
        if interruption.checkpoint.is_none() {
            result = result.and_then(|ended| interruption.check(simulation).map(|()| ended));
        }
    }
    result
}

/// Does every job even if one fails, so that no output is lost to another's failure. Gives the first error.
pub fn all_of(jobs: impl IntoIterator<Item = Result<(), Error>>) -> Result<(), Error> {
    jobs.into_iter().fold(Ok(()), together)
}

/// Of two failures, gives the one that decides the exit status, and shows the other.
fn together<T>(first: Result<T, Error>, second: Result<(), Error>) -> Result<T, Error> {
    match (first, second) {
        (first, Ok(())) => first,
        // An interruption's message promises a checkpoint, which may be just what failed.
        (Ok(_) | Err(Error::Cancelled { .. }), Err(second)) => Err(second),
        // A difference from a trace comes before the step that faulted.
        (Err(other), Err(main @ Error::Difference(_))) | (Err(main), Err(other)) => {
            show(&other);
            Err(main)
        }
    }
}

fn batches(
    simulation: &mut Simulation,
    last: u32,
    watchers: &mut [Box<dyn Watcher>],
    interruption: Option<&Interruption>,
) -> Result<Ended, Error> {
    watchers.iter_mut().try_for_each(|watcher| watcher.look(simulation))?;
    let mut batch = 1;
    loop {
        interruption.map_or(Ok(()), |interruption| interruption.check(simulation))?;
        let (before, started) = (simulation.steps_done(), Instant::now());
        if before >= last {
            return Ok(Ended::AllSteps);
        }
        let count = watchers.iter().map(|watcher| watcher.patience(before)).fold(batch.min(last - before), u32::min);
        let mut result = simulation.step(count);
        batch = next_batch(count, started.elapsed());
        if simulation.steps_done() > before {
            result = together(result, all_of(watchers.iter_mut().map(|watcher| watcher.look(simulation))));
        }
        if result? == Ended::Until {
            return Ok(Ended::Until);
        }
    }
}
