//! Parquet files, through the `parquet` crate's column readers and writers.

mod guard;
mod read;
mod schema;
mod write;

pub use read::ParquetFile;
pub use write::ParquetWriter;
