//! Finds what the host's files and arrays give each table.

use super::checkpoint::Checkpoint;
use super::columns;
use super::import::{Import, Wanted};
use super::names::Rename;
use super::numpy::show_shape;
use super::unmatched::{self, Load};
use super::{cannot, listed, refuse};
use crate::check::program::{Program, Statement, Table, TableId, TableKind};
use crate::error::Error;
use crate::simulation::{Inputs, LoadedTable, MAX_ROWS, Setup, axis_count};
use rustc_hash::FxHashSet;
use std::io;
use std::path::{Path, PathBuf};

/// Opens all that a set-up loads, or the checkpoint that it resumes.
pub fn open_inputs(program: &Program, setup: &Setup, settings: &[&Statement]) -> Result<Inputs, Error> {
    let mut inputs = Inputs::default();
    let has_loads = !setup.loads.is_empty() || !setup.data.is_empty();
    if let Some(path) = &setup.resume {
        let opened = Checkpoint::open(path).and_then(|checkpoint| checkpoint.fit(&program.tables));
        let (given, resumed) = opened.map_err(|error| cannot(Checkpoint::VERB, path, error))?;
        (inputs.tables, inputs.resumed) = (given.into_iter().enumerate().collect(), Some(resumed));
        if has_loads {
            inputs.notes.push("a resumed run has all its state from the checkpoint, so --load is ignored".to_owned());
        }
    } else if has_loads || !setup.renames.is_empty() {
        inputs.load_all(program, setup, settings)?;
    }
    Ok(inputs)
}

impl Inputs {
    fn load_all(&mut self, program: &Program, setup: &Setup, settings: &[&Statement]) -> Result<(), Error> {
        let label = |(name, _): &(String, _)| PathBuf::from(format!("the data for `{name}`"));
        let labels: Vec<_> = setup.data.iter().map(label).collect();
        let files = setup.loads.iter().map(|(name, file)| (name, file, None));
        let arrays = setup.data.iter().zip(&labels).map(|((name, input), label)| (name, label, Some(input)));
        let (tables, mut loads) = (&program.tables, Vec::new());
        let renames = renames(tables, &setup.renames)?;
        for (name, file, input) in files.chain(arrays) {
            let name = name.trim();
            let (id, part) = find(tables, name, "load")?;
            let table = &tables[id];
            let wanted = Wanted::new(table, part, &renames[id]).ok_or_else(|| no_column(table, name, "load"))?;
            let mut import = input.map_or_else(|| wanted.read(file), |input| wanted.read_memory(input, file))?;
            let (matching, is_whole) = (std::mem::take(&mut import.matching), part.is_empty());
            self.add(id, table, import, file, is_whole)?;
            loads.push(Load { table: id, file, is_whole, wanted: wanted.scalars, matching });
        }
        for (id, renames) in renames.iter().enumerate() {
            renames.iter().try_for_each(|rename| unmatched::check_rename(&tables[id], id, rename, &loads))?;
        }
        unmatched::check_columns(program, &loads, &self.tables, settings)
    }

    /// Lays what one source holds over what earlier ones gave its table. Messages call the source `path`.
    fn add(&mut self, id: TableId, table: &Table, import: Import, path: &Path, is_whole: bool) -> Result<(), Error> {
        self.notes.extend(import.notes.iter().map(|note| format!("{}: {note}", path.display())));
        let mut given =
            LoadedTable::new(table, import.axes, path, "load").map_err(|error| cannot("load", path, error))?;
        (given.first_rows, given.is_whole) = (Some(given.rows), is_whole);
        if let Some(earlier) = self.tables.remove(&id) {
            let extents = given.extent.as_ref().zip(earlier.extent.as_ref());
            if given.rows != earlier.rows || extents.is_some_and(|(own, other)| own != other) {
                let (own, other) = (given.size(), earlier.size());
                return Err(given.refusal(format!("it has {own}, and {} has {other}", earlier.file.display())));
            }
            let (extent, is_whole) = (given.extent.or(earlier.extent), given.is_whole || earlier.is_whole);
            given = LoadedTable { extent, is_whole, sources: earlier.sources, words: earlier.words, ..given };
        }
        given.sources.push(import.source);
        given.words.extend(import.words);
        self.tables.insert(id, given);
        Ok(())
    }
}

