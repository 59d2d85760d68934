//! Runs a [`Plan`] through wgpu, in batches, by the rules in [`plan`](super::plan).

use super::device::Device;
use super::pipelines::Pipelines;
use super::plan::{Command, Dispatch, Params, Plan, SUBMISSION_COST, Span, Status, Transfer, flag, halt};
use super::transfer::{PARAMS_STRIDE, bytes, copy, dropped_work, failure};
use crate::backend::{BackendError, Interrupt, Outcome};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use wgpu::{BindGroup, Buffer, CommandEncoder};

/// A plan with its buffers and pipelines.
#[derive(Debug)]
pub struct Runner {
    pub plan: Arc<Plan>,
    pub buffers: Vec<Buffer>,
    device: Device,
    params: Buffer,
    pipelines: Arc<Pipelines>,
    /// For each shader, whether it is a replay that this run has needed. From then on it always follows its dispatch.
    is_needed: Vec<bool>,
    groups: FxHashMap<Vec<usize>, BindGroup>,
    /// How many dispatches the next batch may hold. All those after a halt are wasted.
    batch_limit: usize,
}

/// The most dispatches in a batch, and the most submissions' worth of them.
const BATCH_DISPATCHES: usize = 1024;
const BATCH_SUBMISSIONS: u64 = 16;

/// A place in a run.
#[derive(Clone, Debug, Default)]
struct Cursor {
    step: u32,
    phase: usize,
    command: usize,
    /// The `Repeat` of each loop under way, and the turns it has had.
    loops: SmallVec<(usize, u32), 2>,
    /// Whether a loop has gone round in this step.
    has_turned: bool,
    entry: Entry,
}

/// Where to take up a `Dispatch` command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Entry {
    #[default]
    Start,
    Resume,
    Replay,
    ResumeReplay,
}

/// One dispatch of a batch.
struct Issued {
    cursor: Cursor,
    shader: usize,
    flags: u32,
    workgroups: u32,
}

impl Runner {
    pub fn new(pipelines: Arc<Pipelines>, state: &[Buffer]) -> Result<Self, BackendError> {
        let (device, plan) = (pipelines.device.clone(), pipelines.plan.clone());
        let queue = device.queue();
        let buffers = [state, &device.allocate(&plan.buffers[plan.state_buffers..])?].concat();
        let mut groups = FxHashMap::default();
        let params = queue.guarded(|| {
            let params = queue.params(BATCH_DISPATCHES + 1);
            for dispatch in pipelines.dispatches() {
                groups.entry(dispatch.buffers.clone()).or_insert_with(|| {
                    let bound: Vec<_> =
                        [&plan.work].into_iter().chain(&dispatch.buffers).map(|&i| &buffers[i]).collect();
                    queue.group(&queue.layout(bound.len()), &params, &bound)
                });
            }
            Ok(params)
        })?;
        let is_needed = vec![false; plan.shaders.len()];
        Ok(Self { plan, buffers, device, params, pipelines, is_needed, groups, batch_limit: 64 })
    }

    pub fn run(&mut self, steps: Range<u32>, interrupt: &Interrupt) -> Result<Outcome, BackendError> {
        let mut cursor = Cursor { step: steps.start, ..Cursor::default() };
        if self.plan.phases[0].commands.is_empty() {
            return Ok(Outcome::Finished);
        }
        let mut end = steps.end;
        while cursor.step < end {
            if interrupt.is_overdue() && cursor.is_midway() {
                self.clear_work()?;
                return Ok(Outcome::Interrupted { step: cursor.step, is_midway: true });
            }
            if interrupt.is_requested() {
                end = cursor.step + 1;
            }
            let (batch, question) = self.gather(&mut cursor, end);
            let (status, answer) = self.execute(&batch, question)?;
            if status.halted == 0 {
                self.batch_limit = (self.batch_limit * 2).min(BATCH_DISPATCHES);
                if let Some((start, _)) = question {
                    cursor.command = if answer != 0 { start } else { cursor.command + 1 };
                    cursor.has_turned = true;
                }
                continue;
            }
            let halted = batch.get(status.halted as usize - 1).ok_or_else(|| failure("its memory was corrupted"))?;
            cursor = halted.cursor.clone();
            let reasons = self.scout(halted, status.reasons)?;
            if let Some(outcome) = self.recover(&mut cursor, halted.shader, reasons)? {
                return Ok(outcome);
            }
        }
        if cursor.phase == 1 {
            self.go_home(&self.plan.phases[0].homeward)?;
        }
        Ok(if end < steps.end { Outcome::Interrupted { step: end, is_midway: false } } else { Outcome::Finished })
    }

