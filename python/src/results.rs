//! The native parts of `lusine.Results` and `lusine.Table`.

use crate::arrays::new_array;
use crate::errors::{OrRaise, refusal};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, BooleanArray, Float16Array, Float32Array, Float64Array, Int32Array, Int64Array};
use arrow_array::{RecordBatch, RecordBatchIterator, UInt32Array};
use lusine_interp::{Error, Scalar, f16, sweep, with_element};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyCapsule;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "lusine._native")]
pub struct Results(Arc<sweep::Results>);

#[pyclass(frozen, module = "lusine._native")]
pub struct Table(Rows);

enum Rows {
    Runs(Arc<sweep::Results>),
    Summary(sweep::Table),
}

/// The fields of a `lusine.RunFault`.
type RunFault = (u64, u64, Vec<String>, u32, Option<u32>, String, usize, usize, String);

impl Results {
    pub fn new(results: sweep::Results) -> Self {
        Self(Arc::new(results))
    }
}

#[pymethods]
impl Results {
    /// Joins batches that each come from `to_bytes`, in any order.
    #[staticmethod]
    fn join(py: Python<'_>, parts: Vec<PyBackedBytes>) -> PyResult<Self> {
        let read = || parts.iter().map(|part| sweep::Results::from_bytes(part)).collect::<Result<Vec<_>, _>>();
        py.detach(|| sweep::Results::join(read()?)).map(Self::new).or_raise(py)
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    fn table(&self) -> Table {
        Table(Rows::Runs(self.0.clone()))
    }

    fn faults(&self) -> Vec<RunFault> {
        let fields = |sweep::RunFault { run, seed, settings, step, row, file, line, column, message, .. }| {
            (run, seed, settings, step, row, file, line, column, message)
        };
        self.0.faults().iter().cloned().map(fields).collect()
    }

    fn fault_message(&self) -> Option<String> {
        self.0.fault_message()
    }

    fn summary(&self, py: Python<'_>) -> PyResult<Table> {
        py.detach(|| self.0.summary()).map(|summary| Table(Rows::Summary(summary))).or_raise(py)
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.0.report()).or_raise(py)
    }
}

impl Table {
    fn get(&self) -> &sweep::Table {
        match &self.0 {
            Rows::Runs(results) => results.table(),
            Rows::Summary(table) => table,
        }
    }

    fn arrow_column(&self, name: &str, scalar: Scalar) -> Result<ArrayRef, Error> {
        let table = self.get();
        Ok(match scalar {
            Scalar::Bool => Arc::new(BooleanArray::from(table.column::<bool>(name)?)),
            Scalar::Integer => Arc::new(Int32Array::from(table.column::<i32>(name)?)),
            Scalar::Long => Arc::new(Int64Array::from(table.column::<i64>(name)?)),
            Scalar::Bits => Arc::new(UInt32Array::from(table.column::<u32>(name)?)),
            Scalar::Half => Arc::new(Float16Array::new(table.column::<f16>(name)?.into(), None)),
            Scalar::Float => Arc::new(Float32Array::from(table.column::<f32>(name)?)),
            Scalar::Double => Arc::new(Float64Array::from(table.column::<f64>(name)?)),
        })
    }
}

#[pymethods]
impl Table {
    fn names(&self) -> Vec<&str> {
        self.get().columns().iter().map(|(name, _)| name.as_str()).collect()
    }

    fn rows(&self) -> usize {
        self.get().rows()
    }

    fn column<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let table = self.get();
        let found = table.columns().iter().find(|(own, _)| own == name);
        let (_, scalar) = found.ok_or_else(|| refusal(py, format!("there is no column `{name}`")))?;
        with_element!(scalar, T => new_array::<T>(py, &[table.rows()], |values| {
            table.column::<T>(name).map(|column| values.copy_from_slice(&column))
        }))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.get().save(&path)).or_raise(py)
    }

    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let columns = self.get().columns().iter();
        let columns = columns.map(|(name, scalar)| Ok((name, self.arrow_column(name, *scalar)?, true)));
        let columns = py.detach(|| columns.collect::<Result<Vec<_>, Error>>()).or_raise(py)?;
        let batch =
            RecordBatch::try_from_iter_with_nullable(columns).map_err(|error| refusal(py, error.to_string()))?;
        let schema = batch.schema();
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}
