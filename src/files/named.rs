//! Loads named columns of numbers, from a file or from memory, under the same rules as every file.

use super::columns::Column;
use super::import::{Import, Wanted};
use super::missing::MissingValues;
use super::number::Number;
use super::numpy::show_shape;
use super::{Spill, quoted, refuse};
use crate::float_mode::with_standard_floats;
use std::io;
use std::sync::Arc;

/// Takes the values of some whole rows, one row after another. A missing value is `None`.
pub type Batches<'a> = dyn FnMut(&[Option<Number>]) -> io::Result<()> + 'a;

/// Columns that each have a name, such as those of a Parquet file or a data frame.
pub trait NamedColumns {
    /// The parts of a struct are columns of their own, with names such as `hit.t`.
    fn names(&self) -> Vec<&str>;

    /// Gives `each` all of one column, whose rows must each have `shape`, and says along which axes the rows lie.
    /// It is asked only for the columns that are loaded, so the others may hold anything.
    fn read(&self, index: usize, shape: &[usize], each: &mut Batches) -> io::Result<Vec<usize>>;
}

impl Wanted<'_> {
    /// Matches the names, converts the numbers, and reads missing values as NaN.
    pub fn read_columns(&self, source: &dyn NamedColumns) -> io::Result<Import> {
        let names = source.names();
        let (columns, mut import) = self.assign(&self.array_names(), &names, "column")?;
        let (mut spill, mut missing, mut first) = (Spill::new(), MissingValues::default(), None);
        for (index, column) in columns.into_iter().enumerate().filter_map(|(index, column)| Some((index, column?))) {
            let (name, mut first_row) = (names[index], 0);
            let axes = with_standard_floats(|| {
                source.read(index, &column.shape, &mut |values| {
                    Batch { name, column, first_row, values }.convert(&mut spill, &mut missing)?;
                    first_row += values.len() / column.starts.len();
                    Ok(())
                })
            })?;
            let (first_name, first_axes) = first.get_or_insert_with(|| (name, axes.clone()));
            if axes != *first_axes {
                let [one, other] = [(*first_name, &*first_axes), (name, &axes)]
                    .map(|(name, axes)| format!("{} has {}", quoted(name), show_shape(axes)));
                return refuse(format!("its columns differ in their rows: {one}, and {other}"));
            }
        }
        import.notes.extend(missing.note());
        Ok(import.with(first.map(|(_, axes)| axes).unwrap_or_default(), Arc::new(spill)))
    }
}

/// Some rows of one column.
struct Batch<'a> {
    name: &'a str,
    column: &'a Column,
    first_row: usize,
    values: &'a [Option<Number>],
}

impl Batch<'_> {
    fn convert(&self, spill: &mut Spill, missing: &mut MissingValues) -> io::Result<()> {
        let Column { scalar, starts, .. } = self.column;
        let mut words = Vec::with_capacity(self.values.len());
        for (at, value) in self.values.iter().enumerate() {
            let place = || format!("in row {} of {}", self.first_row + at / starts.len(), quoted(self.name));
            let converted = match value {
                Some(number) => {
                    number.narrow(*scalar).map_err(|why| format!("{number}, {}, {}", place(), why.describe(*scalar)))
                }
                None => missing.fill(*scalar, place).map_err(|why| format!("there is a null {}, {why}", place())),
            };
            words.push(converted.or_else(refuse)?);
        }
        for (part, start) in starts.iter().enumerate() {
            for half in 0..scalar.words() {
                let plane = words.chunks_exact(starts.len()).map(|row| (row[part] >> (32 * half)) as u32);
                spill.add(start + half, self.first_row, &plane.collect::<Vec<_>>()).map_err(io::Error::other)?;
            }
        }
        Ok(())
    }
}
