//! Builds IR, simplifying it on the way in.
//!
//! An instruction is folded if it can be, shared with an equal one that is still visible, and
//! otherwise placed outside every loop and `Each` that it does not depend on. Checks and writes stay
//! where they are asked for, so faults keep their order.

mod arrays;
mod copy;
mod effects;
mod fold;
mod info;
mod lattice;
mod nest;

pub use copy::{Checks, Copier};
pub use nest::Emit;

use super::{Block, Draft, Inst, Plane, Shift, Site, Value, Values};
use crate::ops::Op;
use effects::Effects;
use info::{InfoTable, Origin, ValueInfo};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A routine under construction.
pub struct Builder {
    /// The blocks that are open, outermost first.
    frames: Vec<Frame>,
    info: InfoTable,
    /// Constants and the step number, which open the routine.
    preamble: Block,
    constants: FxHashMap<u32, Value>,
    step: Option<Value>,
    /// When each plane was last written, and when all of them last may have been, by `clock`.
    written: FxHashMap<Plane, u32>,
    all_written: u32,
    /// When each variable array was last stored to.
    stored: FxHashMap<Value, u32>,
    clock: u32,
    /// Whether checks must fail in the order of the program, so that a fault can be explained.
    exact_faults: bool,
    steps: usize,
    deepest: usize,
}

struct Frame {
    kind: Kind,
    body: Block,
    effects: Effects,
    known: Known,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Root,
    When(Value),
    /// Nothing is hoisted out of a loop that `writes`.
    Loop {
        writes: bool,
    },
    Each {
        rows: Value,
        row: Value,
    },
}

/// What a block has computed so far.
#[derive(Default)]
struct Known {
    results: FxHashMap<Key, Values>,
    /// What its finished `When`s computed, for a later one with the same condition.
    conditional: FxHashMap<Value, Known>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Apply(Op, Values),
    Pick(Value, Vec<Value>),
    Neighbour(Value, Shift),
    Array(Vec<Value>),
    /// The last field of each kind of load is the version of what it reads.
    Load(Plane, Value, u32),
    LoadNeighbour(Plane, Value, Shift, u32, u32),
    LoadIndexed(Vec<Plane>, Value, Value, u32),
    LoadElement(Value, Value, u32),
    Check(Value),
}

impl Frame {
    fn new(kind: Kind) -> Self {
        Self { kind, body: Vec::new(), effects: Effects::default(), known: Known::default() }
    }

    fn repeats(&self) -> bool {
        matches!(self.kind, Kind::Loop { .. } | Kind::Each { .. })
    }
}

impl Builder {
    pub fn new(exact_faults: bool) -> Self {
        Self {
            frames: vec![Frame::new(Kind::Root)],
            info: InfoTable::starting_at(0),
            preamble: Vec::new(),
            constants: FxHashMap::default(),
            step: None,
            written: FxHashMap::default(),
            all_written: 0,
            stored: FxHashMap::default(),
            clock: 0,
            exact_faults,
            steps: 0,
            deepest: 0,
        }
    }

    /// A builder of code to add to a routine that has `values` values already. It knows nothing of them.
    pub fn after(values: usize) -> Self {
        Self { info: InfoTable::starting_at(values), ..Self::new(false) }
    }

    pub fn finish(self, scratch: Vec<u32>, outputs: u32) -> Draft {
        let values = self.size() as u32;
        let (mut body, mut rest) = self.into_blocks();
        body.append(&mut rest);
        Draft { body, values, scratch, outputs }
    }

    /// The constants and the step number, which belong at the start of the routine, and the rest of the code.
    pub fn into_blocks(mut self) -> (Block, Block) {
        (self.preamble, self.frames.swap_remove(0).body)
    }

    /// How many values have been made.
    pub fn size(&self) -> usize {
        self.info.end()
    }

    /// A value for an instruction that the caller makes by hand.
    pub fn fresh(&mut self) -> Value {
        self.define(ValueInfo::unknown(0))
    }

    /// The work done so far, in steps that each take about as long as a look-up in a table.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Counts work that was done for the routine outside the builder.
    pub fn add_steps(&mut self, steps: usize) {
        self.steps += steps;
    }

    /// The most blocks that have been open at once.
    pub fn deepest(&self) -> usize {
        self.deepest
    }

    /// Whether everything so far has folded away.
    pub fn is_empty(&self) -> bool {
        self.frames[0].body.is_empty()
    }

    pub fn constant(&mut self, word: u32) -> Value {
        self.steps += 1;
        if let Some(value) = self.constants.get(&word) {
            return *value;
        }
        let out = self.define(ValueInfo::constant(word));
        self.preamble.push(Inst::Constant { word, out });
        self.constants.insert(word, out);
        out
    }

    pub fn constants(&mut self, words: &[u32]) -> Values {
        words.iter().map(|word| self.constant(*word)).collect()
    }

    pub fn step(&mut self) -> Value {
        self.step.unwrap_or_else(|| {
            let out = self.define(ValueInfo::unknown(0));
            self.assume(out, 0, i32::MAX);
            self.preamble.push(Inst::Step { out });
            *self.step.insert(out)
        })
    }

    pub fn apply(&mut self, op: Op, arguments: &[Value]) -> Values {
        debug_assert_eq!(arguments.len(), op.inputs(), "{op:?}");
        self.steps += arguments.len();
        if let Some(outs) = self.fold(op, arguments) {
            return outs;
        }
        let outs = self.share(Key::Apply(op, arguments.into()), arguments, op.outputs(), |outs| Inst::Apply {
            op,
            arguments: arguments.into(),
            outs,
        });
        self.learn(op, arguments, &outs);
        outs
    }

