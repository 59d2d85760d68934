//! Reads the columns of a Parquet file as numbers, a batch of rows at a time.

use super::guard::{CheckedPages, damaged, guarded};
use super::schema::{self, Leaf, Storage};
use crate::files::named::{Batches, NamedColumns};
use crate::files::number::Number;
use crate::files::numpy::show_shape;
use crate::files::{CHUNK_WORDS, quoted, refuse};
use crate::simulation::MAX_ROWS;
use half::f16;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{BoolType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;
use std::fs::File;
use std::io;

/// About this many values are read at a time. Each takes four words as a [`Number`].
const BATCH_VALUES: usize = CHUNK_WORDS / 4;

/// An open Parquet file.
pub struct ParquetFile {
    reader: SerializedFileReader<File>,
    leaves: Vec<Leaf>,
}

impl ParquetFile {
    pub fn new(file: File) -> io::Result<Self> {
        let file = guarded(|| {
            let reader = SerializedFileReader::new(file)?;
            Ok(Self { leaves: schema::leaves(reader.metadata().file_metadata().schema()), reader })
        })?;
        let metadata = file.reader.metadata();
        let rows: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
        if rows != metadata.file_metadata().num_rows().into() {
            return Err(damaged("its counts of rows do not agree"));
        }
        if rows > MAX_ROWS.into() {
            return refuse(format!("it has more than the limit of {MAX_ROWS} rows"));
        }
        Ok(file)
    }
}

impl NamedColumns for ParquetFile {
    fn names(&self) -> Vec<&str> {
        self.leaves.iter().map(|leaf| leaf.name.as_str()).collect()
    }

    fn read(&self, index: usize, shape: &[usize], each: &mut Batches) -> io::Result<Vec<usize>> {
        let column = guarded(|| Ok(self.reader.metadata().file_metadata().schema_descr().column(index)))?;
        let name = quoted(&self.leaves[index].name);
        let storage = Storage::of(&column)
            .or_else(|kind| refuse(format!("{name} holds {kind}; only bools, integers and floats can be loaded")))?;
        let Some(repetitions) = repetitions(shape, column.max_rep_level() as usize) else {
            return refuse(format!("{name} must have a shape of {} in each row", show_shape(shape)));
        };
        let reading = Reading { file: self, index, column, shape, repetitions };
        let rows = match storage {
            Storage::Bool => reading.run::<BoolType>(|&value| Number::Whole(value.into()), each),
            Storage::I32 => reading.run::<Int32Type>(|&value| Number::Whole(value.into()), each),
            Storage::U32 => reading.run::<Int32Type>(|&value| Number::Whole((value as u32).into()), each),
            Storage::I64 => reading.run::<Int64Type>(|&value| Number::Whole(value), each),
            Storage::U64 => reading.run::<Int64Type>(|&value| Number::unsigned(value as u64), each),
            Storage::F16 => reading.run::<FixedLenByteArrayType>(|value| half(value.data()), each),
            Storage::F32 => reading.run::<FloatType>(|&value| Number::Real(value.into()), each),
            Storage::F64 => reading.run::<DoubleType>(|&value| Number::Real(value), each),
        };
        Ok(vec![rows?])
    }
}

fn half(bytes: &[u8]) -> Number {
    Number::Real(bytes.first_chunk().map_or(f16::NAN, |bytes| f16::from_le_bytes(*bytes)).to_f64())
}

/// The repetition levels of a row of `shape`, in lists nested `depth` deep. Each level says which list goes on.
/// One flat list may stand for any shape.
fn repetitions(shape: &[usize], depth: usize) -> Option<Vec<i16>> {
    let flat = [shape.iter().product()];
    let shape = match depth {
        _ if depth == shape.len() => shape,
        1 => &flat,
        _ => return None,
    };
    let level = |at: usize| (0..depth).find(|axis| at.is_multiple_of(shape[*axis..].iter().product())).unwrap_or(depth);
    Some((0..flat[0]).map(|at| level(at) as i16).collect())
}

/// The reading of one column.
struct Reading<'a> {
    file: &'a ParquetFile,
    index: usize,
    column: ColumnDescPtr,
    shape: &'a [usize],
    /// Those that each row must have.
    repetitions: Vec<i16>,
}

impl Reading<'_> {
    /// Gives the number of rows.
    fn run<T: DataType>(&self, number: impl Fn(&T::T) -> Number, each: &mut Batches) -> io::Result<usize> {
        let (width, mut rows) = (self.repetitions.len(), 0);
        let (mut definitions, mut repetitions, mut values, mut batch) = (vec![], vec![], vec![], vec![]);
        for (group, metadata) in self.file.reader.metadata().row_groups().iter().enumerate() {
            let end = rows + usize::try_from(metadata.num_rows()).map_err(damaged)?;
            let mut reader = guarded(|| {
                let pages = self.file.reader.get_row_group(group)?.get_column_page_reader(self.index)?;
                Ok(ColumnReaderImpl::<T>::new(self.column.clone(), Box::new(CheckedPages(pages))))
            })?;
            while rows < end {
                definitions.clear();
                repetitions.clear();
                values.clear();
                batch.clear();
                let most = BATCH_VALUES.div_ceil(width).min(end - rows);
                guarded(|| reader.read_records(most, Some(&mut definitions), Some(&mut repetitions), &mut values))?;
                self.arrange(rows, &definitions, &repetitions, values.iter().map(&number), &mut batch)?;
                if !(1..=most * width).contains(&batch.len()) {
                    return Err(damaged("a column does not have all its rows"));
                }
                each(&batch)?;
                rows += batch.len() / width;
            }
        }
        Ok(rows)
    }

    /// Puts the values, which leave out the nulls, in their rows.
    fn arrange(
        &self,
        first_row: usize,
        mut definitions: &[i16],
        repetitions: &[i16],
        mut values: impl Iterator<Item = Number>,
        batch: &mut Vec<Option<Number>>,
    ) -> io::Result<()> {
        let (leaf, present) = (&self.file.leaves[self.index], self.column.max_def_level());
        if present == 0 {
            batch.extend(values.map(Some));
            return Ok(());
        }
        let mut value = |level: &i16| if *level == present { values.next() } else { None };
        let Some(list_level) = leaf.list_level else {
            batch.extend(definitions.iter().map(value));
            return Ok(());
        };
        let in_list = self.column.repeated_ancestor_def_level();
        for (row, found) in (first_row..).zip(repetitions.chunk_by(|_, next| *next != 0)) {
            let levels = definitions.split_off(..found.len()).ok_or_else(|| damaged("a list is cut short"))?;
            if levels[0] < list_level {
                batch.extend(std::iter::repeat_n(None, self.repetitions.len()));
            } else if found == self.repetitions && levels.iter().all(|level| *level >= in_list) {
                batch.extend(levels.iter().map(&mut value));
            } else {
                let (name, shape) = (quoted(&leaf.name), show_shape(self.shape));
                return refuse(format!("the list in row {row} of {name} must have a shape of {shape}"));
            }
        }
        Ok(())
    }
}