    /// Moves the cursor over a batch. If that ends at a `RepeatIf`, also gives its start and flag.
    fn gather(&self, cursor: &mut Cursor, end_step: u32) -> (Vec<Issued>, Option<(usize, Span)>) {
        let (mut batch, mut cost) = (Vec::new(), 0);
        while cursor.step < end_step {
            match self.plan.phases[cursor.phase].commands.get(cursor.command) {
                None => {
                    let phase = (cursor.phase + 1) % self.plan.phases.len();
                    *cursor = Cursor { step: cursor.step + 1, phase, ..Cursor::default() };
                }
                Some(&Command::RepeatIf { start, flag }) => return (batch, Some((start, flag))),
                Some(&Command::Repeat { start, turns }) => cursor.repeat(start, turns),
                Some(Command::Dispatch(dispatch)) => {
                    if batch.len() >= self.batch_limit || cost >= BATCH_SUBMISSIONS * SUBMISSION_COST {
                        break;
                    }
                    self.issue(dispatch, cursor, &mut batch);
                    cost += dispatch.cost;
                    cursor.command += 1;
                    cursor.entry = Entry::Start;
                }
            }
        }
        (batch, None)
    }

    fn issue(&self, dispatch: &Dispatch, cursor: &Cursor, batch: &mut Vec<Issued>) {
        let replay = dispatch.replay.filter(|&replay| self.is_needed[replay]);
        let follows = if replay.is_some() { flag::REPLAY_FOLLOWS } else { 0 };
        let (first_flags, replay_flags) = match cursor.entry {
            Entry::Start => (Some(follows), 0),
            Entry::Resume => (Some(follows | flag::RESUMING), flag::RECOVERING),
            Entry::Replay => (None, flag::RECOVERING),
            Entry::ResumeReplay => (None, flag::RESUMING),
        };
        let issued = |shader, flags| Issued { cursor: cursor.clone(), shader, flags, workgroups: dispatch.workgroups };
        batch.extend(first_flags.map(|flags| issued(dispatch.shader, flags)));
        batch.extend(replay.map(|shader| issued(shader, replay_flags)));
    }

    /// Runs a batch, and reads the status and any loop's flag.
    fn execute(&self, batch: &[Issued], question: Option<(usize, Span)>) -> Result<(Status, u32), BackendError> {
        let queue = self.device.queue();
        let mut params = vec![0; batch.len() * PARAMS_STRIDE / 4];
        for ((ticket, issued), words) in (1..).zip(batch).zip(params.chunks_mut(PARAMS_STRIDE / 4)) {
            let &Dispatch { first_row, end_row, .. } = self.dispatch_at(&issued.cursor);
            let told = [Params { zero: 0, ticket, step: issued.cursor.step, flags: issued.flags, first_row, end_row }];
            words[..size_of::<Params>() / 4].copy_from_slice(bytemuck::cast_slice(&told));
        }
        queue.write(&self.params, 0, &params)?;
        queue.write(&self.buffers[self.plan.work], 0, &[0; Status::WORDS as usize])?;
        let encoder = self.submit_all_but_last(batch);
        let status = Span { buffer: self.plan.work, start: 0, length: Status::WORDS };
        let spans: Vec<Span> = [status].into_iter().chain(question.map(|(_, flag)| flag)).collect();
        let words = queue.read_after(encoder, &self.buffers, &spans)?;
        let (status, answer) = words.split_at(Status::WORDS as usize);
        let status: Status = bytemuck::cast_slice(status)[0];
        if status.dispatches as usize != batch.len() {
            return Err(dropped_work());
        }
        Ok((status, answer.first().copied().unwrap_or(0)))
    }

