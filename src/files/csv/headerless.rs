//! Lays out a file that names no field: its columns are the fields in order, or it is a matrix.

use super::cell::is_value;
use super::layout::{Dialect, HashLines};
use super::records::{Separator, tidy};
use super::sample::{Line, Sample, counts_from};
use crate::check::counted;
use crate::files::import::{Import, Wanted};
use crate::files::located::refuse_line;
use crate::files::names::Names;
use crate::files::{listed, quoted, refuse};
use std::cmp::Reverse;
use std::io;

/// Where the values are, as one separator has it.
struct Grid<'a> {
    sample: &'a Sample<'a>,
    /// The first line that is not a comment.
    first: &'a Line<'a>,
    has_column_labels: bool,
    has_row_labels: bool,
    /// The values in a row.
    width: usize,
    note: Option<String>,
}

pub fn layout<'a>(samples: &[Sample], wanted: &'a Wanted, known: &Names) -> io::Result<(Dialect<'a>, Import)> {
    let fields = wanted.scalars.len();
    let grids = samples.iter().filter_map(|sample| Grid::new(sample, wanted));
    let rank = |grid: &Grid| (!grid.is_even(), fields > 1 && grid.width != fields, Reverse(grid.width));
    let Some(grid) = grids.min_by_key(rank) else { return no_header(samples, wanted) };
    let Grid { sample, first, width, .. } = grid;
    let is_matrix = wanted.takes_matrix && (width > 1 || grid.has_row_labels);
    if !is_matrix && width != fields {
        return refuse_line(
            sample.line_number(first),
            format!(
                "it has no header, so it needs a column for each of {}, in that order, and it has {}; \
             its first line is {}",
                wanted.listed_headers(),
                counted(width, "column"),
                quoted(&tidy(first.text)),
            ),
        );
    }
    let mut import = Import::of(wanted.scalars.iter().flat_map(|column| column.words()).collect());
    import.notes.extend(grid.note);
    let above = sample.lines.iter().take_while(|line| line.is_comment).last();
    above.map_or(Ok(()), |comment| check_order(sample, comment, known))?;
    let words = |line: &Line| tidy(line.text).split([' ', '\t', ',', ';', '#']).filter(|word| !word.is_empty()).count();
    if fields > 1 && above.is_some_and(|comment| words(comment) == width) {
        let fields = listed(wanted.scalars.iter().map(|column| column.name(wanted.base)));
        import.notes.push(format!("the comment above its rows names no field, so its columns are read as {fields}"));
    }
    let skipped = usize::from(grid.has_row_labels);
    let layout = Dialect {
        separator: sample.separator,
        // A row of nothing but empty cells is in no sample, and may be the first of a matrix.
        start: if grid.has_column_labels { first.end } else { 0 },
        names: vec![String::new(); skipped + width],
        columns: (skipped..skipped + width).zip(wanted.scalars.iter().cycle()).collect(),
        width_source: "the first row has".to_owned(),
        is_matrix,
        hash_lines: HashLines::Comments,
    };
    Ok((layout, import))
}

/// Refuses a comment that is no header, yet starts its words with the fields in another order, as `# y(m) x(m)` does.
fn check_order(sample: &Sample, comment: &Line, known: &Names) -> io::Result<()> {
    let text = tidy(comment.text);
    let names = text.split([' ', '\t', ',', ';', '#']).filter_map(|word| word.split_once(['(', '[', '/']));
    let fields: Vec<_> = names.filter_map(|(name, _unit)| known.find(name)).collect();
    if fields.is_sorted_by_key(|field| field.starts[0]) {
        return Ok(());
    }
    let line = sample.line_number(comment);
    refuse_line(
        line,
        format!(
            "the comment on line {line} seems to name the columns, in another order than the fields; \
             write just their names there, without units"
        ),
    )
}

