//! Values from the host, kept where they cost no memory and can be read again for a replay.

use super::CHUNK_WORDS;
use crate::error::Error;
pub(super) use crate::simulation::{Sink, Source};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use tempfile::SpooledTempFile;

/// A spill moves from memory to a temporary file when it grows past this.
const BYTES_IN_MEMORY: usize = 1 << 20;
const BUFFER_BYTES: usize = 1 << 15;

/// Values that exist nowhere else in binary, in an unnamed temporary file.
pub struct Spill {
    /// It is buffered, as a wide table comes in many short stretches.
    file: Mutex<BufWriter<SpooledTempFile>>,
    /// The word, the first row and the length of each stretch of the file.
    stretches: Vec<(usize, usize, usize)>,
}

impl Spill {
    pub fn new() -> Self {
        Self {
            file: Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(BYTES_IN_MEMORY))),
            stretches: Vec::new(),
        }
    }

    /// Its arguments are those of a [`Sink`].
    pub fn add(&mut self, word: usize, row: usize, words: &[u32]) -> Result<(), Error> {
        let starts = (row..).step_by(CHUNK_WORDS);
        self.stretches.extend(starts.zip(words.chunks(CHUNK_WORDS)).map(|(row, chunk)| (word, row, chunk.len())));
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.write_all(bytemuck::cast_slice(words)).map_err(no_room)
    }
}

impl Source for Spill {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.rewind().map_err(no_room)?;
        let (mut file, mut words) = (BufReader::with_capacity(BUFFER_BYTES, file.get_mut()), Vec::new());
        self.stretches.iter().try_for_each(|&(word, row, length)| {
            words.resize(length, 0);
            file.read_exact(bytemuck::cast_slice_mut(&mut words)).map_err(no_room)?;
            sink(word, row, &words)
        })
    }
}

pub(crate) fn no_room(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::Input(format!(
        "cannot keep data in the temporary folder {}: {error}; set TMPDIR to another",
        folder.display()
    ))
}

/// A source that reads a user's file each time, and so must notice if that has changed.
pub struct Unchanged<S> {
    source: S,
    path: PathBuf,
    checksum: OnceLock<u32>,
}

impl<S: Source + 'static> Unchanged<S> {
    pub fn shared(source: S, path: impl Into<PathBuf>) -> Arc<dyn Source> {
        Arc::new(Self { source, path: path.into(), checksum: OnceLock::new() })
    }
}

impl<S: Source> Source for Unchanged<S> {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        let mut hasher = crc32fast::Hasher::new();
        let poured = self.source.pour(&mut |word, row, words| {
            hasher.update(bytemuck::cast_slice(words));
            sink(word, row, words)
        });
        let checksum = hasher.finalize();
        match poured {
            Ok(()) if *self.checksum.get_or_init(|| checksum) == checksum => Ok(()),
            Err(error) if self.checksum.get().is_none() || !matches!(error, Error::Input(_)) => Err(error),
            _ => Err(Error::Input(format!(
                "{} has changed since the run loaded it, so the run cannot be replayed to show where it went wrong",
                self.path.display()
            ))),
        }
    }
}
