//! The data that a run starts from. The engine takes it in this form, whatever file or array it came from.

use crate::backend::Backend;
use crate::check::program::{Table, TableId, TableKind};
use crate::columns;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::ir::layout::TableLayout;
use crate::wording::listed;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// Everything that a run starts from besides its program and settings.
#[derive(Clone, Default)]
pub struct Inputs {
    pub tables: FxHashMap<TableId, LoadedTable>,
    pub resumed: Option<Resumed>,
    pub notes: Vec<String>,
}

/// What files give one table.
#[derive(Clone)]
pub struct LoadedTable {
    pub file: PathBuf,
    /// What is being done with the file, as in "cannot load".
    pub verb: &'static str,
    /// The rows that it holds.
    pub rows: u32,
    /// The rows from which sizes are worked out, if they are not the program's to say.
    pub first_rows: Option<u32>,
    /// A lattice's extent, unless the file has its cells in one line.
    pub extent: Option<Vec<u32>>,
    /// Later ones overwrite earlier ones.
    pub sources: Vec<Arc<dyn Source>>,
    /// Whether it stands for whole rows, and not just for some columns of them.
    pub is_whole: bool,
    /// The words of a row that it fills.
    pub words: FxHashSet<usize>,
}

/// Takes which word of a row, the first row, and that word of each row from there on.
pub type Sink<'a> = dyn FnMut(usize, usize, &[u32]) -> Result<(), Error> + 'a;

/// Gives the same values each time that it is asked.
pub trait Source: Send + Sync {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error>;
}

/// A source, and the state planes that it fills.
#[derive(Clone)]
pub struct Feed {
    /// The plane of its word 0.
    pub first_plane: u32,
    pub source: Arc<dyn Source>,
}

impl Feed {
    pub fn write(&self, backend: &mut dyn Backend) -> Result<(), Error> {
        with_standard_floats(|| {
            self.source
                .pour(&mut |word, row, words| Ok(backend.write(self.first_plane + word as u32, row as u32, words)?))
        })
    }
}

/// Where the run that took a checkpoint had got to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Resumed {
    pub step: u32,
    pub seed: Option<u64>,
    pub origins: Origins,
    pub recordings: Vec<Mark>,
    pub backlogs: Backlogs,
}

/// How a run came by its `host` values. From this a resumed run can tell what has been changed since.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origins {
    /// One for each `host` scalar, by its name.
    pub scalars: BTreeMap<String, Origin>,
    /// The latest settings of columns, as they were written.
    pub columns: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    /// The words that the program gave it.
    pub default: Vec<u32>,
    /// The words that it had once files and settings had been applied.
    pub start: Vec<u32>,
    /// Whether a file or a setting gave it a value.
    pub is_given: bool,
}

/// How far a recording has got.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub expression: String,
    pub extension: String,
    pub every: u32,
    pub entries: usize,
    /// The bytes that follow the header.
    pub bytes: u64,
    /// The CRC-32 of the header of an empty file, and then of those bytes.
    pub checksum: u32,
}

/// What a run could not write to its other files, as when a disk was full, each under a name of its writer's choice.
/// A checkpoint keeps them, so that a resumed run leaves no gap.
pub type Backlogs = BTreeMap<String, Vec<u8>>;

#[cfg(not(feature = "files"))]
impl Inputs {
    /// Those of a set-up that names no file.
    pub fn none(setup: &super::Setup) -> Result<Self, Error> {
        if !setup.loads.is_empty() || setup.resume.is_some() {
            return Err(Error::Input("to read files, build lusine-interp with its feature `files`".to_owned()));
        }
        Ok(Self::default())
    }
}

impl LoadedTable {
    /// Checks that it fits a table that has been sized.
    pub fn check(&self, table: &Table, layout: &TableLayout) -> Result<(), Error> {
        let (name, extent) = (&table.name, &layout.extent[..axis_count(table)]);
        let problem = match &table.kind {
            TableKind::Lattice { size, .. }
                if self.rows != layout.rows || self.extent.as_ref().is_some_and(|own| own != extent) =>
            {
                let hint = if size.is_none() && self.extent.is_none() { "; give its size with --size" } else { "" };
                format!("`{name}` has {}{hint}", cells(extent))
            }
            TableKind::Rows { resizes: false, .. } if self.rows != layout.rows => {
                format!("`{name}` has {}", layout.rows)
            }
            _ if self.rows > layout.capacity => format!("`{name}` has a capacity of {}", layout.capacity),
            _ => return Ok(()),
        };
        Err(self.refusal(format!("it has {}, and in the program {problem}", self.size())))
    }

    /// A note on the columns that it leaves at their defaults, if there are any.
    pub fn missing(&self, table: &Table) -> Option<String> {
        let scalars = columns::scalars(&table.ty).into_iter();
        let missing = scalars.filter(|column| !self.words.contains(&column.starts[0]));
        let missing = listed(missing.map(|column| column.name(&table.name)));
        (!missing.is_empty())
            .then(|| format!("{}: missing, and so left at the default: {missing}", self.file.display()))
    }

    pub fn size(&self) -> String {
        self.extent.as_deref().map_or_else(|| format!("{} rows", self.rows), cells)
    }

    pub fn refusal(&self, why: String) -> Error {
        Error::Input(format!("cannot {} {}: {why}", self.verb, self.file.display()))
    }
}

/// Along how many axes the rows of a table lie.
pub fn axis_count(table: &Table) -> usize {
    match &table.kind {
        TableKind::Record => 0,
        TableKind::Rows { .. } => 1,
        TableKind::Lattice { boundaries, .. } => boundaries.len(),
    }
}

fn cells(extent: &[u32]) -> String {
    extent.iter().map(u32::to_string).collect::<Vec<_>>().join(" x ") + " cells"
}
