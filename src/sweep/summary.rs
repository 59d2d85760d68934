//! Summarises a sweep's table over its seeds, in memory that does not grow with their number.

use super::schema::{FIRST_WORDS, NO_ROW, Schema};
use super::statistics::{NAMES, statistics};
use super::table::{Rows, words};
use crate::check::types::Scalar;
use crate::columns::Column;
use crate::data::{Datum, double_words};
use crate::error::Error;
use crate::files::no_room;
use crate::float_mode::with_standard_floats;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

/// About this many values stay in memory. More go to a temporary file.
const ROOM: usize = 1 << 20;
/// The summary is handed on in pieces of this many rows.
const PIECE_ROWS: usize = 1 << 12;

/// The row of the group that has each run once, for the single values beside a column. It sorts first in its step.
const EACH_RUN: u32 = NO_ROW - 1;

/// Gathers the values of one point at a time, since its runs follow one another.
pub(super) struct Summariser<'a> {
    schema: &'a Schema,
    room: usize,
    /// The point, and the words of its settings.
    point: Option<(u64, Vec<u32>)>,
    /// By step and row.
    groups: FxHashMap<[u32; 2], Group>,
    /// How many values the groups have in memory.
    held: usize,
    spilled: Option<File>,
}

/// What the runs of a point recorded for one step and row.
#[derive(Default)]
struct Group {
    runs: u64,
    /// The values of one run after those of another.
    values: Vec<f64>,
    /// Where the latest stretch of values in the file starts, and its length. It opens with the same for the stretch
    /// before it. A length of 0 means that there is none.
    latest: [u64; 2],
}

impl<'a> Summariser<'a> {
    pub fn columns(schema: &Schema) -> Vec<(String, Scalar)> {
        let each = schema.values.iter().flat_map(|(name, _)| NAMES.map(|end| (format!("{name}{end}"), Scalar::Double)));
        schema.keys().into_iter().chain([("runs".to_owned(), Scalar::Long)]).chain(each).collect()
    }

    /// Gives `out` the summary of the rows that `table` gives.
    pub fn run(
        schema: &'a Schema,
        table: impl FnOnce(&mut Rows) -> Result<(), Error>,
        out: &mut Rows,
    ) -> Result<(), Error> {
        Self::with_room(schema, ROOM).summarise(table, out)
    }

    fn with_room(schema: &'a Schema, room: usize) -> Self {
        Self { schema, room, point: None, groups: FxHashMap::default(), held: 0, spilled: None }
    }

    fn summarise(mut self, table: impl FnOnce(&mut Rows) -> Result<(), Error>, out: &mut Rows) -> Result<(), Error> {
        with_standard_floats(|| {
            table(&mut |planes| self.add(planes, out))?;
            self.end_point(out)
        })
    }

