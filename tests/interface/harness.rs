//! `--backend both` finds an error of one bit, planted in the GPU's code.

use lusine_interp::backend::{Backend, BackendError, Outcome, Part, Prepared};
use lusine_interp::ir::{Draft, Effect, Inst, Plane, Routine, Value};
use lusine_interp::ops::Op;
use lusine_interp::{CpuOptions, Device, Engine, GpuOptions, Model, Program, Setup, Simulation};
use std::borrow::Cow;
use std::ops::Range;

const PROGRAM: &str = "
struct drop { integer age; vector<float, 2> at; };
table<drop> drops(rows = 3000);
struct { float reach; } ink;
void main()
{
  drops.age += 1;
  drops.at += 0.5;
  ink.reach = sum(drops.at.y);
  drops.age += 1;
}
";

/// A backend that flips the lowest bit that a pass writes to one row of one plane, in one step.
struct Planted {
    backend: Box<dyn Backend>,
    lengths: Vec<u32>,
    plane: u32,
    row: u32,
    step: u32,
}

impl Planted {
    fn plant(&self, routine: &mut Draft) {
        let [step, at_step, at_row] = [0, 1, 2].map(|index| Value(routine.values + index));
        routine.values += 3;
        let constants = [(self.step, at_step), (self.row, at_row)].map(|(word, out)| Inst::Constant { word, out });
        routine.body.splice(..0, constants.into_iter().chain([Inst::Step { out: step }]));
        for inst in &mut routine.body {
            let Inst::Each(each) = inst else { continue };
            for effect in &mut each.effects {
                let Effect::Write { plane, value } = effect else { continue };
                if *plane == Plane::State(self.plane) {
                    let mut apply = |op, arguments: [Value; 2]| {
                        routine.values += 1;
                        let out = Value(routine.values - 1);
                        each.body.push(Inst::Apply { op, arguments: arguments[..].into(), outs: [out][..].into() });
                        out
                    };
                    let here = [apply(Op::Eq, [step, at_step]), apply(Op::Eq, [each.row, at_row])];
                    let flip = apply(Op::And, here);
                    *value = apply(Op::Xor, [*value, flip]);
                }
            }
        }
    }
}

impl Backend for Planted {
    fn prepare(&mut self, routine: &Routine) -> Result<Prepared, BackendError> {
        let mut routine = Draft::clone(routine);
        self.plant(&mut routine);
        self.backend.prepare(&routine.validate(&self.lengths).unwrap())
    }

    fn describe(&self) -> String {
        "the planted GPU".to_owned()
    }

    fn fill(&mut self, plane: u32, word: u32) -> Result<(), BackendError> {
        self.backend.fill(plane, word)
    }

    fn write(&mut self, plane: u32, start: u32, words: &[u32]) -> Result<(), BackendError> {
        self.backend.write(plane, start, words)
    }

    fn read(&mut self, parts: &[Part]) -> Result<Vec<Cow<'_, [u32]>>, BackendError> {
        self.backend.read(parts)
    }

    fn run(&mut self, routine: Prepared, steps: Range<u32>) -> Result<Outcome, BackendError> {
        self.backend.run(routine, steps)
    }

    fn outputs(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        self.backend.outputs(routine)
    }

    fn finish(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        self.backend.finish(routine)
    }
}

#[test]
fn a_planted_bit_is_reported_with_its_step_statement_column_and_row() {
    let model = Model::load(&Program::from_text("drops.lus", PROGRAM).unwrap(), &Setup::default()).unwrap();
    let engine = Engine::Both(CpuOptions::default(), Device::open(&GpuOptions::default()).unwrap());
    let backends = |planes: &[u32]| {
        let mut backends = engine.backends(planes)?;
        let (backend, plane) = (backends.remove(1), planes.iter().rposition(|length| *length == 3000).unwrap() as u32);
        backends.push(Box::new(Planted { backend, lengths: planes.to_vec(), plane, row: 2017, step: 5 }));
        Ok(backends)
    };
    let mut simulation = Simulation::start(model, backends).unwrap();

    let error = simulation.step(10).unwrap_err();
    let report = error.to_string();
    assert!(matches!(error, lusine_interp::Error::Difference(_)));
    assert_eq!((error.step(), error.row()), (Some(5), Some(2017)));
    assert!(
        report.starts_with("drops.lus:8:3: error: the backends differ in step 5 at drops.at.y, row 2017"),
        "{report}"
    );
    for text in ["drops.at += 0.5;", "2.5 (0x40200000) on ", "2.5000002 (0x40200001) on the planted GPU"] {
        assert!(report.contains(text), "{report}");
    }
    assert_eq!((simulation.steps_done(), simulation.read("drops.at.y[2017]").unwrap().to_json().as_str()), (4, "2.0"));
}