    /// Applies an operation with one result.
    pub fn op<const N: usize>(&mut self, op: Op, arguments: [Value; N]) -> Value {
        self.apply(op, &arguments)[0]
    }

    /// Applies an operation to a value and a constant.
    pub fn with(&mut self, op: Op, value: Value, word: u32) -> Value {
        let constant = self.constant(word);
        self.op(op, [value, constant])
    }

    pub fn not(&mut self, condition: Value) -> Value {
        self.with(Op::Xor, condition, 1)
    }

    /// Chooses between two values, word by word.
    pub fn select(&mut self, condition: Value, then: &[Value], otherwise: &[Value]) -> Values {
        then.iter().zip(otherwise).map(|(a, b)| self.op(Op::Select, [condition, *a, *b])).collect()
    }

    pub fn load(&mut self, plane: Plane, row: Value) -> Value {
        let first_new = self.size();
        let out = if let Origin::Neighbour(own, shift) = self.origin(row) {
            self.load_neighbour(plane, own, shift, 0)
        } else {
            let key = Key::Load(plane, row, self.version(plane));
            self.share(key, &[row], 1, |outs| Inst::Load { plane, row, out: outs[0] })[0]
        };
        if out.index() >= first_new {
            self.info[out].origin = Origin::Load(plane, row);
        }
        out
    }

    pub fn store(&mut self, plane: Plane, row: Value, value: Value) {
        if self.find(&Key::Load(plane, row, self.version(plane)), 0).is_none_or(|old| old[0] != value) {
            self.top().body.push(Inst::Store { plane, row, value });
            self.overwrite(plane, row, value);
        }
    }

    pub fn check(&mut self, failed: Value, site: Site, operands: Vec<Value>) {
        if self.truth(failed) != Some(false) && (site.is_observed() || self.find(&Key::Check(failed), 0).is_none()) {
            if !site.is_observed() {
                self.assume_checked(failed);
            }
            self.top().body.push(Inst::Check { failed, site, operands });
        }
    }

    /// Promises that the run has faulted if `failed` is not 0 here.
    fn assume_checked(&mut self, failed: Value) {
        self.top().known.results.insert(Key::Check(failed), Values::new());
    }

    /// Adds a `StoreIndexed`, a `Stop`, a `Scan`, a `RunningSum` or an `Order`.
    pub fn command(&mut self, inst: Inst) {
        inst.writes(&mut |plane| self.touch(plane));
        self.top().body.push(inst);
    }

    /// Changes whenever `plane` may have been written.
    pub fn version(&self, plane: Plane) -> u32 {
        self.written.get(&plane).map_or(self.all_written, |time| self.all_written.max(*time))
    }

    fn touch(&mut self, plane: Plane) {
        self.clock += 1;
        self.written.insert(plane, self.clock);
    }

    /// Notes a write, so that a later load of the same place gives `value` at once.
    fn overwrite(&mut self, plane: Plane, row: Value, value: Value) {
        self.touch(plane);
        let key = Key::Load(plane, row, self.version(plane));
        self.top().known.results.insert(key, SmallVec::from([value]));
    }

    fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the root frame is never closed")
    }

    fn open(&mut self, frame: Frame) {
        self.deepest = self.deepest.max(self.frames.len());
        self.frames.push(frame);
    }

    fn define(&mut self, info: ValueInfo) -> Value {
        self.info.push(info)
    }

    fn depth(&self, values: &[Value]) -> usize {
        let depth = |value: &Value| match self.origin(*value) {
            Origin::Array { is_variable: true } => self.variable_depth(*value),
            _ => self.info[*value].depth,
        };
        values.iter().map(depth).max().unwrap_or(0)
    }

    /// The frame in which to put code that depends on `values` alone. The code leaves every loop and `Each` that it
    /// can, and then stays inside any `When` around those.
    fn home(&self, values: &[Value]) -> usize {
        let writing = self.frames.iter().rposition(|frame| frame.kind == Kind::Loop { writes: true });
        let floor = self.depth(values).max(writing.unwrap_or(0));
        let repeating = (floor + 1..self.frames.len()).find(|index| self.frames[*index].repeats());
        repeating.unwrap_or(self.frames.len()) - 1
    }

    /// Whether code that depends on `values` alone would leave some repetition.
    pub fn can_hoist(&self, values: &[Value]) -> bool {
        self.home(values) + 1 < self.frames.len()
    }

    fn find(&self, key: &Key, from: usize) -> Option<&Values> {
        self.frames[from..].iter().rev().find_map(|frame| frame.known.results.get(key))
    }

    fn share(&mut self, key: Key, operands: &[Value], results: usize, make: impl FnOnce(Values) -> Inst) -> Values {
        self.steps += 2 * operands.len();
        if let Some(outs) = self.find(&key, self.depth(operands)) {
            return outs.clone();
        }
        self.append(key, operands, results, make)
    }

    /// Adds an instruction that has no effect, whether or not an equal one is visible.
    fn append(&mut self, key: Key, operands: &[Value], results: usize, make: impl FnOnce(Values) -> Inst) -> Values {
        let (home, uniform) = (self.home(operands), operands.iter().all(|value| self.is_uniform(*value)));
        let outs: Values =
            (0..results).map(|_| self.define(ValueInfo { uniform, ..ValueInfo::unknown(home) })).collect();
        self.frames[home].body.push(make(outs.clone()));
        self.frames[home].known.results.insert(key, outs.clone());
        outs
    }
}
