//! Starts a simulation and steps it, on one backend or two.

use super::history::History;
use super::routines::Routines;
use super::runner::{Event, Runner};
use super::{Model, Program, lockstep};
use crate::backend::{Backend, BackendError, Interrupt, Outcome};
use crate::error::{Error, Fault};
use crate::interp::{Cpu, CpuOptions};
use crate::ir::lower::Job;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The last step that a run may take, which is the largest `integer`.
pub const MAX_STEP: u32 = i32::MAX as u32;

/// One run of a program. It can be sent to another thread.
///
/// After an [`Error::Fault`], an [`Error::Difference`] or an [`Error::Cancelled`], it has the state of the last step
/// that was completed, and can go on from there.
pub struct Simulation {
    pub(crate) model: Model,
    pub(crate) step: u32,
    pub(super) routines: Arc<Routines>,
    /// Two are compared after every event, and the first answers questions.
    pub(super) runners: Vec<Runner>,
    pub(super) history: History,
    /// Whether `init` has run, and nothing has changed the state since.
    pub(super) is_fresh: bool,
    /// Whether a step's trap is the quick one, which can give a false alarm.
    has_quick_trap: bool,
    /// The most steps that a backend is given at once.
    batch: u32,
}

/// Why [`Simulation::step`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    /// It ran all the steps asked for.
    AllSteps,
    /// [`Setup::until`](super::Setup::until) held.
    Until,
}

