//! Splits text into records and cells.

use super::cell::is_number;
use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

/// What stands between two cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs. A record is then always one line.
    Spaces,
}

impl Separator {
    pub const COMMA: Separator = Separator::Byte(b',');
    pub const SEMICOLON: Separator = Separator::Byte(b';');
    /// A file of one column fits them all. The semicolon, being first, leaves its decimal commas whole.
    pub const ALL: [Separator; 4] = [Self::SEMICOLON, Self::COMMA, Self::Byte(b'\t'), Self::Spaces];
}

/// Goes through the records of a text, holding one at a time. A blank line is a record with no cells.
pub struct Records<'a> {
    /// `None` where spaces separate the cells.
    reader: Option<Reader>,
    text: &'a [u8],
    /// Whether there is a `#` anywhere. Most files have none, and are spared the search for comments.
    has_hash: bool,
    start: usize,
    end: usize,
    is_comment: bool,
    /// The cells, unquoted and end to end, and where each ends.
    cells: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: Separator) -> Self {
        let reader = match separator {
            Separator::Byte(byte) => Some(ReaderBuilder::new().delimiter(byte).build()),
            Separator::Spaces => None,
        };
        let (has_hash, cells, ends) = (memchr::memchr(b'#', text).is_some(), vec![0; 1024], vec![0; 64]);
        Self { reader, text, has_hash, start: 0, end: 0, is_comment: false, cells, ends, count: 0 }
    }

    /// Moves to the next record, if there is one.
    #[inline]
    pub fn advance(&mut self) -> bool {
        (self.start, self.count) = (self.end, 0);
        let rest = &self.text[self.start..];
        let Some(first) = rest.first() else { return false };
        self.is_comment = self.has_hash && is_comment(rest);
        if self.reader.is_none() || self.is_comment || matches!(first, b'\r' | b'\n') {
            let line = first_line(rest);
            match &mut self.reader {
                None => self.split_at_spaces(line),
                Some(_) if line.is_empty() => {}
                Some(_) => {
                    // A quote in a comment ends with its line.
                    self.read_cells(self.start + line.len());
                    self.reader.iter_mut().for_each(Reader::reset);
                }
            }
            self.end = self.text.len().min(self.start + line.len() + 1);
        } else {
            self.read_cells(self.text.len());
            if self.has_hash {
                self.cut_comment();
            }
        }
        self.end += usize::from(self.text[self.end - 1] == b'\r' && self.text.get(self.end) == Some(&b'\n'));
        true
    }

    #[inline]
    fn read_cells(&mut self, limit: usize) {
        let (Some(reader), mut filled) = (&mut self.reader, 0) else { return };
        loop {
            let (cells, ends) = (&mut self.cells[filled..], &mut self.ends[self.count..]);
            let (result, read, written, count) = reader.read_record(&self.text[self.end..limit], cells, ends);
            (self.end, filled, self.count) = (self.end + read, filled + written, self.count + count);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.cells.resize(2 * self.cells.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::Record | ReadRecordResult::End => return,
            }
        }
    }

    /// Drops a comment that follows a number, as in `1,2 # a remark`. Elsewhere a `#` is part of some text.
    fn cut_comment(&mut self) {
        let mut start = 0;
        for (index, end) in self.ends[..self.count].iter_mut().enumerate() {
            let cell = &self.cells[start..*end];
            if let Some(at) = cell.array_windows().position(|three| three == b" # ")
                && is_number(cell[..at].trim_ascii())
            {
                (*end, self.count) = (start + at, index + 1);
                return;
            }
            start = *end;
        }
    }

    fn split_at_spaces(&mut self, line: &[u8]) {
        self.cells.clear();
        self.ends.clear();
        let mut rest = line.trim_ascii_start();
        while !rest.is_empty() && !(self.has_hash && is_comment(rest)) {
            let (cell, after) = split_quoted(rest)
                .unwrap_or_else(|| rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len())));
            self.cells.extend_from_slice(cell);
            self.ends.push(self.cells.len());
            rest = after.trim_ascii_start();
        }
        self.count = self.ends.len();
    }

    /// How many cells the record has.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether it starts with `#`. It still has its cells, unless spaces separate them.
    pub fn is_comment(&self) -> bool {
        self.is_comment
    }

    /// A cell without the spaces around it. One past the record's end is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).filter(|_| index < self.count).map_or(0, |before| self.ends[before]);
        if index < self.count { self.cells[start..self.ends[index]].trim_ascii() } else { &[] }
    }

    /// Whether the cells from `first` on are all empty.
    #[inline]
    pub fn is_blank_from(&self, first: usize) -> bool {
        (first..self.count).all(|index| self.cell(index).is_empty())
    }

    /// Where the record starts in the text.
    pub fn start(&self) -> usize {
        self.start
    }

    /// Where the next line starts in the text.
    pub fn end(&self) -> usize {
        self.end
    }

    /// The record as it is written, without its line end.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        let text = &self.text[self.start..self.end];
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        text.strip_suffix(b"\r").unwrap_or(text)
    }
}

/// What is inside the quotes that a text starts with, and what follows them. R puts a backslash before an inner quote.
fn split_quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = text.strip_prefix(b"\"")?;
    let mut at = 0;
    loop {
        match text.get(at..)? {
            [b'\\' | b'"', b'"', ..] => at += 2,
            [b'"', rest @ ..] => return rest.first().is_none_or(u8::is_ascii_whitespace).then(|| (&text[..at], rest)),
            _ => at += 1,
        }
    }
}

fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr2(b'\r', b'\n', text).unwrap_or(text.len())]
}

/// Whether a text starts with a comment. What a spreadsheet writes for a failed formula is a cell.
pub fn is_comment(text: &[u8]) -> bool {
    const FAILURES: [&str; 8] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!", "SPILL!"];
    let text = &text[text.iter().take_while(|byte| **byte == b' ').count()..];
    text.strip_prefix(b"#").is_some_and(|rest| !FAILURES.iter().any(|failure| rest.starts_with(failure.as_bytes())))
}

/// How many lines end in a text.
pub fn count_lines(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_returns.count()
}

/// A cell's text without the spaces of any script, or the quotes that a space before them has left in.
pub fn tidy(cell: &[u8]) -> String {
    let text = String::from_utf8_lossy(cell);
    let text = text.trim();
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text).trim().to_owned()
}
