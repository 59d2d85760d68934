//! Reads back, a batch of rows at a time, a table that a [`TableWriter`](super::TableWriter) wrote.
//!
//! Files that people have saved go through `import`, which is lenient but reads a column at a time.

use super::format::is_gzip;
use super::parquet::ParquetTable;
use super::{CHUNK_WORDS, Format, cannot, csv, refuse};
use crate::check::types::Scalar;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

/// Takes some rows, as a plane for each word of each column.
type Rows<'a> = dyn FnMut(&[Vec<u32>]) -> Result<(), Error> + 'a;

/// Gives `each` all the rows of a table that has these columns.
pub fn read_table(path: &Path, columns: &[(String, Scalar)], each: &mut Rows) -> Result<(), Error> {
    let scalars: Vec<_> = columns.iter().map(|(_, scalar)| *scalar).collect();
    let each = &mut |values: &[Vec<u64>]| {
        let halves = values.iter().zip(&scalars).flat_map(|(values, scalar)| {
            (0..scalar.words()).map(move |half| values.iter().map(|value| (value >> (32 * half)) as u32).collect())
        });
        each(&halves.collect::<Vec<_>>()).map_err(io::Error::other)
    };
    let rows = CHUNK_WORDS.div_ceil(4 * columns.len());
    let read = File::open(path).and_then(|file| {
        with_standard_floats(|| match Format::to_load(path) {
            Format::Parquet => ParquetTable::new(file)?.read(columns.len(), rows, each),
            _ if is_gzip(path) => read_csv(BufReader::new(MultiGzDecoder::new(file)), &scalars, rows, each),
            _ => read_csv(BufReader::new(file), &scalars, rows, each),
        })
    });
    read.map_err(|error| cannot("read", path, error))
}

/// The note that a Parquet file has under `key`, if any.
pub fn read_note(path: &Path, key: &str) -> Result<Option<String>, Error> {
    let table = File::open(path).and_then(ParquetTable::new).map_err(|error| cannot("read", path, error))?;
    Ok(table.note(key))
}

fn read_csv(
    mut input: impl BufRead,
    scalars: &[Scalar],
    rows: usize,
    each: &mut dyn FnMut(&[Vec<u64>]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut line, mut values) = (Vec::new(), vec![Vec::new(); scalars.len()]);
    input.skip_until(b'\n')?;
    for number in 2u64.. {
        line.clear();
        if input.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let mut cells = line.trim_ascii_end().split(|byte| *byte == b',');
        for (values, scalar) in values.iter_mut().zip(scalars) {
            let Some(Ok(value)) = cells.next().map(|cell| csv::parse_cell(cell, *scalar)) else {
                return refuse(format!("line {number} has been changed or cut short"));
            };
            values.push(value);
        }
        if values[0].len() == rows {
            each(&values)?;
            values.iter_mut().for_each(Vec::clear);
        }
    }
    each(&values)
}
