//! `.npz` files: zip archives with an `.npy` file for each array.

use super::{ArrayDecoder, Header};
use crate::error::Error;
use crate::files::source::{Sink, Source};
use crate::files::{cannot, quoted, refuse};
use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder, ZipArchiveWriter};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An open `.npz` file.
pub struct Archive {
    pub path: PathBuf,
    /// What is being done with it, as in "cannot load".
    verb: &'static str,
    zip: ZipArchive<FileReader>,
    /// Each with its name, less `.npy`.
    arrays: Vec<(String, ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Archive {
    pub fn open(path: &Path, verb: &'static str) -> io::Result<Self> {
        Self::new(File::open(path)?, path, verb)
    }

    /// `path` is what messages call the file.
    pub fn new(file: File, path: &Path, verb: &'static str) -> io::Result<Self> {
        let unreadable =
            |error| io::Error::other(format!("it is damaged or cut short, or is not an .npz file ({error})"));
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let zip = ZipArchive::from_file(file, &mut buffer).map_err(unreadable)?;
        let (mut entries, mut arrays) = (zip.entries(&mut buffer), Vec::new());
        while let Some(entry) = entries.next_entry().map_err(unreadable)? {
            let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
            let name = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
            arrays.push((name, entry.wayfinder(), entry.compression_method()));
        }
        Ok(Self { path: path.to_owned(), verb, zip, arrays })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.arrays.iter().map(|(name, ..)| name.as_str())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.names().position(|found| found == name)
    }

    pub fn header(&self, array: usize) -> io::Result<Header> {
        self.start(array).map(|(header, _)| header)
    }

    /// Hands an array to `read`, and then checks its checksum.
    pub fn read<T>(&self, array: usize, read: impl FnOnce(Header, &mut dyn Read) -> io::Result<T>) -> io::Result<T> {
        let (header, mut input) = self.start(array)?;
        let result = read(header, &mut input);
        // Damage comes first, as it would be the cause of any other failure.
        io::copy(&mut input, &mut io::sink()).map_err(|error| self.damaged(array, error))?;
        result.map_err(|error| match error.kind() {
            io::ErrorKind::Other => error,
            _ => self.damaged(array, error),
        })
    }

    fn start(&self, array: usize) -> io::Result<(Header, Box<dyn Read + '_>)> {
        let (name, place, compression) = &self.arrays[array];
        let entry = self.zip.get_entry(*place).map_err(|error| self.damaged(array, error))?;
        let mut input: Box<dyn Read> = match *compression {
            CompressionMethod::STORE => Box::new(entry.verifying_reader(entry.reader())),
            CompressionMethod::DEFLATE => Box::new(entry.verifying_reader(DeflateDecoder::new(entry.reader()))),
            _ => return refuse(format!("its array {} is compressed in a way that NumPy does not use", quoted(name))),
        };
        let header = Header::read(&mut input, place.uncompressed_size_hint()).map_err(|error| match error.kind() {
            io::ErrorKind::Other => io::Error::other(format!("array {}: {error}", quoted(name))),
            _ => self.damaged(array, error),
        });
        Ok((header?, input))
    }

    fn damaged(&self, array: usize, cause: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("it is damaged in its array {} ({cause})", quoted(&self.arrays[array].0)))
    }
}

/// Some arrays of an archive, and how to read each.
pub struct Members {
    pub archive: Arc<Archive>,
    pub plans: Vec<(usize, ArrayDecoder)>,
}

impl Source for Members {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        let Self { archive, plans } = self;
        let poured = plans.iter().try_for_each(|(array, plan)| archive.read(*array, |_, input| plan.pour(input, sink)));
        poured.map_err(|error| cannot(archive.verb, &archive.path, error))
    }
}

/// Writes an `.npz` file, uncompressed and with no dates, so that the same arrays give the same bytes.
pub struct ArchiveWriter<'a>(ZipArchiveWriter<&'a mut dyn Write>);

impl<'a> ArchiveWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(ZipArchiveWriter::new(out))
    }

    /// Adds the array whose `.npy` file `write` writes.
    pub fn add(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let name = format!("{name}.npy");
        let (mut entry, settings) = self.0.new_file(name.as_str()).start().map_err(io::Error::other)?;
        let mut out = settings.wrap(&mut entry);
        write(&mut out)?;
        let (_, summary) = out.finish().map_err(io::Error::other)?;
        entry.finish(summary).map(drop).map_err(io::Error::other)
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.finish().map(drop).map_err(io::Error::other)
    }
}
