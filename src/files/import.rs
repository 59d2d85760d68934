//! Opens a file that the host loads, and matches what it holds to a table's columns.

use super::columns::{self, Column};
use super::format::is_gzip;
use super::names::{Names, Rename, is_unnamed};
use super::numpy::{Archive, ArrayDecoder, ArrayFile, Header, Members};
use super::parquet::ParquetFile;
use super::source::{Source, Spill, Unchanged};
use super::{Format, cannot, csv, listed, quoted, refuse, same_axes};
use crate::check::program::Table;
use crate::check::types::Type;
use crate::error::Error;
use crate::simulation::axis_count;
use flate2::read::MultiGzDecoder;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

/// The part of a table that a file is to fill.
pub struct Wanted<'a> {
    pub table: &'a str,
    /// See [`columns::base`].
    pub base: &'a str,
    pub scalars: Vec<Column>,
    arrays: Vec<Column>,
    renames: &'a [Rename],
    /// Whether it is one scalar of a 2-D lattice.
    pub takes_matrix: bool,
}

/// What a file holds for a table.
pub struct Import {
    /// The lengths of the axes along which its rows lie, slowest first.
    pub axes: Vec<usize>,
    /// The words of a row that it fills.
    pub words: Vec<usize>,
    pub source: Arc<dyn Source>,
    pub notes: Vec<String>,
    pub matching: Matching,
}

/// What became of the names in a file.
#[derive(Default)]
pub struct Matching {
    /// Each with the column that it fills.
    pub used: Vec<(String, Column)>,
    pub unused: Vec<String>,
}

impl Import {
    /// No rows yet, for these words.
    pub fn of(words: Vec<usize>) -> Self {
        let (source, matching) = (Arc::new(Spill::new()), Matching::default());
        Self { axes: Vec::new(), words, source, notes: Vec::new(), matching }
    }

    pub fn with(self, axes: Vec<usize>, source: Arc<dyn Source>) -> Self {
        Self { axes, source, ..self }
    }
}

impl<'a> Wanted<'a> {
    /// The part of each row that `path` leads to, or `None` if there is none. An empty path is the whole row.
    pub fn new(table: &'a Table, path: &str, renames: &'a [Rename]) -> Option<Self> {
        let wanted = Self::of_type(&table.name, &table.ty, path)?;
        Some(Self { renames, takes_matrix: axis_count(table) == 2 && wanted.scalars.len() == 1, ..wanted })
    }

    /// The same for rows of any type, which need not be those of a program's table.
    pub fn of_type(table: &'a str, row: &Type, path: &str) -> Option<Self> {
        let within = |columns: Vec<Column>| columns.into_iter().filter(|column| column.is_within(path)).collect();
        let (scalars, arrays): (Vec<_>, _) = (within(columns::scalars(row)), within(columns::arrays(row)));
        let base = columns::base(table, row);
        (!scalars.is_empty()).then_some(Self { table, base, scalars, arrays, renames: &[], takes_matrix: false })
    }

    pub fn read(&self, path: &Path) -> Result<Import, Error> {
        let import = File::open(path).and_then(|file| match (Format::to_load(path), is_gzip(path)) {
            (format, false) => self.read_as(format, file, path),
            (Format::Csv, true) => csv::read(MultiGzDecoder::new(file), self).map_err(blame_gzip),
            // The other formats are read out of order.
            (format, true) => {
                let mut plain = tempfile::tempfile()?;
                io::copy(&mut MultiGzDecoder::new(file), &mut plain).map_err(blame_gzip)?;
                plain.rewind()?;
                self.read_as(format, plain, path)
            }
        });
        import.map_err(|error| cannot("load", path, error))
    }

    fn read_as(&self, format: Format, file: File, path: &Path) -> io::Result<Import> {
        match format {
            Format::Npy => self.read_array(file, path),
            Format::Npz => self.read_archive(file, path),
            Format::Parquet => self.read_columns(&ParquetFile::new(file)?),
            _ => csv::read(file, self),
        }
    }

