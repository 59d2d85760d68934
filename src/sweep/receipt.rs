//! Writes a sweep's table with a receipt, which says what runs of what sweep it has, and reads both back.
//!
//! A Parquet file has its receipt in its footer. CSV has no place for one, so there it is a file beside the table.

use super::schema::Schema;
use super::table::{FORMATS, Rows};
use super::{RunFault, Shard};
use crate::error::Error;
use crate::files::{Format, TableWriter, cannot, read_note, read_table, write_atomically, write_file};
use crc32fast::Hasher;
use serde::{Deserialize, Serialize};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The version of the receipt's format.
const FORMAT: u32 = 1;
/// Its key in a Parquet file's metadata.
const KEY: &str = "lusine.sweep";
const EXTENSION: &str = "sweep";
/// It lists this many faults, and counts the rest.
const MOST_FAULTS: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Receipt {
    format: u32,
    /// See [`Sweep::identity`](super::Sweep::identity).
    pub identity: String,
    pub shard: Shard,
    pub schema: Schema,
    /// That of the table's values, whatever its format.
    checksum: u32,
    pub faulted: u64,
    pub faults: Vec<RunFault>,
    /// See [`Outputs::repeat`](super::Outputs::repeat). It is empty unless there is a fault to repeat.
    pub repeat: String,
}

/// Gives its argument all the rows of a table. It may be called many times.
pub(super) type Source<'a> = dyn Fn(&mut Rows) -> Result<(), Error> + 'a;

impl Receipt {
    pub fn new(identity: String, shard: Shard, schema: Schema) -> Self {
        Self {
            format: FORMAT,
            identity,
            shard,
            schema,
            checksum: 0,
            faulted: 0,
            faults: Vec::new(),
            repeat: String::new(),
        }
    }

    /// Notes that `count` more runs faulted, of which `first` are the first.
    pub fn add_faults(&mut self, count: u64, first: &[RunFault], repeat: &str) {
        if self.faulted == 0 && count > 0 {
            repeat.clone_into(&mut self.repeat);
        }
        self.faulted += count;
        self.faults.extend(first.iter().take(MOST_FAULTS.saturating_sub(self.faults.len())).cloned());
    }

    /// The file that has the receipt of a table, unless that is the table's own.
    pub fn beside(table: &Path) -> Option<PathBuf> {
        (Format::to_load(table) == Format::Csv).then(|| table.with_added_extension(EXTENSION))
    }

    /// The receipt of a table, if it has one.
    pub fn read(table: &Path) -> Result<Option<Self>, Error> {
        table.metadata().map_err(|error| cannot("read", table, error))?;
        let text = match Self::beside(table) {
            None => read_note(table, KEY)?,
            Some(path) => match std::fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                read => Some(read.map_err(|error| cannot("read", &path, error))?),
            },
        };
        let parse = |text: String| {
            let receipt = serde_json::from_str(&text).ok().filter(|receipt: &Self| receipt.format == FORMAT);
            let why = "its receipt is damaged, or is from a later release";
            receipt.ok_or_else(|| Error::Input(format!("cannot read {}: {why}", table.display())))
        };
        text.map(parse).transpose()
    }

    /// Gives `each` the rows of the table that this is the receipt of. An error at the end says that they were wrong.
    pub fn read_table(&self, path: &Path, each: &mut Rows) -> Result<(), Error> {
        let mut checksum = Checksum::new(&self.schema);
        read_table(path, &self.schema.columns(), &mut |planes| {
            checksum.add(planes);
            each(planes)
        })?;
        if checksum.finish() != self.checksum {
            return Err(Error::Input(format!(
                "{} has been changed or cut short since the sweep wrote it",
                path.display()
            )));
        }
        Ok(())
    }

    /// Writes a table and its receipt, replacing each atomically.
    pub fn write_table(&self, path: &Path, source: &Source) -> Result<(), Error> {
        let format = Format::to_save(path, &FORMATS)?;
        write_file(path, |out| {
            let mut checksum = Checksum::new(&self.schema);
            let mut writer = TableWriter::new(format, self.schema.columns(), out)?;
            let written = source(&mut |planes| {
                checksum.add(planes);
                writer.write_all(planes).map_err(|error| cannot("write", path, error))
            });
            written.map_err(io::Error::other)?;
            let text = serde_json::to_string(&Self { checksum: checksum.finish(), ..self.clone() })?;
            match Self::beside(path) {
                None => writer.add_note(KEY, text),
                Some(path) => write_atomically(&path, |out| writeln!(out, "{text}")).map_err(io::Error::other)?,
            }
            writer.finish()
        })
    }
}

/// It has a sum for each plane, so that it does not matter in what pieces the rows come.
struct Checksum(Vec<Hasher>);

impl Checksum {
    fn new(schema: &Schema) -> Self {
        Self(vec![Hasher::new(); schema.planes()])
    }

    fn add(&mut self, planes: &[Vec<u32>]) {
        self.0.iter_mut().zip(planes).for_each(|(hasher, plane)| hasher.update(bytemuck::cast_slice(plane)));
    }

    fn finish(self) -> u32 {
        crc32fast::hash(&self.0.into_iter().flat_map(|plane| plane.finalize().to_le_bytes()).collect::<Vec<_>>())
    }
}
