//! Checkpoints: all of a run's state in an `.npz` file, from which it can go on.

use super::columns;
use super::numpy::{Archive, ArchiveWriter, ArrayDecoder, ArrayEncoder, Dtype, Header, Members, show_shape};
use super::recording::Recording;
use super::source::Unchanged;
use super::{quoted, refuse, write_atomically};
use crate::check::program::Table;
use crate::check::types::Scalar;
use crate::error::Error;
use crate::simulation::{Backlogs, LoadedTable, MAX_ROWS, MAX_STEP, Mark, Origins, Resumed, Simulation, axis_count};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

/// Goes up when a release could misread the checkpoints of the next. Every earlier version stays readable.
const VERSION: i64 = 1;

/// The arrays that are not state: two `int64`s, and a [`Manifest`] as the bytes of its JSON.
const VERSION_ARRAY: &str = "lusine.format";
const STEP_ARRAY: &str = "lusine.step";
const MANIFEST_ARRAY: &str = "lusine.manifest";
const MANIFEST_BYTES: u64 = 1 << 24;
/// The name of each of the [`Backlogs`] follows this.
const BACKLOG_ARRAYS: &str = "lusine.backlog.";

/// What the arrays of state do not say.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    tables: BTreeMap<String, Size>,
    recordings: Vec<Mark>,
    /// The first release did not write this.
    #[serde(default)]
    settings: Origins,
    /// Only a program that uses the seed has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Size {
    /// Those along which the rows lie.
    axes: Vec<usize>,
    /// The rows that a file first gave it, on which other sizes may depend.
    loaded_rows: Option<u32>,
}

/// See [`Simulation::checkpoint_with`].
pub fn checkpoint(
    simulation: &mut Simulation,
    path: &Path,
    recordings: &mut [Recording],
    mut backlogs: Backlogs,
) -> Result<(), Error> {
    let mut manifest =
        Manifest { settings: simulation.model.origins.clone(), seed: simulation.model.seed(), ..Manifest::default() };
    for (index, recording) in recordings.iter_mut().enumerate() {
        manifest.recordings.push(recording.mark(simulation, index, &mut backlogs)?);
    }
    write_atomically(path, |out| write(simulation, manifest, &backlogs, out))?;
    // A device or a pipe cannot be read back.
    simulation.shorten_history(|tables| {
        let checkpoint = path.is_file().then(|| Checkpoint::open(path))?.ok()?;
        tables.iter().map(|table| checkpoint.given(table).ok()?.sources.pop()).collect()
    })
}

fn write(
    simulation: &mut Simulation,
    mut manifest: Manifest,
    backlogs: &Backlogs,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut archive = ArchiveWriter::new(out);
    let array = |dtype: Dtype, shape: &[usize], data: &[u8]| {
        [&Header::encode(&format!("'{}'", dtype.code()), shape), data].concat()
    };
    for (name, number) in [(VERSION_ARRAY, VERSION), (STEP_ARRAY, simulation.steps_done().into())] {
        archive.add(name, |out| out.write_all(&array(Dtype::of(Scalar::Long), &[], &number.to_le_bytes())))?;
    }
    let checked = simulation.model.checked.clone();
    for (id, table) in checked.program().tables.iter().enumerate() {
        let loaded_rows = simulation.model.loaded.contains(&id).then_some(simulation.model.layout.tables[id].rows);
        let mut view = simulation.view_table(id).map_err(io::Error::other)?;
        for column in columns::arrays(&table.ty) {
            let layout = ArrayEncoder(std::slice::from_ref(&column));
            archive.add(&column.name(&table.name), |out| layout.write(&mut view, out))?;
        }
        manifest.tables.insert(table.name.clone(), Size { axes: view.axes, loaded_rows });
    }
    for (name, bytes) in backlogs {
        let name = format!("{BACKLOG_ARRAYS}{name}");
        archive.add(&name, |out| out.write_all(&array(Dtype::BYTE, &[bytes.len()], bytes)))?;
    }
    let json = serde_json::to_vec(&manifest)?;
    archive.add(MANIFEST_ARRAY, |out| out.write_all(&array(Dtype::BYTE, &[json.len()], &json)))?;
    archive.finish()
}

/// An open checkpoint.
pub(super) struct Checkpoint {
    archive: Arc<Archive>,
    step: u32,
    manifest: Manifest,
}

impl Checkpoint {
    pub const VERB: &str = "resume from";