    /// Gives each of a file's names its column, if it has one. Messages call what they name a `noun`.
    pub fn assign<'c>(
        &self,
        known: &Names<'c>,
        names: &[&str],
        noun: &str,
    ) -> io::Result<(Vec<Option<&'c Column>>, Import)> {
        let mut found: Vec<_> =
            (0..).zip(names).filter_map(|(at, name)| Some((at, known.find_ranked(name)?))).collect();
        found.sort_by_key(|(_, (rank, _))| *rank);
        let (mut columns, mut owners) = (vec![None; names.len()], FxHashMap::<_, (usize, &str)>::default());
        for (index, (rank, column)) in found {
            match column.words().find_map(|word| owners.get(&word)) {
                Some(&(other_rank, other)) if other_rank == rank => {
                    let (other, name) = (quoted(other), quoted(names[index]));
                    return refuse(format!("its {noun}s {other} and {name} are for the same field"));
                }
                Some(_) => {}
                None => {
                    owners.extend(column.words().map(|word| (word, (rank, names[index]))));
                    columns[index] = Some(column);
                }
            }
        }
        if owners.is_empty() {
            let (names, wanted) = (listed(names), self.arrays.first().unwrap_or(&self.scalars[0]).name(self.table));
            return refuse(format!(
                "none of its {noun}s ({names}) is named for any of {}; if one is a field under another name, \
                 give `--rename {wanted}=HEADER`",
                self.listed(if self.arrays.is_empty() { &self.scalars } else { &self.arrays })
            ));
        }
        let mut import = Import::of(owners.into_keys().collect());
        let Matching { used, unused } = &mut import.matching;
        for (&name, column) in names.iter().zip(&columns) {
            used.extend(column.map(|column| (name.to_owned(), column.clone())));
            if column.is_none() && !is_unnamed(name) {
                unused.push(name.to_owned());
            }
        }
        if !unused.is_empty() {
            let plural = if unused.len() == 1 { "" } else { "s" };
            import.notes.push(format!("ignored the extra {noun}{plural} {}", listed(unused)));
        }
        Ok((columns, import))
    }

    /// The names that a header could have, for a message.
    pub fn listed_headers(&self) -> String {
        self.listed(&self.scalars)
    }

    fn listed(&self, columns: &[Column]) -> String {
        listed(
            columns.iter().map(|column| Rename::apply(self.renames, column).unwrap_or_else(|| column.name(self.base))),
        )
    }

    /// The names of a source that has a column for each scalar.
    pub fn scalar_names(&self) -> Names<'_> {
        Names::new(self.table, &self.scalars, self.renames)
    }

    /// The names of a source in which a vector may come as one array, or as one for each component.
    pub fn array_names(&self) -> Names<'_> {
        Names::new(self.table, self.arrays.iter().chain(&self.scalars), self.renames)
    }

    /// The one array that it is, which therefore needs no name.
    pub(super) fn column_of_one_array(&self) -> io::Result<&Column> {
        let Some(columns) = [&self.arrays, &self.scalars].into_iter().find(|columns| columns.len() == 1) else {
            let example = self.arrays.first().unwrap_or(&self.scalars[0]).name(self.table);
            return refuse(format!("it holds one array, so say which column that is, as in --load {example}=FILE"));
        };
        Ok(&columns[0])
    }

    fn read_array(&self, mut file: File, path: &Path) -> io::Result<Import> {
        let length = file.metadata()?.len();
        let (plan, import) = self.plan_whole(&Header::read(&mut file, length)?)?;
        Ok(import.with(plan.axes.clone(), Unchanged::shared(ArrayFile::new(path.to_owned(), file, plan)?, path)))
    }

    /// Plans to read an array that is all that its file holds.
    pub fn plan_whole(&self, header: &Header) -> io::Result<(ArrayDecoder, Import)> {
        if header.structured {
            let names: Vec<_> = header.fields.iter().map(|field| field.name.as_str()).collect();
            let (columns, import) = self.assign(&self.array_names(), &names, "field")?;
            return Ok((ArrayDecoder::structured(header, &columns)?, import));
        }
        let column = self.column_of_one_array()?;
        Ok((ArrayDecoder::plain(header, column, &column.name(self.table))?, Import::of(column.words().collect())))
    }

    fn read_archive(&self, file: File, path: &Path) -> io::Result<Import> {
        let (archive, known) = (Arc::new(Archive::new(file, path, "load")?), self.array_names());
        let names: Vec<_> = archive.names().collect();
        let (plans, import) = match names[..] {
            [name] if known.find(name).is_none() => {
                self.plan_whole(&archive.header(0)?).map(|(plan, import)| (vec![(0, plan)], import))?
            }
            _ => {
                let (columns, import) = self.assign(&known, &names, "array")?;
                let matched = columns.into_iter().enumerate().filter_map(|(array, column)| Some((array, column?)));
                let plan =
                    |(array, column)| Ok((array, ArrayDecoder::plain(&archive.header(array)?, column, names[array])?));
                (matched.map(plan).collect::<io::Result<Vec<_>>>()?, import)
            }
        };
        same_axes("array", plans.iter().map(|(array, plan)| (names[*array], &plan.axes[..])))?;
        let axes = plans[0].1.axes.clone();
        Ok(import.with(axes, Unchanged::shared(Members { archive: archive.clone(), plans }, path)))
    }
}

/// Words the errors of the decompressor, and passes on the others.
fn blame_gzip(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
            io::Error::other(format!("it is damaged or cut short, or is not a gzip file ({error})"))
        }
        _ => error,
    }
}
