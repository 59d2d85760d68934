//! Reads all the columns of a file from [`ParquetWriter`](super::ParquetWriter) side by side.

use super::guard::{CheckedPages, damaged, guarded};
use half::f16;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::file::reader::{FileReader, SerializedFileReader};
use std::fs::File;
use std::io;

pub struct ParquetTable(SerializedFileReader<File>);

impl ParquetTable {
    pub fn new(file: File) -> io::Result<Self> {
        guarded(|| SerializedFileReader::new(file)).map(Self)
    }

    /// The value of a key in its metadata.
    pub fn note(&self, key: &str) -> Option<String> {
        let notes = self.0.metadata().file_metadata().key_value_metadata()?;
        notes.iter().find(|note| note.key == key)?.value.clone()
    }

    /// Gives `each` up to `rows` values of each of its `columns` columns at a time. A value's first word is its low half.
    pub fn read(
        &self,
        columns: usize,
        rows: usize,
        each: &mut dyn FnMut(&[Vec<u64>]) -> io::Result<()>,
    ) -> io::Result<()> {
        let schema = self.0.metadata().file_metadata().schema_descr();
        if schema.num_columns() != columns {
            return Err(damaged("its columns have been changed"));
        }
        for group in 0..self.0.num_row_groups() {
            let open = |index| {
                let pages = self.0.get_row_group(group)?.get_column_page_reader(index)?;
                Ok(get_column_reader(schema.column(index), Box::new(CheckedPages(pages))))
            };
            let mut readers: Vec<_> = guarded(|| (0..columns).map(open).collect())?;
            loop {
                let values: Vec<_> = guarded(|| readers.iter_mut().map(|reader| next_values(reader, rows)).collect())?;
                if values.iter().any(|column| column.len() != values[0].len()) {
                    return Err(damaged("a column does not have all its rows"));
                } else if values[0].is_empty() {
                    break;
                }
                each(&values)?;
            }
        }
        Ok(())
    }
}

fn next_values(reader: &mut ColumnReader, rows: usize) -> Result<Vec<u64>> {
    fn take<T: DataType>(reader: &mut ColumnReaderImpl<T>, rows: usize, words: fn(&T::T) -> u64) -> Result<Vec<u64>> {
        let mut values = Vec::new();
        reader.read_records(rows, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values)?;
        Ok(values.iter().map(words).collect())
    }

    match reader {
        ColumnReader::BoolColumnReader(reader) => take(reader, rows, |value| (*value).into()),
        ColumnReader::Int32ColumnReader(reader) => take(reader, rows, |value| (*value as u32).into()),
        ColumnReader::Int64ColumnReader(reader) => take(reader, rows, |value| *value as u64),
        ColumnReader::FloatColumnReader(reader) => take(reader, rows, |value| value.to_bits().into()),
        ColumnReader::DoubleColumnReader(reader) => take(reader, rows, |value| value.to_bits()),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => take(reader, rows, |value| {
            value.data().first_chunk().map_or(0, |bytes| f16::from_le_bytes(*bytes).to_f32().to_bits().into())
        }),
        ColumnReader::Int96ColumnReader(_) | ColumnReader::ByteArrayColumnReader(_) => Ok(Vec::new()),
    }
}
