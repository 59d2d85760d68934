//! Works out where a file's rows start, and which of their cells is which field.

use super::cell::{is_number, is_value};
use super::header::Header;
use super::headerless;
use super::records::Separator;
use super::sample::{Line, Sample, counts_from};
use crate::files::columns::Column;
use crate::files::import::{Import, Wanted};
use crate::files::located::refuse_line;
use crate::files::names::Names;
use rustc_hash::FxHashSet;
use std::io;

/// How to read the rows of a file.
pub struct Dialect<'a> {
    pub separator: Separator,
    /// The offset of the first line that may be a row.
    pub start: usize,
    /// One for each cell of a row. It is empty where the file gives none.
    pub names: Vec<String>,
    /// The columns that are read, each with its place in a row.
    pub columns: Vec<(usize, &'a Column)>,
    /// What sets the number of cells in a row, as in "the header names".
    pub width_source: String,
    /// Whether each cell is a cell of a lattice.
    pub is_matrix: bool,
    pub hash_lines: HashLines,
}

/// What a line means if it starts with `#` and otherwise looks like a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HashLines {
    /// The first column holds numbers, so the row has been commented out.
    Comments,
    /// Every row starts so, as in a column of colours.
    Rows,
    /// The first column holds text, which could start with `#`.
    Ambiguous,
}

impl<'a> Dialect<'a> {
    /// `text` is the first whole lines of the file.
    pub fn find(text: &[u8], wanted: &'a Wanted) -> io::Result<(Self, Import)> {
        let (known, samples) = (wanted.scalar_names(), Separator::ALL.map(|separator| Sample::new(text, separator)));
        match Header::find(&samples, &known) {
            Some(header) => Self::below(&header, wanted, &known),
            None => headerless::layout(&samples, wanted, &known),
        }
    }

    fn below(header: &Header, wanted: &Wanted, known: &Names<'a>) -> io::Result<(Self, Import)> {
        let (sample, start) = (header.sample, header.line.end);
        let names: Vec<_> = header.names.iter().map(String::as_str).collect();
        let (mut columns, mut import) = wanted.assign(known, &names, "column")?;
        check_title(header, &columns)?;

        let (mut separator, mut names) = (sample.separator, header.names.clone());
        let mut has_names = has_row_names(header, sample, &columns)?;
        if !has_names && separator == Separator::Spaces {
            // R writes one space between cells, so an empty cell shows only if they are counted singly.
            let single = Sample::new(sample.text, Separator::Byte(b' '));
            has_names = has_row_names(header, &single, &columns)?;
            separator = if has_names { single.separator } else { separator };
        }
        if has_names {
            names.insert(0, String::new());
            columns.insert(0, None);
            let note = "each row has one cell more than the header, so the first is skipped as the row's name";
            if !header.line.starts_with_quote() {
                import.notes.push(note.to_owned());
            }
        }

        let mut rows = sample.rows_from(start).peekable();
        let hash_lines = match rows.peek().is_some() {
            _ if columns[0].is_some() => HashLines::Comments,
            false if sample.lines.iter().filter(|line| line.start >= start).count() > 1 => HashLines::Rows,
            true if rows.all(|row| is_value(row.cells[0].as_bytes())) => HashLines::Comments,
            _ => HashLines::Ambiguous,
        };
        let width_source = match (has_names, header.line.is_comment) {
            (true, _) => "the header and a row's name make".to_owned(),
            (_, true) => {
                format!("the comment on line {}, taken for the header, names", sample.line_number(header.line))
            }
            _ => "the header names".to_owned(),
        };
        let columns = columns.into_iter().enumerate().filter_map(|(index, column)| Some((index, column?))).collect();
        Ok((Self { separator, start, names, columns, width_source, is_matrix: false, hash_lines }, import))
    }
}

/// Refuses a file that has a row above its header, which would be lost as part of the title.
fn check_title(header: &Header, columns: &[Option<&Column>]) -> io::Result<()> {
    let is_row = |line: &Line| {
        let mut loaded = line.cells.iter().zip(columns).filter(|(_, column)| column.is_some());
        let (width, filled) = (columns.len(), line.filled().len());
        line.is_numbers() && filled >= width.min(2)
            || filled == width && loaded.all(|(cell, _)| is_number(cell.as_bytes()))
    };
    let mut above = header.sample.rows_from(0).take_while(|line| line.start < header.line.start);
    let Some(row) = above.find(|line| !header.is_of_dump() && is_row(line)) else { return Ok(()) };
    let [row, header] = [row, header.line].map(|line| header.sample.line_number(line));
    refuse_line(
        row,
        format!(
            "line {row} looks like a row, and is above the header on line {header}; \
         move it below, or start it with # if it is not data"
        ),
    )
}

/// Whether each row starts with a name that the header leaves out, as R's `write.table` has it.
fn has_row_names(header: &Header, sample: &Sample, columns: &[Option<&Column>]) -> io::Result<bool> {
    let (width, rows): (_, Vec<_>) = (header.names.len(), sample.rows_from(header.line.end).collect());
    let firsts = || rows.iter().map(|row| &row.cells[0]);
    let is_header = |line: &Line| line.start == header.line.start && line.cells == header.names;
    if !sample.rows_from(header.line.start).next().is_some_and(is_header)
        || rows.is_empty()
        || rows.iter().any(|row| row.cells.len() != width + 1 || row.cells[0].is_empty())
        || firsts().collect::<FxHashSet<_>>().len() < rows.len()
    {
        return Ok(false);
    }
    // R quotes names and not numbers.
    let has_bare_cell = |row: &Line| memchr::memchr_iter(b'"', row.text).count() < 2 * row.filled().len();
    let is_quoted = header.line.starts_with_quote() && rows.iter().all(|row| row.starts_with_quote());
    let is_text = firsts().all(|cell| !is_value(cell.as_bytes()));
    if is_quoted && rows.iter().any(|row| has_bare_cell(row)) || is_text && columns[0].is_some() {
        return Ok(true);
    }
    let is_single_space = sample.separator == Separator::Byte(b' ');
    if rows.iter().any(|row| !row.cells[width].is_empty()) {
        // The extra cell may instead come of a decimal comma, or of a second tab that lines up a column.
        let is_plain = sample.separator != Separator::COMMA && rows.iter().any(|row| !row.cells[1].is_empty());
        let is_counted = counts_from(1, "", firsts()) || !is_single_space && counts_from(0, "", firsts());
        return Ok(is_quoted || is_plain && (is_text || is_counted));
    }
    // Every row ends in a separator. That may be just a habit of the program that wrote it.
    let could_be_names = match columns[width - 1] {
        Some(last) if is_single_space || !last.scalar.is_floating() => false,
        _ if is_single_space => counts_from(1, "", firsts()),
        _ => is_text || firsts().all(|cell| cell.parse::<usize>().is_ok_and(|number| number > 0)),
    };
    if could_be_names && !is_quoted {
        let line = sample.line_number(rows[0]);
        return refuse_line(
            line,
            format!(
                "it is ambiguous, as line {line} and those below have one cell more than the header, and end in an empty \
             one; if they start with row names, as from R's write.table, give that column a name in the header, \
             and if not, end the header with a separator too"
            ),
        );
    }
    Ok(false)
}
