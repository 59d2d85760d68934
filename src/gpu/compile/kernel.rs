//! Gives each task its shaders, its threads, and its share of the work buffer.
//!
//! The work buffer holds the status, then the single values that pass between tasks, then a region
//! that each task lays out for itself and leaves all zeros: sums, least keys, marks and saved variables.

use super::bind::{Bindings, Views};
use super::expander::Expander;
use super::schedule::{Pass, Serial, Task};
use super::{Buffers, Cost, Target};
use crate::backend::BackendError;
use crate::gpu::plan::{Dispatch, SUBMISSION_COST, Status};
use crate::gpu::shader::{self, Accumulator, Context, FOLD_THREADS, Floats, Geometry, Shader, WORKGROUP, sum_words};
use crate::ir::{Each, Effect, Inst, Reduction, Scatter, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub struct Kernels<'a> {
    expander: Expander<'a>,
    /// The address of each value that one task defines and another uses.
    slots: FxHashMap<Value, u32>,
    shaders: Vec<String>,
    stages: Vec<u32>,
    work_words: u32,
    /// The last pass's reductions, for the next serial task.
    uncollected: Vec<(Effect, Accumulator)>,
}

/// The most words that a pass's scatters may take together.
pub fn scatter_room(target: &Target) -> u32 {
    (target.binding_words / 2).min(1 << 24)
}

/// Enough threads to fill a large GPU.
const BUSY_THREADS: u32 = 1 << 16;
const MOST_THREADS: u32 = 1 << 21;

impl<'a> Kernels<'a> {
    pub fn new(tasks: &[Task], expander: Expander<'a>) -> Self {
        let mut slots = FxHashMap::default();
        for value in tasks.iter().flat_map(imports).filter(|&value| !expander.leaves.contains(value)) {
            let address = Status::WORDS + slots.len() as u32;
            slots.entry(value).or_insert(address);
        }
        let work_words = Status::WORDS + slots.len() as u32;
        Self { expander, slots, shaders: vec![], stages: vec![], work_words, uncollected: vec![] }
    }

    pub fn buffers(&mut self) -> &mut Buffers {
        &mut self.expander.buffers
    }

    /// The length of every buffer, with the work buffer last, and the shaders.
    pub fn finish(self) -> (Vec<u32>, Vec<String>) {
        ([self.expander.buffers.lengths(), &self.stages, &[self.work_words]].concat(), self.shaders)
    }

    pub fn serial(&mut self, serial: &Serial) -> Result<Dispatch, BackendError> {
        let bindings = self.bind(&serial.views)?;
        let collected = std::mem::take(&mut self.uncollected);
        let geometry = Geometry { threads: 1, rows_each: 1, marks: self.free_start() };
        let shader = shader::serial(&self.context(&bindings), &serial.body, &collected, serial.cost.is_long());
        let shader = self.add(&shader, &geometry)?;
        let cost = serial.cost.work.min(Cost::INVOCATION_WORK).saturating_mul(IDLE_THREADS);
        let homeward = self.expander.buffers.homeward();
        Ok(Dispatch { workgroups: 1, cost, homeward, ..self.dispatch(shader, &bindings, 0..1) })
    }

    /// A scatter with too many targets to hold at once takes them a window at a time.
    pub fn pass(&mut self, pass: &Pass) -> Result<Vec<Dispatch>, BackendError> {
        let [Effect::Scatter(scatter)] = &pass.each.effects[..] else { return self.pass_into(pass, 0..u32::MAX) };
        let window = floor_to_power(scatter_room(self.expander.target) / (sum_words(scatter.number) + 1));
        let length = self.expander.buffers.length(scatter.planes[0]);
        let fits =
            u64::from(length) * u64::from(sum_words(scatter.number) + 1) <= scatter_room(self.expander.target).into();
        if fits {
            return self.pass_into(pass, 0..u32::MAX);
        }
        let passes: Result<Vec<_>, _> =
            windows(0..length, window).map(|targets| self.pass_into(pass, targets)).collect();
        Ok(passes?.concat())
    }

