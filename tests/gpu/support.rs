//! Shared devices, and a short way to write routines.

use lusine_interp::backend::{Backend, BackendError, Outcome, Part};
use lusine_interp::gpu::{Device, Gpu, GpuOptions};
use lusine_interp::ir::{Block, Carried, Draft, Each, Effect, Inst, Loop, Plane, Value, Values};
use lusine_interp::ops::Op;
use std::sync::LazyLock;

pub fn open(options: GpuOptions) -> Device {
    Device::open(&options).unwrap_or_else(|error| panic!("{error}"))
}

pub static PLAIN: LazyLock<Device> = LazyLock::new(|| open(GpuOptions::default()));
pub static SOFT: LazyLock<Device> = LazyLock::new(|| open(GpuOptions { soft_float: true, ..Default::default() }));
/// The worst legal floats, on WebGPU's default limits with no optional feature.
pub static WORST: LazyLock<Device> =
    LazyLock::new(|| open(GpuOptions { worst_legal: true, limits: Some((8, 1 << 25)), ..Default::default() }));
/// Six bindings of 64 KiB, so that small tables are cut into pieces and staged.
pub static CRAMPED: LazyLock<Device> =
    LazyLock::new(|| open(GpuOptions { limits: Some((6, 1 << 14)), ..Default::default() }));

/// Seeded random words.
pub fn random(stream: u32, index: u32) -> [u32; 4] {
    Op::Philox.apply(&[index, 0, 0, 0, stream, 7])[..].try_into().unwrap()
}

/// A routine being written, with its first state.
#[derive(Default)]
pub struct Sketch {
    pub routine: Draft,
    pub state: Vec<Vec<u32>>,
    constants: Block,
}

impl Sketch {
    pub fn plane(&mut self, words: Vec<u32>) -> Plane {
        self.state.push(words);
        Plane::State(self.state.len() as u32 - 1)
    }

    pub fn scratch(&mut self, length: u32) -> Plane {
        self.routine.scratch.push(length);
        Plane::Scratch(self.routine.scratch.len() as u32 - 1)
    }

    pub fn value(&mut self) -> Value {
        self.routine.values += 1;
        Value(self.routine.values - 1)
    }

    pub fn push(&mut self, inst: Inst) {
        self.routine.body.push(inst);
    }

    pub fn constant(&mut self, word: u32) -> Value {
        let out = self.value();
        self.constants.push(Inst::Constant { word, out });
        out
    }

    pub fn apply_all(&mut self, op: Op, arguments: &[Value]) -> Values {
        let outs: Values = (0..op.outputs()).map(|_| self.value()).collect();
        self.push(Inst::Apply { op, arguments: arguments.into(), outs: outs.clone() });
        outs
    }

    pub fn apply(&mut self, op: Op, arguments: &[Value]) -> Value {
        self.apply_all(op, arguments)[0]
    }

    pub fn apply_with(&mut self, op: Op, value: Value, word: u32) -> Value {
        let constant = self.constant(word);
        self.apply(op, &[value, constant])
    }

    pub fn load(&mut self, plane: Plane, row: Value) -> Value {
        let out = self.value();
        self.push(Inst::Load { plane, row, out });
        out
    }

    /// Stores values in a new plane.
    pub fn keep(&mut self, values: &[Value]) {
        let plane = self.plane(vec![0; values.len()]);
        for (row, &value) in (0..).zip(values) {
            let row = self.constant(row);
            self.push(Inst::Store { plane, row, value });
        }
    }

    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.routine.body);
        let result = build(self);
        (std::mem::replace(&mut self.routine.body, outer), result)
    }

    pub fn each(&mut self, capacity: u32, build: impl FnOnce(&mut Self, Value) -> Vec<Effect>) {
        let (rows, row) = (self.constant(capacity), self.value());
        let (body, effects) = self.nested(|sketch| build(sketch, row));
        self.push(Inst::Each(Box::new(Each { rows, capacity, row, body, effects })));
    }

    /// A loop that carries one word. `build` gives the next word, and whether to go on.
    pub fn repeat(&mut self, first: Value, build: impl FnOnce(&mut Self, Value) -> (Value, Value)) -> Value {
        let (current, out) = (self.value(), self.value());
        let (body, (next, again)) = self.nested(|sketch| build(sketch, current));
        let carried = vec![Carried { current, first, next, out }];
        self.push(Inst::Loop(Box::new(Loop { carried, body, again, turns: None, most_turns: None })));
        out
    }

    /// The outcome of some steps, and the state afterwards.
    pub fn try_run(&self, device: &Device, steps: u32) -> Result<(Outcome, Vec<Vec<u32>>), BackendError> {
        let lengths: Vec<u32> = self.state.iter().map(|words| words.len() as u32).collect();
        let mut gpu = Gpu::new(device, &lengths)?;
        (0..).zip(&self.state).try_for_each(|(plane, words)| gpu.write(plane, 0, words))?;
        let body = [&self.constants[..], &self.routine.body].concat();
        let prepared = gpu.prepare(&Draft { body, ..self.routine.clone() }.validate(&lengths).unwrap())?;
        let outcome = gpu.run(prepared, 1..steps + 1)?;
        let parts: Vec<Part> = (0..).zip(lengths).map(|(plane, length)| Part { plane, rows: 0..length }).collect();
        Ok((outcome, gpu.read(&parts)?.into_iter().map(|words| words.into_owned()).collect()))
    }

    pub fn run(&self, device: &Device, steps: u32) -> Vec<Vec<u32>> {
        let (outcome, state) = self.try_run(device, steps).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(outcome, Outcome::Finished);
        state
    }
}
