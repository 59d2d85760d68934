//! Fuses the passes of a routine.
//!
//! Each instruction moves as early as what it reads and writes allows, and an `Each` joins the
//! earliest one over the same rows that it can. Faults may change order: a planned routine only
//! notices that a step has one.

use super::build::{Builder, Checks, Copier};
use super::per_turn::share_reductions;
use super::prune::prune;
use super::{Draft, Effect, Inst, Plane, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The first round fuses passes. That brings their inner reductions together, and the second round fuses those.
const ROUNDS: usize = 2;

/// A pass with this many instructions takes no more. Fusing gains little past that, and the time that a GPU's driver
/// takes to compile a shader grows faster than its length.
const FULL_PASS: usize = 1024;

pub(super) fn plan(routine: Draft) -> Draft {
    let mut routine = prune(routine);
    share_reductions(&mut routine);
    (0..ROUNDS).fold(routine, |routine, _| {
        let mut builder = Builder::new(false);
        Copier::new(&mut builder, Checks::Keep).arranged(arrange).block(&routine.body);
        prune(builder.finish(routine.scratch, routine.outputs))
    })
}

/// Orders a block, and groups the `Each`s that become one.
fn arrange(block: &[Inst]) -> Vec<Vec<&Inst>> {
    if block.iter().filter(|inst| matches!(inst, Inst::Each(_))).count() < 2 {
        return block.iter().map(|inst| vec![inst]).collect();
    }
    let mut schedule = Schedule { slots: vec![Vec::new()], ..Schedule::default() };
    block.iter().for_each(|inst| schedule.add(inst));
    let mut groups = Vec::new();
    for (time, slot) in schedule.slots.into_iter().enumerate() {
        if time % 2 == 0 {
            groups.extend(slot.into_iter().map(|inst| vec![inst]));
        } else {
            groups.push(slot);
        }
    }
    groups
}

/// A place in [`Schedule::slots`].
type Time = usize;

#[derive(Default)]
struct Schedule<'a> {
    /// An odd slot holds work over many rows. The even ones around it hold the code in between.
    slots: Vec<Vec<&'a Inst>>,
    /// The slots of the `Each`s over each row count and capacity that are not full, and their instructions so far.
    passes: FxHashMap<(Value, u32), Vec<(Time, usize)>>,
    ready: FxHashMap<Value, Time>,
    history: FxHashMap<(Memory, Touch), Time>,
    /// Nothing moves before the last `Stop`.
    floor: Time,
    /// No pass that fills a scratch plane moves before the last `Scan` or `Order`. Otherwise the inputs of them all
    /// would be made at the start, and be live at once.
    scratch_floor: Time,
}

/// Something that instructions read and write, and whose accesses must keep their order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    Plane(Plane),
    Array(Value),
}

/// A way to touch memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Touch {
    ReadOwn,
    ReadAny,
    WriteOwn,
    WriteAny,
}

/// The first slot between passes that is at or after `time`.
fn after(time: Time) -> Time {
    time.next_multiple_of(2)
}

impl<'a> Schedule<'a> {
    fn add(&mut self, inst: &'a Inst) {
        let touches = touches(inst);
        let earliest = self.earliest(inst, &touches);
        let last = self.slots.len() - 1;
        let stops = inst.any(&|inst| matches!(inst, Inst::Stop { .. }));
        let time = match inst {
            Inst::Each(each) => {
                let passes = self.passes.entry((each.rows, each.capacity)).or_default();
                let first_possible = passes.partition_point(|(time, _)| *time < earliest);
                if first_possible == passes.len() {
                    passes.push((last + 1, 0));
                }
                inst.walk(&mut |_| passes[first_possible].1 += 1);
                let (time, size) = passes[first_possible];
                if size >= FULL_PASS {
                    passes.remove(first_possible);
                }
                time
            }
            _ if inst.any(&|inst| {
                matches!(inst, Inst::Each(_) | Inst::Scan { .. } | Inst::RunningSum { .. } | Inst::Order { .. })
            }) =>
            {
                last + 1
            }
            // A loop stays after earlier checks. With a value that one of them rejects, it might never end.
            _ if stops || inst.any(&|inst| matches!(inst, Inst::Loop(_))) => last,
            _ => after(earliest),
        };
        self.slots.resize(self.slots.len().max(after(time) + 1), Vec::new());
        self.slots[time].push(inst);
        inst.outs(&mut |value| self.ready.extend([(value, after(time))]));
        for touch in touches {
            let latest = self.history.entry(touch).or_default();
            *latest = time.max(*latest);
        }
        if inst.any(&|inst| matches!(inst, Inst::Scan { .. } | Inst::RunningSum { .. } | Inst::Order { .. })) {
            self.scratch_floor = after(time);
        }
        if stops {
            self.floor = after(time);
        }
    }

    fn earliest(&self, inst: &Inst, touches: &FxHashSet<(Memory, Touch)>) -> Time {
        use Touch::*;
        let values = inst.free_values().into_iter().filter_map(|value| self.ready.get(&value).copied());
        let mut earliest = values.fold(self.floor, Time::max);
        for &(plane, touch) in touches {
            if matches!((plane, touch), (Memory::Plane(Plane::Scratch(_)), WriteOwn)) {
                earliest = earliest.max(self.scratch_floor);
            }
            for before in [ReadOwn, ReadAny, WriteOwn, WriteAny] {
                let Some(&time) = self.history.get(&(plane, before)) else { continue };
                earliest = earliest.max(match (before, touch) {
                    (ReadOwn | ReadAny, ReadOwn | ReadAny) => 0,
                    (WriteOwn, ReadOwn | WriteOwn) | (ReadOwn, WriteOwn) => time,
                    // A pass that gathers and writes a plane needs a second copy of it. This writer gathers it
                    // too, so joining the earlier pass costs nothing more.
                    (ReadAny, WriteOwn) if touches.contains(&(plane, ReadAny)) => time,
                    _ => after(time),
                });
            }
        }
        earliest
    }
}

fn touches(inst: &Inst) -> FxHashSet<(Memory, Touch)> {
    let mut touches = FxHashSet::default();
    let mut touch = |memory, touch| touches.extend([(memory, touch)]);
    if let Inst::Each(each) = inst {
        inst.walk(&mut |inst| inst.reads(&mut |plane| touch(Memory::Plane(plane), Touch::ReadOwn)));
        each.gathered().into_iter().for_each(|plane| touch(Memory::Plane(plane), Touch::ReadAny));
        for effect in &each.effects {
            let how = if matches!(effect, Effect::Write { .. }) { Touch::WriteOwn } else { Touch::WriteAny };
            effect.planes().iter().for_each(|plane| touch(Memory::Plane(*plane), how));
        }
    } else {
        inst.walk(&mut |inst| match inst {
            Inst::LoadElement { array, .. } => touch(Memory::Array(*array), Touch::ReadAny),
            Inst::StoreElement { array, .. } => touch(Memory::Array(*array), Touch::WriteAny),
            _ => {
                inst.reads(&mut |plane| touch(Memory::Plane(plane), Touch::ReadAny));
                inst.writes(&mut |plane| touch(Memory::Plane(plane), Touch::WriteAny));
            }
        });
    }
    touches
}
