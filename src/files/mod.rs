//! Data files: tables in and out as text, NumPy and Parquet, recordings, and checkpoints.
//!
//! Nothing here holds a second copy of a table. Values pass in chunks from a [`Source`] to a
//! backend, and from a [`crate::simulation::View`] to a file.

mod atomic;
mod checkpoint;
pub(crate) mod columns;
mod csv;
mod export;
mod format;
mod growing;
mod import;
mod inputs;
mod lock;
mod missing;
mod named;
mod names;
pub(crate) mod number;
mod numpy;
mod parquet;
mod recording;
mod source;
mod table_writer;
mod unmatched;

pub use atomic::{OutputLock, check_writable, write_atomically};
pub use checkpoint::Backlogs;
pub(crate) use checkpoint::{Origin, Origins, Resumed};
pub use export::Export;
pub(crate) use format::{Format, write_file};
pub use growing::Reach;
pub(crate) use growing::{Earlier, GrowingFile, Handover};
pub(crate) use inputs::{Inputs, LoadedTable};
pub use recording::Recording;
pub(crate) use source::{Feed, Source, Spill};
pub(crate) use table_writer::TableWriter;

use crate::error::Error;
use std::io;
use std::path::Path;

/// About this many words are converted at a time: enough to hide a call's cost, and little beside a large table.
pub(crate) const CHUNK_WORDS: usize = 1 << 18;

/// Says which file `error` is about. An [`Error`] inside it is the cause, and passes through.
pub(crate) fn cannot(verb: &str, path: &Path, error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::Input(format!("cannot {verb} {}: {error}", path.display())))
}

/// Fails with a message about a file's contents.
fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

/// Some names in backquotes, with a long list cut short.
fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A text from a file, in backquotes, and cut short if it is long.
fn quoted(text: &str) -> String {
    const MOST: usize = 60;
    text.char_indices().nth(MOST).map_or_else(|| format!("`{text}`"), |(end, _)| format!("`{}...`", &text[..end]))
}
