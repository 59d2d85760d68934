//! A table in memory.

use crate::check::types::Scalar;
use crate::error::Error;
use crate::files::{Format, TableWriter, write_file};
use crate::float_mode::with_standard_floats;
use crate::simulation::{Element, join};
use crate::wording::{listed, quoted};
use std::path::Path;

/// The formats in which a table is saved.
pub(super) const FORMATS: [Format; 2] = [Format::Csv, Format::Parquet];

/// Takes some rows of a table, as a plane for each word of each column.
pub(super) type Rows<'a> = dyn FnMut(&[Vec<u32>]) -> Result<(), Error> + 'a;

/// Named columns of scalars, all of one length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub(super) columns: Vec<(String, Scalar)>,
    /// One for each word of each column.
    pub(super) planes: Vec<Vec<u32>>,
}

impl Table {
    pub(super) fn new(columns: Vec<(String, Scalar)>) -> Self {
        Self { planes: vec![Vec::new(); words(&columns)], columns }
    }

    /// The name and the type of each column.
    pub fn columns(&self) -> &[(String, Scalar)] {
        &self.columns
    }

    pub fn rows(&self) -> usize {
        self.planes[0].len()
    }

    /// A copy of one column. `T` must be its own type.
    pub fn column<T: Element>(&self, name: &str) -> Result<Vec<T>, Error> {
        let Some(place) = self.columns.iter().position(|(own, _)| own == name) else {
            let known = listed(self.columns.iter().map(|(name, _)| name));
            return Err(Error::Input(format!("there is no column {}; the table has {known}", quoted(name))));
        };
        let (wanted, found) = (T::SCALAR.name(), self.columns[place].1.name());
        if wanted != found {
            return Err(Error::Input(format!(
                "cannot take `{name}` as values of type `{wanted}`: its type is `{found}`"
            )));
        }
        let mut values = vec![T::default(); self.rows()];
        with_standard_floats(|| join(&self.planes[words(&self.columns[..place])..][..T::SCALAR.words()], &mut values));
        Ok(values)
    }

    /// Saves it as `.csv`, `.csv.gz` or `.parquet`, replacing the file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let format = Format::to_save(path.as_ref(), &FORMATS)?;
        write_file(path.as_ref(), |out| {
            let mut writer = TableWriter::new(format, self.columns.iter().cloned(), out)?;
            with_standard_floats(|| writer.write_all(&self.planes))?;
            writer.finish()
        })
    }
}

/// How many words a row of these columns has.
pub(super) fn words(columns: &[(String, Scalar)]) -> usize {
    columns.iter().map(|(_, scalar)| scalar.words()).sum()
}

/// Adds rows at the end of some planes.
pub(super) fn append(planes: &mut [Vec<u32>], rows: Vec<Vec<u32>>) {
    for (plane, words) in planes.iter_mut().zip(rows) {
        if plane.capacity() == 0 { *plane = words } else { plane.extend(words) }
    }
}
