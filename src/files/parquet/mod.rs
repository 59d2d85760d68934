//! Parquet files, through the `parquet` crate's column readers and writers.

mod guard;
mod read;
mod schema;
mod table;
mod write;

pub use read::ParquetFile;
pub use table::ParquetTable;
pub use write::ParquetWriter;
