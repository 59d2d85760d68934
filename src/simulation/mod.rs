//! Runs a program: loads it, steps it on one backend or two, and answers questions about its state.

mod explain;
mod load;
mod model;
mod probe;
mod query;
mod runner;
mod sample;
mod settings;
mod setup;
mod slices;
mod snapshot;
mod view;

pub(crate) use explain::describe_moment;
pub(crate) use load::MAX_ROWS;
pub use model::{Listing, Model};
pub use probe::{Probe, Samples};
pub use query::Query;
pub(crate) use query::stored;
pub(crate) use runner::{Event, Runner};
pub use setup::{DEFAULT_MAX_TURNS, Engine, MAX_SEED, Setup, parse_size};
pub use slices::Element;
pub use snapshot::Snapshot;
pub(crate) use view::View;

use crate::backend::{Backend, BackendError, Outcome};
use crate::conform::lockstep;
use crate::error::{Error, Fault};
use crate::ir::lower::Lowering;
use crate::ir::lower::tools::Tools;
use crate::program::Program;
use std::time::Duration;

/// The last step that a run may take, which is the largest `integer`.
pub const MAX_STEP: u32 = i32::MAX as u32;

/// A running program.
///
/// After an [`Error::Fault`] or an [`Error::Difference`], the state is that of the step before.
pub struct Simulation {
    pub(crate) model: Model,
    /// Two are compared after every event, and the first answers questions.
    runners: Vec<Runner>,
    history: Vec<Event>,
    pub(crate) step: u32,
    /// Whether a step's trap is the cheap one, which can give a false alarm.
    screens: bool,
}

/// Why [`Simulation::step`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    /// It ran all the steps asked for.
    AllSteps,
    /// [`Setup::until`] held.
    Until,
}

impl Simulation {
    /// Loads a program and runs its `init`.
    pub fn new(program: &Program, setup: &Setup) -> Result<Self, Error> {
        Self::start(Model::load(program, setup)?, |planes| setup.engine.backends(planes))
    }

    /// Runs a model's `init` on the one or two backends that `backends` makes from the lengths of its planes.
    pub fn start(
        model: Model,
        backends: impl FnOnce(&[u32]) -> Result<Vec<Box<dyn Backend>>, BackendError>,
    ) -> Result<Self, Error> {
        let mut simulation = Self::before_init(model, backends)?;
        if simulation.awaits_init() {
            simulation.perform(Event::Init)?;
        }
        Ok(simulation)
    }

    /// Whether a simulation that has just been made has an `init` to run.
    pub(crate) fn awaits_init(&self) -> bool {
        self.model.tree().init.is_some() && self.model.resumed.is_none()
    }

    /// As [`Simulation::start`], up to the host's last setting.
    pub(crate) fn before_init(
        model: Model,
        backends: impl FnOnce(&[u32]) -> Result<Vec<Box<dyn Backend>>, BackendError>,
    ) -> Result<Self, Error> {
        model.check_loaded()?;
        let (lowering, screens) = (model.lowering(), model.trap.is_some());
        let lowering = Lowering { tools: Tools { screen: screens, ..lowering.tools }, ..lowering };
        let step = model.lower(lowering, model.step_job())?.routine;
        let runners = backends(&model.layout.planes)?.into_iter().map(|backend| Runner::new(&model, &step, backend));
        let runners = runners.collect::<Result<_, _>>()?;
        let first_step = model.first_step();
        let mut simulation = Self { model, runners, history: Vec::new(), step: first_step, screens };
        for setting in simulation.model.settings.clone() {
            simulation.perform(Event::Edit(first_step, Box::new(setting))).map_err(fault_as_bad_input)?;
        }
        Ok(simulation)
    }

    /// The number of the last step that ran: 0 after `init`.
    pub fn steps_done(&self) -> u32 {
        self.step
    }

