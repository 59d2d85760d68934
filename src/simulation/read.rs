//! The ways in which the host looks at a simulation's state.

use super::element::join;
use super::view::View;
use super::{Column, Element, Probe, Query, Samples, Simulation, ToColumn, lockstep};
use crate::backend::{BackendError, Part};
use crate::check::program::TableId;
use crate::check::types::Type;
use crate::data::Data;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::ir::lower::Job;
use crate::ir::lower::tools::Ring;
use smallvec::SmallVec;

/// Rows this close together are fetched from a device in one piece, with those between them.
const NEAR: usize = 2048;

impl Simulation {
    /// The value of an expression, such as `drops.at` or `mean(drops.at.x)`.
    pub fn read(&mut self, expression: &str) -> Result<Data, Error> {
        self.evaluate(&self.model.program.query(expression)?)
    }

    /// As [`Simulation::read`], by handle.
    pub fn evaluate(&mut self, query: &Query) -> Result<Data, Error> {
        self.view(query)?.into_data()
    }

    /// The lengths of the axes along which a query's rows lie now, slowest first. A single value has none.
    pub fn shape(&mut self, query: &Query) -> Result<Vec<usize>, Error> {
        self.model.program.check_owns(query.details.program, "handle")?;
        query.table_of_rows().map_or(Ok(Vec::new()), |table| self.table_shape(table))
    }

    /// The value of a setting, a record's field or any other expression that is one scalar.
    pub fn read_value<T: Element>(&mut self, value: &(impl ToColumn<T> + ?Sized)) -> Result<T, Error> {
        let column = value.to_column(&self.model.program)?;
        if column.query.is_column() || column.width() != 1 {
            return Err(Error::Input(format!("`{}` is not one scalar; read it as a column", column.query.text())));
        }
        let mut value = [T::default()];
        self.read_into(&*column, &mut value)?;
        Ok(value[0])
    }

    /// The scalars of a column, a record's field or any expression: row after row, with the parts of a vector or
    /// an array side by side.
    ///
    /// ```
    /// # use lusine_interp::{Program, Setup, Simulation};
    /// let text = "struct drop { vector<float, 2> at; }; table<drop> drops(rows = 2); void main() { drops.at.y += 1; }";
    /// let mut simulation = Simulation::new(&Program::from_text("drops.lus", text)?, &Setup::default())?;
    /// simulation.write_column::<f32>("drops.at", [[1.0, 2.0], [3.0, 4.0]].as_flattened())?;
    /// simulation.step(1)?;
    /// assert_eq!(simulation.read_column::<f32>("drops.at")?, [1.0, 3.0, 3.0, 5.0]);
    /// assert_eq!(simulation.read_column::<i32>("count(drops)")?, [2]);
    /// # Ok::<(), lusine_interp::Error>(())
    /// ```
    pub fn read_column<T: Element>(&mut self, column: &(impl ToColumn<T> + ?Sized)) -> Result<Vec<T>, Error> {
        let column = column.to_column(&self.model.program)?;
        let length = self.rows_of(&column.query)? * column.width();
        // Asking first turns a lack of memory into an error. The zeros then come from the system, at no cost.
        Vec::<T>::new()
            .try_reserve_exact(length)
            .map_err(|_| BackendError::Limit(format!("not enough memory for a copy of `{}`", column.query.text())))?;
        let mut values = vec![T::default(); length];
        self.copy_rows(&column, &mut values)?;
        Ok(values)
    }

    /// As [`Simulation::read_column`], into a slice that has exactly the column's length.
    pub fn read_into<T: Element>(
        &mut self,
        column: &(impl ToColumn<T> + ?Sized),
        values: &mut [T],
    ) -> Result<(), Error> {
        let column = column.to_column(&self.model.program)?;
        let (rows, width, room) = (self.rows_of(&column.query)?, column.width(), values.len());
        if room != rows * width {
            let text = column.query.text();
            return Err(Error::Input(format!(
                "`{text}` has {rows} rows of {width}, and the slice holds {room} values"
            )));
        }
        self.copy_rows(&column, values)
    }

    /// The samples that each probe still holds of the steps after `after`.
    pub fn samples(&mut self, probes: &[Probe], after: u32) -> Result<Vec<Samples>, Error> {
        let rings = || probes.iter().map(|probe| self.model.ring(*probe));
        let parts = rings().flat_map(|ring| ring.planes.clone().map(|plane| Part { plane, rows: 0..ring.slots }));
        let (after, last) = (after.max(self.model.first_step()), self.step);
        let mut planes = self.runners[0].backend.read(&parts.collect::<Vec<_>>())?.into_iter();
        let samples = |ring: &Ring| {
            let newest = last / ring.every;
            let numbers = (after / ring.every).max(newest.saturating_sub(ring.slots)) + 1..=newest;
            let in_order =
                |plane: &[u32]| numbers.clone().map(|number| plane[(number % ring.slots) as usize]).collect();
            let planes = planes.by_ref().take(ring.planes.len()).map(|plane| in_order(&plane)).collect();
            let steps: Vec<_> = numbers.map(|number| number * ring.every).collect();
            Samples { values: Data { ty: ring.value.ty.clone(), rows: Some(steps.len()), planes }, steps }
        };
        Ok(rings().map(samples).collect())
    }

