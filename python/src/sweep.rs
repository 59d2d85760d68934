//! The native part of `Program.run`.

use crate::errors::OrRaise;
use crate::interrupt::{Job, Pace};
use crate::results::Results;
use crate::setup::{self, EngineOptions, Value};
use lusine_interp::sweep::{self, Plan, Seeds, Vary};
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyString};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[pyclass(frozen, module = "lusine._native")]
pub struct Sweep {
    pub sweep: sweep::Sweep,
    /// Those of each run, or 1 if that is not known. With the pace of a step, they tell how long some runs will take.
    pub steps: u32,
    pub pace: Arc<Pace>,
}

/// `lusine._plan.Plan`, whose values have been checked.
#[derive(FromPyObject)]
pub struct PlanOptions<'py> {
    steps: Option<u32>,
    seeds: Option<Bound<'py, PyAny>>,
    vary: Vec<(String, Bound<'py, PyAny>)>,
    vary_file: Option<PathBuf>,
    vary_columns: Option<Bound<'py, PyAny>>,
    record: Vec<String>,
    every: Option<u32>,
}

impl PlanOptions<'_> {
    pub fn into_plan(self) -> PyResult<Plan> {
        let mut vary = self.vary.into_iter().map(|(name, values)| vary(name, &values)).collect::<PyResult<Vec<_>>>()?;
        vary.extend(self.vary_file.map(Vary::File));
        vary.extend(self.vary_columns.as_ref().map(setup::columns).transpose()?.map(Vary::Columns));
        let seeds = self.seeds.as_ref().map(seeds).transpose()?;
        Ok(Plan { seeds, vary, steps: self.steps, record: self.record, every: self.every, ..Plan::default() })
    }
}

fn seeds(given: &Bound<'_, PyAny>) -> PyResult<Seeds> {
    if given.is_instance_of::<PyRange>() {
        let (start, stop): (u64, u64) = (given.getattr("start")?.extract()?, given.getattr("stop")?.extract()?);
        return Ok((start..stop).into());
    }
    Ok(given.extract::<Vec<u64>>()?.into_iter().collect())
}

fn vary(name: String, values: &Bound<'_, PyAny>) -> PyResult<Vary> {
    if values.is_instance_of::<PyString>() {
        return Ok(Vary::Text(format!("{name}={values}")));
    }
    let values: Vec<Value> = values.extract()?;
    let numbers = values.iter().map(|value| if let Value::Number(number) = value { Some(*number) } else { None });
    Ok(match numbers.collect() {
        Some(numbers) => Vary::Values(name, numbers),
        None => Vary::Expressions(name, values.iter().map(Value::to_text).collect()),
    })
}

#[pymethods]
impl Sweep {
    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], options: EngineOptions) -> PyResult<Self> {
        let (engine, _) = options.open(py)?;
        let sweep = py.detach(|| sweep::Sweep::from_bytes(bytes, &engine)).or_raise(py)?;
        Ok(Self { sweep, steps: 1, pace: Arc::default() })
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.sweep.to_bytes()).or_raise(py)
    }

    fn runs(&self) -> u64 {
        self.sweep.runs()
    }

    fn batches(&self, workers: usize) -> Vec<(u64, u64)> {
        self.sweep.batches(workers).into_iter().map(|runs| (runs.start, runs.end)).collect()
    }

    /// Makes the runs from `first` up to `end`.
    fn run(&self, py: Python<'_>, first: u64, end: u64) -> PyResult<Results> {
        let (runs, done, canceller) = (end.saturating_sub(first), AtomicU64::new(0), self.sweep.canceller());
        let units = runs.saturating_mul(self.steps.max(1).into());
        let job = Job { canceller: &canceller, pace: &self.pace, units, progress: Some(("run", runs, &done)) };
        job.run(py, || self.sweep.run(first..end, |count| done.store(count, Relaxed))).map(Results::new)
    }
}
