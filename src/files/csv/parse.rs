//! Turns one block of text into words.

use super::blocks::Block;
use super::cell::{self, is_missing, is_number, is_value};
use super::decimal::Evidence;
use super::layout::{Dialect, HashLines};
use super::records::{Records, Separator, tidy};
use crate::check::counted;
use crate::files::columns::Column;
use crate::files::located::{Located, refuse_line};
use crate::files::missing::MissingValues;
use crate::files::quoted;
use std::io;

pub struct Parser<'a> {
    layout: &'a Dialect<'a>,
    /// The words of the table's row that the cells give, in order.
    pub words: Vec<usize>,
    /// A row may leave off the unused cells at its end, unless a gap in the header puts its alignment in doubt.
    least_cells: usize,
    /// Whether a row could be all NaN.
    is_all_floating: bool,
}

/// The values of one block.
#[derive(Default)]
pub struct Parsed {
    /// One for each of [`Parser::words`], end to end.
    pub planes: Vec<u32>,
    /// Of the table, so in a matrix each cell is one.
    pub rows: usize,
    /// For each skipped line that may have been missing values, the row that follows it.
    pub gaps: Vec<usize>,
    pub findings: Findings,
}

/// What some rows show that the user may need to be told.
#[derive(Default)]
pub struct Findings {
    pub evidence: Evidence,
    pub missing: MissingValues,
    pub commented_rows: usize,
}

impl Findings {
    pub fn add(&mut self, later: Findings) {
        self.evidence.add(later.evidence);
        self.missing.add(later.missing);
        self.commented_rows += later.commented_rows;
    }
}

impl<'a> Parser<'a> {
    pub fn new(layout: &'a Dialect) -> Self {
        let Dialect { columns, names, .. } = layout;
        let fields = if layout.is_matrix { &columns[..1] } else { columns };
        let is_strict = layout.separator == Separator::Spaces || names.iter().any(String::is_empty);
        Self {
            layout,
            words: fields.iter().flat_map(|(_, column)| column.words()).collect(),
            least_cells: if is_strict { names.len() } else { columns.last().map_or(0, |(index, _)| index + 1) },
            is_all_floating: fields.iter().all(|(_, column)| column.scalar.is_floating()),
        }
    }

    pub fn parse(&self, block: &Block) -> io::Result<Parsed> {
        let (mut parsed, mut values) = (Parsed::default(), Vec::new());
        let (mut record, width) = (Records::new(&block.text, self.layout.separator), self.layout.names.len());
        let has_quotes = memchr::memchr(b'"', &block.text).is_some();
        let is_bare_matrix = self.layout.is_matrix && self.layout.columns.len() == width;
        while record.advance() {
            if record.is_comment() {
                if !self.is_row_despite_hash(block, &record, &mut parsed.findings)? {
                    continue;
                }
            } else if record.is_blank_from(0) {
                let could_be_nan = self.is_all_floating && record.count() == width;
                // In a single column, `""` is how a missing value is written.
                if !(could_be_nan && is_bare_matrix || width == 1 && record.text().starts_with(b"\"")) {
                    if width == 1 || could_be_nan {
                        parsed.gaps.push(values.len() / self.words.len());
                    }
                    continue;
                }
            }
            check_comment_mark(block, &record)?;
            if has_quotes {
                self.check_quotes(block, &record)?;
            }
            if record.count() < self.least_cells || !record.is_blank_from(width) {
                return self.refuse_width(block, &record);
            }
            self.parse_row(block, &record, &mut values, &mut parsed.findings)?;
        }
        parsed.rows = values.len() / self.words.len();
        parsed.planes = transposed(&values, self.words.len());
        Ok(parsed)
    }

    #[inline(always)]
    fn parse_row(
        &self,
        block: &Block,
        record: &Records,
        values: &mut Vec<u32>,
        found: &mut Findings,
    ) -> io::Result<()> {
        for &(index, &Column { scalar, .. }) in &self.layout.columns {
            let text = record.cell(index);
            let describe = || self.describe(block, record, index);
            let refuse = |why: &str| {
                let cell = describe();
                cell.refuse(format!("{cell} {why}"))
            };
            let words = match cell::usual(text, scalar) {
                Some(words) => {
                    if scalar.is_floating() {
                        found.evidence.see_usual(text, describe);
                    }
                    words
                }
                None if is_missing(text) => {
                    let state = if text.is_empty() { "empty" } else { "not a number" };
                    let words = found.missing.fill(scalar, || describe().text);
                    words.or_else(|why| refuse(&format!("is {state}, {why}")))?
                }
                None => {
                    found.evidence.see_unusual(text, describe);
                    cell::unusual(text, scalar).or_else(|why| refuse(&why))?
                }
            };
            values.push(words as u32);
            if scalar.words() == 2 {
                values.push((words >> 32) as u32);
            }
        }
        Ok(())
    }

