//! Makes the values, planes and instructions that the compiler adds to a routine.

use super::{Layout, Target};
use crate::ir::{Block, Carried, Each, Effect, Inst, Loop, Plane, Value, Values};
use crate::ops::Op;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Builder<'a> {
    pub layout: Layout,
    pub target: &'a Target,
    pub leaves: Leaves,
    values: u32,
    /// The block being built.
    block: Block,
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
}

impl<'a> Builder<'a> {
    pub fn new(values: u32, layout: Layout, target: &'a Target) -> Self {
        Self { layout, target, leaves: Leaves::default(), values, block: vec![], borrowed: vec![], spare: vec![] }
    }

    pub fn value(&mut self) -> Value {
        self.values += 1;
        Value(self.values - 1)
    }

    pub fn constant(&mut self, word: u32) -> Value {
        let value = self.value();
        self.leaves.constants.insert(value, word);
        value
    }

    /// A scratch plane that is free until the next [`Builder::release_planes`].
    pub fn borrow_plane(&mut self, length: u32) -> Plane {
        let plane = match self.spare.iter().position(|&plane| self.layout.length(plane) == length) {
            Some(index) => self.spare.remove(index),
            None => self.layout.add_scratch(length),
        };
        self.borrowed.push(plane);
        plane
    }

    pub fn release_planes(&mut self) {
        self.spare.append(&mut self.borrowed);
    }

    pub fn push(&mut self, inst: Inst) {
        self.block.push(inst);
    }

    /// What `build` pushes, as a block of its own.
    pub fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.block);
        let result = build(self);
        (std::mem::replace(&mut self.block, outer), result)
    }

    pub fn apply_all(&mut self, op: Op, arguments: &[Value]) -> Values {
        let outs: Values = (0..op.outputs()).map(|_| self.value()).collect();
        self.push(Inst::Apply { op, arguments: arguments.into(), outs: outs.clone() });
        outs
    }

    pub fn apply(&mut self, op: Op, arguments: &[Value]) -> Value {
        self.apply_all(op, arguments)[0]
    }

    /// An operation whose second operand is a constant.
    pub fn apply_with(&mut self, op: Op, value: Value, word: u32) -> Value {
        let constant = self.constant(word);
        self.apply(op, &[value, constant])
    }

    pub fn load(&mut self, plane: Plane, row: Value) -> Value {
        let out = self.value();
        self.push(Inst::Load { plane, row, out });
        out
    }

    pub fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let (body, ()) = self.nested(build);
        self.push(Inst::When { condition, body });
    }

    /// A pass, whose `build` takes the row and gives the effects.
    pub fn each(&mut self, rows: Value, capacity: u32, build: impl FnOnce(&mut Self, Value) -> Vec<Effect>) {
        let row = self.value();
        let (body, effects) = self.nested(|builder| build(builder, row));
        self.push(Inst::Each(Box::new(Each { rows, capacity, row, body, effects })));
    }

    /// A loop, whose `build` takes the turn and the carried words and gives the next ones. Gives the last.
    pub fn repeat(
        &mut self,
        turns: u32,
        first: &[Value],
        build: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let first = [first, &[self.constant(0)]].concat();
        let current: Vec<Value> = first.iter().map(|_| self.value()).collect();
        let (&turn, words) = current.split_last().expect("the turn is carried");
        let (body, (next, again)) = self.nested(|builder| {
            let mut next = build(builder, turn, words);
            let taken = builder.apply_with(Op::Add, turn, 1);
            next.push(taken);
            (next, builder.apply_with(Op::LtUnsigned, taken, turns))
        });
        let carry = |index: usize| Carried {
            current: current[index],
            first: first[index],
            next: next[index],
            out: self.value(),
        };
        let carried: Vec<Carried> = (0..first.len()).map(carry).collect();
        let outs = carried[..words.len()].iter().map(|word| word.out).collect();
        self.push(Inst::Loop(Box::new(Loop { carried, body, again, turns: Some(turns) })));
        outs
    }
}
