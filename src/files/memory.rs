//! Loads arrays that the host has in memory, under the rules for NumPy's files.

use super::import::{Import, Wanted};
use super::numpy::{ArrayDecoder, Dtype, Field, Header, show_shape};
use super::source::{Sink, Source};
use super::{cannot, same_axes};
use crate::error::Error;
use crate::simulation::{Array, Element, Input};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Array {
    /// A copy of some values.
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Result<Self, Error> {
        let mut bytes = Vec::with_capacity(size_of_val(values));
        values.iter().for_each(|value| bytes.extend_from_slice(&value.to_raw().to_le_bytes()[..size_of::<T>()]));
        Self::from_bytes(&Dtype::of(T::SCALAR).code(), shape, bytes)
    }

    /// From raw bytes, and their type as NumPy's `dtype.str` spells it, such as `<f8` or `|u1`.
    pub fn from_bytes(dtype: &str, shape: &[usize], bytes: Vec<u8>) -> Result<Self, Error> {
        let spelling = dtype;
        let dtype = Dtype::parse(spelling).map_err(|why| Error::Input(format!("cannot make an array: {why}")))?;
        if shape.iter().try_fold(dtype.size, |size, length| size.checked_mul(*length)) != Some(bytes.len()) {
            let (values, shape) = (bytes.len() / dtype.size.max(1), show_shape(shape));
            return Err(Error::Input(format!("cannot make an array: {values} values do not have a shape of {shape}")));
        }
        Ok(Self { dtype: spelling.to_owned(), shape: shape.to_vec(), bytes: Arc::new(bytes) })
    }

    fn header(&self) -> Header {
        let dtype = Dtype::parse(&self.dtype).expect("it was checked when the array was made");
        let fields = vec![Field { name: String::new(), dtype, offset: 0, shape: Vec::new() }];
        let (element_bytes, shape) = (dtype.size, self.shape.clone());
        Header { fields, structured: false, element_bytes, fortran_order: false, shape }
    }
}

/// Arrays, each with the way to read it.
struct Arrays {
    /// What messages call them.
    name: PathBuf,
    arrays: Vec<(Array, ArrayDecoder)>,
}

impl Source for Arrays {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        let poured = self.arrays.iter().try_for_each(|(array, decoder)| decoder.pour(&mut &array.bytes[..], sink));
        poured.map_err(|error| cannot("load", &self.name, error))
    }
}

impl Wanted<'_> {
    /// Messages call the input `name`.
    pub(crate) fn read_memory(&self, input: &Input, name: &Path) -> Result<Import, Error> {
        let (arrays, import) = self.match_arrays(input).map_err(|error| cannot("load", name, error))?;
        Ok(import.with(arrays[0].1.axes.clone(), Arc::new(Arrays { name: name.to_owned(), arrays })))
    }

    fn match_arrays(&self, input: &Input) -> io::Result<(Vec<(Array, ArrayDecoder)>, Import)> {
        let named = match input {
            Input::Columns(named) => named,
            Input::Array(array) => {
                return self
                    .plan_whole(&array.header())
                    .map(|(decoder, import)| (vec![(array.clone(), decoder)], import));
            }
        };
        let names: Vec<_> = named.iter().map(|(name, _)| name.as_str()).collect();
        let (columns, import) = self.assign(&self.array_names(), &names, "column")?;
        let (mut arrays, mut used) = (Vec::new(), Vec::new());
        for ((name, array), column) in named.iter().zip(columns) {
            if let Some(column) = column {
                arrays.push((array.clone(), ArrayDecoder::plain(&array.header(), column, name)?));
                used.push(name.as_str());
            }
        }
        same_axes("column", used.into_iter().zip(arrays.iter().map(|(_, decoder)| &decoder.axes[..])))?;
        Ok((arrays, import))
    }
}
