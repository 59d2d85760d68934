//! Cuts a routine into the tasks that become dispatches.
//!
//! Single code and small passes merge into *serial* tasks, which one invocation runs. A `When` around a
//! larger pass becomes a guard that the device tests, and a `Loop` around one is left to the host.

use super::bind::{Bindings, Views};
use super::expander::Expander;
use super::prelude::overtake;
use super::{Buffers, Cost};
use crate::ir::{Block, Each, Effect, Inst, Loop, Plane, Value};
use crate::ops::Op;
use rustc_hash::FxHashMap;

#[derive(Debug)]
pub enum Task {
    Serial(Serial),
    Pass(Pass),
    /// A state plane and its shadow change places.
    Swap(Plane, Plane),
    LoopStart,
    /// Unless the turns are known, `flag` holds whether to go round again.
    LoopEnd {
        turns: Option<u32>,
        flag: Plane,
    },
}

#[derive(Debug)]
pub struct Pass {
    /// A little single code, which every thread runs for itself first.
    pub prelude: Block,
    pub each: Each,
}

impl Pass {
    pub fn views(&self, buffers: &Buffers) -> Views {
        let mut views = Views::of_pass(&self.each, buffers);
        self.prelude.iter().for_each(|inst| views.add_within(inst, None));
        views
    }
}

#[derive(Debug, Default)]
pub struct Serial {
    /// Whether it begins by collecting the reductions of the pass before it.
    pub collects: bool,
    pub body: Block,
    pub views: Views,
    pub cost: Cost,
}

/// A pass that does more than this is worth a dispatch. One that is larger than `SMALL_SIZE` compiles
/// much sooner as a pass, where its floats are native.
const SMALL_WORK: u64 = 30_000;
const SMALL_SIZE: u64 = 2_000;

/// Drivers take more than proportionally longer to compile a longer shader.
const SERIAL_SIZE: u64 = 8_000;

pub fn schedule(mut body: Block, expander: &mut Expander) -> Vec<Task> {
    expander.leaves.add(&body);
    expander.store_long_tables(&mut body);
    let mut scheduler = Scheduler { expander, tasks: vec![], serial: Serial::default(), shadows: FxHashMap::default() };
    body.into_iter().for_each(|inst| scheduler.outermost(inst));
    scheduler.end_serial();
    scheduler.tasks
}

struct Scheduler<'a, 'b> {
    expander: &'a mut Expander<'b>,
    tasks: Vec<Task>,
    serial: Serial,
    shadows: FxHashMap<Plane, Plane>,
}

impl Scheduler<'_, '_> {
    fn outermost(&mut self, mut inst: Inst) {
        let swaps = self.double_buffer(&mut inst);
        let mut expanded = Block::new();
        self.expander.expand(inst, &mut expanded);
        self.block(expanded, None);
        swaps.into_iter().for_each(|task| self.push(task));
    }

    /// If a pass gathers a state plane and writes it, makes it write a second plane, the *shadow*, and then swaps the
    /// two. That saves a copy, but suits only a pass that runs in every step.
    fn double_buffer(&mut self, inst: &mut Inst) -> Vec<Task> {
        let small = self.is_small(inst);
        let (Inst::Each(each), false) = (inst, small) else { return Vec::new() };
        let gathered = each.gathered();
        let buffers = &mut self.expander.buffers;
        let redirect = |effect: &mut Effect| match effect {
            Effect::Write { plane: plane @ Plane::State(_), .. } if gathered.contains(plane) => {
                let shadow = *self.shadows.entry(*plane).or_insert_with(|| buffers.add_scratch(buffers.length(*plane)));
                Some(Task::Swap(std::mem::replace(plane, shadow), shadow))
            }
            _ => None,
        };
        each.effects.iter_mut().filter_map(redirect).collect()
    }

    /// `guard` says whether the block runs at all.
    fn block(&mut self, block: Block, guard: Option<Value>) {
        for inst in block {
            let serial = self.is_small(&inst) && (inst.body().is_none() || self.fits(&Serial::default(), &inst));
            match inst {
                Inst::Constant { .. } | Inst::Step { .. } => {}
                Inst::Each(each) if !serial => self.pass(*each, guard),
                Inst::Loop(repeat) if !serial => self.host_loop(*repeat, guard),
                Inst::When { condition, body } if !serial => {
                    let guard = self.guarded(condition, guard);
                    self.block(body, Some(guard));
                }
                inst => self.single(inst, guard),
            }
        }
    }

