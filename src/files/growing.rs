//! A file that gains entries as a run goes, such as a recording or a trace, and that a resumed run carries on.
//!
//! After a kill, such a file has entries past the checkpoint. They are not cut off at once. The resumed run compares
//! them with its own, so a run that stops early loses nothing.
//!
//! When a write fails, the file goes back to its last whole entry. What is missing is the backlog, which a checkpoint
//! keeps until there is room for it.

use super::lock::{lock_now, unlock};
use super::{refuse, write_atomically};
use std::fs::{File, OpenOptions};
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// How far a resumed run will go. That decides whether it may cut entries that lie past its checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It runs to this step, so it may replace entries up to there.
    Step(u32),
    /// It may stop at any step up to this one, so it may only repeat entries as they are.
    AtMost(u32),
    /// Everything past the checkpoint is cut.
    Overwrite,
}

/// What an earlier run wrote, with the backlog that it could not.
pub struct Earlier {
    path: PathBuf,
    /// The bytes of the file that count, and those that belong after them.
    length: u64,
    missing: Vec<u8>,
}

/// Where a run takes over an earlier file. Places are in bytes.
pub struct Handover {
    /// The end of the checkpoint's last entry.
    pub position: u64,
    /// The end of the last whole entry, and its step.
    pub end: u64,
    pub last_step: u32,
}

impl Earlier {
    /// `backlog` is what [`GrowingFile::sync`] gave.
    pub fn new(path: &Path, backlog: Option<&[u8]>) -> io::Result<Self> {
        let mut earlier = Self { path: path.to_owned(), length: path.metadata()?.len(), missing: Vec::new() };
        if let Some((place, bytes)) = backlog.and_then(<[u8]>::split_first_chunk)
            && let place = u64::from_le_bytes(*place)
            && (place..place.saturating_add(bytes.len() as u64)).contains(&earlier.length)
        {
            (earlier.length, earlier.missing) = (place, bytes.to_vec());
        }
        Ok(earlier)
    }

    pub fn read(&self) -> io::Result<impl Read + use<>> {
        Ok(File::open(&self.path)?.take(self.length).chain(Cursor::new(self.missing.clone())))
    }
}

impl Handover {
    /// Refuses a run that will not get as far as the file does.
    pub fn check(&self, reach: Reach) -> io::Result<()> {
        match reach {
            Reach::Step(last) | Reach::AtMost(last) if self.end > self.position && self.last_step > last => {
                refuse(format!(
                    "it goes on to step {}, and this run ends at step {last}; \
                     run further, choose another name, or add --overwrite to cut it back to the checkpoint",
                    self.last_step
                ))
            }
            _ => Ok(()),
        }
    }
}

pub struct GrowingFile {
    file: File,
    /// A device or a pipe can only be written.
    is_plain: bool,
    /// Where the entries that are being added start, and where the next byte goes.
    whole: u64,
    position: u64,
    /// The file's length. It is past `position` while there are entries of an earlier run, up to `last_step`.
    end: u64,
    last_step: u32,
    may_cut: bool,
    /// Whether it has refused bytes, so that no checkpoint may count on it.
    has_refused: bool,
    /// Why it can take no more, and the bytes that belong at `position`.
    backlog: Option<(io::Error, Vec<u8>)>,
}

impl GrowingFile {
    /// Starts a file with `start`. Any file that is there is replaced, which spares its other hard links.
    pub fn create(path: &Path, start: &[u8]) -> io::Result<Self> {
        if path.is_file() {
            // This fails if another run has the file.
            Self::open(path)?;
        }
        let is_plain = path.is_file() || !path.exists();
        let mut file = if is_plain {
            write_atomically(path, |out| out.write_all(start)).map_err(io::Error::other)?;
            Self::open(path)?
        } else {
            let mut file = Self::open(path)?;
            file.file.write_all(start)?;
            file
        };
        file.place(start.len() as u64, start.len() as u64)?;
        Ok(file)
    }

    /// Takes over an earlier file, whose [`Handover::check`] has passed.
    pub fn carry_on(earlier: &Earlier, handover: &Handover, reach: Reach) -> io::Result<Self> {
        let mut file = Self::open(&earlier.path)?;
        let end = if reach == Reach::Overwrite { handover.position } else { handover.end };
        if has_other_names(&file.file)? {
            let copy = |out: &mut dyn Write| io::copy(&mut earlier.read()?.take(end), out).map(drop);
            write_atomically(&earlier.path, copy).map_err(io::Error::other)?;
            file = Self::open(&earlier.path)?;
        } else if !earlier.missing.is_empty() {
            file.place(earlier.length, earlier.length)?;
            file.append(&earlier.missing).and_then(|()| file.commit())?;
        }
        file.place(handover.position, end)?;
        (file.last_step, file.may_cut) = (handover.last_step, !matches!(reach, Reach::AtMost(_)));
        Ok(file)
    }

