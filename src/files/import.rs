//! Opens a file that the host loads, and matches what it holds to a table's columns.

use super::columns::{self, Column, Names};
use super::numpy::{Archive, ArrayDecoder, ArrayFile, Header, Members, show_shape};
use super::source::{Source, Spill, Unchanged};
use super::{Format, cannot, csv, listed, quoted, refuse};
use crate::check::program::Table;
use crate::error::Error;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// The part of a table that a file is to fill.
pub struct Wanted<'a> {
    pub table: &'a str,
    /// See [`columns::base`].
    pub base: &'a str,
    pub scalars: Vec<Column>,
    arrays: Vec<Column>,
}

/// What a file holds for a table.
pub struct Import {
    /// The lengths of the axes along which its rows lie, slowest first.
    pub axes: Vec<usize>,
    /// The words of a row that it fills.
    pub words: Vec<usize>,
    pub source: Arc<dyn Source>,
    pub notes: Vec<String>,
}

impl Import {
    fn of(words: Vec<usize>) -> Self {
        Self { axes: Vec::new(), words, source: Arc::new(Spill::new()), notes: Vec::new() }
    }

    pub fn with(self, axes: Vec<usize>, source: Arc<dyn Source>) -> Self {
        Self { axes, source, ..self }
    }
}

impl<'a> Wanted<'a> {
    /// The part of each row that `path` leads to, or `None` if there is none. An empty path is the whole row.
    pub fn new(table: &'a Table, path: &str) -> Option<Self> {
        let within = |columns: Vec<Column>| columns.into_iter().filter(|column| column.is_within(path)).collect();
        let (scalars, arrays): (Vec<_>, _) = (within(columns::scalars(&table.ty)), within(columns::arrays(&table.ty)));
        let base = columns::base(&table.name, &table.ty);
        (!scalars.is_empty()).then_some(Self { table: &table.name, base, scalars, arrays })
    }

    pub fn read(&self, path: &Path) -> Result<Import, Error> {
        let import = match Format::of(path, "load", &[Format::Csv, Format::Npy, Format::Npz])? {
            Format::Csv => File::open(path).and_then(|file| csv::read(file, self)),
            Format::Npy => self.read_array(path),
            _ => self.read_archive(path),
        };
        import.map_err(|error| cannot("load", path, error))
    }

    /// Gives each of a file's names its column, if it has one. Messages call what they name a `noun`.
    pub fn assign<'n, 'c>(
        &self,
        known: &Names<'c>,
        names: impl Iterator<Item = &'n str>,
        noun: &str,
    ) -> io::Result<(Vec<Option<&'c Column>>, Import)> {
        let (mut columns, mut unknown, mut owners) = (Vec::new(), Vec::new(), FxHashMap::default());
        for name in names {
            let column = known.find(name);
            unknown.extend(column.is_none().then_some(name));
            if let Some(other) =
                column.iter().flat_map(|column| column.words()).find_map(|word| owners.insert(word, name))
            {
                return refuse(format!("its {noun}s {} and {} are for the same field", quoted(other), quoted(name)));
            }
            columns.push(column);
        }
        if owners.is_empty() {
            let wanted = if self.arrays.is_empty() { &self.scalars } else { &self.arrays };
            let wanted = listed(wanted.iter().map(|column| column.name(self.base)));
            return refuse(format!("none of its {noun}s ({}) is named for any of {wanted}", listed(unknown)));
        }
        let mut import = Import::of(owners.into_keys().collect());
        if !unknown.is_empty() {
            let plural = if unknown.len() == 1 { "" } else { "s" };
            import.notes.push(format!("ignored the extra {noun}{plural} {}", listed(unknown)));
        }
        Ok((columns, import))
    }

    /// A vector may come as one array, or as one for each component.
    fn array_names(&self) -> Names<'_> {
        Names::new(self.table, self.arrays.iter().chain(&self.scalars))
    }

    /// The one array that it is, which therefore needs no name.
    fn only_array(&self) -> Option<&Column> {
        [&self.arrays, &self.scalars].into_iter().find(|columns| columns.len() == 1).map(|columns| &columns[0])
    }

    fn read_array(&self, path: &Path) -> io::Result<Import> {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        let (plan, import) = self.plan_whole(&Header::read(&mut file, length)?)?;
        Ok(import.with(plan.axes.clone(), Unchanged::shared(ArrayFile::new(path.to_owned(), file, plan)?, path)))
    }

    /// Plans to read an array that is all that its file holds.
    fn plan_whole(&self, header: &Header) -> io::Result<(ArrayDecoder, Import)> {
        if header.structured {
            let names = header.fields.iter().map(|field| field.name.as_str());
            let (columns, import) = self.assign(&self.array_names(), names, "field")?;
            return Ok((ArrayDecoder::structured(header, &columns)?, import));
        }
        let Some(column) = self.only_array() else {
            let example = self.arrays.first().unwrap_or(&self.scalars[0]).name(self.table);
            return refuse(format!("it holds one array, so say which column that is, as in --load {example}=FILE"));
        };
        Ok((ArrayDecoder::plain(header, column, &column.name(self.table))?, Import::of(column.words().collect())))
    }

    fn read_archive(&self, path: &Path) -> io::Result<Import> {
        let (archive, known) = (Arc::new(Archive::open(path, "load")?), self.array_names());
        let names: Vec<_> = archive.names().collect();
        let (plans, import) = match names[..] {
            [name] if known.find(name).is_none() => {
                self.plan_whole(&archive.header(0)?).map(|(plan, import)| (vec![(0, plan)], import))?
            }
            _ => {
                let (columns, import) = self.assign(&known, archive.names(), "array")?;
                let matched = columns.into_iter().enumerate().filter_map(|(array, column)| Some((array, column?)));
                let plan =
                    |(array, column)| Ok((array, ArrayDecoder::plain(&archive.header(array)?, column, names[array])?));
                (matched.map(plan).collect::<io::Result<Vec<_>>>()?, import)
            }
        };
        let rows =
            |(array, plan): &(usize, ArrayDecoder)| format!("`{}` has {}", names[*array], show_shape(&plan.axes));
        if let Some(odd) = plans.iter().find(|(_, plan)| plan.axes != plans[0].1.axes) {
            return refuse(format!("its arrays differ in their rows: {}, and {}", rows(&plans[0]), rows(odd)));
        }
        let axes = plans[0].1.axes.clone();
        Ok(import.with(axes, Unchanged::shared(Members { archive: archive.clone(), plans }, path)))
    }
}
