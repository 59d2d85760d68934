//! Runs one program on the model and on the product, and says where they first differ.

use crate::model::{Fault, MAX_TURNS, Model, SEED, Trouble};
use crate::print::{Source, source};
use crate::tree::{Program, Used};
use lusine_interp::{Engine, Error, Setup, Simulation};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How many steps follow `init`.
const STEPS: u32 = 4;

/// How the product went wrong.
#[derive(Debug)]
pub struct Difference {
    pub symptom: Symptom,
    /// Its place in the list of engines, if it got as far as one.
    pub engine: Option<usize>,
    pub details: String,
}

/// What a smaller program must also show, to count as the same failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// An error that is not a fault, with its message less any numbers.
    Error(String),
    Panic,
    State,
    Fault,
}

/// What the model makes of a program.
struct Expected {
    /// After `init` and each step that ends: each table's number, rows and words, a row at a time.
    states: Vec<Vec<(usize, Vec<Vec<u32>>)>>,
    /// What ends the step after those.
    fault: Option<Fault>,
}

/// Compares every engine with the model. Gives the kind of fault on which they all agree, if there is one.
pub fn compare(program: &Program, engines: &[Engine]) -> Result<Option<Trouble>, Difference> {
    let source = source(program);
    let compiled = guarded(|| lusine_interp::Program::from_text("generated.lus", &source.text).map_err(unexpected))?;
    let expected = Expected::of(program);
    let trouble = expected.fault.map(|fault| fault.trouble);
    for (place, engine) in engines.iter().enumerate().filter(|_| trouble != Some(Trouble::Endless)) {
        let setup = Setup {
            engine: engine.clone(),
            seed: source.text.contains("\"stream ").then_some(SEED),
            max_turns: MAX_TURNS,
            ..Setup::default()
        };
        guarded(|| expected.check(&compiled, &setup, &source))
            .map_err(|difference| Difference { engine: Some(place), ..difference })?;
    }
    Ok(trouble)
}

impl Expected {
    fn of(program: &Program) -> Expected {
        let used = Used::of(program).tables;
        let mut states = vec![];
        let ending = Model::new(program).and_then(|mut model| {
            (0..=STEPS).try_for_each(|step| {
                model.run(step)?;
                let words = |table: usize| (table, model.rows(table).iter().map(|row| row.words()).collect());
                states.push((0..used.len()).filter(|table| used[*table]).map(words).collect());
                Ok(())
            })
        });
        Expected { states, fault: ending.err() }
    }

    fn check(&self, program: &lusine_interp::Program, setup: &Setup, source: &Source) -> Result<(), Difference> {
        let mut simulation = match Simulation::new(program, setup) {
            Ok(simulation) => simulation,
            Err(error) => return self.check_fault(error, source),
        };
        for step in 0..=STEPS {
            if let Err(error) = simulation.step(step.min(1)) {
                return self.check_fault(error, source);
            }
            let Some(tables) = self.states.get(step as usize) else {
                return Err(difference(Symptom::Fault, format!("no fault, but {}", self.describe_fault(source))));
            };
            for (table, rows) in tables {
                let data = simulation.read(&format!("t{table}")).map_err(unexpected)?;
                check_table(data.rows.unwrap_or(1), &data.planes, rows)
                    .map_err(|what| difference(Symptom::State, format!("after step {step}, t{table} {what}")))?;
            }
        }
        Ok(())
    }

    fn check_fault(&self, error: Error, source: &Source) -> Result<(), Difference> {
        let Error::Fault(fault) = &error else { return Err(unexpected(error)) };
        let diagnostic = &fault.report.diagnostics[0];
        let statement = source.lines.get(&fault.report.line(diagnostic)).copied();
        let found = trouble_in(&diagnostic.message).map(|trouble| Fault { trouble, statement });
        if found.is_some() && found == self.fault && fault.step as usize == self.states.len() {
            return Ok(());
        }
        Err(difference(Symptom::Fault, format!("{}, but the product says:\n{error}", self.describe_fault(source))))
    }

    fn describe_fault(&self, source: &Source) -> String {
        let Some(Fault { trouble, statement }) = self.fault else { return "the model has no fault".into() };
        let line = source.lines.iter().filter(|(_, id)| Some(**id) == statement).map(|(line, _)| *line).min();
        format!("the model has the fault {trouble:?} in step {} on line {}", self.states.len(), line.unwrap_or(0))
    }
}

fn check_table(count: usize, planes: &[Vec<u32>], rows: &[Vec<u32>]) -> Result<(), String> {
    if count != rows.len() {
        return Err(format!("has {count} rows, but the model has {}", rows.len()));
    }
    let found = |row: usize| planes.iter().map(move |plane| plane[row]);
    match (0..count).find(|row| !found(*row).eq(rows[*row].iter().copied())) {
        Some(row) => {
            Err(format!("has {:x?} in row {row}, but the model has {:x?}", found(row).collect::<Vec<_>>(), rows[row]))
        }
        None => Ok(()),
    }
}

/// The kind of fault that a message reports.
fn trouble_in(message: &str) -> Option<Trouble> {
    let phrases = [
        ("overflow", Trouble::Overflow),
        ("division by zero", Trouble::DivisionByZero),
        ("shift count", Trouble::Shift),
        ("out of range", Trouble::Index),
        ("cannot convert", Trouble::Conversion),
        ("below needs", Trouble::EmptyRange),
        ("must be", Trouble::Parameter),
        ("is full", Trouble::Full),
        ("assertion failed", Trouble::Assert),
        ("still going", Trouble::Turns),
    ];
    phrases.into_iter().find(|(phrase, _)| message.contains(phrase)).map(|(_, trouble)| trouble)
}

fn difference(symptom: Symptom, details: String) -> Difference {
    Difference { symptom, engine: None, details }
}

fn unexpected(error: Error) -> Difference {
    let message = error.report().map_or_else(|| error.to_string(), |report| report.diagnostics[0].message.clone());
    difference(Symptom::Error(message.replace(|letter: char| letter.is_ascii_digit(), "")), error.to_string())
}

/// Makes a panic in the product a difference, so that it is shrunk like any other.
fn guarded<T>(run: impl FnOnce() -> Result<T, Difference>) -> Result<T, Difference> {
    let panicked = |_| Err(difference(Symptom::Panic, "the product panicked".into()));
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(panicked)
}