    /// How many rows a column has, and those of them that `pick` lists, in rising order, given that number.
    /// The rest of a stored column is not copied.
    pub(crate) fn evaluate_rows(
        &mut self,
        query: &Query,
        pick: impl FnOnce(usize) -> Vec<usize>,
    ) -> Result<(usize, Data), Error> {
        let count = self.rows_of(query)?;
        let rows = pick(count);
        let data = |planes| Data { ty: query.ty().clone(), rows: Some(rows.len()), planes };
        let Some((table, words)) = &query.details.stored else {
            let whole = self.compute(query)?.planes;
            return Ok((count, data(whole.iter().map(|plane| rows.iter().map(|row| plane[*row]).collect()).collect())));
        };
        let pieces: Vec<_> = rows.chunk_by(|row, next| next - row <= NEAR).collect();
        let mut planes = Vec::new();
        for word in words {
            let plane = self.model.layout.tables[*table].planes.start + *word as u32;
            let part = |piece: &&[usize]| Part { plane, rows: piece[0] as u32..piece[piece.len() - 1] as u32 + 1 };
            let fetched = self.runners[0].backend.read(&pieces.iter().map(part).collect::<Vec<_>>())?;
            let mut picked = Vec::with_capacity(rows.len());
            for (piece, words) in pieces.iter().zip(fetched) {
                picked.extend(piece.iter().map(|row| words[row - piece[0]]));
            }
            planes.push(picked);
        }
        Ok((count, data(planes)))
    }

    pub(crate) fn view(&mut self, query: &Query) -> Result<View<'_>, Error> {
        let (axes, ty) = (self.shape(query)?, query.ty().clone());
        match &query.details.stored {
            Some((table, words)) => Ok(self.view_state(*table, ty, axes, words)),
            None => Ok(View::computed(self.compute(query)?, axes)),
        }
    }

    pub(crate) fn view_table(&mut self, table: TableId) -> Result<View<'_>, Error> {
        let (axes, ty) = (self.table_shape(table)?, self.model.tree().tables[table].ty.clone());
        let words: Vec<_> = (0..ty.words()).collect();
        Ok(self.view_state(table, ty, axes, &words))
    }

    /// How many rows a table has now.
    pub(crate) fn row_count(&mut self, table: TableId) -> Result<u32, Error> {
        let layout = &self.model.layout.tables[table];
        let Some(plane) = layout.count else { return Ok(layout.rows) };
        Ok(self.backend().read(&[Part { plane, rows: 0..1 }])?[0][0])
    }

    /// How many rows of `words` words to move to or from the backends at a time.
    pub(super) fn chunk_rows(&self, words: usize) -> usize {
        let most = self.runners.iter().map(|runner| runner.backend.transfer_words()).max();
        (most.unwrap_or_default() / words.max(1)).max(16)
    }

    fn view_state(&mut self, table: TableId, ty: Type, axes: Vec<usize>, words: &[usize]) -> View<'_> {
        let planes = words.iter().map(|word| self.model.layout.tables[table].planes.start + *word as u32).collect();
        View::stored(self.backend(), planes, ty, axes)
    }

    fn table_shape(&mut self, table: TableId) -> Result<Vec<usize>, Error> {
        let mut axes = self.model.table_axes(table);
        if let [length] = &mut axes[..] {
            *length = self.row_count(table)? as usize;
        }
        Ok(axes)
    }

    fn rows_of(&mut self, query: &Query) -> Result<usize, Error> {
        self.model.program.check_owns(query.details.program, "handle")?;
        Ok(query.table_of_rows().map_or(Ok(1), |table| self.row_count(table))? as usize)
    }

    /// `values` has the column's length.
    fn copy_rows<T: Element>(&mut self, column: &Column<T>, values: &mut [T]) -> Result<(), Error> {
        let Some((table, words)) = &column.query.details.stored else {
            let planes = self.compute(&column.query)?.planes;
            with_standard_floats(|| join(&planes, values));
            return Ok(());
        };
        let (first_plane, width) = (self.model.layout.tables[*table].planes.start, column.width());
        let chunk_rows = self.chunk_rows(words.len());
        for (first, chunk) in (0..).step_by(chunk_rows).zip(values.chunks_mut((chunk_rows * width).max(1))) {
            let rows = first..first + (chunk.len() / width) as u32;
            let part = |word: &usize| Part { plane: first_plane + *word as u32, rows: rows.clone() };
            let planes = self.backend().read(&words.iter().map(part).collect::<SmallVec<_, 4>>())?;
            with_standard_floats(|| join(&planes, chunk));
        }
        Ok(())
    }

    fn compute(&mut self, query: &Query) -> Result<Data, Error> {
        self.run_query(query).map_err(|error| error.with_sources(&query.details.sources))
    }

    fn run_query(&mut self, query: &Query) -> Result<Data, Error> {
        let (compiled, expr) = (self.routines.query(&self.model, query)?, &query.expr);
        if let Some(words) = &compiled.folded {
            return Ok(Data::single(&expr.ty, words));
        }
        let mut answers = SmallVec::<_, 2>::new();
        for index in 0..self.runners.len() {
            let Some(outputs) = self.runners[index].evaluate(&compiled, self.step)? else {
                let fault = self.find_fault(Job::Evaluate(expr))?;
                return Err(self.fault(fault, self.step));
            };
            answers.push(Data::from_outputs(expr, outputs));
        }
        if let [first, second] = &answers[..] {
            lockstep::compare_answers(&self.model, &self.runners, expr, [&first.planes, &second.planes], self.step)?;
        }
        Ok(answers.swap_remove(0))
    }
}
