//! Moves values between a simulation and NumPy's arrays, through Python's buffer protocol.

use crate::errors::{OrRaise, refusal};
use lusine_interp::{Datum, Element, Query, Scalar, Simulation, convert_array, with_element};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

/// A NumPy array whose values lie one after another, with the last axis running fastest.
pub struct Contiguous {
    /// As NumPy's `dtype.str` spells it.
    pub dtype: String,
    pub shape: Vec<usize>,
    buffer: PyUntypedBuffer,
}

impl Contiguous {
    /// It shares the array's memory, unless the array is strided.
    pub fn new(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = array.py();
        let dtype = array.getattr(intern!(py, "dtype"))?.getattr(intern!(py, "str"))?.extract()?;
        let buffer = PyUntypedBuffer::get(&array.call_method0(intern!(py, "ravel"))?)?;
        if !buffer.is_c_contiguous() {
            return Err(PyBufferError::new_err("the array is not contiguous"));
        }
        Ok(Self { dtype, shape: array.getattr(intern!(py, "shape"))?.extract()?, buffer })
    }

    pub fn bytes(&self) -> &[u8] {
        if self.buffer.len_bytes() == 0 {
            return &[];
        }
        // SAFETY: the buffer is contiguous, and keeps its memory alive. As with NumPy's own functions, the caller's
        // other threads must not write to an array that is being read.
        unsafe { std::slice::from_raw_parts(self.buffer.buf_ptr().cast(), self.buffer.len_bytes()) }
    }

    /// Its values, if they are `T`s as they lie.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        // NumPy lets a bool be any byte, and Rust does not.
        let has_odd_bool = || T::SCALAR == Scalar::Bool && self.bytes().iter().fold(0, |all, byte| all | byte) > 1;
        if self.dtype != T::SCALAR.dtype() || has_odd_bool() {
            return None;
        }
        // SAFETY: each bool is 0 or 1. Every other element is a number, for which any bits are valid.
        let (before, values, after) = unsafe { self.bytes().align_to() };
        (before.is_empty() && after.is_empty()).then_some(values)
    }
}

/// A new NumPy array, which `fill` fills without the interpreter lock.
pub fn new_array<'py, T: Element + Send>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> Result<(), lusine_interp::Error> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = EMPTY.import(py, "numpy", "empty")?.call1((shape, T::SCALAR.dtype()))?;
    let (buffer, length) = (PyUntypedBuffer::get(&array.call_method0(intern!(py, "ravel"))?)?, shape.iter().product());
    let start = buffer.buf_ptr().cast::<T>();
    if buffer.len_bytes() != length * size_of::<T>() || start.is_null() || !start.is_aligned() {
        return Err(PyBufferError::new_err("NumPy did not make the array that was asked for"));
    }
    // SAFETY: the memory has room for these values, and nothing else can reach it yet. Any bits are a valid number,
    // and bools are set first.
    let values = unsafe {
        if T::SCALAR == Scalar::Bool {
            start.write_bytes(0, length);
        }
        std::slice::from_raw_parts_mut(start, length)
    };
    py.detach(|| fill(values)).or_raise(py)?;
    Ok(array)
}

/// The value of an expression: a Python scalar, a new array, or for a struct a dict of those.
pub fn read<'py>(py: Python<'py>, simulation: &mut Simulation, query: &Query) -> PyResult<Bound<'py, PyAny>> {
    let Some((scalar, row)) = query.as_array() else {
        let fields = PyDict::new(py);
        for (name, field) in query.fields() {
            fields.set_item(name, read(py, simulation, field)?)?;
        }
        return Ok(fields.into_any());
    };
    if !query.is_column() && row.is_empty() {
        let words = py.detach(|| with_element!(scalar, T => simulation.read_value::<T>(query).map(T::to_words)));
        let words = words.or_raise(py)?;
        return to_python(py, Datum::new(scalar, &[words as u32, (words >> 32) as u32]));
    }
    let shape = [simulation.shape(query).or_raise(py)?, row].concat();
    with_element!(scalar, T => new_array::<T>(py, &shape, |values| simulation.read_into(query, values)))
}

fn to_python(py: Python<'_>, value: Datum) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Datum::Bool(value) => value.into_bound_py_any(py),
        Datum::Whole(value) => value.into_bound_py_any(py),
        Datum::Float(_) | Datum::Double(_) => value.to_f64().into_bound_py_any(py),
    }
}

/// Values that have been checked, and are ready to replace a part of the state.
pub struct Write {
    pub query: Query,
    scalar: Scalar,
    /// They have the state's own type and length.
    values: Contiguous,
}

impl Write {
    /// Checks that an array fits the state called `name`. An array with no axes is for every row, and one that has a
    /// lattice's cells in a line is in row order.
    pub fn new(simulation: &mut Simulation, name: &str, array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, given) = (array.py(), Contiguous::new(array)?);
        let refuse = |why: String| Err(refusal(py, format!("cannot write `{name}`: {why}")));
        let query = simulation.program().query(name).or_raise(py)?;
        let Some((scalar, row)) = query.as_array() else {
            return refuse("it has fields, so give a dict with an array for each".to_owned());
        };
        let axes = simulation.shape(&query).or_raise(py)?;
        let (rows, width): (usize, usize) = (axes.iter().product(), row.iter().product());
        let shape = [&axes[..], &row].concat();
        if !given.shape.is_empty() && given.shape != shape && given.shape != [&[rows], &row[..]].concat() {
            let (own, given) = (PyTuple::new(py, shape)?, PyTuple::new(py, &given.shape)?);
            return refuse(format!("it has a shape of {own}, and the array has {given}"));
        }
        let values = with_element!(scalar, T => match given.as_slice::<T>() {
            Some(values) if values.len() == rows * width => given,
            _ => Contiguous::new(&new_array::<T>(py, &shape, |values| {
                let source = (given.dtype.as_str(), given.bytes());
                if !given.shape.is_empty() {
                    return convert_array(source, values, name, width);
                }
                let mut value = [T::default()];
                convert_array(source, &mut value, name, width).map(|()| values.fill(value[0]))
            })?)?,
        });
        Ok(Self { query, scalar, values })
    }

    pub fn apply(&self, simulation: &mut Simulation) -> Result<(), lusine_interp::Error> {
        with_element!(self.scalar, T => {
            let values = self.values.as_slice::<T>().expect("they were checked or converted");
            simulation.write_column(&self.query, values)
        })
    }
}
