//! Loads arrays that the host has in memory, under the rules for NumPy's files.

use super::columns::Column;
use super::import::{Import, Wanted};
use super::missing::MissingValues;
use super::number::Number;
use super::numpy::{ArrayDecoder, Dtype, Field, Header, not_numbers, show_shape};
use super::source::{Sink, Source};
use super::{cannot, quoted, refuse, same_axes};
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
        let (dtype, shape, bytes) = (spelling.to_owned(), shape.to_vec(), Arc::new(bytes));
        Ok(Self { dtype, shape, bytes, has_missing: false, other_contents: None })
    }

    /// Takes each NaN for a missing value, like an empty cell in a file.
    pub fn with_nan_as_missing(self) -> Self {
        Self { has_missing: true, ..self }
    }

    /// Stands for a column that holds something other than numbers, such as `text`. It is an error only if it is
    /// matched to a field.
    pub fn unloadable(contents: &str) -> Self {
        let (dtype, other_contents) = (Dtype::BYTE.code(), Some(contents.to_owned()));
        Self { dtype, shape: vec![0], bytes: Arc::default(), has_missing: false, other_contents }
    }

    /// Plans to read it into a column, and counts its missing values. Messages call it `name`.
    fn decoder(&self, column: &Column, name: &str, missing: &mut MissingValues) -> io::Result<ArrayDecoder> {
        if let Some(contents) = &self.other_contents {
            return not_numbers(&quoted(name), contents);
        }
        let header = self.header();
        let (decoder, dtype) = (ArrayDecoder::plain(&header, column, name)?, header.fields[0].dtype);
        let is_nan =
            |(_, element): &(usize, &[u8])| matches!(dtype.read(element), Number::Real(value) if value.is_nan());
        let mut nans = self.bytes.chunks_exact(dtype.size).enumerate().filter(is_nan);
        if self.has_missing
            && let Some((first, _)) = nans.next()
        {
            let place = format!("in row {} of {}", first / column.starts.len(), quoted(name));
            let filled = missing.fill_many(column.scalar, 1 + nans.count(), &place);
            filled.or_else(|why| refuse(format!("there is a missing value {place}, {why}")))?;
        }
        Ok(decoder)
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
        let (mut arrays, mut missing) = (Vec::new(), MissingValues::default());
        let mut import = match input {
            Input::Array(array) => {
                let column = self.column_of_one_array()?;
                arrays.push((array.clone(), array.decoder(column, &column.name(self.table), &mut missing)?));
                Import::of(column.words().collect())
            }
            Input::Columns(named) => {
                let names: Vec<_> = named.iter().map(|(name, _)| name.as_str()).collect();
                let (columns, import) = self.assign(&self.array_names(), &names, "column")?;
                let mut used = Vec::new();
                for ((name, array), column) in named.iter().zip(columns) {
                    if let Some(column) = column {
                        arrays.push((array.clone(), array.decoder(column, name, &mut missing)?));
                        used.push(name.as_str());
                    }
                }
                same_axes("column", used.into_iter().zip(arrays.iter().map(|(_, decoder)| &decoder.axes[..])))?;
                import
            }
        };
        import.notes.extend(missing.note());
        Ok((arrays, import))
    }
}