    /// The dispatches of a pass whose scatters reach only `targets`.
    fn pass_into(&mut self, pass: &Pass, targets: Range<u32>) -> Result<Vec<Dispatch>, BackendError> {
        let (each, target) = (&pass.each, self.expander.target);
        let mut bindings = self.bind(&pass.views(&self.expander.buffers))?;
        if let Some(&rows) = self.expander.windows.get(&each.row) {
            bindings.window = bindings.window.min(rows);
        }
        let row = Cost::of_row(&each.body, &each.effects, target);
        let long = (row.repeated(fewest_rows(each).into()) + Cost::of_totals(&each.effects)).is_long();
        let (mut accumulators, key_words) = self.accumulators(each, &targets);
        let keys = accumulators.iter().flatten().map(Accumulator::end).max().unwrap_or(self.free_start());
        let rows_each = if long { 1 } else { rows_each(each, row).min(bindings.window / WORKGROUP) };
        place_keys(each, &mut accumulators, keys, key_words);

        let generate = |floats| shader::pass(&self.context(&bindings), pass, &accumulators, floats, long);
        let first = generate(if target.native { Floats::Native } else { Floats::Soft });
        let replay = first.may_defer.then(|| generate(Floats::Replay));
        let saved_words = first.saved_words.max(replay.as_ref().map_or(0, |replay| replay.saved_words));

        // Few enough threads run at once that each has a large budget, and so is seldom suspended.
        let work = if long { (16 * row.size).max(1 << 18) } else { row.work.max(1) * u64::from(rows_each) };
        let room = target.binding_words.saturating_sub(keys).min(1 << 23) / (key_words + 1 + saved_words);
        let most = if key_words > 0 { BUSY_THREADS } else { MOST_THREADS };
        let limit = room.min(most).min(bindings.window / rows_each).min(clamp_to_u32(SUBMISSION_COST / work));
        let window = floor_to_power(limit.max(WORKGROUP)) * rows_each;
        let threads = workgroups(window.min(each.capacity), rows_each) * WORKGROUP;
        let geometry = Geometry { threads, rows_each, marks: keys + threads * key_words };

        let shader = self.add(&first, &geometry)?;
        let replay = replay.map(|replay| self.add(&replay, &geometry)).transpose()?;
        let work = if long { Cost::budget(threads) } else { work };
        let dispatch = |rows: Range<u32>| {
            let workgroups = workgroups(rows.end - rows.start, rows_each);
            let cost = work * u64::from(workgroups * WORKGROUP).max(IDLE_THREADS);
            Dispatch { replay, workgroups, cost, ..self.dispatch(shader, &bindings, rows) }
        };
        let mut dispatches: Vec<Dispatch> = windows(0..each.capacity, window).map(dispatch).collect();
        if key_words > 0 && threads > FOLD_THREADS {
            dispatches.push(self.fold(keys, key_words, threads)?);
        }
        for (effect, accumulator) in each.effects.iter().zip(accumulators) {
            match (effect, accumulator) {
                (Effect::Scatter(scatter), Some(sums)) => dispatches.extend(self.settle(scatter, &sums)?),
                (Effect::Reduce { reduction: Reduction::Least, .. }, Some(keys)) => {
                    self.uncollected.push((effect.clone(), Accumulator { copies: threads.min(FOLD_THREADS), ..keys }));
                }
                (_, accumulator) => self.uncollected.extend(accumulator.map(|sums| (effect.clone(), sums))),
            }
        }
        Ok(dispatches)
    }

    /// Places the sums of each effect that has any, and counts the words of a thread's least keys.
    /// Threads share several copies of a sum, so that few of them wait for the same word.
    fn accumulators(&self, each: &Each, targets: &Range<u32>) -> (Vec<Option<Accumulator>>, u32) {
        let (mut address, mut key_words) = (self.free_start(), 0);
        let spare = (self.expander.target.binding_words / 64 / each.effects.len().max(1) as u32).min(1 << 18);
        let mut place = |effect: &Effect| {
            let (number, targets, most) = match effect {
                Effect::Write { .. } | Effect::Place { .. } => return None,
                Effect::Reduce { reduction: Reduction::Least, .. } => {
                    key_words += 3;
                    return None;
                }
                Effect::Reduce { reduction: Reduction::Sum(number), .. } => (*number, 0..1, each.capacity >> 14),
                Effect::Scatter(scatter) => {
                    let end = targets.end.min(self.expander.buffers.length(scatter.planes[0]));
                    (scatter.number, targets.start..end, each.capacity / end.max(1) / 256)
                }
            };
            let words = sum_words(number) + 1;
            let stride = (targets.end - targets.start) * words;
            let affordable = (spare / stride.max(1)).min(8192 / words / each.effects.len() as u32);
            let copies = floor_to_power(most.min(affordable).clamp(1, WORKGROUP));
            let accumulator = Accumulator { address, stride, copies, targets };
            address = accumulator.end();
            Some(accumulator)
        };
        (each.effects.iter().map(&mut place).collect(), key_words)
    }

    /// Reduces the keys of all the threads to [`FOLD_THREADS`] keys, among which is the least.
    fn fold(&mut self, keys: u32, key_words: u32, threads: u32) -> Result<Dispatch, BackendError> {
        let bindings = self.bind(&Views::default())?;
        let shader = shader::fold(&self.context(&bindings), keys, key_words, threads);
        let shader = self.add(&shader, &Geometry::default())?;
        let workgroups = key_words / 3 * FOLD_THREADS / WORKGROUP;
        Ok(Dispatch { workgroups, cost: 10_000 * IDLE_THREADS, ..self.dispatch(shader, &bindings, 0..0) })
    }

