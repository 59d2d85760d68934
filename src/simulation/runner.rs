//! One backend, and the events that bring it to a state.

use super::{Model, Snapshot};
use crate::backend::{Backend, BackendError, Outcome, Prepared};
use crate::check::program::Statement;
use crate::error::Error;
use crate::files::Feed;
use crate::ir::Routine;
use crate::ir::lower::Job;
use std::ops::Range;

/// Something that changes the state. A run is deterministic, so its events are enough to replay it.
#[derive(Clone)]
pub(crate) enum Event {
    Init,
    Restore(Snapshot),
    Steps(Range<u32>),
    /// The host runs a statement after this step.
    Edit(u32, Box<Statement>),
    /// The host writes this many words after this step.
    Write {
        step: u32,
        feed: Feed,
        words: usize,
    },
}

impl Event {
    /// The code that it runs.
    pub fn job<'a>(&'a self, model: &'a Model) -> Job<'a> {
        match self {
            Event::Init => Job::Init,
            Event::Restore(_) | Event::Write { .. } => {
                unreachable!("a copy runs no code, so it neither faults nor differs")
            }
            Event::Steps(_) => model.step_job(),
            Event::Edit(_, statement) => Job::Execute(statement),
        }
    }

    /// The values that `lusine.step()` takes in it.
    pub fn steps(&self) -> Range<u32> {
        match self {
            Event::Init => 0..1,
            Event::Steps(steps) => steps.clone(),
            Event::Edit(step, _) | Event::Restore(Snapshot { step, .. }) | Event::Write { step, .. } => *step..step + 1,
        }
    }
}

/// A backend that holds a model's state.
pub(crate) struct Runner {
    pub backend: Box<dyn Backend>,
    step: Prepared,
}

impl Runner {
    pub fn new(model: &Model, step: &Routine, mut backend: Box<dyn Backend>) -> Result<Self, Error> {
        model.reset(backend.as_mut(), true)?;
        Ok(Self { step: backend.prepare(step)?, backend })
    }

    /// Replaces the routine for a step.
    pub fn prepare_step(&mut self, step: &Routine) -> Result<(), BackendError> {
        let step = self.backend.prepare(step)?;
        self.backend.finish(std::mem::replace(&mut self.step, step)).map(drop)
    }

    pub fn run(&mut self, model: &Model, event: &Event) -> Result<Outcome, Error> {
        Ok(match event {
            Event::Steps(steps) => self.backend.run(self.step, steps.clone())?,
            Event::Restore(snapshot) => {
                self.load(&snapshot.planes)?;
                Outcome::Finished
            }
            Event::Write { feed, .. } => feed.write(self.backend.as_mut()).map(|()| Outcome::Finished)?,
            _ => self.run_once(&model.lower(model.lowering(), event.job(model))?.routine, event.steps().start)?.0,
        })
    }

    /// Overwrites every state plane.
    pub fn load(&mut self, planes: &[Vec<u32>]) -> Result<(), BackendError> {
        (0..).zip(planes).try_for_each(|(plane, words)| self.backend.write(plane, 0, words))
    }

    /// Runs a routine that is not kept, and gives its outputs.
    pub fn run_once(&mut self, routine: &Routine, step: u32) -> Result<(Outcome, Vec<Vec<u32>>), BackendError> {
        let routine = self.backend.prepare(routine)?;
        let outcome = self.backend.run(routine, step..step + 1);
        let outputs = self.backend.finish(routine);
        Ok((outcome?, outputs?))
    }

    /// Starts again, and goes through events that are known to succeed.
    pub fn replay(&mut self, model: &Model, history: &[Event]) -> Result<(), Error> {
        model.reset(self.backend.as_mut(), false)?;
        for event in history {
            let mut event = event.clone();
            loop {
                match self.run(model, &event)? {
                    Outcome::Stopped { step } if step + 1 < event.steps().end => {
                        event = Event::Steps(step + 1..event.steps().end)
                    }
                    Outcome::Faulted { step, .. } => return Err(self.unreliable(step, "when it was run again")),
                    _ => break,
                }
            }
        }
        Ok(())
    }

    /// The error for a fault that the program does not have.
    pub fn unreliable(&self, step: u32, when: &str) -> Error {
        BackendError::Device(format!("{} reported a fault in step {step} {when}", self.backend.describe())).into()
    }
}
