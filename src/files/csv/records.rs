//! Splits text into records and cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

/// Goes through the records of a text, holding one at a time.
pub struct Records<'a> {
    reader: Reader,
    text: &'a [u8],
    /// Where the reading of this record started.
    start: usize,
    end: usize,
    /// The cells, unquoted and end to end, and where each ends.
    cells: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { reader, text, start: 0, end: 0, cells: vec![0; 1024], ends: vec![0; 64], count: 0 }
    }

    /// Moves to the next record, if there is one.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let mut filled = 0;
        (self.start, self.count) = (self.end, 0);
        loop {
            let (cells, ends) = (&mut self.cells[filled..], &mut self.ends[self.count..]);
            let (result, read, written, count) = self.reader.read_record(&self.text[self.end..], cells, ends);
            (self.end, filled, self.count) = (self.end + read, filled + written, self.count + count);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.cells.resize(2 * self.cells.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::Record => return true,
                ReadRecordResult::End => return false,
            }
        }
    }

    /// How many cells the record has.
    pub fn count(&self) -> usize {
        self.count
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
        self.start + self.text[self.start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
    }

    /// Where the next line starts in the text.
    pub fn end(&self) -> usize {
        self.end + usize::from(self.text[..self.end].ends_with(b"\r") && self.text[self.end..].starts_with(b"\n"))
    }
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