impl<'a> Grid<'a> {
    /// `None` if the first line is neither values nor labels.
    fn new(sample: &'a Sample<'a>, wanted: &Wanted) -> Option<Self> {
        let rows: Vec<_> = sample.rows_from(0).collect();
        let (&first, second) = (rows.first()?, rows.get(1));
        let (cells, line) = (&first.cells[..], sample.line_number(first));
        let grid = |has_column_labels, has_row_labels, width, note| {
            Some(Self { sample, first, has_column_labels, has_row_labels, width, note })
        };
        // These are the labels of R and of Polars. Those of pandas are bare numbers.
        let are_named = |cells: &[String]| counts_from(1, "V", cells) || counts_from(0, "column_", cells);
        let are_labels = |cells: &[String]| counts_from(0, "", cells) || are_named(cells);
        let is_text = |cells: &[String]| cells.iter().all(|cell| !is_value(cell.as_bytes()));
        let row_labels = || rows[1..].iter().map(|row| &row.cells[0]);
        let are_coordinates = |cells: &[String]| is_monotonic(cells) && is_monotonic(row_labels());
        match (first.filled(), second) {
            ([corner, labels @ ..], _) if corner.is_empty() && are_labels(labels) => {
                return grid(true, true, labels.len(), None);
            }
            ([corner, labels @ ..], _)
                if corner.is_empty() && wanted.takes_matrix && (is_text(labels) || are_coordinates(labels)) =>
            {
                let note = format!("it is read as a matrix, whose columns have the labels {}", listed(labels));
                return grid(true, true, labels.len(), Some(note));
            }
            // With commas, the extra cell could come of a decimal comma.
            (_, Some(second))
                if are_labels(cells)
                    && second.cells.len() == cells.len() + 1
                    && (second.starts_with_quote()
                        || cells.len() > 1 && second.cells[0] == "0" && first.text[0] == b' ') =>
            {
                return grid(true, true, cells.len(), None);
            }
            _ if are_named(cells) => return grid(true, false, cells.len(), None),
            _ if rows.iter().all(|row| has_row_name(row)) => return grid(false, true, cells.len() - 1, None),
            _ if !first.is_values() => return None,
            _ => {}
        }
        let could_be_pandas = sample.separator != Separator::Spaces && cells.len() > 1;
        let is_float = |cell: &String| cell.parse::<i64>().is_err();
        if could_be_pandas && are_labels(cells) && second.is_some_and(|second| second.cells.iter().all(is_float)) {
            let note = format!("line {line} counts from 0 above rows of floats, so it is skipped as pandas' labels");
            return grid(true, false, cells.len(), Some(note));
        }
        let has_spare_separator =
            cells.len() != wanted.scalars.len() && rows.iter().all(|row| row.filled().len() < cells.len());
        let width = if has_spare_separator { rows.iter().map(|row| row.filled().len()).max()? } else { cells.len() };
        let doubt = match cells {
            _ if !could_be_pandas => None,
            _ if sample.separator == Separator::COMMA && are_labels(cells) => Some(format!("line {line}")),
            _ if !wanted.takes_matrix => None,
            [corner, ..] if corner.is_empty() => Some(format!("line {line} and the first column")),
            _ if rows.len() > 2 && counts_from(0, "", rows.iter().map(|row| &row.cells[0])) => {
                Some("the first column".to_owned())
            }
            _ => None,
        };
        let note = |part| format!("{part} could be pandas' labels; if so, save it with header=False, index=False");
        grid(false, false, width, doubt.map(note))
    }

    /// Whether the rows agree on the width. They do not if tabs only line up the columns.
    fn is_even(&self) -> bool {
        let width = self.width + usize::from(self.has_row_labels);
        let mut rows = self.sample.rows_from(self.first.end);
        rows.all(|row| (row.filled().len()..=row.cells.len()).contains(&width))
            || self.sample.separator != Separator::Byte(b'\t')
            || !self.first.filled().iter().any(String::is_empty)
    }
}

/// Whether a line is a quoted name and then bare values, as R writes a row.
fn has_row_name(line: &Line) -> bool {
    let [name, values @ ..] = line.filled() else { return false };
    let is_quoted = line.starts_with_quote() && memchr::memchr_iter(b'"', line.text).count() == 2;
    // A number with a decimal comma is quoted too.
    is_quoted && !name.contains(',') && !values.is_empty() && values.iter().all(|cell| is_value(cell.as_bytes()))
}

/// Whether some cells are two or more numbers that only rise or only fall.
fn is_monotonic<'a>(cells: impl IntoIterator<Item = &'a String>) -> bool {
    let numbers: Option<Vec<f64>> = cells.into_iter().map(|cell| cell.parse().ok()).collect();
    numbers.is_some_and(|all| all.len() > 1 && (all.is_sorted_by(|a, b| a < b) || all.is_sorted_by(|a, b| a > b)))
}

fn no_header<T>(samples: &[Sample], wanted: &Wanted) -> io::Result<T> {
    // A first line that is mostly numbers is a row with a bad cell.
    for (sample, line) in samples.iter().filter_map(|sample| Some((sample, sample.rows_from(0).next()?))) {
        let bad: Vec<_> = line.cells.iter().filter(|cell| !is_value(cell.as_bytes())).collect();
        if let Some(cell) = bad.first().filter(|_| 2 * bad.len() < line.filled().len()) {
            let (cell, line) = (quoted(cell), sample.line_number(line));
            return refuse_line(line, format!("it has no header, and {cell} on line {line} is not a number"));
        }
    }
    let sample = &samples[0];
    match sample.rows_from(0).next() {
        None if sample.lines.is_empty() => refuse("it is empty"),
        None => refuse("it has nothing but comments"),
        Some(line) => refuse_line(
            sample.line_number(line),
            format!(
                "it has no header that names any of {}, between commas, semicolons, tabs or spaces; its first line is {}. \
             If that names the columns, give `--rename {}=HEADER`, and if it is a title, start it with #",
                wanted.listed_headers(),
                quoted(&tidy(line.text.split(|byte| matches!(byte, b'\r' | b'\n')).next().unwrap_or_default())),
                wanted.scalars[0].name(wanted.table),
            ),
        ),
    }
}