    /// Takes the remarks that a user should see and has not yet: see [`Model::take_notes`].
    pub fn take_notes(&mut self) -> Vec<String> {
        self.model.take_notes()
    }

    /// What it runs on.
    pub fn describe(&self) -> String {
        self.runners.iter().map(|runner| runner.backend.describe()).collect::<Vec<_>>().join(" and ")
    }

    /// Runs `count` more steps.
    pub fn step(&mut self, count: u32) -> Result<Ended, Error> {
        let last = self.step.checked_add(count).filter(|last| *last <= MAX_STEP);
        let last = last.ok_or_else(|| Error::Input(format!("a run has at most {MAX_STEP} steps")))?;
        while self.step < last {
            let end = if self.runners.len() == 1 { last } else { self.step + 1 };
            if self.perform(Event::Steps(self.step + 1..end + 1))? == Ended::Until {
                return Ok(Ended::Until);
            }
        }
        Ok(Ended::AllSteps)
    }

    /// Writes `host` state, as in `settings.seed=7`. Sizes stay as they were loaded.
    pub fn set(&mut self, setting: &str) -> Result<(), Error> {
        let setting = self.model.setting(setting)?;
        self.perform(Event::Edit(self.step, Box::new(setting))).map(drop).map_err(fault_as_bad_input)
    }

    fn perform(&mut self, event: Event) -> Result<Ended, Error> {
        let outcomes = self.runners.iter_mut().map(|runner| runner.run(&self.model, &event));
        let outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;
        if let [first, second] = &mut self.runners[..] {
            lockstep::compare(&self.model, [first, second], &outcomes, &self.history, &event)?;
        }
        match outcomes[0] {
            Outcome::Finished => {
                self.record(&event, event.steps().end);
                Ok(Ended::AllSteps)
            }
            Outcome::Stopped { step } => {
                self.record(&event, step + 1);
                Ok(Ended::Until)
            }
            Outcome::Faulted { step, .. } => {
                self.record(&event, step);
                self.runners.iter_mut().try_for_each(|runner| runner.replay(&self.model, &self.history))?;
                let fault = self.model.find_fault(self.runners[0].backend.as_mut(), event.job(&self.model), step)?;
                if fault.is_some() || !std::mem::take(&mut self.screens) {
                    return Err(self.fault(fault, step));
                }
                let exact = self.model.lower(self.model.lowering(), self.model.step_job())?.routine;
                self.runners.iter_mut().try_for_each(|runner| runner.prepare_step(&exact))?;
                Ok(Ended::AllSteps)
            }
        }
    }

    /// The backend that answers questions.
    pub(crate) fn backend(&mut self) -> &mut dyn Backend {
        self.runners[0].backend.as_mut()
    }

    pub(crate) fn fault(&self, found: Option<Fault>, step: u32) -> Error {
        found.map_or_else(|| self.runners[0].unreliable(step, "that the step does not have"), Error::Fault)
    }

    /// Adds to the history the part of an event that comes before step `end`.
    fn record(&mut self, event: &Event, end: u32) {
        match (event, self.history.last_mut()) {
            _ if end == event.steps().start => return,
            (Event::Steps(_), Some(Event::Steps(earlier))) => earlier.end = end,
            (Event::Steps(steps), _) => self.history.push(Event::Steps(steps.start..end)),
            _ => self.history.push(event.clone()),
        }
        self.step = end - 1;
    }
}

/// How many steps to run at once, given that the last `steps` took `time`. Batches grow until one takes
/// a tenth of a second, so that a display or a signal is never far behind.
pub fn next_batch(steps: u32, time: Duration) -> u32 {
    let growth = Duration::from_millis(100).div_duration_f64(time).min(8.0);
    ((f64::from(steps) * growth) as u32).clamp(1, MAX_STEP)
}

/// A setting that faults is the host's mistake, not the program's.
fn fault_as_bad_input(error: Error) -> Error {
    if let Error::Fault(fault) = error { Error::Program(fault.report) } else { error }
}