    /// Whether every pass in the instruction is better run by one invocation.
    fn is_small(&self, inst: &Inst) -> bool {
        let Inst::Each(each) = inst else { return inst.body().into_iter().flatten().all(|inst| self.is_small(inst)) };
        let cost = Cost::of(inst, self.expander.target);
        let scatters = each.effects.iter().any(|effect| matches!(effect, Effect::Scatter(_)));
        !scatters && cost.work <= SMALL_WORK && cost.size <= SMALL_SIZE
    }

    /// Whether a serial task has bindings enough for another instruction.
    fn fits(&self, serial: &Serial, inst: &Inst) -> bool {
        let mut views = serial.views.clone();
        views.add_within(inst, None);
        Bindings::fit_directly(&views, &self.expander.buffers, self.expander.target)
    }

    fn single(&mut self, inst: Inst, guard: Option<Value>) {
        let cost = Cost::of(&inst, self.expander.target);
        let mut touches_planes = inst.has_writes();
        inst.walk(&mut |inst| inst.reads(&mut |_| touches_planes = true));
        let full = self.serial.cost.size + cost.size > SERIAL_SIZE;
        if full || touches_planes && !self.fits(&self.serial, &inst) {
            self.end_serial();
        }
        self.serial.cost = self.serial.cost + cost;
        self.serial.views.add_within(&inst, None);
        match (guard, self.serial.body.last_mut()) {
            (None, _) => self.serial.body.push(inst),
            (Some(guard), Some(Inst::When { condition, body })) if *condition == guard => body.push(inst),
            (Some(condition), _) => self.serial.body.push(Inst::When { condition, body: vec![inst] }),
        }
    }

    /// `value` if the guard holds, else 0.
    fn guarded(&mut self, value: Value, guard: Option<Value>) -> Value {
        let Some(guard) = guard else { return value };
        let (zero, out) = (self.expander.constant(0), self.expander.builder.fresh());
        let arguments = [guard, value, zero][..].into();
        self.single(Inst::Apply { op: Op::Select, arguments, outs: [out][..].into() }, None);
        out
    }

    fn pass(&mut self, mut each: Each, guard: Option<Value>) {
        each.rows = self.guarded(each.rows, guard);
        let collects = each.effects.iter().any(|effect| matches!(effect, Effect::Reduce { .. }));
        let mut pass = Pass { prelude: Vec::new(), each };
        if !overtake(&mut pass, &self.serial, self.expander) {
            self.end_serial();
        }
        self.tasks.push(Task::Pass(pass));
        self.serial.collects = collects;
    }

    /// The loop's words are carried in a plane, after its flag.
    fn host_loop(&mut self, repeat: Loop, guard: Option<Value>) {
        let flag = self.expander.buffers.add_scratch(1);
        let plane = self.expander.buffers.add_scratch(repeat.carried.len() as u32);
        let words: Vec<_> = (0..).zip(&repeat.carried).map(|(row, word)| (self.expander.constant(row), word)).collect();
        words.iter().for_each(|&(row, word)| self.single(Inst::Store { plane, row, value: word.first }, None));
        self.push(Task::LoopStart);
        words.iter().for_each(|&(row, word)| self.single(Inst::Load { plane, row, out: word.current }, None));
        self.block(repeat.body, guard);
        words.iter().for_each(|&(row, word)| self.single(Inst::Store { plane, row, value: word.next }, None));
        if repeat.turns.is_none() {
            let (row, value) = (self.expander.constant(0), self.guarded(repeat.again, guard));
            self.single(Inst::Store { plane: flag, row, value }, None);
        }
        self.push(Task::LoopEnd { turns: repeat.turns, flag });
        words.iter().for_each(|&(row, word)| self.single(Inst::Load { plane, row, out: word.out }, None));
    }

    fn push(&mut self, task: Task) {
        self.end_serial();
        self.tasks.push(task);
    }

    fn end_serial(&mut self) {
        if self.serial.collects || !self.serial.body.is_empty() {
            self.tasks.push(Task::Serial(std::mem::take(&mut self.serial)));
        }
    }
}
