//! Replaces a file in one go, so that a kill at any moment leaves the old one or the new one.

use super::cannot;
use super::lock::{Companion, lock_now, wait_for_lock};
use crate::error::Error;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// More symbolic links in a row than this are taken to be a loop.
const MOST_LINKS: usize = 40;

/// Writes a file under another name, flushes it to the disk, and renames it to `path`.
///
/// A symbolic link is followed, and a device or a pipe is written directly.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    replace(path, |file| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    })
    .map_err(|error| cannot("write", path, error))
}

/// Makes sure that [`write_atomically`] could write `path`, and leaves nothing behind. Gives the
/// file's one true name, with every link resolved, or `None` for a device or a pipe.
pub fn check_writable(path: &Path) -> Result<Option<PathBuf>, Error> {
    let check = || {
        let Some(target) = resolve(path)? else { return Ok(None) };
        match draft(&target, lock_now) {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
            _ => Ok(Some(target)),
        }
    };
    check().map_err(|error| cannot("write", path, error))
}

/// A claim on a file's name, which lasts until it is dropped or its process dies.
pub struct OutputLock {
    /// A device or a pipe needs none.
    _companion: Option<Companion>,
}

impl OutputLock {
    /// Fails at once if the name has been claimed, even through a symbolic link. The file need not exist.
    pub fn take(path: &Path) -> Result<Self, Error> {
        let take = || resolve(path)?.map(|target| Companion::new(&target, "lock", lock_now)).transpose();
        Ok(Self { _companion: take().map_err(|error| cannot("write", path, error))? })
    }
}

fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let Some(target) = resolve(path)? else { return write(&mut OpenOptions::new().write(true).open(path)?) };
    let mut draft = draft(&target, wait_for_lock)?;
    write(&mut draft.file)?;
    draft.file.sync_all()?;
    draft.persist(&target)?;
    // The rename lasts only once the folder is flushed, which not every system can do.
    let _ = File::open(folder(&target)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// The file, which need not exist, that `path` leads to. `None` for a device or a pipe.
fn resolve(path: &Path) -> io::Result<Option<PathBuf>> {
    let names_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    match fs::metadata(path) {
        Ok(found) if found.is_file() => return path.canonicalize().map(Some),
        Ok(found) if !found.is_dir() => return Ok(None),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        Err(_) if !names_folder => {}
        _ => return Err(io::Error::other("it is a folder; give a file's name")),
    }
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(link) = path.read_link() else { break };
        path = folder(&path).join(link);
    }
    let missing = |_| io::Error::other(format!("there is no folder {}", folder(&path).display()));
    let name = path.file_name().ok_or_else(|| io::Error::other("it names no file"))?;
    Ok(Some(folder(&path).canonicalize().map_err(missing)?.join(name)))
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An empty file beside `target`, with the permissions that `target` has, or that a new file gets.
fn draft(target: &Path, lock: fn(&File) -> io::Result<()>) -> io::Result<Companion> {
    let permissions = fs::metadata(target).ok().map(|found| found.permissions());
    if permissions.as_ref().is_some_and(|permissions| permissions.readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let draft = Companion::new(target, "part", lock)?;
    permissions.map_or(Ok(()), |permissions| draft.file.set_permissions(permissions))?;
    Ok(draft)
}
