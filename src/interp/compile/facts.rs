//! What the compiler knows about each value of a routine.

use crate::ir::{Draft, Inst, Value};
use crate::ops::Op;

pub struct Facts<'a>(Vec<Fact<'a>>);

#[derive(Clone, Copy, Default)]
struct Fact<'a> {
    /// The instruction that gives the value, unless it is a row or belongs to a loop.
    definition: Option<&'a Inst>,
    reads: u32,
    place: Place,
    /// The depth of the innermost `Each` whose row the value depends on.
    level: u32,
    is_row: bool,
    /// Whether it is 0 or 1 wherever its instruction ran.
    is_boolean: bool,
}

/// Where a value is defined.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Place {
    /// How many `Each`es it is in.
    depth: u32,
    /// Tells blocks apart. The body of a light `When` counts as part of the block around it.
    block: u32,
    /// Whether the block is the body of an `Each`.
    is_each: bool,
}

impl<'a> Facts<'a> {
    pub fn new(routine: &'a Draft) -> Facts<'a> {
        let mut facts = Facts(vec![Fact::default(); routine.values as usize]);
        // A loop's words learn their levels from the end of the body, and pass them on next time.
        for _ in 0..2 {
            facts.learn(&routine.body, Place::default(), &mut 0);
        }
        for inst in &routine.body {
            inst.walk(&mut |inst| inst.uses(&mut |value| facts.0[value.index()].reads += 1));
        }
        facts
    }

    fn learn(&mut self, block: &'a [Inst], place: Place, blocks: &mut u32) {
        for inst in block {
            *blocks += u32::from(inst.body().is_some());
            let inner = Place { block: *blocks, is_each: false, ..place };
            match inst {
                Inst::When { body, .. } if place.depth > 0 && super::cost::is_light(body) => {
                    self.learn(body, place, blocks)
                }
                Inst::When { body, .. } => self.learn(body, inner, blocks),
                Inst::Loop(repeat) => {
                    for word in &repeat.carried {
                        let level = self.level(word.first).max(self.level(word.next));
                        self.0[word.current.index()] = Fact { place: inner, level, ..Fact::default() };
                        self.0[word.out.index()] = Fact { place, level: place.depth, ..Fact::default() };
                    }
                    self.learn(&repeat.body, inner, blocks);
                }
                Inst::Each(each) => {
                    let inner = Place { depth: place.depth + 1, is_each: true, ..inner };
                    self.0[each.row.index()] =
                        Fact { place: inner, level: inner.depth, is_row: true, ..Fact::default() };
                    self.learn(&each.body, inner, blocks);
                    inst.outs(&mut |out| self.0[out.index()] = Fact { place, level: place.depth, ..Fact::default() });
                }
                _ => {
                    let is_boolean = self.gives_boolean(inst, place);
                    // Each row has its own array, whatever it starts with.
                    let mut level = if matches!(inst, Inst::Array { .. }) { place.depth } else { 0 };
                    inst.uses(&mut |value| level = level.max(self.level(value)));
                    inst.outs(&mut |out| {
                        self.0[out.index()] =
                            Fact { definition: Some(inst), place, level, is_boolean, ..Fact::default() }
                    });
                }
            }
        }
    }

    fn gives_boolean(&self, inst: &Inst, place: Place) -> bool {
        use Op::*;
        // A value from another block may have been skipped, and hold any word.
        let is_boolean = |value: &Value| {
            self.constant(*value).is_some_and(|word| word <= 1)
                || self.is_boolean(*value) && self.0[value.index()].place == place
        };
        match inst {
            Inst::Apply {
                op: Eq | Ne | LtSigned | LeSigned | LtUnsigned | LeUnsigned | FloatEq | FloatLt | FloatLe,
                ..
            } => true,
            Inst::Apply { op: And, arguments, .. } => arguments.iter().any(is_boolean),
            Inst::Apply { op: Or | Xor, arguments, .. } => arguments.iter().all(is_boolean),
            _ => false,
        }
    }

    pub fn is_boolean(&self, value: Value) -> bool {
        self.0[value.index()].is_boolean
    }

    pub fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.0[value.index()].definition
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        match self.definition(value)? {
            Inst::Constant { word, .. } => Some(*word),
            _ => None,
        }
    }

    pub fn reads(&self, value: Value) -> u32 {
        self.0[value.index()].reads
    }

    pub fn is_read_once(&self, value: Value) -> bool {
        self.reads(value) == 1
    }

    /// Whether the value is defined inside an `Each`. No other ever takes a tile.
    pub fn varies(&self, value: Value) -> bool {
        self.0[value.index()].place.depth > 0
    }

    pub fn is_directly_in_each(&self, value: Value) -> bool {
        self.0[value.index()].place.is_each
    }

    pub fn is_row(&self, value: Value) -> bool {
        self.0[value.index()].is_row
    }

    /// A guess, good only for choosing between ways that are all correct: 0 if the value is the
    /// same in every row.
    pub fn level(&self, value: Value) -> u32 {
        self.0[value.index()].level
    }

    /// Whether the node that gives `root` can compute `value` too: it has one reader, and they are computed
    /// in the same block and for as many rows.
    pub fn is_absorbed(&self, value: Value, root: Value) -> bool {
        let (first, second) = (&self.0[value.index()], &self.0[root.index()]);
        first.reads == 1 && first.place == second.place && first.level == second.level
    }
}
