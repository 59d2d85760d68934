//! Turns an array's bytes into the words of a table, a chunk at a time.

use super::{Dtype, Header, show_shape};
use crate::check::types::Scalar;
use crate::error::Error;
use crate::files::columns::Column;
use crate::files::number::{Misfit, Number, float_word};
use crate::files::source::{Sink, Source};
use crate::files::{CHUNK_WORDS, cannot, refuse};
use crate::float_mode::with_standard_floats;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// Where in an array each scalar of each row is.
pub struct ArrayDecoder {
    /// The array's axes that count rows, as opposed to the parts of one.
    pub axes: Vec<usize>,
    /// Whether the first of those runs fastest.
    transposed: bool,
    /// The bytes from one row to the next.
    stride: usize,
    /// The array goes through all its rows once for each of these.
    sweeps: Vec<Vec<Slot>>,
}

/// One scalar of a row.
struct Slot {
    offset: usize,
    dtype: Dtype,
    scalar: Scalar,
    word: usize,
    /// What a message calls it.
    name: String,
}

impl ArrayDecoder {
    /// Reads the whole of an array that is not structured as one column.
    pub fn plain(header: &Header, column: &Column, name: &str) -> io::Result<Self> {
        if header.structured {
            return refuse(format!("`{name}` is a structured array, and must be a plain one"));
        }
        let dtype = number_type(header.fields[0].dtype, &format!("`{name}`"))?;
        let Some(axes) = header.shape.strip_suffix(&column.shape[..]) else {
            let (found, needed) = (show_shape(&header.shape), show_shape(&column.shape));
            return refuse(format!("`{name}` has a shape of {found}, which does not end in that of one row, {needed}"));
        };
        let slot = |offset, word| Slot { offset, dtype, scalar: column.scalar, word, name: name.to_owned() };
        let parts = 0..column.starts.len();
        Ok(if header.fortran_order {
            let sweep = |part| vec![slot(0, column.starts[in_c_order(part, &column.shape)])];
            Self::new(header, axes, dtype.size, parts.map(sweep).collect())
        } else {
            let sweep = parts.map(|part| slot(part * dtype.size, column.starts[part])).collect();
            Self::new(header, axes, dtype.size * column.starts.len(), vec![sweep])
        })
    }

    /// Reads each field of a structured array that has a column beside it.
    pub fn structured(header: &Header, columns: &[Option<&Column>]) -> io::Result<Self> {
        let mut slots = Vec::new();
        for (field, column) in header.fields.iter().zip(columns).filter_map(|(field, column)| Some((field, (*column)?)))
        {
            let (name, dtype) = (&field.name, number_type(field.dtype, &format!("`{}`", field.name))?);
            if field.shape != column.shape {
                let (found, needed) = (show_shape(&field.shape), show_shape(&column.shape));
                return refuse(format!("`{name}` has a shape of {found} in each row, and needs {needed}"));
            }
            let offsets = (field.offset..).step_by(dtype.size);
            let slot = |(offset, &word)| Slot { offset, dtype, scalar: column.scalar, word, name: name.clone() };
            slots.extend(offsets.zip(&column.starts).map(slot));
        }
        Ok(Self::new(header, &header.shape, header.element_bytes, vec![slots]))
    }

    fn new(header: &Header, axes: &[usize], stride: usize, sweeps: Vec<Vec<Slot>>) -> Self {
        let transposed = header.fortran_order && axes.iter().filter(|length| **length > 1).count() > 1;
        Self { axes: axes.to_vec(), transposed, stride, sweeps }
    }

