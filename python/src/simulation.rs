//! The native part of `lusine.Simulation`.

use crate::arrays::{self, Write};
use crate::errors::{OrRaise, refusal};
use crate::forks::{self, Lock};
use crate::interrupt::{Job, Pace};
use crate::setup::{EngineOptions, number};
use lusine_interp::panels::{self, Detail, Panels, RunReport, Screen, Widget};
use lusine_interp::{Ended, Error, MAX_STEP, Type, next_batch, with_element};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard};
use std::time::Instant;

#[pyclass(frozen, module = "lusine._native")]
pub struct Simulation {
    run: Arc<Lock<Run>>,
    /// That of a step.
    pace: Pace,
    /// The [`forks::generation`] of the process that opened its GPU, if it has one.
    gpu_owner: Option<u32>,
}

struct Run {
    simulation: lusine_interp::Simulation,
    /// They are listed when they are first shown, unless the run keeps its series.
    widgets: Option<Vec<Widget>>,
}

impl Simulation {
    pub fn new(simulation: lusine_interp::Simulation, widgets: Option<Vec<Widget>>, uses_gpu: bool) -> Self {
        let run = Arc::new(Lock::new(Run { simulation, widgets }));
        Self { run, pace: Pace::default(), gpu_owner: uses_gpu.then(forks::generation) }
    }

    fn has_lost_its_gpu(&self) -> bool {
        self.gpu_owner.is_some_and(|owner| owner != forks::generation())
    }

    fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Run>> {
        if self.has_lost_its_gpu() {
            return Err(refusal(py, "a forked child cannot use a simulation that is on its parent's GPU"));
        }
        self.run.lock(py)
    }

    /// Does something to the run without the interpreter lock.
    fn with_run<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Run) -> Result<R, Error> + Send) -> PyResult<R> {
        let run = &mut *self.lock(py)?;
        py.detach(|| work(run)).or_raise(py)
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        // Freeing a parent's buffers would wait for a driver whose threads the child lacks.
        if self.has_lost_its_gpu() {
            std::mem::forget(self.run.clone());
        }
    }
}

impl Run {
    fn with_widgets(&mut self) -> Result<(&mut lusine_interp::Simulation, &[Widget]), Error> {
        let widgets = match &mut self.widgets {
            Some(widgets) => widgets,
            none => none.insert(panels::describe_running(&mut self.simulation)?),
        };
        Ok((&mut self.simulation, widgets))
    }
}

#[pymethods]
impl Simulation {
    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], options: EngineOptions) -> PyResult<Self> {
        let (engine, _) = options.open(py)?;
        let simulation = py.detach(|| lusine_interp::Simulation::from_bytes(bytes, &engine)).or_raise(py)?;
        Ok(Self::new(simulation, None, options.uses_gpu()))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with_run(py, |run| run.simulation.to_bytes())
    }

    /// Gives whether `until` held.
    fn step(&self, py: Python<'_>, count: i128) -> PyResult<bool> {
        let simulation = &mut self.lock(py)?.simulation;
        let (first, canceller) = (simulation.steps_done(), simulation.canceller());
        let left = MAX_STEP - first;
        let count = u32::try_from(count).ok().filter(|count| *count <= left).ok_or_else(|| {
            refusal(py, format!("cannot run {count} steps: give a number from 0 to {left}, which is all that are left"))
        })?;
        let (units, done, last) = (count.into(), AtomicU64::new(0), first + count);
        let job = Job { canceller: &canceller, pace: &self.pace, units, progress: Some(("step", units, &done)) };
        job.run(py, || {
            let mut batch = 1;
            while let left @ 1.. = last - simulation.steps_done() {
                let started = Instant::now();
                if simulation.step(batch.min(left))? == Ended::Until {
                    return Ok(true);
                }
                batch = next_batch(batch, started.elapsed());
                done.store((simulation.steps_done() - first).into(), Relaxed);
            }
            Ok(false)
        })
    }

    fn read<'py>(&self, py: Python<'py>, expression: &str) -> PyResult<Bound<'py, PyAny>> {
        let simulation = &mut self.lock(py)?.simulation;
        let query = simulation.program().query(expression).or_raise(py)?;
        arrays::read(py, simulation, &query)
    }

    /// Writes one Python number to one scalar. Gives false, having done nothing, if either is anything else.
    fn write_number(&self, py: Python<'_>, name: &str, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let Some(value) = number(value) else { return Ok(false) };
        let simulation = &mut self.lock(py)?.simulation;
        let query = simulation.program().query(name).or_raise(py)?;
        let (&Type::Scalar(scalar), false) = (query.ty(), query.is_column()) else { return Ok(false) };
        let written = simulation.write_and_derive(std::slice::from_ref(&query), |simulation| {
            with_element!(scalar, T => {
                let value = value.convert::<T>(name)?;
                // Only a setting's handle can name an element of an array.
                match simulation.program().setting(name) {
                    Ok(setting) => simulation.set_value(&setting, value),
                    Err(_) => simulation.write_column(&query, &[value]),
                }
            })
        });
        written.map(|()| true).or_raise(py)
    }

    /// Writes each array to the state that it is named for, once they have all been checked.
    fn write_arrays(&self, py: Python<'_>, named: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<()> {
        let simulation = &mut self.lock(py)?.simulation;
        let writes = named.iter().map(|(name, array)| Write::new(simulation, name, array));
        let writes = writes.collect::<PyResult<Vec<_>>>()?;
        let targets: Vec<_> = writes.iter().map(|write| write.query.clone()).collect();
        let apply =
            |simulation: &mut lusine_interp::Simulation| writes.iter().try_for_each(|write| write.apply(simulation));
        py.detach(|| simulation.write_and_derive(&targets, apply)).or_raise(py)
    }

    /// Writes a value that is a text, as `--set` takes it.
    fn set(&self, py: Python<'_>, name: &str, value: &str) -> PyResult<()> {
        self.with_run(py, |run| {
            let target = run.simulation.program().query(name)?;
            run.simulation.write_and_derive(&[target], |simulation| simulation.set(&format!("{name}={value}")))
        })
    }

    fn steps_done(&self, py: Python<'_>) -> PyResult<u32> {
        Ok(self.lock(py)?.simulation.steps_done())
    }

    fn seed(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        Ok(self.lock(py)?.simulation.model().seed())
    }

    fn save(&self, py: Python<'_>, expression: &str, path: PathBuf) -> PyResult<()> {
        self.with_run(py, |run| run.simulation.save(expression, path))
    }

    fn checkpoint(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with_run(py, |run| run.simulation.checkpoint(path, &mut []))
    }

    fn panels_as_text(&self, py: Python<'_>) -> PyResult<String> {
        self.with_run(py, |run| {
            let (simulation, widgets) = run.with_widgets()?;
            Ok(Panels::read(simulation, widgets, Detail::TEXT)?.text(Screen::PLAIN))
        })
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        self.with_run(py, |run| Ok(RunReport::new(run.simulation.model()).html(Some(run.with_widgets()?), None)))
    }
}
