//! What a file's name says that it holds. Every list of extensions in a message comes from here.

use super::write_atomically;
use crate::error::Error;
use flate2::Compression;
use flate2::write::GzEncoder;
use std::io::{self, Write};
use std::path::Path;

const GZIP: &str = "gz";

/// A kind of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text with a line for each row. It is written with commas, and read with any separator.
    Csv,
    Npy,
    Npz,
    Parquet,
    Png,
}

impl Format {
    const LOADED_BINARY: [Format; 3] = [Format::Npy, Format::Npz, Format::Parquet];

    /// The format of a file to load, under any `.gz`. People give text any name, so every other name means text.
    pub fn to_load(path: &Path) -> Self {
        Self::among(without_gzip(path), &Self::LOADED_BINARY).unwrap_or(Format::Csv)
    }

    /// The format of a file for [`write_file`]. CSV may be compressed.
    pub fn to_save(path: &Path, allowed: &[Format]) -> Result<Self, Error> {
        let found = Self::among(path, allowed).or_else(|| Self::among(without_gzip(path), &[Format::Csv]));
        found.ok_or_else(|| {
            let endings = Self::saved_endings(allowed);
            Error::Input(format!("cannot save {}: its name must end in {endings}", path.display()))
        })
    }

    /// The endings that [`Self::to_save`] accepts, as words. The first of `allowed` is CSV.
    pub fn saved_endings(allowed: &[Format]) -> String {
        let mut endings = endings(allowed);
        endings.insert(1, format!(".{}.{GZIP}", Format::Csv.extension()));
        one_of(&endings)
    }

    /// The format of a file that grows as the run goes, and that is to be the object of `verb`.
    pub fn of(path: &Path, verb: &str, allowed: &[Format]) -> Result<Self, Error> {
        Self::among(path, allowed).ok_or_else(|| {
            let why = if is_gzip(path) || Self::to_load(path) == Format::Parquet {
                ", as a Parquet or gzip file is not whole until it is closed, and a killed run would lose it"
            } else {
                ""
            };
            let endings = one_of(&endings(allowed));
            Error::Input(format!("cannot {verb} {}: its name must end in {endings}{why}", path.display()))
        })
    }

    /// The endings that a loaded file must have unless it is plain text, as words.
    pub fn binary_endings() -> String {
        one_of(&[endings(&Self::LOADED_BINARY), vec![format!(".{GZIP}")]].concat())
    }

    pub fn extension(self) -> &'static str {
        match self {
            Format::Csv => "csv",
            Format::Npy => "npy",
            Format::Npz => "npz",
            Format::Parquet => "parquet",
            Format::Png => "png",
        }
    }

    fn among(path: &Path, formats: &[Format]) -> Option<Self> {
        formats.iter().copied().find(|format| ends_in(path, format.extension()))
    }
}

/// Replaces a file atomically, and compresses it if its name ends in `.gz`.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    if !is_gzip(path) {
        return write_atomically(path, write);
    }
    write_atomically(path, |out| {
        let mut compressed = GzEncoder::new(out, Compression::default());
        write(&mut compressed)?;
        compressed.finish().map(drop)
    })
}

pub fn is_gzip(path: &Path) -> bool {
    ends_in(path, GZIP)
}

fn without_gzip(path: &Path) -> &Path {
    path.file_stem().filter(|_| is_gzip(path)).map_or(path, Path::new)
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn endings(formats: &[Format]) -> Vec<String> {
    formats.iter().map(|format| format!(".{}", format.extension())).collect()
}

fn one_of(choices: &[String]) -> String {
    match choices {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => choices.concat(),
    }
}