    pub fn open(path: &Path) -> io::Result<Self> {
        let archive = Archive::open(path, Self::VERB)?;
        let bytes = |name| {
            let Some(array) = archive.find(name) else {
                return refuse(format!("it is damaged, or is not a checkpoint: it has no array `{name}`"));
            };
            let mut bytes = Vec::new();
            archive.read(array, |_, input| input.take(MANIFEST_BYTES).read_to_end(&mut bytes)).map(|_| bytes)
        };
        let damaged = |name| io::Error::other(format!("it is damaged in its array `{name}`"));
        let number = |name| bytes(name)?.try_into().map(i64::from_le_bytes).map_err(|_| damaged(name));
        match number(VERSION_ARRAY)? {
            1..=VERSION => {}
            version => {
                return refuse(format!(
                    "it has format version {version}, and this release reads up to version {VERSION}"
                ));
            }
        }
        let step = u32::try_from(number(STEP_ARRAY)?).ok().filter(|step| *step <= MAX_STEP);
        let step = step.ok_or_else(|| damaged(STEP_ARRAY))?;
        let manifest = serde_json::from_slice::<Manifest>(&bytes(MANIFEST_ARRAY)?).ok();
        let is_sound = |manifest: &Manifest| manifest.tables.values().all(|size| size.loaded_rows <= Some(MAX_ROWS));
        let manifest = manifest.filter(is_sound).ok_or_else(|| damaged(MANIFEST_ARRAY))?;
        Ok(Self { archive: Arc::new(archive), step, manifest })
    }

    /// What it gives each table, if it has exactly their columns.
    pub fn fit(self, tables: &[Table]) -> io::Result<(Vec<LoadedTable>, Resumed)> {
        let given = tables.iter().map(|table| self.given(table)).collect::<io::Result<_>>()?;
        let mut known: FxHashSet<_> =
            [VERSION_ARRAY, STEP_ARRAY, MANIFEST_ARRAY].map(str::to_owned).into_iter().collect();
        for table in tables {
            known.extend(columns::arrays(&table.ty).iter().map(|column| column.name(&table.name)));
        }
        let mut backlogs = Backlogs::new();
        for extra in self.archive.names().filter(|name| !known.contains(*name)) {
            let Some((name, array)) = extra.strip_prefix(BACKLOG_ARRAYS).zip(self.archive.find(extra)) else {
                return misfit(format!("the program has no {}", quoted(extra)));
            };
            self.archive.read(array, |_, input| input.read_to_end(backlogs.entry(name.to_owned()).or_default()))?;
        }
        let Manifest { settings: origins, recordings, seed, .. } = self.manifest;
        Ok((given, Resumed { step: self.step, seed, origins, recordings, backlogs }))
    }

    fn given(&self, table: &Table) -> io::Result<LoadedTable> {
        let size = match self.manifest.tables.get(&table.name) {
            Some(size) if size.axes.len() == axis_count(table) => size,
            Some(_) => return misfit(format!("its `{}` is another kind of table", table.name)),
            None => return misfit(format!("it has no `{}`", table.name)),
        };
        let mut plans = Vec::new();
        for column in columns::arrays(&table.ty) {
            let name = column.name(&table.name);
            let Some(array) = self.archive.find(&name) else { return misfit(format!("it has no `{name}`")) };
            let header = self.archive.header(array)?;
            let (dtype, shape) = (Dtype::of(column.scalar), [&size.axes[..], &column.shape].concat());
            let Some(found) = header.fields.first().map(|field| field.dtype) else {
                return misfit(format!("`{name}` is empty"));
            };
            if (found, &header.shape) != (dtype, &shape) {
                // Damage to a header looks like this too, and the checksum tells them apart.
                self.archive.read(array, |_, _| Ok(()))?;
                let (found_shape, shape) = (show_shape(&header.shape), show_shape(&shape));
                return misfit(format!("its `{name}` is {found} {found_shape}, and the program's is {dtype} {shape}"));
            }
            plans.push((array, ArrayDecoder::plain(&header, &column, &name)?));
        }
        let path = &self.archive.path;
        Ok(LoadedTable {
            first_rows: size.loaded_rows,
            sources: vec![Unchanged::shared(Members { archive: self.archive.clone(), plans }, path)],
            words: (0..table.ty.words()).collect(),
            ..LoadedTable::new(table, size.axes.clone(), path, Self::VERB)?
        })
    }
}

fn misfit<T>(why: String) -> io::Result<T> {
    refuse(format!("it does not fit the program: {why}"))
}
