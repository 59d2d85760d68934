//! CSV files, read as people save them and written so that they load back with the same bits.

mod blocks;
mod cell;
mod decimal;
mod header;
mod read;
mod records;
mod write;

pub use read::read;
pub use write::{header_line, write_cells, write_table};
