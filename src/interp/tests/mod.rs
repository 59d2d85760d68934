//! Runs routines built by hand or by chance, and compares the results with a row-at-a-time model.

mod big;
mod generate;
mod joins;
mod kernels;
mod model;
mod sweeps;

use super::{Cpu, CpuOptions, Jit, SimdLevel, rejected_kernels};
use crate::backend::{Backend, BackendError, Outcome, Part};
use crate::ir::{Block, Draft, Each, Effect, Inst, Plane, Value, Values};
use crate::ops::{Function, Op, function};

/// Asserts that every SIMD level, with generated code and without, does to `planes` what the model does.
fn assert_agrees(routine: &Draft, planes: &[Vec<u32>], name: &str) -> Outcome {
    let ways = [(Jit::Off, 1), (Jit::Off, 3), (Jit::On, 1), (Jit::On, 3)];
    let options = SimdLevel::available().into_iter().flat_map(|simd| {
        ways.map(|(jit, threads)| CpuOptions { threads: Some(threads), simd: Some(simd), jit, always_share: true })
    });
    assert_all_agree(routine, planes, name, options, |_| {})
}

/// As [`assert_agrees`], for a backend with each of these options, which is first given to `adjust`.
fn assert_all_agree(
    routine: &Draft,
    planes: &[Vec<u32>],
    name: &str,
    options: impl IntoIterator<Item = CpuOptions>,
    adjust: impl Fn(&mut Cpu),
) -> Outcome {
    const STEPS: u32 = 3;
    let mut expected = planes.to_vec();
    let outcome = model::run(routine, &mut expected, STEPS);
    let lengths: Vec<u32> = planes.iter().map(|plane| plane.len() as u32).collect();
    let parts: Vec<Part> = lengths.iter().zip(0..).map(|(&length, plane)| Part { plane, rows: 0..length }).collect();
    for options in options {
        let mut cpu = Cpu::new(&lengths, &options).unwrap();
        adjust(&mut cpu);
        planes.iter().zip(0..).for_each(|(words, plane)| cpu.write(plane, 0, words).unwrap());
        let prepared = cpu.prepare(&routine.clone().validate(&lengths).unwrap()).unwrap();
        assert_eq!(cpu.run(prepared, 0..STEPS).unwrap(), outcome, "{name}, {options:?}");
        assert_eq!(rejected_kernels(), 0, "{name}, {options:?}: a kernel here or in another test was wrong");
        if outcome != Outcome::Finished {
            continue;
        }
        for (plane, (got, want)) in cpu.read(&parts).unwrap().iter().zip(&expected).enumerate() {
            if let Some(row) = got.iter().zip(want).position(|(got, want)| got != want) {
                panic!("{name}, {options:?}: plane {plane}[{row}] is {:#x}, not {:#x}", got[row], want[row]);
            }
        }
    }
    outcome
}

/// Seeded random words.
struct Dice(u32);

impl Dice {
    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        function::Pcg::apply([self.0])[0]
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.word() % limit
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }
}

/// Builds a routine an instruction at a time.
#[derive(Default)]
struct Builder {
    values: u32,
    constants: Block,
    block: Block,
}

impl Builder {
    fn value(&mut self) -> Value {
        self.values += 1;
        Value(self.values - 1)
    }

    fn constant(&mut self, word: u32) -> Value {
        let out = self.value();
        self.constants.push(Inst::Constant { word, out });
        out
    }

    fn push(&mut self, inst: impl FnOnce(Value) -> Inst) -> Value {
        let out = self.value();
        self.block.push(inst(out));
        out
    }

    fn apply_all(&mut self, op: Op, arguments: &[Value]) -> Values {
        let outs: Values = (0..op.outputs()).map(|_| self.value()).collect();
        self.block.push(Inst::Apply { op, arguments: arguments.into(), outs: outs.clone() });
        outs
    }

    fn apply(&mut self, op: Op, arguments: &[Value]) -> Value {
        self.apply_all(op, arguments)[0]
    }

    fn with_word(&mut self, op: Op, left: Value, right: u32) -> Value {
        let right = self.constant(right);
        self.apply(op, &[left, right])
    }

    fn load(&mut self, plane: u32, row: Value) -> Value {
        self.push(|out| Inst::Load { plane: Plane::State(plane), row, out })
    }

    fn store(&mut self, plane: u32, row: u32, value: Value) {
        let row = self.constant(row);
        self.block.push(Inst::Store { plane: Plane::State(plane), row, value });
    }

    /// Adds an `Each`, whose body and effects `build` makes from its row.
    fn each(&mut self, capacity: u32, build: impl FnOnce(&mut Builder, Value) -> Vec<Effect>) {
        let (rows, row, outer) = (self.constant(capacity), self.value(), std::mem::take(&mut self.block));
        let effects = build(self, row);
        let body = std::mem::replace(&mut self.block, outer);
        self.block.push(Inst::Each(Box::new(Each { rows, capacity, row, body, effects })));
    }

    fn finish(self) -> Draft {
        Draft { body: [self.constants, self.block].concat(), values: self.values, ..Draft::default() }
    }
}

#[test]
fn generated_routines_agree_with_the_model() {
    let agree = |seed: u32| {
        let (routine, planes) = generate::generate(seed);
        assert_agrees(&routine, &planes, &format!("seed {seed}"))
    };
    let faulted = (0..200).map(agree).filter(|outcome| *outcome != Outcome::Finished).count();
    assert!((10..100).contains(&faulted), "{faulted} routines faulted");
}

#[test]
fn every_operation_gives_a_tile_what_it_gives_one_row() {
    for_each_operation(2100, assert_agrees);
}

/// Hands `test` a pass that applies each operation to awkward words, its planes, and its name.
fn for_each_operation(rows: u32, test: impl Fn(&Draft, &[Vec<u32>], &str) -> Outcome) {
    let mut dice = Dice(1);
    let specials = [0, 1, 1 << 31, u32::MAX, 0x7f80_0000, 0xff80_0000, 0x7fc0_0001, 0x3f80_0000, 0x7ff0_0000];
    let mut word = || match dice.below(4) {
        0 => dice.pick(&specials),
        1 => dice.word(),
        _ => (dice.word() as i32 as f32 / 2e8).to_bits(),
    };
    let planes: Vec<Vec<u32>> = (0..14).map(|_| (0..rows).map(|_| word()).collect()).collect();
    for &op in Op::ALL {
        let mut builder = Builder::default();
        builder.each(rows, |builder, row| {
            let arguments: Vec<Value> = (0..op.inputs() as u32).map(|plane| builder.load(plane, row)).collect();
            let mut outs = builder.apply_all(op, &arguments);
            // Which NaN an operation gives is not specified.
            match outs.len() {
                1 => outs = builder.apply_all(Op::FloatCanonical, &outs),
                2 => outs = builder.apply_all(Op::DoubleCanonical, &outs),
                _ => {}
            }
            outs.iter().zip(8..).map(|(&value, plane)| Effect::Write { plane: Plane::State(plane), value }).collect()
        });
        test(&builder.finish(), &planes, &format!("{op:?}"));
    }
}

#[test]
fn a_level_that_the_machine_lacks_is_refused() {
    let lacking = if cfg!(target_arch = "aarch64") { SimdLevel::Avx2 } else { SimdLevel::Neon };
    let made = Cpu::new(&[], &CpuOptions { simd: Some(lacking), ..CpuOptions::default() });
    assert!(matches!(made, Err(BackendError::Limit(message)) if message.contains("lacks")));
}
