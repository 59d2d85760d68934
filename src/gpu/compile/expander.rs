//! Makes the code and the planes that the compiler adds to a routine.

use super::{Buffers, Target};
use crate::ir::build::{Builder, Emit};
use crate::ir::{Block, Inst, Plane, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Expander<'a> {
    pub builder: Builder,
    pub buffers: Buffers,
    pub target: &'a Target,
    pub leaves: Leaves,
    /// The most rows that may run at once, by the row of each pass that has arrays.
    pub windows: FxHashMap<Value, u32>,
    borrowed: Vec<Plane>,
    spare: Vec<Plane>,
}

/// The values that any shader can make for itself.
#[derive(Debug, Default)]
pub struct Leaves {
    pub constants: FxHashMap<Value, u32>,
    pub steps: FxHashSet<Value>,
}

impl Leaves {
    pub fn contains(&self, value: Value) -> bool {
        self.constants.contains_key(&value) || self.steps.contains(&value)
    }

    /// Adds those that a block defines.
    pub fn add(&mut self, block: &[Inst]) {
        for inst in block {
            match *inst {
                Inst::Constant { word, out } => _ = self.constants.insert(out, word),
                Inst::Step { out } => _ = self.steps.insert(out),
                _ => {}
            }
        }
    }
}

impl Emit for Expander<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl<'a> Expander<'a> {
    pub fn new(values: u32, buffers: Buffers, target: &'a Target) -> Self {
        let builder = Builder::after(values as usize);
        Self {
            builder,
            buffers,
            target,
            leaves: Leaves::default(),
            windows: FxHashMap::default(),
            borrowed: vec![],
            spare: vec![],
        }
    }

    /// The single code that `build` gives to the builder, which then starts afresh.
    pub fn built<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let result = build(self);
        let next = Builder::after(self.builder.size());
        let (constants, block) = std::mem::replace(&mut self.builder, next).into_blocks();
        self.leaves.add(&constants);
        (block, result)
    }

    /// A constant for an instruction that is made by hand.
    pub fn constant(&mut self, word: u32) -> Value {
        self.built(|expander| expander.builder.constant(word)).1
    }

    /// A scratch plane that is free until the end of the enclosing [`Expander::lending_planes`].
    pub fn borrow_plane(&mut self, length: u32) -> Plane {
        let plane = match self.spare.iter().position(|&plane| self.buffers.length(plane) == length) {
            Some(index) => self.spare.remove(index),
            None => self.buffers.add_scratch(length),
        };
        self.borrowed.push(plane);
        plane
    }

    /// Takes back afterwards the planes that `expand` borrows.
    pub fn lending_planes(&mut self, expand: impl FnOnce(&mut Self)) {
        let earlier = self.borrowed.len();
        expand(self);
        self.spare.extend(self.borrowed.drain(earlier..));
    }
}