    fn add(&mut self, planes: &[Vec<u32>], out: &mut Rows) -> Result<(), Error> {
        let (schema, columns) = (self.schema, Column::side_by_side(self.schema.values.iter().cloned()));
        let (steps, values) = (schema.step_plane(), &planes[schema.value_plane()..]);
        for row in 0..planes[0].len() {
            let point = (u64::from(planes[1][row]) << 32 | u64::from(planes[0][row])) / schema.seeds.max(1);
            if self.point.as_ref().is_none_or(|(current, _)| *current != point) {
                self.end_point(out)?;
                self.point = Some((point, planes[FIRST_WORDS..steps].iter().map(|plane| plane[row]).collect()));
            }
            let key = [planes[steps][row], if schema.has_row { planes[steps + 1][row] } else { 0 }];
            let is_first = schema.has_row && !schema.singles.is_empty() && matches!(key[1], 0 | NO_ROW);
            for key in [key].into_iter().chain(is_first.then_some([key[0], EACH_RUN])) {
                let group = self.groups.entry(key).or_default();
                group.runs += 1;
                group.values.extend(columns.iter().map(|Column { scalar, starts, .. }| {
                    Datum::new(*scalar, &[values[starts[0]][row], values[starts[0] + scalar.words() - 1][row]]).to_f64()
                }));
                self.held += columns.len();
            }
            // With very many groups, each still gets a stretch that is worth a read.
            if self.held > self.room.max(8 * self.groups.len() * columns.len()) {
                self.spill().map_err(no_room)?;
            }
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.spilled {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let (mut end, mut out) = (file.stream_position()?, BufWriter::new(file));
        for group in self.groups.values_mut().filter(|group| !group.values.is_empty()) {
            let values = std::mem::take(&mut group.values);
            out.write_all(bytemuck::bytes_of(&group.latest))?;
            out.write_all(bytemuck::cast_slice(&values))?;
            group.latest = [end, values.len() as u64];
            end += (size_of_val(&group.latest) + size_of_val(&values[..])) as u64;
        }
        self.held = 0;
        out.flush()
    }

    fn end_point(&mut self, out: &mut Rows) -> Result<(), Error> {
        let Some((_, settings)) = self.point.take() else { return Ok(()) };
        let mut groups: Vec<_> = self.groups.drain().collect();
        groups.sort_unstable_by_key(|(key, _)| key.map(u32::cast_signed));
        let (width, spilled) = (self.schema.values.len(), self.spilled.take());
        self.held = 0;
        let mut over_all_runs = vec![None::<[f64; 5]>; width];
        for piece in groups.chunks(PIECE_ROWS) {
            let mut planes = vec![Vec::new(); words(&self.schema.keys()) + 2 * (1 + NAMES.len() * width)];
            for (key, group) in piece {
                let mut wide = vec![group.runs];
                let is_for_singles = self.schema.has_row && key[1] == EACH_RUN;
                for (column, known) in over_all_runs.iter_mut().enumerate() {
                    let numbers = &mut |each: &mut dyn FnMut(f64)| {
                        group.read(spilled.as_ref(), |values| {
                            values[column..].iter().step_by(width).for_each(|it| each(*it))
                        })
                    };
                    let found = known.filter(|_| !is_for_singles);
                    let found =
                        found.map_or_else(|| statistics(group.runs, numbers, self.room), Ok).map_err(no_room)?;
                    if is_for_singles && self.schema.singles.contains(&column) {
                        *known = Some(found);
                    }
                    wide.extend(found.map(double_words));
                }
                if is_for_singles {
                    continue;
                }
                let keys = settings.iter().chain(&key[..1 + usize::from(self.schema.has_row)]).copied();
                let row = keys.chain(wide.into_iter().flat_map(|words| [words as u32, (words >> 32) as u32]));
                planes.iter_mut().zip(row).for_each(|(plane, word)| plane.push(word));
            }
            out(&planes)?;
        }
        Ok(())
    }
}

impl Group {
    /// Gives `each` all its values, a stretch at a time.
    fn read(&self, spilled: Option<&File>, mut each: impl FnMut(&[f64])) -> io::Result<()> {
        if !self.values.is_empty() {
            each(&self.values);
        }
        let (mut stretch, mut values) = (self.latest, Vec::new());
        while let Some(mut file) = spilled.filter(|_| stretch[1] > 0) {
            let [start, length] = stretch;
            values.resize(length as usize, 0.0);
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(bytemuck::bytes_of_mut(&mut stretch))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
            each(&values);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sweep::results::Batch;
    use crate::sweep::table::{Table, append};

    #[test]
    fn a_summary_that_does_not_fit_in_memory_is_the_same() {
        let values = vec![("n".to_owned(), Scalar::Integer), ("x".to_owned(), Scalar::Float)];
        let (title, settings) = (String::new(), Vec::new());
        let schema = Schema {
            title,
            runs: 402,
            seeds: 201,
            settings,
            has_row: false,
            values,
            singles: Vec::new(),
            has_many_steps: true,
        };
        let mut batch = Batch::new(&schema, 0);
        for run in 0..402 {
            for step in 1..=2 {
                // The runs of a point have each of -100 to 100 once.
                let n = (run * 37 + step) % 201 - 100;
                let row = [step as u32, n as u32, (n as f32 / 8.0).to_bits()];
                batch.planes[FIRST_WORDS..].iter_mut().zip(row).for_each(|(plane, word)| plane.push(word));
            }
            batch.end_run(0, &[]);
        }
        let [roomy, cramped] = [ROOM, 50].map(|room| {
            let mut table = Table::new(Summariser::columns(&schema));
            let add = &mut |planes: &[Vec<u32>]| {
                append(&mut table.planes, planes.to_vec());
                Ok(())
            };
            Summariser::with_room(&schema, room).summarise(|rows| rows(&batch.planes), add).unwrap();
            table
        });
        assert_eq!(roomy, cramped);
        let deviation = (201.0f64 * 202.0 / 12.0).sqrt();
        for (name, value) in [("n_mean", 0.0), ("n_std", deviation), ("n_q05", -90.0), ("x_q95", 11.25)] {
            assert_eq!(cramped.column::<f64>(name).unwrap(), [value; 4], "{name}");
        }
    }
}
