//! The ways in which the host changes a simulation's state.

use super::element::split;
use super::runner::Event;
use super::{Assignment, Element, Setting, Simulation, ToColumn};
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use rustc_hash::FxHashSet;

impl Simulation {
    /// Writes `host` state, as in `settings.rate=0.5`. Sizes and initial values stay as they were loaded.
    pub fn set(&mut self, text: &str) -> Result<(), Error> {
        self.apply(&self.model.program.assignment(text)?)
    }

    /// As [`Simulation::set`], for one scalar and with no text to check.
    pub fn set_value<T: Element>(&mut self, setting: &Setting<T>, value: T) -> Result<(), Error> {
        self.model.program.check_owns(setting.column.query.details.program, "handle")?;
        let first = self.model.layout.tables[setting.record].planes.start + setting.word as u32;
        let words = with_standard_floats(|| value.to_words());
        (0..T::SCALAR.words() as u32).try_for_each(|half| self.write_word(first + half, (words >> (32 * half)) as u32))
    }

    /// As [`Simulation::set`], for an assignment that has been checked.
    pub fn apply(&mut self, assignment: &Assignment) -> Result<(), Error> {
        self.model.program.check_owns(assignment.0.program, "assignment")?;
        let applied = if assignment.is_to_record() {
            self.write_record(assignment)
        } else {
            self.is_fresh = false;
            self.perform(Event::Edit(self.step, assignment.clone())).map(drop)
        };
        applied.map_err(|error| match error.with_sources(&assignment.0.sources) {
            // An assignment that faults is the host's mistake, not the program's.
            Error::Fault(fault) => Error::Program(fault.report),
            error => error,
        })
    }

    /// Overwrites a column or a record's field, `host` or not, with scalars laid out as [`Self::read_column`] gives them.
    ///
    /// The row count stays as it is, and a NaN becomes the type's own.
    pub fn write_column<T: Element>(
        &mut self,
        column: &(impl ToColumn<T> + ?Sized),
        values: &[T],
    ) -> Result<(), Error> {
        let column = column.to_column(&self.model.program)?;
        let (query, width) = (&column.query, column.width());
        self.model.program.check_owns(query.details.program, "handle")?;
        let refusal = |why: String| Error::Input(format!("cannot write `{}`: {why}", query.text()));
        let (table, words) =
            query.details.stored.as_ref().ok_or_else(|| refusal("it is not a column or a field".to_owned()))?;
        let (rows, first_plane) = (self.row_count(*table)? as usize, self.model.layout.tables[*table].planes.start);
        if values.len() != rows * width {
            return Err(refusal(format!("it has {rows} rows of {width}, and {} values were given", values.len())));
        }
        if words.iter().collect::<FxHashSet<_>>().len() < words.len() {
            return Err(refusal("it names a component twice".to_owned()));
        }
        let planes: Vec<_> = words.iter().map(|word| first_plane + *word as u32).collect();
        planes.iter().for_each(|plane| self.history.note_write(*plane, rows as u32));
        self.is_fresh = false;
        let chunk_rows = self.chunk_rows(words.len());
        for (first, chunk) in (0..).step_by(chunk_rows).zip(values.chunks((chunk_rows * width).max(1))) {
            let fill = |planes: &mut [&mut [u32]]| with_standard_floats(|| split(chunk, planes));
            for runner in &mut self.runners {
                runner.backend.write_with(&planes, first..first + (chunk.len() / width) as u32, &fill)?;
            }
        }
        Ok(())
    }

    fn write_record(&mut self, assignment: &Assignment) -> Result<(), Error> {
        let first = self.model.layout.tables[assignment.table()].planes.start;
        let values = self.model.values_written(assignment)?;
        let words = self.model.words_written(assignment)?;
        words.iter().zip(values).try_for_each(|(word, value)| self.write_word(first + *word as u32, *value))
    }

    pub(super) fn write_word(&mut self, plane: u32, word: u32) -> Result<(), Error> {
        self.history.note_write(plane, 1);
        self.is_fresh = false;
        Ok(self.runners.iter_mut().try_for_each(|runner| runner.backend.write(plane, 0, &[word]))?)
    }
}
