//! Reads a value or a column a chunk at a time, so that state is never copied whole.

use super::query::stored;
use super::{Model, Query, Simulation};
use crate::backend::{Backend, Part};
use crate::check::program::{Rows, TableId, TableKind};
use crate::check::types::Type;
use crate::data::Data;
use crate::error::Error;
use crate::files::CHUNK_WORDS;
use crate::files::columns::Column;
use std::borrow::Cow;
use std::io;
use std::ops::Range;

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

impl View<'_> {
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

impl Simulation {
    pub(crate) fn view(&mut self, query: &Query) -> Result<View<'_>, Error> {
        let ty = query.0.ty.clone();
        if let Some((table, words)) = stored(&query.0) {
            return self.view_state(table, ty, &words);
        }
        let (data, mut axes) = (self.compute(&query.0)?, self.model.axes(query));
        if let ([length], Some(rows)) = (&mut axes[..], data.rows) {
            *length = rows;
        }
        Ok(View { ty, axes, planes: Planes::Computed(data.planes) })
    }

    pub(crate) fn view_table(&mut self, table: TableId) -> Result<View<'_>, Error> {
        let ty = self.model.tree().tables[table].ty.clone();
        let words: Vec<_> = (0..ty.words()).collect();
        self.view_state(table, ty, &words)
    }

    fn view_state(&mut self, table: TableId, ty: Type, words: &[usize]) -> Result<View<'_>, Error> {
        let mut axes = self.model.table_axes(table);
        if let [length] = &mut axes[..] {
            *length = self.row_count(table)? as usize;
        }
        let planes = words.iter().map(|word| self.model.layout.tables[table].planes.start + *word as u32).collect();
        Ok(View { ty, axes, planes: Planes::State(self.backend(), planes) })
    }
}

impl Model {
    /// The [`View::axes`] of a query, while its table has the rows that it started with.
    pub(crate) fn axes(&self, query: &Query) -> Vec<usize> {
        if let Some(Rows::Table(table)) = query.0.rows { self.table_axes(table) } else { Vec::new() }
    }

    fn table_axes(&self, table: TableId) -> Vec<usize> {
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

impl Query {
    /// The table of which it is a part, if it computes nothing.
    pub(crate) fn table(&self) -> Option<TableId> {
        stored(&self.0).map(|(table, _)| table)
    }
}
