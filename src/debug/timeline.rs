//! Moves a simulation to any statement of any step, forwards by running and backwards by replay.

use crate::backend::{Interrupt, Outcome, Part};
use crate::check::program::{Expr, Statement};
use crate::ir::lower::tools::{Pause, PausePoint, Subject, Tools, WHOLE_STEP};
use crate::ir::lower::{Job, Lowered, Lowering};
use crate::source::Span;
use crate::{Data, Error, Fault, Simulation, Snapshot, next_batch};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The snapshots take at most this much memory, or that of two if the state is larger than half of it.
const SNAPSHOT_BYTES: usize = 512 << 20;
const MOST_SNAPSHOTS: usize = 64;

/// How much running may lie between two snapshots.
const SNAPSHOT_TIME: Duration = Duration::from_millis(200);

/// A moment in a run: `ran` statements into a step. Step 0 is `init`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub step: u32,
    pub ran: u32,
}

impl Position {
    pub const BEFORE_INIT: Position = Position { step: 0, ran: 0 };

    pub fn after(step: u32) -> Self {
        Self { step, ran: WHOLE_STEP }
    }

    pub fn is_between_steps(self) -> bool {
        self.ran == WHOLE_STEP
    }

    /// The step that the next statement belongs to.
    pub fn next_step(self) -> u32 {
        self.step + u32::from(self.is_between_steps())
    }
}

/// What to look out for on the way. A replay looks out for nothing.
#[derive(Clone, Copy, Default)]
pub struct Lookout<'a> {
    /// Whether the model's trap and assertions apply.
    pub is_live: bool,
    pub breakpoints: &'a [Span],
    pub until: Option<&'a Expr>,
    pub interrupt: Option<&'a Arc<AtomicBool>>,
    pub subject: Option<&'a Subject>,
    pub inspect: Option<(Span, &'a Expr)>,
}

impl Lookout<'_> {
    fn take_interrupt(&self) -> bool {
        self.interrupt.is_some_and(|flag| flag.swap(false, Ordering::Relaxed))
    }
}

/// Why the timeline stopped moving.
pub enum Halt {
    Arrived,
    Breakpoint,
    Until,
    Interrupted,
    Fault(Fault),
}

/// One run of one routine.
pub struct Run {
    pub lowered: Rc<Lowered>,
    pub outputs: Vec<Vec<u32>>,
    /// The step whose outputs these are.
    pub step: u32,
    /// How many steps it ran, of which that was the last.
    pub steps: u32,
}

pub struct Timeline {
    pub simulation: Simulation,
    position: Position,
    /// The statement that runs next, when within a step.
    pub next: Option<PausePoint>,
    /// In order. Each was taken before any edit at its position, and the first is where the run starts.
    snapshots: Vec<(Position, Snapshot)>,
    /// The host's statements, in order.
    edits: Vec<(Position, Statement)>,
    /// How long it would take to come here from the last snapshot.
    unsaved: Duration,
    /// The last run that had outputs to give.
    pub last_run: Option<Run>,
    /// The last step that wrote the subject.
    pub wrote: Option<u32>,
}