    /// Encodes a batch as submissions that are each far shorter than any watchdog allows.
    fn submit_all_but_last(&self, batch: &[Issued]) -> CommandEncoder {
        let queue = self.device.queue();
        let (mut encoder, mut cost) = (queue.encoder(), 0);
        let mut open = None;
        for (index, issued) in batch.iter().enumerate() {
            let dispatch = self.dispatch_at(&issued.cursor);
            if cost > 0 && cost + dispatch.cost > SUBMISSION_COST {
                (open, cost) = (None, 0);
                queue.submit(std::mem::replace(&mut encoder, queue.encoder()));
            }
            cost += dispatch.cost;
            if !dispatch.before.is_empty() {
                open = None;
                copy(&mut encoder, &self.buffers, &dispatch.before);
            }
            let pass = open.get_or_insert_with(|| encoder.begin_compute_pass(&Default::default()).forget_lifetime());
            pass.set_pipeline(self.pipelines.get(issued.shader, dispatch));
            pass.set_bind_group(0, &self.groups[&dispatch.buffers], &[(index * PARAMS_STRIDE) as u32]);
            pass.dispatch_workgroups(issued.workgroups, 1, 1);
            if !dispatch.after.is_empty() {
                open = None;
                copy(&mut encoder, &self.buffers, &dispatch.after);
            }
        }
        encoder
    }

    /// On a software adapter, takes the first workgroup of a suspended dispatch to its end alone. If every
    /// row loops for ever, the fault then comes after one workgroup's turns. Gives all reasons so far.
    fn scout(&self, halted: &Issued, mut reasons: u32) -> Result<u32, BackendError> {
        let first = [Issued { cursor: halted.cursor.clone(), flags: flag::RESUMING, workgroups: 1, ..*halted }];
        let mut latest = if self.device.summary().software && halted.workgroups > 1 { reasons } else { 0 };
        while latest & !halt::SUSPECT == halt::SUSPENDED {
            latest = self.execute(&first, None)?.0.reasons;
            reasons |= latest;
        }
        Ok(reasons)
    }

    /// Acts on the reasons for which `shader` halted. Gives the outcome, if the run is over.
    fn recover(&mut self, cursor: &mut Cursor, shader: usize, reasons: u32) -> Result<Option<Outcome>, BackendError> {
        let step = cursor.step;
        let dispatch = self.dispatch_at(cursor).clone();
        if reasons & halt::CAPPED != 0 {
            let cap = self.device.self_test().loop_cap.map_or("some number of".into(), |cap| cap.to_string());
            return Err(failure(format!(
                "its driver caps a shader's loops at {cap} turns, and step {step} needs more"
            )));
        }
        if reasons & halt::FAULT != 0 {
            self.clear_work()?;
            return Ok(Some(Outcome::Faulted { step, check: None }));
        }
        if reasons & halt::STOP != 0 {
            self.go_home(&dispatch.homeward)?;
            return Ok(Some(Outcome::Stopped { step }));
        }
        if let Some(replay) = dispatch.replay.filter(|_| reasons & halt::SUSPECT != 0) {
            self.is_needed[replay] = true;
        }
        cursor.entry = match (reasons & halt::SUSPENDED != 0, shader == dispatch.shader) {
            (true, true) => Entry::Resume,
            (true, false) => Entry::ResumeReplay,
            (false, _) => Entry::Replay,
        };
        self.batch_limit = 1;
        Ok(None)
    }

    /// Discards the totals and the suspended loops of a step that was left midway.
    fn clear_work(&self) -> Result<(), BackendError> {
        let mut encoder = self.device.queue().encoder();
        encoder.clear_buffer(&self.buffers[self.plan.work], 0, Some(bytes(self.plan.buffers[self.plan.work])));
        self.device.queue().confirm(encoder)
    }

    fn go_home(&self, transfers: &[Transfer]) -> Result<(), BackendError> {
        let mut encoder = self.device.queue().encoder();
        copy(&mut encoder, &self.buffers, transfers);
        self.device.queue().confirm(encoder)
    }

    fn dispatch_at(&self, cursor: &Cursor) -> &Dispatch {
        match &self.plan.phases[cursor.phase].commands[cursor.command] {
            Command::Dispatch(dispatch) => dispatch,
            _ => unreachable!("only dispatches are issued"),
        }
    }
}

impl Cursor {
    /// Whether some of its step has run.
    fn is_midway(&self) -> bool {
        self.has_turned || self.command > 0 || self.entry != Entry::Start
    }

    /// Ends a turn of the loop whose `Repeat` the cursor is at.
    fn repeat(&mut self, start: usize, turns: u32) {
        let mut taken = 1;
        if let Some(&(_, before)) = self.loops.last().filter(|(command, _)| *command == self.command) {
            self.loops.pop();
            taken += before;
        }
        if taken < turns {
            self.loops.push((self.command, taken));
            (self.command, self.has_turned) = (start, true);
        } else {
            self.command += 1;
        }
    }
}
