//! Writes a table of any length as CSV or Parquet, a batch of rows at a time, in constant memory.

use super::columns::Column;
use super::parquet::ParquetWriter;
use super::{Format, csv, refuse};
use crate::check::types::Scalar;
use std::io::{self, Write};

/// A table that is being written. It is whole only after [`Self::finish`].
pub struct TableWriter<W> {
    out: W,
    encoder: Encoder,
}

enum Encoder {
    Csv(csv::RowWriter),
    Parquet(Box<ParquetWriter>),
}

impl<W: Write> TableWriter<W> {
    /// Starts a table that has a column for each name and type.
    pub fn new(format: Format, columns: impl IntoIterator<Item = (String, Scalar)>, mut out: W) -> io::Result<Self> {
        let (names, scalars): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let columns = Column::side_by_side(scalars.into_iter().map(|scalar| (String::new(), scalar)));
        let encoder = match format {
            _ if columns.is_empty() => return refuse("a table needs a column"),
            Format::Csv => {
                out.write_all(csv::header_line(names.into_iter()).as_bytes())?;
                Encoder::Csv(csv::RowWriter::new(columns))
            }
            Format::Parquet => Encoder::Parquet(Box::new(ParquetWriter::new(&names, columns)?)),
            _ => return refuse("a table is written in batches only as CSV or Parquet"),
        };
        Ok(Self { out, encoder })
    }

    /// Adds some rows. As in [`crate::Data::planes`], there is a plane for each word of each column, in order.
    pub fn write(&mut self, planes: &[&[u32]], rows: usize) -> io::Result<()> {
        match &mut self.encoder {
            Encoder::Csv(writer) => writer.write(planes, rows, &mut self.out),
            Encoder::Parquet(writer) => writer.write(planes, rows, &mut self.out),
        }
    }

    /// As [`Self::write`], for all the rows of some planes.
    pub fn write_all(&mut self, planes: &[Vec<u32>]) -> io::Result<()> {
        let (rows, piece) = (planes[0].len(), super::CHUNK_WORDS.div_ceil(planes.len()));
        (0..rows).step_by(piece).try_for_each(|first| {
            self.write(&planes.iter().map(|plane| &plane[first..]).collect::<Vec<_>>(), piece.min(rows - first))
        })
    }

    /// Keeps a text in a Parquet file's metadata. CSV has no place for one.
    pub fn add_note(&mut self, key: &str, text: String) {
        if let Encoder::Parquet(writer) = &mut self.encoder {
            writer.add_note(key, text);
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        match self.encoder {
            Encoder::Csv(_) => Ok(()),
            Encoder::Parquet(writer) => writer.finish(&mut self.out),
        }
    }
}