    fn is_row_despite_hash(&self, block: &Block, record: &Records, findings: &mut Findings) -> io::Result<bool> {
        if record.count() != self.layout.names.len() {
            return Ok(false);
        }
        let looks_like_row = self.has_values(|index| {
            let cell = record.cell(index);
            cell.strip_prefix(b"#").unwrap_or(cell).trim_ascii()
        });
        match self.layout.hash_lines {
            HashLines::Rows => return Ok(true),
            HashLines::Ambiguous if looks_like_row => {
                let line = block.line_at(record.start());
                return refuse_line(
                    line,
                    format!(
                        "line {line} is ambiguous, as its # could start a comment or the text of its first cell; \
                     remove the line, or put that cell in quotes"
                    ),
                );
            }
            _ => findings.commented_rows += usize::from(looks_like_row),
        }
        Ok(false)
    }

    /// Refuses a quoted cell whose lines are rows in their own right, as happens between two stray quotes.
    #[inline]
    fn check_quotes(&self, block: &Block, record: &Records) -> io::Result<()> {
        let (Separator::Byte(separator), text) = (self.layout.separator, record.text()) else { return Ok(()) };
        if memchr::memchr2(b'\r', b'\n', text).is_none() {
            return Ok(());
        }
        let is_row = |line: &&[u8]| {
            let cells: Vec<_> = line.split(|byte| *byte == separator).map(<[u8]>::trim_ascii).collect();
            let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            (filled..=cells.len()).contains(&self.layout.names.len()) && self.has_values(|index| cells[index])
        };
        if text.split(|byte| matches!(byte, b'\r' | b'\n')).filter(is_row).nth(1).is_none() {
            return Ok(());
        }
        let [first, last] = [0, text.len()].map(|offset| block.line_at(record.start() + offset));
        refuse_line(
            first,
            format!(
                "a quote on line {first} is not closed until line {last}, which would make one cell of several rows; \
             remove the stray quotes"
            ),
        )
    }

    /// Whether the cells that are loaded all hold values, of which one at least is not missing.
    fn has_values<'t>(&self, cell: impl Fn(usize) -> &'t [u8]) -> bool {
        let cells = || self.layout.columns.iter().map(|(index, _)| cell(*index));
        cells().all(is_value) && !cells().all(is_missing)
    }

    #[cold]
    fn refuse_width<T>(&self, block: &Block, record: &Records) -> io::Result<T> {
        let Dialect { names, width_source, separator, .. } = self.layout;
        let (line, cells, width) = (block.line_at(record.start()), record.count(), names.len());
        let hint = match *separator {
            Separator::COMMA if cells > width => "; a number with a comma in it needs quotes",
            Separator::Spaces => "; write NA for a missing value, and put quotes round text with a space in it",
            _ => "",
        };
        refuse_line(line, format!("line {line} has {}, and {width_source} {width}{hint}", counted(cells, "cell")))
    }

    /// A cell as the subject of a sentence.
    #[cold]
    fn describe(&self, block: &Block, record: &Records, index: usize) -> Located {
        let (text, line) = (tidy(record.cell(index)), block.line_at(record.start()));
        let subject = if text.is_empty() { "the cell".to_owned() } else { quoted(&text) };
        let name = &self.layout.names[index];
        let name = if name.is_empty() { String::new() } else { format!(" ({})", quoted(name)) };
        let column = index + 1;
        Located { text: format!("{subject} on line {line}, column {column}{name}"), line, column }
    }
}

/// Refuses a row that is commented out as in MATLAB or C. It would be loaded if its first column is not used.
#[inline]
fn check_comment_mark(block: &Block, record: &Records) -> io::Result<()> {
    let mark = match record.text().trim_ascii_start() {
        [b'%', ..] => "%",
        [b'/', b'/', ..] => "//",
        _ => return Ok(()),
    };
    if !is_number(tidy(record.cell(0)).trim_start_matches(['%', '/', ' ']).as_bytes()) {
        return Ok(());
    }
    let line = block.line_at(record.start());
    refuse_line(
        line,
        format!(
            "line {line} looks like a row commented out with {mark}; use # for that, or put its first cell in quotes"
        ),
    )
}

/// Rows of `width` words each, as one plane after another.
fn transposed(values: &[u32], width: usize) -> Vec<u32> {
    let mut planes = Vec::with_capacity(values.len());
    (0..width).for_each(|word| planes.extend(values.chunks_exact(width).map(|row| row[word])));
    planes
}