impl Timeline {
    pub fn new(mut simulation: Simulation, position: Position) -> Result<Self, Error> {
        let (snapshots, unsaved) = (vec![(position, simulation.snapshot()?)], Duration::ZERO);
        Ok(Self {
            simulation,
            position,
            next: None,
            snapshots,
            edits: Vec::new(),
            unsaved,
            last_run: None,
            wrote: None,
        })
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// The value that an expression has here. It uses no locals.
    pub fn evaluate(&mut self, expr: Expr) -> Result<Data, Error> {
        self.simulation.evaluate(&self.simulation.model.query_of(expr))
    }

    /// The positions of the snapshots, in order.
    pub fn landmarks(&self) -> Vec<Position> {
        self.snapshots.iter().map(|(position, _)| *position).collect()
    }

    /// Goes back for good: edits after `target` are undone. Gives how many there were.
    pub fn rewind(&mut self, target: Position) -> Result<usize, Error> {
        let kept = self.edits.partition_point(|(position, _)| *position <= target);
        let undone = self.edits.split_off(kept);
        if let Some((first, _)) = undone.first() {
            self.forget_after(*first);
        }
        self.go_to(target).map(|()| undone.len())
    }

    /// Runs one of the host's statements here, and again in every replay.
    pub fn edit(&mut self, statement: Statement) -> Result<(), Error> {
        let position = self.position;
        if let Some(fault) = self.simulation.find_fault(Job::Execute(&statement))? {
            return Err(Error::Fault(fault));
        }
        self.forget_after(position);
        self.edits.push((position, statement));
        self.go_to(position)
    }

    /// The value of an expression that may use the locals in scope before `statement`, which runs next.
    pub fn inspect(&mut self, statement: Span, expr: &Expr) -> Result<Data, Error> {
        let (here, lookout) = (self.position, Lookout { inspect: Some((statement, expr)), ..Lookout::default() });
        self.go_to_start_of(here.step)?;
        match self.execute_steps(here.step..=here.step, [here.ran, WHOLE_STEP], true, lookout)? {
            (Outcome::Faulted { check: Some(check), .. }, lowered) => {
                self.go_to(here)?;
                Err(Error::Fault(self.simulation.model.fault(&lowered.sites, &check, here.step == 0, here.step)))
            }
            (_, lowered) => {
                let next = lowered.points[self.word(self.simulation.model.pause.next)? as usize].clone();
                self.arrive(here, Some(next));
                Ok(Data::from_outputs(expr, self.last_run.take().expect("an inspection leaves its run").outputs))
            }
        }
    }

    fn forget_after(&mut self, position: Position) {
        self.snapshots.retain(|(taken, _)| *taken <= position);
    }

    /// Comes to a position that has been reached before.
    pub fn go_to(&mut self, target: Position) -> Result<(), Error> {
        self.replay(target, target, Lookout::default())
    }

    /// Goes from the last snapshot at or before `from` to `target`.
    pub fn replay(&mut self, from: Position, target: Position, lookout: Lookout) -> Result<(), Error> {
        let (position, snapshot) =
            self.snapshots.iter().rfind(|(taken, _)| *taken <= from).unwrap_or(&self.snapshots[0]).clone();
        self.simulation.restore(&snapshot)?;
        self.arrive(position, None);
        self.unsaved = Duration::ZERO;
        self.apply_edits(lookout)?;
        if target == Position::BEFORE_INIT {
            return self.run_steps(0..=0, 0, 0, lookout).map(drop);
        }
        self.run_on(target, 0, lookout).map(drop)
    }

    /// Runs on to `target`, unless something stops it first.
    pub fn advance(&mut self, target: Position, lookout: Lookout) -> Result<Halt, Error> {
        let from = self.position;
        if from.is_between_steps() {
            return self.run_on(target, 0, lookout);
        }
        self.go_to_start_of(from.step)?;
        self.run_on(target, from.ran + 1, lookout)
    }

    fn go_to_start_of(&mut self, step: u32) -> Result<(), Error> {
        match step.checked_sub(1) {
            Some(before) => self.go_to(Position::after(before)),
            None => self.simulation.restore(&self.snapshots[0].1).map(|()| self.position = Position::BEFORE_INIT),
        }
    }

    /// Runs from the start of a step. In that step, breakpoints count once `armed` statements have run.
    fn run_on(&mut self, target: Position, mut armed: u32, lookout: Lookout) -> Result<Halt, Error> {
        let mut batch = 1;
        while self.position < target {
            if armed == 0 && lookout.take_interrupt() {
                return Ok(Halt::Interrupted);
            }
            // A step that is cut short or edited runs alone, and a batch ends where an edit is due.
            let first = self.position.next_step();
            let edit = self.edits.iter().map(|(position, _)| *position).find(|position| position.step >= first);
            let goal = edit.map_or(target, |edit| edit.min(target));
            let reach = goal.step.saturating_sub(u32::from(!goal.is_between_steps()));
            let last = if armed > 0 || first == 0 { first } else { reach.min(first + (batch - 1)).max(first) };
            let (limit, started) = (if last == target.step { target.ran } else { WHOLE_STEP }, Instant::now());
            let halt = self.run_steps(first..=last, limit, std::mem::take(&mut armed), lookout)?;
            batch = next_batch(last - first + 1, started.elapsed());
            self.unsaved += started.elapsed();
            if self.position.is_between_steps() && !matches!(halt, Some(Halt::Fault(_))) {
                // A replay saves where it ends, since the next move is likely to start there too.
                if self.unsaved > SNAPSHOT_TIME || (!lookout.is_live && last + 1 >= target.next_step()) {
                    self.save()?;
                }
                self.apply_edits(lookout)?;
            }
            if let Some(halt) = halt {
                return Ok(halt);
            }
        }
        Ok(Halt::Arrived)
    }

    /// Runs some steps, the last of them for `limit` statements.
    fn run_steps(
        &mut self,
        steps: RangeInclusive<u32>,
        limit: u32,
        armed: u32,
        lookout: Lookout,
    ) -> Result<Option<Halt>, Error> {
        let last = *steps.end();
        match self.execute_steps(steps, [limit, armed], false, lookout)? {
            (Outcome::Finished, _) => self.arrive(Position::after(last), None),
            (Outcome::Interrupted { step, .. }, _) => {
                lookout.take_interrupt();
                self.go_to(step.checked_sub(1).map_or(Position::BEFORE_INIT, Position::after))?;
                return Ok(Some(Halt::Interrupted));
            }
            (Outcome::Stopped { step }, run) => {
                let planes = self.simulation.model.pause;
                let ran = if run.points.is_empty() { WHOLE_STEP } else { self.word(planes.started)? };
                let next =
                    if ran == WHOLE_STEP { None } else { Some(run.points[self.word(planes.next)? as usize].clone()) };
                let halt = match &next {
                    Some(next) if lookout.breakpoints.contains(&next.span) => Halt::Breakpoint,
                    Some(_) => Halt::Arrived,
                    None => Halt::Until,
                };
                self.arrive(Position { step, ran }, next);
                return Ok(Some(halt));
            }
            (Outcome::Faulted { step, .. }, _) => return self.stop_at_fault(step, lookout).map(Some),
        }
        Ok(None)
    }

    /// Comes to just before the statement that faults in `step`.
    fn stop_at_fault(&mut self, step: u32, lookout: Lookout) -> Result<Halt, Error> {
        self.go_to_start_of(step)?;
        let (outcome, lowered) =
            self.execute_steps(step..=step, [WHOLE_STEP; 2], true, Lookout { interrupt: None, ..lookout })?;
        let Outcome::Faulted { check: Some(check), .. } = outcome else {
            return Err(self.simulation.fault(None, step));
        };
        let fault = self.simulation.model.fault(&lowered.sites, &check, step == 0, step);
        let started = self.word(self.simulation.model.pause.started)?;
        self.go_to(Position { step, ran: if started == WHOLE_STEP { started } else { started.saturating_sub(1) } })?;
        Ok(Halt::Fault(fault))
    }

    fn execute_steps(
        &mut self,
        steps: RangeInclusive<u32>,
        [limit, armed]: [u32; 2],
        explain: bool,
        lookout: Lookout,
    ) -> Result<(Outcome, Rc<Lowered>), Error> {
        let model = &self.simulation.model;
        let within =
            self.edits.iter().filter(|(position, _)| position.step == *steps.start() && !position.is_between_steps());
        let edits: Vec<_> = within.map(|(position, statement)| (position.ran, statement.clone())).collect();
        let pause =
            Pause { planes: model.pause, breakpoints: lookout.breakpoints, edits: &edits, inspect: lookout.inspect };
        // The log of one step says how many statements ran before one that moves rows.
        let counts = lookout.subject.is_some() && steps.start() == steps.end();
        let pauses = explain || counts || limit != WHOLE_STEP || !edits.is_empty() || !lookout.breakpoints.is_empty();
        let trap = model.trap.filter(|_| lookout.is_live);
        let tools = Tools { pause: pauses.then_some(pause), trap, subject: lookout.subject, ..Tools::default() };
        let assertions = if lookout.is_live { &model.assertions[..] } else { &[] };
        let job =
            if *steps.start() == 0 { Job::Init } else { Job::Step { assertions, rings: &[], until: lookout.until } };
        let (planes, lowered) =
            (model.pause, Rc::new(model.lower(Lowering { explain, tools, ..model.lowering() }, job)?));
        self.simulation.backend().fill(planes.limit, limit)?;
        self.simulation.backend().fill(planes.armed, armed)?;
        Ok((self.execute(lowered.clone(), steps, lookout)?, lowered))
    }

    fn apply_edits(&mut self, lookout: Lookout) -> Result<(), Error> {
        let here = self.edits.iter().filter(|(position, _)| *position == self.position && position.is_between_steps());
        for (position, statement) in here.cloned().collect::<Vec<_>>() {
            let (model, tools) = (&self.simulation.model, Tools { subject: lookout.subject, ..Tools::default() });
            let lowered = model.lower(Lowering { tools, ..model.lowering() }, Job::Execute(&statement))?;
            self.execute(Rc::new(lowered), position.step..=position.step, Lookout { interrupt: None, ..lookout })?;
        }
        Ok(())
    }

    fn execute(
        &mut self,
        lowered: Rc<Lowered>,
        steps: RangeInclusive<u32>,
        lookout: Lookout,
    ) -> Result<Outcome, Error> {
        let (wrote, backend) = (self.simulation.model.pause.wrote, self.simulation.backend());
        backend.fill(wrote, 0)?;
        let routine = backend.prepare(&lowered.routine)?;
        let interrupt = lookout.interrupt.map_or_else(Interrupt::never, |flag| Interrupt::new(flag, Duration::ZERO));
        let outcome = backend.run_until(routine, *steps.start()..steps.end() + 1, &interrupt)?;
        let outputs = backend.finish(routine)?;
        let wrote = self.word(wrote)?.checked_sub(1);
        if wrote.is_some() || lookout.inspect.is_some() {
            (self.wrote, self.last_run) =
                (wrote, Some(Run { lowered, outputs, step: *steps.end(), steps: steps.end() - steps.start() + 1 }));
        }
        Ok(outcome)
    }

    fn arrive(&mut self, position: Position, next: Option<PausePoint>) {
        (self.position, self.next, self.simulation.step) = (position, next, position.step);
    }

    fn word(&mut self, plane: u32) -> Result<u32, Error> {
        Ok(self.simulation.backend().read(&[Part { plane, rows: 0..1 }])?[0][0])
    }

    /// Takes a snapshot. If there are too many, the one goes whose loss leaves the smallest gap for its distance.
    fn save(&mut self) -> Result<(), Error> {
        self.unsaved = Duration::ZERO;
        if self.snapshots.iter().any(|(taken, _)| *taken == self.position) {
            return Ok(());
        }
        let bytes = 4 * self.simulation.model.state_words();
        if self.snapshots.len() >= (SNAPSHOT_BYTES / bytes).clamp(2, MOST_SNAPSHOTS) {
            let here = self.position.step;
            let step = |index: usize| self.snapshots.get(index).map_or(here, |(taken, _)| taken.step);
            let loss = |index: &usize| {
                f64::from(step(index + 1).abs_diff(step(index - 1))) / f64::from(step(*index).abs_diff(here).max(1))
            };
            let least = (1..self.snapshots.len()).min_by(|a, b| loss(a).total_cmp(&loss(b)));
            self.snapshots.remove(least.expect("there are two snapshots"));
        }
        let place = self.snapshots.partition_point(|(taken, _)| *taken < self.position);
        self.snapshots.insert(place, (self.position, self.simulation.snapshot()?));
        Ok(())
    }
}
