//! One backend that holds a run's state, with the routines that it has ready.

use super::routines::{Compiled, Routines};
use super::{Assignment, Model};
use crate::backend::{Backend, BackendError, Interrupt, Outcome, Prepared};
use crate::error::Error;
use crate::ir::lower::Job;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// This many queries stay ready to run again, if each has at most this many words of scratch planes.
const QUERIES_KEPT: usize = 64;
const SCRATCH_KEPT: u64 = 1 << 16;

/// Code that changes the state.
#[derive(Clone)]
pub(crate) enum Event {
    Init,
    Steps(Range<u32>),
    /// The host assigns to a column after this step.
    Edit(u32, Assignment),
}

impl Event {
    /// The code that it runs.
    pub fn job<'a>(&'a self, model: &'a Model) -> Job<'a> {
        match self {
            Event::Init => Job::Init,
            Event::Steps(_) => model.step_job(),
            Event::Edit(_, assignment) => Job::Execute(assignment.statement()),
        }
    }

    /// The values that `lusine.step()` takes in it.
    pub fn steps(&self) -> Range<u32> {
        match self {
            Event::Init => 0..1,
            Event::Steps(steps) => steps.clone(),
            Event::Edit(step, _) => *step..step + 1,
        }
    }
}

pub(super) struct Runner {
    pub backend: Box<dyn Backend>,
    routines: Arc<Routines>,
    step: Prepared,
    /// The oldest is first.
    queries: VecDeque<(Arc<Compiled>, Prepared)>,
}

impl Runner {
    pub fn new(routines: &Arc<Routines>, step: &Compiled, mut backend: Box<dyn Backend>) -> Result<Self, Error> {
        let step = backend.prepare_shared(&step.code)?;
        Ok(Self { backend, routines: routines.clone(), step, queries: VecDeque::new() })
    }

    /// Replaces the routine for a step.
    pub fn prepare_step(&mut self, step: &Compiled) -> Result<(), BackendError> {
        let step = self.backend.prepare_shared(&step.code)?;
        self.backend.finish(std::mem::replace(&mut self.step, step)).map(drop)
    }

    pub fn run(&mut self, model: &Model, event: &Event, interrupt: &Interrupt) -> Result<Outcome, Error> {
        let compiled = match event {
            Event::Steps(steps) => return Ok(self.backend.run_until(self.step, steps.clone(), interrupt)?),
            Event::Init => self.routines.init(model)?,
            Event::Edit(_, assignment) => self.routines.assignment(model, assignment)?,
        };
        let routine = self.backend.prepare_shared(&compiled.code)?;
        let outcome = self.backend.run_until(routine, event.steps(), interrupt);
        self.backend.finish(routine)?;
        Ok(outcome?)
    }

    /// Runs a query's routine, and gives its outputs unless it faults.
    pub fn evaluate(&mut self, query: &Arc<Compiled>, step: u32) -> Result<Option<Vec<Vec<u32>>>, BackendError> {
        let kept = self.queries.iter().position(|(kept, _)| Arc::ptr_eq(kept, query));
        let (query, routine) = match kept.and_then(|place| self.queries.remove(place)) {
            Some(kept) => kept,
            None => (query.clone(), self.backend.prepare_shared(&query.code)?),
        };
        let outcome = self.backend.run(routine, step..step + 1);
        let scratch: u64 = query.code.routine.scratch.iter().copied().map(u64::from).sum();
        if scratch > SCRATCH_KEPT || !matches!(outcome, Ok(Outcome::Finished)) {
            let outputs = self.backend.finish(routine);
            return Ok((outcome? == Outcome::Finished).then_some(outputs?));
        }
        self.queries.push_back((query, routine));
        if self.queries.len() > QUERIES_KEPT
            && let Some((_, oldest)) = self.queries.pop_front()
        {
            self.backend.finish(oldest)?;
        }
        self.backend.outputs(routine).map(Some)
    }

    /// Overwrites the first words of each state plane.
    pub fn load(&mut self, planes: &[Vec<u32>]) -> Result<(), BackendError> {
        (0..).zip(planes).try_for_each(|(plane, words)| self.backend.write(plane, 0, words))
    }

    /// The error for a fault that the program does not have.
    pub fn unreliable(&self, step: u32, when: &str) -> Error {
        BackendError::Device(format!("{} reported a fault in step {step} {when}", self.backend.describe())).into()
    }
}