impl LoadedTable {
    /// No values yet, from a file whose rows lie along `axes`.
    pub(super) fn new(table: &Table, mut axes: Vec<usize>, file: &Path, verb: &'static str) -> io::Result<Self> {
        let (shape, name, needed) = (show_shape(&axes), &table.name, axis_count(table));
        while axes.len() > needed && axes.last() == Some(&1) {
            axes.pop();
        }
        let rows = axes.iter().try_fold(1, |rows: u32, length| rows.checked_mul(u32::try_from(*length).ok()?));
        let Some(rows) = rows.filter(|rows| *rows <= MAX_ROWS) else {
            return refuse(format!("it has more than the limit of {MAX_ROWS} rows"));
        };
        let extent = match table.kind {
            TableKind::Record if rows != 1 => {
                return refuse(format!("it has {rows} rows, and the record `{name}` has 1"));
            }
            TableKind::Lattice { .. } if rows == 0 => {
                return refuse(format!("it has no cells for the lattice `{name}`"));
            }
            TableKind::Lattice { .. } if axes.len() == needed => {
                Some(axes.iter().rev().map(|&axis| axis as u32).collect())
            }
            _ if axes.len() <= 1 => None,
            _ => {
                let needed = ["()", "(rows,)", "(height, width)", "(depth, height, width)"][needed];
                return refuse(format!("its rows have a shape of {shape}, and `{name}` needs {needed}"));
            }
        };
        let (file, words) = (file.to_owned(), FxHashSet::default());
        Ok(Self { file, verb, rows, first_rows: None, extent, sources: Vec::new(), is_whole: true, words })
    }
}

/// The renames of each table. Of two for one field, the later holds.
fn renames(tables: &[Table], given: &[(String, String)]) -> Result<Vec<Vec<Rename>>, Error> {
    let mut renames = vec![Vec::<Rename>::new(); tables.len()];
    for (name, header) in given {
        let (name, header) = (name.trim(), header.trim());
        let (id, path) = find(tables, name, "rename")?;
        let table = &tables[id];
        if !columns::scalars(&table.ty).iter().chain(&columns::arrays(&table.ty)).any(|column| column.is_within(path)) {
            return Err(no_column(table, name, "rename"));
        }
        renames[id].retain(|earlier| earlier.path != path);
        if let Some(other) = renames[id].iter().find(|other| other.header == header) {
            let problem = format!("the column `{header}` is already for `{}{}`", table.name, other.path);
            return Err(Error::Input(format!("cannot rename `{name}`: {problem}")));
        }
        renames[id].push(Rename { path: path.to_owned(), header: header.to_owned() });
    }
    Ok(renames)
}

/// The table that a name starts with, and the path that follows.
fn find<'a>(tables: &[Table], name: &'a str, verb: &str) -> Result<(TableId, &'a str), Error> {
    let (table, path) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
    let id = tables.iter().position(|known| known.name == table).ok_or_else(|| {
        let known = if tables.is_empty() { "none".to_owned() } else { listed(tables.iter().map(|table| &table.name)) };
        Error::Input(format!(
            "cannot {verb} `{name}`: there is no table, lattice or record `{table}`; the program has {known}"
        ))
    })?;
    Ok((id, path))
}

fn no_column(table: &Table, name: &str, verb: &str) -> Error {
    let known = listed(columns::arrays(&table.ty).iter().map(|column| column.name(&table.name)));
    let problem = if known.is_empty() { "it has no fields".to_owned() } else { format!("the columns are {known}") };
    Error::Input(format!("cannot {verb} `{name}`: {problem}"))
}
