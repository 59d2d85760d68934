//! Text files, read as people save them, and written as CSV that loads back with the same bits.

mod blocks;
mod cell;
mod decimal;
mod header;
mod headerless;
mod layout;
mod parse;
mod read;
mod records;
mod sample;
mod write;

pub use cell::parse_cell;
pub use read::read;
pub use write::{RowWriter, header_line, write_cells};
