//! Keeps the results of a sweep on the disk as they come, so that a killed sweep can carry on.
//!
//! The file is a line that names the sweep, and then each batch, as its length and its bytes. Those end in a checksum,
//! so a batch that was only partly written is found and dropped.

use super::results::{Batch, split_planes};
use super::schema::Schema;
use crate::error::Error;
use crate::files::cannot;
use crate::simulation::{pack, unpack};
use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

const KIND: &str = "batch";

pub(super) struct Journal<'a> {
    schema: &'a Schema,
    path: PathBuf,
    file: File,
    heading: String,
    /// The runs that it has.
    pub done: Range<u64>,
}

impl<'a> Journal<'a> {
    /// Opens the journal of some runs of a sweep, or starts it. Gives `None` if the file is something else's, unless
    /// it may be overwritten. [`Self::recover`] comes next.
    pub fn open(
        path: PathBuf,
        schema: &'a Schema,
        identity: &str,
        runs: Range<u64>,
        overwrite: bool,
    ) -> Result<Option<Self>, Error> {
        let heading = heading(identity, &runs);
        let open = || {
            let mut file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path)?;
            let found = first_bytes(&file, &heading)?;
            if found != heading.as_bytes() {
                if !overwrite && !heading.as_bytes().starts_with(&found) {
                    return Ok(None);
                }
                file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(heading.as_bytes()))?;
            }
            Ok(Some(file))
        };
        let file = open().map_err(|error| cannot("write", &path, error))?;
        Ok(file.map(|file| Self { schema, path, file, heading, done: runs.start..runs.start }))
    }

    /// Gives `each` the batches that an earlier process left, and drops whatever follows them.
    pub fn recover(&mut self, each: &mut dyn FnMut(Batch) -> Result<(), Error>) -> Result<(), Error> {
        let (end, length) = self.scan(each)?;
        self.done.end = end;
        let cut = self.file.set_len(length).and_then(|()| self.file.seek(SeekFrom::End(0)));
        cut.map(drop).map_err(|error| cannot("write", &self.path, error))
    }

    pub fn add(&mut self, batch: &Batch) -> Result<(), Error> {
        let bytes = pack(KIND, batch, &batch.planes);
        let written =
            self.file.write_all(&(bytes.len() as u64).to_le_bytes()).and_then(|()| self.file.write_all(&bytes));
        written.map_err(|error| cannot("write", &self.path, error))?;
        self.done.end = batch.runs.end;
        Ok(())
    }

    /// Gives `each` all its batches.
    pub fn read(&self, each: &mut dyn FnMut(Batch) -> Result<(), Error>) -> Result<(), Error> {
        if self.scan(each)?.0 != self.done.end {
            let name = self.path.display();
            return Err(Error::Input(format!("{name} has been damaged; repeat the command to make those runs again")));
        }
        Ok(())
    }

    /// Gives the run and the byte at which the sound batches end.
    fn scan(&self, each: &mut dyn FnMut(Batch) -> Result<(), Error>) -> Result<(u64, u64), Error> {
        let (mut run, mut end) = (self.done.start, self.heading.len() as u64);
        let (mut input, mut bytes) = (BufReader::new(&self.file), Vec::new());
        let unreadable = |error| cannot("read", &self.path, error);
        let size = self.file.metadata().map_err(unreadable)?.len();
        input.seek(SeekFrom::Start(end)).map_err(unreadable)?;
        let mut length = [0; 8];
        while let Some(left) = size.checked_sub(end + 8) {
            input.read_exact(&mut length).map_err(unreadable)?;
            let Some(length) = Some(u64::from_le_bytes(length)).filter(|length| *length <= left) else { break };
            bytes.resize(length as usize, 0);
            input.read_exact(&mut bytes).map_err(unreadable)?;
            let Some((batch, words)) = unpack::<Batch>(KIND, &bytes).ok().filter(|it| it.0.runs.start == run) else {
                break;
            };
            let Some(planes) = split_planes(words, self.schema.planes()) else { break };
            (run, end) = (batch.runs.end, end + 8 + length);
            each(Batch { planes, ..batch })?;
        }
        Ok((run, end))
    }

    /// Removes the file, if it is the journal of these runs. One that cannot be removed does no harm.
    pub fn remove(path: &Path, identity: &str, runs: &Range<u64>) {
        let heading = heading(identity, runs);
        if File::open(path).and_then(|file| first_bytes(&file, &heading)).is_ok_and(|found| found == heading.as_bytes())
        {
            let _ = std::fs::remove_file(path);
        }
    }
}

fn heading(identity: &str, runs: &Range<u64>) -> String {
    format!("lusine sweep {identity}, runs {runs:?}, unfinished\n")
}

/// As many of a file's first bytes as `heading` has.
fn first_bytes(file: &File, heading: &str) -> io::Result<Vec<u8>> {
    let mut found = Vec::new();
    file.take(heading.len() as u64).read_to_end(&mut found).map(|_| found)
}
