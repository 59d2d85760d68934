//! Reads a value or a column a chunk at a time, so that state is never copied whole.

use super::{Model, Query};
use crate::backend::{Backend, Part};
use crate::check::program::{TableId, TableKind};
use crate::check::types::Type;
use crate::columns::Column;
use crate::data::Data;
use crate::error::Error;
use std::borrow::Cow;
use std::io;
use std::ops::Range;

/// About this many words are converted at a time: enough to hide a call's cost, and little beside a large table.
pub(crate) const CHUNK_WORDS: usize = 1 << 18;

/// The value that an expression has now.
pub(crate) struct View<'a> {
    ty: Type,
    /// The lengths of the axes along which its rows lie, slowest first. A single value has none.
    pub axes: Vec<usize>,
    planes: Planes<'a>,
}

/// One for each word of the type.
enum Planes<'a> {
    State(&'a mut dyn Backend, Vec<u32>),
    Computed(Vec<Vec<u32>>),
}

impl<'a> View<'a> {
    /// Some state planes of a backend.
    pub(super) fn stored(backend: &'a mut dyn Backend, planes: Vec<u32>, ty: Type, axes: Vec<usize>) -> Self {
        Self { ty, axes, planes: Planes::State(backend, planes) }
    }

    pub(super) fn computed(data: Data, axes: Vec<usize>) -> Self {
        Self { ty: data.ty, axes, planes: Planes::Computed(data.planes) }
    }

    pub fn rows(&self) -> usize {
        self.axes.iter().product()
    }

    /// Gives `each` the planes and the length of one stretch of rows after another. Only the planes of `columns`
    /// are filled.
    pub fn chunks(
        &mut self,
        columns: &[Column],
        mut each: impl FnMut(&[&[u32]], usize) -> io::Result<()>,
    ) -> io::Result<()> {
        let words: Vec<_> = columns.iter().flat_map(Column::words).collect();
        let (rows, width, chunk) = (self.rows(), self.ty.words(), CHUNK_WORDS.div_ceil(words.len().max(1)));
        for first in (0..rows).step_by(chunk) {
            let range = first..rows.min(first + chunk);
            let read = self.read(&words, range.clone()).map_err(io::Error::other)?;
            let mut planes: Vec<&[u32]> = vec![&[]; width];
            words.iter().zip(&read).for_each(|(word, plane)| planes[*word] = plane);
            each(&planes, range.len())?;
        }
        Ok(())
    }

    /// All of it at once.
    pub fn into_data(mut self) -> Result<Data, Error> {
        let (words, rows): (Vec<_>, _) = ((0..self.ty.words()).collect(), self.rows());
        let planes = match self.planes {
            Planes::Computed(planes) => planes,
            Planes::State(..) => self.read(&words, 0..rows)?.into_iter().map(Cow::into_owned).collect(),
        };
        Ok(Data { ty: self.ty, rows: (!self.axes.is_empty()).then_some(rows), planes })
    }

    fn read(&mut self, words: &[usize], rows: Range<usize>) -> Result<Vec<Cow<'_, [u32]>>, Error> {
        match &mut self.planes {
            Planes::Computed(planes) => Ok(words.iter().map(|word| planes[*word][rows.clone()].into()).collect()),
            Planes::State(backend, planes) => {
                let part = |word: &usize| Part { plane: planes[*word], rows: rows.start as u32..rows.end as u32 };
                Ok(backend.read(&words.iter().map(part).collect::<Vec<_>>())?)
            }
        }
    }
}

impl Model {
    /// The [`View::axes`] of a query, while its table has the rows that it started with.
    pub(crate) fn axes(&self, query: &Query) -> Vec<usize> {
        query.table_of_rows().map_or(Vec::new(), |table| self.table_axes(table))
    }

    pub(super) fn table_axes(&self, table: TableId) -> Vec<usize> {
        let layout = &self.layout.tables[table];
        match &self.tree().tables[table].kind {
            TableKind::Record => Vec::new(),
            TableKind::Rows { .. } => vec![layout.rows as usize],
            TableKind::Lattice { boundaries, .. } => {
                layout.extent[..boundaries.len()].iter().rev().map(|length| *length as usize).collect()
            }
        }
    }
}
