//! Keeps two runs from writing one file.
//!
//! Most outputs are replaced by renaming, so a lock on the output itself would not last. The lock is on a hidden file
//! beside it. The system lets go of a lock when its process dies, so what a killed run leaves is never in the way.

use super::refuse;
use sha2::{Digest, Sha256};
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// A try fails only if another process takes or removes the file at the same moment.
const MOST_TRIES: usize = 1000;

/// A new, locked, hidden file that belongs to another file's name. It is removed when dropped.
pub(super) struct Companion {
    pub file: File,
    path: PathBuf,
}

impl Companion {
    /// Makes the one with this extension for `target`, once `lock` has it to itself.
    pub fn new(target: &Path, extension: &str, lock: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        // A hash fits however long the target's name is.
        let hash = Sha256::digest(target.file_name().unwrap_or_default().as_encoded_bytes());
        let hash: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let path = target.with_file_name(format!(".lusine-{hash}.{extension}"));
        for _ in 0..MOST_TRIES {
            let (file, is_new) = match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => match open_plain(&path) {
                    Err(error) if error.kind() == ErrorKind::NotFound => continue,
                    opened => (opened?, false),
                },
                created => (created?, true),
            };
            lock(&file)?;
            if is_at(&file, &path) {
                if is_new {
                    return Ok(Self { file, path });
                }
                fs::remove_file(&path)?;
            }
        }
        refuse(format!("{} keeps changing", path.display()))
    }

    /// Gives it the name `target` for good.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        if is_at(&self.file, &self.path) { fs::rename(&self.path, target) } else { Err(in_use()) }
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        if is_at(&self.file, &self.path) {
            // If it stays, the next run removes it.
            let _ = fs::remove_file(&self.path);
        }
        unlock(&self.file);
    }
}

/// Fails with [`ErrorKind::WouldBlock`] if somebody else has the lock.
pub(super) fn lock_now(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(in_use()),
        // Some clusters' file systems have no locks, which is no reason not to run there.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

pub(super) fn wait_for_lock(file: &File) -> io::Result<()> {
    // As above, a file system may have no locks.
    let _ = file.lock();
    Ok(())
}

/// Closing the file is not enough, since a child process may have a copy of it.
pub(super) fn unlock(file: &File) {
    let _ = file.unlock();
}

fn in_use() -> io::Error {
    let message = "it is locked, because another run is writing it; wait for that run, or choose another name";
    io::Error::new(ErrorKind::WouldBlock, message)
}

fn open_plain(path: &Path) -> io::Result<File> {
    if !path.symlink_metadata()?.is_file() {
        return refuse(format!("{} is in the way; remove it", path.display()));
    }
    OpenOptions::new().write(true).open(path)
}

/// Whether an open file still has this name.
fn is_at(file: &File, path: &Path) -> bool {
    let (Ok(open), Ok(named)) = (file.metadata(), path.symlink_metadata()) else { return false };
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (open.dev(), open.ino()) == (named.dev(), named.ino())
        }
        _ => { open.created().ok() == named.created().ok() }
    }
}