/// Stops simulations from another thread. Its clones share it.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes `init` and [`Simulation::step`] end with [`Error::Cancelled`], from now until [`Canceller::reset`].
    ///
    /// A step that is under way is given as long to finish as it would take to replay the run up to it. Then it is
    /// abandoned, and the run is replayed.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets simulations run again.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Simulation {
    /// Runs a model's `init` on the one or two backends that `backends` makes from the lengths of its planes.
    pub fn start(
        model: Model,
        backends: impl FnOnce(&[u32]) -> Result<Vec<Box<dyn Backend>>, BackendError>,
    ) -> Result<Self, Error> {
        let mut simulation = Self::before_init(model, backends)?;
        if simulation.awaits_init() {
            simulation.perform(Event::Init)?;
            simulation.is_fresh = true;
        }
        Ok(simulation)
    }

    /// The program that it runs, from which handles can be made at any time.
    pub fn program(&self) -> &Program {
        &self.model.program
    }

    /// The model that it was started from.
    pub fn model(&self) -> &Model {
        &self.model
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

    /// What another thread can stop its steps with: [`Setup::canceller`](super::Setup::canceller), or else one of its own.
    pub fn canceller(&self) -> Canceller {
        self.model.canceller.clone()
    }

    /// Runs `count` more steps.
    pub fn step(&mut self, count: u32) -> Result<Ended, Error> {
        let last = self.step.checked_add(count).filter(|last| *last <= MAX_STEP);
        let last = last.ok_or_else(|| Error::Input(format!("a run has at most {MAX_STEP} steps")))?;
        while self.step < last {
            if self.model.canceller.is_cancelled() {
                return Err(Error::Cancelled { step: self.step });
            }
            self.is_fresh = false;
            let count = if self.runners.len() == 1 { self.batch.min(last - self.step) } else { 1 };
            if self.perform(Event::Steps(self.step + 1..self.step + 1 + count))? == Ended::Until {
                return Ok(Ended::Until);
            }
        }
        Ok(Ended::AllSteps)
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
        let (routines, has_quick_trap) = (Routines::of(&model)?, model.trap.is_some());
        let code = routines.step(&model, has_quick_trap)?;
        let mut runners = Vec::new();
        for mut backend in backends(&model.layout.planes)? {
            model.reset(backend.as_mut(), true)?;
            runners.push(Runner::new(&routines, &code, backend)?);
        }
        let (step, history) = (model.first_step(), History::default());
        let mut simulation =
            Self { model, step, routines, runners, history, is_fresh: false, has_quick_trap, batch: 1 };
        simulation.model.settings.clone().iter().try_for_each(|setting| simulation.apply(setting))?;
        Ok(simulation)
    }

    /// The backend that answers questions.
    pub(crate) fn backend(&mut self) -> &mut dyn Backend {
        self.runners[0].backend.as_mut()
    }

    /// The fault that a job would have if it ran now.
    pub(crate) fn find_fault(&mut self, job: Job) -> Result<Option<Fault>, Error> {
        self.model.find_fault(self.runners[0].backend.as_mut(), job, self.step)
    }

    pub(crate) fn fault(&self, found: Option<Fault>, step: u32) -> Error {
        found.map_or_else(|| self.runners[0].unreliable(step, "that the step does not have"), Error::Fault)
    }

    /// A CPU with the state that came before `init` if that is all that has run, and whether it is.
    /// Otherwise it has the state as it is.
    pub(crate) fn copy_before_init(&mut self, options: &CpuOptions) -> Result<(Cpu, bool), Error> {
        if !self.is_fresh {
            return Ok((self.model.copy_to_cpu(self.runners[0].backend.as_mut(), options)?, false));
        }
        let mut cpu = Cpu::new(&self.model.layout.planes, options)?;
        self.model.reset(&mut cpu, true)?;
        for setting in &self.model.settings {
            let routine = cpu.prepare_shared(&self.routines.assignment(&self.model, setting)?.code)?;
            cpu.run(routine, 0..1)?;
        }
        Ok((cpu, true))
    }

    /// Runs some code on every backend. If it does not finish, they are left after the last step that did.
    pub(super) fn perform(&mut self, event: Event) -> Result<Ended, Error> {
        self.history.catch_up(&self.model, self.runners[0].backend.as_mut())?;
        let (interrupt, started) = (Interrupt::new(&self.model.canceller.0, self.history.time), Instant::now());
        let outcomes = self.runners.iter_mut().map(|runner| runner.run(&self.model, &event, &interrupt));
        let outcomes = outcomes.collect::<Result<SmallVec<_, 2>, _>>()?;
        let (time, steps) = (started.elapsed(), event.steps());
        if let Some(&Outcome::Interrupted { step, is_midway }) =
            outcomes.iter().find(|outcome| matches!(outcome, Outcome::Interrupted { .. }))
        {
            self.completed(&event, step);
            if is_midway {
                self.replay()?;
            } else {
                self.history.time += time;
            }
            return Err(Error::Cancelled { step: self.step });
        }
        if let [first, second] = &mut self.runners[..] {
            lockstep::compare(&self.model, [first, second], &outcomes, &self.history, &event)?;
        }
        self.history.time += time;
        match outcomes[0] {
            Outcome::Stopped { step } => {
                self.completed(&event, step + 1);
                Ok(Ended::Until)
            }
            Outcome::Faulted { step, .. } => self.explain_fault(&event, step).map(|()| Ended::AllSteps),
            Outcome::Finished | Outcome::Interrupted { .. } => {
                self.completed(&event, steps.end);
                if steps.len() == self.batch as usize {
                    self.batch = next_batch(self.batch, time);
                }
                Ok(Ended::AllSteps)
            }
        }
    }

    /// Goes back to before the step that faulted, and gives the fault. After a false alarm, the run can go on.
    fn explain_fault(&mut self, event: &Event, step: u32) -> Result<(), Error> {
        self.completed(event, step);
        self.replay()?;
        let fault = self.model.find_fault(self.runners[0].backend.as_mut(), event.job(&self.model), step)?;
        if fault.is_some() || !std::mem::take(&mut self.has_quick_trap) {
            return Err(self.fault(fault, step));
        }
        let exact = self.routines.step(&self.model, false)?;
        Ok(self.runners.iter_mut().try_for_each(|runner| runner.prepare_step(&exact))?)
    }

    fn replay(&mut self) -> Result<(), Error> {
        self.runners.iter_mut().try_for_each(|runner| self.history.replay(&self.model, runner))
    }

    /// Notes that the part of an event that comes before step `end` has run.
    fn completed(&mut self, event: &Event, end: u32) {
        self.history.add(event, end);
        if end > event.steps().start {
            self.step = end - 1;
        }
    }
}

/// How many steps to run at once, given that the last `steps` took `time`. Batches grow until one takes
/// a tenth of a second, so that a display or a signal is never far behind.
pub fn next_batch(steps: u32, time: Duration) -> u32 {
    let growth = Duration::from_millis(100).div_duration_f64(time).min(8.0);
    ((f64::from(steps) * growth) as u32).clamp(1, MAX_STEP)
}
