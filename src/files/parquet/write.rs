//! Writes Parquet with a column for each scalar, holding one row group at a time.

use crate::check::types::Scalar;
use crate::files::columns::Column;
use half::f16;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, Type};
use std::io::{self, Write};
use std::sync::Arc;

/// A row group ends when it has this many words.
const GROUP_WORDS: usize = 1 << 21;
/// It has at least this many rows, so that the footer of a wide table stays small beside its values.
const LEAST_GROUP_ROWS: usize = 1 << 10;

/// Encodes one file. The crate wants to own an output that can cross threads, so it gets a buffer, which is
/// emptied after each row group.
pub struct ParquetWriter {
    writer: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    /// The planes of the rows that are not yet in a row group.
    pending: Vec<Vec<u32>>,
}

impl ParquetWriter {
    pub fn new(names: &[String], columns: Vec<Column>) -> io::Result<Self> {
        let fields = names.iter().zip(&columns).map(|(name, column)| field(name, column.scalar).map(Arc::new));
        let schema = Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?).build()?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        // Floats seldom repeat. They also go without statistics, whose range leaves out NaN and so misleads filters.
        for (name, _) in names.iter().zip(&columns).filter(|(_, column)| column.scalar.is_floating()) {
            let path = ColumnPath::new(vec![name.clone()]);
            properties = properties
                .set_column_dictionary_enabled(path.clone(), false)
                .set_column_statistics_enabled(path, EnabledStatistics::None);
        }
        let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
        Ok(Self { writer, pending: vec![Vec::new(); columns.iter().flat_map(Column::words).count()], columns })
    }

    pub fn write(&mut self, planes: &[&[u32]], rows: usize, out: &mut dyn Write) -> io::Result<()> {
        let (group_rows, mut done) = ((GROUP_WORDS / self.pending.len()).max(LEAST_GROUP_ROWS), 0);
        while done < rows {
            let end = rows.min(done + group_rows - self.pending[0].len());
            self.pending.iter_mut().zip(planes).for_each(|(pending, plane)| pending.extend(&plane[done..end]));
            done = end;
            if self.pending[0].len() == group_rows {
                self.end_group()?;
                out.write_all(self.writer.inner())?;
                self.writer.inner_mut().clear();
            }
        }
        Ok(())
    }

    pub fn add_note(&mut self, key: &str, text: String) {
        self.writer.append_key_value_metadata(KeyValue::new(key.to_owned(), text));
    }

    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        if !self.pending[0].is_empty() {
            self.end_group()?;
        }
        out.write_all(&self.writer.into_inner()?)
    }

    fn end_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for Column { scalar, starts, .. } in &self.columns {
            let mut out = group.next_column()?.expect("the schema has each column");
            let (low, high) = (&self.pending[starts[0]], &self.pending[starts[0] + scalar.words() - 1]);
            let wide = low.iter().zip(high).map(|(low, high)| u64::from(*high) << 32 | u64::from(*low));
            let half = |word: &u32| f16::from_f32(f32::from_bits(*word)).to_le_bytes().to_vec().into();
            match scalar {
                Scalar::Bool => put::<BoolType>(&mut out, low.iter().map(|word| *word != 0)),
                Scalar::Integer | Scalar::Bits => put::<Int32Type>(&mut out, low.iter().map(|word| *word as i32)),
                Scalar::Long => put::<Int64Type>(&mut out, wide.map(|words| words as i64)),
                Scalar::Half => put::<FixedLenByteArrayType>(&mut out, low.iter().map(half)),
                Scalar::Float => put::<FloatType>(&mut out, low.iter().copied().map(f32::from_bits)),
                Scalar::Double => put::<DoubleType>(&mut out, wide.map(f64::from_bits)),
            }?;
            out.close()?;
        }
        self.pending.iter_mut().for_each(Vec::clear);
        group.close().map(drop)
    }
}

fn put<T: DataType>(out: &mut SerializedColumnWriter, mut values: impl Iterator<Item = T::T>) -> Result<()> {
    const VALUES_AT_ONCE: usize = 1 << 12;
    loop {
        let batch: Vec<_> = values.by_ref().take(VALUES_AT_ONCE).collect();
        if batch.is_empty() {
            return Ok(());
        }
        out.typed::<T>().write_batch(&batch, None, None)?;
    }
}

fn field(name: &str, scalar: Scalar) -> Result<Type> {
    let plain = |physical| Type::primitive_type_builder(name, physical).with_repetition(Repetition::REQUIRED);
    let builder = match scalar {
        Scalar::Bool => plain(Physical::BOOLEAN),
        Scalar::Integer => plain(Physical::INT32),
        Scalar::Bits => plain(Physical::INT32).with_logical_type(Some(LogicalType::integer(32, false))),
        Scalar::Long => plain(Physical::INT64),
        Scalar::Half => {
            plain(Physical::FIXED_LEN_BYTE_ARRAY).with_length(2).with_logical_type(Some(LogicalType::Float16))
        }
        Scalar::Float => plain(Physical::FLOAT),
        Scalar::Double => plain(Physical::DOUBLE),
    };
    builder.build()
}