    fn open(path: &Path) -> io::Result<Self> {
        let is_plain = path.is_file();
        let file = OpenOptions::new().read(is_plain).write(true).open(path)?;
        // On Windows a lock would keep readers out too.
        if is_plain && cfg!(unix) {
            lock_now(&file)?;
        }
        let (whole, position, end, last_step) = (0, 0, 0, 0);
        Ok(Self { file, is_plain, whole, position, end, last_step, may_cut: true, has_refused: false, backlog: None })
    }

    /// Makes the file `end` bytes long, and goes to `position`.
    fn place(&mut self, position: u64, end: u64) -> io::Result<()> {
        (self.whole, self.position, self.end) = (position, position, end);
        if self.is_plain {
            self.file.set_len(end)?;
            self.file.seek(SeekFrom::Start(position))?;
        }
        Ok(())
    }

    /// Adds entries, or a part of one. A write that fails is reported by [`Self::commit`].
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let bytes = &bytes[self.pass_repeated(bytes)?..];
        if let Some((_, backlog)) = &mut self.backlog {
            backlog.extend(bytes);
        } else if let Err(error) = self.file.write_all(bytes) {
            let mut torn = Vec::new();
            if self.is_plain {
                self.file.seek(SeekFrom::Start(self.whole))?;
                (&self.file).take(self.position - self.whole).read_to_end(&mut torn)?;
            }
            self.place(self.whole, self.whole)?;
            torn.extend(bytes);
            self.backlog = Some((error, torn));
        } else {
            self.position += bytes.len() as u64;
            self.end = self.end.max(self.position);
        }
        Ok(())
    }

    /// Moves past the start of `bytes` if the file has that already, and gives its length.
    fn pass_repeated(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut old = vec![0; (self.end - self.position).min(bytes.len() as u64) as usize];
        self.file.read_exact(&mut old)?;
        if bytes.starts_with(&old) {
            self.position += old.len() as u64;
            return Ok(old.len());
        }
        if !self.may_cut {
            self.has_refused = true;
            return refuse(format!(
                "it goes on to step {} with other values, and this run may stop sooner; \
                 choose another name, or add --overwrite to cut it back to the checkpoint",
                self.last_step
            ));
        }
        let whole = self.whole;
        self.place(self.position, self.position)?;
        self.whole = whole;
        Ok(0)
    }

    /// Says that what has been added ends with a whole entry. Fails if there was no room for it.
    pub fn commit(&mut self) -> io::Result<()> {
        self.whole = self.position;
        self.backlog.as_ref().map_or(Ok(()), |(error, _)| Err(io::Error::new(error.kind(), error.to_string())))
    }

    /// Cuts what is left of the earlier run's entries, if the run has passed them all by `step`.
    pub fn cut_passed(&mut self, step: u32) -> io::Result<()> {
        let is_passed = self.may_cut && self.last_earlier_step().is_some_and(|last| last <= step);
        if is_passed { self.place(self.position, self.position) } else { Ok(()) }
    }

    /// Leaves the rest of the earlier run's entries as they are, so that the next bytes follow them.
    pub fn skip_to_end(&mut self) -> io::Result<()> {
        self.place(self.end, self.end)
    }

    /// The step at which the file ends, if that is an earlier run's and this one has not got there.
    pub fn last_earlier_step(&self) -> Option<u32> {
        (self.position < self.end).then_some(self.last_step)
    }

    pub fn length(&self) -> u64 {
        self.end
    }

    pub fn has_backlog(&self) -> bool {
        self.backlog.is_some()
    }

    pub fn overwrite_start(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(bytes)?;
        self.file.seek(SeekFrom::Start(self.position)).map(drop)
    }

    /// Flushes the file to the disk, and gives any backlog for a checkpoint: its place in 8 bytes, then itself.
    pub fn sync(&self) -> io::Result<Option<Vec<u8>>> {
        if self.has_refused {
            return refuse("it lacks some of this run's steps");
        }
        if self.is_plain {
            self.file.sync_data()?;
        }
        Ok(self.backlog.as_ref().map(|(_, bytes)| [&self.position.to_le_bytes(), &bytes[..]].concat()))
    }
}

impl Drop for GrowingFile {
    fn drop(&mut self) {
        unlock(&self.file);
    }
}

/// Whether a change to the file would also show under a hard link, such as a backup's.
fn has_other_names(file: &File) -> io::Result<bool> {
    cfg_select! {
        unix => { file.metadata().map(|found| std::os::unix::fs::MetadataExt::nlink(&found) > 1) }
        _ => { file.metadata().map(|_| false) }
    }
}
