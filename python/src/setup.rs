//! Reads the plain values of `lusine._setup` into the library's `Setup`.

use crate::arrays::Contiguous;
use crate::errors::{OrRaise, refusal};
use lusine_interp::{Array, Assignment, Canceller, CpuOptions, Datum, Device, Engine, Error, GpuOptions, Input};
use lusine_interp::{Program, Setup, Trap};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList};
use std::path::PathBuf;

/// `lusine._setup.Setup`, whose values have been checked.
#[derive(FromPyObject)]
pub struct Options<'py> {
    pub engine: EngineOptions,
    seed: Option<u64>,
    settings: Vec<(String, Value)>,
    sizes: Vec<(String, Vec<u32>)>,
    files: Vec<(String, PathBuf)>,
    data: Vec<(String, Bound<'py, PyAny>)>,
    renames: Vec<(String, String)>,
    resume: Option<PathBuf>,
    until: Option<String>,
    assertions: Vec<String>,
    trap: Option<String>,
    max_turns: u32,
}

/// `lusine._setup.Engine`.
#[derive(FromPyObject)]
pub struct EngineOptions {
    backend: String,
    threads: Option<usize>,
    jit: String,
    adapter: Option<String>,
}

/// A setting's value: a number, or a text as `--set` takes it.
pub enum Value {
    Number(Datum),
    Text(String),
}

impl Options<'_> {
    /// Also gives the notes on its device.
    pub fn into_setup(self, py: Python<'_>, program: &Program) -> PyResult<(Setup, Vec<String>)> {
        let assignments = self.settings.iter().map(|(name, value)| value.assign(program, name));
        let assignments = assignments.collect::<Result<_, _>>().or_raise(py)?;
        let data = self.data.into_iter().map(|(name, data)| Ok((name, input(&data)?))).collect::<PyResult<_>>()?;
        let (engine, notes) = self.engine.open(py)?;
        let setup = Setup {
            engine,
            assignments,
            data,
            seed: self.seed,
            sizes: self.sizes,
            loads: self.files,
            renames: self.renames,
            resume: self.resume,
            until: self.until,
            assertions: self.assertions,
            trap: self.trap.map(|name| if name == "nan" { Trap::Nan } else { Trap::Infinity }),
            max_turns: self.max_turns,
            canceller: Some(Canceller::default()),
            ..Setup::default()
        };
        Ok((setup, notes))
    }
}

impl EngineOptions {
    pub fn uses_gpu(&self) -> bool {
        self.backend != "cpu"
    }

    /// Also gives the notes on its device.
    pub fn open(&self, py: Python<'_>) -> PyResult<(Engine, Vec<String>)> {
        let jit = self.jit.parse().map_err(|why| refusal(py, format!("`jit` cannot be {:?}: {why}", self.jit)))?;
        let cpu = CpuOptions { threads: self.threads, jit, ..CpuOptions::default() };
        if !self.uses_gpu() {
            return Ok((Engine::Cpu(cpu), Vec::new()));
        }
        let options = GpuOptions { adapter: self.adapter.clone(), ..GpuOptions::default() };
        let device = py.detach(|| Device::shared(&options)).map_err(Error::from).or_raise(py)?;
        let notes = device.notes();
        Ok((if self.backend == "gpu" { Engine::Gpu(device) } else { Engine::Both(cpu, device) }, notes))
    }
}

impl Value {
    pub fn to_text(&self) -> String {
        match self {
            Value::Number(number) => number.to_string(),
            Value::Text(text) => text.clone(),
        }
    }

    fn assign(&self, program: &Program, name: &str) -> Result<Assignment, Error> {
        match self {
            Value::Number(number) => program.assign(name, *number),
            Value::Text(text) => program.assignment(&format!("{name}={text}")),
        }
    }
}

impl FromPyObject<'_, '_> for Value {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        number(&value).map_or_else(|| Ok(Value::Text(value.str()?.extract()?)), |number| Ok(Value::Number(number)))
    }
}

/// A Python `bool`, `float`, or `int` of up to 64 bits.
pub fn number(value: &Bound<'_, PyAny>) -> Option<Datum> {
    match value {
        _ if value.is_instance_of::<PyFloat>() => value.extract().ok().map(Datum::Double),
        _ if value.is_instance_of::<PyBool>() => value.extract().ok().map(Datum::Bool),
        _ if value.is_instance_of::<PyInt>() => value.extract().ok().map(Datum::Whole),
        _ => None,
    }
}

/// From a `lusine._data.Column`, or a list of them with their names.
fn input(data: &Bound<'_, PyAny>) -> PyResult<Input> {
    if data.is_instance_of::<PyList>() { columns(data).map(Input::Columns) } else { array(data).map(Input::Array) }
}

/// From a list of names and `lusine._data.Column`s.
pub fn columns(data: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Array)>> {
    let named: Vec<(String, Bound<'_, PyAny>)> = data.extract()?;
    named.into_iter().map(|(name, column)| Ok((name, array(&column)?))).collect()
}

fn array(column: &Bound<'_, PyAny>) -> PyResult<Array> {
    let (values, has_missing): (Bound<'_, PyAny>, bool) = column.extract()?;
    if let Ok(contents) = values.extract::<String>() {
        return Ok(Array::unloadable(&contents));
    }
    let values = Contiguous::new(&values)?;
    let array = Array::from_bytes(&values.dtype, &values.shape, values.bytes().to_vec()).or_raise(column.py())?;
    Ok(if has_missing { array.with_nan_as_missing() } else { array })
}
