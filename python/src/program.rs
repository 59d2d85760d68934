//! The native part of `lusine.Program`.

use crate::errors::OrRaise;
use crate::interrupt::{Job, Pace};
use crate::setup::Options;
use crate::simulation::Simulation;
use crate::sweep::{PlanOptions, Sweep};
use lusine_interp::{Model, panels, sweep};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "lusine._native")]
pub struct Program {
    program: lusine_interp::Program,
    /// That of starting a run.
    start_pace: Pace,
    /// That of a step in its sweeps.
    sweep_pace: Arc<Pace>,
}

impl Program {
    fn new(program: lusine_interp::Program) -> Self {
        Self { program, start_pace: Pace::default(), sweep_pace: Arc::default() }
    }
}

#[pymethods]
impl Program {
    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| lusine_interp::Program::from_file(path)).map(Self::new).or_raise(py)
    }

    #[staticmethod]
    fn from_text(py: Python<'_>, name: &str, text: &str) -> PyResult<Self> {
        py.detach(|| lusine_interp::Program::from_text(name, text)).map(Self::new).or_raise(py)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| lusine_interp::Program::from_bytes(bytes)).map(Self::new).or_raise(py)
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.program.to_bytes()
    }

    /// The axes that an expression's vectors and arrays add to each row, or nothing for a struct.
    fn row_shape(&self, py: Python<'_>, expression: &str) -> PyResult<Option<Vec<usize>>> {
        Ok(self.program.query(expression).or_raise(py)?.as_array().map(|(_, shape)| shape))
    }

    /// Gives the simulation, and the notes on starting it.
    fn start(&self, py: Python<'_>, options: Options<'_>, keeps_series: bool) -> PyResult<(Simulation, Vec<String>)> {
        let uses_gpu = options.engine.uses_gpu();
        let (setup, device_notes) = options.into_setup(py, &self.program)?;
        let canceller = setup.canceller.clone().unwrap_or_default();
        let job = Job { canceller: &canceller, pace: &self.start_pace, units: 1, progress: None };
        let (mut simulation, widgets) = job.run(py, || {
            let mut model = Model::load(&self.program, &setup)?;
            let widgets = keeps_series.then(|| panels::describe(&mut model)).transpose()?;
            Ok((lusine_interp::Simulation::start(model, |planes| setup.engine.backends(planes))?, widgets))
        })?;
        let notes = [simulation.take_notes(), device_notes].concat();
        Ok((Simulation::new(simulation, widgets, uses_gpu), notes))
    }

    /// Gives the sweep, and the notes on loading its data.
    fn sweep(&self, py: Python<'_>, options: Options<'_>, plan: PlanOptions<'_>) -> PyResult<(Sweep, Vec<String>)> {
        let ((setup, device_notes), plan) = (options.into_setup(py, &self.program)?, plan.into_plan()?);
        let mut sweep = py.detach(|| sweep::Sweep::new(&self.program, &setup, &plan)).or_raise(py)?;
        let notes = [sweep.take_notes(), device_notes].concat();
        Ok((Sweep { sweep, steps: plan.steps.unwrap_or(1), pace: self.sweep_pace.clone() }, notes))
    }
}
