//! The first lines of a file, from which its layout is worked out.

use super::cell::{is_number, is_value};
use super::records::{Records, Separator, count_lines, tidy};

/// A sample has this many lines besides comments, so a header may have 99 above it and still have a row below.
const MOST_LINES: usize = 101;
/// Past this many bytes, it stops as soon as it has [`FEW_LINES`].
const MOST_BYTES: usize = 1 << 18;
const FEW_LINES: usize = 4;

/// The start of a file as one separator splits it.
pub struct Sample<'a> {
    pub text: &'a [u8],
    pub separator: Separator,
    /// Those that are not blank.
    pub lines: Vec<Line<'a>>,
}

/// One record.
pub struct Line<'a> {
    pub text: &'a [u8],
    pub cells: Vec<String>,
    pub is_comment: bool,
    pub start: usize,
    pub end: usize,
}

impl<'a> Sample<'a> {
    pub fn new(text: &'a [u8], separator: Separator) -> Self {
        let (mut record, mut lines, mut rows) = (Records::new(text, separator), Vec::new(), 0);
        while rows < MOST_LINES && (rows < FEW_LINES || record.end() < MOST_BYTES) && record.advance() {
            let is_comment = record.is_comment();
            if is_comment || !record.is_blank_from(0) {
                let cells = (0..record.count()).map(|index| tidy(record.cell(index))).collect();
                lines.push(Line { text: record.text(), cells, is_comment, start: record.start(), end: record.end() });
                rows += usize::from(!is_comment);
            }
        }
        Self { text, separator, lines }
    }

    /// The lines from an offset on that are not comments.
    pub fn rows_from(&self, offset: usize) -> impl Iterator<Item = &Line<'a>> {
        self.lines[self.lines.partition_point(|line| line.start < offset)..].iter().filter(|line| !line.is_comment)
    }

    /// Counted from 1.
    pub fn line_number(&self, line: &Line) -> usize {
        1 + count_lines(&self.text[..line.start])
    }
}

impl Line<'_> {
    /// Its cells up to the last that is not empty.
    pub fn filled(&self) -> &[String] {
        &self.cells[..self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)]
    }

    /// Whether it has nothing but values, though some may be missing.
    pub fn is_values(&self) -> bool {
        self.cells.iter().all(|cell| is_value(cell.as_bytes()))
    }

    /// Whether it has nothing but values, and one at least is a number.
    pub fn is_numbers(&self) -> bool {
        !self.is_comment && self.is_values() && self.cells.iter().any(|cell| is_number(cell.as_bytes()))
    }

    pub fn starts_with_quote(&self) -> bool {
        self.text.starts_with(b"\"")
    }
}

/// Whether some cells are `prefix` and a number that goes up by one from `first`, as labels made by a program are.
pub fn counts_from<'a>(first: usize, prefix: &str, cells: impl IntoIterator<Item = &'a String>) -> bool {
    cells.into_iter().zip(first..).all(|(cell, number)| cell.strip_prefix(prefix) == Some(&number.to_string()))
}
