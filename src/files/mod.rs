//! Data files: tables in and out as text, NumPy and Parquet, recordings, and checkpoints.
//!
//! Nothing here holds a second copy of a table. Values pass in chunks from a [`source::Source`] to a
//! backend, and from a [`crate::simulation::View`] to a file.

mod atomic;
mod checkpoint;
mod convert;
mod csv;
mod export;
mod format;
mod growing;
mod import;
mod inputs;
mod located;
mod lock;
mod memory;
mod missing;
mod named;
mod names;
pub(crate) mod number;
mod numpy;
mod parquet;
mod recording;
mod source;
mod table_reader;
mod table_writer;
mod unmatched;

pub(crate) use crate::simulation::Backlogs;
pub use atomic::{OutputLock, check_writable, write_atomically};
pub(crate) use checkpoint::checkpoint;
pub use convert::convert_array;
pub(crate) use csv::parse_cell;
pub use export::Export;
pub(crate) use format::{Format, write_file};
pub use growing::Reach;
pub(crate) use growing::{Earlier, GrowingFile, Handover};
pub(crate) use import::{Import, Wanted};
pub(crate) use inputs::open_inputs;
pub use recording::Recording;
pub(crate) use recording::step_recording;
use source::Spill;
pub(crate) use source::no_room;
pub(crate) use table_reader::{read_note, read_table};
pub(crate) use table_writer::TableWriter;

use crate::columns;
use crate::error::Error;
use crate::simulation::CHUNK_WORDS;
use crate::wording::{listed, quoted};
use std::io;
use std::path::Path;

/// Says which file `error` is about. An [`Error`] inside it is the cause, and passes through.
pub(crate) fn cannot(verb: &str, path: &Path, error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| {
        let message = format!("cannot {verb} {}: {error}", path.display());
        match error.downcast() {
            Ok(located::Located { line, column, .. }) => {
                Error::Data { message, file: path.display().to_string(), line, column }
            }
            Err(_) => Error::Input(message),
        }
    })
}

/// Fails with a message about a file's contents.
fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

/// Refuses named columns whose rows lie along different axes. The message calls each a `noun`.
fn same_axes<'a>(noun: &str, mut columns: impl Iterator<Item = (&'a str, &'a [usize])>) -> io::Result<()> {
    let Some(first) = columns.next() else { return Ok(()) };
    let Some(odd) = columns.find(|(_, axes)| *axes != first.1) else { return Ok(()) };
    let [first, odd] = [first, odd].map(|(name, axes)| format!("{} has {}", quoted(name), numpy::show_shape(axes)));
    refuse(format!("its {noun}s differ in their rows: {first}, and {odd}"))
}