    /// Reads the data that follows the header.
    pub fn pour(&self, input: &mut dyn Read, sink: &mut Sink) -> io::Result<()> {
        let rows: usize = self.axes.iter().product();
        // Rows in another order can be put right only all together.
        let chunk = if self.transposed { rows } else { 4 * CHUNK_WORDS / self.stride.max(4) }.max(1);
        let (mut bytes, mut planes) = (Vec::new(), [Vec::new(), Vec::new()]);
        for sweep in &self.sweeps {
            for first in (0..rows).step_by(chunk) {
                bytes.resize(chunk.min(rows - first) * self.stride, 0);
                input.read_exact(&mut bytes)?;
                for slot in sweep {
                    with_standard_floats(|| slot.decode(&bytes, self.stride, &mut planes))
                        .map_err(|bad| self.misfit(slot, first, bad))?;
                    for (word, plane) in (slot.word..).zip(&mut planes).take(slot.scalar.words()) {
                        if self.transposed {
                            *plane = self.transpose(plane);
                        }
                        sink(word, first, plane).map_err(io::Error::other)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn transpose(&self, plane: &[u32]) -> Vec<u32> {
        let mut ordered = vec![0; plane.len()];
        plane.iter().enumerate().for_each(|(place, word)| ordered[in_c_order(place, &self.axes)] = *word);
        ordered
    }

    fn misfit(&self, slot: &Slot, first: usize, (place, number, misfit): (usize, Number, Misfit)) -> io::Error {
        let row = if self.transposed { in_c_order(place, &self.axes) } else { first + place };
        io::Error::other(format!("{number}, in row {row} of `{}`, {}", slot.name, misfit.describe(slot.scalar)))
    }
}

impl Slot {
    /// Fills a plane for each of its words, or gives the first value that does not fit, and its place.
    fn decode(&self, bytes: &[u8], stride: usize, planes: &mut [Vec<u32>; 2]) -> Result<(), (usize, Number, Misfit)> {
        let [low, high] = planes;
        low.clear();
        high.clear();
        let elements = bytes.chunks_exact(stride).map(|row| &row[self.offset..]);
        let word = |element: &[u8]| u32::from_le_bytes(*element.first_chunk().expect("a whole element"));
        match (self.scalar, self.dtype == Dtype::of(self.scalar)) {
            (Scalar::Integer | Scalar::Bits, true) => low.extend(elements.map(word)),
            (Scalar::Float, true) => low.extend(elements.map(|element| float_word(f32::from_bits(word(element))))),
            (scalar, _) => {
                for (place, element) in elements.enumerate() {
                    let number = self.dtype.read(element);
                    let words = number.narrow(scalar).map_err(|misfit| (place, number, misfit))?;
                    low.push(words as u32);
                    if scalar.words() == 2 {
                        high.push((words >> 32) as u32);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Refuses any type but a number's. The message calls what has it `subject`.
pub fn number_type(dtype: Dtype, subject: &str) -> io::Result<Dtype> {
    if dtype.is_number() { Ok(dtype) } else { not_numbers(subject, dtype) }
}

/// Refuses an array that holds something other than numbers.
pub fn not_numbers<T>(subject: &str, contents: impl Display) -> io::Result<T> {
    refuse(format!("{subject} holds {contents}; only bools, integers and floats of up to 64 bits can be loaded"))
}

/// Where an element would be if the last axis ran fastest, from where it is when the first does.
fn in_c_order(place: usize, shape: &[usize]) -> usize {
    shape.iter().fold((0, place), |(ordered, rest), length| (ordered * length + rest % length, rest / length)).0
}

/// An open `.npy` file.
pub struct ArrayFile {
    path: PathBuf,
    file: Mutex<File>,
    data_start: u64,
    plan: ArrayDecoder,
}

impl ArrayFile {
    /// `file` has been read as far as the end of its header.
    pub fn new(path: PathBuf, mut file: File, plan: ArrayDecoder) -> io::Result<Self> {
        Ok(Self { path, data_start: file.stream_position()?, file: Mutex::new(file), plan })
    }
}

impl Source for ArrayFile {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let poured = file.seek(SeekFrom::Start(self.data_start)).and_then(|_| self.plan.pour(&mut *file, sink));
        poured.map_err(|error| cannot("load", &self.path, error))
    }
}