    /// Adds a scatter's sums to its targets.
    fn settle(&mut self, scatter: &Scatter, sums: &Accumulator) -> Result<Vec<Dispatch>, BackendError> {
        if sums.targets.is_empty() {
            return Ok(Vec::new());
        }
        let mut views = Views::default();
        scatter.planes.iter().for_each(|&plane| views.add(plane, false, true));
        let bindings = self.bind(&views)?;
        let shader = shader::settle(&self.context(&bindings), scatter, sums);
        let shader = self.add(&shader, &Geometry { marks: sums.end(), ..Geometry::default() })?;
        let dispatch = |rows: Range<u32>| {
            let workgroups = workgroups(rows.end - rows.start, 1);
            let work = u64::from((sums.copies + 2) * sum_words(scatter.number)) * 30;
            let cost = work * u64::from(workgroups * WORKGROUP).max(IDLE_THREADS);
            Dispatch { workgroups, cost, ..self.dispatch(shader, &bindings, rows) }
        };
        Ok(windows(sums.targets.clone(), bindings.window.min(MOST_THREADS)).map(dispatch).collect())
    }

    fn free_start(&self) -> u32 {
        Status::WORDS + self.slots.len() as u32
    }

    fn context<'b>(&'b self, bindings: &'b Bindings) -> Context<'b> {
        Context { target: self.expander.target, leaves: &self.expander.leaves, slots: &self.slots, bindings }
    }

    fn bind(&mut self, views: &Views) -> Result<Bindings, BackendError> {
        let bindings = Bindings::new(views, &self.expander.buffers, self.expander.target)?;
        self.stages.resize(self.stages.len().max(bindings.stages.len()), 0);
        self.stages.iter_mut().zip(&bindings.stages).for_each(|(length, &needed)| *length = needed.max(*length));
        Ok(bindings)
    }

    /// Gives a shader its number, and its room in the work buffer.
    fn add(&mut self, shader: &Shader, geometry: &Geometry) -> Result<usize, BackendError> {
        let end = u64::from(geometry.marks) + u64::from(geometry.threads) * u64::from(1 + shader.saved_words);
        if end > self.expander.target.binding_words.into() {
            return Err(BackendError::Limit(
                "one statement needs more working memory than this adapter can bind".into(),
            ));
        }
        self.work_words = self.work_words.max(end as u32);
        let source = shader.link(geometry, self.expander.target);
        Ok(self.shaders.iter().position(|other| *other == source).unwrap_or_else(|| {
            self.shaders.push(source);
            self.shaders.len() - 1
        }))
    }

    fn dispatch(&self, shader: usize, bindings: &Bindings, rows: Range<u32>) -> Dispatch {
        let (before, after) = bindings.transfers(&self.expander.buffers, &rows);
        Dispatch {
            shader,
            replay: None,
            buffers: bindings.buffers(&self.expander.buffers, rows.start),
            workgroups: 0,
            first_row: rows.start,
            end_row: rows.end,
            cost: 0,
            before,
            after,
            homeward: Vec::new(),
        }
    }
}

/// A dispatch of fewer threads than this takes as long as one of this many.
const IDLE_THREADS: u64 = 1024;

/// The values from other tasks that a task reads.
fn imports(task: &Task) -> Vec<Value> {
    match task {
        Task::Pass(Pass { prelude, each }) => {
            shader::free_values(&[&prelude[..], &[Inst::from(each.clone())]].concat())
        }
        Task::Serial(serial) => shader::free_values(&serial.body),
        _ => Vec::new(),
    }
}

/// Gives each `Least` three of every thread's `key_words`, which start at `keys`.
fn place_keys(each: &Each, accumulators: &mut [Option<Accumulator>], keys: u32, key_words: u32) {
    let is_least = |effect: &Effect| matches!(effect, Effect::Reduce { reduction: Reduction::Least, .. });
    let leasts = each.effects.iter().zip(accumulators).filter(|(effect, _)| is_least(effect));
    for (address, (_, accumulator)) in (keys..).step_by(3).zip(leasts) {
        *accumulator = Some(Accumulator { address, stride: key_words, copies: 0, targets: 0..1 });
    }
}

/// How many rows a thread takes, to spread the cost of starting it and of handing on its sums.
fn rows_each(each: &Each, row: Cost) -> u32 {
    let reduces = each.effects.iter().any(|effect| matches!(effect, Effect::Reduce { .. }));
    let wanted = if reduces { (each.capacity >> 14).min(256) } else { (each.capacity / BUSY_THREADS).min(16) };
    let affordable = (Cost::FIXED_TURNS / 2 / (row.turns + 1)).min(Cost::INVOCATION_WORK / 64 / row.work.max(1));
    floor_to_power(wanted.min(clamp_to_u32(affordable)).max(fewest_rows(each)))
}

fn fewest_rows(each: &Each) -> u32 {
    if shader::shared_draws(each).is_empty() { 1 } else { 4 }
}

fn workgroups(rows: u32, rows_each: u32) -> u32 {
    rows.div_ceil(WORKGROUP * rows_each)
}

fn windows(rows: Range<u32>, length: u32) -> impl Iterator<Item = Range<u32>> {
    let end = rows.end;
    rows.step_by(length as usize).map(move |first| first..first.saturating_add(length).min(end))
}

fn floor_to_power(number: u32) -> u32 {
    1 << number.ilog2()
}

fn clamp_to_u32(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}
